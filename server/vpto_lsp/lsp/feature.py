"""How a request, a notification or a command is declared, and what its handler gets."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import Client
from vpto_lsp.lsp.link import WorkerLostError
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import Snapshot

__all__ = ["IDLE", "Context", "Feature", "command", "feature", "queries"]

# Features may declare it like a notification: it comes whenever the worker has caught up.
IDLE = "$/vpto/idle"

if TYPE_CHECKING:
    from vpto_lsp.ide import queries
    from vpto_lsp.ide.state import Ide
else:

    class _Names:
        """Stands for `ide.queries`, which only the worker may import. A query travels by its name."""

        def __getattr__(self, name):
            return name

    queries = _Names()

_Arguments = ParamSpec("_Arguments")
_Params = TypeVar("_Params")
_Result = TypeVar("_Result")


class Context(Snapshot):
    """The session, and its documents as they were when the message came."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.client, session.documents)
        self.session = session

    def is_current(self, path: str) -> bool:
        """Whether the document is still open, and unchanged since this snapshot."""
        return path in self._documents and self.session.documents.get(path) is self._documents[path]

    async def ask(
        self, query: Callable[Concatenate[Ide, _Arguments], _Result], *args: _Arguments.args, **_: _Arguments.kwargs
    ) -> _Result:
        """Run one of `queries` in the worker, on the text of this snapshot. Its arguments are positional."""
        for _attempt in range(2):
            if self._documents is not self.session.documents:
                break
            try:
                return cast(_Result, await self.session.link.ask(cast(str, query), args))
            except WorkerLostError:
                continue
        raise JsonRpcContentModified("the text changed, or the analysis process restarted")

    async def settle(self) -> None:
        """Wait until the worker has no work left, through any restarts."""
        while self.session.link.pid:
            try:
                await self.session.link.ask(None)
            except WorkerLostError:
                continue
            return


class Feature(NamedTuple):
    # An LSP method, or the name of a command.
    name: str
    params: type[Any]
    # A coroutine function, which can be cancelled, or a plain one. A result is JSON: converting types costs more.
    handler: Callable[[Context, Any], Any]
    # The server capabilities that announce it.
    provides: Json | Callable[[Client], Json]
    is_command: bool = False


def feature(
    method: str, params: type[_Params], provides: Json | Callable[[Client], Json] | None = None
) -> Callable[[Callable[[Context, _Params], Any]], Feature]:
    """Declare the handler of a method. With `object` for `params`, it gets the JSON unchecked."""
    return lambda handler: Feature(method, params, handler, provides or {})


def command(name: str, argument: type[_Params]) -> Callable[[Callable[[Context, _Params], Any]], Feature]:
    """Declare a command of `workspace/executeCommand`, which takes one argument."""
    return lambda handler: Feature(name, argument, handler, {}, is_command=True)

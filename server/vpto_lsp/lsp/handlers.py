"""Decorators that declare the handlers of requests, notifications and commands, and the context that they receive."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Cursor, Json, Search
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.ptodsl import requests as ptodsl_requests
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import Snapshot
from vpto_lsp.lsp.worker_client import OutdatedError, WorkerLostError

__all__ = ["IDLE", "Feature", "RequestContext", "command", "feature", "queries"]

# An internal notification, sent whenever the worker has finished all its work.
IDLE = "$/vpto/idle"

if TYPE_CHECKING:
    from vpto_lsp.ide import queries
    from vpto_lsp.ide.state import Ide
else:

    class _QueryNames:
        """A placeholder for `ide.queries`, which only the worker may import. A query is sent by its name."""

        def __getattr__(self, name):
            return name

    queries = _QueryNames()

_Arguments = ParamSpec("_Arguments")
_Params = TypeVar("_Params")
_Result = TypeVar("_Result")


class RequestContext(Snapshot):
    """The session, and a snapshot of its documents from when the message arrived."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.client, session.documents)
        self.session = session

    def is_current(self, path: str) -> bool:
        """Return whether the document is still open, and unchanged since this snapshot."""
        return path in self._documents and self.session.documents.get(path) is self._documents[path]

    async def query(
        self, function: Callable[Concatenate[Ide, _Arguments], _Result], *args: _Arguments.args, **_: _Arguments.kwargs
    ) -> _Result:
        """Run one of `queries` on the text of this snapshot. Its arguments are positional.

        The worker runs it, unless it is about the kernels of a traced PTODSL document.
        """
        name, ptodsl = cast(str, function), self.session.ptodsl
        path = getattr(args[0], "path", args[0]) if args else None
        if isinstance(path, str) and ptodsl_requests.answers(ptodsl, name, path):
            return cast(_Result, await ptodsl_requests.answer(ptodsl, name, path, args, self.is_current))
        for _attempt in range(2):
            if self._documents is not self.session.documents:
                break
            with suppress(WorkerLostError):
                return cast(_Result, await self.session.worker.request(name, args))
        raise JsonRpcContentModified("the text changed, or the analysis process restarted")

    async def search(
        self,
        function: Callable[Concatenate[Ide, _Arguments], Search[_Result]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Run a search. After an edit it starts again on a new snapshot, unless that may have moved its cursor."""
        cursors = [each for each in args if isinstance(each, Cursor)]
        while True:
            with suppress(OutdatedError):
                return cast(_Result, await self.query(function, *args, **kwargs))
            before = list(map(self._text_through, cursors))
            super().__init__(self.client, self.session.documents)
            if before != list(map(self._text_through, cursors)):
                raise JsonRpcContentModified("the text changed")

    def _text_through(self, cursor: Cursor) -> list[str]:
        return self.text(cursor.path).lines_without_ends()[: cursor.position.line + 1]

    async def settle(self) -> None:
        """Wait until the worker is idle, even if it restarts meanwhile."""
        while self.session.worker.pid:
            with suppress(WorkerLostError):
                await self.session.worker.request(None)
                return


class Feature(NamedTuple):
    # An LSP method, or the name of a command.
    name: str
    params: type[Any]
    # Only a coroutine function can be cancelled. It returns plain JSON, since converting lsprotocol's types is slow.
    handler: Callable[[RequestContext, Any], Any]
    # The server capabilities that advertise it.
    capabilities: Json | Callable[[ClientInfo], Json]
    is_command: bool = False


def feature(
    method: str, params: type[_Params], capabilities: Json | Callable[[ClientInfo], Json] | None = None
) -> Callable[[Callable[[RequestContext, _Params], Any]], Feature]:
    """Declare the handler of a method. If `params` is `object`, the handler receives unvalidated JSON."""
    return lambda handler: Feature(method, params, handler, capabilities or {})


def command(name: str, argument: type[_Params]) -> Callable[[Callable[[RequestContext, _Params], Any]], Feature]:
    """Declare a command of `workspace/executeCommand`, which takes one argument."""
    return lambda handler: Feature(name, argument, handler, {}, is_command=True)

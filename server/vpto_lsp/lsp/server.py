"""Registers the features with pygls, and serves until the editor exits or disconnects."""

import asyncio
import gc
import inspect
import logging
import os
import selectors
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams

from vpto_lsp.ide.model import Json, RequestError
from vpto_lsp.lsp.client import ClientInfo, lookup
from vpto_lsp.lsp.features import FEATURES
from vpto_lsp.lsp.handlers import IDLE, Feature, RequestContext
from vpto_lsp.lsp.pygls_adapter import StdioServer
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import NotOpenError, path_of
from vpto_lsp.lsp.worker_client import QueryError
from vpto_lsp.worker.process import WorkerProcess
from vpto_lsp.workspace.notices import Notice

_LOG = logging.getLogger(__name__)
_EDITOR_POLL_SECONDS = 1.0


class Server:
    def __init__(self, worker: WorkerProcess, version: str, sink: int) -> None:
        self._rpc = StdioServer(sink, self._notify)
        self._first_worker = worker
        self._version = version
        self._session: Session | None = None
        self._commands = {feature.name: feature for feature in FEATURES if feature.is_command}
        self._handlers: dict[str, list[Feature]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        for feature in FEATURES:
            if not feature.is_command:
                self._handlers.setdefault(feature.name, []).append(feature)
        for method, features in self._handlers.items():
            self._rpc.feature(method)(partial(self._respond, features[-1]))
        # pygls sets attributes on a handler, which a bound method does not allow.
        self._rpc.feature("initialize")(partial(self._initialize))
        self._rpc.feature("workspace/executeCommand")(partial(self._execute))

    def run(self, source: int) -> int:
        """Serve the messages on a descriptor, and return the exit status."""
        # Unlike epoll, select also accepts a regular file as input.
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
            runner.run(self._serve(source))
        return 0 if self._rpc.is_shut_down else 1

    async def _serve(self, source: int) -> None:
        self._serving = asyncio.create_task(self._rpc.serve(source))
        try:
            await asyncio.wait([self._serving])
        finally:
            (self._session.worker if self._session else self._first_worker).stop()
            if self._session:
                await self._session.ptodsl.stop()

    def _initialize(self, params: Any) -> Json:
        client, on_idle = ClientInfo(params), partial(self._notify, IDLE, None)
        session = self._session = Session(self._rpc.protocol, client, self._first_worker, on_idle)
        folders = lookup(params, "workspaceFolders")
        uris = [lookup(one, "uri") for one in folders] if isinstance(folders, list) else [lookup(params, "rootUri")]
        session.roots = tuple(path_of(uri) for uri in uris if isinstance(uri, str))
        session.configure()
        self._rpc.is_initialized = True
        # If the editor runs in another container, its process id is not valid here.
        if _is_running(editor := lookup(params, "processId")):
            self._exit_with_editor(editor)
        gc.freeze()

        capabilities = {"positionEncoding": client.encoding, "executeCommandProvider": {"commands": [*self._commands]}}
        for feature in FEATURES:
            capabilities |= feature.capabilities(client) if callable(feature.capabilities) else feature.capabilities
        return {"capabilities": capabilities, "serverInfo": {"name": "vpto-lsp", "version": self._version}}

    def _exit_with_editor(self, editor: int) -> None:
        if _is_running(editor):
            asyncio.get_running_loop().call_later(_EDITOR_POLL_SECONDS, self._exit_with_editor, editor)
        else:
            self._serving.cancel()

    def _notify(self, method: str, params: Any) -> None:
        for feature in self._handlers.get(method, ()):
            with _logging_errors(method):
                if inspect.isawaitable(result := self._call(feature, params)):
                    task = asyncio.create_task(_await_handler(method, result))
                    self._tasks.add(task)
                    task.add_done_callback(self._tasks.discard)

    async def _execute(self, params: Any) -> Any:
        request = self._structure(params, types.ExecuteCommandParams)
        if request.command not in self._commands or len(request.arguments or ()) != 1:
            raise JsonRpcInvalidParams(f"expected one of the commands {', '.join(self._commands)}, with one argument")
        return await self._respond(self._commands[request.command], request.arguments[0])

    async def _respond(self, feature: Feature, params: Any) -> Any:
        try:
            result = self._call(feature, params)
            return await result if inspect.isawaitable(result) else result
        except NotOpenError:
            return None
        except RequestError as error:
            raise JsonRpcInvalidParams(str(error)) from None
        except QueryError as error:
            raise JsonRpcInternalError(Notice.of_crash(f"{feature.name} failed: {error}").message) from None

    def _call(self, feature: Feature, params: Any) -> Any:
        assert self._session
        return feature.handler(RequestContext(self._session), self._structure(params, feature.params))

    def _structure(self, params: Any, type_: type[Any]) -> Any:
        try:
            return params if type_ is object else self._rpc.converter.structure(params, type_)
        except Exception as error:  # The converter's hooks can raise any exception on a malformed value.
            raise JsonRpcInvalidParams(f"expected {type_.__name__}") from error


@contextmanager
def _logging_errors(method: str) -> Iterator[None]:
    """Log the errors of a notification's handler, since there is no response to carry them."""
    try:
        yield
    except (NotOpenError, JsonRpcContentModified):
        pass
    except (JsonRpcException, RequestError, QueryError) as error:
        _LOG.warning("%s: %s", method, error)
    except Exception:
        _LOG.exception("%s failed", method)


async def _await_handler(method: str, result: Awaitable[object]) -> None:
    with _logging_errors(method):
        await result


def _is_running(pid: Any) -> bool:
    if type(pid) is not int or pid <= 0:
        return False
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True

"""Puts the table of features on a pygls server, and runs it until the editor is done or gone."""

from __future__ import annotations

import asyncio
import gc
import inspect
import logging
import os
import selectors
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lsprotocol import converters, types
from pygls.exceptions import (
    FeatureRequestError,
    JsonRpcContentModified,
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidParams,
)
from pygls.server import JsonRPCServer

from vpto_lsp.ide.model import Json, RequestError
from vpto_lsp.lsp import transport
from vpto_lsp.lsp.client import Client, dig
from vpto_lsp.lsp.feature import IDLE, Context, Feature
from vpto_lsp.lsp.features import FEATURES
from vpto_lsp.lsp.link import QueryError
from vpto_lsp.lsp.protocol import Protocol
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import NotOpenError, path_of
from vpto_lsp.worker.process import WorkerProcess

_LOG = logging.getLogger(__name__)
_EDITOR_POLL_SECONDS = 1.0


class Server(JsonRPCServer):
    protocol: Protocol

    def __init__(self, worker: WorkerProcess, version: str) -> None:
        self._converter = converters.get_converter()
        super().__init__(Protocol, lambda: self._converter)
        self._first_worker = worker
        self._version = version
        self._session: Session | None = None
        self._commands = {feature.name: feature for feature in FEATURES if feature.is_command}
        self._listeners: dict[str, list[Feature]] = {}
        for feature in FEATURES:
            self._listeners.setdefault(feature.name, []).append(feature)
        self._tasks: set[asyncio.Task[None]] = set()
        self.protocol.on_notification = self._notify
        handlers = self.protocol.fm.features
        handlers.update({feature.name: self._handler(feature) for feature in FEATURES if not feature.is_command})
        handlers.update({"initialize": self._initialize, "workspace/executeCommand": self._execute})

    def run(self, source: int, sink: int) -> int:
        """Serve on two descriptors, and give the exit status."""
        self.protocol.set_writer(transport.Writer(sink))
        # Unlike epoll, select also takes an ordinary file as input.
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
            runner.run(self._serve(source))
        return 0 if self.protocol.shut_down else 1

    def report_server_error(self, error: Exception, source: type[Exception]) -> None:
        if source is not FeatureRequestError:  # Those are logged already, and the client has an answer.
            _LOG.error("%s\n%s", error, "".join(dig(getattr(error, "data", None), "traceback") or ()))

    async def _serve(self, source: int) -> None:
        self._reader = transport.Reader(source, self._receive)
        try:
            await self._reader.stopped.wait()
        finally:
            (self._session.link if self._session else self._first_worker).stop()

    def _receive(self, body: bytes) -> bool:
        """Says whether it was a request, whose handler must reach the worker before any edit that came behind it."""
        is_request = False
        try:
            is_request = self.protocol.receive(body)
        except Exception:
            _LOG.exception("a message could not be handled")
        if self.protocol.exited:
            self._reader.stop()
        return is_request

    def _initialize(self, params: Any) -> Json:
        client = Client(params)
        session = self._session = Session(self.protocol, client, self._first_worker, lambda: self._notify(IDLE, None))
        folders = dig(params, "workspaceFolders")
        uris = [dig(folder, "uri") for folder in folders] if isinstance(folders, list) else [dig(params, "rootUri")]
        session.roots = tuple(path_of(uri) for uri in uris if isinstance(uri, str))
        session.configure()
        self.protocol.initialized = True
        # An editor in another container has an id that means nothing here.
        if _is_running(editor := dig(params, "processId")):
            self._watch(editor)
        gc.freeze()

        capabilities = {"positionEncoding": client.encoding, "executeCommandProvider": {"commands": [*self._commands]}}
        for feature in FEATURES:
            capabilities |= feature.provides(client) if callable(feature.provides) else feature.provides
        return {"capabilities": capabilities, "serverInfo": {"name": "vpto-lsp", "version": self._version}}

    def _watch(self, editor: int) -> None:
        if _is_running(editor):
            asyncio.get_running_loop().call_later(_EDITOR_POLL_SECONDS, self._watch, editor)
        else:
            self._reader.stop()

    def _handler(self, feature: Feature) -> Callable[[Any], Any]:
        async def cancellable(params: Any) -> Any:
            return await self._answer(feature, params)

        if inspect.iscoroutinefunction(feature.handler):
            return cancellable
        return lambda params: self._call(feature, params)

    def _notify(self, method: str, params: Any) -> None:
        for feature in self._listeners.get(method, ()):
            with _logging_faults(method):
                if inspect.isawaitable(result := self._call(feature, params)):
                    task = asyncio.create_task(_finish(method, result))
                    self._tasks.add(task)
                    task.add_done_callback(self._tasks.discard)

    async def _execute(self, params: Any) -> Any:
        request = self._structure(params, types.ExecuteCommandParams)
        if request.command not in self._commands or len(request.arguments or ()) != 1:
            raise JsonRpcInvalidParams(f"expected one of the commands {', '.join(self._commands)}, with one argument")
        return await self._answer(self._commands[request.command], request.arguments[0])

    async def _answer(self, feature: Feature, params: Any) -> Any:
        try:
            result = self._call(feature, params)
            return await result if inspect.isawaitable(result) else result
        except NotOpenError:
            return None
        except RequestError as refusal:
            raise JsonRpcInvalidParams(str(refusal)) from None
        except QueryError as error:
            raise JsonRpcInternalError(f"{feature.name} failed: {error}. The server's log has the details.") from None

    def _call(self, feature: Feature, params: Any) -> Any:
        assert self._session
        return feature.handler(Context(self._session), self._structure(params, feature.params))

    def _structure(self, params: Any, kind: type[Any]) -> Any:
        try:
            return params if kind is object else self._converter.structure(params, kind)
        except Exception as error:  # The converter's hooks raise whatever the value makes them raise.
            raise JsonRpcInvalidParams(f"expected {kind.__name__}") from error


@contextmanager
def _logging_faults(method: str) -> Iterator[None]:
    """A notification has no answer that could carry an error."""
    try:
        yield
    except (NotOpenError, JsonRpcContentModified):
        pass
    except (JsonRpcException, RequestError, QueryError) as error:
        _LOG.warning("%s: %s", method, error)
    except Exception:
        _LOG.exception("%s failed", method)


async def _finish(method: str, handling: Awaitable[object]) -> None:
    with _logging_faults(method):
        await handling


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


def _is_news(record: logging.LogRecord) -> bool:
    """False for pygls's traceback of an error that we raised as an answer."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_news)

"""The server's state between `initialize` and `exit`. Each new worker is sent it, so a restart loses nothing."""

import asyncio
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, TypeVar, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from vpto_lsp.ide.model import Json, LineChange, Pin
from vpto_lsp.lsp.client import ClientInfo, read_pins, read_settings
from vpto_lsp.lsp.diagnostics import DiagnosticStore
from vpto_lsp.lsp.documents import ClientDocument, DocumentText
from vpto_lsp.lsp.ptodsl.session import PtodslSession
from vpto_lsp.lsp.snapshot import Snapshot, path_of
from vpto_lsp.lsp.worker_client import WorkerClient
from vpto_lsp.worker import messages
from vpto_lsp.worker.process import WorkerProcess
from vpto_lsp.workspace.ir_files import is_ir_file
from vpto_lsp.workspace.notices import Notice

_LOG = logging.getLogger(__name__)
_T = TypeVar("_T")
# The features whose results a client caches until it is asked to refresh them.
_ANALYSIS_FEATURES = ("inlayHint", "codeLens", "semanticTokens")


class Session:
    def __init__(
        self, protocol: JsonRPCProtocol, client: ClientInfo, process: WorkerProcess, on_idle: Callable[[], None]
    ) -> None:
        self.protocol = protocol
        self.client = client
        self.settings = read_settings(client.option("settings"))
        self.ptodsl = PtodslSession(self)
        self.diagnostics = DiagnosticStore(protocol, client, self.ptodsl.diagnostics)
        self.worker = WorkerClient(process, self)
        self.roots: tuple[str, ...] = ()
        # By path and kernel name.
        self.pins = {(path_of(uri), name): pin for uri, name, pin in read_pins(client.option("pins"))}
        # Copied on write, so that taking a snapshot costs nothing.
        self.documents: dict[str, ClientDocument] = {}
        # Documents that the client still has open, but whose file was deleted. They count as closed.
        self._deleted: dict[str, ClientDocument] = {}
        self._quarantined: dict[messages.WorkUnit, str] = {}
        self._revisions: dict[str, int] = {}
        self._counter = itertools.count()
        self._gave_up = False
        self._worker_restarted = False
        self._before_lowering: tuple[str, int] | None = None
        self._on_idle = on_idle
        self._feature_states: dict[type, Any] = {}

    def feature_state(self, kind: type[_T]) -> _T:
        """Return the session's single instance of a class, in which a feature keeps its state."""
        if kind not in self._feature_states:
            self._feature_states[kind] = kind()
        return cast(_T, self._feature_states[kind])

    def snapshot(self) -> Snapshot:
        return Snapshot(self.client, self.documents)

    def open(self, item: types.TextDocumentItem) -> None:
        path = path_of(item.uri)
        is_ir = item.language_id in ("vpto", "mlir") or is_ir_file(path)
        text = DocumentText.of(item.text, self.client.encoding)
        self._open(path, ClientDocument(item.uri, item.version, text, is_ir))
        self.ptodsl.trace(path)

    def change(self, uri: str, version: int, edits: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        path = path_of(uri)
        self._restore(path)
        if path not in self.documents:
            _LOG.warning("%s changed, but is not open", uri)
            return
        text = self.documents[path].text
        changes: list[LineChange] = []
        for edit in edits:
            if isinstance(edit, types.TextDocumentContentChangePartial):
                start, end = edit.range.start, edit.range.end
                text, change = text.replace((start.line, start.character), (end.line, end.character), edit.text)
            else:
                text, change = text.replace((0, 0), (1 << 31, 0), edit.text)
            changes.append(change)
        self._set_document(path, self.documents[path]._replace(version=version, text=text))
        self.worker.send(messages.ChangeDocument(path, self._revisions[path], changes))
        self.ptodsl.on_change(path, changes)

    def close(self, uri: str) -> None:
        path = path_of(uri)
        self._deleted.pop(path, None)
        if path in self.documents:
            self.documents = {key: document for key, document in self.documents.items() if key != path}
            del self._revisions[path]
            self.diagnostics.close(path, uri)
            self.worker.send(messages.CloseDocument(path))
            self.ptodsl.on_close(path)

    def files_changed(self, paths: list[str]) -> None:
        """Record that these files or folders have changed on disk. An open document goes and returns with its file."""
        folders = tuple(f"{path}/" for path in paths)
        for path, document in {**self.documents, **self._deleted}.items():
            if not (path.startswith("/") and f"{path}/".startswith(folders)):
                continue
            if os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for an unreadable folder)
                self._restore(path)
            elif path in self.documents:
                self.close(document.uri)
                self._deleted[path] = document
                self.refresh(*_ANALYSIS_FEATURES)
        self.worker.send(messages.FilesChanged(paths))
        self.ptodsl.on_files_changed(paths)

    def set_pin(self, path: str, kernel: str, pin: Pin | None) -> None:
        others = {key: kept for key, kept in self.pins.items() if key != (path, kernel)}
        self.set_pins(others if pin is None else {**others, (path, kernel): pin})

    def set_pins(self, pins: dict[tuple[str, str], Pin]) -> None:
        """Tell the worker, and the client too, so that it can give the pins to a restarted server."""
        self.pins = pins
        self.configure()
        if self.client.option("pins") is not None:
            uri = self.snapshot().uri
            saved = [{"uri": uri(path), "kernel": name, **pin._asdict()} for (path, name), pin in pins.items()]
            self.protocol.notify("vpto/pins", {"pins": saved})

    def configure(self) -> None:
        """Send the current `roots`, `pins` and `settings` to the worker."""
        self.worker.send(self._configure_message())
        self.ptodsl.configure()

    def refresh(self, *features: str) -> None:
        """Ask the client to request the results of these features again."""
        for feature in features:
            if self.client.has(f"workspace.{feature}.refreshSupport"):
                self.protocol.send_request(f"workspace/{feature}/refresh")

    async def request(self, method: str, params: Json, on_error: object = None) -> Any:
        """Send a request to the client. An error response is logged, and returns `on_error`."""
        try:
            return await asyncio.shield(self.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            _LOG.warning("the client rejected %s: %s", method, error)
            return on_error

    def show_message(self, kind: types.MessageType, notice: Notice) -> None:
        """Only our own notification has buttons: many editors block on `window/showMessageRequest`."""
        params = {"type": kind, "message": notice.message}
        if self.client.option("messageActions") is True:
            actions = [each.to_json(self.snapshot().uri) for each in notice.actions]
            self.protocol.notify("vpto/showMessage", params | {"actions": actions})
        else:
            self.protocol.notify("window/showMessage", params)

    def initial_messages(self) -> Iterator[messages.ToWorker]:
        yield self._configure_message()
        yield from map(self._open_message, self.documents)

    def on_worker_message(self, message: messages.PublishDiagnostics | messages.Idle) -> None:
        if isinstance(message, messages.PublishDiagnostics):
            if self._revisions.get(message.path) == message.revision:
                self.diagnostics.update(self.snapshot(), message.path, message.diagnostics)
                # A client that has pulled the front end's diagnostics should not wait for the search to end.
                if self._before_lowering == (message.path, message.revision):
                    self.diagnostics.request_refresh()
                self._before_lowering = (message.path, message.revision) if message.before_lowering else None
            return
        self._gave_up = False
        needs_refresh, self._worker_restarted = message.needs_refresh or self._worker_restarted, False
        self.announce_results(needs_refresh=needs_refresh)

    def announce_results(self, *, needs_refresh: bool) -> None:
        """Tell the client and the features that an analysis has finished."""
        self.diagnostics.request_refresh()
        if needs_refresh:
            self.refresh(*_ANALYSIS_FEATURES)
        self._send_status({"state": "idle"})
        self._on_idle()

    def on_worker_exit(self, cause: str, crashed_on: messages.WorkUnit | None, *, restarting: bool) -> None:
        message = f"The analysis process was ended by {cause}"
        if crashed_on:
            self._quarantined[crashed_on] = cause
            subject = f"kernel {crashed_on.name!r} of " if crashed_on.name else ""
            message += f" while it checked {subject}{PurePath(crashed_on.path).name}, which it skips until that changes"
        _LOG.error("%s", message)
        if not restarting:
            message += ", and keeps failing. The next edit tries again"
            for path in self.documents:
                self.diagnostics.update(self.snapshot(), path, [])
            self.refresh(*_ANALYSIS_FEATURES)
        self._worker_restarted = True
        notice = Notice.of_crash(f"{message}.")
        status = {"message": notice.text if restarting else notice.message, "failed": not restarting}
        self._send_status({"state": "restarting", **status})
        if crashed_on or not (restarting or self._gave_up):
            self.show_message(types.MessageType.Error, notice)
        self._gave_up = not restarting

    def _open(self, path: str, document: ClientDocument) -> None:
        self._deleted.pop(path, None)
        self._set_document(path, document)
        self.worker.send(self._open_message(path))
        self.ptodsl.on_open(path)

    def _restore(self, path: str) -> None:
        if path in self._deleted:
            self._open(path, self._deleted[path])
            self.refresh(*_ANALYSIS_FEATURES)

    def _set_document(self, path: str, document: ClientDocument) -> None:
        self.documents = {**self.documents, path: document}
        self._revisions[path] = next(self._counter)
        self.diagnostics.invalidate(path)

    def _open_message(self, path: str) -> messages.OpenDocument:
        document = self.documents[path]
        return messages.OpenDocument(path, self._revisions[path], document.text.lines_without_ends(), document.is_ir)

    def _configure_message(self) -> messages.Configure:
        watches = self.client.has("workspace.didChangeWatchedFiles.dynamicRegistration")
        return messages.Configure(self.roots, self.pins, self.settings["project"], self._quarantined, watches)

    def _send_status(self, params: Json) -> None:
        if self.client.option("status"):
            self.protocol.notify("vpto/status", params)

"""All that the server knows between `initialize` and `exit`. A new worker is told it again, and loses nothing."""

from __future__ import annotations

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, TypeVar, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from vpto_lsp.ide.model import Json, LineChange
from vpto_lsp.lsp.client import Client, read_settings
from vpto_lsp.lsp.documents import Document, Text
from vpto_lsp.lsp.link import Link
from vpto_lsp.lsp.reports import Reports
from vpto_lsp.lsp.snapshot import Snapshot, path_of
from vpto_lsp.worker.messages import Change, Close, Configure, Diagnosed, Idle, Open, Suspect, ToWorker
from vpto_lsp.worker.process import WorkerProcess

_LOG = logging.getLogger(__name__)
_T = TypeVar("_T")

_REFRESHES = {
    "workspace/inlayHint/refresh": "workspace.inlayHint.refreshSupport",
    "workspace/codeLens/refresh": "workspace.codeLens.refreshSupport",
    "workspace/semanticTokens/refresh": "workspace.semanticTokens.refreshSupport",
}


class Session:
    def __init__(
        self, protocol: JsonRPCProtocol, client: Client, process: WorkerProcess, on_idle: Callable[[], None]
    ) -> None:
        self.protocol = protocol
        self.client = client
        self.settings = read_settings(client.option("settings"))
        self.reports = Reports(protocol, client)
        self.link = Link(process, self)
        self.roots: tuple[str, ...] = ()
        self.pins: dict[tuple[str, str], Json] = {}
        # Replaced and never changed, so that a snapshot is free.
        self.documents: dict[str, Document] = {}
        self._culprits: dict[Suspect, str] = {}
        self._revisions: dict[str, int] = {}
        self._counter = itertools.count()
        self._gave_up = False
        self._on_idle = on_idle
        self._stores: dict[type, Any] = {}

    def store(self, kind: type[_T]) -> _T:
        """A feature's own state: the session's one object of that class."""
        if kind not in self._stores:
            self._stores[kind] = kind()
        return cast(_T, self._stores[kind])

    def snapshot(self) -> Snapshot:
        return Snapshot(self.client, self.documents)

    def open(self, item: types.TextDocumentItem) -> None:
        path = path_of(item.uri)
        is_ir = item.language_id in ("vpto", "mlir") or PurePath(path).suffix in (".pto", ".mlir")
        self._store(path, Document(item.uri, item.version, Text.of(item.text, self.client.encoding), is_ir))
        self.link.send(self._opening(path))

    def change(self, uri: str, version: int, edits: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        path = path_of(uri)
        if path not in self.documents:
            _LOG.warning("%s changed, but is not open", uri)
            return
        text = self.documents[path].text
        splices: list[LineChange] = []
        for edit in edits:
            if isinstance(edit, types.TextDocumentContentChangePartial):
                start, end = edit.range.start, edit.range.end
                text, splice = text.replace((start.line, start.character), (end.line, end.character), edit.text)
            else:
                text, splice = text.replace((0, 0), (1 << 31, 0), edit.text)
            splices.append(splice)
        self._store(path, self.documents[path]._replace(version=version, text=text))
        self.link.send(Change(path, self._revisions[path], splices))

    def close(self, uri: str) -> None:
        path = path_of(uri)
        if path in self.documents:
            self.documents = {key: document for key, document in self.documents.items() if key != path}
            del self._revisions[path]
            self.reports.close(path, uri)
            self.link.send(Close(path))

    def configure(self) -> None:
        """Tell the worker of new `roots`, `pins` or `settings`."""
        self.link.send(self._configuration())

    def refresh(self) -> None:
        """Have the client ask again for what it shows."""
        for method, capability in _REFRESHES.items():
            if self.client.has(capability):
                self.protocol.send_request(method)

    async def request(self, method: str, params: Json) -> Any:
        """Ask the client. If it refuses, that is logged and gives None."""
        try:
            return await asyncio.shield(self.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            _LOG.warning("the client refused %s: %s", method, error)
            return None

    def state(self) -> Iterator[ToWorker]:
        yield self._configuration()
        yield from map(self._opening, self.documents)

    def hear(self, news: Diagnosed | Idle) -> None:
        if isinstance(news, Diagnosed):
            if self._revisions.get(news.path) == news.revision:
                self.reports.update(self.snapshot(), news.path, news.problems)
            return
        self._gave_up = False
        self.reports.announce()
        if news.stirred:
            self.refresh()
        self._status({"state": "idle"})
        self._on_idle()

    def mourn(self, cause: str, culprit: Suspect | None, *, restarting: bool) -> None:
        message = f"The analysis process was ended by {cause}"
        if culprit:
            self._culprits[culprit] = cause
            subject = f"kernel {culprit.name!r} of " if culprit.name else ""
            message += f" while it checked {subject}{PurePath(culprit.path).name}, which it skips until that changes"
        _LOG.error("%s", message)
        self._status({"state": "restarting", "message": message + "."})
        if not restarting:
            message += ", and keeps failing. The server's log says why; the next edit tries again"
            for path in self.documents:
                self.reports.update(self.snapshot(), path, [])
        if culprit or not (restarting or self._gave_up):
            self.protocol.notify("window/showMessage", {"type": types.MessageType.Error, "message": message + "."})
        self._gave_up = not restarting

    def _store(self, path: str, document: Document) -> None:
        self.documents = {**self.documents, path: document}
        self._revisions[path] = next(self._counter)
        self.reports.expect(path)

    def _opening(self, path: str) -> Open:
        document = self.documents[path]
        return Open(path, self._revisions[path], document.text.bare_lines(), document.is_ir)

    def _configuration(self) -> Configure:
        return Configure(self.roots, self.pins, self.settings["project"], self._culprits)

    def _status(self, params: Json) -> None:
        if self.client.option("status"):
            self.protocol.notify("vpto/status", params)

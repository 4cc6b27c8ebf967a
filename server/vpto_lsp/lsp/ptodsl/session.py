"""Decides when PTODSL documents are traced, and keeps their results.

Tracing runs the user's code. So it needs the setting `ptodsl.execute`, and it runs only text that was opened or saved:
when that happens, when a module that it imports changes on disk, and when the settings change. An edit cancels it.
"""

import asyncio
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Protocol

from lsprotocol import types
from pygls.protocol import JsonRPCProtocol

from vpto_frontend.syntax import normalize_text
from vpto_lsp.ide.line_map import LineMap
from vpto_lsp.ide.model import FileDiagnostic, Json, LineChange, Pin
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.model import FileResult
from vpto_lsp.lsp.client import ClientInfo, program_error
from vpto_lsp.lsp.diagnostics import DiagnosticStore
from vpto_lsp.lsp.documents import ClientDocument
from vpto_lsp.lsp.ptodsl.dependencies import may_depend_on, relevant_contents
from vpto_lsp.lsp.ptodsl.diagnostics import merge_diagnostics
from vpto_lsp.lsp.ptodsl.tracer_client import TracerClient
from vpto_lsp.lsp.snapshot import Snapshot, read_file
from vpto_lsp.worker.ptodsl.messages import Cancel, Compiled, FromTracer, Toolchain, Trace, Traced


class Host(Protocol):
    """The session."""

    protocol: JsonRPCProtocol
    client: ClientInfo
    settings: Json
    pins: dict[tuple[str, str], Pin]
    documents: dict[str, ClientDocument]
    diagnostics: DiagnosticStore

    def snapshot(self) -> Snapshot: ...

    def set_pin(self, path: str, name: str, pin: Pin | None) -> None: ...

    def announce_results(self, *, needs_refresh: bool) -> None: ...


class PtodslSession:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.documents: TracedDocuments = {}
        self._tracer = TracerClient(self._on_message, self._on_crash)
        self._ids = itertools.count()
        self._progressed = asyncio.Event()
        # The settings that the documents were traced with. None while they may not be run.
        self._settings: tuple[Toolchain, Json] | None = None

    def configure(self) -> None:
        """Apply the session's settings and pins."""
        before, settings = self._settings, self._host.settings
        python, ptoas = (os.path.expanduser(settings[name]) or None for name in ("ptodsl.python", "build.ptoas"))  # noqa: PTH111
        toolchain = Toolchain(python, ptoas, max(settings["build.timeLimit"], 1))
        self._settings = (toolchain, settings["project"]) if settings["ptodsl.execute"] else None
        if self._settings is None:
            if before:
                for document in list(self.documents.values()):
                    self._forget(document)
                self._tracer.stop()
                self._publish(self._host.documents)
        elif before is None:
            for path in self._host.documents:
                self.trace(path)
        else:
            for document in self.documents.values():
                if self._settings != before or self._lacks_picked_instance(document):
                    self._start(document)

    def trace(self, path: str) -> None:
        """Trace the text of a document that has just been opened or saved, if it is PTODSL and that is allowed."""
        opened, document = self._host.documents.get(path), self.documents.get(path)
        if self._settings is None or opened is None:
            return
        from vpto_lsp.workspace.ptodsl_detection import is_ptodsl

        if opened.is_ir or not path.startswith("/") or not is_ptodsl(normalize_text(str(opened.text))):
            if document:
                self._forget(document)
            return
        saved = LineMap.of(self._lines(path))
        if document is None:
            document = TracedDocument(path, saved, lambda name: self._host.pins.get((path, name)))
            self.documents[path] = document
        document.saved, document.written = saved, None
        self._start(document)

    def on_save(self, path: str) -> None:
        """The user is waiting for this document, so it goes before the others, one of which may never finish."""
        self.trace(path)
        if path in self.documents:
            for other in [each for each in self.documents.values() if each.path != path and each.request is not None]:
                self._start(other)

    def on_open(self, path: str) -> None:
        self._follow(path, lambda lines: lines.replaced(self._lines(path)))

    def on_change(self, path: str, changes: Sequence[LineChange]) -> None:
        self._follow(path, lambda lines: lines.edited(changes))
        if document := self.documents.get(path):
            document.saved = document.saved.edited(changes)
            if document.saved.lines == document.written:
                self.trace(path)
            else:
                self._cancel(document)

    def on_close(self, path: str) -> None:
        if document := self.documents.get(path):
            self._forget(document)
        self._follow(path, lambda lines: lines.replaced(read_file(path).split("\n")))

    def on_files_changed(self, paths: Sequence[str]) -> None:
        """Each path is a file or a folder that has changed on disk."""
        if self._settings is None:
            return
        prefixes = tuple(f"{path}/" for path in paths)
        for path in [path for path in self._host.documents if f"{path}/".startswith(prefixes)]:
            # When another program writes the file, the editor reloads it without a save, before or after this.
            lines, document = read_file(path).split("\n"), self.documents.get(path)
            if document and lines == document.saved.original:
                document.written = None
            elif lines == self._lines(path):
                self.trace(path)
            elif document:
                document.written = lines
        for path in paths:
            self._on_written(path)

    async def stop(self) -> None:
        self._tracer.stop()
        await self._tracer.wait_until_stopped()

    async def settle(self, path: str | None = None) -> None:
        """Wait until a document has been traced and compiled, or all have."""
        documents = [each for each in self.documents.values() if path in (None, each.path)]
        await self.wait_until(lambda: all(each.request is None for each in documents))

    async def wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            await self._progressed.wait()

    def request_instance(self, document: TracedDocument, kernel: str, constants: Json) -> None:
        """Trace an instance that the file does not state, unless that has been done."""
        if document.instance(kernel, constants) is None:
            document.requested = kernel, constants
            self._start(document)

    def diagnostics(self, path: str, from_worker: list[FileDiagnostic]) -> list[FileDiagnostic]:
        return merge_diagnostics(self.documents, path, from_worker, self._how_to_allow(path))

    def _how_to_allow(self, path: str) -> str:
        if self._settings:
            return "save the file" if path.startswith("/") else "save it as a file"
        if self._host.client.has_user_settings:
            return "turn on `vpto.ptodsl.execute` in your user settings, and trust the workspace"
        return "turn on `vpto.ptodsl.execute` in the server's initialization options"

    def _lines(self, path: str) -> list[str]:
        return self._host.documents[path].text.lines_without_ends()

    def _on_written(self, path: str) -> None:
        """Trace the documents that may depend on a file that has changed on disk."""
        users = [each for each in self.documents.values() if each.path != path and may_depend_on(each, path)]
        if not users:
            return
        text = relevant_contents(path)
        if path not in self._host.documents:
            self._follow(path, lambda lines: lines.replaced(text.split("\n")))
        for document in users:
            # A save is reported twice, by the editor and by its file watcher. And tracing may itself write a module.
            lines = None if document.is_superseded else document.maps.get(path)
            if document.cause != (path, text) and (lines is None or lines.original != text.split("\n")):
                self._start(document)
                document.cause = path, text

    def _follow(self, path: str, edit: Callable[[LineMap], LineMap]) -> None:
        """Apply an edit of a file to the results that refer to it."""
        for document in self.documents.values():
            if path in document.maps:
                document.maps[path] = edit(document.maps[path])
                self._publish(document.maps.keys() - {path})

    def _lacks_picked_instance(self, document: TracedDocument) -> bool:
        picked = self._picked(document) if document.request is None else ()
        new = (each for each in picked if each not in document.extra_instances and document.instances(each[0]))
        return any(document.instance(*each) is None for each in new)

    def _picked(self, document: TracedDocument) -> list[tuple[str, Json]]:
        names = (name for path, name in self._host.pins if path == document.path)
        return [(name, document.picked_constants(name) or {}) for name in names]

    def _start(self, document: TracedDocument) -> None:
        assert self._settings
        self._cancel(document)
        document.request, document.is_superseded, document.cause = next(self._ids), True, None
        text = normalize_text("\n".join(document.saved.original))
        instances = document.extra_instances = [*self._picked(document), *filter(None, [document.requested])]
        errors = (program_error(self._host.settings, name) for name in ("ptodsl.python", "build.ptoas"))
        if error := next(filter(None, errors), None):
            self._finish(document, error.for_editor())
            return
        try:
            self._tracer.send(Trace(document.request, document.path, text, *self._settings, instances))
        except OSError as failure:
            self._finish(document, f"cannot start the process that traces this file: {failure.strerror}")
        else:
            self._publish([document.path])

    def _cancel(self, document: TracedDocument) -> None:
        if document.request is not None:
            self._tracer.send(Cancel(document.request))
            document.request = None
            self._wake_waiters()

    def _forget(self, document: TracedDocument) -> None:
        self._cancel(document)
        del self.documents[document.path]
        self._announce([document.path, *document.maps])

    def _on_message(self, message: FromTracer) -> None:
        document = next((each for each in self.documents.values() if each.request == message.id), None)
        if document is None:
            return
        if isinstance(message, Traced):
            self._on_traced(document, message.result)
        elif isinstance(message, Compiled):
            assert document.result
            document.result.instances[message.position] = message.instance
            document.keep_last_good([message.instance])
            self._publish(document.maps)
        else:
            self._finish(document, message.failure)

    def _on_traced(self, document: TracedDocument, result: FileResult) -> None:
        before = list(document.maps)
        document.result, document.is_superseded, document.failure = result, False, None
        document.maps = {path: self._map_since(path, text) for path, text in result.texts.items()}
        document.maps[document.path] = document.saved
        for kernel in document.kernels:
            if (pin := document.find_pin(kernel.name)) and pin.yields_to(kernel.comments):
                self._host.set_pin(document.path, kernel.name, None)
        document.keep_last_good(result.instances)
        if result.output:
            message = f"{PurePath(document.path).name} printed:\n{result.output.rstrip()}"
            self._host.protocol.notify("window/logMessage", {"type": types.MessageType.Info, "message": message})
        self._announce([*before, *document.maps])

    def _map_since(self, path: str, text: str) -> LineMap:
        lines = LineMap.of(normalize_text(text).split("\n"))
        return lines.replaced(self._lines(path)) if path in self._host.documents else lines

    def _on_crash(self) -> None:
        for document in [each for each in self.documents.values() if each.request is not None]:
            self._finish(document, "see the server's log, because the process that traces this file crashed")

    def _finish(self, document: TracedDocument, failure: str | None) -> None:
        paths = [document.path, *document.maps]
        document.request, document.failure = None, failure
        if failure and document.is_superseded:
            document.result, document.maps = None, {}
        self._announce(paths)
        if not failure and self._lacks_picked_instance(document):
            self._start(document)

    def _announce(self, paths: Iterable[str]) -> None:
        self._publish(paths)
        self._wake_waiters()
        self._host.announce_results(needs_refresh=True)

    def _publish(self, paths: Iterable[str]) -> None:
        for path in dict.fromkeys(paths):
            self._host.diagnostics.republish(self._host.snapshot(), path)

    def _wake_waiters(self) -> None:
        self._progressed.set()
        self._progressed = asyncio.Event()

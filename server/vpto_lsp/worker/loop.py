"""The worker's main loop. It has one thread, which does one small task and then checks for messages. By priority:

1. Messages, in order. A request therefore sees the edits sent before it, and a burst of edits is checked once.
2. Edited documents, most recent first, on the instances that the editor shows. That is two tasks: the front end, whose
   diagnostics are published at once, and then building and lowering the IR.
3. The other open documents, which may import what changed.
4. Searches across files, one step at a time.
5. The remaining instances, one at a time.

Edits are not debounced: the tasks are short, and an analysis in 2 or 5 yields to any message, such as the completion
request that comes with a keystroke. Editors tend to follow new diagnostics with requests, so 5 starts after a delay.
"""

import gc
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import GeneratorType
from typing import Any

from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, FileDiagnostic, Location, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.ipc.channel import Channel
from vpto_lsp.worker import messages
from vpto_lsp.worker.crash_context import CrashContext
from vpto_lsp.worker.gc_scheduler import collect_if_overdue, collect_while_idle
from vpto_lsp.worker.guard import CrashGuard
from vpto_lsp.worker.searches import Searches
from vpto_lsp.worker.warmup import warm_up
from vpto_lsp.workspace.kernels import AnalysisSkipped
from vpto_lsp.workspace.values import start_of

_LOG = logging.getLogger(__name__)
_FOLLOW_UP_SECONDS = 0.003


class Worker:
    def __init__(self, channel: Channel, crash_context: CrashContext) -> None:
        self._channel = channel
        self._inbox: deque[messages.ToWorker] = deque()
        self._ide = Ide()
        self._guard = CrashGuard(crash_context, self._ide)
        self._ide.workspace.guard = self._guard.kernel
        # The revision of each open document, ordered by the time of its last edit.
        self._revisions: dict[str, int] = {}
        self._published: dict[str, messages.PublishDiagnostics] = {}
        # Documents to check, the most urgent last.
        self._pending: dict[str, None] = {}
        self._searches = Searches()
        self._idle_waiters: list[int] = []
        self._busy = False
        self._needs_refresh = False
        self._just_sent = False

    def run(self) -> None:
        """Run until the server closes the socket."""
        warm_up(until=self._has_open_message)
        gc.freeze()
        gc.disable()  # `run_once` collects between tasks.
        with suppress(EOFError, ConnectionError):
            while True:
                self.run_once()

    def _has_open_message(self) -> bool:
        self._read_available()
        return any(isinstance(message, messages.OpenDocument) for message in self._inbox)

    def _read_available(self) -> None:
        while self._channel.poll():
            self._inbox.append(self._channel.receive())

    def run_once(self) -> None:
        """Wait until there is work, and do one task."""
        self._read_available()
        if not (self._inbox or self._busy or self._searches):
            collect_while_idle(self._channel.poll)
            self._inbox.append(self._channel.receive())
        if self._inbox:
            self._handle(self._inbox.popleft())
        elif self._pending:
            self._check(self._pending.popitem()[0])
        elif self._searches:
            self._searches.step(self._run_query)
        elif self._just_sent and self._channel.poll(_FOLLOW_UP_SECONDS):
            self._read_available()
        elif (changed := self._check_next_instance()) is not None:
            self._pending = dict.fromkeys(path for path in self._revisions if path in changed)
        else:
            self._become_idle()
        collect_if_overdue()

    def _handle(self, message: messages.ToWorker) -> None:
        match message:
            case messages.WorkerRequest(identifier, None):
                self._idle_waiters.append(identifier)
                self._busy = True
            case messages.WorkerRequest(identifier, str(query), arguments):
                cancelled = (later.id for later in self._inbox if isinstance(later, messages.CancelRequest))
                if identifier not in cancelled:
                    self._run_query(message, lambda: getattr(queries, query)(self._ide, *arguments))
            case messages.CancelRequest(identifier):
                self._searches.cancel(identifier)
            case _:
                for response in self._searches.abandon():
                    self._send(response)
                self._apply(message)
                self._pending = dict.fromkeys(self._revisions)
                self._busy = True

    def _apply(self, message: messages.ToWorker) -> None:
        match message:
            case messages.OpenDocument(path, revision, lines, is_ir):
                self._ide.open(path, lines, is_ir=is_ir)
                self._set_revision(path, revision)
            case messages.ChangeDocument(path, revision, changes):
                self._ide.change(path, changes)
                self._set_revision(path, revision)
            case messages.CloseDocument(path):
                self._ide.close(path)
                del self._revisions[path]
                self._published.pop(path, None)
            case messages.FilesChanged(paths):
                self._ide.files_changed(paths)
            case messages.Configure(roots, pins, options, quarantined, editor_watches_files):
                self._ide.editor_watches_files = editor_watches_files
                self._guard.quarantined = quarantined
                self._ide.configure(roots, pins, options)
                self._needs_refresh |= bool(self._published)

    def _set_revision(self, path: str, revision: int) -> None:
        self._revisions.pop(path, None)
        self._revisions[path] = revision

    def _run_query(self, request: messages.WorkerRequest, run: Callable[[], Any]) -> None:
        first = request.arguments[0] if request.arguments else None
        path = first.path if isinstance(first, Cursor | Location) else first if isinstance(first, str) else ""
        response = self._response(request, path, run)
        if isinstance(response.value, GeneratorType):
            self._searches.add(request, response.value)
            return
        if self._busy and path in self._revisions:
            # The query may have done a background step's work, and that step would then report no change.
            self._pending.setdefault(path)
        self._send(response)

    def _response(self, request: messages.WorkerRequest, path: str, run: Callable[[], Any]) -> messages.WorkerResponse:
        identifier, query, arguments = request
        try:
            with self._guard.document(path, self._revisions.get(path)):
                return messages.WorkerResponse(identifier, "ok", run())
        except (RequestError, AnalysisSkipped) as error:
            return messages.WorkerResponse(identifier, "rejected", str(error))
        except Exception as error:
            _LOG.exception("%s failed on %.300r", query, arguments)
            return messages.WorkerResponse(identifier, "failed", repr(error))

    def _check(self, path: str) -> None:
        revision = self._revisions[path]
        last = self._published.get(path)
        is_edit = last is None or last.revision != revision or last.before_lowering
        try:
            with self._guard.document(path, revision):
                if is_edit and not self._ide.is_ir(path) and not self._check_edit(path, revision):
                    self._pending[path] = None
                    return
                # A request for code actions computes the fixes.
                self._publish(messages.PublishDiagnostics(path, revision, self._ide.diagnostics(path, fixes=False)))
                changed = self._ide.collect_changed_kernels(path)
                self._needs_refresh |= bool(changed) and not is_edit
        except Exception as error:
            if not isinstance(error, AnalysisSkipped):
                _LOG.exception("checking %s failed", path)
            message = str(error) if isinstance(error, AnalysisSkipped) else f"checking this file failed with {error!r}"
            diagnostic = FileDiagnostic(start_of(path), "error", "internal-error", message)
            self._publish(messages.PublishDiagnostics(path, revision, [diagnostic]))

    def _check_edit(self, path: str, revision: int) -> bool:
        """Take the edited kernels through their remaining stages. Return False to handle messages first."""
        workspace, has_message = self._ide.workspace, self._channel.poll
        if not workspace.check_front_end(path, has_message) or has_message():
            return False
        if not workspace.awaits_lowering(path):
            return True
        last = self._published.get(path)
        if last is None or last.revision != revision:
            diagnostics = workspace.diagnostics(path, finish_search=False, fixes=False, lower=False)
            if last is None or diagnostics != last.diagnostics:
                self._publish(messages.PublishDiagnostics(path, revision, diagnostics, before_lowering=True))
                return False
        workspace.lower(path)
        return not has_message()

    def _publish(self, report: messages.PublishDiagnostics) -> None:
        if report != self._published.get(report.path):
            self._published[report.path] = report
            self._send(report)

    def _check_next_instance(self) -> set[str] | None:
        self._just_sent = False
        revisions = reversed(self._revisions.items())
        paths = [path for path, revision in revisions if not self._guard.is_quarantined(path, revision)]
        try:
            return self._ide.step(paths, self._channel.poll)
        except Exception:
            _LOG.exception("checking further instances failed")
            return None

    def _become_idle(self) -> None:
        self._send(messages.Idle(self._needs_refresh))
        for identifier in self._idle_waiters:
            self._send(messages.WorkerResponse(identifier, "ok", None))
        self._idle_waiters.clear()
        self._busy = self._needs_refresh = False

    def _send(self, message: messages.FromWorker) -> None:
        self._channel.send(message)
        self._just_sent = True

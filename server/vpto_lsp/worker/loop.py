"""The worker's one thread. It does the most urgent small thing, and then looks for new messages.

1. Messages, in order. So a question is answered for the text before it, and a burst of edits is checked once.
2. Edited documents, the latest first, on the instances shown.
3. The other open documents, which may import what changed.
4. The remaining instances, one at a time.

No edit waits on a timer: newer text overtakes 3 and 4 because they are cut small, and an analysis in 4 gives way to any
message. Editors answer news with questions, so after 2 we prepare the edited kernel's IR, and 4 holds back briefly.
"""

from __future__ import annotations

import logging
import select
import socket
from collections import deque
from typing import Any

from vpto_lsp.ide import queries
from vpto_lsp.ide.features.ir_preview import shown_preview
from vpto_lsp.ide.model import Cursor, FileDiagnostic, Location, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.worker import channel
from vpto_lsp.worker.breadcrumb import Breadcrumb
from vpto_lsp.worker.collector import Collector
from vpto_lsp.worker.guard import Guard
from vpto_lsp.worker.messages import (
    Cancel,
    Change,
    Close,
    Configure,
    Diagnosed,
    FromWorker,
    Idle,
    Open,
    Request,
    Response,
    Touch,
    ToWorker,
)
from vpto_lsp.worker.warmup import warm_up
from vpto_lsp.workspace.kernels import AnalysisSkipped
from vpto_lsp.workspace.values import start_of

_LOG = logging.getLogger(__name__)
_REPLY_SECONDS = 0.003


class Worker:
    def __init__(self, connection: socket.socket, breadcrumb: Breadcrumb) -> None:
        self._connection = connection
        self._decoder = channel.Decoder()
        self._inbox: deque[ToWorker] = deque()
        self._ide = Ide()
        self._guard = Guard(breadcrumb, self._ide)
        self._ide.workspace.guard = self._guard.kernel
        self._collector = Collector()
        # Of the open documents, the latest edited last.
        self._revisions: dict[str, int] = {}
        self._published: dict[str, Diagnosed] = {}
        # Documents to check, the most urgent last.
        self._due: dict[str, None] = {}
        self._settling: list[int] = []
        self._busy = False
        self._stirred = False
        self._has_spoken = False

    def run(self) -> None:
        """Work until the server has gone."""
        warm_up(until=lambda: self._readable(0) and self._opened_something())
        self._collector.start()
        try:
            while True:
                self.turn()
        except (EOFError, ConnectionError):
            return

    def _opened_something(self) -> bool:
        self._read()
        return any(isinstance(message, Open) for message in self._inbox)

    def _readable(self, seconds: float | None) -> bool:
        return bool(select.select([self._connection], [], [], seconds)[0])

    def _read(self) -> None:
        data = self._connection.recv(channel.READ_SIZE)
        if not data:
            raise EOFError
        self._inbox += self._decoder.feed(data)

    def _receive(self) -> None:
        while self._readable(0):
            self._read()
        while not (self._inbox or self._busy):
            self._collector.rest(self._readable)
            self._read()

    def turn(self) -> None:
        """Wait until there is work, and do one piece of it."""
        self._receive()
        if self._inbox:
            self._take(self._inbox.popleft())
        elif self._due:
            self._diagnose(self._due.popitem()[0])
        elif self._has_spoken and self._readable(_REPLY_SECONDS):
            self._read()
        elif (changed := self._step()) is not None:
            self._due = dict.fromkeys(path for path in self._revisions if path in changed)
        else:
            self._finish()
        self._collector.keep_up()

    def _take(self, message: ToWorker) -> None:
        match message:
            case Request(identifier, None):
                self._settling.append(identifier)
                self._busy = True
            case Request(identifier, str(query), arguments):
                if not any(isinstance(later, Cancel) and later.id == identifier for later in self._inbox):
                    self._send(self._answer(identifier, query, arguments))
            case Cancel():
                pass
            case _:
                self._apply(message)
                self._due = dict.fromkeys(self._revisions)
                self._busy = True

    def _apply(self, message: ToWorker) -> None:
        match message:
            case Open(path, revision, lines, is_ir):
                self._ide.open(path, lines, is_ir=is_ir)
                self._revise(path, revision)
            case Change(path, revision, splices):
                self._ide.change(path, splices)
                self._revise(path, revision)
            case Close(path):
                self._ide.close(path)
                del self._revisions[path]
                self._published.pop(path, None)
            case Touch(paths):
                self._ide.touch(paths)
            case Configure(roots, pins, options, culprits):
                self._guard.culprits = culprits
                self._ide.configure(roots, pins, options)
                self._stirred |= bool(self._published)

    def _revise(self, path: str, revision: int) -> None:
        self._revisions.pop(path, None)
        self._revisions[path] = revision

    def _answer(self, identifier: int, query: str, arguments: tuple[Any, ...]) -> Response:
        subject = arguments[0] if arguments else None
        path = subject.path if isinstance(subject, Cursor | Location) else subject if isinstance(subject, str) else ""
        if self._busy and path in self._revisions:
            self._due.setdefault(path)  # The question may do the work of a step, which would then have no news.
        try:
            with self._guard.document(path, self._revisions.get(path)):
                return Response(identifier, "done", getattr(queries, query)(self._ide, *arguments))
        except (RequestError, AnalysisSkipped) as refusal:
            return Response(identifier, "refused", str(refusal))
        except Exception as error:
            _LOG.exception("%s failed on %.300r", query, arguments)
            return Response(identifier, "failed", repr(error))

    def _diagnose(self, path: str) -> None:
        revision = self._revisions[path]
        is_edit = path not in self._published or self._published[path].revision != revision
        try:
            with self._guard.document(path, revision):
                self._publish(Diagnosed(path, revision, self._ide.diagnostics(path)))
                news = self._ide.notice_new_results(path)
                self._stirred |= bool(news) and not is_edit
                if is_edit and len(news) == 1 and news[0].shown().has_ir and not self._readable(0):
                    shown_preview(self._ide, news[0])
        except Exception as error:
            if not isinstance(error, AnalysisSkipped):
                _LOG.exception("checking %s failed", path)
            message = str(error) if isinstance(error, AnalysisSkipped) else f"checking this file failed with {error!r}"
            self._publish(
                Diagnosed(path, revision, [FileDiagnostic(start_of(path), "error", "internal-error", message)])
            )

    def _publish(self, report: Diagnosed) -> None:
        if report != self._published.get(report.path):
            self._published[report.path] = report
            self._send(report)

    def _step(self) -> set[str] | None:
        self._has_spoken = False
        sound = [path for path, revision in reversed(self._revisions.items()) if self._guard.trusts(path, revision)]
        try:
            return self._ide.step(sound, lambda: self._readable(0))
        except Exception:
            _LOG.exception("checking further instances failed")
            return None

    def _finish(self) -> None:
        self._send(Idle(self._stirred))
        for identifier in self._settling:
            self._send(Response(identifier, "done", None))
        self._settling.clear()
        self._busy = self._stirred = False

    def _send(self, message: FromWorker) -> None:
        self._connection.sendall(channel.encode(message))
        self._has_spoken = True

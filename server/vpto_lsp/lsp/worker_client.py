"""Sends requests to the worker, and restarts it when it exits.

The work that a worker crashed on is quarantined: later workers skip it until its text changes. After a crash with no
known cause the worker restarts at once. After several of those in a row it restarts only on the next change, so that a
broken installation does not cause a restart loop.
"""

import asyncio
import itertools
import logging
import signal
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, Protocol

from vpto_lsp.ide.model import RequestError
from vpto_lsp.ipc.parent import AsyncChannel
from vpto_lsp.worker import messages
from vpto_lsp.worker.process import WorkerProcess

_LOG = logging.getLogger(__name__)
_MAX_CONSECUTIVE_RESTARTS = 3


class WorkerLostError(Exception):
    """The worker exited before it responded."""


class OutdatedError(Exception):
    """The worker abandoned a search, because a document, a file or a setting changed while it ran."""


class QueryError(Exception):
    """A query raised an unexpected exception. The worker has logged the traceback."""


class WorkerListener(Protocol):
    def initial_messages(self) -> Iterable[messages.ToWorker]:
        """Return the messages that bring a new worker up to date."""

    def on_worker_message(self, message: messages.PublishDiagnostics | messages.Idle) -> None: ...

    def on_worker_exit(self, cause: str, crashed_on: messages.WorkUnit | None, *, restarting: bool) -> None: ...


class WorkerClient:
    _process: WorkerProcess | None
    _reader: asyncio.Task[None]

    def __init__(self, process: WorkerProcess, listener: WorkerListener) -> None:
        self._listener = listener
        self._ids = itertools.count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._unexplained_exits = 0
        self._attach(process)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def send(self, message: messages.ToWorker) -> None:
        """Forward a change. It must already be reflected in the listener's `initial_messages`."""
        if self._process:
            self._channel.send(message)
        else:
            self._restart()

    async def request(self, query: str | None, arguments: tuple[Any, ...] = ()) -> Any:
        if not self._process:
            raise WorkerLostError
        request = messages.WorkerRequest(next(self._ids), query, arguments)
        future = self._pending[request.id] = asyncio.Future()
        self._channel.send(request)
        try:
            return await future
        finally:
            if self._pending.pop(request.id, None):
                self._channel.send(messages.CancelRequest(request.id))

    def stop(self) -> None:
        self._reader.cancel()
        if self._process:
            self._process.stop()
        self._process = None

    def _attach(self, process: WorkerProcess) -> None:
        self._process = process
        self._channel = AsyncChannel(process.socket)
        self._reader = asyncio.create_task(self._read(process))

    def _restart(self) -> None:
        self._attach(WorkerProcess())
        for message in self._listener.initial_messages():
            self._channel.send(message)

    async def _read(self, process: WorkerProcess) -> None:
        with closing(self._channel), suppress(EOFError):
            while True:
                message = await self._channel.receive()
                try:
                    self._dispatch(message)
                except Exception:
                    _LOG.exception("a message from the worker could not be handled")
        self._handle_exit(process)

    def _dispatch(self, message: messages.FromWorker) -> None:
        if isinstance(message, messages.Idle):
            self._unexplained_exits = 0
        if not isinstance(message, messages.WorkerResponse):
            self._listener.on_worker_message(message)
        elif (future := self._pending.pop(message.id, None)) and not future.done():
            if message.outcome == "ok":
                future.set_result(message.value)
            elif message.outcome == "outdated":
                future.set_exception(OutdatedError())
            else:
                future.set_exception((RequestError if message.outcome == "rejected" else QueryError)(message.value))

    def _handle_exit(self, process: WorkerProcess) -> None:
        status, crashed_on = process.stop(), process.crash_context.read()
        pending, self._pending, self._process = self._pending, {}, None
        for future in pending.values():
            if not future.done():
                future.set_exception(WorkerLostError())
        self._unexplained_exits += crashed_on is None
        restarting = self._unexplained_exits <= _MAX_CONSECUTIVE_RESTARTS
        self._listener.on_worker_exit(_describe_exit(status), crashed_on, restarting=restarting)
        if restarting:
            self._restart()


def _describe_exit(status: int) -> str:
    if status == -signal.SIGPROF:
        return "its time limit"
    return f"signal {-status}: {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"

"""The server's end of the worker: questions, answers, and a new worker when one dies.

What a dead worker was doing becomes a culprit, which later workers leave alone until its text changes. A death with no
culprit is retried at once; but after several in a row, only when there is something new to send, so that a broken
installation does not spin.
"""

from __future__ import annotations

import asyncio
import itertools
import signal
from collections.abc import Iterable
from typing import Any, Protocol

from vpto_lsp.ide.model import RequestError
from vpto_lsp.worker import channel
from vpto_lsp.worker.messages import Cancel, Diagnosed, Idle, Request, Response, Suspect, ToWorker
from vpto_lsp.worker.process import WorkerProcess

_RESTARTS_IN_A_ROW = 3


class WorkerLostError(Exception):
    """The worker died before it answered."""


class QueryError(Exception):
    """A feature raised; the worker has logged the traceback."""


class Owner(Protocol):
    def state(self) -> Iterable[ToWorker]:
        """What a new worker must be told."""

    def hear(self, news: Diagnosed | Idle) -> None: ...

    def mourn(self, cause: str, culprit: Suspect | None, *, restarting: bool) -> None: ...


class Link:
    def __init__(self, process: WorkerProcess, owner: Owner) -> None:
        self._owner = owner
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._deaths = 0
        self._process: WorkerProcess | None = None
        self._attach(process)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def send(self, message: ToWorker) -> None:
        """Pass on a change that the owner's `state` already holds."""
        if self._process:
            self._write(message)
        else:
            self._restart()

    async def ask(self, query: str | None, arguments: tuple[Any, ...] = ()) -> Any:
        if not self._process:
            raise WorkerLostError
        question = Request(next(self._ids), query, arguments)
        future = self._waiting[question.id] = self._loop.create_future()
        self._write(question)
        try:
            return await future
        finally:
            if self._waiting.pop(question.id, None) and self._process:
                self._write(Cancel(question.id))

    def stop(self) -> tuple[int, Suspect | None]:
        process, self._process = self._process, None
        if not process:
            return 0, None
        self._loop.remove_reader(process.socket)
        self._loop.remove_writer(process.socket)
        return process.stop()

    def _attach(self, process: WorkerProcess) -> None:
        self._process = process
        self._decoder = channel.Decoder()
        self._unsent = bytearray()
        process.socket.setblocking(False)
        self._loop.add_reader(process.socket, self._read, process)

    def _restart(self) -> None:
        self._attach(WorkerProcess())
        for message in self._owner.state():
            self._write(message)

    def _write(self, message: ToWorker) -> None:
        assert self._process
        blocked = bool(self._unsent)
        self._unsent += channel.encode(message)
        if not blocked and not self._flush(self._process):
            self._loop.add_writer(self._process.socket, self._resume, self._process)

    def _resume(self, process: WorkerProcess) -> None:
        if self._flush(process):
            self._loop.remove_writer(process.socket)

    def _flush(self, process: WorkerProcess) -> bool:
        try:
            del self._unsent[: process.socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:  # Reading notices the death.
            self._unsent.clear()
        return not self._unsent

    def _read(self, process: WorkerProcess) -> None:
        try:
            data = process.socket.recv(channel.READ_SIZE)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            self._bury()
            return
        for message in self._decoder.feed(data):
            if isinstance(message, Response):
                self._resolve(message)
                continue
            if isinstance(message, Idle):
                self._deaths = 0
            self._owner.hear(message)

    def _resolve(self, answer: Response) -> None:
        future = self._waiting.pop(answer.id, None)
        if future is None or future.done():
            return
        if answer.outcome == "done":
            future.set_result(answer.value)
        else:
            future.set_exception((RequestError if answer.outcome == "refused" else QueryError)(answer.value))

    def _bury(self) -> None:
        status, culprit = self.stop()
        waiting, self._waiting = self._waiting, {}
        for future in waiting.values():
            if not future.done():
                future.set_exception(WorkerLostError())
        self._deaths += culprit is None
        restarting = self._deaths <= _RESTARTS_IN_A_ROW
        self._owner.mourn(_cause(status), culprit, restarting=restarting)
        if restarting:
            self._restart()


def _cause(status: int) -> str:
    if status == -signal.SIGPROF:
        return "its time limit"
    return f"signal {-status}: {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"

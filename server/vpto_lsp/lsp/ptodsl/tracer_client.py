"""The server's end of the process that traces and compiles PTODSL files. It starts on demand, and after a crash."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import closing, suppress

from vpto_lsp.ipc.parent import AsyncChannel
from vpto_lsp.ipc.process import ChildProcess
from vpto_lsp.worker.ptodsl.messages import FromTracer, ToTracer

_LOG = logging.getLogger(__name__)
# The process ends itself when its socket closes, unless native code holds its interpreter lock.
_GRACE_SECONDS = 4.0


class TracerClient:
    def __init__(self, on_message: Callable[[FromTracer], None], on_crash: Callable[[], None]) -> None:
        self._on_message, self._on_crash = on_message, on_crash
        self._child: tuple[ChildProcess, AsyncChannel] | None = None
        # A reader outlives `_child` while it waits for the process to exit.
        self._readers: set[asyncio.Task[None]] = set()

    def send(self, message: ToTracer) -> None:
        """Raises `OSError` if the process cannot start."""
        if self._child is None:
            process = ChildProcess("vpto_lsp.worker.ptodsl")
            self._child = process, AsyncChannel(process.socket)
            reader = asyncio.create_task(self._read(*self._child))
            self._readers.add(reader)
            reader.add_done_callback(self._readers.discard)
        self._child[1].send(message)

    def stop(self) -> None:
        if self._child:
            with suppress(OSError):  # Both ends then read the end of the stream.
                self._child[0].socket.shutdown(socket.SHUT_RDWR)
        self._child = None

    async def wait_until_stopped(self) -> None:
        await asyncio.gather(*self._readers)

    async def _read(self, process: ChildProcess, channel: AsyncChannel) -> None:
        with closing(channel), suppress(EOFError, OSError):
            while True:
                message = await channel.receive()
                try:
                    self._on_message(message)
                except Exception:
                    _LOG.exception("a message from the tracer could not be handled")
        if self._child == (process, channel):
            self._child = None
            self._on_crash()
        await asyncio.to_thread(process.stop, _GRACE_SECONDS)

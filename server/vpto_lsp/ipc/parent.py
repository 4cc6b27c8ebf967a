"""The server's end of the socket, which never blocks its event loop."""

import asyncio
import pickle
import socket
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from vpto_lsp.ipc.channel import HEADER_SIZE, encode
from vpto_lsp.ipc.process import ChildProcess

# After this long without a request, a service exits to free its memory.
_IDLE_SECONDS = 120.0


class AsyncChannel:
    """Messages that are sent before the first `receive` are buffered until then."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._unsent: list[bytes] = []
        self._writer: asyncio.StreamWriter | None = None

    def send(self, message: object) -> None:
        if not self._writer:
            self._unsent.append(encode(message))
        elif not self._writer.is_closing():
            self._writer.write(encode(message))

    async def receive(self) -> Any:
        """Return the next message. Raises `EOFError` if the child has exited."""
        if not self._writer:
            self._reader, self._writer = await asyncio.open_connection(sock=self._socket)
            self._writer.write(b"".join(self._unsent))
            self._unsent.clear()
        try:
            size = int.from_bytes(await self._reader.readexactly(HEADER_SIZE))
            return pickle.loads(await self._reader.readexactly(size))
        except ConnectionError as error:
            raise EOFError from error

    def close(self) -> None:
        if self._writer:
            self._writer.transport.abort()
        else:
            self._socket.close()


async def run_job(
    function: str, arguments: Mapping[str, object], grace_seconds: float = 0, descriptors: Sequence[int] = ()
) -> Any:
    """Call `function`, given as "module:name", in a new process. Raises `EOFError` if that crashes.

    Cancelling the caller kills the job after `grace_seconds`. If that is not zero, the function also gets the argument
    `cancelled`, a `threading.Event` that tells it to clean up. Its result must not refer to MLIR or the analysis.
    The job inherits `descriptors`, under the same numbers.
    """
    process = ChildProcess("vpto_lsp.ipc.job", *descriptors)
    channel = AsyncChannel(process.socket)
    try:
        channel.send((function, arguments, grace_seconds))
        return await channel.receive()
    finally:
        channel.close()
        # The job kills itself, unless native code holds its interpreter lock.
        await asyncio.to_thread(process.stop, 2 * grace_seconds)


class Service:
    """A temporary file for a job to fill, and a child that answers requests about it. The child starts on demand.

    It calls `factory`, given as "module:name", with the file's descriptor, and gets the function that answers.
    """

    def __init__(self, factory: str) -> None:
        """Raises `OSError`."""
        self._factory = factory
        # It has no name, so the system frees it once it is closed, even if the server is killed.
        self._file = tempfile.TemporaryFile(prefix="vpto-")  # noqa: SIM115
        self.descriptor = self._file.fileno()
        self._child: tuple[ChildProcess, AsyncChannel] | None = None
        self._lock = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    async def call(self, *arguments: object) -> Any:
        """Raises `OSError` if the child cannot start, and `EOFError` if it crashes or the service is closed."""
        await self._lock.acquire()
        # Once a request is sent, its response must be read even if the caller is cancelled.
        exchange = asyncio.ensure_future(self._exchange(arguments))
        exchange.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(exchange)

    def close(self) -> None:
        self._file.close()
        # A request in progress stops the child when it ends.
        if not self._lock.locked():
            self._stop()

    async def _exchange(self, arguments: object) -> Any:
        try:
            if self.is_closed:
                raise EOFError
            if self._idle_timer:
                self._idle_timer.cancel()
            if self._child is None:
                process = ChildProcess("vpto_lsp.ipc.service", self.descriptor)
                self._child = process, AsyncChannel(process.socket)
                self._child[1].send(self._factory)
            channel = self._child[1]
            channel.send(arguments)
            response = await channel.receive()
        except BaseException:
            self._stop()
            raise
        finally:
            self._lock.release()
        self._idle_timer = asyncio.get_running_loop().call_later(0 if self.is_closed else _IDLE_SECONDS, self._stop)
        return response

    def _stop(self) -> None:
        if self._child:
            (process, channel), self._child = self._child, None
            channel.close()
            process.stop()

"""The server's end of the socket, which never blocks its event loop."""

import asyncio
import pickle
import socket
from collections.abc import Mapping
from typing import Any

from vpto_lsp.ipc.channel import HEADER_SIZE, encode
from vpto_lsp.ipc.process import ChildProcess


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


async def run_job(function: str, arguments: Mapping[str, object], grace_seconds: float = 0) -> Any:
    """Call `function`, given as "module:name", in a new process. Raises `EOFError` if that crashes.

    Cancelling the caller kills the job after `grace_seconds`. If that is not zero, the function also gets the argument
    `cancelled`, a `threading.Event` that tells it to clean up. Its result must not refer to MLIR or the analysis.
    """
    process = ChildProcess("vpto_lsp.ipc.job")
    channel = AsyncChannel(process.socket)
    try:
        channel.send((function, arguments, grace_seconds))
        return await channel.receive()
    finally:
        channel.close()
        # The job kills itself, unless native code holds its interpreter lock.
        await asyncio.to_thread(process.stop, 2 * grace_seconds)

"""The message framing, and the child's blocking end of the socket.

`multiprocessing.connection` is not used because it is slow to import and has no non-blocking end for the server.
"""

import pickle
import select
import socket
from typing import Any

HEADER_SIZE = 4


def encode(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(HEADER_SIZE) + body


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)  # Or a program that we start could hide our exit from the server.

    def send(self, message: object) -> None:
        self._socket.sendall(encode(message))

    def poll(self, seconds: float | None = 0) -> bool:
        """Wait at most `seconds` for a message or for the end of the stream, and return whether either came."""
        return bool(select.select([self._socket], [], [], seconds)[0])

    def receive(self) -> Any:
        """Return the next message. Raises `EOFError` or `ConnectionError` if the server has closed its end."""
        return pickle.loads(self._read(int.from_bytes(self._read(HEADER_SIZE))))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._socket.recv(size - len(data))):
                raise EOFError
            data += chunk
        return data

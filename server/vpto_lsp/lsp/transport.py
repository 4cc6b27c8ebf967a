"""LSP's framing on stdio.

pygls's own reader takes a thread switch for every line, and hangs on a header in lower case.
"""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable

_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,10})", re.IGNORECASE)


class Reader:
    """Hands the body of each message to `receive`, until the input ends. Headers with no length give an empty body.

    If `receive` gives true it has started a task, which runs before the next message is looked at.
    """

    def __init__(self, descriptor: int, receive: Callable[[bytes], bool]) -> None:
        self._descriptor, self._receive = descriptor, receive
        self._buffer = bytearray()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(descriptor, self._read)
        self._waiting = self._at_end = False
        self.stopped = asyncio.Event()

    def stop(self) -> None:
        self._loop.remove_reader(self._descriptor)
        self.stopped.set()

    def _read(self) -> None:
        try:
            chunk = os.read(self._descriptor, 1 << 16)
        except ConnectionError:
            chunk = b""
        self._buffer += chunk
        self._at_end = not chunk
        if not self._waiting:
            self._deliver()

    def _deliver(self) -> None:
        self._waiting = False
        while not self.stopped.is_set() and (body := self._take()) is not None:
            if self._receive(body):
                self._waiting = True
                self._loop.call_soon(self._deliver)
                return
        if self._at_end:
            self.stop()

    def _take(self) -> bytes | None:
        buffer = self._buffer
        if not (headers := _END_OF_HEADERS.search(buffer)):
            return None
        length = _CONTENT_LENGTH.search(buffer, 0, headers.end())
        end = headers.end() + (int(length[1]) if length else 0)
        if len(buffer) < end:
            return None
        body = bytes(buffer[headers.end() : end])
        del buffer[:end]
        return body


class Writer:
    """What pygls writes to. Once the client is gone its messages are dropped: the end of input stops the server."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, True)
        self._descriptor = descriptor

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except ConnectionError:
            pass

    def close(self) -> None:
        os.close(self._descriptor)

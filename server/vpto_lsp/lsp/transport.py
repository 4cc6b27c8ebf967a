"""LSP's framing on stdio.

pygls's own reader takes a thread switch for every line, and hangs on a header in lower case.
"""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import AsyncIterator

_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,10})", re.IGNORECASE)


async def messages(descriptor: int) -> AsyncIterator[bytes]:
    """The body of each message, until the input ends. Headers with no length give an empty body."""
    buffer = bytearray()
    chunks: asyncio.Queue[bytes] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        try:
            chunk = os.read(descriptor, 1 << 16)
        except ConnectionError:
            chunk = b""
        chunks.put_nowait(chunk)

    loop.add_reader(descriptor, read)
    try:
        while chunk := await chunks.get():
            buffer += chunk
            while headers := _END_OF_HEADERS.search(buffer):
                length = _CONTENT_LENGTH.search(buffer, 0, headers.end())
                end = headers.end() + (int(length[1]) if length else 0)
                if len(buffer) < end:
                    break
                body = bytes(buffer[headers.end() : end])
                del buffer[:end]
                yield body
    finally:
        loop.remove_reader(descriptor)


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

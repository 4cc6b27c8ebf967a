"""Reads source text from the editor's unsaved buffers, or else from disk."""

import os
import re
import stat
import time
from importlib.util import decode_source
from typing import NamedTuple, Protocol

from vpto_frontend.limits import FILE_SIZE

_ADVICE = "save it as UTF-8, or declare its encoding on a first line of its own, such as `# coding: gbk`"
_MAX_BYTES_PER_CHARACTER = 4
# A file modified this recently may change again without getting a new timestamp, so it is not cached.
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9


class UnreadableFileError(Exception):
    """A file exists, but cannot be read or decoded."""

    def __init__(self, message: str, line: int = 0, code: str = "unreadable") -> None:
        super().__init__(message)
        self.line, self.code = line, code


def decode(data: bytes) -> str:
    """Decode a source file as Python does. The result has LF line ends and no byte order mark."""
    # When it looks for a `coding` line, `decode_source` does not treat a lone CR as a line end.
    data = re.sub(rb"\r\n?", b"\n", data)
    if (null := data.find(b"\0")) >= 0:  # Valid UTF-8, but Python rejects it.
        message = "cannot decode the file: it contains a null byte; remove it, or if this is UTF-16, save it as UTF-8"
        raise UnreadableFileError(message, data.count(b"\n", 0, null))
    try:
        text = decode_source(data)
        # An encoding that does not extend ASCII, such as UTF-16, garbles even the line that declares it.
        if b"coding" in data and "coding" not in text:
            raise UnicodeError("the encoding that it declares is not compatible with ASCII")
        return text
    except (SyntaxError, UnicodeError, LookupError) as error:
        line = error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise UnreadableFileError(f"cannot decode the file: {error}; {_ADVICE}", line) from None


class FileProvider(Protocol):
    def read(self, path: str) -> str | None:
        """Return the text, or None if there is no such file. May raise `UnreadableFileError`."""


class _CachedFile(NamedTuple):
    stamp: tuple[int, ...]
    text: str


class Files:
    """The file system, overlaid with unsaved buffers. A file is read again only when it has changed."""

    def __init__(self) -> None:
        self.buffers: dict[str, str] = {}
        self._cache: dict[str, _CachedFile] = {}

    def read(self, path: str) -> str | None:
        if path in self.buffers:
            return self.buffers[path]
        cached = self._cache.pop(path, None)
        try:
            status = os.stat(path)  # noqa: PTH116 (a keystroke costs several of these, and `Path` is slow)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        if cached is None or cached.stamp != stamp:
            is_cacheable = abs(time.time_ns() - status.st_ctime_ns) > _TIMESTAMP_RESOLUTION_NS
            cached = _CachedFile(stamp if is_cacheable else (), _load(path, status.st_size))
        self._cache[path] = cached
        return cached.text


def _load(path: str, size: int) -> str:
    if size > FILE_SIZE.maximum * _MAX_BYTES_PER_CHARACTER:
        raise UnreadableFileError(FILE_SIZE.message, code="limit")
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return decode(file.read())
    except OSError as error:
        raise UnreadableFileError(f"cannot read the file: {error.strerror}") from None

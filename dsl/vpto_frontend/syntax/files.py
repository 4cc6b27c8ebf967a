"""Where text comes from: an editor's unsaved buffers first, and then the disk."""

from __future__ import annotations

import codecs
import os
import re
import stat
import time
from typing import NamedTuple, Protocol

from vpto_frontend.limits import FILE_SIZE
from vpto_frontend.syntax.lines import Position

# PEP 263: a comment on the first line, or on the second after a comment or a blank.
_CODING = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_LONGEST_CHARACTER = 4
# A file written this recently may change again within the same tick of the file system's clock.
_SETTLING_NS = 2 * 10**9


class UnreadableFileError(Exception):
    """A file that exists, and whose text cannot be had."""

    def __init__(self, message: str, line: int = 0, code: str = "unreadable") -> None:
        super().__init__(message)
        self.position, self.code = Position(line, 0), code


def decode(data: bytes) -> str:
    """The text that Python would see in these bytes, with its line ends as they are."""
    wide = next((name for mark, name in _WIDE_MARKS.items() if data.startswith(mark)), None)
    if wide or b"\0" in data[:4]:
        raise UnreadableFileError(
            f"cannot decode the file: Python does not read {wide or 'UTF-16 or binary'}; save it as UTF-8"
        )
    source = data.removeprefix(codecs.BOM_UTF8)
    declared = _CODING.match(source)
    encoding = declared[1].decode() if declared else "UTF-8"
    # Emacs adds the kind of line end to the name.
    codec = re.sub(r"(?i)^(utf[-_]8|latin[-_]1|iso[-_]8859[-_]1)[-_].*", r"\1", encoding)
    try:
        if len(source) < len(data) and codecs.lookup(codec).name != "utf-8":
            raise UnreadableFileError(
                f"cannot decode the file: it has UTF-8's byte order mark, but declares `{encoding}`"
            )
        return source.decode(codec)
    except LookupError:
        raise UnreadableFileError(f"cannot decode the file: it declares the unknown encoding `{encoding}`") from None
    except UnicodeError as error:
        line = len(re.findall(rb"\r\n?|\n", source[: getattr(error, "start", 0)]))
        advice = "correct its `coding` line" if declared else "name its encoding at the top, as in `# coding: gbk`"
        message = f"cannot decode the file: line {line + 1} is not {encoding}; save it as UTF-8, or {advice}"
        raise UnreadableFileError(message, line) from None


class FileProvider(Protocol):
    def read(self, path: str) -> str | None:
        """The text, or None if there is no such file. Raises `UnreadableFileError`."""


class _Saved(NamedTuple):
    stamp: tuple[int, ...]
    text: str


class Files:
    """The disk under the unsaved buffers. A file is read again only when it has changed."""

    def __init__(self) -> None:
        self.buffers: dict[str, str] = {}
        self._saved: dict[str, _Saved] = {}

    def read(self, path: str) -> str | None:
        if path in self.buffers:
            return self.buffers[path]
        saved = self._saved.pop(path, None)
        try:
            status = os.stat(path)  # noqa: PTH116 (a keystroke costs several of these, and `Path` is slow)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        if saved is None or saved.stamp != stamp:
            settled = abs(time.time_ns() - status.st_ctime_ns) > _SETTLING_NS
            saved = _Saved(stamp if settled else (), _load(path, status.st_size))
        self._saved[path] = saved
        return saved.text


def _load(path: str, size: int) -> str:
    if size > FILE_SIZE.maximum * _LONGEST_CHARACTER:
        raise UnreadableFileError(FILE_SIZE.message, code="limit")
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return decode(file.read())
    except OSError as error:
        raise UnreadableFileError(f"cannot read the file: {error.strerror}") from None

"""Open documents, and the conversion between the client's columns and ours, which count UTF-8 bytes."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import Literal, NamedTuple, get_args

from vpto_lsp.ide.model import LineChange, Position

Encoding = Literal["utf-8", "utf-16", "utf-32"]
ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)

# `str.splitlines` also splits at form feeds and Unicode separators, which do not end a line in LSP or Python.
_AFTER_LINE = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def width(text: str, encoding: Encoding) -> int:
    codec, unit = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // unit


def _prefix(line: str, column: int, encoding: Encoding) -> str:
    """Return the text before a column, which is clamped to the line and rounded down to a character boundary."""
    line = line.rstrip("\r\n")
    if line.isascii():
        return line[:column]
    lengths = range(1, min(column, len(line)) + 1)
    return line[: bisect_right(lengths, column, key=lambda length: width(line[:length], encoding))]


class DocumentText:
    """One immutable version of a document, so that a response is converted against the text of its request."""

    __slots__ = ("_encoding", "_lines")

    def __init__(self, lines: list[str], encoding: Encoding) -> None:
        self._lines = lines
        self._encoding = encoding

    @classmethod
    def of(cls, text: str, encoding: Encoding) -> DocumentText:
        return cls(_AFTER_LINE.split(text), encoding)

    def __str__(self) -> str:
        return "".join(self._lines)

    @property
    def newline(self) -> str:
        return self._lines[0][len(self._lines[0].rstrip("\r\n")) :] or "\n"

    def lines_without_ends(self) -> list[str]:
        return _strip_line_ends(self._lines)

    def decode(self, line: int, character: int) -> Position:
        line, before = self._locate(line, character)
        return Position(line, width(before, "utf-8"))

    def encode(self, position: tuple[int, int]) -> int:
        """Return the column of a position in the client's encoding."""
        line, column = position
        if line >= len(self._lines):
            return 0
        text = self._lines[line]
        if column < len(text) - 1 and text.isascii():  # The column is before any line ending.
            return column
        return width(_prefix(text, column, "utf-8"), self._encoding)

    def replace(self, start: tuple[int, int], end: tuple[int, int], text: str) -> tuple[DocumentText, LineChange]:
        """Apply an edit in the client's positions. Return the new text, and the same edit in whole lines."""
        (first, before), (last, replaced) = self._locate(*min(start, end)), self._locate(*max(start, end))
        changed = before + text + self._lines[last][len(replaced) :]
        if first and self._lines[first - 1].endswith("\r") and changed.startswith("\n"):
            first -= 1
            changed = self._lines[first] + changed
        lines = _AFTER_LINE.split(changed)
        if last + 1 < len(self._lines):
            lines.pop()
        all_lines = self._lines.copy()
        all_lines[first : last + 1] = lines
        return DocumentText(all_lines, self._encoding), LineChange(first, last + 1, _strip_line_ends(lines))

    def _locate(self, line: int, character: int) -> tuple[int, str]:
        if line >= len(self._lines):
            return len(self._lines) - 1, self._lines[-1]
        return line, _prefix(self._lines[line], character, self._encoding)


def _strip_line_ends(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


class ClientDocument(NamedTuple):
    # Exactly as the client sent it, since editors differ in their percent escapes.
    uri: str
    version: int
    text: DocumentText
    is_ir: bool

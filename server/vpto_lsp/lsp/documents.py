"""Open documents, and the conversion between the client's columns and ours, which count UTF-8 bytes."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from vpto_lsp.ide.model import LineChange, Position

Encoding = Literal["utf-8", "utf-16", "utf-32"]
ENCODINGS: tuple[Encoding, ...] = ("utf-8", "utf-16", "utf-32")

# `str.splitlines` also splits at form feeds and at Unicode separators, which end no line in LSP or in Python.
_AFTER_LINE = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def width(text: str, encoding: Encoding) -> int:
    codec, unit = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // unit


def _prefix(line: str, column: int, encoding: Encoding) -> str:
    """The text before a column. One past the end means the end, and one inside a character means its start."""
    line = line.rstrip("\r\n")
    if line.isascii():
        return line[:column]
    low, high = 0, min(column, len(line))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if width(line[:middle], encoding) <= column else (low, middle - 1)
    return line[:low]


class Text:
    """One version of a document. It never changes, so an answer is read against the text that was asked about."""

    __slots__ = ("_encoding", "_lines")

    def __init__(self, lines: list[str], encoding: Encoding) -> None:
        self._lines = lines
        self._encoding = encoding

    @classmethod
    def of(cls, text: str, encoding: Encoding) -> Text:
        return cls(_AFTER_LINE.split(text), encoding)

    def __str__(self) -> str:
        return "".join(self._lines)

    @property
    def newline(self) -> str:
        return self._lines[0][len(self._lines[0].rstrip("\r\n")) :] or "\n"

    def bare_lines(self) -> list[str]:
        return _bare(self._lines)

    def decode(self, line: int, character: int) -> Position:
        line, before = self._locate(line, character)
        return Position(line, width(before, "utf-8"))

    def encode(self, position: tuple[int, int]) -> int:
        """The client's column."""
        line, column = position
        if line >= len(self._lines):
            return 0
        text = self._lines[line]
        if column < len(text) - 1 and text.isascii():  # Short of any line end.
            return column
        return width(_prefix(text, column, "utf-8"), self._encoding)

    def replace(self, start: tuple[int, int], end: tuple[int, int], text: str) -> tuple[Text, LineChange]:
        """Apply an edit in the client's positions. The splice says the same in whole lines."""
        (first, before), (last, gone) = self._locate(*min(start, end)), self._locate(*max(start, end))
        changed = before + text + self._lines[last][len(gone) :]
        if first and self._lines[first - 1].endswith("\r") and changed.startswith("\n"):
            first -= 1
            changed = self._lines[first] + changed
        lines = _AFTER_LINE.split(changed)
        if last + 1 < len(self._lines):
            lines.pop()
        whole = self._lines.copy()
        whole[first : last + 1] = lines
        return Text(whole, self._encoding), LineChange(first, last + 1, _bare(lines))

    def _locate(self, line: int, character: int) -> tuple[int, str]:
        if line >= len(self._lines):
            return len(self._lines) - 1, self._lines[-1]
        return line, _prefix(self._lines[line], character, self._encoding)


def _bare(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


class Document(NamedTuple):
    # As the client spells it: editors differ in their percent escapes.
    uri: str
    version: int
    text: Text
    is_ir: bool

"""Positions and ranges in text. Only CR, LF and CRLF end a line; a form feed or U+2028 does not."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple


class Position(NamedTuple):
    """A zero-based line and column. Columns count UTF-8 bytes, as in `ast`."""

    line: int
    column: int


class Range(NamedTuple):
    start: Position
    end: Position

    @classmethod
    def of(cls, line: int, column: int, end_line: int, end_column: int) -> Range:
        return cls(Position(line, column), Position(end_line, end_column))

    def contains(self, position: Position) -> bool:
        """Whether the range contains the position, including both ends."""
        return self.start <= position <= self.end

    def contains_range(self, other: Range) -> bool:
        return self.start <= other.start and other.end <= self.end


def normalize_text(text: str) -> str:
    """Convert line ends to LF, and remove any byte order mark."""
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def utf8_width(text: str) -> int:
    """Return the length of the text in UTF-8 bytes."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def common_ends(before: str, now: str) -> tuple[int, int]:
    """Return the lengths of the prefix and the suffix that an edit has left unchanged."""
    shorter = min(len(before), len(now))
    prefix = _common_length(shorter, lambda low, high: now.startswith(before[low:high], low))
    suffix = _common_length(
        shorter - prefix,
        lambda low, high: now.endswith(before[len(before) - high : len(before) - low], 0, len(now) - low),
    )
    return prefix, suffix


def _common_length(limit: int, matches: Callable[[int, int], bool]) -> int:
    """Return the length of a common prefix or suffix. Binary search keeps the character comparisons in C."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if matches(low, middle) else (low, middle - 1)
    return low


class LineIndex:
    """Converts between positions and character offsets. A position outside the text is clamped."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))]

    def __len__(self) -> int:
        return len(self._starts)

    def line(self, number: int) -> str:
        """Return a line, without its line end."""
        if not 0 <= number < len(self):
            return ""
        end = self._starts[number + 1] if number + 1 < len(self) else None
        return self.text[self._starts[number] : end].rstrip("\r\n")

    def offset(self, position: Position) -> int:
        if position.line >= len(self):
            return len(self.text)
        before = self.line(position.line).encode(errors="surrogatepass")[: position.column]
        return self._starts[position.line] + sum(byte & 0xC0 != 0x80 for byte in before)

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        return Position(line, utf8_width(self.text[self._starts[line] : offset]))

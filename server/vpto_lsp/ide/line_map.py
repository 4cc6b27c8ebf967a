"""Follows the lines of a text through edits, so that results about the old text can be shown on the new."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from vpto_lsp.ide.model import LineChange, Position, Range

# Comparing two blocks can take the product of their lengths. Beyond this, all their lines count as edited.
_MAX_COMPARISONS = 4_000_000


@dataclass(frozen=True)
class LineMap:
    original: list[str]
    lines: list[str]
    # For each of `lines`, its number in `original`, or None if it is new or edited.
    origins: list[int | None]

    @classmethod
    def of(cls, lines: list[str]) -> LineMap:
        return cls(lines, lines, list(range(len(lines))))

    @property
    def is_edited(self) -> bool:
        return self.lines is not self.original

    def edited(self, changes: Iterable[LineChange]) -> LineMap:
        lines, origins = self.lines.copy(), self.origins.copy()
        for start, stop, new in changes:
            kept = _match(lines[start:stop], new)
            origins[start:stop] = [None if index is None else origins[start + index] for index in kept]
            lines[start:stop] = new
        return self.of(self.original) if lines == self.original else LineMap(self.original, lines, origins)

    def replaced(self, lines: list[str]) -> LineMap:
        return self.edited([LineChange(0, len(self.lines), lines)])

    def origin(self, line: int) -> int | None:
        return self.origins[line] if line < len(self.origins) else None

    def move(self, range_: Range) -> Range | None:
        """Return where a range of the original is now, or None if any of its lines has changed."""
        if not self.is_edited:
            return range_
        (first, column), (last, end_column) = range_
        line = self._targets.get(first)
        if line is None or self.origins[line : line + last - first + 1] != list(range(first, last + 1)):
            return None
        return Range.of(line, column, line + last - first, end_column)

    def enclose(self, range_: Range) -> Range | None:
        """Return the lines from the first to the last that remain of a range of the original, if any do."""
        if moved := self.move(range_):
            return moved
        numbers = range(range_.start.line, range_.end.line + 1)
        kept = [self._targets[number] for number in numbers if number in self._targets]
        return Range(Position(kept[0], 0), self.end_of(kept[-1])) if kept else None

    def end_of(self, line: int) -> Position:
        return Position(line, len(self.lines[line].encode(errors="surrogatepass")))

    @cached_property
    def _targets(self) -> dict[int, int]:
        return {origin: line for line, origin in enumerate(self.origins) if origin is not None}


def _match(old: list[str], new: list[str]) -> list[int | None]:
    """For each new line, return the index of the same line in `old`, or None."""
    kept: list[int | None] = [None] * len(new)
    start, old_end, new_end = 0, len(old), len(new)
    # The end comes first: a pasted kernel starts with the same decorator as the one that it pushes down.
    while old_end and new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
        kept[new_end] = old_end
    while start < min(old_end, new_end) and old[start] == new[start]:
        kept[start] = start
        start += 1
    if (old_end - start) * (new_end - start) <= _MAX_COMPARISONS:
        for source, target, size in SequenceMatcher(None, old[start:old_end], new[start:new_end]).get_matching_blocks():
            kept[start + target : start + target + size] = range(start + source, start + source + size)
    return kept

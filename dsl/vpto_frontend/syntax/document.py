"""One version of a file: its chunks, and where each of them stands now."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import compress, count
from operator import attrgetter

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.limits import FILE_SIZE, STATEMENTS, SYNTAX_ERRORS, Limit
from vpto_frontend.syntax.chunks import Chunk, next_start, take_chunk
from vpto_frontend.syntax.files import UnreadableFileError
from vpto_frontend.syntax.lines import LineIndex, Position, Range, normalised, utf8_width

# Where a chunk ends depends on the first lines of this many chunks after it.
_LOOKAHEAD = 2
_is_broken, _anchor = attrgetter("is_broken"), attrgetter("anchor")


class Document:
    """Immutable. It shares with `previous` every chunk whose text is unchanged, and looks only at the rest."""

    def __init__(self, path: str, source: str | UnreadableFileError, previous: Document | None = None) -> None:
        self.path = path
        self.text = normalised(source) if isinstance(source, str) else ""
        self.chunks: list[Chunk] = []
        self._starts: list[int] = []
        self._first_lines: list[int] = []
        # Why some or all of the text has no chunks.
        self._refusal: Diagnostic | None = None
        if isinstance(source, UnreadableFileError):
            self._refuse(source.code, str(source), source.position.line)
        elif len(self.text) > FILE_SIZE.maximum:
            self._refuse("limit", FILE_SIZE.message, 0)
        else:
            self._split(previous if previous and previous.is_whole else None)

    @property
    def is_whole(self) -> bool:
        return self._refusal is None

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        found = [diagnostic for chunk in filter(_is_broken, self.chunks) for diagnostic in chunk.diagnostics]
        if len(found) > SYNTAX_ERRORS.maximum:
            return (*found[: SYNTAX_ERRORS.maximum], SYNTAX_ERRORS.diagnostic(found[SYNTAX_ERRORS.maximum].span))
        return (*found, self._refusal) if self._refusal else tuple(found)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each chunk's index, by anchor."""
        return dict(zip(map(_anchor, self.chunks), count()))

    def line(self, number: int) -> str:
        """Found from the nearest chunk: `lines` indexes the whole file, which a keystroke cannot afford."""
        index = bisect_right(self._first_lines, number) - 1
        start, first = (self._starts[index], self._first_lines[index]) if index >= 0 else (0, 0)
        for _ in range(number - first):
            start = self.text.find("\n", start) + 1
            if not start:
                return ""
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]

    def chunk(self, anchor: str) -> Chunk | None:
        return self.chunks[self.places[anchor]] if anchor in self.places else None

    def first_line(self, chunk: Chunk) -> int:
        return self._first_lines[self.places[chunk.anchor]]

    def has_near(self, word: str, chunk: Chunk) -> bool:
        """Whether the word is in the chunk or in the one before it, where the comments above it may lie."""
        index = self.places[chunk.anchor]
        start = self._starts[index - 1] if index > 1 else 0
        return self.text.find(word, start, self._starts[index + 1] if index + 1 < len(self.chunks) else None) >= 0

    def chunks_on(self, first: int, last: int) -> list[Chunk]:
        """Blank lines after a chunk count as its own, since the author may be about to continue it there."""
        return self.chunks[max(bisect_right(self._first_lines, first) - 1, 0) : bisect_right(self._first_lines, last)]

    def range(self, span: Span) -> Range | None:
        """Where the span is now. An anchor with no number stands for the whole file."""
        chunk = self.chunk(span.anchor)
        if chunk is None and span.anchor != f"{self.path}#":
            return None
        _, line, column, end_line, end_column = span
        if chunk and chunk.is_broken:  # A stand-in may be longer than its line.
            column = min(column, utf8_width(chunk.lines.line(line - 1)))
            end_column = min(end_column, utf8_width(chunk.lines.line(end_line - 1)))
        above = (self.first_line(chunk) if chunk else 0) - 1
        return Range(Position(above + line, column), Position(above + end_line, end_column))

    def _refuse(self, code: str, message: str, line: int) -> None:
        self._refusal = Diagnostic(code, message, Span(f"{self.path}#", line + 1, 0, line + 1, 0))

    def _split(self, old: Document | None) -> None:
        text = self.text
        kept, resumes, growth = self._unchanged(old) if old else (0, len(text) + 1, 0)
        spare: dict[str, list[Chunk]] = {}
        offset = line = 0
        if old:
            self.chunks, self._starts, self._first_lines = (
                old.chunks[:kept],
                old._starts[:kept],
                old._first_lines[:kept],
            )
            offset, line = (old._starts[kept], old._first_lines[kept]) if kept else (0, 0)
            for chunk in reversed(old.chunks[kept : bisect_left(old._starts, resumes - growth)]):
                spare.setdefault(chunk.text, []).append(chunk)

        def chunk_for(piece: str) -> Chunk:
            return spare[piece].pop() if spare.get(piece) else Chunk(self.path, piece)

        errors, end = 0, offset
        while (start := next_start(text, end)) is not None:
            line += text.count("\n", offset, start)
            offset = start
            if old and start >= resumes and self._adopt_rest(old, start - growth, growth, line, errors):
                return
            self.chunks.append(chunk := take_chunk(text, start, chunk_for))
            self._starts.append(start)
            self._first_lines.append(line)
            errors, end = errors + chunk.is_broken, start + len(chunk.text)
            if limit := _passed(len(self.chunks), errors):
                self._refuse("limit", limit.message, line)
                return

    def _unchanged(self, old: Document) -> tuple[int, int, int]:
        """How many chunks at the start are as before; from which offset on the text is; and how much it has grown."""
        before, now = old.text, self.text
        shorter = min(len(before), len(now))
        prefix = _longest(shorter, lambda low, high: now.startswith(before[low:high], low))
        suffix = _longest(
            shorter - prefix,
            lambda low, high: now.endswith(before[len(before) - high : len(before) - low], 0, len(now) - low),
        )
        # A quote or bracket that closes a broken chunk may stand anywhere after it.
        broken = next(compress(count(), map(_is_broken, old.chunks)), len(old.chunks))
        kept = min(bisect_right(old._starts, prefix) - 1, broken) - _LOOKAHEAD
        return max(kept, 0), len(now) - suffix, len(now) - len(before)

    def _adopt_rest(self, old: Document, old_start: int, growth: int, line: int, errors: int) -> bool:
        index = bisect_left(old._starts, old_start)
        rest = old.chunks[index:]
        if not rest or old._starts[index] != old_start:
            return False
        if _passed(len(self.chunks) + len(rest), errors + sum(map(_is_broken, rest))):
            return False
        shift = line - old._first_lines[index]
        self.chunks += rest
        self._starts += [start + growth for start in old._starts[index:]]
        self._first_lines += [first + shift for first in old._first_lines[index:]]
        return True


def _passed(chunks: int, errors: int) -> Limit | None:
    return STATEMENTS if chunks > STATEMENTS.maximum else SYNTAX_ERRORS if errors > SYNTAX_ERRORS.maximum else None


def _longest(most: int, agrees: Callable[[int, int], bool]) -> int:
    """How many characters two texts share, by halving, so that the comparing is done in C."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if agrees(low, middle) else (low, middle - 1)
    return low

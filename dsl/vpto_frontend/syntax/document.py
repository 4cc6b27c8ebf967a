"""One version of a file: its chunks and their positions."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import compress, count, filterfalse
from operator import attrgetter

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.limits import FILE_SIZE, STATEMENTS, SYNTAX_ERRORS, Limit
from vpto_frontend.syntax.chunks import Chunk, chunk_at
from vpto_frontend.syntax.files import UnreadableFileError
from vpto_frontend.syntax.lexer import CODE_LINE
from vpto_frontend.syntax.lines import LineIndex, Position, Range, common_ends, normalize_text, utf8_width

# The end of a chunk can depend on the first lines of this many following chunks.
_LOOKAHEAD = 2
_is_broken, _anchor = attrgetter("is_broken"), attrgetter("anchor")


class Document:
    """An immutable parsed file. It reuses the chunks of `previous` whose text is unchanged, and parses the rest."""

    def __init__(self, path: str, source: str | UnreadableFileError, previous: Document | None = None) -> None:
        self.path = path
        self.text = normalize_text(source) if isinstance(source, str) else ""
        self.chunks: list[Chunk] = []
        self._starts: list[int] = []
        self._first_lines: list[int] = []
        # The error that left some or all of the text unparsed.
        self._fatal_error: Diagnostic | None = None
        if isinstance(source, UnreadableFileError):
            self._set_fatal_error(source.code, str(source), source.line)
        elif len(self.text) > FILE_SIZE.maximum:
            self._set_fatal_error("limit", FILE_SIZE.message, 0)
        else:
            self._split(previous if previous and previous.is_fully_parsed else None)
            if previous:
                self._inherit_kernels(previous)

    @property
    def is_fully_parsed(self) -> bool:
        return self._fatal_error is None

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        found = [diagnostic for chunk in filter(_is_broken, self.chunks) for diagnostic in chunk.diagnostics]
        if len(found) > SYNTAX_ERRORS.maximum:
            return (*found[: SYNTAX_ERRORS.maximum], SYNTAX_ERRORS.diagnostic(found[SYNTAX_ERRORS.maximum].span))
        return (*found, self._fatal_error) if self._fatal_error else tuple(found)

    @cached_property
    def chunk_indices(self) -> dict[str, int]:
        """Maps each chunk's anchor to its index in `chunks`."""
        return dict(zip(map(_anchor, self.chunks), count()))

    def line(self, number: int) -> str:
        """Return one line. This scans from the nearest chunk, because building `lines` is too slow for a keystroke."""
        index = bisect_right(self._first_lines, number) - 1
        start, first = (self._starts[index], self._first_lines[index]) if index >= 0 else (0, 0)
        for _ in range(number - first):
            start = self.text.find("\n", start) + 1
            if not start:
                return ""
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]

    def chunk(self, anchor: str) -> Chunk | None:
        return self.chunks[self.chunk_indices[anchor]] if anchor in self.chunk_indices else None

    def first_line(self, chunk: Chunk) -> int:
        return self._first_lines[self.chunk_indices[chunk.anchor]]

    def has_word_near(self, word: str, chunk: Chunk) -> bool:
        """Whether `word` occurs between the start of the previous chunk and the next, so in the comments too."""
        index = self.chunk_indices[chunk.anchor]
        start = self._starts[index - 1] if index > 1 else 0
        return self.text.find(word, start, self._starts[index + 1] if index + 1 < len(self.chunks) else None) >= 0

    def chunks_on(self, first: int, last: int) -> list[Chunk]:
        """Return the chunks on these lines. A chunk includes the blank lines after it, where the user may be typing."""
        return self.chunks[max(bisect_right(self._first_lines, first) - 1, 0) : bisect_right(self._first_lines, last)]

    def range(self, span: Span) -> Range | None:
        """Resolve a span in this version of the file. An anchor without a chunk number refers to the whole file."""
        chunk = self.chunk(span.anchor)
        if chunk is None and span.anchor != f"{self.path}#":
            return None
        _, line, column, end_line, end_column = span
        if chunk and chunk.is_broken:  # A placeholder may be longer than the line that it replaces.
            column = min(column, utf8_width(chunk.lines.line(line - 1)))
            end_column = min(end_column, utf8_width(chunk.lines.line(end_line - 1)))
        above = (self.first_line(chunk) if chunk else 0) - 1
        return Range(Position(above + line, column), Position(above + end_line, end_column))

    def _set_fatal_error(self, code: str, message: str, line: int) -> None:
        self._fatal_error = Diagnostic(code, message, Span(f"{self.path}#", line + 1, 0, line + 1, 0))

    def _split(self, old: Document | None) -> None:
        text = self.text
        kept, suffix_start, delta = self._diff(old) if old else (0, len(text) + 1, 0)
        reusable: dict[str, list[Chunk]] = {}
        offset = line = 0
        edited = None
        if old:
            self.chunks = old.chunks[:kept]
            self._starts, self._first_lines = old._starts[:kept], old._first_lines[:kept]
            offset, line = (old._starts[kept], old._first_lines[kept]) if kept else (0, 0)
            for chunk in reversed(old.chunks[kept : bisect_left(old._starts, suffix_start - delta)]):
                reusable.setdefault(chunk.text, []).append(chunk)
            if index := bisect_left(old._starts, suffix_start - delta):
                edited = old.chunks[index - 1]

        def chunk_for(piece: str) -> Chunk:
            return reusable[piece].pop() if reusable.get(piece) else Chunk(self.path, piece, edited)

        error_count, end = 0, offset
        while found := CODE_LINE.search(text, end):
            line += text.count("\n", offset, found.start())
            offset = start = found.start()
            if old and start >= suffix_start and self._reuse_suffix(old, start - delta, delta, line, error_count):
                return
            self.chunks.append(chunk := chunk_at(text, start, chunk_for))
            self._starts.append(start)
            self._first_lines.append(line)
            error_count, end = error_count + chunk.is_broken, start + len(chunk.text)
            if limit := _exceeded_limit(len(self.chunks), error_count):
                self._set_fatal_error("limit", limit.message, line)
                return

    def _inherit_kernels(self, old: Document) -> None:
        """Pair each edited kernel with its previous version, so that its unchanged statements keep their spans."""
        before, now = set(old.chunks), set(self.chunks)
        replaced = {chunk.kernel_header: chunk for chunk in filterfalse(now.__contains__, old.chunks)}
        for chunk in filterfalse(before.__contains__, self.chunks) if replaced else ():
            if chunk.kernel_header and (previous := replaced.pop(chunk.kernel_header, None)):
                chunk.inherit(previous)

    def _diff(self, old: Document) -> tuple[int, int, int]:
        """Return the number of unchanged leading chunks, the start of the unchanged suffix, and the length delta."""
        before, now = old.text, self.text
        prefix, suffix = common_ends(before, now)
        # The quote or bracket that closes a broken chunk may be anywhere after it.
        broken = next(compress(count(), map(_is_broken, old.chunks)), len(old.chunks))
        kept = min(bisect_right(old._starts, prefix) - 1, broken) - _LOOKAHEAD
        return max(kept, 0), len(now) - suffix, len(now) - len(before)

    def _reuse_suffix(self, old: Document, old_start: int, delta: int, line: int, error_count: int) -> bool:
        index = bisect_left(old._starts, old_start)
        rest = old.chunks[index:]
        if not rest or old._starts[index] != old_start:
            return False
        if _exceeded_limit(len(self.chunks) + len(rest), error_count + sum(map(_is_broken, rest))):
            return False
        shift = line - old._first_lines[index]
        self.chunks += rest
        self._starts += [start + delta for start in old._starts[index:]]
        self._first_lines += [first + shift for first in old._first_lines[index:]]
        return True


def _exceeded_limit(chunks: int, error_count: int) -> Limit | None:
    return STATEMENTS if chunks > STATEMENTS.maximum else SYNTAX_ERRORS if error_count > SYNTAX_ERRORS.maximum else None

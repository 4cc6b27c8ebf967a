"""Splits a file into chunks: top-level statements, parsed separately so that an edit or an error affects only one."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.limits import SYNTAX_ERRORS
from vpto_frontend.syntax.leaves import Leaves, share_leaves
from vpto_frontend.syntax.lexer import CLAUSES, CODE_LINE, HEADERS, keyword_of, logical_lines
from vpto_frontend.syntax.lines import LineIndex, Position, common_ends, utf8_width
from vpto_frontend.syntax.parsing import ErrorKind, SyntaxDiagnostic, parse
from vpto_frontend.syntax.reparsing import ValidVersion, reparse

if TYPE_CHECKING:
    from vpto_frontend.syntax.recovery import RecoveredTree

_BOUNDARY = re.compile(rf"\n(?=\f*(?!(?:{'|'.join(sorted(CLAUSES))})\b)[^ \t\f\n#)\]}}])")
_DEFINITION = re.compile(r"\n(?=\f*(?:async[ \t]+)?(?:def|class)\b)")
_DECORATED = re.compile(r"\f*(?:@|(?:async[ \t]+)?(?:def|class)\b)")
_NEXT_DECORATED = re.compile(rf"\n(?={_DECORATED.pattern})")
_DEFINED_NAME = re.compile(r"(\s*(?:def|class)\s+)([^\s(:\[]+)")
_DECORATORS_AND_NAME = re.compile(r"@.*?\ndef \w+", re.DOTALL)
_serials = itertools.count(1)


def path_of(anchor: str) -> str:
    return anchor.rpartition("#")[0]


class Chunk:
    """One top-level statement with its decorators, excluding surrounding comments. Its spans are relative to it."""

    def __init__(self, path: str, text: str, edited: Chunk | None = None) -> None:
        """`edited` is a chunk that the edit changed. If it is the same kernel, most of its tree may be reused."""
        self.anchor, self.text = f"{path}#{next(_serials)}", text
        is_same_kernel = edited and edited.kernel_header and edited.kernel_header == self.kernel_header
        valid = edited._last_valid if edited and is_same_kernel else None
        self._reparsed = reparse(text, valid) if valid else None
        self._parsed = (self._reparsed.error or self._reparsed.body) if self._reparsed else parse(text)
        self.is_broken = isinstance(self._parsed, SyntaxDiagnostic)
        if isinstance(self._parsed, list):
            valid = ValidVersion(text, self._parsed)
        self._last_valid: ValidVersion | None = valid
        self._leaves: Leaves | None = None

    @cached_property
    def kernel_header(self) -> str | None:
        """The decorators and the name, if this seems to be a kernel. They identify it while its body is edited."""
        header = _DECORATORS_AND_NAME.match(self.text)
        return header[0] if header and "kernel" in header[0] else None

    def inherit(self, previous: Chunk) -> None:
        """Make a new chunk the next version of `previous`: it takes its anchor, and its nodes that are unchanged."""
        self.anchor = previous.anchor
        if not self._reparsed:
            self._leaves = self._share_leaves(previous._leaves or previous._share_leaves({}))

    def moved_span(self, span: Span, previous: Chunk) -> Span | None:
        """Return where a span of an earlier version of this chunk is now, or None if its text was deleted."""
        if span.anchor != previous.anchor:
            return span
        old, new = previous.text, self.text
        prefix, suffix = common_ends(old, new)
        start, end = (previous.lines.offset(Position(line - 1, column)) for line, column in (span[1:3], span[3:]))
        growth, old_end = len(new) - len(old), len(old) - suffix
        start = start + growth if start >= old_end else min(start, prefix)
        end = end if end <= prefix else max(end, old_end) + growth
        first, last = self.lines.position(start), self.lines.position(end)
        return Span(self.anchor, first.line + 1, first.column, last.line + 1, last.column) if start < end else None

    def _share_leaves(self, previous: Leaves) -> Leaves:
        return share_leaves(self.body, self.text.split("\n"), self.broken_lines, previous)

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @property
    def body(self) -> list[ast.stmt]:
        return self._recovered.body if isinstance(self._parsed, SyntaxDiagnostic) else self._parsed

    @property
    def broken_lines(self) -> frozenset[int]:
        """The lines that error recovery rewrote, numbered from 1 as in a `Span`."""
        return self._recovered.broken_lines if self.is_broken else frozenset()

    @property
    def has_unknown_bindings(self) -> bool:
        """Whether a line with a syntax error may bind names that the recovered tree does not."""
        return self.is_broken and self._recovered.has_unknown_bindings

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(map(self._diagnostic, self._recovered.errors)) if self.is_broken else ()

    def name_span(self, node: ast.FunctionDef | ast.ClassDef) -> Span:
        name = _DEFINED_NAME.match(self.lines.line(node.lineno - 1))
        if name is None or node.name == "<lambda>":
            return span_of(node, self.anchor)
        return Span(self.anchor, node.lineno, utf8_width(name[1]), node.lineno, utf8_width(name[0]))

    def first_line_span(self, node: ast.stmt) -> Span:
        """Return the span of the statement's first line."""
        span = span_of(node, self.anchor)
        if span.end_line == span.line:
            return span
        return span._replace(end_line=span.line, end_column=utf8_width(self.lines.line(span.line - 1)))

    @cached_property
    def _recovered(self) -> RecoveredTree:
        from vpto_frontend.syntax.recovery import RecoveredTree, recover  # Valid files never need it.

        assert isinstance(self._parsed, SyntaxDiagnostic)
        if self._reparsed:
            return RecoveredTree(self._reparsed.body, [self._parsed], frozenset([self._reparsed.line]))
        return recover(self.text, self._parsed)

    def _diagnostic(self, error: SyntaxDiagnostic) -> Diagnostic:
        last = len(self.text) - 1
        start, end = self.lines.position(min(error.start, last)), self.lines.position(min(error.end, last))
        span = Span(self.anchor, start.line + 1, start.column, end.line + 1, end.column)
        return Diagnostic("limit" if error.kind is ErrorKind.LIMIT else "syntax", error.message, span)


def chunk_at(text: str, start: int, chunk_for: Callable[[str], Chunk]) -> Chunk:
    """Return the chunk that begins at `start`. The result does not depend on earlier text.

    The fast path cuts at the next unindented line. The lexer runs only if the text up to there does not parse.
    """
    tried = _code_end(text, start, _guess_end(text, start))
    chunk = chunk_for(_with_newline(text[start:tried]))
    ends = _statement_ends(text, start)
    while chunk.is_broken and (end := next(ends, None)):
        if end != tried:
            tried, chunk = end, chunk_for(_with_newline(text[start:end]))
    return chunk


def _with_newline(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _after(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.search(text, offset)
    return found.end() if found else len(text)


def _guess_end(text: str, start: int) -> int:
    if not (decorated := _DECORATED.match(text, start)):
        return _after(_BOUNDARY, text, start)
    end = _after(_BOUNDARY, text, _after(_DEFINITION, text, start) if decorated[0][-1] == "@" else start)
    while _is_dedented_body_line(text, end):
        end = _after(_BOUNDARY, text, end)
    return end


def _is_dedented_body_line(text: str, start: int) -> bool:
    """Whether the unindented line at `start` seems to belong to the body of the function above it."""
    if start == len(text) or _DECORATED.match(text, start) or text.endswith("\n\n\n", 0, start):
        return False
    lines = logical_lines(text, start)
    line = next(lines, None)
    if line is None or line.masked.endswith(":") or keyword_of(line.code) in HEADERS:
        return False
    following = CODE_LINE.search(text, line.end)
    return following is not None and following[0].rpartition("\f")[2][0] in " \t"


def _code_end(text: str, start: int, end: int) -> int:
    """Move `end` back over trailing blank lines and comments."""
    while (line := text.rfind("\n", start, end - 1) + 1) > start and not CODE_LINE.match(text, line):
        end = line
    return end


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _statement_ends(text: str, start: int) -> Iterator[int]:
    """Yield candidate ends for a statement: the lexer's, then the first definition that an unclosed string hides."""
    is_definition = _DECORATED.match(text, start) is not None
    end, hidden_definition, awaits_definition = start, None, True
    error_count = itertools.count(1)
    for line in logical_lines(text, start):
        begin = line.start - len(line.indent)
        is_boundary = line.depth == 0 and end > start and not awaits_definition and _BOUNDARY.match(text, begin - 1)
        if is_boundary and not (is_definition and _is_dedented_body_line(text, begin)):
            break
        if begin == start or (line.depth == 0 and line.code[0] not in ")]}"):
            awaits_definition = line.code.startswith("@")
        end = _line_end(text, line.end)
        error = line.error
        if error and (error.kind is ErrorKind.UNCLOSED_TRIPLE_QUOTE or next(error_count) > SYNTAX_ERRORS.maximum):
            end = _code_end(text, start, _after(_NEXT_DECORATED, text, line.start))
            break
        if hidden_definition is None and (inside := _NEXT_DECORATED.search(text, line.start, line.end)):
            hidden_definition = _code_end(text, start, inside.end())
    yield end
    if hidden_definition:
        yield hidden_definition

"""A file as a sequence of top-level statements, each parsed alone so that an edit or a mistake stays inside one."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.limits import SYNTAX_ERRORS
from vpto_frontend.syntax.lexer import CLAUSES, HEADERS, UNCLOSED_TEXT, keyword_of, logical_lines
from vpto_frontend.syntax.lines import LineIndex, utf8_width
from vpto_frontend.syntax.parsing import Flaw, parse

if TYPE_CHECKING:
    from vpto_frontend.syntax.recovery import Recovered

_CODE = re.compile(r"^[ \t\f]*[^ \t\f\n#]", re.MULTILINE)
_BOUNDARY = re.compile(rf"\n(?=\f*(?!(?:{'|'.join(sorted(CLAUSES))})\b)[^ \t\f\n#)\]}}])")
_DEFINITION = re.compile(r"\n(?=\f*(?:async[ \t]+)?(?:def|class)\b)")
_DECORATED = re.compile(r"\f*(?:@|(?:async[ \t]+)?(?:def|class)\b)")
_NEXT_DECORATED = re.compile(rf"\n(?={_DECORATED.pattern})")
_DEFINED_NAME = re.compile(r"(\s*(?:def|class)\s+)([^\s(:\[]+)")
_serials = itertools.count(1)


def path_of(anchor: str) -> str:
    return anchor.rpartition("#")[0]


class Chunk:
    """One top-level statement with its decorators, without the comments around it. Its spans count from its start."""

    def __init__(self, path: str, text: str) -> None:
        self.anchor, self.text = f"{path}#{next(_serials)}", text
        self._parsed = parse(text)
        self.is_broken = isinstance(self._parsed, Flaw)

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @property
    def body(self) -> list[ast.stmt]:
        return self._recovered.body if isinstance(self._parsed, Flaw) else self._parsed

    @property
    def broken_lines(self) -> frozenset[int]:
        """The lines that recovery rewrote, counted as in a span."""
        return self._recovered.broken_lines if self.is_broken else frozenset()

    @property
    def lacks_names(self) -> bool:
        """Whether a name that it seems not to bind may be bound by a broken line."""
        return self.is_broken and self._recovered.lacks_names

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(map(self._diagnostic, self._recovered.flaws)) if self.is_broken else ()

    def name_span(self, node: ast.FunctionDef | ast.ClassDef) -> Span:
        name = _DEFINED_NAME.match(self.lines.line(node.lineno - 1))
        if name is None or node.name == "<lambda>":
            return span_of(node, self.anchor)
        return Span(self.anchor, node.lineno, utf8_width(name[1]), node.lineno, utf8_width(name[0]))

    def head_span(self, node: ast.stmt) -> Span:
        """The statement's first line."""
        span = span_of(node, self.anchor)
        if span.end_line == span.line:
            return span
        return span._replace(end_line=span.line, end_column=utf8_width(self.lines.line(span.line - 1)))

    @cached_property
    def _recovered(self) -> Recovered:
        from vpto_frontend.syntax.recovery import recover  # Sound files never need it.

        assert isinstance(self._parsed, Flaw)
        return recover(self.text, self._parsed)

    def _diagnostic(self, flaw: Flaw) -> Diagnostic:
        last = len(self.text) - 1
        start, end = self.lines.position(min(flaw.start, last)), self.lines.position(min(flaw.end, last))
        span = Span(self.anchor, start.line + 1, start.column, end.line + 1, end.column)
        return Diagnostic(flaw.code, flaw.message, span)


def next_start(text: str, offset: int) -> int | None:
    """Where the first line of code at or after `offset` begins."""
    found = _CODE.search(text, offset)
    return found.start() if found else None


def take_chunk(text: str, start: int, chunk_for: Callable[[str], Chunk]) -> Chunk:
    """The chunk that begins at `start`. No text before that matters.

    A line that begins in column 0 usually begins a statement, and a piece that parses proves it. Only the rest
    needs the lexer.
    """
    tried = _code_end(text, start, _piece_end(text, start))
    chunk = chunk_for(_terminated(text[start:tried]))
    ends = _statement_ends(text, start)
    while chunk.is_broken and (end := next(ends, None)):
        if end != tried:
            tried, chunk = end, chunk_for(_terminated(text[start:end]))
    return chunk


def _terminated(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _after(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.search(text, offset)
    return found.end() if found else len(text)


def _piece_end(text: str, start: int) -> int:
    if not (decorated := _DECORATED.match(text, start)):
        return _after(_BOUNDARY, text, start)
    end = _after(_BOUNDARY, text, _after(_DEFINITION, text, start) if decorated[0][-1] == "@" else start)
    while _is_stray(text, end):
        end = _after(_BOUNDARY, text, end)
    return end


def _is_stray(text: str, start: int) -> bool:
    """Whether this is a line of the function above that has lost its indentation."""
    if start == len(text) or _DECORATED.match(text, start) or text.endswith("\n\n\n", 0, start):
        return False
    lines = logical_lines(text, start)
    line = next(lines, None)
    if line is None or line.bare.endswith(":") or keyword_of(line.code) in HEADERS:
        return False
    following = _CODE.search(text, line.end)
    return following is not None and following[0].rpartition("\f")[2][0] in " \t"


def _code_end(text: str, start: int, end: int) -> int:
    """Without the blank lines and comments before `end`."""
    while (line := text.rfind("\n", start, end - 1) + 1) > start and not _CODE.match(text, line):
        end = line
    return end


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _statement_ends(text: str, start: int) -> Iterator[int]:
    """Where the lexer ends the statement; then, if that does not parse, where it would end without a runaway string."""
    is_definition = _DECORATED.match(text, start) is not None
    end, runaway, awaits_definition = start, None, True
    errors = itertools.count(1)
    for line in logical_lines(text, start):
        begin = line.start - len(line.indent)
        if line.depth == 0:
            is_boundary = _BOUNDARY.match(text, begin - 1) and not (is_definition and _is_stray(text, begin))
            if end > start and is_boundary and not awaits_definition:
                break
        if begin == start or (line.depth == 0 and line.code[0] not in ")]}"):
            awaits_definition = line.code.startswith("@")
        end = _line_end(text, line.end)
        if line.flaw and (line.flaw.message == UNCLOSED_TEXT or next(errors) > SYNTAX_ERRORS.maximum):
            end = _code_end(text, start, _after(_NEXT_DECORATED, text, line.start))
            break
        if runaway is None and (swallowed := _NEXT_DECORATED.search(text, line.start, line.end)):
            runaway = _code_end(text, start, swallowed.end())
    yield end
    if runaway:
        yield runaway

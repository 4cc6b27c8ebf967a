"""A diagnostic, its span and its quick fixes."""

import ast
from collections.abc import Iterable
from typing import Literal, NamedTuple

from vpto_frontend.diagnostics.advice import Advice

Severity = Literal["error", "warning", "info", "hint"]
Located = ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias


class Span(NamedTuple):
    """A range as `ast` counts it: lines from 1, columns in UTF-8 bytes from 0.

    It is relative to the text that was parsed, which `anchor` names: a top-level definition in the editor,
    a whole file in the library. So moving a definition changes none of its spans.
    """

    anchor: str
    line: int
    column: int
    end_line: int
    end_column: int

    def contains(self, other: "Span") -> bool:
        return self.anchor == other.anchor and self[1:3] <= other[1:3] and other[3:] <= self[3:]


def span_of(node: Located, anchor: str) -> Span:
    return Span(anchor, node.lineno, node.col_offset, node.end_lineno or node.lineno, node.end_col_offset or 0)


class RelatedInfo(NamedTuple):
    message: str
    span: Span


class Edit(NamedTuple):
    span: Span
    text: str


class Fix(NamedTuple):
    title: str
    edits: tuple[Edit, ...]


class Diagnostic(NamedTuple):
    code: str
    message: str
    span: Span
    severity: Severity = "error"
    related: tuple[RelatedInfo, ...] = ()
    # A fix may be computed only when this is iterated over.
    fixes: Iterable[Fix] = ()
    # The facts behind the message, for code to read: the element types, memory spaces, options or numbers that would
    # be accepted, and those that were found. A number belongs here only if it is the reason for the diagnostic.
    expected: tuple[object, ...] = ()
    found: tuple[object, ...] = ()
    # The message in parts, if its remedy differs between the command line and the editor.
    advice: Advice | None = None

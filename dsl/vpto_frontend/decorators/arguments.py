"""A decorator's values together with the places where they are written."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Located, Severity, Span, show_value, span_of, unknown_name_error


class Written(NamedTuple):
    """A value, and the narrowest node that is known to yield it or to contain it."""

    value: object
    node: Located
    anchor: str

    def items(self) -> list[Written] | None:
        """The members of a list or a tuple."""
        if not isinstance(self.value, list | tuple):
            return None
        nodes = self.node.elts if isinstance(self.node, ast.List | ast.Tuple) else []
        return self._parts(self.value, [None if isinstance(node, ast.Starred) else node for node in nodes])

    def entries(self) -> list[tuple[Written, Written]] | None:
        """The keys and values of a mapping."""
        if not isinstance(self.value, Mapping):
            return None
        plain = self.node if isinstance(self.node, ast.Dict) and all(self.node.keys) else ast.Dict([], [])
        keys, values = self._parts(self.value, plain.keys), self._parts(self.value.values(), plain.values)
        return list(zip(keys, values, strict=True))

    def _parts(self, values: Iterable[object], nodes: Iterable[ast.expr | None]) -> list[Written]:
        values, nodes = list(values), list(nodes)
        if len(nodes) != len(values) or not all(nodes):
            nodes = [None] * len(values)
        return [Written(value, node or self.node, self.anchor) for value, node in zip(values, nodes, strict=True)]

    def inside_quotes(self, start: int, end: int) -> Span | None:
        """Where a part of a string stands, if the string is written out in place with no escapes."""
        text, span = self.value, span_of(self.node, self.anchor)
        if not (isinstance(text, str) and isinstance(self.node, ast.Constant) and text.isascii()):
            return None
        if span.line != span.end_line or span.end_column - span.column != len(text) + 2:
            return None
        return span._replace(column=span.column + 1 + start, end_column=span.column + 1 + end)


class Faults:
    """The diagnostics of one declaration. Nothing is said of an unknown value, and nothing twice in one place."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    def add(self, diagnostic: Diagnostic) -> None:
        if not any((other.code, other.span) == (diagnostic.code, diagnostic.span) for other in self.diagnostics):
            self.diagnostics.append(diagnostic)

    def report(self, code: str, message: str, place: Written, severity: Severity = "error") -> None:
        self.add(Diagnostic(code, message, span_of(place.node, place.anchor), severity))

    def expected(self, what: str, found: Written, code: str = "decorator-argument") -> None:
        if found.value is not UNKNOWN:
            self.report(code, f"expected {what}, found {show_value(found.value)}", found)

    def unknown_name_error(self, code: str, message: str, found: Written, candidates: Iterable[str]) -> None:
        name = str(found.value)
        span = found.inside_quotes(0, len(name))
        fault = unknown_name_error(code, message, span or span_of(found.node, found.anchor), name, candidates)
        self.add(fault if span else fault._replace(fixes=()))

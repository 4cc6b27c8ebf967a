"""A decorator's argument values with their source locations, and the diagnostics about them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Located, Severity, Span, show_value, span_of, unknown_name_error


class Spanned(NamedTuple):
    """A value, and the narrowest syntax node that is known to produce or contain it."""

    value: object
    node: Located
    anchor: str

    def items(self) -> list[Spanned] | None:
        """The members of a list or a tuple."""
        if not isinstance(self.value, list | tuple):
            return None
        nodes = self.node.elts if isinstance(self.node, ast.List | ast.Tuple) else []
        return self._parts(self.value, [None if isinstance(node, ast.Starred) else node for node in nodes])

    def entries(self) -> list[tuple[Spanned, Spanned]] | None:
        """The keys and values of a mapping."""
        if not isinstance(self.value, Mapping):
            return None
        plain = self.node if isinstance(self.node, ast.Dict) and all(self.node.keys) else ast.Dict([], [])
        keys, values = self._parts(self.value, plain.keys), self._parts(self.value.values(), plain.values)
        return list(zip(keys, values, strict=True))

    def _parts(self, values: Iterable[object], nodes: Iterable[ast.expr | None]) -> list[Spanned]:
        values, nodes = list(values), list(nodes)
        if len(nodes) != len(values) or not all(nodes):
            nodes = [None] * len(values)
        return [Spanned(value, node or self.node, self.anchor) for value, node in zip(values, nodes, strict=True)]

    def inside_quotes(self, start: int, end: int) -> Span | None:
        """The span of a substring, if the string is a plain literal with no escapes."""
        text, span = self.value, span_of(self.node, self.anchor)
        if not (isinstance(text, str) and isinstance(self.node, ast.Constant) and text.isascii()):
            return None
        if span.line != span.end_line or span.end_column - span.column != len(text) + 2:
            return None
        return span._replace(column=span.column + 1 + start, end_column=span.column + 1 + end)


class DiagnosticSink:
    """Collects the diagnostics of one declaration. It skips unknown values, and duplicates at one span."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    def add(self, diagnostic: Diagnostic) -> None:
        if not any((other.code, other.span) == (diagnostic.code, diagnostic.span) for other in self.diagnostics):
            self.diagnostics.append(diagnostic)

    def report(self, code: str, message: str, argument: Spanned, severity: Severity = "error") -> None:
        self.add(Diagnostic(code, message, span_of(argument.node, argument.anchor), severity))

    def expected(self, what: str, found: Spanned, code: str = "decorator-argument") -> None:
        if found.value is not UNKNOWN:
            self.report(code, f"expected {what}, found {show_value(found.value)}", found)

    def unknown_name_error(self, code: str, message: str, found: Spanned, candidates: Iterable[str]) -> None:
        name = str(found.value)
        span = found.inside_quotes(0, len(name))
        diagnostic = unknown_name_error(code, message, span or span_of(found.node, found.anchor), name, candidates)
        self.add(diagnostic if span else diagnostic._replace(fixes=()))

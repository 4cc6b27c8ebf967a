"""Spans of and in a function."""

from __future__ import annotations

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Span, span_of


def holds(outer: Span, inner: Span) -> bool:
    return outer.anchor == inner.anchor and outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]


def place_in(source: FunctionSource, diagnostic: Diagnostic) -> Span | None:
    """The diagnostic's place in a function; for one in a procedure, the call that leads there."""
    whole = span_of(source.node, source.anchor)
    spans = (diagnostic.span, *(related.span for related in reversed(diagnostic.related)))
    return next((span for span in spans if holds(whole, span)), None)

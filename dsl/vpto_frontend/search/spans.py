"""Containment of spans."""

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Span, span_of


def contains(outer: Span, inner: Span) -> bool:
    return outer.anchor == inner.anchor and outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]


def span_within(source: FunctionSource, diagnostic: Diagnostic) -> Span | None:
    """Return the diagnostic's span if it is in this function, or else the span of the call that leads to it."""
    function = span_of(source.node, source.anchor)
    spans = (diagnostic.span, *(related.span for related in reversed(diagnostic.related)))
    return next((span for span in spans if contains(function, span)), None)

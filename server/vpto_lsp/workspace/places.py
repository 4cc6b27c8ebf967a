"""Spans of and in a function."""

from __future__ import annotations

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Span, span_of


def extent_of(source: FunctionSource) -> Span:
    """From the first decorator to the end."""
    node = source.node
    return span_of(node, source.anchor)._replace(
        line=node.decorator_list[0].lineno if node.decorator_list else node.lineno
    )


def touches(extent: Span, span: Span) -> bool:
    """Whether `span` starts on a line of `extent`."""
    return extent.anchor == span.anchor and extent.line <= span.line <= extent.end_line

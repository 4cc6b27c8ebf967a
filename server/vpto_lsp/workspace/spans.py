"""The spans of a function's parts."""

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Span, span_of


def definition_span(source: FunctionSource) -> Span:
    """Return the span of a function, including its decorators."""
    node = source.node
    first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return span_of(node, source.anchor)._replace(line=first_line)


def name_span(source: FunctionSource) -> Span:
    node = source.node
    start = node.col_offset + len("def ")
    return Span(source.anchor, node.lineno, start, node.lineno, start + len(node.name.encode()))


def starts_within(outer: Span, span: Span) -> bool:
    """Whether `span` starts on a line of `outer`."""
    return outer.anchor == span.anchor and outer.line <= span.line <= outer.end_line

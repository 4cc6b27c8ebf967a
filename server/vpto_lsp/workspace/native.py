"""Prepares a native diagnostic for the editor: a narrow span, its call sites, and its quick fix."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, RelatedInfo, Span, span_of
from vpto_frontend.syntax import nodes_in
from vpto_lowering.diagnostics import translate_diagnostic

if TYPE_CHECKING:
    from vpto_native import pipeline


def translate(diagnostic: pipeline.Diagnostic, kernel: SemanticKernel) -> Diagnostic:
    plain = translate_diagnostic(diagnostic, name_span(kernel.definition.source))
    related = (*plain.related, *(RelatedInfo("in this call", Span(*call)) for call in diagnostic.calls))
    fixes = _fixes(diagnostic.insertion, kernel)
    return plain._replace(span=_header_span(plain.span, kernel), related=related, fixes=fixes)


def name_span(source: FunctionSource) -> Span:
    node = source.node
    start = node.col_offset + len("def ")
    return Span(source.anchor, node.lineno, start, node.lineno, start + len(node.name.encode()))


def _statement_at(span: Span, kernel: SemanticKernel) -> ast.stmt | None:
    """Return the innermost statement that contains the start of `span`."""
    sources = {kernel.definition.source, *(expr_info.source for expr_info in kernel.info.expressions)}
    start = (span.line, span.column)
    enclosing = [
        node
        for source in sources
        if source.anchor == span.anchor
        for node in nodes_in(source.node)
        if isinstance(node, ast.stmt) and (whole := span_of(node, span.anchor))[1:3] <= start < whole[3:]
    ]
    return max(enclosing, key=lambda node: (node.lineno, node.col_offset), default=None)


def _header_span(span: Span, kernel: SemanticKernel) -> Span:
    """Narrow the span of an op with a region, which covers its whole body, to the header of its statement."""
    statement = _statement_at(span, kernel) if span.end_line > span.line else None
    if statement is None or (statement.lineno, statement.col_offset) != (span.line, span.column):
        return span
    if isinstance(statement, ast.FunctionDef):
        return name_span(FunctionSource(statement, span.anchor, kernel.definition.source.namespace))
    if isinstance(statement, ast.With):
        return span_of(statement.items[0].context_expr, span.anchor)
    if isinstance(statement, ast.For | ast.If):
        return span_of(statement.iter if isinstance(statement, ast.For) else statement.test, span.anchor)
    return span


def _fixes(insertion: pipeline.Insertion | None, kernel: SemanticKernel) -> tuple[Fix, ...]:
    if insertion is None or (statement := _statement_at(Span(*insertion.location), kernel)) is None:
        return ()
    whole = span_of(statement, insertion.location.file)
    # `DiagnosticResolver` indents the new lines to match the line that they are inserted at.
    text = "\n".join(insertion.calls)
    point = whole[3:] if insertion.after else whole[1:3]
    edit = Edit(Span(whole.anchor, *point, *point), f"\n{text}" if insertion.after else f"{text}\n")
    names = " and ".join(f"`{call.partition('(')[0].removeprefix('pto.')}`" for call in insertion.calls)
    return (Fix(f"Insert {names}", (edit,)),)

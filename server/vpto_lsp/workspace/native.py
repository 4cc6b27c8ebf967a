"""Prepares native diagnostics for the editor: narrow spans, call sites, the user's names, and quick fixes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, RelatedInfo, Span, span_of
from vpto_frontend.syntax import nodes_in
from vpto_lowering.diagnostics import translate_diagnostic
from vpto_lsp.workspace.statements import StatementFinder, assigned_name

if TYPE_CHECKING:
    from vpto_native import pipeline


def translate(diagnostics: Iterable[pipeline.Diagnostic], kernel: SemanticKernel) -> list[Diagnostic]:
    finder = StatementFinder(kernel)
    return [_translate(each, kernel, finder) for each in diagnostics]


def name_span(source: FunctionSource) -> Span:
    node = source.node
    start = node.col_offset + len("def ")
    return Span(source.anchor, node.lineno, start, node.lineno, start + len(node.name.encode()))


def narrow_to_headers(diagnostics: Iterable[Diagnostic], kernel: SemanticKernel) -> list[Diagnostic]:
    """Move each diagnostic that covers a whole compound statement to that statement's header."""
    finder = StatementFinder(kernel)
    return [each._replace(span=_header_span(each.span, kernel, finder)) for each in diagnostics]


def _translate(diagnostic: pipeline.Diagnostic, kernel: SemanticKernel, finder: StatementFinder) -> Diagnostic:
    plain = translate_diagnostic(diagnostic, name_span(kernel.definition.source))
    return plain._replace(
        message=", ".join([*_context(diagnostic, kernel, finder), plain.message]),
        span=_header_span(plain.span, kernel, finder),
        related=(*plain.related, *(RelatedInfo("in this call", Span(*call)) for call in diagnostic.calls)),
        fixes=_InsertionFixes(diagnostic.insertion, finder) if diagnostic.insertion else (),
    )


def _context(diagnostic: pipeline.Diagnostic, kernel: SemanticKernel, finder: StatementFinder) -> Iterator[str]:
    """Yield the clauses that name a diagnostic's buffer, and the arguments that cause it."""
    parameters = kernel.definition.parameters
    if diagnostic.subject:
        ranges, index = diagnostic.subject
        name = assigned_name([Span(*each) for each in ranges], finder) if index is None else parameters[index].name
        yield from [f"in `{name}`"] if name else ()
    if diagnostic.witness:
        yield "when " + " and ".join(f"`{parameters[index].name}` is {value}" for index, value in diagnostic.witness)


def _header_span(span: Span, kernel: SemanticKernel, finder: StatementFinder) -> Span:
    """Narrow the span of an op with a region, which covers its whole body, to the header of its statement."""
    path = finder.path_to(span) if span.end_line > span.line else []
    if not path or ((statement := path[-1]).lineno, statement.col_offset) != (span.line, span.column):
        return span
    if isinstance(statement, ast.FunctionDef):
        return name_span(FunctionSource(statement, span.anchor, kernel.definition.source.namespace))
    if isinstance(statement, ast.With):
        return span_of(statement.items[0].context_expr, span.anchor)
    if isinstance(statement, ast.For | ast.If):
        return span_of(statement.iter if isinstance(statement, ast.For) else statement.test, span.anchor)
    return span


@dataclass(frozen=True)
class _InsertionFixes:
    """The quick fix for a native fix-it. Few are ever requested, so it is computed when it is iterated over."""

    insertion: pipeline.Insertion
    finder: StatementFinder = field(compare=False, repr=False)

    def __iter__(self) -> Iterator[Fix]:
        location, after, calls = self.insertion
        path = self.finder.path_to(Span(*location))
        if len(path) < 2:
            return
        *_, parent, statement = path
        # Nothing can be inserted before an `elif`.
        is_elif = (
            isinstance(parent, ast.If) and isinstance(statement, ast.If) and parent.col_offset == statement.col_offset
        )
        if is_elif or (qualifier := _package_name(path)) is None:
            return
        # `DiagnosticResolver` indents new lines to match the line that they are inserted at.
        separator = "; " if _follows_header(statement, parent) else "\n"
        text = separator.join(calls).replace("pto.", f"{qualifier}.")
        whole = span_of(statement, location.file)
        point = whole[3:] if after else whole[1:3]
        edit = Edit(Span(whole.anchor, *point, *point), separator + text if after else text + separator)
        names = " and ".join(f"`{call.partition('(')[0].removeprefix('pto.')}`" for call in calls)
        yield Fix(f"Insert {names}", (edit,))


def _follows_header(statement: ast.stmt, parent: ast.stmt) -> bool:
    """Whether `statement` may share a line with its block's header, as in `if ready: copy()`."""
    first = parent.body[0] if isinstance(parent, ast.If | ast.For | ast.With | ast.FunctionDef) else statement
    header = getattr(parent, "test", None) or getattr(parent, "iter", None)
    is_indented = statement.col_offset == first.col_offset and first.lineno > (
        header.end_lineno if header else parent.lineno
    )
    return not is_indented and not hasattr(statement, "body")


def _package_name(path: list[ast.stmt]) -> str | None:
    """Return the name by which the innermost function of `path` refers to the language's package."""
    function = next(each for each in reversed(path) if isinstance(each, ast.FunctionDef))
    for decorator in reversed(function.decorator_list):
        match decorator:
            case ast.Attribute(ast.Name(name)) | ast.Call(ast.Attribute(ast.Name(name))):
                return name
    return "pto" if any(isinstance(each, ast.Name) and each.id == "pto" for each in nodes_in(function)) else None

"""Maps the source ranges in a kernel's IR back to its statements and variables."""

import ast
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span, span_of


class StatementFinder:
    def __init__(self, kernel: SemanticKernel) -> None:
        self._kernel = kernel

    def path_to(self, span: Span) -> list[ast.stmt]:
        """Return the statements that contain the start of `span`, from the function inwards."""
        start, path = (span.line, span.column), list[ast.stmt]()
        block: Sequence[ast.stmt] = self._functions.get(span.anchor, ())
        if statement := next((each for each in block if _start(each) <= start < _end(each)), None):
            path.append(statement)
        while path:
            orelse: list[ast.stmt] = getattr(path[-1], "orelse", [])
            block = orelse if orelse and _start(orelse[0]) <= start else getattr(path[-1], "body", ())
            index = bisect_right(block, start, key=_start) - 1
            if index < 0 or _end(block[index]) <= start:
                break
            path.append(block[index])
        return path

    @cached_property
    def _functions(self) -> dict[str, list[ast.stmt]]:
        functions: dict[str, list[ast.stmt]] = {}
        for source in {self._kernel.definition.source, *(each.source for each in self._kernel.info.expressions)}:
            functions.setdefault(source.anchor, []).append(source.node)
        return functions


def assigned_name(spans: Sequence[Span], finder: StatementFinder) -> str | None:
    """Return an expression for the result of the call at `spans[0]`, such as `row` or `buffers[1]`.

    The other spans are the calls through which it may be returned.
    """
    indices: list[int] = []
    for span in spans:
        statement = next(reversed(finder.path_to(span)), None)
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return) or statement.value is None:
            return None
        if (outer := _indices_of(span, statement.value)) is None:
            return None
        indices = outer + indices
        if not isinstance(statement, ast.Return):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            while indices and isinstance(target, ast.Tuple | ast.List) and indices[0] < len(target.elts):
                target = target.elts[indices.pop(0)]
            return target.id + "".join(f"[{index}]" for index in indices) if isinstance(target, ast.Name) else None
    return None


def _indices_of(span: Span, expression: ast.expr) -> list[int] | None:
    """Return the position of the call at `span` within nested tuples."""
    if not isinstance(expression, ast.Tuple | ast.List):
        return [] if span_of(expression, span.anchor) == span else None
    for index, element in enumerate(expression.elts):
        if (inner := _indices_of(span, element)) is not None:
            return [index, *inner]
    return None


def _start(statement: ast.stmt) -> tuple[int, int]:
    return statement.lineno, statement.col_offset


def _end(statement: ast.stmt) -> tuple[int, int]:
    return statement.end_lineno or 0, statement.end_col_offset or 0

"""Maps source lines to the statements at which the debugger can stop."""

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from vpto_frontend.analysis import StatementInfo, StaticBranch, header_end
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Span, span_of
from vpto_lsp.dap.sources import real_path
from vpto_lsp.workspace.kernels import definition_span
from vpto_lsp.workspace.values import Location


class DebugInfo(NamedTuple):
    """What the adapter needs to know of a kernel's source, in either language."""

    name: str
    source: FunctionSource
    statements: Sequence[StatementInfo]
    static_branches: Sequence[StaticBranch] = ()
    # Whether some variables may be missing, so that the raw memories are worth a scope.
    is_partial: bool = False


class NoCodeError(Exception):
    """No breakpoint can be set on a line. The message says why."""


class BreakpointLocation(NamedTuple):
    location: Location
    # Inlining and unrolling give one statement of the source several IDs.
    statements: list[int]


class _Function(NamedTuple):
    source: FunctionSource
    # Includes its decorators.
    location: Location


class LineTable:
    """Lines count from 0, and paths are real paths."""

    def __init__(self, kernel: DebugInfo, locate: Callable[[Span], Location | None]) -> None:
        self._kernel, self._locate = kernel, locate
        self._by_start: dict[tuple[str, int, int], BreakpointLocation] = {}
        sources = {kernel.source.node: kernel.source}
        for number, statement in enumerate(kernel.statements):
            sources[statement.source.node] = statement.source
            if statement.kind != "return" and (location := locate(statement.span)):
                entry = self._by_start.setdefault(statement.span[:3], BreakpointLocation(location, []))
                entry.statements.append(number)
        self._functions = [_Function(it, where) for it in sources.values() if (where := locate(definition_span(it)))]

    def starting_on(self, path: str, first: int, last: int) -> list[BreakpointLocation]:
        files = {each.location.path for each in self._functions if real_path(each.location.path) == path}
        found = (each for each in self._by_start.values() if each.location.path in files)
        return sorted(each for each in found if first <= each.location.range.start.line <= last)

    def resolve(self, path: str, line: int) -> BreakpointLocation:
        """Return the statement that starts on the line, or else the one that includes it, or else the next."""
        if starting := self.starting_on(path, line, line):
            return starting[0]
        if (function := self._function_at(path, line)) is None:
            raise NoCodeError(f"this line is not in `{self._kernel.name}`, nor in a procedure that it calls")
        source, location = function
        relative = definition_span(source).line + line - location.range.start.line
        # A statement may have no code although it runs, as in PTODSL if it creates no op.
        skipped: _Blocks | None = None
        for statement, blocks in _statements(source.node.body):
            if (header_end(statement).end_lineno or 0) < relative:
                continue
            if skipped is not None and blocks[: len(skipped)] != skipped:
                break
            if found := self._compiled(statement, source):
                return found
            for parent, block in blocks if skipped is None else ():
                if reason := self._why_skipped(parent, block, source):
                    raise NoCodeError(reason)
            if skipped is None and not _does_nothing(statement):
                skipped = blocks
        if skipped is not None:
            raise NoCodeError("this instance of the kernel has no code for this line")
        raise NoCodeError(f"`{source.node.name}` has no statement on or after this line")

    def function_name(self, location: Location) -> str:
        function = self._function_at(real_path(location.path), location.range.start.line)
        return (function.source if function else self._kernel.source).node.name

    def _function_at(self, path: str, line: int) -> _Function | None:
        around = [each for each in self._functions if _includes(each.location, path, line)]
        return max(around, key=lambda each: each.location.range.start, default=None)

    def _compiled(self, statement: ast.stmt, source: FunctionSource) -> BreakpointLocation | None:
        return self._by_start.get(span_of(statement, source.anchor)[:3])

    def _why_skipped(self, parent: ast.stmt, block: list[ast.stmt], source: FunctionSource) -> str | None:
        if any(self._compiled(each, source) for each in block):
            return None
        decided = {each.taken for each in self._kernel.static_branches if each.node is parent}
        if isinstance(parent, ast.If) and decided == {block is not parent.body}:
            return "this branch is not taken: its condition is a compile-time constant in this instance of the kernel"
        if isinstance(parent, ast.For) and not all(map(_does_nothing, block)):
            return "this loop has no iterations in this instance of the kernel"
        return None


def _includes(location: Location, path: str, line: int) -> bool:
    return location.range.start.line <= line <= location.range.end.line and real_path(location.path) == path


_Blocks = tuple[tuple[ast.stmt, list[ast.stmt]], ...]


def _statements(block: list[ast.stmt], outer: _Blocks = ()) -> Iterator[tuple[ast.stmt, _Blocks]]:
    """Yield the statements in source order, each with the blocks that enclose it and their owners, outermost first."""
    for statement in block:
        yield statement, outer
        if isinstance(statement, ast.If | ast.For | ast.While | ast.With | ast.Try):
            for inner in (statement.body, getattr(statement, "orelse", []), getattr(statement, "finalbody", [])):
                yield from _statements(inner, (*outer, (statement, inner)))


def _does_nothing(statement: ast.stmt) -> bool:
    """Whether it is `pass`, `...` or a docstring."""
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)

"""Kernels and procedures at their current position in a file, and their analysis results indexed by AST node."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from vpto_frontend.analysis import SemanticInfo
from vpto_frontend.definitions import FunctionSource, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Located
from vpto_frontend.hir import Operand
from vpto_frontend.syntax import Chunk
from vpto_lsp.ide.model import InlayHint, Location, Position, Range, SemanticToken

if TYPE_CHECKING:
    from vpto_frontend.ops import Call

_F_STRING_PARTS = (ast.Constant, ast.FormattedValue, ast.JoinedStr)


class Locator(NamedTuple):
    """Converts positions in a chunk (a top-level statement), which count from its first line, to file positions."""

    path: str
    first_line: int
    # All lines of the file.
    lines: list[str]
    chunk: Chunk

    def is_broken(self, node: ast.AST) -> bool:
        """Return whether error recovery rewrote the node's line, so that the node may not match the text."""
        return getattr(node, "lineno", 0) in self.chunk.broken_lines

    def node_line(self, line: int) -> int:
        """Convert a line of the file to an AST line number."""
        return line - self.first_line + 1

    def range(self, node: Located) -> Range:
        shift = self.first_line - 1
        end_line = (node.end_lineno or node.lineno) + shift
        return Range.of(node.lineno + shift, node.col_offset, end_line, node.end_col_offset or 0)

    def location(self, node: Located) -> Location:
        return Location(self.path, self.range(node))

    def line(self, number: int) -> bytes:
        return self.lines[number].encode(errors="surrogatepass") if number < len(self.lines) else b""

    def text(self, range_: Range) -> str:
        """Return the text of a single-line range."""
        return self.line(range_.start.line)[range_.start.column : range_.end.column].decode(errors="replace")

    def name_range(self, node: Located) -> Range:
        """Return the range of just the name in an attribute, a parameter, a keyword argument or a `def`."""
        start, end = self.range(node)
        if isinstance(node, ast.Attribute):
            return Range(Position(end.line, max(0, end.column - len(node.attr.encode()))), end)
        if isinstance(node, ast.arg | ast.keyword):
            return Range(start, Position(start.line, start.column + len((node.arg or "").encode())))
        if isinstance(node, ast.FunctionDef):
            name = self.chunk.name_span(node)
            return Range.of(start.line, name.column, start.line, name.end_column)
        return Range(start, end)


class SourceFunction:
    def __init__(self, definition: KernelDefinition | Procedure, locator: Locator) -> None:
        self.definition = definition
        self.source = definition.source
        self.node = definition.source.node
        self.locator = locator
        self.path = locator.path
        start, end = locator.range(self.node)
        above = self.node.lineno - self.node.decorator_list[0].lineno if self.node.decorator_list else 0
        self.range = Range(Position(start.line - above, start.column), end)

    @property
    def name_range(self) -> Range:
        return self.locator.name_range(self.node)

    def contains(self, position: Position) -> bool:
        """Return whether the position is in the function, or on an indented line after its last statement."""
        if position.line <= self.range.end.line:
            return position.line >= self.range.start.line
        depth = self.node.col_offset
        lines = self.locator.lines[self.range.end.line + 1 : position.line + 1]
        return position.column > depth and not any(line[: depth + 1].strip() not in ("", "#") for line in lines)

    def nodes_at(self, position: Position) -> list[Located]:
        """Return the nodes that contain the position, innermost first."""
        found: list[Located] = []
        children = list(_located_children(self.node))
        while containing := [child for child in children if self.locator.range(child).contains(position)]:
            found.insert(0, containing[-1])
            children = list(_located_children(containing[-1]))
        return found


def _located_children(node: ast.AST) -> Iterator[Located]:
    for child in ast.iter_child_nodes(node):
        # Before Python 3.12, each part of an f-string has the position of the whole string.
        if isinstance(node, ast.JoinedStr | ast.FormattedValue) and isinstance(child, _F_STRING_PARTS):
            yield from _located_children(child)
        elif isinstance(child, Located):
            yield child
        else:
            yield from _located_children(child)


class SemanticModel:
    """The results of one analysis, indexed by AST node. A procedure's nodes have one entry per specialisation."""

    def __init__(self, info: SemanticInfo) -> None:
        self.info = info
        # Caches for each function. Lines are relative to the chunk, so that moving it invalidates nothing.
        self.tokens: dict[ast.FunctionDef, list[SemanticToken]] = {}
        self.hints: dict[ast.FunctionDef, list[InlayHint]] = {}

    @cached_property
    def operands(self) -> dict[ast.AST, list[Operand]]:
        operands: dict[ast.AST, list[Operand]] = {}
        for _, node, operand in self.info.expressions:
            operands.setdefault(node, []).append(operand)
        return operands

    @cached_property
    def sources(self) -> set[FunctionSource]:
        """The sources of the kernel and of the procedures that it calls."""
        return {expr_info.source for expr_info in self.info.expressions}

    @cached_property
    def calls(self) -> dict[ast.AST, Call]:
        return {node: call for _, node, call in self.info.resolved_calls}

    @cached_property
    def skipped_branches(self) -> list[ast.stmt | ast.expr]:
        """The static branches that are never taken."""
        outcomes: dict[ast.If | ast.IfExp, set[bool | None]] = {}
        for _, node, taken in self.info.static_branches:
            outcomes.setdefault(node, set()).add(taken)
        decided = {node: True in taken for node, taken in outcomes.items() if taken in ({True}, {False})}
        untaken = [node.orelse if taken else node.body for node, taken in decided.items()]
        return [part for branch in untaken for part in (branch if isinstance(branch, list) else [branch])]

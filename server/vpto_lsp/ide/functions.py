"""A kernel or a procedure where it now stands in its file, and what analysis found in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from vpto_frontend.analysis import SemanticInfo
from vpto_frontend.definitions import FunctionSource, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Located
from vpto_frontend.hir import Operand
from vpto_lsp.ide.model import InlayHint, Location, Position, Range, SemanticToken

if TYPE_CHECKING:
    from vpto_frontend.ops import Call

_DEF = re.compile(rb"def\s+(\S+?)\s*[(\[:]")


class Place(NamedTuple):
    """Where the text of one top-level statement starts, for nodes and spans that count from there."""

    path: str
    first_line: int
    # Of the whole file.
    lines: list[str]
    # Where syntax errors were mended, as nodes count lines. The nodes there need not match the text.
    broken_lines: frozenset[int]

    def is_broken(self, node: ast.AST) -> bool:
        return getattr(node, "lineno", 0) in self.broken_lines

    def node_line(self, line: int) -> int:
        """A line of the file, as nodes count."""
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
        """Of a range on one line."""
        return self.line(range_.start.line)[range_.start.column : range_.end.column].decode(errors="replace")

    def name_range(self, node: Located) -> Range:
        """Of the name alone, in an attribute, a parameter, a keyword or a `def`."""
        start, end = self.range(node)
        if isinstance(node, ast.Attribute):
            return Range(Position(end.line, max(0, end.column - len(node.attr.encode()))), end)
        if isinstance(node, ast.arg | ast.keyword):
            return Range(start, Position(start.line, start.column + len((node.arg or "").encode())))
        if isinstance(node, ast.FunctionDef) and (match := _DEF.match(self.line(start.line), start.column)):
            return Range.of(start.line, match.start(1), start.line, match.end(1))
        return Range(start, end)


class Function:
    def __init__(self, definition: KernelDefinition | Procedure, place: Place) -> None:
        self.definition = definition
        self.source = definition.source
        self.node = definition.source.node
        self.place = place
        self.path = place.path
        start, end = place.range(self.node)
        above = self.node.lineno - self.node.decorator_list[0].lineno if self.node.decorator_list else 0
        self.range = Range(Position(start.line - above, start.column), end)

    @property
    def name_range(self) -> Range:
        return self.place.name_range(self.node)

    def holds(self, position: Position) -> bool:
        """Also on indented lines below its last statement, where the next one is being typed."""
        if position.line <= self.range.end.line:
            return position.line >= self.range.start.line
        depth = self.node.col_offset
        lines = self.place.lines[self.range.end.line + 1 : position.line + 1]
        return position.column > depth and not any(line[: depth + 1].strip() not in ("", "#") for line in lines)

    def nodes_at(self, position: Position) -> list[Located]:
        """The nodes that hold a position, innermost first."""
        found: list[Located] = []
        children = list(_located_children(self.node))
        while holding := [child for child in children if self.place.range(child).holds(position)]:
            found.insert(0, holding[-1])
            children = list(_located_children(holding[-1]))
        return found


def _located_children(node: ast.AST) -> Iterator[Located]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Located):
            yield child
        else:
            yield from _located_children(child)


class Knowledge:
    """The findings of one analysis, by node. A procedure's nodes have an entry for each way that it is called."""

    def __init__(self, info: SemanticInfo) -> None:
        self.info = info
        # By function, with lines counted from its statement's first.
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
        """The kernel's, and those of the procedures that it reaches."""
        return {expr_info.source for expr_info in self.info.expressions}

    @cached_property
    def calls(self) -> dict[ast.AST, Call]:
        return {node: call for _, node, call in self.info.resolved_calls}

    @cached_property
    def skipped(self) -> list[ast.stmt | ast.expr]:
        """The branches that are never taken."""
        outcomes: dict[ast.If | ast.IfExp, set[bool | None]] = {}
        for _, node, taken in self.info.static_branches:
            outcomes.setdefault(node, set()).add(taken)
        untaken = [
            node.orelse if True in taken else node.body
            for node, taken in outcomes.items()
            if taken in ({True}, {False})
        ]
        return [part for branch in untaken for part in (branch if isinstance(branch, list) else [branch])]

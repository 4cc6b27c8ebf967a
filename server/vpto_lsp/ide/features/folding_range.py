"""Folding and selection, from the tree-sitter tree, which has a node for every part of broken code too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vpto_lsp.ide.model import Cursor, Position, Range
from vpto_lsp.ide.state import Ide

if TYPE_CHECKING:
    from tree_sitter import Node

_BRACKETED = frozenset({"argument_list", "parameters", "list", "tuple", "dictionary"})


def folds(ide: Ide, path: str) -> list[tuple[int, int]]:
    """The first and last line of each, in kernels and procedures only."""
    functions = ide.functions(path)
    root = ide.buffers[path].root() if functions else None
    if root is None:
        return []
    found: dict[int, int] = {}
    for function in functions:
        first, last = function.range.start.line, function.range.end.line
        # Our own parser is the better judge of where a broken function ends.
        found[function.name_range.start.line] = last
        for start, end in _folds(root, first, last):
            found.setdefault(start, min(end, last))
    return sorted((start, end) for start, end in found.items() if start < end)


def selections(ide: Ide, path: str, positions: list[Position]) -> list[list[Range]]:
    """For each position, ever wider ranges around it."""
    return [_selection(ide, Cursor(path, position)) for position in positions]


def _folds(root: Node, first: int, last: int) -> Iterator[tuple[int, int]]:
    pending = [root.named_descendant_for_point_range((first, 0), (last, 0)) or root]
    while pending:
        node = pending.pop()
        start, end = node.start_point.row, node.end_point.row
        if start == end or end < first or last < start:
            continue
        pending += node.named_children
        if start < first:
            continue
        if node.type in _BRACKETED:
            yield start, end - 1
        elif node.type == "string":
            yield start, end
        elif body := node.child_by_field_name("body") or node.child_by_field_name("consequence"):
            yield start, body.end_point.row


def _selection(ide: Ide, cursor: Cursor) -> list[Range]:
    function = ide.function_at(cursor)
    root = ide.buffers[cursor.path].root() if function else None
    ranges = [Range(cursor.position, cursor.position)]
    if function is None or root is None:
        return ranges
    node = root.named_descendant_for_point_range(cursor.position, cursor.position)
    while node and function.range.covers(range_ := Range.of(*node.start_point, *node.end_point)):
        if range_.covers(ranges[-1]):
            ranges.append(range_)
        node = node.parent
    if function.range.covers(ranges[-1]):
        ranges.append(function.range)
    return list(dict.fromkeys(ranges[1:])) or ranges

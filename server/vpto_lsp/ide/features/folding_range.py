"""Folding ranges, from the tree-sitter tree, which also covers broken code."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vpto_lsp.ide.state import Ide

if TYPE_CHECKING:
    from tree_sitter import Node

_BRACKETED = frozenset({"argument_list", "parameters", "list", "tuple", "dictionary"})


def folding_ranges(ide: Ide, path: str) -> list[tuple[int, int]]:
    """Return the first and last line of each folding range, in kernels and procedures only."""
    functions = ide.functions(path)
    root = ide.buffers[path].root() if functions else None
    if root is None:
        return []
    found: dict[int, int] = {}
    for function in functions:
        first, last = function.range.start.line, function.range.end.line
        # The front end finds the end of a broken function more reliably than tree-sitter does.
        found[function.name_range.start.line] = last
        for start, end in _folds(root, first, last):
            found.setdefault(start, min(end, last))
    return sorted((start, end) for start, end in found.items() if start < end)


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

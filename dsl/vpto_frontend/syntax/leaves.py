"""Shares syntax nodes between two versions of a function, so that analysis can cache its results by node."""

import ast
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

SIMPLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr)
# The simple statements, the tests of `if` and the ranges of `for`, by their kind, position and text.
Leaves = Mapping[Hashable, ast.AST]


def share_leaves(body: list[ast.stmt], lines: Sequence[str], broken_lines: Set[int], previous: Leaves) -> Leaves:
    """Replace each leaf of `body` by its equal in `previous`, if there is one. Return the leaves of `body`."""
    leaves: dict[Hashable, ast.AST] = {}

    def shared(node: Any) -> Any:
        first, last = node.lineno, node.end_lineno
        if broken_lines and not broken_lines.isdisjoint(range(first, last + 1)):
            return node
        key: tuple[object, ...] = type(node), first, node.col_offset, node.end_col_offset, *lines[first - 1 : last]
        leaves[key] = previous.get(key, node)
        return leaves[key]

    blocks = [body]
    for block in blocks:
        for at, node in enumerate(block):
            if isinstance(node, SIMPLE_STATEMENTS):
                block[at] = shared(node)
            elif isinstance(node, ast.If):
                node.test = shared(node.test)
                blocks += node.body, node.orelse
            elif isinstance(node, ast.For):
                node.iter = shared(node.iter)
                blocks += node.body, node.orelse
            elif isinstance(node, ast.With | ast.FunctionDef):
                blocks.append(node.body)
    return leaves

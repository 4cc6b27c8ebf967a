"""Helpers for walking syntax trees."""

import ast
from collections.abc import Iterable, Iterator


def nodes_in(*roots: ast.AST) -> list[ast.AST]:
    """Return the same nodes as `ast.walk`, except `Load` and `Store` contexts, in a third of the time."""
    found = list(roots)
    for node in found:
        if type(node) is ast.Name or type(node) is ast.Constant:
            continue
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                found += [item for item in value if isinstance(item, ast.AST)]
            elif name != "ctx" and isinstance(value, ast.AST):
                found.append(value)
    return found


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes of one scope, without entering nested functions, classes or comprehension clauses."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension):
            pending += ast.iter_child_nodes(node)


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    name: str | None = getattr(node, "name", None) or getattr(node, "rest", None)
    return name if isinstance(name, str) else None

"""Locals that are assigned and never read."""

import ast

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, span_of
from vpto_frontend.syntax import nodes_in


def unused_names(source: FunctionSource) -> list[Diagnostic]:
    """A member of an unpacked tuple may go unused, as may a name that starts with an underscore."""
    read: set[str] = set()
    assigned: list[ast.expr] = []
    for node in nodes_in(source.node):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.Assign):
            assigned += node.targets
        elif isinstance(node, ast.AnnAssign) and node.value:
            assigned.append(node.target)
    return [
        Diagnostic("unused-value", f"`{target.id}` is never used", span_of(target, source.anchor), "warning")
        for target in assigned
        if isinstance(target, ast.Name) and target.id not in read and not target.id.startswith("_")
    ]

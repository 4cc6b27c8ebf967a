"""Python's scoping rules within one top-level statement: every occurrence of a name, and the scope that binds it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from vpto_frontend.diagnostics import Located
from vpto_frontend.syntax import Chunk

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(eq=False)
class LexicalScope:
    node: ast.AST
    parent: LexicalScope | None
    bound: set[str] = field(default_factory=set)
    # The names in `global` and `nonlocal` statements.
    declared: dict[str, Literal["global", "nonlocal"]] = field(default_factory=dict)

    def owner(self, name: str) -> LexicalScope | None:
        """Return the scope that `name` resolves to from this one, or None for the module scope."""
        scope: LexicalScope | None = self
        while scope and scope.declared.get(name) != "global":
            visible = scope is self or not isinstance(scope.node, ast.ClassDef)
            if visible and name in scope.bound and name not in scope.declared:
                return scope
            scope = scope.parent
        return None


class NameRef(NamedTuple):
    """An occurrence of a name. For a name with no node of its own, as in `global x`, `node` is the statement."""

    name: str
    node: Located
    scope: LexicalScope | None
    writes: bool = False
    # The enclosing call, if this is the name of a keyword argument.
    call: ast.Call | None = None

    @property
    def owner(self) -> LexicalScope | None:
        return self.scope.owner(self.name) if self.scope else None


@lru_cache(maxsize=16)
def name_refs(chunk: Chunk) -> list[NameRef]:
    found = [ref for statement in chunk.body for ref in _visit(statement, None)]
    for ref in found:
        if ref.writes and ref.scope:
            ref.scope.bound.add(ref.name)
    return found


def _visit(node: ast.AST, scope: LexicalScope | None) -> Iterator[NameRef]:
    outer: list[ast.AST] = list(ast.iter_child_nodes(node))
    inner: list[ast.AST] = []
    nested = LexicalScope(node, scope) if isinstance(node, _Function | ast.ClassDef | _Comprehension) else None
    if isinstance(node, ast.Name):
        yield NameRef(node.id, node, scope, not isinstance(node.ctx, ast.Load))
    elif isinstance(node, ast.Attribute):
        yield NameRef(node.attr, node, scope)
    elif isinstance(node, ast.Call):
        yield from (NameRef(keyword.arg, keyword, scope, call=node) for keyword in node.keywords if keyword.arg)
    elif isinstance(node, ast.alias):
        yield NameRef(node.asname or node.name.partition(".")[0], node, scope, True)
    elif isinstance(node, ast.Global | ast.Nonlocal) and scope:
        scope.declared |= dict.fromkeys(node.names, "global" if isinstance(node, ast.Global) else "nonlocal")
        yield from (NameRef(name, node, scope) for name in node.names)
    elif isinstance(node, _Function | ast.ClassDef):
        if not isinstance(node, ast.Lambda):
            yield NameRef(node.name, node, scope, True)
        if not isinstance(node, ast.ClassDef):
            parameters = (child for child in ast.iter_child_nodes(node.args) if isinstance(child, ast.arg))
            yield from (NameRef(parameter.arg, parameter, nested, True) for parameter in parameters)
        inner = [*node.body] if isinstance(node.body, list) else [node.body]
        outer = [child for child in outer if child not in inner]
    elif isinstance(node, _Comprehension):
        first = node.generators[0]
        inner, outer = [first.target, *first.ifs, *(child for child in outer if child is not first)], [first.iter]
    for child in outer:
        yield from _visit(child, scope)
    for child in inner:
        yield from _visit(child, nested)

"""Python's scoping, within one top-level statement: every mention of a name, and whose name it is."""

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
class Scope:
    node: ast.AST
    parent: Scope | None
    bound: set[str] = field(default_factory=set)
    # By `global` or `nonlocal`.
    declared: dict[str, Literal["global", "nonlocal"]] = field(default_factory=dict)

    def owner(self, name: str) -> Scope | None:
        """The scope that a name here belongs to. None is the module."""
        scope: Scope | None = self
        while scope and scope.declared.get(name) != "global":
            visible = scope is self or not isinstance(scope.node, ast.ClassDef)
            if visible and name in scope.bound and name not in scope.declared:
                return scope
            scope = scope.parent
        return None


class Mention(NamedTuple):
    """A name, a parameter, a `def`, an import; an attribute or keyword; or, with no node of its own, a statement."""

    name: str
    node: Located
    scope: Scope | None
    writes: bool = False
    # For a keyword.
    call: ast.Call | None = None

    @property
    def owner(self) -> Scope | None:
        return self.scope.owner(self.name) if self.scope else None


@lru_cache(maxsize=16)
def mentions(chunk: Chunk) -> list[Mention]:
    found = [mention for statement in chunk.body for mention in _visit(statement, None)]
    for mention in found:
        if mention.writes and mention.scope:
            mention.scope.bound.add(mention.name)
    return found


def _visit(node: ast.AST, scope: Scope | None) -> Iterator[Mention]:
    outer: list[ast.AST] = list(ast.iter_child_nodes(node))
    inner: list[ast.AST] = []
    own = Scope(node, scope) if isinstance(node, _Function | ast.ClassDef | _Comprehension) else None
    if isinstance(node, ast.Name):
        yield Mention(node.id, node, scope, not isinstance(node.ctx, ast.Load))
    elif isinstance(node, ast.Attribute):
        yield Mention(node.attr, node, scope)
    elif isinstance(node, ast.Call):
        yield from (Mention(keyword.arg, keyword, scope, call=node) for keyword in node.keywords if keyword.arg)
    elif isinstance(node, ast.alias):
        yield Mention(node.asname or node.name.partition(".")[0], node, scope, True)
    elif isinstance(node, ast.Global | ast.Nonlocal) and scope:
        scope.declared |= dict.fromkeys(node.names, "global" if isinstance(node, ast.Global) else "nonlocal")
        yield from (Mention(name, node, scope) for name in node.names)
    elif isinstance(node, _Function | ast.ClassDef):
        if not isinstance(node, ast.Lambda):
            yield Mention(node.name, node, scope, True)
        if not isinstance(node, ast.ClassDef):
            yield from (Mention(parameter.arg, parameter, own, True) for parameter in _parameters(node.args))
        inner = [*node.body] if isinstance(node.body, list) else [node.body]
        outer = [child for child in outer if child not in inner]
    elif isinstance(node, _Comprehension):
        first = node.generators[0]
        inner, outer = [first.target, *first.ifs, *(child for child in outer if child is not first)], [first.iter]
    for child in outer:
        yield from _visit(child, scope)
    for child in inner:
        yield from _visit(child, own)


def _parameters(arguments: ast.arguments) -> list[ast.arg]:
    return [child for child in ast.iter_child_nodes(arguments) if isinstance(child, ast.arg)]

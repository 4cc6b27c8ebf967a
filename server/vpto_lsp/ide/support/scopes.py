"""Python's scoping rules within one top-level statement: every occurrence of a name, and the scope that binds it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

from vpto_frontend.syntax import Chunk, bound_name, nodes_in

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_NamedPattern = ast.ExceptHandler | ast.MatchAs | ast.MatchStar | ast.MatchMapping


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
    """An occurrence of a name. For a name with no node of its own, as in `global x`, `node` is the statement.

    Attributes, keyword arguments and the strings in `__all__` are occurrences too, as is the `a` of `import a as b`.
    """

    name: str
    node: Any
    parent: ast.AST | None
    scope: LexicalScope | None
    writes: bool = False

    @property
    def owner(self) -> LexicalScope | None:
        return self.scope.owner(self.name) if self.scope else None

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.alias)

    @property
    def is_lexical(self) -> bool:
        """Whether the name is looked up in the scopes around it, and not in another module or function."""
        return self.writes if self.is_import else not isinstance(self.node, ast.Attribute | ast.keyword)

    @property
    def is_called(self) -> bool:
        return isinstance(self.parent, ast.Call) and self.parent.func is self.node

    @property
    def assigned_value(self) -> ast.expr | None:
        """The `value` of `name = value`."""
        return self.parent.value if self.writes and isinstance(self.parent, ast.Assign | ast.AnnAssign) else None

    @property
    def is_passed_on(self) -> bool:
        """Whether its value goes somewhere other than to a call of it, an attribute of it, or a plain variable."""
        match self.parent:
            case ast.Attribute() | ast.Compare() | ast.Expr() | ast.AnnAssign(ast.Name()):
                return False
            case ast.Assign(targets) if all(isinstance(target, ast.Name) for target in targets):
                # An attribute of a class is not a plain variable.
                return not self.writes and bool(self.scope and isinstance(self.scope.node, ast.ClassDef))
        is_read = isinstance(self.node, ast.Name | ast.Attribute) and isinstance(self.node.ctx, ast.Load)
        return is_read and not self.is_called


_CACHE: WeakKeyDictionary[Chunk, dict[str, list[NameRef]]] = WeakKeyDictionary()


def name_refs(chunk: Chunk) -> dict[str, list[NameRef]]:
    """Return the occurrences of each name."""
    if chunk not in _CACHE:
        found: dict[str, list[NameRef]] = {}
        for ref in _visit(chunk.body):
            found.setdefault(ref.name, []).append(ref)
            if ref.writes and ref.scope:
                ref.scope.bound.add(ref.name)
        _CACHE[chunk] = found
    return _CACHE[chunk]


def listed_in_all(statement: ast.AST) -> list[ast.expr]:
    """Return the expressions that a statement adds to `__all__`, or removes from it."""
    match statement:
        case ast.Assign([ast.Name("__all__")], value) | ast.AugAssign(ast.Name("__all__"), _, value):
            pending = [value]
        case ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value):
            pending = [value]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__")), arguments)):
            pending = list(arguments)
        case _:
            return []
    items = []
    for node in pending:
        match node:
            case ast.List(elements) | ast.Tuple(elements):
                pending += elements
            case ast.BinOp(left, ast.Add(), right):
                pending += [left, right]
            case ast.Starred(inner):
                pending.append(inner)
            case _:
                items.append(node)
    return items


def parameters(function: Function) -> list[ast.arg]:
    return [child for child in ast.iter_child_nodes(function.args) if isinstance(child, ast.arg)]


def keyword_parameters(function: ast.AST | None) -> list[str]:
    """Return the parameters that a call can name."""
    is_function = isinstance(function, Function)
    return [each.arg for each in (*function.args.args, *function.args.kwonlyargs)] if is_function else []  # type: ignore[union-attr]


def strings_in(chunk: Chunk) -> Iterator[tuple[ast.Constant, ast.AST]]:
    """Yield each string literal that is not a docstring, with its parent."""
    for parent in nodes_in(*chunk.body):
        for node in () if isinstance(parent, ast.Expr) else ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node, parent


def _visit(body: list[ast.stmt]) -> Iterator[NameRef]:
    pending: list[tuple[ast.AST, ast.AST | None, LexicalScope | None]] = [(node, None, None) for node in body[::-1]]
    while pending:
        node, parent, scope = pending.pop()
        if isinstance(node, ast.Name):
            is_store = not isinstance(node.ctx, ast.Load)
            while is_store and isinstance(parent, ast.NamedExpr) and scope and isinstance(scope.node, Comprehension):
                scope = scope.parent
            yield NameRef(node.id, node, parent, scope, is_store)
            continue
        yield from _own_names(node, parent, scope)
        outer: list[ast.AST] = list(ast.iter_child_nodes(node))
        if isinstance(node, Function | ast.ClassDef | Comprehension):
            nested = LexicalScope(node, scope)
            if isinstance(node, Comprehension):
                first = node.generators[0]
                inner, outer = [first.target, *first.ifs, *(it for it in outer if it is not first)], [first.iter]
            else:
                inner = [*node.body] if isinstance(node.body, list) else [node.body]
                outer = [child for child in outer if child not in inner]
            if isinstance(node, Function):
                yield from (NameRef(each.arg, each, node, nested, True) for each in parameters(node))
            pending += [(child, node, nested) for child in inner[::-1]]
        pending += [(child, node, scope) for child in outer[::-1]]


def _own_names(node: ast.AST, parent: ast.AST | None, scope: LexicalScope | None) -> Iterator[NameRef]:
    if isinstance(node, ast.Attribute):
        yield NameRef(node.attr, node, parent, scope)
    elif isinstance(node, ast.keyword) and node.arg and isinstance(parent, ast.Call):
        yield NameRef(node.arg, node, parent, scope)
    elif isinstance(node, ast.Global | ast.Nonlocal):
        if scope:
            scope.declared |= dict.fromkeys(node.names, "global" if isinstance(node, ast.Global) else "nonlocal")
        yield from (NameRef(name, node, parent, scope) for name in node.names)
    elif isinstance(node, ast.alias | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | _NamedPattern):
        if isinstance(node, ast.alias) and node.asname and isinstance(parent, ast.ImportFrom):
            yield NameRef(node.name, node, parent, scope)
        if name := bound_name(node):
            yield NameRef(name, node, parent, scope, True)
    elif scope is None and isinstance(node, ast.stmt):
        for item in listed_in_all(node):
            if isinstance(item, ast.Constant) and isinstance(item.value, str):
                yield NameRef(item.value, item, node, scope)

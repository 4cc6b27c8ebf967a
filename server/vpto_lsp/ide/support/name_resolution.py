"""Resolves dotted names that are not local variables: ops, types, enum members, constants and procedures."""

import ast
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache

import tilelang_dsl
from vpto_frontend.analysis import Builtin, lookup_nonlocal, members
from vpto_frontend.definitions import UNKNOWN, Namespace
from vpto_frontend.evaluation import Decorator
from vpto_frontend.prelude import LIBRARY_NAMES, PREDICATES, PTO, LibraryName, pto_member
from vpto_frontend.syntax import nodes_in, parse

_MAX_EXPRESSION_LENGTH = 400


def resolve(node: ast.AST | None, namespace: Namespace, local_names: Container[str] = ()) -> object:
    """Return the value of a dotted name such as `a.b.c`, or an `Absent` if it has none."""
    if isinstance(node, ast.Attribute):
        return member(resolve(node.value, namespace, local_names), node.attr)
    if not isinstance(node, ast.Name) or node.id in local_names:
        return UNKNOWN
    value = lookup_nonlocal(namespace, node.id)
    return UNKNOWN if isinstance(value, Builtin) else _library_object(value)


def member(owner: object, name: str) -> object:
    if owner is PTO or isinstance(owner, Namespace):
        return _library_object(owner.lookup(name) if isinstance(owner, Namespace) else pto_member(name))
    return getattr(owner, name) if name in member_names(owner) else UNKNOWN


def member_names(owner: object) -> Iterable[str]:
    """Return the members of a module or a class that a kernel can use."""
    if owner is PTO:
        return [name for name in members(owner) if name not in LIBRARY_NAMES]
    return members(owner) if isinstance(owner, Namespace | type) else ()


def _library_object(value: object) -> object:
    """Replace the front end's placeholder for a name such as `vkernel` with the real object, which has a docstring."""
    if isinstance(value, Decorator) and value.call is None:
        return getattr(tilelang_dsl, value.__name__)
    return getattr(tilelang_dsl, value.name) if isinstance(value, LibraryName) else value


def is_predicate(value: object) -> bool:
    """Return whether the value is one of the library's predefined constraints."""
    return any(value is predicate for predicate in PREDICATES.values())


@lru_cache(maxsize=256)  # Every completion parses the name of each local.
def parse_expression(text: str) -> ast.expr | None:
    """Return None if the text does not parse, or is too long to be worth analysing."""
    match parse(f"({text}\n)") if 0 < len(text) < _MAX_EXPRESSION_LENGTH else None:
        case [ast.Expr(expression)]:
            return expression
    return None


@lru_cache(maxsize=16)
def local_names(function: ast.FunctionDef) -> Mapping[str, list[int]]:
    """Map each local variable to the lines that bind it."""
    lines: dict[str, list[int]] = {}
    for node in nodes_in(function.args, *function.body):
        if isinstance(node, ast.arg):
            lines.setdefault(node.arg, []).append(node.lineno)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            lines.setdefault(node.id, []).append(node.lineno)
    return lines


def name_qualifier(namespace: Namespace) -> Callable[[object, str], str]:
    """Return a function that names a library value as this file would: bare if imported, else as `pto.NAME`."""
    names = {id(namespace.lookup(name)): name for name in reversed(list(namespace.names()))}
    return lambda value, name: names.get(id(value)) or f"{names.get(id(PTO), 'pto')}.{name}"

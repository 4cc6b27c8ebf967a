"""What a dotted name stands for outside any kernel's values: an op, a type, an option, a constant or a procedure."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from enum import Enum
from functools import lru_cache

import tilelang_dsl
from vpto_frontend.analysis import Builtin, lookup_nonlocal
from vpto_frontend.definitions import UNKNOWN, Namespace
from vpto_frontend.language import PadValue
from vpto_frontend.ops import OPS
from vpto_frontend.prelude import LIBRARY_NAMES, PREDICATES, PTO, VALUES, pto_member
from vpto_frontend.syntax import nodes_in

_LONGEST_EXPRESSION = 400


def resolve(node: ast.AST | None, namespace: Namespace, local_names: Container[str] = ()) -> object:
    """The value of `a.b.c`, or `Absent`."""
    if isinstance(node, ast.Attribute):
        return member(resolve(node.value, namespace, local_names), node.attr)
    if not isinstance(node, ast.Name) or node.id in local_names:
        return UNKNOWN
    value = lookup_nonlocal(namespace, node.id)
    return UNKNOWN if isinstance(value, Builtin) else value


def member(owner: object, name: str) -> object:
    if isinstance(owner, Namespace):
        return owner.lookup(name)
    if owner is PTO:
        return getattr(tilelang_dsl, name) if name in LIBRARY_NAMES else pto_member(name)
    return getattr(owner, name) if name in member_names(owner) else UNKNOWN


def member_names(owner: object) -> Iterable[str]:
    if isinstance(owner, Namespace):
        return owner.names()
    if owner is PTO:
        return dict.fromkeys((*OPS, *VALUES))
    if owner is PadValue:
        members = vars(owner).items()
        return [name for sort in (PadValue, classmethod) for name, value in members if isinstance(value, sort)]
    return owner.__members__ if isinstance(owner, type) and issubclass(owner, Enum) else ()


def is_predicate(value: object) -> bool:
    """Whether it is one of the library's ready-made constraints."""
    return any(value is predicate for predicate in PREDICATES.values())


def parse_expression(text: str) -> ast.expr | None:
    """None for text that is half-typed, or too large to be worth an answer."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(f"({text}\n)", mode="eval").body if 0 < len(text) < _LONGEST_EXPRESSION else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=16)
def local_names(function: ast.FunctionDef) -> Mapping[str, list[int]]:
    """Each with the lines that bind it."""
    lines: dict[str, list[int]] = {}
    for node in nodes_in(function.args, *function.body):
        if isinstance(node, ast.arg):
            lines.setdefault(node.arg, []).append(node.lineno)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            lines.setdefault(node.id, []).append(node.lineno)
    return lines


def spelling(namespace: Namespace) -> Callable[[object, str], str]:
    """How a file writes a value of the library: bare if it imports that, and else behind its name for the library."""
    names = {id(namespace.lookup(name)): name for name in reversed(list(namespace.names()))}
    return lambda value, name: names.get(id(value)) or f"{names.get(id(PTO), 'pto')}.{name}"

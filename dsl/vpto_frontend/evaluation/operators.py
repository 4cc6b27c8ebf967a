"""Python's operators. Each refuses a result that would be too large before computing it."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from enum import EnumType
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.formatting import percent
from vpto_frontend.evaluation.machine import Machine
from vpto_frontend.evaluation.sizes import MUTABLE, check_size, refill
from vpto_frontend.evaluation.values import Callee, Object, Stream
from vpto_frontend.limits import INTEGER_SIZE, LimitExceeded

_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
UNARY: dict[type, Callable[[Any], Any]] = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert}
COMPARISONS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.In: ("in", lambda member, container: member in container),
    ast.NotIn: ("not in", lambda member, container: member not in container),
}
_SEQUENCES = (str, tuple, list)


def binary(machine: Machine, kind: type, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        growth = right if kind is ast.LShift else (abs(left).bit_length() - 1) * right if kind is ast.Pow else 0
        if left and growth > INTEGER_SIZE.maximum:
            raise LimitExceeded(INTEGER_SIZE)
        if kind is ast.Pow:
            machine.spend(right.bit_length())
    elif any(side is UNKNOWN or isinstance(side, Stream | Callee | Object | type) for side in (left, right)):
        return UNKNOWN
    elif kind is ast.Mult:
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, _SEQUENCES) and isinstance(count, int):
                check_size(len(sequence) * int(count))
    elif kind is ast.BitOr and isinstance(left, dict) and isinstance(right, dict):
        machine.is_known([*left, *right])
    elif kind is not ast.Add and not machine.is_known(left, right):
        return UNKNOWN
    elif kind is ast.Mod and isinstance(left, str):
        return percent(machine, left, right)
    return machine.made(machine.attempt(_BINARY[kind], left, right))


def augmented(machine: Machine, kind: type, left: Any, right: Any) -> Any:
    """`left += right` and its kin, which change a list, set or dict in place."""
    if not isinstance(left, MUTABLE):
        return binary(machine, kind, left, right)
    if isinstance(left, list) and kind is ast.Add:
        members = machine.items(right)
        if machine.change(left, is_known=members is not None):
            left.extend(members or ())
            check_size(len(left))
        return left
    result = binary(machine, kind, left, right)
    if machine.change(left, is_known=isinstance(result, MUTABLE)):
        refill(left, result)
    return left


def compare(machine: Machine, kind: type, left: Any, right: Any) -> Any:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if kind in (ast.In, ast.NotIn):
        is_quick = isinstance(right, dict | set | frozenset) or (type(right) is range and type(left) is int)
        if not machine.is_known(left) or not (is_quick or machine.is_known(right)):
            return UNKNOWN
    elif kind not in (ast.Is, ast.IsNot) and (Stream in (type(left), type(right)) or not machine.is_known(left, right)):
        return UNKNOWN
    return machine.attempt(COMPARISONS[kind][1], left, right)


def _is_known_key(machine: Machine, key: object) -> bool:
    return machine.is_known((key.start, key.stop, key.step) if isinstance(key, slice) else key)


def subscript(machine: Machine, container: Any, key: Any) -> Any:
    is_generic = isinstance(container, type | Callee) and not isinstance(container, EnumType)
    if container is UNKNOWN or is_generic or not _is_known_key(machine, key):
        return UNKNOWN
    value = machine.attempt(operator.getitem, container, key)
    return machine.made(value) if isinstance(key, slice) else value


def store_item(machine: Machine, container: Any, key: Any, value: Any) -> None:
    if not isinstance(container, list | dict):
        return
    is_known = _is_known_key(machine, key)
    if isinstance(key, slice):
        value = machine.items(value)
        is_known &= value is not None
    if machine.change(container, is_known=is_known):
        machine.attempt(operator.setitem, container, key, value)


def delete_item(machine: Machine, container: Any, key: Any) -> None:
    if isinstance(container, list | dict) and machine.change(container, is_known=_is_known_key(machine, key)):
        machine.attempt(operator.delitem, container, key)

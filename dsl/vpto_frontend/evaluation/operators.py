"""Python's operators. Each rejects a result that would be too large before computing it."""

import ast
import operator
from collections.abc import Callable
from enum import EnumType
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.formatting import percent
from vpto_frontend.evaluation.sizes import MUTABLE, check_size, set_contents
from vpto_frontend.evaluation.values import Callee, EagerIterator, InstanceValue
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
_UNSUPPORTED_OPERANDS = (EagerIterator, Callee, InstanceValue, type)


def binary(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        growth = right if kind is ast.LShift else (abs(left).bit_length() - 1) * right if kind is ast.Pow else 0
        if left and growth > INTEGER_SIZE.maximum:
            raise LimitExceeded(INTEGER_SIZE)
        if kind is ast.Pow:
            ctx.charge(right.bit_length())
    elif any(side is UNKNOWN or isinstance(side, _UNSUPPORTED_OPERANDS) for side in (left, right)):
        return UNKNOWN
    elif kind is ast.Mult:
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, _SEQUENCES) and isinstance(count, int):
                check_size(len(sequence) * int(count))
    elif kind is ast.BitOr and isinstance(left, dict) and isinstance(right, dict):
        ctx.is_known([*left, *right])
    elif kind is not ast.Add and not ctx.is_known(left, right):
        return UNKNOWN
    elif kind is ast.Mod and isinstance(left, str):
        return percent(ctx, left, right)
    return ctx.track(ctx.call_python(_BINARY[kind], left, right))


def augmented(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    """Evaluate an augmented assignment such as `+=`, which mutates a list, set or dict in place."""
    if not isinstance(left, MUTABLE):
        return binary(ctx, kind, left, right)
    if isinstance(left, list) and kind is ast.Add:
        members = ctx.items(right)
        if ctx.try_mutate(left, is_known=members is not None):
            left.extend(members or ())
            check_size(len(left))
        return left
    result = binary(ctx, kind, left, right)
    if ctx.try_mutate(left, is_known=isinstance(result, MUTABLE)):
        set_contents(left, result)
    return left


def compare(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if kind in (ast.In, ast.NotIn):
        is_constant_time = isinstance(right, dict | set | frozenset) or (type(right) is range and type(left) is int)
        known = ctx.is_known(left) and (is_constant_time or ctx.is_known(right))
    else:
        is_identity = kind in (ast.Is, ast.IsNot)
        known = is_identity or (EagerIterator not in (type(left), type(right)) and ctx.is_known(left, right))
    return ctx.call_python(COMPARISONS[kind][1], left, right) if known else UNKNOWN


def _is_known_key(ctx: EvalContext, key: object) -> bool:
    return ctx.is_known((key.start, key.stop, key.step) if isinstance(key, slice) else key)


def subscript(ctx: EvalContext, container: Any, key: Any) -> Any:
    is_generic = isinstance(container, type | Callee) and not isinstance(container, EnumType)
    if container is UNKNOWN or is_generic or not _is_known_key(ctx, key):
        return UNKNOWN
    value = ctx.call_python(operator.getitem, container, key)
    return ctx.track(value) if isinstance(key, slice) else value


def store_item(ctx: EvalContext, container: Any, key: Any, value: Any) -> None:
    if not isinstance(container, list | dict):
        return
    is_known = _is_known_key(ctx, key)
    if isinstance(key, slice):
        value = ctx.items(value)
        is_known &= value is not None
    if ctx.try_mutate(container, is_known=is_known):
        ctx.call_python(operator.setitem, container, key, value)


def delete_item(ctx: EvalContext, container: Any, key: Any) -> None:
    if isinstance(container, list | dict) and ctx.try_mutate(container, is_known=_is_known_key(ctx, key)):
        ctx.call_python(operator.delitem, container, key)

"""Python's operators. Each rejects a result that would be too large before computing it."""

import ast
import operator
from collections.abc import Callable
from enum import EnumType
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.context import EvalContext, join
from vpto_frontend.evaluation.formatting import percent
from vpto_frontend.evaluation.iteration import items
from vpto_frontend.evaluation.sizes import Fidelity, ModelValue, check_size
from vpto_frontend.evaluation.unknown import ATOMS, MUTABLE, Unknown, members_of, set_contents
from vpto_frontend.evaluation.values import Callee, DictView, GlobalsValue, InstanceValue, ModuleValue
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
# Python may or may not share equal values of these types.
_INTERNABLE = (int, float, str, tuple, frozenset, range)


def _is_unsupported(operand: object) -> bool:
    return isinstance(operand, Unknown | ModelValue | InstanceValue | type) and not isinstance(operand, tuple)


def binary(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        growth = right if kind is ast.LShift else (abs(left).bit_length() - 1) * right if kind is ast.Pow else 0
        if left and growth > INTEGER_SIZE.maximum:
            raise LimitExceeded(INTEGER_SIZE)
        if kind is ast.Pow:
            ctx.charge(right.bit_length())
    elif _is_unsupported(left := ctx.current(left)) or _is_unsupported(right := ctx.current(right)):
        return ctx.derive([left, right], (*_contents(left), *_contents(right)))
    elif kind is ast.Mult:
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, _SEQUENCES) and isinstance(count, int):
                check_size(len(sequence) * int(count))
    elif kind is ast.BitOr and isinstance(left, dict) and isinstance(right, dict):
        ctx.is_known([*left, *right])
    elif kind is ast.Mod and isinstance(left, str):
        text = percent(ctx, left, right)
        return ctx.derive([right], ()) if text is UNKNOWN else text
    elif kind is not ast.Add and not ctx.is_known(left, right):
        return ctx.derive([left, right])
    return ctx.track(ctx.call_python(_BINARY[kind], left, right))


def _contents(operand: object) -> tuple[object, ...]:
    """Return what the result of copying from, or indexing, an operand may alias."""
    return tuple(members_of(operand)) if isinstance(operand, (*MUTABLE, tuple)) else (operand,)


def augmented(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    """Evaluate an augmented assignment such as `+=`, which mutates a list, set or dict in place."""
    if isinstance(left := ctx.current(left), Unknown):
        ctx.escape(left, (left,))
    if not isinstance(left, MUTABLE):
        return binary(ctx, kind, left, right)
    if isinstance(left, list) and kind is ast.Add:
        members = items(ctx, right)
        if ctx.try_mutate(left, *(_contents(right) if members is None else members), is_known=members is not None):
            left.extend(members or ())
            check_size(len(left))
        return left
    # Unlike `|`, `|=` takes pairs too.
    result = None if isinstance(left, dict) and not isinstance(right, dict) else binary(ctx, kind, left, right)
    if ctx.try_mutate(left, *_contents(right), is_known=isinstance(result, MUTABLE)):
        set_contents(left, result)
    return left


def compare(ctx: EvalContext, kind: type, left: Any, right: Any) -> Any:
    if type(left) not in ATOMS or type(right) not in ATOMS:
        left, right = ctx.current(left), ctx.current(right)
    if isinstance(right, DictView) and right.kind == "keys" and kind in (ast.In, ast.NotIn):
        right = right.table
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        known = False
    elif kind in (ast.In, ast.NotIn):
        right = items(ctx, right) if isinstance(right, DictView) else right
        is_constant_time = isinstance(right, dict | set | frozenset) or (type(right) is range and type(left) is int)
        known = ctx.is_known(left) and (is_constant_time or ctx.is_known(right))
    elif kind in (ast.Is, ast.IsNot):
        known = type(left) is not type(right) or _has_identity(left) or (type(left) in ATOMS and left != right)
    else:
        known = ctx.is_known(left, right)
    return ctx.call_python(COMPARISONS[kind][1], left, right) if known else ctx.derive([left, right], ())


def _has_identity(value: object) -> bool:
    """Whether two such values are the same object here exactly when they are in Python."""
    if isinstance(value, ModelValue):
        return value.fidelity >= Fidelity.COMPARE
    return type(value) not in _INTERNABLE and not isinstance(value, ModuleValue)


def _is_known_key(ctx: EvalContext, key: object) -> bool:
    return ctx.is_known(*_parts(key))


def subscript(ctx: EvalContext, container: Any, key: Any) -> Any:
    container = ctx.current(container)
    is_generic = isinstance(container, type | Callee) and not isinstance(container, EnumType)
    if isinstance(container, Unknown | GlobalsValue) or is_generic or not _is_known_key(ctx, key):
        return ctx.derive([*_parts(key), container], _contents(container))
    value = ctx.call_python(operator.getitem, container, key)
    return ctx.track(value) if isinstance(key, slice) and isinstance(container, list | tuple | str) else value


def _parts(key: object) -> tuple[object, ...]:
    return (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)


def store_item(ctx: EvalContext, container: Any, key: Any, value: Any) -> None:
    if not isinstance(container := ctx.current(container), list | dict):
        store_opaque(ctx, container, key, value)
        return
    is_known, stored = _is_known_key(ctx, key), (*_parts(key), value)
    if isinstance(key, slice):
        value = items(ctx, value)
        is_known &= value is not None
        stored = (*stored, *(value or ()))
    elif is_known and isinstance(container, dict) and (cause := ctx.condition_on(container)):
        is_present = ctx.call_python(operator.contains, container, key)
        if is_present and ctx.log_mutation(container, value):  # No key is added, so the other entries stay known.
            container[key] = join((container[key], value), cause)
            return
    if ctx.try_mutate(container, *stored, is_known=is_known):
        ctx.call_python(operator.setitem, container, key, value)


def delete_item(ctx: EvalContext, container: Any, key: Any) -> None:
    if not isinstance(container := ctx.current(container), list | dict):
        store_opaque(ctx, container, key, None)
    elif ctx.try_mutate(container, *_parts(key), is_known=_is_known_key(ctx, key)):
        ctx.call_python(operator.delitem, container, key)


def store_opaque(ctx: EvalContext, owner: object, key: object, value: object) -> None:
    """Assign to an item or an attribute of a value for which that is not modelled."""
    cause = ctx.derive([key, owner], ())
    targets = owner.aliases if isinstance(owner, Unknown) else (owner,)
    if isinstance(key, str) and len(targets) == 1 and isinstance(targets[0], GlobalsValue):
        assigned = ctx.explain("this assigns to a global by its name, which is not followed", value)
        ctx.store_outer(targets[0].module, key, assigned, assigned)
    else:
        ctx.escape(cause, (*targets, value))
    ctx.may_raise(cause)

"""Crossing between Python's values and operands."""

from __future__ import annotations

from tilelang_dsl._declarations.model import UNKNOWN
from tilelang_dsl._diagnostics.model import Span
from tilelang_dsl._language.dtypes import i1
from tilelang_dsl._limits import VALUE_DEPTH, VALUE_SIZE
from tilelang_dsl._semantic.arithmetic import within_64_bits
from tilelang_dsl._semantic.refusal import Refusal
from tilelang_dsl._semantic.values import (
    Constant,
    Operand,
    TileSetting,
    Value,
    describe,
    is_settled,
    literal,
    number_of,
)


def from_python(value: object, span: Span) -> Operand:
    """A constant of the module, an attribute of the op, or a default argument."""
    left = VALUE_SIZE.maximum

    def convert(member: object, depth: int) -> Operand:
        nonlocal left
        if isinstance(member, bool | float):
            return literal(member if isinstance(member, bool) else float(member), span)
        if isinstance(member, int):
            return literal(within_64_bits(int(member)), span)
        if not isinstance(member, tuple | list):
            return member
        left -= len(member)
        if left < 0 or depth > VALUE_DEPTH.maximum:
            raise Refusal("limit", (VALUE_SIZE if left < 0 else VALUE_DEPTH).message)
        if hasattr(member, "_fields"):
            return member
        return tuple([convert(inner, depth + 1) for inner in member])

    return convert(value, 0)


def to_python(operand: Operand, use: str) -> object:
    """What an operand is at compile time, or UNKNOWN. `use` names what needs it, for the message."""
    if isinstance(operand, tuple):
        members = tuple(to_python(member, use) for member in operand)
        return UNKNOWN if any(member is UNKNOWN for member in members) else members
    if isinstance(operand, Value):
        if operand.known is None:
            raise Refusal("not-constant", f"{use} must be known at compile time, found {describe(operand)} of run time")
        return UNKNOWN if number_of(operand) is None else operand.known
    if not is_settled(operand):
        return UNKNOWN
    return operand.setting if isinstance(operand, TileSetting) else operand


def as_run_time(operand: Operand, span: Span) -> Operand:
    """A compile-time bool as an `i1`, and anything else as it is."""
    return Constant(i1, span, operand) if isinstance(operand, bool) else operand

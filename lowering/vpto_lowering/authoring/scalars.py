"""Scalar arithmetic and conversion in MLIR's `arith` dialect, whose integers are signless."""

from __future__ import annotations

from typing import Protocol

from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Binary, Convert, Value
from vpto_frontend.language import (
    INDEX,
    ScalarType,
    bit_width,
    f32,
    i1,
    i32,
    i64,
    is_float,
    is_unsigned,
    signless,
)
from vpto_lowering.authoring.plan import SsaValue

_FLOAT, _SIGNED, _UNSIGNED = range(3)
# For each operator: the op for floats, for signed integers and for unsigned integers.
_ARITHMETIC = {
    "+": ("addf", "addi", "addi"),
    "-": ("subf", "subi", "subi"),
    "*": ("mulf", "muli", "muli"),
    "/": ("divf", "", ""),
    "//": ("", "floordivsi", "divui"),
    "%": ("", "", "remui"),
    "min": ("minimumf", "minsi", "minui"),
    "max": ("maximumf", "maxsi", "maxui"),
    "&": ("", "andi", "andi"),
    "|": ("", "ori", "ori"),
    "^": ("", "xori", "xori"),
    "<<": ("", "shli", "shli"),
    ">>": ("", "shrsi", "shrui"),
}
_PREDICATES = {
    "==": ("oeq", "eq", "eq"),
    "!=": ("une", "ne", "ne"),
    "<": ("olt", "slt", "ult"),
    "<=": ("ole", "sle", "ule"),
    ">": ("ogt", "sgt", "ugt"),
    ">=": ("oge", "sge", "uge"),
}


class ScalarEmitter(Protocol):
    def signless(self, value: Value, span: Span) -> SsaValue: ...

    def constant(self, number: float, dtype: ScalarType, span: Span) -> SsaValue: ...

    def arith(
        self, span: Span, name: str, dtype: ScalarType, lhs: SsaValue, rhs: SsaValue, **attributes: str
    ) -> SsaValue: ...

    def cast(self, span: Span, name: str, dtype: ScalarType, source: SsaValue) -> SsaValue: ...

    def is_non_negative(self, value: Value) -> bool: ...


def _dtype(value: Value) -> ScalarType:
    assert isinstance(value.type, ScalarType)
    return value.type


def _is_unsigned_or_bool(dtype: ScalarType) -> bool:
    return dtype is i1 or is_unsigned(dtype)


def compute(emitter: ScalarEmitter, node: Binary) -> SsaValue:
    span, operator, dtype = node.span, node.operator, _dtype(node.left)
    left, right, plain = emitter.signless(node.left, span), emitter.signless(node.right, span), signless(dtype)
    column = _FLOAT if is_float(dtype) else _UNSIGNED if _is_unsigned_or_bool(dtype) else _SIGNED
    if operator in _PREDICATES:
        name = "cmpf" if column == _FLOAT else "cmpi"
        return emitter.arith(span, name, i1, left, right, predicate=_PREDICATES[operator][column])
    if (
        operator in ("//", "%")
        and dtype is INDEX
        and emitter.is_non_negative(node.left)
        and emitter.is_non_negative(node.right)
    ):
        column = _UNSIGNED
    if operator == "%" and column == _SIGNED:
        # `remsi` takes the dividend's sign, and Python the divisor's.
        multiple = emitter.arith(span, "muli", plain, emitter.arith(span, "floordivsi", plain, left, right), right)
        return emitter.arith(span, "subi", plain, left, multiple)
    return emitter.arith(span, _ARITHMETIC[operator][column], plain, left, right)


def convert(emitter: ScalarEmitter, node: Convert) -> SsaValue:
    span, source, target = node.span, _dtype(node.source), _dtype(node.result)
    value = emitter.signless(node.source, span)
    if target is i1:
        name, predicate = ("cmpf", "une") if is_float(source) else ("cmpi", "ne")
        return emitter.arith(span, name, i1, value, emitter.constant(0, signless(source), span), predicate=predicate)
    unsigned = (
        emitter.is_non_negative(node.source) if source is INDEX and is_float(target) else _is_unsigned_or_bool(source)
    )
    for name, dtype in _casts(signless(source), signless(target), unsigned, is_unsigned(target)):
        value = emitter.cast(span, name, dtype, value)
    return value


def _casts(
    source: ScalarType, target: ScalarType, from_unsigned: bool, to_unsigned: bool
) -> list[tuple[str, ScalarType]]:
    """Return the `arith` casts from one signless type to another, each with its result type."""

    def via(middle: ScalarType) -> list[tuple[str, ScalarType]]:
        return _casts(source, middle, from_unsigned, to_unsigned) + _casts(middle, target, from_unsigned, to_unsigned)

    if source is target:
        return []
    if source is INDEX:
        if is_float(target):
            return [
                ("index_castui" if from_unsigned else "index_cast", i64),
                *_casts(i64, target, from_unsigned, False),
            ]
        return via(i32) if bit_width(target) < 32 else [("index_castui" if to_unsigned else "index_cast", target)]
    if target is INDEX:
        if is_float(source) or bit_width(source) < 32:
            return [*_casts(source, i64 if is_float(source) else i32, from_unsigned, False), ("index_cast", INDEX)]
        return [("index_castui" if from_unsigned and source is i32 else "index_cast", INDEX)]
    if is_float(source) and is_float(target):
        return [("extf", f32)] if target is f32 else [("truncf", target)] if source is f32 else via(f32)
    if is_float(source):
        return [("fptoui" if to_unsigned else "fptosi", target)]
    if is_float(target):
        return [("uitofp" if from_unsigned else "sitofp", target)]
    return [("trunci" if bit_width(source) > bit_width(target) else "extui" if from_unsigned else "extsi", target)]

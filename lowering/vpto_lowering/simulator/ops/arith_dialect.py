"""Scalar ops of MLIR's `arith` dialect."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.formats import UNSIGNED, decode, encode_float, is_integer
from vpto_lowering.simulator.fractals import ceil_div
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, simulates
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.scalars import as_element, bit_width, scalar_of, wrapping

TRUE = -1


def _unsigned(type_: Type) -> Callable[[int], int]:
    return ((1 << bit_width(type_)) - 1).__and__


def _truncating(dividend: int, divisor: int) -> int:
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def _shift(shift: Callable[[int, int], int]) -> Callable[[int, int], int]:
    # A count beyond the width gives poison, so any result is correct.
    return lambda value, count: shift(value, count if 0 <= count < 64 else 64)


_SIGNED_OPS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "maxsi": max,
    "minsi": min,
    "divsi": _truncating,
    "remsi": lambda dividend, divisor: dividend - _truncating(dividend, divisor) * divisor,
    "floordivsi": operator.floordiv,
    "ceildivsi": ceil_div,
    "shli": _shift(operator.lshift),
    "shrsi": _shift(operator.rshift),
}
_UNSIGNED_OPS: dict[str, Callable[[int, int], int]] = {
    "maxui": max,
    "minui": min,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": ceil_div,
    "shrui": _shift(operator.rshift),
}
_FLOAT_OPS: dict[str, Action] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": np.fmod,
    "negf": operator.neg,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
# In the order of MLIR's predicates.
_INTEGER_TESTS = (operator.eq, operator.ne, *(operator.lt, operator.le, operator.gt, operator.ge) * 2)
_RELATIONS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)
# These apply if neither operand is NaN. Otherwise the first eight are false and the last eight true.
_FLOAT_TESTS: tuple[Action, ...] = (
    lambda *_: False,
    *_RELATIONS,
    lambda *_: True,
    *_RELATIONS,
    lambda *_: False,
    lambda *_: True,
)


def _names(*names: str) -> list[str]:
    return [f"arith.{name}" for name in names]


@simulates("arith.constant")
def _constant(op: SimOp, _: OpContext) -> Action:
    (type_,), value = op.result_types, op.attributes["value"]
    constant = wrapping(type_)(int(value)) if is_integer(type_.element) else _float(value, type_)
    return lambda: constant


def _float(number: Any, type_: Type) -> Any:
    return encode_float(decode(np.array([number]), "f64"), type_.element)[0]


@simulates(*_names(*_SIGNED_OPS, *_UNSIGNED_OPS))
def _integer(op: SimOp, _: OpContext) -> Action:
    name, wrap, unsigned = op.name.removeprefix("arith."), wrapping(op.result_types[0]), _unsigned(op.result_types[0])
    compute = _SIGNED_OPS.get(name) or (lambda left, right: _UNSIGNED_OPS[name](unsigned(left), unsigned(right)))

    def action(left: int, right: int) -> int:
        try:
            return wrap(compute(left, right))
        except ZeroDivisionError:
            raise Trap("zero-divisor", "an integer is divided by zero") from None

    return action


@simulates(*_names(*_FLOAT_OPS))
def _floating(op: SimOp, ctx: OpContext) -> Action:
    def divide(dividend: Any, divisor: Any) -> Any:
        if divisor == 0:
            ctx.report("zero-divisor", "a float is divided by zero", "warning")
        return dividend / divisor

    return divide if op.name == "arith.divf" else _FLOAT_OPS[op.name.removeprefix("arith.")]


@simulates("arith.cmpi")
def _compare_integers(op: SimOp, _: OpContext) -> Action:
    predicate, unsigned = op.attributes["predicate"], _unsigned(op.operand_types[0])
    test = _INTEGER_TESTS[predicate]
    if predicate < 6:
        return lambda left, right: TRUE * test(left, right)
    return lambda left, right: TRUE * test(unsigned(left), unsigned(right))


@simulates("arith.cmpf")
def _compare_floats(op: SimOp, _: OpContext) -> Action:
    test, unordered = _FLOAT_TESTS[op.attributes["predicate"]], op.attributes["predicate"] >= 8

    def action(left: Any, right: Any) -> int:
        return TRUE if (unordered if math.isnan(left) or math.isnan(right) else test(left, right)) else 0

    return action


@simulates("arith.select")
def _select(_op: SimOp, _: OpContext) -> Action:
    return lambda condition, chosen, other: chosen if condition else other


@simulates(*_names("index_cast", "extsi", "trunci"))
def _resize_signed(op: SimOp, _: OpContext) -> Action:
    return wrapping(op.result_types[0])


@simulates(*_names("index_castui", "extui"))
def _resize_unsigned(op: SimOp, _: OpContext) -> Action:
    unsigned, wrap = _unsigned(op.operand_types[0]), wrapping(op.result_types[0])
    return lambda value: wrap(unsigned(value))


@simulates(*_names("sitofp", "extf", "truncf"))
def _to_float(op: SimOp, _: OpContext) -> Action:
    return lambda value: _float(value, op.result_types[0])


@simulates("arith.uitofp")
def _unsigned_to_float(op: SimOp, _: OpContext) -> Action:
    unsigned = _unsigned(op.operand_types[0])
    return lambda value: _float(unsigned(value), op.result_types[0])


@simulates(*_names("fptosi", "fptoui"))
def _to_integer(op: SimOp, ctx: OpContext) -> Action:
    (type_,) = op.result_types
    wrap, width = wrapping(type_), bit_width(type_)
    minimum = -(1 << width - 1) if op.name == "arith.fptosi" else 0

    def action(value: Any) -> int:
        if math.isfinite(value) and 0 <= int(value) - minimum < 1 << width:
            return wrap(int(value))
        ctx.report("open-result", f"{float(value):g} is out of range for the integer type", "warning")
        return 0

    return action


@simulates("arith.bitcast", "builtin.unrealized_conversion_cast")
def _bitcast(op: SimOp, _: OpContext) -> Action:
    if len(op.operands) != 1 or len(op.results) != 1:
        raise Trap("not-simulated", "this is a placeholder for code with errors, and cannot be run")
    (source,), (result,) = op.operand_types, op.result_types
    if result.kind != "scalar":
        return lambda value: value
    if is_integer(source.element) and is_integer(result.element):
        return wrapping(result)
    return lambda value: scalar_of(as_element(value, UNSIGNED[source.size]).view(result.dtype), result)

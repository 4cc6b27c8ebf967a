"""Operators and functions on whole arrays. As on Python's numbers, integers do not wrap and floats are 64 bits wide."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vpto_frontend.evaluation import ExpressionError
from vpto_lowering.debugger.storage import UNREADABLE, Contents
from vpto_lowering.simulator.elements import as_numbers
from vpto_lowering.simulator.formats import PAIRED, Array, decode, encode_float, is_integer

COMPARISONS: dict[type | str, tuple[str, Callable[..., Any]]] = {
    ast.Eq: ("{} == {}", operator.eq),
    ast.NotEq: ("{} != {}", operator.ne),
    ast.Lt: ("{} < {}", operator.lt),
    ast.LtE: ("{} <= {}", operator.le),
    ast.Gt: ("{} > {}", operator.gt),
    ast.GtE: ("{} >= {}", operator.ge),
}
# How each is written, and what it does.
OPERATIONS: dict[type | str, tuple[str, Callable[..., Any]]] = {
    **COMPARISONS,
    ast.Add: ("{} + {}", np.add),
    ast.Sub: ("{} - {}", np.subtract),
    ast.Mult: ("{} * {}", np.multiply),
    ast.Div: ("{} / {}", np.true_divide),
    ast.FloorDiv: ("{} // {}", np.floor_divide),
    ast.Mod: ("{} % {}", np.mod),
    ast.Pow: ("{} ** {}", np.power),
    ast.LShift: ("{} << {}", np.left_shift),
    ast.RShift: ("{} >> {}", np.right_shift),
    ast.BitAnd: ("{} & {}", np.bitwise_and),
    ast.BitOr: ("{} | {}", np.bitwise_or),
    ast.BitXor: ("{} ^ {}", np.bitwise_xor),
    ast.USub: ("-{}", np.negative),
    ast.UAdd: ("+{}", np.positive),
    ast.Invert: ("~{}", np.invert),
    "abs": ("abs({})", np.abs),
    **{name: (f"math.{name}({{}})", getattr(np, name)) for name in "isnan isinf isfinite sqrt exp log".split()},  # noqa: SIM905
}
REDUCTIONS = ("min", "max", "sum", "any", "all")

_LOGICAL = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Invert)
_BITWISE = (*_LOGICAL, ast.LShift, ast.RShift)
# For each operation that can overflow on integers, the same one on floats.
_ESTIMATES: dict[type | str, Callable[..., Any]] = {
    **{kind: OPERATIONS[kind][1] for kind in (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Pow, ast.USub, "abs")},
    ast.LShift: lambda number, count: np.where(number == 0, 0, number * np.exp2(count)),
}
_RESULT_ELEMENTS = {"b": "i1", "i": "i64", "f": "f64"}
_TOO_LARGE = "an integer in an operation on an array must fit in 64 bits; index one element instead"


def numbers_of(contents: Contents, element: str) -> Contents:
    """Convert stored elements to a type that NumPy computes with."""
    return contents if element == "i1" else contents._replace(data=as_numbers(contents.data, element))


def constant(number: float) -> Contents:
    if isinstance(number, int) and not -(1 << 63) <= number < 1 << 64:
        raise ExpressionError(_TOO_LARGE)
    return Contents(np.array(number), np.zeros((), np.uint8))


def round_to(number: Any, element: str) -> Any:
    """Round a Python float to a float type, as a kernel does, so that an element that shows as 0.1 equals 0.1."""
    if type(number) is not float or is_integer(element) or element in ("f64", *PAIRED):
        return number
    with np.errstate(all="ignore"):
        rounded = float(decode(encode_float(np.array([number]), element), element)[0])
    # A number that is out of the type's range would become zero or infinite.
    return rounded if rounded and np.isfinite(rounded) else number


def compute(operation: type | str, operands: list[Contents]) -> tuple[Contents, str]:
    """Return the result and its element type. A result has the marks of the elements that it comes from."""
    arrays = [each.data for each in operands]
    marks = np.bitwise_or(operands[0].marks, operands[-1].marks)
    is_logical = operation in _LOGICAL and all(each.dtype.kind == "b" for each in arrays)
    if operation in COMPARISONS:
        # Before NumPy 2, a constant is rounded to the type of an array.
        arrays = [each if each.ndim else each[None] for each in arrays]
    elif any(each.dtype.kind == "f" for each in arrays) or operation is ast.Div:
        if operation in _BITWISE:
            raise ExpressionError("a bitwise operator needs integers, found floats")
        arrays = [each.astype(np.float64, copy=False) for each in arrays]
    elif not is_logical:
        arrays = _as_checked_integers(operation, arrays, marks & UNREADABLE == 0)
    with np.errstate(all="ignore"):
        result = OPERATIONS[operation][1](*arrays)
    if is_logical and operation in (ast.BitAnd, ast.BitOr):
        # One operand may decide the result, so that `live & (v > 0)` is defined where `live` is false.
        for each in operands:
            decides = (each.data == (operation is ast.BitOr)) & (each.marks & UNREADABLE == 0)
            marks = np.where(decides, np.uint8(0), marks)
    return Contents(result, marks), _RESULT_ELEMENTS[result.dtype.kind]


def _as_checked_integers(operation: type | str, arrays: list[Array], is_defined: Array) -> list[Array]:
    """Return the operands as int64. Raise an error where NumPy's result would not be Python's."""
    # An undefined element must not cause an error.
    arrays = [np.where(is_defined, each, each.dtype.type(1)) for each in arrays]
    if any(each.dtype == np.uint64 and (each >> np.uint64(63)).any() for each in arrays):
        raise ExpressionError(_TOO_LARGE)
    arrays = [each.astype(np.int64, copy=False) for each in arrays]
    if operation in (ast.FloorDiv, ast.Mod) and not arrays[1].all():
        raise ExpressionError("ZeroDivisionError: integer division by zero")
    if operation in (ast.Pow, ast.LShift, ast.RShift) and (arrays[1] < 0).any():
        raise ExpressionError("an exponent or a shift count of integers cannot be negative")
    if estimate := _ESTIMATES.get(operation):
        with np.errstate(all="ignore"):
            # The margin covers the estimate's rounding.
            if (np.abs(estimate(*(each.astype(np.float64) for each in arrays))) > 0.999999 * 2.0**63).any():
                raise ExpressionError(_TOO_LARGE)
    return arrays


def reduce_all(name: str, data: Array) -> Any:
    """Apply one of `REDUCTIONS` to defined elements. `min` and `max` give NaN if there is one."""
    if name != "sum":
        return getattr(data, name)().item()
    if data.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return float(data.sum(dtype=np.float64))
    if data.itemsize < 8:
        return int(data.sum(dtype=np.int64))
    high, low = np.divmod(data, data.dtype.type(1 << 32))
    return (int(high.sum()) << 32) + int(low.sum())

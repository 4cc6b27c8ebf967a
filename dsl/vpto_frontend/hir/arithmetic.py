"""Type checking and constant folding of Python's operators on scalars."""

import operator
from collections.abc import Callable
from typing import Any

from vpto_frontend import language
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import RelatedInfo, Span
from vpto_frontend.hir.conversions import checked_literal, coerce, convert, fits
from vpto_frontend.hir.emitter import Emitter
from vpto_frontend.hir.errors import SemanticError, describe, type_facts
from vpto_frontend.hir.nodes import Binary
from vpto_frontend.hir.values import Constant, Number, Operand, Value, constant_value, scalar_type
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, ScalarType, f32, i1, is_float, is_integer, round_float, wrap

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **COMPARISONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "min": min,
    "max": max,
}
_ON_FLOATS = frozenset({*COMPARISONS, "+", "-", "*", "/", "min", "max"})
_ON_BOOLS = frozenset({*COMPARISONS, "&", "|", "^"})
_FOLDED = ("+", "-", "*", "min", "max")
_DIVISIONS = ("/", "//", "%")
_VECTOR_OPS = {
    **dict.fromkeys(COMPARISONS, "vcmp"),
    "+": "vadd",
    "-": "vsub",
    "*": "vmul",
    "/": "vdiv",
    "//": "vdiv",
    "%": "vmod",
    "min": "vmin",
    "max": "vmax",
    "&": "vand",
    "|": "vor",
    "^": "vxor",
    "<<": "vshl",
    ">>": "vshr",
    "~": "vnot",
    "abs": "vabs",
    "negate": "vneg",
}
# The op to suggest when an operator is applied to a value that is not a scalar.
_SUGGESTED_OPS: dict[type, dict[str, str]] = {
    language.VRegType: _VECTOR_OPS,
    language.MaskType: {"&": "pand", "|": "por", "^": "pxor", "~": "pnot"},
    language.PointerType: dict.fromkeys("+-", "addptr"),
}
_WIDEST = 1 << 64
_TOO_WIDE = "this integer does not fit in 64 bits"
_LARGEST_POWER = 256


def binary(emitter: Emitter, symbol: str, left: Operand, right: Operand, span: Span) -> Operand:
    for side in (left, right):
        require_scalar(symbol, side)
    if not (isinstance(left, Value) and isinstance(right, Value)):
        return UNKNOWN
    if UNKNOWN_DTYPE in (left.type, right.type):
        known = None if left.known is None or right.known is None else UNKNOWN
        return emitter.hole(i1 if symbol in COMPARISONS else UNKNOWN_DTYPE, span, known)
    is_zero = isinstance(right, Constant) and right.literal and right.known == 0
    if symbol in _DIVISIONS and is_zero and (symbol != "/" or not is_float(_dtype(right))):
        raise SemanticError("division-by-zero", "this divides by zero")
    if left.weak and right.weak and (folded := _fold_weak_operands(symbol, left, right, span)):
        return folded
    left, right = _unify(emitter, symbol, left, right, span)
    dtype = _dtype(left)
    if symbol == "**":
        if left.known is UNKNOWN or right.known is UNKNOWN:
            return UNKNOWN
        message = "`**` takes only plain numbers that are known at compile time; multiply instead"
        raise SemanticError("operand-type", message)
    if symbol not in (_ON_FLOATS if is_float(dtype) else _ON_BOOLS if dtype is i1 else _OPERATORS):
        message = f"`{symbol}` does not take {dtype} scalars; convert them, as in `pto.i32(x)`"
        raise SemanticError("operand-type", message)
    return _compute(emitter, symbol, left, right, span)


def negate(emitter: Emitter, operand: Operand, span: Span) -> Operand:
    require_scalar("-", operand, "negate")
    if not isinstance(operand, Value):
        return UNKNOWN
    dtype = _dtype(operand)
    if isinstance(operand, Constant) and (operand.weak or is_float(dtype)):
        return Constant(dtype, span, -operand.known, weak=operand.weak, literal=operand.literal)
    # Negative zero, so that the sign of a zero flips too.
    zero = Constant(dtype, span, -0.0 if is_float(dtype) else 0, weak=operand.weak)
    return binary(emitter, "-", zero, operand, span)


def invert(emitter: Emitter, operand: Operand, span: Span) -> Operand:
    require_scalar("~", operand)
    if not isinstance(operand, Value):
        return UNKNOWN
    dtype = _dtype(operand)
    if dtype is not UNKNOWN_DTYPE and not is_integer(dtype):
        message = f"`~` takes an integer, found {describe(operand)}; `not` negates a condition"
        raise SemanticError("operand-type", message)
    ones = Constant(dtype, span, wrap(-1, dtype) if is_integer(dtype) else -1, weak=operand.weak)
    return binary(emitter, "^", operand, ones, span)


def to_bool(emitter: Emitter, value: Value, span: Span) -> Value:
    """Return a scalar's truth value as an `i1`."""
    dtype = _dtype(value)
    if dtype is i1:
        return value
    if dtype is UNKNOWN_DTYPE:
        return convert(emitter, value, i1, span)
    return _compute(emitter, "!=", value, Constant(dtype, span, 0.0 if is_float(dtype) else 0), span)


def index_arithmetic(emitter: Emitter, symbol: str, left: Value | int, right: Value | int, span: Span) -> Value:
    """Emit index arithmetic that the compiler itself needs, such as for an offset."""
    sides = [Constant(INDEX, span, side) if isinstance(side, int) else side for side in (left, right)]
    return _compute(emitter, symbol, sides[0], sides[1], span)


def require_scalar(symbol: str, operand: Operand, operation: str | None = None) -> None:
    """Raise an error unless the operand is a scalar. `operation` distinguishes unary from binary minus."""
    dtype = scalar_type(operand)
    if operand is UNKNOWN or (dtype is not None and not language.is_storage(dtype)):
        return
    ops = _SUGGESTED_OPS.get(type(operand.type), {}) if isinstance(operand, Value) else {}
    suggested = ops.get(operation or symbol)
    advice = f"; use `pto.{suggested}`" if suggested else ""
    raise SemanticError("operand-type", f"`{symbol}` takes scalars, found {describe(operand)}{advice}")


def _dtype(value: Value) -> ScalarType:
    return scalar_type(value) or UNKNOWN_DTYPE


def _fold_weak_operands(symbol: str, left: Value, right: Value, span: Span) -> Constant | None:
    """Fold the operators that need Python's arbitrary precision, such as `**`, on two weakly typed numbers."""
    on_floats = is_float(_dtype(left)) or is_float(_dtype(right))
    if symbol not in (("**", "//", "%") if on_floats else ("**", "/", "&", "|", "^", "<<", ">>")):
        return None
    base, power = constant_value(left), constant_value(right)
    number = _evaluate(symbol, base, power)
    if number is None:
        if symbol == "**" and not on_floats and abs(base or 0) > 1 and (power or 0) > _LARGEST_POWER:
            raise SemanticError("literal-range", _TOO_WIDE)
        return None
    return Constant(f32 if isinstance(number, float) else INDEX, span, check_64_bits(number), weak=True, literal=True)


def _unify(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> tuple[Value, Value]:
    right = _retyped_literal(right, _dtype(left))
    left = _retyped_literal(left, _dtype(right))
    if left.type is not right.type:
        if adapted := coerce(emitter, right, left.type, span):
            right = adapted
        elif adapted := coerce(emitter, left, right.type, span):
            left = adapted
        elif not any(side.weak and side.type is f32 for side in (left, right)):
            message = f"`{symbol}` needs one type on both sides, found {describe(left)} and {describe(right)}"
            related = tuple(RelatedInfo(f"this is {describe(side)}", side.span) for side in (left, right) if side.name)
            advice = f"convert one, as in `pto.{_wider(_dtype(left), _dtype(right))}(x)`"
            raise SemanticError("type-mismatch", f"{message}; {advice}", related=related, found=type_facts(left, right))
    # As in Python, an integer is promoted to float when the other operand is an untyped float, and for `/`.
    if left.type is not right.type or (symbol == "/" and is_integer(_dtype(left))):
        return convert(emitter, left, f32, span), convert(emitter, right, f32, span)
    return left, right


def _wider(*dtypes: ScalarType) -> ScalarType:
    """Return the type that loses the least precision. `index` counts as i32, since users cannot name it."""
    return max(
        (language.i32 if it is INDEX else it for it in dtypes), key=lambda it: (is_float(it), language.bit_width(it))
    )


def _retyped_literal(value: Value, dtype: ScalarType) -> Value:
    if not (isinstance(value, Constant) and value.literal) or value.type is dtype or dtype is INDEX:
        return value
    if (value.type is INDEX and is_integer(dtype)) or (is_float(dtype) and (value.weak or is_float(_dtype(value)))):
        return Constant(dtype, value.span, checked_literal(value.known, dtype), weak=value.weak and dtype is f32)
    return value


def _compute(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> Value:
    dtype, compares = _dtype(left), symbol in COMPARISONS
    weak = left.weak and right.weak and not compares
    numbers = [constant_value(left), constant_value(right)]
    if is_float(dtype) and not (left.weak and right.weak):
        numbers = [None if number is None else round_float(number, dtype) for number in numbers]
    number = _evaluate(symbol, *numbers)
    if number is not None and isinstance(left, Constant) and isinstance(right, Constant) and is_integer(dtype):
        is_plain = symbol in _FOLDED or (symbol in _DIVISIONS and left.known >= 0 and right.known > 0)
        if is_plain and (weak or _is_exact(dtype, left.known, right.known, number)):
            return Constant(dtype, span, check_64_bits(number), weak=weak)
    if number is not None and not compares and dtype is not i1:
        stored = round_float(number, dtype) if is_float(dtype) else wrap(int(number), dtype)
        number = check_64_bits(number) if weak else stored
    unspecified = UNKNOWN in (left.known, right.known) and None not in (left.known, right.known)
    result = Value(i1 if compares else dtype, span, UNKNOWN if unspecified else number, weak=weak)
    emitter.nodes.append(Binary(span, symbol, left, right, result))
    return result


def _is_exact(dtype: ScalarType, *numbers: Number) -> bool:
    """Return whether all the numbers fit the type. Arithmetic that overflows is not folded."""
    return all(fits(number, dtype) and number == wrap(int(number), dtype) for number in numbers)


def _evaluate(symbol: str, left: Number | None, right: Number | None) -> Number | None:
    if left is None or right is None or (symbol in ("<<", "**") and abs(right) > _LARGEST_POWER):
        return None
    try:
        number = _OPERATORS[symbol](left, right)
    except (ArithmeticError, ValueError):
        return None
    return number if isinstance(number, int | float) else None


def check_64_bits(number: Number) -> Number:
    if isinstance(number, int) and not -_WIDEST // 2 <= number < _WIDEST:
        raise SemanticError("literal-range", _TOO_WIDE)
    return number

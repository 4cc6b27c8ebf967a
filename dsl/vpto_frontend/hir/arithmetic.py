"""Type checking and constant folding of Python's operators on scalars."""

import math
import operator
from collections.abc import Callable
from typing import Any

from vpto_frontend import language
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import RelatedInfo, Span
from vpto_frontend.hir import bounds
from vpto_frontend.hir.conversions import checked_literal, coerce, convert, fits
from vpto_frontend.hir.emitter import Emitter
from vpto_frontend.hir.errors import A_CONSTANT, SemanticError, describe, type_facts
from vpto_frontend.hir.lossy import check_narrowing, check_rounding, warn_lossy
from vpto_frontend.hir.nodes import Binary
from vpto_frontend.hir.values import Bounds, Constant, Number, Operand, Value, constant_value, scalar_type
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
# The low bits of their results depend only on the low bits of their operands, so they work in the typed operand's type.
_MODULAR = frozenset({"+", "-", "*", "&", "|", "^", "<<"})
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
# The relative error that ordinary rounding to f32 stays within.
_ROUNDING_ERROR = 1e-5
_F32_INTEGERS = 1 << 24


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
    if widened := _compute_widened(emitter, symbol, left, right, span):
        return widened
    left, right = _unify(emitter, symbol, left, right, span)
    dtype = _dtype(left)
    if symbol == "**":
        if left.known is UNKNOWN or right.known is UNKNOWN:
            return UNKNOWN
        message = "`**` takes only plain numbers that are known at compile time; multiply instead"
        raise SemanticError("operand-type", message, expected=[A_CONSTANT])
    if symbol not in (_ON_FLOATS if is_float(dtype) else _ON_BOOLS if dtype is i1 else _OPERATORS):
        message = f"`{symbol}` does not take {dtype} scalars; convert them, as in `pto.i32(x)`"
        raise SemanticError("operand-type", message)
    result = _compute(emitter, symbol, left, right, span)
    if is_integer(dtype) and not isinstance(result, Constant):
        _check_integer_operands(emitter, symbol, left, right, span)
    return result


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


def _compute_widened(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> Value | None:
    """Compute on indices, if one operand is an index that the other operand's integer type may not hold."""
    index, typed = (left, right) if left.type is INDEX else (right, left)
    dtype = _dtype(typed)
    if index.type is not INDEX or dtype is INDEX or not is_integer(dtype) or symbol in _MODULAR or symbol == "**":
        return None
    if (isinstance(index, Constant) and index.literal) or not bounds.may_change(index, dtype):
        return None
    if symbol != "/" and any(bounds.excess(side, INDEX) is not None for side in (index, typed)):
        return None
    emitter.widenings += 1
    wide = f32 if symbol == "/" else INDEX
    left, right = convert(emitter, left, wide, span), convert(emitter, right, wide, span)
    result = _compute(emitter, symbol, left, right, span)
    if wide is INDEX:
        _check_integer_operands(emitter, symbol, left, right, span)
    fits_again = result.type is INDEX and not bounds.may_change(result, dtype)
    return convert(emitter, result, dtype, span) if fits_again else result


def _check_integer_operands(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> None:
    dtype, count = _dtype(left), constant_value(right)
    if symbol in ("<<", ">>") and count is not None and not 0 <= count < language.bit_width(dtype):
        message = (
            f"a shift of {describe(left)} by {count} has no defined result; it has {language.bit_width(dtype)} bits"
        )
        warn_lossy(emitter, right, message, span, count)
    elif dtype is INDEX and symbol not in _MODULAR:
        # A Python integer of 2**63 or more is negative as an index.
        for side in (left, right):
            if constant_value(side) is not None:
                check_narrowing(emitter, side, language.i64, span)


def _adapt(emitter: Emitter, symbol: str, value: Value, other: Value, span: Span) -> Value | None:
    """Convert one operand implicitly to the type of the other, or return None."""
    dtype = _dtype(other)
    wraps_back = value.type is INDEX and language.is_unsigned(dtype) and symbol in ("+", "-", "*", "&")
    if wraps_back and not bounds.may_change(value, language.signless(dtype)):
        # A small negative operand wraps, and the result wraps back.
        return convert(emitter, value, dtype, span)
    return coerce(emitter, value, dtype, span)


def _unify(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> tuple[Value, Value]:
    right = _retyped_number(emitter, right, left, span)
    left = _retyped_number(emitter, left, right, span)
    if left.type is not right.type:
        if adapted := _adapt(emitter, symbol, right, left, span):
            right = adapted
        elif adapted := _adapt(emitter, symbol, left, right, span):
            left = adapted
        elif not any(side.weak and side.type is f32 for side in (left, right)):
            message = f"`{symbol}` needs one type on both sides, found {describe(left)} and {describe(right)}"
            related = tuple(RelatedInfo(f"this is {describe(side)}", side.span) for side in (left, right) if side.name)
            advice = f"convert one, as in `pto.{_wider(_dtype(left), _dtype(right))}(x)`"
            raise SemanticError("type-mismatch", f"{message}; {advice}", related=related, found=type_facts(left, right))
    # As in Python, an integer is promoted to float when the other operand is an untyped float, and for `/`.
    if left.type is not right.type or (symbol == "/" and is_integer(_dtype(left))):
        for side, other in ((left, right), (right, left)) if symbol in COMPARISONS else ():
            number = constant_value(side) or 0
            if side.type is f32 and _F32_INTEGERS <= abs(number) < _WIDEST and _may_round_in_f32(other):
                message = f"an integer is rounded to f32 to compare it with {number}; write the number as an integer"
                warn_lossy(emitter, side, message, span, number)
        return convert(emitter, left, f32, span), convert(emitter, right, f32, span)
    return left, right


def _may_round_in_f32(value: Value) -> bool:
    found = bounds.bounds_of(value)
    return isinstance(found, Bounds) and max(map(abs, found.possible)) > _F32_INTEGERS


def _wider(*dtypes: ScalarType) -> ScalarType:
    """Return the type that loses the least precision. `index` counts as i32, since users cannot name it."""
    return max(
        (language.i32 if it is INDEX else it for it in dtypes), key=lambda it: (is_float(it), language.bit_width(it))
    )


def _retyped_number(emitter: Emitter, value: Value, other: Value, span: Span) -> Value:
    """Give a literal the type of the other operand. A plain integer that meets a plain float becomes a plain float."""
    dtype, number = _dtype(other), constant_value(value)
    is_literal = isinstance(value, Constant) and value.literal
    if number is None or dtype is INDEX:
        return value
    is_rounded = value.weak and (is_literal or value.type is dtype)
    is_narrowed = is_literal and is_float(_dtype(value)) and value.type is not dtype
    if is_float(dtype) and not other.weak and (is_rounded or is_narrowed):
        check_rounding(emitter, value, dtype, span)
    if value.type is dtype or not (is_literal or (value.weak and other.weak)):
        return value
    if (value.type is INDEX and is_integer(dtype)) or (is_float(dtype) and (value.weak or is_float(_dtype(value)))):
        return Constant(dtype, value.span, checked_literal(number, dtype), weak=value.weak and dtype is f32)
    return value


def _compute(emitter: Emitter, symbol: str, left: Value, right: Value, span: Span) -> Value:
    dtype, compares = _dtype(left), symbol in COMPARISONS
    weak = left.weak and right.weak and not compares
    numbers = [constant_value(left), constant_value(right)]
    if is_float(dtype) and not (left.weak and right.weak):
        numbers = [None if number is None else round_float(number, dtype) for number in numbers]
    number = _evaluate(symbol, *numbers)
    if number is not None and left.weak and right.weak and _differs_on_device(symbol, dtype, *numbers):
        return Constant(i1 if compares else dtype, span, check_64_bits(number), weak=weak)
    if number is not None and isinstance(left, Constant) and isinstance(right, Constant) and is_integer(dtype):
        is_plain = symbol in _FOLDED or (symbol in _DIVISIONS and left.known >= 0 and right.known > 0)
        if is_plain and (weak or _is_exact(dtype, left.known, right.known, number)):
            return Constant(dtype, span, check_64_bits(number), weak=weak)
    if number is not None and not compares and dtype is not i1:
        stored = round_float(number, dtype) if is_float(dtype) else wrap(int(number), dtype)
        number = check_64_bits(number) if weak else stored
    unspecified = UNKNOWN in (left.known, right.known) and None not in (left.known, right.known)
    result = Value(i1 if compares else dtype, span, UNKNOWN if unspecified else number, weak=weak)
    if result.known is None and is_integer(dtype) and not compares:
        result.bounds = bounds.wrapped(bounds.of_operation(symbol, left, right), dtype)
    emitter.nodes.append(Binary(span, symbol, left, right, result))
    return result


def _differs_on_device(symbol: str, dtype: ScalarType, left: Any, right: Any) -> bool:
    """Whether the device would not get Python's result from two plain numbers, so that it must be folded."""
    if not is_float(dtype):
        return symbol not in _MODULAR and not (fits(left, INDEX) and fits(right, INDEX))
    # In f32 it may overflow, or lose its digits to cancellation.
    wanted, found = _evaluate(symbol, left, right), _evaluate(symbol, round_float(left, f32), round_float(right, f32))
    if wanted is None or math.isnan(wanted):
        return False
    return found is None or not math.isclose(round_float(found, f32), wanted, rel_tol=_ROUNDING_ERROR)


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

"""Explicit and implicit conversions between scalar types."""

import math

from vpto_frontend import language
from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir.bounds import SIZE, as_size, between, bounds_of, limits, wrapped
from vpto_frontend.hir.emitter import Emitter
from vpto_frontend.hir.errors import SemanticError, describe
from vpto_frontend.hir.lossy import check_narrowing, check_rounding
from vpto_frontend.hir.nodes import Convert
from vpto_frontend.hir.types import Type
from vpto_frontend.hir.values import Bounds, Constant, Number, Operand, Value, constant_value, scalar_type
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, ScalarType, bit_width, i1, is_float, is_integer, wrap

_FOLDING_LIMIT = 1 << 31


def convert(emitter: Emitter, value: Value, dtype: ScalarType, span: Span) -> Value:
    """Convert `value` to `dtype`, wrapping or rounding as the device does."""
    if value.type is dtype:
        return value
    if UNKNOWN_DTYPE in (value.type, dtype):
        return emitter.hole(dtype, span, None if value.known is None else UNKNOWN)
    number = constant_value(value)
    # Fold only a number that is the same whether signed or unsigned. Other conversions stay in the IR.
    is_small = type(number) is int and 0 <= number < _FOLDING_LIMIT
    if isinstance(value, Constant) and is_small and fits(value.known, value.type, dtype):
        return Constant(dtype, span, value.known)
    if value.weak and isinstance(number, float) and is_integer(dtype) and _loses_integer_part(number, dtype):
        return Constant(dtype, span, int(number))
    result = Value(dtype, span, value.known if number is None else _as_stored(number, dtype))
    if is_integer(dtype) and isinstance(value.type, ScalarType):
        result.bounds = _converted_bounds(value, value.type, dtype)
    emitter.nodes.append(Convert(span, value, result))
    return result


def _converted_bounds(value: Value, source: ScalarType, dtype: ScalarType) -> Bounds | Absent:
    if is_integer(source):
        return wrapped(bounds_of(value), dtype)
    return (
        between(0, 1)
        if source is i1
        else Bounds(limits(dtype), SIZE.likely if bit_width(dtype) >= 32 else limits(dtype))
    )


def _loses_integer_part(number: float, dtype: ScalarType) -> bool:
    """Whether a Python float, which the device would hold as an f32, could truncate to another integer there."""
    if not math.isfinite(number) or int(number) not in language.integer_range(dtype):
        return False
    return language.round_float(number, language.f32) != number and math.isclose(number, round(number), rel_tol=1e-6)


def fits(number: Number, *types: Type) -> bool:
    """Return whether every type is an integer type whose signed range contains the number."""
    return all(
        isinstance(it, ScalarType) and is_integer(it) and int(number) in language.integer_range(language.signless(it))
        for it in types
    )


def explicit_cast(emitter: Emitter, operand: Operand, dtype: ScalarType, span: Span) -> Value:
    """Analyse a call of an element type, such as `pto.f16(x)`."""
    if language.is_storage(dtype):
        raise SemanticError("element-type", f"there are no {dtype} scalars; convert a vector with `pto.vcvt`")
    if dtype is not UNKNOWN_DTYPE and not bit_width(dtype):
        raise SemanticError("element-type", f"`{dtype}` is not an element type of the language")
    source = scalar_type(operand)
    if operand is UNKNOWN or (dtype is UNKNOWN_DTYPE and (source or type(operand) is str)):
        return emitter.hole(dtype, span, None if isinstance(operand, Value) and operand.known is None else UNKNOWN)
    if type(operand) is str:
        return Constant(dtype, span, _parse(operand, dtype), literal=True)
    if not isinstance(operand, Value) or source is None or language.is_storage(source):
        is_vector = isinstance(operand, Value) and isinstance(operand.type, language.VRegType)
        advice = "; convert a vector with `pto.vcvt`" if is_vector else ""
        message = f"`{dtype}` converts a scalar or a string, found {describe(operand)}{advice}"
        raise SemanticError("argument-type", message)
    if operand.weak and is_float(dtype):
        check_rounding(emitter, operand, dtype, span, explicit=True)
    if isinstance(operand, Constant) and (operand.literal or source is dtype):
        return Constant(dtype, span, checked_literal(operand.known, dtype), literal=operand.literal)
    if operand.weak and is_integer(dtype) and source is INDEX and constant_value(operand) is not None:
        check_narrowing(emitter, operand, dtype, span)
    return convert(emitter, operand, dtype, span)


def coerce(emitter: Emitter, value: Value, wanted: Type, span: Span) -> Value | None:
    """Convert a weakly typed number, or an index, implicitly to `wanted`. Return None if that is not allowed."""
    if value.weak and isinstance(wanted, ScalarType) and is_float(wanted):
        check_rounding(emitter, value, wanted, span)
    if value.type == wanted:
        return value
    if not isinstance(wanted, ScalarType) or not isinstance(value.type, ScalarType):
        return None
    if UNKNOWN_DTYPE in (wanted, value.type) or (value.weak and value.known is UNKNOWN):
        return emitter.hole(wanted, span, None if value.known is None else UNKNOWN)
    if value.type is INDEX and is_integer(wanted):
        if isinstance(value, Constant) and value.literal:
            checked_literal(value.known, wanted)
        check_narrowing(emitter, value, wanted, span)
        return convert(emitter, value, wanted, span)
    number = constant_value(value)
    if value.weak and number is not None and is_float(wanted):
        return Constant(wanted, value.span, float(number))
    return None


def to_index(emitter: Emitter, operand: Operand, span: Span, *, on_chip: bool = False) -> Value | None:
    """Convert an integer to an index, or return None. With `on_chip`, a `ui32` is assumed to fit in 31 bits."""
    dtype = scalar_type(operand)
    if operand is UNKNOWN:
        return emitter.hole(INDEX, span, UNKNOWN)
    if not isinstance(operand, Value) or dtype is None or not (is_integer(dtype) or dtype is UNKNOWN_DTYPE):
        return None
    if isinstance(operand, Constant) and operand.literal and dtype is not INDEX:
        return Constant(INDEX, span, operand.known)
    if on_chip and dtype is language.ui32:
        operand = convert(emitter, operand, language.i32, span)
    index = convert(emitter, operand, INDEX, span)
    if index is not operand:
        index.bounds = as_size(bounds_of(index))
    return index


def checked_literal(number: Number, dtype: ScalarType) -> Number:
    """Return a literal's value as a `dtype`, or raise an error if it is out of range."""
    if dtype is i1 or is_float(dtype):
        return bool(number) if dtype is i1 else float(number)
    limits = language.integer_range(dtype)
    if not math.isfinite(number) or int(number) not in limits:
        advice = ""
        if 0 < number < 1 << bit_width(dtype):
            advice = f'; for these bits, write `{dtype}("0x{int(number):X}")`'
        message = f"{number} does not fit in {dtype} ({limits[0]} to {limits[-1]}){advice}"
        raise SemanticError("literal-range", message, found=[number])
    return int(number)


def _as_stored(number: Number, dtype: ScalarType) -> Number | None:
    if is_float(dtype):
        return language.round_float(float(number), dtype)
    if dtype is i1:
        return bool(number)
    return wrap(int(number), dtype) if math.isfinite(number) else None


def _parse(text: str, dtype: ScalarType) -> Number:
    """Parse a hexadecimal bit pattern or, for a float type, anything that `float` accepts, such as "inf"."""
    bare = text.strip().lower()
    try:
        if not bare.startswith("0x"):
            if is_float(dtype):
                return float(bare)
            raise ValueError(text)
        bits = int(bare, 16)
    except ValueError:
        wanted = 'a number such as "inf", or bits' if is_float(dtype) else "bits"
        message = f'expected {wanted} such as "0x7F" for {dtype}, found {describe(text)}'
        raise SemanticError("literal-range", message) from None
    if bits >> bit_width(dtype):
        raise SemanticError("literal-range", f"{describe(text)} has more than the {bit_width(dtype)} bits of {dtype}")
    return language.float_from_bits(bits, dtype) if is_float(dtype) else wrap(bits, dtype)

"""Warnings for conversions that do not keep a number's value."""

import math

from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, RelatedInfo, Span
from vpto_frontend.hir.bounds import excess, limits
from vpto_frontend.hir.emitter import Emitter
from vpto_frontend.hir.values import Constant, Number, Value, constant_value
from vpto_frontend.language import ScalarType, bf16, bit_width, f16, f32, float_from_bits, largest_float, round_float

# The bits of infinities, NaN and extreme values. Nobody means these as quantities, however they are written.
_WELL_KNOWN_BITS = {
    f32: (0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00000, 0x7F7FFFFF, 0xFF7FFFFF),
    f16: (0xFC00, 0xFBFF, 0x7BFF),
    bf16: (0xFF80, 0xFF7F, 0x7F80, 0x7F7F, 0x7FC0),
}


def warn_lossy(emitter: Emitter, value: Value, message: str, span: Span, number: Number) -> None:
    related = (RelatedInfo(f"`{value.name}` comes from here", value.span),) if value.name else ()
    emitter.report(Diagnostic("lossy-conversion", message, span, "warning", related, found=(number,)))


def check_narrowing(emitter: Emitter, value: Value, dtype: ScalarType, span: Span) -> None:
    """Warn if an integer may not fit in the integer type that it is converted to."""
    number = excess(value, dtype)
    if number is None:
        return
    target = "{} ({} to {})".format(dtype, *limits(dtype))
    if constant_value(value) is not None:
        is_pattern = 0 < number < 1 << bit_width(dtype) and dtype.name != "index"
        advice = f'for these bits, write `{dtype}("0x{int(number):X}")`' if is_pattern else "use a wider type"
        message = f"{number} does not fit in {target}, and wraps; {advice}"
    else:
        subject = f"`{value.name}`" if value.name else "an index here"
        claim = "is not known to fit in" if math.isinf(number) else f"may be {int(number)}, which does not fit in"
        message = f"{subject} {claim} {target}; use a wider type, or convert it with `pto.{dtype}(...)`"
    warn_lossy(emitter, value, message, span, number)


def check_rounding(emitter: Emitter, value: Value, dtype: ScalarType, span: Span, *, explicit: bool = False) -> None:
    """Warn if a float type cannot come close to a compile-time number, or cannot hold an integer exactly."""
    number = constant_value(value)
    if number is None or not math.isfinite(number) or _check_bit_pattern(emitter, value, dtype, span, explicit):
        return
    stored = round_float(float(number), dtype)
    if math.isinf(stored):
        message = f"{number} is too large for {dtype} (at most {largest_float(dtype):.6g}), and becomes {stored}"
    elif number and not stored:
        message = f"{number} is too small for {dtype}, and becomes 0"
    elif isinstance(number, int) and stored != number and not explicit:
        message = f"{dtype} cannot hold {number}, which becomes {stored:.0f}; to round it, write `pto.{dtype}(...)`"
    else:
        return
    warn_lossy(emitter, value, message, span, number)


def _check_bit_pattern(emitter: Emitter, value: Value, dtype: ScalarType, span: Span, explicit: bool) -> bool:
    """Warn of an integer that was meant as the bits of a float."""
    number, width = value.known, bit_width(dtype)
    if type(number) is not int or not value.weak or not 0 < number < 1 << width:
        return False
    digits = value.hex_digits if isinstance(value, Constant) else 0
    # A shorter literal, such as 0xFF, would be a subnormal number's bits.
    if number not in _WELL_KNOWN_BITS[dtype] and digits != width // 4:
        return False
    bits = f"0x{number:0{width // 4}X}"
    message = (
        f"the integer {bits} becomes the {dtype} {round_float(float(number), dtype)}; "
        f'for the {dtype} with these bits, {float_from_bits(number, dtype):.6g}, write `pto.{dtype}("{bits}")`'
    )
    is_argument = explicit and isinstance(value, Constant) and value.literal
    fixes = (Fix(f'Write `"{bits}"`', (Edit(value.span, f'"{bits}"'),)),) if is_argument else ()
    emitter.report(Diagnostic("integer-as-float-bits", message, span, "warning", fixes=fixes, found=(number,)))
    return True

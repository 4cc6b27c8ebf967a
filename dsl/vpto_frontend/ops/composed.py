"""Ops that have no instruction, implemented in the language itself.

Python never runs this file: analysis parses it, and inlines a function at each call.
"""

from typing import Any

pto: Any = None


def vmov(vec: Any, mask: Any) -> Any:
    return pto.vor(vec, vec, mask)


def vrec(vec: Any, mask: Any) -> Any:
    return pto.vdiv(pto.vbr(vec.element_type(1)), vec, mask)


def vrsqrt(vec: Any, mask: Any) -> Any:
    return pto.vrec(pto.vsqrt(vec, mask), mask)


def vaddrelu(lhs: Any, rhs: Any, mask: Any) -> Any:
    return pto.vmaxs(pto.vadd(lhs, rhs, mask), 0, mask)


def vsubrelu(lhs: Any, rhs: Any, mask: Any) -> Any:
    return pto.vmaxs(pto.vsub(lhs, rhs, mask), 0, mask)


def vaxpy(alpha: Any, x: Any, y: Any, mask: Any) -> Any:
    return pto.vmula(y, alpha, x, mask)


def vperm(vec: Any, indices: Any, mask: Any) -> Any:
    return pto.vmov(pto.vselr(vec, indices), mask)


def vsldb(buf: Any, control: Any, mask: Any) -> Any:
    return pto.vsldb(buf, pto.i16(control >> 16), pto.i16(control & 0xFFFF), mask)


def vgather2(buf: Any, offsets: Any, count: Any) -> Any:
    return pto.vgather2(buf, offsets, pto.make_mask(offsets.element_type, count)[0])


def vgatherb(buf: Any, offsets: Any) -> Any:
    return pto.vgatherb(buf, offsets, pto.pset_b32(pto.PAT.ALL))


def vscatter(vec: Any, buf: Any, offsets: Any, count: Any) -> Any:
    pto.vscatter(vec, buf, offsets, pto.make_mask(offsets.element_type, count)[0])


def bits_of(vec: Any) -> Any:
    return 8 * pto.bytewidth(vec.element_type)


def as_unsigned(vec: Any) -> Any:
    return vec.astype((pto.ui8, pto.ui16, None, pto.ui32)[pto.bytewidth(vec.element_type) - 1])


def is_unsigned(vec: Any) -> Any:
    return vec.element_type in (pto.ui8, pto.ui16, pto.ui32)


def vbcnt(vec: Any, mask: Any) -> Any:
    # Sums of neighbouring bits, then of pairs, nibbles and bytes.
    bits = bits_of(vec)
    ones = (1 << bits) - 1
    count = as_unsigned(vec)
    count = pto.vsub(count, pto.vands(pto.vshrs(count, 1, mask), ones // 3, mask), mask)
    count = pto.vadd(pto.vands(count, ones // 5, mask), pto.vands(pto.vshrs(count, 2, mask), ones // 5, mask), mask)
    count = pto.vands(pto.vadd(count, pto.vshrs(count, 4, mask), mask), ones // 17, mask)
    if pto.constexpr(bits > 8):
        count = pto.vadd(count, pto.vshrs(count, 8, mask), mask)
    if pto.constexpr(bits > 16):
        count = pto.vadd(count, pto.vshrs(count, 16, mask), mask)
    return pto.vands(count, 63, mask).astype(vec.element_type)


def vcls(vec: Any, mask: Any) -> Any:
    # The highest bit that differs from the bit below it ends the run. Copy it to all lower bits, and count the zeros.
    word = as_unsigned(vec)
    changes = pto.vors(pto.vxor(word, pto.vshls(word, 1, mask), mask), 1, mask)
    for power in range(3 + pto.bytewidth(vec.element_type) // 2):
        changes = pto.vor(changes, pto.vshrs(changes, pto.i16(1) << pto.i16(power), mask), mask)
    return pto.vbcnt(pto.vnot(changes, mask), mask).astype(vec.element_type)


def long_division(dividend: Any, divisor: Any, mask: Any) -> Any:
    """Unsigned shift-and-subtract division. The dividend is shifted out of `quotient` as the result is shifted in."""
    bits = bits_of(dividend)
    quotient = dividend
    remainder = pto.vbr(dividend.element_type(0))
    for _ in range(bits):
        remainder = pto.vor(pto.vshls(remainder, 1, mask), pto.vshrs(quotient, bits - 1, mask), mask)
        fits = pto.vcmp(remainder, divisor, mask, pto.CmpMode.GE)
        remainder = pto.vsel(pto.vsub(remainder, divisor, mask), remainder, fits)
        quotient = pto.vshls(quotient, 1, mask)
        quotient = pto.vsel(pto.vadds(quotient, 1, mask), quotient, fits)
    return quotient, remainder


def negated_where(vec: Any, where: Any) -> Any:
    return pto.vsel(pto.vsub(pto.vbr(vec.element_type(0)), vec, where), vec, where)


def divide_magnitudes(lhs: Any, rhs: Any, mask: Any) -> Any:
    """Return the quotient, the remainder, and masks of the negative dividends and of the differing signs."""
    lhs_negative = pto.vcmps(lhs, 0, mask, pto.CmpMode.LT)
    rhs_negative = pto.vcmps(rhs, 0, mask, pto.CmpMode.LT)
    dividend, divisor = as_unsigned(negated_where(lhs, lhs_negative)), as_unsigned(negated_where(rhs, rhs_negative))
    quotient, remainder = long_division(dividend, divisor, mask)
    return (
        quotient.astype(lhs.element_type),
        remainder.astype(lhs.element_type),
        lhs_negative,
        pto.pxor(lhs_negative, rhs_negative, mask),
    )


def ones_where_zero(result: Any, divisor: Any, mask: Any) -> Any:
    by_zero = pto.vcmps(divisor, 0, mask, pto.CmpMode.EQ)
    return pto.vsel(pto.vnot(divisor, by_zero), result, by_zero)


def vdiv(lhs: Any, rhs: Any, mask: Any) -> Any:
    if pto.constexpr(is_unsigned(lhs)):
        return long_division(lhs, rhs, mask)[0]
    quotient, _, _, signs_differ = divide_magnitudes(lhs, rhs, mask)
    return ones_where_zero(negated_where(quotient, signs_differ), rhs, mask)


def vmod(lhs: Any, rhs: Any, mask: Any) -> Any:
    if pto.constexpr(is_unsigned(lhs)):
        return ones_where_zero(long_division(lhs, rhs, mask)[1], rhs, mask)
    _, remainder, lhs_negative, signs_differ = divide_magnitudes(lhs, rhs, mask)
    remainder = negated_where(remainder, lhs_negative)
    wraps = pto.vcmps(remainder, 0, signs_differ, pto.CmpMode.NE)
    return ones_where_zero(pto.vsel(pto.vadd(remainder, rhs, wraps), remainder, wraps), rhs, mask)

"""Converts Python numbers to and from the device's representation."""

import math
import struct

from vpto_frontend.language.dtypes import ScalarType, bf16, bit_width, f16, f32, integer_range

# Significant bits, and the largest exponent.
_FORMATS = {f16: (11, 15), bf16: (8, 127), f32: (24, 127)}


def wrap(value: int, dtype: ScalarType) -> int:
    """`value` modulo the width of an integer type."""
    lowest = integer_range(dtype).start
    return (value - lowest) % (1 << bit_width(dtype)) + lowest


def largest_float(dtype: ScalarType) -> float:
    precision, top = _FORMATS[dtype]
    return math.ldexp((1 << precision) - 1, top - precision + 1)


def round_float(value: float, dtype: ScalarType) -> float:
    """The nearest value of a float type, ties to even."""
    if value == 0 or not math.isfinite(value):
        return value
    precision, top = _FORMATS[dtype]
    last_place = min(max(math.frexp(value)[1], 2 - top), top + 2) - precision
    rounded = math.ldexp(min(round(math.ldexp(abs(value), -last_place)), 1 << precision), last_place)
    return math.copysign(rounded if rounded <= largest_float(dtype) else math.inf, value)


def float_bits(value: float, dtype: ScalarType) -> int:
    value = abs(value) if math.isnan(value) else round_float(value, dtype)
    packed = struct.pack(">e" if dtype is f16 else ">f", value)
    return int.from_bytes(packed[: bit_width(dtype) // 8])


def float_from_bits(bits: int, dtype: ScalarType) -> float:
    packed = bits.to_bytes(bit_width(dtype) // 8)
    return float(struct.unpack(">e", packed)[0] if dtype is f16 else struct.unpack(">f", packed.ljust(4, b"\0"))[0])

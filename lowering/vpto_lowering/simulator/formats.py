"""The NumPy representation of each element type, and the conversions that arguments and hovers need."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class _FloatFormat(NamedTuple):
    fraction_bits: int
    min_exponent: int
    largest: float
    dtype_name: str


_FLOATS = {
    "f64": _FloatFormat(52, -1022, (2 - 2**-52) * 2.0**1023, "float64"),
    "f32": _FloatFormat(23, -126, (2 - 2**-23) * 2.0**127, "float32"),
    "f16": _FloatFormat(10, -14, 65504.0, "float16"),
    "bf16": _FloatFormat(7, -126, (2 - 2**-7) * 2.0**127, "bfloat16"),
    "f8e4m3": _FloatFormat(3, -6, 448.0, "float8_e4m3fn"),
    "f8e5m2": _FloatFormat(2, -14, 57344.0, "float8_e5m2"),
}
# The element types whose arrays have a dtype of `ml_dtypes`.
NOT_IN_NUMPY = ("bf16", "f8e4m3", "f8e5m2")
# These pack two numbers into a byte, the first in the low four bits.
PAIRED = ("f4e1m2x2", "f4e2m1x2")
# Registers and memories store these as raw bytes.
ENCODED = ("f8e4m3", "f8e5m2", "f8e8m0", "hif8", *PAIRED)

_DTYPE_NAMES = {
    **{f"{sign}{bits}": f"int{bits}" for bits in (8, 16, 32, 64) for sign in ("i", "si")},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{name: info.dtype_name for name, info in _FLOATS.items()},
    **dict.fromkeys(ENCODED, "uint8"),
    "index": "int64",
    "i1": "bool",
}


@cache
def dtype_named(name: str) -> np.dtype[Any]:
    """Return a dtype of NumPy or of `ml_dtypes`. Raises `TypeError` if there is none."""
    if name == "bool" or hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes  # This takes longer than most runs, and few kernels need it.

    return np.dtype(getattr(ml_dtypes, name, name))


class _StoredDtypes(Mapping[str, np.dtype[Any]]):
    """The dtype in which registers and memories store each element type. It is looked up on demand."""

    def __getitem__(self, element: str) -> np.dtype[Any]:
        return dtype_named(_DTYPE_NAMES[element])

    def __contains__(self, element: object) -> bool:
        return element in _DTYPE_NAMES

    def __iter__(self) -> Iterator[str]:
        return iter(_DTYPE_NAMES)

    def __len__(self) -> int:
        return len(_DTYPE_NAMES)


DTYPES = _StoredDtypes()
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def is_integer(element: str) -> bool:
    return element.startswith(("i", "si", "ui"))


def array_dtype(element: str) -> np.dtype[Any]:
    """Return the dtype that a caller's array must have for this element type."""
    return dtype_named(_FLOATS[element].dtype_name) if element in _FLOATS else DTYPES[element]


def largest(element: str) -> float:
    return _FLOATS[element].largest if element in _FLOATS else float(_sorted_magnitudes(element)[0][-1])


def decode(data: Array, element: str) -> Array:
    """Convert floats to float64. A packed 4-bit type yields two numbers for each byte."""
    if element in PAIRED:
        return _decode_table(element)[_split_pairs(data)]
    if element in ENCODED:
        return _decode_table(element)[data]
    return data.astype(np.float64)


def _split_pairs(data: Array) -> Array:
    return np.stack([data & 15, data >> 4], axis=-1).reshape(*data.shape[:-1], -1)


def _join_pairs(nibbles: Array) -> Array:
    packed: Array = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
    return packed


def encode_float(values: Array, element: str) -> Array:
    """Round float64 values to the nearest of a float type, with ties to even."""
    if element not in _FLOATS:
        codes = _nearest_codes(values, element)
        return _join_pairs(codes) if element in PAIRED else codes
    info = _FLOATS[element]
    if element not in ("f32", "f16"):
        # Round here, since a cast to the other types could round twice.
        exponent = np.maximum(np.frexp(values)[1] - 1, info.min_exponent) - info.fraction_bits
        values = np.where(np.isfinite(values), np.ldexp(np.rint(np.ldexp(values, -exponent)), exponent), values)
    return values.astype(array_dtype(element)).view(DTYPES[element])


def _hif8(code: int) -> float:
    """Decode HiF8: a sign, a prefix that gives the exponent's width, a sign-magnitude exponent, and a fraction."""
    sign, bits = (-1 if code & 0x80 else 1), format(code & 0x7F, "07b")
    if code & 0x7F in (0, 0x6F):
        return sign * np.inf if code & 0x7F else np.nan if code else 0.0
    for prefix, width in (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0)):
        if bits.startswith(prefix):
            exponent, fraction = bits[len(prefix) :][:width], bits[len(prefix) + width :]
            power = int("1" + exponent[1:], 2) * (-1 if exponent[0] == "1" else 1) if width else 0
            return float(sign * int("1" + fraction, 2) * 2.0 ** (power - len(fraction)))
    return float(sign * 2.0 ** (int(bits, 2) - 23))


@cache
def _decode_table(element: str) -> Array:
    """Return the value of each bit pattern."""
    if element == "hif8":
        return np.array([_hif8(code) for code in range(256)])
    if element == "f4e1m2x2":
        return np.concatenate([np.arange(8) / 4, np.arange(8) / -4])
    known = {"f4e2m1x2": (16, "float4_e2m1fn"), "f8e8m0": (256, "float8_e8m0fnu")}
    count, name = known.get(element) or (256, _FLOATS[element].dtype_name)
    with np.errstate(invalid="ignore"):
        return np.array(np.arange(count, dtype=np.uint8).view(dtype_named(name)), np.float64)


@cache
def _sorted_magnitudes(element: str) -> tuple[Array, Array]:
    """Return the finite magnitudes of a table-decoded type in ascending order, and their bit patterns."""
    positive = _decode_table(element)[: len(_decode_table(element)) // 2]
    codes = np.argsort(positive)[: np.isfinite(positive).sum()]
    return positive[codes], codes.astype(np.uint8)


def _nearest_codes(values: Array, element: str) -> Array:
    magnitudes, codes = _sorted_magnitudes(element)
    if element == "hif8":
        # HiF8's infinity is encoded where the next number after the largest would be.
        magnitudes, codes = np.append(magnitudes, 1.5 * magnitudes[-1]), np.append(codes, np.uint8(0x6F))
    rank = np.interp(np.abs(np.nan_to_num(values)), magnitudes, np.arange(len(codes)))
    result: Array = codes[np.rint(rank).astype(np.intp)]
    if element == "hif8":
        negative = np.signbit(values) & (result != 0) | np.isnan(values)
        return np.where(negative, result | 0x80, result)
    return np.where(np.signbit(values) & ~np.isnan(values), result | 8, result)

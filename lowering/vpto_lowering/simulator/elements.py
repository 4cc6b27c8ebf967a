"""Reads the elements of any array as numbers, formats them, and compares them within a tolerance."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vpto_frontend.language import bf16, round_float
from vpto_lowering.simulator.formats import ENCODED, PAIRED, Array, array_dtype, decode

# Large arrays are processed in chunks of this many elements, so that the temporaries stay in the CPU's cache.
CHUNK = 1 << 16
# Larger whole numbers are shown with an exponent.
_LARGEST_IN_FULL = 1e9


class Tolerance(NamedTuple):
    """An element matches if `abs(actual - expected) <= atol + rtol * abs(expected)`."""

    rtol: float = 0
    atol: float = 0

    def __str__(self) -> str:
        return f"within rtol {self.rtol:g} and atol {self.atol:g}" if any(self) else "exactly"


# One or two units in the last place of the narrow types, and room for a long sum's rounding in the wide ones.
_DEFAULT_RTOL = {"f64": 1e-7, "f32": 1e-5, "f16": 2e-3, "bf16": 1.6e-2, "f8e4m3": 0.125, "f8e5m2": 0.25, "hif8": 0.125}
# The spacing of the smallest numbers, below which `atol` would demand more than the type can give.
_LEAST_ATOL = {"f32": 2e-45, "f16": 6e-8, "bf16": 1e-40, "f8e4m3": 0.002, "f8e5m2": 2e-5, "hif8": 1e-5}


def tolerance_for(
    element: str, rtol: float | None = None, atol: float | None = None, expected: Array | None = None
) -> Tolerance:
    """Fill in the defaults for an element type and the whole of an expected array. Other types are compared exactly.

    Where terms cancel, the error is relative to the terms and not to the result. So `atol` follows the array's typical
    magnitude, but only below 1: an array that is mostly a huge filler must not hide errors in its other elements.
    """
    default = _DEFAULT_RTOL.get(element, 0)
    if atol is None:
        # 8-bit floats store results that were computed in a wider type.
        scale = 0 if element in ENCODED or not default else min(_typical_magnitude(expected, element), 1)
        atol = max(float(f"{default * scale:.2g}"), _LEAST_ATOL.get(element, 0))
    return Tolerance(default if rtol is None else rtol, atol)


def _typical_magnitude(array: Array | None, element: str) -> float:
    """Return the median magnitude of the finite, non-zero elements in a sample, or else 1."""
    if array is None:
        return 1
    # An odd step visits every column, if their number is a power of two.
    magnitudes = np.abs(as_numbers(array.flat[:: array.size // CHUNK | 1], element), dtype=np.float64)
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    return float(np.median(magnitudes)) if magnitudes.size else 1


def as_numbers(array: Array, element: str) -> Array:
    """Return the values in a type that NumPy computes with quickly. Raw bytes are read as `element`.

    A pair of 4-bit floats stays one byte.
    """
    is_raw = array.dtype.type is np.void
    if element in ENCODED and (is_raw or array.dtype in (np.uint8, array_dtype(element))):
        codes = array.view(np.uint8)
        if element in PAIRED:
            return codes
        return np.asarray(decode(np.arange(256), element).astype(np.float32).take(codes))
    if is_raw:
        array = array.view(array_dtype(element))
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    return array.astype(np.float32) if array.dtype.kind not in "iu" and array.itemsize < 4 else array


def format_elements(array: Array, element: str) -> list[str]:
    """Return each element, in row-major order, with enough digits to tell it from the other values of its type."""
    flat = array.ravel()
    numbers = as_numbers(flat, element)
    if numbers.dtype.kind != "f":
        return list(map(str, numbers.tolist()))
    is_narrow = flat.itemsize < 4 and flat.dtype.type is not np.float16
    return [
        f"{number:.0f}"
        if abs(number) < _LARGEST_IN_FULL and float(number).is_integer()
        else _format_narrow(number, element)
        if is_narrow
        else str(stored)
        for number, stored in zip(numbers.tolist(), flat, strict=True)
    ]


def _format_narrow(number: float, element: str) -> str:
    """Four digits suffice. An 8-bit float keeps them all, because the shortest text may be far from its value."""
    shorter = (f"{number:.{digits}g}" for digits in (1, 2, 3) if element == "bf16")
    return next((text for text in shorter if round_float(float(text), bf16) == number), f"{number:.4g}")


def format_index(name: str, index: Sequence[int]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if len(index) else name


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, size, CHUNK))


def absolute_errors(actual: Array, expected: Array) -> Array:
    """Return how far apart numbers are: 0 for two NaNs or equal infinities, and infinity if only one is finite."""
    if actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
        # float64 cannot hold a 64-bit integer, but holds the differences of its halves.
        (high, low), (other_high, other_low) = _halves(actual), _halves(expected)
        return np.asarray(np.abs((high - other_high) * 2.0**32 + (low - other_low)))
    with np.errstate(all="ignore"):
        errors: Array = np.subtract(actual, expected, dtype=np.float64)
        np.abs(errors, out=errors)
        if (unordered := np.isnan(errors)).any():
            same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
            errors[unordered] = np.where(same[unordered], 0, np.inf)
    return errors


def find_mismatches(actual: Array, expected: Array, element: str, tolerance: Tolerance) -> Array:
    """Return a boolean array of the elements that are not within the tolerance. NaN matches NaN."""
    flat, reference = actual.ravel(), expected.ravel()
    found = np.zeros(flat.size, np.bool_)
    for part in chunks(flat.size):
        ours, theirs = as_numbers(flat[part], element), as_numbers(reference[part], element)
        if ours.dtype == theirs.dtype and (ours == theirs).all():
            continue
        errors = absolute_errors(ours, theirs)
        with np.errstate(all="ignore"):
            allowed = np.abs(theirs, dtype=np.float64)
            allowed *= tolerance.rtol
            allowed += tolerance.atol
        # An expected infinity would allow any error.
        found[part] = (errors > allowed) | (errors == np.inf)
    return found.reshape(actual.shape)


def _halves(integers: Array) -> tuple[Array, Array]:
    wide = integers.astype(np.uint64 if integers.dtype.kind == "u" else np.int64)
    return (wide >> 32).astype(np.int64), (wide & 0xFFFFFFFF).astype(np.int64)

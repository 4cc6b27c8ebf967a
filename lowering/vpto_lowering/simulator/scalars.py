"""Scalar values: integers are signed Python ints, and floats are NumPy scalars."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import UNSIGNED, is_integer
from vpto_lowering.simulator.program import Type


def bit_width(type_: Type) -> int:
    return 1 if type_.element == "i1" else 8 * type_.size


def wrapping(type_: Type) -> Callable[[int], int]:
    """Return a function that wraps an integer to the type's width, as a signed number."""
    half = 1 << bit_width(type_) - 1
    ones = 2 * half - 1
    return lambda value: (value + half & ones) - half


def scalar_of(element: Any, type_: Type) -> Any:
    """Convert an array element to a scalar value."""
    return wrapping(type_)(int(element)) if is_integer(type_.element) else element


def as_element(scalar: Any, dtype: np.dtype[Any]) -> Any:
    """Convert a scalar value to an array element. An integer is truncated to its low bits."""
    if type(scalar) is int:
        return UNSIGNED[dtype.itemsize].type(scalar & (1 << 8 * dtype.itemsize) - 1).view(dtype)
    return scalar


def bytes_of(scalar: Any, type_: Type) -> bytes:
    return np.array([as_element(scalar, type_.dtype)], type_.dtype).tobytes()

"""Validates scalar and mask arguments, draws those that are omitted, and encodes them for the engine."""

import math
import sys
from typing import Any

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import (
    DTYPES,
    ENCODED,
    PAIRED,
    Array,
    array_dtype,
    decode,
    encode_float,
    is_integer,
    largest,
)
from vpto_lowering.simulator.parameters import ArgumentError, ParameterSpec, bad_argument, can_hold
from vpto_native.simulation import Argument

# Small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (1, 9)
_RANDOM_FLOATS = (0.5, 2)


def draw_value(parameter: ParameterSpec, generator: np.random.Generator) -> Any:
    element = parameter.element
    if parameter.kind == "other":
        return None
    if parameter.kind == "mask":
        return generator.random(VREG_BYTES // DTYPES[element].itemsize) < 0.5
    if is_integer(element):
        sample = int(generator.integers(*_RANDOM_INTEGERS))
        return sample % 2 if element == "i1" else sample
    rounded = _round(generator.uniform(*_RANDOM_FLOATS), element)
    return (decode(rounded, element) if element in ENCODED else rounded)[0]


def encode_value(parameter: ParameterSpec, value: object) -> Argument:
    element = parameter.element
    if parameter.kind == "other":
        # The kernel still runs, until it uses this parameter.
        if value is not None:
            raise ArgumentError(f"`{parameter.name}` has type `{element}`, which the simulator does not support")
        return Argument()
    if parameter.kind == "mask":
        return _mask(parameter, value)
    if isinstance(value, np.ndarray) and not value.ndim:
        is_raw = value.dtype.kind == "V" and can_hold(value.dtype, element)
        value = (value.view(array_dtype(element)) if is_raw else value)[()]
    number = value.item() if isinstance(value, np.generic) else value
    return Argument(_integer(parameter, number) if is_integer(element) else _float(parameter, number))


def integer_range(element: str) -> tuple[int, int]:
    return (0, 1) if element == "i1" else (int(np.iinfo(DTYPES[element]).min), int(np.iinfo(DTYPES[element]).max))


def _integer(parameter: ParameterSpec, number: object) -> int:
    low, high = integer_range(parameter.element)
    if not isinstance(number, int) or not low <= number <= high:
        expected = f"one integer from {low} to {high} for an `{parameter.element}` scalar"
        raise bad_argument(parameter.name, expected, number)
    # The engine holds every integer sign-extended.
    count = high - low + 1
    return (number + count // 2) % count - count // 2


def _float(parameter: ParameterSpec, number: object) -> int:
    element = parameter.element
    if not isinstance(number, int | float) or math.inf > abs(number) > sys.float_info.max:
        raise bad_argument(parameter.name, f"one number for an `{element}` scalar", number)
    with np.errstate(all="ignore"):
        rounded = _round(float(number), element)
        if math.isfinite(number) and not np.isfinite(decode(rounded, element)).all():
            limit = largest(element)
            expected = f"a number from {-limit:g} to {limit:g} for an `{element}` scalar"
            raise bad_argument(parameter.name, expected, number)
    return int.from_bytes(rounded.tobytes(), sys.byteorder, signed=rounded.itemsize == 8)


def _round(number: float, element: str) -> Array:
    """Return an array of one element. A pair of 4-bit floats holds the number twice."""
    return encode_float(np.full(2 if element in PAIRED else 1, number), element)


def _mask(parameter: ParameterSpec, value: object) -> Argument:
    step = DTYPES[parameter.element].itemsize
    if not isinstance(value, np.ndarray) or value.dtype != np.bool_ or value.shape != (VREG_BYTES // step,):
        raise bad_argument(parameter.name, f"an array of {VREG_BYTES // step} bools for a mask", value)
    bits = np.zeros(VREG_BYTES, np.uint8)
    bits[::step] = value
    return Argument(mask=bits.tobytes())

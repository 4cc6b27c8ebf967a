"""Checking a caller's arrays and numbers, and making up those that are left out."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.formats import (
    DTYPES,
    Array,
    array_dtype,
    decode,
    encode_float,
    is_integer,
    largest,
)
from vpto_lowering.simulator.parameters import ArgumentError, Parameter, holds, refuse
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.registers import Mask, Vector
from vpto_lowering.simulator.scalars import wrapping

# Of a tile, or of an array that was left out.
_MOST_ELEMENTS = 1 << 24
_USUAL_SHAPE = (16, 64)
# Small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (1, 9)
_RANDOM_FLOATS = (0.5, 2)


def bind(
    parameters: Sequence[Parameter], given: Mapping[str, object], stated: Mapping[str, Any], core: Core, seed: int
) -> dict[str, Any]:
    """For each parameter, a `BoundArray` or a value. `stated` has shapes and numbers for those that are left out."""
    arrays = {
        each: _checked(each, given[each.name])
        for each in parameters
        if each.kind not in _VALUES and given.get(each.name) is not None
    }
    bound: dict[str, Any] = {}
    for number, parameter in enumerate(parameters):
        name = parameter.name
        if parameter.kind in _VALUES:
            value = stated.get(name) if given.get(name) is None else given[name]
            bound[name] = _VALUES[parameter.kind](parameter, value, np.random.default_rng((seed, number)))
        elif (array := arrays.get(parameter)) is None:
            shape = tuple(stated.get(name, ())) or _likely_shape(parameter, parameters, arrays)
            bound[name] = _made_up(parameter, shape, arrays, core)
            bound[name].randomise_when_read((seed, number))
        elif (first := _first_given(array, parameter, arrays)) != name:
            bound[name] = bound[first]  # One array given twice is one piece of memory.
        else:
            bound[name] = BoundArray(parameter, array, array.shape, _extents(parameter, array.shape), core)
    return bound


def _first_given(array: Array, parameter: Parameter, arrays: Mapping[Parameter, Array]) -> str:
    return next(other.name for other, each in arrays.items() if each is array and other.is_like(parameter))


def _made_up(parameter: Parameter, shape: tuple[int, ...], arrays: Mapping[Parameter, Array], core: Core) -> BoundArray:
    _require_room(parameter.name, parameter.shape if parameter.kind == "tile" else shape)
    # As much of a tile is valid as of one like it that is given.
    valid = next((array.shape for other, array in arrays.items() if _is_same_tile(other, parameter)), shape)
    return BoundArray(parameter, None, shape, _extents(parameter, valid), core)


def _checked(parameter: Parameter, value: object) -> Array:
    if not isinstance(value, np.ndarray) or not holds(value.dtype, parameter.element):
        expected = f"an array of {array_dtype(parameter.element)} for `{parameter.element}` elements"
        raise refuse(parameter.name, expected, value)
    if parameter.kind == "tile":
        _check_tile(parameter, value)
    elif parameter.kind == "view":
        _check_view(parameter, value)
    return value


def _check_tile(tile: Parameter, array: Array) -> None:
    _require_room(tile.name, tile.shape)
    sizes = tile.as_tile(array.shape)
    axes = zip(sizes, tile.shape, tile.valid_shape, strict=False)
    if len(sizes) != 2 or not all(size == full or (valid is None and size < full) for size, full, valid in axes):
        dynamic = [axis for axis, valid in zip(("rows", "columns"), tile.valid_shape, strict=True) if valid is None]
        fewer = f", or fewer {' or '.join(dynamic)}" if dynamic else ""
        raise refuse(tile.name, f"the shape {tile.shape}{fewer}", array)


def _check_view(view: Parameter, array: Array) -> None:
    axes = zip(_extents(view, array.shape), view.shape, strict=False)
    if array.ndim > len(view.shape) or any(full not in (None, size) for size, full in axes):
        expected = f"the shape {view.shape}" if any(view.shape) else f"at most {len(view.shape)} dimensions"
        raise refuse(view.name, expected, array)


def _require_room(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MOST_ELEMENTS:
        raise ArgumentError(f"`{name}` has more than the {_MOST_ELEMENTS:,} elements that the simulator makes room for")


def _is_same_tile(one: Parameter, other: Parameter) -> bool:
    return one.kind == other.kind == "tile" and (one.shape, one.valid_shape) == (other.shape, other.valid_shape)


def _extents(parameter: Parameter, shape: tuple[int, ...]) -> tuple[int, ...]:
    """What the kernel sees of an array of this shape."""
    if parameter.kind != "tile":
        return (1,) * (len(parameter.shape) - len(shape)) + shape
    pairs = zip(parameter.valid_shape, parameter.as_tile(shape), strict=True)
    return tuple(size if valid is None else valid for valid, size in pairs)


def _likely_shape(
    parameter: Parameter, parameters: Sequence[Parameter], arrays: Mapping[Parameter, Array]
) -> tuple[int, ...]:
    if parameter.kind == "pointer":
        return (0,)
    if all(parameter.shape):
        return parameter.shape
    views = [array.shape for each, array in arrays.items() if each.kind == "view"]
    tiles = [each.shape for each in parameters if each.kind == "tile"]
    return (*views, *tiles, _USUAL_SHAPE)[0][-len(parameter.shape) :]


def _scalar(parameter: Parameter, value: object, generator: np.random.Generator) -> Any:
    element = parameter.element
    if isinstance(value, np.ndarray) and not value.ndim:
        is_raw = value.dtype.kind == "V" and holds(value.dtype, element)
        value = (value.view(array_dtype(element)) if is_raw else value)[()]
    number = value.item() if isinstance(value, np.generic) else value
    if not is_integer(element):
        return _float(parameter, generator.uniform(*_RANDOM_FLOATS) if number is None else number)
    if number is None:
        drawn = int(generator.integers(*_RANDOM_INTEGERS))
        number = drawn % 2 if element == "i1" else drawn
    return _integer(parameter, number)


def _integer(parameter: Parameter, number: object) -> int:
    element = parameter.element
    least, most = (0, 1) if element == "i1" else (np.iinfo(DTYPES[element]).min, np.iinfo(DTYPES[element]).max)
    if not isinstance(number, int) or not least <= number <= most:
        raise refuse(parameter.name, f"one integer from {least} to {most} for an `{element}` scalar", number)
    return wrapping(Type("scalar", element))(int(number))


def _float(parameter: Parameter, number: object) -> Any:
    element = parameter.element
    if not isinstance(number, int | float) or math.inf > abs(number) > sys.float_info.max:
        raise refuse(parameter.name, f"one number for an `{element}` scalar", number)
    with np.errstate(all="ignore"):
        rounded = encode_float(np.array([float(number)]), element)
        if math.isfinite(number) and not np.isfinite(decode(rounded, element)).all():
            limit = largest(element)
            raise refuse(parameter.name, f"a number from {-limit:g} to {limit:g} for an `{element}` scalar", number)
    return rounded[0]


def _mask(parameter: Parameter, value: object, generator: np.random.Generator) -> Mask:
    lanes = Type("mask", parameter.element).lanes
    value = generator.random(lanes) < 0.5 if value is None else value
    if not isinstance(value, np.ndarray) or value.dtype != np.bool_ or value.shape != (lanes,):
        raise refuse(parameter.name, f"an array of {lanes} bools for a mask", value)
    return Mask.of(Vector(value))


def _other(parameter: Parameter, value: object, _: np.random.Generator) -> None:
    """No simulated op takes such a value, so the kernel runs for as long as it does not use it."""
    if value is not None:
        raise ArgumentError(f"`{parameter.name}` is a `{parameter.element}`, which the simulator cannot pass")


_VALUES: dict[str, Callable[[Parameter, object, np.random.Generator], Any]] = {
    "scalar": _scalar,
    "mask": _mask,
    "other": _other,
}

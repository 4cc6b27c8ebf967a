"""Validates the caller's arrays and scalars, and generates values for the arguments that are omitted."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.formats import DTYPES, Array, array_dtype, decode, encode_float, is_integer, largest
from vpto_lowering.simulator.parameters import ArgumentError, ParameterSpec, bad_argument, can_hold
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.registers import Mask, Vector
from vpto_lowering.simulator.scalars import wrapping

# The size limit for a tile, and for an array that the simulator generates.
_MAX_ELEMENTS = 1 << 24
_DEFAULT_SHAPE = (16, 64)
# Small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (1, 9)
_RANDOM_FLOATS = (0.5, 2)


def bind(
    parameters: Sequence[ParameterSpec], given: Mapping[str, object], declared: Mapping[str, Any], core: Core, seed: int
) -> dict[str, Any]:
    """Map each parameter to a `BoundArray` or a value. `declared` gives shapes and values for omitted arguments."""
    arrays = {
        each: _check_array(each, given[each.name])
        for each in parameters
        if each.kind not in _VALUE_BINDERS and given.get(each.name) is not None
    }
    bound: dict[str, Any] = {}
    for number, parameter in enumerate(parameters):
        name = parameter.name
        if parameter.kind in _VALUE_BINDERS:
            value = declared.get(name) if given.get(name) is None else given[name]
            bound[name] = _VALUE_BINDERS[parameter.kind](parameter, value, np.random.default_rng((seed, number)))
        elif (array := arrays.get(parameter)) is None:
            shape = tuple(declared.get(name, ())) or _default_shape(parameter, parameters, arrays)
            bound[name] = _generate_array(parameter, shape, arrays, core)
            bound[name].randomise_when_read((seed, number))
        elif (first := _first_alias(array, parameter, arrays)) != name:
            bound[name] = bound[first]  # An array that is passed twice aliases itself.
        else:
            bound[name] = BoundArray(parameter, array, array.shape, _extents(parameter, array.shape), core)
    return bound


def _first_alias(array: Array, parameter: ParameterSpec, arrays: Mapping[ParameterSpec, Array]) -> str:
    return next(other.name for other, each in arrays.items() if each is array and other.same_type_as(parameter))


def _generate_array(
    parameter: ParameterSpec, shape: tuple[int, ...], arrays: Mapping[ParameterSpec, Array], core: Core
) -> BoundArray:
    _check_size(parameter.name, parameter.shape if parameter.kind == "tile" else shape)
    # An omitted tile takes its valid shape from a given tile with the same declared shapes.
    valid = next((array.shape for other, array in arrays.items() if _is_same_tile(other, parameter)), shape)
    return BoundArray(parameter, None, shape, _extents(parameter, valid), core)


def _check_array(parameter: ParameterSpec, value: object) -> Array:
    if not isinstance(value, np.ndarray) or not can_hold(value.dtype, parameter.element):
        expected = f"an array of {array_dtype(parameter.element)} for `{parameter.element}` elements"
        raise bad_argument(parameter.name, expected, value)
    if parameter.kind == "tile":
        _check_tile(parameter, value)
    elif parameter.kind == "view":
        _check_view(parameter, value)
    return value


def _check_tile(tile: ParameterSpec, array: Array) -> None:
    _check_size(tile.name, tile.shape)
    sizes = tile.as_tile(array.shape)
    axes = zip(sizes, tile.shape, tile.valid_shape, strict=False)
    if len(sizes) != 2 or not all(size == full or (valid is None and size < full) for size, full, valid in axes):
        dynamic = [axis for axis, valid in zip(("rows", "columns"), tile.valid_shape, strict=True) if valid is None]
        fewer = f", or fewer {' or '.join(dynamic)}" if dynamic else ""
        raise bad_argument(tile.name, f"the shape {tile.shape}{fewer}", array)


def _check_view(view: ParameterSpec, array: Array) -> None:
    axes = zip(_extents(view, array.shape), view.shape, strict=False)
    if array.ndim > len(view.shape) or any(full not in (None, size) for size, full in axes):
        expected = f"the shape {view.shape}" if any(view.shape) else f"at most {len(view.shape)} dimensions"
        raise bad_argument(view.name, expected, array)


def _check_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MAX_ELEMENTS:
        raise ArgumentError(f"`{name}` exceeds the simulator's limit of {_MAX_ELEMENTS:,} elements")


def _is_same_tile(one: ParameterSpec, other: ParameterSpec) -> bool:
    return one.kind == other.kind == "tile" and (one.shape, one.valid_shape) == (other.shape, other.valid_shape)


def _extents(parameter: ParameterSpec, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the extents that the kernel sees for an array of this shape."""
    if parameter.kind != "tile":
        return (1,) * (len(parameter.shape) - len(shape)) + shape
    pairs = zip(parameter.valid_shape, parameter.as_tile(shape), strict=True)
    return tuple(size if valid is None else valid for valid, size in pairs)


def _default_shape(
    parameter: ParameterSpec, parameters: Sequence[ParameterSpec], arrays: Mapping[ParameterSpec, Array]
) -> tuple[int, ...]:
    if parameter.kind == "pointer":
        return (0,)
    if all(parameter.shape):
        return parameter.shape
    views = [array.shape for each, array in arrays.items() if each.kind == "view"]
    tiles = [each.shape for each in parameters if each.kind == "tile"]
    return (*views, *tiles, _DEFAULT_SHAPE)[0][-len(parameter.shape) :]


def _scalar(parameter: ParameterSpec, value: object, generator: np.random.Generator) -> Any:
    element = parameter.element
    if isinstance(value, np.ndarray) and not value.ndim:
        is_raw = value.dtype.kind == "V" and can_hold(value.dtype, element)
        value = (value.view(array_dtype(element)) if is_raw else value)[()]
    number = value.item() if isinstance(value, np.generic) else value
    if not is_integer(element):
        return _float(parameter, generator.uniform(*_RANDOM_FLOATS) if number is None else number)
    if number is None:
        sample = int(generator.integers(*_RANDOM_INTEGERS))
        number = sample % 2 if element == "i1" else sample
    return _integer(parameter, number)


def _integer(parameter: ParameterSpec, number: object) -> int:
    element = parameter.element
    low, high = (0, 1) if element == "i1" else (np.iinfo(DTYPES[element]).min, np.iinfo(DTYPES[element]).max)
    if not isinstance(number, int) or not low <= number <= high:
        raise bad_argument(parameter.name, f"one integer from {low} to {high} for an `{element}` scalar", number)
    return wrapping(Type("scalar", element))(int(number))


def _float(parameter: ParameterSpec, number: object) -> Any:
    element = parameter.element
    if not isinstance(number, int | float) or math.inf > abs(number) > sys.float_info.max:
        raise bad_argument(parameter.name, f"one number for an `{element}` scalar", number)
    with np.errstate(all="ignore"):
        rounded = encode_float(np.array([float(number)]), element)
        if math.isfinite(number) and not np.isfinite(decode(rounded, element)).all():
            limit = largest(element)
            expected = f"a number from {-limit:g} to {limit:g} for an `{element}` scalar"
            raise bad_argument(parameter.name, expected, number)
    return rounded[0]


def _mask(parameter: ParameterSpec, value: object, generator: np.random.Generator) -> Mask:
    lanes = Type("mask", parameter.element).lanes
    value = generator.random(lanes) < 0.5 if value is None else value
    if not isinstance(value, np.ndarray) or value.dtype != np.bool_ or value.shape != (lanes,):
        raise bad_argument(parameter.name, f"an array of {lanes} bools for a mask", value)
    return Mask.from_lanes(Vector(value))


def _unsupported(parameter: ParameterSpec, value: object, _: np.random.Generator) -> None:
    """Bind a parameter of an unsupported type. The kernel still runs, until it uses that parameter."""
    if value is not None:
        raise ArgumentError(f"`{parameter.name}` has type `{parameter.element}`, which the simulator does not support")


_VALUE_BINDERS: dict[str, Callable[[ParameterSpec, object, np.random.Generator], Any]] = {
    "scalar": _scalar,
    "mask": _mask,
    "other": _unsupported,
}

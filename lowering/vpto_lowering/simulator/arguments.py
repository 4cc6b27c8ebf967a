"""Validates the caller's arguments, generates those that are omitted, and binds them for a launch."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from vpto_lowering.simulator.arrays import (
    BoundArray,
    bind_copy,
    bind_generated,
    bind_strided,
    extents_of,
    keeps_strides,
    tile_length,
)
from vpto_lowering.simulator.formats import DTYPES, PAIRED, Array, array_dtype, encode_float, is_integer
from vpto_lowering.simulator.memory import overlap, same_view
from vpto_lowering.simulator.parameters import ArgumentError, ParameterSpec, bad_argument, can_hold
from vpto_lowering.simulator.scalars import draw_value, encode_value
from vpto_native.simulation import Argument

# The size limit for a tile, and for an array that the simulator generates.
_MAX_ELEMENTS = 1 << 24
_DEFAULT_SHAPE = (16, 64)
# Bytes allocated for an omitted view or pointer, since we cannot know how much of it the kernel will access.
_DEFAULT_BYTES = 1 << 22
# Random integers are small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (0, 32)

# An omitted size: a scalar's name with None, or the name of a view or a tile with the axis of an extent.
SizeKey = tuple[str, int | None]


class Effects(NamedTuple):
    """The names of the arrays that the kernel may read, and may write."""

    reads: frozenset[str]
    writes: frozenset[str]


class Bindings(NamedTuple):
    arrays: dict[str, BoundArray]
    values: dict[str, Argument]
    # The values of the omitted scalars.
    drawn: dict[str, Any]


class Inputs:
    """The checked arguments of a kernel.

    `declared` gives shapes and values for omitted arguments, and `maximums` limits the integers that are drawn.
    """

    def __init__(
        self,
        parameters: Sequence[ParameterSpec],
        given: Mapping[str, object],
        declared: Mapping[str, Any],
        seed: int,
        maximums: Mapping[str, int] | None = None,
    ) -> None:
        self.parameters, self.declared, self.seed, self.maximums = parameters, declared, seed, maximums or {}
        self.arrays = {
            each: _check_array(each, given[each.name])
            for each in parameters
            if each.is_array and given.get(each.name) is not None
        }
        # The shape and the extents of each omitted array.
        self.omitted: dict[ParameterSpec, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        self.drawn: dict[str, Any] = {}
        # The integer scalars that were given or declared.
        self.integers: dict[str, int] = {}
        # The least bytes of memory for each omitted view and pointer.
        self.capacity = _DEFAULT_BYTES
        self._values: dict[str, Argument] = {}
        self._random_bytes: dict[tuple[str, int], Array] = {}
        for parameter in parameters:
            name = parameter.name
            if not parameter.is_array:
                value = declared.get(name) if given.get(name) is None else given[name]
                if value is None:
                    value = draw_value(parameter, self._generator(parameter))
                    value = min(value, self.maximums[name]) if name in self.maximums else value
                    self.drawn |= {name: value} if parameter.kind == "scalar" else {}
                self._values[name] = encode_value(parameter, value)
                if parameter.kind == "scalar" and is_integer(parameter.element) and name not in self.drawn:
                    self.integers[name] = int(cast(int, value))
            elif parameter not in self.arrays:
                self.omitted[parameter] = self._omitted_shape(parameter)

    def bind(
        self,
        effects: Effects,
        sizes: Mapping[SizeKey, int] | None = None,
        *,
        dry: bool = False,
        capacities: Mapping[str, int] | None = None,
    ) -> Bindings:
        """Bind the arguments, with `sizes` in place of the defaults. A dry run changes none of the caller's arrays.

        `capacities` gives the least bytes of memory for omitted views and pointers, if not `capacity`.
        """
        sizes, capacities = sizes or {}, capacities or {}
        bound = {each.parameter: each for each in self._bind_given(effects.writes, dry)}
        for parameter, (shape, extents) in self.omitted.items():
            name, itemsize = parameter.name, DTYPES[parameter.element].itemsize
            resized = tuple(sizes.get((name, axis), extent) for axis, extent in enumerate(extents))
            if parameter.kind == "tile":
                count = tile_length(parameter)
            else:
                leading = resized[: len(resized) - len(shape)]
                shape = resized[len(leading) :] if set(leading) <= {1} else resized
                count = max(math.prod(shape), capacities.get(name, self.capacity) // itemsize)
            data = np.zeros(count * itemsize, np.uint8)
            if name in effects.reads:
                # The random bytes repeat in a larger memory, so that further sizes need no new ones.
                random = self._random(parameter, count if parameter.kind == "tile" else _DEFAULT_BYTES // itemsize)
                data = np.resize(random, data.size)
            bound[parameter] = bind_generated(parameter, data, shape, resized)
        drawn = {name: sizes.get((name, None), value) for name, value in self.drawn.items()}
        values = {each.name: encode_value(each, drawn[each.name]) for each in self.parameters if each.name in drawn}
        arrays = {each.name: bound[each] for each in self.parameters if each.is_array}
        return Bindings(arrays, self._values | values, drawn)

    def _bind_given(self, writes: Collection[str], dry: bool) -> Iterator[BoundArray]:
        strided = {
            each: array for each, array in self.arrays.items() if keeps_strides(each, array, each.name in writes)
        }
        for group in _alias_groups(strided, writes):
            outputs = [array for each, array in group.items() if each.name in writes]
            read_only = not all(array.flags.writeable for array in outputs)
            yield from bind_strided(group, written=bool(outputs), copy=dry or read_only)
        copies: list[tuple[Array, BoundArray]] = []
        for parameter, array in self.arrays.items():
            if parameter not in strided:
                # An array that is passed twice aliases itself.
                same = (it for other, it in copies if same_view(array, other) and parameter.same_type_as(it.parameter))
                first = next(same, None)
                bound = replace(first, parameter=parameter, given=array) if first else bind_copy(parameter, array)
                copies.append((array, bound))
                yield bound

    def _omitted_shape(self, parameter: ParameterSpec) -> tuple[tuple[int, ...], tuple[int, ...]]:
        shape = tuple(self.declared.get(parameter.name, ())) or _default_shape(parameter, self.parameters, self.arrays)
        _check_size(parameter.name, parameter.shape if parameter.kind == "tile" else shape)
        # An omitted tile takes its valid shape from a given tile with the same declared shapes.
        valid = next((array.shape for other, array in self.arrays.items() if _is_same_tile(other, parameter)), shape)
        return shape, extents_of(parameter, valid)

    def _generator(self, parameter: ParameterSpec) -> np.random.Generator:
        return np.random.default_rng((self.seed, self.parameters.index(parameter)))

    def _random(self, parameter: ParameterSpec, count: int) -> Array:
        key, element = (parameter.name, count), parameter.element
        if key not in self._random_bytes:
            generator = self._generator(parameter)
            if is_integer(element):
                data = generator.integers(*_RANDOM_INTEGERS, count).astype(DTYPES[element])
            else:
                numbers = generator.uniform(-1, 1, 2 * count if element in PAIRED else count)
                dtype = array_dtype(element)
                data = encode_float(numbers, element) if dtype == np.uint8 else numbers.astype(dtype)
            self._random_bytes[key] = data.view(np.uint8)
        return self._random_bytes[key]


def _alias_groups(arrays: Mapping[ParameterSpec, Array], writes: Collection[str]) -> list[dict[ParameterSpec, Array]]:
    """Group the arrays through which the kernel may see each other's writes. The others keep their own bounds."""

    def alias(one: ParameterSpec, other: ParameterSpec) -> bool:
        left, right = arrays[one], arrays[other]
        same_order = left.dtype == right.dtype or (left.dtype.isnative and right.dtype.isnative)
        is_written = one.name in writes or other.name in writes
        return one.space == other.space and same_order and is_written and overlap(left, right)

    groups: list[set[ParameterSpec]] = []
    for parameter in arrays:
        joined = [group for group in groups if any(alias(parameter, member) for member in group)]
        groups = [*(group for group in groups if group not in joined), {parameter}.union(*joined)]
    return [{each: array for each, array in arrays.items() if each in group} for group in groups]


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
    axes = zip(extents_of(view, array.shape), view.shape, strict=False)
    if array.ndim > len(view.shape) or any(full not in (None, size) for size, full in axes):
        expected = f"the shape {view.shape}" if any(view.shape) else f"at most {len(view.shape)} dimensions"
        raise bad_argument(view.name, expected, array)


def _check_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MAX_ELEMENTS:
        raise ArgumentError(f"`{name}` exceeds the simulator's limit of {_MAX_ELEMENTS:,} elements")


def _is_same_tile(one: ParameterSpec, other: ParameterSpec) -> bool:
    return one.kind == other.kind == "tile" and (one.shape, one.valid_shape) == (other.shape, other.valid_shape)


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

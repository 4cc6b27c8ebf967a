"""Putting a caller's arrays and numbers into the core, and taking the results out."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tilelang_dsl._diagnostics.model import Related
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.findings import UNWRITTEN
from vpto_lowering.simulator.formats import DTYPES, PAIRED, UNSIGNED, Array, array_dtype, encode_float, is_integer
from vpto_lowering.simulator.memory import Pointer
from vpto_lowering.simulator.parameters import ArgumentError, Parameter, holds, refuse
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.registers import Mask, Vector
from vpto_lowering.simulator.scalars import wrapping

# The bytes behind a view or pointer that was left out, since nothing says how far the kernel will reach.
_ROOM = 1 << 22
# Of a tile, or of an array that was left out.
_MOST_ELEMENTS = 1 << 24
_USUAL_SHAPE = (16, 64)
# Random integers are small enough to serve as counts, shifts and offsets.
_RANDOM_ELEMENTS, _RANDOM_SCALARS = (0, 32), (1, 9)


class Argument:
    """A tile, view or pointer in a memory of its own."""

    def __init__(self, parameter: Parameter, given: Array | None, shape: tuple[int, ...], core: Core) -> None:
        self.parameter, self.given, self.shape = parameter, given, shape
        self._unsigned = UNSIGNED[DTYPES[parameter.element].itemsize]
        # Where the elements of the array lie, and those that hold results.
        self._places: Any = slice(math.prod(shape))
        self._valid: Any = slice(None)
        count = math.prod(shape)
        if parameter.kind == "tile":
            places = parameter.layout.places(*parameter.shape)
            rows, columns = self.extents = _valid_extents(parameter, shape)
            self._places = places[tuple(map(slice, _as_tile(parameter, shape)))].ravel()
            self._valid, count = places[:rows, :columns].ravel(), int(places.max()) + 1
        else:
            self.extents = (1,) * (len(parameter.shape) - len(shape)) + shape
            count = count if given is not None else max(count, _ROOM // self._unsigned.itemsize)
        self.strides = [math.prod(self.extents[axis + 1 :]) for axis in range(len(self.extents))]
        self.pointer = Pointer(core.allocate(parameter.name, parameter.space, count * self._unsigned.itemsize), 0)
        self._memory = self.pointer.buffer.memory
        self._elements = self._memory.data.view(self._unsigned)
        self._origins = self._memory.origins.reshape(count, self._unsigned.itemsize)
        if given is not None:
            self._origins[:] = UNWRITTEN
            self._origins[self._places] = 0
            self._elements[self._places] = given.astype(given.dtype.newbyteorder("=")).ravel().view(self._unsigned)

    def randomise_when_read(self, seed: Sequence[int]) -> None:
        def fill() -> None:
            self._memory.before_reading = None
            data = _random(np.random.default_rng(seed), self.parameter.element, len(self._elements))
            np.copyto(self._memory.data, data.view(np.uint8), where=self._memory.last_writes() == 0)

        self._memory.before_reading = fill

    def result(self, models: Sequence[tuple[int, ...]]) -> Array:
        """The array after the run: the caller's own, if it may be written."""
        dtype = array_dtype(self.parameter.element)
        if self.given is None and self.parameter.kind != "tile" and (reach := self._reach()) > math.prod(self.shape):
            shape = next((shape for shape in models if math.prod(shape) == reach), (reach,))
            return self._elements[:reach].view(dtype).reshape(shape).copy()
        data: Array = self._elements[self._places].reshape(self.shape).copy()
        if self.given is None:
            return data.view(dtype)
        data = data.view(self.given.dtype.newbyteorder("="))
        if not any(trail.writes for trail in self._memory.trails.values()):
            return self.given
        if not self.given.flags.writeable:
            return data
        self.given[...] = data
        return self.given

    def check_output(self, core: Core) -> None:
        """Report each value that was left here and should not have been."""
        if not np.count_nonzero(self._origins[self._valid]):
            return
        origins = self._origins[self._valid].max(1)
        stamps = self._memory.last_writes().reshape(self._origins.shape)[self._valid].max(1)
        for origin, first in zip(*np.unique(origins, return_index=True), strict=True):
            if origin not in (0, UNWRITTEN):
                store = Related("stored here", core.pipes.stamped[stamps[first] - 1].span)
                core.findings.report_origin(int(origin), f"and the result reaches {self._element(int(first))}", store)

    def _element(self, index: int) -> str:
        shape = self.extents if self.parameter.kind == "tile" else self.shape
        place = np.unravel_index(index, shape) if shape and index < math.prod(shape) else (index,)
        return f"`{self.parameter.name}[{', '.join(map(str, place))}]`"

    def _reach(self) -> int:
        ends = [np.flatnonzero(trail.stamps).max(initial=-1) for trail in self._memory.trails.values()]
        return int(max(ends, default=-1)) // self._unsigned.itemsize + 1


def bind(
    parameters: Sequence[Parameter], given: Mapping[str, object], stated: Mapping[str, Any], core: Core, seed: int
) -> list[Any]:
    """For each parameter, an `Argument` or a value. `stated` has shapes and numbers for those that are left out."""
    bound: list[Any] = []
    for number, parameter in enumerate(parameters):
        value = given.get(parameter.name)
        if parameter.kind in _VALUES:
            value = stated.get(parameter.name) if value is None else value
            bound.append(_VALUES[parameter.kind](parameter, value, np.random.default_rng((seed, number))))
            continue
        size = parameter.shape if parameter.kind == "tile" else stated.get(parameter.name, ()) if value is None else ()
        if math.prod(size) > _MOST_ELEMENTS:
            raise ArgumentError(
                f"`{parameter.name}` has more than the {_MOST_ELEMENTS:,} elements that the simulator makes room for"
            )
        if value is None:
            shape = tuple(stated.get(parameter.name, ())) or _likely_shape(parameter, parameters, given)
            bound.append(Argument(parameter, None, shape, core))
            bound[-1].randomise_when_read((seed, number))
            continue
        array = _checked(parameter, value)
        # One array given twice is one piece of memory.
        twins = (each for each in bound if isinstance(each, Argument) and each.given is array)
        twin = next((each for each in twins if each.parameter[1:] == parameter[1:]), None)
        bound.append(twin or Argument(parameter, array, array.shape, core))
    return bound


def _checked(parameter: Parameter, value: object) -> Array:
    name, kind, element, _, shape, valid_shape, _ = parameter
    if not isinstance(value, np.ndarray) or not holds(value.dtype, element):
        raise refuse(name, f"an array of {array_dtype(element)} for `{element}` elements", value)
    if kind == "tile":
        extents = _as_tile(parameter, value.shape)
        sizes = zip(extents, shape, valid_shape, strict=False)
        if len(extents) != 2 or not all(size == full or (valid is None and size < full) for size, full, valid in sizes):
            axes = [axis for axis, valid in zip(("rows", "columns"), valid_shape, strict=True) if valid is None]
            raise refuse(name, f"the shape {shape}" + (f", or fewer {' or '.join(axes)}" if axes else ""), value)
    if kind == "view":
        extents = (1,) * (len(shape) - value.ndim) + value.shape
        if len(extents) > len(shape) or any(
            full not in (None, size) for size, full in zip(extents, shape, strict=True)
        ):
            raise refuse(name, f"at most {len(shape)} dimensions" if not any(shape) else f"the shape {shape}", value)
    return value


def _as_tile(parameter: Parameter, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A tile of one row or one column may be given with one dimension."""
    if len(shape) == 1 and 1 in parameter.shape:
        return (*shape, 1) if parameter.shape[1] == 1 else (1, *shape)
    return shape


def _valid_extents(parameter: Parameter, shape: tuple[int, ...]) -> tuple[int, ...]:
    pairs = zip(parameter.valid_shape, _as_tile(parameter, shape), strict=True)
    return tuple(size if valid is None else valid for valid, size in pairs)


def _likely_shape(parameter: Parameter, parameters: Sequence[Parameter], given: Mapping[str, Any]) -> tuple[int, ...]:
    if parameter.kind == "pointer":
        return (0,)
    if all(parameter.shape):
        return parameter.shape
    views = [np.shape(given[each.name]) for each in parameters if each.kind == "view" and each.name in given]
    model = next(iter(views + [each.shape for each in parameters if each.kind == "tile"]), _USUAL_SHAPE)
    return model[-len(parameter.shape) :]


def _random(generator: np.random.Generator, element: str, count: int) -> Array:
    if is_integer(element):
        return generator.integers(*_RANDOM_ELEMENTS, count).astype(DTYPES[element])
    return encode_float(generator.uniform(-1, 1, 2 * count if element in PAIRED else count), element)


def _scalar(parameter: Parameter, value: object, generator: np.random.Generator) -> Any:
    name, element = parameter.name, parameter.element
    if value is None:
        value = generator.integers(*_RANDOM_SCALARS) if is_integer(element) else generator.uniform(0.5, 2)
        value = bool(value % 2) if element == "i1" else value
    if isinstance(value, np.ndarray) and not value.ndim:
        value = (
            value.view(array_dtype(element))[()]
            if value.dtype.kind == "V" and holds(value.dtype, element)
            else value[()]
        )
    number = value.item() if isinstance(value, np.generic) else value
    if not is_integer(element):
        if not isinstance(number, int | float) or (isinstance(number, int) and number.bit_length() > 1000):
            raise refuse(name, f"one number for an `{element}` scalar", value)
        return encode_float(np.array([float(number)]), element)[0]
    least, most = (0, 1) if element == "i1" else (np.iinfo(DTYPES[element]).min, np.iinfo(DTYPES[element]).max)
    if not isinstance(number, int) or not least <= number <= most:
        raise refuse(name, f"one integer from {least} to {most} for an `{element}` scalar", value)
    return wrapping(Type("scalar", element))(int(number))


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

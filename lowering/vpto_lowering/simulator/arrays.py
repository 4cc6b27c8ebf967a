"""A tile, a view or a pointer's array in a memory of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from vpto_frontend.diagnostics import RelatedInfo
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.findings import UNWRITTEN
from vpto_lowering.simulator.formats import (
    BYTES,
    DTYPES,
    PAIRED,
    UNSIGNED,
    Array,
    array_dtype,
    encode_float,
    is_integer,
)
from vpto_lowering.simulator.memory import Pointer, Selection
from vpto_lowering.simulator.parameters import Parameter

# The bytes behind a view or pointer that was left out, since nothing says how far the kernel will reach.
_ROOM = 1 << 22
# Random integers are small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (0, 32)


class BoundArray:
    """`given` is the caller's array, if there is one. `extents` are those that the kernel sees."""

    def __init__(
        self, parameter: Parameter, given: Array | None, shape: tuple[int, ...], extents: tuple[int, ...], core: Core
    ) -> None:
        self.parameter, self.given, self.shape, self.extents = parameter, given, shape, extents
        self.strides = [math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
        self._size = DTYPES[parameter.element].itemsize
        # Where the elements of the array lie, and those that hold results.
        self._places: Selection
        self._valid: Selection
        if parameter.kind == "tile":
            places = parameter.layout.places(*parameter.shape)
            count = int(places.max()) + 1
            self._places, self._valid = _corner(places, parameter.as_tile(shape)), _corner(places, extents)
        else:
            count = math.prod(shape) if given is not None else max(math.prod(shape), _ROOM // self._size)
            self._places, self._valid = slice(math.prod(shape)), slice(None)
        self.pointer = Pointer(core.allocate(parameter.name, parameter.space, count * self._size), 0)
        self.memory = self.pointer.buffer.memory
        self._elements = self.memory.data.view(UNSIGNED[self._size])
        self._origins = self.memory.origins.reshape(count, self._size)
        if given is not None:
            self._origins[:] = UNWRITTEN
            self._origins[self._places] = 0
            self._elements[self._places] = (
                given.astype(given.dtype.newbyteorder("=")).ravel().view(self._elements.dtype)
            )

    def randomise_when_read(self, seed: Sequence[int]) -> None:
        def fill() -> None:
            self.memory.before_reading = None
            data = _random(np.random.default_rng(seed), self.parameter.element, len(self._elements))
            np.copyto(self.memory.data, data.view(BYTES), where=self.memory.last_writes() == 0)

        self.memory.before_reading = fill

    def result(self, likely_shapes: Sequence[tuple[int, ...]]) -> Array:
        """The array after the run: the caller's own, if it may be written."""
        if self.given is None:
            return self._all_that_was_reached(likely_shapes).view(array_dtype(self.parameter.element))
        if not any(trail.writes for trail in self.memory.trails.values()):
            return self.given
        data = self._content().view(self.given.dtype.newbyteorder("="))
        if not self.given.flags.writeable:
            return data
        self.given[...] = data
        return self.given

    def check_output(self, core: Core) -> None:
        """Report each value that was left here and should not have been."""
        if not np.count_nonzero(self._origins[self._valid]):
            return
        origins = self._origins[self._valid].max(1)
        stamps = self.memory.last_writes().reshape(self._origins.shape)[self._valid].max(1)
        for origin, first in zip(*np.unique(origins, return_index=True), strict=True):
            if origin not in (0, UNWRITTEN):
                store = RelatedInfo("stored here", core.pipes.stamped[stamps[first] - 1].span)
                core.findings.report_origin(int(origin), f"and the result reaches {self._element(int(first))}", store)

    def _content(self) -> Array:
        content: Array = self._elements[self._places].reshape(self.shape).copy()
        return content

    def _all_that_was_reached(self, likely_shapes: Sequence[tuple[int, ...]]) -> Array:
        if self.parameter.kind == "tile":
            return self._content()
        ends = [np.flatnonzero(trail.stamps).max(initial=-1) for trail in self.memory.trails.values()]
        count = int(max(ends, default=-1)) // self._size + 1
        if count <= math.prod(self.shape):
            return self._content()
        shape = next((shape for shape in likely_shapes if math.prod(shape) == count), (count,))
        return self._elements[:count].reshape(shape).copy()

    def _element(self, index: int) -> str:
        shape = self.extents if self.parameter.kind == "tile" else self.shape
        place = np.unravel_index(index, shape) if shape and index < math.prod(shape) else (index,)
        return f"`{self.parameter.name}[{', '.join(map(str, place))}]`"


def _corner(places: Array, shape: tuple[int, ...]) -> Array:
    rows, columns = shape
    return places[:rows, :columns].ravel()


def _random(generator: np.random.Generator, element: str, count: int) -> Array:
    if is_integer(element):
        return generator.integers(*_RANDOM_INTEGERS, count).astype(DTYPES[element])
    return encode_float(generator.uniform(-1, 1, 2 * count if element in PAIRED else count), element)

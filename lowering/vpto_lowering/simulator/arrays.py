"""Binds a tile, view or pointer argument to a simulated memory of its own."""

import math
from collections.abc import Sequence

import numpy as np

from vpto_frontend.diagnostics import RelatedInfo
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.diagnostics import UNWRITTEN
from vpto_lowering.simulator.formats import DTYPES, PAIRED, UNSIGNED, Array, array_dtype, encode_float, is_integer
from vpto_lowering.simulator.memory import Pointer, Selection
from vpto_lowering.simulator.parameters import ParameterSpec

# Bytes allocated for an omitted view or pointer, since we cannot know how much of it the kernel will access.
_DEFAULT_BYTES = 1 << 22
# Random integers are small enough to serve as counts, shifts and offsets.
_RANDOM_INTEGERS = (0, 32)


class BoundArray:
    """An array argument in simulated memory. `given` is the caller's array, if any; the kernel sees `extents`."""

    def __init__(
        self,
        parameter: ParameterSpec,
        given: Array | None,
        shape: tuple[int, ...],
        extents: tuple[int, ...],
        core: Core,
    ) -> None:
        self.parameter, self.given, self.shape, self.extents = parameter, given, shape, extents
        self.strides = [math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
        self._size = DTYPES[parameter.element].itemsize
        # The positions in memory of all the array's elements, and of those within the valid shape.
        self._positions: Selection
        self._valid: Selection
        if parameter.kind == "tile":
            positions = parameter.layout.positions(*parameter.shape)
            count = int(positions.max()) + 1
            self._positions, self._valid = _top_left(positions, parameter.as_tile(shape)), _top_left(positions, extents)
        else:
            count = math.prod(shape) if given is not None else max(math.prod(shape), _DEFAULT_BYTES // self._size)
            self._positions, self._valid = slice(math.prod(shape)), slice(None)
        self.pointer = Pointer(core.allocate(parameter.name, parameter.space, count * self._size), 0)
        self.memory = self.pointer.buffer.memory
        self._elements = self.memory.data.view(UNSIGNED[self._size])
        self._origins = self.memory.origins.reshape(count, self._size)
        if given is not None:
            self._origins[:] = UNWRITTEN
            self._origins[self._positions] = 0
            native = given.astype(given.dtype.newbyteorder("="))
            self._elements[self._positions] = native.ravel().view(self._elements.dtype)

    def randomise_when_read(self, seed: Sequence[int]) -> None:
        def fill() -> None:
            self.memory.on_first_read = None
            data = _random(np.random.default_rng(seed), self.parameter.element, len(self._elements))
            np.copyto(self.memory.data, data.view(np.uint8), where=self.memory.last_writes() == 0)

        self.memory.on_first_read = fill

    def result(self, candidate_shapes: Sequence[tuple[int, ...]]) -> Array:
        """Return the array after the run. The caller's array is updated in place if it is writable."""
        if self.given is None:
            return self._accessed_content(candidate_shapes).view(array_dtype(self.parameter.element))
        if not any(shadow.writes for shadow in self.memory.shadows.values()):
            return self.given
        data = self._content().view(self.given.dtype.newbyteorder("="))
        if not self.given.flags.writeable:
            return data
        self.given[...] = data
        return self.given

    def check_output(self, core: Core) -> None:
        """Report each undefined value that the kernel left in this array."""
        if not np.count_nonzero(self._origins[self._valid]):
            return
        origins = self._origins[self._valid].max(1)
        timestamps = self.memory.last_writes().reshape(self._origins.shape)[self._valid].max(1)
        for origin, first in zip(*np.unique(origins, return_index=True), strict=True):
            if origin not in (0, UNWRITTEN):
                store = RelatedInfo("stored here", core.pipes.timestamp_ops[timestamps[first] - 1].span)
                element = self._format_element(int(first))
                core.diagnostics.report_deferred(int(origin), f"and the result reaches {element}", store)

    def _content(self) -> Array:
        content: Array = self._elements[self._positions].reshape(self.shape).copy()
        return content

    def _accessed_content(self, candidate_shapes: Sequence[tuple[int, ...]]) -> Array:
        if self.parameter.kind == "tile":
            return self._content()
        ends = [np.flatnonzero(shadow.timestamps).max(initial=-1) for shadow in self.memory.shadows.values()]
        count = int(max(ends, default=-1)) // self._size + 1
        if count <= math.prod(self.shape):
            return self._content()
        shape = next((shape for shape in candidate_shapes if math.prod(shape) == count), (count,))
        return self._elements[:count].reshape(shape).copy()

    def _format_element(self, index: int) -> str:
        shape = self.extents if self.parameter.kind == "tile" else self.shape
        position = np.unravel_index(index, shape) if shape and index < math.prod(shape) else (index,)
        return f"`{self.parameter.name}[{', '.join(map(str, position))}]`"


def _top_left(positions: Array, shape: tuple[int, ...]) -> Array:
    return positions[: shape[0], : shape[1]].ravel()


def _random(generator: np.random.Generator, element: str, count: int) -> Array:
    if is_integer(element):
        return generator.integers(*_RANDOM_INTEGERS, count).astype(DTYPES[element])
    return encode_float(generator.uniform(-1, 1, 2 * count if element in PAIRED else count), element)

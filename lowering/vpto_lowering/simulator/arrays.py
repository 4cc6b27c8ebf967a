"""Places tile, view and pointer arguments in the engine's memory, and reads their results back.

The engine works in place, so a view or a pointer uses the caller's own memory wherever it can. A tile is copied to its
layout.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from vpto_lowering.simulator.formats import DTYPES, UNSIGNED, Array, array_dtype
from vpto_lowering.simulator.memory import address_of, covering_bytes
from vpto_lowering.simulator.parameters import ParameterSpec
from vpto_native import simulation
from vpto_native.simulation import ArrayOutcome, ByteFlag


@dataclass
class BoundArray:
    """A view or a pointer in the engine's memory. `given` is the caller's array, or None for a generated one."""

    parameter: ParameterSpec
    given: Array | None
    memory: simulation.Array
    shape: tuple[int, ...]
    # What the kernel sees. Strides count elements.
    extents: tuple[int, ...]
    strides: tuple[int, ...]
    # The position of the first element in the memory, in bytes.
    offset: int = 0
    # Whether the memory is the caller's own.
    in_place: bool = False

    @property
    def itemsize(self) -> int:
        return DTYPES[self.parameter.element].itemsize

    def result(self, outcome: ArrayOutcome, candidate_shapes: Sequence[tuple[int, ...]], *, is_output: bool) -> Array:
        """Return the array after the run. The caller's array is updated if it is a writable output."""
        if self.given is None:
            if not outcome.read:
                _clear_unwritten(self.memory.data, outcome.written)
            return self._accessed_content(outcome, candidate_shapes).view(array_dtype(self.parameter.element))
        # An input shares the outcome of an output that it aliases, and that output may be read-only.
        if self.in_place or not (is_output and outcome.written):
            return self.given
        data = self.elements(self.memory.data).view(self.given.dtype.newbyteorder("="))
        if not self.given.flags.writeable:
            return data
        # The rest of the copy is stale if the kernel wrote that memory through another argument.
        written = np.zeros(self.memory.data.size, np.uint8)
        for start, stop in outcome.written:
            written[start:stop] = 1
        np.copyto(self.given, data, where=self.elements(written) != 0)
        return self.given

    def index_at(self, offset: int) -> tuple[int, ...] | None:
        """Return the index of the element that holds a byte of the memory, if it is one of this array's."""
        position = (offset - self.offset) // self.itemsize
        if self.strides == contiguous_strides(self.extents):
            if self.shape and 0 <= position < math.prod(self.shape):
                return tuple(map(int, np.unravel_index(position, self.shape)))
            return (position,) if self.given is None or (position, self.shape) == (0, ()) else None
        axes = [np.arange(extent if stride else 1) * stride for extent, stride in self._axes()]
        return _find(reduce(np.add.outer, axes), position)

    def offset_of(self, index: Sequence[int], shape: tuple[int, ...] | None = None) -> int:
        """Return the position of an element in the memory, in bytes. See `elements` for `shape`."""
        if shape not in (None, self.shape):
            return int(np.ravel_multi_index(tuple(index), shape)) * self.itemsize
        return self.offset + self.itemsize * sum(
            at * stride for at, (_, stride) in zip(index, self._axes(), strict=True)
        )

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides[len(self.strides) - len(self.shape) :], strict=True))

    def elements(self, data: Array, shape: tuple[int, ...] | None = None) -> Array:
        """Return a copy of this array's elements, as unsigned integers, from bytes that are laid out like its memory.

        `shape` is that of its result, which differs if the kernel accessed more of a generated array.
        """
        if shape is not None and shape != self.shape:
            return data.view(UNSIGNED[self.itemsize])[: math.prod(shape)].reshape(shape).copy()
        strides = [stride * self.itemsize for _, stride in self._axes()]
        return np.ndarray(self.shape, UNSIGNED[self.itemsize], data, self.offset, strides).copy()

    def _accessed_content(self, outcome: ArrayOutcome, candidate_shapes: Sequence[tuple[int, ...]]) -> Array:
        count = -(-outcome.accessed_end // self.itemsize)
        if count <= math.prod(self.shape):
            return self.elements(self.memory.data)
        shape = next((shape for shape in candidate_shapes if math.prod(shape) == count), (count,))
        return self.elements(self.memory.data, shape)


class BoundTile(BoundArray):
    def index_at(self, offset: int) -> tuple[int, ...] | None:
        return _find(self.parameter.layout.positions(*self.parameter.shape), offset // self.itemsize)

    def offset_of(self, index: Sequence[int], shape: tuple[int, ...] | None = None) -> int:
        positions = _top_left(self.parameter, self.parameter.as_tile(self.shape)).reshape(self.shape)
        return int(positions[tuple(index)]) * self.itemsize

    def elements(self, data: Array, shape: tuple[int, ...] | None = None) -> Array:
        positions = _top_left(self.parameter, self.parameter.as_tile(self.shape))
        content: Array = data.view(UNSIGNED[self.itemsize])[positions].reshape(self.shape)
        return content

    def _accessed_content(self, outcome: ArrayOutcome, candidate_shapes: Sequence[tuple[int, ...]]) -> Array:
        return self.elements(self.memory.data)


def extents_of(parameter: ParameterSpec, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the extents that the kernel sees for an array of this shape."""
    if parameter.kind != "tile":
        return (1,) * (len(parameter.shape) - len(shape)) + shape
    pairs = zip(parameter.valid_shape, parameter.as_tile(shape), strict=True)
    return tuple(size if valid is None else valid for valid, size in pairs)


def contiguous_strides(extents: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(extents[axis + 1 :]) for axis in range(len(extents)))


def tile_length(tile: ParameterSpec) -> int:
    """Return the number of elements in a tile's memory."""
    return int(tile.layout.positions(*tile.shape).max(initial=-1)) + 1


def bind_generated(
    parameter: ParameterSpec, data: Array, shape: tuple[int, ...], extents: tuple[int, ...]
) -> BoundArray:
    """Bind an omitted argument to the bytes `data`."""
    if parameter.kind == "tile":
        memory = simulation.Array(parameter.name, data, _tile_flags(parameter, None, extents))
        return BoundTile(parameter, None, memory, shape, extents, contiguous_strides(extents))
    memory = simulation.Array(parameter.name, data)
    return BoundArray(parameter, None, memory, shape, extents, contiguous_strides(extents))


def bind_copy(parameter: ParameterSpec, array: Array) -> BoundArray:
    """Bind a copy of the array: in a tile's layout, or else contiguous."""
    extents = extents_of(parameter, array.shape)
    # A subclass, such as a masked array, may not allow a view with another item size.
    native = array.astype(array.dtype.newbyteorder("="), order="C", subok=False)
    elements = native.ravel().view(UNSIGNED[array.itemsize])
    if parameter.kind != "tile":
        memory = simulation.Array(parameter.name, elements.view(np.uint8))
        return BoundArray(parameter, array, memory, array.shape, extents, contiguous_strides(extents))
    filled = parameter.as_tile(array.shape)
    data = np.zeros(tile_length(parameter), elements.dtype)
    data[_top_left(parameter, filled)] = elements
    memory = simulation.Array(parameter.name, data.view(np.uint8), _tile_flags(parameter, filled, extents))
    return BoundTile(parameter, array, memory, array.shape, extents, contiguous_strides(extents))


def keeps_strides(parameter: ParameterSpec, array: Array, written: bool) -> bool:
    """Whether the kernel can see the array as it lies in memory. If not, it needs `bind_copy`."""
    if parameter.kind == "tile" or not array.size:
        return False
    strides = [stride for extent, stride in zip(array.shape, array.strides, strict=True) if extent > 1]
    # A broadcast, read-only output only gives the result's shape.
    if written and not array.flags.writeable and 0 in strides:
        return False
    is_whole = all(stride % array.itemsize == 0 for stride in strides)
    return array.flags.c_contiguous or (parameter.kind == "view" and is_whole)


def bind_strided(arrays: Mapping[ParameterSpec, Array], *, written: bool, copy: bool) -> list[BoundArray]:
    """Bind overlapping arrays of one byte order to one memory. Unless `copy`, it is the caller's if it can be."""
    first = next(iter(arrays.values()))
    in_place = first.dtype.isnative and not (copy and written)
    data = covering_bytes(list(arrays.values()), writable=written and in_place)
    offsets = {parameter: address_of(array) - address_of(data) for parameter, array in arrays.items()}
    flags = None
    if not any(array.nbytes == data.size and array.flags.forc for array in arrays.values()):
        flags = np.full(data.size, ByteFlag.NOT_AN_ELEMENT, np.uint8)
        for parameter, array in arrays.items():
            shape = [extent if stride else 1 for extent, stride in zip(array.shape, array.strides, strict=True)]
            np.ndarray(shape, UNSIGNED[array.itemsize], flags, offsets[parameter], array.strides).fill(0)
    if not in_place:
        data = data.copy() if first.dtype.isnative else data.view(UNSIGNED[first.itemsize]).byteswap().view(np.uint8)
    memory = simulation.Array(next(iter(arrays)).name, data, flags)
    bound = []
    for parameter, array in arrays.items():
        extents = extents_of(parameter, array.shape)
        strides = _strides(array, extents)
        bound.append(BoundArray(parameter, array, memory, array.shape, extents, strides, offsets[parameter], in_place))
    return bound


def _strides(array: Array, extents: tuple[int, ...]) -> tuple[int, ...]:
    if array.flags.c_contiguous:
        return contiguous_strides(extents)
    own = (0,) * (len(extents) - array.ndim) + array.strides
    strides: list[int] = []
    reach = 1
    for extent, stride in zip(extents[::-1], own[::-1], strict=True):
        # An axis of one element may have no stride of its own. It then steps over the axes inside it.
        is_missing = extent == 1 and (not stride or stride % array.itemsize)
        strides.append(reach if is_missing else stride // array.itemsize)
        reach = max(reach, extent * abs(strides[-1]))
    return tuple(strides[::-1])


def _tile_flags(tile: ParameterSpec, filled: tuple[int, ...] | None, valid: tuple[int, ...]) -> Array | None:
    """Flag what lies outside the valid shape, and outside the part that an array fills, if there is one."""
    flags = np.full(tile_length(tile), ByteFlag.NOT_AN_OUTPUT, np.uint8)
    flags[_top_left(tile, valid)] = 0
    if filled is not None:
        flags += np.uint8(ByteFlag.UNINITIALISED)
        flags[_top_left(tile, filled)] -= np.uint8(ByteFlag.UNINITIALISED)
    return flags.repeat(DTYPES[tile.element].itemsize) if flags.any() else None


def _top_left(tile: ParameterSpec, shape: tuple[int, ...]) -> Array:
    return tile.layout.positions(*tile.shape)[: shape[0], : shape[1]].ravel()


def _find(positions: Array, position: int) -> tuple[int, ...] | None:
    found = np.argwhere(positions == position)
    return tuple(map(int, found[0])) if len(found) else None


def _clear_unwritten(data: Array, written: Sequence[tuple[int, int]]) -> None:
    end = 0
    for start, stop in written:
        data[end:start], end = 0, stop
    data[end:] = 0

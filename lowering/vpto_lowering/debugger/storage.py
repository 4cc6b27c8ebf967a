"""Where an array's elements are, in a register or in memory, and how to read a selection of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from vpto_frontend.evaluation import ExpressionError
from vpto_lowering.debugger.model import ByteRange
from vpto_lowering.simulator.formats import DTYPES, UNSIGNED, Array

# The marks of an element. An element of a tile is inactive if it is outside the valid shape.
UNDEFINED, INACTIVE, OUT_OF_BOUNDS = 1, 2, 4
UNREADABLE = UNDEFINED | OUT_OF_BOUNDS

# The engine compares each access with each watched range.
_MAX_RANGES = 1 << 14

# Takes a memory, a start and a length. Returns the bytes, and a flag for each undefined one, or nothing if none is.
Reader = Callable[[int, int, int], tuple[bytes, bytes]]


class Contents(NamedTuple):
    """Elements in their stored type, and the marks of each."""

    data: Array
    marks: Array


class Axis(NamedTuple):
    """The selected indices of an axis. In a boxed layout, `stride` is between boxes and `inner_stride` within one."""

    indices: range
    stride: int
    box: int = 1
    inner_stride: int = 0
    # Added to each index, for a slice that has a name of its own and so counts from 0.
    shift: int = 0
    # Of the whole axis.
    extent: int | None = None
    valid_extent: int | None = None
    # It was indexed with a number, and so is not in the shape.
    is_dropped: bool = False

    def offset(self, index: Any) -> Any:
        index = index + self.shift
        return index // self.box * self.stride + index % self.box * self.inner_stride

    @property
    def numbers(self) -> Array:
        return np.arange(self.indices[0], self.indices[-1] + self._step, self._step)

    @property
    def _step(self) -> int:
        # A step that selects one index may be too large for NumPy.
        return self.indices.step if len(self.indices) > 1 else 1

    @property
    def distances(self) -> Array:
        """The offset of each index from the first."""
        if len(self.indices) == 1:
            return np.zeros(1, np.int64)
        if self.box == 1:
            return np.arange(len(self.indices)) * (self.indices.step * self.stride)
        offsets: Array = self.offset(self.numbers)
        return offsets - int(offsets[0])

    @property
    def reach(self) -> tuple[int, int]:
        """The least and the greatest offset. The axis must not be empty."""
        first, last = self.offset(self.indices[0]), self.offset(self.indices[-1])
        return min(first, last), max(first, last)


def strided_axes(shape: Sequence[int], strides: Sequence[int]) -> tuple[Axis, ...]:
    return tuple(Axis(range(size), stride, extent=size) for size, stride in zip(shape, strides, strict=True))


class Storage(ABC):
    @abstractmethod
    def load(self, axes: Sequence[Axis], element: str) -> Contents:
        """Read the selected elements. The result has every axis, and no axis may be empty."""

    def ranges(self, axes: Sequence[Axis], element: str) -> list[ByteRange]:
        """Return the bytes of memory that the selection has, in order of address. No axis may be empty."""
        return []

    def cost(self, axes: Sequence[Axis], element: str) -> int:
        """Return about how many elements `load` touches."""
        return math.prod(len(axis.indices) for axis in axes)


@dataclass(frozen=True, eq=False)
class Values(Storage):
    """A register, or the result of an operation."""

    contents: Contents

    def load(self, axes: Sequence[Axis], element: str) -> Contents:
        return Contents(select(self.contents.data, axes), select(self.contents.marks, axes))


def select(array: Array, axes: Sequence[Axis]) -> Array:
    """Return a view of the selection, from an array that has the whole of each axis."""
    ranges = (axis.indices for axis in axes)
    return array[(*(slice(each.start, each.stop if each.stop >= 0 else None, each.step) for each in ranges), ...)]


@dataclass(frozen=True, eq=False)
class Buffer(Storage):
    """An address, and the bytes around it that a pointer with that address may access. Strides are in bytes."""

    read: Reader
    memory: int
    address: int
    start: int
    stop: int

    def moved(self, distance: int) -> "Buffer":
        return replace(self, address=self.address + distance)

    def _span(self, axes: Sequence[Axis], element: str) -> tuple[int, int]:
        reaches = [axis.reach for axis in axes]
        first, last = sum(low for low, _ in reaches), sum(high for _, high in reaches)
        return self.address + first, self.address + last + DTYPES[element].itemsize

    def ranges(self, axes: Sequence[Axis], element: str) -> list[ByteRange]:
        low, high = self._span(axes, element)
        if low < self.start or high > self.stop:
            raise ExpressionError("some of these elements are out of bounds")
        too_many = ExpressionError(f"these elements are in more than {_MAX_RANGES:,} ranges of memory; take a slice")
        starts, length = np.array([low]), DTYPES[element].itemsize
        # An axis either lengthens the ranges of the axes with smaller steps, or repeats them.
        for distances in sorted((np.unique(axis.distances) for axis in axes), key=lambda it: np.diff(it[:2]).sum()):
            distances = distances - distances[0]
            if (np.diff(distances) <= length).all():
                length += int(distances[-1])
            elif len(starts) * len(distances) > _MAX_RANGES * 64:
                raise too_many
            else:
                starts = np.unique(np.add.outer(starts, distances))
        gaps = np.flatnonzero(np.diff(starts) > length)
        if len(gaps) >= _MAX_RANGES:
            raise too_many
        firsts, lasts = starts[np.r_[0, gaps + 1]].tolist(), starts[np.r_[gaps, -1]].tolist()
        return [ByteRange(self.memory, first, last + length) for first, last in zip(firsts, lasts, strict=True)]

    def cost(self, axes: Sequence[Axis], element: str) -> int:
        start, stop = self._span(axes, element)
        touched = (min(stop, self.stop) - max(start, self.start)) // DTYPES[element].itemsize
        return max(super().cost(axes, element), touched)

    def load(self, axes: Sequence[Axis], element: str) -> Contents:
        dtype, shape = DTYPES[element], [len(axis.indices) for axis in axes]
        unsigned, (low, high) = UNSIGNED[dtype.itemsize], self._span(axes, element)
        start, stop = max(low, self.start), min(high, self.stop)
        # A wild stride could overflow the offsets.
        if stop - start < dtype.itemsize or high - low > 1 << 62:
            return Contents(np.zeros(shape, dtype), np.full(shape, OUT_OF_BOUNDS, np.uint8))
        data, undefined = self.read(self.memory, start, stop - start)
        first = self.address + sum(axis.offset(axis.indices[0]) for axis in axes) - start
        marks = np.zeros(shape, np.uint8)
        if (start, stop) == (low, high) and all(axis.box == 1 for axis in axes):
            strides = [axis.stride * axis.indices.step if len(axis.indices) > 1 else 0 for axis in axes]

            def gather(raw: bytes) -> Array:
                return np.ndarray(shape, unsigned, raw, first, strides)
        else:
            offsets = first + reduce(np.add.outer, (axis.distances for axis in axes), np.zeros((), np.int64))
            last = stop - start - dtype.itemsize
            marks[(offsets < 0) | (offsets > last)] = OUT_OF_BOUNDS

            def gather(raw: bytes) -> Array:
                # One element starts at each byte, since an address may be misaligned.
                return np.asarray(np.ndarray(last + 1, unsigned, raw, 0, 1)[offsets.clip(0, last)])

        if undefined:
            marks[(gather(undefined) != 0) & (marks == 0)] = UNDEFINED
        _mark_outside_shape(marks, axes)
        return Contents(gather(data).view(dtype), marks)


def _mark_outside_shape(marks: Array, axes: Sequence[Axis]) -> None:
    for at, axis in enumerate(axes):
        if axis.valid_extent is not None:
            np.moveaxis(marks, at, 0)[axis.numbers + axis.shift >= axis.valid_extent] |= INACTIVE

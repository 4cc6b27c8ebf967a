"""Vectors and masks. Neither changes once made, so ops may share them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK


class Vector:
    """Lanes, or any other array. `origins` has one for each lane, and is None if all are good."""

    __slots__ = ("data", "origins")

    def __init__(self, data: Array, origins: Array | None = None) -> None:
        self.data = data
        self.origins = origins

    def moved(self, move: Callable[[Array], Array]) -> Vector:
        """With the lanes rearranged. Zeros that `move` adds are good values."""
        return Vector(move(self.data), None if self.origins is None else move(self.origins))

    def viewed(self, dtype: np.dtype[Any]) -> Vector:
        """The same bytes, as lanes of another type."""
        data, origins = self.data.view(dtype), self.origins
        if origins is not None and data.shape != origins.shape:
            ratio = origins.shape[-1] // data.shape[-1]
            origins = (
                origins.reshape(*data.shape, ratio).max(-1) if ratio else origins.repeat(data.size // origins.size, -1)
            )
        return Vector(data, origins)

    def marked(self, lanes: Array, origin: int) -> Vector:
        return Vector(self.data, merge([self.origins, lanes * np.uint16(origin)]))

    def every_origin(self) -> Array:
        return np.zeros(self.data.shape, np.uint16) if self.origins is None else self.origins


class Mask(Vector):
    """One bit for each byte of a vector. A lane is active if the bit of its first byte is set."""

    __slots__ = ("_inactive", "_leading", "_reach")

    def __init__(self, data: Array, origins: Array | None = None) -> None:
        self.data = data
        self.origins = origins
        self._inactive: dict[int, Array | None] = {}
        self._leading: dict[int, int | None] = {}
        self._reach: int | None = None

    @staticmethod
    def of(lanes: Vector) -> Mask:
        """From one truth value for each lane."""
        step = VREG_BYTES // len(lanes.data)
        return Mask(spread(lanes.data, step), None if lanes.origins is None else spread(lanes.origins, step))

    def lanes(self, count: int) -> Vector:
        return self.moved(lambda bits: bits[:: VREG_BYTES // count])

    def inactive(self, count: int) -> Array | None:
        """Which of `count` lanes are off, or None if all are on."""
        if count not in self._inactive:
            inactive = ~self.data[:: VREG_BYTES // count]
            self._inactive[count] = inactive if np.count_nonzero(inactive) else None
        return self._inactive[count]

    def leading(self, count: int) -> int | None:
        """How many of `count` lanes are on, if those are the first ones and all are good."""
        if count not in self._leading:
            active = self.data[:: VREG_BYTES // count]
            total = int(np.count_nonzero(active))
            self._leading[count] = total if self.origins is None and not np.count_nonzero(active[total:]) else None
        return self._leading[count]

    def reach(self) -> int:
        """The bytes of a vector up to the end of the last block that has an active lane, and at least one block."""
        if self._reach is None:
            self._reach = (int(np.flatnonzero(self.data).max(initial=0)) // BLOCK + 1) * BLOCK
        return self._reach


def spread(values: Array, step: int, first: int = 0) -> Array:
    """`values` at every `step`th place among zeros."""
    result = np.zeros(len(values) * step, values.dtype)
    result[first::step] = values
    return result


def padded(values: Array, length: int, first: int = 0) -> Array:
    """`values` in one run among zeros."""
    result = np.zeros(length, values.dtype)
    result[first : first + len(values)] = values
    return result


def merge(all_origins: Iterable[Array | None]) -> Array | None:
    merged = None
    for origins in all_origins:
        if origins is not None:
            merged = origins if merged is None else np.maximum(merged, origins)
    return merged


def joined(join: Callable[..., Array], *vectors: Vector) -> Vector:
    """Rearrange the lanes of several vectors into one."""
    good = all(vector.origins is None for vector in vectors)
    origins = None if good else join(*(vector.every_origin() for vector in vectors))
    return Vector(join(*(vector.data for vector in vectors)), origins)


def concatenate(*vectors: Vector) -> Vector:
    return joined(lambda *parts: np.concatenate(parts), *vectors)


def _interleaved(left: Array, right: Array) -> Array:
    result = np.empty((2 * len(left), *left.shape[1:]), left.dtype)
    result[0::2], result[1::2] = left, right
    return result


def interleave(left: Vector, right: Vector) -> Vector:
    return joined(_interleaved, left, right)


def halves(both: Vector) -> tuple[Vector, Vector]:
    middle = len(both.data) // 2
    return both.moved(lambda lanes: lanes[:middle]), both.moved(lambda lanes: lanes[middle:])


def even_and_odd(both: Vector) -> tuple[Vector, Vector]:
    return both.moved(lambda lanes: lanes[0::2].copy()), both.moved(lambda lanes: lanes[1::2].copy())


def masked(data: Array, origins: Array | None, mask: Mask) -> Vector:
    """The result of an op under a mask, whose inactive lanes are zero. `data` is changed in place."""
    inactive = mask.inactive(len(data))
    if inactive is not None:
        data[inactive] = 0
        if origins is not None:
            origins = origins.copy()
            origins[inactive] = 0
            if not np.count_nonzero(origins):
                origins = None
    if mask.origins is not None:
        origins = merge([origins, mask.lanes(len(data)).origins])
    return Vector(data, origins)


def active_lanes(value: Vector, mask: Mask) -> Vector:
    """`value` with its inactive lanes zero."""
    count = len(value.data)
    return value if mask.leading(count) == count else masked(value.data.copy(), value.origins, mask)


def select(chosen: Vector, other: Vector, mask: Mask) -> Vector:
    active = mask.lanes(len(chosen.data))
    data, origins = np.where(active.data, chosen.data, other.data), None
    if chosen.origins is not None or other.origins is not None:
        origins = np.where(active.data, chosen.every_origin(), other.every_origin())
    return Vector(data, merge([origins, active.origins]))


def packed_bits(bits: Vector) -> Vector:
    """Truth values as memory holds them, eight to a byte."""
    origins = None if bits.origins is None else bits.origins.reshape(-1, 8).max(1)
    return Vector(np.packbits(bits.data, bitorder="little"), origins)


def greatest(values: Array) -> int:
    """Or 0 if there are none. On a few hundred numbers, this takes a fifth of the time of `max`."""
    return values.item(values.argmax()) if values.size else 0

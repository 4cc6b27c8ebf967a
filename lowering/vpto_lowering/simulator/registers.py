"""Vector and mask registers. They are immutable, so ops may share them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK


class Vector:
    """An array of lanes, with the origin of each one. `origins` is None if all lanes are defined."""

    __slots__ = ("data", "origins")

    def __init__(self, data: Array, origins: Array | None = None) -> None:
        self.data = data
        self.origins = origins

    def rearrange(self, move: Callable[[Array], Array]) -> Vector:
        """Apply the same rearrangement to the data and the origins. Zeros that `move` inserts count as defined."""
        return Vector(move(self.data), None if self.origins is None else move(self.origins))

    def bitcast(self, dtype: np.dtype[Any]) -> Vector:
        """Reinterpret the bytes as lanes of another type."""
        data, origins = self.data.view(dtype), self.origins
        if origins is not None and data.shape != origins.shape:
            ratio, repeats = origins.shape[-1] // data.shape[-1], data.shape[-1] // origins.shape[-1]
            origins = origins.reshape(*data.shape, ratio).max(-1) if ratio else origins.repeat(repeats, -1)
        return Vector(data, origins)

    def with_origin(self, lanes: Array, origin: int) -> Vector:
        return Vector(self.data, merge_origins([self.origins, lanes * np.uint16(origin)]))

    def origins_or_zeros(self) -> Array:
        return np.zeros(self.data.shape, np.uint16) if self.origins is None else self.origins


class Compressed(Vector):
    """The result of `vsqz`, with the number of bytes that a `vstur` of it stores."""

    __slots__ = ("size",)

    def __init__(self, data: Array, origins: Array | None, size: int) -> None:
        super().__init__(data, origins)
        self.size = size


class Mask(Vector):
    """One bit for each byte of a vector. A lane is active if the bit of its first byte is set."""

    __slots__ = ("_active_bytes", "_inactive", "_prefix_lengths")

    def __init__(self, data: Array, origins: Array | None = None) -> None:
        self.data = data
        self.origins = origins
        self._inactive: dict[int, Array | None] = {}
        self._prefix_lengths: dict[int, int | None] = {}
        self._active_bytes: int | None = None

    @staticmethod
    def from_lanes(lanes: Vector) -> Mask:
        """Make a mask from one bool for each lane."""
        step = VREG_BYTES // len(lanes.data)
        return Mask(spread(lanes.data, step), None if lanes.origins is None else spread(lanes.origins, step))

    def lanes(self, count: int) -> Vector:
        return self.rearrange(lambda bits: bits[:: VREG_BYTES // count])

    def inactive(self, count: int) -> Array | None:
        """Return which of `count` lanes are inactive, or None if all are active."""
        if count not in self._inactive:
            inactive = ~self.data[:: VREG_BYTES // count]
            self._inactive[count] = inactive if np.count_nonzero(inactive) else None
        return self._inactive[count]

    def prefix_length(self, count: int) -> int | None:
        """Return the number of active lanes out of `count`, if they form a prefix and the whole mask is defined."""
        if count not in self._prefix_lengths:
            active = self.data[:: VREG_BYTES // count]
            total = int(np.count_nonzero(active))
            is_prefix = self.origins is None and not np.count_nonzero(active[total:])
            self._prefix_lengths[count] = total if is_prefix else None
        return self._prefix_lengths[count]

    def active_bytes(self) -> int:
        """Return the number of bytes up to the end of the last block with an active lane, and at least one block."""
        if self._active_bytes is None:
            self._active_bytes = (int(np.flatnonzero(self.data).max(initial=0)) // BLOCK + 1) * BLOCK
        return self._active_bytes


def spread(values: Array, step: int, first: int = 0) -> Array:
    """Place `values` at every `step`th index of an array of zeros."""
    result = np.zeros(len(values) * step, values.dtype)
    result[first::step] = values
    return result


def padded(values: Array, length: int, first: int = 0) -> Array:
    """Place `values` contiguously, from index `first`, in an array of zeros."""
    result = np.zeros(length, values.dtype)
    result[first : first + len(values)] = values
    return result


def merge_origins(all_origins: Iterable[Array | None]) -> Array | None:
    merged = None
    for origins in all_origins:
        if origins is not None:
            merged = origins if merged is None else np.maximum(merged, origins)
    return merged


def combine(join: Callable[..., Array], *vectors: Vector) -> Vector:
    """Apply `join` to the data of several vectors, and likewise to their origins."""
    defined = all(vector.origins is None for vector in vectors)
    origins = None if defined else join(*(vector.origins_or_zeros() for vector in vectors))
    return Vector(join(*(vector.data for vector in vectors)), origins)


def concatenate(*vectors: Vector) -> Vector:
    return combine(lambda *parts: np.concatenate(parts), *vectors)


def _interleaved(left: Array, right: Array) -> Array:
    result = np.empty((2 * len(left), *left.shape[1:]), left.dtype)
    result[0::2], result[1::2] = left, right
    return result


def interleave(left: Vector, right: Vector) -> Vector:
    return combine(_interleaved, left, right)


def halves(both: Vector) -> tuple[Vector, Vector]:
    middle = len(both.data) // 2
    return both.rearrange(lambda lanes: lanes[:middle]), both.rearrange(lambda lanes: lanes[middle:])


def deinterleave(both: Vector) -> tuple[Vector, Vector]:
    return both.rearrange(lambda lanes: lanes[0::2].copy()), both.rearrange(lambda lanes: lanes[1::2].copy())


def shuffle(left: Vector, right: Vector, inverse: bool) -> tuple[Vector, Vector]:
    """Interleave two vectors into two, or deinterleave them if `inverse`."""
    return deinterleave(concatenate(left, right)) if inverse else halves(interleave(left, right))


def masked(data: Array, origins: Array | None, mask: Mask) -> Vector:
    """Return the result of a masked op, with its inactive lanes zeroed. `data` is modified in place."""
    inactive = mask.inactive(len(data))
    if inactive is not None:
        data[inactive] = 0
        if origins is not None:
            origins = origins.copy()
            origins[inactive] = 0
            if not np.count_nonzero(origins):
                origins = None
    if mask.origins is not None:
        origins = merge_origins([origins, mask.lanes(len(data)).origins])
    return Vector(data, origins)


def active_lanes(value: Vector, mask: Mask) -> Vector:
    """Return `value` with its inactive lanes zeroed."""
    count = len(value.data)
    return value if mask.prefix_length(count) == count else masked(value.data.copy(), value.origins, mask)


def select(chosen: Vector, other: Vector, mask: Mask) -> Vector:
    active = mask.lanes(len(chosen.data))
    data, origins = np.where(active.data, chosen.data, other.data), None
    if chosen.origins is not None or other.origins is not None:
        origins = np.where(active.data, chosen.origins_or_zeros(), other.origins_or_zeros())
    return Vector(data, merge_origins([origins, active.origins]))


def pack_bits(bits: Vector) -> Vector:
    """Pack bools eight to a byte, as memory stores a mask."""
    origins = None if bits.origins is None else bits.origins.reshape(-1, 8).max(1)
    return Vector(np.packbits(bits.data, bitorder="little"), origins)


def fast_max(values: Array) -> int:
    """Return the maximum, or 0 if `values` is empty. On a few hundred numbers this is five times faster than `max`."""
    return values.item(values.argmax()) if values.size else 0

"""The bytes behind NumPy arrays of any strides."""

from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace

import numpy as np

from vpto_lowering.simulator.formats import Array

# Bounds the search for a shared element, which is exponential in the worst case.
_MAX_OVERLAP_WORK = 100_000


def address_of(array: Array) -> int:
    """Return the address of the first element."""
    return int(array.__array_interface__["data"][0])


def bytes_at(address: int, size: int, owner: object, *, writable: bool) -> Array:
    """Return a view of raw memory, which keeps `owner` alive."""
    interface = {"data": (address, not writable), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def covering_bytes(arrays: Sequence[Array], *, writable: bool) -> Array:
    """Return the bytes from the lowest element to the highest. The arrays must overlap, and none may be empty."""
    lows, highs = zip(*map(_bounds, arrays), strict=True)
    return bytes_at(min(lows), max(highs) - min(lows), arrays, writable=writable)


def overlap(one: Array, other: Array) -> bool:
    """Whether the arrays have a byte in common. Two interleaved slices of one array do not."""
    with suppress(np.exceptions.TooHardError):
        return bool(np.shares_memory(one, other, max_work=_MAX_OVERLAP_WORK))  # type: ignore[arg-type]
    return True


def same_view(one: Array, other: Array) -> bool:
    return (address_of(one), one.shape, one.strides) == (address_of(other), other.shape, other.strides)


def _bounds(array: Array) -> tuple[int, int]:
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)]
    low, high = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    return address_of(array) + low, address_of(array) + high + array.itemsize

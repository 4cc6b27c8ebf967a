"""Byte-addressed memories, and pointers that carry their bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import Array

BLOCK = 32
VECTOR_BLOCKS = VREG_BYTES // BLOCK
Selection = slice | Array


class ShadowMemory:
    """Race detection state for one pipe and access kind: the timestamp of the last read, or write, of each byte."""

    __slots__ = ("latest", "pipe", "timestamps", "writes")

    def __init__(self, pipe: str, writes: bool, size: int) -> None:
        self.pipe = pipe
        self.writes = writes
        self.timestamps = np.zeros(size, np.int32)
        self.latest = 0


class SimMemory:
    """An on-chip memory, or the storage of one argument."""

    __slots__ = ("address", "data", "on_first_read", "origin_bytes", "origins", "shadows", "space")

    def __init__(self, space: str, size: int, address: int = 0) -> None:
        self.space = space
        self.address = address
        self.data = np.zeros(size, np.uint8)
        # Two views of the same origins: a bytearray is much faster to test for zeros.
        self.origin_bytes = bytearray(2 * size)
        self.origins = np.frombuffer(self.origin_bytes, np.uint16)
        self.shadows: dict[tuple[str, bool], ShadowMemory] = {}
        self.on_first_read: Callable[[], None] | None = None

    def last_writes(self) -> Array:
        """Return the timestamp of each byte's last write, or 0."""
        written = [shadow.timestamps for shadow in self.shadows.values() if shadow.writes]
        return np.max(written, axis=0) if written else np.zeros(len(self.data), np.int32)


class SimBuffer(NamedTuple):
    """The range of bytes that a pointer may access. `name` is for messages."""

    name: str
    memory: SimMemory
    start: int
    stop: int


class Pointer(NamedTuple):
    buffer: SimBuffer
    # In bytes, from the start of the memory.
    offset: int

    def plus(self, count: int) -> Pointer:
        return Pointer(self.buffer, self.offset + count)

    @property
    def address(self) -> int:
        return self.buffer.memory.address + self.offset


def whole_buffer(name: str, memory: SimMemory) -> SimBuffer:
    return SimBuffer(name, memory, 0, len(memory.data))

"""Byte-addressed memories, and pointers that know what they point into."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.findings import UNWRITTEN
from vpto_lowering.simulator.formats import Array

BLOCK = 32
VECTOR_BLOCKS = VREG_BYTES // BLOCK
Selection = slice | Array


class Trail:
    """For each byte of a memory, the stamp of the last time that one pipe read it, or wrote it."""

    __slots__ = ("latest", "pipe", "stamps", "writes")

    def __init__(self, pipe: str, writes: bool, size: int) -> None:
        self.pipe = pipe
        self.writes = writes
        self.stamps = np.zeros(size, np.int32)
        self.latest = 0


class Memory:
    """One of the core's own memories, or the room of one argument."""

    __slots__ = ("address", "before_reading", "data", "origin_bytes", "origins", "space", "trails")

    def __init__(self, space: str, size: int, address: int = 0) -> None:
        self.space = space
        self.address = address
        self.data = np.zeros(size, np.uint8)
        # The same bytes twice, since a bytearray is much quicker to test for zeros.
        self.origin_bytes = bytearray(2 * size)
        self.origins = np.frombuffer(self.origin_bytes, np.uint16)
        self.trails: dict[tuple[str, bool], Trail] = {}
        self.before_reading: Callable[[], None] | None = None

    def forget(self) -> None:
        self.data[:] = 0
        self.origins[:] = UNWRITTEN

    def last_writes(self) -> Array:
        """For each byte, the stamp of its last write, or 0."""
        written = [trail.stamps for trail in self.trails.values() if trail.writes]
        return np.max(written, axis=0) if written else np.zeros(len(self.data), np.int32)


class Buffer(NamedTuple):
    """The bytes that a pointer may reach. `name` is as a message says it."""

    name: str
    memory: Memory
    start: int
    stop: int


class Pointer(NamedTuple):
    buffer: Buffer
    # In bytes, from the start of the memory.
    offset: int

    def plus(self, count: int) -> Pointer:
        return Pointer(self.buffer, self.offset + count)

    @property
    def address(self) -> int:
        return self.buffer.memory.address + self.offset


def whole(name: str, memory: Memory) -> Buffer:
    return Buffer(name, memory, 0, len(memory.data))

"""An op's way into the core. Every access to memory passes through here, and is checked."""

from __future__ import annotations

import math

import numpy as np

from vpto_frontend.diagnostics import RelatedInfo, Severity
from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.findings import FIRST_ERROR, UNWRITTEN, Fault, diagnostic
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK, Buffer, Memory, Pointer, Selection, Trail
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector, greatest

# Far more than any memory on the chip holds. It bounds what one op makes the simulator allocate.
_LARGEST_ACCESS = 1 << 24


class Port:
    __slots__ = ("_era", "_known", "_stamp", "check_finite", "core", "op", "pipe")

    def __init__(self, core: Core, op: Op, pipe: str, check_finite: bool) -> None:
        self.core = core
        self.op = op
        self.pipe = pipe
        self.check_finite = check_finite
        self._known = core.pipes.known[pipe]
        self._era = -1
        self._stamp = 0

    def report(self, code: str, message: str, severity: Severity = "error", *related: RelatedInfo) -> None:
        self.core.findings.report(diagnostic(self.op, code, message, severity, *related))

    def leave_open(self, vector: Vector, lanes: Array, reason: str, code: str = "open-result") -> Vector:
        """Mark the lanes for which the instruction promises no value."""
        if not np.count_nonzero(lanes):
            return vector
        message = f"`{self.op.mnemonic}` {reason}"
        return vector.marked(lanes, self.core.findings.origin(self.op, code, message, "warning"))

    def report_non_finite(self, result: Vector, *operands: Vector) -> None:
        """Report a NaN or infinity that the operands did not bring, if it is the run's first."""
        good = result.every_origin() < FIRST_ERROR
        for test, name in ((np.isnan, "NaN"), (lambda data: ~np.isfinite(data), "infinity")):
            fresh = test(result.data) & good
            for operand in operands:
                brought = test(operand.data)
                fresh &= ~(brought if brought.shape == fresh.shape else brought.any())
            if fresh.any() and all(found.code != "non-finite-value" for found in self.core.findings.diagnostics):
                lane = f", in lane {fresh.argmax()}" if fresh.ndim == 1 else ""
                self.report("non-finite-value", f"`{self.op.mnemonic}` gives the first {name} of the run{lane}")

    def require_aligned(self, pointer: Pointer, offset: int = 0, alignment: int = BLOCK) -> None:
        if (pointer.offset + offset) % alignment:
            self.core.misaligned.add(pointer.buffer.memory)
            place = f"byte {pointer.offset + offset - pointer.buffer.start} of {pointer.buffer.name}"
            self.report(
                "misaligned-access", f"`{self.op.mnemonic}` needs a multiple of {alignment} bytes, and is at {place}"
            )

    def grid(self, *axes: tuple[int, int]) -> Array:
        """The byte offsets of an access, from a count and a stride for each axis."""
        if (least := min(count for count, _ in axes)) < 0:
            raise Fault("invalid-operand", f"`{self.op.mnemonic}` is given a count of {least}")
        shape = [count for count, _ in axes]
        size = math.prod(count or 1 for count in shape)
        if size > _LARGEST_ACCESS or any(abs(stride) >> 40 for count, stride in axes if count > 1):
            raise Fault("out-of-bounds-access", f"`{self.op.mnemonic}` reaches further than any memory holds")
        self.core.spend(size // VREG_BYTES)
        offsets = np.zeros((), np.int64)
        for count, stride in axes:
            offsets = np.add.outer(offsets, np.arange(count) * (stride if count > 1 else 0))
        return offsets

    def read(self, pointer: Pointer, offset: int, size: int, strict: bool = False, used: int | None = None) -> Vector:
        """A run of bytes. Unless `strict`, those outside the buffer are a fault only if they are used.

        Only the first `used` can race, where the rest are sure to be dropped.
        """
        buffer = pointer.buffer
        start = pointer.offset + offset
        stop = start + size
        if start < buffer.start or stop > buffer.stop:
            return self.gather(pointer.plus(offset), np.arange(size), strict, used)
        memory, where = buffer.memory, slice(start, stop)
        self._touch(buffer, where if used is None else slice(start, start + used), False)
        good = memory.origin_bytes.startswith(bytes(2 * size), 2 * start)
        return Vector(memory.data[where].copy(), None if good else self._origins(buffer, where))

    def gather(self, pointer: Pointer, offsets: Array, strict: bool = False, used: int | None = None) -> Vector:
        """Bytes from anywhere, in the shape of `offsets`. `strict` and `used` are as for `read`."""
        buffer, where = pointer.buffer, _addresses(pointer, offsets)
        inside = (where >= buffer.start) & (where < buffer.stop)
        if inside.all():
            self._touch(buffer, where if used is None else where[offsets < used], False)
            return Vector(buffer.memory.data[where], self._origins(buffer, where))
        message = self._outside("reads", pointer, offsets[~inside])
        if strict:
            raise Fault("out-of-bounds-access", message)
        found = self.gather(pointer, offsets[inside], used=used)
        origin = self.core.findings.origin(self.op, "out-of-bounds-access", message, "error")
        data, origins = np.zeros(where.shape, np.uint8), np.full(where.shape, origin, np.uint16)
        data[inside], origins[inside] = found.data, found.every_origin()
        return Vector(data, origins)

    def write(self, pointer: Pointer, offset: int, value: Vector) -> None:
        """Write a run of bytes."""
        buffer = pointer.buffer
        start = pointer.offset + offset
        stop = start + len(value.data)
        if start < buffer.start or stop > buffer.stop:
            self.scatter(pointer.plus(offset), np.arange(len(value.data)), value)
        else:
            self._store(buffer, slice(start, stop), value)

    def scatter(self, pointer: Pointer, offsets: Array, value: Vector) -> None:
        buffer, where = pointer.buffer, _addresses(pointer, offsets)
        outside = (where < buffer.start) | (where >= buffer.stop)
        if outside.any():
            raise Fault("out-of-bounds-access", self._outside("writes", pointer, offsets[outside]))
        self._store(buffer, where, value)

    def _store(self, buffer: Buffer, where: Selection, value: Vector) -> None:
        self._touch(buffer, where, True)
        buffer.memory.data[where] = value.data
        buffer.memory.origins[where] = 0 if value.origins is None else value.origins

    def _origins(self, buffer: Buffer, where: Selection) -> Array | None:
        origins = buffer.memory.origins[where]
        worst = greatest(origins)
        if worst != UNWRITTEN:
            return origins.copy() if worst else None
        message = f"`{self.op.mnemonic}` reads bytes of {buffer.name} that nothing has written"
        origin = self.core.findings.origin(self.op, "uninitialised-output", message, "error")
        return np.where(origins == UNWRITTEN, np.uint16(origin), origins)

    def _outside(self, verb: str, pointer: Pointer, offsets: Array) -> str:
        buffer = pointer.buffer
        first = pointer.offset + int(offsets[0]) - buffer.start
        return (
            f"`{self.op.mnemonic}` {verb} byte {first} of {buffer.name}, which has {buffer.stop - buffer.start} bytes"
        )

    def _touch(self, buffer: Buffer, where: Selection, writes: bool) -> None:
        memory, pipe, pipes = buffer.memory, self.pipe, self.core.pipes
        if memory.before_reading is not None and not writes:
            memory.before_reading()
        for trail in memory.trails.values():
            if trail.latest > self._known[trail.pipe] and trail.pipe != pipe and (writes or trail.writes):
                stamp = greatest(trail.stamps[where])
                if stamp > self._known[trail.pipe]:
                    self._report_race(buffer, writes, trail, stamp)
        if self._era != pipes.era:
            pipes.stamped.append(self.op)
            self._era, self._stamp = pipes.era, len(pipes.stamped)
        own = memory.trails.get((pipe, writes)) or _new_trail(memory, pipe, writes)
        own.stamps[where] = own.latest = self._stamp

    def _report_race(self, buffer: Buffer, writes: bool, trail: Trail, stamp: int) -> None:
        other = self.core.pipes.stamped[stamp - 1]
        mine, theirs = ("writes" if writes else "reads"), ("writes" if trail.writes else "reads")
        message = (
            f"`{self.op.mnemonic}` on pipe {self.pipe} {mine} bytes of {buffer.name} that `{other.mnemonic}` on pipe "
            f"{trail.pipe} {theirs}, and no flag from {trail.pipe} to {self.pipe} orders them"
        )
        # The scalar pipe issues the others' work and launches vector scopes, which may order more than is documented.
        certain = trail.pipe != "S" and (self.pipe, trail.pipe) != ("S", "V")
        self.report(
            "pipe-race",
            message,
            "error" if certain else "warning",
            RelatedInfo(f"{trail.pipe} {theirs} here", other.span),
        )


def _addresses(pointer: Pointer, offsets: Array) -> Array:
    # A wild pointer stays outside every buffer, and within int64.
    return offsets + max(-1 << 60, min(pointer.offset, 1 << 60))


def _new_trail(memory: Memory, pipe: str, writes: bool) -> Trail:
    trail = memory.trails[pipe, writes] = Trail(pipe, writes, len(memory.data))
    return trail

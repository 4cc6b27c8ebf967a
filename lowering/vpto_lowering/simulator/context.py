"""The execution context of an op. Every memory access goes through it, and is checked here."""

import math

import numpy as np

from vpto_frontend.diagnostics import RelatedInfo, Severity
from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.diagnostics import FIRST_ERROR, UNWRITTEN, Trap, diagnostic
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK, Pointer, Selection, ShadowMemory, SimBuffer
from vpto_lowering.simulator.program import SimOp
from vpto_lowering.simulator.registers import Vector, fast_max

# Limits what one op can make the simulator allocate. It is far larger than any on-chip memory.
_MAX_ACCESS_BYTES = 1 << 24


class OpContext:
    __slots__ = ("_clock", "_epoch", "_timestamp", "check_finite", "core", "op", "pipe")

    def __init__(self, core: Core, op: SimOp, pipe: str, check_finite: bool) -> None:
        self.core = core
        self.op = op
        self.pipe = pipe
        self.check_finite = check_finite
        self._clock = core.pipes.clocks[pipe]
        self._epoch = -1
        self._timestamp = 0

    def report(self, code: str, message: str, severity: Severity = "error", *related: RelatedInfo) -> None:
        self.core.diagnostics.report(diagnostic(self.op, code, message, severity, *related))

    def mark_unspecified(self, vector: Vector, lanes: Array, reason: str, code: str = "open-result") -> Vector:
        """Mark `lanes` as having a value that the instruction does not specify."""
        if not np.count_nonzero(lanes):
            return vector
        message = f"`{self.op.mnemonic}` {reason}"
        return vector.with_origin(lanes, self.core.diagnostics.defer(self.op, code, message, "warning"))

    def report_non_finite(self, result: Vector, *operands: Vector) -> None:
        """Report the run's first NaN or infinity, unless it came from an operand."""
        defined = result.origins_or_zeros() < FIRST_ERROR
        for test, name in ((np.isnan, "NaN"), (lambda data: ~np.isfinite(data), "infinity")):
            produced = test(result.data) & defined
            for operand in operands:
                inherited = test(operand.data)
                produced &= ~(inherited if inherited.shape == produced.shape else inherited.any())
            if produced.any() and all(each.code != "non-finite-value" for each in self.core.diagnostics.reported):
                lane = f", in lane {produced.argmax()}" if produced.ndim == 1 else ""
                self.report("non-finite-value", f"`{self.op.mnemonic}` gives the first {name} of the run{lane}")

    def require_aligned(self, pointer: Pointer, offset: int = 0, alignment: int = BLOCK) -> None:
        if (pointer.offset + offset) % alignment:
            self.core.misaligned.add(pointer.buffer.memory)
            address = f"byte {pointer.offset + offset - pointer.buffer.start} of {pointer.buffer.name}"
            message = f"`{self.op.mnemonic}` needs {alignment}-byte alignment, but accesses {address}"
            self.report("misaligned-access", message)

    def grid(self, *axes: tuple[int, int]) -> Array:
        """Return the byte offsets of a strided access, given a count and a stride for each axis."""
        if (lowest := min(count for count, _ in axes)) < 0:
            raise Trap("invalid-operand", f"`{self.op.mnemonic}` is given a negative count, {lowest}")
        shape = [count for count, _ in axes]
        size = math.prod(count or 1 for count in shape)
        if size > _MAX_ACCESS_BYTES or any(abs(stride) >> 40 for count, stride in axes if count > 1):
            raise Trap("out-of-bounds-access", f"`{self.op.mnemonic}` accesses more bytes than any memory holds")
        self.core.count_steps(size // VREG_BYTES)
        offsets = np.zeros((), np.int64)
        for count, stride in axes:
            offsets = np.add.outer(offsets, np.arange(count) * (stride if count > 1 else 0))
        return offsets

    def read(self, pointer: Pointer, offset: int, size: int, strict: bool = False, used: int | None = None) -> Vector:
        """Read contiguous bytes. Unless `strict`, out-of-bounds bytes are an error only if their values are used.

        If `used` is given, only that many leading bytes are checked for races: the rest are known to be discarded.
        """
        buffer = pointer.buffer
        start = pointer.offset + offset
        stop = start + size
        if start < buffer.start or stop > buffer.stop:
            return self.gather(pointer.plus(offset), np.arange(size), strict, used)
        memory, where = buffer.memory, slice(start, stop)
        self._record_access(buffer, where if used is None else slice(start, start + used), False)
        defined = memory.origin_bytes.startswith(bytes(2 * size), 2 * start)
        return Vector(memory.data[where].copy(), None if defined else self._origins(buffer, where))

    def gather(self, pointer: Pointer, offsets: Array, strict: bool = False, used: int | None = None) -> Vector:
        """Read the bytes at `offsets`, in the same shape. See `read` for `strict` and `used`."""
        buffer, where = pointer.buffer, _addresses(pointer, offsets)
        inside = (where >= buffer.start) & (where < buffer.stop)
        if inside.all():
            self._record_access(buffer, where if used is None else where[offsets < used], False)
            return Vector(buffer.memory.data[where], self._origins(buffer, where))
        message = self._out_of_bounds_message("reads", pointer, offsets[~inside])
        if strict:
            raise Trap("out-of-bounds-access", message)
        loaded = self.gather(pointer, offsets[inside], used=used)
        origin = self.core.diagnostics.defer(self.op, "out-of-bounds-access", message, "error")
        data, origins = np.zeros(where.shape, np.uint8), np.full(where.shape, origin, np.uint16)
        data[inside], origins[inside] = loaded.data, loaded.origins_or_zeros()
        return Vector(data, origins)

    def write(self, pointer: Pointer, offset: int, value: Vector) -> None:
        """Write contiguous bytes."""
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
            raise Trap("out-of-bounds-access", self._out_of_bounds_message("writes", pointer, offsets[outside]))
        self._store(buffer, where, value)

    def clobber(self, pointer: Pointer, offsets: Array, reason: str) -> None:
        """Mark the bytes at `offsets` as unspecified, because the op may or may not overwrite them."""
        buffer, where = pointer.buffer, _addresses(pointer, offsets)
        where = where[(where >= buffer.start) & (where < buffer.stop)]
        origin = self.core.diagnostics.defer(self.op, "open-result", f"`{self.op.mnemonic}` {reason}", "warning")
        buffer.memory.origins[where] = np.maximum(buffer.memory.origins[where], origin)

    def _store(self, buffer: SimBuffer, where: Selection, value: Vector) -> None:
        self._record_access(buffer, where, True)
        buffer.memory.data[where] = value.data
        buffer.memory.origins[where] = 0 if value.origins is None else value.origins

    def _origins(self, buffer: SimBuffer, where: Selection) -> Array | None:
        origins = buffer.memory.origins[where]
        worst = fast_max(origins)
        if worst != UNWRITTEN:
            return origins.copy() if worst else None
        message = f"`{self.op.mnemonic}` reads bytes of {buffer.name} that nothing has written"
        origin = self.core.diagnostics.defer(self.op, "uninitialised-output", message, "error")
        return np.where(origins == UNWRITTEN, np.uint16(origin), origins)

    def _out_of_bounds_message(self, verb: str, pointer: Pointer, offsets: Array) -> str:
        buffer = pointer.buffer
        first, size = pointer.offset + int(offsets[0]) - buffer.start, buffer.stop - buffer.start
        return f"`{self.op.mnemonic}` {verb} byte {first} of {buffer.name}, which has {size} bytes"

    def _record_access(self, buffer: SimBuffer, where: Selection, writes: bool) -> None:
        memory, pipe, pipes = buffer.memory, self.pipe, self.core.pipes
        if memory.on_first_read is not None and not writes:
            memory.on_first_read()
        for shadow in memory.shadows.values():
            if shadow.latest > self._clock[shadow.pipe] and shadow.pipe != pipe and (writes or shadow.writes):
                timestamp = fast_max(shadow.timestamps[where])
                if timestamp > self._clock[shadow.pipe]:
                    self._report_race(buffer, writes, shadow, timestamp)
        if self._epoch != pipes.epoch:
            pipes.timestamp_ops.append(self.op)
            self._epoch, self._timestamp = pipes.epoch, len(pipes.timestamp_ops)
        if (own := memory.shadows.get((pipe, writes))) is None:
            own = memory.shadows[pipe, writes] = ShadowMemory(pipe, writes, len(memory.data))
        own.timestamps[where] = own.latest = self._timestamp

    def _report_race(self, buffer: SimBuffer, writes: bool, shadow: ShadowMemory, timestamp: int) -> None:
        other = self.core.pipes.timestamp_ops[timestamp - 1]
        verb, other_verb = ("writes" if writes else "reads"), ("writes" if shadow.writes else "reads")
        message = (
            f"`{self.op.mnemonic}` on pipe {self.pipe} {verb} bytes of {buffer.name} that `{other.mnemonic}` on pipe "
            f"{shadow.pipe} {other_verb}, and no flag from {shadow.pipe} to {self.pipe} orders them"
        )
        # The scalar pipe issues all work and launches vector scopes, which may imply undocumented ordering.
        certain = shadow.pipe != "S" and (self.pipe, shadow.pipe) != ("S", "V")
        related = RelatedInfo(f"{shadow.pipe} {other_verb} here", other.span)
        self.report("pipe-race", message, "error" if certain else "warning", related)


def _addresses(pointer: Pointer, offsets: Array) -> Array:
    # Clamp a wild pointer, so that it stays outside every buffer without overflowing int64.
    return offsets + max(-1 << 60, min(pointer.offset, 1 << 60))

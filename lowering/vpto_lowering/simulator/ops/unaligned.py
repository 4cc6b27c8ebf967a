"""Unaligned loads and stores. A store stream buffers its last partial block until it is flushed."""

from typing import NamedTuple

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.formats import BYTES
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Mask, Vector, concatenate, pack_bits


class _Pending(NamedTuple):
    """The buffered bytes of a store stream, and their destination."""

    start: Pointer
    tail: Vector

    def ends_at(self, pointer: Pointer) -> bool:
        return self.start.address + len(self.tail.data) == pointer.address


def _block_of(pointer: Pointer) -> int:
    return pointer.address // BLOCK


@simulates("vldas")
def _prime(_op: SimOp, _: OpContext) -> Action:
    # The state of a load stream is the index of the block that it has prefetched.
    return _block_of


@action_for("vldus")
def _load(ctx: OpContext, pointer: Pointer, prefetched: int) -> tuple[Vector, int]:
    dtype = ctx.op.result_types[0].dtype
    ctx.require_aligned(pointer, 0, dtype.itemsize)
    if pointer.offset % BLOCK and prefetched != _block_of(pointer):
        ctx.report("open-result", "`vldus` does not continue at the current address of its load stream", "warning")
    return ctx.read(pointer, 0, VREG_BYTES).bitcast(dtype), _block_of(pointer.plus(VREG_BYTES))


@simulates("init_align")
def _start(_op: SimOp, _: OpContext) -> Action:
    return lambda: None


def _flush(ctx: OpContext, pending: _Pending | None, end: Pointer) -> None:
    if pending is not None:
        if not pending.ends_at(end):
            ctx.report("open-result", f"`{ctx.op.mnemonic}` is not at the current address of its stream", "warning")
        ctx.write(pending.start, 0, pending.tail)


def _append(ctx: OpContext, pending: _Pending | None, pointer: Pointer, value: Vector, size: int) -> _Pending | None:
    data = value.bitcast(BYTES).rearrange(lambda lanes: lanes[:size])
    if pending is not None and pending.ends_at(pointer):
        pointer, data = pending.start, concatenate(pending.tail, data)
    else:
        _flush(ctx, pending, pointer)
    complete = max(len(data.data) - (pointer.offset + len(data.data)) % BLOCK, 0)
    ctx.write(pointer, 0, data.rearrange(lambda lanes: lanes[:complete]))
    tail = data.rearrange(lambda lanes: lanes[complete:])
    return _Pending(pointer.plus(complete), tail) if len(tail.data) else None


@action_for("vstus")
def _store(ctx: OpContext, pending: _Pending | None, count: int, value: Vector, pointer: Pointer) -> _Pending | None:
    size = ctx.op.operand_types[3].size
    if not 0 <= count * size <= VREG_BYTES:
        raise Trap("invalid-operand", f"`vstus` stores 0 to {VREG_BYTES // size} elements, not {count}")
    return _append(ctx, pending, pointer, value, count * size)


@action_for("vstur")
def _store_compressed(ctx: OpContext, pending: _Pending | None, value: Vector, base: Pointer) -> _Pending | None:
    core = ctx.core
    pointer = base.plus(core.stream_offset)
    if ctx.op.attributes["mode"] == "POST_UPDATE":
        core.stream_offset += core.compressed_bytes
    return _append(ctx, pending, pointer, value, core.compressed_bytes)


@action_for("pstu")
def _store_mask(ctx: OpContext, pending: _Pending | None, mask: Mask, base: Pointer) -> tuple[_Pending | None, Pointer]:
    lanes = ctx.op.operand_types[1].lanes
    return _append(ctx, pending, base, pack_bits(mask.lanes(lanes)), lanes // 8), base.plus(lanes // 8)


@simulates("vstas")
def _flush_at_offset(op: SimOp, ctx: OpContext) -> Action:
    size = op.operand_types[1].size
    return lambda pending, pointer, index: _flush(ctx, pending, pointer.plus(index * size))


@simulates("vstar")
def _flush_at_register(_: SimOp, ctx: OpContext) -> Action:
    return lambda pending, pointer: _flush(ctx, pending, pointer.plus(ctx.core.stream_offset))


@action_for("sprclr")
def _clear(ctx: OpContext) -> None:
    ctx.core.stream_offset = 0

"""Unaligned loads and stores. A store stream buffers its last partial block until it is flushed."""

from typing import Any, NamedTuple

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.formats import BYTES
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.load import updates_base
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Compressed, Mask, Vector, concatenate, pack_bits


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
def _load(ctx: OpContext, pointer: Pointer, prefetched: int, increment: int | None = None) -> tuple[Any, ...]:
    dtype = ctx.op.result_types[0].dtype
    ctx.require_aligned(pointer, 0, dtype.itemsize)
    if pointer.offset % BLOCK and prefetched != _block_of(pointer):
        ctx.report("open-result", "`vldus` does not continue at the current address of its load stream", "warning")
    loaded = ctx.read(pointer, 0, VREG_BYTES).bitcast(dtype)
    if increment is None:
        return loaded, _block_of(pointer.plus(VREG_BYTES))
    advanced = pointer.plus(increment * dtype.itemsize)
    return loaded, _block_of(advanced), advanced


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
def _store(ctx: OpContext, pending: _Pending | None, count: int, value: Vector, pointer: Pointer) -> Any:
    # The count is of lanes, whatever the pointer's type.
    size = ctx.op.operand_types[2].size
    if not 0 <= count * size <= VREG_BYTES:
        raise Trap("invalid-operand", f"`vstus` stores 0 to {VREG_BYTES // size} elements, not {count}")
    pending = _append(ctx, pending, pointer, value, count * size)
    return (pending, pointer.plus(count * size)) if updates_base(ctx.op) else pending


@action_for("vstur")
def _store_compressed(ctx: OpContext, pending: _Pending | None, value: Vector, base: Pointer) -> _Pending | None:
    if not isinstance(value, Compressed):
        message = "`vstur` stores an unspecified number of bytes, since its vector is not the result of a `vsqz`"
        ctx.report("open-result", message, "warning")
        return pending
    pointer = base.plus(ctx.core.stream_offset)
    if ctx.op.attributes["mode"] == "POST_UPDATE":
        ctx.core.stream_offset += value.size
    return _append(ctx, pending, pointer, value, value.size)


@action_for("pstu")
def _store_mask(ctx: OpContext, pending: _Pending | None, mask: Mask, base: Pointer) -> tuple[_Pending | None, Pointer]:
    lanes = ctx.op.operand_types[1].lanes
    return _append(ctx, pending, base, pack_bits(mask.lanes(lanes)), lanes // 8), base.plus(lanes // 8)


@action_for("vstas")
def _flush_at_offset(ctx: OpContext, pending: _Pending | None, pointer: Pointer, index: int) -> Pointer:
    advanced = pointer.plus(index * ctx.op.operand_types[1].size)
    _flush(ctx, pending, pointer if updates_base(ctx.op) else advanced)
    return advanced


@simulates("vstar")
def _flush_at_register(_: SimOp, ctx: OpContext) -> Action:
    return lambda pending, pointer: _flush(ctx, pending, pointer.plus(ctx.core.stream_offset))


@action_for("sprclr")
def _clear(ctx: OpContext) -> None:
    ctx.core.stream_offset = 0


@action_for("sprsts", "sprsti")
def _store_register(ctx: OpContext, pointer: Pointer, offset: int) -> Pointer:
    word = np.array([ctx.core.stream_offset], np.uint32)
    advanced = pointer.plus(offset * word.itemsize if ctx.op.mnemonic == "sprsti" else offset)
    address = pointer if updates_base(ctx.op) else advanced
    ctx.require_aligned(address, 0, word.itemsize)
    ctx.write(address, 0, Vector(word).bitcast(BYTES))
    return advanced

"""Aligned stores and scatters of vectors and masks."""

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import BYTES, UNSIGNED
from vpto_lowering.simulator.memory import BLOCK, VECTOR_BLOCKS, Pointer
from vpto_lowering.simulator.ops.load import (
    block_offset,
    byte_offsets,
    distribution_of,
    mask_address,
    mask_footprint,
    strided_blocks,
)
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Mask, Vector, active_lanes, interleave, merge_origins, pack_bits

# The factor by which each store distribution narrows a lane.
_PACKINGS = {"NORM": 1, "1PT": 1, "PK": 2, "PK4": 4}


@simulates("vsts")
def _store(op: SimOp, ctx: OpContext) -> Action:
    family, lane_size = distribution_of(op, op.operand_types[0].size)
    if family not in _PACKINGS:
        raise not_simulated(f"`{op.name}` with `{op.attributes['dist']}`, which the hardware lacks,")
    size, lanes, kept = op.operand_types[1].size, VREG_BYTES // lane_size, lane_size // _PACKINGS[family]

    def store_first(value: Vector, pointer: Pointer, index: int, _ignored: Mask) -> None:
        ctx.require_aligned(pointer, index * size, lane_size)
        ctx.write(pointer, index * size, value.bitcast(BYTES).rearrange(lambda data: data[:lane_size]))

    def store(value: Vector, pointer: Pointer, index: int, mask: Mask) -> None:
        stored, prefix_length = value.bitcast(BYTES), mask.prefix_length(lanes)
        if prefix_length == 0:
            return
        if kept < lane_size:
            stored = stored.rearrange(lambda data: data.reshape(lanes, -1)[:, :kept].ravel())
        if prefix_length is None:
            # If a lane's mask bit is undefined, its destination becomes undefined too.
            bits = mask.lanes(lanes).rearrange(lambda data: data.repeat(kept))
            chosen = np.flatnonzero(bits.data if bits.origins is None else bits.data | (bits.origins > 0))
            stored = Vector(stored.data, merge_origins([stored.origins, bits.origins]))
            ctx.scatter(pointer.plus(index * size), chosen, stored.rearrange(lambda data: data[chosen]))
        elif prefix_length == lanes:
            ctx.write(pointer, index * size, stored)
        else:
            ctx.write(pointer, index * size, stored.rearrange(lambda data: data[: prefix_length * kept]))
        ctx.require_aligned(pointer, index * size)

    action = store_first if family == "1PT" else store

    def store_and_advance(value: Vector, pointer: Pointer, index: int, mask: Mask) -> Pointer:
        action(value, pointer, 0, mask)
        return pointer.plus(index * size)

    return store_and_advance if op.results else action


@simulates("vstsx2")
def _store_pair(op: SimOp, ctx: OpContext) -> Action:
    elements, size = UNSIGNED[distribution_of(op, 1)[1]], op.operand_types[0].size

    def action(low: Vector, high: Vector, pointer: Pointer, index: int, _ignored: Mask) -> None:
        ctx.require_aligned(pointer, index * size)
        ctx.write(pointer, index * size, interleave(low.bitcast(elements), high.bitcast(elements)).bitcast(BYTES))

    return action


@action_for("psts", "psti")
def _store_mask(ctx: OpContext, mask: Mask, pointer: Pointer, offset: int) -> Pointer:
    address, advanced = mask_address(ctx.op, ctx, pointer, offset)
    ctx.write(address, 0, pack_bits(mask.lanes(8 * mask_footprint(ctx.op))))
    return advanced


@action_for("vsstb")
def _store_blocks(ctx: OpContext, value: Vector, base: Pointer, stride: int, repeat: int, mask: Mask) -> Pointer:
    starts, active = strided_blocks(ctx, base, stride, repeat, mask)
    blocks = value.bitcast(BYTES).rearrange(lambda data: data.reshape(VECTOR_BLOCKS, BLOCK)[active.data])
    ctx.scatter(base, starts.data[active.data, None] + np.arange(BLOCK), blocks)
    return base.plus(block_offset(repeat))


@action_for("vscatter")
def _scatter(ctx: OpContext, value: Vector, pointer: Pointer, indices: Vector, mask: Mask) -> None:
    size, lanes = ctx.op.operand_types[0].size, len(indices.data)
    if size == 1:
        value = value.rearrange(lambda data: data[::2])
    ctx.require_aligned(pointer, 0, size)
    active = mask.lanes(lanes).data
    starts = byte_offsets(indices, size).data[active]
    merged = Vector(value.data, merge_origins([value.origins, indices.origins]))
    kept = active_lanes(merged, mask).rearrange(lambda data: data[active])
    same_address, bits = starts[:, None] == starts, kept.data.view(UNSIGNED[size])
    conflicts = (same_address & (bits[:, None] != bits)).any(1)
    stored = ctx.mark_unspecified(kept, conflicts, "stores different values to the same address")
    ctx.scatter(pointer, (starts[:, None] + np.arange(size)).ravel(), stored.bitcast(BYTES))

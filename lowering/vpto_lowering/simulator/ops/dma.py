"""DMA copies between memories, and the registers that configure them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.core import DmaLoop
from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import OpContext, action_for
from vpto_lowering.simulator.registers import Vector, combine
from vpto_lowering.simulator.scalars import bytes_of


class _Padding(NamedTuple):
    value: bytes
    # In bytes.
    left: int
    right: int


def copy(
    ctx: OpContext,
    source: Pointer,
    destination: Pointer,
    length: int,
    loops: Sequence[DmaLoop],
    padding: _Padding | None = None,
) -> None:
    """Copy `length` bytes in each iteration of `loops`. The first loop is the innermost, and counts the bursts."""
    outermost_first = loops[::-1]
    from_axes = [(loop.iterations, loop.source_stride) for loop in outermost_first]
    to_axes = [(loop.iterations, loop.destination_stride) for loop in outermost_first]
    data = ctx.gather(source, ctx.grid(*from_axes, (length, 1)), strict=True)
    if not data.data.size:
        return
    if padding is not None:
        data = _padded(ctx, data, padding, loops[0])
        _pad_gaps(ctx, destination, to_axes, data.data.shape[-1], padding)
    written = data.data.shape[-1]
    _require_aligned_bursts(ctx, source, from_axes, length)
    _require_aligned_bursts(ctx, destination, to_axes, written)
    ctx.scatter(destination, ctx.grid(*to_axes, (written, 1)), data)


def _require_aligned_bursts(ctx: OpContext, start: Pointer, axes: list[tuple[int, int]], length: int) -> None:
    if start.buffer.memory.space == "GM":
        return
    ctx.require_aligned(start)
    *outer, (_, burst_stride) = axes
    # Contiguous bursts need not each be aligned.
    for iterations, stride in outer if burst_stride == length else axes:
        if iterations > 1:
            ctx.require_aligned(start, stride)


def _padded(ctx: OpContext, rows: Vector, padding: _Padding, bursts: DmaLoop) -> Vector:
    if min(padding.left, padding.right) < 0:
        raise Trap("invalid-operand", f"`{ctx.op.mnemonic}` is given a negative padding count")
    *outer, length = rows.data.shape
    width = padding.left + length + padding.right
    if bursts.destination_stride != width:
        width += -width % BLOCK
    shape = ctx.grid(*((count, 0) for count in (*outer, width))).shape
    pattern = np.frombuffer(padding.value, np.uint8)

    def surround(row: Any, filler: Any) -> Any:
        result = np.broadcast_to(filler, shape).copy()
        result[..., padding.left : padding.left + length] = row
        return result

    return combine(surround, rows, Vector(np.resize(pattern, width)))


def _pad_gaps(ctx: OpContext, destination: Pointer, axes: list[tuple[int, int]], width: int, padding: _Padding) -> None:
    """Mark the gaps between bursts as unspecified: the manual contradicts itself on whether padding fills them."""
    gap = axes[-1][1] - width
    if gap > 0:
        offsets = ctx.grid(*axes, (gap, 1)) + width
        filler = np.broadcast_to(np.resize(np.frombuffer(padding.value, np.uint8), gap), offsets.shape)
        inside = offsets < destination.buffer.stop - destination.offset
        reason = "may or may not pad beyond the last block of a burst"
        ctx.scatter(destination, offsets[inside], ctx.mark_unspecified(Vector(filler[inside]), inside[inside], reason))


def _loops(operands: Mapping[str, Any]) -> list[DmaLoop]:
    """Build the loops from the operands of `nburst(...)` and of any `loop(...)` clauses."""
    bursts = DmaLoop(operands["n_burst"], operands["nburst_src_stride"], operands["nburst_dst_stride"])
    return [bursts, *map(DmaLoop, operands["loop_counts"], operands["loop_src_strides"], operands["loop_dst_strides"])]


def gapped(
    count: int, length: int, source_gap: int, destination_gap: int, unit: int = BLOCK
) -> tuple[int, list[DmaLoop]]:
    """Return the burst length and loop, in bytes, of a copy whose length and gaps are given in multiples of `unit`."""
    return length * unit, [DmaLoop(count, (length + source_gap) * unit, (length + destination_gap) * unit)]


@action_for("mte_gm_ub", "mte_ub_gm", "mte_gm_l1")
def _copy_nested(ctx: OpContext, source: Pointer, destination: Pointer, len_burst: int, **operands: Any) -> None:
    padding = None
    if "pad_value" in operands:
        size, counts = ctx.op.operand_types[1].size, ("left_padding_count", "right_padding_count")
        # The value is the last operand, apart from these counts.
        pattern = bytes_of(operands["pad_value"], ctx.op.operand_types[-1 - len(operands.keys() & counts)])
        padding = _Padding(pattern, *(size * operands.get(name, 0) for name in counts))
        ctx.core.config = ctx.core.config._replace(padding=pattern)
    copy(ctx, source, destination, len_burst, _loops(operands), padding)


@action_for("mte_l1_ub")
def _copy_nested_blocks(ctx: OpContext, source: Pointer, destination: Pointer, len_burst: int, **operands: Any) -> None:
    # The manual says bytes and strides, but the op counts blocks and gaps, as `copy_cbuf_to_ubuf` does.
    (count, *gaps), *outer = _loops(operands)
    length, bursts = gapped(count, len_burst, *gaps)
    copy(ctx, source, destination, length, bursts + outer)


@action_for("mte_ub_ub", "mte_ub_l1", "copy_ubuf_to_ubuf", "copy_ubuf_to_cbuf", "copy_cbuf_to_ubuf")
def _copy_blocks(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    copy(ctx, source, destination, *gapped(*counts[-4:]))


@action_for("copy_gm_to_cbuf")
def _copy_bursts(ctx: OpContext, source: Pointer, destination: Pointer, count: int, length: int, *strides: int) -> None:
    copy(ctx, source, destination, length, [DmaLoop(count, *strides)])


@action_for("copy_gm_to_ubuf")
def _load(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    size = ctx.op.operand_types[1].size
    _, count, length, left, right, pads, _, gm_stride, ub_stride = counts
    config = ctx.core.config
    padding = _Padding(config.padding, left * size, right * size) if pads or left or right else None
    copy(ctx, source, destination, length, [DmaLoop(count, gm_stride, ub_stride), *config.loops_in], padding)


@action_for("copy_ubuf_to_gm")
def _store(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    _, count, length, _, gm_stride, ub_stride = counts
    copy(ctx, source, destination, length, [DmaLoop(count, ub_stride, gm_stride), *ctx.core.config.loops_out])


@action_for(*(f"set_loop{reg}_{path}" for reg in ("_size", "1_stride", "2_stride") for path in ("outtoub", "ubtoout")))
def _set_loops(ctx: OpContext, first: int, second: int) -> None:
    core, inward = ctx.core, ctx.op.name.endswith("outtoub")
    inner, outer = core.config.loops_in if inward else core.config.loops_out
    if "size" in ctx.op.name:
        inner, outer = inner._replace(iterations=first), outer._replace(iterations=second)
    elif "loop1" in ctx.op.name:
        inner = DmaLoop(inner.iterations, first, second)
    else:
        outer = DmaLoop(outer.iterations, first, second)
    loops = inner, outer
    core.config = core.config._replace(loops_in=loops) if inward else core.config._replace(loops_out=loops)


@action_for("set_mov_pad_val")
def _set_padding(ctx: OpContext, value: Any) -> None:
    ctx.core.config = ctx.core.config._replace(padding=bytes_of(value, ctx.op.operand_types[0]))

"""DMA copies between memories, and the registers that configure them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.core import ConfigRegisters, DmaLoop
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import BYTES, DTYPES, Array
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.system import ATOMIC_KIND_SHIFT, ATOMIC_KINDS, ATOMIC_TYPE_SHIFT, ATOMIC_TYPES
from vpto_lowering.simulator.ops.table import REGISTER_WRITES, OpContext, action_for
from vpto_lowering.simulator.registers import Vector, combine, merge_origins
from vpto_lowering.simulator.scalars import bytes_of

_ATOMICS: dict[str, np.ufunc] = {"add": np.add, "max": np.maximum, "min": np.minimum}
# Copies of 64-bit elements use the instruction for 32-bit ones.
_WIDEST_ELEMENT = 4


class _Padding(NamedTuple):
    # One element, or None if the kernel has not set the value.
    value: bytes | None
    # In bytes.
    left: int
    right: int

    def repeated(self, size: int) -> Array:
        return np.resize(np.frombuffer(self.value or b"\0", np.uint8), size)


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
    offsets = ctx.grid(*to_axes, (written, 1))
    if destination.buffer.memory.space == "GM":
        data = _accumulated(ctx, destination, offsets, data)
    elif destination.buffer.memory.space == "UB" and written % BLOCK:
        _clobber_last_blocks(ctx, destination, offsets[..., -1].ravel() + 1)
    ctx.scatter(destination, offsets, data)


def _clobber_last_blocks(ctx: OpContext, destination: Pointer, ends: Array) -> None:
    """The manual says that a burst writes only its own bytes, but a user saw an A5 overwrite the rest of the block."""
    beyond = np.arange(BLOCK - 1)
    offsets = np.add.outer(ends, beyond)[beyond < (-(ends + destination.offset % BLOCK) % BLOCK)[:, None]]
    ctx.clobber(destination, offsets, "may overwrite the rest of the last 32-byte block of a burst")


def _accumulated(ctx: OpContext, destination: Pointer, offsets: Array, data: Vector) -> Vector:
    """Return what a copy to GM stores: `data`, combined with the old contents if the control register says so."""
    control = ctx.core.config.control
    type_number, kind = control >> ATOMIC_TYPE_SHIFT & 7, control >> ATOMIC_KIND_SHIFT & 3
    if not type_number:
        return data
    if type_number >= len(ATOMIC_TYPES) or kind >= len(ATOMIC_KINDS):
        raise not_simulated("an undocumented atomic mode")
    dtype = DTYPES[ATOMIC_TYPES[type_number].replace("s", "si")]
    if offsets.shape[-1] % dtype.itemsize or len(np.unique(offsets)) < offsets.size:
        raise not_simulated("an atomic copy of partial elements or overlapping bursts")
    old, new = (
        each.rearrange(np.ascontiguousarray).bitcast(dtype)
        for each in (ctx.gather(destination, offsets, strict=True), data)
    )
    result = _ATOMICS[ATOMIC_KINDS[kind]](old.data, new.data)
    return Vector(result, merge_origins([old.origins, new.origins])).bitcast(BYTES)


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
    *outer, length = rows.data.shape
    width = padding.left + length + padding.right
    if bursts.destination_stride != width:
        width += -width % BLOCK
    shape = ctx.grid(*((count, 0) for count in (*outer, width))).shape
    filler = Vector(padding.repeated(width))
    if padding.value is None:
        filler = ctx.mark_unspecified(filler, np.ones(width, bool), "pads with a value that this kernel has not set")

    def surround(row: Any, filler: Any) -> Any:
        result = np.broadcast_to(filler, shape).copy()
        result[..., padding.left : padding.left + length] = row
        return result

    return combine(surround, rows, filler)


def _pad_gaps(ctx: OpContext, destination: Pointer, axes: list[tuple[int, int]], width: int, padding: _Padding) -> None:
    """Mark the gaps between bursts as unspecified: the manual contradicts itself on whether padding fills them."""
    gap = axes[-1][1] - width
    if gap > 0:
        offsets = ctx.grid(*axes, (gap, 1)) + width
        filler = np.broadcast_to(padding.repeated(gap), offsets.shape)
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


def _padding(ctx: OpContext, config: ConfigRegisters, left: int, right: int) -> _Padding:
    size = min(ctx.op.operand_types[1].size, _WIDEST_ELEMENT)
    return _Padding(config.padding and config.padding.ljust(size, b"\0")[:size], left * size, right * size)


def _loop_register(ctx: OpContext) -> str:
    """Return the field of `ConfigRegisters` that holds the loops of the op's direction."""
    return "loops_in" if ctx.op.name.endswith(("outtoub", "gm_ub")) else "loops_out"


def _configured(ctx: OpContext, operands: Mapping[str, Any]) -> ConfigRegisters:
    """Return the registers as ptoas sets them for `mte_gm_ub` or `mte_ub_gm`. It leaves alone those that it can."""
    config, register = ctx.core.config, _loop_register(ctx)
    inner, outer = getattr(config, register)
    match _loops(operands)[1:3]:
        case [only]:
            inner, outer = only, outer._replace(iterations=1)
        case [first, second]:
            inner, outer = second, first
    if "pad_value" in operands:
        # The value is the last operand, apart from the two counts.
        type_ = ctx.op.operand_types[-3 if "left_padding_count" in operands else -1]
        config = config._replace(padding=bytes_of(operands["pad_value"], type_))
    return _with_loops(config, register, inner, outer)


def _with_loops(config: ConfigRegisters, register: str, inner: DmaLoop, outer: DmaLoop) -> ConfigRegisters:
    loops = inner, outer
    return config._replace(loops_in=loops) if register == "loops_in" else config._replace(loops_out=loops)


@action_for("mte_gm_ub", "mte_ub_gm")
def _copy_nested(ctx: OpContext, source: Pointer, destination: Pointer, len_burst: int, **operands: Any) -> None:
    config, (bursts, *loops) = _configured(ctx, operands), _loops(operands)
    counts = operands.get("left_padding_count", 0), operands.get("right_padding_count", 0)
    padding = _padding(ctx, config, *counts) if "pad_value" in operands else None
    # Loops after the first two run on the scalar unit, with the third as the outermost.
    copy(ctx, source, destination, len_burst, [bursts, *getattr(config, _loop_register(ctx)), *loops[:1:-1]], padding)


def _leave_registers(ctx: OpContext, **operands: Any) -> None:
    """A copy with loops resets the counts to 1 afterwards, but restores neither the strides nor the padding value."""
    config, register = _configured(ctx, operands), _loop_register(ctx)
    if operands["loop_counts"]:
        config = _with_loops(config, register, *(loop._replace(iterations=1) for loop in getattr(config, register)))
    ctx.core.config = config


REGISTER_WRITES.update(dict.fromkeys(("pto.mte_gm_ub", "pto.mte_ub_gm"), _leave_registers))


@action_for("mte_gm_l1")
def _copy_to_l1(ctx: OpContext, source: Pointer, destination: Pointer, len_burst: int, **operands: Any) -> None:
    copy(ctx, source, destination, len_burst, _loops(operands))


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
    _, count, length, left, right, pads, _, gm_stride, ub_stride = counts
    config = ctx.core.config
    padding = _padding(ctx, config, left, right) if pads or left or right else None
    copy(ctx, source, destination, length, [DmaLoop(count, gm_stride, ub_stride), *config.loops_in], padding)


@action_for("copy_ubuf_to_gm")
def _store(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    _, count, length, _, gm_stride, ub_stride = counts
    copy(ctx, source, destination, length, [DmaLoop(count, ub_stride, gm_stride), *ctx.core.config.loops_out])


@action_for(*(f"set_loop{reg}_{path}" for reg in ("_size", "1_stride", "2_stride") for path in ("outtoub", "ubtoout")))
def _set_loops(ctx: OpContext, first: int, second: int) -> None:
    register = _loop_register(ctx)
    inner, outer = getattr(ctx.core.config, register)
    if "size" in ctx.op.name:
        inner, outer = inner._replace(iterations=first), outer._replace(iterations=second)
    elif "loop1" in ctx.op.name:
        inner = DmaLoop(inner.iterations, first, second)
    else:
        outer = DmaLoop(outer.iterations, first, second)
    ctx.core.config = _with_loops(ctx.core.config, register, inner, outer)


@action_for("set_mov_pad_val")
def _set_padding(ctx: OpContext, value: Any) -> None:
    ctx.core.config = ctx.core.config._replace(padding=bytes_of(value, ctx.op.operand_types[0]))

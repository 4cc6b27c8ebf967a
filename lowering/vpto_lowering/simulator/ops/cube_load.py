"""Loads of matrix operands, scales and biases for the cube unit."""

from typing import NamedTuple

import numpy as np

from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.formats import BYTES, DTYPES, PAIRED, Array, join_pairs, split_pairs
from vpto_lowering.simulator.fractals import (
    FRACTAL,
    FRACTAL_ROWS,
    SCALE_GROUP,
    ceil_div,
    fractal_offsets,
    round_up,
    scales_of,
)
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.dma import copy, gapped
from vpto_lowering.simulator.ops.table import OpContext, action_for
from vpto_lowering.simulator.registers import Vector

_SCALING_UNIT = 64
_SMALL_ROW = 4
_MAX_BLOCKS = 255


class _Rectangle(NamedTuple):
    """What a load from L1 to L0 encodes, in fractals or in blocks of scales."""

    top: int
    left: int
    height: int
    width: int
    source_stride: int
    destination_stride: int


def _require_encodable(ctx: OpContext, box: _Rectangle) -> None:
    if (blocks := max(box.height, box.width)) > _MAX_BLOCKS:
        found = f"`{ctx.op.mnemonic}` loads {blocks} blocks along one axis"
        raise Trap("operand-range", f"{found}, but the instruction can only encode {_MAX_BLOCKS}")


def _pad_rows(matrices: Array, row_bytes: int) -> Array:
    return np.pad(matrices, ((0, 0), (0, 0), (0, row_bytes - matrices.shape[-1])))


@action_for("mte_gm_l1_frac")
def _load_matrices(ctx: OpContext, source: Pointer, destination: Pointer, rows: int, width: int, *rest: int) -> None:
    size = ctx.op.operand_types[0].size
    pitch, count, row_step, column_step, matrix_step, _, small_blocks, *source_step = rest
    shape = ((rows, pitch), (width, size)) if ctx.op.attributes["mode"] == "nd2nz" else ((rows, size), (width, pitch))
    loaded = ctx.gather(source, ctx.grid((count, sum(source_step)), *shape, (size, 1)), strict=True)
    loaded = loaded.rearrange(lambda data: data.reshape(count, rows, width * size))
    if small_blocks:
        if width > _SMALL_ROW:
            raise Trap("invalid-operand", f"small C0 mode allows {_SMALL_ROW} elements in a row, not {width}")
        # The rows are packed into one.
        row_bytes = _SMALL_ROW * size
        loaded = loaded.rearrange(lambda data: _pad_rows(data, row_bytes).reshape(count, 1, rows * row_bytes))
        rows, column_step = 1, 1
    blocks = ceil_div(loaded.data.shape[-1], BLOCK)
    steps = (count, matrix_step * BLOCK), (rows, row_step * BLOCK), (blocks, column_step * BLOCK)
    offsets = ctx.grid(*steps, (BLOCK, 1))
    ctx.require_aligned(destination)
    loaded = loaded.rearrange(lambda data: _pad_rows(data, blocks * BLOCK).reshape(offsets.shape))
    starts = offsets[..., :1]
    _, inverse, writes = np.unique(starts, return_inverse=True, return_counts=True)
    overlapping = np.broadcast_to((writes[inverse] > 1).reshape(starts.shape), offsets.shape)
    loaded = ctx.mark_unspecified(loaded, overlapping, "writes some blocks more than once, in no particular order")
    ctx.scatter(destination, offsets, loaded)


def _transposed(matrix: Vector, element: str) -> Vector:
    if element not in PAIRED:
        return matrix.bitcast(DTYPES[element]).rearrange(lambda data: data.T.copy()).bitcast(BYTES)
    origins = matrix.origins_or_zeros().repeat(2, axis=1).T
    return Vector(join_pairs(split_pairs(matrix.data).T), np.maximum(origins[:, 0::2], origins[:, 1::2]))


@action_for("load_cbuf_to_ca", "load_cbuf_to_cb")
def _copy_fractals(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    """Copy a rectangle of fractals. All positions and sizes are in fractals."""
    top, left, height, width, source_height, destination_height = counts
    for pointer, alignment in ((source, BLOCK), (destination, FRACTAL)):
        ctx.require_aligned(pointer, 0, alignment)
    corner = source.plus((left * source_height + top) * FRACTAL)
    offsets = fractal_offsets(ctx, height * FRACTAL_ROWS, width * BLOCK, source_height * FRACTAL_ROWS)
    box = ctx.gather(corner, offsets)
    if not box.data.size:
        return
    if ctx.op.attributes.get("transpose"):
        box = _transposed(box, ctx.op.operand_types[0].element)
    rows, row_bytes = box.data.shape
    ctx.scatter(destination, fractal_offsets(ctx, rows, row_bytes, destination_height * FRACTAL_ROWS), box)


@action_for("mte_l1_l0a", "mte_l1_l0b")
def _load_operand(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    box = _Rectangle(*counts) if len(counts) == len(_Rectangle._fields) else _operand_rectangle(ctx, *counts)
    _require_encodable(ctx, box)
    _copy_fractals(ctx, source, destination, *box)


def _operand_rectangle(ctx: OpContext, first: int, second: int, top: int, left: int) -> _Rectangle:
    pairs = 2 if ctx.op.operand_types[0].element in PAIRED else 1
    per_block = pairs * BLOCK // ctx.op.operand_types[0].size
    outer, depth = (first, second) if ctx.op.mnemonic == "mte_l1_l0a" else (second, first)
    rows, width = outer, depth
    if ctx.op.attributes.get("transpose"):
        # The hardware transposes whole squares of fractals.
        side = max(FRACTAL_ROWS, per_block)
        outer = round_up(outer, side)
        rows, width = round_up(depth, side), outer
    height, outer_height = ceil_div(rows, FRACTAL_ROWS), ceil_div(outer, FRACTAL_ROWS)
    return _Rectangle(top, left // pairs, height, ceil_div(width, per_block), height, outer_height)


@action_for("mte_l1_l0a_mx", "mte_l1_l0b_mx")
def _load_scales(ctx: OpContext, source: Pointer, destination: Pointer, *counts: int) -> None:
    box = _Rectangle(*counts) if len(counts) == len(_Rectangle._fields) else _scale_rectangle(ctx, *counts)
    _require_encodable(ctx, box)
    ctx.require_aligned(source)
    corner = source.plus((box.top * box.source_stride + box.left) * BLOCK)
    row = box.width * BLOCK, 1
    scales = ctx.gather(corner, ctx.grid((box.height, box.source_stride * BLOCK), row))
    ctx.scatter(scales_of(ctx, destination), ctx.grid((box.height, box.destination_stride * BLOCK), row), scales)


def _scale_rectangle(ctx: OpContext, first: int, second: int, top: int, left: int) -> _Rectangle:
    is_left = ctx.op.mnemonic == "mte_l1_l0a_mx"
    outer, depth = (first, second) if is_left else (second, first)
    groups = ceil_div(depth, SCALE_GROUP)
    # ptoas multiplies by the size of the pointer's elements, although a scale always has one byte.
    width = ceil_div(groups * ctx.op.operand_types[0].size, 2)
    stride = width if is_left else ceil_div(groups, 2)
    return _Rectangle(top, left, ceil_div(outer, FRACTAL_ROWS), width, stride, stride)


@action_for("mte_l1_bt")
def _load_bias(ctx: OpContext, source: Pointer, destination: Pointer, length: int, count: int, *gaps: int) -> None:
    source_gap, gap = gaps
    narrow, wide = (type_.dtype for type_ in ctx.op.operand_types[:2])
    ctx.require_aligned(source)
    ctx.require_aligned(destination)
    loaded = ctx.gather(source, ctx.grid((count, (length + source_gap) * BLOCK), (length * BLOCK, 1)))
    if loaded.data.size:
        values = loaded.bitcast(narrow)
        bias = Vector(values.data.astype(wide), values.origins).bitcast(BYTES)
        row = bias.data.shape[1]
        ctx.scatter(destination, ctx.grid((count, row + gap * BLOCK), (row, 1)), bias)


@action_for("mte_l1_fb")
def _load_scaling(ctx: OpContext, source: Pointer, destination: Pointer, length: int, count: int, *gaps: int) -> None:
    source_gap, destination_gap = gaps
    copy(ctx, source, destination, *gapped(count, length, source_gap, destination_gap, _SCALING_UNIT))

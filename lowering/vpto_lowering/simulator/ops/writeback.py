"""Accumulator writeback: scale, activate, clip, convert, and store in the destination's layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vpto_lowering.simulator import formats
from vpto_lowering.simulator.diagnostics import Trap, not_simulated
from vpto_lowering.simulator.formats import BYTES, Array, encode_float, encode_integer, is_integer
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, accumulator_offsets, ceil_div
from vpto_lowering.simulator.memory import BLOCK, Pointer, whole_buffer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, simulates
from vpto_lowering.simulator.registers import Vector, merge_origins

_SPLIT_AXES = {"split_m": 0, "split_n": 1}
_UNSCALED = ("no_convert", "f32_f16", "f32_bf16")
# The manual does not specify the arithmetic of these modes.
_UNSPECIFIED_MODES = ("hybrid", "s4", "req4", "qf162", "deqs", "pwl")
_ATOMICS: dict[str, Action] = {"add": np.add, "max": np.maximum, "min": np.minimum}
# A scale or slope is an f32, of which the hardware reads only the top 19 bits.
_SCALE_BITS = 0xFFFFE000
_NO_SATURATION_BIT = 48


def _parameters(ctx: OpContext, payload: Any, count: int, size: int) -> Vector:
    """Return a parameter word for each column, from the scaling buffer or from a single scalar."""
    if isinstance(payload, Pointer):
        words = ctx.gather(payload, ctx.grid((count * size, 1))).bitcast(np.dtype(f"u{size}"))
        return Vector(words.data.astype(np.int64), words.origins)
    return Vector(np.array([payload], np.float32).view(np.uint32).astype(np.int64))


def _as_floats(words: Vector) -> Array:
    return (words.data & _SCALE_BITS).astype(np.uint32).view(np.float32)


def _postprocess(ctx: OpContext, tile: Vector, operands: Mapping[str, Any]) -> Vector:
    """Apply quantisation, ReLU and clipping, and convert to the destination's element type."""
    attributes, element = ctx.op.attributes, ctx.op.operand_types[1].element
    width, values, origins = tile.data.shape[1], tile.data, [tile.origins]
    offsets: Any = 0
    if attributes.get("pre_quant_mode", "no_convert") not in _UNSCALED:
        words = _parameters(ctx, operands.get("pre_quant"), width, 8)
        values = values.astype(np.float32) * _as_floats(words)
        # The offset is a signed 9-bit field at bit 37.
        offsets = (words.data >> 37 & 0x1FF ^ 0x100) - 0x100
        origins.append(words.origins)
    if attributes.get("pre_relu_mode") == "normal_relu":
        values = np.maximum(values, 0)
    elif "pre_relu" in operands:
        slopes = _parameters(ctx, operands["pre_relu"], width, 4)
        values = np.where(values >= 0, values, values.astype(np.float32) * _as_floats(slopes))
        origins.append(slopes.origins)
    numbers = values.astype(np.float64) + offsets if is_integer(element) else values.astype(np.float64)
    if "clip_value" in operands:
        numbers = np.minimum(numbers, float(operands["clip_value"]))
    merged = merge_origins(origins)
    return Vector(_encode(ctx, numbers, element), None if merged is None else np.broadcast_to(merged, numbers.shape))


def _encode(ctx: OpContext, numbers: Array, element: str) -> Array:
    if is_integer(element):
        return encode_integer(numbers, element, "R", saturating=True)[0]
    by_default = "nosat" if ctx.core.config.control >> _NO_SATURATION_BIT & 1 else "sat"
    mode = ctx.op.attributes.get("sat_mode", by_default)
    if mode != "nosat" and element != "f32":
        kept = np.isnan(numbers) & (mode == "sat_preserve_nan")
        numbers = np.where(kept, numbers, formats.saturate(numbers, element))
    return encode_float(numbers, element)


def _layout(ctx: OpContext, rows: int, width: int, stride: int, size: int, split: bool) -> Array:
    """Return the destination offset of each byte of each row."""
    mode = ctx.op.attributes.get("mode")
    if mode in ("nz2nd", "nz2dn"):
        steps = (stride * size, size) if mode == "nz2nd" else (size, stride * size)
        return ctx.grid((rows, steps[0]), (width, steps[1]), (size, 1)).reshape(rows, width * size)
    column = BLOCK if split or size == 1 else FRACTAL_ROWS * size
    offsets = ctx.grid((rows, column), (ceil_div(width * size, column), stride * size), (column, 1))
    return offsets.reshape(rows, -1)[:, : width * size]


def _store(ctx: OpContext, destination: Pointer, tile: Vector, stride: int, split: bool) -> None:
    dtype, attributes = tile.data.dtype, ctx.op.attributes
    offsets = _layout(ctx, len(tile.data), tile.data.shape[1], stride, dtype.itemsize, split)
    if "atomic_op" in attributes:
        old = ctx.gather(destination, offsets, strict=True).rearrange(np.ascontiguousarray).bitcast(dtype)
        atomic = _ATOMICS[attributes["atomic_op"]]
        tile = Vector(atomic(old.data, tile.data), merge_origins([old.origins, tile.origins]))
    if destination.buffer.memory.space != "GM":
        ctx.require_aligned(destination)
    if ctx.check_finite:
        ctx.report_non_finite(tile)
    ctx.scatter(destination, offsets, tile.rearrange(np.ascontiguousarray).bitcast(BYTES))


def _destinations(ctx: OpContext, destination: Pointer, tile: Vector, subblock: int) -> list[tuple[Pointer, Vector]]:
    """Return each destination with its part of the tile. Only a write to UB can involve the second vector core."""
    axis = _SPLIT_AXES.get(ctx.op.attributes.get("dst_mode", ""))
    if axis is None and subblock == 0:
        return [(destination, tile)]
    second = Pointer(whole_buffer("UB", ctx.core.memory("UB", 1)), destination.offset)
    if axis is None:
        if subblock != 1:
            raise Trap("invalid-operand", f"the vector core must be 0 or 1, but is {subblock}")
        return [(second, tile)]
    if (extent := tile.data.shape[axis]) % 2:
        raise Trap("invalid-operand", f"{extent} {('rows', 'columns')[axis]} cannot be split between two vector cores")
    return [
        (destination, tile.rearrange(lambda data: np.split(data, 2, axis)[0])),
        (second, tile.rearrange(lambda data: np.split(data, 2, axis)[1])),
    ]


@simulates("mte_l0c_l1", "mte_l0c_gm", "mte_l0c_ub")
def _writeback(op: SimOp, ctx: OpContext) -> Action:
    dtype = op.operand_types[0].dtype
    for mode in (op.attributes.get("pre_quant_mode", ""), op.attributes.get("pre_relu_mode", "")):
        if any(word in mode for word in _UNSPECIFIED_MODES):
            raise not_simulated(f"`{op.name}` with `{mode}`, whose arithmetic the manual does not specify,")

    def action(source: Pointer, destination: Pointer, m: int, n: int, **operands: Any) -> None:
        if op.attributes.get("unit_flag", "off") != "off":
            ctx.core.pipes.order("M", "FIX")
        step = max(operands.get("loop0_src_stride", 1), 1)
        offsets = accumulator_offsets(ctx, m * step, n, operands["src_stride"], dtype.itemsize)[::step]
        for repeat in range(operands.get("loop3_count", 1) if offsets.size else 0):
            ctx.core.count_steps(1)
            loaded = ctx.gather(source.plus(repeat * operands.get("loop3_src_stride", 0) * BLOCK), offsets)
            tile = _postprocess(ctx, loaded.rearrange(np.ascontiguousarray).bitcast(dtype), operands)
            start = destination.plus(repeat * operands.get("loop3_dst_stride", 0) * tile.data.itemsize)
            for pointer, part in _destinations(ctx, start, tile, operands.get("sub_blockid", 0)):
                _store(ctx, pointer, part, operands["dst_stride"], bool(operands.get("split")))

    return action

"""Accumulator writeback: scale, activate, clip, convert, and store in the destination's layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vpto_frontend.dialect import ENUMS, INSTRUCTIONS
from vpto_lowering.simulator import formats
from vpto_lowering.simulator.core import SLOPE_BANK
from vpto_lowering.simulator.diagnostics import Trap, not_simulated
from vpto_lowering.simulator.formats import BYTES, DTYPES, Array, encode_float, encode_integer, is_integer
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, accumulator_offsets, ceil_div
from vpto_lowering.simulator.memory import BLOCK, Pointer, whole_buffer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, simulates
from vpto_lowering.simulator.registers import Vector, merge_origins

_SPLIT_AXES = {"split_m": 0, "split_n": 1}
_UNSCALED = ("no_convert", "f32_f16", "f32_bf16")
# The manual does not specify the arithmetic of these modes.
_UNSPECIFIED_MODES = ("hybrid", "s4", "req4", "qf162", "deqs", "pwl")
# The type that a mode writes, by the first of these that its name contains. The other modes keep the accumulator's.
_WRITTEN = {"hif8": "hif8", "fp8": "f8e4m3", "8_": "ui8", "bf16": "bf16", "f16": "f16"}
_ATOMICS: dict[str, Action] = {"add": np.add, "max": np.maximum, "min": np.minimum}
# A scale or slope is an f32, of which the hardware reads only the top 19 bits.
_SCALE_BITS = 0xFFFFE000
# The other fields of a scale's word, for 8-bit integer results. ptoas leaves them clear if the scale is a scalar.
_OFFSET_BIT, _SIGNED_BIT = 37, 46
# Fields of the control register, which apply where the op has no clause for them.
_ATOMIC_TYPE_BIT, _ATOMIC_KIND_BIT, _NO_SATURATION_BIT, _PRESERVE_NAN_BIT = 6, 9, 48, 50


def _unspecified(ctx: OpContext, vector: Vector, reason: str) -> Vector:
    return ctx.mark_unspecified(vector, np.ones(vector.data.shape, bool), reason)


def _accumulator_element(op: SimOp) -> str:
    """The instruction reads 32-bit values, whatever the pointer's type."""
    return "i32" if is_integer(op.operand_types[0].element) else "f32"


def _written_element(op: SimOp) -> str:
    """The mode alone selects the conversion, whatever the destination's type."""
    mode = op.attributes.get("pre_quant_mode", "")
    return next((element for part, element in _WRITTEN.items() if part in mode), _accumulator_element(op))


def _parameters(ctx: OpContext, payload: Any, count: int, size: int, bank: int) -> Vector:
    """Return a parameter word for each column, from the given bank of the scaling buffer or from a single scalar."""
    if not isinstance(payload, Pointer):
        return Vector(np.array([payload], np.float32).view(np.uint32).astype(np.int64))
    ctx.require_aligned(payload, 0, FRACTAL_ROWS * size)
    words = ctx.gather(payload, ctx.grid((count * size, 1))).bitcast(np.dtype(f"u{size}"))
    # An argument has a memory of its own, which is in neither bank.
    if payload.buffer.memory.address == SLOPE_BANK - bank:
        words = _unspecified(ctx, words, "reads a table from the other bank of SCALING than the one that holds it")
    return Vector(words.data.astype(np.int64), words.origins)


def _as_floats(words: Vector) -> Array:
    return (words.data & _SCALE_BITS).astype(np.uint32).view(np.float32)


def _postprocess(ctx: OpContext, tile: Vector, operands: Mapping[str, Any]) -> Vector:
    """Apply quantisation, ReLU and clipping, and convert to the type that the mode writes."""
    attributes, element = ctx.op.attributes, _written_element(ctx.op)
    if element == "i32" and attributes.get("pre_relu_mode", "no_relu") != "no_relu":
        tile = ctx.mark_unspecified(tile, tile.data < 0, "applies ReLU to integers, but ptoas emits it for f32")
    width, values, origins = tile.data.shape[1], tile.data, [tile.origins]
    scales = Vector(np.zeros(1, np.int64))
    if attributes.get("pre_quant_mode", "no_convert") not in _UNSCALED:
        scales = _parameters(ctx, operands.get("pre_quant"), width, 8, 0)
        values = values.astype(np.float32) * _as_floats(scales)
        origins.append(scales.origins)
    if attributes.get("pre_relu_mode") == "normal_relu":
        values = np.maximum(values, 0)
    elif "pre_relu" in operands:
        slopes = _parameters(ctx, operands["pre_relu"], width, 4, SLOPE_BANK)
        values = np.where(values >= 0, values, values.astype(np.float32) * _as_floats(slopes))
        origins.append(slopes.origins)
    numbers = values.astype(np.float64)
    if element == "ui8":
        # The offset has nine bits, and a sign.
        numbers += (scales.data >> _OFFSET_BIT & 0x1FF ^ 0x100) - 0x100
    if "clip_value" in operands:
        limit = operands["clip_value"]
        numbers = np.minimum(numbers, float(limit & 0xFFFF if ctx.op.operand_types[1].element == "ui8" else limit))
    merged = merge_origins(origins)
    result = Vector(numbers, None if merged is None else np.broadcast_to(merged, numbers.shape))
    if not is_integer(element):
        return _to_floats(ctx, result, element)
    encoded = encode_integer(numbers, element, "R", saturating=True)[0]
    if element == "ui8":
        signed = encode_integer(numbers, "i8", "R", saturating=True)[0].view(np.uint8)
        encoded = np.where(scales.data >> _SIGNED_BIT & 1, signed, encoded)
    return Vector(encoded, result.origins)


def _to_floats(ctx: OpContext, numbers: Vector, element: str) -> Vector:
    rounding = "A" if element == "hif8" else "R"
    control, clause = ctx.core.config.control, ctx.op.attributes.get("sat_mode")
    saturating = "sat_preserve_nan" if control >> _PRESERVE_NAN_BIT & 1 else "sat"
    mode = clause or ("nosat" if control >> _NO_SATURATION_BIT & 1 else saturating)
    plain = encode_float(numbers.data, element, rounding)
    if mode == "nosat" or element == "f32":
        return Vector(plain, numbers.origins)
    kept = np.isnan(numbers.data) & (mode == "sat_preserve_nan")
    saturated = encode_float(np.where(kept, numbers.data, formats.saturate(numbers.data, element)), element, rounding)
    result = Vector(saturated, numbers.origins)
    if clause:
        return result
    # No source gives the bit's value at launch, and upstream's golden data for `mad` suggests that it is set.
    return ctx.mark_unspecified(result, saturated != plain, "has no `sat` option, and may or may not saturate")


def _unspecified_reason(op: SimOp) -> str | None:
    """Return why the op's whole result is unspecified, if it is."""
    source, destination = op.operand_types[:2]
    written = _written_element(op)
    if source.size != DTYPES[_accumulator_element(op)].itemsize:
        return f"reads an accumulator of {source.element}, which the A5 does not have"
    # Only for UB does the pointer's type select the instruction. No source says what a clip does to another type.
    if destination.size != DTYPES[written].itemsize and (destination.space == "UB" or _has_clip(op)):
        return f"writes {written} to a destination of {destination.element}"
    return None


def _has_clip(op: SimOp) -> bool:
    return bool(op.attributes["operandSegmentSizes"][INSTRUCTIONS[op.mnemonic].operands.index("clip_value")])


def _layout(ctx: OpContext, rows: int, width: int, stride: int, size: int, split: bool) -> Array:
    """Return the destination offset of each byte of each row."""
    # The manual's default layout transforms nothing, but ptoas encodes nz2nd for it.
    mode = ctx.op.attributes.get("mode", "nz2nd")
    if mode in ("nz2nd", "nz2dn"):
        steps = (stride * size, size) if mode == "nz2nd" else (size, stride * size)
        return ctx.grid((rows, steps[0]), (width, steps[1]), (size, 1)).reshape(rows, width * size)
    column = BLOCK if split else FRACTAL_ROWS * size
    offsets = ctx.grid((rows, column), (ceil_div(width * size, column), stride * size), (column, 1))
    return offsets.reshape(rows, -1)[:, : width * size]


def _atomic_update(ctx: OpContext) -> tuple[str, str] | None:
    """Return the type and the kind of a write to GM, if it is atomic."""
    if "atomic_op" in ctx.op.attributes:
        return ctx.op.attributes["atomic_type"], ctx.op.attributes["atomic_op"]
    control = ctx.core.config.control
    if not (type_code := control >> _ATOMIC_TYPE_BIT & 7):
        return None
    fields = {"acc_store_atomic_type": type_code, "acc_store_atomic_op": control >> _ATOMIC_KIND_BIT & 3}
    cases = [case for name, code in fields.items() for case, value in ENUMS[name].cases.items() if value == code]
    if len(cases) < len(fields):
        raise Trap("invalid-operand", "the control register selects an atomic update that does not exist")
    return cases[0], cases[1]


def _combine(ctx: OpContext, old: Vector, tile: Vector, type_name: str, kind: str) -> Vector:
    dtype = DTYPES[type_name.replace("s", "i")]
    if dtype.itemsize != tile.data.itemsize:
        return _unspecified(ctx, tile, f"combines {tile.data.itemsize}-byte values atomically as {type_name}")
    old, tile = (each.rearrange(np.ascontiguousarray).bitcast(dtype) for each in (old, tile))
    return Vector(_ATOMICS[kind](old.data, tile.data), merge_origins([old.origins, tile.origins]))


def _store(ctx: OpContext, destination: Pointer, tile: Vector, stride: int, split: bool) -> None:
    (rows, width), size = tile.data.shape, tile.data.itemsize
    offsets = _layout(ctx, rows, width, stride, size, split)
    if destination.buffer.memory.space != "GM":
        ctx.require_aligned(destination)
        strips = ceil_div(width * size, BLOCK if split else FRACTAL_ROWS * size)
        if {"nz2nd": rows, "nz2dn": width, "nz2nz": strips}[ctx.op.attributes.get("mode", "nz2nd")] > 1:
            ctx.require_aligned(destination, stride * size)
    elif update := _atomic_update(ctx):
        tile = _combine(ctx, ctx.gather(destination, offsets, strict=True), tile, *update)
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
    dtype, reason = DTYPES[_accumulator_element(op)], _unspecified_reason(op)
    for mode in (op.attributes.get("pre_quant_mode", ""), op.attributes.get("pre_relu_mode", "")):
        if any(word in mode for word in _UNSPECIFIED_MODES):
            raise not_simulated(f"`{op.name}` with `{mode}`, whose arithmetic the manual does not specify,")

    def action(source: Pointer, destination: Pointer, m: int, n: int, **operands: Any) -> None:
        if op.attributes.get("unit_flag", "off") != "off":
            ctx.core.pipes.order("M", "FIX")
        ctx.require_aligned(source)
        step = max(operands.get("loop0_src_stride", 1), 1)
        offsets = accumulator_offsets(ctx, m * step, n, operands["src_stride"], dtype.itemsize)[::step]
        for repeat in range(operands.get("loop3_count", 1) if offsets.size else 0):
            ctx.core.count_steps(1)
            loaded = ctx.gather(source.plus(repeat * operands.get("loop3_src_stride", 0) * BLOCK), offsets)
            tile = _postprocess(ctx, loaded.rearrange(np.ascontiguousarray).bitcast(dtype), operands)
            if reason:
                tile = _unspecified(ctx, tile, reason)
            start = destination.plus(repeat * operands.get("loop3_dst_stride", 0) * tile.data.itemsize)
            for pointer, part in _destinations(ctx, start, tile, operands.get("sub_blockid", 0)):
                _store(ctx, pointer, part, operands["dst_stride"], bool(operands.get("split")))

    return action

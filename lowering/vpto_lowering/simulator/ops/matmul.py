"""Matrix multiplication."""

from typing import Any

import numpy as np

from vpto_lowering.simulator import formats, fractals
from vpto_lowering.simulator.formats import BYTES, DTYPES, PAIRED, decode, is_integer, round_fraction
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, SCALE_GROUP, ceil_div, round_up
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import OpContext, action_for
from vpto_lowering.simulator.registers import Vector, merge_origins

_TF32_ROUNDINGS = {"round_even": "R", "round_away": "A"}
_TF32_FRACTION_BITS, _TF32_MIN_EXPONENT = 10, -126


def _scales(ctx: OpContext, operand: Pointer, rows: int, groups: int, *, contiguous: bool) -> Vector:
    """Return the MX scale of each row and group. Unless `contiguous`, a block holds two for each of sixteen rows."""
    row, group = np.ogrid[:rows, :groups]
    block = row // FRACTAL_ROWS * ceil_div(groups, 2) + group // 2
    offsets = group if contiguous else block * BLOCK + row % FRACTAL_ROWS * 2 + group % 2
    return ctx.gather(fractals.scales_of(ctx, operand), offsets)


def _read_operand(ctx: OpContext, pointer: Pointer, element: str, rows: int, depth: int, strip_rows: int) -> Vector:
    """Read a matrix operand as float64, with K along the rows and one origin for each row."""
    attributes = ctx.op.attributes
    row_bytes = ceil_div(depth, 2) if element in PAIRED else depth * DTYPES[element].itemsize
    ctx.require_aligned(pointer)
    loaded = ctx.gather(pointer, fractals.fractal_offsets(ctx, rows, row_bytes, strip_rows))
    numbers = decode(np.ascontiguousarray(loaded.data).view(DTYPES[element]), element)[:, :depth]
    origins = loaded.origins_or_zeros().max(1)
    if attributes.get("sat_mode") == "sat":
        numbers = np.where(np.isfinite(numbers), numbers, formats.saturate(numbers, element))
    if "tf32_mode" in attributes:
        rounding = _TF32_ROUNDINGS[attributes["tf32_mode"]]
        numbers = round_fraction(numbers, _TF32_FRACTION_BITS, _TF32_MIN_EXPONENT, rounding)
    if "mx" in ctx.op.name:
        scales = _scales(ctx, pointer, rows, ceil_div(depth, SCALE_GROUP), contiguous=strip_rows == 1)
        numbers = numbers * decode(scales.data, "f8e8m0").repeat(SCALE_GROUP, axis=1)[:, :depth]
        origins = np.maximum(origins, scales.origins_or_zeros().max(1))
    return Vector(numbers, origins)


@action_for("mad", "mad_acc", "mad_bias", "mad_mx", "mad_mx_acc", "mad_mx_bias")
def _multiply(ctx: OpContext, left: Pointer, right: Pointer, destination: Pointer, *rest: Any) -> None:
    *bias, m, n, k = rest
    left_element, right_element, element = (type_.element for type_ in ctx.op.operand_types[:3])
    dtype = DTYPES[element]
    ctx.require_aligned(destination)
    if "unit_flag_mode" in ctx.op.attributes:
        ctx.core.pipes.order("FIX", "M")
    height = round_up(m, FRACTAL_ROWS)
    # In GEMV mode, which is the default for M = 1, the left operand is contiguous.
    contiguous = m == 1 and "disable_gemv" not in ctx.op.attributes
    left_rows = _read_operand(ctx, left, left_element, m, k, 1 if contiguous else height)
    right_rows = _read_operand(ctx, right, right_element, n, k, round_up(n, FRACTAL_ROWS))
    offsets = fractals.accumulator_offsets(ctx, m, n, height, dtype.itemsize)
    addend = Vector(np.zeros((), dtype))
    if bias:
        addend = ctx.gather(bias[0], ctx.grid((n * dtype.itemsize, 1))).bitcast(dtype)
    elif ctx.op.name.endswith("acc"):
        addend = ctx.gather(destination, offsets).rearrange(np.ascontiguousarray).bitcast(dtype)
    total = left_rows.data @ right_rows.data.T + addend.data.astype(np.float64)
    if ctx.op.attributes.get("sat_mode") == "sat":
        total = formats.saturate(total, element)
    origins = merge_origins(
        [np.maximum.outer(left_rows.origins_or_zeros(), right_rows.origins_or_zeros()), addend.origins]
    )
    result = Vector((total.astype(np.int64) if is_integer(element) else total).astype(dtype), origins)
    if (element != "f32") != is_integer(left_element) or dtype.itemsize != 4:
        reason = f"cannot accumulate products of {left_element} as {element} on the A5"
        result = ctx.mark_unspecified(result, np.ones((m, n), bool), reason)
    if ctx.check_finite:
        ctx.report_non_finite(result)
    ctx.scatter(destination, offsets, result.bitcast(BYTES))

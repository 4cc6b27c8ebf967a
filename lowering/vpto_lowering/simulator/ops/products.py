"""Matrix multiplication."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator import formats
from vpto_lowering.simulator.findings import Fault
from vpto_lowering.simulator.formats import BYTES, DTYPES, PAIRED, decode, is_integer, round_fraction
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, SCALE_GROUP, accumulator, ceil_div, columns, round_up
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector, merge

_TF32_ROUNDINGS = {"round_even": "R", "round_away": "A"}
_TF32_FRACTION_BITS, _TF32_LEAST_EXPONENT = 10, -126


def _scales(port: Port, factor: Pointer, rows: int, groups: int, *, one_run: bool) -> Vector:
    """For each row and group. Unless they lie in one run, a block holds two for each of sixteen rows."""
    row, group = np.ogrid[:rows, :groups]
    block = row // FRACTAL_ROWS * ceil_div(groups, 2) + group // 2
    places = group if one_run else block * BLOCK + row % FRACTAL_ROWS * 2 + group % 2
    loaded = port.core.scales.get((factor.buffer.memory, factor.offset))
    if loaded is None or places.max() >= len(loaded.data):
        message = f"the scales of the factor in {factor.buffer.memory.space} have not all been loaded"
        raise Fault("uninitialised-output", message)
    return loaded.moved(lambda data: data[places])


def _factor(port: Port, pointer: Pointer, element: str, rows: int, depth: int, column_rows: int) -> Vector:
    """A factor's numbers, with K along the rows, and one origin for each row."""
    attributes = port.op.attributes
    row_bytes = ceil_div(depth, 2) if element in PAIRED else depth * DTYPES[element].itemsize
    found = port.gather(pointer, columns(port, rows, row_bytes, column_rows))
    numbers = decode(np.ascontiguousarray(found.data).view(DTYPES[element]), element)[:, :depth]
    origins = found.every_origin().max(1)
    if attributes.get("sat_mode") == "sat":
        numbers = np.where(np.isfinite(numbers), numbers, formats.saturate(numbers, element))
    if "tf32_mode" in attributes:
        rounding = _TF32_ROUNDINGS[attributes["tf32_mode"]]
        numbers = round_fraction(numbers, _TF32_FRACTION_BITS, _TF32_LEAST_EXPONENT, rounding)
    if "mx" in port.op.name:
        scales = _scales(port, pointer, rows, ceil_div(depth, SCALE_GROUP), one_run=column_rows == 1)
        numbers = numbers * decode(scales.data, "f8e8m0").repeat(SCALE_GROUP, axis=1)[:, :depth]
        origins = np.maximum(origins, scales.every_origin().max(1))
    return Vector(numbers, origins)


@simulates("mad", "mad_acc", "mad_bias", "mad_mx", "mad_mx_acc", "mad_mx_bias", pipe="M", queued=True)
def _multiply(op: Op, port: Port) -> Action:
    left_element, right_element, element = (type_.element for type_ in op.operand_types[:3])
    dtype = DTYPES[element]

    def action(left: Pointer, right: Pointer, destination: Pointer, *rest: Any) -> None:
        *bias, m, n, k = rest
        if min(m, n, k) <= 0:
            raise Fault("invalid-operand", f"M, N and K must be positive, and are {m}, {n} and {k}")
        if "unit_flag_mode" in op.attributes:
            port.core.pipes.order("FIX", "M")
        height = round_up(m, FRACTAL_ROWS)
        # A single row lies in one run, unless that is turned off.
        one_run = m == 1 and "disable_gemv" not in op.attributes
        left_rows = _factor(port, left, left_element, m, k, 1 if one_run else height)
        right_rows = _factor(port, right, right_element, n, k, round_up(n, FRACTAL_ROWS))
        places = accumulator(port, m, n, height, dtype.itemsize)
        addend = Vector(np.zeros((), dtype))
        if bias:
            addend = port.gather(bias[0], port.grid((n * dtype.itemsize, 1))).viewed(dtype)
        elif op.name.endswith("acc"):
            addend = port.gather(destination, places).moved(np.ascontiguousarray).viewed(dtype)
        total = left_rows.data @ right_rows.data.T + addend.data.astype(np.float64)
        if op.attributes.get("sat_mode") == "sat":
            total = formats.saturate(total, element)
        origins = merge([np.maximum.outer(left_rows.every_origin(), right_rows.every_origin()), addend.origins])
        result = Vector((total.astype(np.int64) if is_integer(element) else total).astype(dtype), origins)
        if port.check_finite:
            port.report_non_finite(result)
        port.scatter(destination, places, result.viewed(BYTES))

    return action

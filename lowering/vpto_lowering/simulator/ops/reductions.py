"""Sums and extremes across the lanes of a vector. Results stand in the first lanes, and the rest are zero."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.ops.table import Action, dtype_of, lanes_of, numeric_dtype, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, masked, padded

_BLOCKS = 8


def _neutral(op: Op) -> Any:
    """What an inactive lane counts as."""
    dtype = numeric_dtype(op)
    least, greatest = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)
    return {"add": 0, "max": least, "min": greatest}[op.mnemonic[-3:]]


def _groups(value: Vector, mask: Mask, neutral: Any, count: int) -> tuple[Array, Array | None]:
    """The lanes in `count` rows, and the origin of each row."""
    active = masked(value.data.copy(), value.origins, mask)
    if neutral and (inactive := mask.inactive(len(active.data))) is not None:
        active.data[inactive] = neutral
    origins = None if active.origins is None else active.origins.reshape(count, -1).max(1)
    return active.data.reshape(count, -1), origins


def _sum(rows: Array) -> Array:
    total: Array = rows.sum(1, dtype=np.int64 if rows.dtype.kind in "iu" else np.float64)
    return total


@simulates("vcadd", "vcpadd", "vcgadd", "vcgmax", "vcgmin")
def _reduce(op: Op, _: Port) -> Action:
    dtype, lanes, neutral = dtype_of(op.result_types[0]), lanes_of(op.result_types[0]), _neutral(op)
    count = {"vcadd": 1, "vcpadd": lanes // 2}.get(op.mnemonic, _BLOCKS)
    reduce: Action = {"add": _sum, "max": lambda rows: rows.max(1), "min": lambda rows: rows.min(1)}[op.mnemonic[-3:]]

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, neutral, count)
        return Vector(reduce(rows).astype(dtype), origins).moved(lambda results: padded(results, lanes))

    return action


@simulates("vcmax", "vcmin")
def _extreme(op: Op, _: Port) -> Action:
    neutral, find = _neutral(op), np.argmax if op.mnemonic == "vcmax" else np.argmin

    def action(value: Vector, mask: Mask) -> Vector:
        (row,), origins = _groups(value, mask, neutral, 1)
        index = find(row)
        result = padded(row[index : index + 1], len(row))
        result.view(UNSIGNED[row.itemsize])[1] = index
        return Vector(result, None if origins is None else padded(origins.repeat(2), len(row)))

    return action

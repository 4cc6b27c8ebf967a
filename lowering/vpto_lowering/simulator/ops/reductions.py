"""Sums and extremes across the lanes of a vector. Results stand in the first lanes, and the rest are zero."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.memory import VECTOR_BLOCKS
from vpto_lowering.simulator.ops.table import Action, numeric_dtype, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, masked, padded

_COMBINATIONS: dict[str, np.ufunc] = {"add": np.add, "max": np.maximum, "min": np.minimum}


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


@simulates("vcadd", "vcpadd", "vcgadd", "vcgmax", "vcgmin")
def _reduce(op: Op, _: Port) -> Action:
    dtype, lanes, neutral = op.result_types[0].dtype, op.result_types[0].lanes, _neutral(op)
    count = {"vcadd": 1, "vcpadd": lanes // 2}.get(op.mnemonic, VECTOR_BLOCKS)
    reduce = _COMBINATIONS[op.mnemonic[-3:]].reduce
    # The manual does not fix the order of a sum, so it is exact and rounded once.
    wide = np.int64 if dtype.kind in "iu" else np.float64

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, neutral, count)
        result = np.zeros(lanes, dtype)
        result[:count] = reduce(rows.astype(wide), 1)
        return Vector(result, None if origins is None else padded(origins, lanes))

    return action


@simulates("vcmax", "vcmin")
def _extreme(op: Op, _: Port) -> Action:
    neutral, find = _neutral(op), np.ndarray.argmax if op.mnemonic == "vcmax" else np.ndarray.argmin

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, neutral, 1)
        index, result = find(rows), np.zeros(rows.size, rows.dtype)
        result[0], result.view(UNSIGNED[rows.itemsize])[1] = rows[0, index], index
        return Vector(result, None if origins is None else padded(origins.repeat(2), rows.size))

    return action

"""Sum, maximum and minimum across a vector's lanes. The results fill the first lanes, and the rest are zero."""

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.memory import VECTOR_BLOCKS
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, numeric_dtype, simulates
from vpto_lowering.simulator.registers import Mask, Vector, masked, padded

_REDUCERS: dict[str, np.ufunc] = {"add": np.add, "max": np.maximum, "min": np.minimum}


def _identity(op: SimOp) -> Any:
    """Return the reduction's identity element, which replaces inactive lanes."""
    dtype = numeric_dtype(op)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)
    return {"add": 0, "max": low, "min": high}[op.mnemonic[-3:]]


def _groups(value: Vector, mask: Mask, identity: Any, count: int) -> tuple[Array, Array | None]:
    """Split the lanes into `count` rows, and return those with the merged origin of each."""
    active = masked(value.data.copy(), value.origins, mask)
    if identity and (inactive := mask.inactive(len(active.data))) is not None:
        active.data[inactive] = identity
    origins = None if active.origins is None else active.origins.reshape(count, -1).max(1)
    return active.data.reshape(count, -1), origins


@simulates("vcadd", "vcpadd", "vcgadd", "vcgmax", "vcgmin")
def _reduce(op: SimOp, _: OpContext) -> Action:
    dtype, lanes, identity = op.result_types[0].dtype, op.result_types[0].lanes, _identity(op)
    count = {"vcadd": 1, "vcpadd": lanes // 2}.get(op.mnemonic, VECTOR_BLOCKS)
    reduce = _REDUCERS[op.mnemonic[-3:]].reduce
    # The manual does not specify the order of a sum, so compute it in 64 bits and round once.
    wide = np.int64 if dtype.kind in "iu" else np.float64

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, identity, count)
        result = np.zeros(lanes, dtype)
        result[:count] = reduce(rows.astype(wide), 1)
        return Vector(result, None if origins is None else padded(origins, lanes))

    return action


@simulates("vcmax", "vcmin")
def _reduce_with_index(op: SimOp, _: OpContext) -> Action:
    identity, find = _identity(op), np.ndarray.argmax if op.mnemonic == "vcmax" else np.ndarray.argmin

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, identity, 1)
        index, result = find(rows), np.zeros(rows.size, rows.dtype)
        result[0], result.view(UNSIGNED[rows.itemsize])[1] = rows[0, index], index
        return Vector(result, None if origins is None else padded(origins.repeat(2), rows.size))

    return action

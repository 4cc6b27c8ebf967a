"""Sums, extremes and histograms of a vector's lanes. The results fill the first lanes, and the rest are zero."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.memory import VECTOR_BLOCKS
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, numeric_dtype, simulates
from vpto_lowering.simulator.registers import Mask, Vector, masked, merge_origins, padded


def _greatest(rows: Array) -> Array:
    """Return the maximum of each row, counting +0 as greater than -0."""
    greatest: Array = rows.max(1)
    return greatest if rows.dtype.kind != "f" else np.where(np.signbit(rows).all(1), greatest, np.abs(greatest))


def _least(rows: Array) -> Array:
    return -_greatest(-rows) if rows.dtype.kind == "f" else rows.min(1)


_REDUCERS: dict[str, Callable[[Array], Array]] = {"add": lambda rows: rows.sum(1), "max": _greatest, "min": _least}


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
    count = {"vcadd": 1, "vcbmax": 1, "vcbmin": 1, "vcpadd": lanes // 2}.get(op.mnemonic, VECTOR_BLOCKS)
    reduce = _REDUCERS[op.mnemonic[-3:]]
    # The manual does not specify the order of a sum, so compute it in 64 bits and round once.
    wide = np.int64 if dtype.kind in "iu" else np.float64

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, identity, count)
        result = np.zeros(lanes, dtype)
        result[:count] = reduce(rows.astype(wide))
        return Vector(result, None if origins is None else padded(origins, lanes))

    return action


@simulates("vcbmax", "vcbmin")
def _reduce_with_mask(op: SimOp, ctx: OpContext) -> Action:
    reduce = _reduce(op, ctx)

    def action(value: Vector, mask: Mask) -> tuple[Vector, Mask]:
        extreme, lanes = reduce(value, mask), len(value.data)
        origins = None if extreme.origins is None else extreme.origins[:1].repeat(lanes)
        matches = Vector(value.data == extreme.data[0], origins)
        matches = ctx.mark_unspecified(matches, (extreme.data[:1] != extreme.data[:1]).repeat(lanes), "is given a NaN")
        return extreme, Mask.from_lanes(masked(matches.data, matches.origins, mask))

    return action


@action_for("dhistv2", "chistv2")
def _histogram(ctx: OpContext, totals: Vector, samples: Vector, mask: Mask, half: int) -> Vector:
    if half not in (0, 1):
        raise not_simulated(f"`{ctx.op.name}` with a `bin` of {half}, which the manual does not specify,")
    bins = len(totals.data)
    counts = np.bincount(samples.data.view(np.uint8)[mask.data], minlength=2 * bins)
    counts = (counts.cumsum() if ctx.op.mnemonic == "chistv2" else counts)[half * bins : (half + 1) * bins]
    # An undefined sample may belong to any bin.
    _, origins = _groups(samples, mask, 0, 1)
    origins = merge_origins([totals.origins, None if origins is None else origins.repeat(bins)])
    return Vector(totals.data + counts.astype(totals.data.dtype), origins)


@simulates("vcmax", "vcmin")
def _reduce_with_index(op: SimOp, _: OpContext) -> Action:
    identity, find = _identity(op), np.ndarray.argmax if op.mnemonic == "vcmax" else np.ndarray.argmin

    def action(value: Vector, mask: Mask) -> Vector:
        rows, origins = _groups(value, mask, identity, 1)
        index, result = find(rows), np.zeros(rows.size, rows.dtype)
        result[0], result.view(UNSIGNED[rows.itemsize])[1] = rows[0, index], index
        return Vector(result, None if origins is None else padded(origins.repeat(2), rows.size))

    return action

"""Sorting in UB. Each record has 8 bytes: a score in the first four, and its index in the last four."""

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import Pointer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Vector, combine, concatenate
from vpto_lowering.simulator.scalars import wrapping

_RECORD = 8
_GROUP = 32
_LISTS = 4


def _order(op: SimOp, records: Vector) -> Array:
    """Return the stable order of the records by descending score."""
    scores = records.data.view(op.operand_types[1].dtype)[..., 0]
    return np.argsort(-scores.astype(np.float64), kind="stable")


def _record(score: Array, index: Array) -> Array:
    reserved = np.zeros((*score.shape[:-1], _RECORD // 2 - score.shape[-1]), score.dtype)
    return np.concatenate([score, reserved, index], axis=-1)


@action_for("vbitsort")
def _sort_groups(ctx: OpContext, destination: Pointer, scores: Pointer, indices: Pointer, groups: int) -> None:
    def grid(width: int) -> Array:
        return ctx.grid((groups, _GROUP * width), (_GROUP, width), (width, 1))

    for pointer in (destination, scores, indices):
        ctx.require_aligned(pointer)
    size = ctx.op.operand_types[1].size
    records = combine(_record, ctx.gather(scores, grid(size)), ctx.gather(indices, grid(_RECORD // 2)))
    order = _order(ctx.op, records)[..., None]
    ctx.scatter(destination, grid(_RECORD), records.rearrange(lambda data: np.take_along_axis(data, order, 1)))


def _merge_once(ctx: OpContext, destination: Pointer, lists: list[Vector], stops_early: bool) -> None:
    records, lengths = concatenate(*lists), [len(each.data) for each in lists]
    order = _order(ctx.op, records)
    owners = np.repeat(np.arange(_LISTS), lengths)[order]
    if stops_early and len(order):
        end = 1 + min(np.flatnonzero(owners == number)[-1] for number in range(_LISTS) if lengths[number])
        order, owners = order[:end], owners[:end]
    ctx.write(destination, 0, records.rearrange(lambda data: data[order].ravel()))
    ctx.core.merged_counts = tuple(np.bincount(owners, minlength=_LISTS).tolist())


@action_for("vmrgsort4")
def _merge(ctx: OpContext, destination: Pointer, *operands: Any) -> None:
    *sources, counts, control = operands
    # Control word: the repeat count in the low byte, an enable bit for each list, then the early-stop bit.
    repeats, in_use, stops_early = control & 0xFF, control >> 8, bool(control >> 12 & 1)
    lengths = [counts >> 16 * number & 0xFFFF if in_use >> number & 1 else 0 for number in range(_LISTS)]
    ctx.require_aligned(destination)
    for source, length in zip(sources, lengths, strict=True):
        if length:
            # ptoas encodes each source's address in records, and drops the lower bits.
            ctx.require_aligned(source, 0, _RECORD)
    for repeat in range(repeats):
        done = repeat * sum(lengths) * _RECORD
        lists = [
            ctx.gather(source.plus(done), ctx.grid((length, _RECORD), (_RECORD, 1)))
            for source, length in zip(sources, lengths, strict=True)
        ]
        _merge_once(ctx, destination.plus(done), lists, stops_early)


@simulates("get_vms4_sr")
def _merged_counts(op: SimOp, ctx: OpContext) -> Action:
    wrap = wrapping(op.result_types[0])
    return lambda: list(map(wrap, ctx.core.merged_counts))

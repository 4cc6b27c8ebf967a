"""Sorting in UB. A record has 8 bytes: a score in the first four, and its index in the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector, concatenate, joined
from vpto_lowering.simulator.scalars import wrapping

_RECORD = 8
_GROUP = 32
_LISTS = 4


def _order(op: Op, records: Vector) -> Array:
    """Best score first, and the earlier of two that tie."""
    scores = records.data.view(op.operand_types[1].dtype)[..., 0]
    return np.argsort(-scores.astype(np.float64), kind="stable")


def _record(score: Array, index: Array) -> Array:
    reserved = np.zeros((*score.shape[:-1], _RECORD // 2 - score.shape[-1]), score.dtype)
    return np.concatenate([score, reserved, index], axis=-1)


@simulates("vbitsort", queued=True)
def _sort_groups(op: Op, port: Port) -> Action:
    size = op.operand_types[1].dtype.itemsize

    def action(destination: Pointer, scores: Pointer, indices: Pointer, groups: int) -> None:
        def grid(width: int) -> Array:
            return port.grid((groups, _GROUP * width), (_GROUP, width), (width, 1))

        for pointer in (destination, scores, indices):
            port.require_aligned(pointer)
        records = joined(_record, port.gather(scores, grid(size)), port.gather(indices, grid(_RECORD // 2)))
        order = _order(op, records)[..., None]
        port.scatter(destination, grid(_RECORD), records.moved(lambda data: np.take_along_axis(data, order, 1)))

    return action


@simulates("vmrgsort4", queued=True)
def _merge(op: Op, port: Port) -> Action:
    def merge_once(destination: Pointer, sources: list[Pointer], lengths: list[int], stops_early: bool) -> None:
        lists = [
            port.gather(source, port.grid((length, _RECORD), (_RECORD, 1)))
            for source, length in zip(sources, lengths, strict=True)
        ]
        records = concatenate(*lists)
        order = _order(op, records)
        owners = np.repeat(np.arange(_LISTS), lengths)[order]
        if stops_early and len(order):
            end = 1 + min(np.flatnonzero(owners == number)[-1] for number in range(_LISTS) if lengths[number])
            order, owners = order[:end], owners[:end]
        port.write(destination, 0, records.moved(lambda data: data[order].ravel()))
        port.core.merged_counts = tuple(np.bincount(owners, minlength=_LISTS).tolist())

    def action(destination: Pointer, *operands: Any) -> None:
        *sources, counts, control = operands
        # The control word has the repeats in its low byte, then a bit for each list in use, then one to stop early.
        repeats, in_use, stops_early = control & 0xFF, control >> 8, bool(control >> 12 & 1)
        lengths = [counts >> 16 * number & 0xFFFF if in_use >> number & 1 else 0 for number in range(_LISTS)]
        port.require_aligned(destination)
        for repeat in range(repeats):
            done = repeat * sum(lengths) * _RECORD
            merge_once(destination.plus(done), [source.plus(done) for source in sources], lengths, stops_early)

    return action


@simulates("get_vms4_sr")
def _merged_counts(op: Op, port: Port) -> Action:
    wrap = wrapping(op.result_types[0])
    return lambda: list(map(wrap, port.core.merged_counts))

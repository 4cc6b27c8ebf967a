"""Ops that fill a vector, or move lanes within and between vectors."""

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import UNSIGNED
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Compressed, Mask, Vector, halves, masked, merge_origins, padded, shuffle
from vpto_lowering.simulator.scalars import as_element


@simulates("vintlv", "vdintlv")
def _shuffle(op: SimOp, _: OpContext) -> Action:
    return lambda left, right: shuffle(left, right, "dintlv" in op.name)


@simulates("vintlvv2", "vdintlvv2")
def _half_shuffle(op: SimOp, _: OpContext) -> Action:
    return lambda left, right: shuffle(left, right, "dintlv" in op.name)[op.attributes["part"] == "HIGHER"]


@simulates("vbr")
def _broadcast(op: SimOp, _: OpContext) -> Action:
    dtype, lanes = op.result_types[0].dtype, op.result_types[0].lanes
    return lambda scalar: Vector(np.full(lanes, as_element(scalar, dtype), dtype))


@simulates("vdup")
def _duplicate(op: SimOp, ctx: OpContext) -> Action:
    broadcast = _broadcast(op, ctx)
    lanes = op.result_types[0].lanes
    end = slice(-1, None) if op.attributes.get("position") == "HIGHEST" else slice(1)

    def from_end(source: Vector) -> Vector:
        return source.rearrange(lambda data: data[end].repeat(lanes))

    fill = from_end if op.operand_types[0].kind == "vector" else broadcast

    def action(source: Any, mask: Mask) -> Vector:
        result = fill(source)
        return masked(result.data, result.origins, mask)

    return action


@simulates("vci")
def _iota(op: SimOp, _: OpContext) -> Action:
    dtype, lanes = op.result_types[0].dtype, op.result_types[0].lanes
    steps = (np.arange(lanes) * (-1 if op.attributes.get("order") == "DESC" else 1)).astype(dtype)
    return lambda start: Vector(steps + as_element(start, dtype))


@action_for("vselr", "vselrv2")
def _select_by_index(ctx: OpContext, value: Vector, indices: Vector) -> Vector:
    lanes, unsigned = ctx.op.result_types[0].lanes, UNSIGNED[ctx.op.result_types[0].size]
    sources = indices.data.view(unsigned).astype(np.intp)
    selected = value.rearrange(lambda source: source.take(sources % lanes))
    result = Vector(selected.data, merge_origins([selected.origins, indices.origins]))
    return ctx.mark_unspecified(result, sources >= lanes, f"is given an index outside 0 to {lanes - 1}")


@action_for("vsqz")
def _compress(ctx: OpContext, value: Vector, mask: Mask) -> Vector:
    lanes, size = ctx.op.result_types[0].lanes, ctx.op.result_types[0].size
    active = mask.lanes(lanes)
    result = value.rearrange(lambda source: padded(source[active.data], lanes))
    # An undefined mask bit makes the position of every later lane undefined.
    undefined = None if active.origins is None else padded(np.maximum.accumulate(active.origins)[active.data], lanes)
    return Compressed(result.data, merge_origins([result.origins, undefined]), size * int(active.data.sum()))


@action_for("vusqz")
def _count_active(ctx: OpContext, _unused: Vector, mask: Mask) -> Vector:
    dtype, lanes = ctx.op.result_types[0].dtype, ctx.op.result_types[0].lanes
    before = mask.lanes(lanes).rearrange(lambda active: padded(active[:-1], lanes, 1))
    origins = None if before.origins is None else np.maximum.accumulate(before.origins)
    return Vector(np.cumsum(before.data).astype(dtype), origins)


@simulates("vpack")
def _pack(op: SimOp, _: OpContext) -> Action:
    dtype, lanes = op.result_types[0].dtype, op.result_types[0].lanes
    first = lanes // 2 if op.attributes["part"] == "HIGHER" else 0
    return lambda value: Vector(value.data.astype(dtype), value.origins).rearrange(lambda x: padded(x, lanes, first))


@simulates("vsunpack", "vzunpack")
def _unpack(op: SimOp, _: OpContext) -> Action:
    narrow = np.dtype(f"{'i' if op.mnemonic == 'vsunpack' else 'u'}{op.operand_types[0].size}")
    wide = op.result_types[0].dtype

    def action(value: Vector, part: int) -> Vector:
        half = halves(value)[part]
        return Vector(half.data.view(narrow).astype(wide), half.origins)

    return action

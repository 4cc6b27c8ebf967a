"""Filling a vector, and moving lanes within and between vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator.findings import Fault
from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.ops.table import Action, dtype_of, lanes_of, simulates, size_of
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, as_element, joined, masked, merge, padded


def _interleaved(left: Array, right: Array) -> Array:
    result = np.empty((2 * len(left), *left.shape[1:]), left.dtype)
    result[0::2], result[1::2] = left, right
    return result


def interleave(left: Vector, right: Vector) -> Vector:
    return joined(_interleaved, left, right)


def halves(both: Vector) -> tuple[Vector, Vector]:
    middle = len(both.data) // 2
    return both.moved(lambda lanes: lanes[:middle]), both.moved(lambda lanes: lanes[middle:])


def even_and_odd(both: Vector) -> tuple[Vector, Vector]:
    return both.moved(lambda lanes: lanes[0::2].copy()), both.moved(lambda lanes: lanes[1::2].copy())


def concatenate(*vectors: Vector) -> Vector:
    return joined(lambda *parts: np.concatenate(parts), *vectors)


def shuffle(op: Op, left: Vector, right: Vector) -> tuple[Vector, Vector]:
    """Interleave two runs of lanes, or undo that, as the op's name says."""
    return even_and_odd(concatenate(left, right)) if "dintlv" in op.name else halves(interleave(left, right))


@simulates("vintlv", "vdintlv")
def _shuffle(op: Op, _: Port) -> Action:
    return lambda left, right: shuffle(op, left, right)


@simulates("vintlvv2", "vdintlvv2")
def _half_shuffle(op: Op, _: Port) -> Action:
    return lambda left, right: shuffle(op, left, right)[op.attributes["part"] == "HIGHER"]


@simulates("vbr")
def _broadcast(op: Op, _: Port) -> Action:
    dtype, lanes = dtype_of(op.result_types[0]), lanes_of(op.result_types[0])
    return lambda scalar: Vector(np.full(lanes, as_element(scalar, dtype), dtype))


@simulates("vdup")
def _duplicate(op: Op, port: Port) -> Action:
    broadcast = _broadcast(op, port)
    end, lanes = (
        slice(-1, None) if op.attributes.get("position") == "HIGHEST" else slice(1),
        lanes_of(op.result_types[0]),
    )

    def from_end(source: Vector) -> Vector:
        return source.moved(lambda data: data[end].repeat(lanes))

    fill = from_end if op.operand_types[0].kind == "vector" else broadcast

    def action(source: Any, mask: Mask) -> Vector:
        result = fill(source)
        return masked(result.data, result.origins, mask)

    return action


@simulates("vci")
def _count(op: Op, _: Port) -> Action:
    dtype, lanes = dtype_of(op.result_types[0]), lanes_of(op.result_types[0])
    steps = (np.arange(lanes) * (-1 if "DE" in op.attributes.get("order", "") else 1)).astype(dtype)
    return lambda start: Vector(steps + as_element(start, dtype))


@simulates("vselr", "vselrv2")
def _pick(op: Op, port: Port) -> Action:
    lanes, unsigned = lanes_of(op.result_types[0]), UNSIGNED[size_of(op.result_types[0])]

    def action(value: Vector, indices: Vector) -> Vector:
        wanted = indices.data.view(unsigned).astype(np.intp)
        picked = value.moved(lambda source: source.take(wanted % lanes))
        result = Vector(picked.data, merge([picked.origins, indices.origins]))
        return port.leave_open(result, wanted >= lanes, f"is given an index outside 0 to {lanes - 1}")

    return action


@simulates("vsqz")
def _squeeze(op: Op, port: Port) -> Action:
    lanes, size = lanes_of(op.result_types[0]), size_of(op.result_types[0])

    def action(value: Vector, mask: Mask) -> Vector:
        active = mask.lanes(lanes)
        port.core.squeezed_bytes = size * int(np.count_nonzero(active.data))
        result = value.moved(lambda source: padded(source[active.data], lanes))
        if active.origins is None:
            return result
        # A lane that may or may not be kept moves all that follow it.
        doubts = np.maximum.accumulate(active.origins)
        return Vector(result.data, merge([result.origins, padded(doubts[active.data], lanes)]))

    return action


@simulates("vusqz")
def _count_active(op: Op, _: Port) -> Action:
    dtype, lanes = dtype_of(op.result_types[0]), lanes_of(op.result_types[0])

    def action(_unused: Vector, mask: Mask) -> Vector:
        before = mask.lanes(lanes).moved(lambda active: padded(active[:-1], lanes, 1))
        origins = None if before.origins is None else np.maximum.accumulate(before.origins)
        return Vector(np.cumsum(before.data).astype(dtype), origins)

    return action


@simulates("vpack")
def _pack(op: Op, _: Port) -> Action:
    dtype, lanes = dtype_of(op.result_types[0]), lanes_of(op.result_types[0])
    first = lanes // 2 if op.attributes["part"] == "HIGHER" else 0
    return lambda value: Vector(value.data.astype(dtype), value.origins).moved(lambda half: padded(half, lanes, first))


@simulates("vsunpack", "vzunpack")
def _unpack(op: Op, _: Port) -> Action:
    narrow = np.dtype(f"{'i' if op.mnemonic == 'vsunpack' else 'u'}{size_of(op.operand_types[0])}")
    wide = dtype_of(op.result_types[0])

    def action(value: Vector, part: int) -> Vector:
        if part not in (0, 1):
            raise Fault("invalid-operand", f"the part of `{op.mnemonic}` must be 0 or 1, and is {part}")
        half = halves(value)[part]
        return Vector(half.data.view(narrow).astype(wide), half.origins)

    return action

"""Making and combining masks."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.ops.rearrangements import shuffle
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, halves, masked, merge, padded, select, spread

_PATTERNS: dict[str, Callable[[Array], Array]] = {
    "ALL": lambda lane: lane >= 0,
    "ALLF": lambda lane: lane < 0,
    "H": lambda lane: lane < len(lane) // 2,
    "Q": lambda lane: lane < len(lane) // 4,
    "M3": lambda lane: lane % 3 == 0,
    "M4": lambda lane: lane % 4 == 0,
}
_LOGIC: dict[str, Action] = {
    "pand": np.logical_and,
    "por": np.logical_or,
    "pxor": np.logical_xor,
    "pnot": np.logical_not,
}


def _of_each_width(*stems: str) -> list[str]:
    return [f"{stem}_b{width}" for stem in stems for width in (8, 16, 32)]


@cache
def _leading(count: int, lanes: int) -> Mask:
    return Mask.of(Vector(np.arange(lanes) < count))


@simulates(*_of_each_width("pset", "pge"))
def _pattern(op: Op, _: Port) -> Action:
    name, lanes = op.attributes["pattern"].removeprefix("PAT_"), op.result_types[0].lanes
    mask = Mask.of(Vector(_PATTERNS[name](np.arange(lanes)))) if name in _PATTERNS else _leading(int(name[2:]), lanes)
    return lambda: mask


@simulates(*_of_each_width("plt"))
def _remaining(op: Op, _: Port) -> Action:
    lanes = op.result_types[0].lanes
    return lambda count: (_leading(max(0, min(count, lanes)), lanes), max(count - lanes, 0))


@simulates(*_LOGIC)
def _logic(op: Op, _: Port) -> Action:
    compute = _LOGIC[op.mnemonic]

    def action(*masks: Mask) -> Mask:
        *operands, gate = masks
        bits = compute(*(operand.data for operand in operands))
        return Mask.of(masked(bits, merge(operand.origins for operand in operands), gate))

    return action


@simulates("psel")
def _select(_op: Op, _: Port) -> Action:
    return lambda chosen, other, mask: Mask.of(select(chosen, other, mask))


@simulates("pbitcast")
def _bitcast(_op: Op, _: Port) -> Action:
    return lambda mask: mask


@simulates("ppack")
def _pack(op: Op, _: Port) -> Action:
    first = VREG_BYTES // 2 if op.attributes["part"] == "HIGHER" else 0
    return lambda mask: Mask.of(mask.moved(lambda bits: padded(bits[::2], VREG_BYTES, first)))


@simulates("punpack")
def _unpack(op: Op, _: Port) -> Action:
    higher = op.attributes["part"] == "HIGHER"
    return lambda mask: Mask.of(halves(mask)[higher].moved(lambda bits: spread(bits, 2)))


@simulates(*_of_each_width("pintlv", "pdintlv"))
def _shuffle(op: Op, _: Port) -> Action:
    size = op.result_types[0].size

    def action(*masks: Mask) -> list[Mask]:
        # All the bits of a lane move together.
        left, right = (mask.moved(lambda bits: bits.reshape(-1, size)) for mask in masks)
        return [Mask.of(half.moved(np.ravel)) for half in shuffle(op, left, right)]

    return action

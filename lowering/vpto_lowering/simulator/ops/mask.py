"""Ops that create and combine masks."""

from collections.abc import Callable
from functools import cache

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator import registers
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Mask, Vector, masked, merge_origins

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


def _all_widths(*stems: str) -> list[str]:
    return [f"{stem}_b{width}" for stem in stems for width in (8, 16, 32)]


@cache
def _prefix_mask(count: int, lanes: int) -> Mask:
    return Mask.from_lanes(Vector(np.arange(lanes) < count))


@simulates(*_all_widths("pset", "pge"))
def _pattern(op: SimOp, _: OpContext) -> Action:
    name, lanes = op.attributes["pattern"].removeprefix("PAT_"), op.result_types[0].lanes
    pattern = _PATTERNS.get(name)
    mask = Mask.from_lanes(Vector(pattern(np.arange(lanes)))) if pattern else _prefix_mask(int(name[2:]), lanes)
    return lambda: mask


def _report_negative(ctx: OpContext, count: int) -> None:
    # The manual compares the count as an i32, and pto-isa passes it to the instruction as unsigned.
    message = f"`{ctx.op.mnemonic}` is given a negative count, {count}, for which a device may activate every lane"
    ctx.report("open-result", message, "warning")


@simulates(*_all_widths("plt"))
def _tail_mask(op: SimOp, ctx: OpContext) -> Action:
    lanes = op.result_types[0].lanes

    def action(count: int) -> tuple[Mask, int]:
        if count < 0:
            _report_negative(ctx, count)
        return _prefix_mask(max(0, min(count, lanes)), lanes), max(count - lanes, 0)

    return action


@action_for(*_all_widths("pltm"))
def _loop_mask(ctx: OpContext, iteration: int, count: int) -> Mask:
    lanes = ctx.op.result_types[0].lanes
    if (lowest := min(iteration, count)) < 0:
        _report_negative(ctx, lowest)
    return _prefix_mask(max(0, min(count - iteration * lanes, lanes)), lanes)


@simulates(*_LOGIC)
def _logic(op: SimOp, _: OpContext) -> Action:
    compute = _LOGIC[op.mnemonic]

    def action(*masks: Mask) -> Mask:
        *operands, gate = masks
        bits = compute(*(operand.data for operand in operands))
        return Mask.from_lanes(masked(bits, merge_origins(operand.origins for operand in operands), gate))

    return action


@simulates("psel")
def _select(_op: SimOp, _: OpContext) -> Action:
    return lambda chosen, other, mask: Mask.from_lanes(registers.select(chosen, other, mask))


@simulates("pbitcast")
def _bitcast(_op: SimOp, _: OpContext) -> Action:
    return lambda mask: mask


@simulates("ppack")
def _pack(op: SimOp, _: OpContext) -> Action:
    first = VREG_BYTES // 2 if op.attributes["part"] == "HIGHER" else 0
    return lambda mask: Mask.from_lanes(mask.rearrange(lambda bits: registers.padded(bits[::2], VREG_BYTES, first)))


@simulates("punpack")
def _unpack(op: SimOp, _: OpContext) -> Action:
    first = VREG_BYTES // 2 if op.attributes["part"] == "HIGHER" else 0
    half = slice(first, first + VREG_BYTES // 2)
    return lambda mask: Mask.from_lanes(mask.rearrange(lambda bits: registers.spread(bits[half], 2)))


@simulates(*_all_widths("pintlv", "pdintlv"))
def _shuffle(op: SimOp, _: OpContext) -> Action:
    size = op.result_types[0].size

    def action(*masks: Mask) -> list[Mask]:
        # All the bits of a lane move together.
        left, right = (mask.rearrange(lambda bits: bits.reshape(-1, size)) for mask in masks)
        halves = registers.shuffle(left, right, "dintlv" in op.name)
        return [Mask.from_lanes(half.rearrange(np.ravel)) for half in halves]

    return action

"""Applies what ODS says about an instruction's operands at run time: their names and their ranges."""

from itertools import accumulate, pairwise
from typing import Any

from vpto_frontend.dialect import InstructionDef
from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.ops.table import Action
from vpto_lowering.simulator.program import SimOp


def with_named_operands(action: Action, definition: InstructionDef, op: SimOp) -> Action:
    """Pass the operands by keyword. A variadic operand is a tuple, and an absent optional operand is left out."""
    indices = {
        name: slice(positions.start, positions.stop) if name in definition.variadic else positions.start
        for name, positions in _positions(definition, op).items()
        if name in definition.variadic or positions
    }
    return lambda *operands: action(**{name: operands[index] for name, index in indices.items()})


def with_range_checks(action: Action, definition: InstructionDef, op: SimOp) -> Action:
    """Trap on an operand that the instruction cannot encode."""
    positions = _positions(definition, op)
    checks = [
        (index, name, bounds.min, bounds.max)
        for name, bounds in definition.ranges.items()
        for index in positions[name][: bounds.first or None]
    ]

    def checked(*operands: Any) -> Any:
        for index, name, lowest, highest in checks:
            if not lowest <= operands[index] <= highest:
                found = f"`{name}` of `{op.mnemonic}` is {operands[index]}"
                raise Trap("operand-range", f"{found}, but the instruction can only encode {lowest} to {highest}")
        return action(*operands)

    return checked


def _positions(definition: InstructionDef, op: SimOp) -> dict[str, range]:
    """Return the indices of the values of each named operand."""
    # An op without this attribute has at most one operand of variable length, which takes the remaining values.
    sizes = op.attributes.get("operandSegmentSizes") or [
        len(op.operands) - len(definition.operands) + 1 if name in definition.optional + definition.variadic else 1
        for name in definition.operands
    ]
    bounds = pairwise(accumulate(sizes, initial=0))
    return {name: range(start, stop) for name, (start, stop) in zip(definition.operands, bounds, strict=True)}

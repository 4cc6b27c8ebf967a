"""Finds, for each vector load, the mask that determines which of its lanes are used.

Loads are unmasked, so the last load of a row reads past the row's end, where another pipe may be writing. That is not a
race if every user of the vector masks those lanes off.
"""

from collections import defaultdict

from vpto_frontend.dialect import INSTRUCTIONS
from vpto_lowering.simulator.program import Program, SimOp

# For each op, the operands that it reads even in inactive lanes.
_UNMASKED = {"vsel": ("src1",), "vdup": ("input",), "vstsx2": ("low", "high"), "vgatherb": ("offsets",)}


def attach_load_masks(program: Program) -> None:
    """If all uses of a `vlds` share one mask that is defined before the load, append that mask to its operands."""
    masks: dict[int, set[int | None]] = defaultdict(set)
    for op in program.walk():
        for index, value in enumerate(op.operands):
            masks[value].add(_governing_mask(op, index))
    for region in (*program.functions.values(), *(region for op in program.walk() for region in op.regions)):
        for value in region.yields:
            masks[value].add(None)
    types = {value: type_ for op in program.walk() for value, type_ in zip(op.operands, op.operand_types, strict=True)}
    for op in program.walk():
        if op.name == "pto.vlds" and len(masks[op.results[0]]) == 1:
            (mask,) = masks[op.results[0]]
            if mask is not None and mask < op.results[0]:
                op.operands, op.operand_types = (*op.operands, mask), (*op.operand_types, types[mask])


def _governing_mask(op: SimOp, index: int) -> int | None:
    reads_all_lanes = op.mnemonic in _UNMASKED and INSTRUCTIONS[op.mnemonic].operands[index] in _UNMASKED[op.mnemonic]
    if reads_all_lanes or not op.name.startswith("pto.v"):
        return None
    masks = [value for value, type_ in zip(op.operands, op.operand_types, strict=True) if type_.kind == "mask"]
    return masks[-1] if masks else None

"""Finds the mask that says how much of a load matters.

A load has no mask, so the last one of a row runs on into whatever follows. Another pipe may well be working there, and
that is no race if every op that takes the vector drops those lanes.
"""

from __future__ import annotations

from collections import defaultdict

from vpto_lowering.simulator.program import Op, Program

# By op, the operands whose inactive lanes count all the same.
_UNMASKED = {"vsel": (1,), "vdup": (0,), "vstsx2": (0, 1), "vgatherb": (1,)}


def give_loads_their_masks(program: Program) -> None:
    """Where all the uses of a `vlds` are under one mask that is made before it, that becomes its last operand."""
    masks: dict[int, set[int | None]] = defaultdict(set)
    for op in program.walk():
        for place, value in enumerate(op.operands):
            masks[value].add(_mask_over(op, place))
    for block in (*program.functions.values(), *(region for op in program.walk() for region in op.regions)):
        for value in block.yields:
            masks[value].add(None)
    types = {value: type_ for op in program.walk() for value, type_ in zip(op.operands, op.operand_types, strict=True)}
    for op in program.walk():
        if op.name == "pto.vlds" and len(masks[op.results[0]]) == 1:
            (mask,) = masks[op.results[0]]
            if mask is not None and mask < op.results[0]:
                op.operands, op.operand_types = (*op.operands, mask), (*op.operand_types, types[mask])


def _mask_over(op: Op, place: int) -> int | None:
    if not op.name.startswith("pto.v") or place in _UNMASKED.get(op.mnemonic, ()):
        return None
    masks = [value for value, type_ in zip(op.operands, op.operand_types, strict=True) if type_.kind == "mask"]
    return masks[-1] if masks else None

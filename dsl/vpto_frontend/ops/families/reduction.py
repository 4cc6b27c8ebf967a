"""Reductions across the lanes of a vector."""

from vpto_frontend.ops.constructors import overload, to, vector_op
from vpto_frontend.ops.elements import F16_F32, INTEGERS, NUMBERS, ElementVar, accumulator
from vpto_frontend.ops.families.arithmetic import WIDE, unary
from vpto_frontend.ops.operands.registers import Vec, mask_over

_SUMMED = ElementVar("T", INTEGERS | F16_F32)
_SUM = _SUMMED.mapped("sum", accumulator)

REDUCTION = (
    vector_op(
        "vcadd",
        "Sum the active lanes into the first. Integers of under 32 bits widen.",
        overload({"vec": to("input", Vec(_SUMMED)), "mask": mask_over(_SUMMED)}, Vec(_SUM)),
    ),
    unary("vcmax", "Put the greatest active lane first, and its index second.", NUMBERS),
    unary("vcmin", "Put the least active lane first, and its index second.", NUMBERS),
    unary("vcgadd", "Sum the active lanes of each 32-byte group.", WIDE),
    unary("vcgmax", "The greatest active lane of each 32-byte group.", WIDE),
    unary("vcgmin", "The least active lane of each 32-byte group.", WIDE),
    unary("vcpadd", "Sum each pair of neighbouring lanes, into the first half.", F16_F32),
)

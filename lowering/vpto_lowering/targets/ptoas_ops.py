"""The ops that ptoas replaces, and those whose operands it orders differently. Importing this does not load MLIR."""

from typing import Any

_EXPANDED = ("pto.mte_", "pto.mad", "pto.set_atomic_", "pto.raw_fill_l1", "pto.uvld")
# The hardware reads the inner loop's count from the low bits of its register, where ptoas packs the second operand.
# Likewise, it reads a stride in GM from the low bits in both directions, where ptoas packs the first.
_SWAPPED = (
    "pto.set_loop_size_outtoub",
    "pto.set_loop_size_ubtoout",
    "pto.set_loop1_stride_ubtoout",
    "pto.set_loop2_stride_ubtoout",
)


def is_expanded(name: str) -> bool:
    """Whether ptoas replaces this op of our dialect with machine instructions."""
    return name.startswith(_EXPANDED) and not name.endswith("_raw")


def restore_operand_order(op: Any) -> None:
    """Give an op of ptoas's output the order of operands that it has in lowered IR."""
    if op.name in _SWAPPED:
        op.operands[0], op.operands[1] = op.operands[1], op.operands[0]

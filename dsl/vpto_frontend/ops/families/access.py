"""What the vector unit's loads and stores share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from vpto_frontend.hir import OperandGroup
from vpto_frontend.language import bit_width
from vpto_frontend.ops.elements import Element
from vpto_frontend.ops.operands.memory import Buffer, Slice
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.scalars import I16, I32, INDEX_
from vpto_frontend.ops.records import argument, overload
from vpto_frontend.ops.rules import element_of
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Params

_OFFSET = argument(INDEX_, doc="in elements")
BLOCK_STRIDES: Params = {
    "block_stride": argument(I16, doc="between the vector's blocks, in 32-byte blocks"),
    "repeat_stride": argument(I16, doc="to the first block, in 32-byte blocks"),
}
ACTIVE = argument(I32, doc="a count of leading lanes")
WIDTHS = ("_B8", "_B16", "_B32")


def access_op(name: str, summary: str, *overloads: Overload, advanced: bool = False) -> Op:
    return Op(name, summary, overloads, "vector", advanced, "V")


def placed(
    before: Params, element: Element, after: Params, *returns: OperandConstraint, **details: Any
) -> tuple[Overload, Overload]:
    """The two ways to name a place: a tile slice, or a buffer and an offset."""
    return (
        overload({**before, "buf": Slice(element), **after}, *returns, **details),
        overload({**before, "buf": Buffer(element), "offset": _OFFSET, **after}, *returns, **details),
    )


class Pairing(EnumOption):
    """A distribution of two vectors. The instruction names the width of the elements, which the author need not."""

    def lower(self, accepted: str | None, call: Call) -> Sequence[OperandGroup]:
        if accepted in ("DINTLV", "INTLV"):
            width = f"_B{bit_width(element_of(call, 'buf'))}"
            call.require(width in WIDTHS, "dist", f"{accepted} moves elements of at most 32 bits", "element-type")
            accepted += width
        return super().lower(accepted, call)

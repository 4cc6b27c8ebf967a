"""What the vector unit's loads and stores share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilelang_dsl._language.dtypes import bit_width
from tilelang_dsl._ops.elements import Element
from tilelang_dsl._ops.kinds.memory import Buffer, Slice
from tilelang_dsl._ops.kinds.options import Choice
from tilelang_dsl._ops.kinds.scalars import I16, I32, INDEX_
from tilelang_dsl._ops.records import argument, form
from tilelang_dsl._ops.rules import element_of
from tilelang_dsl._ops.schema import Call, Form, Kind, Op, Params
from tilelang_dsl._semantic.nodes import OperandGroup

_OFFSET = argument(INDEX_, doc="in elements")
BLOCK_STRIDES: Params = {
    "block_stride": argument(I16, doc="between the vector's blocks, in 32-byte blocks"),
    "repeat_stride": argument(I16, doc="to the first block, in 32-byte blocks"),
}
ACTIVE = argument(I32, doc="a count of leading lanes")
WIDTHS = ("_B8", "_B16", "_B32")


def access_op(name: str, summary: str, *forms: Form, advanced: bool = False) -> Op:
    return Op(name, summary, forms, "vector", advanced, "V")


def placed(before: Params, element: Element, after: Params, *returns: Kind, **details: Any) -> tuple[Form, Form]:
    """The two ways to name a place: a tile slice, or a buffer and an offset."""
    return (
        form({**before, "buf": Slice(element), **after}, *returns, **details),
        form({**before, "buf": Buffer(element), "offset": _OFFSET, **after}, *returns, **details),
    )


class Pairing(Choice):
    """A distribution of two vectors. The instruction names the width of the elements, which the author need not."""

    def lower(self, accepted: str | None, call: Call) -> Sequence[OperandGroup]:
        if accepted in ("DINTLV", "INTLV"):
            width = f"_B{bit_width(element_of(call, 'buf'))}"
            call.require(width in WIDTHS, "dist", f"{accepted} moves elements of at most 32 bits", "element-type")
            accepted += width
        return super().lower(accepted, call)

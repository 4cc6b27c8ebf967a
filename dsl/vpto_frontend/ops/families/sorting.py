"""Sorting and merging lists in UB."""

from __future__ import annotations

from vpto_frontend.ops.elements import ELEMENTS, F16_F32, Element
from vpto_frontend.ops.families.access import access_op
from vpto_frontend.ops.operands.memory import UB, Pointer
from vpto_frontend.ops.operands.scalars import I16, I64, INDEX_
from vpto_frontend.ops.records import argument, overload
from vpto_frontend.ops.schema import Op

_T, _U, _SORTED = Element("T", ELEMENTS), Element("U", ELEMENTS), Element("T", F16_F32)

SORTING = (
    access_op(
        "vbitsort",
        "Sort each group of 32 scores, with their indices.",
        overload(
            {
                "dest": Pointer(_T, UB),
                "src": Pointer(_U, UB),
                "indices": Pointer(Element("I", ELEMENTS), UB),
                "repeat_times": argument(INDEX_, doc="in groups"),
            }
        ),
        advanced=True,
    ),
    access_op(
        "vmrgsort4",
        "Merge up to four sorted lists.",
        overload(
            {
                **dict.fromkeys(("dest", "src0", "src1", "src2", "src3"), Pointer(_SORTED, UB)),
                "count": argument(I64, doc="the four lengths, in 16 bits each"),
                "config": I64,
            }
        ),
        advanced=True,
    ),
    Op(
        "get_vms4_sr",
        "How much of each list the last merge used up.",
        (overload({}, I16, I16, I16, I16),),
        "vector",
        True,
    ),
)

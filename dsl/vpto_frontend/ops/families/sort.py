"""Sorting and merging lists in UB."""

from vpto_frontend.ops.constructors import argument, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, F16_F32, ElementVar
from vpto_frontend.ops.operands.memory import UB, Ptr
from vpto_frontend.ops.operands.scalars import I16, I64, INDEX_

_T, _U, _SORTED = ElementVar("T", ELEMENTS), ElementVar("U", ELEMENTS), ElementVar("T", F16_F32)

SORT = (
    vector_op(
        "vbitsort",
        "Sort each group of 32 scores, with their indices.",
        overload(
            {
                "dest": to("destination", Ptr(_T, UB)),
                "src": to("source", Ptr(_U, UB)),
                "indices": Ptr(ElementVar("I", ELEMENTS), UB),
                "repeat_times": argument(INDEX_, doc="in groups"),
            }
        ),
        advanced=True,
    ),
    vector_op(
        "vmrgsort4",
        "Merge up to four sorted lists.",
        overload(
            {
                "dest": to("destination", Ptr(_SORTED, UB)),
                **{f"src{index}": to(f"source{index}", Ptr(_SORTED, UB)) for index in range(4)},
                "count": argument(I64, doc="the four lengths, in 16 bits each"),
                "config": I64,
            }
        ),
        advanced=True,
    ),
    vector_op(
        "get_vms4_sr",
        "The elements that the last merge consumed from each list.",
        overload({}, *[I16] * 4),
        advanced=True,
    ),
)

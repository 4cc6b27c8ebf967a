"""Sorting and merging lists in UB."""

from vpto_frontend.ops.constructors import argument, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, F16_F32, ElementVar
from vpto_frontend.ops.operands.memory import UB, Ptr
from vpto_frontend.ops.operands.scalars import I16, I64, INDEX_

_T, _U, _SORTED = ElementVar("T", ELEMENTS), ElementVar("U", ELEMENTS), ElementVar("T", F16_F32)
_RECORD = "A record has 8 bytes: the score at byte 0, padded to 4 bytes, and its 32-bit index at byte 4."
_CONFIG = (
    "bits 0 to 7: the repeat count; bits 8 to 11: enable `src0` to `src3`; bit 12: stop when a list is exhausted. "
    "Each repeat advances every pointer by the total length of the enabled lists. `0x0F01` merges four lists once"
)

SORT = (
    vector_op(
        "vbitsort",
        f"Sort each group of 32 scores into 32 records, in descending order. Ties keep their order. {_RECORD}",
        overload(
            {
                "dest": to("destination", Ptr(_T, UB)),
                "src": to("source", Ptr(_U, UB)),
                "indices": Ptr(ElementVar("I", ELEMENTS), UB),
                "repeat_times": argument(INDEX_, doc="in groups of 32 scores"),
            }
        ),
        advanced=True,
    ),
    vector_op(
        "vmrgsort4",
        f"Merge up to four lists of records, each in descending order of score. {_RECORD}",
        overload(
            {
                "dest": to("destination", Ptr(_SORTED, UB)),
                **{f"src{index}": to(f"source{index}", Ptr(_SORTED, UB)) for index in range(4)},
                "count": argument(I64, doc="the four lengths in records, 16 bits each, with `src0` lowest"),
                "config": argument(I64, doc=_CONFIG),
            }
        ),
        advanced=True,
    ),
    vector_op(
        "get_vms4_sr",
        "The number of records that the last merge consumed from each list.",
        overload({}, *[I16] * 4),
        advanced=True,
    ),
)

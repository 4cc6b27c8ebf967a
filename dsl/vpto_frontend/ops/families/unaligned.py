"""Streams of unaligned loads and stores."""

from vpto_frontend.language import PostUpdateMode
from vpto_frontend.ops.constructors import argument, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, ElementVar, named
from vpto_frontend.ops.families.access import at_coordinates
from vpto_frontend.ops.operands.memory import UB, BaseAddress, Ptr
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import ALIGN, Vec, mask_over
from vpto_frontend.ops.operands.scalars import I32
from vpto_frontend.ops.schema import OperandConstraint, Overload, Params

_T, _WORD = ElementVar("T", ELEMENTS), ElementVar("T", named("ui16 ui32"))
_WORDS = Ptr(_WORD, UB)
_STATE = to("align_in", ALIGN)
_APPENDED: Params = {"vec": to("value", Vec(_T)), "buf": to("base", Ptr(ElementVar("U", ELEMENTS), UB))}
_FLUSHED: Params = {"align": to("value", ALIGN), "buf": to("destination", BaseAddress(_T, needs_pointer=False))}
_FLUSH_AT = overload({**_FLUSHED, "offset": argument(I32, 0, "in elements")}, instruction="vstas")
_UPDATE_MODE = argument(EnumOption(PostUpdateMode, strings=False), PostUpdateMode.NO_POST_UPDATE)


def _load(after: Params, *returns: OperandConstraint) -> tuple[Overload, ...]:
    address = BaseAddress(_T)
    indexed = [at_coordinates("source", address, names, after, *returns) for names in (("row", "column"), ("column",))]
    return overload({"buf": to("source", address), **after}, *returns), *indexed


UNALIGNED = (
    vector_op("vldas", "Start a stream of unaligned loads.", *_load({}, ALIGN)),
    vector_op(
        "vldus",
        "Load a vector from an unaligned address, and return the stream's next state.",
        *_load({"align": ALIGN}, Vec(_T), ALIGN),
    ),
    vector_op("init_align", "Start a stream of unaligned stores.", overload({}, ALIGN)),
    vector_op(
        "vstus",
        "Append leading lanes to a stream, and return its next state.",
        overload({"align": _STATE, "count": to("offset", argument(I32, doc="in lanes")), **_APPENDED}, ALIGN),
    ),
    vector_op(
        "vstur",
        "Append squeezed lanes to a stream, at the position that the hardware tracks.",
        overload({"align": _STATE, **_APPENDED, "mode": _UPDATE_MODE}, ALIGN),
    ),
    vector_op(
        "pstu",
        "Append a mask to a stream, and return its next state and address.",
        overload({"align": _STATE, "mask": to("value", mask_over(_WORD)), "buf": to("base", _WORDS)}, ALIGN, _WORDS),
    ),
    vector_op("vstas", "Flush the buffered bytes of a stream of stores.", _FLUSH_AT),
    vector_op("vsta", "Another name for `vstas`.", _FLUSH_AT),
    vector_op("vstar", "Flush the buffered bytes of a stream of `vstur`.", overload(_FLUSHED)),
)

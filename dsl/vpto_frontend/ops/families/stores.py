"""The vector unit's stores to UB."""

from __future__ import annotations

from vpto_frontend.hir import Operand
from vpto_frontend.language import (
    UNKNOWN_MASK,
    InterleaveDist,
    MaskType,
    PostUpdateMode,
    PredicateDist,
    VStoreDist,
    bit_width,
    mask_b16,
    mask_b32,
    mask_for,
)
from vpto_frontend.ops.elements import ELEMENTS, SCALARS, Element, integers, named
from vpto_frontend.ops.families.access import ACTIVE, BLOCK_STRIDES, WIDTHS, Pairing, access_op, placed
from vpto_frontend.ops.operands.memory import UB, Buffer, Pointer, Start
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import ALIGN, Mask, Vec, mask_over
from vpto_frontend.ops.operands.scalars import I32, INDEX_, Immediate, Scalar
from vpto_frontend.ops.records import argument, composed, overload
from vpto_frontend.ops.rules import same_width
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Params

_T, _SCALAR, _MEMORY = Element("T", ELEMENTS), Element("T", SCALARS), Element("U", ELEMENTS)
_PAIRED = Element("T", ELEMENTS - integers(64))
_STREAM_WORD, _INDEX32 = Element("T", named("ui16 ui32")), Element("I", integers(32))
# These take narrow lanes out of wide ones: the two widths, and the mask, which counts the wide lanes.
_PACKINGS = {
    **dict.fromkeys(("PK_B16", "MRG2CHN_B8"), (8, 16, mask_b16)),
    **dict.fromkeys(("PK_B32", "MRG2CHN_B16"), (16, 32, mask_b32)),
    "PK_B64": (32, 64, mask_b32),
    "MRG4CHN_B8": (8, 32, mask_b32),
}


def _store_mask(call: Call) -> MaskType:
    distribution = call.arguments.get("dist")
    if distribution is not None and not isinstance(distribution, str):
        return UNKNOWN_MASK
    return _PACKINGS[distribution][-1] if distribution in _PACKINGS else mask_for(call.dtype(_T))


def _check_packing(call: Call) -> None:
    if call["dist"] in _PACKINGS:
        (narrow, wide, mask), dtype = _PACKINGS[call["dist"]], call.dtype(_T)
        message = f"{call['dist']} packs {narrow}-bit lanes out of {wide}-bit ones, found {dtype}"
        call.require(bit_width(dtype) == narrow or mask_for(dtype) == mask, "dist", message)


_INTERLEAVE = Pairing(InterleaveDist, synonyms={f"INTLV{width}": "INTLV" for width in WIDTHS})


def _store_broadcast(call: Call) -> Operand:
    spread = call.derive("scalar", "vbr", Vec(_SCALAR).type(call))
    return call.emit([spread, *call.operands()[1:]], name="vsts")


_BROADCAST_STORES = placed({"scalar": Scalar(_SCALAR)}, _SCALAR, {"mask": mask_over(_SCALAR)}, lower=_store_broadcast)


def _mask_store(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "mask": Mask(),
        "buf": Buffer(_T),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(EnumOption(PredicateDist, ("NORM", "PK"), strings=False), PredicateDist.NORM),
    }
    return access_op(name, summary, overload(params, instruction=instruction), advanced=advanced)


_STREAM_END = Start(_T, needs_pointer=False)
_FLUSH_AT = overload(
    {"align": ALIGN, "buf": _STREAM_END, "offset": argument(I32, 0, "in elements")},
    instruction="vstas",
)


_SCATTERED: Params = {"vec": Vec(_T), "buf": Pointer(_T, UB), "offsets": argument(Vec(_INDEX32), doc="in elements")}

STORES = (
    access_op(
        "vsts",
        "Store the active lanes of a vector.",
        *placed(
            {"vec": Vec(_T)},
            _T,
            {"mask": Mask("mask(T)", _store_mask), "dist": argument(EnumOption(VStoreDist, strings=False), None)},
            rules=[_check_packing],
        ),
    ),
    access_op(
        "vstsx2",
        "Store two vectors, interleaved.",
        *placed(
            {"low": Vec(_PAIRED), "high": Vec(_PAIRED)}, _PAIRED, {"dist": _INTERLEAVE, "mask": mask_over(_PAIRED)}
        ),
    ),
    access_op("vsst", "Store a scalar in place of each active lane.", *_BROADCAST_STORES),
    access_op(
        "vsstb",
        "Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`.",
        overload({"vec": Vec(_T), "buf": Start(_T), **BLOCK_STRIDES, "mask": mask_over(_T)}),
        *_BROADCAST_STORES,
    ),
    access_op(
        "vscatter",
        "Store each active lane at its own offset.",
        overload({**_SCATTERED, "mask": mask_over(_T)}, rules=[same_width("offsets", "vec")]),
        overload({**_SCATTERED, "active_lanes": ACTIVE}, rules=[same_width("offsets", "vec")], lower=composed()),
        advanced=True,
    ),
    _mask_store("psts", "Store a mask.", INDEX_, "psts", advanced=False),
    _mask_store("pst", "Another name for `psts`.", INDEX_, "psts"),
    _mask_store("psti", "Store a mask at a compile-time offset.", Immediate(), "psti"),
    access_op("init_align", "Start a stream of unaligned stores.", overload({}, ALIGN)),
    access_op(
        "vstus",
        "Append leading lanes to a stream, and give its next state.",
        overload(
            {"align": ALIGN, "count": argument(I32, doc="in lanes"), "vec": Vec(_T), "buf": Pointer(_MEMORY, UB)}, ALIGN
        ),
    ),
    access_op(
        "vstur",
        "Append squeezed lanes to a stream, at the position that the hardware keeps.",
        overload(
            {
                "align": ALIGN,
                "vec": Vec(_T),
                "buf": Pointer(_MEMORY, UB),
                "mode": argument(EnumOption(PostUpdateMode, strings=False), PostUpdateMode.NO_POST_UPDATE),
            },
            ALIGN,
        ),
    ),
    access_op(
        "pstu",
        "Append a mask to a stream, and give its next state and address.",
        overload(
            {"align": ALIGN, "mask": mask_over(_STREAM_WORD), "buf": Pointer(_STREAM_WORD, UB)},
            ALIGN,
            Pointer(_STREAM_WORD, UB),
        ),
    ),
    access_op("vstas", "Write out what a stream of stores still holds.", _FLUSH_AT),
    access_op("vsta", "Another name for `vstas`.", _FLUSH_AT),
    access_op(
        "vstar",
        "Write out what a stream of `vstur` still holds.",
        overload({"align": ALIGN, "buf": _STREAM_END}),
    ),
)

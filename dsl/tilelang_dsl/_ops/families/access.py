"""The vector unit's loads from UB and stores to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilelang_dsl._language.annotations import UNKNOWN_MASK, MaskType, mask_b16, mask_b32, mask_for
from tilelang_dsl._language.dtypes import bit_width
from tilelang_dsl._language.enums import (
    DeinterleaveDist,
    InterleaveDist,
    PostUpdateMode,
    PredicateDist,
    VLoadDist,
    VStoreDist,
)
from tilelang_dsl._ops.elements import ELEMENTS, F16_F32, INTEGERS, SCALARS, Element, integers, named
from tilelang_dsl._ops.kinds.memory import UB, Buffer, Coordinate, Grid, Pointer, Slice, Start
from tilelang_dsl._ops.kinds.options import Choice
from tilelang_dsl._ops.kinds.registers import ALIGN, Mask, Vec, mask_over
from tilelang_dsl._ops.kinds.scalars import I16, I32, I64, INDEX_, Immediate, Scalar
from tilelang_dsl._ops.rules import same_width
from tilelang_dsl._ops.schema import Call, Form, Kind, Op, Params, argument, composed, form
from tilelang_dsl._semantic.nodes import OperandGroup
from tilelang_dsl._semantic.values import Operand

_T, _SCALAR, _MEMORY = Element("T", ELEMENTS), Element("T", SCALARS), Element("U", ELEMENTS)
_WORD, _STREAM_WORD = Element("T", named("ui8 ui16 ui32")), Element("T", named("ui16 ui32"))
_SORTED = Element("T", F16_F32)
_OFFSET = argument(INDEX_, doc="in elements")
_BLOCK_STRIDES: Params = {
    "block_stride": argument(I16, doc="between the vector's blocks, in 32-byte blocks"),
    "repeat_stride": argument(I16, doc="to the first block, in 32-byte blocks"),
}
_WIDTHS = ("_B8", "_B16", "_B32")
# These take narrow lanes out of wide ones: the width of the narrow, and the mask, which counts the wide.
_PACKINGS = {
    **dict.fromkeys(("PK_B16", "MRG2CHN_B8"), (8, mask_b16)),
    **dict.fromkeys(("PK_B32", "MRG2CHN_B16"), (16, mask_b32)),
    "MRG4CHN_B8": (8, mask_b32),
}


def _access(name: str, summary: str, *forms: Form, advanced: bool = False) -> Op:
    return Op(name, summary, forms, "vector", advanced, "V")


def _placed(before: Params, element: Element, after: Params, *returns: Kind, **details: Any) -> tuple[Form, Form]:
    """The two ways to name a place: a tile slice, or a buffer and an offset."""
    return (
        form({**before, "buf": Slice(element), **after}, *returns, **details),
        form({**before, "buf": Buffer(element), "offset": _OFFSET, **after}, *returns, **details),
    )


def _spelt_out(sliced: Pointer, coordinates: Sequence[str], after: Params, *returns: Kind) -> Form:
    """A load may also take a tile and its coordinates as separate arguments."""
    return form({"buf": Grid(sliced), **dict.fromkeys(coordinates, Coordinate()), **after}, *returns)


def _aligned_load(element: Element, after: Params, *returns: Kind) -> tuple[Form, ...]:
    return *_placed({}, element, after, *returns), _spelt_out(Slice(element), ("row", "column"), after, *returns)


def _unaligned_load(after: Params, *returns: Kind) -> tuple[Form, ...]:
    apart = [_spelt_out(Start(_T), coordinates, after, *returns) for coordinates in (("row", "column"), ("column",))]
    return form({"buf": Start(_T), **after}, *returns), *apart


def _store_mask(call: Call) -> MaskType:
    distribution = call.arguments.get("dist")
    if distribution is not None and not isinstance(distribution, str):
        return UNKNOWN_MASK
    return _PACKINGS[distribution][1] if distribution in _PACKINGS else mask_for(call.dtype(_T))


def _check_packing(call: Call) -> None:
    if call["dist"] in _PACKINGS:
        (narrow, mask), dtype = _PACKINGS[call["dist"]], call.dtype(_T)
        message = f"{call['dist']} packs {narrow}-bit lanes out of {mask.granularity[1:]}-bit ones, found {dtype}"
        call.require(bit_width(dtype) == narrow or mask_for(dtype) == mask, "dist", message)


class _Pairing(Choice):
    """A distribution of two vectors. The instruction names the width of the elements, which the author need not."""

    def lower(self, accepted: str | None, call: Call) -> Sequence[OperandGroup]:
        unsized = accepted in ("DINTLV", "INTLV")
        return super().lower(f"{accepted}_B{bit_width(call.dtype(_PAIRED))}" if unsized else accepted, call)


_PAIRED = Element("T", ELEMENTS - integers(64))
_DEINTERLEAVE = _Pairing(
    DeinterleaveDist, ("DINTLV", "BDINTLV", *(f"DINTLV{width}" for width in _WIDTHS)), synonyms={"BD": "BDINTLV"}
)
_INTERLEAVE = _Pairing(InterleaveDist, synonyms={f"INTLV{width}": "INTLV" for width in _WIDTHS})


def _store_broadcast(call: Call) -> Operand:
    spread = call.derive("scalar", "vbr", Vec(_SCALAR).type(call))
    return call.emit([spread, *call.operands()[1:]], name="vsts")


_BROADCAST_STORES = _placed({"scalar": Scalar(_SCALAR)}, _SCALAR, {"mask": mask_over(_SCALAR)}, lower=_store_broadcast)


def _mask_load(name: str, summary: str, offset: Kind, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "buf": Pointer(_WORD, UB),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(Choice(PredicateDist, ("NORM", "US", "DS"), strings=False), PredicateDist.NORM),
    }
    return _access(name, summary, form(params, mask_over(_WORD), instruction=instruction), advanced=advanced)


def _mask_store(name: str, summary: str, offset: Kind, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "mask": Mask(),
        "buf": Buffer(_T),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(Choice(PredicateDist, ("NORM", "PK"), strings=False), PredicateDist.NORM),
    }
    return _access(name, summary, form(params, instruction=instruction), advanced=advanced)


def _gather(name: str, summary: str, indices: Element, unit: str, *more: Form) -> Op:
    params: Params = {"buf": Pointer(_T, UB), "offsets": argument(Vec(indices), doc=unit), "mask": mask_over(_T)}
    return _access(name, summary, form(params, Vec(_T), rules=[same_width("buf", "offsets")]), *more, advanced=True)


_INDEX, _INDEX32 = Element("I", INTEGERS), Element("I", integers(32))
_ACTIVE = argument(I32, doc="a count of leading lanes")
_STREAM_END = Start(_T, needs_pointer=False)
_FLUSH_AT = form(
    {"align": ALIGN, "buf": _STREAM_END, "offset": argument(I32, 0, "in elements")},
    instruction="vstas",
)

LOADS = (
    _access(
        "vlds",
        "Load a vector.",
        *_aligned_load(_T, {"dist": argument(Choice(VLoadDist, strings=False), None)}, Vec(_T)),
    ),
    _access(
        "vldsx2",
        "Load two vectors, parting the even elements from the odd.",
        *_aligned_load(_PAIRED, {"dist": _DEINTERLEAVE}, Vec(_PAIRED), Vec(_PAIRED)),
    ),
    _access("vldas", "Start a stream of unaligned loads.", *_unaligned_load({}, ALIGN)),
    _access(
        "vldus",
        "Load a vector from an unaligned address, and give the stream's next state.",
        *_unaligned_load({"align": ALIGN}, Vec(_T), ALIGN),
    ),
    _access(
        "vsldb",
        "Load 32-byte blocks at a stride.",
        form({"buf": Start(_T, takes_element=True), **_BLOCK_STRIDES, "mask": mask_over(_T)}, Vec(_T)),
        form(
            {
                "buf": Start(_T, takes_element=True),
                "offset": argument(
                    I32, doc="the block stride in the upper 16 bits, and the repeat stride in the lower"
                ),
                "mask": mask_over(_T),
            },
            Vec(_T),
            lower=composed(),
        ),
    ),
    _gather(
        "vgather2",
        "Load each active lane from its own offset.",
        _INDEX,
        "in elements",
        form(
            {"buf": Pointer(_T, UB), "offsets": Vec(_INDEX), "active_lanes": _ACTIVE},
            Vec(_T),
            rules=[same_width("buf", "offsets")],
            lower=composed(),
        ),
    ),
    _gather("vgather2_bc", "Load each active lane from its own 32-bit offset.", _INDEX32, "in elements"),
    _gather(
        "vgatherb",
        "Load each 32-byte block from its own offset.",
        _INDEX32,
        "in bytes",
        form(
            {"buf": Pointer(_T, UB), "offsets": Vec(_INDEX32)},
            Vec(_T),
            rules=[same_width("buf", "offsets")],
            lower=composed(),
        ),
    ),
    _mask_load("plds", "Load a mask. The pointer's type gives its width.", INDEX_, "plds", advanced=False),
    _mask_load("pld", "Another name for `plds`.", INDEX_, "plds"),
    _mask_load("pldi", "Load a mask from a compile-time offset.", Immediate(), "pldi"),
)

_SCATTERED: Params = {"vec": Vec(_T), "buf": Pointer(_T, UB), "offsets": argument(Vec(_INDEX32), doc="in elements")}

STORES = (
    _access(
        "vsts",
        "Store the active lanes of a vector.",
        *_placed(
            {"vec": Vec(_T)},
            _T,
            {"mask": Mask("mask(T)", _store_mask), "dist": argument(Choice(VStoreDist, strings=False), None)},
            rules=[_check_packing],
        ),
    ),
    _access(
        "vstsx2",
        "Store two vectors, interleaved.",
        *_placed(
            {"low": Vec(_PAIRED), "high": Vec(_PAIRED)}, _PAIRED, {"dist": _INTERLEAVE, "mask": mask_over(_PAIRED)}
        ),
    ),
    _access("vsst", "Store a scalar in place of each active lane.", *_BROADCAST_STORES),
    _access(
        "vsstb",
        "Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`.",
        form({"vec": Vec(_T), "buf": Start(_T), **_BLOCK_STRIDES, "mask": mask_over(_T)}),
        *_BROADCAST_STORES,
    ),
    _access(
        "vscatter",
        "Store each active lane at its own offset.",
        form({**_SCATTERED, "mask": mask_over(_T)}, rules=[same_width("offsets", "vec")]),
        form({**_SCATTERED, "active_lanes": _ACTIVE}, rules=[same_width("offsets", "vec")], lower=composed()),
        advanced=True,
    ),
    _mask_store("psts", "Store a mask.", INDEX_, "psts", advanced=False),
    _mask_store("pst", "Another name for `psts`.", INDEX_, "psts"),
    _mask_store("psti", "Store a mask at a compile-time offset.", Immediate(), "psti"),
    _access("init_align", "Start a stream of unaligned stores.", form({}, ALIGN)),
    _access(
        "vstus",
        "Append leading lanes to a stream, and give its next state.",
        form(
            {"align": ALIGN, "count": argument(I32, doc="in lanes"), "vec": Vec(_T), "buf": Pointer(_MEMORY, UB)}, ALIGN
        ),
    ),
    _access(
        "vstur",
        "Append squeezed lanes to a stream, at the position that the hardware keeps.",
        form(
            {
                "align": ALIGN,
                "vec": Vec(_T),
                "buf": Pointer(_MEMORY, UB),
                "mode": argument(Choice(PostUpdateMode, strings=False), PostUpdateMode.NO_POST_UPDATE),
            },
            ALIGN,
        ),
    ),
    _access(
        "pstu",
        "Append a mask to a stream, and give its next state and address.",
        form(
            {"align": ALIGN, "mask": mask_over(_STREAM_WORD), "buf": Pointer(_STREAM_WORD, UB)},
            ALIGN,
            Pointer(_STREAM_WORD, UB),
        ),
    ),
    _access("vstas", "Write out what a stream of stores still holds.", _FLUSH_AT),
    _access("vsta", "Another name for `vstas`.", _FLUSH_AT),
    _access(
        "vstar",
        "Write out what a stream of `vstur` still holds.",
        form({"align": ALIGN, "buf": _STREAM_END}),
    ),
)

SORTING = (
    _access(
        "vbitsort",
        "Sort each group of 32 scores, with their indices.",
        form(
            {
                "dest": Pointer(_T, UB),
                "src": Pointer(_MEMORY, UB),
                "indices": Pointer(Element("I", ELEMENTS), UB),
                "repeat_times": argument(INDEX_, doc="in groups"),
            }
        ),
        advanced=True,
    ),
    _access(
        "vmrgsort4",
        "Merge up to four sorted lists.",
        form(
            {
                **dict.fromkeys(("dest", "src0", "src1", "src2", "src3"), Pointer(_SORTED, UB)),
                "count": argument(I64, doc="the four lengths, in 16 bits each"),
                "config": I64,
            }
        ),
        advanced=True,
    ),
    Op("get_vms4_sr", "How much of each list the last merge used up.", (form({}, I16, I16, I16, I16),), "vector", True),
)

"""The vector unit's stores to UB."""

from vpto_frontend.dialect import allowed_words
from vpto_frontend.hir import Operand
from vpto_frontend.language import (
    UNKNOWN_MASK,
    InterleaveDist,
    MaskType,
    PredicateDist,
    VStoreDist,
    bit_width,
    mask_b16,
    mask_b32,
    mask_for,
)
from vpto_frontend.ops.constructors import argument, composed, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, SCALARS, ElementVar, integers
from vpto_frontend.ops.families.access import ACTIVE_LANES, BLOCK_STRIDES, WIDTHS, PairDistribution, at_slice_or_offset
from vpto_frontend.ops.operands.memory import UB, BaseAddress, Buffer, Ptr
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import MaskOperand, Vec, mask_over
from vpto_frontend.ops.operands.scalars import INDEX_, Immediate, Scalar
from vpto_frontend.ops.rules import same_width
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Params

_T, _SCALAR = ElementVar("T", ELEMENTS), ElementVar("T", SCALARS)
_PAIRED, _INDEX32 = ElementVar("T", ELEMENTS - integers(64)), ElementVar("I", integers(32))
_VALUE = to("value", Vec(_T))
# The distributions that store a narrow part of each wide lane: the two widths, and the mask type for the wide lanes.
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


_INTERLEAVE = PairDistribution(InterleaveDist, synonyms={f"INTLV{width}": "INTLV" for width in WIDTHS})


def _store_broadcast(call: Call) -> Operand:
    return call.emit(value=call.broadcast("scalar", Vec(_SCALAR).type(call)))


_BROADCAST_STORES = at_slice_or_offset(
    "destination",
    {"scalar": to("value", Scalar(_SCALAR))},
    _SCALAR,
    {"mask": mask_over(_SCALAR)},
    instruction="vsts",
    lower=_store_broadcast,
)


def _mask_store(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "mask": to("value", MaskOperand()),
        "buf": to("destination", Buffer(_T)),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(
            EnumOption(PredicateDist, allowed_words(instruction, "dist"), strings=False), PredicateDist.NORM
        ),
    }
    return vector_op(name, summary, overload(params, instruction=instruction), advanced=advanced)


_SCATTERED: Params = {
    "vec": _VALUE,
    "buf": to("destination", Ptr(_T, UB)),
    "offsets": argument(Vec(_INDEX32), doc="in elements"),
}

STORE = (
    vector_op(
        "vsts",
        "Store the active lanes of a vector.",
        *at_slice_or_offset(
            "destination",
            {"vec": _VALUE},
            _T,
            {
                "mask": MaskOperand("mask(T)", _store_mask),
                "dist": argument(EnumOption(VStoreDist, strings=False), None),
            },
            rules=[_check_packing],
        ),
    ),
    vector_op(
        "vstsx2",
        "Store two vectors, interleaved.",
        *at_slice_or_offset(
            "destination",
            {"low": Vec(_PAIRED), "high": Vec(_PAIRED)},
            _PAIRED,
            {"dist": _INTERLEAVE, "mask": mask_over(_PAIRED)},
        ),
    ),
    vector_op("vsst", "Store a scalar in place of each active lane.", *_BROADCAST_STORES),
    vector_op(
        "vsstb",
        "Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`.",
        overload({"vec": _VALUE, "buf": to("destination", BaseAddress(_T)), **BLOCK_STRIDES, "mask": mask_over(_T)}),
        *_BROADCAST_STORES,
    ),
    vector_op(
        "vscatter",
        "Store each active lane at its own offset.",
        overload({**_SCATTERED, "mask": mask_over(_T)}, rules=[same_width("offsets", "vec")]),
        overload({**_SCATTERED, "active_lanes": ACTIVE_LANES}, rules=[same_width("offsets", "vec")], lower=composed()),
        advanced=True,
    ),
    _mask_store("psts", "Store a mask.", INDEX_, "psts", advanced=False),
    _mask_store("pst", "Another name for `psts`.", INDEX_, "psts"),
    _mask_store("psti", "Store a mask at a compile-time offset.", Immediate(), "psti"),
)

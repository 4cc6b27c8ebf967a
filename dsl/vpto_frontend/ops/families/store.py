"""The vector unit's stores to UB."""

from typing import Any

from vpto_frontend import language
from vpto_frontend.hir import Operand, Value
from vpto_frontend.language import (
    UNKNOWN_MASK,
    InterleaveDist,
    MaskType,
    VStoreDist,
    mask_b8,
    mask_b16,
    mask_b32,
    mask_for,
)
from vpto_frontend.ops.constructors import argument, composed, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, SCALARS, ElementVar, integers
from vpto_frontend.ops.families import access
from vpto_frontend.ops.operands.memory import UB, BaseAddress, Buffer, Ptr
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import MaskOperand, Vec, mask_over
from vpto_frontend.ops.operands.scalars import INDEX_, Immediate, Scalar
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Params

_T, _SCALAR = ElementVar("T", ELEMENTS), ElementVar("T", SCALARS)
_NARROW, _INDEX = ElementVar("T", ELEMENTS - integers(64)), ElementVar("I", integers(16, 32))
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
    own = mask_for(call.dtype(_T))
    if distribution == "PK4_B32" and own == mask_b8:
        return mask_b32
    return _PACKINGS[distribution][-1] if distribution in _PACKINGS else own


class _StoreMask(MaskOperand):
    def accept(self, operand: Value, call: Call) -> Operand:
        # ptoas 0.49 needs the vector's own mask here. The store then reads every fourth bit of it.
        if call.arguments.get("dist") == "PK4_B32" and operand.type == mask_for(call.dtype(_T)):
            return operand
        return super().accept(operand, call)


def _check_packing(call: Call) -> None:
    if call["dist"] in _PACKINGS:
        (narrow, wide, mask), dtype = _PACKINGS[call["dist"]], call.dtype(_T)
        message = f"{call['dist']} packs {narrow}-bit lanes out of {wide}-bit ones, found {dtype}"
        call.require(language.bit_width(dtype) == narrow or mask_for(dtype) == mask, "dist", message)


def _check_scatter(call: Call) -> None:
    access.require_offsets(call, "vec", max(language.bit_width(call.dtype(_NARROW)), 16))


def _scatter_mask(call: Call) -> MaskType:
    own = mask_for(call.dtype(_NARROW))
    return mask_b16 if own == mask_b8 else own


def _store_broadcast(call: Call) -> Operand:
    return call.emit(value=call.broadcast("scalar", Vec(_SCALAR).type(call)))


def _stores(values: Params, element: ElementVar, after: Params, **details: Any) -> tuple[Overload, Overload]:
    return access.at_slice_or_offset("destination", values, element, after, **details)


def _mask_store(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params = {"mask": to("value", MaskOperand()), "buf": to("destination", Buffer(_T))}
    signature = overload({**params, **access.mask_addressing(instruction, offset)}, instruction=instruction)
    return vector_op(name, summary, signature, advanced=advanced)


_MASKED: Params = {
    "mask": _StoreMask("mask(T)", _store_mask),
    "dist": argument(EnumOption(VStoreDist, strings=False), None),
}
_INTERLEAVE = access.PairDistribution(InterleaveDist, synonyms={f"INTLV{width}": "INTLV" for width in access.WIDTHS})
_PAIR = dict.fromkeys(("low", "high"), Vec(_NARROW))
_BROADCAST: Params = {"scalar": to("value", Scalar(_SCALAR))}
_BROADCAST_STORES = _stores(
    _BROADCAST, _SCALAR, {"mask": mask_over(_SCALAR)}, instruction="vsts", lower=_store_broadcast
)
_SCATTERED: Params = {
    "vec": to("value", Vec(_NARROW)),
    "buf": to("destination", Ptr(_NARROW, UB)),
    "offsets": argument(Vec(_INDEX), doc="in elements"),
}

STORE = (
    vector_op(
        "vsts",
        "Store the active lanes of a vector. A packing store takes the mask of the wide lanes that it narrows.",
        *_stores({"vec": _VALUE}, _T, _MASKED, rules=[_check_packing]),
    ),
    vector_op(
        "vstsx2",
        "Store two vectors, interleaved.",
        *_stores(_PAIR, _NARROW, {"dist": _INTERLEAVE, "mask": mask_over(_NARROW)}),
    ),
    vector_op("vsst", "Store a scalar in place of each active lane.", *_BROADCAST_STORES),
    vector_op(
        "vsstb",
        "Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`.",
        overload(
            {"vec": _VALUE, "buf": to("destination", BaseAddress(_T)), **access.BLOCK_STRIDES, "mask": mask_over(_T)}
        ),
        *_BROADCAST_STORES,
    ),
    vector_op(
        "vscatter",
        "Store each active lane at its own offset. Of 8-bit lanes it stores the even ones, with 16-bit offsets.",
        overload({**_SCATTERED, "mask": MaskOperand("mask(I)", _scatter_mask)}, rules=[_check_scatter]),
        overload({**_SCATTERED, "active_lanes": access.ACTIVE_LANES}, rules=[_check_scatter], lower=composed()),
        advanced=True,
    ),
    _mask_store("psts", "Store a mask.", INDEX_, "psts", advanced=False),
    _mask_store("pst", "Another name for `psts`.", INDEX_, "psts"),
    _mask_store("psti", "Store a mask at a compile-time offset.", Immediate(), "psti"),
)

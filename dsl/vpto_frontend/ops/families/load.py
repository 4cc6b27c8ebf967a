"""The vector unit's loads from UB."""

from vpto_frontend.dialect import allowed_words
from vpto_frontend.hir import Type
from vpto_frontend.language import UNKNOWN_DTYPE, DeinterleaveDist, ScalarType, VLoadDist, bit_width, mask_for, vreg
from vpto_frontend.ops.constructors import argument, composed, overload, same_width, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, INTEGERS, ElementVar, integers, named, resized
from vpto_frontend.ops.families import access
from vpto_frontend.ops.operands.memory import UB, BaseAddress, Ptr, Slice
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import MaskOperand, Vec, mask_over
from vpto_frontend.ops.operands.scalars import I32, INDEX_, Immediate
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Params

_T, _WORD = ElementVar("T", ELEMENTS), ElementVar("T", named("ui8 ui16 ui32"))
_INDEX, _INDEX32 = ElementVar("I", INTEGERS), ElementVar("I", integers(32))
_POINTER, _BLOCKS = to("source", Ptr(_T, UB)), to("source", BaseAddress(_T, takes_element=True))
_DISTRIBUTION = argument(EnumOption(VLoadDist, strings=False), None)
_PAIR_WORDS = ("DINTLV", *allowed_words("vldsx2", "dist"))
_DEINTERLEAVE = access.PairDistribution(DeinterleaveDist, _PAIR_WORDS, synonyms={"BD": "BDINTLV"})
_PACKED_STRIDES = argument(
    I32, doc="the block stride in the upper 16 bits, and the repeat stride in the lower, both in 32-byte blocks"
)


def _aligned_load(after: Params, *returns: OperandConstraint) -> tuple[Overload, ...]:
    indexed = access.at_coordinates("source offset", Slice(_T), ("row", "column"), after, *returns)
    return *access.at_slice_or_offset("source", {}, _T, after, *returns), indexed


def _mask_load(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params = {"buf": to("source", Ptr(_WORD, UB)), **access.mask_addressing(instruction, offset)}
    return vector_op(name, summary, overload(params, mask_over(_WORD), instruction=instruction), advanced=advanced)


def _gathered_type(call: Call) -> ScalarType:
    """Return the type of a gather's lanes. With 16-bit offsets, 8-bit integers are zero-extended to 16 bits."""
    source, index = call.dtype(_T), call.dtype(_INDEX)
    if source not in integers(8).members or call.op.name != "vgather2":
        return source
    if index is UNKNOWN_DTYPE:
        return index
    return source if bit_width(index) == 8 else resized(source, 2)


class _Gathered(Vec):
    def text(self, call: Call | None = None) -> str:
        dtype = _gathered_type(call) if call else UNKNOWN_DTYPE
        return f"vreg({_T.name if dtype is UNKNOWN_DTYPE else dtype.name})"

    def type(self, call: Call) -> Type:
        return vreg(_gathered_type(call))


def _check_offsets(call: Call) -> None:
    lane = _gathered_type(call)
    if lane is call.dtype(_T):
        same_width("buf", "offsets")(call)
    else:
        access.require_offsets(call, "buf", bit_width(lane))


def _gather(name: str, summary: str, indices: ElementVar, unit: str, without_mask: Params | None = None) -> Op:
    """Return a gather. `without_mask` adds a composed overload, which has those parameters in place of the mask."""
    offsets, mask = (
        argument(Vec(indices), doc=unit),
        MaskOperand("mask(T)", lambda call: mask_for(_gathered_type(call))),
    )
    params: Params = {"buf": _POINTER, "offsets": offsets, "mask": mask}
    overloads = [overload(params, _Gathered(_T), rules=[_check_offsets])]
    if without_mask is not None:
        params = {"buf": _POINTER, "offsets": offsets, **without_mask}
        overloads.append(overload(params, _Gathered(_T), rules=[_check_offsets], lower=composed()))
    return vector_op(name, summary, *overloads, advanced=True)


LOAD = (
    vector_op("vlds", "Load a vector.", *_aligned_load({"dist": _DISTRIBUTION}, Vec(_T))),
    vector_op(
        "vldsx2",
        "Load two vectors, deinterleaving the even and the odd elements.",
        *_aligned_load({"dist": _DEINTERLEAVE}, Vec(_T), Vec(_T)),
    ),
    vector_op(
        "vsldb",
        "Load 32-byte blocks at a stride.",
        overload({"buf": _BLOCKS, **access.BLOCK_STRIDES, "mask": mask_over(_T)}, Vec(_T)),
        overload({"buf": _BLOCKS, "offset": _PACKED_STRIDES, "mask": mask_over(_T)}, Vec(_T), lower=composed()),
    ),
    _gather(
        "vgather2",
        "Load each active lane from its own offset. From 8-bit integers it takes 16-bit offsets and a b16 mask, and "
        "zero-extends each lane to 16 bits.",
        _INDEX,
        "in elements",
        {"active_lanes": access.ACTIVE_LANES},
    ),
    _gather("vgather2_bc", "Load each active lane from its own 32-bit offset.", _INDEX32, "in elements"),
    _gather("vgatherb", "Load each 32-byte block from its own offset.", _INDEX32, "in bytes", {}),
    _mask_load("plds", "Load a mask. The pointer's type gives its width.", INDEX_, "plds", advanced=False),
    _mask_load("pld", "Another name for `plds`.", INDEX_, "plds"),
    _mask_load("pldi", "Load a mask from a compile-time offset.", Immediate(), "pldi"),
)

"""The vector unit's loads from UB."""

from vpto_frontend.dialect import allowed_words
from vpto_frontend.language import (
    DeinterleaveDist,
    PredicateDist,
    VLoadDist,
)
from vpto_frontend.ops.constructors import argument, composed, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, INTEGERS, ElementVar, integers, named
from vpto_frontend.ops.families.access import (
    ACTIVE_LANES,
    BLOCK_STRIDES,
    PairDistribution,
    at_coordinates,
    at_slice_or_offset,
)
from vpto_frontend.ops.operands.memory import UB, BaseAddress, Ptr, Slice
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import Vec, mask_over
from vpto_frontend.ops.operands.scalars import I32, INDEX_, Immediate
from vpto_frontend.ops.rules import same_width
from vpto_frontend.ops.schema import Op, OperandConstraint, Overload, Params

_T, _WORD = ElementVar("T", ELEMENTS), ElementVar("T", named("ui8 ui16 ui32"))
_INDEX, _INDEX32 = ElementVar("I", INTEGERS), ElementVar("I", integers(32))


_POINTER, _BLOCKS = to("source", Ptr(_T, UB)), to("source", BaseAddress(_T, takes_element=True))


def _aligned_load(after: Params, *returns: OperandConstraint) -> tuple[Overload, ...]:
    indexed = at_coordinates("source offset", Slice(_T), ("row", "column"), after, *returns)
    return *at_slice_or_offset("source", {}, _T, after, *returns), indexed


_DEINTERLEAVE = PairDistribution(
    DeinterleaveDist, ("DINTLV", *allowed_words("vldsx2", "dist")), synonyms={"BD": "BDINTLV"}
)


def _mask_load(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "buf": to("source", Ptr(_WORD, UB)),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(
            EnumOption(PredicateDist, allowed_words(instruction, "dist"), strings=False), PredicateDist.NORM
        ),
    }
    return vector_op(name, summary, overload(params, mask_over(_WORD), instruction=instruction), advanced=advanced)


def _gather(name: str, summary: str, indices: ElementVar, unit: str, *more: Overload) -> Op:
    params: Params = {"buf": _POINTER, "offsets": argument(Vec(indices), doc=unit), "mask": mask_over(_T)}
    return vector_op(
        name, summary, overload(params, Vec(_T), rules=[same_width("buf", "offsets")]), *more, advanced=True
    )


LOAD = (
    vector_op(
        "vlds",
        "Load a vector.",
        *_aligned_load({"dist": argument(EnumOption(VLoadDist, strings=False), None)}, Vec(_T)),
    ),
    vector_op(
        "vldsx2",
        "Load two vectors, deinterleaving the even and the odd elements.",
        *_aligned_load({"dist": _DEINTERLEAVE}, Vec(_T), Vec(_T)),
    ),
    vector_op(
        "vsldb",
        "Load 32-byte blocks at a stride.",
        overload({"buf": _BLOCKS, **BLOCK_STRIDES, "mask": mask_over(_T)}, Vec(_T)),
        overload(
            {
                "buf": _BLOCKS,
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
        overload(
            {"buf": _POINTER, "offsets": Vec(_INDEX), "active_lanes": ACTIVE_LANES},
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
        overload(
            {"buf": _POINTER, "offsets": Vec(_INDEX32)},
            Vec(_T),
            rules=[same_width("buf", "offsets")],
            lower=composed(),
        ),
    ),
    _mask_load("plds", "Load a mask. The pointer's type gives its width.", INDEX_, "plds", advanced=False),
    _mask_load("pld", "Another name for `plds`.", INDEX_, "plds"),
    _mask_load("pldi", "Load a mask from a compile-time offset.", Immediate(), "pldi"),
)

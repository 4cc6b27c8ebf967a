"""The vector unit's loads from UB."""

from __future__ import annotations

from collections.abc import Sequence

from vpto_frontend.language import (
    DeinterleaveDist,
    PredicateDist,
    VLoadDist,
)
from vpto_frontend.ops.elements import ELEMENTS, INTEGERS, Element, integers, named
from vpto_frontend.ops.families.access import ACTIVE, BLOCK_STRIDES, WIDTHS, Pairing, access_op, placed
from vpto_frontend.ops.operands.memory import UB, Coordinate, Grid, Pointer, Slice, Start
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import ALIGN, Vec, mask_over
from vpto_frontend.ops.operands.scalars import I32, INDEX_, Immediate
from vpto_frontend.ops.records import argument, composed, overload
from vpto_frontend.ops.rules import same_width
from vpto_frontend.ops.schema import Op, OperandConstraint, Overload, Params

_T, _WORD = Element("T", ELEMENTS), Element("T", named("ui8 ui16 ui32"))
_INDEX, _INDEX32 = Element("I", INTEGERS), Element("I", integers(32))


def _spelt_out(sliced: Pointer, coordinates: Sequence[str], after: Params, *returns: OperandConstraint) -> Overload:
    """A load may also take a tile and its coordinates as separate arguments."""
    return overload({"buf": Grid(sliced), **dict.fromkeys(coordinates, Coordinate()), **after}, *returns)


def _aligned_load(element: Element, after: Params, *returns: OperandConstraint) -> tuple[Overload, ...]:
    return *placed({}, element, after, *returns), _spelt_out(Slice(element), ("row", "column"), after, *returns)


def _unaligned_load(after: Params, *returns: OperandConstraint) -> tuple[Overload, ...]:
    apart = [_spelt_out(Start(_T), coordinates, after, *returns) for coordinates in (("row", "column"), ("column",))]
    return overload({"buf": Start(_T), **after}, *returns), *apart


_DEINTERLEAVE = Pairing(
    DeinterleaveDist, ("DINTLV", "BDINTLV", *(f"DINTLV{width}" for width in WIDTHS)), synonyms={"BD": "BDINTLV"}
)


def _mask_load(name: str, summary: str, offset: OperandConstraint, instruction: str, *, advanced: bool = True) -> Op:
    params: Params = {
        "buf": Pointer(_WORD, UB),
        "offset": argument(offset, doc="in bytes" if offset is INDEX_ else "in masks"),
        "dist": argument(EnumOption(PredicateDist, ("NORM", "US", "DS"), strings=False), PredicateDist.NORM),
    }
    return access_op(name, summary, overload(params, mask_over(_WORD), instruction=instruction), advanced=advanced)


def _gather(name: str, summary: str, indices: Element, unit: str, *more: Overload) -> Op:
    params: Params = {"buf": Pointer(_T, UB), "offsets": argument(Vec(indices), doc=unit), "mask": mask_over(_T)}
    return access_op(
        name, summary, overload(params, Vec(_T), rules=[same_width("buf", "offsets")]), *more, advanced=True
    )


LOADS = (
    access_op(
        "vlds",
        "Load a vector.",
        *_aligned_load(_T, {"dist": argument(EnumOption(VLoadDist, strings=False), None)}, Vec(_T)),
    ),
    access_op(
        "vldsx2",
        "Load two vectors, parting the even elements from the odd.",
        *_aligned_load(_T, {"dist": _DEINTERLEAVE}, Vec(_T), Vec(_T)),
    ),
    access_op("vldas", "Start a stream of unaligned loads.", *_unaligned_load({}, ALIGN)),
    access_op(
        "vldus",
        "Load a vector from an unaligned address, and give the stream's next state.",
        *_unaligned_load({"align": ALIGN}, Vec(_T), ALIGN),
    ),
    access_op(
        "vsldb",
        "Load 32-byte blocks at a stride.",
        overload({"buf": Start(_T, takes_element=True), **BLOCK_STRIDES, "mask": mask_over(_T)}, Vec(_T)),
        overload(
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
        overload(
            {"buf": Pointer(_T, UB), "offsets": Vec(_INDEX), "active_lanes": ACTIVE},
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

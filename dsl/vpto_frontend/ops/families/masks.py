"""Making and combining masks."""

from __future__ import annotations

from collections.abc import Iterator

from vpto_frontend.hir import Operand
from vpto_frontend.language import (
    UNKNOWN_MASK,
    MaskPattern,
    MaskType,
    PredicatePart,
    mask_b8,
    mask_b16,
    mask_b32,
    mask_for,
)
from vpto_frontend.ops.elements import ELEMENTS, Element
from vpto_frontend.ops.operands.options import DType, EnumOption, Static
from vpto_frontend.ops.operands.registers import Mask, fixed_mask, mask_like, mask_of, mask_over
from vpto_frontend.ops.operands.scalars import I32
from vpto_frontend.ops.records import argument, lane_op, overload
from vpto_frontend.ops.schema import Call, Op

_T = Element("T", ELEMENTS)
_PATTERN = EnumOption(MaskPattern, strings=False)
_REMAINING = argument(I32, doc="in lanes")
# No instruction makes these: they are two plain masks, interleaved.
_ALTERNATING = {"PAT_EVEN": ("PAT_ALL", "PAT_ALLF"), "PAT_ODD": ("PAT_ALLF", "PAT_ALL")}
_WIDER = {mask_b8: mask_b16, mask_b16: mask_b32, mask_b32: mask_b32, UNKNOWN_MASK: UNKNOWN_MASK}


def _from_pattern(call: Call) -> Operand:
    (mask,) = call.result_types()
    assert isinstance(mask, MaskType)
    pattern, bits = call[call.overload.params[-1].name], mask.granularity
    if pattern not in _ALTERNATING:
        return call.emit([], {"pattern": pattern}, f"pset_{bits}" if call.op.name == "make_mask" else None)
    emit = call.emitter.instruction
    halves = [emit(call.span, f"pset_{bits}", [], {"pattern": half}, [mask])[0] for half in _ALTERNATING[pattern]]
    return emit(call.span, f"pintlv_{bits}", halves, {}, [mask, mask])[0]


def _from_count(call: Call) -> Operand:
    return call.emit(call.operands(), name=f"plt_{mask_for(call.dtype(_T)).granularity}")


def _of_width(mask_type: MaskType) -> Iterator[Op]:
    mask = fixed_mask(mask_type)
    patterned = overload({"pattern": _PATTERN}, mask, lower=_from_pattern)
    paired = overload({"lhs": mask, "rhs": mask}, mask, mask)
    for stem, summary, shape in (
        ("pset", "A mask of a fixed pattern.", patterned),
        ("pge", "A mask of a fixed number of leading lanes.", patterned),
        (
            "plt",
            "A mask of as many lanes as remain, and the count then left.",
            overload({"count": _REMAINING}, mask, I32),
        ),
        ("pintlv", "Interleave two masks, into a lower and a higher one.", paired),
        ("pdintlv", "Part the even lanes of two masks from the odd.", paired),
    ):
        yield lane_op(f"{stem}_{mask_type.granularity}", summary, shape, advanced=True)


def _logic(name: str, summary: str, first: str, *others: str) -> Op:
    params = {first: Mask(), **dict.fromkeys(others, mask_like(first))}
    return lane_op(name, summary, overload(params, mask_like(first)), advanced=True)


def _resize(name: str, summary: str, result: Mask) -> Op:
    return lane_op(name, summary, overload({"mask": Mask(), "part": EnumOption(PredicatePart)}, result), advanced=True)


def _named_mask(call: Call) -> MaskType:
    named = call.arguments.get("to_type")
    return named if isinstance(named, MaskType) else UNKNOWN_MASK


MASKS = (
    lane_op(
        "make_mask",
        "A mask for lanes of a type: of a fixed pattern, or of as many lanes as remain, with the count then left.",
        overload({"element_type": DType(_T), "value": _PATTERN}, mask_over(_T), lower=_from_pattern),
        overload({"element_type": DType(_T), "value": _REMAINING}, mask_over(_T), I32, lower=_from_count),
    ),
    *(op for mask in (mask_b8, mask_b16, mask_b32) for op in _of_width(mask)),
    _logic("pnot", "Invert the active lanes of a mask.", "src", "mask"),
    _logic("pand", "AND of two masks, in the active lanes.", "src0", "src1", "mask"),
    _logic("por", "OR of two masks, in the active lanes.", "src0", "src1", "mask"),
    _logic("pxor", "Exclusive OR of two masks, in the active lanes.", "src0", "src1", "mask"),
    _logic("psel", "Take each lane from `src0` where the mask is set, and else from `src1`.", "src0", "src1", "mask"),
    _resize("ppack", "Keep every other bit, in one half of a mask.", mask_like("mask")),
    _resize(
        "punpack",
        "Spread one half of a mask over lanes twice as wide.",
        Mask("wider mask", lambda call: _WIDER[mask_of(call.arguments.get("mask"))]),
    ),
    lane_op(
        "pbitcast",
        "The same bits, as a mask of another width.",
        overload({"mask": Mask(), "to_type": Static("mask type", MaskType)}, Mask("mask", _named_mask)),
    ),
)

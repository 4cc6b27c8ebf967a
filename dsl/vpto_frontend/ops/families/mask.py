"""Creating and combining masks."""

from collections.abc import Iterator

from vpto_frontend import language
from vpto_frontend.hir import Operand
from vpto_frontend.language import UNKNOWN_MASK, MaskPattern, MaskType, PredicatePart, mask_b8, mask_b16, mask_b32
from vpto_frontend.ops.constructors import argument, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, ElementVar
from vpto_frontend.ops.operands.options import DType, EnumOption, Static
from vpto_frontend.ops.operands.registers import MaskOperand, fixed_mask, mask_like, mask_of, mask_over
from vpto_frontend.ops.operands.scalars import I32
from vpto_frontend.ops.schema import Call, Op, Params

_T = ElementVar("T", ELEMENTS)
_INPUT = to("input", MaskOperand())
_PATTERN = to("pattern", EnumOption(MaskPattern, strings=False))
_REMAINING = to("scalar", argument(I32, doc="in lanes"))
# No instruction has these patterns, so each is built by interleaving two other masks.
_ALTERNATING = {"PAT_EVEN": ("PAT_ALL", "PAT_ALLF"), "PAT_ODD": ("PAT_ALLF", "PAT_ALL")}
_WIDER = {mask_b8: mask_b16, mask_b16: mask_b32, mask_b32: mask_b32, UNKNOWN_MASK: UNKNOWN_MASK}


def _from_pattern(call: Call) -> Operand:
    (mask,) = call.result_types()
    assert isinstance(mask, MaskType)
    pattern, bits = call[call.overload.params[-1].name], mask.granularity
    if pattern not in _ALTERNATING:
        return call.emit(f"pset_{bits}" if call.op.name == "make_mask" else None)
    emit = call.emitter.instruction
    even, odd = (emit(call.span, f"pset_{bits}", [mask], {"pattern": half})[0] for half in _ALTERNATING[pattern])
    return emit(call.span, f"pintlv_{bits}", [mask, mask], {"lhs": even, "rhs": odd})[0]


def _from_count(call: Call) -> Operand:
    return call.emit(f"plt_{language.mask_for(call.dtype(_T)).granularity}")


def _of_width(mask_type: MaskType) -> Iterator[Op]:
    mask = fixed_mask(mask_type)
    patterned = overload({"pattern": _PATTERN}, mask, lower=_from_pattern)
    paired = overload({"lhs": mask, "rhs": mask}, mask, mask)
    for stem, summary, signature in (
        ("pset", "A mask of a fixed pattern.", patterned),
        ("pge", "A mask of a fixed number of leading lanes.", patterned),
        ("plt", "A tail mask for `count` lanes, and the remaining count.", overload({"count": _REMAINING}, mask, I32)),
        ("pintlv", "Interleave two masks, into a lower and a higher one.", paired),
        ("pdintlv", "Deinterleave two masks into their even lanes and their odd lanes.", paired),
    ):
        yield vector_op(f"{stem}_{mask_type.granularity}", summary, signature, advanced=True)


def _logic(name: str, summary: str) -> Op:
    like = mask_like("src0")
    return vector_op(name, summary, overload({"src0": MaskOperand(), "src1": like, "mask": like}, like), advanced=True)


def _resize(name: str, summary: str, result: MaskOperand) -> Op:
    params: Params = {"mask": _INPUT, "part": EnumOption(PredicatePart)}
    return vector_op(name, summary, overload(params, result), advanced=True)


def _target_mask(call: Call) -> MaskType:
    named = call.arguments.get("to_type")
    return named if isinstance(named, MaskType) else UNKNOWN_MASK


MASK = (
    vector_op(
        "make_mask",
        "A mask for lanes of a type: either a fixed pattern, or a tail mask together with the remaining count.",
        overload({"element_type": DType(_T), "value": _PATTERN}, mask_over(_T), lower=_from_pattern),
        overload({"element_type": DType(_T), "value": _REMAINING}, mask_over(_T), I32, lower=_from_count),
    ),
    *(op for mask in (mask_b8, mask_b16, mask_b32) for op in _of_width(mask)),
    vector_op(
        "pnot",
        "Invert the active lanes of a mask.",
        overload({"src": _INPUT, "mask": mask_like("src")}, mask_like("src")),
        advanced=True,
    ),
    _logic("pand", "AND of two masks, in the active lanes."),
    _logic("por", "OR of two masks, in the active lanes."),
    _logic("pxor", "Exclusive OR of two masks, in the active lanes."),
    _logic("psel", "Take each lane from `src0` where the mask is set, and else from `src1`."),
    _resize("ppack", "Keep every other bit, in one half of a mask.", mask_like("mask")),
    _resize(
        "punpack",
        "Spread one half of a mask over lanes twice as wide.",
        MaskOperand("wider mask", lambda call: _WIDER[mask_of(call.arguments.get("mask"))]),
    ),
    vector_op(
        "pbitcast",
        "The same bits, as a mask of another width.",
        overload({"mask": _INPUT, "to_type": Static("mask type", MaskType)}, MaskOperand("mask", _target_mask)),
    ),
)

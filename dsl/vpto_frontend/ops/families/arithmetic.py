"""Arithmetic, comparison and reduction of vectors."""

from __future__ import annotations

from collections.abc import Callable

from vpto_frontend.hir import Operand
from vpto_frontend.language import CmpMode, VcvtPartMode, f32, is_integer, mask_b32
from vpto_frontend.ops.elements import (
    F16_F32,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SCALARS,
    DTypes,
    Element,
    accumulator,
    integers,
    named,
)
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import Vec, fixed_mask, mask_over
from vpto_frontend.ops.operands.scalars import I16, Scalar
from vpto_frontend.ops.records import argument, composed, in_order, lane_op, overload
from vpto_frontend.ops.schema import Call, Op, Overload, Params

Lowering = Callable[[Call], Operand] | None
COMPOSED = composed()
_WIDE = integers(16, 32) | F16_F32


def _unary(name: str, summary: str, elements: DTypes, lower: Lowering = None) -> Op:
    t = Element("T", elements)
    return lane_op(name, summary, overload({"vec": Vec(t), "mask": mask_over(t)}, Vec(t), lower=lower))


def _binary(name: str, summary: str, elements: DTypes, lower: Lowering = None, instruction: str | None = None) -> Op:
    t = Element("T", elements)
    params: Params = {"lhs": Vec(t), "rhs": Vec(t), "mask": mask_over(t)}
    return lane_op(name, summary, overload(params, Vec(t), lower=lower, instruction=instruction))


def _with_scalar(name: str, summary: str, elements: DTypes, lower: Lowering = None) -> Op:
    t = Element("T", elements)
    params: Params = {"vec": Vec(t), "scalar": Scalar(t), "mask": mask_over(t)}
    return lane_op(name, summary, overload(params, Vec(t), lower=lower))


def _shift(name: str, summary: str) -> Op:
    t = Element("T", INTEGERS)
    shift = argument(I16, doc="in bits")
    return lane_op(name, summary, overload({"vec": Vec(t), "shift": shift, "mask": mask_over(t)}, Vec(t)))


def _carrying(name: str, summary: str, *, carry_in: bool) -> Op:
    vec, bits = Vec(Element("T", integers(32))), fixed_mask(mask_b32)
    params: Params = {"lhs": vec, "rhs": vec, **({"carry_in": bits} if carry_in else {}), "mask": bits}
    return lane_op(name, summary, overload(params, vec, bits), advanced=True)


def _comparison(name: str, summary: str, other: str, kind: type[Vec | Scalar]) -> Op:
    t = Element("T", SCALARS)
    params: Params = {"vec": Vec(t), other: kind(t), "mask": mask_over(t), "cmp_mode": EnumOption(CmpMode)}
    return lane_op(name, summary, overload(params, mask_over(t)), advanced=True)


def _broadcasting(instruction: str) -> Lowering:
    """For an op with a scalar, where the instruction takes only vectors."""

    def lower(call: Call) -> Operand:
        spread = call.derive("scalar", "vbr", call["vec"].type)
        return call.emit([call["vec"], spread, call["mask"]], name=instruction)

    return lower


def _divide(call: Call) -> Operand:
    return COMPOSED(call) if is_integer(call["lhs"].type.element_dtype) else call.emit(call.operands())


def _axpy() -> tuple[Overload, ...]:
    t, u = Element("T", _WIDE), Element("T", F16_F32)
    return (
        overload({"alpha": Vec(t), "x": Vec(t), "y": Vec(t), "mask": mask_over(t)}, Vec(t), lower=COMPOSED),
        overload(
            {"alpha": Scalar(u), "x": Vec(u), "y": Vec(u), "mask": mask_over(u)},
            Vec(u),
            lower=in_order("x", "y", "alpha", "mask"),
        ),
    )


def _exp_of_difference(name: str, summary: str) -> Op:
    t = Element("T", F16_F32)
    part = argument(EnumOption(VcvtPartMode, ("EVEN", "ODD")), doc="which f16 lanes to take")
    params: Params = {"vec": Vec(t), "max_vec": Vec(t), "mask": mask_over(t), "part": part}
    return lane_op(name, summary, overload(params, Vec(f32), instruction="vexpdif"))


_SUMMED, _MULTIPLIED = Element("T", INTEGERS | F16_F32), Element("T", _WIDE)
_I32, _ANY = Element("T", integers(32)), Element("T", SCALARS)

ARITHMETIC = (
    _unary("vabs", "The absolute value of each active lane.", NUMBERS),
    _unary("vneg", "Negate the active lanes.", NUMBERS),
    _unary("vexp", "The exponential of each active lane.", F16_F32),
    _unary("vln", "The natural logarithm of each active lane.", F16_F32),
    _unary("vsqrt", "The square root of each active lane.", F16_F32),
    _unary("vrec", "One over each active lane.", F16_F32, COMPOSED),
    _unary("vrsqrt", "One over the square root of each active lane.", F16_F32, COMPOSED),
    _unary("vrelu", "Zero the negative lanes.", F16_F32 | named("i32 si32")),
    _unary("vmov", "Copy the active lanes.", NUMBERS, COMPOSED),
    _unary("vnot", "Invert the bits of the active lanes.", INTEGERS),
    _unary("vbcnt", "Count the bits that are set in each active lane.", INTEGERS, COMPOSED),
    _unary("vcls", "Count the bits after the sign bit that equal it, in each active lane.", INTEGERS, COMPOSED),
    _binary("vadd", "Add the active lanes.", NUMBERS),
    _binary("vsub", "Subtract the active lanes.", NUMBERS),
    _binary("vmul", "Multiply the active lanes.", _WIDE),
    _binary("vdiv", "Divide the active lanes. An integer quotient rounds toward zero.", INTEGERS | F16_F32, _divide),
    _binary("vmod", "The remainder of each active lane, with the sign of the divisor.", INTEGERS, COMPOSED),
    _binary("vmax", "The greater of each pair of active lanes.", NUMBERS),
    _binary("vmin", "The lesser of each pair of active lanes.", NUMBERS),
    _binary("vand", "Bitwise AND of the active lanes.", INTEGERS),
    _binary("vor", "Bitwise OR of the active lanes.", NUMBERS),
    _binary("vxor", "Bitwise exclusive OR of the active lanes.", INTEGERS),
    _binary("vshl", "Shift each active lane left by its own count.", INTEGERS),
    _binary("vshr", "Shift each active lane right by its own count.", INTEGERS),
    _binary("vprelu", "Multiply each negative lane by its own slope.", F16_F32),
    _binary("vaddrelu", "Add, and zero the negative sums.", NUMBERS, COMPOSED),
    _binary("vsubrelu", "Subtract, and zero the negative differences.", NUMBERS, COMPOSED),
    _binary("vaddreluconv", "`vaddrelu`, for floats.", FLOATS, composed("vaddrelu")),
    _binary("vmulconv", "`vmul`, for floats.", FLOATS, instruction="vmul"),
    _with_scalar("vadds", "Add a scalar to the active lanes.", NUMBERS),
    _with_scalar("vsubs", "Subtract a scalar from the active lanes.", NUMBERS, _broadcasting("vsub")),
    _with_scalar("vmuls", "Multiply the active lanes by a scalar.", NUMBERS),
    _with_scalar("vdivs", "Divide the active lanes by a scalar.", F16_F32, _broadcasting("vdiv")),
    _with_scalar("vmaxs", "The greater of each active lane and a scalar.", NUMBERS),
    _with_scalar("vmins", "The lesser of each active lane and a scalar.", NUMBERS),
    _with_scalar("vlrelu", "Multiply the negative lanes by a scalar.", F16_F32),
    _with_scalar("vands", "Bitwise AND of the active lanes and a scalar.", INTEGERS, _broadcasting("vand")),
    _with_scalar("vors", "Bitwise OR of the active lanes and a scalar.", INTEGERS, _broadcasting("vor")),
    _with_scalar("vxors", "Bitwise exclusive OR of the active lanes and a scalar.", INTEGERS, _broadcasting("vxor")),
    _shift("vshls", "Shift the active lanes left."),
    _shift("vshrs", "Shift the active lanes right. Signed lanes keep their sign."),
    _carrying("vaddc", "Add, and give the carries as a mask.", carry_in=False),
    _carrying("vsubc", "Subtract, and give the carries as a mask.", carry_in=False),
    _carrying("vaddcs", "Add, with carries in and out.", carry_in=True),
    _carrying("vsubcs", "Subtract, with carries in and out.", carry_in=True),
    lane_op(
        "vmull",
        "Multiply, to the low and the high halves of the full products.",
        overload({"lhs": Vec(_I32), "rhs": Vec(_I32), "mask": mask_over(_I32)}, Vec(_I32), Vec(_I32)),
    ),
    lane_op(
        "vmula",
        "`acc + lhs * rhs`, in the active lanes.",
        overload(
            {"acc": Vec(_MULTIPLIED), "lhs": Vec(_MULTIPLIED), "rhs": Vec(_MULTIPLIED), "mask": mask_over(_MULTIPLIED)},
            Vec(_MULTIPLIED),
        ),
    ),
    lane_op("vaxpy", "`alpha * x + y`, in the active lanes.", *_axpy()),
    _exp_of_difference("vexpdif", "`exp(vec - max_vec)`, in f32."),
    _exp_of_difference("vexpdiff", "Another name for `vexpdif`."),
)

COMPARISON = (
    _comparison("vcmp", "Compare the active lanes of two vectors.", "other", Vec),
    _comparison("vcmps", "Compare the active lanes with a scalar.", "scalar", Scalar),
    lane_op(
        "vsel",
        "Take each lane from `true_vec` where the mask is set, and else from `false_vec`.",
        overload({"true_vec": Vec(_ANY), "false_vec": Vec(_ANY), "mask": mask_over(_ANY)}, Vec(_ANY)),
        advanced=True,
    ),
)

REDUCTION = (
    lane_op(
        "vcadd",
        "Sum the active lanes into the first. Integers of under 32 bits widen.",
        overload({"vec": Vec(_SUMMED), "mask": mask_over(_SUMMED)}, Vec(_SUMMED.mapped("sum", accumulator))),
    ),
    _unary("vcmax", "Put the greatest active lane first, and its index second.", NUMBERS),
    _unary("vcmin", "Put the least active lane first, and its index second.", NUMBERS),
    _unary("vcgadd", "Sum the active lanes of each 32-byte group.", _WIDE),
    _unary("vcgmax", "The greatest active lane of each 32-byte group.", _WIDE),
    _unary("vcgmin", "The least active lane of each 32-byte group.", _WIDE),
    _unary("vcpadd", "Sum each pair of neighbouring lanes, into the first half.", F16_F32),
)

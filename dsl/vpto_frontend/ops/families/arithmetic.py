"""Lane-wise arithmetic and comparison of vectors."""

from collections.abc import Callable

from vpto_frontend.dialect import allowed_words
from vpto_frontend.hir import Operand
from vpto_frontend.language import CmpMode, VcvtPartMode, f32, is_integer, mask_b32
from vpto_frontend.ops.constructors import argument, composed, overload, to, vector_op
from vpto_frontend.ops.elements import F16_F32, FLOATS, INTEGERS, NUMBERS, SCALARS, DTypes, ElementVar, integers, named
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import Vec, fixed_mask, mask_over
from vpto_frontend.ops.operands.scalars import I16, Scalar
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, Params

Lowering = Callable[[Call], Operand] | None
COMPOSED = composed()
WIDE = integers(16, 32) | F16_F32


def unary(name: str, summary: str, elements: DTypes, lower: Lowering = None) -> Op:
    t = ElementVar("T", elements)
    return vector_op(name, summary, overload({"vec": to("input", Vec(t)), "mask": mask_over(t)}, Vec(t), lower=lower))


def _binary(name: str, summary: str, elements: DTypes, lower: Lowering = None, instruction: str | None = None) -> Op:
    t = ElementVar("T", elements)
    params: Params = {"lhs": Vec(t), "rhs": Vec(t), "mask": mask_over(t)}
    return vector_op(name, summary, overload(params, Vec(t), lower=lower, instruction=instruction))


def _with_scalar(name: str, summary: str, elements: DTypes) -> Op:
    t = ElementVar("T", elements)
    params: Params = {"vec": to("input", Vec(t)), "scalar": Scalar(t), "mask": mask_over(t)}
    return vector_op(name, summary, overload(params, Vec(t)))


def _with_broadcast(name: str, summary: str, elements: DTypes, instruction: str) -> Op:
    """Return an op that takes a scalar, although its instruction takes two vectors."""

    def lower(call: Call) -> Operand:
        return call.emit(rhs=call.broadcast("scalar", call["vec"].type))

    t = ElementVar("T", elements)
    params: Params = {"vec": to("lhs", Vec(t)), "scalar": to("rhs", Scalar(t)), "mask": mask_over(t)}
    return vector_op(name, summary, overload(params, Vec(t), instruction=instruction, lower=lower))


def _shift(name: str, summary: str) -> Op:
    t = ElementVar("T", INTEGERS)
    shift = to("scalar", argument(I16, doc="in bits"))
    params: Params = {"vec": to("input", Vec(t)), "shift": shift, "mask": mask_over(t)}
    return vector_op(name, summary, overload(params, Vec(t)))


def _with_carry(name: str, summary: str, *, carry_in: bool) -> Op:
    vec, bits = Vec(ElementVar("T", integers(32))), fixed_mask(mask_b32)
    params: Params = {"lhs": vec, "rhs": vec, **({"carry_in": bits} if carry_in else {}), "mask": bits}
    return vector_op(name, summary, overload(params, vec, bits), advanced=True)


def _comparison(name: str, summary: str, **compared: OperandConstraint | Param) -> Op:
    params: Params = {**compared, "mask": mask_over(_ANY), "cmp_mode": EnumOption(CmpMode)}
    return vector_op(name, summary, overload(params, mask_over(_ANY)), advanced=True)


def _divide(call: Call) -> Operand:
    return COMPOSED(call) if is_integer(call["lhs"].type.element_dtype) else call.emit()


def _axpy() -> tuple[Overload, ...]:
    t, u = ElementVar("T", WIDE), ElementVar("T", F16_F32)
    return (
        overload({"alpha": Vec(t), "x": Vec(t), "y": Vec(t), "mask": mask_over(t)}, Vec(t), lower=COMPOSED),
        overload({"alpha": Scalar(u), "x": to("src0", Vec(u)), "y": to("src1", Vec(u)), "mask": mask_over(u)}, Vec(u)),
    )


def _exp_of_difference(name: str, summary: str) -> Op:
    t = ElementVar("T", F16_F32)
    part = argument(EnumOption(VcvtPartMode, allowed_words("vexpdif", "part")), doc="which f16 lanes to take")
    params: Params = {"vec": to("input", Vec(t)), "max_vec": to("max", Vec(t)), "mask": mask_over(t), "part": part}
    return vector_op(name, summary, overload(params, Vec(f32), instruction="vexpdif"))


_WIDE, _I32, _ANY = ElementVar("T", WIDE), ElementVar("T", integers(32)), ElementVar("T", SCALARS)
_FIRST, _SECOND = to("src0", Vec(_ANY)), to("src1", Vec(_ANY))

ARITHMETIC = (
    unary("vabs", "The absolute value of each active lane.", NUMBERS),
    unary("vneg", "Negate the active lanes.", NUMBERS),
    unary("vexp", "The exponential of each active lane.", F16_F32),
    unary("vln", "The natural logarithm of each active lane.", F16_F32),
    unary("vsqrt", "The square root of each active lane.", F16_F32),
    unary("vrec", "One over each active lane.", F16_F32, COMPOSED),
    unary("vrsqrt", "One over the square root of each active lane.", F16_F32, COMPOSED),
    unary("vrelu", "Zero the negative lanes.", F16_F32 | named("i32 si32")),
    unary("vmov", "Copy the active lanes.", NUMBERS, COMPOSED),
    unary("vnot", "Invert the bits of the active lanes.", INTEGERS),
    unary("vbcnt", "Count the bits that are set in each active lane.", INTEGERS, COMPOSED),
    unary("vcls", "Count the bits after the sign bit that equal it, in each active lane.", INTEGERS, COMPOSED),
    _binary("vadd", "Add the active lanes.", NUMBERS),
    _binary("vsub", "Subtract the active lanes.", NUMBERS),
    _binary("vmul", "Multiply the active lanes.", WIDE | FLOATS),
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
    _with_broadcast("vsubs", "Subtract a scalar from the active lanes.", NUMBERS, "vsub"),
    _with_scalar("vmuls", "Multiply the active lanes by a scalar.", NUMBERS),
    _with_broadcast("vdivs", "Divide the active lanes by a scalar.", F16_F32, "vdiv"),
    _with_scalar("vmaxs", "The greater of each active lane and a scalar.", NUMBERS),
    _with_scalar("vmins", "The lesser of each active lane and a scalar.", NUMBERS),
    _with_scalar("vlrelu", "Multiply the negative lanes by a scalar.", F16_F32),
    _with_broadcast("vands", "Bitwise AND of the active lanes and a scalar.", INTEGERS, "vand"),
    _with_broadcast("vors", "Bitwise OR of the active lanes and a scalar.", INTEGERS, "vor"),
    _with_broadcast("vxors", "Bitwise exclusive OR of the active lanes and a scalar.", INTEGERS, "vxor"),
    _shift("vshls", "Shift the active lanes left."),
    _shift("vshrs", "Shift the active lanes right. Signed lanes keep their sign."),
    _with_carry("vaddc", "Add, and return the carries as a mask.", carry_in=False),
    _with_carry("vsubc", "Subtract, and return the carries as a mask.", carry_in=False),
    _with_carry("vaddcs", "Add, with carries in and out.", carry_in=True),
    _with_carry("vsubcs", "Subtract, with carries in and out.", carry_in=True),
    vector_op(
        "vmull",
        "Multiply, to the low and the high halves of the full products.",
        overload({"lhs": Vec(_I32), "rhs": Vec(_I32), "mask": mask_over(_I32)}, Vec(_I32), Vec(_I32)),
    ),
    vector_op(
        "vmula",
        "`acc + lhs * rhs`, in the active lanes.",
        overload({"acc": Vec(_WIDE), "lhs": Vec(_WIDE), "rhs": Vec(_WIDE), "mask": mask_over(_WIDE)}, Vec(_WIDE)),
    ),
    vector_op("vaxpy", "`alpha * x + y`, in the active lanes.", *_axpy()),
    _exp_of_difference("vexpdif", "`exp(vec - max_vec)`, in f32."),
    _exp_of_difference("vexpdiff", "Another name for `vexpdif`."),
    _comparison("vcmp", "Compare the active lanes of two vectors.", vec=_FIRST, other=_SECOND),
    _comparison("vcmps", "Compare the active lanes with a scalar.", vec=to("src", Vec(_ANY)), scalar=Scalar(_ANY)),
    vector_op(
        "vsel",
        "Take each lane from `true_vec` where the mask is set, and else from `false_vec`.",
        overload({"true_vec": _FIRST, "false_vec": _SECOND, "mask": mask_over(_ANY)}, Vec(_ANY)),
        advanced=True,
    ),
)

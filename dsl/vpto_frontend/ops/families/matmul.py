"""Matrix multiplication on the cube core."""

from vpto_frontend.dialect import allowed_words
from vpto_frontend.language import MemorySpace, f32, is_integer
from vpto_frontend.ops.constructors import argument, cube_op, option, overload, to
from vpto_frontend.ops.elements import ELEMENTS, FP4, FP8, ElementVar
from vpto_frontend.ops.operands.memory import Ptr
from vpto_frontend.ops.operands.options import BoolOption, EnumOption
from vpto_frontend.ops.operands.scalars import I64
from vpto_frontend.ops.schema import Call, Op, Param, Params


def _mode(attribute: str, name: str) -> Param:
    return to(attribute, option(EnumOption(None, allowed_words("mad", attribute), topic=f"Matmul {name}")))


def _check_types(call: Call) -> None:
    left, right, result = (call.element_of(name) for name in ("lhs", "rhs", "dst"))
    mixable = any({left, right} <= family.members for family in (FP8, FP4))
    message = f"the matrices have different element types, {left} and {right}"
    call.require(left is right or mixable, "rhs", message, "type-mismatch", found=[left, right])
    is_valid = not call.arguments.get("tf32_mode") or left is result is f32
    call.require(is_valid, "tf32_mode", "TF32 needs f32 throughout", expected=[f32])
    call.require(not (call["sat"] and any(map(is_integer, (left, result)))), "sat", "only floats saturate")


def _matmul(name: str, summary: str, *, bias: bool = False, scaled: bool = False) -> Op:
    elements, result = FP8 | FP4 if scaled else ELEMENTS, ElementVar("C", ELEMENTS)
    params: Params = {
        "lhs": Ptr(ElementVar("A", elements), MemorySpace.LEFT),
        "rhs": Ptr(ElementVar("B", elements), MemorySpace.RIGHT),
        "dst": Ptr(result, MemorySpace.ACC),
        **({"bias": Ptr(result, MemorySpace.BIAS)} if bias else {}),
        **dict.fromkeys("mnk", argument(I64, doc="in elements")),
        "unit_flag": _mode("unit_flag_mode", "unit_flag"),
        "disable_gemv": option(BoolOption(), False),
        "sat": _mode("sat_mode", "sat"),
        **({} if scaled else {"tf32_mode": _mode("tf32_mode", "tf32_mode")}),
        "n_dir": option(BoolOption(), False),
    }
    return cube_op(name, summary, overload(params, rules=[_check_types]))


MATMUL = (
    _matmul("mad", "`dst = lhs @ rhs`."),
    _matmul("mad_acc", "`dst += lhs @ rhs`."),
    _matmul("mad_bias", "`dst = lhs @ rhs + bias`, with a bias for each column.", bias=True),
    _matmul("mad_mx", "`mad`, for block-scaled matrices.", scaled=True),
    _matmul("mad_mx_acc", "`mad_acc`, for block-scaled matrices.", scaled=True),
    _matmul("mad_mx_bias", "`mad_bias`, for block-scaled matrices.", bias=True, scaled=True),
)

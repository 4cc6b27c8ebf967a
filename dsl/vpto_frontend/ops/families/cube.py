"""The cube core: loading matrices and multiplying them."""

from __future__ import annotations

from vpto_frontend.hir import Operand, constant_value
from vpto_frontend.language import FractalMode, MemorySpace, f32, i32, i64, is_integer
from vpto_frontend.ops.elements import ELEMENTS, FLOATS, FP4, FP8, Element, named
from vpto_frontend.ops.families.dma import BLOCK_BURSTS, BURSTS, GAPS, GM, between
from vpto_frontend.ops.operands.memory import UB, Pointer
from vpto_frontend.ops.operands.options import BoolOption, EnumOption
from vpto_frontend.ops.operands.scalars import BOOL, I64, NATURAL, UNBOUNDED, Group, Integer
from vpto_frontend.ops.records import argument, option, overload
from vpto_frontend.ops.rules import element_of
from vpto_frontend.ops.schema import Call, Op, Overload, Params, PipeName

L1, LEFT, RIGHT = MemorySpace.MAT, MemorySpace.LEFT, MemorySpace.RIGHT
_EXTENT = argument(I64, doc="in elements")
_SMALL_C0 = 4


def cube_op(name: str, summary: str, pipe: PipeName, shape: Overload) -> Op:
    return Op(name, summary, (shape,), "cube", pipe=pipe)


def _check_factors(call: Call) -> None:
    left, right, product = (element_of(call, name) for name in ("lhs", "rhs", "dst"))
    mixable = any({left, right} <= family.members for family in (FP8, FP4))
    message = f"the factors differ, {left} and {right}"
    call.require(left is right or mixable, "rhs", message, "type-mismatch", found=[left, right])
    holds = not call.arguments.get("tf32_mode") or left is product is f32
    call.require(holds, "tf32_mode", "TF32 needs f32 throughout", expected=[f32])
    call.require(not (call["sat"] and any(map(is_integer, (left, product)))), "sat", "only floats saturate")


def _matmul(name: str, summary: str, *, bias: bool = False, scaled: bool = False) -> Op:
    factors, product = FP8 | FP4 if scaled else ELEMENTS, Element("C", ELEMENTS)
    params: Params = {
        "lhs": Pointer(Element("A", factors), LEFT),
        "rhs": Pointer(Element("B", factors), RIGHT),
        "dst": Pointer(product, MemorySpace.ACC),
        **({"bias": Pointer(product, MemorySpace.BIAS)} if bias else {}),
        **dict.fromkeys("mnk", _EXTENT),
        "unit_flag": option(
            EnumOption(None, ("check_only", "check_and_set"), attribute="unit_flag_mode", keyword="mad_unit_flag_mode")
        ),
        "disable_gemv": option(BoolOption(), False),
        "sat": option(EnumOption(None, ("sat", "nosat"), attribute="sat_mode", keyword="mad_sat_mode")),
        **(
            {} if scaled else {"tf32_mode": option(EnumOption(None, ("round_even", "round_away"), keyword="tf32_mode"))}
        ),
        "n_dir": option(BoolOption(), False),
    }
    return cube_op(name, summary, "M", overload(params, rules=[_check_factors]))


def _factor_load(name: str, summary: str, target: MemorySpace, *, scales: bool = False) -> Op:
    params: Params = {
        **between(L1, target),
        **dict.fromkeys("mk" if target is LEFT else "kn", _EXTENT),
        **dict.fromkeys(("start_row", "start_col"), option(NATURAL, 0)),
        **({} if scales else {"transpose": option(BoolOption(always=True), False)}),
    }
    return cube_op(name, summary, "MTE1", overload(params))


def _check_bias(call: Call) -> None:
    source = element_of(call, "src")
    wanted = i32 if source is i32 else f32
    message = f"{source} becomes {wanted} in the bias table"
    call.require(element_of(call, "dst") is wanted, "dst", message, "type-mismatch", expected=[wanted])


def _check_fractal(call: Call) -> None:
    width = constant_value(call["shape"][1]) or 0
    fits = not constant_value(call["ctrl"][1]) or 0 <= width <= _SMALL_C0
    call.require(fits, "shape", f"with `smallc0_en`, a row has at most {_SMALL_C0} elements")


def _lower_fractal(call: Call) -> Operand:
    source, target, rows, columns, inner, outer, *rest = call.operands()
    return call.emit([source, target, rows, columns, inner, *rest, outer])


_TABLE: Params = {"len_burst": I64, "nburst": argument(GAPS, keyword=True)}
_BIASES = named("i32") | FLOATS

CUBE = (
    cube_op("mte_gm_l1", "Copy bursts from GM to L1.", "MTE2", overload({**between(GM, L1), **BURSTS})),
    cube_op("mte_l1_ub", "Copy bursts from L1 to UB.", "MTE1", overload({**between(L1, UB), **BURSTS, **BLOCK_BURSTS})),
    cube_op(
        "mte_gm_l1_frac",
        "Copy matrices from GM to L1, into the fractal layout.",
        "MTE2",
        overload(
            {
                **between(GM, L1),
                "mode": EnumOption(FractalMode, ("nd2nz", "dn2nz"), strings=False, keyword="cube_load_frac_mode"),
                "shape": argument(Group(n=I64, d=I64), doc="in elements", keyword=True),
                "src_layout": argument(
                    Group((1, 2), inner_stride=NATURAL, outer_stride=NATURAL), doc="in bytes", keyword=True
                ),
                "dst_group": argument(
                    Group(
                        count=Integer(i64, within=range(1, UNBOUNDED)),
                        loop2_stride=NATURAL,
                        loop3_stride=NATURAL,
                        loop4_stride=NATURAL,
                    ),
                    doc="strides in 32-byte blocks",
                    keyword=True,
                ),
                "ctrl": argument(Group(l2_cache_ctrl=I64, smallc0_en=BOOL), keyword=True),
            },
            rules=[_check_fractal],
            lower=_lower_fractal,
        ),
    ),
    _factor_load("mte_l1_l0a", "Load the left factor from L1.", LEFT),
    _factor_load("mte_l1_l0b", "Load the right factor from L1.", RIGHT),
    _factor_load("mte_l1_l0a_mx", "Load the block scales of the left factor.", LEFT, scales=True),
    _factor_load("mte_l1_l0b_mx", "Load the block scales of the right factor.", RIGHT, scales=True),
    cube_op(
        "mte_l1_bt",
        "Load the bias table from L1.",
        "MTE1",
        overload(
            {
                "src": Pointer(Element("T", _BIASES), L1),
                "dst": Pointer(Element("U", _BIASES), MemorySpace.BIAS),
                **_TABLE,
            },
            rules=[_check_bias],
        ),
    ),
    cube_op(
        "mte_l1_fb",
        "Load the scales of a write-back from L1.",
        "FIX",
        overload({**between(L1, MemorySpace.SCALING, Element("U", ELEMENTS)), **_TABLE}),
    ),
    _matmul("mad", "`dst = lhs @ rhs`."),
    _matmul("mad_acc", "`dst += lhs @ rhs`."),
    _matmul("mad_bias", "`dst = lhs @ rhs + bias`, with a bias for each column.", bias=True),
    _matmul("mad_mx", "`mad`, for block-scaled factors.", scaled=True),
    _matmul("mad_mx_acc", "`mad_acc`, for block-scaled factors.", scaled=True),
    _matmul("mad_mx_bias", "`mad_bias`, for block-scaled factors.", bias=True, scaled=True),
)

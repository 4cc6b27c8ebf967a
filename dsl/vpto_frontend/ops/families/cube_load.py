"""Loading the cube core's operands: from GM to L1, and from L1 to the L0 buffers and tables."""

from vpto_frontend.dialect import allowed_words
from vpto_frontend.hir import constant_value
from vpto_frontend.language import FractalMode, MemorySpace, f32, i32, i64
from vpto_frontend.ops.constructors import argument, cube_op, option, overload, to
from vpto_frontend.ops.elements import ELEMENTS, FLOATS, ElementVar, named
from vpto_frontend.ops.families.dma import BURSTS, GM, between, gapped_bursts
from vpto_frontend.ops.operands.options import BoolOption, EnumOption
from vpto_frontend.ops.operands.scalars import BOOL, I64, NON_NEGATIVE, UNBOUNDED, Group, Integer
from vpto_frontend.ops.schema import Call, Op, Params

L1, LEFT, RIGHT = MemorySpace.MAT, MemorySpace.LEFT, MemorySpace.RIGHT
_EXTENT = argument(I64, doc="in elements")
_SMALL_C0 = 4


def _matrix_load(name: str, summary: str, target: MemorySpace, *, scales: bool = False) -> Op:
    params: Params = {
        **between(L1, target),
        **dict.fromkeys("mk" if target is LEFT else "kn", _EXTENT),
        **dict.fromkeys(
            ("start_row", "start_col"),
            option(NON_NEGATIVE, 0, doc="in blocks of scales" if scales else "in fractals of 16 rows by 32 bytes"),
        ),
        **({} if scales else {"transpose": option(BoolOption(), False)}),
    }
    return cube_op(name, summary, overload(params, lower=lambda call: call.emit(strides=())))


def _check_bias(call: Call) -> None:
    source = call.element_of("src")
    wanted = i32 if source is i32 else f32
    message = f"{source} becomes {wanted} in the bias table"
    call.require(call.element_of("dst") is wanted, "dst", message, "type-mismatch", expected=[wanted])


def _check_fractal(call: Call) -> None:
    width = constant_value(call["shape"][1]) or 0
    fits = not constant_value(call["ctrl"][1]) or 0 <= width <= _SMALL_C0
    call.require(fits, "shape", f"with `smallc0_en`, a row has at most {_SMALL_C0} elements", found=[width])


def _table(unit: str) -> Params:
    bursts = gapped_bursts("n_burst nburst_src_gap nburst_dst_gap", unit)
    return {"len_burst": argument(I64, doc=f"of each burst in L1, in {unit}"), "nburst": bursts}


_BIASES = named("i32") | FLOATS
_BIAS_POINTERS = between(L1, MemorySpace.BIAS, ElementVar("U", _BIASES), source_element=ElementVar("T", _BIASES))
_SHAPE, _CONTROL = Group(n=I64, d=I64), Group(l2_cache_ctrl=I64, smallc0_en=BOOL)
_SOURCE_LAYOUT = Group((1, 2), inner_stride=NON_NEGATIVE, outer_stride=NON_NEGATIVE)
_POSITIVE = Integer(i64, within=range(1, UNBOUNDED))
_DESTINATION_GROUP = Group(count=_POSITIVE, **{f"loop{n}_stride": NON_NEGATIVE for n in (2, 3, 4)})
_FRACTAL: Params = {
    **between(GM, L1),
    "mode": EnumOption(FractalMode, allowed_words("mte_gm_l1_frac", "mode"), strings=False),
    "shape": to("n_value d_value", argument(_SHAPE, doc="the rows and the columns, in elements", keyword_only=True)),
    "src_layout": to(
        "src_inner_stride src_outer_stride",
        argument(
            _SOURCE_LAYOUT,
            doc="the strides between rows (columns for dn2nz) and between matrices, in bytes",
            keyword_only=True,
        ),
    ),
    "dst_group": to(
        "group_count dst_loop2_stride dst_loop3_stride dst_loop4_stride",
        argument(
            _DESTINATION_GROUP,
            doc="the number of matrices, then the strides between rows, strips and matrices, in 32-byte blocks",
            keyword_only=True,
        ),
    ),
    "ctrl": to("l2_cache_ctrl smallc0_en", argument(_CONTROL, keyword_only=True)),
}

CUBE_LOAD = (
    cube_op("mte_gm_l1", "Copy bursts from GM to L1.", overload({**between(GM, L1), **BURSTS})),
    cube_op(
        "mte_gm_l1_frac",
        "Copy matrices from GM to L1, into the fractal layout.",
        overload(_FRACTAL, rules=[_check_fractal]),
    ),
    _matrix_load("mte_l1_l0a", "Load the left matrix from L1.", LEFT),
    _matrix_load("mte_l1_l0b", "Load the right matrix from L1.", RIGHT),
    _matrix_load("mte_l1_l0a_mx", "Load the block scales of the left matrix.", LEFT, scales=True),
    _matrix_load("mte_l1_l0b_mx", "Load the block scales of the right matrix.", RIGHT, scales=True),
    cube_op(
        "mte_l1_bt",
        "Load the bias table from L1.",
        overload({**_BIAS_POINTERS, **_table("32-byte blocks")}, rules=[_check_bias]),
    ),
    cube_op(
        "mte_l1_fb",
        "Load the scales of a writeback from L1.",
        overload({**between(L1, MemorySpace.SCALING, ElementVar("U", ELEMENTS)), **_table("units of 64 bytes")}),
    ),
)

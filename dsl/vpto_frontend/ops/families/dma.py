"""Copies into and out of UB."""

from typing import Any

from vpto_frontend.language import MemorySpace
from vpto_frontend.ops.constructors import argument, cube_op, option, overload, same_width, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, ElementVar
from vpto_frontend.ops.operands.memory import UB, Ptr
from vpto_frontend.ops.operands.scalars import BOOL, I64, Group, Padding, Repeated
from vpto_frontend.ops.schema import Op, Param, Params

GM = MemorySpace.GM
_T, _U = ElementVar("T", ELEMENTS), ElementVar("U", ELEMENTS)
_BYTES, _BLOCKS = argument(I64, doc="in bytes"), argument(I64, doc="in 32-byte blocks")
_GAP = argument(I64, doc="the gap from the end of a burst to the start of the next, in 32-byte blocks")
_ZERO = argument(I64, 0)
_PADDING = option(Group((1, 3), value=Padding(), left=I64, right=I64), doc="counts in elements")
_PAD = to("pad_value left_padding_count right_padding_count", _PADDING)
_STRIDES = Group(count=I64, src_stride=I64, dst_stride=I64)
_BURST_OPERANDS = "n_burst nburst_src_stride nburst_dst_stride"
_LOOPS = option(Repeated(_STRIDES), doc="outer loops, innermost first; strides in bytes")
# The parameters after the pointers, in a copy with explicit loops.
BURSTS: Params = {
    "len_burst": _BYTES,
    "nburst": to(
        _BURST_OPERANDS,
        argument(
            _STRIDES, doc="strides from the start of a burst to the start of the next, in bytes", keyword_only=True
        ),
    ),
    "loops": to("loop_counts loop_src_strides loop_dst_strides", _LOOPS),
}


def gapped_bursts(targets: str, unit: str) -> Param:
    """Return the `nburst` parameter of a copy that takes gaps between bursts, not strides."""
    doc = f"gaps from the end of a burst to the start of the next, in {unit}"
    return to(targets, argument(Group(count=I64, src_gap=I64, dst_gap=I64), doc=doc, keyword_only=True))


def _block_bursts(targets: str) -> Params:
    return {"len_burst": _BLOCKS, "nburst": gapped_bursts(targets, "32-byte blocks")}


def between(
    source: MemorySpace, target: MemorySpace, target_element: ElementVar = _T, source_element: ElementVar = _T
) -> Params:
    """Return the two pointers of a copy. By default, they have the same element type."""
    return {"src": to("source", Ptr(source_element, source)), "dst": to("destination", Ptr(target_element, target))}


def _copy(name: str, summary: str, params: Params, **details: Any) -> Op:
    return vector_op(name, summary, overload(params, **details), advanced=True)


def _loop_settings(suffix: str, target: str) -> tuple[Op, ...]:
    strides = {"src_stride": to("first", _BYTES), "dst_stride": to("second", _BYTES)}
    return (
        _copy(
            f"set_loop_size_{suffix}",
            f"Set the iteration counts of the inner and outer loops of later copies to {target}.",
            {"loop1": to("first", I64), "loop2": to("second", I64)},
        ),
        _copy(f"set_loop1_stride_{suffix}", f"Set the inner loop's strides for later copies to {target}.", strides),
        _copy(f"set_loop2_stride_{suffix}", f"Set the outer loop's strides for later copies to {target}.", strides),
    )


# The parameters after the pointers, in a copy that takes its loops from the current settings.
_RAW_BURSTS: Params = {"sid": _ZERO, "n_burst": I64, "len_burst": _BYTES}
_BLOCK_BURSTS = _block_bursts("n_burst src_stride dst_stride")

DMA = (
    _copy(
        "mte_gm_ub",
        "Copy bursts from GM to UB, with padding.",
        {**between(GM, UB), "l2_cache_ctl": I64, **BURSTS, "pad": _PAD},
    ),
    _copy("mte_ub_gm", "Copy bursts from UB to GM.", {**between(UB, GM), **BURSTS}),
    cube_op(
        "mte_l1_ub",
        "Copy bursts from L1 to UB.",
        overload({**between(MemorySpace.MAT, UB), **BURSTS, **_block_bursts(_BURST_OPERANDS)}),
    ),
    _copy("mte_ub_ub", "Copy bursts within UB.", {**between(UB, UB), **_BLOCK_BURSTS}),
    _copy("mte_ub_l1", "Copy bursts from UB to L1.", {**between(UB, MemorySpace.MAT), **_BLOCK_BURSTS}),
    _copy(
        "copy_gm_to_ubuf",
        "Copy bursts from GM to UB, with the current loop settings.",
        {
            **between(GM, UB, _U),
            **_RAW_BURSTS,
            "left_padding_count": argument(I64, 0, "in elements"),
            "right_padding_count": argument(I64, 0, "in elements"),
            "data_select_bit": argument(BOOL, False, "whether to pad", aliases=("enable_ub_pad",)),
            "l2_cache_ctl": _ZERO,
            "gm_stride": _BYTES,
            "ub_stride": _BYTES,
        },
        rules=[same_width("src", "dst")],
    ),
    _copy(
        "copy_ubuf_to_gm",
        "Copy bursts from UB to GM, with the current loop settings.",
        {
            **between(UB, GM, _U),
            **_RAW_BURSTS,
            "reserved": _ZERO,
            "gm_stride": to("burst_dst_stride", _BYTES._replace(aliases=("burst_dst_stride",))),
            "ub_stride": to("burst_src_stride", _BYTES._replace(aliases=("burst_src_stride",))),
        },
        rules=[same_width("src", "dst")],
    ),
    _copy(
        "copy_ubuf_to_ubuf",
        "Copy bursts within UB.",
        {**between(UB, UB, _U), **_RAW_BURSTS, "len_burst": _BLOCKS, "src_stride": _GAP, "dst_stride": _GAP},
    ),
    *_loop_settings("outtoub", "UB"),
    *_loop_settings("ubtoout", "GM"),
    _copy("set_mov_pad_val", "Set the padding value of later copies to UB.", {"pad_value": to("value", Padding())}),
)

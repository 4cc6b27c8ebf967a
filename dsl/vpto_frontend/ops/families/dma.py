"""Copies into and out of UB."""

from __future__ import annotations

from collections.abc import Mapping

from vpto_frontend.hir import Operand
from vpto_frontend.language import MemorySpace
from vpto_frontend.ops.elements import ELEMENTS, Element
from vpto_frontend.ops.operands.memory import UB, Pointer
from vpto_frontend.ops.operands.scalars import BOOL, I64, Group, Padding, Repeated
from vpto_frontend.ops.records import argument, option, overload
from vpto_frontend.ops.rules import same_width
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, Params, PipeName

GM = MemorySpace.GM
_T, _U = Element("T", ELEMENTS), Element("U", ELEMENTS)
_BYTES, _BLOCKS = argument(I64, doc="in bytes"), argument(I64, doc="in 32-byte blocks")
_ZERO = argument(I64, 0)
_STRIDES = Group(count=I64, src_stride=I64, dst_stride=I64)
GAPS = Group(count=I64, src_gap=I64, dst_gap=I64)
# What follows the pointers in a copy that states all its loops.
BURSTS: Mapping[str, Param] = {
    "len_burst": _BYTES,
    "nburst": argument(_STRIDES, doc="strides in bytes", keyword=True),
    "loops": option(Repeated(_STRIDES), doc="outer loops, innermost first; strides in bytes"),
}
BLOCK_BURSTS: Params = {"len_burst": _BLOCKS, "nburst": argument(GAPS, doc="gaps in 32-byte blocks", keyword=True)}


def between(source: MemorySpace, target: MemorySpace, to: Element = _T) -> dict[str, OperandConstraint]:
    """The pointers of a copy. By default they hold one type."""
    return {"src": Pointer(_T, source), "dst": Pointer(to, target)}


def _copy(name: str, summary: str, pipe: PipeName | None, shape: Overload) -> Op:
    return Op(name, summary, (shape,), "vector", True, pipe)


def _block_copy(name: str, summary: str, pipe: PipeName, target: MemorySpace) -> Op:
    def lower(call: Call) -> Operand:
        source, destination, length, count, *gaps = call.operands()
        return call.emit([source, destination, count, length, *gaps])

    return _copy(name, summary, pipe, overload({**between(UB, target), **BLOCK_BURSTS}, lower=lower))


def _loop_settings(suffix: str, target: str) -> tuple[Op, ...]:
    strides = overload({"src_stride": _BYTES, "dst_stride": _BYTES})
    return (
        _copy(
            f"set_loop_size_{suffix}",
            f"Set the trips of the inner and outer loops of later copies to {target}.",
            None,
            overload({"loop1": I64, "loop2": I64}),
        ),
        _copy(
            f"set_loop1_stride_{suffix}", f"Set the inner loop's strides for later copies to {target}.", None, strides
        ),
        _copy(
            f"set_loop2_stride_{suffix}", f"Set the outer loop's strides for later copies to {target}.", None, strides
        ),
    )


DMA = (
    _copy(
        "mte_gm_ub",
        "Copy bursts from GM to UB, with padding.",
        "MTE2",
        overload(
            {
                **between(GM, UB),
                "l2_cache_ctl": I64,
                **BURSTS,
                "pad": option(Group((1, 3), value=Padding(), left=I64, right=I64), doc="counts in elements"),
            }
        ),
    ),
    _copy("mte_ub_gm", "Copy bursts from UB to GM.", "MTE3", overload({**between(UB, GM), **BURSTS})),
    _block_copy("mte_ub_ub", "Copy bursts within UB.", "V", UB),
    _block_copy("mte_ub_l1", "Copy bursts from UB to L1.", "MTE3", MemorySpace.MAT),
    _copy(
        "copy_gm_to_ubuf",
        "Copy bursts from GM to UB, in the loops last set.",
        "MTE2",
        overload(
            {
                **between(GM, UB, _U),
                "sid": _ZERO,
                "n_burst": I64,
                "len_burst": _BYTES,
                "left_padding_count": argument(I64, 0, "in elements"),
                "right_padding_count": argument(I64, 0, "in elements"),
                "data_select_bit": argument(BOOL, False, "whether to pad", aliases=("enable_ub_pad",)),
                "l2_cache_ctl": _ZERO,
                "gm_stride": _BYTES,
                "ub_stride": _BYTES,
            },
            rules=[same_width("src", "dst")],
        ),
    ),
    _copy(
        "copy_ubuf_to_gm",
        "Copy bursts from UB to GM, in the loops last set.",
        "MTE3",
        overload(
            {
                **between(UB, GM, _U),
                "sid": _ZERO,
                "n_burst": I64,
                "len_burst": _BYTES,
                "reserved": _ZERO,
                "gm_stride": argument(I64, doc="in bytes", aliases=("burst_dst_stride",)),
                "ub_stride": argument(I64, doc="in bytes", aliases=("burst_src_stride",)),
            },
            rules=[same_width("src", "dst")],
        ),
    ),
    _copy(
        "copy_ubuf_to_ubuf",
        "Copy bursts within UB.",
        "V",
        overload(
            {
                **between(UB, UB, _U),
                "sid": _ZERO,
                "n_burst": I64,
                **dict.fromkeys(("len_burst", "src_stride", "dst_stride"), _BLOCKS),
            }
        ),
    ),
    *_loop_settings("outtoub", "UB"),
    *_loop_settings("ubtoout", "GM"),
    _copy("set_mov_pad_val", "Set what pads later copies to UB.", None, overload({"pad_value": Padding()})),
)

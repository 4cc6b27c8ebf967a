"""Writing the cube core's accumulator back, with optional conversion and activation."""

from typing import Any

from vpto_frontend.dialect import allowed_words
from vpto_frontend.hir import Constant, Operand, Value, constant_value, scalar_type
from vpto_frontend.language import UNKNOWN_DTYPE, FractalMode, MemorySpace, PointerType, f32, i64, signless
from vpto_frontend.ops.constructors import argument, cube_op, option, overload, to
from vpto_frontend.ops.elements import ELEMENTS, FLOATS, SCALARS, DTypes, ElementVar, integers, named
from vpto_frontend.ops.operands.memory import Ptr
from vpto_frontend.ops.operands.options import OMITTED, EnumOption
from vpto_frontend.ops.operands.scalars import I64, Group, Integer, OneOf, Repeated, Scalar
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Param, Params

_SOURCE, _TARGET = ElementVar("T", ELEMENTS), ElementVar("U", ELEMENTS)
_F32, _I32, _BYTES, _I16 = named("f32"), named("i32 si32"), integers(8), named("i16 si16")
# Each has a `_scalar` variant with one scale, and a `_vec` variant with a scale for each column.
# `req4` is left out, because the verifier rejects it for every accumulator type.
_SCALED = {
    **dict.fromkeys(("qf322hif8_pre", "qf322hif8_pre_hybrid"), (_F32, named("hif8"))),
    **dict.fromkeys(("qf162b8_pre", "qf162s4_pre", "qf322b8_pre", "qf322s4_pre"), (_F32, _BYTES)),
    "req8": (_I32, _BYTES),
    **dict.fromkeys(("deqs16", "qf162s16_pre"), (_I32, _I16)),
    "qf322fp8_pre": (_F32, named("f8e4m3")),
    "qf322f32_pre": (_F32, _F32),
    "qf322f16_pre": (_F32, named("f16")),
    "qf322bf16_pre": (_F32, named("bf16")),
    "deqs32_int": (_I32, named("i32")),
    "deqf16": (_I32, named("f16")),
    "qs322bf16_pre": (_I32, named("bf16")),
}
# The source and destination types of each conversion.
QUANTIZATIONS: dict[str, tuple[DTypes, DTypes]] = {
    "f32_f16": (_F32, named("f16")),
    "f32_bf16": (_F32, named("bf16")),
    **{f"{stem}_{scales}": types for stem, types in _SCALED.items() for scales in ("scalar", "vec")},
}
# The types that a clip may have, by the type of the destination.
_CLIPS = {
    "f16": named("f16"),
    "ui8": named("i16 ui16"),
    **dict.fromkeys(("i8", "si8"), named("i8 si8")),
    **dict.fromkeys(("i16", "si16"), _I16),
}
_SPLITS = {"split_m": ("m", 2), "split_n": ("n", 32)}


def _scale(name: str, *more: OperandConstraint) -> OperandConstraint:
    element = ElementVar(name, FLOATS)
    return OneOf(Scalar(element), Ptr(element, MemorySpace.SCALING), *more)


def _words(attribute: str, *excluded: str) -> tuple[str, ...]:
    return allowed_words("mte_l0c_gm", attribute, *excluded)


class _QuantizationMode(EnumOption):
    def valid_words(self, call: Call | None = None) -> tuple[str, ...]:
        found = [call.dtype(element) if call else UNKNOWN_DTYPE for element in (_SOURCE, _TARGET)]
        return tuple(
            mode
            for mode, types in QUANTIZATIONS.items()
            if all(dtype is UNKNOWN_DTYPE or dtype in legal.members for dtype, legal in zip(found, types, strict=True))
        )


_QUANTIZATION = Group(scale=_scale("Q"), mode=_QuantizationMode(None, QUANTIZATIONS, topic="pre_quant mode"))
_ACTIVATION = Group(
    mode=EnumOption(None, _words("pre_relu_mode", "pwl"), topic="pre_relu mode"),
    slope=_scale("R", OMITTED),
    clip=OneOf(Scalar(ElementVar("C", SCALARS)), OMITTED),
)
_STRIDED_LAYOUT = Group(mode=EnumOption(FractalMode, _words("mode", "nz2nd")), stride_or_split=I64)
_LOOP = Repeated(Group(count=I64, src_stride=I64, dst_stride=I64), max_length=1)
_SATURATION = EnumOption(
    None, _words("sat_mode"), synonyms={"sat(preserve_nan)": "sat_preserve_nan"}, topic="Writeback sat"
)
_ATOMIC = Group(
    type=EnumOption(None, _words("atomic_type"), topic="atomic type"),
    op=EnumOption(None, _words("atomic_op"), topic="atomic op"),
)
_DESTINATION_CORE = OneOf(Integer(i64, within=range(2)), EnumOption(None, _SPLITS, topic="Writeback dst_mode"))
_OPTIONS = {
    "unit_flag": option(
        EnumOption(None, _words("unit_flag", "off"), topic="Writeback unit_flag"),
        doc="synchronises with the matmul, in place of a flag between the pipes",
    ),
    "pre_quant": to(
        "pre_quant pre_quant_mode",
        option(_QUANTIZATION, doc="scales the values, and converts them to the type of `dst`"),
    ),
    "pre_relu": to(
        "pre_relu_mode pre_relu clip_value",
        option(_ACTIVATION, doc="the activation, after the scale; `clip` is an upper limit, or `None`"),
    ),
    "layout": to(
        "",
        option(
            OneOf(EnumOption(FractalMode, ("nz2nd",)), _STRIDED_LAYOUT), doc="the layout of `dst`; row-major by default"
        ),
    ),
    "loop3": to(
        "loop3_count loop3_src_stride loop3_dst_stride",
        option(_LOOP, doc="repeats the writeback; `src_stride` in 32-byte blocks, `dst_stride` in written elements"),
    ),
    "sat": to("sat_mode", option(_SATURATION, doc="without it, a float that overflows is unspecified")),
}


def _layout(call: Call) -> tuple[str | None, Value | None]:
    layout: Any = call["layout"]
    return layout if isinstance(layout, tuple) else (layout, None)


def _check_scale(call: Call, parameter: str, mode: str, scale: Value | None, wanted: str | None) -> None:
    found = None if scale is None else "a scalar" if scalar_type(scale) else "a pointer"
    call.require(found == wanted, parameter, f'"{mode}" takes {wanted or "None"}, found {found}')


def _check_quantization(call: Call) -> None:
    if call["pre_quant"]:
        scale, mode = call["pre_quant"]
        _check_scale(call, "pre_quant", mode, scale, "a pointer" if mode.endswith("_vec") else "a scalar")
        (sources, targets), source, target = QUANTIZATIONS[mode], call.element_of("src"), call.element_of("dst")
        message = f'"{mode}" converts {sources} to {targets}, not {source} to {target}'
        is_valid = source in sources.members and target in targets.members
        call.require(is_valid, "pre_quant", message, "conversion", expected=(sources | targets).ordered)


def _check_activation(call: Call) -> None:
    if call["pre_relu"]:
        mode, slope, clip = call["pre_relu"]
        _check_scale(call, "pre_relu", mode, slope, {"scalar_relu": "a scalar", "vector_relu": "a pointer"}.get(mode))
        target = call.element_of("dst")
        clips = _CLIPS.get(target.name)
        message = f"the clip of {target} is {clips}" if clips else f"{target} cannot be clipped"
        call.require(clip is None or (clips and clip.type in clips.members), "pre_relu", message)


def _check_layout(call: Call) -> None:
    mode, stride = _layout(call)
    call.require(not call["loop3"] or mode in ("nz2nd", "nz2dn"), "loop3", "`loop3` needs the layout nz2nd or nz2dn")
    call.require(mode != "nz2nz" or call.element_of("dst") is f32, "layout", "nz2nz writes only f32", expected=[f32])
    is_valid = mode != "nz2dn" or not call["unit_flag"] or constant_value(stride) == 1
    call.require(is_valid, "layout", "with a unit flag, the stride of nz2dn is the constant 1")


def _check_split(call: Call) -> None:
    split = call.arguments.get("dst_mode")
    if isinstance(split, str):
        extent, multiple = _SPLITS[split]
        size = constant_value(call[extent]) or 0
        call.require(size % multiple == 0, extent, f'"{split}" needs a multiple of {multiple}', found=[size])
        call.require(_layout(call)[0] in (None, "nz2nd"), "layout", f'"{split}" writes only nz2nd')
        for name in _OPTIONS:
            call.require(name == "layout" or not call[name], name, f'"{split}" takes no `{name}`')


def _lower(call: Call) -> Operand:
    layout, stride = _layout(call)
    if stride and layout == "nz2dn" and call["unit_flag"]:
        stride = Constant(i64, stride.span, 1)
    arguments: dict[str, object] = {"mode": layout, "split" if layout == "nz2nz" else "loop0_src_stride": stride}
    if core := call.arguments.get("dst_mode"):
        arguments |= {"dst_mode": core} if isinstance(core, str) else {"dst_mode": "single", "sub_blockid": core}
    dtype = call.element_of("src")
    if call["pre_quant"] and signless(dtype) is not dtype:
        pointer = PointerType(signless(dtype), MemorySpace.ACC)
        arguments["source"] = call.emitter.single_result(call.span, "castptr", pointer, input=call["src"])
    return call.emit(**arguments)


def _writeback(name: str, summary: str, target: MemorySpace, own: Params, **more: Param) -> Op:
    params: Params = {
        "src": to("source", Ptr(_SOURCE, MemorySpace.ACC)),
        "dst": to("destination", Ptr(_TARGET, target)),
        **dict.fromkeys("mn", argument(I64, doc="in elements")),
        "src_stride": argument(I64, doc="between the accumulator's strips of 16 columns, in rows"),
        "dst_stride": argument(I64, doc="between rows (nz2nd), columns (nz2dn) or strips (nz2nz), in written elements"),
        **own,
        **_OPTIONS,
        **more,
    }
    rules = [_check_quantization, _check_activation, _check_layout, _check_split]
    return cube_op(name, summary, overload(params, rules=rules, lower=_lower))


WRITEBACK = (
    _writeback("mte_l0c_l1", "Write the accumulator to L1.", MemorySpace.MAT, {}),
    _writeback(
        "mte_l0c_gm",
        "Write the accumulator to GM.",
        MemorySpace.GM,
        {"sid": Integer(i64, within=range(4)), "l2_cache_ctrl": Integer(i64, within=range(16))},
        atomic=to("atomic_type atomic_op", option(_ATOMIC, doc="combines the result with what GM holds")),
    ),
    _writeback(
        "mte_l0c_ub",
        "Write the accumulator to the UB of one vector core, or half to each.",
        MemorySpace.UB,
        {"dst_mode": to("", argument(_DESTINATION_CORE, doc="a core, or a split"))},
    ),
)

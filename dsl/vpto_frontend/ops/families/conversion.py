"""Changing the type of a vector's lanes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from vpto_frontend.diagnostics import join_words
from vpto_frontend.hir import SemanticError
from vpto_frontend.language import (
    DTYPES,
    UNKNOWN_DTYPE,
    ScalarType,
    VcvtPartMode,
    VcvtRoundMode,
    VcvtSatMode,
    bit_width,
)
from vpto_frontend.ops.elements import ELEMENTS, FLOATS, FP8, SCALARS, Element
from vpto_frontend.ops.operands.options import DType, EnumOption
from vpto_frontend.ops.operands.registers import Vec, mask_over
from vpto_frontend.ops.records import argument, lane_op, overload
from vpto_frontend.ops.schema import Call

# By source, the targets with the options that each needs: r(ounding), s(aturation) and p(art).
# A signless integer converts as the signed one does.
_ROUTES = {
    "f32": "f16:rsp bf16:rsp si16:rsp si64:rsp si32:rs f8e4m3:rsp f8e5m2:rsp hif8:rsp",
    "f16": "f32:p si32:rp si16:rs si8:rsp ui8:rsp f8e4m3:rsp f8e5m2:rsp hif8:rsp",
    "bf16": "f32:p f16:rs si32:rsp f8e4m3:rsp f8e5m2:rsp f4e1m2x2:rp f4e2m1x2:rp",
    "ui8": "f16:p ui16:p ui32:p",
    "si8": "f16:p si16:p si32:p",
    "ui16": "ui8:sp ui32:p",
    "si16": "f16:r f32:p ui32:p si32:p ui8:sp",
    "ui32": "ui8:sp ui16:sp si16:sp",
    "si32": "f32:r ui8:sp ui16:sp si16:sp si64:p",
    "si64": "f32:rp si32:sp",
    **dict.fromkeys(("f8e4m3", "f8e5m2", "hif8"), "f32:p"),
    **dict.fromkeys(("f4e1m2x2", "f4e2m1x2"), "bf16:p"),
}
SOURCES = tuple(DTYPES[name] for name in _ROUTES)
_SOURCE, _TARGET = Element("T", ELEMENTS), Element("U", ELEMENTS)


def _signed(dtype: ScalarType) -> ScalarType:
    return DTYPES.get(f"s{dtype}", dtype)


def targets_of(source: ScalarType) -> dict[ScalarType, str]:
    routes = (route.split(":") for route in _ROUTES.get(_signed(source).name, "").split())
    return {DTYPES[target]: needed for target, needed in routes}


@cache
def conversion_options(source: ScalarType, target: ScalarType) -> Mapping[str, tuple[str, ...]] | None:
    """The options that `vcvt` needs, each with its legal words; None if there is no such conversion."""
    needed = targets_of(source).get(_signed(target))
    if needed is None:
        return None
    narrow, wide = sorted(4 if dtype.name.startswith("f4") else bit_width(dtype) for dtype in (source, target))
    rounding = "RAFCZO"
    if target.name.startswith(("f8", "f4", "hif8")):
        rounding = "AH" if target.name == "hif8" else "R" if source.name == "f32" else "RAFCZ"
    options = {
        "rnd": tuple(rounding),
        "sat": ("SAT", "NOSAT"),
        "part": ("P0", "P1", "P2", "P3") if wide == 4 * narrow else ("EVEN", "ODD"),
    }
    return {name: words for name, words in options.items() if name[0] in needed}


class _Mode(EnumOption):
    def __init__(self, name: str, options: type[VcvtRoundMode | VcvtSatMode | VcvtPartMode], *more: str) -> None:
        super().__init__(options, (*(member.value for member in options), *more))
        self.name = name

    def legal(self, call: Call | None = None) -> tuple[str, ...]:
        if call is None or UNKNOWN_DTYPE in (call.dtype(_SOURCE), call.dtype(_TARGET)):
            return self.words
        return (conversion_options(call.dtype(_SOURCE), call.dtype(_TARGET)) or {}).get(self.name, ())


_MODES = (_Mode("rnd", VcvtRoundMode, "H"), _Mode("sat", VcvtSatMode), _Mode("part", VcvtPartMode))


def _check_route(call: Call) -> None:
    source, target = call.dtype(_SOURCE), call.dtype(_TARGET)
    options, route = conversion_options(source, target), f"{source} to {target}"
    if options is None:
        message = f"`vcvt` cannot convert {route}{_detour(source, target)}"
        raise SemanticError("conversion", message, parameter="to_type", found=[source, target])
    missing = {name: words[0] for name, words in options.items() if call[name] is None}
    if missing:
        message = f"`vcvt` from {route} needs {join_words(missing, 'and')}"
        raise SemanticError("conversion", message, parameter=next(iter(missing)), suggested_options=missing)
    for mode in _MODES:
        legal = join_words(mode.spellings(options.get(mode.name, ())), "or")
        message = f"{route} takes {legal} for `{mode.name}`" if legal else f"{route} takes no `{mode.name}`"
        call.require(call[mode.name] in options.get(mode.name, (None,)), mode.name, message, "conversion")


def _detour(source: ScalarType, target: ScalarType) -> str:
    if bit_width(source) == bit_width(target) and not FLOATS.members & {source, target}:
        return "; `pto.vbitcast` keeps the bits"
    step = next((middle for middle in targets_of(source) if _signed(target) in targets_of(middle)), None)
    return f"; convert to {step} first" if step and source is not target else ""


_FLOAT, _FROM, _TO = Element("T", FLOATS), Element("T", SCALARS | FP8), Element("U", SCALARS | FP8)

CONVERSION = (
    lane_op(
        "vcvt",
        "Convert the active lanes to another type. The pair of types decides which options are needed.",
        overload(
            {
                "vec": Vec(_SOURCE),
                "to_type": DType(_TARGET),
                "mask": mask_over(_SOURCE),
                **{mode.name: argument(mode, None) for mode in _MODES},
            },
            Vec(_TARGET),
            rules=[_check_route],
        ),
    ),
    lane_op(
        "vtrc",
        "Round the active lanes to whole numbers of the same type.",
        overload(
            {
                "vec": Vec(_FLOAT),
                "mask": mask_over(_FLOAT),
                "rnd": argument(EnumOption(VcvtRoundMode, "RAFCZ", attribute="round_mode"), VcvtRoundMode.R),
            },
            Vec(_FLOAT),
        ),
    ),
    lane_op(
        "vbitcast",
        "The same bits, as lanes of another type.",
        overload({"vec": Vec(_FROM), "to_type": DType(_TO)}, Vec(_TO)),
    ),
)

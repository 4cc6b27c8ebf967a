"""Conversions between element types."""

from collections.abc import Mapping

from vpto_frontend import language
from vpto_frontend.diagnostics import join_words
from vpto_frontend.dialect import CONVERSIONS, allowed_words, conversions_from, vcvt_options
from vpto_frontend.hir import SemanticError
from vpto_frontend.language import UNKNOWN_DTYPE, Option, ScalarType, VcvtPartMode, VcvtRoundMode, VcvtSatMode
from vpto_frontend.ops.constructors import argument, overload, to, vector_op
from vpto_frontend.ops.elements import ELEMENTS, FLOATS, FP8, SCALARS, ElementVar
from vpto_frontend.ops.operands.options import DType, EnumOption
from vpto_frontend.ops.operands.registers import Vec, mask_over
from vpto_frontend.ops.schema import Call

_SOURCE, _TARGET = ElementVar("T", ELEMENTS), ElementVar("U", ELEMENTS)


def _options(call: Call) -> Mapping[str, tuple[str, ...]] | None:
    return vcvt_options(call.dtype(_SOURCE).name, call.dtype(_TARGET).name)


def _has_both_types(call: Call) -> bool:
    return UNKNOWN_DTYPE not in (call.dtype(_SOURCE), call.dtype(_TARGET))


class _Mode(EnumOption):
    """An option of `vcvt`, whose valid words depend on the source and target types."""

    def __init__(self, name: str, options: type[Option]) -> None:
        words = [word for targets in CONVERSIONS.values() for row in targets.values() for word in row.get(name, ())]
        super().__init__(options, dict.fromkeys(words))
        self.name = name

    def valid_words(self, call: Call | None = None) -> tuple[str, ...]:
        return (_options(call) or {}).get(self.name, ()) if call and _has_both_types(call) else self.words


_MODES = (_Mode("rnd", VcvtRoundMode), _Mode("sat", VcvtSatMode), _Mode("part", VcvtPartMode))


def _check_conversion(call: Call) -> None:
    source, target = call.dtype(_SOURCE), call.dtype(_TARGET)
    options, pair = _options(call), f"{source} to {target}"
    if options is None:
        message = f"`vcvt` cannot convert {pair}{_advice(source, target)}"
        raise SemanticError("conversion", message, parameter="to_type", found=[source, target])
    missing = {name: words[0] for name, words in options.items() if call[name] is None}
    if missing:
        message = f"`vcvt` from {pair} needs {join_words(missing, 'and')}"
        raise SemanticError("conversion", message, parameter=next(iter(missing)), suggested_options=missing)
    for mode in _MODES:
        legal = join_words(mode.source_texts(options.get(mode.name, ())), "or")
        message = f"{pair} takes {legal} for `{mode.name}`" if legal else f"{pair} takes no `{mode.name}`"
        call.require(call[mode.name] in options.get(mode.name, (None,)), mode.name, message, "conversion")


def _advice(source: ScalarType, target: ScalarType) -> str:
    """Return a suggestion for a conversion that does not exist."""
    if language.bit_width(source) == language.bit_width(target) and not FLOATS.members & {source, target}:
        return "; `pto.vbitcast` keeps the bits"
    step = next((middle for middle in conversions_from(source.name) if vcvt_options(middle, target.name)), None)
    return f"; convert to {step} first" if step and source is not target else ""


_FLOAT, _FROM, _TO = ElementVar("T", FLOATS), ElementVar("T", SCALARS | FP8), ElementVar("U", SCALARS | FP8)
_ROUNDING = to("round_mode", argument(EnumOption(VcvtRoundMode, allowed_words("vtrc", "round_mode")), VcvtRoundMode.R))

CONVERSION = (
    vector_op(
        "vcvt",
        "Convert the active lanes to another type. The pair of types decides which options are needed.",
        overload(
            {
                "vec": to("input", Vec(_SOURCE)),
                "to_type": DType(_TARGET),
                "mask": mask_over(_SOURCE),
                **{mode.name: argument(mode, None) for mode in _MODES},
            },
            Vec(_TARGET),
            rules=[_check_conversion],
            is_viable=lambda call: not _has_both_types(call) or _options(call) is not None,
        ),
    ),
    vector_op(
        "vtrc",
        "Round the active lanes to whole numbers of the same type.",
        overload({"vec": to("input", Vec(_FLOAT)), "mask": mask_over(_FLOAT), "rnd": _ROUNDING}, Vec(_FLOAT)),
    ),
    vector_op(
        "vbitcast",
        "The same bits, as lanes of another type.",
        overload({"vec": to("input", Vec(_FROM)), "to_type": DType(_TO)}, Vec(_TO)),
    ),
)

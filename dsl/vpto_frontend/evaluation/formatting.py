"""Safe f-strings, `str.format` and `%`. Python's own could build huge strings or read any attribute."""

import re
import string
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.sizes import Fidelity, check_size, measure
from vpto_frontend.evaluation.values import Arguments, Keywords

_CONVERSIONS = {"s": str, "r": repr, "a": ascii}
_PERCENT = re.compile(r"%(?:\([^)]*\))?([-+ #\d.*]*)")


def _check_widths(specification: str) -> None:
    check_size(sum(int(digits.lstrip("0")[:9] or 0) for digits in re.findall(r"\d+", specification)))


def format_value(ctx: EvalContext, value: object, specification: object = "", conversion: str | None = None) -> Any:
    if not ctx.is_known(value, specification, to=Fidelity.PRINT):
        return ctx.derive([value, specification], ())
    _check_widths(str(specification))
    converted = _CONVERSIONS[conversion](value) if conversion in _CONVERSIONS else value
    return ctx.track(ctx.call_python(format, converted, specification))


def percent(ctx: EvalContext, template: str, values: object) -> object:
    widths = _PERCENT.findall(template)
    if any("*" in width for width in widths) or not ctx.is_known(values, to=Fidelity.PRINT):
        return UNKNOWN
    _check_widths(" ".join(widths))
    if isinstance(values, dict):  # The template may use each value any number of times.
        check_size(len(widths) * measure(values)[0])
    return ctx.track(ctx.call_python(lambda: template % values))


def format_template(ctx: EvalContext, template: str, arguments: Arguments, keywords: Keywords) -> object:
    result, automatic = "", 0
    for literal, name, specification, conversion in string.Formatter().parse(template):
        ctx.charge(1)
        result += literal
        if name is None:
            continue
        if re.search(r"[.\[]", name) or "{" in (specification or ""):
            return UNKNOWN
        value = keywords[name] if name and not name.isdecimal() else arguments[int(name or automatic)]
        automatic += not name
        text = format_value(ctx, value, specification, conversion)
        if not isinstance(text, str):
            return text
        result += text
        check_size(len(result))
    return result

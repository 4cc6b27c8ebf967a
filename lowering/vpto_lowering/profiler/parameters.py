"""The parameters of the timing model, from the TOML files in this folder.

An entry is `name = {value = 4, source = "..."}`, with `assumption` or `fitted` in place of `source` where that is
the truth. It may also give a `minimum`, which is otherwise 0, a `maximum`, and `integer = true`. A table's `limits`
gives those three for all that it contains. Tables give the dotted names.
"""

import math
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib import resources
from numbers import Real
from typing import Any, Literal, NamedTuple

from vpto_frontend.diagnostics import join_words, show_value

Basis = Literal["source", "fitted", "assumption", "override"]
# Keeps times far below the range in which a double counts whole cycles.
_MAXIMUM = 10**9


class ParameterError(ValueError):
    """An override has an unknown name or a bad value."""


class Parameter(NamedTuple):
    value: float
    basis: Basis
    # The source, or the reason for the assumption.
    note: str
    minimum: float = 0
    integer: bool = False
    maximum: int = _MAXIMUM


def load_parameters(overrides: Mapping[str, object] | None = None) -> dict[str, Parameter]:
    """Return every parameter by its dotted name. `overrides` has dotted names or nested tables."""
    parameters = dict(_defaults())
    for name, value in flatten(overrides or {}).items():
        if name not in parameters:
            raise ParameterError(_describe_unknown(name))
        default = parameters[name]
        note = f"the default is {default.value:g}"
        parameters[name] = default._replace(value=_check(name, value, default), basis="override", note=note)
    return parameters


def flatten(table: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Replace nested tables by dotted names."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def _check(name: str, value: object, default: Parameter) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and default.minimum <= value <= default.maximum:  # type: ignore[operator]
        number = float(value)  # type: ignore[arg-type]
        if not default.integer or number == math.floor(number):
            return number
    expected = f"{'an integer' if default.integer else 'a number'} from {default.minimum:g} to {default.maximum:,}"
    raise ParameterError(f"the timing parameter `{name}` must be {expected}, but is {show_value(value)}")


def _describe_unknown(name: str) -> str:
    members = [each for each in _defaults() if each.startswith(f"{name}.")]
    nearest = members[:3] or get_close_matches(name, _defaults(), cutoff=0.8)
    advice = f"did you mean {join_words(nearest, 'or')}?" if nearest else "`vpto-lsp profile --list-timing` lists them"
    return f"there is no timing parameter `{name}`; {advice}"


@cache
def _defaults() -> dict[str, Parameter]:
    files = sorted((each for each in resources.files(__package__).iterdir() if each.name.endswith(".toml")), key=str)
    return dict(entry for file in files for entry in _read(tomllib.loads(file.read_text(encoding="utf-8")), "", {}))


def _read(table: Mapping[str, Any], prefix: str, limits: dict[str, Any]) -> Iterator[tuple[str, Parameter]]:
    limits = limits | table.get("limits", {})
    for key, entry in table.items():
        if key == "limits":
            continue
        if "value" not in entry:
            yield from _read(entry, f"{prefix}{key}.", limits)
            continue
        bases: tuple[Basis, ...] = ("source", "fitted", "assumption")
        [basis] = (each for each in bases if each in entry)
        own = {name: entry[name] for name in ("minimum", "maximum", "integer") if name in entry}
        yield f"{prefix}{key}", Parameter(float(entry["value"]), basis, entry[basis], **limits | own)

"""What a kernel runs on: the keys of `# vpto: run {...}`, of a launch configuration, and of the matching flags.

This is on the keystroke path, so it loads no NumPy and opens no file. A comment may come from an untrusted workspace:
no key may name a program to run or a file to write.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from vpto_frontend.definitions import InstanceError, KernelDefinition, read_instance
from vpto_frontend.diagnostics import closest_matches
from vpto_lsp.workspace.comments import Directive

_MAX_BLOCKS = 2**31 - 1
_MAX_SHOWN_LENGTH = 60
_CONTAINER_NAMES: dict[type, str] = {list: "an array", dict: "an object"}
_EXAMPLE = '`# vpto: run {"input": "in.npz"}`'


class RunConfigError(ValueError):
    """A key or a value is invalid. The message is for the user."""


@dataclass(frozen=True)
class RunConfig:
    """A key that is not given is None."""

    # As JSON text.
    instance: str | None = None
    # An .npz file of arguments.
    input: Path | None = None
    # These take precedence over the scalars in `input`.
    scalars: Mapping[str, int | float] = field(default_factory=dict)
    blocks: int | None = None
    # An .npz file of what the arrays should hold after the run.
    expected: Path | None = None
    rtol: float | None = None
    atol: float | None = None
    seed: int | None = None

    def overridden_by(self, other: "RunConfig") -> "RunConfig":
        """Replace each key that `other` gives, and each of its scalars."""
        given: dict[str, Any] = {key: value for key, value in vars(other).items() if value is not None}
        given["scalars"] = {**self.scalars, **other.scalars}
        return replace(self, **given)

    @property
    def files(self) -> dict[str, Path]:
        return {key: path for key, path in (("input", self.input), ("expected", self.expected)) if path}


KEYS = tuple(each.name for each in fields(RunConfig))


def read_config(data: Mapping[str, object], folder: Path | None = Path()) -> RunConfig:
    """Validate parsed JSON, in which `null` omits a key. Relative paths start at `folder`, if there is one."""
    values: dict[str, Any] = {}
    for key, value in data.items():
        if key not in _RULES:
            raise RunConfigError(f"there is no key `{key}`; {_advice(key, KEYS, 'the keys are')}")
        expected, is_valid = _RULES[key]
        if value is not None:
            _require(is_valid(value), f"`{key}`", expected, value)
            values[key] = value
    for name, value in values.get("scalars", {}).items():
        _require(isinstance(value, int | float), f"the scalar `{name}`", "a number", value)
    if isinstance(values.get("instance"), Mapping):
        values["instance"] = json.dumps(values["instance"])
    for key in values.keys() & {"input", "expected"}:
        if folder is None and not Path(values[key]).is_absolute():
            raise RunConfigError(f"`{key}`: this file has no folder yet; save it, or give an absolute path")
        values[key] = (folder or Path()) / values[key]
    return RunConfig(**values)


def read_comment(comments: Sequence[Directive], path: str, definition: KernelDefinition | None = None) -> RunConfig:
    """Read the `# vpto: run` comment of a kernel in the file `path`. An error is about the last of `comments`."""
    (line, text), *others = comments
    if others:
        raise RunConfigError(f"a kernel takes one `# vpto: run` comment, and this one has another on line {line + 1}")
    if not text.startswith("{"):
        raise RunConfigError(f"expected a JSON object, as in {_EXAMPLE}")
    try:
        data, end = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text)
    except json.JSONDecodeError as error:
        where = f"at `{_shorten(text[error.pos :])}`" if error.pos < len(text) else "at its end"
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        if text[: error.pos].rstrip().endswith(",") and text.startswith(("}", "]"), error.pos):
            reason = "remove the comma before it"
        raise RunConfigError(f"the comment is not JSON {where}: {reason[0].lower()}{reason[1:]}") from None
    except RunConfigError:
        raise
    except (ValueError, RecursionError):
        raise RunConfigError("the comment is nested too deeply, or has a number that is too long") from None
    if (rest := text[end:].strip()) and not rest.startswith("#"):
        raise RunConfigError(f"unexpected `{_shorten(rest)}` after the JSON object")
    config = read_config(data, Path(path).parent if Path(path).is_absolute() else None)
    if definition:
        check_against_kernel(config, definition)
    return config


def check_against_kernel(config: RunConfig, definition: KernelDefinition) -> None:
    kinds = {parameter.name: parameter.kind for parameter in definition.parameters}
    # A parameter whose annotation is unknown may be a scalar.
    scalars = [name for name, kind in kinds.items() if kind in ("scalar", "unknown")]
    for name in config.scalars:
        if name not in kinds:
            advice = _advice(name, scalars, "its scalars are") if scalars else "it has no scalars"
            raise RunConfigError(f"`{definition.source.node.name}` has no parameter `{name}`; {advice}")
        if name not in scalars:
            raise RunConfigError(f"`{name}` is not a scalar; put its array in the .npz file of `input`")
    if config.instance is not None:
        try:
            read_instance(definition, config.instance)
        except InstanceError as error:
            raise RunConfigError(f"`instance`: {error}") from None


def missing_files(files: Mapping[str, Path]) -> Iterator[str]:
    """Yield a message for each path that is not a regular file. Reading a pipe or a device might never end."""
    for key, path in files.items():
        if not os.path.isfile(path):  # noqa: PTH113  `Path.is_file` raises for a name that is too long.
            yield f"`{key}`: {path} {'is not a regular file' if os.path.lexists(path) else 'does not exist'}"


def _is_integer(least: int, greatest: float = float("inf")) -> Callable[[object], bool]:
    return lambda value: type(value) is int and least <= value <= greatest


_PATH = "the path of an .npz file", lambda value: isinstance(value, str) and value != "" and _is_path(value)
_TOLERANCE = "a number of at least 0", lambda value: type(value) in (int, float) and 0 <= value <= sys.float_info.max
# What each key expects, and the test for it.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "instance": ("a JSON object", lambda value: isinstance(value, Mapping | str)),
    "input": _PATH,
    "scalars": ('an object such as {"n": 64}', lambda value: isinstance(value, Mapping)),
    "blocks": (f"an integer from 1 to {_MAX_BLOCKS}", _is_integer(1, _MAX_BLOCKS)),
    "expected": _PATH,
    "rtol": _TOLERANCE,
    "atol": _TOLERANCE,
    "seed": ("an integer of at least 0", _is_integer(0)),
}


def _is_path(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _require(is_valid: bool, what: str, expected: str, found: object) -> None:
    if not is_valid:
        shown = _CONTAINER_NAMES.get(type(found)) or _shorten(json.dumps(found, default=repr))
        raise RunConfigError(f"{what}: expected {expected}, found {shown}")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise RunConfigError(f"`{key}` is given twice")
        found[key] = value
    return found


def _advice(name: str, known: Sequence[str], introduction: str) -> str:
    nearest = closest_matches(name, known)
    return f"did you mean `{nearest[0]}`?" if nearest else f"{introduction} {', '.join(known)}"


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_LENGTH else f"{text[:_MAX_SHOWN_LENGTH]}..."

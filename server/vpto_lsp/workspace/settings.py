"""The `[tool.vpto-lsp]` table of pyproject.toml, which the server and the commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from vpto_frontend.diagnostics import Severity, closest_matches
from vpto_lsp.workspace.values import FileDiagnostic

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from vpto_native.profiles import Profile

PROJECT_FILE = "pyproject.toml"
_TABLE = "vpto-lsp"
_MISSPELT_TABLES = ("vpto_lsp", "vptolsp")
_LEVELS = (*get_args(Severity), "off")


@dataclass(frozen=True)
class Settings:
    # The folder that relative paths and patterns start from.
    root: Path | None = None
    severity: Mapping[str, Severity | Literal["off"]] = field(default_factory=dict)
    exclude: tuple[str, ...] = ()
    import_roots: tuple[str, ...] = ()
    # The values of globals that are unknown, by `NAME` or `module.NAME`.
    constants: Mapping[str, object] = field(default_factory=dict)
    ptoas: str | None = None
    # The release of ptoas that `ptoas-lacks` warns about. By default, it warns about every supported one.
    ptoas_version: Profile | None = None
    # Overrides of the timing model's parameters, by dotted name.
    timing: Mapping[str, object] = field(default_factory=dict)
    # An error message for each invalid setting. Such a setting keeps its default.
    errors: tuple[str, ...] = ()

    def apply_severity(self, diagnostics: Iterable[FileDiagnostic]) -> list[FileDiagnostic]:
        """Give each diagnostic its configured severity, and drop those that are turned off."""
        levels = ((each, self.severity.get(each.code, each.severity)) for each in diagnostics)
        return [each._replace(severity=level) for each, level in levels if level != "off"]

    def excludes(self, path: str, *, folder: bool = False) -> bool:
        if not self.exclude:
            return False
        inside = self.root and Path(path).is_relative_to(self.root)
        relative = Path(path).relative_to(self.root) if self.root and inside else Path(path)
        return _compile(self.exclude).match_file(relative.as_posix() + "/" * folder)


def overlay(base: Settings, table: object, source: str) -> Settings:
    """Return `base` with each valid entry of `table` applied. `source` names the table in error messages."""
    if not isinstance(table, Mapping):
        return replace(base, errors=(*base.errors, f"{source}: expected a table, found {table!r}"))
    changes: dict[str, Any] = {}
    errors = []
    for key, value in table.items():
        try:
            if key not in _READERS:
                raise ValueError(_unknown_name_message("setting", str(key), _READERS))
            changes[key.replace("-", "_")] = _READERS[key](value, base)
        except ValueError as error:
            errors.append(f"{source}: `{key}`: {error}" if key in _READERS else f"{source}: {error}")
    return replace(base, **changes, errors=(*base.errors, *errors))


class SettingsCache:
    """Finds and caches a file's settings: the nearest pyproject.toml with our table, overridden by the editor's."""

    def __init__(self) -> None:
        self._editor: Mapping[str, object] = {}
        self._by_folder: dict[Path | None, Settings] = {}
        self._by_file: dict[str, Settings] = {}

    def settings(self, path: str) -> Settings:
        if path not in self._by_file:
            self._by_file[path] = self.of_folder(Path(path).parent if Path(path).is_absolute() else None)
        return self._by_file[path]

    def of_folder(self, folder: Path | None) -> Settings:
        if folder not in self._by_folder:
            own = _read_project(folder / PROJECT_FILE) if folder else Settings()
            if own is not None:
                self._by_folder[folder] = replace(overlay(own, self._editor, ""), errors=own.errors)
            else:
                self._by_folder[folder] = self.of_folder(folder.parent if folder and folder.name else None)
        return self._by_folder[folder]

    def configure(self, options: object) -> list[str]:
        """Apply the editor's settings, and return an error message for each invalid one."""
        self._editor = options if isinstance(options, Mapping) else {}
        self.forget()
        return list(overlay(Settings(), {} if options is None else options, "editor settings").errors)

    def depends_on(self, paths: Sequence[str]) -> bool:
        """Return whether one of these is a project file, or a folder in which one was looked for."""
        if any(path.endswith(PROJECT_FILE) for path in paths):
            return True
        folders = tuple(f"{path}/" for path in paths if not path.endswith(".py"))
        return bool(folders) and any(f"{folder}/".startswith(folders) for folder in self._by_folder)

    def forget(self) -> None:
        self._by_folder.clear()
        self._by_file.clear()


def _read_project(file: Path) -> Settings | None:
    try:
        content = file.read_bytes() if file.is_file() else b""
        if b"vpto" not in content:
            return None
        import tomllib  # Most runs find no settings, and start-up time counts.

        tools = tomllib.loads(content.decode("utf-8-sig")).get("tool")
    except (OSError, ValueError, RecursionError) as error:
        return Settings(file.parent, errors=(f"{file}: {error}",))
    if not isinstance(tools, dict):
        return None
    if _TABLE in tools:
        return overlay(Settings(file.parent), tools[_TABLE], f"{file}: [tool.{_TABLE}]")
    if misspelt := next((name for name in _MISSPELT_TABLES if name in tools), None):
        return Settings(file.parent, errors=(f"{file}: write [tool.{_TABLE}], not [tool.{misspelt}]",))
    return None


def _severity(value: object, base: Settings) -> Mapping[str, object]:
    from vpto_frontend.rules import RULES

    if not isinstance(value, Mapping):
        raise ValueError(f'expected a table such as {{ unused-value = "off" }}, found {value!r}')
    for code, level in value.items():
        if code not in RULES:
            raise ValueError(_unknown_name_message("code", str(code), RULES))
        if level not in _LEVELS:
            raise ValueError(f"`{code}` must be one of {', '.join(_LEVELS)}, found {level!r}")
    return {**base.severity, **value}


def _exclude(value: object, base: Settings) -> tuple[str, ...]:
    # In git's patterns a leading `./` matches nothing. The user means `/`.
    patterns = (*base.exclude, *(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in _strings(value)))
    _compile(patterns)
    return patterns


def _import_roots(value: object, base: Settings) -> tuple[str, ...]:
    return (*base.import_roots, *(_absolute(folder, base) for folder in _strings(value)))


def _constants(value: object, base: Settings) -> Mapping[str, object]:
    from vpto_lsp.workspace.constants import read_setting  # It loads the parser, which some commands do not need.

    return {**base.constants, **read_setting(value)}


def _ptoas(value: object, base: Settings) -> str | None:
    if not isinstance(value, str):
        raise ValueError(f"expected the path of a program, found {value!r}")
    return _absolute(value, base) if "/" in value else value or base.ptoas


def _ptoas_version(value: object, _base: Settings) -> Profile:
    from vpto_native.profiles import NEWEST, select_profile

    if not isinstance(value, str):  # As a number, 0.60 would be 0.6.
        raise ValueError(f'expected a string such as "{NEWEST}", found {value!r}')
    return select_profile(value).profile


def _timing(value: object, base: Settings) -> Mapping[str, object]:
    from vpto_lowering.profiler import flatten, load_parameters

    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table such as {{ scalar.op = 2 }}, found {value!r}")
    load_parameters(value)
    return {**base.timing, **flatten(value)}


_READERS: dict[str, Callable[[object, Settings], object]] = {
    "severity": _severity,
    "exclude": _exclude,
    "import-roots": _import_roots,
    "constants": _constants,
    "ptoas": _ptoas,
    "ptoas-version": _ptoas_version,
    "timing": _timing,
}


def _strings(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"expected a list of strings, found {value!r}")
    return value


def _absolute(path: str, base: Settings) -> str:
    expanded = os.path.expanduser(path)  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)
    return str((base.root or Path()).joinpath(expanded).resolve())


@cache
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _unknown_name_message(noun: str, name: str, known: Mapping[str, object]) -> str:
    nearest = closest_matches(name, known)
    advice = f"did you mean `{nearest[0]}`?" if nearest else f"the {noun}s are {', '.join(known)}"
    return f"there is no {noun} {name!r}" + (f"; {advice}" if nearest or len(known) < 10 else "")

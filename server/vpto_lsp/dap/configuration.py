"""The launch configuration."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.diagnostics import closest_matches
from vpto_lsp.dap.arguments import Arguments
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.dap.sources import local_path, real_path
from vpto_lsp.workspace import run_config
from vpto_lsp.workspace.run_config import RunConfig, RunConfigError

_KEYS = (
    "program", "kernel", "line", "cwd", "stopOnEntry", "noDebug", "stepLimit", "stopAtWrite", "defaultInstance",
    "project", "execute", "python", "ptoas", *run_config.KEYS,
)  # fmt: skip
# Editors add keys of their own, so only what looks like a misspelling of ours is rejected, except these.
_EDITORS_KEYS = ("linux",)


@dataclass(frozen=True)
class Element:
    """An element of an array."""

    name: str
    index: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(map(str, self.index))}]"


class LaunchConfig(NamedTuple):
    # These two are absolute.
    program: str
    cwd: Path
    kernel: str | None
    # Counts from 0. It chooses among several kernels.
    line: int | None
    run: RunConfig
    step_limit: int | None
    # None for "auto": only if the kernel has no breakpoint.
    stop_on_entry: bool | None
    no_debug: bool
    stop_at_write: Element | None
    through_copies: bool
    # These two repeat an editor's Run: the instance that it shows, and its overlay of the project's settings.
    default_instance: Json | None
    project: Json
    # For PTODSL: whether the file may be run, and the toolchain.
    execute: bool
    python: str | None
    ptoas: str | None

    def short_path(self, path: str) -> str:
        return str(Path(path).relative_to(self.cwd)) if Path(path).is_relative_to(self.cwd) else path


def read_launch_config(arguments: Arguments) -> LaunchConfig:
    for key in sorted(arguments.fields.keys() - {*_KEYS, *_EDITORS_KEYS}):
        if nearest := closest_matches(key, _KEYS):
            raise RequestError(f"the launch configuration has no key `{key}`; did you mean `{nearest[0]}`?")
    cwd = Path(_absolute(arguments.get("cwd", str, ".")))
    if not os.path.isdir(cwd):  # noqa: PTH112  `Path.is_dir` raises for a name that is too long.
        raise RequestError(f"`cwd`: {cwd} is not a folder")
    try:
        run = run_config.read_config({key: arguments.fields.get(key) for key in run_config.KEYS}, cwd)
    except RunConfigError as error:
        raise RequestError(str(error)) from None
    if (step_limit := arguments.get("stepLimit", int)) is not None and step_limit < 1:
        raise RequestError(f"`stepLimit`: expected an integer of at least 1, found {step_limit}")
    write = arguments.child("stopAtWrite") if "stopAtWrite" in arguments.fields else None
    return LaunchConfig(
        _absolute(arguments.require("program", str), cwd),
        cwd,
        arguments.get("kernel", str) or None,
        _read_line(arguments),
        run,
        step_limit,
        None if arguments.fields.get("stopOnEntry") == "auto" else arguments.get("stopOnEntry", bool, False),
        arguments.get("noDebug", bool, False),
        Element(write.require("name", str), tuple(write.items("index", int))) if write else None,
        write is not None and write.get("throughCopies", bool, False),
        arguments.get("defaultInstance", dict),
        arguments.get("project", dict) or {},
        arguments.get("execute", bool, False),
        _program(arguments.get("python", str), cwd),
        _program(arguments.get("ptoas", str), cwd),
    )


def _absolute(name: str, folder: Path = Path()) -> str:
    """Symbolic links are kept, so that the client finds the file under the name that it knows."""
    real_path(name)  # Rejects what cannot be a path.
    return os.path.abspath(folder / local_path(name))  # noqa: PTH100


def _program(name: str | None, folder: Path) -> str | None:
    """A bare name is looked up in PATH."""
    return _absolute(name, folder) if name and os.sep in name and not name.startswith("~") else name or None


def _read_line(arguments: Arguments) -> int | None:
    # VS Code's `${lineNumber}` expands to a string.
    if isinstance(text := arguments.fields.get("line"), str) and text.isdecimal() and len(text) < 10:
        return int(text) - 1
    line = arguments.get("line", int)
    return None if line is None else line - 1

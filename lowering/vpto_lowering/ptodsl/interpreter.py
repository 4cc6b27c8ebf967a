"""Finds the Python interpreter that has the user's `ptodsl` and ptoas."""

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from vpto_frontend.targets import TargetError
from vpto_lowering.targets.process import which
from vpto_lowering.targets.ptoas import find_program

_ENTRY_POINT = re.compile(r"^from ptoas\.\S+ import ", re.MULTILINE)
_MAX_SCRIPT_BYTES = 4096


def find_python(ptoas: str | None = None) -> str:
    """Return the interpreter that the `#!` line of the ptoas script names, or else our own."""
    with suppress(TargetError):  # Compiling reports that ptoas is missing.
        for word in _interpreter_command(_read_script(find_program(ptoas))):
            if _is_python(word) and (python := which(word)):
                return python
    return sys.executable


def entry_point_python(ptoas: str) -> str | None:
    """Return the interpreter of a ptoas that is an installed entry point, and so needs only a fork of that interpreter.

    That excludes a wrapper, which may choose another installation, and a script with interpreter options.
    """
    script = _read_script(ptoas)
    match _interpreter_command(script):
        case [python] if _is_python(python) and Path(python).is_absolute():
            return python if _ENTRY_POINT.search(script) and "sys.path" not in script else None
    return None


def _read_script(program: str) -> str:
    with suppress(OSError), Path(program).open("rb") as stream:
        return os.fsdecode(stream.read(_MAX_SCRIPT_BYTES))
    return ""


def _interpreter_command(script: str) -> list[str]:
    first, second, *_ = [*script.split("\n"), ""]
    if not first.startswith("#!"):
        return []
    # An installer starts an interpreter whose path is long or has spaces through the shell.
    if second.startswith("'''exec'"):
        with suppress(ValueError):
            return [word for word in shlex.split(second)[1:] if word not in ("$0", "$@")]
    return first[2:].split()


def _is_python(word: str) -> bool:
    return Path(word).name.startswith(("python", "pypy"))

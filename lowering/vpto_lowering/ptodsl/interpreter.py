"""Finds the Python interpreter that has the user's `ptodsl` and ptoas."""

import contextlib
import os
import shlex
import shutil
import sys
from pathlib import Path


def find_python(ptoas: str | None = None) -> str:
    """Return the interpreter that the `#!` line of the ptoas script names, or else our own."""
    program = which(ptoas or os.environ.get("PTOAS") or "ptoas")
    words: list[str] = []
    with contextlib.suppress(OSError, ValueError), open(program or "", "rb") as script:  # noqa: PTH123
        first, second, *_ = [*os.fsdecode(script.read(4096)).split("\n"), ""]
        if first.startswith("#!"):
            # pip starts an interpreter whose path is long or has spaces through the shell.
            words = shlex.split(second)[1:] if second.startswith("'''exec'") else first[2:].split()
    pythons = (which(word) for word in words if Path(word).name.startswith(("python", "pypy")))
    return next(pythons, None) or sys.executable


def which(name: str) -> str | None:
    # Skip relative entries of PATH: they would run a program from whichever folder the user has open.
    search = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    program = shutil.which(os.path.expanduser(name), path=search)  # noqa: PTH111
    return program and str(Path(program).absolute())

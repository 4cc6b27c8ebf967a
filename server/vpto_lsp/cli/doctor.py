"""`vpto-lsp doctor`: the state of this installation. Status 2 means that it is broken; the tools are optional."""

from __future__ import annotations

import argparse
import ast
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from vpto_lsp.cli import version

if TYPE_CHECKING:
    from vpto_lowering.targets.ptoas import Installation

_TIMEOUT_SECONDS = 30.0
# Not imported from the front end, which may be what is broken.
_PACKAGE = "tilelang_dsl"
_USE_NATIVE = """
import vpto_native
from vpto_native.pipeline import parse, render
render(parse("func.func @f(%v: !pto.vreg<64xf32>) { return }"))
print(vpto_native.__path__[0])
"""
_FIND_PACKAGE = "import sys, importlib.util as u; s = u.find_spec(sys.argv[1]); print(s and s.origin or '')"

# A state, such as "ok" or "broken", and its explanation.
_Status = tuple[str, str]


def configure(parser: argparse.ArgumentParser) -> None:
    # None of our packages is imported before it is checked, since any of them may be broken.
    parser.add_argument("--ptoas", metavar="PATH", help="the ptoas to examine, in place of the one that `build` finds")
    parser.add_argument("--python", metavar="PATH", help="the interpreter to examine for `ptodsl`, as for --execute")


def run(options: argparse.Namespace) -> int:
    examine = cache(lambda: _examine_ptoas(options))
    checks: dict[str, Callable[[], _Status]] = {
        "vpto-lsp": lambda: ("ok", f"{version()}, on Python {platform.python_version()} ({sys.executable})"),
        _PACKAGE: _package,
        "native module": _native,
        "ptoas": lambda: _ptoas(examine),
        "CANN": _cann,
        "tile ops": lambda: _package_for_ptoas(examine),
        "ptodsl": lambda: _ptodsl(options),
    }
    broken = False
    for subject, check in checks.items():
        try:
            state, text = check()
        except Exception as error:
            state, text = "unknown" if broken else "broken", f"cannot be examined: {error}"
        broken |= state == "broken"
        print(f"{subject:<15}{state:<9}{text}", flush=True)
    return 2 if broken else 0


def _package() -> _Status:
    folder = _package_folder(_PACKAGE, sys.executable, "-P")
    if folder is None:
        return "broken", "cannot be imported; install vpto-lsp again"
    if not _is_ours(folder):
        # Our package is installed beside the front end, so another distribution in that place has replaced it.
        frontend = _package_folder("vpto_frontend", sys.executable, "-P")
        if frontend and frontend.parent.samefile(folder.parent):
            return "broken", f"another package has overwritten ours in {folder}; remove it and install ours again"
        return "broken", f"the one in {folder} shadows ours; take it off PYTHONPATH, or uninstall it"
    if (local := Path.cwd() / _PACKAGE) != folder and (local / "__init__.py").exists():
        return "note", f"ours is in {folder}, but {local} shadows it for scripts in this folder"
    return "ok", f"ours, in {folder}"


def _is_ours(folder: Path) -> bool:
    """Read the package's `__distribution__` from its source, since importing a foreign package would run its code."""
    with suppress(OSError, SyntaxError, ValueError):
        for statement in ast.parse((folder / "__init__.py").read_bytes()).body:
            match statement:
                case ast.Assign([ast.Name("__distribution__")], ast.Constant(name)):
                    return name == "vpto-lsp"
    return False


def _native() -> _Status:
    """Load the native module in a subprocess, since one that was built for another machine may abort."""
    done = _python(sys.executable, "-P", "-c", _USE_NATIVE)
    if done.returncode != 0:
        reason = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        return "broken", f"{reason}; install vpto-lsp again"
    return "ok", f"reads and prints VPTO, in {done.stdout.strip()}"


def _ptoas(examine: Callable[[], Installation]) -> _Status:
    from vpto_frontend.targets import TargetError

    try:
        found = examine()
    except TargetError as error:
        return "missing", str(error)
    text = f"{found.description}, with the profile for {found.profile}"
    return ("note", f"{text}: {found.note}") if found.note else ("ok", text)


def _examine_ptoas(options: argparse.Namespace) -> Installation:
    from vpto_lowering.targets.ptoas import examine
    from vpto_lsp.cli.targets import probe_options

    return examine(probe_options(options, "llvm"))


def _cann() -> _Status:
    from vpto_frontend.targets import TargetError
    from vpto_lowering.targets.ptoas import describe_cann

    try:
        return "ok", describe_cann()
    except TargetError as error:
        return "missing", str(error)


def _package_for_ptoas(examine: Callable[[], Installation]) -> _Status:
    from vpto_frontend.targets import TargetError
    from vpto_native.profiles import OLDEST

    try:
        profile = examine().profile
    except TargetError:
        profile = None
    if profile and "no-tilelang" in profile.changes:
        return "ok", f"this ptoas expands them by itself, and does not use {_PACKAGE}"
    python = shutil.which("python3")
    folder = _package_folder(_PACKAGE, python) if python else None
    subject = f"ptoas {profile or OLDEST} expands them with {python or 'python3'}, which"
    if folder is None:
        return "note", f"{subject} has no {_PACKAGE}; put {Path(sys.executable).parent} first on PATH"
    if not _is_ours(folder):
        return "note", f"{subject} finds another {_PACKAGE}, in {folder}"
    # With no ptoas to examine, the one that the user installs may reject this flag.
    return "ok", f"{subject} finds ours" + (f"; pass it --tilelang-pkg-path={folder.parent}" if profile else "")


def _ptodsl(options: argparse.Namespace) -> _Status:
    from vpto_lowering.ptodsl.interpreter import find_python
    from vpto_lowering.ptodsl.model import ToolchainError
    from vpto_lowering.ptodsl.tracing.tracer import Tracer
    from vpto_lsp.cli.targets import probe_options

    try:
        python = options.python or find_python(probe_options(options, "vpto").ptoas)
        # The file's folder comes first on the import path, so it must be empty.
        with Tracer(python) as tracer, tempfile.TemporaryDirectory(prefix="vpto-") as folder:
            tracer.trace(str(Path(folder, "empty.py")), "")
    except ToolchainError as error:
        return "missing", str(error)
    return "ok", f"--execute traces PTODSL files with {python}"


def _package_folder(name: str, *python: str) -> Path | None:
    origin = _python(*python, "-c", _FIND_PACKAGE, name).stdout.strip()
    return Path(origin).parent if origin else None


def _python(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )

"""`vpto-lsp doctor`: the state of this installation. Status 2 means that it is broken; ptoas and CANN are optional."""

from __future__ import annotations

import argparse
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from vpto_lsp.cli import version

_SECONDS = 30.0
_PACKAGE = "tilelang_dsl"
# Upstream's package has no module of this name.
_OUR_MARK = "_exports.py"
_USE_NATIVE = """
import vpto_native
from vpto_native.pipeline import parse, render
render(parse("func.func @f(%v: !pto.vreg<64xf32>) { return }"))
print(vpto_native.__path__[0])
"""
_FIND_PACKAGE = f"import importlib.util as u; s = u.find_spec({_PACKAGE!r}); print(s and s.origin or '')"


class _Finding(Exception):
    def __init__(self, state: str, text: str) -> None:
        super().__init__(text)
        self.state = state


def configure(parser: argparse.ArgumentParser) -> None:
    # Nothing of ours is imported before it is examined, since any of it may be what is broken.
    parser.add_argument("--ptoas", metavar="PATH", help="the ptoas to examine, in place of the one that `build` finds")


def run(options: argparse.Namespace) -> int:
    checks: dict[str, Callable[[], str]] = {
        "vpto-lsp": lambda: f"{version()}, on Python {platform.python_version()} ({sys.executable})",
        _PACKAGE: _language,
        "native module": _native,
        "ptoas": lambda: _ptoas(options),
        "CANN": _cann,
        "tile ops": _language_behind_ptoas,
    }
    broken = False
    for subject, check in checks.items():
        try:
            state, text = "ok", check()
        except _Finding as finding:
            state, text = finding.state, str(finding)
        except Exception as error:
            state, text = "unknown" if broken else "broken", f"cannot be examined: {error}"
        broken |= state == "broken"
        print(f"{subject:<15}{state:<9}{text}", flush=True)
    return 2 if broken else 0


def _language() -> str:
    folder = _package_folder(sys.executable, "-P")
    if folder is None:
        raise _Finding("broken", "cannot be imported; install vpto-lsp again")
    if not (folder / _OUR_MARK).exists():
        raise _Finding("broken", f"the one in {folder} shadows ours; take it off PYTHONPATH, or uninstall it")
    # Two distributions may also have been installed into the one folder.
    if f"{_PACKAGE}._exports" not in (folder / "__init__.py").read_text(errors="replace"):
        raise _Finding("broken", f"another package has overwritten ours in {folder}; remove it and install ours again")
    if (local := Path.cwd() / _PACKAGE) != folder and (local / "__init__.py").exists():
        raise _Finding("note", f"ours is in {folder}, but {local} shadows it for scripts in this folder")
    return f"ours, in {folder}"


def _native() -> str:
    """In another process, since a module that does not fit the machine may abort."""
    done = _python(sys.executable, "-P", "-c", _USE_NATIVE)
    if done.returncode != 0:
        reason = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        raise _Finding("broken", f"{reason}; install vpto-lsp again")
    return f"reads and prints VPTO, in {done.stdout.strip()}"


def _ptoas(options: argparse.Namespace) -> str:
    from vpto_lowering.targets.ptoas import describe
    from vpto_lsp.cli.targets import probing

    return _optional(lambda: describe(probing(options, "llvm")))


def _cann() -> str:
    from vpto_lowering.targets.ptoas import describe_cann

    return _optional(describe_cann)


def _optional(describe: Callable[[], str]) -> str:
    from vpto_frontend.targets import TargetError

    try:
        return describe()
    except TargetError as error:
        raise _Finding("missing", str(error)) from None


def _language_behind_ptoas() -> str:
    python = shutil.which("python3")
    folder = _package_folder(python) if python else None
    subject = f"ptoas expands them with {python or 'python3'}, which"
    if folder is None:
        raise _Finding("note", f"{subject} has no {_PACKAGE}; put {Path(sys.executable).parent} first on PATH")
    if not (folder / _OUR_MARK).exists():
        raise _Finding("note", f"{subject} finds another {_PACKAGE}, in {folder}")
    return f"{subject} finds ours; pass it --tilelang-pkg-path={folder.parent}"


def _package_folder(*python: str) -> Path | None:
    origin = _python(*python, "-c", _FIND_PACKAGE).stdout.strip()
    return Path(origin).parent if origin else None


def _python(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SECONDS,
        check=False,
    )

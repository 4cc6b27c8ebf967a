"""ptoas as a target for traced IR. Importing this does not load MLIR."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.ptodsl.compiling.runner import run_ptoas
from vpto_lowering.targets.ptoas import Installation, Ptoas, examine, find_program, fingerprint, unusable_ptoas
from vpto_native.profiles import NEWEST

# ptoas prints the exception from a tile template, and then an error on the op that only says that something failed.
_TEMPLATE_EXCEPTION = re.compile(
    r"^.* raised Python exception:\n\w+: (?P<reason>.*)\n(?:.*\n)*?(?P<prefix>(?:.*?: )?error: ).*", re.MULTILINE
)
_ERROR = re.compile(r"^(?:.*?: )?error: ", re.MULTILINE)
_DRIVER_ERROR = re.compile(r"^Error: ", re.MULTILINE)


class Assembled(NamedTuple):
    # None if ptoas has rejected its input.
    text: str | None
    messages: tuple[Message, ...]


class TracedPtoas(Ptoas):
    """Runs ptoas with the flags of one kernel. `backend` is None to leave the choice to the modules, as ptodsl does."""

    def __init__(self, flags: Sequence[str], backend: str | None = "vpto") -> None:
        super().__init__(_run_and_explain)
        self._flags, self._backend = tuple(flags), backend

    def installation(self, options: Options) -> Installation:
        found = find_ptoas(options)
        emit = [flag for flag in found.flags if not flag.startswith("--pto-") and self._backend == "vpto"]
        backend = [f"--pto-backend={self._backend}"] if self._backend else []
        return found._replace(flags=(*self._flags, *backend, *emit))

    _examine = installation

    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        return self.assemble(vpto, output, options)


def find_ptoas(options: Options) -> Installation:
    """Raises `TargetError` if ptoas is missing, does not run, or is too old for PTODSL."""
    program = find_program(options.ptoas)
    found = _examine(replace(options, ptoas=program), fingerprint(Path(program)))
    # The earlier releases expand tile ops with TileLang DSL's templates.
    if "no-tilelang" not in found.profile.changes:
        name = found.description.partition(" at ")[0]
        raise unusable_ptoas(
            f"{name} at {program} is too old for PTODSL", f"name ptoas {NEWEST} with --ptoas or the settings"
        )
    return found


@lru_cache(maxsize=8)
def _examine(options: Options, _build: str) -> Installation:
    return examine(options, run_ptoas)


@lru_cache(maxsize=256)
def assemble(text: str, flags: tuple[str, ...], backend: str, found: Installation, options: Options) -> Assembled:
    """Return ptoas's text output. A text that has not changed is not compiled again. Raises `TargetError`."""
    try:
        with tempfile.TemporaryDirectory(prefix="vpto-", ignore_cleanup_errors=True) as scratch:
            output = Path(scratch, "output").absolute()
            warnings = TracedPtoas(flags, backend).assemble(text, output, replace(options, ptoas=found.program))
            return Assembled(output.read_text(encoding="utf-8", errors="replace").rstrip() + "\n", tuple(warnings))
    except Refused as refusal:
        return Assembled(None, refusal.messages)
    except OSError as error:
        raise TargetError(f"cannot get the output of ptoas: {error.strerror} ({error.filename})") from None


def _run_and_explain(arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]:
    """Rewrite the log so that each reason for rejecting a kernel is an error in MLIR's format."""
    status, log = run_ptoas(arguments, options, folder)
    log = _TEMPLATE_EXCEPTION.sub(r"\g<prefix>\g<reason>", log)
    # In an object build, the driver's errors are about CANN.
    if status and options.emit == "vpto" and not _ERROR.search(log):
        log = _DRIVER_ERROR.sub("error: ", log, count=1)
    return status, log

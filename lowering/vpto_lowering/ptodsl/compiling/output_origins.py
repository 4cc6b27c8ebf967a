"""Finds the Python origin of each line of ptoas's output, by compiling a marked copy. See `targets.markers`."""

import json
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vpto_frontend.dialect import INSTRUCTIONS
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.messages import origin_of
from vpto_lowering.ptodsl.compiling.runner import run_script
from vpto_lowering.ptodsl.compiling.target import assemble
from vpto_lowering.ptodsl.compiling.units import Unit, compile_flags
from vpto_lowering.ptodsl.interpreter import entry_point_python
from vpto_lowering.ptodsl.jobs import SCRIPTS
from vpto_lowering.ptodsl.model import Listing, TracedKernel
from vpto_lowering.targets.markers import match_lines
from vpto_lowering.targets.process import which
from vpto_lowering.targets.ptoas import Installation
from vpto_lowering.targets.ptoas_ops import is_expanded

_KEPT = json.dumps([f"pto.{name}" for name in INSTRUCTIONS if not is_expanded(f"pto.{name}")])
_match_lines = lru_cache(maxsize=128)(match_lines)


def compile_marked(traced: TracedKernel, unit: Unit, found: Installation, options: Options) -> str:
    """Return ptoas's output for the unit with markers, or an empty text if there is none."""
    python = entry_point_python(found.program) or which(traced.python)
    if python is None:
        return ""
    # If ptoas rejects a marker that is an op, the attributes still locate the ops that it keeps.
    with suppress(TargetError, OSError):
        for kept in (_KEPT, "null"):
            marked = _add_markers(unit.text, kept, python, found, options)
            if marked and (output := assemble(marked, compile_flags(traced), "vpto", found, options).text):
                return output
    return ""


def locate_output(traced: TracedKernel, unit: Unit, output: str, marked: str) -> Listing:
    """A line whose origin is unknown gets the kernel's name."""
    lines = _match_lines(output, marked)[: output.count("\n")]
    origins = {
        marks: tuple(span for mark in marks for span in origin_of(mark, traced, unit)) or (traced.name_span,)
        for marks in set(lines)
    }
    return Listing(output, tuple(origins[marks] for marks in lines))


@lru_cache(maxsize=128)
def _add_markers(text: str, kept: str, python: str, _build: Installation, options: Options) -> str:
    """This needs ptoas's own bindings, since only they can parse the text. `_build` is part of the cache's key."""
    with tempfile.TemporaryDirectory(prefix="vpto-", ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, "marked.pto").absolute()
        path.write_text(text, encoding="utf-8")
        arguments = [str(SCRIPTS / "add_markers.py"), str(path), kept]
        status, _ = run_script(python, arguments, options, path.parent)
        return "" if status else path.read_text(encoding="utf-8")

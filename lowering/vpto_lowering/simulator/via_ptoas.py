"""Compiles a lowered kernel with the user's ptoas, so that the simulator can run what ptoas emits."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.simulator.modules import UNKNOWN_SPAN, Executable, LoweringFailed, find_kernel, parameter_types
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.ptoas_locations import add_markers, restore_locations
from vpto_lowering.simulator.ptoas_output import decode_output
from vpto_lowering.simulator.reports import call_notes
from vpto_lowering.targets.markers import match_lines
from vpto_lowering.targets.ptoas import Installation, Ptoas
from vpto_native import ir, pipeline
from vpto_native.profiles import SUPPORTED

_PTOAS = Ptoas()


def compile_with_ptoas(executable: Executable, program: str | None) -> Executable:
    """Return the kernel as `ptoas --emit-vpto` prints it, with the same arguments and source locations.

    `program` is found as for a build. Raises `LoweringFailed` if ptoas rejects the kernel, and `TargetError` if ptoas
    does not run, or if we cannot read its output.
    """
    if len(executable.sources) > 1:
        raise ArgumentError("a kernel with a function for each kind of core must take pointers to go through ptoas")
    found = _PTOAS.installation(Options("vpto", program and os.fspath(program)))
    output, first = _emit(executable.modules[-1], found), executable.functions[0]
    try:
        functions = find_kernel(output, first.attributes["sym_name"].value)
    except ArgumentError as error:
        raise _cannot_run(found, str(error)) from None
    if list(map(str, parameter_types(functions[0]))) != list(map(str, parameter_types(first))):
        raise _cannot_run(found, "it has changed the kernel's parameters")
    return executable._replace(kernel=decode_output(*functions, profile=found.profile))


def _emit(lowered: ir.Module, found: Installation) -> ir.Module:
    module = pipeline.clone(lowered)
    try:
        pipeline.export(module, found.profile)
    except ir.MLIRError as error:
        errors = error.error_diagnostics
        raise LoweringFailed([_error(each.message, pipeline.source_ranges(each.location)) for each in errors]) from None
    exported = pipeline.render(module)
    locations = add_markers(module)
    try:
        plain, marked = _assemble_both(found, exported.text, pipeline.render(module).text)
    except Refused as refusal:
        fallback = pipeline.source_ranges(lowered.body.operations[0].location)
        messages = (each for each in refusal.messages if each.severity == "error")
        raise LoweringFailed([_locate(each, exported, fallback) for each in messages]) from None
    output = _parse(plain, found)
    restore_locations(output, match_lines(plain, marked or ""), locations)
    return output


@lru_cache(maxsize=16)
def _assemble_both(found: Installation, plain: str, marked: str) -> tuple[str, str | None]:
    """Markers change what ptoas optimises, so their output gives only the locations. A run can do without those."""
    options = Options("vpto", found.program)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(_assemble, marked, options)
        try:
            first = _assemble(plain, options)
            return first, None if second.exception() else second.result()
        finally:
            options.cancelled.set()


def _assemble(text: str, options: Options) -> str:
    try:
        with tempfile.TemporaryDirectory(prefix="vpto-", ignore_cleanup_errors=True) as scratch:
            output = Path(scratch, "output.mlir").absolute()
            _PTOAS.assemble(text, output, options)
            return output.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise TargetError(f"cannot get the output of ptoas: {error.strerror} ({error.filename})") from None


def _parse(text: str, found: Installation) -> ir.Module:
    try:
        return pipeline.parse(text, "<ptoas>")
    except pipeline.UnknownOpError as error:
        reason = f"`{error.op}` is not simulated"
    except pipeline.ParseError as error:
        reason = error.diagnostics[0].message
    raise _cannot_run(found, reason)


def _cannot_run(found: Installation, reason: str) -> TargetError:
    name, working = found.description.partition(" at ")[0], " and ".join(map(str, SUPPORTED))
    return TargetError(f"cannot run the output of {name} at {found.program}: {reason}; {working} are supported")


def _locate(message: Message, exported: pipeline.Printed, fallback: tuple[pipeline.SourceRange, ...]) -> Diagnostic:
    line = message.line or 0
    ranges = exported.lines[line - 1] if 0 < line <= len(exported.lines) else ()
    return _error(message.text, ranges or fallback)


def _error(text: str, ranges: tuple[pipeline.SourceRange, ...]) -> Diagnostic:
    span, *calls = [Span(*each) for each in ranges] or [UNKNOWN_SPAN]
    return Diagnostic("target-message", f"ptoas: {text}", span, "error", call_notes(calls))

"""Runs the simulation of `vpto-lsp run`."""

import argparse
import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import Instance, InstanceError, read_instance, write_instance
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.search import format_instance
from vpto_frontend.targets import TargetError
from vpto_lowering import simulator
from vpto_lowering.simulator import ArgumentError, Options, Run
from vpto_lsp.cli import CommandError, InputError, text
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.kernel_options import KernelInstance, compile_kernel, print_diagnostics, select_one_kernel
from vpto_lsp.cli.outputs import STDOUT, protect_source, write_file, write_stdout
from vpto_lsp.cli.snippets import DiagnosticWithSource
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.ir_files import read_lines
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import narrow_to_headers
from vpto_lsp.workspace.settings import SettingsCache
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic, Location, Range, RelatedLocation
from vpto_native.pipeline import ParseError, UnknownOpError

_Arrays = Mapping[str, object]


def simulate(options: argparse.Namespace, *, is_ir: bool) -> int:
    path = existing_path(options.file)
    if options.output:
        protect_source(Path(options.output), path)
    given = {name: getattr(options, name) for name in simulator.SETTINGS}
    if options.via_ptoas and not options.ptoas:
        given["ptoas"] = require_valid(SettingsCache().of_folder(Path(path).parent)).ptoas
    try:
        settings = Options(**{name: value for name, value in given.items() if value is not None})
        arrays = simulator.read_arrays(Path(options.input)) if options.input else {}
        run, diagnostics = (_run_ir if is_ir else _run_kernel)(options, arrays, settings)
    except (ArgumentError, TargetError) as error:
        raise CommandError(text.printable(str(error))) from None
    except OSError as error:
        raise CommandError(f"cannot read {error.filename}: {error.strerror}") from None
    if trials := run.coverage.describe_trials():
        for line in ("Other sizes:", *(f"  {each}" for each in trials)):
            text.log(line)
    if any(found.code == "not-simulated" for found in run.errors):
        return 2
    if not run.finished or any(diagnostic.severity == "error" for diagnostic in diagnostics):
        return 1
    _write_output(run, options.output)
    return 0


def _run_kernel(options: argparse.Namespace, arrays: _Arrays, settings: Options) -> tuple[Run, list[FileDiagnostic]]:
    workspace, kernel = select_one_kernel(options)
    settings = replace(settings, line_of=partial(_line_in_file, workspace))
    if arrays:
        run, compilation = _run_on_arrays(options, workspace, kernel, arrays, settings)
    else:
        compilation = compile_kernel(workspace, kernel, options.instance).compilation
        run = simulator.run_kernel(compilation.semantic, arrays, settings)
    _show_printed(run, options)
    found = narrow_to_headers([*run.diagnostics, *run.coverage.diagnostics], compilation.semantic)
    diagnostics = list(filter(None, map(workspace.resolve, found)))
    print_diagnostics(diagnostics, workspace)
    text.log(f"`{kernel.name}`, as {format_instance(compilation.instance)}, {run.summary}.")
    return run, diagnostics


def _show_printed(run: Run, options: argparse.Namespace) -> None:
    """The kernel's output goes to stdout, unless the arrays do."""
    for line in run.output:
        print(line, file=sys.stderr if options.output == STDOUT else sys.stdout, flush=True)


def _line_in_file(workspace: Workspace, span: Span) -> int:
    location = workspace.locate(span)
    return location.range.start.line + 1 if location else span.line


def _run_on_arrays(
    options: argparse.Namespace, workspace: Workspace, kernel: Kernel, arrays: _Arrays, settings: Options
) -> tuple[Run, Compilation]:
    stated = options.instance or next(iter(kernel.pins), "{}")
    tried: list[KernelInstance] = []

    def analyse(instance: Instance) -> SemanticKernel:
        tried.append(compile_kernel(workspace, kernel, json.dumps(write_instance(instance))))
        return tried[-1].compilation.semantic

    try:
        pinned, guess = read_instance(kernel.definition, stated), kernel.compile(stated).instance
        run = simulator.fit_and_run(kernel.definition, pinned, arrays, settings, analyse, guess)
    except InstanceError as error:
        raise CommandError(text.printable(f"{options.input}: {error}")) from None
    return run, tried[-1].compilation


def _run_ir(options: argparse.Namespace, arrays: _Arrays, settings: Options) -> tuple[Run, list[FileDiagnostic]]:
    if options.instance:
        raise CommandError("--instance is for a kernel in Python; a file of VPTO is one instance already")
    path = existing_path(options.file)
    lines = read_lines(path)
    try:
        run = simulator.run_module("\n".join(lines), arrays, settings, entry=options.kernel)
    except UnknownOpError as error:
        line = simulator.translate(error.diagnostics[0]).span.line
        raise CommandError(text.printable(f"{options.file}:{line}: `{error.op}` is not simulated")) from None
    except ParseError as error:
        _report_in_ir(map(simulator.translate, error.diagnostics), path, lines)
        raise InputError from None
    _show_printed(run, options)
    diagnostics = _report_in_ir([*run.diagnostics, *run.coverage.diagnostics], path, lines)
    if run.drawn or run.coverage.trials:
        text.log(f"The kernel {run.summary}.")
    return run, diagnostics


def _report_in_ir(diagnostics: Iterable[Diagnostic], path: str, lines: list[str]) -> list[FileDiagnostic]:
    def locate(span: Span) -> Location:
        """Return the location from the start of an op to the end of its line."""
        line = min(max(span.line, 1), len(lines)) - 1
        return Location(path, Range.of(line, max(span.column - 1, 0), line, len(lines[line].rstrip())))

    resolved = []
    for found in diagnostics:
        notes = tuple(RelatedLocation(message, locate(span)) for message, span in found.related)
        diagnostic = FileDiagnostic(locate(found.span), found.severity, found.code, found.message, notes)
        locations = (diagnostic.location, *(note.location for note in notes))
        shown = {(path, line): lines[line] for line in (location.range.start.line for location in locations)}
        text.print_report(DiagnosticWithSource(diagnostic, shown))
        resolved.append(diagnostic)
    return resolved


def _write_output(run: Run, output: str | None) -> None:
    if output is None:
        for name, array in run.arrays.items():
            print(f"{name}: {array.dtype} {array.shape}\n{array}")
    elif output == STDOUT:
        write_stdout(simulator.pack_arrays(run.arrays))
    else:
        write_file(Path(output), simulator.pack_arrays(run.arrays))

"""`vpto-lsp run`: a kernel, or a file of VPTO, on the simulator."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vpto_lsp.cli import Failure, Rejected, choice, text
from vpto_lsp.cli.check import positive
from vpto_lsp.cli.excerpts import Report
from vpto_lsp.cli.files import existing
from vpto_lsp.workspace.values import Location, Note, Problem, Range

if TYPE_CHECKING:
    from tilelang_dsl._diagnostics.model import Diagnostic, Span
    from vpto_lowering.simulator import Options, Run
    from vpto_lowering.simulator.formats import Array
    from vpto_lsp.workspace.kernels import Kernel

_IR_SUFFIXES = (".pto", ".mlir")


def configure(parser: argparse.ArgumentParser) -> None:
    choice.configure(parser)
    add = parser.add_argument
    add("--input", metavar="IN.npz", help="arrays named after the parameters; scalars are 0-d arrays")
    add("-o", "--output", metavar="OUT.npz", help="for every tile, view and pointer; by default they are printed")
    add("--blocks", type=positive, metavar="N", help="how many blocks run the kernel; default: 1")
    add("--seed", type=int, metavar="N", help="for the inputs that are left out; default: 0")
    add("--step-limit", type=positive, metavar="N", help="stop after this many ops")
    add("--check-finite", action="store_true", help="report the first NaN or infinity")


def run(options: argparse.Namespace) -> int:
    from vpto_lowering.simulator import ArgumentError, Options
    from vpto_lowering.simulator.files import read_arrays

    path = Path(existing(options.file))
    if options.output and Path(options.output).exists() and path.samefile(options.output):
        raise Failure(f"-o {options.output} would overwrite the source")
    given = {name: getattr(options, name) for name in ("blocks", "seed", "step_limit", "check_finite")}
    try:
        settings = Options(**{name: value for name, value in given.items() if value is not None})
        arrays = read_arrays(Path(options.input)) if options.input else {}
        outcome, problems = (_run_ir if path.suffix in _IR_SUFFIXES else _run_kernel)(options, arrays, settings)
    except ArgumentError as error:
        raise Failure(text.printable(str(error))) from None
    except OSError as error:
        raise Failure(f"cannot read {error.filename}: {error.strerror}") from None
    if any(found.code == "not-simulated" for found in outcome.errors):
        return 2
    if not outcome.finished or any(problem.severity == "error" for problem in problems):
        return 1
    _deliver(outcome, options.output)
    return 0


def _run_kernel(options: argparse.Namespace, arrays: dict[str, Array], settings: Options) -> tuple[Run, list[Problem]]:
    from tilelang_dsl._declarations.constraints import check_constraints
    from tilelang_dsl._declarations.instances import InstanceError, read_instance, write_instance
    from vpto_lowering.simulator import run_kernel
    from vpto_lowering.simulator.instances import instance_for

    def instance_of(kernel: Kernel) -> str:
        stated = options.instance or next(iter(kernel.pins), "{}")
        guess = kernel.compile(stated).instance
        pinned = read_instance(kernel.definition, stated)
        instance = instance_for(kernel.definition, pinned, arrays, guess)
        if check_constraints(kernel.definition, instance, partial=True).outcome == "failed":
            # The tiles that were left out cannot be like those given, so they are guessed.
            tiles = {name: tile for name, tile in instance.tiles.items() if name in arrays or name in pinned.tiles}
            instance = replace(instance, tiles=tiles)
        return json.dumps(write_instance(instance))

    try:
        workspace, kernel, compilation = choice.one(options, instance_of if arrays else None)
    except InstanceError as error:
        raise Failure(text.printable(f"{options.input}: {error}")) from None
    outcome = run_kernel(compilation.semantic, arrays, settings)
    problems = list(filter(None, map(workspace.resolve, outcome.diagnostics)))
    choice.print_problems(problems, workspace)
    summary = f"`{kernel.name}`, as {kernel.label(compilation.instance)}, {outcome.summary}."
    print(text.printable(summary), file=sys.stderr)
    return outcome, problems


def _run_ir(options: argparse.Namespace, arrays: dict[str, Array], settings: Options) -> tuple[Run, list[Problem]]:
    from vpto_lowering.simulator import run_module
    from vpto_lowering.simulator.running import translate
    from vpto_native.pipeline import ParseError, UnknownOpError

    if options.instance:
        raise Failure("--instance is for a kernel in Python; a file of VPTO is one instance already")
    path = existing(options.file)
    source = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    lines = source.split("\n")

    def locate(span: Span) -> Location:
        """From the start of an op to the end of its line."""
        line = min(max(span.line, 1), len(lines)) - 1
        return Location(path, Range.of(line, max(span.column - 1, 0), line, len(lines[line].rstrip())))

    def report(diagnostics: list[Diagnostic]) -> list[Problem]:
        problems = [
            Problem(locate(span), severity, code, message, tuple(Note(note, locate(place)) for note, place in related))
            for code, message, span, severity, related, _ in diagnostics
        ]
        for problem in problems:
            places = (problem.location, *(note.location for note in problem.related))
            shown = {(path, line): lines[line] for line in (place.range.start.line for place in places)}
            print(text.render(Report(problem, shown), colour=text.wants_colour(sys.stderr)), file=sys.stderr)
        return problems

    try:
        outcome = run_module(source, arrays, settings, entry=options.kernel)
    except UnknownOpError as error:
        line = translate(error.diagnostics[0]).span.line
        raise Failure(text.printable(f"{options.file}:{line}: `{error.op}` is not simulated")) from None
    except ParseError as error:
        report(list(map(translate, error.diagnostics)))
        raise Rejected from None
    return outcome, report(outcome.diagnostics)


def _deliver(outcome: Run, output: str | None) -> None:
    from vpto_lowering.simulator.files import pack_arrays
    from vpto_lowering.targets.files import write_whole

    if output is None:
        for name, array in outcome.arrays.items():
            print(f"{name}: {array.dtype} {array.shape}\n{array}")
        return
    try:
        write_whole(Path(output), pack_arrays(outcome.arrays))
    except OSError as error:
        raise Failure(f"cannot write {output}: {error.strerror}") from None

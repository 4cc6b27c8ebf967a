"""Runs the simulation of `vpto-lsp run` and `vpto-lsp profile`, and writes its results."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering import simulator
from vpto_lowering.simulator import ArgumentError, Comparison, Run
from vpto_lowering.simulator.comparison import WRONG_OUTPUT, check_array_names
from vpto_lowering.simulator.printing import Subscript, format_slice
from vpto_lsp.cli import CommandError, InputError, text
from vpto_lsp.cli.execute import is_executed
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.kernel_options import print_diagnostics, select_one_kernel
from vpto_lsp.cli.outputs import STDOUT, protect_source, write_file, write_stdout
from vpto_lsp.cli.snippets import DiagnosticWithSource
from vpto_lsp.workspace.comments import Directive
from vpto_lsp.workspace.ir_files import is_ir_file, read_lines
from vpto_lsp.workspace.runs import KernelRun, RunConfig, RunError, exit_status, run_configured, run_text, with_comment
from vpto_lsp.workspace.settings import SettingsCache
from vpto_lsp.workspace.values import FileDiagnostic, Location, Range, RelatedLocation, Sources
from vpto_native.pipeline import ParseError, UnknownOpError


class CommandRun(NamedTuple):
    run: Run
    config: RunConfig
    comparison: Comparison | None
    diagnostics: list[FileDiagnostic]
    locate: Callable[[Span], Location | None]

    @property
    def status(self) -> int:
        return exit_status(self.run, self.diagnostics)


class _Comment(NamedTuple):
    """A kernel's `# vpto: run` comment."""

    directives: list[Directive]
    apply: Callable[..., RunConfig]


def simulate(options: argparse.Namespace) -> int:
    done = run_from_options(options)
    write_results(done, options, print_all=True)
    return done.status


def run_from_options(options: argparse.Namespace, **settings: Any) -> CommandRun:
    """Run as the flags say, with these further fields of `Options`, and print the diagnostics."""
    path = existing_path(options.file)
    if options.output:
        protect_source(Path(options.output), path)
    settings = {name: getattr(options, name, None) for name in simulator.SETTINGS} | settings
    if options.via_ptoas and not options.ptoas:
        settings["ptoas"] = require_valid(SettingsCache().of_folder(Path(path).parent)).ptoas
    if _subscripts(options):
        settings["replayable"] = True
    flags = RunConfig(
        instance=options.instance,
        input=Path(options.input) if options.input else None,
        scalars=dict(options.scalar),
        blocks=options.blocks,
        expected=Path(options.expected) if options.expected else None,
        rtol=options.rtol,
        atol=options.atol,
        seed=options.seed,
    )
    try:
        run = _run_ptodsl if is_executed(options.file, options) else _run_ir if is_ir_file(path) else _run_tilelang
        done = run(options, flags, settings)
    except RunError as error:
        raise CommandError(str(error)) from None
    if not done.run.profile and (trials := done.run.coverage.describe_trials()):
        for line in ("Other sizes:", *(f"  {each}" for each in trials)):
            text.log(line)
    return done


def write_results(done: CommandRun, options: argparse.Namespace, *, print_all: bool = False) -> None:
    """Write the arrays for `-o` and `--print`, or else print them all if `print_all`. Then sum up the comparison."""
    run, subscripts = done.run, _subscripts(options)
    # Wrong numbers are worth a look, but after any other error the arrays are not the kernel's result.
    if run.finished and all(each.severity != "error" or each.code == WRONG_OUTPUT for each in done.diagnostics):
        if options.output == STDOUT:
            write_stdout(simulator.pack_arrays(run.arrays))
        elif options.output is not None:
            write_file(Path(options.output), simulator.pack_arrays(run.arrays))
        elif print_all and not subscripts:
            for name, array in run.arrays.items():
                print(f"{name}: {array.dtype} {array.shape}\n{array}")
    if subscripts and run.replay:
        grids = simulator.grids_of(run, done.comparison)
        with _blaming_print():
            check_array_names([each.name for each in subscripts], grids)
            slices = [format_slice(grids[each.name], each) for each in subscripts]
        _text_stream(options).writelines(f"{text.printable(line)}\n" for lines in slices for line in lines)
    if expected := done.config.expected:
        sys.stdout.flush()
        summary = done.comparison.summary if done.comparison else "nothing was compared, since the run stopped"
        text.log(f"Against {_short(expected)}: {summary}.")


def _subscripts(options: argparse.Namespace) -> list[Subscript]:
    with _blaming_print():
        return list(map(Subscript.parse, options.print))


@contextmanager
def _blaming_print() -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise CommandError(f"--print: {error}") from None


def _run_tilelang(options: argparse.Namespace, flags: RunConfig, settings: Mapping[str, Any]) -> CommandRun:
    workspace, kernel = select_one_kernel(options)
    comment = _Comment(workspace.run_comments(kernel), partial(with_comment, workspace, kernel))
    run = partial(run_configured, workspace, kernel, settings=settings)
    return _run_kernel(options, flags, workspace, f"`{kernel.name}`, as", comment, run)


def _run_ptodsl(options: argparse.Namespace, flags: RunConfig, settings: Mapping[str, Any]) -> CommandRun:
    from vpto_lsp.cli.ptodsl import open_toolchain
    from vpto_lsp.workspace.ptodsl import runs

    with open_toolchain(options) as toolchain:
        file, [kernel] = toolchain.select(options.file, single=True, for_run=not options.no_run_comment)
        compiled = toolchain.compile(file, kernel, checks=False)
    comment = _Comment(file.run_comments(kernel), partial(runs.with_comment, file, kernel))
    # The kernel has been through ptoas already.
    run = partial(runs.run_kernel, file, compiled, settings={**settings, "via_ptoas": None, "ptoas": None})
    return _run_kernel(options, flags, file, f"`{kernel.name}`, with", comment, run)


def _run_kernel(
    options: argparse.Namespace,
    flags: RunConfig,
    sources: Sources,
    introduction: str,
    comment: _Comment,
    run: Callable[[RunConfig], KernelRun],
) -> CommandRun:
    try:
        config = flags if options.no_run_comment else comment.apply(flags, compare=not options.no_expected)
        if taken := ", ".join(_differences(config, flags)):
            text.log(f"From the comment on line {comment.directives[0].line + 1}: {taken}.")
        _check_comparison(options, config)
        result = run(config)
    except RunError as error:
        if not error.diagnostics:
            raise
        print_diagnostics(error.diagnostics, sources)
        text.log(f"vpto-lsp: {error}")
        raise InputError from None
    _show_printed(result.run, options)
    print_diagnostics(result.diagnostics, sources)
    text.log(f"{introduction} {result.instance}, {result.run.summary}.")
    return CommandRun(result.run, config, result.comparison, result.diagnostics, sources.locate)


def _differences(config: RunConfig, flags: RunConfig) -> Iterator[str]:
    """Describe the keys that the flags did not set."""
    for key, value in vars(replace(config, scalars={})).items():
        if key == "scalars":
            yield from (f"{name} = {it}" for name, it in config.scalars.items() if name not in flags.scalars)
        elif value is not None and getattr(flags, key) is None:
            yield "the instance" if key == "instance" else f"{key} {_short(value) if key in config.files else value}"


def _check_comparison(options: argparse.Namespace, config: RunConfig) -> None:
    if config.expected is None:
        if not options.no_expected and (options.rtol, options.atol) != (None, None):
            raise CommandError("--rtol and --atol need --expected, or `expected` in the `# vpto: run` comment")
    elif options.output and config.expected.exists():
        protect_source(Path(options.output), str(config.expected), what="the expected arrays; pass --no-expected")


def _short(path: Path) -> str:
    return text.short_path(str(path))


def _text_stream(options: argparse.Namespace) -> TextIO:
    """Text goes to stdout, unless the .npz file does."""
    return sys.stderr if options.output == STDOUT else sys.stdout


def _show_printed(run: Run, options: argparse.Namespace) -> None:
    for line in run.output:
        print(line, file=_text_stream(options), flush=True)


def _run_ir(options: argparse.Namespace, config: RunConfig, settings: Mapping[str, Any]) -> CommandRun:
    if options.instance:
        raise CommandError("--instance is for a kernel in Python; a file of VPTO is one instance already")
    _check_comparison(options, config)
    path = existing_path(options.file)
    try:
        lines = read_lines(path)
    except OSError as error:
        raise CommandError(f"cannot read {error.filename}: {error.strerror}") from None
    try:
        run, comparison = run_text("\n".join(lines), options.kernel, config, settings)
    except UnknownOpError as error:
        line = simulator.translate(error.diagnostics[0]).span.line
        raise CommandError(f"{options.file}:{line}: `{error.op}` is not simulated") from None
    except ParseError as error:
        _report_in_ir(map(simulator.translate, error.diagnostics), path, lines)
        raise InputError from None
    _show_printed(run, options)
    found = [*run.diagnostics, *(comparison.diagnostics if comparison else ()), *run.coverage.diagnostics]
    diagnostics = _report_in_ir(found, path, lines)
    if run.drawn or run.coverage.trials:
        text.log(f"The kernel {run.summary}.")
    return CommandRun(run, config, comparison, diagnostics, partial(_locate_in_ir, path, lines))


def _locate_in_ir(path: str, lines: list[str], span: Span) -> Location:
    """Return the location from the start of an op to the end of its line."""
    line = min(max(span.line, 1), len(lines)) - 1
    return Location(path, Range.of(line, max(span.column - 1, 0), line, len(lines[line].rstrip())))


def _report_in_ir(diagnostics: Iterable[Diagnostic], path: str, lines: list[str]) -> list[FileDiagnostic]:
    locate, resolved = partial(_locate_in_ir, path, lines), []
    for found in diagnostics:
        notes = tuple(RelatedLocation(message, locate(span)) for message, span in found.related)
        diagnostic = FileDiagnostic(locate(found.span), found.severity, found.code, found.message, notes)
        locations = (diagnostic.location, *(note.location for note in notes))
        shown = {(path, line): lines[line] for line in (location.range.start.line for location in locations)}
        text.print_report(DiagnosticWithSource(diagnostic, shown))
        resolved.append(diagnostic)
    return resolved

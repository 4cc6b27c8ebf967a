"""Runs a workspace's kernel with a `RunConfig`, for `run`, `profile`, `debug` and the editor.

Importing this loads NumPy and MLIR. `run_config` has the configuration alone.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import Instance, InstanceError, read_instance, write_instance
from vpto_frontend.diagnostics import Advice, Diagnostic, Span
from vpto_frontend.search import format_instance
from vpto_frontend.targets import TargetError
from vpto_lowering import simulator
from vpto_lowering.simulator import ArgumentError, Comparison, Options, Run
from vpto_lowering.simulator.comparison import check_array_names
from vpto_lsp.workspace.comments import Directive
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import narrow_to_headers
from vpto_lsp.workspace.races import merge_races
from vpto_lsp.workspace.run_config import (
    KEYS,
    RunConfig,
    RunConfigError,
    check_against_kernel,
    missing_files,
    read_comment,
    read_config,
)
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic, Location, Sources

__all__ = [
    "KEYS",
    "AnalysedRun",
    "KernelRun",
    "RunConfig",
    "RunConfigError",
    "RunError",
    "apply_comment",
    "exit_status",
    "read_config",
    "resolve_run",
    "run_configured",
    "run_function",
    "run_text",
    "with_comment",
]


class RunError(Exception):
    """The run cannot start. The message is one line. If the source is at fault, `diagnostics` say where."""

    def __init__(self, message: str | Advice, diagnostics: Iterable[FileDiagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


@dataclass(frozen=True)
class KernelRun:
    run: Run
    # The instance that ran, as it is shown.
    instance: str
    # Those of the run, of the comparison and of the trials.
    diagnostics: list[FileDiagnostic]
    # None if nothing is expected, or if an error stopped the run.
    comparison: Comparison | None

    @property
    def passed(self) -> bool:
        return exit_status(self.run, self.diagnostics) == 0


@dataclass(frozen=True)
class AnalysedRun(KernelRun):
    """The run of a kernel in TileLang DSL."""

    compilation: Compilation
    # Its analysis, after the caller's transformation.
    semantic: SemanticKernel


def exit_status(run: Run, diagnostics: Iterable[FileDiagnostic]) -> int:
    """Return 0 if the run passed, 1 if the kernel has errors, and 2 if it could not be simulated."""
    if any(each.code == "not-simulated" for each in run.errors):
        return 2
    return int(not run.finished or any(each.severity == "error" for each in diagnostics))


def with_comment(workspace: Workspace, kernel: Kernel, overrides: RunConfig, *, compare: bool = True) -> RunConfig:
    """Return the kernel's `# vpto: run` comment, if it has one, with `overrides` in place. Raises `RunError`.

    Without `compare`, the comment's expected arrays are left out.
    """
    read = partial(read_comment, path=kernel.path, definition=kernel.definition)
    locate = partial(workspace.locate_line, kernel.path)
    return apply_comment(workspace.run_comments(kernel), read, locate, kernel.name, overrides, compare=compare)


def apply_comment(
    comments: Sequence[Directive],
    read: Callable[[Sequence[Directive]], RunConfig],
    locate_line: Callable[[int], Location],
    name: str,
    overrides: RunConfig,
    *,
    compare: bool,
) -> RunConfig:
    """The part of `with_comment` that does not depend on the kernel's language."""
    if not comments:
        return overrides
    try:
        config = read(comments)
    except RunConfigError as error:
        found = FileDiagnostic(locate_line(comments[-1].line), "error", "invalid-run-comment", str(error))
        raise RunError(f"the `# vpto: run` comment of `{name}` is invalid", [found]) from None
    if not compare:
        config = replace(config, expected=None, rtol=None, atol=None)
    # A file that is overridden need not exist.
    for message in missing_files({key: path for key, path in config.files.items() if key not in overrides.files}):
        raise RunError(f"the comment on line {comments[0].line + 1}: {message}")
    return config.overridden_by(overrides)


def run_configured(
    workspace: Workspace,
    kernel: Kernel,
    config: RunConfig,
    settings: Mapping[str, Any] | None = None,
    transform: Callable[[SemanticKernel], SemanticKernel] | None = None,
) -> AnalysedRun:
    """Run a kernel, on the instance that fits the arrays if there are any. Raises `RunError`.

    `settings` has further fields of `Options`. Errors that the run itself finds are in the result.
    """
    definition = kernel.definition
    analysed: list[tuple[Compilation, SemanticKernel]] = []

    def analyse(instance: Instance | str | None) -> SemanticKernel:
        compilation = _compile(workspace, kernel, instance)
        semantic = transform(compilation.semantic) if transform else compilation.semantic
        if semantic.errors:
            errors = filter(None, map(workspace.resolve_unfiltered, semantic.errors))
            raise RunError(f"`{kernel.name}` has errors", errors)
        analysed.append((compilation, semantic))
        return semantic

    with _as_run_errors():
        check_against_kernel(config, definition)
        options = _options(config, {"line_of": partial(_line_in_file, workspace), **(settings or {})})
        arrays, expected = _read_files(config)
        kinds = {each.name: each.kind for each in definition.parameters if each.kind not in ("scalar", "mask")}
        with _blaming(config.expected):
            check_array_names(expected, kinds)
        # The kernel does not see a pointer's shape, so an omitted one may as well have the expected shape.
        shapes = {name: array.shape for name, array in expected.items() if kinds[name] == "ptr"}
        if arrays:
            stated, arguments = config.instance or next(iter(kernel.pins), "{}"), {**arrays, **config.scalars}
            with _blaming(config.input, InstanceError):
                pinned, guess = read_instance(definition, stated), kernel.compile(stated).instance
                run = simulator.fit_and_run(definition, pinned, arguments, options, analyse, guess, shapes)
        else:
            run = simulator.run_kernel(analyse(config.instance), config.scalars, options, shapes)
        comparison = _compare(run, expected, config)
    compilation, semantic = analysed[-1]
    diagnostics = resolve_run(run, comparison, workspace, partial(narrow_to_headers, kernel=compilation.semantic))
    return AnalysedRun(run, format_instance(compilation.instance), diagnostics, comparison, compilation, semantic)


def run_text(
    vpto: str, entry: str | None, config: RunConfig, settings: Mapping[str, Any] | None = None
) -> tuple[Run, Comparison | None]:
    """Like `run_configured`, for a module of VPTO. Also raises `ParseError`."""
    return run_function(partial(simulator.run_module, vpto, entry=entry), config, settings)


def run_function(
    function: Callable[..., Run], config: RunConfig, settings: Mapping[str, Any] | None
) -> tuple[Run, Comparison | None]:
    """Call `function(arguments, options, pointer_shapes=...)` as `config` says, and compare. Raises `RunError`."""
    with _as_run_errors():
        options = _options(config, settings or {})
        arrays, expected = _read_files(config)
        shapes = {name: array.shape for name, array in expected.items()}
        run = function({**arrays, **config.scalars}, options, pointer_shapes=shapes)
        return run, _compare(run, expected, config)


def resolve_run(
    run: Run,
    comparison: Comparison | None,
    sources: Sources,
    narrow: Callable[[Iterable[Diagnostic]], Iterable[Diagnostic]] = iter,
) -> list[FileDiagnostic]:
    found = (
        *map(sources.resolve, narrow(run.diagnostics)),
        # The user asked for this comparison, so no setting may make it pass.
        *map(sources.resolve_unfiltered, narrow(comparison.diagnostics if comparison else ())),
        *map(sources.resolve, narrow(run.coverage.diagnostics)),
    )
    return merge_races((), list(filter(None, found)))


def _options(config: RunConfig, settings: Mapping[str, Any]) -> Options:
    configured = {"blocks": config.blocks, "seed": config.seed, "replayable": True if config.expected else None}
    given: Iterable[tuple[str, Any]] = (*settings.items(), *configured.items())
    return Options(**{name: value for name, value in given if value is not None})


def _read_files(config: RunConfig) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    arrays, expected = (simulator.read_arrays(path) if path else {} for path in (config.input, config.expected))
    if config.expected and not expected:
        raise RunError(f"{config.expected} has no arrays to compare")
    return arrays, expected


def _compare(run: Run, expected: Mapping[str, Any], config: RunConfig) -> Comparison | None:
    with _blaming(config.expected):
        return simulator.compare(run, expected, config.rtol, config.atol) if expected and run.finished else None


@contextmanager
def _blaming(file: Path | None, kind: type[Exception] = ArgumentError) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise RunError(f"{file}: {error}") from None


@contextmanager
def _as_run_errors() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, InstanceError, RunConfigError, TargetError) as error:
        raise RunError(Advice.of(error)) from None
    except OSError as error:
        raise RunError(f"cannot read {error.filename}: {error.strerror}") from None


def _compile(workspace: Workspace, kernel: Kernel, instance: Instance | str | None) -> Compilation:
    if isinstance(instance, Instance):
        instance = json.dumps(write_instance(instance))
    compilation = kernel.active_compilation() if instance is None else kernel.compile(instance)
    if (errors := workspace.blocking_errors(kernel, compilation)) or not compilation.has_ir:
        name, shown = kernel.definition.name, format_instance(compilation.instance)
        raise RunError(f"`{name}` does not compile as {shown}", errors)
    return compilation


def _line_in_file(workspace: Workspace, span: Span) -> int:
    location = workspace.locate(span)
    return location.range.start.line + 1 if location else span.line

"""Runs a workspace's kernel with a `RunConfig`, for `run`, `profile`, `debug` and the editor.

Importing this loads NumPy and MLIR. `run_config` has the configuration alone.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import Instance, InstanceError, read_instance, write_instance
from vpto_frontend.diagnostics import Span
from vpto_frontend.search import format_instance
from vpto_frontend.targets import TargetError
from vpto_lowering import simulator
from vpto_lowering.simulator import ArgumentError, Options, Run
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import narrow_to_headers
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
from vpto_lsp.workspace.values import FileDiagnostic

__all__ = [
    "KEYS",
    "KernelRun",
    "RunConfig",
    "RunConfigError",
    "RunError",
    "read_config",
    "run_configured",
    "with_comment",
]


class RunError(Exception):
    """The run cannot start. The message is one line. If the source is at fault, `diagnostics` say where."""

    def __init__(self, message: str, diagnostics: Iterable[FileDiagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class KernelRun(NamedTuple):
    run: Run
    # The instance that ran.
    compilation: Compilation
    # Its analysis, after the caller's transformation.
    semantic: SemanticKernel
    # Those of the run and of its trials.
    diagnostics: list[FileDiagnostic]


def with_comment(workspace: Workspace, kernel: Kernel, overrides: RunConfig) -> RunConfig:
    """Return the kernel's `# vpto: run` comment, if it has one, with `overrides` in place. Raises `RunError`."""
    comments = workspace.run_comments(kernel)
    if not comments:
        return overrides
    try:
        config = read_comment(comments, kernel.path, kernel.definition)
    except RunConfigError as error:
        where = workspace.locate_line(kernel.path, comments[-1].line)
        found = FileDiagnostic(where, "error", "invalid-run-comment", str(error))
        raise RunError(f"the `# vpto: run` comment of `{kernel.name}` is invalid", [found]) from None
    # A file that is overridden need not exist.
    for message in missing_files({key: path for key, path in config.files.items() if key not in overrides.files}):
        raise RunError(f"{message}; it is named by the comment on line {comments[0].line + 1}")
    return config.overridden_by(overrides)


def run_configured(
    workspace: Workspace,
    kernel: Kernel,
    config: RunConfig,
    settings: Mapping[str, Any] | None = None,
    transform: Callable[[SemanticKernel], SemanticKernel] | None = None,
) -> KernelRun:
    """Run a kernel, on the instance that fits the arrays if there are any. Raises `RunError`.

    `settings` has further fields of `Options`. Errors that the run itself finds are in the result.
    """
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
        check_against_kernel(config, kernel.definition)
        options = _options(config, {"line_of": partial(_line_in_file, workspace), **(settings or {})})
        if arrays := _read(config.input):
            stated = config.instance or next(iter(kernel.pins), "{}")
            try:
                pinned, guess = read_instance(kernel.definition, stated), kernel.compile(stated).instance
                arguments = {**arrays, **config.scalars}
                run = simulator.fit_and_run(kernel.definition, pinned, arguments, options, analyse, guess)
            except InstanceError as error:
                raise RunError(f"{config.input}: {error}") from None
        else:
            run = simulator.run_kernel(analyse(config.instance), config.scalars, options)
    compilation, semantic = analysed[-1]
    found = narrow_to_headers([*run.diagnostics, *run.coverage.diagnostics], compilation.semantic)
    return KernelRun(run, compilation, semantic, list(filter(None, map(workspace.resolve, found))))


def _options(config: RunConfig, settings: Mapping[str, Any]) -> Options:
    given = {**settings, "blocks": config.blocks, "seed": config.seed}
    return Options(**{name: value for name, value in given.items() if value is not None})


def _read(path: Path | None) -> Mapping[str, Any]:
    return simulator.read_arrays(path) if path else {}


@contextmanager
def _as_run_errors() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, InstanceError, RunConfigError, TargetError) as error:
        raise RunError(str(error)) from None
    except OSError as error:
        raise RunError(f"cannot read {error.filename}: {error.strerror}") from None


def _compile(workspace: Workspace, kernel: Kernel, instance: Instance | str | None) -> Compilation:
    if isinstance(instance, Instance):
        instance = json.dumps(write_instance(instance))
    compilation = kernel.active_compilation() if instance is None else kernel.compile(instance)
    if (errors := workspace.blocking_errors(kernel, compilation)) or not compilation.has_ir:
        raise RunError(f"no IR for `{kernel.definition.name}`, as {format_instance(compilation.instance)}", errors)
    return compilation


def _line_in_file(workspace: Workspace, span: Span) -> int:
    location = workspace.locate(span)
    return location.range.start.line + 1 if location else span.line

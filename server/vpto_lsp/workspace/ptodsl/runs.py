"""Runs a compiled PTODSL kernel with a `RunConfig`. Importing this loads NumPy and MLIR."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from vpto_frontend.diagnostics import Advice
from vpto_lowering.ptodsl.model import CompiledKernel, TracedKernel
from vpto_lowering.ptodsl.simulation import run_compiled
from vpto_lsp.workspace.ptodsl.files import PtodslFile, read_run_comment
from vpto_lsp.workspace.ptodsl.instances import format_constants
from vpto_lsp.workspace.races import merge_races
from vpto_lsp.workspace.run_config import RunConfig
from vpto_lsp.workspace.runs import KernelRun, RunError, apply_comment, resolve_run, run_function


def with_comment(file: PtodslFile, kernel: TracedKernel, overrides: RunConfig, *, compare: bool = True) -> RunConfig:
    """Return the kernel's `# vpto: run` comment, if it has one, with `overrides` in place. Raises `RunError`."""
    read = partial(read_run_comment, path=file.path)
    locate = partial(file.locate_line, file.path)
    return apply_comment(file.run_comments(kernel), read, locate, kernel.name, overrides, compare=compare)


def run_kernel(
    file: PtodslFile, compiled: CompiledKernel, config: RunConfig, settings: Mapping[str, Any] | None = None
) -> KernelRun:
    """Raises `RunError`. `config.instance` is not read, since the kernel has been traced already."""
    kernel = compiled.traced
    if errors := file.blocking_errors(kernel, compiled):
        raise RunError(f"`{kernel.name}` does not compile", errors)
    if compiled.unsupported:
        path, (start, _) = file.resolve_unfiltered(compiled.unsupported).location
        advice = compiled.unsupported.advice or Advice(compiled.unsupported.message)
        raise RunError(advice.about(f"{path}:{start.line + 1}"))
    run, comparison = run_function(partial(run_compiled, compiled), config, settings)
    # These warn of what tracing or ptoas may have got wrong, which the run itself cannot see.
    warnings = filter(None, map(file.resolve, (*kernel.diagnostics, *compiled.diagnostics)))
    diagnostics = merge_races(list(warnings), resolve_run(run, comparison, file))
    return KernelRun(run, format_constants(kernel.constants), diagnostics, comparison)

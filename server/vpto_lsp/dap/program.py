"""Compiles the kernel of a launch configuration, and runs it once to learn where its diagnostics arise."""

import os
from functools import cached_property
from typing import NamedTuple

from vpto_frontend.analysis import for_debugger
from vpto_frontend.definitions import InstanceError
from vpto_frontend.search import format_instance
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.variables import Inspector
from vpto_lowering.simulator import Grid, grids_of, outputs_of
from vpto_lowering.simulator.comparison import check_array_names
from vpto_lsp.dap.configuration import Element, LaunchConfig
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.dap.exceptions import filter_of
from vpto_lsp.dap.line_table import LineTable
from vpto_lsp.workspace.ir_files import is_ir_file
from vpto_lsp.workspace.kernels import Kernel, definition_span
from vpto_lsp.workspace.native import narrow_to_headers
from vpto_lsp.workspace.run_config import missing_files
from vpto_lsp.workspace.runs import RunError, exit_status, run_configured, with_comment
from vpto_lsp.workspace.selection import NoKernelError, kernels_accepting, kernels_named, names_of
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic
from vpto_native.debugger import Watchpoint
from vpto_native.simulation import Report


class RuntimeDiagnostic(NamedTuple):
    """A diagnostic, with the point of the run at which it arises."""

    diagnostic: FileDiagnostic
    report: Report

    @property
    def filter(self) -> str:
        return filter_of(self.diagnostic.code, self.diagnostic.severity)


class Program:
    """A kernel that has run. Raises `RequestError`, with one message for the user, if it cannot."""

    def __init__(self, config: LaunchConfig) -> None:
        self.config, self.workspace = config, Workspace()
        if errors := self.workspace.configure(config.project):
            raise RequestError("; ".join(errors))
        self.kernel = _select_kernel(self.workspace, config)
        self.kernel.choose(config.default_instance)
        for message in missing_files(config.run.files):
            raise RequestError(message)
        settings = {"step_limit": config.step_limit, "replayable": True}
        try:
            self.run_config = with_comment(self.workspace, self.kernel, config.run)
            transform = None if config.no_debug else for_debugger
            self.result = run_configured(self.workspace, self.kernel, self.run_config, settings, transform)
        except RunError as error:
            raise _launch_error(config, str(error), error.diagnostics) from None
        self.run, self.semantic = self.result.run, self.result.semantic
        if self.run.replay is None:
            found = list(filter(None, map(self.workspace.resolve_unfiltered, self.run.errors)))
            raise _launch_error(config, f"`{self.kernel.name}` cannot run", found)
        self.replay = self.run.replay
        self.lines = LineTable(self.semantic, self.workspace.locate)
        if config.stop_at_write:
            self.watch(config.stop_at_write)

    @property
    def title(self) -> str:
        return f"`{self.kernel.name}`, as {format_instance(self.semantic.instance)}"

    @property
    def random_inputs(self) -> str:
        """Say which arguments were drawn at random, if any."""
        omitted = (name for name, array in self.replay.arrays.items() if array.given is None)
        arrays = [name for name in omitted if self.replay.ended.arrays[name].read]
        scalars = [f"{name} = {float(value):g}" for name, value in (self.run.drawn | self.run.coverage.sizes).items()]
        return f" Random inputs: {', '.join([*arrays, *scalars])}." if arrays or scalars else ""

    @property
    def summary(self) -> list[str]:
        comparison, trials = self.result.comparison, self.run.coverage.describe_trials()
        plural = "s" * (self.run.steps != 1)
        outcome = f"{'ran for' if self.run.finished else 'stopped after'} {self.run.steps:,} step{plural}"
        return [
            *(["Other sizes:", *(f"  {each}" for each in trials)] if trials else ()),
            f"{self.title}, {outcome}.{self.random_inputs}",
            *([f"{comparison.summary}."] if comparison else ()),
        ]

    @property
    def texts(self) -> dict[str, str]:
        """The text of each file that the kernel was compiled from."""
        documents = (module.document for module in self.workspace.project.loaded.values())
        return {document.path: document.text for document in documents if document.is_fully_parsed}

    @property
    def exit_code(self) -> int:
        return exit_status(self.run, self.result.diagnostics)

    def has_memory_of(self, other: "Program") -> bool:
        """Whether the same addresses hold the same elements in both."""
        first, second = (
            (each.texts, each.title, {name: (it.shape, it.strides, it.dtype) for name, it in each.run.arrays.items()})
            for each in (self, other)
        )
        return first == second

    def debug(self) -> tuple[Debuggee, Inspector]:
        """Launch the run again, under the debugger."""
        debuggee = Debuggee(self.replay, self.semantic.info.statements)
        expected = self.result.comparison.expected if self.result.comparison else None
        return debuggee, Inspector(debuggee, self.semantic, expected, self.run_config.rtol, self.run_config.atol)

    def grid(self, name: str) -> Grid:
        """Return a parameter's array as it is after the run."""
        check_array_names([name], self.run.arrays)
        return self._grids[name]

    def describe_arrays(self) -> list[Json]:
        outputs = outputs_of(self.run)
        return [
            {"name": name, "dtype": grid.element, "shape": list(grid.array.shape)}
            | {"output": name in outputs, "mismatches": grid.mismatch_count}
            for name, grid in self._grids.items()
        ]

    def watch(self, element: Element) -> Watchpoint:
        check_array_names([element.name], self.run.arrays)
        shape = self.run[element.name].shape
        if len(element.index) != len(shape) or not all(0 <= at < n for at, n in zip(element.index, shape, strict=True)):
            raise RequestError(f"there is no `{element}`: the shape of `{element.name}` is {shape}")
        return self.replay.watch_element(element.name, element.index, shape)

    def diagnostics(self, filters: frozenset[str]) -> list[RuntimeDiagnostic]:
        """Return those that the exception filters select. The first NaN costs another run, the first time."""
        found = [*self._reported, *self._mismatches, *(self._non_finite if "nonFinite" in filters else ())]
        return [each for each in found if each.filter in filters]

    @cached_property
    def _grids(self) -> dict[str, Grid]:
        return grids_of(self.run, self.result.comparison)

    @cached_property
    def _mismatches(self) -> list[RuntimeDiagnostic]:
        """Each stops at the last write of the first wrong element. If there is none, it is only shown at the end."""
        found = []
        for name, index, text, diagnostic in self.result.comparison.mismatches if self.result.comparison else ():
            writes = self.replay.find_writes(name, index, self.run[name].shape)
            if writes and (resolved := self.workspace.resolve_unfiltered(diagnostic)):
                found.append(RuntimeDiagnostic(resolved, Report(diagnostic.code, text, "error", writes[0], [])))
        return found

    @cached_property
    def _reported(self) -> list[RuntimeDiagnostic]:
        return self._resolve(self.replay.reports)

    @cached_property
    def _non_finite(self) -> list[RuntimeDiagnostic]:
        report = self.replay.find_non_finite()
        return self._resolve([report] if report else [])

    def _resolve(self, reports: list[Report]) -> list[RuntimeDiagnostic]:
        """A diagnostic that a comment or a setting suppresses does not stop the debugger."""
        found = narrow_to_headers(map(self.replay.reporter.diagnostic, reports), self.result.compilation.semantic)
        pairs = zip(map(self.workspace.resolve, found), reports, strict=True)
        return [RuntimeDiagnostic(diagnostic, report) for diagnostic, report in pairs if diagnostic]


def _select_kernel(workspace: Workspace, config: LaunchConfig) -> Kernel:
    path, shown = config.program, config.short_path(config.program)
    if not os.path.isfile(path):  # noqa: PTH113  `Path.is_file` raises for a name that is too long.
        raise RequestError(
            f"`program`: {path} {'is not a regular file' if os.path.lexists(path) else 'does not exist'}"
        )
    if is_ir_file(path):
        raise RequestError(f"{shown} is VPTO, and only TileLang DSL kernels can be debugged; `vpto-lsp run` can run it")
    if errors := workspace.settings(path).errors:
        raise RequestError("; ".join(errors))
    try:
        kernels = kernels_named(workspace, path, config.kernel)
        if config.line is not None and len(kernels) > 1:
            kernels = _kernels_at(workspace, kernels, config.line) or kernels
        if config.run.instance is not None:
            kernels = kernels_accepting(kernels, config.run.instance)
    except NoKernelError as error:
        if any(each.code == "ptodsl-file" for each in error.diagnostics):
            raise RequestError(f"{shown} is PTODSL, and only TileLang DSL kernels can be debugged") from None
        raise _launch_error(config, f"{shown} {error}", error.diagnostics) from None
    except InstanceError as error:
        raise RequestError(f"`instance`: {error}") from None
    if len(kernels) > 1:
        raise RequestError(f"{shown} has several kernels; choose one with `kernel`: {names_of(kernels)}")
    return kernels[0]


def _kernels_at(workspace: Workspace, kernels: list[Kernel], line: int) -> list[Kernel]:
    """Return the kernels that a line is in, or else the first one that calls the procedure that it is in."""

    def includes(kernel: Kernel, *, procedures: bool) -> bool:
        expressions = kernel.active_compilation().semantic.info.expressions if procedures else ()
        sources = {kernel.definition.source, *(each.source for each in expressions)}
        found = filter(None, (workspace.locate(definition_span(source)) for source in sources))
        return any(path == kernel.path and start.line <= line <= end.line for path, (start, end) in found)

    if inside := [kernel for kernel in kernels if includes(kernel, procedures=False)]:
        return inside
    caller = next((kernel for kernel in kernels if includes(kernel, procedures=True)), None)
    return [caller] if caller else []


def _launch_error(config: LaunchConfig, message: str, diagnostics: list[FileDiagnostic]) -> RequestError:
    if diagnostics:
        first, others = diagnostics[0], len(diagnostics) - 1
        where = f"{config.short_path(first.location.path)}:{first.location.range.start.line + 1}"
        message = f"{message}. {where}: {first.message} [{first.code}]" + f" (and {others} more)" * bool(others)
    return RequestError(message)

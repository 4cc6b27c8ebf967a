"""Compiles the kernel of a launch configuration, and runs it once to learn where its diagnostics arise."""

import os
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from vpto_frontend.diagnostics import Advice
from vpto_frontend.syntax import Files, UnreadableFileError
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.variables import Inspector
from vpto_lowering.simulator import Grid, grids_of, outputs_of
from vpto_lowering.simulator.comparison import check_array_names
from vpto_lsp.dap.configuration import Element, LaunchConfig
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.dap.exceptions import filter_of
from vpto_lsp.dap.launching import Launched, Subprocesses, launch_error
from vpto_lsp.dap.line_table import DebugInfo, LineTable
from vpto_lsp.dap.tilelang import launch_tilelang
from vpto_lsp.workspace.ir_files import is_ir_file
from vpto_lsp.workspace.ptodsl_detection import is_ptodsl
from vpto_lsp.workspace.run_config import missing_files
from vpto_lsp.workspace.runs import RunError, exit_status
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

    def __init__(self, config: LaunchConfig, subprocesses: Subprocesses) -> None:
        self.config, self._launched = config, _launch(config, subprocesses)
        self.name, self.unit, self.result, self.run_config, _, self.files, self.texts, self.output, _ = self._launched
        self.run = self.result.run
        if self.run.replay is None:
            found = list(filter(None, map(self.files.resolve_unfiltered, self.run.errors)))
            raise launch_error(config, f"`{self.name}` cannot run", found)
        self.replay = self.run.replay
        if config.stop_at_write:
            self.watch(config.stop_at_write)

    @cached_property
    def lines(self) -> LineTable:
        return LineTable(self._debug_info, self.files.locate)

    @property
    def _debug_info(self) -> DebugInfo:
        assert self._launched.debug_info, "the kernel was launched without debugging"
        return self._launched.debug_info

    @property
    def title(self) -> str:
        return f"`{self.name}`" + f", as {self.result.instance}" * bool(self.result.instance)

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
        debuggee = Debuggee(self.replay, self._debug_info.statements)
        expected = self.result.comparison.expected if self.result.comparison else None
        info, tolerances = self._debug_info, (self.run_config.rtol, self.run_config.atol)
        return debuggee, Inspector(debuggee, info.source, expected, *tolerances, lists_memories=info.is_partial)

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
            if writes and (resolved := self.files.resolve_unfiltered(diagnostic)):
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
        found = self._launched.narrow(map(self.replay.reporter.diagnostic, reports))
        pairs = zip(map(self.files.resolve, found), reports, strict=True)
        return [RuntimeDiagnostic(diagnostic, report) for diagnostic, report in pairs if diagnostic]


def _launch(config: LaunchConfig, subprocesses: Subprocesses) -> Launched:
    path, workspace = config.program, Workspace()
    if errors := workspace.configure(config.project):
        raise RequestError("; ".join(errors))
    if not os.path.isfile(path):  # noqa: PTH113  `Path.is_file` raises for a name that is too long.
        reason = "is not a regular file" if os.path.lexists(path) else "does not exist"
        raise RequestError(f"`program`: {path} {reason}")
    if is_ir_file(path):
        shown = config.short_path(path)
        raise RequestError(f"{shown} is VPTO, and only Python kernels can be debugged; `vpto-lsp run` can run it")
    if (settings := workspace.settings(path)).errors:
        raise RequestError("; ".join(settings.errors))
    for message in missing_files(config.run.files):
        raise RequestError(message)
    text = ""
    with suppress(UnreadableFileError):  # The analysis reports it.
        text = Files().read(path) or ""
    try:
        if is_ptodsl(text):
            from vpto_lsp.dap.ptodsl import launch_ptodsl

            return launch_ptodsl(config, text, settings, subprocesses)
        return launch_tilelang(config, workspace)
    except RunError as error:
        raise launch_error(config, Advice.of(error), error.diagnostics) from None

"""The editor's Run, in a subprocess of the server; and the service that then shows the run's arrays.

The instance depends on the arrays, which the worker must not load. So the job analyses the kernel again, from the
editor's buffers.
"""

import pickle
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vpto_lowering.simulator import ArgumentError, Grid, grids_of, outputs_of
from vpto_lowering.simulator.comparison import check_array_names
from vpto_lowering.simulator.lanes import format_lanes
from vpto_lsp.workspace.comments import Directive
from vpto_lsp.workspace.notices import Action, Notice
from vpto_lsp.workspace.runs import KernelRun, RunConfig, RunError, run_configured, with_comment
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import RunReport, Sources, whole_line

_MAX_HEADLINE_LENGTH = 120


class ProgramRun(NamedTuple):
    sources: Sources
    path: str
    name: str
    config: RunConfig
    result: KernelRun


def run_program(program: Mapping[str, Any], **settings: object) -> ProgramRun | Notice:
    """Run what `run_input` has described, with these fields of `Options`. Return why it could not, if so."""
    return (_run_ptodsl if "ptodsl" in program else _run_tilelang)(program, settings)


def reached_step_limit(result: KernelRun) -> bool:
    return any(each.code == "step-limit" for each in result.run.errors)


def _refusal(error: RunError, path: str, comments: Sequence[Directive]) -> Notice:
    if error.diagnostics:
        return Notice.of_diagnostic(error.diagnostics[0], path)
    notice = Notice.of_error(error)
    if notice.remedy or not comments:
        return notice
    # In the editor, all of a run's data comes from this comment.
    action = Action("Go to Comment", "showLine", location=whole_line(path, comments[0].line, ""))
    return Notice(notice.text, "check the `# vpto: run` comment and its files", (action,))


def _run_ptodsl(program: Mapping[str, Any], settings: Mapping[str, object]) -> ProgramRun | Notice:
    from vpto_lsp.workspace.ptodsl import runs as ptodsl_runs

    file, compiled = program["ptodsl"]
    if compiled.unsupported and not file.blocking_errors(compiled.traced, compiled):
        reason = file.resolve_unfiltered(compiled.unsupported)
        return Notice.of_advice(reason.advice) if reason.advice else Notice(reason.message)
    try:
        config = ptodsl_runs.with_comment(file, compiled.traced, RunConfig())
        result = ptodsl_runs.run_kernel(file, compiled, config, settings)
    except RunError as error:
        return _refusal(error, file.path, file.run_comments(compiled.traced))
    return ProgramRun(file, file.path, compiled.traced.name, config, result)


def _run_tilelang(program: Mapping[str, Any], settings: Mapping[str, object]) -> ProgramRun | Notice:
    workspace = Workspace()
    workspace.configure(program["options"])
    for path, text in program["buffers"].items():
        workspace.edit(path, text)
    named = [each for each in workspace.kernels(program["path"]) if each.name == program["name"]]
    if program["index"] >= len(named):
        return Notice("a file that it imports has changed", "try again")
    kernel = named[program["index"]]
    kernel.choose(program["shown"])
    try:
        config = with_comment(workspace, kernel, RunConfig(instance=program["chosen"]))
        result = run_configured(workspace, kernel, config, settings)
    except RunError as error:
        return _refusal(error, kernel.path, workspace.run_comments(kernel))
    return ProgramRun(workspace, kernel.path, kernel.name, config, result)


def run(program: Mapping[str, Any], settings: Mapping[str, object], arrays_file: int) -> RunReport | Notice:
    """Run a kernel, and write its arrays to a file descriptor. Return why it could not, if so."""
    done = run_program(program, **settings, replayable=True)
    if isinstance(done, Notice):
        return done
    sources, path, name, config, result = done
    grids, outputs = grids_of(result.run, result.comparison), outputs_of(result.run)
    try:
        with open(arrays_file, "wb", closefd=False) as file:
            pickle.dump(grids, file, pickle.HIGHEST_PROTOCOL)
    except OSError as error:
        return Notice.of_temporary_file(error)
    arrays = [
        {
            "name": name,
            "dtype": grid.element,
            "shape": list(grid.array.shape),
            "output": name in outputs,
            "mismatches": grid.mismatch_count,
        }
        for name, grid in grids.items()
    ]
    lanes = {
        (location, op.mnemonic, index): format_lanes(value)
        for (op, index), value in result.run.registers.items()
        if (location := sources.locate(op.span))
    }
    trials, headline = result.run.coverage.describe_trials(), _headline(path, result)
    details = _details(name, config, result)
    return RunReport(
        result.passed,
        headline,
        details,
        result.diagnostics,
        arrays,
        lanes,
        trials,
        result.run.output,
        reached_step_limit(result),
    )


def open_arrays(arrays_file: int) -> Callable[[str, object], dict[str, Any] | str]:
    """Load what `run` wrote, and return a function that answers `vpto/array` with a result or an error message."""
    # The file has no name, so only the job can have written it.
    with open(arrays_file, "rb") as file:
        file.seek(0)
        grids: dict[str, Grid] = pickle.load(file)

    def describe(name: str, window: object) -> dict[str, Any] | str:
        try:
            check_array_names([name], grids)
            return grids[name].describe(window)
        except ArgumentError as error:
            return str(error)

    return describe


def _headline(kernel_path: str, result: KernelRun) -> str:
    """Return the reason for the result, in a few words."""
    mismatches = result.comparison.mismatches if result.comparison else []
    texts = {each.diagnostic.message: each.text for each in mismatches}
    errors = [each for each in result.diagnostics if each.severity == "error"]
    if errors and errors[0].message in texts:
        return texts[errors[0].message]
    if not result.passed:
        # An error that stopped the run may have been silenced.
        text = next((each.message for each in errors or result.run.errors), "the run stopped")
        if errors:
            path, (start, _) = errors[0].location
            text = f"line {start.line + 1}{f' of {Path(path).name}' * (path != kernel_path)}: {text}"
        return text if len(text) <= _MAX_HEADLINE_LENGTH else f"{text[:_MAX_HEADLINE_LENGTH].rsplit(' ', 1)[0]}…"
    count = _count(len(result.diagnostics), "diagnostic")
    if result.comparison is None:
        return count
    names = [f"`{name}`" for name in result.comparison.grids]
    return f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} as expected; {count}"


def _details(name: str, config: RunConfig, result: KernelRun) -> str:
    sentences = [f"On {config.input.name if config.input else 'random inputs'}, {name} {result.run.summary}."]
    if result.comparison:
        sentences.append(f"{result.comparison.summary}.")
    if not result.passed and len(result.diagnostics) > 1:
        sentences.append(f"There are {len(result.diagnostics)} diagnostics.")
    if trials := len(result.run.coverage.trials):
        sentences.append(f"It also tried {_count(trials, 'other size')}.")
    return " ".join(sentences)


def _count(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"

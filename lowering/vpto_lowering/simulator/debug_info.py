"""Repeats a run with debug information. The run itself has none, so that its results and sizes are the usual ones."""

from contextlib import suppress
from dataclasses import replace

from vpto_frontend.analysis import SemanticKernel
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.authoring.walk import DEBUG_INFO
from vpto_lowering.simulator.launch import launch
from vpto_lowering.simulator.modules import Executable, LoweringFailed, find_kernel, load
from vpto_lowering.simulator.replay import Replay
from vpto_lowering.simulator.results import Run
from vpto_native import ir


def with_debug_info(run: Run, kernel: SemanticKernel) -> Run:
    """Return the run with a replay of `kernel`, which comes from `for_debugger`.

    Debug information keeps ops alive whose results the kernel never uses. If one of them fails, as an unused load may,
    those results are left out instead, because the built kernel does not have that error.
    """
    if run.replay is None:
        return run
    with suppress(LoweringFailed):
        full = _repeat(run.replay, kernel, "full")
        if has_same_reports(full, run.replay):
            return replace(run, replay=full)
    try:
        return replace(run, replay=_repeat(run.replay, kernel, "used"))
    except LoweringFailed as error:
        return Run({}, error.errors, finished=False)


def _repeat(replay: Replay, kernel: SemanticKernel, level: str) -> Replay:
    module = build_module(kernel)
    functions = find_kernel(module, None)
    functions[0].attributes[DEBUG_INFO] = ir.StringAttr.get(level, module.context)
    return relaunch(replay, load(module, functions, replay.options.line_of))


def relaunch(replay: Replay, executable: Executable) -> Replay:
    return replace(replay, executable=executable, ended=launch(executable, replay.names, replay.bind(), replay.options))


def has_same_reports(first: Replay, second: Replay) -> bool:
    return _report_keys(first) == _report_keys(second)


def _report_keys(replay: Replay) -> set[object]:
    # More ops run with debug information, so another one reaches the step limit.
    reporter = replay.reporter
    return {it.code if it.code == "step-limit" else reporter.key(it) for it in replay.reports}

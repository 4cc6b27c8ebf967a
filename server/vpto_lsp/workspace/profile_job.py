"""The editor's Profile, in a subprocess of the server; and the service that then shows its timeline."""

import pickle
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler import Profile
from vpto_lowering.profiler.timeline_view import BlockView, last_block, name_events
from vpto_lsp.workspace.line_shares import Line, line_shares
from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.run_job import ProgramRun, reached_step_limit, run_program
from vpto_lsp.workspace.values import Estimate, ProfileReport


def profile(
    program: Mapping[str, Any], settings: Mapping[str, object], timing: Mapping[str, object], timeline_file: int
) -> ProfileReport | Notice:
    """Profile a kernel, and write its timeline to a file descriptor. Return why it could not, if so."""
    done = run_program(program, **settings, profile=True, timing=timing)
    if isinstance(done, Notice):
        return done
    result = done.result
    if not result.passed or result.run.profile is None:
        shown = [each.message for each in result.diagnostics if each.severity == "error"]
        # An error that stopped the run may have been silenced.
        reasons = *shown, *(each.message for each in result.run.errors), "the run stopped"
        return ProfileReport(result.diagnostics, None, reasons[0], reached_step_limit(result))
    try:
        return ProfileReport(result.diagnostics, _store(done, result.run.profile, timeline_file))
    except OSError as error:
        return Notice.of_temporary_file(error)


def open_timeline(timeline_file: int) -> Callable[[int | None, float | None, float | None, int], dict[str, Any]]:
    """Load what `profile` wrote, and return a function that answers `vpto/timeline`."""
    # The file has no name, so only the job can have written it.
    with open(timeline_file, "rb") as file:
        file.seek(0)
        timeline, ops = pickle.load(file)
    view_of, default = lru_cache(maxsize=2)(partial(BlockView, timeline, ops)), last_block(timeline)
    return lambda block, start, end, width: view_of(default if block is None else block).describe(start, end, width)


def _store(done: ProgramRun, found: Profile, timeline_file: int) -> Estimate:
    sources, kernel_path, _, config, result = done

    @cache
    def line_of(span: Span) -> Line | None:
        location = sources.locate(span)
        return (location.path, location.range.start.line) if location else None

    ops, numbers = name_events(found, line_of)
    with open(timeline_file, "wb", closefd=False) as file:
        pickle.dump((found.timeline, numbers), file, pickle.HIGHEST_PROTOCOL)
    shares = line_shares(found, line_of)
    paths = {kernel_path, *(path for path, _ in shares), *(path for _, stack in ops for path, _ in stack)}
    given = [f"{name} = {value}" for name, value in config.scalars.items()]
    overrides = ", ".join(f"{name} = {value:g}" for name, value in found.overrides.items())
    summary = {
        "instance": result.instance,
        "inputs": ", ".join([config.input.name if config.input else "random inputs", *given]),
        "cycles": found.cycles,
        "bound": found.bound,
        "assumptions": found.assumptions,
        "notes": [*found.editor_notes, *[f"Overridden: {overrides}."] * bool(overrides)],
        "blocks": found.blocks,
    }
    return Estimate(summary, ops, shares, {path: sources.text(path) for path in paths})

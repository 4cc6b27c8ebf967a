"""Runs a kernel on the simulator as a job, and keeps its last result and its arrays."""

from collections.abc import Awaitable, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import attrs
from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcInternalError

from vpto_lsp.ide.model import Cursor, Json, RequestError, RunInput
from vpto_lsp.ipc.parent import Service, run_job
from vpto_lsp.lsp.features.instances import KernelParams, kernel_argument
from vpto_lsp.lsp.features.jobs import Job, Jobs
from vpto_lsp.lsp.handlers import IDLE, RequestContext, command, feature, queries
from vpto_lsp.lsp.session import Session
from vpto_lsp.workspace.notices import SHOW_LOG, Notice, go_to_error, open_setting, run_command
from vpto_lsp.workspace.values import RunReport

RUN = "vpto.server.run"
SHOW_LAST_RUN = "vpto.server.showLastRun"
# A command that a client may implement.
_SHOW_ARRAYS = "vpto.showArrays"
_CANCELLED: Json = {"state": "cancelled", "message": "the run was cancelled"}
_MAX_TITLE_LENGTH = 60
STEP_LIMIT = Notice(
    "", "raise `vpto.run.stepLimit` if the kernel needs more steps", (open_setting("vpto.run.stepLimit"),)
)
_JOB = "vpto_lsp.workspace.run_job"


@attrs.define
class ArrayParams(KernelParams):
    name: str
    window: Any = None


class _LastRun(NamedTuple):
    # What `_with_settings` gave when it started.
    version: object
    title: str
    result: Json
    notice: Notice
    arrays: Service


class _RunStore:
    def __init__(self) -> None:
        self.last: dict[Job, _LastRun] = {}
        # The version of each run and profile whose result the client may still be showing.
        self.versions: dict[Job, object] = {}

    def replace(self, job: Job, run: _LastRun | None) -> None:
        if previous := self.last.pop(job, None):
            previous.arrays.close()
        if run:
            self.last[job] = run


@command(RUN, KernelParams)
async def run(context: RequestContext, params: KernelParams) -> Json | None:
    cursor, session = context.cursor(params), context.session
    source = await context.query(queries.run_input, cursor)
    if source is None:
        return None
    if not context.is_current(cursor.path):
        return _CANCELLED
    job = Job("run", cursor.path, source.name)
    return await run_with_lens(session, job, source, _run(context, job, cursor, source)) or _CANCELLED


@command(SHOW_LAST_RUN, KernelParams)
async def show_last_run(context: RequestContext, params: KernelParams) -> None:
    if last := await _find_last_run(context, params):
        _show(context.session, last.result, last.notice)


@feature("vpto/array", ArrayParams)
async def array(context: RequestContext, params: ArrayParams) -> Json | None:
    while last := await _find_last_run(context, params):
        try:
            result: Json | str = await last.arrays.call(params.name, params.window)
        except (OSError, EOFError):
            if last.arrays.is_closed:
                continue  # A newer run has replaced it.
            raise JsonRpcInternalError(Notice.of_crash("The run's arrays cannot be read").message) from None
        if isinstance(result, str):
            raise RequestError(result)
        return result if params.window is not None else result | {"stale": await _is_stale(context, params, last)}
    return None


async def _is_stale(context: RequestContext, params: KernelParams, last: _LastRun) -> bool:
    versions = await RequestContext(context.session).query(queries.run_versions, context.path(params.text_document))
    return all(last.version != _with_settings(context.session, version) for version in versions.values())


def _with_settings(session: Session, version: object) -> object:
    """Add the editor's settings that can change a run's outcome to a `RunInput.version`."""
    return version, session.settings["run.stepLimit"], session.settings["run.checkFinite"]


@feature(IDLE, object)
async def withdraw_outdated(context: RequestContext, _params: object) -> None:
    """Clear the lens and the diagnostics of a run whose data, instance or settings have changed without an edit."""
    session = context.session
    jobs, started = session.feature_state(Jobs), session.feature_state(_RunStore).versions
    paths = {job.path for job in started} & session.documents.keys()
    current = {path: await context.query(queries.run_versions, path) for path in paths}
    outdated = {
        job
        for job, version in started.items()
        if job.path in current
        and job not in jobs.running
        and version != _with_settings(session, current[job.path].get(job.kernel))
    }
    if outdated:
        for job in outdated:
            del started[job]
        jobs.invalidate(session, outdated.__contains__)
        session.refresh("codeLens")


@feature("textDocument/didClose", types.DidCloseTextDocumentParams)
def forget_on_close(context: RequestContext, _params: types.DidCloseTextDocumentParams) -> None:
    runs = context.session.feature_state(_RunStore)
    for job in [job for job in runs.last if job.path not in context.session.documents]:
        runs.replace(job, None)


async def run_lenses(context: RequestContext, path: str) -> dict[str, list[tuple[str, str]]]:
    """Return the lens titles and commands for each kernel that is running, or whose last result is still current."""
    runs = context.session.feature_state(_RunStore)
    results = {job.kernel: last for job, last in runs.last.items() if job.path == path}
    versions = await context.query(queries.run_versions, path) if results else {}
    show_result = _SHOW_ARRAYS if context.client.implements(_SHOW_ARRAYS) else SHOW_LAST_RUN
    return {
        name: [("Run", RUN), (last.title, show_result if last.result["arrays"] else SHOW_LAST_RUN)]
        for name, last in results.items()
        if _with_settings(context.session, versions.get(name)) == last.version
    } | {name: [("Running…", RUN)] for name in context.session.feature_state(Jobs).running_kernels("run", path)}


async def run_with_lens(
    session: Session, job: Job, source: RunInput, work: Awaitable[Json], *also_refresh: str
) -> Json | None:
    """Run a job, and refresh the lenses when it starts and ends. Return None if it is cancelled."""
    session.feature_state(_RunStore).versions[job] = _with_settings(session, source.version)
    session.refresh("codeLens")
    try:
        return await session.feature_state(Jobs).run(job, source.fingerprint, work)
    finally:
        session.refresh("codeLens", *also_refresh)


async def call_simulator(
    context: RequestContext,
    job: Job,
    title: str,
    function: str,
    source: RunInput,
    descriptors: Sequence[int] = (),
    **arguments: object,
) -> Any:
    """Return `function(program, settings, **arguments)` from a subprocess, or else why the kernel could not run."""
    if source.error:
        return source.error
    session = context.session
    settings = {
        "step_limit": max(session.settings["run.stepLimit"], 1),
        "check_finite": session.settings["run.checkFinite"],
    }
    async with session.feature_state(Jobs).progress(session, title):
        try:
            return await run_job(
                function, {"program": source.program, "settings": settings, **arguments}, 0, descriptors
            )
        except OSError as error:
            return Notice(f"the simulator did not start: {error.strerror}", "close some programs, and try again")
        except EOFError:
            return Notice.of_crash("the simulator crashed")


async def _run(context: RequestContext, job: Job, cursor: Cursor, source: RunInput) -> Json:
    session = context.session
    jobs, runs = session.feature_state(Jobs), session.feature_state(_RunStore)
    version = _with_settings(session, source.version)
    with ExitStack() as cleanup:
        try:
            arrays = cleanup.enter_context(closing(Service(f"{_JOB}:open_arrays")))
        except OSError as error:
            report: RunReport | Notice = Notice.of_temporary_file(error)
        else:
            title, function, descriptor = f"Running {job.kernel}", f"{_JOB}:run", arrays.descriptor
            report = await call_simulator(context, job, title, function, source, [descriptor], arrays_file=descriptor)
        if isinstance(report, Notice):
            jobs.report(session, job, ())
            runs.replace(job, None)
            notice = report.about(f"{job.kernel} cannot be run")
            return _show(session, {"state": "refused", "message": notice.message}, notice)
        try:
            # Other documents may have changed meanwhile.
            await RequestContext(session).query(queries.record_run, cursor, report.lanes)
        except JsonRpcContentModified:
            return _CANCELLED
        cleanup.pop_all()
    jobs.report(session, job, report.diagnostics)
    title = f"{'Passed' if report.passed else 'Failed'}: {report.headline}"
    notice = _outcome(context, report, kernel_argument(context, cursor, job.kernel))
    state = "passed" if report.passed else "failed"
    result: Json = {"state": state, "message": notice.message, "arrays": report.arrays}
    if report.trials:
        _log(session, f"{job.kernel} with other sizes:", report.trials)
        result["trials"] = report.trials
    if report.output:
        _log(session, f"{job.kernel} printed:", report.output)
        result["output"] = list(report.output)
    runs.replace(job, _LastRun(version, _lens_title(title), result, notice, arrays))
    return _show(session, result, notice)


def _outcome(context: RequestContext, report: RunReport, kernel: Json) -> Notice:
    """The verdict comes first, and then the remedy if there is one."""
    text = f"{report.headline}{'.' * (not report.headline.endswith('…'))} {report.details}"
    errors = [each for each in report.diagnostics if each.severity == "error"]
    actions = [go_to_error(each.location) for each in errors[:1]]
    if report.reached_step_limit:
        text, actions = f"{STEP_LIMIT.remedy}. {text[0].upper()}{text[1:]}", [*STEP_LIMIT.actions, *actions]
    elif report.arrays and context.client.implements(_SHOW_ARRAYS):
        actions.append(run_command("Show Arrays", _SHOW_ARRAYS, kernel))
    if report.output:
        text, actions = f"{text} What it printed is in the server's log.", [*actions, SHOW_LOG]
    return Notice(f"{'Passed' if report.passed else 'Failed'}: {text}", actions=tuple(actions))


async def _find_last_run(context: RequestContext, params: KernelParams) -> _LastRun | None:
    cursor = context.cursor(params)
    name = await RequestContext(context.session).query(queries.kernel_name, cursor)
    return context.session.feature_state(_RunStore).last.get(Job("run", cursor.path, name)) if name else None


def _lens_title(text: str) -> str:
    plain = text.replace("`", "")
    return plain if len(plain) <= _MAX_TITLE_LENGTH else f"{plain[:_MAX_TITLE_LENGTH].rsplit(' ', 1)[0]}…"


def _log(session: Session, heading: str, lines: Sequence[str]) -> None:
    message = "\n".join([heading, *lines])
    session.protocol.notify("window/logMessage", {"type": types.MessageType.Info, "message": message})


def _show(session: Session, result: Json, notice: Notice) -> Json:
    kind = types.MessageType.Info if result["state"] == "passed" else types.MessageType.Warning
    session.show_message(kind, notice)
    return result

"""The command that runs a kernel on the simulator, as a job."""

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Cursor, Json, RequestError
from vpto_lsp.ipc.parent import run_job
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.features.jobs import Job, Jobs
from vpto_lsp.lsp.handlers import RequestContext, command, queries

RUN = "vpto.server.run"
_CANCELLED: Json = {"state": "cancelled", "message": "the run was cancelled"}


@command(RUN, KernelParams)
async def run(context: RequestContext, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        run_input = await context.query(queries.run_input, cursor)
    except RequestError as error:
        return _show_result(context, "refused", str(error))
    if run_input is None:
        return None
    if not context.is_current(cursor.path):
        return _CANCELLED
    job, jobs = Job("run", cursor.path, run_input.name), context.session.feature_state(Jobs)
    return await jobs.run(job, run_input.fingerprint, _run(context, job, cursor, run_input.program)) or _CANCELLED


async def _run(context: RequestContext, job: Job, cursor: Cursor, program: Json) -> Json:
    session, jobs = context.session, context.session.feature_state(Jobs)
    settings = session.settings
    options = {"step_limit": max(settings["run.stepLimit"], 1), "check_finite": settings["run.checkFinite"]}
    async with jobs.progress(session, f"Running {job.kernel}"):
        try:
            outcome = await run_job("vpto_lowering.simulator.job:run", program | options)
        except OSError as error:
            outcome = f"the simulator did not start: {error.strerror}"
        except EOFError:
            outcome = "the simulator crashed; the server's log has the details"
    if isinstance(outcome, str):
        return _show_result(context, "refused", f"{job.kernel} cannot be run: {outcome}")
    diagnostics, summary, trials, lanes, output = outcome
    try:
        # Other documents may have changed meanwhile.
        found = await RequestContext(session).query(queries.record_run, cursor, diagnostics, lanes)
    except JsonRpcContentModified:
        return _CANCELLED
    jobs.report(session, job, found)
    state = "failed" if any(diagnostic.severity == "error" for diagnostic in found) else "passed"
    count = f"{len(found) or 'no'} diagnostic{'s' * (len(found) != 1)}"
    tried = f". Other sizes: {'; '.join(trials)}" * bool(trials)
    message = f"On random inputs, {job.kernel} {summary}: {count}{tried}"
    if not output:
        return _show_result(context, state, message)
    printed = "\n".join([f"{job.kernel} printed:", *output])
    session.protocol.notify("window/logMessage", {"type": types.MessageType.Info, "message": printed})
    return _show_result(context, state, f"{message}. What it printed is in the server's log") | {"output": list(output)}


def _show_result(context: RequestContext, state: str, message: str) -> Json:
    kind = types.MessageType.Info if state == "passed" else types.MessageType.Warning
    context.session.show_message(kind, message)
    return {"state": state, "message": message}

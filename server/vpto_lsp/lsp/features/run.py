"""Running a kernel on the simulator, as a job."""

from __future__ import annotations

import pickle

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Cursor, Json, RequestError
from vpto_lsp.lsp.feature import Context, command, queries
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.jobs import Job, Jobs, delegate

RUN = "vpto.server.run"
_CANCELLED: Json = {"state": "cancelled", "message": "the run was cancelled"}


@command(RUN, KernelParams)
async def run(context: Context, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        order = await context.ask(queries.run_order, cursor)
    except RequestError as refusal:
        return _told(context, "refused", str(refusal))
    if order is None:
        return None
    if not context.is_current(cursor.path):
        return _CANCELLED
    job, jobs = Job("run", cursor.path, order.name), context.session.store(Jobs)
    return await jobs.perform(job, order.fingerprint, _run(context, job, cursor, order.program)) or _CANCELLED


async def _run(context: Context, job: Job, cursor: Cursor, program: Json) -> Json:
    session, jobs = context.session, context.session.store(Jobs)
    options = {
        "step_limit": max(session.settings["run.stepLimit"], 1),
        "check_finite": session.settings["run.checkFinite"],
    }
    async with jobs.progress(session, f"Running {job.kernel}"):
        try:
            outcome = pickle.loads(await delegate("vpto_lowering.simulator.job", program | {"options": options}))
        except OSError as error:
            outcome = f"the simulator did not start: {error.strerror}"
        except (EOFError, pickle.UnpicklingError):
            outcome = "the simulator crashed; the server's log has the details"
    if isinstance(outcome, str):
        return _told(context, "refused", f"{job.kernel} cannot be run: {outcome}")
    diagnostics, summary, lanes = outcome
    try:
        # Other documents may have changed meanwhile.
        found = await Context(session).ask(queries.record_run, cursor, diagnostics, lanes)
    except JsonRpcContentModified:
        return _CANCELLED
    jobs.report(session, job, found)
    state = "failed" if any(problem.severity == "error" for problem in found) else "passed"
    findings = f"{len(found) or 'no'} finding{'s' * (len(found) != 1)}"
    return _told(context, state, f"On random inputs, {job.kernel} {summary}: {findings}")


def _told(context: Context, state: str, message: str) -> Json:
    kind = types.MessageType.Info if state == "passed" else types.MessageType.Warning
    context.session.protocol.notify("window/showMessage", {"type": kind, "message": message})
    return {"state": state, "message": message}

"""What ends a build or a run before its time."""

from __future__ import annotations

from vpto_lsp.lsp.client import dig
from vpto_lsp.lsp.feature import IDLE, Context, feature, queries
from vpto_lsp.lsp.jobs import Jobs
from vpto_lsp.lsp.snapshot import path_of


def _withdraw_document(context: Context, params: object) -> None:
    if isinstance(uri := dig(params, "textDocument.uri"), str):
        context.session.store(Jobs).withdraw(context.session, lambda job: job.path == path_of(uri))


withdraw_on_edit = feature("textDocument/didChange", object)(_withdraw_document)
withdraw_on_close = feature("textDocument/didClose", object)(_withdraw_document)


@feature(IDLE, object)
async def withdraw_outdated(context: Context, _params: object) -> None:
    """Only the worker knows which kernels read a file that has changed."""
    jobs = context.session.store(Jobs)
    began = dict(jobs.stamps)
    now = {path: await context.ask(queries.build_stamps, path) for path in {job.path for job in began}}
    outdated = {
        job
        for job, fingerprint in began.items()
        if job.kernel not in now[job.path] or now[job.path][job.kernel].definition != fingerprint.definition
    }
    jobs.withdraw(context.session, lambda job: job in outdated and jobs.stamps[job] == began[job])


@feature("window/workDoneProgress/cancel", object)
def cancel_by_token(context: Context, params: object) -> None:
    if task := context.session.store(Jobs).by_token.get(str(dig(params, "token"))):
        task.cancel()

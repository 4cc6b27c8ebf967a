"""Tracks and cancels builds, runs and profiles. Each works on one kernel, in a low-priority subprocess.

Editing the kernel's document, or anything that the kernel reads, cancels the job and clears its diagnostics. A new
job replaces one of the same kind on the same kernel.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple, TypeVar

from vpto_lsp.ide.model import FileDiagnostic, Fingerprint, Json
from vpto_lsp.lsp.client import lookup
from vpto_lsp.lsp.handlers import IDLE, RequestContext, feature, queries
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import path_of
from vpto_lsp.workspace.values import RelatedLocation

_Result = TypeVar("_Result")


class Job(NamedTuple):
    kind: Literal["build", "run", "profile"]
    path: str
    kernel: str


class Jobs:
    def __init__(self) -> None:
        # For each job that is running or has diagnostics, the version of the kernel that it started with.
        self.fingerprints: dict[Job, Fingerprint] = {}
        self.running: dict[Job, asyncio.Future[Any]] = {}
        self.tasks_by_token: dict[object, asyncio.Task[object]] = {}
        self._diagnostics: dict[Job, list[FileDiagnostic]] = {}
        self._tokens = (f"vpto-job-{number}" for number in itertools.count())

    async def run(self, job: Job, fingerprint: Fingerprint, work: Awaitable[_Result]) -> _Result | None:
        """Run `work` as the given job and return its result, or None if the job is cancelled."""
        if job in self.running:
            self.running[job].cancel()
        task = asyncio.ensure_future(work)
        self.running[job], self.fingerprints[job] = task, fingerprint
        try:
            await asyncio.wait([task])
            return None if task.cancelled() else task.result()
        finally:
            task.cancel()
            if self.running.get(job) is task:
                del self.running[job]
                if not self._diagnostics.get(job):
                    self.fingerprints.pop(job, None)

    def running_kernels(self, kind: str, path: str) -> list[str]:
        return [job.kernel for job in self.running if (job.kind, job.path) == (kind, path)]

    def report(self, session: Session, job: Job, diagnostics: Iterable[FileDiagnostic]) -> None:
        """Add these to the document's diagnostics, replacing the job's earlier ones."""
        self._diagnostics[job] = [_in_file(diagnostic, job.path) for diagnostic in diagnostics]
        self._publish(session, job.path)

    def invalidate(self, session: Session, is_outdated: Callable[[Job], bool]) -> None:
        for job in [job for job in self.fingerprints if is_outdated(job)]:
            del self.fingerprints[job]
            if job in self.running:
                self.running[job].cancel()
            if self._diagnostics.pop(job, None):
                self._publish(session, job.path)

    @asynccontextmanager
    async def progress(self, session: Session, title: str) -> AsyncIterator[None]:
        """Report the current task to the client as work in progress that the user can cancel."""
        task = asyncio.current_task()
        token = next(self._tokens)
        if task is None or not await _create_progress(session, token):
            yield
            return

        def report(value: Json) -> None:
            session.protocol.notify("$/progress", {"token": token, "value": value})

        self.tasks_by_token[token] = task
        report({"kind": "begin", "title": title, "cancellable": True})
        try:
            yield
        finally:
            del self.tasks_by_token[token]
            report({"kind": "end"})

    def _publish(self, session: Session, path: str) -> None:
        diagnostics = [each for job, found in self._diagnostics.items() if job.path == path for each in found]
        session.diagnostics.set_job_diagnostics(session.snapshot(), path, diagnostics)


async def _create_progress(session: Session, token: str) -> bool:
    """LSP forbids `$/progress` for a token that the client has rejected."""
    if not session.client.has("window.workDoneProgress"):
        return False
    return await session.request("window/workDoneProgress/create", {"token": token}, on_error=False) is not False


def _invalidate_document(context: RequestContext, params: object) -> None:
    if isinstance(uri := lookup(params, "textDocument.uri"), str):
        context.session.feature_state(Jobs).invalidate(context.session, lambda job: job.path == path_of(uri))


invalidate_on_edit = feature("textDocument/didChange", object)(_invalidate_document)
invalidate_on_close = feature("textDocument/didClose", object)(_invalidate_document)


@feature(IDLE, object)
async def invalidate_outdated(context: RequestContext, _params: object) -> None:
    """Invalidate the jobs whose kernel reads a file that has changed, which only the worker can tell."""
    jobs = context.session.feature_state(Jobs)
    started = dict(jobs.fingerprints)
    current = {path: await context.query(queries.build_fingerprints, path) for path in {job.path for job in started}}
    outdated = {
        job
        for job, fingerprint in started.items()
        if job.kernel not in current[job.path] or current[job.path][job.kernel].definition != fingerprint.definition
    }
    jobs.invalidate(context.session, lambda job: job in outdated and jobs.fingerprints[job] == started[job])


@feature("window/workDoneProgress/cancel", object)
def cancel_by_token(context: RequestContext, params: object) -> None:
    if task := context.session.feature_state(Jobs).tasks_by_token.get(str(lookup(params, "token"))):
        task.cancel()


def _in_file(diagnostic: FileDiagnostic, path: str) -> FileDiagnostic:
    """Move a diagnostic in an imported procedure to the call in `path` that reaches it."""
    call = next((note.location for note in diagnostic.related if note.location.path == path), None)
    if diagnostic.location.path == path or call is None:
        return diagnostic
    return diagnostic._replace(location=call, related=(RelatedLocation("in this procedure", diagnostic.location),))

"""Builds and runs: work on one kernel, in a niced process of its own, so that it cannot hold up the editor.

A job belongs to the text that it began with. An edit of its document, or of anything that its kernel reads, cancels it
and withdraws what it found. A new job takes the place of one of the same kind on the same kernel.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal, NamedTuple, TypeVar

from vpto_lsp.ide.model import FileDiagnostic, Fingerprint, Json
from vpto_lsp.lsp.session import Session
from vpto_lsp.workspace.values import Note

_Result = TypeVar("_Result")
# For a process to end its own children, once it is told to stop.
_GRACE_SECONDS = 4.0


class Job(NamedTuple):
    kind: Literal["build", "run"]
    path: str
    kernel: str


class Jobs:
    def __init__(self) -> None:
        # Of each job that is under way, or whose findings are shown.
        self.stamps: dict[Job, Fingerprint] = {}
        self.running: dict[Job, asyncio.Future[Any]] = {}
        self.by_token: dict[object, asyncio.Task[object]] = {}
        self._findings: dict[Job, list[FileDiagnostic]] = {}
        self._tokens = (f"vpto-job-{number}" for number in itertools.count())

    async def perform(self, job: Job, fingerprint: Fingerprint, work: Awaitable[_Result]) -> _Result | None:
        """None if the job is cancelled."""
        if job in self.running:
            self.running[job].cancel()
        task = asyncio.ensure_future(work)
        self.running[job], self.stamps[job] = task, fingerprint
        try:
            await asyncio.wait([task])
            return None if task.cancelled() else task.result()
        finally:
            task.cancel()
            if self.running.get(job) is task:
                del self.running[job]
                if not self._findings.get(job):
                    self.stamps.pop(job, None)

    def report(self, session: Session, job: Job, problems: Iterable[FileDiagnostic]) -> None:
        """Show these among the document's diagnostics, in place of the job's last."""
        self._findings[job] = [_in_file(problem, job.path) for problem in problems]
        self._publish(session, job.path)

    def withdraw(self, session: Session, is_outdated: Callable[[Job], bool]) -> None:
        for job in [job for job in self.stamps if is_outdated(job)]:
            del self.stamps[job]
            if job in self.running:
                self.running[job].cancel()
            if self._findings.pop(job, None):
                self._publish(session, job.path)

    @asynccontextmanager
    async def progress(self, session: Session, title: str) -> AsyncIterator[None]:
        """Show the current task as work that the author can cancel."""
        task = asyncio.current_task()
        if task is None or not session.client.has("window.workDoneProgress"):
            yield
            return
        token = next(self._tokens)

        def report(value: Json) -> None:
            session.protocol.notify("$/progress", {"token": token, "value": value})

        await session.request("window/workDoneProgress/create", {"token": token})
        self.by_token[token] = task
        report({"kind": "begin", "title": title, "cancellable": True})
        try:
            yield
        finally:
            del self.by_token[token]
            report({"kind": "end"})

    def _publish(self, session: Session, path: str) -> None:
        problems = [problem for job, found in self._findings.items() if job.path == path for problem in found]
        session.reports.supplement(session.snapshot(), path, "jobs", problems)


async def delegate(module: str, order: object) -> bytes:
    """Give a module's process one line of JSON, and take all that it writes. Closing its input tells it to stop."""
    # With -P, no file of the workspace can stand in for a module.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(json.dumps(order).encode() + b"\n")
        return await process.stdout.read()
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
        except TimeoutError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _in_file(problem: FileDiagnostic, path: str) -> FileDiagnostic:
    """A fault in an imported procedure is shown on the call that reaches it."""
    call = next((note.location for note in problem.related if note.location.path == path), None)
    if problem.location.path == path or call is None:
        return problem
    return problem._replace(location=call, related=(Note("in this procedure", problem.location),))

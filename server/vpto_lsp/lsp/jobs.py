"""The session's builds: their processes, their progress and their last results.

A build runs in a niced process of its own, so neither ptoas nor a plug-in can hold up the editor. It belongs to one
version of a document, and the next edit cancels it.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from vpto_lsp.ide.model import Json, Problem
from vpto_lsp.lsp.feature import Context, queries
from vpto_lsp.lsp.session import Session

if TYPE_CHECKING:
    from vpto_lowering.targets.job import Order, Outcome

BUILD = "vpto.server.build"
OPEN_ARTEFACT = "vpto.server.openArtefact"


class Result(NamedTuple):
    state: Literal["building", "built", "refused", "failed", "cancelled"]
    # The artefact's path, or why there is none.
    detail: str = ""
    # Names the compilation that was built.
    stamp: str = ""
    problems: tuple[Problem, ...] = ()


class Builds:
    def __init__(self) -> None:
        # By path, then kernel name.
        self.results: dict[str, dict[str, Result]] = {}
        self.running: dict[tuple[str, str], asyncio.Task[Result]] = {}
        self.by_token: dict[object, asyncio.Task[Any]] = {}
        # What the author has been told about this machine.
        self.told: set[str] = set()
        # Half of the cores are left to the editor.
        self.slots = asyncio.Semaphore(max((os.cpu_count() or 1) // 2, 1))
        self._tokens = (f"vpto-build-{number}" for number in itertools.count())

    def cancel(self, path: str) -> None:
        for (built, _), task in self.running.items():
            if built == path:
                task.cancel()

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


async def build_lenses(context: Context, path: str) -> dict[str, list[tuple[str, str]]]:
    """The titles and commands for each kernel whose result still holds."""
    results = context.session.store(Builds).results.get(path)
    stamps = await context.ask(queries.build_stamps, path) if results else {}
    return {
        name: _lenses(result)
        for name, result in (results or {}).items()
        if result.state != "cancelled" and stamps.get(name) == result.stamp
    }


def _lenses(result: Result) -> list[tuple[str, str]]:
    if result.state == "built":
        return [("Build", BUILD), (f"Built: {Path(result.detail).name}", OPEN_ARTEFACT)]
    return [("Building…" if result.state == "building" else "Build failed", BUILD)]


async def carry_out(order: Order) -> Outcome:
    from vpto_lowering.targets import job

    try:
        # With -P, no file of the workspace can stand in for a module.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", job.__name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        return job.Outcome("failed", f"cannot start the build: {error.strerror}")
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(json.dumps(order).encode() + b"\n")
        # The target limits each program that it runs. This is for a plug-in that hangs by itself.
        async with asyncio.timeout(order.time_limit + 5 * job.GRACE_SECONDS):
            return job.Outcome.read(await process.stdout.read())
    except TimeoutError:
        return job.Outcome("failed", f"the build was stopped at the time limit of {order.time_limit:g} s")
    except ValueError:
        return job.Outcome("failed", "the build process crashed; the server's log has the details")
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), 2 * job.GRACE_SECONDS)
        except TimeoutError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

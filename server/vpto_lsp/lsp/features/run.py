"""Running a kernel on the simulator, in a process of its own.

A run belongs to one version of a document. The next edit cancels it, or clears what it found.
"""

from __future__ import annotations

import asyncio
import json
import pickle
import sys
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Cursor, Json, Problem, Refusal
from vpto_lsp.lsp.builds import Builds
from vpto_lsp.lsp.client import dig
from vpto_lsp.lsp.feature import Context, command, feature, queries
from vpto_lsp.lsp.features.build import in_file
from vpto_lsp.lsp.features.instances import RUN, KernelParams
from vpto_lsp.lsp.snapshot import path_of

_CANCELLED: Json = {"state": "cancelled", "message": "the run was cancelled"}


class _Runs:
    def __init__(self) -> None:
        # By path, then kernel name.
        self.running: dict[str, dict[str, asyncio.Task[Json]]] = {}
        self.problems: dict[str, dict[str, list[Problem]]] = {}


@command(RUN, KernelParams)
async def run(context: Context, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        found = await context.ask(queries.run_order, cursor)
    except Refusal as refusal:
        return _told(context, "refused", str(refusal))
    if found is None:
        return None
    if not context.is_current(cursor.path):
        return _CANCELLED
    name, order = found
    running = context.session.store(_Runs).running.setdefault(cursor.path, {})
    if name in running:
        running[name].cancel()
    task = running[name] = asyncio.create_task(_run(context, cursor, name, order))
    try:
        await asyncio.wait([task])
        return _CANCELLED if task.cancelled() else task.result()
    finally:
        task.cancel()


def _forget(context: Context, params: Any) -> None:
    if isinstance(uri := dig(params, "textDocument.uri"), str):
        runs = context.session.store(_Runs)
        runs.problems.pop(path_of(uri), None)
        for task in runs.running.pop(path_of(uri), {}).values():
            task.cancel()


forget_on_edit = feature("textDocument/didChange", object)(_forget)
forget_on_close = feature("textDocument/didClose", object)(_forget)


async def _run(context: Context, cursor: Cursor, name: str, order: Json) -> Json:
    session = context.session
    options = {
        "step_limit": max(session.settings["run.stepLimit"], 1),
        "check_finite": session.settings["run.checkFinite"],
    }
    async with session.store(Builds).progress(session, f"Running {name}"):
        outcome = await _simulate(order | {"options": options})
    if isinstance(outcome, str):
        return _told(context, "refused", f"{name} cannot be run: {outcome}")
    diagnostics, summary, lanes = outcome
    now = Context(session)
    try:
        found = await now.ask(queries.record_run, cursor, diagnostics, lanes)
    except JsonRpcContentModified:
        return _CANCELLED
    problems = session.store(_Runs).problems.setdefault(cursor.path, {})
    problems[name] = [in_file(problem, cursor.path) for problem in found]
    session.reports.supplement(now, cursor.path, "run", [problem for each in problems.values() for problem in each])
    state = "failed" if any(problem.severity == "error" for problem in found) else "passed"
    findings = f"{len(found) or 'no'} finding{'s' * (len(found) != 1)}"
    return _told(context, state, f"On random inputs, {name} {summary}: {findings}")


async def _simulate(order: Json) -> Any:
    """What `vpto_lowering.simulator.job` gives, or why it gave nothing."""
    try:
        # With -P, no file of the workspace can stand in for a module.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "vpto_lowering.simulator.job"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        return f"the simulator did not start: {error.strerror}"
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(json.dumps(order).encode() + b"\n")
        answer = await process.stdout.read()
        return (
            "the simulator crashed; the server's log has the details" if await process.wait() else pickle.loads(answer)
        )
    finally:
        process.stdin.close()
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _told(context: Context, state: str, message: str) -> Json:
    kind = types.MessageType.Info if state == "passed" else types.MessageType.Warning
    context.session.protocol.notify("window/showMessage", {"type": kind, "message": message})
    return {"state": state, "message": message}

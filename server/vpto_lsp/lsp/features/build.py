"""Builds in the background, on save and by command."""

from __future__ import annotations

import asyncio
import logging
from hashlib import sha256
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import Blueprint, Cursor, Json, Problem, Refusal
from vpto_lsp.lsp.builds import BUILD, OPEN_ARTEFACT, Builds, Result, carry_out
from vpto_lsp.lsp.client import dig
from vpto_lsp.lsp.feature import Context, command, feature, queries
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.snapshot import path_of
from vpto_lsp.workspace.values import Note

_LOG = logging.getLogger(__name__)
_TEXT_SUFFIXES = (".ll", ".mlir")


@command(BUILD, KernelParams)
async def build(context: Context, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        blueprint = await context.ask(queries.blueprint, cursor, context.session.settings["build.target"])
    except Refusal as refusal:
        _tell(context, str(refusal), again=True)
        return {"state": "failed", "artefact": None, "message": str(refusal)}
    if blueprint is None:
        return None
    result = await _run(context, cursor.path, blueprint)
    if result.state in ("refused", "failed"):
        _tell(context, result.detail, again=True)
    if result.state == "built":
        return {"state": result.state, "artefact": Path(result.detail).as_uri(), "message": None}
    return {"state": result.state, "artefact": None, "message": result.detail or None}


@feature("textDocument/didSave", types.DidSaveTextDocumentParams)
async def build_on_save(context: Context, params: types.DidSaveTextDocumentParams) -> None:
    if not context.session.settings["build.onSave"]:
        return
    path = context.path(params.text_document)
    # One after another, so that the worker is never asked for much at once.
    for kernel, _ in await context.ask(queries.lenses, path):
        try:
            blueprint = await context.ask(
                queries.blueprint, Cursor(path, kernel.name_range.start), context.session.settings["build.target"]
            )
        except Refusal as refusal:
            _tell(context, str(refusal))
            return
        if blueprint and blueprint.vpto:
            result = await _run(context, path, blueprint)
            if result.state == "failed":
                _tell(context, result.detail)
            elif result.state == "cancelled":
                return


@feature("textDocument/didChange", object)
def cancel_on_edit(context: Context, params: Any) -> None:
    if isinstance(uri := dig(params, "textDocument.uri"), str):
        builds = context.session.store(Builds)
        builds.cancel(path_of(uri))
        results = builds.results.get(path_of(uri), {})
        results.update({name: result._replace(problems=()) for name, result in results.items()})


@feature("textDocument/didClose", object)
def forget_on_close(context: Context, params: Any) -> None:
    if isinstance(uri := dig(params, "textDocument.uri"), str):
        builds = context.session.store(Builds)
        builds.cancel(path_of(uri))
        builds.results.pop(path_of(uri), None)


@feature("window/workDoneProgress/cancel", object)
def cancel_by_token(context: Context, params: Any) -> None:
    if task := context.session.store(Builds).by_token.get(str(dig(params, "token"))):
        task.cancel()


@command(OPEN_ARTEFACT, KernelParams)
async def open_artefact(context: Context, params: KernelParams) -> None:
    cursor = context.cursor(params)
    found = await context.ask(queries.instances, cursor)
    result = found and context.session.store(Builds).results.get(cursor.path, {}).get(found.kernel.name)
    if not result or result.state != "built" or not (artefact := Path(result.detail)).exists():
        message = "There is no artefact. Build the kernel again."
    elif artefact.suffix in _TEXT_SUFFIXES and context.client.has("window.showDocument.support"):
        await context.session.request("window/showDocument", {"uri": artefact.as_uri(), "takeFocus": True})
        return
    else:
        message = f"The artefact is {artefact}"
    context.session.protocol.notify("window/showMessage", {"type": types.MessageType.Info, "message": message})


async def _run(context: Context, path: str, blueprint: Blueprint) -> Result:
    """Build in place of any build of that kernel which is under way."""
    if not context.is_current(path):
        raise JsonRpcContentModified("the text changed")
    builds, key = context.session.store(Builds), (path, blueprint.name)
    if key in builds.running:
        builds.running[key].cancel()
    task = builds.running[key] = asyncio.create_task(_build(context, path, blueprint))
    _show(context, path, blueprint, Result("building"))
    result = Result("cancelled")
    try:
        await asyncio.wait([task])
        if not task.cancelled():
            result = task.result()
        return result
    finally:
        task.cancel()
        if builds.running.get(key) is task:
            del builds.running[key]
            _show(context, path, blueprint, result)


async def _build(context: Context, path: str, blueprint: Blueprint) -> Result:
    from vpto_lowering.targets.job import Order

    if not blueprint.vpto:
        return Result("refused", f"{blueprint.name} cannot be built: {blueprint.obstacle}")
    builds, settings = context.session.store(Builds), context.session.settings
    # Only the editor's own setting names the program: pyproject.toml comes with the workspace.
    ptoas = settings["build.ptoas"]
    if "/" in ptoas and not ptoas.startswith(("/", "~")):
        return Result("failed", f"vpto.build.ptoas must be an absolute path, not {ptoas}")
    stem = f"{sha256(repr((path, blueprint.name)).encode()).hexdigest()[:8]}/{blueprint.stem}"
    target, seconds = settings["build.target"], max(settings["build.timeLimit"], 1)
    async with builds.progress(context.session, f"Building {blueprint.name}"), builds.slots:
        outcome = await carry_out(Order(target, settings["build.emit"], ptoas or None, seconds, blueprint.vpto, stem))
    if outcome.state == "built":
        builds.told.clear()  # If the machine breaks again, that is news.
    problems = []
    for message in outcome.messages:
        place, *calls = blueprint.places.get(message.line or 0) or (blueprint.place,)
        notes = tuple(Note("in this call", call) for call in calls)
        problems.append(Problem(place, message.severity, "target-message", f"{target}: {message.text}", notes))
    refusal = "; ".join([f"{target} refused {blueprint.name}", *(message.text for message in outcome.messages[:1])])
    return Result(outcome.state, outcome.detail or refusal, problems=tuple(in_file(each, path) for each in problems))


def in_file(problem: Problem, path: str) -> Problem:
    """A fault in an imported procedure is shown on the call that reaches it."""
    call = next((note.location for note in problem.related if note.location.path == path), None)
    if problem.location.path == path or call is None:
        return problem
    return problem._replace(location=call, related=(Note("in this procedure", problem.location),))


def _show(context: Context, path: str, blueprint: Blueprint, result: Result) -> None:
    session = context.session
    if path not in session.documents:
        return
    results = session.store(Builds).results.setdefault(path, {})
    results[blueprint.name] = result._replace(stamp=blueprint.stamp)
    if context.is_current(path):
        problems = [problem for each in results.values() for problem in each.problems]
        session.reports.supplement(session.snapshot(), path, "build", problems)
    if session.client.has("workspace.codeLens.refreshSupport"):
        session.protocol.send_request("workspace/codeLens/refresh")


def _tell(context: Context, message: str, *, again: bool = False) -> None:
    """Saving does not repeat a message. A command always gets its answer."""
    told = context.session.store(Builds).told
    if again or message not in told:
        told.add(message)
        _LOG.warning("build: %s", message)
        text = f"Build: {message.replace('`--emit llvm`', 'the setting vpto.build.emit = llvm')}"
        context.session.protocol.notify("window/showMessage", {"type": types.MessageType.Warning, "message": text})

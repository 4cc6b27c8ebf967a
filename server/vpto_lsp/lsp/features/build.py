"""Building a kernel as a job, on save and by command."""

from __future__ import annotations

import asyncio
import logging
import os
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import BuildInput, Cursor, FileDiagnostic, Fingerprint, Json, RequestError
from vpto_lsp.lsp.feature import Context, command, feature, queries
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.jobs import Job, Jobs, delegate
from vpto_lsp.workspace.values import Note

if TYPE_CHECKING:
    from vpto_frontend.targets import Message
    from vpto_lowering.targets.job import Order, Outcome

BUILD = "vpto.server.build"
OPEN_ARTEFACT = "vpto.server.openArtefact"

_LOG = logging.getLogger(__name__)
_TEXT_SUFFIXES = (".ll", ".mlir")


class _Result(NamedTuple):
    state: Literal["building", "built", "refused", "failed", "cancelled"]
    fingerprint: Fingerprint
    # The artefact's path, or why there is none.
    detail: str = ""


class _Builds:
    def __init__(self) -> None:
        # By path, then kernel name. They outlast edits, since a kernel that only moved is still built.
        self.results: dict[str, dict[str, _Result]] = {}
        # What the author has been told about this machine.
        self.told: set[str] = set()
        # Half of the cores are left to the editor.
        self.slots = asyncio.Semaphore(max((os.cpu_count() or 1) // 2, 1))


@command(BUILD, KernelParams)
async def build(context: Context, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        blueprint = await context.ask(queries.blueprint, cursor, context.session.settings["build.target"])
    except RequestError as refusal:
        _tell(context, str(refusal), again=True)
        return {"state": "failed", "artefact": None, "message": str(refusal)}
    if blueprint is None:
        return None
    result = await _perform(context, cursor.path, blueprint)
    if result.state in ("refused", "failed"):
        _tell(context, result.detail, again=True)
    if result.state == "built":
        return {"state": result.state, "artefact": Path(result.detail).as_uri(), "message": None}
    return {"state": result.state, "artefact": None, "message": result.detail or None}


@feature("textDocument/didSave", types.DidSaveTextDocumentParams)
async def build_on_save(context: Context, params: types.DidSaveTextDocumentParams) -> None:
    if not context.session.settings["build.onSave"]:
        return
    path, target = context.path(params.text_document), context.session.settings["build.target"]
    # One after another, so that the worker is never asked for much at once.
    for kernel, _ in await context.ask(queries.lenses, path):
        try:
            blueprint = await context.ask(queries.blueprint, Cursor(path, kernel.name_range.start), target)
        except RequestError as refusal:
            _tell(context, str(refusal))
            return
        if blueprint and blueprint.vpto:
            result = await _perform(context, path, blueprint)
            if result.state == "failed":
                _tell(context, result.detail)
            elif result.state == "cancelled":
                return


@feature("textDocument/didClose", types.DidCloseTextDocumentParams)
def forget_on_close(context: Context, _params: types.DidCloseTextDocumentParams) -> None:
    builds = context.session.store(_Builds)
    builds.results = {path: results for path, results in builds.results.items() if path in context.session.documents}


@command(OPEN_ARTEFACT, KernelParams)
async def open_artefact(context: Context, params: KernelParams) -> None:
    cursor = context.cursor(params)
    found = await context.ask(queries.instances, cursor)
    result = found and context.session.store(_Builds).results.get(cursor.path, {}).get(found.kernel.name)
    if not result or result.state != "built" or not (artefact := Path(result.detail)).exists():
        message = "There is no artefact. Build the kernel again."
    elif artefact.suffix in _TEXT_SUFFIXES and context.client.has("window.showDocument.support"):
        await context.session.request("window/showDocument", {"uri": artefact.as_uri(), "takeFocus": True})
        return
    else:
        message = f"The artefact is {artefact}"
    context.session.protocol.notify("window/showMessage", {"type": types.MessageType.Info, "message": message})


async def build_lenses(context: Context, path: str) -> dict[str, list[tuple[str, str]]]:
    """The titles and commands for each kernel whose result still holds."""
    results = context.session.store(_Builds).results.get(path, {})
    stamps = await context.ask(queries.build_stamps, path) if results else {}
    return {
        name: _lenses(result)
        for name, result in results.items()
        if result.state != "cancelled" and stamps.get(name) == result.fingerprint
    }


def _lenses(result: _Result) -> list[tuple[str, str]]:
    if result.state == "built":
        return [("Build", BUILD), (f"Built: {Path(result.detail).name}", OPEN_ARTEFACT)]
    return [("Building…" if result.state == "building" else "Build failed", BUILD)]


async def _perform(context: Context, path: str, blueprint: BuildInput) -> _Result:
    if not context.is_current(path):
        raise JsonRpcContentModified("the text changed")
    job, jobs = Job("build", path, blueprint.name), context.session.store(Jobs)
    _show(context, job, _Result("building", blueprint.fingerprint))
    result = _Result("cancelled", blueprint.fingerprint)
    try:
        result = await jobs.perform(job, blueprint.fingerprint, _build(context, job, blueprint)) or result
        return result
    finally:
        if job not in jobs.running:  # Else a newer build has taken its place.
            _show(context, job, result)


async def _build(context: Context, job: Job, blueprint: BuildInput) -> _Result:
    from vpto_lowering.targets.job import Order

    session, settings, fingerprint = context.session, context.session.settings, blueprint.fingerprint
    builds, jobs = session.store(_Builds), session.store(Jobs)
    jobs.report(session, job, ())
    if not blueprint.vpto:
        return _Result("refused", fingerprint, f"{job.kernel} cannot be built: {blueprint.obstacle}")
    # Only the editor's own setting names the program: pyproject.toml comes with the workspace.
    ptoas = settings["build.ptoas"]
    if "/" in ptoas and not ptoas.startswith(("/", "~")):
        return _Result("failed", fingerprint, f"vpto.build.ptoas must be an absolute path, not {ptoas}")
    stem = f"{sha256(repr((job.path, job.kernel)).encode()).hexdigest()[:8]}/{blueprint.stem}"
    target, seconds = settings["build.target"], max(settings["build.timeLimit"], 1)
    async with jobs.progress(session, f"Building {job.kernel}"), builds.slots:
        outcome = await _carry_out(Order(target, settings["build.emit"], ptoas or None, seconds, blueprint.vpto, stem))
    if outcome.state == "built":
        builds.told.clear()  # If the machine breaks again, that is news.
    jobs.report(session, job, (_problem(blueprint, target, message) for message in outcome.messages))
    refusal = "; ".join([f"{target} refused {job.kernel}", *(message.text for message in outcome.messages[:1])])
    return _Result(outcome.state, fingerprint, outcome.detail or refusal)


async def _carry_out(order: Order) -> Outcome:
    from vpto_lowering.targets import job

    try:
        # The target limits each program that it runs. This is for a plug-in that hangs by itself.
        async with asyncio.timeout(order.time_limit + 5 * job.GRACE_SECONDS):
            return job.Outcome.read(await delegate(job.__name__, order))
    except TimeoutError:
        return job.Outcome("failed", f"the build was stopped at the time limit of {order.time_limit:g} s")
    except OSError as error:
        return job.Outcome("failed", f"cannot start the build: {error.strerror}")
    except ValueError:
        return job.Outcome("failed", "the build process crashed; the server's log has the details")


def _problem(blueprint: BuildInput, target: str, message: Message) -> FileDiagnostic:
    place, *calls = blueprint.places.get(message.line or 0) or (blueprint.place,)
    notes = tuple(Note("in this call", call) for call in calls)
    return FileDiagnostic(place, message.severity, "target-message", f"{target}: {message.text}", notes)


def _show(context: Context, job: Job, result: _Result) -> None:
    session = context.session
    if job.path in session.documents:
        session.store(_Builds).results.setdefault(job.path, {})[job.kernel] = result
        if session.client.has("workspace.codeLens.refreshSupport"):
            session.protocol.send_request("workspace/codeLens/refresh")


def _tell(context: Context, message: str, *, again: bool = False) -> None:
    """Saving does not repeat a message. A command always gets its answer."""
    told = context.session.store(_Builds).told
    if again or message not in told:
        told.add(message)
        _LOG.warning("build: %s", message)
        text = f"Build: {message.replace('`--emit llvm`', 'the setting vpto.build.emit = llvm')}"
        context.session.protocol.notify("window/showMessage", {"type": types.MessageType.Warning, "message": text})

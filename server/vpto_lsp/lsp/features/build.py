"""Builds a kernel as a job, by command or on save."""

from __future__ import annotations

import asyncio
import logging
import os
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.model import BuildInput, Cursor, FileDiagnostic, Fingerprint, Json, RequestError
from vpto_lsp.ipc.parent import run_job
from vpto_lsp.lsp.client import program_error
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.features.jobs import Job, Jobs
from vpto_lsp.lsp.handlers import IDLE, RequestContext, command, feature, queries
from vpto_lsp.workspace.values import RelatedLocation

if TYPE_CHECKING:
    from vpto_frontend.targets import Message
    from vpto_lowering.targets.job import BuildOutcome

BUILD = "vpto.server.build"
OPEN_ARTEFACT = "vpto.server.openArtefact"

_LOG = logging.getLogger(__name__)
_BUILD = "vpto_lowering.targets.job:build"
_BUILD_PTODSL = "vpto_lsp.worker.ptodsl.build:build"
_TEXT_SUFFIXES = (".ll", ".mlir")
_OUTPUT_SETTINGS = ("build.target", "build.emit", "build.ptoas")
# How long a cancelled target has to stop its programs and remove its files.
_GRACE_SECONDS = 2.0


class _BuildStatus(NamedTuple):
    state: Literal["building", "built", "refused", "failed", "cancelled"]
    fingerprint: Fingerprint
    # The artifact's path, or why there is none.
    detail: str = ""


class _BuildStore:
    def __init__(self) -> None:
        # By path, then kernel name. Results survive edits, since a kernel that has only moved is still built.
        self.results: dict[str, dict[str, _BuildStatus]] = {}
        # The values of `_OUTPUT_SETTINGS` that they were built with.
        self.settings: list[object] = []
        # The warnings that have been shown, so that saving does not repeat them.
        self.warned: set[str] = set()
        # Half of the cores are left to the editor.
        self.slots = asyncio.Semaphore(max((os.cpu_count() or 1) // 2, 1))


@command(BUILD, KernelParams)
async def build(context: RequestContext, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    try:
        source = await context.query(queries.build_input, cursor, context.session.settings["build.target"])
    except RequestError as error:
        _warn(context, str(error), always=True)
        return {"state": "failed", "artefact": None, "message": str(error)}
    if source is None:
        return None
    result = await _run_build_job(context, cursor.path, source)
    if result.state in ("refused", "failed"):
        _warn(context, result.detail, always=True)
    if result.state == "built":
        return {"state": result.state, "artefact": Path(result.detail).as_uri(), "message": None}
    return {"state": result.state, "artefact": None, "message": result.detail or None}


@feature("textDocument/didSave", types.DidSaveTextDocumentParams)
async def build_on_save(context: RequestContext, params: types.DidSaveTextDocumentParams) -> None:
    if not context.session.settings["build.onSave"]:
        return
    path, target = context.path(params.text_document), context.session.settings["build.target"]
    # One kernel at a time, so that the worker stays responsive.
    for kernel, _ in await context.query(queries.code_lenses, path):
        try:
            source = await context.query(queries.build_input, Cursor(path, kernel.name_range.start), target)
        except RequestError as error:
            _warn(context, str(error))
            return
        if source and source.vpto:
            result = await _run_build_job(context, path, source)
            if result.state == "failed":
                _warn(context, result.detail)
            elif result.state == "cancelled":
                return


@feature("textDocument/didClose", types.DidCloseTextDocumentParams)
def forget_on_close(context: RequestContext, _params: types.DidCloseTextDocumentParams) -> None:
    builds = context.session.feature_state(_BuildStore)
    builds.results = {path: results for path, results in builds.results.items() if path in context.session.documents}


def _forget_if_settings_changed(context: RequestContext, _params: object = None) -> None:
    """A result and its diagnostics say nothing about another target, format or ptoas."""
    session = context.session
    builds, settings = session.feature_state(_BuildStore), [session.settings[name] for name in _OUTPUT_SETTINGS]
    if settings != builds.settings:
        builds.results, builds.settings = {}, settings
        session.feature_state(Jobs).invalidate(session, lambda job: job.kind == "build")


forget_on_new_settings = feature(IDLE, object)(_forget_if_settings_changed)


@command(OPEN_ARTEFACT, KernelParams)
async def open_artefact(context: RequestContext, params: KernelParams) -> None:
    cursor = context.cursor(params)
    found = await context.query(queries.instances, cursor)
    result = found and context.session.feature_state(_BuildStore).results.get(cursor.path, {}).get(found.kernel.name)
    if not result or result.state != "built" or not (artifact := Path(result.detail)).exists():
        message = "There is no artifact. Build the kernel again."
    elif artifact.suffix in _TEXT_SUFFIXES and context.client.has("window.showDocument.support"):
        await context.session.request("window/showDocument", {"uri": artifact.as_uri(), "takeFocus": True})
        return
    else:
        message = f"The artifact is {artifact}"
    context.session.show_message(types.MessageType.Info, message)


async def build_lenses(context: RequestContext, path: str) -> dict[str, list[tuple[str, str]]]:
    """Return the lens titles and commands for each kernel whose build result is still current."""
    results = context.session.feature_state(_BuildStore).results.get(path, {})
    fingerprints = await context.query(queries.build_fingerprints, path) if results else {}
    return {
        name: _lenses(result)
        for name, result in results.items()
        if result.state != "cancelled" and fingerprints.get(name) == result.fingerprint
    }


def _lenses(result: _BuildStatus) -> list[tuple[str, str]]:
    if result.state == "built":
        return [("Build", BUILD), (f"Built: {Path(result.detail).name}", OPEN_ARTEFACT)]
    return [("Building…" if result.state == "building" else "Build failed", BUILD)]


async def _run_build_job(context: RequestContext, path: str, source: BuildInput) -> _BuildStatus:
    if not context.is_current(path):
        raise JsonRpcContentModified("the text changed")
    _forget_if_settings_changed(context)
    job, jobs = Job("build", path, source.name), context.session.feature_state(Jobs)
    _set_status(context, job, _BuildStatus("building", source.fingerprint))
    result = _BuildStatus("cancelled", source.fingerprint)
    try:
        result = await jobs.run(job, source.fingerprint, _build(context, job, source)) or result
        return result
    finally:
        if job not in jobs.running:  # Otherwise a newer build has replaced this one.
            _set_status(context, job, result)


async def _build(context: RequestContext, job: Job, source: BuildInput) -> _BuildStatus:
    session, settings, fingerprint = context.session, context.session.settings, source.fingerprint
    builds, jobs = session.feature_state(_BuildStore), session.feature_state(Jobs)
    jobs.report(session, job, ())
    if not source.vpto:
        return _BuildStatus("refused", fingerprint, f"{job.kernel} cannot be built: {source.error}")
    # Only the editor's setting may name the program: pyproject.toml is part of the untrusted workspace.
    if error := program_error(settings, "build.ptoas"):
        return _BuildStatus("failed", fingerprint, error)
    stem = f"{sha256(repr((job.path, job.kernel)).encode()).hexdigest()[:8]}/{source.stem}"
    target, seconds = settings["build.target"], max(settings["build.timeLimit"], 1)
    emit, ptoas = settings["build.emit"], settings["build.ptoas"] or None
    function, kernel = (_BUILD_PTODSL, {"program": source.ptodsl}) if source.ptodsl else (_BUILD, {"vpto": source.vpto})
    async with jobs.progress(session, f"Building {job.kernel}"), builds.slots:
        outcome = await _run_target(function, seconds, target=target, emit=emit, ptoas=ptoas, stem=stem, **kernel)
    if outcome.state == "built":
        builds.warned.clear()  # If the toolchain breaks again, warn again.
    jobs.report(session, job, (_diagnostic(source, target, message) for message in outcome.messages))
    detail = outcome.detail or "; ".join([f"{target} rejected {job.kernel}", *(m.text for m in outcome.messages[:1])])
    if outcome.usable_formats:
        detail += f". The setting vpto.build.emit can be {' or '.join(outcome.usable_formats)} on this machine"
    return _BuildStatus(outcome.state, fingerprint, detail)


async def _run_target(function: str, time_limit: float, **arguments: object) -> BuildOutcome:
    from vpto_lowering.targets.job import BuildOutcome

    arguments["time_limit"] = time_limit
    try:
        # The target limits each program that it runs. This limit is for a plug-in that hangs in its own code.
        async with asyncio.timeout(time_limit + 5 * _GRACE_SECONDS):
            return cast(BuildOutcome, await run_job(function, arguments, _GRACE_SECONDS))
    except TimeoutError:
        return BuildOutcome("failed", f"the build was stopped at the time limit of {time_limit:g} s")
    except OSError as error:
        return BuildOutcome("failed", f"cannot start the build: {error.strerror}")
    except EOFError:
        return BuildOutcome("failed", "the build process crashed; the server's log has the details")


def _diagnostic(source: BuildInput, target: str, message: Message) -> FileDiagnostic:
    location, *calls = source.line_locations.get(message.line or 0) or (source.location,)
    notes = tuple(RelatedLocation("in this call", call) for call in calls)
    return FileDiagnostic(location, message.severity, "target-message", f"{target}: {message.text}", notes)


def _set_status(context: RequestContext, job: Job, result: _BuildStatus) -> None:
    session = context.session
    if job.path in session.documents:
        session.feature_state(_BuildStore).results.setdefault(job.path, {})[job.kernel] = result
        session.refresh("codeLens")


def _warn(context: RequestContext, message: str, *, always: bool = False) -> None:
    """Show a warning, unless it has been shown before and `always` is false."""
    warned = context.session.feature_state(_BuildStore).warned
    if always or message not in warned:
        warned.add(message)
        _LOG.warning("build: %s", message)
        context.session.show_message(types.MessageType.Warning, f"Build: {message}")

"""Builds a kernel as a job, by command or on save."""

from __future__ import annotations

import asyncio
import logging
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from vpto_frontend.diagnostics import Advice
from vpto_lsp.ide.model import BuildInput, Cursor, FileDiagnostic, Fingerprint, Json
from vpto_lsp.ipc.parent import run_job
from vpto_lsp.lsp.client import program_error
from vpto_lsp.lsp.features.instances import KernelParams, kernel_argument
from vpto_lsp.lsp.features.jobs import Job, Jobs
from vpto_lsp.lsp.handlers import IDLE, RequestContext, command, feature, queries
from vpto_lsp.workspace.notices import Notice, run_command
from vpto_lsp.workspace.values import RelatedLocation

if TYPE_CHECKING:
    from vpto_frontend.targets import Message
    from vpto_lowering.targets.job import BuildOutcome

BUILD = "vpto.server.build"
OPEN_ARTEFACT = "vpto.server.openArtefact"
WRITE_INSTANCE = "vpto.server.writeInstance"

_LOG = logging.getLogger(__name__)
_BUILD = "vpto_lowering.targets.job:build"
_BUILD_PTODSL = "vpto_lsp.worker.ptodsl.build:build"
_TEXT_SUFFIXES = (".ll", ".mlir")
_OUTPUT_SETTINGS = ("build.target", "build.emit", "build.ptoas")
_MAX_LABEL_LENGTH = 60
# How long a cancelled target has to stop its programs and remove its files.
_GRACE_SECONDS = 2.0


class _BuildStatus(NamedTuple):
    state: Literal["building", "built", "refused", "failed", "cancelled"]
    fingerprint: Fingerprint
    artifact: Path | None = None
    # Why there is no artifact.
    failure: Notice | None = None
    has_guesses: bool = False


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
    source = await context.query(queries.build_input, cursor, context.session.settings["build.target"])
    if source is None:
        return None
    result = await _run_build_job(context, cursor.path, source)
    notice = result.failure
    if notice:
        _warn(context, notice, always=True)
    elif result.artifact and source.guessed:
        notice = _guesses_notice(context, cursor, source)
        context.session.show_message(types.MessageType.Info, notice)
    artifact, message = result.artifact and result.artifact.as_uri(), notice and notice.message
    return {"state": result.state, "artefact": artifact, "message": message, "guessed": list(source.guessed)}


def _guesses_notice(context: RequestContext, cursor: Cursor, source: BuildInput) -> Notice:
    text = f"{source.name} was built with guesses: {', '.join(source.guessed)}."
    action = run_command("Add Comment", WRITE_INSTANCE, kernel_argument(context, cursor, source.name))
    actions = (action,) if context.client.has("workspace.applyEdit") else ()
    return Notice(text, "state the instance that you need in a `# vpto: instance` comment", actions)


@command(WRITE_INSTANCE, KernelParams)
async def write_instance(context: RequestContext, params: KernelParams) -> None:
    if edit := await context.query(queries.instance_comment, context.cursor(params)):
        await context.session.request("workspace/applyEdit", {"edit": context.workspace_edit([edit])})


@feature("textDocument/didSave", types.DidSaveTextDocumentParams)
async def build_on_save(context: RequestContext, params: types.DidSaveTextDocumentParams) -> None:
    if not context.session.settings["build.onSave"]:
        return
    path, target = context.path(params.text_document), context.session.settings["build.target"]
    # One kernel at a time, so that the worker stays responsive.
    for kernel, _ in await context.query(queries.code_lenses, path):
        source = await context.query(queries.build_input, Cursor(path, kernel.name_range.start), target)
        if source and (source.vpto or source.lacks_target):
            result = await _run_build_job(context, path, source)
            if result.state == "failed" and result.failure:
                _warn(context, result.failure)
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
    artifact = result.artifact if result else None
    if artifact is None or not artifact.exists():
        actions = (run_command("Build", BUILD, kernel_argument(context, cursor, found.kernel.name)),) if found else ()
        notice = Notice("There is no artifact.", "build the kernel again", actions)
    elif artifact.suffix in _TEXT_SUFFIXES and context.client.has("window.showDocument.support"):
        await context.session.request("window/showDocument", {"uri": artifact.as_uri(), "takeFocus": True})
        return
    else:
        notice = Notice(f"The artifact is {artifact}")
    context.session.show_message(types.MessageType.Info, notice)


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
    if result.artifact:
        title = f"Built: {result.artifact.name}" + " (guessed instance)" * result.has_guesses
        return [("Build", BUILD), (title, OPEN_ARTEFACT)]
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
    if source.error:
        return _failed(source, "failed" if source.lacks_target else "refused", source.error)
    # Only the editor's setting may name the program: pyproject.toml is part of the untrusted workspace.
    if error := program_error(settings, "build.ptoas"):
        return _failed(source, "failed", Notice.of_advice(error))
    target, seconds = settings["build.target"], max(settings["build.timeLimit"], 1)
    emit, ptoas = settings["build.emit"], settings["build.ptoas"] or None
    function, kernel = (_BUILD_PTODSL, {"program": source.ptodsl}) if source.ptodsl else (_BUILD, {"vpto": source.vpto})
    stem = _output_stem(job, source, target)
    async with jobs.progress(session, f"Building {job.kernel}"), builds.slots:
        try:
            outcome = await _run_target(function, seconds, target=target, emit=emit, ptoas=ptoas, stem=stem, **kernel)
        except EOFError:
            return _failed(source, "failed", Notice.of_crash("its process crashed"))
    if isinstance(outcome, Notice):
        return _failed(source, "refused", outcome)
    diagnostics = [_diagnostic(source, target, message) for message in outcome.messages]
    jobs.report(session, job, diagnostics)
    if outcome.state == "built":
        builds.warned.clear()  # If the toolchain breaks again, warn again.
        return _BuildStatus("built", fingerprint, Path(str(outcome.detail)), has_guesses=bool(source.guessed))
    if isinstance(outcome.detail, Advice):
        return _failed(source, outcome.state, Notice.of_advice(outcome.detail))
    errors = (Notice.of_diagnostic(each, job.path) for each in diagnostics if each.severity == "error")
    return _failed(source, outcome.state, next(errors, Notice(f"{target} rejected it")))


def _failed(source: BuildInput, state: Literal["refused", "failed"], notice: Notice) -> _BuildStatus:
    # A failure of the toolchain does not name the kernel, so that a save reports it once for all kernels.
    subject = f"{source.name} cannot be built" if state == "refused" else "The build failed"
    return _BuildStatus(state, source.fingerprint, failure=notice.about(subject))


def _output_stem(job: Job, source: BuildInput, target: str) -> str:
    """Each instance has a folder of its own. An editor shows its name when two open files have the same name."""
    digest = sha256(repr((job.path, job.kernel, source.instance, target)).encode()).hexdigest()[:8]
    label = re.sub(r"\W+", "_", source.label, flags=re.ASCII).strip("_")[:_MAX_LABEL_LENGTH]
    return f"{label or source.stem}-{digest}/{source.stem}"


async def _run_target(function: str, time_limit: float, **arguments: object) -> BuildOutcome | Notice:
    from vpto_lowering.targets.job import BuildOutcome
    from vpto_lowering.targets.process import time_limit_advice

    arguments["time_limit"] = time_limit
    try:
        # The target limits each program that it runs. This limit is for a plug-in that hangs in its own code.
        async with asyncio.timeout(time_limit + 5 * _GRACE_SECONDS):
            return cast(BuildOutcome | Notice, await run_job(function, arguments, _GRACE_SECONDS))
    except TimeoutError:
        return BuildOutcome("failed", time_limit_advice("the target", time_limit))
    except OSError as error:
        remedy = "close some programs, and try again"
        return BuildOutcome("failed", Advice(f"its process did not start: {error.strerror}", remedy=remedy))


def _diagnostic(source: BuildInput, target: str, message: Message) -> FileDiagnostic:
    location, *calls = source.line_locations.get(message.line or 0) or (source.location,)
    notes = tuple(RelatedLocation("in this call", call) for call in calls)
    return FileDiagnostic(location, message.severity, "target-message", f"{target}: {message.text}", notes)


def _set_status(context: RequestContext, job: Job, result: _BuildStatus) -> None:
    session = context.session
    if job.path in session.documents:
        session.feature_state(_BuildStore).results.setdefault(job.path, {})[job.kernel] = result
        session.refresh("codeLens")


def _warn(context: RequestContext, notice: Notice, *, always: bool = False) -> None:
    """Show a warning, unless it has been shown before and `always` is false."""
    warned, message = context.session.feature_state(_BuildStore).warned, notice.message
    if always or message not in warned:
        warned.add(message)
        _LOG.warning("build: %s", message)
        context.session.show_message(types.MessageType.Warning, notice)

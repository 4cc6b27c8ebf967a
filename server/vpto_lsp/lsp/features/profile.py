"""Profiles a kernel as a job, and serves its estimate: in the lens, at the ends of lines, and as a timeline.

A profile that is out of date leaves the lens and the lines, but its timeline can be read until the next one.
"""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from uuid import uuid4

import attrs
from lsprotocol import types
from pygls.exceptions import JsonRpcInternalError

from vpto_lsp.ide.model import Json, Location, Position, RequestError, RunInput
from vpto_lsp.ipc.parent import Service
from vpto_lsp.lsp.documents import DocumentText, width
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.features.jobs import Job, Jobs
from vpto_lsp.lsp.features.run import STEP_LIMIT, call_simulator, run_with_lens
from vpto_lsp.lsp.handlers import IDLE, RequestContext, command, feature, queries
from vpto_lsp.lsp.session import Session
from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.values import Estimate, ProfileReport

PROFILE = "vpto.server.profile"
# A command that a client may implement.
_SHOW_TIMELINE = "vpto.profile"
_CANCELLED: Json = {"state": "cancelled", "message": "the profile was cancelled"}
_JOB = "vpto_lsp.workspace.profile_job"
_MAX_WIDTH = 8192


@attrs.define
class TimelineParams:
    profile: str
    width: int
    block: int | None = None
    start: float | None = None
    end: float | None = None


@dataclass
class _Profile:
    id: str
    job: Job
    # What `RunInput.version` was when it started.
    version: object
    estimate: Estimate
    # The lines of each file that it describes, as they were then.
    lines: dict[str, list[str]]
    timeline: Service
    is_stale: bool = False


class _ProfileStore:
    def __init__(self) -> None:
        # The newest is last.
        self.last: dict[Job, _Profile] = {}

    def discard(self, job: Job) -> None:
        if previous := self.last.pop(job, None):
            previous.timeline.close()


@command(PROFILE, KernelParams)
async def profile(context: RequestContext, params: KernelParams) -> Json | None:
    cursor, session = context.cursor(params), context.session
    source = await context.query(queries.run_input, cursor)
    if source is None:
        return None
    timing = await context.query(queries.timing_overrides, cursor.path)
    if isinstance(timing, Notice):
        return _warn(session, "refused", timing.about(f"{source.name} cannot be profiled"))
    if not context.is_current(cursor.path):
        return _CANCELLED
    job = Job("profile", cursor.path, source.name)
    return await run_with_lens(session, job, source, _profile(context, job, source, timing), "inlayHint") or _CANCELLED


@feature("vpto/timeline", TimelineParams)
async def timeline(context: RequestContext, params: TimelineParams) -> Json | None:
    session = context.session
    found = next((it for it in session.feature_state(_ProfileStore).last.values() if it.id == params.profile), None)
    if found is None:
        return None
    _check(params, found.estimate.summary["blocks"])
    try:
        view: Json = await found.timeline.call(params.block, params.start, params.end, params.width)
    except (OSError, EOFError):
        if found.timeline.is_closed:
            return None
        raise JsonRpcInternalError(Notice.of_crash("The timeline cannot be read").message) from None
    # The text may have changed meanwhile.
    context, path = RequestContext(session), found.job.path
    now = await _revalidate(context, found)
    document = {"uri": context.uri(path)}
    kernel = now and {"textDocument": document, "position": context.position(path, now), "kernel": found.job.kernel}
    return view | {"stale": found.is_stale, "kernel": kernel}


@feature(IDLE, object)
async def notice_outdated(context: RequestContext, _params: object) -> None:
    await _current_profiles(context)


@feature("textDocument/didClose", types.DidCloseTextDocumentParams)
def forget_on_close(context: RequestContext, _params: types.DidCloseTextDocumentParams) -> None:
    store = context.session.feature_state(_ProfileStore)
    for job in [job for job in store.last if job.path not in context.session.documents]:
        store.discard(job)
        context.session.refresh("inlayHint")


async def profile_lenses(context: RequestContext, path: str) -> tuple[dict[str, str], str]:
    """Return the titles of the kernels whose lens says more than "Profile", and the lenses' command."""
    titles = {
        each.job.kernel: f"Profile: {each.estimate.summary['cycles']:,} cycles"
        for each in await _current_profiles(context)
        if each.job.path == path
    }
    titles |= dict.fromkeys(context.session.feature_state(Jobs).running_kernels("profile", path), "Profiling…")
    return titles, _SHOW_TIMELINE if context.client.implements(_SHOW_TIMELINE) else PROFILE


async def profile_hints(context: RequestContext, area: Location) -> list[Json]:
    """Return the lines' shares as inlay hints. Where kernels share a procedure, the newest profile has its lines."""
    hints: dict[int, Json] = {}
    for each in await _current_profiles(context):
        for (path, line), (label, tooltip) in each.estimate.shares.items():
            if path == area.path and area.range.start.line <= line <= area.range.end.line:
                hints[line] = {
                    "position": {"line": line, "character": width(each.lines[path][line], context.client.encoding)},
                    "label": label,
                    "tooltip": f"In {each.job.kernel}: {tooltip}",
                    "paddingLeft": True,
                }
    return [hints[line] for line in sorted(hints)]


async def _profile(context: RequestContext, job: Job, source: RunInput, timing: dict[str, object]) -> Json:
    session = context.session
    store = session.feature_state(_ProfileStore)
    with ExitStack() as cleanup:
        try:
            service = cleanup.enter_context(closing(Service(f"{_JOB}:open_timeline")))
        except OSError as error:
            report: ProfileReport | Notice = Notice.of_temporary_file(error)
        else:
            title, function, file = f"Profiling {job.kernel}", f"{_JOB}:profile", service.descriptor
            report = await call_simulator(
                context, job, title, function, source, [file], timing=timing, timeline_file=file
            )
        session.feature_state(Jobs).report(session, job, () if isinstance(report, Notice) else report.diagnostics)
        if job in store.last:
            store.last[job].is_stale = True
        if isinstance(report, Notice):
            return _warn(session, "refused", report.about(f"{job.kernel} cannot be profiled"))
        if report.estimate is None:
            subject = f"{job.kernel} has no estimate, because its run failed"
            return _warn(session, "failed", _failure(report, job.path).about(subject))
        cleanup.pop_all()
    estimate = report.estimate
    lines = {path: _lines(DocumentText.of(text, "utf-8")) for path, text in estimate.texts.items()}
    store.discard(job)
    stored = store.last[job] = _Profile(uuid4().hex, job, source.version, estimate, lines, service)
    summary = estimate.summary
    sentences = summary["bound"], *summary["notes"], summary["assumptions"]
    message = " ".join([f"{job.kernel} takes about {summary['cycles']:,} cycles.", *sentences])
    if not context.client.implements(_SHOW_TIMELINE):
        session.show_message(types.MessageType.Info, Notice(message))
    return {"state": "passed", "message": message, "profile": _summary_json(context, stored)}


def _summary_json(context: RequestContext, stored: _Profile) -> Json:
    def line_json(path: str, line: int) -> Json:
        return {"uri": context.uri(path), "line": line, "text": stored.lines[path][line].strip()}

    ops = [{"name": name, "stack": [line_json(*line) for line in stack]} for name, stack in stored.estimate.ops]
    return {"id": stored.id, "kernel": stored.job.kernel, **stored.estimate.summary, "ops": ops}


async def _current_profiles(context: RequestContext) -> list[_Profile]:
    profiles = [each for each in context.session.feature_state(_ProfileStore).last.values() if not each.is_stale]
    for each in profiles:
        await _revalidate(context, each)
    return [each for each in profiles if not each.is_stale]


async def _revalidate(context: RequestContext, stored: _Profile) -> Position | None:
    """Mark the profile if it has become out of date, and return where its kernel is now."""
    job, session = stored.job, context.session
    version, position = await context.query(queries.profiled_kernel, job.path, job.kernel) or (None, None)
    # The worker notices a change in a closed file. An edit that only moves lines shows once that file is open.
    opened = (path for path in stored.lines if context.version(path) is not None)
    if not stored.is_stale and (
        version != stored.version or any(_lines(context.text(path)) != stored.lines[path] for path in opened)
    ):
        stored.is_stale = True
        session.refresh("codeLens", "inlayHint")
    return position


def _lines(text: DocumentText) -> list[str]:
    first, *others = text.lines_without_ends()
    return [first.removeprefix("\ufeff"), *others]


def _check(params: TimelineParams, blocks: int) -> None:
    if not 1 <= params.width <= _MAX_WIDTH:
        raise RequestError(f"`width`: expected 1 to {_MAX_WIDTH} pixels, found {params.width}")
    if params.block is not None and not 0 <= params.block < blocks:
        raise RequestError(f"`block`: expected 0 to {blocks - 1}, found {params.block}")
    start, end = params.start, params.end
    if (start, end) != (None, None) and (start is None or end is None or not 1 <= end - start < math.inf):
        raise RequestError("`start` and `end`: expected both, at least one cycle apart, or neither")


def _failure(report: ProfileReport, path: str) -> Notice:
    if report.reached_step_limit:
        return STEP_LIMIT._replace(text=report.error)
    errors = (Notice.of_diagnostic(each, path) for each in report.diagnostics if each.severity == "error")
    return next(errors, Notice(report.error))


def _warn(session: Session, state: str, notice: Notice) -> Json:
    session.show_message(types.MessageType.Warning, notice)
    return {"state": state, "message": notice.message}

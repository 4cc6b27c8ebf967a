"""The order of the worker's tasks, and how much work an edit causes. The loop runs in this process."""

import gc
import socket
import tempfile

import pytest

from vpto_lowering.authoring.pybind import SharedContext
from vpto_lsp.ide.model import Cursor, LineChange, Position
from vpto_lsp.ipc.channel import Channel, encode
from vpto_lsp.worker.crash_context import SIZE, CrashContext
from vpto_lsp.worker.loop import Worker
from vpto_lsp.worker.messages import (
    CancelRequest,
    ChangeDocument,
    Idle,
    OpenDocument,
    PublishDiagnostics,
    WorkerRequest,
    WorkerResponse,
)
from vpto_lsp.workspace import compilation

PATH = "untitled:kernels"
KERNEL = """\
@pto.vkernel(op="{0}", dtypes=[(pto.f32,), (pto.f16,), (pto.i32,)])
def {0}(x: pto.Tile):
    every = pto.make_mask(x.element_type, pto.PAT.ALL)
    pto.vsts(pto.vlds(x[0, 0:]), x[1, 0:], every)
"""
LINES = ("import tilelang_dsl as pto\n" + "".join(map(KERNEL.format, ("first", "second", "third")))).split("\n")
LAST = 12


def edit(revision, row):
    return ChangeDocument(PATH, revision, [LineChange(LAST, LAST + 1, [LINES[LAST].replace("x[1", f"x[{row}")])])


@pytest.fixture
def finished():
    """For each analysis that completed, the number of events at that moment."""
    return []


@pytest.fixture
def deliver(monkeypatch, finished):
    """Send messages all at once, and return the worker's analyses and messages, in order, until it is idle."""
    events, interruptions, in_background = [], [], [True]

    def analyse(definition, instance, pause, cache, real=compilation.analyse):
        events.append(definition.name)
        # Only a keystroke's own analysis has a cache.
        if pause and interruptions and (cache is None) == in_background[0]:
            ours.sendall(encode(interruptions.pop()))
        kernel = real(definition, instance, pause, cache)
        finished.append(len(events))
        return kernel

    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as page:
        page.truncate(SIZE)
        worker = Worker(Channel(theirs.detach()), CrashContext(page.fileno()))
        monkeypatch.setattr(compilation, "analyse", analyse)
        monkeypatch.setattr(worker, "_send", events.append)

        def deliver(*messages, until=Idle, meanwhile=None, background=True):
            """`meanwhile` is sent once an analysis has begun, by default in the background."""
            in_background[0] = background
            events.clear()
            finished.clear()
            interruptions.extend([meanwhile] if meanwhile else [])
            ours.sendall(b"".join(map(encode, messages)))
            while not (events and isinstance(events[-1], until)):
                worker.run_once()
            return events.copy()

        deliver(OpenDocument(PATH, 0, LINES.copy(), False))
        yield deliver


def test_an_edit_is_published_after_one_analysis_and_touches_no_other_kernel(deliver):
    first, published, *rest, _ = deliver(edit(1, 2))
    assert (first, published) == ("third", PublishDiagnostics(PATH, 1, []))
    assert set(rest) == {"third"}


def test_moved_lines_are_no_change(deliver):
    assert deliver(ChangeDocument(PATH, 1, [LineChange(1, 1, ["", "# A comment."])])) == [
        PublishDiagnostics(PATH, 1, []),
        Idle(False),
    ]


def test_a_burst_of_edits_is_checked_once(deliver):
    assert deliver(edit(1, 2), edit(2, 3), edit(3, 4))[:2] == ["third", PublishDiagnostics(PATH, 3, [])]


def test_requests_come_before_other_instances_and_cancelled_ones_are_skipped(deliver):
    arguments = (Cursor(PATH, Position(LAST, 4)), "authoring", None, False)
    first, response, *rest = deliver(
        edit(1, 7), WorkerRequest(1, "preview", arguments), WorkerRequest(2, "preview", arguments), CancelRequest(1)
    )
    assert (first, response.id) == ("third", 2)
    assert "constant 7" in response.value.text
    assert not any(isinstance(event, WorkerResponse) for event in rest)


def test_a_keystroke_does_not_wait_for_an_analysis_in_the_background(deliver, finished):
    events = deliver(edit(1, 2), meanwhile=edit(2, 3))
    assert events[:5] == ["third", PublishDiagnostics(PATH, 1, []), "third", "third", PublishDiagnostics(PATH, 2, [])]
    assert finished[:2] == [1, 4]


def test_a_request_that_follows_a_keystroke_is_answered_before_its_check(deliver, finished):
    typed = ChangeDocument(PATH, 1, [LineChange(LAST, LAST + 1, ["    pto."])])
    request = WorkerRequest(1, "complete", (Cursor(PATH, Position(LAST, 8)),))
    begun, response, *rest = deliver(typed, meanwhile=request, background=False)
    assert begun == "third"
    assert "vsts" in [item.label for item in response.value.items]
    assert finished[0] > 2
    *_, report = (event for event in rest if isinstance(event, PublishDiagnostics))
    assert [diagnostic.code for diagnostic in report.diagnostics if diagnostic.severity == "error"] == ["syntax"]


def test_signature_help_after_a_keystroke_has_types_without_checking_the_kernel(deliver):
    line = "    pto.vsts(pto.vlds(x[0, 0:]), "
    typed = ChangeDocument(PATH, 1, [LineChange(LAST, LAST + 1, [line])])
    response, *_ = deliver(typed, WorkerRequest(1, "signature_help", (Cursor(PATH, Position(LAST, len(line))),)))
    assert "f32" in response.value.overloads[0].label


def test_an_error_is_published_before_any_ir_is_built_and_nothing_is_printed(deliver, monkeypatch):
    stages = []
    for name in ("build_ahead", "render"):
        real = getattr(compilation.Compilation, name)
        monkeypatch.setattr(compilation.Compilation, name, lambda *all_, f=real: stages.append(f.__name__) or f(*all_))
    early = deliver(edit(1, "undefined"), until=PublishDiagnostics)[-1]
    assert ([each.code for each in early.diagnostics], early.before_lowering, stages) == (["undefined-name"], True, [])
    assert deliver(until=PublishDiagnostics)[-1] == early._replace(before_lowering=False)
    deliver(edit(2, 3))
    assert set(stages) == {"build_ahead"}


@pytest.mark.parametrize("is_generic", [False, True])
def test_a_native_diagnostic_stays_while_other_lines_are_edited_and_goes_when_it_is_fixed(deliver, is_generic):
    def reports(revision, line, stop, lines):
        events = deliver(ChangeDocument(PATH, revision, [LineChange(line, stop, lines)]))
        found = (event.diagnostics for event in events if isinstance(event, PublishDiagnostics))
        return [{each.code: each.location.range.start.line - LAST for each in report} for report in found]

    wait = "    pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE2, pto.EVENT.ID0)"
    if is_generic:
        deliver(ChangeDocument(PATH, 1, [LineChange(LAST - 3, LAST - 2, ['@pto.vkernel(op="third")'])]))
    [(code, line)] = reports(2, LAST + 1, LAST + 1, [wait])[-1].items()
    assert line == 1
    moved = reports(3, LAST, LAST, ["    _unrelated = 1"])
    assert len(moved) > 1
    assert moved == [{code: 2}] * len(moved)
    assert reports(4, LAST, LAST + 1, [wait.replace("wait", "set")])[-1] == {}


def test_an_instance_that_yielded_to_a_request_is_still_checked(deliver):
    typed = LINES[LAST].replace("pto.vlds(x[0, 0:])", "pto.vexp(pto.vlds(x[0, 0:]), every)")
    request = WorkerRequest(1, "hover", (Cursor(PATH, Position(LAST, 4)),))
    events = deliver(ChangeDocument(PATH, 1, [LineChange(LAST, LAST + 1, [typed])]), meanwhile=request)
    *_, report = (event for event in events if isinstance(event, PublishDiagnostics))
    assert [diagnostic.code for diagnostic in report.diagnostics] == ["element-type"]


def test_the_ir_that_was_prepared_moves_with_its_lines(deliver):
    def lines_of_ir(line):
        request = WorkerRequest(1, "preview", (Cursor(PATH, Position(line, 4)), "authoring", None, False))
        return {start[0] for _, (start, _) in deliver(request, until=WorkerResponse)[-1].value.sources.values()}

    deliver(edit(1, 2))
    before = lines_of_ir(LAST)
    deliver(ChangeDocument(PATH, 2, [LineChange(1, 1, [""])]))
    assert LAST in before
    assert lines_of_ir(LAST + 1) == {line + 1 for line in before}


def test_an_error_that_a_request_uncovers_in_a_dependant_is_published(deliver):
    deliver(
        ChangeDocument(
            PATH,
            1,
            [LineChange(1, 1, ["ROW = 1"]), LineChange(LAST + 1, LAST + 2, [LINES[LAST].replace("x[1", "x[ROW")])],
        )
    )
    deliver(ChangeDocument(PATH, 2, [LineChange(1, 2, ["OTHER = 1"])]), until=PublishDiagnostics)
    events = deliver(WorkerRequest(1, "hover", (Cursor(PATH, Position(LAST, 4)),)))
    (report,) = (event for event in events if isinstance(event, PublishDiagnostics))
    assert [diagnostic.code for diagnostic in report.diagnostics] == ["undefined-name"]


def test_edits_leave_nothing_behind_and_no_work_for_the_collector(deliver):
    def type_(revisions):
        for revision in revisions:
            deliver(edit(revision, revision % 8))

    # The shared MLIR context caches locations until it is replaced, so compare at the same point of its life.
    period = SharedContext._MODULES
    type_(range(1, 1 + period))
    gc.collect()
    before = len(gc.get_objects())
    gc.disable()
    try:
        type_(range(1 + period, 1 + 2 * period))
        assert gc.collect() < 32
    finally:
        gc.enable()
    assert len(gc.get_objects()) - before < 32


def test_completion_after_a_comparison_with_an_unknown_value_offers_the_locals(deliver):
    line = "    same = undefined == "
    typed = ChangeDocument(PATH, 1, [LineChange(LAST, LAST + 1, [line])])
    response, *_ = deliver(typed, WorkerRequest(1, "complete", (Cursor(PATH, Position(LAST, len(line))),)))
    assert response.outcome == "ok"
    assert "every" in [item.label for item in response.value.items]

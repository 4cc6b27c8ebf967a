"""The worker's order of work, and how much of it an edit causes. The loop runs in this process."""

import gc
import socket
import tempfile

import pytest

from vpto_lsp.ide.model import Cursor, LineChange, Position
from vpto_lsp.worker import channel
from vpto_lsp.worker.breadcrumb import SIZE, Breadcrumb
from vpto_lsp.worker.loop import Worker
from vpto_lsp.worker.messages import Cancel, Change, Diagnosed, Idle, Open, Request, Response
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
    return Change(PATH, revision, [LineChange(LAST, LAST + 1, [LINES[LAST].replace("x[1", f"x[{row}")])])


@pytest.fixture
def finished():
    """For each analysis that ran to its end, how many events there were by then."""
    return []


@pytest.fixture
def deliver(monkeypatch, finished):
    """Sends messages all at once. Gives what the worker analyses and says, in order, until it is idle."""
    events, interjections = [], []

    def analyse(definition, instance, pause, real=compilation.analyse):
        events.append(definition.name)
        if pause and interjections:
            ours.sendall(channel.encode(interjections.pop()))
        kernel = real(definition, instance, pause)
        finished.append(len(events))
        return kernel

    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as page:
        page.truncate(SIZE)
        worker = Worker(theirs, Breadcrumb(page.fileno()))
        monkeypatch.setattr(compilation, "analyse", analyse)
        monkeypatch.setattr(worker, "_send", events.append)

        def deliver(*messages, until=Idle, meanwhile=None):
            """`meanwhile` is sent once an analysis has begun in the background."""
            events.clear()
            finished.clear()
            interjections.extend([meanwhile] if meanwhile else [])
            ours.sendall(b"".join(map(channel.encode, messages)))
            while not (events and isinstance(events[-1], until)):
                worker.turn()
            return events.copy()

        deliver(Open(PATH, 0, LINES.copy(), False))
        yield deliver


def test_an_edit_is_published_after_one_analysis_and_touches_no_other_kernel(deliver):
    first, published, *rest, _ = deliver(edit(1, 2))
    assert (first, published) == ("third", Diagnosed(PATH, 1, []))
    assert set(rest) == {"third"}


def test_moved_lines_are_no_change(deliver):
    assert deliver(Change(PATH, 1, [LineChange(1, 1, ["", "# A comment."])])) == [Diagnosed(PATH, 1, []), Idle(False)]


def test_a_burst_of_edits_is_checked_once(deliver):
    assert deliver(edit(1, 2), edit(2, 3), edit(3, 4))[:2] == ["third", Diagnosed(PATH, 3, [])]


def test_questions_come_before_other_instances_and_cancelled_ones_are_skipped(deliver):
    arguments = (Cursor(PATH, Position(LAST, 4)), "authoring", None, False)
    first, answer, *rest = deliver(
        edit(1, 7), Request(1, "preview", arguments), Request(2, "preview", arguments), Cancel(1)
    )
    assert (first, answer.id) == ("third", 2)
    assert "constant 7" in answer.value.text
    assert not any(isinstance(event, Response) for event in rest)


def test_a_keystroke_does_not_wait_for_an_analysis_in_the_background(deliver, finished):
    events = deliver(edit(1, 2), meanwhile=edit(2, 3))
    assert events[:5] == ["third", Diagnosed(PATH, 1, []), "third", "third", Diagnosed(PATH, 2, [])]
    assert finished[:2] == [1, 4]


def test_an_instance_that_gave_way_to_a_question_is_still_checked(deliver):
    typed = LINES[LAST].replace("pto.vlds(x[0, 0:])", "pto.vexp(pto.vlds(x[0, 0:]), every)")
    question = Request(1, "hover", (Cursor(PATH, Position(LAST, 4)),))
    events = deliver(Change(PATH, 1, [LineChange(LAST, LAST + 1, [typed])]), meanwhile=question)
    *_, report = (event for event in events if isinstance(event, Diagnosed))
    assert [problem.code for problem in report.problems] == ["element-type"]


def test_the_ir_that_was_prepared_moves_with_its_lines(deliver):
    def lines_of_ir(line):
        question = Request(1, "preview", (Cursor(PATH, Position(line, 4)), "authoring", None, False))
        return {start[0] for _, (start, _) in deliver(question, until=Response)[-1].value.sources.values()}

    deliver(edit(1, 2))
    before = lines_of_ir(LAST)
    deliver(Change(PATH, 2, [LineChange(1, 1, [""])]))
    assert LAST in before
    assert lines_of_ir(LAST + 1) == {line + 1 for line in before}


def test_a_fault_that_a_question_uncovers_in_a_dependant_is_published(deliver):
    deliver(
        Change(
            PATH,
            1,
            [LineChange(1, 1, ["ROW = 1"]), LineChange(LAST + 1, LAST + 2, [LINES[LAST].replace("x[1", "x[ROW")])],
        )
    )
    deliver(Change(PATH, 2, [LineChange(1, 2, ["OTHER = 1"])]), until=Diagnosed)
    events = deliver(Request(1, "hover", (Cursor(PATH, Position(LAST, 4)),)))
    (report,) = (event for event in events if isinstance(event, Diagnosed))
    assert [problem.code for problem in report.problems] == ["undefined-name"]


def test_edits_leave_nothing_behind_and_no_work_for_the_collector(deliver):
    def type_(revisions):
        for revision in revisions:
            deliver(edit(revision, revision % 8))

    type_(range(1, 10))
    gc.collect()
    before = len(gc.get_objects())
    gc.disable()
    try:
        type_(range(10, 42))
        assert gc.collect() < 32
    finally:
        gc.enable()
    assert len(gc.get_objects()) - before < 32

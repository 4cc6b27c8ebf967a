"""Stepping, breakpoints and going back in time, on real kernels. A comment such as `# load` names a line."""

import itertools
import random

import numpy as np
import pytest

from kernels import analysed, kernel_text
from vpto_frontend.analysis import for_debugger
from vpto_lowering.debugger.execution import Breakpoints, Debuggee, Motion
from vpto_lowering.simulator import Options, run_kernel

PARAMETERS = "x: pto.ptr(pto.f32, GM), y: pto.ptr(pto.f32, GM), n: pto.i32"
DOUBLE = """
    P, E = pto.PIPE, pto.EVENT.ID0

    @pto.inline_proc
    def double(tile, count):
        live, _ = pto.make_mask(pto.f32, count)  # mask
        v = pto.vlds(tile[0, 0:])  # read
        w = pto.vadd(v, v, live)  # add
        pto.vsts(w, tile[0, 0:], live)  # write
"""
ROWS = """
    tile = pto.Tile([1, 64], pto.f32, UB)  # first
    for row in range(pto.get_block_idx(), n, pto.get_block_num()):  # loop
        pto.mte_gm_ub(pto.addptr(x, row * 64), tile.as_ptr(), 0, 256, nburst=(1, 0, 0))  # load
        pto.pipe_barrier(P.ALL)  # loaded
        double(tile, 40)  # call
        pto.pipe_barrier(P.ALL)  # computed
        pto.mte_ub_gm(tile.as_ptr(), pto.addptr(y, row * 64), 256, nburst=(1, 0, 0))  # store
        pto.pipe_barrier(P.ALL)  # stored
        print(row)  # print
"""
X = np.arange(4 * 64, dtype=np.float32).reshape(4, 64)


class Session:
    def __init__(self, body=ROWS, decorator="vkernel", n=4, **options):
        text = kernel_text(body, PARAMETERS, decorator, DOUBLE)
        self.kernel, self.y = for_debugger(analysed(text)), np.zeros_like(X)
        self.run = run_kernel(self.kernel, {"x": X, "y": self.y, "n": n}, Options(replayable=True, **options))
        assert self.run.replay, self.run.diagnostics
        self.replay, self.debuggee = self.run.replay, Debuggee(self.run.replay, self.kernel.info.statements)
        self._text = text

    def label(self, span):
        # A span is relative to its definition, which starts at a decorator.
        starts = [number for number, line in enumerate(self._text.split("\n")) if line.startswith("@")]
        start = starts[span.anchor == self.kernel.definition.source.anchor]
        return self._text.split("\n")[start + span.line - 1].partition("# ")[2]

    def stack(self, core=None):
        frames = self.debuggee.frames(self.debuggee.stop.core if core is None else core)
        return [self.label(frame.span) for frame in frames]

    def at(self, label):
        statements = enumerate(self.kernel.info.statements)
        return [id_ for id_, each in statements if self.label(each.span) == label and each.kind == "statement"]

    def go(self, motion=Motion.CONTINUE, *labels, **breakpoints):
        statements = [id_ for label in labels for id_ in self.at(label)]
        stop = self.debuggee.resume(motion, None, Breakpoints(statements, **breakpoints))
        return self.stack()[0] if stop.position else stop.reason

    def value(self, name, frame=0):
        core = self.debuggee.stop.core
        statement = self.kernel.info.statements[self.debuggee.frames(core)[frame].statement]
        return self.debuggee.value(core, statement.values[statement.locals[name]][0])

    def contents(self, name):
        return np.frombuffer(self.debuggee.read(self.replay.memory_of(name), 0, X.nbytes)[0], np.float32).reshape(4, 64)


def test_steps_go_over_into_and_out_of_procedures():
    session = Session()
    assert [session.go(Motion.STEP_OVER) for _ in range(6)] == ["first", "loop", "load", "loaded", "call", "computed"]
    assert session.go(Motion.CONTINUE, "call") == "call"
    assert session.go(Motion.STEP_INTO) == "mask"
    assert session.stack() == ["mask", "call"]
    assert session.value("row", frame=1).bits == 1
    assert session.go(Motion.STEP_OUT) == "call"
    assert session.go(Motion.STEP_OVER) == "computed"
    assert session.go(Motion.STEP_OUT) == "end"


def test_a_breakpoint_ends_a_step_over_a_call():
    session = Session()
    session.go(Motion.CONTINUE, "call")
    assert session.go(Motion.STEP_OVER, "add") == "add"
    assert session.debuggee.stop.reason == "breakpoint"


def test_a_vector_has_its_lanes_and_the_mask_of_its_op():
    session = Session()
    session.go(Motion.CONTINUE, "write")
    loaded, doubled = session.value("v"), session.value("w")
    assert np.frombuffer(doubled.data, np.float32)[:40].tolist() == (2 * X[0, :40]).tolist()
    assert list(doubled.inactive[::4]) == [0] * 40 + [1] * 24
    assert not loaded.inactive


def test_stepping_back_retraces_the_steps():
    session = Session(blocks=2)

    def state():
        return session.debuggee.stop.time, session.stack(), session.contents("y").tobytes(), session.debuggee.output()

    forward = []
    while session.go(Motion.STEP_OVER) != "end":
        forward.append(state())
    for expected in reversed(forward):
        session.go(Motion.STEP_BACK)
        assert state() == expected
    assert session.go(Motion.STEP_BACK) == "first"
    assert session.debuggee.stop.reason == "entry"
    assert not session.y.any()


@pytest.mark.parametrize("conditional", [False, True])
def test_continuing_either_way_visits_the_same_hits(conditional):
    session, rng = Session(blocks=2), random.Random(0)
    accept = (lambda _: session.value("row", frame=-1).bits != 2) if conditional else None
    hits = []
    while session.go(Motion.CONTINUE, "add", "store", accept=accept) != "end":
        hits.append((session.debuggee.stop.time, session.debuggee.hits(session.at("store"))))
    assert len(hits) == (6 if conditional else 8)
    at = len(hits)
    for _ in range(40):
        step = 1 if at == 0 else -1 if at >= len(hits) - 1 else rng.choice((1, -1))
        session.go(Motion.CONTINUE if step > 0 else Motion.REVERSE_CONTINUE, "add", "store", accept=accept)
        at += step
        assert (session.debuggee.stop.time, session.debuggee.hits(session.at("store"))) == hits[at]


def test_memory_at_a_stop_includes_the_writes_of_earlier_blocks():
    session = Session(blocks=4)
    session.go(Motion.CONTINUE, "stored", accept=lambda stop: stop.position.block == 2)
    assert session.contents("y")[:, 1].tolist() == [2, 130, 258, 0]


def test_a_watchpoint_stops_after_the_access():
    session = Session()
    assert session.go(watchpoints=[session.replay.watch_element("y", (2, 5))]) == "store"
    assert (session.value("row").bits, session.contents("y")[2, 5]) == (2, 2 * X[2, 5])
    read = session.replay.watch_element("x", (1, 0))._replace(reads=True, writes=False)
    assert session.go(Motion.REVERSE_CONTINUE, watchpoints=[read]) == "load"
    assert session.value("row").bits == 1


@pytest.mark.parametrize(("column", "source"), [(5, "write"), (50, "load")])
def test_the_last_write_is_followed_through_a_copy(column, source):
    session = Session(blocks=2)
    writes = session.replay.find_writes("y", (3, column))
    found = [(session.label(session.debuggee.span(each.instruction)), each.block) for each in writes]
    assert found == [("store", 1), (source, 1)]
    watchpoint = session.replay.watch_element("y", (3, column))
    session.go(Motion.STEP_INTO)
    assert session.replay.trace_writes([watchpoint], session.debuggee.stop.time) == []
    session.debuggee.go_to_write(session.replay.trace_writes([watchpoint])[-1])
    assert (session.stack()[0], session.value("row", frame=-1).bits) == (source, 3)


@pytest.mark.parametrize(
    ("old", "new", "code", "label", "row"),
    [
        ("pto.pipe_barrier(P.ALL)  # computed", "pass", "pipe-race", "store", 0),
        ("print(row)", "assert row != 2", "assertion-failed", "print", 2),
        ("y, row * 64", "y, row * 128", "out-of-bounds-access", "store", 2),
        ("pto.pipe_barrier(P.ALL)  # stored", "pto.wait_flag(P.V, P.S, E)  # wait", "endless-wait", "wait", 0),
        # It is known only when the blocks are merged.
        ("y, row * 64", "y, row % 3 * 64", "block-race", "store", 3),
    ],
)
def test_it_stops_where_a_diagnostic_arises(old, new, code, label, row):
    session = Session(ROWS.replace(old, new), blocks=2 if code == "block-race" else 1)
    assert session.go(reports=session.replay.reports) == label
    assert ([report.code for report in session.debuggee.stop.reports], session.value("row").bits) == ([code], row)


def test_a_queued_op_has_the_variables_of_its_own_iteration():
    waits = ROWS.replace("pto.pipe_barrier(P.ALL)  # loaded", "pto.wait_flag(P.MTE2, P.V, E)")
    body = (
        waits.replace("pto.pipe_barrier(P.ALL)", "pass")
        + "    for _ in range(n):\n        pto.set_flag(P.MTE2, P.V, E)"
    )
    session = Session(body)
    session.go(Motion.CONTINUE, "print")
    vector = next(pipe for pipe in session.debuggee.pipes(0) if pipe.name == "V")
    assert vector.waits_for == "flag ID0 from MTE2 to V"
    rows = []
    while session.go(Motion.CONTINUE, "add") != "end":
        rows.append(session.value("row", frame=1).bits)
    assert rows == [0, 1, 2, 3]


def test_a_pause_ends_at_a_statement_and_loses_no_hit():
    session, hits, polls = Session(), [], itertools.count()
    breakpoints = Breakpoints(session.at("load") + session.at("loaded"), accept=lambda stop: hits.append(stop.time))
    while (
        stop := session.debuggee.resume(Motion.CONTINUE, None, breakpoints, lambda: next(polls) > 0)
    ).reason != "end":
        assert (stop.reason, stop.statement is not None) == ("pause", True)
    assert len(set(hits)) == len(hits) == 8


def test_undefined_elements_are_marked():
    replay = Session(ROWS.replace("0, 256, nburst", "0, 128, nburst")).replay
    assert replay.undefined("y").tolist() == [[False] * 32 + [True] * 32] * 4
    assert not replay.undefined("x").any()

"""Events that are chosen at run time, from source to the checks, the simulator and ptoas."""

import runpy

import numpy as np
import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import PATH, check, workspace_of
from ptoas_llvm import EMITTERS, intrinsic_calls, to_llvm, with_each_ptoas
from vpto_lowering.authoring.pybind import build_module
from vpto_native import pipeline

PING_PONG = """\
import tilelang_dsl as pto
from tilelang_dsl import Event, Pipe

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)
EVENTS = {events}

@pto.inline_proc
def hand_over(source, target, event):
    pto.set_flag(source, target, event)
    pto.wait_flag(source, target, event)

@pto.vkernel(op="double", advanced=True)
def double(x: GM, y: GM, rows: pto.i32):
    loaded = pto.Tile((2, 64), pto.f32, pto.MemorySpace.UB)
    doubled = pto.Tile((2, 64), pto.f32, pto.MemorySpace.UB)
    for side in pto.static_range(2):
        pto.set_flag(Pipe.V, Pipe.MTE2, EVENTS[side])
        pto.set_flag(Pipe.MTE3, Pipe.V, EVENTS[side])
    current, other = EVENTS
    for row in range(rows):
        half = row % 2
        event = {event}
        pto.wait_flag(Pipe.V, Pipe.MTE2, event)
        pto.mte_gm_ub(pto.addptr(x, row * 64), pto.addptr(loaded.as_ptr(), half * 64), 0, 256, nburst=(1, 0, 0))
        hand_over(Pipe.MTE2, Pipe.V, event)
        pto.wait_flag(Pipe.MTE3, Pipe.V, event)
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        pto.vsts(pto.vmuls(pto.vlds(loaded[half, 0:]), 2.0, every), doubled[half, 0:], every)
        pto.set_flag(Pipe.V, Pipe.MTE2, event)
        hand_over(Pipe.V, Pipe.MTE3, event)
        pto.mte_ub_gm(pto.addptr(doubled.as_ptr(), half * 64), pto.addptr(y, row * 64), 256, nburst=(1, 0, 0))
        pto.set_flag(Pipe.MTE3, Pipe.V, event)
    for side in pto.static_range(2):
        pto.wait_flag(Pipe.V, Pipe.MTE2, EVENTS[side])
        pto.wait_flag(Pipe.MTE3, Pipe.V, EVENTS[side])
"""
CHOICES = [
    ("(Event.ID0, Event.ID1)", "EVENTS[half]"),
    ("[Event.ID6, Event.ID2]", "EVENTS[row & 1]"),
    ("(Event.ID3, Event.ID4)", "EVENTS[half - 2]"),
    ("(Event.ID5, Event.ID1)", "(EVENTS[0], EVENTS[1], EVENTS[0], EVENTS[1])[row % 4]"),
    ("(Event.ID5, Event.ID1)", "EVENTS[1] if half else EVENTS[0]"),
    ("(Event.ID2, Event.ID3)", "((Event.ID7, Event.ID2), (Event.ID0, Event.ID3))[half][1]"),
    ("(Event.ID0, Event.ID1)", "half"),
    ("(Event.ID5, Event.ID1)", "EVENTS[0]\n        if EVENTS[half] == Event.ID1:\n            event = EVENTS[1]"),
    ("(Event.ID5, Event.ID1)", "current\n        current, other = other, current"),
]
RIGHT = PING_PONG.format(events=CHOICES[0][0], event=CHOICES[0][1])


@pytest.mark.parametrize(("events", "event"), CHOICES)
def test_a_ping_pong_is_clean_and_computes_its_result(events, event, tmp_path):
    text = PING_PONG.format(events=events, event=event)
    assert check(text) == []
    assert "pto.wait_flag_dyn" in lower(analysed(text, [pto.f32, pto.f32, pto.i32]))
    (path := tmp_path / "kernel.py").write_text(text)
    x, y = np.arange(5 * 64, dtype=np.float32), np.zeros(5 * 64, np.float32)
    runpy.run_path(str(path))["double"].simulate(x=x, y=y, rows=5)
    np.testing.assert_array_equal(y, 2 * x)


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        (
            "pto.set_flag(Pipe.V, Pipe.MTE2, event)",
            "pto.set_flag(Pipe.V, Pipe.MTE2, EVENTS[1 - half])",
            "Pipe.V, Pipe.MTE2",
        ),
        ("pto.set_flag(Pipe.MTE3, Pipe.V, event)", "pass", "Pipe.MTE3, Pipe.V"),
        ("half = row % 2\n        event = EVENTS[half]", "half = 0\n        event = EVENTS[row % 2]", "mte_gm_ub"),
        ("event = EVENTS[half]", "event = EVENTS[half]\n        half = row // 2 % 2", "mte_gm_ub"),
    ],
)
def test_a_wrong_ping_pong_is_reported(right, wrong, line):
    text = RIGHT.replace(right, wrong)
    found = [each for each in workspace_of(text).diagnostics(PATH) if each.severity in ("error", "warning")]
    assert any(line in text.splitlines()[each.location.range.start.line] for each in found), found


@with_each_ptoas
def test_ptoas_compiles_dynamic_flags(profile):
    events, event = CHOICES[3]
    module = build_module(analysed(PING_PONG.format(events=events, event=event), [pto.f32, pto.f32, pto.i32]))
    pipeline.lower(module)
    for emitter in EMITTERS:
        calls = intrinsic_calls(to_llvm(pipeline.render(module).text, profile, emitter))
        assert {"SET.FLAG.REG(1, 4, _)", "WAIT.FLAG.REG(1, 4, _)"} <= set(calls)


@pytest.mark.parametrize(
    "line",
    [
        "pto.set_flag('PIPE_V', 'PIPE_MTE2', (pto.Event.ID7, pto.Event.ID8)[n])  # error[invalid-option] `Event.ID8`",
        "pto.set_flag('PIPE_V', 'PIPE_MTE2', 8)  # error[instruction-rule] 0 to 7",
        "e = (pto.Event.ID0, pto.Pipe.V)[n]  # error[not-constant]",
        "e = (pto.Event.ID0, pto.Event.ID1)[pto.f32(n)]  # error[not-constant]",
        "for i in range(3): e = (pto.Event.ID0, pto.Event.ID1)[i]  # warning[tuple-index] may be 2",
    ],
)
def test_a_wrong_choice_is_reported(line):
    check(line)


def test_a_changing_event_stays_a_constant_if_each_use_knows_it():
    branch = "if n: e = pto.Event.ID0; pto.set_flag('PIPE_V', 'PIPE_MTE2', e)\nelse: e = pto.Event.ID1\n"
    assert "-> (index)" not in lower(analysed(kernel_text(branch * 2, "n: pto.i32"), [pto.i32]))


def test_a_signal_between_cores_takes_a_chosen_event():
    body = "pto.wait_intra_core(pto.Pipe.V, (pto.Event.ID9, pto.Event.ID20)[n])"
    assert "pto.sync.wait <PIPE_V>, %" in lower(analysed(kernel_text(body, "n: pto.i32"), [pto.i32]))

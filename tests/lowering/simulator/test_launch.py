"""Blocks, threads, progress and cancellation, and where a diagnostic says that it happened."""

import inspect
import io
import pickle
import signal
import sys

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_lowering.simulator import ArgumentError, Options, SimulationError, launch, run_module

GM_I32 = pto.ptr(pto.i32, pto.MemorySpace.GM)


@pto.vkernel(op="mark", advanced=True)
def mark(y: GM_I32):
    pto.store_scalar(pto.i32(pto.get_block_num()), y, pto.get_block_idx() * 64)


@pto.vkernel(op="named_alike", advanced=True)
def named_alike(block: pto.i32, threads: pto.i32, trials: pto.i32, y: GM_I32):
    pto.store_scalar(block + threads + trials, y, 0)


@pto.vkernel(op="spin", advanced=True)
def spin(count: pto.i64, y: GM_I32):
    for at in range(count):
        pto.store_scalar(pto.i32(at), y, 0)


@pto.vkernel(op="overrun", advanced=True)
def overrun():
    staged = pto.Tile((16, 64), pto.f32, pto.MemorySpace.UB)
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for outer in range(3):
        for inner in range(12):
            pto.vsts(pto.vbr(pto.f32(0.0)), staged[pto.get_block_idx() * outer * 5 + inner, 0:], every)


@pytest.mark.parametrize("threads", [1, 3])
def test_all_blocks_run_or_one_chosen(threads):
    assert mark.simulate(y=np.zeros((4, 64), "i4"), blocks=4, threads=threads)["y"][:, 0].tolist() == [4] * 4
    assert mark.simulate(y=np.zeros((4, 64), "i4"), blocks=4, block=2)["y"][:, 0].tolist() == [0, 0, 4, 0]


@pytest.mark.parametrize("options", [{"block": 1}, {"block": -1}, {"threads": 0}, {"trials": -1}, {"blocks": 2**70}])
def test_a_wrong_option_is_rejected(options):
    with pytest.raises(ArgumentError, match=f"`{next(iter(options))}`: expected an integer"):
        mark.simulate(**options)


def test_a_parameter_takes_precedence_over_an_option():
    assert named_alike.simulate(block=100, threads=0, trials=-3)["y"].tolist() == [97]


def test_released_options_keep_their_positions():
    assert Options(2, 3, 4, True) == Options(blocks=2, seed=3, step_limit=4, check_finite=True)


def test_a_diagnostic_names_the_tile_the_block_and_the_iterations():
    with pytest.raises(SimulationError) as caught:
        overrun.simulate(blocks=2)
    outer = inspect.getsourcelines(overrun.py_fn)[1] + 4
    assert "`staged`" in caught.value.message
    where = f"(block 1, 2nd iteration of the loop on line {outer}, 12th of the one on line {outer + 1})"
    assert caught.value.message.endswith(where)


def test_a_mixed_kernel_may_be_two_functions():
    part = """module attributes {{pto.kernel_kind = #pto.kernel_kind<{}>}} {{
      func.func @k(%y: !pto.ptr<i32, gm>) attributes {{pto.kernel}} {{
        %at = arith.constant {} : index
        %one = arith.constant 1 : i32
        pto.store_scalar %one, %y[%at] : !pto.ptr<i32, gm>, i32
        return
    }} }}"""
    run = run_module(f"module {{ {part.format('vector', 9)} {part.format('cube', 0)} }}", [np.zeros(2, "i4")])
    assert run["y"].tolist() == [1, 0]
    assert run.errors[0].message.endswith("(vector core 0)")


def test_registers_survive_pickling():
    run = overrun.simulate()
    copy = pickle.loads(pickle.dumps(run))
    assert {op.mnemonic for op, _ in copy.registers} >= {"vbr"}
    assert all(np.array_equal(copy.registers[key].data, each.data) for key, each in run.registers.items())


@pytest.fixture
def interrupt_soon():
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_an_endless_run_shows_progress_on_a_terminal_until_it_is_interrupted(monkeypatch, interrupt_soon, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(launch, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(launch, "SLICE_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    y = np.zeros(1, "i4")
    spin.simulate(count=1, y=y)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        spin.simulate(count=2**60, y=y, step_limit=2**80)
    assert not y.any()
    shown = stream.getvalue()
    assert ("Simulating: " in shown and shown.endswith("\r\x1b[K")) if is_terminal else shown == ""

"""The engine's own interface: suspension, and what it does with a wrong call."""

import itertools
import threading

import numpy as np
import pytest

from vpto_native import pipeline
from vpto_native.debugger import Conditions, Debugger
from vpto_native.simulation import Argument, Array, Kernel, Simulation

# The store is issued first, but has to wait in its pipe's queue for the load.
COPY = """
func.func @copy(%x: !pto.ptr<i32, gm>, %y: !pto.ptr<i32, gm>, %n: index) {
  %0 = arith.constant 0 : i64
  %1 = arith.constant 1 : i64
  %32 = arith.constant 32 : i64
  %start = arith.constant 0 : index
  %step = arith.constant 8 : index
  %t = pto.castptr %0 : i64 -> !pto.ptr<i32, ub>
  scf.for %i = %start to %n step %step {
    %from = pto.addptr %x, %i : !pto.ptr<i32, gm> -> !pto.ptr<i32, gm>
    %to = pto.addptr %y, %i : !pto.ptr<i32, gm> -> !pto.ptr<i32, gm>
    pto.wait_flag["PIPE_MTE2", "PIPE_MTE3", "EVENT_ID0"]
    pto.mte_ub_gm %t, %to, %32 nburst(%1, %0, %0) : !pto.ptr<i32, ub>, !pto.ptr<i32, gm>, i64, i64, i64, i64
    pto.mte_gm_ub %from, %t, %0, %32 nburst(%1, %0, %0) : !pto.ptr<i32, gm>, !pto.ptr<i32, ub>, i64, i64, i64, i64, i64
    pto.set_flag["PIPE_MTE2", "PIPE_MTE3", "EVENT_ID0"]
    pto.barrier #pto.pipe<PIPE_ALL>
  }
  return
}"""


def decode(text):
    module = pipeline.parse(text)
    return Kernel(module.body.operations[0].operation)


def start(count, **options):
    x, y = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    arguments = [Argument(array=0), Argument(array=1), Argument(count)]
    return Simulation(decode(COPY), [Array("x", x), Array("y", y)], arguments, **options), y


def test_the_effects_on_arguments_are_known_before_a_run():
    assert decode(COPY).arguments == [(True, False), (False, True), (False, False)]


def test_stopping_at_every_time_changes_nothing():
    (plain, expected), (stepped, y) = start(24, blocks=2), start(24, blocks=2, debug=True)
    assert plain.resume(60).done
    debugger, names, copies = Debugger(stepped), [each.name for each in decode(COPY).instructions], []
    for time in itertools.count(1):
        debugger.set_conditions(Conditions(until=time))
        if stepped.resume(60).done:
            break
        assert debugger.stop().time == time
        assert not y.any()
        copies += [name for name in [names[debugger.stop().position.instruction]] if "mte" in name]
    # There is a time before and after each op, when its pipe runs it.
    assert copies == (["pto.mte_gm_ub"] * 2 + ["pto.mte_ub_gm"] * 2) * 6
    assert stepped.outcome() == plain.outcome()
    assert y.tolist() == expected.tolist() == list(range(24))


@pytest.mark.parametrize("threads", [1, 3])
def test_running_in_slices_changes_nothing(threads):
    (plain, expected), (sliced, y) = start(1 << 16, blocks=4), start(1 << 16, blocks=4, threads=threads)
    plain.resume(600)
    steps = []
    while not (progress := sliced.resume(0)).done:
        steps.append(progress.steps)
    assert len(steps) > 4
    assert steps == sorted(steps)
    assert sliced.outcome() == plain.outcome()
    assert np.array_equal(y, expected)


def test_other_python_threads_run_meanwhile():
    """The loop ends only when another thread changes its memory, which that thread needs the GIL for."""
    text = """func.func @spin(%p: !pto.ptr<i8, gm>) {
      %0 = arith.constant 0 : index
      scf.while : () -> () {
        %byte = pto.load_scalar %p[%0] : !pto.ptr<i8, gm> -> i8
        %again = arith.trunci %byte : i8 to i1
        scf.condition(%again)
      } do { scf.yield }
      return
    }"""
    memory = bytearray([1])
    simulation = Simulation(decode(text), [Array("p", memory)], [Argument(array=0)], step_limit=1 << 40)
    threading.Timer(0.05, memory.__setitem__, (0, 0)).start()
    assert simulation.resume(60).done


def test_the_debugger_reads_only_what_exists():
    with pytest.raises(ValueError, match="no debugger"):
        Debugger(start(8)[0])
    simulation, _ = start(8, debug=True)
    debugger = Debugger(simulation)
    with pytest.raises(RuntimeError, match="not at a stop"):
        debugger.cores()
    debugger.set_conditions(Conditions(until=1))
    simulation.resume(60)
    assert debugger.read(0, 4, 4) == (np.int32(1).tobytes(), b"")
    for memory, first, length in [(0, 29, 4), (0, -1, 1), (0, 0, -1), (0, 0, 2**62), (2, 0, 1), (-(2**63), 0, 1)]:
        with pytest.raises(IndexError):
            debugger.read(memory, first, length)
    with pytest.raises(IndexError):
        debugger.call_stack(1)


@pytest.mark.parametrize(
    ("arrays", "arguments", "error"),
    [
        ([], [], ValueError),
        ([], [Argument()] * 3, ValueError),
        ([Array("x", bytearray(8))], [Argument(array=0), Argument(array=1), Argument()], ValueError),
        ([Array("x", bytearray(8))], [Argument(array=0)] * 3, ValueError),
        ([Array("x", bytearray(8), bytes(7))], [Argument(array=0), Argument(array=0), Argument()], ValueError),
        ([Array("x", bytes(8))], [Argument(array=0), Argument(array=0), Argument()], BufferError),
    ],
)
def test_arguments_that_do_not_fit_are_rejected(arrays, arguments, error):
    with pytest.raises(error):
        Simulation(decode(COPY), arrays, arguments)


@pytest.mark.parametrize(
    ("levels", "calls", "reason"), [(40, 2, "more than 262144 ops"), (600, 1, "nested so deeply"), (0, 1, "recursive")]
)
def test_calls_that_cannot_be_inlined_are_not_simulated(levels, calls, reason):
    functions = [f"func.func @f{n}() {{ {f'call @f{n + 1}() : () -> () ' * calls} return }}" for n in range(levels)]
    last = f"func.func @f{levels}() {{ {'' if levels else 'call @f0() : () -> ()'} return }}"
    simulation = Simulation(decode("\n".join([*functions, last])), [], [])
    simulation.resume(60)
    (report,) = simulation.outcome().reports
    assert report.code == "not-simulated"
    assert reason in report.message

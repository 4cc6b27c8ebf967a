"""Adds debug information to hand-written VPTO, which stands for both the traced IR and what ptoas makes of it.

In the traced text, `// 3 v=%0` says that line 3 of the Python creates the op, and then binds `v` to that value.
In the output, `// 5` names the traced line that the op comes from.
"""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest

from vpto_frontend.diagnostics import Span
from vpto_lowering.debugger.execution import Debuggee, Motion
from vpto_lowering.debugger.variables import Inspector
from vpto_lowering.ptodsl.debugging.debug_info import TRACED, DebugMap, with_debug_info
from vpto_lowering.ptodsl.model import CompiledKernel, Listing, TracedKernel
from vpto_lowering.ptodsl.scripts.tracer.names import VariableRecorder
from vpto_lowering.ptodsl.simulation import run_compiled
from vpto_lowering.simulator import Options
from vpto_lowering.simulator.modules import operations_in
from vpto_native import ir, pipeline

PATH = "/kernel.py"
HEADER = "func.func @k(%p: !pto.ptr<i32, gm>, %n: index) {\n"
CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%z = arith.constant 0 : i32\n"


def comments(text):
    return [line.partition("//")[2].split() for line in text.split("\n")]


def trace(text):
    module, notes = pipeline.parse(text), comments(text)
    ops = operations_in(module.operation)[1:]
    # Values by their names in the text, which lists a line's results before its block arguments.
    values = {}
    for op in ops:
        if op.name != "scf.yield":
            names = re.findall(r"(%\w+)(?::\d)?(?: =|: [!i])", text.split("\n")[op.location.start_line - 1])
            arguments = [each for region in op.regions for block in region.blocks for each in block.arguments]
            values.update(zip(names, [*list(op.results)[:1], *arguments], strict=False))
    recorder = VariableRecorder(ir.Value, lambda location: location.start_line)
    described = recorder.describe(module)
    history, stacks = {}, [[]]
    for time, note in enumerate(notes, 1):
        stacks.append([[0, int(note[0])]] if note else [])
        for name, _, value in (each.partition("=") for each in note[1:]):
            binding = recorder._describe(values[value] if value[0] == "%" else int(value))
            history.setdefault(name, []).append((time + 1, binding))
    frame = {"name": "k", "start": 2, "constants": {}, "history": history}
    origins = tuple((Span(PATH, int(note[0]), 99, int(note[0]), 99),) if note else () for note in notes)
    span = Span(PATH, 1, 0, 1, 0)
    debug_info = json.loads(
        json.dumps({**described, "stacks": stacks, "frames": [frame], "positions": [[0]] * len(notes)})
    )
    return TracedKernel("k", span, span, ("p", "n"), ir=Listing(text, origins), symbol="k", debug_info=debug_info)


def stops(python, traced, output, n):
    """Return the line and the variables at each stop."""
    kernel, output = trace(HEADER + CONSTANTS + traced), HEADER + CONSTANTS + output
    lines = [int(note[0]) + 4 if note else 0 for note in comments(output)]
    origins = tuple(kernel.ir.origins[line - 1] if line else () for line in lines)
    compiled = CompiledKernel(kernel, (), Listing(output, origins), "0.60")
    numbered = replace(compiled, output=Listing(output, tuple((Span(TRACED, it, 0, it, 0),) for it in lines)))
    run = run_compiled(compiled, {"p": np.arange(10, 18, dtype=np.int32), "n": n}, Options(replayable=True))
    replay, statements = with_debug_info(run.replay, compiled, DebugMap(numbered, {}), {PATH: python})
    assert (replay.arrays["p"].memory.data == run.replay.arrays["p"].memory.data).all()
    debuggee, found = Debuggee(replay, statements), []
    inspector = Inspector(debuggee, statements[0].source)
    while debuggee.resume(Motion.STEP_INTO).reason != "end":
        shown = (f"{each.name}={each.value.partition(':')[0]}" for each in inspector.scopes(0)[0].variables())
        found.append(" ".join([str(debuggee.frames(0)[0].span.line), *shown]))
    return found


LOOP = """def k(p, n):
    for i in range(n):
        at = n + 1
        v = load(p, i)
        store(v, p, at)
"""
TRACED_LOOP = """scf.for %i = %c0 to %n step %c1 { // 2 i=%i
  %at = arith.addi %n, %c1 : index // 3 at=%at
  %v = pto.load %p[%i] : !pto.ptr<i32, gm> -> i32 // 4 v=%v
  pto.store %v, %p[%at] : !pto.ptr<i32, gm>, i32 // 5
  scf.yield // 2
}
return
}"""


def test_a_hoisted_op_keeps_its_place_and_its_value():
    output = """%at = arith.addi %n, %c1 : index // 2
    scf.for %i = %c0 to %n step %c1 { // 1
      %v = pto.load %p[%i] : !pto.ptr<i32, gm> -> i32 // 3
      pto.store %v, %p[%at] : !pto.ptr<i32, gm>, i32 // 4
    }
    return
    }"""
    first, second = ([f"3 i={i}", f"4 i={i} at=3", *(f"{it} i={i} at=3 v={10 + i}" for it in (5, 2))] for i in (0, 1))
    assert stops(LOOP, TRACED_LOOP, output, 2) == ["2", *first, *second, "2"]


def test_an_unrolled_loop_is_one_step():
    output = """%at = arith.addi %n, %c1 : index // 2
    %c2 = arith.constant 2 : index
    scf.for %i = %c0 to %n step %c2 { // 1
      %j = arith.addi %i, %c1 : index
      %v = pto.load %p[%j] : !pto.ptr<i32, gm> -> i32 // 3
      pto.store %v, %p[%at] : !pto.ptr<i32, gm>, i32 // 4
    }
    return
    }"""
    assert stops(LOOP, TRACED_LOOP, output, 4) == ["2", "2"]


def test_an_expansion_is_one_step_and_a_removed_load_is_unavailable():
    traced = """%v = pto.load %p[%c1] : !pto.ptr<i32, gm> -> i32 // 2 v=%v
    pto.store_scalar %z, %p[%n] : !pto.ptr<i32, gm>, i32 // 3
    return
    }"""
    output = """scf.for %i = %c0 to %n step %c1 { // 2
      pto.store %z, %p[%i] : !pto.ptr<i32, gm>, i32 // 2
    }
    return
    }"""
    python = "def k(p, n):\n    v = load(p, 1)\n    fill(p, n)\n"
    assert stops(python, traced, output, 3) == ["2", "3 v=unavailable", "3 v=unavailable"]


@pytest.mark.parametrize(("added", "shown"), [("%v", ["0", "10"]), ("%w", ["unavailable"] * 2)])
def test_a_carried_value_is_matched_only_if_each_iteration_computes_it_alike(added, shown):
    python = "def k(p, n):\n    for i in range(n):\n        v = load(p, i)\n        total += v\n"
    traced = """%r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %z) -> (i32) { // 2 total=%t
      %v = pto.load %p[%i] : !pto.ptr<i32, gm> -> i32 // 3
      %u = arith.addi %t, %v : i32 // 4 total=%u
      scf.yield %u : i32 // 2
    }
    return
    }"""
    output = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %z) -> (i32) {{ // 1
      %v = pto.load %p[%i] : !pto.ptr<i32, gm> -> i32 // 2
      %w = arith.muli %v, %v : i32
      %u = arith.addi {added}, %t : i32 // 3
      scf.yield %u : i32
    }}
    return
    }}"""
    assert [each for each in stops(python, traced, output, 2) if each[0] == "3"] == [f"3 total={it}" for it in shown]


BRANCH = """def k(p, n):
    if n > 0:
        mode = 1; share = 1 // n
    store(0, p, 0)
"""
TRACED_BRANCH = """%positive = arith.cmpi sgt, %n, %c0 : index // 2
scf.if %positive { // 2 mode=1
  %share = arith.divsi %c1, %n : index // 3 share=%share
  scf.yield // 2
}
pto.store %z, %p[%c0] : !pto.ptr<i32, gm>, i32 // 4
return
}"""


@pytest.mark.parametrize(("n", "expected"), [(1, ["2", "3 mode=1", "4", "4"]), (0, ["2", "4", "4"])])
def test_a_removed_branch_has_stops_only_when_taken_and_its_names_end_with_it(n, expected):
    output = "pto.store %z, %p[%c0] : !pto.ptr<i32, gm>, i32 // 6\nreturn\n}"
    assert stops(BRANCH, TRACED_BRANCH, output, n) == expected


def test_an_unused_division_by_zero_does_not_stop_the_kernel():
    traced = """%share = arith.divsi %c1, %n : index // 2 share=%share
    pto.store %z, %p[%c0] : !pto.ptr<i32, gm>, i32 // 3
    return
    }"""
    output = "pto.store %z, %p[%c0] : !pto.ptr<i32, gm>, i32 // 2\nreturn\n}"
    python = "def k(p, n):\n    share = 1 // n\n    store(0, p, 0)\n"
    assert stops(python, traced, output, 1)[1] == "3 share=1"
    assert stops(python, traced, output, 0)[1:] == ["3 share=unavailable"] * 2


def test_recording_runs_none_of_the_users_code():
    class Hostile:
        def __init__(self):
            self.lanes = 64

        def __getattribute__(self, name):
            raise AssertionError(name)

        __eq__ = __repr__ = __hash__ = __getattribute__

    def kernel():
        hostile, table = Hostile(), {"lanes": [1, 1.0, True]}  # noqa: F841
        recorder.on_op(module.operation, [sys._getframe()])

    module, recorder = pipeline.parse("module {}"), VariableRecorder(ir.Value, lambda _: 0)
    kernel()
    history = recorder.describe(module)["frames"][0]["history"]
    assert history["hostile"] == [(0, ["object", [["lanes", ["literal", "64"]]]])]
    members = [[at, ["literal", text]] for at, text in enumerate(["1", "1.0", "True"])]
    assert history["table"] == [(0, ["dict", [["lanes", ["list", members]]]])]

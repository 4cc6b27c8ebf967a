"""Debug information: where it stops, what it shows there, and that it does not change the kernel."""

import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tilelang_dsl as pto
from kernels import HEAD, analysed, kernel_text
from lowering.authoring.programs import LANES, PARAMETERS, PROCEDURE, ROWS, PythonMachine, PythonTile, bodies
from vpto_frontend import hir
from vpto_frontend.analysis import for_debugger, for_simulator
from vpto_frontend.limits import REGION_DEPTH
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.debugger.execution import Debuggee, Motion
from vpto_lowering.simulator import Options, run_kernel
from vpto_lowering.simulator.modules import operations_in
from vpto_lowering.simulator.reports import spans_of
from vpto_lsp.workspace.state import Workspace
from vpto_native import pipeline

ROOT = Path(__file__).parents[3]
DTYPES = (pto.f32, pto.f32, pto.i32, pto.i32, pto.i32, pto.f32)
SOURCE = np.arange(ROWS * LANES, dtype=np.float32).reshape(ROWS, LANES) % 23 - 11
RESULT, UNAVAILABLE = "return value", "unavailable"
REPLAYABLE = Options(replayable=True)


def kernel_of(body, before=""):
    return analysed(kernel_text(body, PARAMETERS, before=before), DTYPES, x=(ROWS, LANES), y=(ROWS, LANES))


def arguments(a=1, b=2):
    return {"x": SOURCE.copy(), "y": np.zeros_like(SOURCE), "out": np.zeros(8, np.int32), "a": a, "b": b, "f": 1.5}


def read(debuggee, statement, operand):
    """The value of a local, as the same code would have it in Python. A tile or a view is the tuple of its sizes."""
    if isinstance(operand, tuple):
        return tuple(read(debuggee, statement, member) for member in operand)
    if not isinstance(operand, hir.Value) or isinstance(operand, hir.Constant):
        return getattr(operand, "known", operand)
    value, *sizes = (debuggee.value(debuggee.stop.core, it) for it in statement.values[operand])
    if value is None:
        return UNAVAILABLE
    if value.kind == "pointer":
        return tuple(size.bits for size in sizes)
    if value.kind != "scalar":
        return np.frombuffer(value.data, np.float32 if value.kind == "vector" else np.bool_).tolist()
    if value.element == "f32":
        return np.uint32(value.bits).view(np.float32).item()
    return bool(value.bits) if value.element == "i1" else value.bits


def stops(kernel, inputs):
    """Each stop of a run: its function, its line counted from the `def`, its kind and its locals."""
    kernel = for_debugger(kernel)
    run = run_kernel(kernel, inputs, REPLAYABLE)
    assert not run.errors
    debuggee, found = Debuggee(run.replay, kernel.info.statements), []
    while (stop := debuggee.resume(Motion.STEP_INTO)).reason != "end":
        statement = kernel.info.statements[stop.statement]
        function = statement.source.node
        locals_ = {name: read(debuggee, statement, operand) for name, operand in statement.locals.items()}
        found.append((function.name, statement.span.line - function.lineno, statement.kind, locals_))
    return found


def python_events(body, before, inputs):
    """The line and return events that Python gives to a debugger for the same text."""
    extra = {"vkernel": lambda **_: lambda it: it, "Tile": None, "ptr": max, "static_range": range, "constexpr": bool}
    names, events = {"pto": SimpleNamespace(**vars(PythonMachine), **extra), "UB": None}, []
    text = kernel_text(body, ", ".join(inputs), before=before).removeprefix(HEAD)
    exec(compile(text, "<kernel>", "exec"), names)

    def trace(frame, event, result):
        if frame.f_code.co_filename == "<kernel>" and event != "call":
            locals_ = {name: it.tolist() if isinstance(it, np.ndarray) else it for name, it in frame.f_locals.items()}
            line = frame.f_lineno - frame.f_code.co_firstlineno - 1
            events.append((frame.f_code.co_name, line, event, locals_ | ({} if result is None else {RESULT: result})))
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        names["kernel"](**inputs | {"x": PythonTile(inputs["x"])})
    finally:
        sys.settrace(earlier)
    return events


def assert_steps_as_python(body, before="", **scalars):
    """Only a local that a loop or one arm binds may be missing, and the tests name those `i...` or `k`."""
    found, wanted = (
        stops(kernel_of(body, before), arguments(**scalars)),
        python_events(body, before, arguments(**scalars)),
    )

    def places(events):
        return [(function, "return" if kind == "return" else line) for function, line, kind, _ in events]

    assert places(found) == places(wanted)
    for (*place, shown), (*_, held) in zip(found, wanted, strict=True):
        compared = ({name for name in held if name[0] not in "ik"} | shown.keys()) - {"x", "y", "out", "every"}
        assert {name: shown.get(name) for name in compared} == {name: held.get(name) for name in compared}, place


@settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(bodies, st.integers(-50, 50), st.integers(-3, 50))
def test_generated_kernels_stop_where_python_does_and_show_its_locals(body, a, b):
    assert_steps_as_python(body, PROCEDURE, a=a, b=b)


HELPERS = """
@pto.inline_proc
def twice(number):
    "A docstring is no statement."
    return number * 2

@pto.inline_proc
def both(pair, unused):
    total = twice(pair[0]) + twice(pair[1])
    if total > 8:
        return total, 1
    return total, 0

@pto.inline_proc
def idle(number):
    if number > 2:
        return
    number += 1
"""
_CHAIN = range(REGION_DEPTH.maximum + 2)
PROGRAMS = {
    "elif": "if a > 2:\n    b = 1\nelif a > 0:\n    b = 2\nelse:\n    pass",
    "constexpr": "if pto.constexpr(x.shape[0] > 9):\n    b = 1\nelif pto.constexpr(True):\n    b += 2\nb += 1",
    "unrolled": "for i in pto.static_range(3):\n    b += i\n    if b > a + 3:\n        return\nb += 9",
    "empty loops": "for i in pto.static_range(0):\n    b += 1\nfor i in range(a - 9):\n    b += 1\nb += 1",
    "loop else": "for i in range(3):\n    if a == i:\n        return\nelse:\n    b += 1",
    "calls": "total, over = both((a, b), 7)\nagain = both((b, b), a)\nidle(a)\nidle(b)",
    "short circuit": "if a > 1 and (b > 9 or twice(b) > 3):\n    b += 1\nok = a < 1 or both((a, b), 0)[1] > 0",
    "assertion message": "assert a < 9, twice(b)\nb += 1",
    "operand of or": "first = a or b\nif first:\n    b += 1\nunused = a and b",
    "unused": "c, u = 0, pto.vlds(x[0, 0:])\nfor i in range(3):\n    c += b // 2\n    u = pto.vlds(x[i, 0:])\nb += 1",
    "scalars leave a scope": """
u = pto.vlds(x[0, 0:])
if a > 1:
    u = pto.vlds(x[1, 0:])
    a, b = b, a
for i in range(2):
    b += a
pto.store_scalar(out, 0, b)""".strip(),
    "swap": "c = a\nfor i in range(3):\n    a, b = b, a\n    c = a\nb += 1",
    "long elif": "if a == 99:\n    b = 0\n" + "".join(f"elif a == {it}:\n    b += {it}\n" for it in _CHAIN) + "b += 1",
    "long guards": "".join(f"b += 1\nif a == {it}:\n    if twice(b) > 6:\n        return\n" for it in _CHAIN)
    + "b += 1",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_stops_where_python_does_and_shows_its_locals(name):
    for a in (0, 3):
        assert_steps_as_python(PROGRAMS[name], HELPERS, a=a)


def test_a_local_whose_operands_cannot_merge_holds_their_truth():
    kernel = kernel_of("ok = a or b\nif f > 0:\n    ok = f or f\nif ok:\n    pass")
    assert stops(kernel, arguments())[-1][3]["ok"] is True


def test_only_the_start_of_a_statement_is_a_stop_of_that_kind():
    found = stops(kernel_of("for i in range(2):\n    b = twice(b)", HELPERS), arguments())
    iteration = [
        ("kernel", 2, "statement"),
        ("twice", 2, "statement"),
        ("twice", 2, "return"),
        ("kernel", 1, "iteration"),
    ]
    assert [stop[:3] for stop in found] == [("kernel", 1, "statement"), *iteration * 2, ("kernel", 1, "return")]


def test_a_composed_op_is_one_statement():
    kernel = kernel_of("every = pto.make_mask(pto.f32, pto.PAT.ALL)\nv = pto.vsubs(pto.vlds(x[0, 0:]), 1.0, every)")
    assert [stop[1:3] for stop in stops(kernel, arguments())] == [(1, "statement"), (2, "statement"), (2, "return")]


def test_tiles_and_views_have_their_sizes_in_procedures_and_strict_scopes():
    body = """
        part = view[1:3, 0:8]
        idle(part)
        other = 1 + n
        with pto.strict_vecscope(tile) as (inner,):
            pass
    """
    tile = pto.TileSpecialization((4, 64), pto.MemorySpace.UB, valid_shape=(None, 64))
    text = kernel_text(body, "view: pto.TensorView, tile: pto.Tile, n: pto.i32", before=_IDLE)
    inputs = {"view": np.zeros((4, 16), np.float32), "tile": np.zeros((3, 64), np.float32), "n": 1}
    found = {stop[:3]: stop[3] for stop in stops(analysed(text, (pto.f32, pto.f32, pto.i32), tile=tile), inputs)}
    whole, part = found["kernel", 1, "statement"]["view"], found["idle", 1, "statement"]["it"]
    assert (whole[3:5], whole[8:], part[3:5], part[8:]) == ((4, 16), (16, 1), (2, 8), (16, 1))
    assert found["kernel", 5, "statement"] == {"inner": (3, 64)}


_IDLE = "@pto.inline_proc\ndef idle(it):\n    pass\n"
_BOUNDARY = "pto.pipe_barrier(pto.Pipe.ALL)"


def test_a_register_is_visible_after_its_scope_and_in_each_call():
    body = f"u, v = pto.vlds(x[0, 0:]), pto.vlds(x[1, 0:])\n{_BOUNDARY}\nidle(u)\nidle(v)"
    shown = [
        it["it"]
        for name, _, kind, it in stops(kernel_of(body, _IDLE), arguments())
        if (name, kind) == ("idle", "return")
    ]
    assert shown == SOURCE[:2].tolist()


def test_a_register_that_a_loop_cannot_carry_is_unavailable_rather_than_stale():
    body = f"""
        v = pto.vlds(x[3, 0:])
        count = 0
        for i in range(2):
            {_BOUNDARY}
            v = pto.vlds(x[i, 0:])
            count += 1
    """
    shown = [(line, it["v"], it["count"]) for _, line, _, it in stops(kernel_of(body), arguments())[3:]]
    rows = SOURCE.tolist()
    iterations = [[(4, UNAVAILABLE, i), (5, UNAVAILABLE, i), (6, rows[i], i), (3, rows[i], i + 1)] for i in (0, 1)]
    assert shown == [*iterations[0], *iterations[1], (3, UNAVAILABLE, 2)]


@pytest.mark.parametrize(
    "unused", ["b // a", "f / pto.f32(a)", "pto.vlds(x[0, a + 1:])", "pto.load_scalar(out, 99 + a)"]
)
def test_an_unused_value_that_would_fail_is_unavailable(unused):
    kernel = kernel_of(f"bad = {unused}\ngood = b + 1")
    assert_same_run(kernel, arguments(a=0))
    shown = stops(kernel, arguments(a=0))[-1][3]
    assert (shown["bad"], shown["good"]) == (UNAVAILABLE, 3)


@pytest.mark.parametrize(
    "header", ["if b // a > 1:", "for i in range(b // a):", "if b > 0:\n  if pto.i32(f / pto.f32(a)) > 1:"]
)
def test_control_flow_without_effects_does_not_fail_only_in_the_debugger(header):
    kernel = kernel_of(f"unused = 0\n{header}\n    unused = 1\ngood = b + 1\npto.store_scalar(out, 0, good)")
    assert_same_run(kernel, arguments(a=0))
    assert stops(kernel, arguments(a=0))[-1][3]["good"] == 3


def test_a_function_does_not_end_on_a_line_that_did_not_run():
    found = stops(kernel_of("if a > 0:\n    b = 1\nelse:\n    b = 2"), arguments())
    assert [stop[1:3] for stop in found] == [(1, "statement"), (2, "statement"), (1, "return")]


def test_a_scope_that_may_return_has_the_last_stops():
    kernel = kernel_of("with pto.vecscope():\n    if a > 0:\n        return\n    b += 1\nreturn")
    lines = [[stop[1:3] for stop in stops(kernel, arguments(a=a))[2:]] for a in (1, 0)]
    assert lines == [[(3, "statement"), (3, "return")], [(4, "statement"), (5, "statement"), (5, "return")]]


def test_each_core_of_a_mixed_kernel_stops_in_its_own_sections_and_in_the_shared_code():
    body = """
        shared = n + 1
        with pto.section("cube"):
            own = shared * 2
        with pto.section("vector"):
            own = shared * 3
        with pto.section("cube"):
            pass
    """
    found = stops(analysed(kernel_text(body, "n: pto.i32", "mkernel"), (pto.i32,)), {"n": 4})
    assert Counter(line for _, line, kind, _ in found if kind == "statement") == {
        1: 3,
        2: 3,
        3: 1,
        4: 3,
        5: 2,
        6: 3,
        7: 1,
    }
    assert all(locals_ == {"n": 4, "shared": 5} for _, line, _, locals_ in found if line > 1)


def test_a_marker_is_in_the_scope_of_its_statement():
    body = f"{_BOUNDARY}\nv = pto.vlds(x[a + 1, 0:])\npto.vsts(v, y[0, 0:], pto.pset_b32(pto.PAT.ALL))\n{_BOUNDARY}"
    module = build_module(for_debugger(kernel_of(body)))
    assert pipeline.lower(module).ok
    markers = [op for op in operations_in(module.operation) if op.name == "pto.debug.statement"]
    assert [op.parent.name == "pto.vecscope" for op in markers] == [False, True, True, False, False]


def test_both_builders_agree_and_the_simulator_keeps_the_kernel():
    kernel = for_debugger(kernel_of(PROGRAMS["short circuit"] + "\nprint(a)", HELPERS))
    assert for_simulator(kernel) is kernel is for_debugger(kernel)
    assert pto.compare_backends(kernel).matches


def test_the_stops_of_an_unrolled_loop_share_their_locals():
    body = "".join(f"v{it} = a + {it}\n" for it in range(200)) + "for i in pto.static_range(200):\n    b += i"
    maps = {id(each): each for it in for_debugger(kernel_of(body)).info.statements for each in it.locals.maps}
    assert sum(map(len, maps.values())) < 200 * 40


def effects(executable):
    """The ops that access memory or synchronise, each with the first such op of its vector scope."""
    found, scopes = [], {}
    for op in (op for function in executable.functions for op in operations_in(function)):
        if op.name.startswith("pto.") and not (op.name.startswith("pto.debug.") or len(op.results) or len(op.regions)):
            scope = op
            while scope is not None and scope.name != "pto.vecscope":
                scope = scope.parent
            found.append((op.name, str(op.location), scope is not None and scopes.setdefault(scope, len(found))))
    return found


def assert_same_run(kernel, inputs):
    """Return the replay of the kernel with debug information, once it has done what the kernel without it does."""
    plain, run = (run_kernel(each, inputs, REPLAYABLE) for each in (kernel, for_debugger(kernel)))
    assert (run.diagnostics, run.drawn, run.coverage, run.output) == (
        plain.diagnostics,
        plain.drawn,
        plain.coverage,
        plain.output,
    )
    if plain.replay is None:
        return None
    wanted, found = (
        (
            [it.reporter.diagnostic(report) for report in it.reports],
            {name: (outcome.written, it.undefined(name).tobytes()) for name, outcome in it.ended.arrays.items()},
            [
                [it.arrays[name].memory.data[slice(*part)].tobytes() for part in out.written]
                for name, out in it.ended.arrays.items()
            ],
            effects(it.executable),
        )
        for it in (plain.replay, run.replay)
    )
    assert found == wanted
    modules = [build_module(each) for each in (for_simulator(kernel), for_debugger(kernel))]
    memories = [pipeline.lower(module, hazards=False).facts.memories for module in modules]
    assert memories[0] == memories[1] or not memories[1]
    return run.replay


def test_a_dead_tile_that_a_variable_holds_still_gives_up_its_memory():
    body = """
        every, size = pto.pset_b32(pto.PAT.ALL), (160, 256)
        first = pto.Tile(size, pto.f32, UB)
        pto.vsts(pto.vbr(f), first[0, 0:], every)
        kept = first.as_ptr()
        for i in range(a):
            kept = pto.addptr(first.as_ptr(), i)
        second = pto.Tile(size, pto.f32, UB)
        pto.vsts(pto.vbr(f), second[0, 0:], every)
    """
    module = build_module(for_debugger(kernel_of(body)))
    assert [each.code for each in pipeline.lower(module, hazards=False).diagnostics] == ["memory-reuse"]


FILES = [*sorted(ROOT.glob("examples/*.py")), ROOT / "tests/native/passes/pipelines/row_sums.py"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_real_kernel_runs_the_same_and_loses_no_statement(path):
    for kernel in Workspace().kernels(str(path)):
        kernel.finish_search()
        semantic = kernel.active_compilation().semantic
        instructions = assert_same_run(semantic, {}).executable.kernel.instructions
        marked = {spans_of(it)[0] for it in instructions if it.name == "pto.debug.statement"}
        assert marked == {it.span for it in for_debugger(semantic).info.statements}

"""Profiles of TileLang kernels."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text
from ptoas_llvm import PROGRAMS, with_each_ptoas
from vpto_frontend.analysis import for_debugger
from vpto_lowering.profiler import format_report, load_parameters, to_json
from vpto_lowering.simulator import ArgumentError, Options, run_kernel

EXAMPLES = Path(__file__).parents[3] / "examples"
LENGTH = 16 * 2048


def example(file, name):
    return runpy.run_path(str(EXAMPLES / file))[name]


def profile_copy(kernel, **options):
    source = np.arange(LENGTH, dtype=np.float32)
    run = kernel.simulate(source=source, target=np.zeros_like(source), length=LENGTH, profile=True, **options)
    np.testing.assert_array_equal(run["target"], source)
    return run.profile


def profile_gemm(**options):
    a, bias = np.ones((100, 100), np.float16), np.ones(100, np.float32)
    arguments = {"a": a, "b": a, "bias": bias, "c": np.zeros_like(a), "m": 100, "n": 100, "k": 100}
    return example("gemm.py", "gemm").simulate(**arguments, profile=True, **options).profile


def test_the_double_buffered_example_beats_a_copy_with_one_buffer(tmp_path):
    text = (EXAMPLES / "double_buffer.py").read_text()
    serial = tmp_path / "serial.py"
    serial.write_text(text.replace("pong, start + CHUNK, length, EVENT.ID1", "ping, start + CHUNK, length, EVENT.ID0"))
    fast, slow = profile_copy(example("double_buffer.py", "copy")), profile_copy(runpy.run_path(str(serial))["copy"])
    assert fast.cycles < 0.7 * slow.cycles
    assert fast.pipes["MTE2"].bytes == slow.pipes["MTE3"].bytes == 4 * LENGTH
    assert (fast.bound.startswith("The kernel is bound by MTE2"), "lack of overlap" in slow.bound) == (True, True)
    assert "The buffer is free" in text.splitlines()[slow.waits[0].span.line - 1]
    # The procedure's hottest line is also listed by its two calls.
    assert [cost.bytes for _, cost in fast.lines[0].call_sites] == [2 * LENGTH] * 2


def test_a_profile_is_plain_data():
    profile = profile_gemm()
    assert to_json(pickle.loads(pickle.dumps(profile))) == to_json(profile)
    assert "pto.mte_gm_l1_frac(" in "\n".join(format_report(profile))


def test_a_gemm_moves_each_matrix_once():
    pipes = profile_gemm(timing={"matmul.startup": 0, "matmul.b16": 1}).pipes
    assert (pipes["MTE2"].bytes, pipes["FIX"].bytes) == (2 * 100 * 100 * 2 + 100 * 4, 100 * 100 * 2)
    # K is 64 and then 36.
    assert pipes["M"].busy == 7 * 7 * (4 + 3)


@with_each_ptoas
def test_the_instructions_that_ptoas_emits_take_the_same_time(profile):
    def figures(pipes):
        return {name: (usage.busy, usage.bytes) for name, usage in pipes.items() if name != "S"}

    options = {"via_ptoas": True, "ptoas": PROGRAMS[profile]}
    assert figures(profile_gemm(**options).pipes) == figures(profile_gemm().pipes)
    copy = example("double_buffer.py", "copy")
    assert figures(profile_copy(copy, **options).pipes) == figures(profile_copy(copy).pipes)


BODY = """
    t = pto.Tile([1, 64], pto.f32, UB)
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for i in range(n):
        assert i * 3 < n * 4, "debug"
        pto.mte_gm_ub(x, t.as_ptr(), 0, 256, nburst=(1, 0, 0))
        pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)
        pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)
        print(t, i + 1, "debug")
        v = pto.vlds(t[0, 0:])
        print(pto.vexp(v, every), "debug")
        if i % 2 == 0: print("debug")
        pto.vsts(pto.vadd(v, v, every), t[0, 0:], every)
        pto.set_flag(pto.PIPE.V, pto.PIPE.MTE2, pto.EVENT.ID0)
        pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE2, pto.EVENT.ID0)
"""


def analyse(body):
    return analysed(kernel_text(body, "x: pto.ptr(pto.f32, GM), n: pto.i32"), (pto.f32, pto.i32))


def test_debug_ops_cost_nothing():
    plain = analyse("\n".join(line for line in BODY.splitlines() if "debug" not in line))
    kernels = plain, analyse(BODY), for_debugger(plain)
    first, *others = (run_kernel(each, {"n": 3}, Options(profile=True)).profile for each in kernels)
    assert [(each.cycles, each.pipes) for each in others] == [(first.cycles, first.pipes)] * 2


def test_sizes_that_were_drawn_are_named():
    run = run_kernel(analyse(BODY), {}, Options(profile=True))
    assert run.drawn["n"] >= max(each.sizes["n"] for each in run.coverage.trials)
    assert run.profile.drawn == {"n": run.drawn["n"]}
    assert run.profile.pipes["MTE2"].ops == run.drawn["n"]
    assert f"so they are arbitrary: n = {run.drawn['n']}." in format_report(run.profile)[1]


def test_the_overhead_of_a_scope_is_not_blamed_on_its_first_op():
    profile = run_kernel(analyse(BODY), {"n": 3}, Options(profile=True)).profile
    assert "the overhead of the vector scope that starts here" in "\n".join(format_report(profile))


def test_a_plain_run_has_no_profile():
    assert run_kernel(analyse(BODY), {"n": 1}).profile is None


def test_each_parameter_has_a_basis_and_a_valid_default():
    defaults = load_parameters()
    assert all(each.note for each in defaults.values())
    overridden = load_parameters({name: each.value for name, each in defaults.items()})
    assert {each.basis for each in overridden.values()} == {"override"}


@pytest.mark.parametrize(
    ("timing", "message"),
    [
        ({"scalar.opp": 1}, "no timing parameter `scalar.opp`; did you mean `scalar.op`"),
        ({"matmul": 1}, "did you mean `matmul.startup`"),
        ({"copy": {"gm_ub": {"bandwidth": 0}}}, "`copy.gm_ub.bandwidth` must be a number from 0.001"),
        ({"machine.cube_cores": 1.5}, "must be an integer from 1"),
        *(({"sync.flag": value}, "`sync.flag` must be a number") for value in (-1, float("nan"), "4", True, 10**400)),
        (3, "`timing`: expected a dict"),
    ],
)
def test_bad_overrides_are_rejected(timing, message):
    with pytest.raises(ArgumentError, match=message):
        Options(profile=True, timing=timing)


def test_a_ragged_tile_is_counted_exactly():
    body = """
    t = pto.Tile([2, 80], pto.f32, UB)
    pto.mte_gm_ub(x, t.as_ptr(), 0, 320, nburst=(2, 1000, 320))
    pto.pipe_barrier(pto.PIPE.ALL)
    for row in range(n):
        remaining = 80
        for column in range(0, 80, 64):
            live, remaining = pto.make_mask(pto.f32, remaining)
            pto.vsts(pto.vmuls(pto.vlds(t[row, column:]), pto.f32(row), live), t[row, column:], live)
"""
    profile = run_kernel(analyse(body), {"n": 2}, Options(profile=True)).profile
    # The last of the four loads ends past the tile, but still reads a whole vector.
    assert (profile.pipes["MTE2"].bytes, profile.pipes["V"].bytes) == (640, 4 * 256 + 640)
    assert profile.lane_utilisation == 80 / 128
    assert (profile.ops["pto.vmuls"], [name for name in profile.ops if "cast" in name or "scf" in name]) == (4, [])

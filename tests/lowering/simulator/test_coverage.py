"""What a run left unchecked, and the further sizes that are tried for omitted arguments."""

import inspect

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_lowering.simulator import SimulationError

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)
UB, ALL = pto.MemorySpace.UB, pto.PIPE.ALL


def line_of(kernel, words):
    lines, first = inspect.getsourcelines(kernel.py_fn)
    return first + next(number for number, line in enumerate(lines) if words in line)


def reported(diagnostics):
    return [(each.code, each.severity) for each in diagnostics]


def tried(run, name):
    return {run.coverage.sizes[name], *(trial.sizes[name] for trial in run.coverage.trials)}


@pto.inline_proc
def move(x, y, at, staged, count):
    pto.mte_gm_ub(pto.addptr(x, at), staged.as_ptr(), 0, count * 4, nburst=(1, 0, 0))
    pto.pipe_barrier(ALL)
    pto.mte_ub_gm(staged.as_ptr(), pto.addptr(y, at), count * 4, nburst=(1, 0, 0))
    pto.pipe_barrier(ALL)


@pto.vkernel(op="whole_tiles", advanced=True)
def whole_tiles(x: GM, n: pto.i32, y: GM):
    ping = pto.Tile((1, 96), pto.f32, UB)
    pong = pto.Tile((1, 96), pto.f32, UB)
    for tile in range(n // 96):
        if tile % 2 == 0:
            move(x, y, tile * 96, ping, 96)
        else:
            move(x, y, tile * 96, pong, 96)


def test_what_never_ran_and_was_never_written_is_reported_without_raising():
    run = whole_tiles.simulate(n=5)
    assert (run.diagnostics, run.coverage.unwritten, run.coverage.trials) == ([], ("y",), ())
    assert reported(run.coverage.diagnostics) == [("unwritten-output", "warning"), ("never-ran", "info")]
    first, last = line_of(whole_tiles, "if tile"), line_of(whole_tiles, "pong, 96")
    assert run.coverage.diagnostics[1].message == f"lines {first} to {last} never ran"


def test_each_call_of_a_procedure_counts_on_its_own():
    coverage = whole_tiles.simulate(n=96).coverage
    assert [each.span.line for each in coverage.diagnostics] == [line_of(whole_tiles, "pong, 96")]
    assert line_of(move, "mte_ub_gm") in [span.line for span in coverage.unreached]
    assert whole_tiles.simulate(n=192).coverage.diagnostics == ()


def test_further_sizes_reach_the_rest():
    run = whole_tiles.simulate()
    assert (run.diagnostics, run.coverage.diagnostics) == ([], ())
    assert tried(run, "n") >= {0, 1, 96, 192}
    assert any(n > 96 and n % 96 for n in tried(run, "n"))
    assert run["y"].size == run.drawn["n"] == 192
    np.testing.assert_array_equal(run["y"], run["x"])
    assert whole_tiles.simulate().coverage == run.coverage
    assert len(whole_tiles.simulate(trials=2).coverage.trials) == 2
    assert whole_tiles.simulate(trials=0).coverage.unwritten == ("y",)


def test_trials_neither_change_given_arrays_nor_blame_the_kernel_for_overrunning_them():
    x, y = np.ones(100, "f4"), np.zeros(300, "f4")
    run = whole_tiles.simulate(x=x, y=y)
    assert run.drawn["n"] // 96 == 1
    assert y.tolist() == [1] * 96 + [0] * 204
    assert reported(run.coverage.diagnostics) == [("never-ran", "info")]


@pto.vkernel(op="needs_a_tile", advanced=True)
def needs_a_tile(x: GM, n: pto.i32, y: GM):
    staged = pto.Tile((1, 64), pto.f32, UB)
    for tile in range(n // 64):
        pto.mte_gm_ub(pto.addptr(x, tile * 64), staged.as_ptr(), 0, 256, nburst=(1, 0, 0))
        pto.pipe_barrier(ALL)
    pto.mte_ub_gm(staged.as_ptr(), y, 256, nburst=(1, 0, 0))


def test_an_error_that_other_sizes_escape_is_a_warning():
    run = needs_a_tile.simulate()
    assert reported(run.diagnostics) == [("uninitialised-output", "warning")]
    assert run.diagnostics[0].message.startswith("with n = ")
    assert run.drawn == {"n": 64}
    with pytest.raises(SimulationError):
        needs_a_tile.simulate(n=5)


@pto.vkernel(op="always_overruns", advanced=True)
def always_overruns(x: GM, n: pto.i32, y: GM):
    staged = pto.Tile((1, 32), pto.f32, UB)
    for tile in range(n // 64):
        move(x, y, tile * 64, staged, 64 + n % 2)


def test_an_error_that_no_size_escapes_stays_an_error_but_does_not_raise():
    assert ("out-of-bounds-access", "error") in reported(always_overruns.simulate().coverage.diagnostics)


@pto.vkernel(op="reuses_too_soon", advanced=True)
def reuses_too_soon(x: GM, n: pto.i32, y: GM):
    staged = pto.Tile((1, 64), pto.f32, UB)
    for at in range(0, n, 64):
        pto.mte_gm_ub(pto.addptr(x, at), staged.as_ptr(), 0, 256, nburst=(1, 0, 0))
        pto.set_flag(pto.PIPE.MTE2, pto.PIPE.MTE3, pto.EVENT.ID0)
        pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.MTE3, pto.EVENT.ID0)
        pto.mte_ub_gm(staged.as_ptr(), pto.addptr(y, at), 256, nburst=(1, 0, 0))


def test_a_single_iteration_does_not_excuse_a_race():
    [race] = reuses_too_soon.simulate().coverage.diagnostics
    assert (race.code, race.severity, race.message[:13]) == ("pipe-race", "error", "with n = 128:")


@pto.vkernel(op="rounds_up", dtypes=[(pto.f32, pto.f32)], advanced=True)
def rounds_up(x: pto.TensorView, y: pto.TensorView):
    staged = pto.Tile((1, 32), pto.f32, UB)
    for row in range(x.shape[3]):
        for column in range(0, x.shape[4], 32):
            move(x.as_ptr(), y.as_ptr(), row * x.strides[3] + column, staged, 32)


def test_a_ragged_view_finds_a_missing_tail():
    run = rounds_up.simulate()
    assert run["y"].shape == (16, 64)
    assert reported(run.coverage.diagnostics) == [("out-of-bounds-access", "warning")]
    assert all(bool(trial.codes) == bool(trial.sizes["x.shape[4]"] % 32) for trial in run.coverage.trials)


@pto.vkernel(op="guarded", advanced=True)
def guarded(mode: pto.i32, level: pto.i32, y: GM):
    pto.store_scalar(pto.f32(0.0), y, 0)
    if mode == 77:  # noqa: SIM102
        if level < -20:
            pto.store_scalar(pto.f32(1.0), y, 1)


def test_nested_conditions_are_reached():
    assert guarded.simulate().coverage.diagnostics == ()


@pto.vkernel(op="far_apart", advanced=True)
def far_apart(n: pto.i32, y: GM):
    for at in range(0, n, 4096):
        pto.store_scalar(pto.f32(1.0), y, at * 100)


def test_the_limit_of_generated_memory_is_not_the_kernels_fault():
    coverage = far_apart.simulate().coverage
    assert coverage.diagnostics == ()
    assert any(trial.skip_reason for trial in coverage.trials)


def test_a_step_that_depends_on_the_number_of_blocks_gives_a_unit():
    @pto.vkernel(op="strided", advanced=True)
    def strided(x: GM, n: pto.i32, y: GM):
        staged = pto.Tile((1, 96), pto.f32, UB)
        for at in range(pto.i32(pto.get_block_idx()) * 192, n, pto.i32(pto.get_block_num()) * 2 * 96):
            move(x, y, at, staged, 96)
            if at + 96 < n:
                move(x, y, at + 96, staged, 96)

    run = strided.simulate()
    assert (run.coverage.diagnostics, {192, 6 * 192} <= tried(run, "n")) == ((), True)


def test_generated_memory_grows_to_fit_given_sizes():
    @pto.vkernel(op="far", advanced=True)
    def far(x: GM, at: pto.i32, y: GM):
        move(x, y, at, pto.Tile((1, 64), pto.f32, UB), 64)

    run = far.simulate(at=2_000_000)
    assert (run["y"].shape, (run["y"][-64:] == run["x"][-64:]).all()) == ((2_000_064,), True)
    for arguments in ({"at": -64}, {"at": 2_000_000, "x": np.zeros(64, np.float32)}):
        with pytest.raises(SimulationError, match="out-of-bounds-access"):
            far.simulate(**arguments)

"""The launchable entry, run in the simulator, which also looks for races between pipes."""

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_lowering.simulator import Options, run_module
from vpto_lowering.targets import A5
from vpto_lowering.targets.program import prepare


def program(kernel, shape, valid=None):
    tile = pto.TileSpecialization(shape, pto.MemorySpace.UB, valid_shape=valid)
    return prepare(kernel.specialize(x=tile, y=tile).semantic_kernel(), A5)


def launch(prepared, *arguments):
    run = run_module(prepared.printed.text, arguments, Options())
    assert not run.diagnostics


@pto.vkernel(op="double", dtypes=[(pto.f32, pto.f32)])
def double(x: pto.Tile, y: pto.Tile):
    rows, columns = y.valid_shape
    for row in range(0, rows, 1):
        remaining = columns
        for column in range(0, columns, 64):
            live, remaining = pto.make_mask(pto.f32, remaining)
            pto.vsts(pto.vmuls(pto.vlds(x[row, column:]), 2.0, live), y[row, column:], live)


# Less than one burst, exactly two bursts, and several with a remainder.
@pytest.mark.parametrize("shape", [(1, 3), (2, 64), (16, 1024), (25, 1000)])
def test_tiles_are_passed_through_gm(shape):
    x = np.arange(np.prod(shape), dtype=np.float32)
    y = np.zeros_like(x)
    launch(program(double, shape), x, y)
    np.testing.assert_array_equal(y, 2 * x)


def test_what_is_outside_the_valid_shape_is_kept():
    prepared = program(double, (4, 128), (None, None))
    assert str(prepared.signature) == "double(x: f32*, y: f32*, y.valid_shape[0]: i64, y.valid_shape[1]: i64)"
    x, y, expected = (np.full((4, 128), fill, np.float32) for fill in (1, 7, 7))
    expected[:3, :70] = 2
    launch(prepared, x, y, 3, 70)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("pipe", ["PIPE_MTE2", "PIPE_MTE3"])
def test_each_flag_is_needed(pipe):
    lines = program(double, (2, 64)).printed.text.splitlines()
    text = "\n".join(line for line in lines if pipe not in line)
    run = run_module(text, [np.ones(128, np.float32), np.zeros(128, np.float32)], Options())
    assert "pipe-race" in {diagnostic.code for diagnostic in run.diagnostics}


@pytest.mark.parametrize(("rows", "fits"), [(124, True), (125, False), (1024, False)])
def test_all_the_tiles_must_fit_in_ub_at_once(rows, fits):
    prepared = program(double, (rows, 256))
    assert (prepared.printed is not None) == fits
    assert [found.code for found in prepared.diagnostics] == ["memory-capacity"] * (not fits)


def test_inputs_are_not_copied_back():
    text = program(double, (2, 64)).printed.text
    assert (text.count("pto.mte_gm_ub"), text.count("pto.mte_ub_gm")) == (2, 1)


def test_the_scalar_pipe_waits_too():
    @pto.vkernel(op="first", dtypes=[(pto.i32, pto.i32)], advanced=True)
    def first(x: pto.Tile, y: pto.Tile):
        pto.store_scalar(y.as_ptr(), 1, pto.load_scalar(x.as_ptr(), 0))

    x, y = np.full(8, 5, np.int32), np.zeros(8, np.int32)
    prepared = program(first, (1, 8))
    launch(prepared, x, y)
    assert y.tolist() == [0, 5, 0, 0, 0, 0, 0, 0]
    assert prepared.printed.text.count("PIPE_S") == 4


def test_the_entry_is_unaffected_by_the_kernels_flags_and_loop_registers():
    @pto.vkernel(op="untidy", dtypes=[(pto.f32, pto.f32)], advanced=True)
    def untidy(x: pto.Tile, y: pto.Tile):
        pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
        pto.set_loop_size_ubtoout(4, 4)
        pto.set_loop1_stride_ubtoout(4096, 4096)
        pto.vsts(pto.vlds(x[0, 0:]), y[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))

    x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
    launch(program(untidy, (1, 64)), x, y)
    np.testing.assert_array_equal(y, x)

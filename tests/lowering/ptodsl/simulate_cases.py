"""Tests of `simulate`, written as a user would. test_simulate.py runs them in the interpreter that has ptodsl."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from ptoas.mlir import ir
from ptodsl import pto, scalar

from vpto_frontend.targets import TargetError
from vpto_lowering.ptodsl import simulate
from vpto_lowering.simulator import ArgumentError, SimulationError

Floats = pto.ptr(pto.f32, "gm")
OFFSET = 1.0


def line_of(marker):
    return next(
        number for number, line in enumerate(Path(__file__).read_text().split("\n"), 1) if line.endswith(marker)
    )


def band_of(pointer, width, stride):
    view = pto.make_tensor_view(pointer, shape=[64, width], strides=[stride, 1])  # view
    return pto.partition_view(view, offsets=[pto.get_block_idx() * 4, 0], sizes=[4, width])


@pto.jit(target="a5")
def square_and_scale(x: Floats, y: Floats, gain: pto.f32, *, width: pto.const_expr = 64):
    tile = pto.alloc_tile(shape=[4, width], dtype=pto.f32)
    pto.tile.load(band_of(x, width, width), tile)
    pto.tile.mul(tile, tile, tile)
    pto.tile.muls(tile, gain, tile)
    pto.tile.store(tile, band_of(y, width, width))  # store


@pto.jit(target="a5")
def strided_copy(x: Floats, y: Floats, stride: pto.i32):
    tile = pto.alloc_tile(shape=[4, 64], dtype=pto.f32)
    pto.tile.load(band_of(x, 64, stride), tile)
    pto.tile.store(tile, band_of(y, 64, 64))


@pto.func(returns=pto.f32)
def root(value: pto.f32):
    if value < 0.0:
        pto.trap()  # trap
    return scalar.sqrt(value)


@pto.jit(target="a5", mode="explicit", kernel_kind="vector")
def shifted_root(y: Floats, seed: pto.f32, *, variant: pto.const_expr = 0):
    scalar.store(root(seed) + OFFSET, y, 0)


def test_arrays_are_updated_in_place_by_every_block():
    x, y = np.arange(8 * 32, dtype=np.float32).reshape(8, 32), np.zeros((8, 32), np.float32)
    run = simulate(square_and_scale.compile(width=32), x, y, gain=0.5, blocks=2, profile=True)
    np.testing.assert_array_equal(y, x * x / 2)
    assert run.diagnostics == []
    assert np.shares_memory(run["y"], y)
    assert run.profile is not None


def test_an_error_names_the_parameter_and_the_python_line():
    x = np.ones((8, 32), np.float32)
    with pytest.raises(SimulationError, match=r"of `y`, which has 512 bytes \(block 1\)") as caught:
        simulate(square_and_scale.compile(width=32), x, x[:4].copy(), 1.0, blocks=2)
    assert (caught.value.path, caught.value.line) == (__file__, line_of("# store"))


def test_an_error_in_a_helper_is_on_its_line_and_a_parameter_hides_an_option():
    y = np.zeros(1, np.float32)
    assert simulate(shifted_root.compile(), y, seed=9.0)["y"] == 4
    with pytest.raises(SimulationError, match="trap") as caught:
        simulate(shifted_root.compile(), y, seed=-1.0)
    assert caught.value.line == line_of("# trap")


def test_the_compiled_module_runs_even_if_a_second_trace_would_differ(monkeypatch):
    compiled = shifted_root.compile(variant=1)
    monkeypatch.setitem(globals(), "OFFSET", 100.0)
    assert simulate(compiled, np.zeros(1, np.float32), 9.0)["y"] == 4


def test_ptodsl_is_left_as_it_was():
    def state():
        builders = inspect.getattr_static(ir.OpView, "build_generic"), inspect.getattr_static(ir.Operation, "create")
        module = compiled.mlir_module()
        printed = module.operation.get_asm(enable_debug_info=True)
        return builders, pto.jit, shifted_root.cached_specializations(), id(module), printed

    compiled = shifted_root.compile(variant=2)
    before = state()
    simulate(compiled)
    assert state() == before


def test_a_known_miscompile_is_a_warning_that_explains_the_wrong_result():
    x, y = np.arange(4 * 80, dtype=np.float32).reshape(4, 80), np.zeros((4, 64), np.float32)
    with pytest.warns(RuntimeWarning, match="run-time stride") as caught:
        simulate(strided_copy.compile(), x, y, 80)
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line_of("# view"))]
    np.testing.assert_array_equal(y, np.tile(x[0, :64], (4, 1)))


def test_a_return_that_drops_code_is_a_warning():
    @pto.jit(target="a5", mode="explicit", kernel_kind="vector")
    def guarded(y: Floats, count: pto.i32):
        if count == 0:
            return  # early
        scalar.store(1.0, y, 0)

    with pytest.warns(RuntimeWarning, match="return") as caught:
        assert simulate(guarded.compile(), np.zeros(1, np.float32), 1)["y"] == 0
    assert [each.lineno for each in caught] == [line_of("# early")]


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((None, 1.0, 2), {}, "at most 2 arguments"),
        ((None,), {"y": None}, "given twice"),
        ((), {"variant": 1}, "pass it to `compile`"),
        ((), {"sed": 1}, "did you mean `seed`"),
        ((np.zeros(1),), {}, "`y`: expected an array of float32"),
    ],
)
def test_bad_arguments(arguments, keywords, message):
    with pytest.raises(ArgumentError, match=message):
        simulate(shifted_root.compile(), *arguments, **keywords)


def test_a_missing_ptoas(tmp_path):
    with pytest.raises(TargetError):
        simulate(shifted_root.compile(), ptoas=tmp_path / "ptoas")


def test_a_kernel_that_cannot_be_simulated_raises():
    @pto.jit(target="a3", mode="explicit", kernel_kind="vector")
    def older(y: Floats):
        scalar.store(1.0, y, 0)

    with pytest.raises(SimulationError, match="A3"):
        simulate(older.compile())


def test_a_wrapper_around_ptoas_also_gives_source_lines(tmp_path):
    (wrapper := tmp_path / "ptoas").write_text('#!/bin/sh\nexec "$PTOAS" "$@"\n')
    wrapper.chmod(0o755)
    x = np.ones((4, 32), np.float32)
    with pytest.raises(SimulationError) as caught:
        simulate(square_and_scale.compile(width=32), x, x[:2].copy(), 1.0, ptoas=wrapper)
    assert caught.value.line == line_of("# store")

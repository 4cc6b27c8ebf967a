"""`kernel.simulate` end to end: from source, through lowering, to results."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_lowering.simulator import ArgumentError, SimulationError
from vpto_text import BF16, assert_same, noise

f32, f16, i32 = np.float32, np.float16, np.int32
T = pto.TypeVar("T")
UB = pto.MemorySpace.UB


@pto.vkernel(op="scale", dtypes=[(T, T, T)])
def scale(x: pto.Tile, gain: pto.AnyType, y: pto.Tile):
    rows, columns = x.valid_shape
    for row in range(rows):
        left = columns
        for column in range(0, columns, pto.get_lanes(x.element_type)):
            live, left = pto.make_mask(x.element_type, left)
            pto.vsts(pto.vmuls(pto.vlds(x[row, column:]), gain, live), y[row, column:], live)


@pto.vkernel(ops=["add", "add_too"], dtypes=[(pto.f32, pto.f32)])
def adders(x: pto.Tile, y: pto.Tile):
    rows, columns = y.valid_shape
    for row in range(rows):
        left = columns
        for column in range(0, columns, 64):
            live, left = pto.make_mask(pto.f32, left)
            pto.vsts(pto.vadd(pto.vlds(x[row, column:]), pto.vlds(y[row, column:]), live), y[row, column:], live)


add_to = pto.select_kernel("a5", "add", (pto.f32, pto.f32), registry=pto.KernelRegistry((adders,)))


def tile(shape, valid=None, **config):
    return {"shape": shape, "memory_space": UB, "valid_shape": valid, "config": config or None}


@pytest.mark.parametrize("dtype", [f32, f16, BF16, i32, np.int16])
def test_the_instance_comes_from_the_arguments(dtype):
    x, y = noise(dtype, 3, 144), np.zeros((3, 144), dtype)
    assert scale.simulate(x=x, gain=2, y=y)["y"] is y
    assert_same(y, x + x)


def test_a_smaller_array_sets_a_dynamic_valid_shape():
    dynamic = tile((8, 128), (None, None))
    x = noise(f32, 3, 70)
    run = scale.specialize(x=dynamic, y=dynamic).simulate(x=x, gain=2.0)
    assert_same(run["y"], np.pad(2 * x, ((0, 5), (0, 58))))
    assert run["x"] is x


def test_an_omitted_tile_takes_the_valid_shape_of_a_given_one():
    dynamic = tile((8, 128), (None, None))
    x = noise(f32, 3, 70)
    run = add_to.specialize(x=dynamic, y=dynamic).simulate(x=x)
    assert run.diagnostics == []
    assert run["y"].shape == (8, 128)


@pytest.mark.parametrize("dtype", [f32, f16])
@pytest.mark.parametrize("shape", [(4, 100), (5, 7), (3, 1)])
def test_unaligned_rows_are_padded(shape, dtype):
    x = noise(dtype, *shape)
    assert_same(scale.simulate(x=x, gain=2)["y"], x + x)


def test_the_trial_run_for_padding_modifies_no_array():
    x, y = noise(f32, 4, 100), noise(f32, 4, 100, seed=1)
    total = x + y
    assert_same(add_to.simulate(x=x, y=y)["y"], total)
    assert_same(add_to.simulate(x=y, y=y)["y"], 2 * total)


@pto.vkernel(op="firsts", dtypes=[(pto.f32, pto.f32)], advanced=True)
def firsts(x: pto.Tile, y: pto.Tile):
    one, _ = pto.make_mask(pto.f32, 1)
    for row in range(x.valid_shape[0]):
        pto.vsts(pto.vlds(x[row, 0:]), y, row, one, dist=pto.VStoreDist.ONE_POINT_B32)


def test_padded_tiles_keep_their_own_valid_widths():
    x = noise(f32, 4, 100)
    assert_same(add_to.simulate(x=x, y=np.zeros((4, 98), f32))["y"], x[:, :98])


def test_rows_are_not_padded_unless_an_access_is_misaligned():
    x = noise(f32, 5, 7)
    assert_same(firsts.simulate(x=x, y=np.zeros((5, 1), f32))["y"], x[:, :1])


def test_an_omitted_array_is_random_if_read_and_otherwise_zero():
    kernel = scale.specialize(x=tile((2, 64), (1, 64)), y=tile((2, 64)))
    first, again, other = (kernel.simulate(gain=3.0, seed=seed) for seed in (1, 1, 2))
    assert np.unique(first["x"]).size == 128
    assert_same(first["y"], first["x"] * f32([[3], [0]]))
    assert_same(again["x"], first["x"])
    assert (other["x"] != first["x"]).all()


def test_arrays_may_be_strided_swapped_or_read_only():
    x, both = noise(f32, 64, 2).astype(">f4").T, np.zeros((2, 128), f32)
    scale.simulate(x=x, gain=2.0, y=both[:, ::2])
    np.testing.assert_array_equal(both[:, ::2], 2 * x)
    frozen = np.broadcast_to(f32(0), (2, 64))
    np.testing.assert_array_equal(scale.simulate(x=x, gain=2.0, y=frozen)["y"], 2 * x)


X = np.zeros((4, 64), f32)
FIXED = scale.specialize(x=tile((4, 64), (None, 64)), y=tile((4, 64)))


@pytest.mark.parametrize(
    ("kernel", "arguments", "message"),
    [
        (scale, {"x": X, "gian": 1}, "no parameter `gian`: expected x, gain, y; did you mean `gain`?"),
        (scale, {"x": X.astype(float)}, "found (float64, ?, ?)"),
        (scale, {"x": X, "y": X.astype(f16)}, "found (float32, ?, float16)"),
        (scale, {"x": X[None]}, "one or two dimensions"),
        (scale, {"x": [[1.0]]}, "found a `list`"),
        (scale, {"x": X, "gain": X}, "expected one number"),
        (scale, {"x": X.astype(i32), "gain": 0.5}, "expected one integer"),
        (scale, {"x": X.astype(i32), "gain": 2**31}, "from -2147483648 to 2147483647"),
        (scale, {"x": X.astype(f16), "gain": 1e5}, "from -65504 to 65504"),
        (scale, {"x": X, "gain": 10**400}, "expected one number"),
        (add_to, {}, "the shape of `x` is unknown"),
        (adders, {"x": X}, "pass one as `op`: add, add_too"),
        (adders, {"x": X, "op": "sub"}, "choose from: add, add_too"),
        (scale, {"x": X, "blocks": 0}, "at least 1"),
        (
            FIXED,
            {"x": X[:, :32]},
            "expected the shape (4, 64), or fewer rows, found an array of float32 with shape (4, 32)",
        ),
        (FIXED, {"x": X, "y": X[:2]}, "`y`: expected the shape (4, 64), found"),
    ],
)
def test_a_wrong_argument_is_rejected(kernel, arguments, message):
    with pytest.raises(ArgumentError) as caught:
        kernel.simulate(**arguments)
    assert message in str(caught.value)


@pto.vkernel(op="rows", dtypes=[(pto.f32, pto.f32)], advanced=True)
def own_rows(x: pto.TensorView, y: pto.TensorView):
    staged = pto.Tile((1, 64), pto.f32, UB)
    for row in range(pto.get_block_idx(), x.shape[3], pto.get_block_num()):
        size = x.shape[4] * 4
        pto.mte_gm_ub(pto.addptr(x.as_ptr(), row * x.strides[3]), staged.as_ptr(), 0, size, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)
        live, _ = pto.make_mask(pto.f32, x.shape[4])
        pto.vsts(pto.vadds(pto.vlds(staged[0, 0:]), pto.f32(pto.get_block_idx()), live), staged[0, 0:], live)
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mte_ub_gm(staged.as_ptr(), pto.addptr(y.as_ptr(), row * y.strides[3]), size, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)


def test_blocks_share_the_views():
    x = noise(f32, 7, 13)
    assert_same(own_rows.simulate(x=x, blocks=3)["y"], x + (np.arange(7, dtype=f32) % 3)[:, None])


@pto.vkernel(op="flatten", dtypes=[(pto.f32, pto.f32)], advanced=True)
def raw_copy(x: pto.Tile, y: pto.Tile):
    pto.copy_ubuf_to_ubuf(x.as_ptr(), y.as_ptr(), 0, 1, 64, 0, 0)


@pytest.mark.parametrize(
    ("config", "reference"),
    [
        ({"b_layout": "col_major"}, lambda x: x.T),
        ({"b_layout": "col_major", "s_layout": "row_major"}, lambda x: x.reshape(32, 2, 8).swapaxes(0, 1)),
    ],
)
def test_an_array_is_laid_out_as_its_tile_says(config, reference):
    x = noise(f32, 32, 16)
    run = raw_copy.specialize(x=tile((32, 16), **config), y=tile((1, 512))).simulate(x=x)
    assert_same(run["y"][0], reference(x).ravel())


@pto.vkernel(op="mirror", dtypes=[(pto.f32, pto.i32, pto.i32, pto.f32)])
def mirror(x: pto.Tile, first: pto.i32, count: pto.i32, y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    if count == pto.i32(0):
        return
    to = 0
    for row in range(first + count - 1, first - 1, -1):
        pto.vsts(pto.vrsqrt(pto.vsubs(pto.vlds(x[row, 0:]), pto.f32(1.0), every), every), y[to, 0:], every)
        to += 1  # noqa: SIM113


@pytest.mark.parametrize(("first", "count"), [(0, 4), (1, 2), (3, 0), (2, -1)])
def test_a_loop_that_counts_down(first, count):
    x, expected = abs(noise(f32, 4, 64)) + 2, np.zeros((4, 64), f32)
    rows = x[first : first + max(count, 0)][::-1]
    expected[: len(rows)] = 1 / np.sqrt(rows - 1)
    assert_same(mirror.simulate(x=x, first=first, count=count)["y"], expected)


@pto.vkernel(op="quotient", dtypes=[(T, T, pto.i1, T)], advanced=True)
def quotient(a: pto.AnyInt, b: pto.AnyInt, careful: pto.i1, y: pto.Tile):
    if not careful or (b != 0 and a // b != 99):
        pto.store_scalar(a // b, y.as_ptr(), 0)  # divides
        pto.store_scalar(a % b, y.as_ptr(), 1)


@pytest.mark.parametrize(
    ("a", "b"), [(7, 2), (-7, 2), (7, -2), (-7, -2), (6, -3), (-(2**31), 3), (2**31 - 1, -(2**31))]
)
def test_scalars_divide_as_in_python(a, b):
    assert quotient.simulate(a=a, b=b, careful=True, y=np.zeros((1, 8), i32))["y"][0, :2].tolist() == list(divmod(a, b))


def line_of(kernel, words):
    lines, first = inspect.getsourcelines(kernel.py_fn)
    return first + next(number for number, line in enumerate(lines) if words in line)


def test_a_guarded_division_does_not_run():
    assert not quotient.simulate(a=1, b=0, careful=True, y=np.zeros((1, 8), i32))["y"].any()


@pto.inline_proc
def fetch(source, row):
    return pto.vlds(source[row, 0:])


@pto.vkernel(op="pick", dtypes=[(pto.f32, pto.i32, pto.f32)])
def pick(x: pto.Tile, row: pto.i32, y: pto.Tile):
    scratch = pto.Tile((2, 64), pto.f32, UB)
    neighbour = pto.Tile((2, 64), pto.f32, UB)
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    pto.vsts(pto.vlds(x[0, 0:]), scratch[0, 0:], every)
    pto.vsts(pto.vlds(x[0, 0:]), neighbour[0, 0:], every)
    pto.mem_bar(pto.BarrierType.VST_VLD)
    pto.vsts(pto.vadd(fetch(scratch, row), pto.vlds(neighbour[0, 0:]), every), y[0, 0:], every)


@pytest.mark.parametrize(
    ("kernel", "arguments", "code", "location"),
    [
        (quotient, {"a": 1, "b": 0, "careful": False, "y": X.astype(i32)}, "zero-divisor", (quotient, "# divides")),
        (mirror, {"x": X + 2, "first": 2, "count": 3}, "out-of-bounds-access", (mirror, "vlds")),
        (mirror, {"x": X, "first": 0, "count": 1, "check_finite": True}, "non-finite-value", (mirror, "vlds")),
        (scale.specialize(x=tile((4, 60))), {"x": X[:, :60]}, "misaligned-access", (scale, "vlds")),
        (scale, {"x": X, "step_limit": 10}, "step-limit", None),
        (pick, {"x": X, "row": 1}, "uninitialised-output", (fetch, "vlds")),
        (pick, {"x": X, "row": 2}, "out-of-bounds-access", (fetch, "vlds")),
    ],
)
def test_an_error_is_raised_with_its_line(kernel, arguments, code, location):
    with pytest.raises(SimulationError) as caught:
        kernel.simulate(**arguments)
    assert (caught.value.code, Path(caught.value.path)) == (code, Path(__file__))
    assert location is None or caught.value.line == line_of(*location)
    assert caught.value.run["y"].shape[0] == 4


@pto.vkernel(op="isolated", dtypes=[(pto.f32, pto.f32)], advanced=True)
def isolated(x: pto.Tile, y: pto.Tile):
    with pto.strict_vecscope(x.as_ptr(), y.as_ptr()) as (source, target):
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        for at in range(64, 192, 64):
            pto.vsts(pto.vmuls(pto.vlds(source, at - 64), pto.f32(0.5), every), target, at, every)


def test_one_array_given_twice_is_one_tile():
    x = noise(f32, 3, 64)
    expected = x[0] * f32([[1], [0.5], [0.25]])
    assert_same(isolated.simulate(x=x, y=x)["y"], expected)


def test_tile_arguments_may_exceed_the_size_of_ub():
    x = noise(f32, 128, 256)
    assert_same(scale.simulate(x=x, gain=2.0)["y"], 2 * x)

"""`vpto-lsp run`."""

import json
from pathlib import Path

import numpy as np
import pytest

from vpto_lowering.simulator.files import pack_arrays
from vpto_text import BF16, assert_same, noise

KERNEL = """\
import tilelang_dsl as pto

T = pto.TypeVar("T")

@pto.vkernel(op="shift", dtypes=[(T, pto.i32, T)])
def shift(x: pto.Tile, file: pto.i32, y: pto.Tile):
    rows, columns = x.valid_shape
    live, _ = pto.make_mask(x.element_type, columns)
    for row in range(rows):
        v = pto.vlds(x[row, 0:])
        pto.vsts(pto.vadd(v, v, live), y[(row + 1) % file, 0:], live)

raise SystemExit("the file is never run")
"""
VPTO = """\
func.func @square(%from: !pto.ptr<f32, gm>, %at: index, %to: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %x = pto.load_scalar %from[%at] : !pto.ptr<f32, gm> -> f32
  %y = arith.mulf %x, %x : f32
  pto.store_scalar %y, %to[%at] : !pto.ptr<f32, gm>, f32
  return
}
"""
X = noise(np.float32, 4, 64)


@pytest.fixture
def run(vpto, write):
    def run(*options, text=KERNEL, name="k.py", **arrays):
        write(name, text)
        if arrays:
            np.savez("in.npz", **{name.removesuffix("_"): array for name, array in arrays.items()})
            options += ("--input", "in.npz")
        return vpto("run", name, "-o", "out.npz", *options)

    return run


def output():
    with np.load("out.npz") as arrays:
        return dict(arrays)


def save(**arrays):
    """`numpy.savez` takes no array named `file`."""
    Path("in.npz").write_bytes(pack_arrays({name: np.asarray(array) for name, array in arrays.items()}))
    return "--input", "in.npz"


def test_the_arrays_choose_the_instance(run):
    assert run(*save(x=X, file=4)).status == 0
    assert output().keys() == {"x", "y"}
    assert_same(output()["y"], np.roll(2 * X, 1, axis=0))


def test_rows_need_not_be_whole_blocks(run):
    assert run(*save(x=X[:, :21], file=4)).status == 0
    assert_same(output()["y"], np.roll(2 * X[:, :21], 1, axis=0))


def test_a_type_that_numpy_lacks_travels_as_raw_bytes(run):
    x = noise(BF16, 1, 128)
    assert run(*save(x=x, file=1)).status == 0
    assert_same(output()["y"].view(BF16), x + x)


def test_a_smaller_array_sets_the_valid_shape(run):
    tile = {"shape": [4, 64], "valid_shape": [None, None]}
    assert run("--instance", json.dumps({"tiles": {"x": tile, "y": tile}}), *save(x=X[:2, :5], file=4)).status == 0
    assert_same(output()["y"], np.pad(2 * X[:2, :5], ((1, 1), (0, 59))))


def test_with_no_input_the_data_is_seeded(run, vpto):
    assert run().status == 0
    first = output()
    assert first["x"].all()
    assert run().status == 0
    assert_same(output()["y"], first["y"])
    assert run("--seed", "1").status == 0
    assert (output()["x"] != first["x"]).all()
    assert "y: float32 (" in vpto("run", "k.py").out


@pytest.mark.parametrize(
    ("arrays", "options", "code"),
    [
        ({"file": 0}, (), "zero-divisor"),
        ({"file": 5}, (), "out-of-bounds-access"),
        ({"file": 4, "x": X * 0 + 3e38}, ("--check-finite",), "non-finite-value"),
    ],
)
def test_an_error_is_shown_on_its_line_and_the_output_is_kept(run, write, arrays, options, code):
    write("out.npz", "earlier")
    done = run(*options, *save(**{"x": X, **arrays}))
    assert done.status == 1
    assert code in done.err
    assert "k.py:11:" in done.err
    assert Path("out.npz").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"z": X}, "no parameter `z`: expected x, file, y"),
        ({"x": X.astype(float)}, "found (float64, ?, ?)"),
        ({"x": X, "file": [1, 2]}, "expected one integer"),
    ],
)
def test_a_wrong_array_is_rejected(run, arrays, message):
    done = run(*save(**arrays))
    assert (done.status, message in done.err) == (2, True)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_an_input_is_never_unpickled(run):
    done = run(x=np.array([Trap()]))
    assert (done.status, "`x` is not a plain array" in done.err) == (2, True)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-30], lambda data: data[:200] + data[300:]])
def test_a_damaged_input_is_rejected(run, damage):
    options = save(x=X)
    Path("in.npz").write_bytes(damage(Path("in.npz").read_bytes()))
    done = run(*options)
    assert (done.status, done.err.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--input", "none.npz"), "cannot read none.npz"),
        (("-o", "k.py"), "overwrite"),
        (("-o", "k.py/y"), "cannot write"),
    ],
)
def test_unusable_files_are_rejected(run, options, message):
    done = run(*options)
    assert (done.status, message in done.err) == (2, True)


def test_a_file_of_vpto_names_its_parameters(run):
    assert run(text=VPTO, name="k.pto", from_=X[0], at=2).status == 0
    assert output()["to"].tolist() == [0, 0, X[0, 2] * X[0, 2]]
    done = run(text=VPTO, name="k.pto", from_=X[0], at=64)
    assert (done.status, "k.pto:2:" in done.err, "load_scalar %from[%at]" in done.err) == (1, True, True)


@pytest.mark.parametrize("stage", ["authoring", "lowered"])
def test_what_ir_prints_runs(run, vpto, write, stage):
    write("k.py", KERNEL)
    instance = json.dumps({"dtypes": ["f32", "i32", "f32"], "tiles": {name: {"shape": [4, 64]} for name in "xy"}})
    text = vpto("ir", "k.py", "--stage", stage, "--instance", instance).out
    assert run(text=text, name="k.pto", arg0=X, arg1=4).status == 0
    assert_same(output()["arg2"].reshape(4, 64), np.roll(2 * X, 1, axis=0))


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [("arith.mulf", "pto.tmul", 2, "`pto.tmul` is not simulated"), ("%x, %x", "%x, %z", 1, "k.pto:3:")],
)
def test_vpto_that_cannot_run(run, old, new, status, message):
    done = run(text=VPTO.replace(old, new), name="k.pto")
    assert (done.status, message in done.err) == (status, True)


def test_the_simulator_is_a_target(vpto, write):
    write("k.pto.py", KERNEL.replace("(row + 1) % file", "row"))
    assert vpto("build", "k.pto.py", "--target", "sim", "--no-cache", "-o", "out.npz").status == 0
    x, y = output().values()
    assert_same(y[:64], 2 * x[:64])


def test_a_scalar_that_is_left_out_is_stated_or_else_random_and_reported(run):
    assert ", with file = " in run().err
    done = run("--instance", '{"context_attrs": {"file_value": 0}}')
    assert (done.status, "zero-divisor" in done.err, "file = " in done.err) == (1, True, False)


def test_a_tile_that_is_left_out_meets_the_constraints(run):
    text = KERNEL.replace("T)])", "T)], constraints=[lambda y: y.shape[0] == 1])")
    assert run(*save(x=X, file=1), text=text).status == 0
    assert_same(output()["y"][:, :64], 2 * X[3:])


def test_one_kernel_is_chosen_from_a_file_of_several(run, vpto, write):
    second = KERNEL[KERNEL.index("@pto") : KERNEL.index("raise")].replace("shift", "other").replace("vadd", "vmul")
    write("k.py", KERNEL.replace("raise", second + "raise"))
    text = vpto("ir", "k.py").out
    assert "the module has shift, other" in run(text=text, name="k.pto").err
    assert run("--kernel", "other", text=text, name="k.pto", arg1=100).status == 1
    assert run("--kernel", "other", text=text, name="k.pto", arg1=16).status == 0
    assert_same(output()["arg2"][1, :64], output()["arg0"][0, :64] ** 2)


TILED = """\
import tilelang_dsl as pto

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)

@pto.inline_proc
def buffers():
    return (pto.Tile((1, 64), pto.f32, pto.MemorySpace.UB),)

@pto.vkernel(op="tiled", advanced=True)
def tiled(x: GM, n: pto.i32, y: GM):
    named = pto.Tile((1, 64), pto.f32, pto.MemorySpace.UB).as_ptr()
    unnamed = buffers()
    for tile in range(n // 64):
        pto.mte_gm_ub(pto.addptr(x, tile * 64), named, 0, 256, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mte_ub_gm(named, pto.addptr(y, pto.i32(pto.get_block_idx()) * n + tile * 64), 256, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)
"""


def test_a_run_says_what_it_missed_and_which_sizes_it_tried(run):
    done = run(text=TILED, n=5)
    assert done.status == 0
    assert "`y` was never written" in done.err
    assert "lines 14 to 17 never ran" in done.err
    done = run(text=TILED)
    assert (done.status, "never" in done.err, "passed with n = " in done.err) == (0, False, True)
    assert_same(output()["y"], output()["x"])


@pytest.mark.parametrize(("pointer", "tile"), [("named", "`named`"), ("unnamed[0].as_ptr()", "the tile of line 7")])
def test_messages_give_lines_of_the_file(run, pointer, tile):
    done = run(text=TILED.replace("named, 0, 256", f"{pointer}, 0, 256 + tile * 32"), n=128)
    assert f"of {tile}, which has 256 bytes (2nd iteration of the loop on line 13)" in done.err


def test_one_block_can_be_chosen(run):
    assert run("--blocks", "3", "--block", "1", "--threads", "1", text=TILED, x=X[0], n=64).status == 0
    assert_same(output()["y"], np.pad(X[0], (64, 0)))
    assert run("--block", "1", text=TILED).status == 2


def test_a_vector_parameter_is_rejected_by_name(run):
    done = run(text=VPTO.replace("%at: index", "%at: index, %v: !pto.vreg<64xf32>"), name="k.pto")
    assert (done.status, "`v` has type `!pto.vreg<64xf32>`" in done.err) == (2, True)


def test_the_kernels_output_is_printed(run):
    text = KERNEL.replace("        v = ", "        print(f'row {row} of {rows}')\n        v = ")
    assert run(text=text, x=X).out.splitlines() == [f"row {row} of 4" for row in range(4)]

"""`vpto-lsp run` on the user's own data: the `# vpto: run` comment, the comparison and `--print`."""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from vpto_lowering.simulator import pack_arrays

COMMENT = """\
# vpto: run {"input": "in.npz", "expected": "want.npz",
#            "scalars": {"rows": 2, "gain": 2}, "blocks": 2}
"""
KERNEL = """\
import tilelang_dsl as pto

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)

COMMENT@pto.vkernel(op="scale", advanced=True)
def scale(x: GM, rows: pto.i32, gain: pto.f32, y: GM):
    row = pto.Tile((1, 64), pto.f32, pto.MemorySpace.UB)
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for i in range(rows):
        start = (pto.i32(pto.get_block_idx()) * rows + pto.i32(i)) * 64
        pto.mte_gm_ub(pto.addptr(x, start), row.as_ptr(), 0, 256, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.vsts(pto.vmuls(pto.vlds(row[0, 0:]), gain, every), row[0, 0:], every)
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mte_ub_gm(row.as_ptr(), pto.addptr(y, start), 256, nburst=(1, 0, 0))
        pto.pipe_barrier(pto.PIPE.ALL)
"""
# It leaves its array as it is, so the comparison can be tried on any values.
KEEP = """\
import tilelang_dsl as pto

@pto.vkernel(op="keep")
def keep(y: pto.TensorView):
    pto.pipe_barrier(pto.PIPE.ALL)
"""
X = np.arange(256, dtype=np.float32).reshape(4, 64)
BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2


def changed(array, **values):
    """Return a copy in which, for example, `at_2_5=7` has set `[2, 5]`."""
    array = array.copy()
    for key, value in values.items():
        array[tuple(map(int, key.split("_")[1:]))] = value
    return array


@pytest.fixture
def run(vpto, write):
    def run(*options, text=KERNEL, comment=COMMENT, given=None, expected=None):
        write("sub/k.py", text.replace("COMMENT", comment))
        write("sub/in.npz", pack_arrays({"x": X} if given is None else given))
        write("sub/want.npz", pack_arrays({"y": 2 * X} if expected is None else expected))
        return vpto("run", "sub/k.py", *options)

    return run


@pytest.fixture
def compare(run):
    files = "--input", "sub/in.npz", "--expected", "sub/want.npz"
    return lambda actual, expected, *options: run(
        *files, *options, text=KEEP, given={"y": actual}, expected={"y": expected}
    )


def test_the_comment_names_the_data_and_a_pass_says_what_was_compared(run):
    done = run()
    assert done.status == 0
    assert done.err.splitlines()[0] == (
        "From the comment on line 5: input sub/in.npz, rows = 2, gain = 2, blocks 2, expected sub/want.npz."
    )
    assert done.err.splitlines()[-1] == (
        "Against sub/want.npz: `y` matches within rtol 1e-05 and atol 1e-05 (256 elements, largest error 0)."
    )
    assert "; `y` was not compared." in run(expected={"x": X}).err


def test_flags_override_the_comment_key_by_key(run, write):
    write("triple.npz", pack_arrays({"y": 3 * X}))
    assert run("--scalar", "gain=3").status == 1
    assert run("--scalar", "gain=3", "--expected", "triple.npz").status == 0
    assert run("--scalar", "gain=3", "--no-expected").status == 0
    assert run("--scalar", "gain=3", "--rtol", "0.5").status == 0
    assert run("--scalar", "rows=4", "--blocks", "1").status == 0
    assert run(given={"x": X, "gain": np.array(5.0)}).status == 0
    assert run("--expected", "sub/want.npz", comment=COMMENT.replace("want", "absent")).status == 0
    done = run("--no-run-comment", comment="# vpto: run {\n")
    assert (done.status, "with rows = " in done.err) == (0, True)


def test_the_comment_can_give_the_instance_and_the_seed(run):
    comment = '# vpto: run {"instance": {"dtypes": ["i16"], "context_attrs": {"y_shape": [3, 5]}}}\n'
    assert "y: int16 (3, 5)" in run(text=KEEP.replace("@", "COMMENT@"), comment=comment).out
    assert run(comment='# vpto: run {"seed": 3}\n').out == run("--seed", "3", comment="").out != run(comment="").out


def test_a_mismatch_is_reported_where_it_was_written_and_computed(run):
    done = run("-o", "out.npz", expected={"y": changed(2 * X, at_3_5=7, at_3_9=-100)})
    assert done.status == 1
    lines = [line for line in done.err.splitlines() if line.lstrip().startswith(("error", "note", "-->"))]
    where = "(block 1, 2nd iteration of the loop on line 11)"
    count = "2 of 256 elements differ by more than rtol 1e-05 and atol 1e-05; the largest error is 502, at `y[3, 9]`"
    assert lines == [
        f"error[wrong-output]: `y[3, 5]` is 394, expected 7 {where}. {count}",
        "  --> sub/k.py:17:9",
        f"note: its value was computed here {where}",
        "  --> sub/k.py:15:9",
    ]
    with np.load("out.npz") as written:
        assert (written["y"] == 2 * X).all()


def test_an_element_that_nothing_wrote(run):
    done = run("--scalar", "rows=1")
    assert done.status == 1
    assert "`y[2, 0]` is 0, expected 256, and nothing wrote it. 128 of 256 elements differ" in done.err
    assert "and block 0 did not write it" in run("--block", "0").err


def test_an_undefined_element_never_passes_even_if_its_diagnostic_is_silenced(run):
    text = KERNEL.replace("0, 256, nburst", "0, 128, nburst")
    text = text.replace("row[0, 0:], every)", "row[0, 0:], every)  # vpto: ignore[uninitialised-output]")
    done = run("--atol", "1e30", "--print", "y[0, 30:34]", text=text)
    assert (done.status, "uninitialised-output" in done.err.replace("ignore[uninitialised-output]", "")) == (1, False)
    assert "`y[0, 32]` is undefined, expected 64" in done.err
    assert "; 128 are undefined\n" in done.err
    assert done.out.splitlines()[1].split() == ["[0,", "30:34]", "60", "62", "?*", "?*"]


def test_a_run_that_stops_is_not_compared(run):
    done = run("--scalar", "rows=3")
    assert (done.status, "wrong-output" in done.err, "nothing was compared" in done.err) == (1, False, True)


def test_a_tile_is_compared_whole_or_in_its_valid_part(run):
    text = KEEP.replace("y: pto.TensorView", "x: pto.Tile, y: pto.Tile").replace(
        "pto.pipe_barrier(pto.PIPE.ALL)",
        "for row in range(x.valid_shape[0]):\n"
        "        pto.vsts(pto.vlds(x[row, 0:]), y[row, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))",
    )
    tile = {"shape": [4, 64], "valid_shape": [None, None]}
    keys = {"input": "in.npz", "expected": "want.npz", "instance": {"tiles": {"x": tile, "y": tile}}}
    options = {"text": text.replace("@", "COMMENT@"), "comment": f"# vpto: run {json.dumps(keys)}\n"}
    part = X[:2, :5]
    assert "(10 elements" in run(**options, given={"x": part}, expected={"y": part}).err
    assert (
        "`y[1, 4]` is 68, expected 1 " in run(**options, given={"x": part}, expected={"y": changed(part, at_1_4=1)}).err
    )
    assert run(**options, given={"x": X[:2]}, expected={"y": np.pad(X[:2], ((0, 2), (0, 0)))}).status == 0


@pytest.mark.parametrize(
    ("actual", "expected", "options", "message"),
    [
        (np.int32([1, 2]), [1, 2], (), "`y` matches exactly (2 elements)"),
        (np.int32([1, 10**9]), [1, 10**9 + 1], (), "`y[1]` is 1000000000, expected 1000000001"),
        (np.int8([1, -128]), np.int8([2, 127]), ("--atol", "1"), "`y[1]` is -128, expected 127"),
        (np.int64([2**62]), [2**62 + 1], (), "1 of 1 element differs; the largest error is 1\n"),
        (np.uint64([2**64 - 1]), [-1], (), "`y[0]` is 18446744073709551615, expected -1"),
        (np.int32([1]), [1.5], (), "`y[0]` is 1, expected 1.5"),
        (np.float32([0.1, np.nan, np.inf, -0.0]), [0.1, np.nan, np.inf, 0], (), "`y` matches within"),
        (np.float32([0.1]), [0.1], ("--rtol", "0", "--atol", "0"), "the largest error is 1.49012e-09"),
        (np.float32([np.nan]), [1], ("--atol", "1e30"), "`y[0]` is nan, expected 1"),
        (np.float32([1]), [np.nan], ("--atol", "1e30"), "`y[0]` is 1, expected nan"),
        (np.float32([3e38]), [np.inf], (), "`y[0]` is 3e+38, expected inf"),
        (np.float32([-np.inf]), [np.inf], (), "`y[0]` is -inf, expected inf"),
        (np.float32([1.001]), [1], (), "`y[0]` is 1.001, expected 1"),
        (np.float16([0.1, 0.1, 1e-4]), [0.1, 0.1, 0], (), "`y` matches within rtol 0.002 and atol 0.0002"),
        (np.float32([0, 0]), [1e-7, 2e-7], (), "`y[0]` is 0, expected 1e-07"),
        (np.float32([-1e30, -1e30, 1]), [-1e30, -1e30, 2], (), "`y[2]` is 1, expected 2"),
        (np.float16([0]), [1e-9], (), "`y` matches within rtol 0.002 and atol 6e-08"),
        (np.float16([1.001]), [1], (), "`y` matches within rtol 0.002"),
        (np.array([1.5, 3.01], BF16), np.array([1.5, 3], BF16), (), "`y` matches within rtol 0.016"),
        (np.array([1.5, 3.5], BF16), np.float32([1.5, 3]), (), "`y[1]` is 3.5, expected 3"),
        (np.array([1.5], BF16), np.array([1.5], BF16).view("i2"), (), "int16, which cannot be compared with `bf16`"),
        (np.float32([1]), np.array(["1"]), (), "which cannot be compared with `f32`"),
        (np.float32([[1, 2]]), np.array([1, 2], ">f4"), (), "`y` matches"),
        (X, np.asfortranarray(X), (), "`y` matches"),
    ],
)
def test_what_matches(compare, actual, expected, options, message):
    done = compare(actual, np.asarray(expected), *options)
    assert message in done.err
    assert done.status == (0 if "matches" in message else 2 if "cannot" in message else 1)


@pytest.mark.parametrize(("dtype", "name"), [(E4M3, "f8e4m3"), (E5M2, "f8e5m2")])
def test_fp8_is_compared_and_printed_as_numbers(compare, dtype, name):
    options = "--instance", json.dumps({"dtypes": [name]}), "--print", "y"
    done = compare(np.array([1.5, -4], dtype), np.array([1.5, 4], dtype), *options)
    assert "`y[1]` is -4, expected 4" in done.err
    assert done.out.splitlines()[1].split() == ["[0:2]", "1.5", "-4*"]


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ((), {"expected": {"yy": X}}, "want.npz: the kernel has no array `yy`; did you mean `y`?"),
        ((), {"expected": {"gain": np.array(2)}}, "want.npz: the kernel has no array `gain`; it has x, y"),
        ((), {"expected": {}}, "want.npz has no arrays to compare"),
        ((), {"expected": {"y": X[:3]}}, "want.npz: `y` has the shape (3, 64), but the kernel's has (4, 64); to set"),
        ((), {"given": {"x": X, "y": X}, "expected": {"y": X.T}}, "the shape (64, 4), but the kernel's has (4, 64)\n"),
        ((), {"comment": COMMENT.replace("in.npz", "none.npz")}, "none.npz does not exist"),
        (("--scalar", "gian=1"), {}, "`scale` has no parameter `gian`; did you mean `gain`?"),
        (("--scalar", "x=1"), {}, "`x` is not a scalar"),
        (("--scalar", "rows=1.5"), {}, "`rows`: expected one integer"),
        (("--expected", "none.npz"), {}, "cannot read none.npz"),
        (("--rtol", "1"), {"comment": ""}, "--rtol and --atol need --expected"),
        (("-o", "sub/want.npz"), {}, "would overwrite the expected arrays"),
        (("--print", "z"), {}, "--print: the kernel has no array `z`"),
        (("--print", "y[4]"), {}, "--print: an index is out of bounds for `y`, of shape (4, 64)"),
        (("--print", "y[0, 0, 0]"), {}, "--print: too many indices"),
        (("--print", "y[::0]"), {}, "--print: the step of `::0` is zero"),
        (("--print", "y[open('f', 'w')]"), {}, "--print: expected an integer or a range"),
        (("--print", "y[0"), {}, "--print: expected a name or a slice"),
    ],
)
def test_bad_input_gives_one_message(run, options, files, message):
    done = run(*options, **files)
    assert (done.status, done.out, done.err.count("vpto-lsp: ")) == (2, "", 1)
    assert message in done.err


def test_an_invalid_comment_stops_the_run(run):
    done = run(comment='# vpto: run {"output": "made.npz"}  # vpto: ignore[invalid-run-comment]\n')
    assert (done.status, done.out) == (1, "")
    assert "error[invalid-run-comment]: there is no key `output`" in done.err
    assert not list(Path().rglob("made.npz"))


def test_print_marks_mismatches(run):
    done = run("--print", "y[2, 0:4]", "--print", "x[::-2, -1]", expected={"y": changed(2 * X, at_2_1=0.5)})
    assert done.out == (
        "y[2, 0:4]: f32 (4,), 1 mismatched (*)\n"
        "[2, 0:4] 256  258* 260  262\n"
        "expected      0.5\n"
        "x[3:0:-2, 63]: f32 (2,)\n"
        "[3:0:-2, 63] 255  127\n"
    )


@pytest.mark.parametrize("index", ["", "[1]", "[-1, 2, 3]", "[..., 5]", "[:, ::-1, 3:90:7]", "[0, 2:2]", "[::-1, 1,]"])
def test_print_agrees_with_numpy_and_each_line_names_its_elements(compare, index):
    y = np.arange(2 * 3 * 100, dtype=np.int32).reshape(2, 3, 100)
    _, *lines = compare(y, y, "--print", f"y{index}").out.splitlines()
    rows = [(label + "]", list(map(int, text.split()))) for label, text in (line.split("]") for line in lines)]
    assert [value for _, values in rows for value in values] == eval(f"y{index}").ravel().tolist()
    assert all(eval(f"y{label}", {"y": y}).ravel().tolist() == values for label, values in rows)
    assert all(len(line) <= 120 for line in lines)
    assert len({len(line) - 5 * len(values) for line, (_, values) in zip(lines, rows, strict=True)}) <= 1


def test_a_run_on_numpys_own_types_does_not_wait_for_ml_dtypes(compare):
    assert compare(np.int32([1]), np.int32([2])).status == 1
    arguments = ["run", "sub/k.py", "--input", "sub/in.npz", "--expected", "sub/want.npz", "--print", "y"]
    program = f"import sys; from vpto_lsp.cli import main; print(main({arguments}), 'ml_dtypes' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("1 False\n")


def test_a_file_of_vpto_is_compared_too(run, vpto, write):
    run()
    write("k.pto", vpto("ir", "sub/k.py").out)
    np.savez("in.npz", arg0=X)
    np.savez("want.npz", arg3=changed(2 * X, at_1_0=0))
    scalars = "--scalar", "arg1=4", "--scalar", "arg2=2"
    done = vpto("run", "k.pto", "--input", "in.npz", "--expected", "want.npz", *scalars)
    assert (done.status, "`arg3[1, 0]` is 128, expected 0 (2nd iteration" in done.err) == (1, True)


def test_the_rest_of_a_tile_does_not_widen_the_tolerance_of_its_valid_part(run):
    tile = {"shape": [4, 64], "valid_shape": [2, 5]}
    keys = {"input": "in.npz", "expected": "want.npz", "instance": {"tiles": {"y": tile}}}
    text = KEEP.replace("TensorView", "Tile").replace("@", f"# vpto: run {json.dumps(keys)}\n@")
    given = np.ones((4, 64), np.float32)
    given[:2, :5] = 1e-8
    for factor, status in ((1, 0), (50, 1)):
        assert run(text=text, given={"y": given}, expected={"y": factor * given[:2, :5]}).status == status


def test_a_pass_counts_the_elements_of_an_omitted_output_that_were_not_written(run):
    done = run(expected={"y": np.pad(2 * X, ((0, 1), (0, 0)))})
    assert (done.status, done.err.endswith("but the kernel did not write 64 of them.\n")) == (0, True)

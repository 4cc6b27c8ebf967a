"""`vpto-lsp run` on the output of ptoas, and through ptoas."""

import numpy as np
import pytest

from ptoas_llvm import PROGRAMS, with_each_ptoas
from vpto_lowering.simulator import Options, run_module
from vpto_text import assert_same, noise

# A fake ptoas with this behaviour prints its input.
UNCHANGED = "open(output, 'w').close()"
KERNEL = """\
import tilelang_dsl as pto

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)

@pto.vkernel(op="spread", advanced=True)
def spread(x: GM, y: GM, size: pto.i64):
    staged = pto.Tile([6, 8], pto.f32, pto.MemorySpace.UB)
    pto.{load}
    pto.pipe_barrier(pto.PIPE.ALL)
    pto.set_loop_size_ubtoout(2, 3)
    pto.set_loop1_stride_ubtoout(32, 96)
    pto.set_loop2_stride_ubtoout(64, 32)
    pto.copy_ubuf_to_gm(src=staged.as_ptr(), dst=y, n_burst=1, len_burst=32, gm_stride=0, ub_stride=0)
"""
COPY = "copy_gm_to_ubuf(src=x, dst=staged.as_ptr(), n_burst=1, len_burst=size, gm_stride=0, ub_stride=0)"
EXPANDED = "mte_gm_ub(x, staged.as_ptr(), 0, size, nburst=(1, 0, 0))"
X = noise(np.float32, 3, 2, 8)


def ptoas_module(**bodies):
    parameters = "%x: !pto.ptr<f32, ub>, %y: !pto.ptr<f32, gm>"
    children = "".join(
        f"""module attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}} {{
            func.func @k({parameters}) attributes {{pto.kernel}} {{
                {" ".join(f"%c{number} = arith.constant {number} : i64" for number in (0, 1, 2, 3, 32, 64, 96))}
                {body}
                return
        }} }}"""
        for kind, body in bodies.items()
    )
    return f'module attributes {{pto.backend = "vpto"}} {{ {children} }}'


# As the hardware reads ptoas's words: the outer count comes first, and so does the stride in GM.
OUTPUT = ptoas_module(
    vector="""pto.set_loop_size_ubtoout %c3, %c2 : i64, i64
    pto.set_loop1_stride_ubtoout %c96, %c32 : i64, i64
    pto.set_loop2_stride_ubtoout %c32, %c64 : i64, i64
    pto.copy_ubuf_to_gm %x, %y, %c0, %c1, %c32, %c0, %c0, %c0
        : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64"""
)


@pytest.fixture
def run(vpto, write):
    def run(name, text, *options, **arrays):
        write(name, text)
        np.savez("in.npz", **{"x": X, "y": np.zeros((2, 3, 8), np.float32)} | arrays)
        return vpto("run", name, "--input", "in.npz", "-o", "out.npz", *options)

    return run


def assert_transposed(result):
    assert result.status == 0, result.err
    assert_same(np.load("out.npz")["y"], X.transpose(1, 0, 2))


def test_the_output_of_ptoas_is_recognised(run):
    assert_transposed(run("k.pto", OUTPUT))


def test_an_option_says_who_printed_a_text_without_the_mark(run):
    unmarked = OUTPUT.replace('pto.backend = "vpto"', "")
    assert run("k.pto", unmarked).status == 1
    assert_transposed(run("k.pto", unmarked, "--from-ptoas", "0.60"))
    assert run("k.pto", OUTPUT, "--from-ptoas", "none").status == 1


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("k.py", KERNEL.format(load=COPY), ["--from-ptoas", "0.60"]),
        ("k.pto", OUTPUT, ["--from-ptoas", "new"]),
        ("k.pto", OUTPUT, ["--via-ptoas"]),
    ],
    ids=["source", "version", "twice"],
)
def test_an_option_that_does_not_fit_the_file_is_rejected(run, name, text, options):
    result = run(name, text, *options)
    assert result.status == 2
    assert "ptoas" in result.err


def test_a_signal_needs_the_version(run):
    text = ptoas_module(cube="pto.sync.set <PIPE_FIX>, 1", vector="pto.sync.wait <PIPE_V>, 1")
    result = run("k.pto", text)
    assert result.status == 2
    assert "--from-ptoas" in result.err
    # Only the cross-core instruction reaches both vector cores.
    assert run("k.pto", text, "--from-ptoas", "0.60").status == 0
    assert "endless-wait" in run("k.pto", text, "--from-ptoas", "0.49").err


@pytest.mark.parametrize("mode", ["", "{ffts_mode = 0 : i32}"])
def test_a_cross_core_signal_orders_the_cores_of_its_mode(mode):
    store = """%at = arith.constant 0 : index
        %one = arith.constant 1.0 : f32
        pto.store_scalar %one, %y[%at] : !pto.ptr<f32, gm>, f32"""
    signal, wait = f"pto.sync.set <PIPE_MTE3>, 1 {mode}", "pto.sync.wait <PIPE_MTE2>, 1"
    text = ptoas_module(cube=f"{wait} pto.barrier <PIPE_ALL> {store}", vector=signal)
    run = run_module(text, {"x": X, "y": np.zeros(1, np.float32)}, Options(from_ptoas="0.60"))
    assert run["y"][0] == (0 if mode else 1)
    # In mode 0 the cube core waits for the cube cores, none of which signals.
    assert [each.code for each in run.diagnostics] == (["endless-wait"] if mode else [])


def test_a_run_through_ptoas_reads_the_exported_operands_as_the_hardware_does(run, use):
    ptoas = use(UNCHANGED, version="0.60")
    assert_transposed(run("k.py", KERNEL.format(load=COPY), "--via-ptoas", size=192))
    assert all("--emit-vpto" in call["arguments"] for call in ptoas.calls)


def test_it_is_the_output_that_runs(run, use):
    use(f"{UNCHANGED}; text = text.replace('constant 96 :', 'constant 0 :')", version="0.60")
    assert run("k.py", KERNEL.format(load=COPY), "--via-ptoas", size=192).status == 0
    assert not np.load("out.npz")["y"][1].any()


def assert_overrun_is_located(result):
    assert result.status == 1
    assert "k.py:8:" in result.err
    assert "out-of-bounds-access" in result.err


def test_diagnostics_keep_their_lines_and_tiles_their_bounds(run, use):
    use(UNCHANGED, version="0.60")
    assert_overrun_is_located(run("k.py", KERNEL.format(load=COPY), "--via-ptoas", size=224, x=noise(np.float32, 64)))


@with_each_ptoas
def test_so_they_do_with_the_real_ptoas(run, profile):
    kernel, options = KERNEL.format(load=EXPANDED), ("--via-ptoas", "--ptoas", PROGRAMS[profile])
    assert_transposed(run("k.py", kernel, *options, size=192))
    assert_overrun_is_located(run("k.py", kernel, *options, size=224, x=noise(np.float32, 64)))


def test_an_error_of_ptoas_is_on_its_line(run, use):
    use("report('copy_ubuf_to_gm'); sys.exit(1)", version="0.60")
    result = run("k.py", KERNEL.format(load=COPY), "--via-ptoas", size=192)
    assert result.status == 1
    assert "k.py:13:" in result.err
    assert "objects to copy_ubuf_to_gm" in result.err


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        (None, "cannot run ptoas"),
        ("", "cannot run the output of ptoas 0.60"),
        (f"{UNCHANGED}; text = text.replace('pto.barrier', 'pto.novelty')", "`pto.novelty` is not simulated"),
        (f"{UNCHANGED}; text = 'module {{}}'", "cannot run the output of ptoas 0.60"),
    ],
)
def test_one_message_says_why_ptoas_cannot_be_used(run, use, behaviour, words):
    program = "./missing" if behaviour is None else use(behaviour, version="0.60").path
    result = run("k.py", KERNEL.format(load=COPY), "--via-ptoas", "--ptoas", program, size=192)
    assert result.status == 2
    assert words in result.err
    assert len(result.err.splitlines()) == 1

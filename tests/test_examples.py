"""Each example is checked, simulated against NumPy, and built."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import tilelang_dsl as pto
from markers import diagnostics_in
from ptoas_llvm import PROGRAMS, with_each_ptoas
from vpto_lsp.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
# Less than one vector, a whole number of vectors, and several with a remainder.
WIDTHS = [8, 128, 200]


def example(file, name):
    return runpy.run_path(str(EXAMPLES / file))[name]


def noise(*shape, dtype=np.float32, seed=0):
    return (np.random.default_rng(seed).standard_normal(shape) * 4).astype(dtype)


def simulate(kernel, **arguments):
    run = kernel.simulate(**arguments)
    assert not run.diagnostics
    return run


def test_all_are_clean(capsys):
    assert main(["check", str(EXAMPLES), "--strict", "--format", "json"]) == 0
    assert capsys.readouterr().out.strip() == "[]"


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("width", [16, 128, 208])
def test_tail_loop(dtype, width):
    x = noise(3, width, dtype=dtype)
    run = simulate(example("tail_loop.py", "affine"), x=x, gain=1.5, offset=-2.0, y=np.zeros_like(x))
    np.testing.assert_array_equal(run["y"], x * dtype(1.5) - dtype(2))


@pytest.mark.parametrize("width", WIDTHS)
def test_softmax(width):
    x = noise(3, width) + np.float32([[0], [500], [-500]])
    powers = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True))
    run = simulate(example("softmax.py", "softmax"), x=x, y=np.zeros_like(x))
    np.testing.assert_allclose(run["y"], powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("width", WIDTHS)
def test_layer_norm(width):
    x, weight, bias = noise(3, width) + 100, noise(1, width, seed=1), noise(1, width, seed=2)
    exact = x.astype(np.float64)
    normal = (exact - exact.mean(axis=1, keepdims=True)) / np.sqrt(exact.var(axis=1, keepdims=True) + 1e-5)
    run = simulate(example("layer_norm.py", "layer_norm"), x=x, weight=weight, bias=bias, y=np.zeros_like(x))
    np.testing.assert_allclose(run["y"], normal * weight + bias, atol=1e-4)


def test_lanes_outside_the_valid_shape_are_ignored():
    tile = pto.TileSpecialization((4, 128), pto.MemorySpace.UB, valid_shape=(None, None))
    x = noise(3, 70)
    run = simulate(example("softmax.py", "softmax").specialize(x=tile, y=tile), x=x, y=np.zeros_like(x))
    np.testing.assert_allclose(run["y"], np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("length", [0, 5, 2048, 2049, 3 * 2048, 9001])
def test_double_buffer(length):
    source = noise(10000)
    run = simulate(example("double_buffer.py", "copy"), source=source, target=np.zeros_like(source), length=length)
    np.testing.assert_array_equal(run["target"], np.where(np.arange(10000) < length, source, 0))


# A model's size; ragged rows; the longest row; and an idle block.
@pytest.mark.parametrize(("rows", "columns", "blocks"), [(256, 4096, 8), (11, 333, 2), (3, 16384, 1), (1, 1, 2)])
def test_rmsnorm(rows, columns, blocks):
    x, weight = noise(rows, columns, dtype=np.float16), noise(columns, dtype=np.float16, seed=1)
    arrays = {"x": x, "weight": weight, "y": np.zeros(x.shape, np.int8)}
    kernel = example("rmsnorm.py", "rmsnorm")
    run = simulate(kernel, **arrays, rows=rows, columns=columns, epsilon=0.25, scale=0.0625, blocks=blocks)
    exact = x / np.sqrt(np.square(x, dtype=np.float64).mean(1, keepdims=True) + 0.25) * weight / 0.0625
    # Each result is the nearest integer, but for f32's error at a tie.
    np.testing.assert_allclose(run["y"], exact.clip(-128, 127), rtol=0, atol=0.5001)


def test_matmul():
    a, b = noise(32, 256, dtype=np.float16), noise(256, 48, dtype=np.float16, seed=1)
    run = simulate(example("matmul.py", "matmul"), a=a, b=b, c=np.zeros((32, 48), np.float32))
    np.testing.assert_allclose(run["c"], a.astype(np.float64) @ b, atol=1e-3)


# Whole tiles; ragged tiles that two blocks take turns at; a last tile of one row and column; and idle blocks.
@pytest.mark.parametrize(
    ("m", "n", "k", "blocks"), [(512, 512, 256, 4), (600, 333, 131, 2), (257, 257, 65, 3), (1, 7, 1, 2)]
)
def test_gemm(m, n, k, blocks):
    a, b, bias = noise(m, k, dtype=np.float16), noise(k, n, dtype=np.float16, seed=1), noise(n, seed=2)
    arrays = {"a": a, "b": b, "bias": bias, "c": np.zeros((m, n), np.float16)}
    run = example("gemm.py", "gemm").simulate(**arrays, m=m, n=n, k=k, blocks=blocks)
    assert not run.diagnostics
    np.testing.assert_allclose(run["c"], np.maximum(a.astype(np.float64) @ b + bias, 0), rtol=1e-3, atol=1e-3)


def assert_attention_matches(heads, queries, keys, **options):
    lengths = (queries, keys, keys)
    q, k, v = (noise(heads, length, 128, dtype=np.float16, seed=seed) / 2 for seed, length in enumerate(lengths))
    arguments = {"q": q, "k": k, "v": v, "out": np.zeros_like(q), "heads": heads, "queries": queries, "keys": keys}
    run = example("attention.py", "attention").simulate(**arguments, **options)
    assert not run.diagnostics
    weights = np.exp(q.astype(np.float64) @ k.astype(np.float64).transpose(0, 2, 1) / np.sqrt(128))
    np.testing.assert_allclose(run["out"], weights / weights.sum(2, keepdims=True) @ v, rtol=1e-3, atol=3e-3)


# Whole tiles; ragged tiles that two blocks take turns at; no rows for the second vector core; and an idle block.
@pytest.mark.parametrize(
    ("heads", "queries", "keys", "blocks"), [(2, 512, 1024, 4), (2, 333, 300, 2), (1, 130, 513, 1), (1, 1, 1, 2)]
)
def test_attention(heads, queries, keys, blocks):
    assert_attention_matches(heads, queries, keys, blocks=blocks)


@with_each_ptoas
def test_attention_through_ptoas(profile):
    assert_attention_matches(2, 200, 300, blocks=2, via_ptoas=True, ptoas=PROGRAMS[profile])


def test_removing_any_signal_from_attention_is_reported_at_its_other_end():
    lines = (EXAMPLES / "attention.py").read_text().splitlines()
    pattern = re.compile(r"pto\.(set|wait)_intra_\w+\(PIPE\.\w+, (\w+)")
    signals = {at: match.groups() for at, line in enumerate(lines) if (match := pattern.search(line))}
    assert len(signals) == 9
    for removed, (kind, name) in signals.items():
        text = "\n".join(re.sub(r"\S.*", "pass", line) if at == removed else line for at, line in enumerate(lines))
        found = {(each.code, signals.get(each.location.range.start.line)) for each in diagnostics_in(text)}
        if kind == "set":
            assert found == {("unset-signal", ("wait", name))}, lines[removed]
        else:
            # Without the wait, the access that it guarded races too.
            assert found == {("unawaited-signal", ("set", name)), ("core-hazard", None)}, lines[removed]


@pytest.mark.parametrize(("dtype", "element"), [(np.float32, pto.f32), (np.float16, pto.f16), (np.int32, pto.i32)])
@pytest.mark.parametrize(
    ("op", "reference"), [("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("max", np.maximum)]
)
def test_elementwise(op, reference, dtype, element):
    registry = pto.KernelRegistry((example("elementwise.py", "elementwise"),))
    kernel = pto.select_kernel("a5", f"example.{op}", (element,) * 3, registry=registry)
    a, b = noise(2, 208, dtype=dtype), noise(2, 208, dtype=dtype, seed=1)
    np.testing.assert_array_equal(simulate(kernel, a=a, b=b, out=np.zeros_like(a))["out"], reference(a, b))


@with_each_ptoas
@pytest.mark.parametrize(("emit", "mark"), [("llvm", "llvm.hivm."), ("vpto", "func.func")])
def test_all_build_with_the_real_ptoas(tmp_path, profile, emit, mark):
    options = "--emit", emit, "--ptoas", PROGRAMS[profile], "--no-cache", "-o", str(tmp_path)
    assert main(["build", str(EXAMPLES), *options]) == 0
    assert {folder.name for folder in tmp_path.iterdir()} == {file.stem for file in EXAMPLES.glob("*.py")}
    assert len(list((tmp_path / "elementwise").iterdir())) == 12
    assert all(mark in file.read_text() for file in tmp_path.glob("*/*"))

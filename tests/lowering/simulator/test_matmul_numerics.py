"""The arithmetic of one matmul: its number formats, its order of summation, and which results are undefined."""

import os
import subprocess
import sys

import numpy as np
import pytest

from vpto_text import BF16, F8E5M2, In, assert_same, codes, i64s, noise, run_text

f32, f16, i32 = np.float32, np.float16, np.int32
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def in_strips(matrix, columns):
    """Return the fractal layout of a matrix, with strips that have this many columns."""
    padded = np.pad(matrix, [(0, -extent % unit) for extent, unit in zip(matrix.shape, (16, columns), strict=True)])
    return padded.reshape(len(padded), -1, columns).swapaxes(0, 1).copy()


def from_strips(strips, m, n):
    return strips.swapaxes(0, 1).reshape(strips.shape[1], -1)[:m, :n]


def multiply(left, right, old, op="mad_acc", before="", element=None, k=None, options=None, **more):
    """Add `left @ right.T` to `old`, and return the run and the result."""
    (m, n), columns = old.shape, 32 // left.itemsize
    body = f"{before} pto.{op} %a, %b, %c, #{m}, #{n}, #{k or left.shape[1]} disable_gemv : $a, $b, $c, {i64s(3)}"
    operands = {"a": In(in_strips(left, columns), "l0a", element), "b": In(in_strips(right, columns), "l0b", element)}
    run = run_text(body, options, **operands, c=In(in_strips(old, 16), "l0c"), **more)
    return run, from_strips(run["c"], m, n)


@pytest.mark.parametrize("dtype", [f16, BF16, f32, F8E5M2])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (6, 8, 16), (7, 9, 33), (50, 41, 150)])
def test_products_are_summed_in_order_and_rounded_once(m, n, k, dtype):
    left, right, old = noise(dtype, m, k), noise(dtype, n, k, seed=1), noise(f32, m, n, seed=2)
    if dtype in (f32, BF16) and k > 1:
        # These two products cancel, and take with them the low bits of whatever was summed before them.
        left[:, k // 2], left[:, k // 2 + 1], right[:, k // 2 : k // 2 + 2] = 2.0**45, -(2.0**45), 1
    products = left.astype(np.float64)[:, None] * right.astype(np.float64)
    run, result = multiply(left, right, old)
    assert not run.diagnostics
    assert_same(result, (products.cumsum(-1)[..., -1] + old).astype(f32))


def test_the_sums_are_the_same_without_avx2():
    here = f"{__file__}::{test_products_are_summed_in_order_and_rounded_once.__name__}"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", here]
    subprocess.run(command, env=os.environ | {"VPTO_SIMULATOR_BASELINE": "1"}, check=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_an_integer_accumulator_wraps(dtype):
    left, right, old = noise(dtype, 9, 70), noise(dtype, 20, 70, seed=1), np.full((9, 20), 2**31 - 1, i32)
    assert_same(multiply(left, right, old)[1], (left.astype(np.int64) @ right.astype(np.int64).T + old).astype(i32))


def test_pairs_of_four_bit_floats():
    left, right = (noise(np.uint8, 16, 32, seed=seed) for seed in (0, 1))
    element = "!pto.f4E2M1x2"
    scales = f"""pto.mte_l1_l0a_mx %s, %a, #16, #64, #0, #0 : $s, $a, {i64s(4)}
        pto.mte_l1_l0b_mx %s, %b, #64, #16, #0, #0 : $s, $b, {i64s(4)} {BARRIER}"""
    # Each row's first group is scaled by 1, and its second by 2. The last half of a byte is outside K.
    powers = In(np.tile(np.uint8([127, 128]), 16), "l1", element)
    run, result = multiply(left, right, np.zeros((16, 16), f32), "mad_mx", scales, element, k=63, s=powers)

    def decoded(pairs):
        nibbles = np.stack([pairs & 15, pairs >> 4], -1).reshape(16, 64)
        return (np.concatenate([E2M1, -E2M1])[nibbles] * np.repeat([1, 2], 32))[:, :63]

    assert not run.diagnostics
    assert_same(result, (decoded(left) @ decoded(right).T).astype(f32))


@pytest.mark.parametrize(("side", "rows", "columns"), [("a", 16, 32), ("b", 32, 16)])
def test_an_undefined_row_of_an_operand_reaches_only_its_own_results(side, rows, columns):
    types = {name: f"!pto.ptr<{'f32' if name == 'c' else 'f16'}, l0{name}>" for name in "abc"}
    # The operand's last fractal, with rows 16 to 31 of the second strip, is never written.
    loads = [
        f"pto.load_cbuf_to_c{name} %x, %{name}, #0, #0, #{4 - (name == side)}, #1, #4, #4"
        f" : $x, {types[name]}, {i64s(6)}"
        for name in "ab"
    ]

    def reported(m, n):
        body = f"""{" ".join(f"%{name} = pto.castptr #0 : i64 -> {type_}" for name, type_ in types.items())}
            {" ".join(loads)} {BARRIER}
            pto.mad %a, %b, %c, #32, #32, #32 : {", ".join(types.values())}, {i64s(3)} {BARRIER}
            pto.mte_l0c_gm %c, %y, #{m}, #{n}, #32, #32, #0, #0, nz2nd : {types["c"]}, $y, {i64s(6)}"""
        return codes(run_text(body, x=In(np.ones(1024, f16), "l1"), y=In(np.zeros(1024, f32), "gm")))

    assert reported(rows, columns) == []
    assert reported(17, 17) == [("uninitialised-output", 3)]


def test_the_products_count_against_the_step_limit():
    ones, zeros = np.ones((256, 1024), f16), np.zeros((256, 256), f32)
    assert not multiply(ones, ones, zeros, options={"step_limit": 16000})[0].diagnostics
    # Moving the bytes alone would take fewer steps than this.
    assert codes(multiply(ones, ones, zeros, options={"step_limit": 8000})[0]) == [("step-limit", 1)]

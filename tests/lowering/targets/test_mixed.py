"""A mixed kernel is one launchable kernel for both versions of ptoas, and runs on the simulator."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from kernels import analysed, kernel_text
from ptoas_llvm import intrinsic_calls, to_llvm, with_each_ptoas
from vpto_lowering.targets import A5
from vpto_lowering.targets.program import prepare

ATTENTION = Path(__file__).parents[2] / "native" / "passes" / "pipelines" / "attention.py"
# Each core counts, and the sections alternate in a loop and come again after it.
INTERLEAVED = kernel_text(
    """
    tile = pto.Tile([1, 64], pto.i32, UB)
    for step in range(n):
        with pto.section("cube"):
            pto.set_intra_block(pto.PIPE.FIX, 1)
            pto.set_intra_block(pto.PIPE.FIX, 17)
        with pto.section("vector"):
            pto.wait_intra_core(pto.PIPE.V, 1)
            pto.vsts(pto.vbr(pto.i32(step)), tile[0, 0:], pto.make_mask(pto.i32, pto.PAT.ALL))
    with pto.section("vector"):
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mte_ub_gm(tile.as_ptr(), pto.addptr(out, int(pto.get_subblock_idx()) * 64), 256, nburst=(1, 0, 0))
    """,
    "out: pto.ptr(pto.i32, GM), n: pto.i32",
    "mkernel",
)


def halves(text, profile):
    """The intrinsics that each function of the LLVM IR calls, and the kernel's signature."""
    kernel = analysed(text)
    prepared = prepare(kernel, A5)
    assert not prepared.diagnostics
    functions = re.findall(r"(?ms)^define [^@]*@(\w+)(.*?)^\}", to_llvm(prepared.printed.text, profile))
    return {name: " ".join(intrinsic_calls(body)) for name, body in functions}, prepared.signature


@with_each_ptoas
def test_attention_compiles_to_a_cube_half_and_a_vector_half(profile):
    found, signature = halves(ATTENTION.read_text(), profile)
    assert set(found) == {"attention_mix_aic", "attention_mix_aiv"}
    assert [("MAD" in calls, "vexp" in calls) for _, calls in sorted(found.items())] == [(True, False), (False, True)]
    assert (signature.symbol, signature.launch_error) == ("attention", None)


@with_each_ptoas
def test_several_sections_of_one_unit_compile(profile):
    found, _ = halves(INTERLEAVED, profile)
    assert re.findall(r"(SET|WAIT)\.INTRA", found["kernel_mix_aic"]) == ["SET", "SET"]
    assert re.findall(r"(SET|WAIT)\.INTRA", found["kernel_mix_aiv"]) == ["WAIT"]


def test_several_sections_of_one_unit_run_in_order(tmp_path):
    (tmp_path / "kernel.py").write_text(INTERLEAVED)
    out = np.zeros(128, np.int32)
    run = runpy.run_path(str(tmp_path / "kernel.py"))["kernel"].simulate(out=out, n=5)
    assert not run.diagnostics
    assert out.tolist() == [4] * 128


@pytest.mark.parametrize("blocks", [1, 2])
def test_attention_matches_numpy(blocks):
    random = np.random.default_rng(0)
    q, k, v = (random.normal(0, 0.5, (rows, 64)).astype(np.float16) for rows in (96, 320, 320))
    out = np.zeros((96, 64), np.float32)
    attention = runpy.run_path(str(ATTENTION))["attention"]
    run = attention.simulate(q=q, k=k, v=v, out=out, queries=96, keys=320, blocks=blocks)
    assert not run.diagnostics
    weights = np.exp(q.astype(np.float64) @ k.astype(np.float64).T)
    np.testing.assert_allclose(out, weights / weights.sum(1, keepdims=True) @ v, atol=1e-3)

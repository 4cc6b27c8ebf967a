"""Mutation tests: remove a flag pair or a barrier, and compare `check` and its fixes with the simulator."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from markers import diagnostics_in

ROOT = Path(__file__).parents[3]
PIPELINES = Path(__file__).with_name("pipelines")
tool = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "missing_sync.py")))


def apply(fix, text):
    lines = text.split("\n")
    for (_, (start, end)), new in fix.edits:
        assert start == end
        lines[start.line] = lines[start.line][: start.column] + new + lines[start.line][start.column :]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("path", "arguments", "races"),
    [
        (ROOT / "examples" / "double_buffer.py", {"length": 9001}, 2),
        (ROOT / "examples" / "matmul.py", {}, 5),
        (PIPELINES / "prefetch.py", {"rows": 5, "width": 100}, 7),
        (PIPELINES / "row_sums.py", {"rows": 2, "width": 300}, 5),
        (PIPELINES / "batched_matmul.py", {"batches": 2, "depth": 48}, 6),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_each_race_is_found_and_its_fixes_restore_the_results(path, arguments, races):
    original = tool.check_and_run(path, path.read_text(), arguments)
    assert (original.diagnostics, original.races) == ([], False)
    racing = 0
    for lines, text in tool.mutants(original.text):
        result = tool.check_and_run(path, text, arguments)
        assert bool(result.hazards) == result.races, lines
        racing += result.races
        if not result.races:
            continue
        # Each fix must remove its own warning, and add none.
        while remaining := result.hazards:
            (fix,) = remaining[0].fixes
            result = tool.check_and_run(path, apply(fix, result.text), arguments)
            assert len(result.diagnostics) < len(remaining), result.text
        assert not result.races, result.text
        for name, array in original.runs[0].arrays.items():
            np.testing.assert_array_equal(result.runs[0][name], array)
    assert racing == races


KERNEL = """\
import tilelang_dsl as {pto}

@{pto}.inline_proc
def make():
    return {pto}.Tile([1, 64], {pto}.f32, {pto}.MemorySpace.UB), {pto}.Tile([1, 64], {pto}.f32, {pto}.MemorySpace.UB)

@{pto}.vkernel(op="k", advanced=True)
def k(x: {pto}.ptr({pto}.f32, {pto}.MemorySpace.GM), y: {pto}.ptr({pto}.f32, {pto}.MemorySpace.GM), n: {pto}.i32):
    {tiles}
    {body}
"""
FILL = "pto.mte_gm_ub(x, {0}.as_ptr(), 0, 256, nburst=(1, 0, 0))"
DRAIN = "pto.mte_ub_gm({0}.as_ptr(), y, 256, nburst=(1, 0, 0))"


def kernel(body, tile="second", tiles="_, second = make()", package="pto"):
    return KERNEL.format(pto=package, tiles=tiles, body=body.format(tile).replace("pto.", f"{package}."))


@pytest.mark.parametrize(
    ("tiles", "name"),
    [
        ("row = pto.Tile([1, 64], pto.f32, pto.MemorySpace.UB)", "row"),
        ("_, second = make()", "second"),
        ("pair = make()", "pair[1]"),
        ("_, pong = make(), make()", "pong[0]"),
    ],
)
def test_the_message_names_the_tile_and_the_calls(tiles, name):
    (warning,) = diagnostics_in(kernel(f"{FILL}\n    {DRAIN}", name, tiles))
    flag = "(pto.PIPE.MTE2, pto.PIPE.MTE3, pto.EVENT.ID0)"
    assert warning.message == (
        f"in `{name}`, `mte_ub_gm` reads what `mte_gm_ub` writes, with no flag from MTE2 to MTE3 between them; "
        f"add `pto.set_flag{flag}` and `pto.wait_flag{flag}`"
    )


def test_the_message_names_the_parameter_and_the_arguments():
    body = "pto.store_scalar(x, 0, 1.0)\n    if n > 7:\n        pto.pipe_barrier(pto.PIPE.ALL)\n    " + FILL
    (warning,) = diagnostics_in(kernel(body))
    assert warning.message.startswith("in `x`, when `n` is 7, `mte_gm_ub` reads")


@pytest.mark.parametrize("package", ["pto", "dsl"])
@pytest.mark.parametrize("body", [f"{FILL}; {DRAIN}", f"if n > 0: {FILL}; {DRAIN}", f"{FILL}\n    {DRAIN}"])
def test_the_fix_suits_the_layout_and_the_imports(body, package):
    text = kernel(body, package=package)
    (warning,) = diagnostics_in(text)
    assert diagnostics_in(apply(warning.fixes[0], text)) == []

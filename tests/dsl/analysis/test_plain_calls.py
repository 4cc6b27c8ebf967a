"""Calls of plain Python functions. The library runs them and the editor evaluates them, with the same outcome."""

import runpy

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import PATH, check, workspace_of

HELPERS = """
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

def ceil_div(a, b=4):
    return -(-a // b)

def pipe_for(dtype):
    return pto.Pipe.V if pto.constexpr(dtype == pto.f32) else pto.Pipe.MTE2

def odd(count):
    return [number for number in range(count) if number % 2]

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

@dataclass
class Config:
    rows: int
    def doubled(self):
        return self.rows * 2
    @staticmethod
    def four():
        return 4

class Pair(NamedTuple):
    low: int
    high: int

def positive(n):
    if n <= 0:
        raise ValueError("must be positive")
    return n

def fence():
    pto.pipe_barrier(pto.Pipe.ALL)

USED = []
def next_id():
    USED.append(0)
    return len(USED)

CONFIG, PAIR, halve, TABLE = Config(3), Pair(2, 9), functools.partial(ceil_div, b=2), {"area": lambda s: s[0] * s[1]}
rows_of, width, config = lambda it: it.rows, lambda it: it.high - it.low, lambda rows: Config(rows)
"""


def text_of(line):
    return kernel_text(line, "x: pto.Tile", before=HELPERS).replace('op="test"', 'op="test", dtypes=[(pto.f32,)]')


def from_library(text, tmp_path):
    (path := tmp_path / "kernel.py").write_text(text)
    tile = pto.TileSpecialization((2, 8), pto.MemorySpace.UB)
    return runpy.run_path(str(path))["kernel"].specialize(x=tile).mlir_text()


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("ceil_div(9)", 3),
        ("ceil_div(b=3, a=x.shape[1] + 2)", 4),
        ("odd(8)[2]", 5),
        ("len(odd(8))", 4),
        ("fibonacci(8)", 21),
        ("halve(9)", 5),
        ("TABLE['area'](x.shape)", 16),
        ("math.isqrt(x.shape[1] * 8)", 8),
        ("CONFIG.doubled() + CONFIG.four() + Config.four()", 14),
        ("rows_of(CONFIG) + config(5).rows", 8),
        ("width(PAIR) + PAIR.low", 9),
    ],
)
def test_the_result_is_a_constant(call, value, tmp_path):
    text = text_of(f"pto.get_buf(pipe_for(x.element_type), {call})")
    for ir in (lower(analysed(text, [pto.f32], x=(2, 8))), from_library(text, tmp_path)):
        assert f'pto.get_buf "PIPE_V", {value}, 0' in ir


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        ("ceil_div(x)", "not-callable", "@pto.inline_proc"),
        ("ceil_div((1, pto.get_block_idx()))", "not-callable", "only the run knows"),
        ("ceil_div()", "not-callable", "raises TypeError"),
        ("fence()", "not-callable", "inside a kernel or an inline procedure"),
        ("positive(0)", "evaluation", "ValueError: must be positive"),
        ("next_id()", "not-callable", "keeps no state"),
    ],
)
def test_a_call_that_cannot_be_evaluated_is_an_error(call, code, words, tmp_path):
    text = text_of(call)
    (error,) = analysed(text, [pto.f32], x=(2, 8)).errors
    assert error.code == code
    assert words in error.message
    with pytest.raises(pto.TileLangFrontendError, match=words):
        from_library(text, tmp_path)


KERNEL = """
import os
import tilelang_dsl as pto

def helper(size):
    {}

@pto.vkernel(op="example", dtypes=[(pto.f32,)])
def example(x: pto.Tile):{}
    pto.get_buf(pto.Pipe.V, helper(x.shape[1])){}
    pto.rls_buf(pto.Pipe.V, 1)
"""


def test_the_editor_runs_nothing(tmp_path):
    body = f"return open({str(tmp_path / 'made')!r}, 'w').write('x')"
    check(KERNEL.format(body, "", "  # warning[unchecked-kernel]"))
    assert not list(tmp_path.iterdir())
    check(KERNEL.format("while True: pass", "", "  # warning[unchecked-kernel]"))


def test_a_guessed_size_that_the_function_rejects_is_no_error():
    check(KERNEL.format("return {256: 1}[size]", "", ""))


def test_editing_the_function_checks_the_kernel_again():
    workspace = workspace_of(KERNEL.format("return 1", "", ""))
    assert not [each for each in workspace.diagnostics(PATH) if each.severity == "error"]
    workspace.edit(PATH, KERNEL.format("return 99", "", "").lstrip("\n"))
    assert [each.code for each in workspace.diagnostics(PATH) if each.severity == "error"] == ["instruction-rule"]

"""From PTODSL source to diagnostics and located output, with the real ptodsl and ptoas."""

import os
import re
import subprocess
from dataclasses import replace

import pytest

from fake_ptoas import REAL_PTOAS_060, fake_cann
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas
from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.compiling.building import build_kernel
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel
from vpto_lowering.ptodsl.compiling.units import compile_flags
from vpto_lowering.ptodsl.tracing.tracer import Tracer

pytestmark = needs_ptodsl_and_ptoas
OPTIONS = Options("vpto", REAL_PTOAS_060)
HEADER = """\
from ptodsl import pto, scalar

GM = pto.ptr(pto.f32, "gm")

def view(base, rows=8):
    return pto.make_tensor_view(base, shape=[rows, 64], strides=[64, 1])

def tile(rows=8):
    return pto.alloc_tile(shape=[rows, 64], dtype=pto.f32)

def ub(address):
    return pto.castptr(pto.i64(address), pto.ptr(pto.f32, "ub"))

def copy_in(source, address):
    pto.mte_gm_ub(source, ub(address), 0, 1024, nburst=(1, 0, 0))
"""
# A comment names the code of the diagnostic on its line. Other lines must get none.
FAULTY = """
@pto.jit(target="a5", mode="explicit")
def no_flag(x: GM):
    copy_in(x, 0)
    pto.mte_ub_gm(ub(0), pto.addptr(x, 256), 1024, nburst=(1, 0, 0))  # pipe-hazard

@pto.jit(target="a5", mode="explicit", kernel_kind="vector")
def bad_accesses(x: GM):
    pto.wait_flag("MTE3", "V", event_id=2)  # unset-flag
    pto.mte_gm_ub(x, ub(255 * 1024), 0, 2048, nburst=(1, 0, 0))  # outside-memory
    pto.mte_gm_ub(x, ub(8), 0, 32, nburst=(1, 0, 0))  # copy-alignment
    every = pto.pset_b32(pto.MaskPattern.ALL)
    for start in range(0, 240, 60):
        value = pto.vlds(ub(1024), start)  # misaligned-access
        pto.vsts(value, ub(4096), 0, every)

@pto.jit(target="a5", mode="explicit", kernel_kind="vector")
def no_fence():
    every = pto.pset_b32(pto.MaskPattern.ALL)
    pto.vsts(pto.vlds(ub(0), 0), ub(256), 0, every)
    again = pto.vlds(ub(256), 0)  # missing-mem-bar
    pto.vsts(again, ub(512), 0, every)

@pto.jit(target="a5", insert_sync=False)
def tiles_without_sync(x: GM):
    a = tile()
    pto.tile.load(view(x), a)
    pto.tile.exp(a, a)  # pipe-hazard
    pto.tile.neg(a, a)

@pto.jit(target="a5")
def no_template(x: GM):
    pto.tile.load(pto.make_tensor_view(x, shape=[8, 64], strides=[128, 2]), tile())  # target-message

@pto.jit(target="a5")
def too_large(x: GM):
    small = tile(256)
    large = pto.alloc_tile(shape=[800, 64], dtype=pto.f32)  # target-message
    pto.tile.load(view(x, 256), small)
    pto.tile.load(view(x, 800), large)
    pto.tile.store(small, view(x, 256))
    pto.tile.store(large, view(x, 800))

@pto.jit(target="a3")
def earlier_chip(x: GM):  # not-simulated
    pto.tile.load(view(x), tile())

@pto.jit(target="a5", backend="emitc")
def through_cpp(x: GM):  # not-simulated
    pto.tile.load(view(x), tile())

@pto.jit(target="a5", entry=False, kernel_kind="vector", backend="emitc")
def owner():
    pto.reserve_buffer("queue", size=1024, location="vec")

@pto.jit(target="a5", entry=False, kernel_kind="cube", backend="emitc")
def borrower():
    pto.import_reserved_buffer("queue", peer_func="owner")

@pto.jit(target="a5", backend="emitc")
def buffer_of_another_unit():  # not-simulated
    owner()
    borrower()

@pto.jit(target="a5", kernel_kind="vector")
def unknown_op(x: pto.ptr(pto.i64, "gm")):
    now = pto.get_clock64()  # not-simulated
    scalar.store(now, x, 0)
"""
# A comment names the instructions that must come from its line, and from no other.
LOCATED = """
@pto.func(returns=None)
def halve(at: pto.i32):
    every = pto.pset_b32(pto.MaskPattern.ALL)
    pto.vsts(pto.vmuls(pto.vlds(ub(8192), at), 0.5, every), ub(16384), at, every)  # vmuls

@pto.jit(target="a5", entry=False, kernel_kind="vector")
def negate(x: GM):
    a = tile()
    pto.tile.load(view(x), a)  # copy_gm_to_ubuf
    pto.tile.neg(a, a)  # vneg
    pto.tile.abs(a, a)  # vabs
    pto.tile.store(a, view(x))  # copy_ubuf_to_gm

@pto.jit(target="a5", kernel_kind="vector")
def kernel(x: GM, n: pto.i32):
    negate(x)
    halve(n)
    halve(n + 64)
"""


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    with Tracer(PTODSL_PYTHON) as tracer:

        def trace(source):
            traced = tracer.trace(str(tmp_path_factory.mktemp("source") / "kernels.py"), HEADER + source)
            assert [each for it in (traced, *traced.kernels) for each in it.diagnostics] == []
            return traced.kernels

        yield trace


def comments(source):
    lines = enumerate((HEADER + source).split("\n"), 1)
    return {(word, number) for number, line in lines if (word := line.partition("  # ")[2])}


def lines_of(compiled, instruction):
    rows = zip(compiled.output.text.split("\n"), compiled.output.origins, strict=False)
    return [[span.line for span in origin] for text, origin in rows if f"pto.{instruction} " in text]


def test_diagnostics_are_on_their_lines(trace):
    found = [each for it in trace(FAULTY) for each in compile_kernel(it, OPTIONS, origins=False).diagnostics]
    assert sorted((each.code, each.span.line) for each in found) == sorted(comments(FAULTY))
    assert all("\n" not in each.message for each in found)


def test_instructions_have_their_lines_and_their_calls(trace):
    [kernel] = trace(LOCATED)
    compiled = compile_kernel(kernel, OPTIONS)
    for instruction, line in comments(LOCATED):
        assert {chain[0] for chain in lines_of(compiled, instruction)} == {line}
    last = (HEADER + LOCATED).count("\n")
    assert [chain[1:] for chain in lines_of(compiled, "vmuls")][:2] == [[last - 1], [last]]
    assert compiled.output.text == build_kernel(kernel, OPTIONS, None).content.decode()


def test_a_wrapper_script_gives_the_same_result(trace, tmp_path):
    (wrapper := tmp_path / "ptoas").write_text(f'#!/bin/sh\nexec "{REAL_PTOAS_060}" "$@"\n')
    wrapper.chmod(0o755)
    kernel = trace(FAULTY)[0]
    assert compile_kernel(kernel, replace(OPTIONS, ptoas=str(wrapper))) == compile_kernel(kernel, OPTIONS)


def test_the_output_is_what_the_object_build_compiles(trace, tmp_path):
    """ptoas prints each unit after its last pass. The fake CANN then compiles nothing."""
    [kernel] = trace(LOCATED)
    (tmp_path / "kernel.pto").write_text(kernel.ir.text)
    cann = fake_cann(tmp_path / "cann")
    for name in ("bin/bisheng", "bin/cce-ld", "bin/ld.lld", "tools/bisheng_compiler/bin/bisheng"):
        (tmp_path / "cann" / name).write_text("#!/bin/sh\n")
        (tmp_path / "cann" / name).chmod(0o755)
    dump = "--mlir-print-ir-after=pto-validate-vpto-emission-ir"
    command = [REAL_PTOAS_060, *compile_flags(kernel), dump, "kernel.pto", "-o", "kernel.o"]
    environment = {**os.environ, "ASCEND_HOME_PATH": cann}
    log = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False).stderr

    def instructions(text):
        return re.findall(r"^ +(?:%.*? = )?(pto\.\S+|call)", text, re.MULTILINE)

    assert "pto.set_flag[<PIPE_MTE2>," in instructions(log)
    assert instructions(compile_kernel(kernel, OPTIONS).output.text) == instructions(log)

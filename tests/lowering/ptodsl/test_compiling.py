"""Compiling and building traced IR, against the fake ptoas. The traced IR is written by hand."""

import pickle
import threading
from dataclasses import replace

import pytest

from fake_ptoas import FakePtoas, eventually, fake_cann
from vpto_frontend.diagnostics import Span
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.building import build_kernel
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel, load_module
from vpto_lowering.ptodsl.compiling.units import split_units
from vpto_lowering.ptodsl.model import CancelledError, Listing, TracedKernel
from vpto_lowering.targets.files import Cache
from vpto_native import pipeline

NAME = Span("k.py", 1000, 4, 1000, 10)
CALL = Span("k.py", 2000, 0, 2000, 1)
BARRIER = "pto.barrier <PIPE_ALL>"
# Like the real one, this puts its input in a container.
ECHO = r"""
record()
contained = "module {\n" + "".join("  " + line + "\n" for line in text.splitlines()) + "}\n"
with open(output, "w") as stream:
    stream.write(contained if "--emit-vpto" in arguments else text)
sys.exit()
"""


def child(*body, name="kernel", backend="vpto"):
    lines = [f'module attributes {{pto.backend = "{backend}"}} {{', f"  func.func @{name}() {{"]
    return [*lines, *(f"    {line}" for line in (*body, "return")), "  }", "}"]


def traced(*children, shift=0, **options):
    """Each line of the IR comes from the line of the source with the same number, plus `shift`."""
    lines = ["module {", *(f"  {line}" for each in children for line in each), "}"]
    origins = tuple((Span("k.py", at + shift, 0, at + shift, 1), CALL) for at in range(1, len(lines) + 1))
    return TracedKernel("kernel", NAME, NAME, ir=Listing("\n".join(lines) + "\n", origins), symbol="kernel", **options)


@pytest.fixture
def make_ptoas(tmp_path):
    def make(behaviour="", version="0.60"):
        fake = FakePtoas(tmp_path / "ptoas", f"{behaviour}\n{ECHO}", version)
        return fake, Options("vpto", fake.path)

    return make


def summary(compiled):
    return [(each.code, each.severity, each.span.line) for each in compiled.diagnostics]


@pytest.mark.parametrize(
    ("decorator", "flags"),
    [
        ({}, ["--pto-arch=a5", "--enable-insert-sync"]),
        ({"insert_sync": False}, ["--pto-arch=a5"]),
        ({"mode": "explicit", "insert_sync": False}, ["--pto-arch=a5", "--pto-level=level3"]),
        ({"mode": "explicit"}, ["--pto-arch=a5", "--pto-level=level3", "--enable-insert-sync"]),
    ],
)
def test_the_flags_follow_the_decorator(make_ptoas, decorator, flags):
    fake, options = make_ptoas()
    compiled = compile_kernel(traced(child(BARRIER), **decorator), options)
    assert (compiled.diagnostics, compiled.version) == ((), "0.60")
    assert [call["arguments"][:-3] for call in fake.calls] == [[*flags, "--pto-backend=vpto", "--emit-vpto"]]
    assert pickle.loads(pickle.dumps(compiled)) == compiled


def test_each_child_module_is_compiled_alone_and_the_outputs_are_linked(make_ptoas):
    fake, options = make_ptoas()
    children = child(BARRIER), child(BARRIER, name="helper")
    compiled = compile_kernel(traced(*children), options)
    assert {call["text"] for call in fake.calls} == {"\n".join(each) + "\n" for each in children}
    assert compiled.output.text == compiled.traced.ir.text
    assert len(compiled.output.origins) == compiled.output.text.count("\n")
    assert pipeline.source_ranges(load_module(compiled).operation.location) == (NAME,)


def test_a_unit_inherits_the_attributes_of_the_container():
    text = traced(child()).ir.text.replace("module {", 'module attributes {a = [1, 2], b, pto.backend = "x,y"} {')
    [unit] = split_units(text, "emitc")
    assert unit.text.startswith('module attributes {a = [1, 2], b, pto.backend = "vpto"} {\n  func.func @kernel')
    assert (unit.backend, unit.lines) == ("vpto", (1, 2, 3, 4, 5))


def test_an_unchanged_kernel_is_not_compiled_again_but_its_diagnostics_move(make_ptoas):
    fake, options = make_ptoas("report('barrier', 'warning')")
    assert summary(compile_kernel(traced(child(BARRIER)), options)) == [("target-message", "warning", 4)]
    assert summary(compile_kernel(traced(child(BARRIER), shift=7), options)) == [("target-message", "warning", 11)]
    assert len(fake.calls) == 1


def test_an_error_in_a_later_module_is_on_its_line_with_its_calls(make_ptoas):
    _, options = make_ptoas("if 'helper' in text: sys.exit(report('barrier') or 1)")
    compiled = compile_kernel(traced(child(), child(BARRIER, name="helper")), options)
    assert (summary(compiled), compiled.output) == ([("target-message", "error", 9)], None)
    assert [note.span for note in compiled.diagnostics[0].related] == [CALL]


def rejecting(log):
    return f"sys.exit(print({log!r}, file=sys.stderr) or 1)"


def test_a_template_that_does_not_fit_gives_its_reason_and_no_traceback(make_ptoas):
    log = (
        "TileLib: a query raised Python exception:\n"
        "NoTemplate: none fits; template_a: too wide; template_b: too wide; template_c: too wide; template_d: no\n"
        '\nAt:\n  templates.py(1): select\n\nloc("kernel.pto":3:5): error: a query failed\nError: a pass failed.'
    )
    [error] = compile_kernel(traced(child(BARRIER)), make_ptoas(rejecting(log))[1]).diagnostics
    assert (error.message, error.span.line) == ("ptoas: none fits; template_a and 2 more: too wide; template_d: no", 4)


def test_a_memory_overflow_is_on_the_largest_tile_of_that_memory(make_ptoas):
    tiles = ["vec, 64x256xf32", "mat, 512x512xf16", "vec, 512x256xbf16", "vec, 8x32xui8"]
    kernel = traced(child(*(f"%{at} = pto.alloc_tile : !pto.tile_buf<{each}>" for at, each in enumerate(tiles))))
    log = 'loc("kernel.pto":2:3): error: vec overflow, requires 2623488 bits while 2031616 bits available'
    [error] = compile_kernel(kernel, make_ptoas(rejecting(log))[1]).diagnostics
    assert error.message.endswith("need 327936 bytes of UB, which has 253952; this one takes 262144")
    assert [error.span.line, *(note.span.line for note in error.related)] == [6, CALL.line, 4, 7]


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed"),
        ("hang()", "time limit"),
        (rejecting("Error: that needs --pto-level=level3."), 'mode="explicit"'),
    ],
)
def test_a_failure_with_no_line_is_one_error_on_the_kernel(make_ptoas, behaviour, words):
    fake, options = make_ptoas(behaviour)
    compiled = compile_kernel(traced(child(BARRIER)), replace(options, time_limit=2))
    assert summary(compiled) == [("target-message", "error", NAME.line)]
    assert words in compiled.diagnostics[0].message
    eventually(lambda: not fake.running)


def test_cancelling_stops_ptoas(make_ptoas):
    fake, options = make_ptoas("hang()")
    threading.Thread(target=lambda: eventually(lambda: fake.calls) or options.cancelled.set()).start()
    with pytest.raises(CancelledError):
        compile_kernel(traced(child(BARRIER)), options)
    eventually(lambda: not fake.running)


def test_a_missing_or_old_ptoas_is_named(make_ptoas, tmp_path):
    for options, words in (
        (Options("vpto", str(tmp_path / "no")), "not an executable"),
        (make_ptoas("", "0.49")[1], "old"),
    ):
        compiled = compile_kernel(traced(child(BARRIER)), options)
        assert summary(compiled) == [("ptodsl-no-ptoas", "warning", NAME.line)]
        assert words in compiled.unsupported.message


@pytest.mark.parametrize(
    ("kernel", "words", "line", "has_output"),
    [
        (traced(child(BARRIER), target="a3"), "A3", NAME.line, True),
        (traced(child(BARRIER, backend="emitc"), backend="emitc"), "EmitC", NAME.line, False),
        (traced(child(), child(name="helper", backend="emitc")), "EmitC", 8, False),
        (traced(child(BARRIER, "pto.simt_launch @a", "pto.simt_launch @b")), "SIMT", 5, True),
        # The fake has no bindings with which to mark the kernel, so the op is not located.
        (traced(child("pto.brand_new", "pto.newer")), "`pto.brand_new`", NAME.line, True),
    ],
)
def test_what_cannot_be_simulated_gives_one_message(make_ptoas, kernel, words, line, has_output):
    compiled = compile_kernel(kernel, make_ptoas()[1])
    assert summary(compiled) == [("not-simulated", "warning", line)]
    assert words in compiled.unsupported.message
    assert (compiled.output is not None) == has_output


def test_the_checks_run_unless_turned_off_and_say_when_they_cannot(make_ptoas):
    _, options = make_ptoas()
    kernel = traced(child("pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]"))
    assert summary(compile_kernel(kernel, options)) == [("unset-flag", "warning", NAME.line)]
    assert summary(compile_kernel(kernel, options, checks=False)) == []
    compiled = compile_kernel(traced(child("func.call @kernel() : () -> ()")), options)
    assert (summary(compiled), compiled.unsupported) == ([("ptodsl-not-checked", "info", NAME.line)], None)


def test_cross_block_signals_leave_each_core_to_be_checked_alone(make_ptoas):
    cube = child("pto.sync.set <PIPE_FIX>, 0")
    vector = child("pto.sync.wait <PIPE_V>, 0", "pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]")
    compiled = compile_kernel(traced(cube, vector), make_ptoas()[1])
    assert [each.code for each in compiled.diagnostics] == ["unawaited-flag", "ptodsl-not-checked"]


def test_an_object_is_built_from_the_whole_module_and_cached(make_ptoas, tmp_path, monkeypatch):
    fake, options = make_ptoas()
    kernel, options = traced(child(), child(name="helper", backend="emitc")), replace(options, emit="object")
    cache = Cache(tmp_path / "cache")
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    with pytest.raises(TargetError, match="needs CANN"):
        build_kernel(kernel, options, cache)
    monkeypatch.setenv("ASCEND_HOME_PATH", fake_cann(tmp_path / "cann"))
    assert build_kernel(kernel, options, cache) == (kernel.ir.text.encode(), ".o", False, ())
    assert [call["arguments"][:-3] for call in fake.calls] == [["--pto-arch=a5", "--enable-insert-sync"]]
    assert build_kernel(kernel, options, cache).cached
    assert not build_kernel(replace(kernel, insert_sync=False), options, cache).cached
    with pytest.raises(TargetError, match="EmitC"):
        build_kernel(kernel, replace(options, emit="llvm"), cache)


def test_ir_is_built_from_each_unit(make_ptoas):
    fake, options = make_ptoas("if 'barrier' in text: sys.exit(report('barrier') or 1)")
    kernel = traced(child(), child(name="helper"))
    assert build_kernel(kernel, options, None).content.decode() == kernel.ir.text
    assert build_kernel(kernel, replace(options, emit="llvm"), None).content.count(b"module") == 2
    assert "--emit-vpto-llvm-ir" in fake.calls[-1]["arguments"]
    rejected = build_kernel(traced(child(), child(BARRIER, name="helper")), options, None)
    assert (rejected.content, summary(rejected)) == (None, [("target-message", "error", 9)])

"""Origins, errors and early exits with the real ptodsl, which rewrites a kernel's syntax tree before it runs it."""

import subprocess
import textwrap

import pytest

from real_ptodsl import PTODSL_PYTHON, needs_ptodsl
from trace_markers import assert_marked, diagnostics_of, origins_of
from vpto_lowering.ptodsl.tracing.tracer import Tracer

pytestmark = needs_ptodsl
HEADER = 'from ptodsl import pto, scalar\nINTS, OFF = pto.ptr(pto.i32, "gm"), False\n'
KERNEL = '@pto.jit()\ndef kernel(p: INTS, q: pto.ptr(pto.f32, "gm"), n: pto.i32):\n'


@pytest.fixture(scope="module")
def tracer():
    with Tracer(PTODSL_PYTHON) as tracer:
        yield tracer


@pytest.fixture
def trace(tracer, tmp_path):
    def trace(text, **options):
        text = textwrap.dedent(text)
        (tmp_path / "main.py").write_text(
            HEADER + (text if "@pto.jit" in text else KERNEL + textwrap.indent(text, "    "))
        )
        return tracer.trace(str(tmp_path / "main.py"), **options)

    return trace


def test_the_ir_is_ptodsls_own_and_its_ranges_survive_rewriting(trace, tmp_path):
    traced = trace("""
        def make():
            @pto.jit()
            def kernel(p: INTS, n: pto.i32):
                é = "é"; seen = scalar.load(p, 0)
                for i in range(n):
                    if seen > 3:
                        break
                    seen = seen ^ n
                while n != 7:
                    n = n - 1
                (scalar
                    .store(seen, p, n))
            return kernel
        kernel = make()
        compiled = kernel.compile()
    """)
    script = "import main; print(main.compiled.mlir_text(), end='')"
    bare = subprocess.run([PTODSL_PYTHON, "-Bc", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert traced.kernels[0].ir.text == bare.stdout
    assert origins_of(traced, "pto.load") == [["scalar.load(p, 0)"]]
    assert origins_of(traced, "arith.xori") == [["seen ^ n"]]
    assert origins_of(traced, "scf.while") == [["for i in range(n)"], ["while n != 7"]]
    assert origins_of(traced, "cmpi slt") == [["for i in range(n)"]]
    assert origins_of(traced, "cmpi ne") == [["n != 7"]]
    assert origins_of(traced, "pto.store") == [["scalar\n            .store(seen, p, n)"]]
    assert origins_of(traced, "func.func") == [[]]


def test_a_call_chain_stops_at_the_ops_function(trace):
    traced = trace("""
        def square(v):
            return v * v
        @pto.func(returns=pto.i32)
        def outlined(v: pto.i32):
            return square(v)
        @pto.jit(entry=False)
        def module(v: pto.i32):
            v | v
        @pto.tileop
        def subkernel(v: pto.i32):
            pto.pset_b32(pto.MaskPattern.ALL)
        @pto.jit()
        def kernel(n: pto.i32):
            module(outlined(n))
            subkernel(n)
    """)
    assert origins_of(traced, "arith.muli") == [["v * v", "square(v)"]]
    assert origins_of(traced, "arith.ori") == [["v | v"]]
    assert origins_of(traced, "pto.pset_b32") == [["pto.pset_b32(pto.MaskPattern.ALL)"]]
    assert origins_of(traced, "call @outlined") == [["outlined(n)"]]


def test_a_string_names_a_type_if_the_default_is_one(trace):
    text = "@pto.jit()\ndef kernel(*, T: pto.const_expr = pto.f32):\n    pto.alloc_tile(shape=[8, 64], dtype=T)\n"
    default, half = trace(text, instances=lambda *_: [{}, {"T": "f16"}]).kernels
    assert ("8x64xf32" in default.ir.text, "8x64xf16" in half.ir.text) == (True, True)
    assert default.constants == {"T": "pto.f32"}


ERRORS = {
    "every invalid op, once": """
        a, b = pto.alloc_tile(shape=[8, 64], dtype=pto.f32), pto.alloc_tile(shape=[8, 64], dtype=pto.f16)
        for _ in pto.static_range(3):
            pto.tile.add(a, b, a)  # ptodsl-verifier: pto.tile.add(a, b, a)
        if n > 0:
            pto.tile.mul(a, a, b)  # ptodsl-verifier: pto.tile.mul(a, a, b)
    """,
    "not the users of an invalid op": """
        make = pto.make_tensor_view
        view = make(q, shape=[8, 64], strides=[1])  # ptodsl-verifier: make(q, shape=[8, 64], strides=[1])
        pto.partition_view(view, offsets=[0], sizes=[8])
    """,
    "not the blocks that an exception leaves": """
        for i in range(n):
            if n > 2:
                n = scalar.lod(p, 0)  # ptodsl-exception: lod
        scalar.store(n, p, 0)
    """,
    "bound on one path": """
        if n > 0:
            first = n
        scalar.store(first, p, 0)  # ptodsl-exception: first
    """,
    "bound only in a loop": """
        for i in range(n):
            last = scalar.load(p, i)
        scalar.store(last, p, 0)  # ptodsl-exception: last
    """,
    "a loop changes a type": """
        while n > 0:
            n = scalar.load(q, 0)  # ptodsl-verifier: scalar.load(q, 0)
    """,
    "a branch changes a type": """
        if n > 0:
            n = scalar.load(q, 0)  # ptodsl-exception: n
        scalar.store(n, p, 0)
    """,
    "rejected by the rewrite": """
        scalar.store(n, p, 0)
        for v in [1, 2]:  # ptodsl-exception: for v in [1, 2]
            scalar.store(v, p, 0)
    """,
    "a return from a loop that carries a value": """
        for i in range(n):
            n = n + 1
            return  # ptodsl-exception: return
        scalar.store(n, p, 0)
    """,
    "a bare decorator": """
        @pto.jit
        def kernel(): pass  # ptodsl-not-a-kernel: kernel
    """,
}
EARLY_EXITS = {
    "under a condition": """
        if n == 0:
            return  # ptodsl-early-exit: return
        scalar.store(1, p, 0)
    """,
    "before an else": """
        if n == 0: return  # ptodsl-early-exit: return
        else: scalar.store(1, p, 0)
    """,
    "in a loop": """
        for i in range(n):
            scalar.store(1, p, i)
            return  # ptodsl-early-exit: return
    """,
    "in a nested function": """
        def pick(v):
            if v > 0:
                return v  # ptodsl-early-exit: return v
            return n
        scalar.store(pick(n), p, 0)
    """,
    "out of an explicit branch": """
        for i in pto.static_range(3):
            with pto.if_(n > i) as branch:
                with branch.then_:
                    continue  # ptodsl-early-exit: continue
            scalar.store(1, p, i)
    """,
    "under both kinds of condition": """
        if n > 0:
            if not OFF:
                return  # ptodsl-early-exit: return
        scalar.store(1, p, 0)
    """,
    "not if it is not taken": """
        if n > 0:
            if OFF:
                return
        scalar.store(1, p, 0)
    """,
    "not at trace time": """
        if n > 0:
            scalar.store(1, p, 0)
        if pto.const_expr(True):
            if not OFF:
                return
        scalar.store(2, p, 0)
    """,
    "not if it skips nothing": """
        if n > 0:
            scalar.store(1, p, 0)
            return
    """,
    "not the jumps that ptodsl rewrites": """
        for i in range(n):
            if n > 9:
                continue
            if n > 5:
                break
            scalar.store(1, p, i)
    """,
}


@pytest.mark.parametrize("case", ERRORS)
def test_an_error_is_on_the_code_to_change(trace, case):
    assert_marked(trace(ERRORS[case]))


@pytest.mark.parametrize("case", EARLY_EXITS)
def test_early_exits(trace, case):
    traced = trace(EARLY_EXITS[case])
    assert_marked(traced)
    assert traced.kernels[0].ir


def test_a_message_does_not_repeat_the_location(trace):
    [error] = diagnostics_of(trace('@pto.jit(mode="fast")\ndef kernel(): pass\n'))
    assert ("'fast'" in error.message, "main.py" in error.message) == (True, False)


def test_a_comment_that_prevents_dedenting_is_pointed_out(trace):
    [error] = diagnostics_of(trace("class Kernels:\n    @pto.jit()\n    def kernel():\n\n# off\n        pass\n"))
    assert (error.span.line, "indented less" in error.message) == (7, True)

"""Hundreds of guard clauses or `elif` branches hit no limit, and compute what Python computes."""

import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import check
from vpto_lowering.simulator import Options, run_kernel

PARAMETERS = "n: pto.i32, out: pto.ptr(pto.i32, UB)"
STORE = "pto.store_scalar(out, {}, {})"


def repeat(template, count):
    return "".join(template.replace("K", str(k)) + "\n" for k in range(1, count + 1))


def indent(text):
    return textwrap.indent(text, "    ")


def elif_chain(body, count):
    return "if n == 0:\n    total = 7\n" + repeat(f"elif n == K:\n{indent(body)}", count)


def procedure(body):
    return f"@pto.inline_proc\ndef choose(n, out):\n{indent(body)}", STORE.format(0, "choose(n, out)")


# Each gives the text before the kernel, and the kernel's body.
CHAINS = {
    "guards": lambda count: (
        "",
        repeat(f"if n == K:\n    {STORE.format(0, 'K')}\n    return", count) + STORE.format(1, 1),
    ),
    "nested_guards": lambda count: (
        "",
        repeat("if n > 2:\n    if n == K:\n        return", count) + STORE.format(1, 1),
    ),
    "effects_between": lambda count: (
        "",
        "total = n\n"
        + repeat(
            f"if n == K:\n    return\ntotal = pto.load_scalar(out, 0) + 1000 // (n - K)\n{STORE.format(0, 'total')}",
            count,
        ),
    ),
    "in_a_procedure": lambda count: procedure(repeat("step = n * K\nif n == K:\n    return step", count) + "return -1"),
    "in_a_loop": lambda count: procedure(
        "for i in range(3):\n" + indent(repeat("if n + i == K + 1:\n    return K * 10 + i", count)) + "return -1"
    ),
    "elif": lambda count: ("", "total = -1\n" + elif_chain("total = n * K", count) + STORE.format(0, "total")),
    "elif_returns": lambda count: procedure(elif_chain("return K", count) + "else:\n    total = 9\nreturn total"),
    "constexpr": lambda count: procedure(repeat(f"if pto.constexpr(K == {count}):\n    return K", count) + "return 0"),
}


@pytest.mark.parametrize(("name", "count"), [*((name, 70) for name in CHAINS), ("constexpr", 400), ("elif", 150)])
def test_a_long_chain_computes_what_python_computes(name, count):
    before, body = CHAINS[name](count)
    kernel = analysed(kernel_text(body, PARAMETERS, before=before), (pto.i32, pto.i32))
    lower(kernel)
    machine = SimpleNamespace(
        constexpr=bool,
        inline_proc=lambda function: function,
        store_scalar=lambda array, at, value: array.__setitem__(at, value),
        load_scalar=lambda array, at: int(array[at]),
    )
    names = {"pto": machine}
    exec(f"{before}\ndef kernel(n, out):\n{indent(body)}", names)
    for n in (1, count // 2, count, count + 9):
        expected, out = np.zeros(8, np.int32), np.zeros(8, np.int32)
        names["kernel"](n, expected)
        assert not run_kernel(kernel, {"n": n, "out": out}, Options()).errors
        assert out.tolist() == expected.tolist()


def test_vectors_live_across_guards_and_the_last_line_is_checked():
    guards = repeat("if n == K:\n    return\nv = pto.vadd(v, pto.vlds(x[1, 0:]), every)", 70)
    body = f"every = pto.make_mask(pto.f32, pto.PAT.ALL)\nif n < 0:\n    return\nv = pto.vlds(x[0, 0:])\n{guards}"
    check(body + "pto.vsts(v, y[0, 0:], every)")
    check(body + "pto.vsts(v, y[0, 0:], 1)  # error[argument-type]")


def test_a_long_chain_of_tests_of_a_shape_is_checked():
    guards = repeat("if pto.constexpr(x.shape[1] == K * 8):\n    return", 70)
    check(guards + "pto.vabs(n, n)  # error[argument-type]")

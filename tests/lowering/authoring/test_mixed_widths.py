"""Random kernels that mix Python integers with every integer type. Each gives Python's result, or a diagnostic."""

import random
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from vpto_lowering.simulator import Options, run_kernel

TYPES = {"i8": np.int8, "ui8": np.uint8, "i16": np.int16, "ui16": np.uint16, "i32": np.int32, "ui32": np.uint32}
PROCEDURES = """
@pto.inline_proc
def smaller(first, second):
    return min(first, second)

@pto.inline_proc
def pick(first, second):
    if first < second:
        return first
    return second
"""
# Around the limits of each type. A product is not a literal, so it is not rejected where it does not fit.
CONSTANTS = [
    f"({sign}{2**bits + offset} * 1)" for bits in (3, 7, 8, 15, 16, 31, 32) for offset in (-1, 1) for sign in "+-"
]
STATEMENTS = 4


def index(rng, depth=2):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice([rng.choice(CONSTANTS), "i", "int(a)", "int(b)"])
    inner = index(rng, depth - 1)
    return rng.choice(
        [
            f"({inner} {rng.choice('+-&|^')} {index(rng, depth - 1)})",
            f"({inner} {rng.choice(['*', '//', '%'])} {rng.choice([-300, -3, 7, 100, 1000])})",
            f"({inner} {rng.choice(['<<', '>>'])} {rng.choice([1, 9])})",
            f"{rng.choice(['min', 'max'])}({inner}, {index(rng, depth - 1)})",
        ]
    )


def statement(rng):
    """Return lines that assign `r`. Typed arithmetic wraps by design, so none of it can overflow here."""
    typed, loose = rng.choice("ab"), index(rng)
    first, second = rng.sample([typed, loose], 2)
    test = f"{first} {rng.choice(['<', '<=', '==', '!=', '>', '>='])} {second}"
    return rng.choice(
        [
            f"r = 1 if {test} else 0",
            f"r = {rng.choice(['min', 'max', 'smaller', 'pick'])}({first}, {second})",
            f"r = {first} {rng.choice(['and', 'or'])} {second}",
            f"r = {first} if {test} else {second}",
            f"r = ({loose}) % ({typed} | 1)",
            f"r = ({typed} >> 1) // ({loose} | 1)",
            f"r = {typed} {rng.choice('&|^')} {loose}",
            f"r = {first}\nif i > 1:\n    r = {second}",
            f"r = {first}\nfor _ in range(i % 2):\n    r = {second}",
            f"r = {first}\nfor _ in range(2):\n    r = max(r, {second})",
            f"r = {loose}\nif 0 <= r < 100:\n    pto.store_scalar(narrow, 0, r)\n    r = pto.load_scalar(narrow, 0)",
            f"pto.store_scalar(narrow, 0, {loose})\nr = pto.load_scalar(narrow, 0)",
        ]
    )


def in_python(body, a, b):
    machine = SimpleNamespace(
        i64=int,
        inline_proc=lambda function: function,
        store_scalar=lambda array, at, value: array.__setitem__(at, value),
        load_scalar=lambda array, at: array[at],
    )
    names, out = {"pto": machine}, [0] * 4 * STATEMENTS
    exec(f"{PROCEDURES}\ndef kernel(a, b, narrow, out):\n{textwrap.indent(body, '    ')}", names)
    names["kernel"](a, b, [0], out)
    return out


def compare(seed):
    """Return how many statements had no diagnostic, all of which gave Python's results."""
    rng = random.Random(seed)
    a, b, narrow = (rng.choice(list(TYPES)) for _ in range(3))
    parts = [
        f"for i in range(-100, 300, 101):\n{textwrap.indent(statement(rng), '    ')}\n"
        f"    pto.store_scalar(out, {4 * at} + (i + 100) // 101, pto.i64(r))\n"
        for at in range(STATEMENTS)
    ]
    parameters = f"a: pto.{a}, b: pto.{b}, narrow: pto.ptr(pto.{narrow}, UB), out: pto.ptr(pto.i64, UB)"

    def analyse(body):
        return analysed(kernel_text(body, parameters, before=PROCEDURES))

    kernels = [analyse(part) for part in parts]
    assert {error.code for kernel in kernels for error in kernel.errors} <= {"literal-range"}, parts
    clean = [part for part, kernel in zip(parts, kernels, strict=True) if not kernel.info.diagnostics]
    body = "".join(clean) or "pass"
    kernel = analyse(body)
    if seed % 10 == 0:
        lower(kernel)
    for _ in range(3):
        limits = [np.iinfo(TYPES[name]) for name in (a, b)]
        first, second = (rng.choice([it.min, it.max, 0, 1, rng.randint(it.min, it.max)]) for it in limits)
        out = np.zeros(4 * STATEMENTS, np.int64)
        arguments = {"a": first, "b": second, "narrow": np.zeros(32, TYPES[narrow]), "out": out}
        assert not run_kernel(kernel, arguments, Options()).errors
        assert out.tolist() == in_python(body, first, second), f"{parameters}\n{first=} {second=}\n{body}"
    return len(clean)


def test_mixed_widths_give_python_s_result_or_a_diagnostic():
    seeds = range(50)
    assert sum(map(compare, seeds)) > 0.8 * STATEMENTS * len(seeds)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("64 or 8", 64),
        ("0 or 8", 8),
        ("None or 8", 8),
        ("n and 7", 7),
        ("(n - 5) or 7", 7),
        ("n > 9 or n", 5),
        ("n > 1 and n", 5),
        ("(n - 5) and 10 // (n - 5)", 0),
        ("(pto.f32(n) - 5) or 3", 3),
        ("int(0.29 * 100)", 28),
        ("int(1e9 + 1.0)", 1_000_000_001),
        ("1e30 * 1e30 / 1e59", 10),
        ("(1e8 + 1.0) - 1e8", 1),
        ("1 if 2**63 > 5 else 0", 1),
        ("n / (2 * 1024**3) * 1024**3", 2),
    ],
)
def test_values(expression, expected):
    body = f"pto.store_scalar(out, 0, pto.i64({expression}))"
    kernel = analysed(kernel_text(body, "n: pto.i32, out: pto.ptr(pto.i64, UB)"), (pto.i32, pto.i64))
    assert not kernel.info.diagnostics
    lower(kernel)
    out = np.zeros(4, np.int64)
    assert not run_kernel(kernel, {"n": 5, "out": out}, Options()).errors
    assert out[0] == expected

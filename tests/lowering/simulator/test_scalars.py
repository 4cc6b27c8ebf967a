"""Scalar arithmetic and control flow."""

import numpy as np
import pytest

from vpto_lowering.simulator import run_module
from vpto_text import In, codes, run_text

i8, f32 = np.int8, np.float32


def evaluate(expression, dtype, **arguments):
    result = In(np.zeros(1, dtype), "gm")
    run = run_text(f"{expression}\npto.store_scalar %r, %y[#0:index] : $y, $r0", y=result, r0=dtype(0), **arguments)
    assert run.diagnostics == []
    return result.array[0]


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("addi", 127, 1, -128),
        ("subi", -128, 1, 127),
        ("muli", 100, 3, 44),
        ("divsi", -7, 2, -3),
        ("remsi", -7, 2, -1),
        ("floordivsi", -7, 2, -4),
        ("ceildivsi", -7, 2, -3),
        ("divui", -7, 2, 124),
        ("remui", -7, 10, 9),
        ("ceildivui", -7, 2, 125),
        ("maxsi", -7, 2, 2),
        ("maxui", -7, 2, -7),
        ("minsi", -7, 2, -7),
        ("minui", -7, 2, 2),
        ("shli", 3, 6, -64),
        ("shrsi", -8, 1, -4),
        ("shrui", -8, 1, 124),
        ("andi", -2, 7, 6),
        ("ori", 4, 1, 5),
        ("xori", -1, 1, -2),
    ],
)
def test_integers(name, a, b, expected):
    assert evaluate(f"%r = arith.{name} %a, %b : i8", i8, a=i8(a), b=i8(b)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("addf", 4), ("subf", 2), ("mulf", 3), ("divf", 3), ("remf", 0), ("maximumf", 3), ("minnumf", 1)],
)
def test_floats(name, expected):
    assert evaluate(f"%r = arith.{name} %a, %b : f16", np.float16, a=np.float16(3), b=np.float16(1)) == expected


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        *((name, -(2**63), -1, -(2**63)) for name in ("divsi", "floordivsi", "ceildivsi")),
        ("remsi", -(2**63), -1, 0),
        ("divui", -1, -1, 1),
        ("floordivsi", 7, -2, -4),
        ("ceildivsi", -7, -2, 4),
    ],
)
def test_division_at_the_limits(name, a, b, expected):
    assert evaluate(f"%r = arith.{name} %a, %b : i64", np.int64, a=np.int64(a), b=np.int64(b)) == expected


@pytest.mark.parametrize(
    ("name", "zero", "with_nan"),
    [("maximumf", "0.0", "nan"), ("minimumf", "-0.0", "nan"), ("maxnumf", "0.0", "1.0"), ("minnumf", "-0.0", "1.0")],
)
def test_extremes_of_zeros_and_nans(name, zero, with_nan):
    for (a, b), expected in (((0.0, -0.0), zero), ((np.nan, 1), with_nan)):
        for order in ("%a, %b", "%b, %a"):
            assert str(evaluate(f"%r = arith.{name} {order} : f32", f32, a=f32(a), b=f32(b))) == expected


@pytest.mark.parametrize("name", ["sitofp", "uitofp"])
def test_a_wide_integer_converts_to_a_double_exactly(name):
    body = f"%d = arith.{name} %a : i64 to f64\n%r = arith.fptosi %d : f64 to i64"
    assert evaluate(body, np.int64, a=np.int64(2**53 + 2)) == 2**53 + 2


# Each row gives the results for (-1, 1), (1, 1), (1, -1) and, for floats, (NaN, 1).
@pytest.mark.parametrize(
    "row",
    [
        *("i eq 010", "i ne 101", "i slt 100", "i sle 110", "i sgt 001", "i sge 011"),
        *("i ult 001", "i ule 011", "i ugt 100", "i uge 110"),
        *("f false 0000", "f oeq 0100", "f ogt 0010", "f oge 0110", "f olt 1000", "f ole 1100", "f one 1010"),
        *("f ord 1110", "f ueq 0101", "f ugt 0011", "f uge 0111", "f ult 1001", "f ule 1101", "f une 1011"),
        *("f uno 0001", "f true 1111"),
    ],
)
def test_comparisons(row):
    kind, predicate, truths = row.split()
    dtype, body = (
        i8 if kind == "i" else f32,
        f"%t = arith.cmp{kind} {predicate}, %a, %b : $a\n%r = arith.extui %t : i1 to i8",
    )
    for (a, b), truth in zip([(-1, 1), (1, 1), (1, -1), (np.nan, 1)], truths, strict=False):
        assert evaluate(body, i8, a=dtype(a), b=dtype(b)) == int(truth)


@pytest.mark.parametrize(
    ("name", "a", "expected"),
    [
        ("extsi", i8(-2), np.int32(-2)),
        ("extui", i8(-2), np.int32(254)),
        ("trunci", np.int32(511), i8(-1)),
        ("sitofp", np.int32(2**24 + 1), f32(2**24)),
        ("uitofp", np.int64(-1), f32(2**64)),
        ("uitofp", np.int64(-(2**63) + 2**39 + 1), f32(2**63 + 2**40)),
        ("fptosi", f32(-2.75), i8(-2)),
        ("fptoui", f32(200.5), i8(-56)),
        ("truncf", f32(1e6), np.float16(np.inf)),
        ("extf", np.float16(0.1), f32(np.float16(0.1))),
        ("bitcast", f32(-0.0), np.int32(-(2**31))),
        ("bitcast", np.int32(0x3F800000), f32(1)),
    ],
)
def test_casts(name, a, expected):
    assert evaluate(f"%r = arith.{name} %a : $a to $r0", type(expected), a=a) == expected


def test_loops_and_branches_carry_values():
    collatz = """%n, %r = scf.while (%n0 = %a, %c0 = #0:i32) : (i32, i32) -> (i32, i32) {
        %more = arith.cmpi ne, %n0, #1:i32 : i32
        scf.condition(%more) %n0, %c0 : i32, i32
    } do {
    ^bb0(%n1: i32, %c1: i32):
        %odd = arith.trunci %n1 : i32 to i1
        %n2 = scf.if %odd -> i32 {
            %grown = scf.for %i = #0:index to #3:index step #1:index iter_args(%sum = #1:i32) -> i32 {
                %next = arith.addi %sum, %n1 : i32
                scf.yield %next : i32
            }
            scf.yield %grown : i32
        } else {
            %half = arith.divsi %n1, #2:i32 : i32
            scf.yield %half : i32
        }
        %c2 = arith.addi %c1, #1:i32 : i32
        scf.yield %n2, %c2 : i32, i32
    }"""
    assert evaluate(collatz, np.int32, a=np.int32(27)) == 111


@pytest.mark.parametrize(("count", "left"), [(100, 36), (64, 0), (5, 0), (0, 0)])
def test_a_tail_mask_returns_the_remaining_count(count, left):
    assert evaluate("%m, %r = pto.plt_b32 %a : i32 -> !pto.mask<b32>, i32", np.int32, a=np.int32(count)) == left


def test_a_pointer_round_trips_through_an_integer():
    body = """%0 = pto.castptr %x : $x -> i64
        %1 = arith.addi %0, #8 : i64
        %2 = pto.castptr %1 : i64 -> $x
        %r = pto.load_scalar %2[#1:index] : $x -> f32"""
    for space in ("ub", "gm"):
        assert evaluate(body, f32, x=In(np.arange(8, dtype=f32), space)) == 3


@pytest.mark.parametrize(
    ("name", "a", "expected"),
    [
        ("absi", i8(-7), 7),
        ("absi", i8(-128), -128),
        ("absi", np.int64(-(2**40)), 2**40),
        ("absf", np.float16(-1.5), 1.5),
        ("sqrt", f32(2), f32(2**0.5)),
        ("sqrt", f32(-1), np.nan),
        ("exp", f32(1), f32(np.e)),
        ("exp", np.float16(12), np.inf),
        ("log", f32(8), f32(np.log(8))),
        ("log", f32(0), -np.inf),
    ],
)
def test_math_functions(name, a, expected):
    np.testing.assert_array_equal(evaluate(f"%r = math.{name} %a : $a", a.dtype.type, a=a), expected)


PAIR = "!pto.struct<i32, !pto.struct<f32, i32>>"


def test_each_field_of_each_struct_keeps_its_last_value():
    body = f"""%s = pto.declare_struct -> {PAIR}
        %other = pto.declare_struct -> {PAIR}
        pto.struct_set %s[0], #0:i32 : {PAIR}, i32
        pto.struct_set %s[1, 1], #1:i32 : {PAIR}, i32
        scf.for %i = #0:index to #10:index step #1:index {{
          %a = pto.struct_get %s[0] : {PAIR} -> i32
          %b = pto.struct_get %s[1, 1] : {PAIR} -> i32
          pto.struct_set %s[0], %b : {PAIR}, i32
          %sum = arith.addi %a, %b : i32
          pto.struct_set %s[1, 1], %sum : {PAIR}, i32
          pto.struct_set %other[0], #-1:i32 : {PAIR}, i32
        }}
        %r = pto.struct_get %s[0] : {PAIR} -> i32"""
    assert evaluate(body, np.int32) == 55  # The tenth Fibonacci number.


@pytest.mark.parametrize(
    "use",
    [
        f"%r = pto.struct_get %s[0] : {PAIR} -> i32",
        f"pto.vecscope {{ pto.struct_set %s[0], #1:i32 : {PAIR}, i32 }}",
    ],
)
def test_a_use_of_a_struct_that_would_give_a_wrong_value_stops_the_run(use):
    assert codes(run_text(f"%s = pto.declare_struct -> {PAIR}\n{use}")) == [("not-simulated", 2)]


def test_a_trap_excludes_sizes_from_the_trials():
    body = """%large = arith.cmpi sgt, %n, %c100 : index
        scf.if %large {
          pto.trap
        }
        scf.for %i = %c0 to %n step %c64 {}"""
    constants = " ".join(f"%c{it} = arith.constant {it} : index" for it in (0, 64, 100))
    run = run_module(f"func.func @k(%n: index) {{ {constants}\n{body}\nreturn }}")
    assert {each.sizes["n"] > 100 for each in run.coverage.trials if each.skip_reason} == {True}
    assert [*run.diagnostics, *run.coverage.diagnostics] == []


def test_the_control_register():
    body = """%0 = pto.get_ctrl : i64
        %1 = pto.sbitset1 %0, #48 : i64, i64 -> i64
        %2 = pto.sbitset1 %1, #0 : i64, i64 -> i64
        pto.set_ctrl %2 : i64
        %3 = pto.get_ctrl : i64
        %r = pto.sbitset0 %3, #0 : i64, i64 -> i64"""
    assert evaluate(body, np.int64) == 1 << 48


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("%r = arith.remui #1, #0 : i64", "zero-divisor"),
        ("scf.for %i = #0:index to #4:index step %zero {}", "invalid-operand"),
        ("scf.for %i = #0:index to #1000000000000:index step #1:index {}", "step-limit"),
        ("pto.trap", "assertion-failed"),
        ("%r:2 = arith.mulsi_extended #1, #2 : i64", "not-simulated"),
    ],
)
def test_errors_that_stop_a_run(body, code):
    run = run_text(f"\n{body}", {"step_limit": 1000}, zero=0)
    assert (codes(run), run.finished) == ([(code, 2)], False)

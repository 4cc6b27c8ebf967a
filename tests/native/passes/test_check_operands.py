"""Operands that do not fit in their instruction's field: constants in the pass, and other values in the simulator."""

import numpy as np
import pytest

from small_kernels import check
from vpto_text import In, codes, run_text

TYPES = "!pto.ptr<i8, l0a>, !pto.ptr<i8, l0b>, !pto.ptr<i32, l0c>"
PARAMETERS = "%a: !pto.ptr<i8, l0a>, %b: !pto.ptr<i8, l0b>, %sums: !pto.ptr<i32, l0c>, %k: i64"
MAD = f"pto.mad %a, %b, %sums, %l16, %l16, {{}} : {TYPES}, i64, i64, i64"


def check_cube(body):
    return check(body, PARAMETERS, attributes="pto.kernel_kind = #pto.kernel_kind<cube>")


@pytest.mark.parametrize("depth", [4096, -1])
def test_a_constant_outside_the_field_is_an_error(depth):
    [error] = check_cube(MAD.format(f"%l{depth}") + "  // operand-range").diagnostics
    assert error.severity == "error"
    assert error.message == f"`k` of `mad` is {depth}, but the instruction can only encode 1 to 4095"


def test_a_constant_is_found_by_folding():
    check_cube("%twice = arith.muli %l2048, %l2 : i64\n" + MAD.format("%twice") + "  // operand-range")


@pytest.mark.parametrize("depth", ["%l4095", "%k"])
def test_a_value_that_may_fit_is_accepted(depth):
    assert check_cube(MAD.format(depth)).ok


def test_an_unreachable_op_is_not_checked():
    assert check_cube(f"scf.if %false {{\n{MAD.format('%l4096')}\n}}").ok


def test_the_simulator_checks_a_value_that_is_known_only_at_run_time():
    left, right = In(np.zeros(1 << 16, np.int8), "l0a"), In(np.zeros(1 << 16, np.int8), "l0b")
    sums = In(np.zeros(256, np.int32), "l0c")
    body = MAD.format("%k").replace("%l16", "#16")
    assert codes(run_text(body, a=left, b=right, sums=sums, k=np.int64(4096))) == [("operand-range", 1)]
    assert codes(run_text(body, a=left, b=right, sums=sums, k=np.int64(32))) == []

"""Matching ptoas's output with its output for a marked copy. Both are written by hand here."""

import re

import pytest

from vpto_lowering.targets.markers import match_lines


def check(output, marked):
    """Each line of `output` that ends with `// 3, 1` must get those markers."""
    text = re.sub(" // .*", "", output)
    for line, marks in zip(output.split("\n"), match_lines(text, marked), strict=True):
        if expected := line.partition(" // ")[2]:
            assert marks == tuple(map(int, expected.split(", "))), line


def marker(kind, number):
    return f"func.call @marker() {{vpto.{kind} = {number} : i64}} : () -> ()"


def test_kept_ops_are_matched_whatever_their_names_and_their_order():
    check(
        """
func.func @k(%a: i32, %b: i32) { // 0
  %c1 = arith.constant 1 : i32 // 2
  %0 = arith.addi %b, %c1 : i32 // 2
  %1 = arith.addi %a, %c1 : i32 // 1
  scf.if %1 { // 3
    pto.barrier <PIPE_ALL> // 4
  } else { // 3
    pto.barrier <PIPE_ALL> // 5
  } // 3
  return // 0
}""",
        """
func.func @k(%x: i32, %y: i32) attributes {vpto.origin = 0 : i64} {
  %one = arith.constant 1 : i32
  %7 = arith.addi %x, %one {vpto.origin = 1 : i64} : i32
  %8 = arith.addi %y, %one {vpto.origin = 2 : i64} : i32
  scf.if %7 {
    pto.barrier <PIPE_ALL> {vpto.origin = 4 : i64}
  } else {
    pto.barrier <PIPE_ALL> {vpto.origin = 5 : i64}
  } {vpto.origin = 3 : i64}
  return
}""",
    )


def test_expansions_are_told_apart_where_ptoas_has_merged_them():
    check(
        """
func.func @k(%p: !pto.ptr) {
  %0 = pto.addptr %p // 2
  pto.copy %p // 1
  pto.set_flag[<A>] // 1
  pto.wait_flag[<A>] // 2
  pto.vecscope { // 2
    %mask = pto.plt // 2
    pto.vsts %0, %mask // 2
    pto.vsts %0, %mask // 3
  }
  pto.wait_flag[<B>] // 4
  pto.mad %p // 4
}""",
        f"""
func.func @k(%p: !pto.ptr) {{
  {marker("before", 1)}
  %0 = pto.addptr %p
  pto.copy %p
  pto.set_flag[<A>]
  {marker("before", 2)}
  pto.wait_flag[<A>]
  pto.vecscope {{
    %mask = pto.plt
    pto.vsts %0, %mask
  }}
  {marker("before", 3)}
  pto.vecscope {{
    %mask = pto.plt
    pto.vsts %0, %mask
  }}
  pto.wait_flag[<B>]
  pto.mad %p {{vpto.origin = 4 : i64}}
}}""",
    )


def test_an_inlined_op_gets_each_of_its_calls():
    call = "{}\npto.store %p {{vpto.origin = 9 : i64}}\n{}\n"
    first, second = (call.format(marker("enter", number), marker("leave", number)) for number in (1, 2))
    not_inlined = f"{marker('enter', 3)}\ncall @other() {{vpto.origin = 3 : i64}}\n{marker('leave', 3)}\n"
    check("pto.store %p // 9, 1\npto.store %p // 9, 2\ncall @other() // 3", first + second + not_inlined)


@pytest.mark.parametrize("marked", ["", "}\n}", "not IR"])
def test_without_a_marked_output_no_line_is_located(marked):
    assert match_lines("module {\n  pto.barrier\n}\n", marked) == [()] * 4

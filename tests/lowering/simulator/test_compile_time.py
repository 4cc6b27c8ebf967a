"""What kernels compute with unrolled loops, plain functions and run-time events."""

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text
from vpto_lowering.simulator import run_kernel

EVENTS = "E = (pto.Event.ID0, pto.Event.ID3)"
SUM = "total = 0\n{0}for j in range(n): total += step\n{0}print(total)"


def output(body, before=""):
    kernel = analysed(kernel_text(body, "n: pto.i32", before=before), [pto.i32])
    assert not kernel.errors
    done = run_kernel(kernel, {"n": 5})
    assert done.diagnostics == []
    return " ".join(done.output)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for s in pto.static_range(2):\n  step = (pto.i8(1), 100)[s]\n  " + SUM.format("  "), "5 500"),
        ("for s in pto.static_range(2):\n  step = (pto.i16(1), n)[s]\n  " + SUM.format("  "), "5 25"),
        ("if n > 9:\n  step = pto.i8(1)\n  if n > 10: return\nelse:\n  step = 100\n" + SUM.format(""), "500"),
        ("step = pto.i8(1)\nfor i in range(2):\n  " + SUM.format("  ") + "\n  step = 1000", "5 5000"),
    ],
)
def test_a_loop_that_is_analysed_again_does_not_keep_a_narrower_type(body, expected):
    assert output(body) == expected


def test_an_event_that_a_branch_or_a_loop_changes_can_be_compared():
    assert output("e = E[0]\nif n > 3: e = E[1]\nprint(e == E[1], e != E[1], e in E)", EVENTS) == "True False True"
    assert output("e = E[0]\nfor i in range(3):\n  e = E[1] if e == E[0] else E[0]\n  print(e)", EVENTS) == "3 0 3"


def test_an_assertion_in_a_loop_with_no_iterations_is_not_false():
    assert output("for i in pto.static_range(3):\n  for j in range(i):\n    assert i > 0\n    print(i)") == "1 2 2"
    assert output("for i in range(n - 5): assert False") == ""
    reached = analysed(kernel_text("for i in range(n): assert 1 > 2", "n: pto.i32"), [pto.i32])
    assert [each.code for each in reached.errors] == ["static-assertion"]


def test_a_named_tuple_in_an_argument_keeps_its_fields():
    before = """
        from typing import NamedTuple
        class Block(NamedTuple):
            rows: int
        BLOCK = Block(4)
        def first_rows(blocks):
            return blocks[0].rows
    """
    assert output("print(first_rows((BLOCK, BLOCK)))", before) == "4"


def test_nested_loops_that_each_change_a_type_stay_within_the_step_limit():
    levels = range(14)
    lines = [f"{' ' * at}a{at} = 0\n{' ' * at}for i{at} in range(n):" for at in levels]
    lines += [" " * len(levels) + "print(" + " + ".join(f"a{at}" for at in levels) + ")"]
    lines += [f"{' ' * at} a{at} = n" for at in reversed(levels)]
    assert not analysed(kernel_text("\n".join(lines), "n: pto.i32"), [pto.i32]).errors

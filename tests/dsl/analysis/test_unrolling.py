"""`pto.static_range`, and the advice to use it."""

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import check
from vpto_frontend.hir import Instruction, walk


def locks(body, before=""):
    """The buffers that a kernel acquires, in the order of its IR."""
    kernel = analysed(kernel_text(body.replace("mark(", "pto.get_buf(pto.Pipe.V, "), before=before))
    lower(kernel)
    nodes = [node for function in (*kernel.procedures, kernel.entry) for node in walk(function.body.nodes)]
    return [node.attributes["buf_id"] for node in nodes if isinstance(node, Instruction) and node.name == "get_buf"]


@pytest.mark.parametrize(
    "body",
    [
        "for i in RANGE(3): mark(i)",
        "for i in RANGE(9, 2, -3): mark(i)",
        "for i in RANGE(4, 4): mark(i)",
        "for i in RANGE(3): pass\nmark(i)",
        "for i in RANGE(3):\n  for j in RANGE(i): mark([4, 8, 16][i] + j)",
        "for i in RANGE(2): mark(i)\nelse: mark(9)",
        "for i in RANGE(3):\n  if i + 1 < 3: mark((5, 6, 7)[i + 1])",
        "for i in RANGE(3):\n  total = 1 if i == 0 else total * 2\n  mark(total)",
        "for i in RANGE(9):\n  if i == 2: return\n  mark(i)\nmark(30)",
        "for i in RANGE(600):\n  if i == 599: return\nmark(30)",
        "a, b = 1, 2\nfor i in RANGE(3):\n  mark(a)\n  a, b = b, a\n  i = 7",
    ],
)
def test_unrolling_does_what_python_does(body):
    expected = []
    scope = {"mark": expected.append, "RANGE": range}
    exec("def run():\n" + "".join(f" {line}\n" for line in body.splitlines()) + "run()", scope)
    assert locks(body.replace("RANGE", "pto.static_range")) == expected


def test_the_index_is_a_constant_in_a_procedure():
    before = "@pto.inline_proc\ndef lock(i):\n    pto.get_buf(pto.Pipe.V, (3, 5)[i])"
    assert locks("for i in pto.static_range(2): lock(i)", before) == [3, 5]


def test_the_bounds_may_depend_on_the_instance():
    check("""
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        total = None
        for row in pto.static_range(x.shape[0]):
            v = pto.vlds((x, y)[row % 2][0, 0:])
            if row == 0:
                total = v
            else:
                total = pto.vadd(total, v, every)
        pto.vsts(total, y[0, 0:], every)
    """)


@pytest.mark.parametrize(
    "line",
    [
        "for i in pto.static_range(n): pass  # error[not-constant] `static_range`",
        "for i in pto.static_range(0.5): pass  # error[index-type]",
        "for i in pto.static_range(0, 4, 0): pass  # error[loop-step]",
        "for i in pto.static_range(): pass  # error[unsupported-syntax]",
        "for i in pto.static_range(1025): pass  # error[limit] 1,024",
        "for i, j in pto.static_range(2): pass  # error[unpacking]",
        "for i in pto.static_range(0): pto.vaddd()  # error[unknown-op]",
        "r = pto.static_range(2)  # error[not-callable] in a `for`",
        "for t in (x, y): pass  # error[unsupported-syntax] `pto.static_range(...)`",
    ],
)
def test_a_malformed_loop_is_one_error(line):
    check(line)


def test_one_mistake_in_the_body_is_one_diagnostic():
    before = "@pto.inline_proc\ndef lock(i):\n    pto.get_buf(pto.Pipe.V, (3, 5, 7)[i])"
    body = "for i in pto.static_range(8):\n  for j in pto.static_range(2):\n    k = (1, 2)[i + j]\n  lock(i)"
    own, called = analysed(kernel_text(body, before=before)).errors
    assert own.message == "a tuple of 2 has no member `2`"
    assert [each.message for each in own.related] == [f"in the iteration where `{name}` is 1" for name in "ij"]
    assert [each.message for each in called.related] == ["in the iteration where `i` is 3", "in this call of `lock`"]


def test_a_native_diagnostic_in_the_body_is_reported_once():
    check("""
        tile = pto.Tile((2, 64), pto.f32, pto.MemorySpace.UB)
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        for i in pto.static_range(6):
            pto.vsts(pto.vbr(1.0), tile[i, 0:], every)  # error[outside-tile]
    """)


@pytest.mark.parametrize(
    "line",
    [
        "t = (x, y)[i]  # error[not-constant]",
        "pto.get_buf(pto.Pipe.V, i + 1)  # error[not-constant]",
        "k = 1 if pto.constexpr(i == 0) else 2  # error[not-constant]",
        "k = 2 ** i  # error[operand-type]",
    ],
)
def test_static_range_is_advised_where_it_gives_the_constant(line):
    check(
        f"for row in range(n):\n  for i in range(2):\n    {line} over `i` with `pto.static_range` fix: pto.static_range"
    )


def test_the_fix_unrolls_every_loop_that_is_needed():
    before = "@pto.inline_proc\ndef lock(k):\n    pto.get_buf(pto.Pipe.V, k)"
    body = "for i in range(2):\n  for other in range(2):\n    for j in range(i):\n      lock(j)"
    kernel = analysed(kernel_text(body, before=before))
    ((fix,),) = (error.fixes for error in kernel.errors)
    first = kernel.definition.source.node.body[0].lineno
    assert [edit.span.line - first for edit in fix.edits] == [0, 2]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("for i in range(n): k = (1, 2)[i % 2]", "an inner `pto.static_range`"),
        ("for i in range(2): k = (1, 2)[i + n]", ""),
    ],
)
def test_there_is_no_fix_where_unrolling_cannot_help(body, advice):
    (error,) = analysed(kernel_text(body, "n: pto.i32"), [pto.i32]).errors
    assert not error.fixes
    assert advice in error.message if advice else "static_range" not in error.message

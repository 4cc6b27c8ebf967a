"""The passes' diagnostics and repairs, as they reach the author of a kernel."""

import pytest

from markers import check, problems_in

HEAD = """
import tilelang_dsl as pto

@pto.inline_proc
def fetch(far, t):
    pto.copy_gm_to_ubuf(src=far, dst=t.as_ptr(), n_burst=1, len_burst=256, gm_stride=256, ub_stride=256)

@pto.inline_proc
def negate(t):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    pto.vsts(pto.vneg(pto.vlds(t[0, 0:]), every), t[0, 0:], every)

@pto.inline_proc
def both(far, t):
    fetch(far, t)
    negate(t)

@pto.vkernel(op="example", dtypes=[(pto.f32, pto.i32)], advanced=True)
def example(far: pto.ptr(pto.f32, pto.MemorySpace.GM), n: pto.i32):
    t = pto.Tile([1, 64], pto.f32, pto.MemorySpace.UB)
"""
COPY_OUT = "pto.copy_ubuf_to_gm(src=t.as_ptr(), dst=far, n_burst=1, len_burst=256, gm_stride=256, ub_stride=256)"


def kernel(*statements):
    return HEAD.lstrip() + "".join(f"    {statement}\n" for statement in statements)


def repaired(text, problem):
    ((replacement,),) = (repair.replacements for repair in problem.repairs if repair.title.startswith("Insert"))
    lines, (_, ((line, column), _)) = text.split("\n"), replacement.location
    lines[line] = lines[line][:column] + replacement.text + lines[line][column:]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("statements", "omissions"),
    [
        (["fetch(far, t)", "negate(t)"], 1),
        (["both(far, t)"], 1),
        (["both(far, t)", COPY_OUT], 2),
        (["for _ in range(n):", "    fetch(far, t)", "    negate(t)"], 2),
        (["fetch(far, t)", "for _ in range(n):", "    negate(t)", COPY_OUT], 3),
        (["fetch(far, t)", "with pto.vecscope():", "    negate(t)", "    negate(t)"], 2),
    ],
)
def test_each_repair_removes_its_warning_and_adds_none(statements, omissions):
    text = kernel(*statements)
    for left in range(omissions, 0, -1):
        problems = problems_in(text)
        assert [problem.severity for problem in problems] == ["warning"] * left
        text = repaired(text, problems[0])
    assert problems_in(text) == []


def test_an_error_in_a_procedure_names_the_call():
    text = kernel("second_row(t)").replace(
        "@pto.vkernel",
        "@pto.inline_proc\ndef second_row(t):\n"
        "    pto.store_scalar(t.as_ptr(), 64, 0.0)  # error[outside-tile]\n\n@pto.vkernel",
    )
    (problem,) = check(text)
    assert text.split("\n").index("    second_row(t)") in [each.location.range.start.line for each in problem.related]


def test_every_fault_of_a_kernel_is_reported_at_once():
    check("""
        large = pto.Tile([400, 256], pto.f32, pto.MemorySpace.UB)  # error[memory-capacity]
        small = pto.Tile([4, 64], pto.f32, pto.MemorySpace.UB)
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        v = pto.vlds(x[0, 0:])
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.vsts(v, large[0, 0:], every)  # error[register-lifetime] `pipe_barrier`
        for row in range(3, -2, -1):
            pto.vsts(pto.vlds(x[0, 0:]), small[row, 0:], every)  # error[outside-tile] byte -256
        with pto.vecscope():
            with pto.vecscope():  # error[nested-scope]
                pto.vsts(pto.vlds(x[0, 0:]), small[4, 0:], every)  # error[outside-tile]
    """)

"""The passes' diagnostics and fixes, as reported on a kernel's Python source."""

import pytest

from kernels import analysed, kernel_text
from markers import check, diagnostics_in
from ptoas_llvm import to_llvm, with_each_ptoas
from vpto_lowering.authoring.pybind import build_module
from vpto_native import pipeline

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


def apply_fix(text, diagnostic):
    ((replacement,),) = (fix.edits for fix in diagnostic.fixes if fix.title.startswith("Insert"))
    lines, (_, ((line, column), _)) = text.split("\n"), replacement.location
    lines[line] = lines[line][:column] + replacement.text + lines[line][column:]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("statements", "missing_syncs"),
    [
        (["fetch(far, t)", "negate(t)"], 1),
        (["both(far, t)"], 1),
        (["both(far, t)", COPY_OUT], 2),
        (["for _ in range(n):", "    fetch(far, t)", "    negate(t)"], 2),
        (["fetch(far, t)", "for _ in range(n):", "    negate(t)", COPY_OUT], 3),
        (["fetch(far, t)", "with pto.vecscope():", "    negate(t)", "    negate(t)"], 2),
    ],
)
def test_each_fix_removes_its_warning_and_adds_none(statements, missing_syncs):
    text = kernel(*statements)
    for remaining in range(missing_syncs, 0, -1):
        diagnostics = diagnostics_in(text)
        assert [diagnostic.severity for diagnostic in diagnostics] == ["warning"] * remaining
        text = apply_fix(text, diagnostics[0])
    assert diagnostics_in(text) == []


def test_an_error_in_a_procedure_names_the_call():
    text = kernel("second_row(t)").replace(
        "@pto.vkernel",
        "@pto.inline_proc\ndef second_row(t):\n"
        "    pto.store_scalar(t.as_ptr(), 64, 0.0)  # error[outside-tile]\n\n@pto.vkernel",
    )
    (diagnostic,) = check(text)
    assert text.split("\n").index("    second_row(t)") in [
        each.location.range.start.line for each in diagnostic.related
    ]


def test_all_errors_in_a_kernel_are_reported_at_once():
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


def pointer(dtype, space):
    return f"pto.castptr(0, pto.ptr(pto.{dtype}, pto.MemorySpace.{space}))"


# A statement, an element type that ptoas does not support in it, and one that it does.
UNSUPPORTED_TYPES = [
    (
        f"pto.mad({pointer('{0}', 'LEFT')}, {pointer('{0}', 'RIGHT')}, {pointer('f32', 'ACC')}, 16, 16, 16)",
        "i8",
        "bf16",
    ),
    (f"pto.mad({pointer('{0}', 'LEFT')}, {pointer('{0}', 'RIGHT')}, {pointer('i32', 'ACC')}, 16, 16, 16)", "f32", "i8"),
    (
        f"pto.mad({pointer('{0}', 'LEFT')}, {pointer('{0}', 'RIGHT')}, {pointer('f32', 'ACC')}, 16, 16, 64)",
        "f4e2m1x2",
        "f8e5m2",
    ),
    (
        f"pto.mad({pointer('i8', 'LEFT')}, {pointer('i8', 'RIGHT')}, {pointer('{0}', 'ACC')}, 16, 16, 32)",
        "ui32",
        "si32",
    ),
    (
        (
            f"pto.mte_gm_l1_frac({pointer('{0}', 'GM')}, {pointer('{0}', 'MAT')}, pto.FractalMode.DN2NZ, "
            "shape=(16, 32), src_layout=(16,), dst_group=(1, 1, 16, 0), ctrl=(0, False))"
        ),
        "f4e2m1x2",
        "f8e5m2",
    ),
    (f"pto.mte_l0c_ub({pointer('{0}', 'ACC')}, {pointer('{0}', 'UB')}, 16, 16, 16, 16, 0)", "i32", "f32"),
    (f"pto.vbitsort({pointer('f32', 'UB')}, {pointer('{0}', 'UB')}, {pointer('i32', 'UB')}, 1)", "i32", "f32"),
]


def lower_statement(statement):
    decorator = "ckernel" if "MAT" in statement or "ACC" in statement else "vkernel"
    module = build_module(analysed(kernel_text(statement, decorator=decorator)))
    codes = [each.code for each in pipeline.lower(module).diagnostics]
    return codes, pipeline.render(module).text


@pytest.mark.parametrize(("statement", "unsupported", "supported"), UNSUPPORTED_TYPES)
def test_element_types_that_ptoas_does_not_support_get_a_warning(statement, unsupported, supported):
    assert lower_statement(statement.format(unsupported))[0] == ["ptoas-lacks"]
    assert lower_statement(statement.format(supported))[0] == []


@with_each_ptoas
@pytest.mark.parametrize(("statement", "unsupported", "supported"), UNSUPPORTED_TYPES)
def test_ptoas_agrees(statement, unsupported, supported, profile):
    assert "call void @llvm.hivm" in to_llvm(lower_statement(statement.format(supported))[1], profile)
    with pytest.raises(AssertionError, match="failed to legalize"):
        to_llvm(lower_statement(statement.format(unsupported))[1], profile)

"""What names hold after branches, loops, scopes and procedures. `x` and `y` are f32 tiles, and `n` is an i32."""

import pytest

from kernels import analysed, kernel_text
from markers import check


def test_a_type_change_is_reported_on_the_assignment_that_makes_it():
    check("""
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        v = pto.vlds(x[0, 0:])
        gain = 1.0
        for r in range(4):
            v = pto.vabs(v, every)
            v = v.astype(pto.i32)  # error[type-change] an i32 vector here, and an f32 vector when the loop starts
            v = pto.vabs(v, every)
        if n > 0:
            gain = n  # error[type-change]
        pto.vsts(pto.vmuls(v, gain, every), y[0, 0:], every)
    """)


@pytest.mark.parametrize(("before", "inside"), [("None", "pto.vlds(x[r, 0:])"), ("pto.vlds(x[0, 0:])", "None")])
def test_a_loop_cannot_change_none_and_a_value_into_each_other(before, inside):
    check(f"""
        last = {before}
        for r in range(4):
            last = {inside}  # error[type-change] when the loop starts
        pto.vsts(last, y[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
    """)


@pytest.mark.parametrize(("before", "diagnostic"), [("total = 0", "error[type-mismatch]"), ("", "error[unbound-name]")])
def test_a_sum_with_a_wrong_first_value_gets_one_error(before, diagnostic):
    check(f"""
        {before}
        for r in range(4):
            total = total + pto.load_scalar(x.as_ptr(), r)  # {diagnostic}
        pto.store_scalar(y.as_ptr(), 0, total)
    """)


def test_tiles_that_differ_only_in_shape_are_told_apart():
    check("""
        scratch = pto.Tile((4, 64), pto.f32, pto.MemorySpace.UB)
        if n > 0:
            scratch = pto.Tile((8, 64), pto.f32, pto.MemorySpace.UB)  # error[type-change] `Tile(8x64, f32, UB)` here
    """)


def test_code_after_a_return_is_still_checked_for_unsupported_syntax():
    check("return\npto.vlogg(x)  # error[unknown-op]")


def test_a_kernel_cannot_return_a_vector():
    check("return pto.vlds(x[0, 0:])  # error[expired-value] store its results")


def test_a_count_may_widen_and_a_name_may_change_in_straight_code():
    check("""
        left = 100
        if n > 0:
            left = n
        for c in range(0, 128, 64):
            live, left = pto.make_mask(pto.f32, left)
            v = 1
            v = pto.vlds(x[0, c:])
            pto.vsts(v, y[0, c:], live)
    """)


@pytest.mark.parametrize(
    ("opening", "diagnostic"),
    [
        ("if n > 0:", "error[unbound-name] one branch"),
        ("for _ in range(n):", "error[unbound-name] inside a loop"),
        ("with pto.vecscope():", "error[expired-value]"),
    ],
)
def test_a_value_does_not_always_outlive_its_block(opening, diagnostic):
    check(f"""
        {opening}
            inner = n + 1
        pto.store_scalar(y.as_ptr(), inner, 1.0)  # {diagnostic}
    """)


def test_constants_and_types_outlive_a_scope():
    check("""
        with pto.vecscope():
            at, kind = 2 * 3, pto.f32
        pto.store_scalar(y.as_ptr(), at, kind(1))
    """)


def test_a_local_hides_the_module_s_name_from_the_start():
    check("""
        ROW = 1

        @pto.vkernel(op="example", dtypes=[(pto.f32,)], advanced=True)
        def example(y: pto.Tile):
            pto.store_scalar(y.as_ptr(), ROW, 1.0)  # error[unbound-name] before it is assigned
            ROW = 2
    """)


def test_a_compile_time_value_cannot_depend_on_run_time():
    check("""
        kind = pto.f32
        if n > 0:
            kind = pto.f16
        pto.vbr(kind(1))  # error[unbound-name] `pto.constexpr`
        if pto.constexpr(n > 0):  # error[not-constant]
            pass
    """)


def test_a_strict_scope_sees_types_and_captures_alone():
    check("""
        kind = x.element_type
        with pto.strict_vecscope(y) as (target):
            every = pto.make_mask(kind, pto.PAT.ALL)
            pto.vsts(pto.vbr(kind(n)), target[1, 0:], every)  # error[not-captured] fix: (target, n)
    """)


def test_python_skips_the_second_operand_and_so_does_checking():
    check("""
        sizes = (4, 64)
        if pto.constexpr(len(sizes) > 2 and sizes[2] > 1):
            pto.vbr(x)
    """)


@pytest.mark.parametrize(
    "line",
    [
        "while n > 0:  # error[unsupported-syntax] `for` loop",
        "for total in x:  # error[unsupported-syntax] `range(...)`",
        "for total in range(0, 4, 0):  # error[loop-step]",
        "with open as total:  # error[unsupported-syntax] `pto.vecscope()`",
        "with pto.strict_vecscope(n, y) as (total,):  # error[unpacking]",
    ],
)
def test_an_unsupported_block_gets_one_error(line):
    check(f"{line}\n    total = 1\n")


def test_returns_must_agree():
    check("""
        @pto.inline_proc
        def halved(value):
            if value > 0:
                return value // 2  # error[type-change] and `None` otherwise

        @pto.vkernel(op="example", dtypes=[(pto.i32,)])
        def example(n: pto.i32):
            halved(n)
    """)


def test_an_error_in_a_procedure_is_reported_once_and_names_a_call():
    (diagnostic,) = [
        diagnostic
        for diagnostic in check("""
            @pto.inline_proc
            def root(value, live):
                return pto.vsqrt(value, live)  # error[element-type]

            @pto.vkernel(op="example", dtypes=[(pto.i32,)])
            def example(x: pto.Tile):
                every = pto.make_mask(pto.i32, pto.PAT.ALL)
                pto.vsts(root(pto.vlds(x[0, 0:]), every), x[0, 0:], every)
                pto.vsts(root(pto.vlds(x[1, 0:]), every), x[1, 0:], every)
        """)
        if diagnostic.severity == "error"
    ]
    assert "in this call of `root`" in repr(diagnostic)


def test_procedures_cannot_call_each_other_in_a_cycle():
    kernel = analysed(
        kernel_text(
            "ping(1)",
            before="""
            @pto.inline_proc
            def ping(at):
                pong(at)

            @pto.inline_proc
            def pong(at):
                ping(at + 1)
            """,
        )
    )
    assert [error.code for error in kernel.errors] == ["recursion"]


def test_nested_loops_that_each_need_a_second_attempt_are_not_exponential():
    depth = 16
    lines = [
        f"{'    ' * at}c{at} = 0\n{'    ' * at}for _ in range(2):\n{'    ' * at}    c{at} = n" for at in range(depth)
    ]
    kernel = analysed(kernel_text("\n".join(lines), "n: pto.i32"))
    assert not kernel.errors
    assert kernel.complete


def test_a_procedure_s_arguments_are_computed_in_the_order_of_its_parameters():
    before = """
        @pto.inline_proc
        def three(first, second, third=1):
            pass
    """
    kernel = analysed(kernel_text("three(second=pto.get_block_num(), first=pto.get_block_idx())", before=before))
    *queries, call = kernel.entry.body.nodes
    assert [query.name for query in queries] == ["get_block_idx", "get_block_num"]
    assert list(call.arguments[:2]) == [query.results[0] for query in queries]

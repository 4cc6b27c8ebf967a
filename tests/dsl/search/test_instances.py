"""Which instances are found, and which of their diagnostics are reported."""

import pytest

from markers import PATH, check, diagnostics_in, workspace_of
from vpto_frontend.definitions import write_instance
from vpto_frontend.limits import INSTANCES
from vpto_frontend.search import format_instance


def kernel(options, body, parameters="x: pto.Tile, y: pto.Tile", above=""):
    """A kernel that loads `v` from `x`, does `body` and stores `v` to `y`."""
    lines = [
        "every = pto.make_mask(x.element_type, pto.PAT.ALL)",
        "v = pto.vlds(x[0, 0:])",
        *body.strip("\n").splitlines(),
        "pto.vsts(v, y[0, 0:], every)",
    ]
    options = options if "ops=" in options else f'op="demo", {options}'
    return f"{above}\n@pto.vkernel({options})\ndef demo({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


def only_kernel(text):
    [found] = workspace_of(text).kernels(PATH)
    return found


def shown(text):
    """Return the default instance, which must have IR and no diagnostics."""
    assert check(text) == []
    found = only_kernel(text)
    assert found.active_compilation().has_ir
    return format_instance(found.active_compilation().instance)


def test_a_kernel_that_declares_nothing_gets_a_plain_instance():
    assert shown(kernel("", "v = pto.vabs(v, every)")) == "demo (f32, f32) 16x128"


def test_types_are_searched_until_the_body_accepts_them():
    assert shown(kernel("", "v = pto.vshls(v, pto.i16(1), every)")) == "demo (i32, i32) 16x128"


def test_types_are_searched_independently():
    assert shown(kernel("", "v = pto.vbitcast(pto.vexp(v, every), pto.ui32)")) == "demo (f32, ui32) 16x128"


def test_memory_spaces_are_searched():
    text = """
        @pto.ckernel(op="demo", dtypes=[(pto.f16, pto.f16, pto.f32)])
        def demo(a: pto.Tile, b: pto.Tile, c: pto.Tile):
            pto.mad(a.as_ptr(), b.as_ptr(), c.as_ptr(), 16, 16, 16)
    """
    assert shown(text) == "demo (f16, f16, f32) a: 16x128 LEFT, b: 16x128 RIGHT, c: 16x128 ACC"


def test_ranks_are_searched():
    assert shown(kernel("", "pto.vsts(v, line[0:], every)", "x: pto.Tile, y: pto.Tile, line: pto.Tile")).endswith(
        "line: 128"
    )


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("lambda x, y: x.dtype == pto.i16 and y.dtype == x.dtype", "(i16, i16)"),
        ("lambda x_shape, y_shape: x_shape[1] == 2 * y_shape[1]", "x: 16x256, y: 16x128"),
        ("lambda x: x.shape[1] == 1536", "x: 16x1536"),
        ("lambda y: y.valid_shape[1] % 32 != 0", "y: 16x128 valid 13x125"),
        ("lambda y: y.config.pad_value == pto.PadValue.MIN", "pad_value=MIN"),
        ("lambda mode: mode == 'fast'", "mode='fast'"),
        ("lambda depth=0: depth > 400", "depth=401"),
        ("lambda x: x.shape == (32, 96)", "x: 32x96"),
        ("lambda x: x.shape[1] == 4096 and x.shape[0] == 1", "x: 1x4096"),
    ],
)
def test_constraints_are_met(constraint, expected):
    assert expected in shown(kernel(f"constraints=[{constraint}]", ""))


def test_a_signature_that_the_constraints_reject_is_not_checked():
    options = "dtypes=[(pto.i32, pto.i32), (pto.f32, pto.f32)], constraints=[lambda x: x.dtype == pto.f32]"
    assert "(f32, f32)" in shown(kernel(options, "v = pto.vexp(v, every)"))


def test_with_no_instance_the_other_checks_still_run():
    text = kernel("constraints=[lambda x: x.shape[0] < 0]", "v = pto.vabss(v, every)  # error[unknown-op]")
    check(text.replace("pto.Tile):", "pto.Tile):  # hint[no-instance] constraints"))


def test_a_constraint_that_always_raises_is_reported_where_it_does():
    above = "def wide(x):\n    return x.shape[1] > WIDTH  # error[undefined-name]\n"
    check(kernel("constraints=[wide]", "", above=above))


def test_a_constraint_that_raises_only_for_a_guess_is_not_an_error():
    text = kernel("constraints=[lambda x: 1 // (x.shape[0] - 16) > 1000]", "")
    assert [(each.code, each.severity) for each in diagnostics_in(text)] == [("no-instance", "warning")]


def test_an_error_in_one_signature_names_it():
    options = "dtypes=[(pto.f32, pto.f32), (pto.i32, pto.i32)]"
    check(kernel(options, "v = pto.vexp(v, every)  # error[element-type] [for (i32, i32)]"))


def test_an_error_in_one_op_names_it():
    options = 'ops=["a", "b"], dtypes=[(pto.i32, pto.i32)], templates={"f": {"a": "vabs", "b": "vexp"}}'
    check(kernel(options, 'v = pto.tpl("f", v, every)  # error[element-type] [for b]'))


def test_an_error_in_one_kernel_of_a_factory_names_it():
    _, second = check("""
        def make(dtype):
            @pto.vkernel(op="demo", dtypes=[(dtype,)], name=f"exp_{dtype}")
            def demo(x: pto.Tile):
                live = pto.make_mask(dtype, pto.PAT.ALL)
                pto.vsts(pto.vexp(pto.vlds(x[0, 0:]), live), x[0, 0:], live)  # error[element-type] `exp_i32`
                pto.vabss()  # error[unknown-op]
            return demo

        KERNELS = [make(dtype) for dtype in (pto.f32, pto.i32, pto.f16)]
    """)
    assert "[" not in second.message


def test_a_result_that_is_thrown_away_is_a_warning():
    check(kernel("", "pto.vabs(v, every)  # warning[unused-value] changes none of its arguments"))


def test_an_error_in_every_signature_is_reported_once_and_names_none():
    [diagnostic] = check(
        kernel("dtypes=[(pto.i32, pto.i32), (pto.i16, pto.i16)]", "v = pto.vexp(v, every)  # error[element-type]")
    )
    assert "[" not in diagnostic.message


def test_an_error_that_no_guess_avoids_is_reported():
    options = "dtypes=[(pto.AnyInt, pto.AnyInt)]"
    check(kernel(options, "v = pto.vexp(v, every)  # error[element-type] in every instance tried"))


def test_a_bad_guess_does_not_hide_a_real_error():
    body = "v = pto.vshls(v, pto.i16(1), every)\nv = pto.vexp(v, every)  # error[element-type]"
    check(kernel("", body))


def test_a_generic_signature_that_one_op_cannot_take_is_a_warning():
    options = 'ops=["a", "b"], dtypes=[(pto.AnyInt, pto.AnyInt)], templates={"f": {"a": "vabs", "b": "vexp"}}'
    check(kernel(options, 'v = pto.tpl("f", v, every)  # warning[element-type] for b'))


CONDITIONS = [
    "x.element_type == pto.i16",
    "x.element_type != pto.f32 and pto.bytewidth(x.element_type) == 1",
    "y.pad_value != pto.PadValue.NULL",
    "y.compact_mode == pto.CompactMode.ROW_PLUS_ONE",
    "x.shape[0] < y.shape[0]",
    "x.shape[1] > 5000",
    'pto.get_op_attr("mode", "plain") == "fancy"',
    'pto.get_op_attr("twice", False)',
    'pto.get_op_attr("rounds", 2) > 9',
]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_each_arm_is_reached_by_an_instance_with_ir(condition):
    text = kernel("", f"if pto.constexpr({condition}):\n    v = pto.vneg(v, every)")
    assert check(text) == []
    found = only_kernel(text)
    assert ["pto.vneg" in found.compile(each).render().text for each in found.instances()] == [False, True]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_native_error_in_an_arm_is_found(condition):
    body = f"""
if pto.constexpr({condition}):
    huge = pto.Tile([512, 1024], x.element_type, pto.MemorySpace.UB)  # error[memory-capacity]
    pto.vsts(v, huge[0, 0:], every)
"""
    check(kernel("", body))


def test_an_error_in_the_arm_for_one_type_is_reported():
    body = """
if pto.constexpr(x.element_type == pto.f16):
    v = pto.vabs(v, pto.make_mask(pto.f32, pto.PAT.ALL))  # error[mask-width]
"""
    check(kernel("", body))


def test_a_name_that_only_some_types_bind_is_not_an_error():
    body = """
if pto.constexpr(x.element_type == pto.f16):
    step = pto.f16(1.0)
elif pto.constexpr(x.element_type == pto.i16):
    step = pto.i16(1)
v = pto.vadds(v, step, every)
"""
    assert "(f16, f16)" in shown(kernel("", body))


def test_an_arm_that_suits_only_some_signatures_is_a_warning():
    body = """
if pto.constexpr(pto.get_op_attr("curve", "flat") == "exp"):
    v = pto.vexp(v, every)  # warning[element-type] [for (i32, i32)]
"""
    check(kernel("dtypes=[(pto.f32, pto.f32), (pto.i32, pto.i32)]", body))


def test_an_arm_that_nothing_reaches_gets_the_checks_that_need_no_instance():
    body = "if pto.constexpr(x.element_type == pto.i8):\n    v = pto.vabss(v, every)  # error[unknown-op]"
    check(kernel("dtypes=[(pto.f32, pto.f32)]", body))


def test_an_invalid_condition_does_not_check_an_arm_with_the_other_arms_types():
    body = """
if pto.constexpr(x.element_type == pto.f33):  # error[unknown-op]
    v = pto.vexp(v, every)
    v = pto.vabss(v, every)  # error[unknown-op]
else:
    v = pto.vnot(v, every)
"""
    check(kernel("dtypes=[(pto.f32, pto.f32), (pto.i32, pto.i32)]", body))
    check(kernel("", body))


def test_each_signature_may_have_its_own_side_of_an_early_return():
    body = """
if pto.constexpr(pto.get_op_attr("integer", False)):
    pto.vsts(pto.vnot(v, every), y[0, 0:], every)  # warning[element-type] for (f32, f32)
    return
v = pto.vexp(v, every)  # warning[element-type] for (i32, i32)
"""
    check(kernel("dtypes=[(pto.f32, pto.f32), (pto.i32, pto.i32)]", body))


def test_an_attribute_is_guessed_that_avoids_an_error():
    body = 'if pto.constexpr(pto.get_op_attr("mode") == "negate"):\n    w = pto.vneg(v, every)\nv = w'
    assert "mode='negate'" in shown(kernel("", body))


def test_a_rare_pair_of_types_is_found():
    text = """
        @pto.vkernel(op="demo")
        def demo(x: pto.Tile, y: pto.Tile):
            live = pto.make_mask(x.element_type, pto.PAT.ALL)
            v = pto.vcvt(pto.vlds(x[0, 0:]), y.element_type, live, rnd=pto.VcvtRoundMode.R, part=pto.VcvtPartMode.P2)
            pto.vsts(v, y[0, 0:], pto.make_mask(y.element_type, pto.PAT.ALL))
    """
    assert "(bf16, f4" in shown(text)


def test_a_late_line_can_decide_the_types_of_earlier_ones():
    text = """
        @pto.ckernel(op="demo")
        def demo(a: pto.Tile, b: pto.Tile, bias: pto.Tile, c: pto.Tile, out: pto.TensorView):
            pto.mad_bias(a.as_ptr(), b.as_ptr(), c.as_ptr(), bias.as_ptr(), 16, 16, 16)
            pto.pipe_barrier(pto.PIPE.ALL)
            pto.mte_l0c_gm(c.as_ptr(), out.as_ptr(), 16, 16, 16, 16, 0, 0, pre_quant=(pto.f32(1.0), "deqf16_scalar"))
    """
    found = only_kernel(text)
    assert found.active_compilation().has_ir
    assert "i32, i32, f16)" in format_instance(found.active_compilation().instance)


def test_an_error_that_each_of_several_types_causes_is_avoided():
    body = """
if pto.constexpr(y.element_type != pto.f32):
    v = pto.vsel(pto.vlds(a[0, 0:]), pto.vlds(b[0, 0:]), pto.make_mask(pto.i8, pto.PAT.VL8))
"""
    assert check(kernel("advanced=True", body, "x: pto.Tile, a: pto.Tile, b: pto.Tile, c: pto.Tile, y: pto.Tile")) == []


def test_layouts_are_searched():
    text = kernel("", "pto.vsts(v, z[0:, 3], every)", "x: pto.Tile, y: pto.Tile, z: pto.Tile")
    assert shown(text).endswith("z: 16x128 b_layout=COL_MAJOR")


def test_the_outlier_among_contradictory_lines_is_reported():
    body = "v = pto.vlds(y[0:])  # error[tile-index]\npto.vsts(v, y[1, 0:], every)"
    check(kernel("dtypes=[(pto.f32, pto.f32)]", body))


def test_attributes_are_guessed_that_the_native_passes_accept():
    body = 'rows = pto.Tile([pto.get_op_attr("rows"), pto.get_op_attr("columns")], pto.f32, pto.MemorySpace.UB)'
    assert "rows=64, columns=64" in shown(kernel("", body + "\npto.vsts(v, rows[3, 0:], every)"))


def test_an_attribute_with_no_default_is_guessed():
    body = 'v = pto.vsel(v, v, pto.vcmp(v, v, every, pto.get_op_attr("test")))'
    assert "test=" in shown(kernel("advanced=True", body))


def test_a_warning_that_another_type_avoids_is_not_reported():
    text = """
        @pto.ckernel(op="demo", dtypes=[(pto.i8, pto.i8, pto.%s)])
        def demo(a: pto.Tile, b: pto.Tile, c: pto.Tile):
            pto.mad(a.as_ptr(), b.as_ptr(), c.as_ptr(), 16, 16, 16)%s
    """
    check(text % ("f32", "  # warning[ptoas-lacks]"))
    assert "(i8, i8, i32)" in shown(text % ("AnyType", ""))


def test_a_guessed_shape_causes_no_warning():
    assert check(kernel("", "v = pto.vlds(x[100, 0:])")) == []


def test_an_error_that_a_larger_shape_would_avoid_is_not_reported():
    body = "copy = pto.Tile(x.shape, x.element_type, pto.MemorySpace.UB)\npto.vsts(v, copy[40, 512:], every)"
    assert [(each.code, each.severity) for each in diagnostics_in(kernel("", body))] == [("no-instance", "warning")]


def test_a_guess_that_makes_a_loop_dead_does_not_hide_its_error():
    body = """
scratch = pto.Tile([4, 64], x.element_type, pto.MemorySpace.UB)
for _ in range(1, x.shape[0], 1):
    pto.vsts(v, scratch[4, 0:], every)  # error[outside-tile]
"""
    check(kernel("", body))


def test_a_pin_is_shown_and_may_span_lines():
    above = (
        '# A remark.\n# vpto: instance {"dtypes": ["f16", "f16"],\n#   "tiles": {"x": {"shape": [2, 256]}}}\n# Another.'
    )
    assert shown(kernel("", "", above=above)) == "demo (f16, f16) y: 16x128, x: 2x256"


def test_an_error_in_a_pinned_instance_is_reported():
    above = '# vpto: instance {"dtypes": ["i32", "i32"]}'
    check(kernel("", "v = pto.vexp(v, every)  # error[element-type] the pinned demo (i32, i32)", above=above))


@pytest.mark.parametrize(
    ("pin", "reason"),
    [("{", "not JSON"), ('{"op": "other"}', "not an op"), ('{"tiles": {"x": {"shape": [64, 64]}}}', "rejected")],
)
def test_a_bad_pin_is_reported_and_the_kernel_still_has_ir(pin, reason):
    workspace = workspace_of(kernel("constraints=[lambda x: x.shape[0] < 64]", "", above=f"# vpto: instance {pin}"))
    [diagnostic] = workspace.diagnostics(PATH)
    assert (diagnostic.code, diagnostic.location.range.start.line) == ("invalid-pin", 3)
    assert reason in diagnostic.message
    assert workspace.kernels(PATH)[0].active_compilation().has_ir


def test_each_instance_found_can_be_requested_again():
    found = only_kernel(kernel("", f"if pto.constexpr({CONDITIONS[2]}):\n    v = pto.vneg(v, every)"))
    for instance in found.instances():
        assert found.compile(write_instance(instance)).instance == instance


def test_too_many_instances_name_the_limit():
    found = only_kernel(kernel(f'ops=[f"op{{n}}" for n in range({INSTANCES.maximum + 1})]', ""))
    assert len(found.instances()) == INSTANCES.maximum
    assert [each.message for each in found.diagnostics()] == [INSTANCES.message]


@pytest.mark.parametrize(
    ("other", "own", "reason"),
    [
        ("priority=1", "dtypes=[(pto.f16, pto.f32)]", "higher priority"),
        ("dtypes=[(T, T)], priority=1", "dtypes=[(pto.f16, pto.f16), (T, T)]", "higher priority"),
        ("", "constraints=[lambda x: x.rank == 2]", "same priority"),
        ("dtypes=[(T, T)], priority=1", "dtypes=[(pto.AnyFloat, pto.AnyFloat)]", None),
        ("dtypes=[(pto.f16, pto.f16)], priority=1", "", None),
        ("priority=1, constraints=[lambda x: x.rank == 2]", "", None),
        ("", "priority=1, dtypes=[(T, T)]", None),
        ("dtypes=[(T, T)]", "dtypes=[(pto.f16, pto.i8)], constraints=[lambda x: x.dtype == pto.f32]", "reject every"),
    ],
)
def test_a_kernel_that_can_never_be_selected(other, own, reason):
    check(f"""
        T = pto.TypeVar("T")
        @pto.vkernel(op="demo", {other})
        def other(x: pto.Tile, y: pto.Tile):
            pass
        @pto.vkernel(op="demo", {own})
        def own(x: pto.Tile, y: pto.Tile):  {f"# warning[never-selected] {reason}" if reason else ""}
            pass
    """)


def test_an_arm_that_needs_several_guesses_at_once_is_reached():
    body = """
if pto.constexpr(x.element_type == pto.f16 and y.shape[1] > 300 and pto.get_op_attr("rounds", 1) == 3):
    v = pto.vnot(v, every)  # error[element-type]
"""
    check(kernel("", body))


def test_an_arm_of_a_procedure_is_reached_by_what_its_caller_compares():
    above = """
@pto.inline_proc
def shift(v, live, dtype, exact):
    if pto.constexpr(exact):
        if pto.constexpr(dtype == pto.f16):
            return pto.vnot(v, live)  # error[element-type]
    return v
"""
    body = 'v = shift(v, every, x.element_type, pto.get_op_attr("precision", "usual") == "high")'
    check(kernel("dtypes=[(pto.AnyFloat, pto.AnyFloat)]", body, above=above))


def test_the_other_arm_of_a_conditional_expression_does_not_hide_an_error():
    check(kernel("", "v = pto.vexp(v, every) if x.element_type == pto.i32 else v  # error[element-type]"))


@pytest.mark.parametrize(
    ("above", "body"),
    [
        ("ROW = {48: 1, 96: 2}", "v = pto.vlds(x[ROW[x.shape[1]], 0:])"),
        ('ROW = {"top": 0, "next": 1}', 'v = pto.vlds(x[ROW[pto.get_op_attr("row")], 0:])'),
        ("", "rest = pto.Tile([4, x.shape[1] - 128], pto.f32, pto.MemorySpace.UB)\npto.vsts(v, rest[0, 0:], every)"),
    ],
)
def test_the_failing_expression_hints_at_a_better_guess(above, body):
    shown(kernel("", body, above=above))


@pytest.mark.parametrize(
    "body",
    [
        "if pto.constexpr(x.shape[0] * x.shape[1] == 3001):\n    w = v\nv = w",
        "_ = pto.Tile([4, x.shape[0] * x.shape[1] - 999999999], pto.f32, pto.MemorySpace.UB)",
    ],
)
def test_an_error_that_an_untried_size_would_avoid_is_not_reported(body):
    assert [(each.code, each.severity) for each in diagnostics_in(kernel("", body))] == [("no-instance", "warning")]


def test_an_error_that_reads_a_size_but_occurs_for_every_size_is_reported():
    check(kernel("", "v = pto.vlds(x[x.shape[2], 0:])  # error[tuple-index]"))


def test_a_built_in_constraint_is_met_on_every_tile():
    text = kernel("constraints=[pto.tensor_rank(1)]", "").replace("0, 0:", "0:")
    assert shown(text) == "demo (f32, f32) 128"


@pytest.mark.parametrize(
    ("constraint", "codes"),
    [
        ("lambda source: source.config.layout == pto.ViewLayout.DN", []),
        ("lambda source: source.shape[4].value is not None", ["no-instance"]),
        ("lambda count: count.value.value == 3", ["no-instance"]),
    ],
)
def test_a_constraint_on_a_view_or_a_scalar_does_not_rule_the_kernel_out(constraint, codes):
    parameters = "x: pto.Tile, y: pto.Tile, source: pto.TensorView, count: pto.i32"
    assert [
        diagnostic.code for diagnostic in diagnostics_in(kernel(f"constraints=[{constraint}]", "", parameters))
    ] == codes


@pytest.mark.parametrize(
    "condition",
    ["y.shape[1] % pto.get_lanes(y.element_type) != 0", "y.shape[0] > 20 or pto.bytewidth(y.element_type) == 1"],
)
def test_an_arm_that_one_type_fails_in_is_tried_with_a_size_that_leads_there(condition):
    assert check(kernel("", f"if pto.constexpr({condition}):\n    v = pto.vexp(v, every)")) == []


def test_the_outlier_is_reported_even_if_the_first_guess_suits_it():
    body = """
v = pto.vadds(v, 1.5, every)  # error[type-mismatch]
pto.vsts(pto.vnot(pto.vlds(x[1, 0:]), every), y[1, 0:], every)
pto.vsts(pto.vshls(pto.vlds(x[2, 0:]), pto.i16(1), every), y[2, 0:], every)
"""
    check(kernel("", body))


def test_an_arm_for_the_widest_types_is_reached():
    body = "if pto.constexpr(pto.bytewidth(x.element_type) == 8):\n    v = pto.vexp(v, every)  # error[element-type]"
    check(kernel("", body, "x: pto.Tile, a: pto.Tile, b: pto.Tile, y: pto.Tile"))


def test_many_tests_of_one_shape_need_a_bounded_number_of_instances():
    def searched(count, last=""):
        test = "if pto.constexpr(x.shape[1] == {}):\n    pto.store_scalar(y.as_ptr(), 0, 1.0)\n"
        workspace = workspace_of("".join(test.format(8 * (at + 1)) for at in range(count)) + last)
        codes = [each.code for each in workspace.diagnostics(PATH)]
        return codes, len(workspace.kernels(PATH)[0].instances())

    # The last arm has an error that shows only with its shape.
    assert searched(20, "    pto.vsts(pto.vlds(x[0:]), y[0, 0:], pto.pset_b32(pto.PAT.ALL))")[0] == ["tile-index"]
    codes, instances = searched(190)
    assert codes == ["no-instance"]
    assert instances <= 40

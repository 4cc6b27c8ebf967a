"""The overloads of the loads from L1 to L0 that ptoas 0.60 added."""

import pytest

from vpto_native import pipeline

BLOCK = "%a, %b, %c, %d, %e, %f"


def module_text(name, operands):
    space, count = name.removeprefix("mte_l1_").removesuffix("_mx"), operands.count("%")
    pointers = "!pto.ptr<f8E5M2, l1>", f"!pto.ptr<f8E5M2, {space}>"
    return f"""func.func @k(%x: {pointers[0]}, %y: {pointers[1]}, {BLOCK.replace(",", ": i64,")}: i64) {{
        %zero = arith.constant 0 : i64
        pto.{name} %x, %y, {operands} : {", ".join([*pointers, *["i64"] * count])}
        return
    }}"""


def generic(text):
    return pipeline.render(pipeline.parse(text), generic=True).text


@pytest.mark.parametrize(
    ("name", "named", "in_order"),
    [
        ("mte_l1_l0a", "k(%b), m(%a), start_row(%c), start_col(%d)", "%a, %b, %c, %d"),
        ("mte_l1_l0b", "n(%b), k(%a), start_col(%d), start_row(%c)", "%a, %b, %c, %d"),
        ("mte_l1_l0b", "dst_stride(%f), m_start(%a), k_start(%b), m_step(%c), k_step(%d), src_stride(%e)", BLOCK),
        ("mte_l1_l0a_mx", "y_start(%b), x_start(%a), x_step(%c), y_step(%d), src_stride(%e), dst_stride(%f)", BLOCK),
    ],
)
def test_named_operands_mean_the_positional_ones_and_round_trip(name, named, in_order):
    module = pipeline.parse(module_text(name, named))
    assert pipeline.verify(module) == []
    assert generic(pipeline.render(module).text) == generic(module_text(name, in_order))


@pytest.mark.parametrize(
    "operands", ["%a, %b, %c, %d, %e", "m(%a), k(%b), m_step(%c), k_step(%d)", "m(%a), m(%b), %c, %d"]
)
def test_an_incomplete_or_mixed_list_is_a_syntax_error(operands):
    with pytest.raises(pipeline.ParseError, match="expected either m, k, start_row, start_col, or m_start"):
        pipeline.parse(module_text("mte_l1_l0a", operands))


def test_only_a_load_of_scales_may_be_empty():
    operands = "%zero, %zero, %c, %zero, %e, %f"
    with pytest.raises(pipeline.ParseError, match="needs k_step of 1 or more, not 0"):
        pipeline.parse(module_text("mte_l1_l0a", operands))
    assert pipeline.verify(pipeline.parse(module_text("mte_l1_l0a_mx", operands))) == []


@pytest.mark.parametrize("name", ["mte_l1_l0a", "mte_l1_l0b_mx"])
def test_the_generic_syntax_may_have_operand_segments(name):
    ours = generic(module_text(name, BLOCK))
    segments = "operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1>"
    if "<{transpose" in ours:
        theirs = ours.replace("<{transpose", f"<{{{segments}, transpose")
    else:
        theirs = ours.replace("%arg7) :", f"%arg7) <{{{segments}}}> :")
    assert theirs != ours
    assert generic(theirs) == ours

import pytest

from small_kernels import after, check, lowered, module_text
from vpto_native import ir, pipeline


def test_the_kernel_is_marked_as_ptoas_expects():
    module = pipeline.parse("func.func @k() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }")
    assert pipeline.lower(module).ok
    head, function, *_ = pipeline.render(module).text.splitlines()
    assert "pto.kernel_kind = #pto.kernel_kind<cube>" in head
    assert "attributes {pto.kernel}" in function


def test_a_vector_op_outside_a_scope_is_not_legal():
    with pytest.raises(ir.MLIRError, match="no vector scope"):
        after("pto-prepare-emission", "%v = load %x[%c0]")


@pytest.mark.parametrize(("element", "lanes", "mark"), [("i64", 32, "// ptoas-lacks"), ("i32", 64, "")])
def test_a_store_of_64_bit_lanes(element, lanes, mark):
    pointer, vector = f"!pto.ptr<{element}, ub>", f"!pto.vreg<{lanes}x{element}>"
    body = (
        f"%v = pto.vlds %x[%c0] : {pointer} -> {vector}\npto.vsts %v, %x[%c64], %all : {vector}, {pointer}, !m {mark}"
    )
    assert check(body, f"%x: {pointer}").ok


def test_lowering_again_changes_nothing():
    body = "%a = tile 1x64\n%at = pto.tile_buf_addr %t : !open -> !ub\n%n = pto.tile_valid_rows %t : !open -> index\n"
    first, text = lowered(body + "%v = load %at[%n]\nstore %v, %a[%c0]", "%t: !open")
    module = pipeline.parse(text)
    assert pipeline.lower(module).facts.arguments == first.facts.arguments
    assert sorted(pipeline.render(module).text.splitlines()) == sorted(text.splitlines())


def test_an_op_that_breaks_a_rule_hides_no_other_error():
    module = pipeline.parse(module_text("pto.sync.set <PIPE_FIX>, 0\n%t = tile 1x64\n%v = load %t[%c64]"))
    signal = next(op for op in module.body.operations[0].regions[0].blocks[0] if op.name == "pto.sync.set")
    del signal.attributes["event_id"]
    assert [each.code for each in pipeline.lower(module).diagnostics] == ["invalid-ir", "outside-tile"]

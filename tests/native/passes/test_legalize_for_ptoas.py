import pytest

from fake_ptoas import needs_ptoas
from small_kernels import PARAMETERS, assert_lines, check, lowered, module_text, run_passes, to_llvm
from vpto_native import ir, pipeline


def test_the_kernel_gets_the_attributes_that_ptoas_expects():
    module = pipeline.parse("func.func @k() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }")
    assert pipeline.lower(module).ok
    head, function, *_ = pipeline.render(module).text.splitlines()
    assert "pto.kernel_kind = #pto.kernel_kind<cube>" in head
    assert "attributes {pto.kernel}" in function


def test_a_vector_op_outside_a_scope_is_not_legal():
    with pytest.raises(ir.MLIRError, match="not inside a vector scope"):
        run_passes("pto-prepare-emission", "%v = load %x[%c0]")


WIDE = "%x: !pto.ptr<i64, ub>"
WIDE_STORE = """
    %some, %rest = pto.plt_b32 %i8 : i32 -> !m, i32
    %v = pto.vlds %x[%c0] : !pto.ptr<i64, ub> -> !pto.vreg<32xi64>
    pto.vsts %v, %x[%c64], {} : !pto.vreg<32xi64>, !pto.ptr<i64, ub>, !m {}
"""
SELECTS = """
    %at = scf.if %p -> !ub {
      scf.yield %x : !ub
    } else {
      scf.yield %y : !ub
    }
    %v = load %at[%c0]
    %w = load %at[%c64]
    %half = pto.pset_b32 "PAT_H" : !m
    %either = arith.select %p, %v, %w : !v
    %live = arith.select %p, %half, %all : !m
    store %either, %at[%c128], %live
"""


def test_a_store_of_64_bit_lanes_needs_a_full_mask_or_a_distribution():
    assert check(WIDE_STORE.format("%some", "// ptoas-lacks"), WIDE).ok
    assert check(WIDE_STORE.format('%some {dist = "NORM_B32"}', ""), WIDE).ok
    assert 'dist = "NORM_B32"' in lowered(WIDE_STORE.format("%all", ""), WIDE)[1]


def test_selects_of_pointers_and_registers_become_branches():
    _, text = lowered(SELECTS)
    assert_lines(
        text,
        """
        scf.yield %arg0
        $same = pto.addptr %arg1, $zero
        scf.yield $same
        $v = pto.vlds
        $w = pto.vlds
        scf.yield $v
        $again = pto.vbitcast $w
        scf.yield $again
        $all = pto.pbitcast
        scf.yield $all
        """,
    )


@needs_ptoas
@pytest.mark.parametrize(("body", "parameters"), [(SELECTS, PARAMETERS), (WIDE_STORE.format("%all", ""), WIDE)])
def test_ptoas_compiles_the_legalized_ops(body, parameters):
    assert "@llvm.hivm.vstsx1" in to_llvm(lowered(body, parameters)[1])


def test_lowering_is_idempotent():
    body = "%a = tile 1x64\n%at = pto.tile_buf_addr %t : !dynamic_tile -> !ub\n"
    body += "%n = pto.tile_valid_rows %t : !dynamic_tile -> index\n"
    first, text = lowered(body + "%v = load %at[%n]\nstore %v, %a[%c0]", "%t: !dynamic_tile")
    module = pipeline.parse(text)
    assert pipeline.lower(module).facts.arguments == first.facts.arguments
    assert sorted(pipeline.render(module).text.splitlines()) == sorted(text.splitlines())


def test_an_invalid_op_hides_no_other_error():
    module = pipeline.parse(module_text("pto.sync.set <PIPE_FIX>, 0\n%t = tile 1x64\n%v = load %t[%c64]"))
    signal = next(op for op in module.body.operations[0].regions[0].blocks[0] if op.name == "pto.sync.set")
    del signal.attributes["event_id"]
    assert [each.code for each in pipeline.lower(module).diagnostics] == ["invalid-ir", "outside-tile"]


@pytest.mark.parametrize(("less", "marker"), [(4, "// loop-step"), (5, "// loop-step"), (3, "")])
def test_a_step_that_folds_to_a_constant_must_be_positive(less, marker):
    body = f"%step = arith.subi %c4, %c{less} : index\nscf.for %k = %c0 to %n step %step {{ {marker}\nbarrier V\n}}"
    assert check(body).ok == (not marker)

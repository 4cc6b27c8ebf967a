import pytest

from op_cases import ACCEPTED, REJECTED
from vpto_native import ir, pipeline
from vpto_native.dialects import pto
from vpto_native.passmanager import PassManager

# These need a region, and are in test_scopes.py.
SCOPED = {"vecscope", "strict_vecscope", "section.cube", "section.vector", "sprclr", "sprsti", "sprsts"}


def test_every_op_has_an_accepted_case():
    # ptoas, which the cases are also given to, lacks these. tests/lowering/simulator/test_debug*.py has their cases.
    ours = {"debug.print", "debug.assert", "debug.statement", "debug.value"}
    assert {case.op for case in ACCEPTED} | SCOPED | ours == {name.removeprefix("pto.") for name in pto.OPS}


@pytest.mark.parametrize("case", ACCEPTED, ids=str)
def test_an_op_verifies_and_survives_both_forms_of_text(case):
    module = case.build()
    assert pipeline.verify(module) == []
    custom, generic = (pipeline.render(module, form).text for form in (False, True))
    assert f'"pto.{case.op}"' in generic
    assert f'"pto.{case.op}"' not in custom
    for text in (custom, generic):
        assert pipeline.render(pipeline.parse(text), generic=True).text == generic


@pytest.mark.parametrize("case", REJECTED, ids=str)
def test_a_broken_rule_gives_one_error(case):
    [error] = pipeline.verify(case.build())
    assert case.error in error.message
    assert (error.severity, error.code, error.range.line) == ("error", "invalid-ir", case.line)


def test_generated_constructors_take_enumerations():
    with ir.Context(), ir.Location.unknown():
        flag = pto.SetFlagOp(pto.Pipe.MTE2, pto.Pipe.V, pto.Event.ID3)
        assert str(flag).strip() == "pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]"


def test_canonicalization_keeps_effects_and_drops_the_rest():
    module = pipeline.parse("""
        func.func @k(%p: !pto.ptr<f32, ub>, %i: index, %x: i64) {
          %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
          %a = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
          %unused = pto.vabs %a, %m : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
          pto.vsts %a, %p[%i], %m : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
          %b = pto.vlds %p[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
          pto.vsts %b, %p[%i], %m : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
          %first = pto.init_align : !pto.align
          %second = pto.init_align : !pto.align
          pto.vstar %first, %p : !pto.align, !pto.ptr<f32, ub>
          pto.vstar %second, %p : !pto.align, !pto.ptr<f32, ub>
          pto.set_ctrl %x : i64
          pto.barrier <PIPE_V>
          return
        }""")
    PassManager.parse("builtin.module(cse, canonicalize)", module.context).run(module.operation)
    left = [op.name.removeprefix("pto.") for op in module.body.operations[0].body.blocks[0]]
    assert (
        " ".join(left) == "pset_b32 vlds vsts vlds vsts init_align init_align vstar vstar set_ctrl barrier func.return"
    )

"""Operands reach both builders by their ODS names."""

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text
from vpto_frontend.diagnostics import Span
from vpto_frontend.dialect import INSTRUCTIONS
from vpto_frontend.hir import Emitter, Value
from vpto_lowering.authoring import pybind, text
from vpto_lowering.authoring.syntax import printer_for
from vpto_lowering.authoring.walk import plan_module

BODY = "pto.vsub(pto.vbr(1.0), pto.vbr(2.0), pto.make_mask(pto.f32, pto.PAT.ALL))"


def rename_operands(monkeypatch, builder, names):
    """Make one builder receive a plan in which the operands of `vsub` are renamed."""

    def altered_plan(kernel):
        plan = plan_module(kernel)
        operations = plan.functions[0].body.operations
        [(index, op)] = [(index, op) for index, op in enumerate(operations) if op.name == "pto.vsub"]
        operations[index] = op._replace(operands={names.get(key, key): value for key, value in op.operands.items()})
        return plan

    monkeypatch.setattr(builder, "plan_module", altered_plan)


@pytest.mark.parametrize("builder", [text, pybind], ids=["text", "pybind"])
def test_compare_backends_catches_operands_that_one_builder_swaps(builder, monkeypatch):
    kernel = analysed(kernel_text(BODY))
    assert pto.compare_backends(kernel).matches
    rename_operands(monkeypatch, builder, {"lhs": "rhs", "rhs": "lhs"})
    compared = pto.compare_backends(kernel)
    assert compared.text_verify_passed
    assert compared.pybind_verify_passed
    assert not compared.matches
    assert any(line.startswith("+") and "pto.vsub" in line for line in compared.differences)


def test_the_generated_constructor_rejects_a_wrong_operand_name(monkeypatch):
    rename_operands(monkeypatch, pybind, {"lhs": "left"})
    with pytest.raises(TypeError, match="unexpected keyword argument 'left'"):
        pybind.build_module(analysed(kernel_text(BODY)))


def test_the_text_builder_rejects_a_wrong_operand_name(monkeypatch):
    rename_operands(monkeypatch, text, {"lhs": "left"})
    with pytest.raises(KeyError, match="lhs"):
        text.write_text(analysed(kernel_text(BODY)))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["first", "second", "third"], r"unexpected arguments \['third'\]"),
        (["first"], r"missing arguments \['second'\]"),
    ],
)
def test_the_emitter_checks_operand_names_against_ods(names, message):
    span = Span("", 1, 0, 1, 0)
    with pytest.raises(TypeError, match=message):
        Emitter().instruction(span, "sbitset0", [pto.i64], dict.fromkeys(names, Value(pto.i64, span)))


def test_every_op_of_the_dialect_has_a_printer():
    # These two have custom syntax, and are only ever read: no kernel lowers to them.
    emitted = INSTRUCTIONS.keys() - {"cmo.cacheinvalid", "make_tensor_view"}
    assert all(callable(printer_for(f"pto.{name}")) for name in emitted)

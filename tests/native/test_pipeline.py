import ast
import pickle
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from vpto_native import ir, pipeline
from vpto_native._mlir_libs import _vpto
from vpto_native.dialects import arith, func, pto
from vpto_native.pipeline import SourceRange

INNER, CALL, OUTER_CALL = (SourceRange(name, 2, 4, 3, 9) for name in ("procedure", "caller", "核.py"))


def inlined_op(result_type):
    """Return a module whose only op with a location is a `pset_b32` that was inlined twice."""
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.create()
        function = func.FuncOp("k", ([], []), ip=ir.InsertionPoint(module.body))
        inner, *calls = (ir.Location.file(*each) for each in (INNER, CALL, OUTER_CALL))
        with ir.InsertionPoint(function.add_entry_block()):
            arith.constant(ir.IndexType.get(), 0)
            pto.pset_b32(ir.Type.parse(result_type), "PAT_ALL", loc=ir.Location.callsite(inner, calls))
            func.ReturnOp([])
    return module


def errors(text):
    with pytest.raises(pipeline.ParseError) as caught:
        pipeline.parse(text, "k.mlir")
    return caught.value


def test_a_diagnostic_has_its_range_and_calls():
    [error] = pipeline.verify(inlined_op("!pto.mask<b8>"))
    assert (error.range, error.calls, error.notes) == (INNER, (CALL, OUTER_CALL), ())


def test_all_verifier_errors_are_reported_at_once():
    found = errors("""func.func @k(%v: !pto.vreg<64xf32>, %m: !pto.mask<b8>, %x: f32, %c: i1) {
      %a = pto.vabs %v, %m : !pto.vreg<64xf32>, !pto.mask<b8> -> !pto.vreg<64xf32>
      scf.if %c {
        %b = pto.vexp %a, %m : !pto.vreg<64xf32>, !pto.mask<b8> -> !pto.vreg<64xf32>
      }
      %d = arith.addi %x, %x : f32
      return %x : f32
    }""")
    assert [error.range.line for error in found.diagnostics] == [2, 4, 6, 7]
    assert str(found).startswith("k.mlir:2:12: 'pto.vabs' op needs a b32 mask")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%a = arith.constant 0 : index", "terminator"),
        ("%b = arith.addi %a, %a : index %a = arith.constant 0 : index return", "does not dominate"),
        ("func.call @missing() : () -> () return", "does not reference a valid function"),
    ],
)
def test_structural_errors_are_reported(body, words):
    [error] = errors(f"func.func @k() {{ {body} }}").diagnostics
    assert words in error.message


@pytest.mark.parametrize("generic", [False, True])
def test_printed_lines_map_to_source_ranges(generic):
    text, lines = pipeline.render(inlined_op("!pto.mask<b32>"), generic)
    located = [(line, ranges) for line, ranges in zip(text.splitlines(), lines, strict=True) if ranges]
    [(line, ranges)] = located
    assert "pto.pset_b32" in line
    assert ranges == (INNER, CALL, OUTER_CALL)
    assert "loc(" not in text


def test_an_invalid_module_is_printed_in_generic_form():
    assert '"pto.pset_b32"()' in pipeline.render(inlined_op("i32")).text


def test_a_module_that_is_known_to_be_valid_prints_the_same():
    module = inlined_op("!pto.mask<b32>")
    assert pipeline.render(module, assume_verified=True) == pipeline.render(module)


def test_lowering_a_clone_leaves_the_original():
    module = inlined_op("!pto.mask<b32>")
    before, copy = pipeline.render(module), pipeline.clone(module)
    assert pipeline.render(copy) == before
    assert pipeline.lower(copy).ok
    assert pipeline.render(module) == before != pipeline.render(copy)


def test_the_generic_form_has_no_flag_that_mlir_19_lacks():
    module = pipeline.parse("func.func @k(%x: i64) { %y = arith.trunci %x : i64 to i32 return }")
    assert '"arith.trunci"(%arg0) : (i64)' in pipeline.render(module, generic=True).text


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ("pto.tadd ins(%a)", "pto.tadd"),
        ('"pto.tadd"() : () -> ()', "pto.tadd"),
        ("llvm.br ^next", "llvm.br"),
        ('"llvm.br"() : () -> ()', "llvm.br"),
    ],
)
def test_an_unknown_op_is_distinguished_from_a_syntax_error(op, name):
    error = errors(f"func.func @k() {{\n{op}\nreturn }}")
    assert isinstance(error, pipeline.UnknownOpError)
    assert (error.op, error.diagnostics[0].range.line) == (name, 2)
    assert pickle.loads(pickle.dumps(error)).op == name


@pytest.mark.parametrize(
    ("type_", "body", "name", "line"),
    [
        ("!pto.vmi.vreg<4xf32>", "%b = pto.vmi.negf %a", "pto.vmi.negf", 3),
        ("!pto.vmi.vreg<4xf32>", "", "!pto.vmi.vreg", 1),
        ("!llvm.ptr", "%b = arith.constant 1 : i32", "!llvm.ptr", 1),
    ],
)
def test_a_type_that_is_out_of_scope_is_no_syntax_error(type_, body, name, line):
    error = errors(f"func.func @k(%a: {type_}) attributes {{\npto.kernel }} {{\n{body}\nreturn }}")
    assert (error.op, error.diagnostics[0].range.line) == (name, line)


def test_a_misspelt_type_is_an_error():
    assert type(errors("func.func private @k(!pto.vrg<64xf32>)")) is pipeline.ParseError


@pytest.mark.parametrize("text", ["pto.vadd %a %b", "hello world", "func.func @k(", "\ud800", '"\\FF"() : () -> ()'])
def test_a_syntax_error_is_not_an_unknown_op(text):
    assert type(errors(text)) is pipeline.ParseError


def test_numpy_is_imported_only_for_the_attributes_that_need_it():
    script = """if True:
        import sys
        from vpto_native import ir, pipeline
        from vpto_native.dialects import arith, func, memref, pto, scf
        assert "numpy" not in sys.modules
        with ir.Context() as context, ir.Location.unknown():
            print(ir.AttrBuilder.get("I32ElementsAttr")([1, 2], context))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "dense<[1, 2]> : tensor<2xi32>\n"


def test_the_stub_declares_everything_in_the_extension():
    stub = ast.parse(Path(_vpto.__file__).with_name("_vpto.pyi").read_text())
    declared = {node.name for node in stub.body if hasattr(node, "name") and not node.name.startswith("_")}
    assert declared == {name for name in vars(_vpto) if not name.startswith("_")}


def test_the_distribution_carries_the_licences_of_what_it_embeds():
    names = {file.name for file in metadata.files("vpto-lsp") if re.search(r"dist-info/licenses/", str(file))}
    assert {"LLVM.txt", "nanobind.txt"} <= names

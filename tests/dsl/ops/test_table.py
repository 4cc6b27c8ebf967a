"""The op table, the dialect and the simulator describe the same ops, and agree on their rules."""

import ast
import runpy
from itertools import product
from pathlib import Path

import pytest

from dsl.ops.samples import calls, pointer
from kernels import analysed, kernel_text, lower
from vpto_frontend.dialect import INSTRUCTIONS, allowed_words
from vpto_frontend.hir.nodes import Instruction, walk
from vpto_frontend.ops import FAMILIES, OPS, UNAVAILABLE, EnumOption, reference
from vpto_lowering.simulator import SIMULATED
from vpto_native.dialects import pto as dialect

ROOT = Path(__file__).parents[3]
LOWERED_OPS = [
    op
    for family, ops in FAMILIES.items()
    for op in ops
    if family not in ("Compile time", "Scopes") and op.name != "Tile"
]
# Lowering turns these into pointers before anything runs.
ABSTRACT = {"alloc_tile", "tile_buf_addr"}
# These take types that ptoas 0.49 does not.
NEWER = {"vscatter"}
MAX_CALLS = 120


def analyse_calls(op, lines):
    return analysed(kernel_text("\n".join(lines), decorator="ckernel" if op.unit == "cube" else "vkernel"))


def without_errors(op, lines):
    kernel = analyse_calls(op, lines)
    first = kernel.definition.source.node.body[0].lineno
    rejected = {error.span.line - first for error in kernel.errors}
    return [line for number, line in enumerate(lines) if number not in rejected]


def accepted(op, overload):
    valid = without_errors(op, list(dict.fromkeys(calls(op, overload))))
    return valid[:: len(valid) // MAX_CALLS + 1]


@pytest.mark.parametrize("op", LOWERED_OPS, ids=lambda op: op.name)
def test_every_overload_lowers_to_verified_ir_that_the_simulator_knows(op):
    by_overload = [accepted(op, overload) for overload in op.overloads]
    assert all(by_overload)
    kernel = analyse_calls(op, [line for lines in by_overload for line in lines])
    lower(kernel, "0.60" if op.name in NEWER else "0.49")
    names = {node.name for node in walk(kernel.entry.body.nodes) if isinstance(node, Instruction)}
    assert {f"pto.{name}" for name in names} <= dialect.OPS.keys()
    assert {f"pto.{name}" for name in names - ABSTRACT} <= SIMULATED


@pytest.mark.parametrize("mode", allowed_words("mte_l0c_gm", "pre_quant_mode"))
def test_a_quantisation_mode_is_accepted_only_where_the_verifier_accepts_it(mode):
    op, scale = OPS["mte_l0c_gm"], pointer("f32", "SCALING") if mode.endswith("_vec") else "1.0"
    lines = [
        f"pto.mte_l0c_gm({pointer(source, 'ACC')}, {pointer(target, 'GM')}, 16, 16, 16, 16, 0, 0, "
        f"pre_quant=({scale}, {mode!r}))"
        for source in ("f32", "i32", "si32")
        for target in ("f16", "bf16", "f32", "i8", "ui8", "i16", "i32", "hif8", "f8e4m3")
    ]
    valid = without_errors(op, lines)
    assert bool(valid) == (mode not in ("no_convert", "req4_scalar", "req4_vec"))
    if valid:
        lower(analyse_calls(op, valid))


def test_local_tiles_have_the_layouts_that_the_verifier_allows():
    shapes, spaces = [(1, 16), (8, 8), (16, 16), (24, 32), (32, 4), (32, 32)], ["UB", "MAT", "RIGHT", "ACC"]
    settings = ["", "blayout=BLayout.COL_MAJOR", "slayout=SLayout.COL_MAJOR, fractal_size=32"]
    lines = [
        f"pto.Tile({shape}, pto.{dtype}, MemorySpace.{space}, {setting})"
        for shape, dtype, space, setting in product(shapes, ["i8", "f16", "f32"], spaces, settings)
    ]
    valid = without_errors(OPS["Tile"], lines)
    assert 0 < len(valid) < len(lines)
    lower(analyse_calls(OPS["Tile"], valid))


def test_a_name_is_an_op_or_unavailable_and_never_both():
    assert len(OPS) == sum(map(len, FAMILIES.values()))
    assert not OPS.keys() & UNAVAILABLE.keys()


def test_advice_names_only_ops_that_exist():
    named = {word.split("`")[0] for advice in UNAVAILABLE.values() for word in advice.split("`pto.")[1:]}
    assert named <= OPS.keys()


def test_each_composed_function_is_used():
    text = Path(reference.__file__).with_name("composed.py").read_text()
    functions = {node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}
    assert {name for name in functions - OPS.keys() if text.count(f"{name}(") < 2} == set()


def test_the_reference_page_is_current():
    page = ROOT / "docs/ops.md"
    assert page.read_text() == reference.page(), "run scripts/generate"


def test_the_generated_dialect_module_is_current():
    generator = runpy.run_path(str(ROOT / "scripts/generate_dialect.py"))
    assert generator["OUTPUT"].read_text() == generator["generate"](), "run scripts/generate"


def test_the_generated_module_lists_the_ops_of_the_native_dialect():
    assert {f"pto.{name}" for name in INSTRUCTIONS} == dialect.OPS.keys()


def test_the_members_of_the_public_enums_are_words_that_ods_allows():
    checked = set()
    for op in LOWERED_OPS:
        for overload in (it for it in op.overloads if not it.lower):
            instruction = overload.instruction or op.name
            for param in (it for it in overload.params if type(it.constraint) is EnumOption):
                [target] = param.targets
                attribute = INSTRUCTIONS[instruction].attributes[target]
                if attribute.words or attribute.enum:
                    assert set(param.constraint.words) <= set(allowed_words(instruction, target)), op.name
                    checked.add(op.name)
    assert {"vlds", "vsts", "vcmp", "mem_bar", "barrier"} <= checked

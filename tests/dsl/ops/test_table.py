"""The op table, the dialect and the simulator describe the same ops, and agree on their rules."""

import ast
from itertools import product
from pathlib import Path

import pytest

from dsl.ops.samples import calls
from kernels import analysed, kernel_text, lower
from vpto_frontend.hir.nodes import Instruction, walk
from vpto_frontend.ops import FAMILIES, OPS, UNAVAILABLE, reference
from vpto_lowering.simulator import SIMULATED
from vpto_native.dialects import pto as dialect

INSTRUCTIONS = [op for family, ops in FAMILIES.items() if not family.startswith("Compile time") for op in ops]
# Lowering turns these into pointers before anything runs.
ABSTRACT = {"alloc_tile", "tile_buf_addr"}
MOST_CALLS = 120


def analyse_calls(op, lines):
    return analysed(kernel_text("\n".join(lines), decorator="ckernel" if op.unit == "cube" else "vkernel"))


def without_errors(op, lines):
    kernel = analyse_calls(op, lines)
    first = kernel.definition.source.node.body[0].lineno
    refused = {error.span.line - first for error in kernel.errors}
    return [line for number, line in enumerate(lines) if number not in refused]


def accepted(op, overload):
    sound = without_errors(op, list(dict.fromkeys(calls(op, overload))))
    return sound[:: len(sound) // MOST_CALLS + 1]


@pytest.mark.parametrize("op", INSTRUCTIONS, ids=lambda op: op.name)
def test_every_form_lowers_to_verified_ir_that_the_simulator_knows(op):
    by_form = [accepted(op, overload) for overload in op.overloads]
    assert all(by_form)
    kernel = analyse_calls(op, [line for lines in by_form for line in lines])
    lower(kernel)
    names = {node.name for node in walk(kernel.entry.body.nodes) if isinstance(node, Instruction)}
    assert {f"pto.{name}" for name in names} <= dialect.OPS.keys()
    assert {f"pto.{name}" for name in names - ABSTRACT} <= SIMULATED


def test_local_tiles_have_the_layouts_that_the_verifier_allows():
    shapes, spaces = [(1, 16), (8, 8), (16, 16), (24, 32), (32, 4), (32, 32)], ["UB", "MAT", "RIGHT", "ACC"]
    settings = ["", "blayout=BLayout.COL_MAJOR", "slayout=SLayout.COL_MAJOR, fractal_size=32"]
    lines = [
        f"pto.Tile({shape}, pto.{dtype}, MemorySpace.{space}, {setting})"
        for shape, dtype, space, setting in product(shapes, ["i8", "f16", "f32"], spaces, settings)
    ]
    sound = without_errors(OPS["Tile"], lines)
    assert 0 < len(sound) < len(lines)
    lower(analyse_calls(OPS["Tile"], sound))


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
    page = Path(__file__).parents[3] / "docs/ops.md"
    assert page.read_text() == reference.page(), "run `python -m vpto_frontend.ops.reference > docs/ops.md`"

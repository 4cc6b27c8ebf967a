"""Reusing statements between versions of a kernel: what is reused, and that it equals analysing from scratch.

`FUZZ_EXAMPLES` sets the number of edits of each file, and `FUZZ_KERNELS` adds the files of a folder.
"""

import ast
import os
import random
import re
from pathlib import Path

import pytest

from markers import FOLDER, PATH, workspace_of
from vpto_frontend.analysis import analyse, op_calls
from vpto_frontend.diagnostics import span_of
from vpto_frontend.hir import Value, map_values
from vpto_lowering.authoring.text import write_text
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, LineChange, Position
from vpto_lsp.ide.state import Ide

HELPERS_PATH = f"{FOLDER}/helpers.py"
HELPERS = """\
import tilelang_dsl as pto

STEP = 64
SIZES = [1, 2]
SIZES.append(4)
TYPES = [(pto.f32, pto.f32, pto.i32), (pto.f16, pto.f16, pto.i32)]

def half(n):
    return n // 2 + SIZES[0]

@pto.inline_proc
def double(v, live):
    for _ in range(SIZES[1]):
        v = pto.vadd(v, v, live)
    return v

@pto.inline_proc
def clamp(n):
    assert n < 1000
    return min(n, STEP)
"""
KERNELS = """\
import helpers
import tilelang_dsl as pto
from helpers import SIZES, STEP, TYPES, clamp, double, half

ROWS = 4
EVENTS = (pto.EVENT.ID0, pto.EVENT.ID1)

@pto.inline_proc
def scaled(v, live):
    return pto.vmuls(double(v, live), ROWS, live)

@pto.vkernel(op="mixed", dtypes=TYPES, advanced=True, templates={"core": {"mixed": "vadd"}})
def mixed(x: pto.Tile, y: pto.Tile, n: pto.i32):
    live = pto.make_mask(y.element_type, pto.PAT.ALL)
    rows, columns = y.valid_shape
    pair = (rows + 1, columns * 2)
    first = pair[0]
    offset = 0
    wide = n > 3 and rows > 1
    event = EVENTS[0]
    for row in range(0, rows, 1):
        left = columns
        pto.set_flag(pto.PIPE.V, pto.PIPE.MTE2, EVENTS[row % 2])
        for column in range(0, columns, helpers.STEP):
            tail, left = pto.make_mask(y.element_type, left)
            v = pto.vlds(x[row, column:])
            w = pto.tpl("core", v, v, tail)
            if row < 2:
                offset = offset + row * 1000
                w = double(w, live)
            elif wide:
                w = scaled(v, live)
            pto.vsts(w, y[row, column:], tail)
        pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE2, EVENTS[row % 2])
    count = pto.i32(offset + first + half(STEP))
    if pto.constexpr(pto.get_op_attr("mode", "plain") == "twice"):
        count = count + SIZES[2]
    for i in pto.static_range(2):
        pto.vsts(double(pto.vlds(x[i, 0:]), live), y[i, 0:], live)
    last = clamp(ROWS) if wide else 1
    with pto.vecscope():
        tail, _ = pto.make_mask(y.element_type, count)
        pto.vsts(scaled(pto.vlds(x[last, 0:]), tail), y[0, 0:], tail)
    if n == 0:
        return
    pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, event)
    pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE3, event)
"""
EXAMPLES = Path(__file__).parents[3] / "examples"
EDITS = int(os.environ.get("FUZZ_EXAMPLES", "0"))
FILES = [EXAMPLES / f"{name}.py" for name in ("tail_loop", "double_buffer", "softmax", "matmul")]
if EDITS:
    FILES = sorted(EXAMPLES.glob("*.py"))
if "FUZZ_KERNELS" in os.environ:
    FILES += sorted(Path(os.environ["FUZZ_KERNELS"]).glob("*.py"))

SWAPS = [
    ("f32", "f16"), ("f16", "i32"), ("vadd", "vmul"), ("True", "False"), (" < ", " > "), (" + ", " * "),
    (" == ", " != "), ("pto.static_range", "range"), ("in range", "in pto.static_range"), ("ID0", "ID1"),
    ("MTE2", "MTE3"), (" and ", " or "), ("import helpers", "import math as helpers"), ("double,", "clamp as double,"),
    ("vkernel", "ckernel"), ('"vector"', '"cube"'), ("pto.constexpr", ""),
]  # fmt: skip
STATEMENTS = [
    "{a} = {b}", "{a} = {b} + 1", "{a} += {b}", "{a} = ({b}, {b} * 2)", "{a} = {b}[0]", "{a}: pto.i32 = 7",
    "{a} = 1 << 40", "for {a} in range(0, {b}, 1): pass", "for _ in range(4): {a} = {a} * 65536",
    "if {a} > 2: {b} = {b} + 1", "if {a}: return", "return", "print({a})", "assert {a} > 1", "{a} = {a} and {b}",
    "{a} = pto.", "{a} = pto.vbr(", "", "{a} = pto.EVENT.ID1",
]  # fmt: skip


def edited(rng, lines):
    """Change, insert, delete or move one line."""
    lines = lines.copy()
    at = rng.choice([at for at, line in enumerate(lines) if line.strip() and not line.startswith("#")])
    line, indent = lines[at], re.match(" *", lines[at])[0]
    names = re.findall(r"(?<![.\w])[A-Za-z]\w*(?=,| =| in |\)|\[)", "\n".join(lines[max(at - 12, 0) : at + 12])) or [
        "x"
    ]

    def replace(pattern, choices):
        if found := list(re.finditer(pattern, line)):
            start, end = rng.choice(found).span()
            lines[at] = line[:start] + rng.choice(choices) + line[end:]

    statement = indent + rng.choice(STATEMENTS).format(a=rng.choice(names), b=rng.choice(names))
    match rng.randrange(12):
        case 0 | 1 | 2:
            replace(r"\b\d+\b", ["0", "1", "2", "3", "8", "64", "128", "-1", "0x10", "4000000000"])
        case 3 | 4:
            replace("|".join(rf"\b{name}\b" for name in names), names)
        case 5:
            old, new = rng.choice([swap for swap in SWAPS if swap[0] in line] or SWAPS)
            lines[at] = line.replace(old, new, 1)
        case 6:
            lines.insert(at, rng.choice([statement, line]))
        case 7 | 8:
            lines[at] = statement
        case 9:
            lines[at : at + 2] = rng.choice([lines[at + 1 : at + 2], lines[at : at + 2][::-1]])
        case 10:
            lines[at] = rng.choice([line[: rng.randrange(len(line))], "    " + line, line.removeprefix("    ")])
        case _:
            lines[at] = f"{indent}if {rng.choice(names)} < 2: {line.strip()}"
    return lines


def described(ide, semantic):
    """Everything that analysis found, as plain values. A value is its number, so that sharing has to agree too."""
    numbers, info = {}, semantic.info

    def value(each):
        facts = each.type, each.known, each.weak, each.name, each.bounds, ide.locate(each.span)
        return numbers.setdefault(each, len(numbers)), type(each), facts

    def operand(each):
        if isinstance(each, Value | tuple):
            return re.sub(r"0x\w+|#\d+", "", repr(map_values(each, value)))
        return each if isinstance(each, str | bool) else type(each)

    own = {node for source in {each.source for each in info.expressions} for node in ast.walk(source.node)}
    assert all(each.node in own for each in info.resolved_calls), "a node is from an earlier version"
    return {
        "diagnostics": list(map(ide.workspace.resolve_unfiltered, info.diagnostics)),
        "expressions": [
            (source is semantic.definition.source, span_of(node, "")[1:], operand(each))
            for source, node, each in info.expressions
        ],
        "calls": [(each.call.op.name, ide.locate(each.call.span), each.call.checks) for each in info.resolved_calls],
        "branches": [(each.node.lineno, each.taken) for each in info.static_branches],
        "attributes": [name for name, _ in info.attributes],
        "debug statements": list(map(ide.locate, info.debug_statements)),
        "text": semantic.complete and not semantic.errors and write_text(semantic),
    }


def results(ide, paths, cursors):
    """What the editor shows once the search has finished."""
    found = {path: ide.workspace.diagnostics(path) for path in paths}
    for at, kernel in enumerate(ide.kernels(paths[0])):
        shown = kernel.active_compilation()
        found |= {(at, key): value for key, value in described(ide, shown.semantic).items()}
        found[at, "instances"] = kernel.instances()
    for cursor in cursors:
        preview = queries.preview(ide, cursor, "lowered", None, False)
        # A kernel with an error shows the IR of an earlier version.
        found[cursor, "preview"] = preview and (preview.stale_reason or preview)
        for query in (queries.hover, queries.complete, queries.signature_help):
            found[cursor, query.__name__] = query(ide, cursor)
    return found


def shown_analyses(ide, fresh, path):
    """Describe each kernel's shown instance, and the same instance analysed from scratch."""
    assert [ast.dump(node, include_attributes=True) for node in statements(ide, path)] == [
        ast.dump(node, include_attributes=True) for node in statements(fresh, path)
    ]
    for kernel, same in zip(ide.kernels(path), fresh.kernels(path), strict=True):
        shown = kernel.active_compilation()
        yield described(ide, shown.semantic), described(fresh, analyse(same.definition, shown.instance))


def statements(ide, path):
    return [node for chunk in ide.module(path).document.chunks for node in chunk.body]


def opened(texts):
    ide = Ide()
    for path, lines in texts.items():
        ide.open(path, lines.copy())
    return ide


def check_random_edits(originals, seed, count):
    rng, paths = random.Random(seed), list(originals)
    texts = {path: text.split("\n") for path, text in originals.items()}
    ide, undo = opened(texts), []
    ide.diagnostics(paths[0])
    for _ in range(count):
        # Undoing often keeps the kernels close to valid.
        if undo and rng.random() < len(undo) / (len(undo) + 1.5):
            path, lines = undo.pop()
        else:
            path = rng.choice([*paths, paths[0], paths[0]])
            undo.append((path, texts[path]))
            lines = edited(rng, texts[path])
        ide.change(path, [LineChange(0, len(texts[path]), lines)])
        texts[path] = lines
        main = texts[paths[0]]
        rows = [rng.randrange(len(main)) for _ in range(3)]
        cursors = [Cursor(paths[0], Position(row, rng.randint(0, len(main[row].encode())))) for row in rows]
        # The next keystroke may come at any stage of this one's work.
        stage = rng.randrange(10)
        if stage == 0:
            queries.signature_help(ide, cursors[0])
        elif stage == 1:
            ide.workspace.check_front_end(paths[0], lambda: rng.random() < 0.03)
        else:
            ide.workspace.check_front_end(paths[0], lambda: False)
            ide.diagnostics(paths[0])
            fresh, text = opened(texts), "\n".join(line for each in texts.values() for line in each)
            for incremental, from_scratch in shown_analyses(ide, fresh, paths[0]):
                assert incremental == from_scratch, text
            if stage == 2:
                assert results(ide, paths, cursors) == results(fresh, paths, cursors), text


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_of_a_project_give_the_results_of_a_fresh_one(seed):
    check_random_edits({PATH: KERNELS, HELPERS_PATH: HELPERS}, seed, 4 * EDITS or 25)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_random_edits_of_a_kernel_give_the_results_of_a_fresh_one(file):
    check_random_edits({str(file): file.read_text(encoding="utf-8")}, file.stem, EDITS or 20)


SMALL = """\
import tilelang_dsl as pto
SIZE = 8
@pto.inline_proc
def first(n):
    assert n > 0
@pto.inline_proc
def second(n):
    return n + 1
@pto.mkernel(op="small")
def small(n: pto.i32, m: pto.i32):
    _version = 0
    BODY
"""
# Each edit changes the result of a statement whose text and position stay the same.
INDIRECT_EDITS = {
    "a global": ("a = n + SIZE", "SIZE = 8", "SIZE = 9"),
    "a local that hides a global": ("a = n + SIZE\n    SIZO = 1", "SIZO", "SIZE"),
    "a procedure": ("a = second(n)", "n + 1", "n + 2"),
    "the number of a specialization": ("second(7.0)\n    a = second(n)", "second(7.0)", "pass"),
    "bounds that a branch assumes": ("for i in range(9):\n        if i < 5:\n            a = i + 1", "5", "6"),
    "the bounds of a loop": ("for i in range(5):\n        a = i + 1", "range(5)", "range(6)"),
    "an unrolled index": ("for i in pto.static_range(0, 2):\n        a = n + i", "(0, 2)", "(1, 3)"),
    "the name of a member": ("pair = (n + 1, m)\n    a = pair[0]", "a = pair", "b = pair"),
    "a later use of `and`": ("a = n and m\n    if a: pass", "if a: pass", "b = a + 1"),
    "whether an assertion is reached": ("for _ in range(0):\n        first(0)", "range(0)", "range(1)"),
    "the section": ('with pto.section("vector"):\n        a = pto.pset_b8(pto.PAT.ALL)', '"vector"', '"cube"'),
    "the type before an assignment": ("a = n\n    a = m\n    if m: a = 1.0", "a = n", "a = 1"),
    "an earlier error": ("a = undefined\n    b = n + 1", "undefined", "1"),
}


@pytest.mark.parametrize(("body", "old", "new"), INDIRECT_EDITS.values(), ids=INDIRECT_EDITS)
def test_a_statement_is_analysed_again_after_a_change_in(body, old, new):
    text = SMALL.replace("BODY", body)
    ide = opened({PATH: text.split("\n")})
    ide.diagnostics(PATH)
    text = text.replace("_version = 0", "_version = 1")
    for version in (text, text.replace(old, new), text):
        ide.change(PATH, [LineChange(0, len(ide.lines(PATH)), version.split("\n"))])
        [(incremental, from_scratch)] = shown_analyses(ide, opened({PATH: version.split("\n")}), PATH)
        assert incremental == from_scratch


@pytest.fixture
def retype(monkeypatch):
    """Make an edit in a project that was edited before, and return the ops whose calls are analysed again."""
    workspace, checked = workspace_of(KERNELS, helpers=HELPERS), []
    texts, check_placement = {PATH: KERNELS, HELPERS_PATH: HELPERS}, op_calls.check_placement

    def retype(old, new, path=PATH):
        assert old in texts[path]
        texts[path] = texts[path].replace(old, new, 1)
        workspace.edit(path, texts[path])
        checked.clear()
        [kernel] = workspace.kernels(PATH)
        assert kernel.active_compilation().has_ir
        return set(checked)

    assert [each for each in workspace.diagnostics(PATH) if each.severity == "error"] == []
    monkeypatch.setattr(
        op_calls, "check_placement", lambda *call: checked.append(call[1].name) or check_placement(*call)
    )
    retype("    offset = 0", "    offset = 1")
    return retype


def test_an_edit_in_a_loop_leaves_the_statements_before_it_and_the_independent_ones_after_it(retype):
    again = retype('pto.tpl("core", v, v, tail)', "pto.vmax(v, v, tail)")
    assert "vmax" in again
    assert again.isdisjoint({"set_flag", "wait_flag", "get_op_attr"})


def test_an_edit_of_a_constant_or_a_procedure_leaves_the_statements_that_do_not_reach_it(retype):
    for again in retype("ROWS = 4", "ROWS = 2"), retype("vadd", "vmul", HELPERS_PATH):
        assert "vmuls" in again
        assert again.isdisjoint({"set_flag", "wait_flag", "get_op_attr"})


def test_a_new_line_leaves_the_statements_before_it(retype):
    assert "get_op_attr" not in retype("    if n == 0:\n", "    pto.pipe_barrier(pto.PIPE.ALL)\n    if n == 0:\n")
    assert "get_op_attr" in retype("    offset = 1\n", "    offset = 1\n\n")

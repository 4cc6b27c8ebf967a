"""Random edits of real kernels, through the whole pipeline.

`FUZZ_FOLDER` adds a folder's kernels to the examples.
"""

import os
import re
from pathlib import Path

from hypothesis import given, note
from hypothesis import strategies as st

import tilelang_dsl as pto
from fuzzing import fuzz
from vpto_frontend.ops import OPS
from vpto_frontend.rules import RULES, example_file
from vpto_frontend.syntax import Document
from vpto_lowering.authoring.text import write_text
from vpto_lsp.workspace.state import Workspace
from vpto_native.pipeline import parse

PATH = "/fuzz/kernels.py"
TOKEN = re.compile(r"pto(?:\.\w+)+|\"[^\"\n]*\"|\d[\w.]*|\w+|[-+*/%<>=!&|]+")
_VALUES = r"""
    0 1 -1 7 64 2**31 2**63 -2**63 2**64 0.5 1e39 1e999 1j True None ... "" "0xFF" "长\0" b"x" () (1,) (1,2) [] [1,2]
    {} {1} f"{1}" x x[0] x[0,0:] x[0:,0] x.shape x.valid_shape[0] x.as_ptr() x.element_type range(3) len(()) (n:=1)
    (yield) pto pto.i8(1) pto.ui16(1) pto.i64(1) pto.f16(1) pto.i1(1) pto.constexpr(1) pto.get_op_attr("a")
    pto.get_op_attr("a",2) pto.PAT.ALL pto.MemorySpace.GM pto.MemorySpace.ACC pto.Pipe.V pto.Event.ID9
    pto.PadValue.MAX pto.TypeVar("T") pto.ScalarType("?") pto.ScalarType("index") pto.ptr(pto.i1,pto.MemorySpace.UB)
    pto.Tile((8,8),pto.f32,pto.MemorySpace.UB)
"""
VALUES = _VALUES.split()
NAMES = [f"pto.{name}" for name in (*OPS, *pto.__all__)]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "<", "==", " and ", " or ", " is ", " in "]
HEADERS = [
    "if {}:",
    "if pto.constexpr({}):",
    "for i in range({}):",
    "for i in range(8, 0, {}):",
    "with pto.vecscope():",
    "with pto.strict_vecscope({}) as (x,):",
    "while {}:",
]
STATEMENTS = ["return", "return {}", "{} = {}", "{}, {} = {}", "{} += {}", "{}: {} = {}", "{}({})", "break", "del {}"]
CHARACTERS = [*"()[]{}:,.=@#'\"\\\t\f\r\n \0*", '"""', "长", "\ud800", "\u2028"]


def single_kernel_files(text):
    """Return one copy of the file for each of its kernels, with the other kernels removed."""
    chunks = [chunk.text for chunk in Document(PATH, text).chunks]
    kernels = [chunk for chunk in chunks if re.match(r"@[\w.]*kernel", chunk)]
    return ["".join(chunk for chunk in chunks if chunk is kernel or chunk not in kernels) for kernel in kernels]


def corpus():
    folders = [Path(__file__).parents[1] / "examples", *filter(None, [os.environ.get("FUZZ_FOLDER")])]
    texts = [file.read_text() for folder in folders for file in sorted(Path(folder).glob("*.py"))]
    texts += [example_file(rule.right) for rule in RULES.values() if rule.right]
    return [file_text for text in texts for file_text in single_kernel_files(text)]


def edited(rng, text):
    tokens = list(TOKEN.finditer(text))
    if not tokens:
        return text
    token, lines = rng.choice(tokens), text.split("\n")
    number = text.count("\n", 0, token.start())
    line, indent = lines[number], re.match(r" *", lines[number])[0]

    def value():
        return rng.choice(
            VALUES if rng.random() < 0.3 else [each[0] for each in tokens if each[0][0].isalnum()] or VALUES
        )

    def similar_token():
        return rng.choice([each[0] for each in tokens if each[0][:4].count(".") == token[0][:4].count(".")])

    replacements = [
        value,
        similar_token,
        lambda: rng.choice(VALUES),
        lambda: rng.choice(NAMES),
        lambda: rng.choice([name for name in NAMES if name[:5] == token[0][:5]] or VALUES),
        lambda: f"({token[0]}{rng.choice(OPERATORS)}{value()})",
        lambda: f"({token[0]} if {value()} else {value()})",
        lambda: f"{rng.choice(NAMES)}({token[0]})",
        lambda: token[0][: rng.randrange(len(token[0]))] + rng.choice(CHARACTERS),
    ]
    rewrites = [
        list,
        lambda: [line, rng.choice(lines)],
        lambda: [line[: rng.randrange(len(line))]],
        lambda: [indent + rng.choice(HEADERS).format(value()), "    " + line],
        lambda: [indent + rng.choice(STATEMENTS).format(value(), value(), value()), line],
    ]
    if rng.random() < 0.7:
        return text[: token.start()] + rng.choice(replacements)() + text[token.end() :]
    return "\n".join([*lines[:number], *rng.choice(rewrites)(), *lines[number + 1 :]])


def check(workspace, text):
    workspace.edit(PATH, text)
    diagnostics = workspace.diagnostics(PATH)
    lines = workspace.module(PATH).document.lines
    for diagnostic in diagnostics:
        start, end = diagnostic.location.range
        assert diagnostic.code in RULES
        assert diagnostic.code != "internal-error", diagnostic.message
        assert (0, 0) <= start <= end < (len(lines), 0), diagnostic
    for kernel in workspace.kernels(PATH):
        if workspace.has_ir(kernel):
            kernel.active_compilation().render("lowered")
            parse(write_text(kernel.active_compilation().semantic))
    return diagnostics


@fuzz(40)
@given(st.sampled_from(corpus()), st.randoms(use_true_random=True), st.integers(1, 3))
def test_random_edits_give_the_same_diagnostics_as_a_fresh_analysis(text, rng, edits):
    workspace = Workspace()
    for _ in range(edits):
        note(text := edited(rng, text))
        diagnostics = check(workspace, text)
    assert diagnostics == check(Workspace(), text)

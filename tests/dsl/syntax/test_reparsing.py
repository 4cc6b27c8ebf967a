"""Parsing only the edited line gives the same tree and errors as parsing the whole kernel."""

import ast
import random
from pathlib import Path

import pytest

from vpto_frontend.syntax import Document, chunks

KERNEL = '''\
@pto.vkernel(op="k")
def k(x, y):
    """Text

    a = 1
    """; b = 2
    c = 0x10; d = (
        e
    )

    f = 1; f = 2
    g = "é"
    for i in range(3):

        if a: pass
        elif b: h = 1
        else:
            j = 2;

        with scope():
            try:
                m = 1
            finally:
                n = 2
        if a:
            p = 1

        elif b:
            q = f(é)  # note
    while x:
        @inner

        def r(): pass
        return x
'''
ATTENTION = (Path(__file__).parents[3] / "examples" / "attention.py").read_text(encoding="utf-8")
PIECES = [
    *"\n ()[]\"'#\\@:;,.=é\t\f\0",
    *("", "", "", "x", "0xF", "pto.", " + ", "    ", '"""', "; z = 1", "(" * 120 + "1" + ")" * 120),
]
STATEMENTS = [
    *("", "z = 1", "z = pto.", "z w", "a b", "z = f(", "z = 1;", "if z: pass", "if z", "if z:", "else: pass", "try: z"),
    *("for z in w: z +", "def z(): pass", "@z", "import", "return z +", "match z:", "case 1: z", "# z", "z = 0x0F"),
]


def snapshot(document):
    return [
        (
            [ast.dump(node, include_attributes=True) for node in chunk.body],
            [(each.code, each.message, each.span[1:]) for each in chunk.diagnostics],
            chunk.broken_lines,
            chunk.has_unknown_bindings,
        )
        for chunk in document.chunks
    ]


def edit_line(rng, line):
    if rng.random() < 0.5:
        indent = len(line) - len(line.lstrip(" ")) if line else rng.choice((4, 8, 12))
        return " " * indent + rng.choice(STATEMENTS)
    at = rng.randint(0, len(line))
    return line[:at] + rng.choice(PIECES) + line[at + rng.choice((0, 0, 1, 3)) :]


@pytest.fixture
def full_parses(monkeypatch):
    texts = []
    monkeypatch.setattr(chunks, "parse", lambda text, parse=chunks.parse: texts.append(text) or parse(text))
    return texts


@pytest.mark.parametrize(("source", "lines"), [(KERNEL, 250), (ATTENTION, 10)], ids=["irregular", "attention"])
def test_random_edits_of_a_line(source, lines, full_parses):
    rng, reparsed = random.Random(0), 0
    for _ in range(lines):
        versions, text = [Document("k.py", source)], source.split("\n")
        expected, number = [snapshot(versions[0])], rng.randrange(len(text))
        for _ in range(4):
            text[number] = edit_line(rng, text[number])
            full_parses.clear()
            versions.append(Document("k.py", "\n".join(text), versions[-1]))
            reparsed += not full_parses
            expected.append(snapshot(Document("k.py", "\n".join(text))))
            assert snapshot(versions[-1]) == expected[-1], "\n".join(text)
        # The versions share nodes, so a later one must not have changed them.
        assert list(map(snapshot, versions)) == expected
    assert reparsed > lines // 5


def test_typing_a_statement_never_parses_the_kernel(full_parses):
    document, statement = Document("k.py", KERNEL), "z = pto.f32 if x else y"
    full_parses.clear()
    for length in range(1, len(statement) + 1):
        document = Document("k.py", KERNEL.replace("(3):\n", f"(3):\n        {statement[:length]}"), document)
    assert not full_parses
    assert not document.diagnostics

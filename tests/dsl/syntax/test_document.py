import ast
import random

import pytest

from vpto_frontend.diagnostics.model import Span, span_of
from vpto_frontend.syntax import Document, Position, Range, path_of

TRICKY_SOURCE = '''\
"""A docstring.

def not_a_function():
@nor_a_decorator
# nor a comment"""
import a; import b
TABLE = [
1,
# between
2
]
total = 1 + \\
2

@first(
op="x",
)
# between decorators
@second
def f(x):
    text = """
class Inside:
"""
# at the margin
    return x

if TABLE:
    pass
elif a: pass
else:
    pass
elsewhere = 1
try:
    pass
except E:
    pass
finally:
    pass
async def g(): pass
'''


def document(text, previous=None):
    return Document("/p/a#b.py", text, previous)


def snapshot(version):
    chunks = [(version.first_line(chunk), chunk.text) for chunk in version.chunks]
    return chunks, [(diagnostic.message, version.range(diagnostic.span)) for diagnostic in version.diagnostics]


def test_chunks_and_spans_match_a_whole_file_parse():
    version = document(TRICKY_SOURCE)
    ours = [(chunk, node) for chunk in version.chunks for statement in chunk.body for node in ast.walk(statement)]
    theirs = [node for statement in ast.parse(TRICKY_SOURCE).body for node in ast.walk(statement)]
    assert len(version.chunks) == 9
    for (chunk, node), real in zip(ours, theirs, strict=True):
        assert ast.dump(node) == ast.dump(real)
        if isinstance(node, ast.expr):
            position = ((real.lineno - 1, real.col_offset), (real.end_lineno - 1, real.end_col_offset))
            assert version.range(span_of(node, chunk.anchor)) == position
            assert path_of(chunk.anchor) == version.path


def test_moved_lines_are_not_a_change():
    one, two = "def one():\n    pass\n", "def two():\n    pass\n"
    old = document(one + two)
    new = document(f"# new\n\n{two}\n    # note\n\n{one.rstrip()}", old)
    assert new.chunks == old.chunks[::-1]
    assert new.range(Span(old.chunks[0].anchor, 2, 4, 2, 8)) == Range(Position(8, 4), Position(8, 8))


def test_an_edit_replaces_one_chunk_and_invalidates_its_spans():
    old = document("a = 1\nb = 2\na = 1\n")
    new = document("a = 1\nb = 3\na = 1\n", old)
    assert [left is right for left, right in zip(old.chunks, new.chunks, strict=True)] == [True, False, True]
    assert len({chunk.anchor for chunk in new.chunks}) == 3
    assert new.range(Span(old.chunks[1].anchor, 1, 0, 1, 1)) is None


@pytest.mark.filterwarnings("ignore:invalid")
@pytest.mark.parametrize("seed", range(4))
def test_incremental_parsing_matches_a_fresh_parse(seed):
    rng = random.Random(seed)
    pieces = ["", "", "\n", " ", "(", ")", '"', '"""', "#", "\\", "@", ":", "\ndef h():\n", "\nx = 1\n", "\f", "else"]
    version = document(TRICKY_SOURCE)
    for step in range(400):
        text = version.text if step % 5 else TRICKY_SOURCE
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(pieces) + text[start + rng.choice((0, 0, 1, 9)) :]
        version = document(text, version)
        assert snapshot(version) == snapshot(document(text))
        try:
            tree = [ast.dump(node) for node in ast.parse(text + "\n" * (text[-1:] != "\n")).body]
        except SyntaxError:
            assert version.diagnostics, text
        else:
            assert not version.diagnostics, text
            assert [ast.dump(node) for chunk in version.chunks for node in chunk.body] == tree

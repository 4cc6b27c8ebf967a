"""Incremental synchronisation: the edge's text, the worker's lines and its tree all equal those of a fresh start."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from vpto_lsp.ide.buffers import TextBuffer
from vpto_lsp.lsp.documents import ENCODINGS, DocumentText, width

TEXT = st.text("ab \r\n\x0c\x85\u2028é😀", max_size=12)
LINES = st.lists(st.sampled_from(["def f(a):\n    return a\n", "x = (1,\n  2)\n", "\n", "y = 'é😀'\n"]), max_size=5)


def position(text, offset, encoding):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return len(lines) - 1, width(lines[-1], encoding)


@settings(derandomize=True, deadline=None)
@given(TEXT, st.sampled_from(ENCODINGS), st.data())
def test_edits_give_the_clients_text(content, encoding, data):
    text = DocumentText.of(content, encoding)
    buffer = TextBuffer(text.lines_without_ends())
    for _ in range(4):
        offsets = st.sampled_from(
            [at for at in range(len(content) + 1) if content[max(at - 1, 0) : at + 1] != "\r\n" or not at]
        )
        start, end, new = *sorted((data.draw(offsets), data.draw(offsets))), data.draw(TEXT)
        text, change = text.replace(position(content, start, encoding), position(content, end, encoding), new)
        buffer.apply(change)
        content = content[:start] + new + content[end:]
        assert str(text) == content
        assert buffer.lines == re.split(r"\r\n|\r|\n", content)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(LINES, min_size=2, max_size=4))
def test_the_edited_tree_equals_a_fresh_one(versions):
    def shape(node):
        return node.type, node.start_point, node.end_point, [shape(child) for child in node.children]

    text, old = DocumentText.of("", "utf-8"), []
    buffer = TextBuffer(text.lines_without_ends())
    for pieces in versions:
        kept = "".join(old[: len(old) // 2])
        text, change = text.replace((kept.count("\n"), 0), (1000, 0), "".join(pieces))
        old = old[: len(old) // 2] + pieces
        buffer.apply(change)
        assert shape(buffer.root()) == shape(TextBuffer(text.lines_without_ends()).root())


def test_text_that_would_crash_tree_sitter_gets_no_tree():
    assert TextBuffer([" " * depth + "if a:" for depth in range(600)]).root() is None

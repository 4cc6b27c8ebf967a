import ast
import codecs
import os

import pytest

from vpto_frontend.syntax import Document, Files, LineIndex, Position, UnreadableFileError, decode

TEXT = '# 加法\n长度 = 64\n\n\ndef 核(x):\n    s = "é"; y = 长度\n    return y\n'


def parsed(data):
    document = Document("/p/a.py", decode(data))
    assert document.diagnostics == ()
    return [(document.first_line(chunk), ast.dump(chunk.body[0])) for chunk in document.chunks]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("# 加法", "# -*- coding: gbk -*-").encode("gbk"),
        TEXT.replace("# 加法", "# coding=gb18030").replace("\n", "\r").encode("gb18030"),
        TEXT.replace("# 加法", "# -*- coding: utf-8-unix -*-").encode(),
        TEXT.replace("    ", "\t").encode(),
        TEXT.replace("\n\ndef", "\n\f\n\fdef").encode(),
        TEXT.replace("# 加法", "# \u2028\x85\x1c\v").encode(),
        TEXT.rstrip().encode(),
    ],
)
def test_encodings_and_line_ends_do_not_change_the_tree(data):
    assert parsed(data) == parsed(TEXT.encode())


def test_a_coding_line_counts_only_where_python_reads_it():
    assert decode(b"#!/bin/python\n# coding: latin-1\n# \xe9").endswith("é")
    assert decode("x = 1\n# coding: latin-1 é".encode()).endswith("é")
    assert decode("# title\rx = 1\r# coding: latin-1 é\r".encode()).endswith("é\n")


@pytest.mark.parametrize(
    ("data", "words", "line"),
    [
        ("x = 1\r\n# 加法\n".encode("gbk"), "'utf-8' codec can't decode byte 0xbc", 1),
        ("x = 1\r\r# 加法\r".encode("gbk"), "'utf-8' codec can't decode", 2),
        (codecs.BOM_UTF8 + b"x = 1\n\xff", "'utf-8' codec can't decode", 1),
        ("# 加法\nx = 1\n".encode("gbk"), "invalid or missing encoding declaration", 0),
        (b"# coding: ascii\n\n# \xe9", "'ascii' codec can't decode", 2),
        (b"# coding: klingon\n", "unknown encoding: klingon", 0),
        (b"# coding: utf-16\nx = 10\n", "not compatible with ASCII", 0),
        (b"#!/bin/python\n# coding: utf-16-be\nx = 10000\n", "not compatible with ASCII", 0),
        (b"# coding: cp037\nx = 1\n", "not compatible with ASCII", 0),
        (b"# coding: hex\n", "'hex' is not a text encoding", 0),
        (codecs.BOM_UTF8 + b"# coding: gbk\n", "encoding problem", 0),
        (b"x = 1\r\ny = 2\0\r\n", "null byte", 1),
        (TEXT.encode("utf-16"), "UTF-16", 0),
        (TEXT.encode("utf-16-le"), "UTF-16", 0),
        ("x = 1\n".encode("utf-16-le"), "UTF-16", 0),
        ("x = 1\n".encode("utf-16-be"), "UTF-16", 0),
    ],
)
def test_a_file_that_cannot_be_decoded_says_why_and_where(data, words, line):
    with pytest.raises(UnreadableFileError, match=words) as raised:
        decode(data)
    document = Document("/p/a.py", raised.value)
    (diagnostic,) = document.diagnostics
    assert (diagnostic.code, document.range(diagnostic.span).start.line) == ("unreadable", line)
    assert "save it as UTF-8" in diagnostic.message


def test_a_buffer_wins_over_the_disk_which_is_read_again_when_it_changes(tmp_path):
    files, file = Files(), tmp_path / "目录.py"
    assert files.read(str(file)) is None
    for text in ("x = 1", "x = 2"):
        file.write_text(text)
        assert files.read(str(file)) == text
    files.buffers[str(file)] = "x = 3"
    assert files.read(str(file)) == "x = 3"


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    assert [Files().read(str(path)) for path in (tmp_path, tmp_path / "pipe.py", "a\0b")] == [None] * 3


def test_positions_count_bytes_and_only_real_line_ends():
    lines = LineIndex("a\f\u2028b\r\n长😀x\ry")
    assert [lines.line(number) for number in range(len(lines))] == ["a\f\u2028b", "长😀x", "y"]
    assert lines.position(8) == Position(1, 7)
    assert [lines.offset(Position(*position)) for position in [(1, 7), (1, 99), (9, 0)]] == [8, 9, 11]

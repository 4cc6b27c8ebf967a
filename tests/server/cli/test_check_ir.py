"""`vpto-lsp check` on files of VPTO."""

import json

import pytest

GOOD = 'func.func @k() {\n  %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>  // \u63a9\u7801\n  return\n}\n'
BAD = GOOD.replace("mask<b32>", "mask<b16>")
OTHER_DIALECT = "gpu.module @kernels {\n}\n"


def found(vpto, *arguments):
    items = json.loads(vpto("check", "--format", "json", *arguments).out)
    return [(item["path"], item["line"], item["severity"], item["code"]) for item in items]


def test_a_valid_file_passes(vpto, write):
    write("k.pto", GOOD)
    assert vpto("check", "k.pto") == (0, "Checked 1 IR file: no errors.\n", "")


def test_an_error_is_shown_with_its_line(vpto, write):
    write("k.mlir", f"{GOOD}// -----\n{BAD}")
    done = vpto("check", "k.mlir")
    assert (done.status, "k.mlir:7:8" in done.out, "7 |   %m = pto.pset_b32" in done.out) == (1, True, True)


@pytest.mark.parametrize("name", ["k.pto", "k.mlir", "K.PTO"])
def test_garbage_is_an_error(vpto, write, name):
    write(name, "{ this is not IR")
    assert found(vpto, name) == [(name, 1, "error", "invalid-ir")]


@pytest.mark.parametrize(
    "saved",
    [BAD.encode("utf-8-sig"), BAD.replace("\n", "\r\n").encode(), BAD.encode("gbk")],
    ids=["BOM", "CRLF", "GBK"],
)
def test_how_a_file_is_saved_changes_nothing(vpto, write, saved):
    write("k.pto", saved)
    assert found(vpto) == [("k.pto", 2, "error", "invalid-ir")]


def test_utf_16_is_reported_as_the_cause(vpto, write):
    write("k.pto", GOOD.encode("utf-16"))
    assert found(vpto) == [("k.pto", 1, "error", "unreadable")]


def test_a_folder_includes_the_files_of_our_dialect(vpto, write):
    write("a.pto", BAD)
    write("inner/b.mlir", BAD)
    write("other.mlir", OTHER_DIALECT)
    assert [path for path, *_ in found(vpto)] == ["a.pto", "inner/b.mlir"]


def test_a_module_that_is_not_checked_fails_a_strict_check_unless_that_is_turned_off(vpto, write):
    write("other.mlir", OTHER_DIALECT)
    assert found(vpto, "other.mlir") == [("other.mlir", 1, "warning", "unknown-ir-op")]
    assert vpto("check", "--strict", "other.mlir").status == 1
    write("pyproject.toml", '[tool.vpto-lsp]\nseverity = { unknown-ir-op = "off" }')
    assert vpto("check", "--strict", "other.mlir").status == 0

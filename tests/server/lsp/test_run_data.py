"""Run on the user's own data, its lens and `vpto/array`, through the real server."""

import asyncio
import base64
import os
from pathlib import Path

import numpy as np
import pytest
from pygls.exceptions import JsonRpcInvalidParams

KERNEL = """\
import tilelang_dsl as pto
from factors import SHIFT

T = pto.TypeVar("T")

# vpto: run {"input": "in.npz", "expected": "want.npz", "scalars": {"rows": 3}}
@pto.vkernel(op="double", dtypes=[(T, pto.i32, T)])
def double(x: pto.Tile, rows: pto.i32, y: pto.Tile):
    live, _ = pto.make_mask(x.element_type, 64)
    for row in range(rows):
        v = pto.vlds(x[row, 0:])
        pto.vsts(pto.vadd(v, v, live), y[row + SHIFT, 0:], live)
"""
X = np.arange(3 * 64, dtype=np.int32).reshape(3, 64)
WINDOW = {"row": 2, "column": 4, "rows": 1, "columns": 2, "rowStep": 1, "columnStep": 1}


async def open_kernel(editor, expected):
    np.savez(editor.folder / "in.npz", x=X)
    np.savez(editor.folder / "want.npz", y=expected)
    # Only the editor has this file's real text.
    await editor.open("SHIFT = 0\n", "factors.py")
    editor.write("factors.py", "SHIFT = 1\n")
    return await editor.open(KERNEL)


def execute(document, command="vpto.server.run"):
    argument = {"textDocument": document.id, "position": document.at("def double")}
    return document.editor.request("workspace/executeCommand", {"command": command, "arguments": [argument]})


def array(document, name="y", **params):
    return document.request("vpto/array", at="def double", name=name, **params)


async def lenses(document):
    return {
        each["command"]["title"]: each["command"]["command"] for each in await document.request("textDocument/codeLens")
    }


async def test_a_mismatch_is_in_the_message_the_lens_the_diagnostics_and_the_array(launch):
    editor, expected = await launch(commands=["vpto.showArrays"]), 2 * X
    expected[2, 5] = 7
    document = await open_kernel(editor, expected)
    assert await array(document) is None
    result = await execute(document)
    assert result["state"] == "failed"
    assert result["message"].startswith("Failed: `y[2, 5]` is 266, expected 7. On in.npz, double ran for ")
    assert result["arrays"] == [
        {"name": "x", "dtype": "i32", "shape": [3, 64], "output": False, "mismatches": 0},
        {"name": "y", "dtype": "i32", "shape": [3, 64], "output": True, "mismatches": 1},
    ]
    store = document.range("pto.vsts(pto.vadd(v, v, live), y[row + SHIFT, 0:], live)")
    assert await document.errors() == [("wrong-output", store)]
    assert "(3rd iteration of the loop on line 10)" in (await document.diagnostics())[0]["message"]
    assert "0: 128 129 130" in (await document.request("textDocument/hover", at="v, v"))["contents"]["value"]

    y, x = await asyncio.gather(array(document, window=WINDOW), array(document, "x"))
    assert (y["min"], y["max"], y["firstMismatch"], y["compared"], x["compared"]) == (0, 382, [2, 5], True, False)
    assert (y["window"]["text"], y["window"]["expected"]) == (["264", "266"], ["264", "7"])
    assert base64.b64decode(y["window"]["marks"]) == b"\0\1"
    with pytest.raises(JsonRpcInvalidParams, match="no array `z`; it has x, y"):
        await array(document, "z")
    with pytest.raises(JsonRpcInvalidParams, match="rowStep"):
        await array(document, window=WINDOW | {"rowStep": 0})

    # The result outlives an edit elsewhere, but not one of the comment. The arrays outlive both.
    title = "Failed: y[2, 5] is 266, expected 7"
    await document.replace("import tilelang_dsl", "# A remark.\nimport tilelang_dsl")
    assert (await lenses(document))[title] == "vpto.showArrays"
    assert (await array(document))["stale"] is False
    await document.replace('"rows": 3', '"rows": 2')
    assert title not in await lenses(document)
    assert (await array(document))["mismatches"] == 1
    assert (await array(document))["stale"] is True


async def test_a_pass_lasts_until_a_data_file_changes(editor):
    document = await open_kernel(editor, 2 * X)
    result = await execute(document)
    assert result["message"].startswith("Passed: `y` is as expected; no diagnostics. On in.npz, ")
    assert result["message"].endswith(" `y` matches exactly (192 elements).")
    command = (await lenses(document))["Passed: y is as expected; no diagnostics"]
    await execute(document, command)
    assert [each["message"] for each in editor.received("window/showMessage")] == [result["message"]] * 2

    (editor.folder / "want.npz").unlink()
    assert not any(title.startswith("Passed") for title in await lenses(document))
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": editor.write("other.npz", ""), "type": 1}]})
    assert [each["code"] for each in await document.diagnostics()] == ["missing-run-file"]
    result = await execute(document)
    assert (result["state"], result["message"].endswith("want.npz does not exist")) == ("refused", True)
    assert await array(document) is None


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
async def test_arrays_are_freed_when_replaced_and_never_loaded_by_the_server(editor):
    server = Path(f"/proc/{editor.process.pid}")

    def held():
        files = [path for path in (server / "fd").iterdir() if os.path.realpath(path).endswith("(deleted)")]
        children = (server / "task" / server.name / "children").read_text().split()
        return len(files), len(children)

    document = await open_kernel(editor, 2 * X)
    await editor.settle()
    files, children = held()
    await execute(document)
    assert (await array(document))["mismatches"] == 0
    assert held() == (files + 1, children + 1)
    await document.replace('"rows": 3', '"rows": 2')
    await execute(document)
    assert held() == (files + 1, children)
    assert (await array(document))["mismatches"] == 64
    assert not any(name in (server / "maps").read_text() for name in ("numpy", "_mlir"))
    await document.close()
    await editor.settle()
    assert held() == (files, children)

"""Editing a kernel, and seeing its diagnostics and its IR follow."""

import asyncio

import pytest
from pygls.exceptions import JsonRpcInvalidParams

PULLS = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}
SHARED = "import tilelang_dsl as pto\nKIND = pto.f32\n"
IMPORTER = """\
import tilelang_dsl as pto
from shared import KIND

@pto.vkernel(op="k", dtypes=[(pto.f32,)])
def k(x: pto.Tile):
    pto.vsts(pto.vlds(x[0, 0:]), x[1, 0:], pto.make_mask(KIND, pto.PAT.ALL))
"""


async def codes(document):
    return [code for code, _ in await document.errors()]


async def test_an_error_comes_and_goes(editor, source):
    document = await editor.open(source)
    assert await document.diagnostics() == []
    await document.replace("vlds", "vldz")
    assert await document.errors() == [("unknown-op", document.range("vldz"))]
    await document.replace("vldz", "vlds")
    assert await document.diagnostics() == []
    hover = await document.request("textDocument/hover", "chunk =")
    assert "vreg(f32)" in hover["contents"]["value"]
    assert "pto.vlds" in hover["contents"]["value"]

    await document.replace("0:])\n", "0:]\n")
    ((code, where),) = await document.errors()
    assert (code, where["start"]["line"]) == ("syntax", document.at("chunk =")["line"])
    await document.close()
    await editor.settle()
    assert editor.received("textDocument/publishDiagnostics")[-1] == {"uri": document.uri, "diagnostics": []}


async def test_an_error_that_only_the_native_verifier_finds(editor):
    from vpto_frontend.analysis import analyse
    from vpto_lsp.workspace.state import Workspace

    document = await editor.open("""\
        import tilelang_dsl as pto

        @pto.vkernel(op="k", dtypes=[(pto.f32,)], advanced=True)
        def k(x: pto.Tile):
            with pto.vecscope():
                every = pto.make_mask(pto.f32, pto.PAT.ALL)
                state = pto.vldas(x[0, 1:])
                first, _ = pto.vldus(x[0, 1:], state)
                second, _ = pto.vldus(x[1, 1:], state)
                pto.vsts(pto.vadd(first, second, every), x[2, 0:], every)
        """)
    ((code, where),) = await document.errors()
    assert code == "align-chain"
    assert where["start"]["line"] in (document.at("state =")["line"], document.at("second, _")["line"])

    (kernel,) = Workspace().kernels(str(editor.folder / "kernel.py"))
    assert analyse(kernel.definition, kernel.active_compilation().instance).errors == []


async def test_ir_follows_edits_and_goes_stale_while_the_kernel_is_broken(editor, source):
    document = await editor.open(source)
    await document.replace("ROWS = 4", "ROWS = 3")
    good = await document.request("vpto/ir", "chunk")
    assert "arith.constant 3 : index" in good["text"]
    assert (good["stale"], good["version"], good["kernel"]["name"]) == (False, 2, "doubled")
    load = next(number for number, line in enumerate(good["text"].split("\n")) if "pto.vlds" in line)
    assert {"line": load, "uri": document.uri, "range": document.range("pto.vlds(x[row, 0:])")} in good["map"]

    lowered = await document.request("vpto/ir", "return pto.vadd", stage="lowered")
    assert "func.call" not in lowered["text"]
    assert [tile["name"] for tile in lowered["memory"][0]["tiles"]] == ["x", "y"]
    lines = (await document.request("vpto/inlineIr"))["lines"]
    assert {"line": document.at("chunk =")["line"], "text": "pto.vlds"} in lines

    await document.replace("pto.vlds(x[row, 0:])", "pto.")
    stale = await document.request("vpto/ir", "chunk")
    assert (stale["stale"], stale["text"], stale["map"]) == (True, good["text"], [])
    assert stale["problem"].startswith("line 15")
    assert await document.request("vpto/ir", "ROWS =") is None
    with pytest.raises(JsonRpcInvalidParams, match="does not take"):
        await document.request("vpto/ir", "chunk", instance={"dtypes": ["i8", "i8"]})


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-32", "\r")])
async def test_columns_count_in_the_negotiated_encoding(launch, source, encoding, newline):
    editor = await launch(encoding=encoding)
    assert editor.provides["positionEncoding"] == encoding
    text = source.replace("chunk = ", '_ = "é😀\x0c\u2028"; 块 = ').replace("chunk", "块").replace("\n", newline)
    document = await editor.open(text)
    await document.replace("vlds", "vldz")
    assert await document.errors() == [("unknown-op", document.range("vldz"))]
    await document.replace("vldz", "vlds")
    assert (await document.request("textDocument/hover", "块"))["range"] == document.range("块")
    completions = await document.request("textDocument/completion", "vl$ds")
    assert completions["items"][0]["textEdit"]["range"] == document.range("vlds")


async def test_importers_follow_buffers_and_files(editor):
    shared_uri = editor.write("shared.py", SHARED)
    importer = await editor.open(IMPORTER)
    assert await codes(importer) == []
    shared = await editor.open(SHARED, "shared.py")
    await shared.replace("f32", "f16")
    assert await codes(importer) == ["mask-width"]
    await shared.close()
    assert await codes(importer) == []

    registered = await editor.wait_for_message("client/registerCapability")
    assert "workspace/didChangeWatchedFiles" in [one["method"] for one in registered["registrations"]]
    editor.write("shared.py", SHARED.replace("f32", "bf16"))
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": shared_uri, "type": 2}]})
    assert await codes(importer) == ["mask-width"]


async def test_settings_change_while_running(editor, source):
    document = await editor.open(source.replace("    every =", "    spare = 1\n    every ="))
    (unused,) = await document.diagnostics()
    await editor.configure({"project": {"severity": {unused["code"]: "error"}}, "codeLens": {"enable": False}})
    assert await codes(document) == [unused["code"]]
    assert await document.request("textDocument/codeLens") == []

    await editor.configure({"inlayHints": 7, "project": {"severity": 3}})
    assert await document.diagnostics() == [unused]
    project = editor.write("pyproject.toml", f'[tool.vpto-lsp.severity]\n{unused["code"]} = "off"\n')
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": project, "type": 1}]})
    assert await document.diagnostics() == []


async def test_untitled_buffers_ir_files_and_ordinary_python(editor, source):
    untitled = await editor.open(source.replace("vlds", "vldz"), uri="untitled:Untitled-1")
    assert await codes(untitled) == ["unknown-op"]
    ordinary = await editor.open("def broken(:\n    return nothing\n", "script.py")
    assert await ordinary.diagnostics() == []
    ir = await editor.open('func.func @f() {\n  %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b16>\n  return\n}\n', "f.pto")
    assert await ir.errors() == [("invalid-ir", ir.range("pto.pset_b32"))]
    await ir.replace("b16", "b32")
    assert await ir.diagnostics() == []
    assert await ir.request("textDocument/hover", "pset") is None


async def test_a_client_that_pulls_is_told_of_what_lowering_adds_to_the_front_ends_diagnostics(launch):
    editor = await launch(PULLS)
    kernel = 'import tilelang_dsl as pto\n@pto.vkernel(op="a")\ndef a(n: pto.i32):\n    pass\n'
    document = await editor.open(kernel)
    await editor.settle()
    before = editor.client.diagnostic_refresh_count
    await document.replace("pass", "unused = n\n    pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE2, pto.EVENT.ID0)")
    first = await document.request("textDocument/diagnostic")
    await editor.settle()
    final = await document.request("textDocument/diagnostic")
    assert first["items"][0]["code"] == "unused-value"
    assert [item["range"]["start"]["line"] for item in final["items"]] == [3, 4]
    assert editor.client.diagnostic_refresh_count > before


async def test_a_client_that_pulls_is_sent_nothing(launch, source):
    editor = await launch(PULLS)
    assert "diagnosticProvider" in editor.provides
    document = await editor.open(source.replace("vlds", "vldz"))
    report = await document.request("textDocument/diagnostic")
    assert [item["code"] for item in report["items"]] == ["unknown-op"]
    await editor.settle()
    assert (await document.request("textDocument/diagnostic", previousResultId=report["resultId"]))[
        "kind"
    ] == "unchanged"
    await document.replace("vldz", "vlds")
    assert (await document.request("textDocument/diagnostic", previousResultId=report["resultId"]))["items"] == []
    assert editor.received("textDocument/publishDiagnostics") == []

    editor.write("shared.py", SHARED)
    importer = await editor.open(IMPORTER, "importer.py")
    assert (await importer.request("textDocument/diagnostic"))["items"] == []
    before = editor.client.diagnostic_refresh_count
    await editor.open(SHARED.replace("f32", "f16"), "shared.py")
    await editor.settle()
    assert editor.client.diagnostic_refresh_count > before


async def test_a_bare_client_is_sent_only_what_every_client_takes(launch, source):
    editor = await launch({})
    assert not {"diagnosticProvider", "codeActionProvider"} & editor.provides.keys()
    document = await editor.open(source)
    assert (await document.request("textDocument/hover", "chunk ="))["contents"]["kind"] == "plaintext"
    assert "textEdit" in (await document.request("textDocument/completion", "vlds"))["items"][0]
    assert "location" in (await document.request("textDocument/documentSymbol"))[0]
    assert "changes" in await document.request("textDocument/rename", "chunk", newName="v")
    await document.request("vpto/pinInstance", "chunk", instance={"dtypes": ["f16", "f16"]})
    await editor.settle()
    assert {message["method"] for message in editor.client.protocol.received} == {"textDocument/publishDiagnostics"}


async def test_a_request_is_answered_for_the_text_before_it(editor, source):
    document = await editor.open(source)
    asked = []
    for rows in range(4, 8):
        asked.append(asyncio.create_task(document.request("textDocument/hover", "0, $ROWS")))
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        await document.replace(f"ROWS = {rows}", f"ROWS = {rows + 1}")
    for rows, hover in enumerate(await asyncio.gather(*asked), 4):
        assert f"ROWS: index = {rows}" in hover["contents"]["value"]

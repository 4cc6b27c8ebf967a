"""Each feature once, through the real server. `tests/server/ide/cases` has the details."""

import pytest
from pygls.exceptions import JsonRpcInvalidParams


@pytest.fixture
async def document(editor, source):
    return await editor.open(source)


def located(document, needle, within=None):
    return {"uri": document.uri, "range": document.range(needle, within)}


async def test_completion_and_signature_help(document):
    await document.replace("pto.vlds(x[row, 0:])", "pto.castp")
    items = (await document.request("textDocument/completion", "castp$"))["items"]
    (edit,) = next(item for item in items if item["label"] == "castptr")["additionalTextEdits"]
    assert "advanced=True" in edit["newText"]

    await document.replace("castp", "vabs(pto.vlds(x[row, 0:]), ")
    help_ = await document.request("textDocument/signatureHelp", "0:]), $")
    form = help_["signatures"][help_["activeSignature"]]
    start, end = form["parameters"][help_["activeParameter"]]["label"]
    assert form["label"][start:end] == "mask: mask_b32"


async def test_completion_shows_a_diagram_as_preformatted_text(document):
    await document.replace("pto.vlds(x[row, 0:])", "pto.VLoadDist.US")
    items = (await document.request("textDocument/completion", "Dist.US$"))["items"]
    documentation = next(item for item in items if item["label"] == "US_B8")["documentation"]
    assert documentation["kind"] == "markdown"
    assert "two adjacent lanes.\n\n```text\n8-bit lane    0 1 2" in documentation["value"]


async def test_hover_keeps_the_users_text_as_text(document):
    await document.replace("    return pto", '    """See [this](command:x) <b>now</b>."""\n    return pto')
    contents = (await document.request("textDocument/hover", "double(chunk"))["contents"]
    assert contents["kind"] == "markdown"
    assert r"See \[this\](command:x) \<b\>now\</b\>." in contents["value"]


async def test_inlay_hints_and_semantic_tokens(editor, document):
    async def labels():
        return [hint["label"] for hint in await document.request("textDocument/inlayHint", range=document.whole)]

    assert ": vreg(f32)" in await labels()
    await editor.configure({"inlayHints": {"types": False, "ir": True}})
    assert "pto.vlds" in await labels()
    assert ": vreg(f32)" not in await labels()

    await document.replace("    every =", "    if pto.constexpr(ROWS > 9):\n        return\n    every =")
    legend = editor.provides["semanticTokensProvider"]["legend"]
    data = (await document.request("textDocument/semanticTokens/range", range=document.range("return\n")))["data"]
    line, column = document.at("return\n").values()
    skipped = [legend["tokenTypes"].index("comment"), 1 << legend["tokenModifiers"].index("skipped")]
    assert data[:5] == [line, column, len("return"), *skipped]
    assert len((await document.request("textDocument/semanticTokens/full"))["data"]) > len(data)


async def test_navigation_and_rename(document):
    assert await document.request("textDocument/definition", "double(chunk") == [located(document, "double")]
    references = await document.request("textDocument/references", "0, $ROWS", context={"includeDeclaration": True})
    assert references == [located(document, "ROWS"), located(document, "ROWS", "range(")]
    assert [one["kind"] for one in await document.request("textDocument/documentHighlight", "chunk")] == [3, 2]

    assert await document.request("textDocument/prepareRename", "chunk") == document.range("chunk")
    (change,) = (await document.request("textDocument/rename", "chunk", newName="piece"))["documentChanges"]
    await document.edit(change["edits"])
    assert document.text.count("piece") == 2
    assert await document.diagnostics() == []
    with pytest.raises(JsonRpcInvalidParams, match="`every` is already used"):
        await document.request("textDocument/rename", "piece", newName="every")


async def test_outline(editor, document):
    assert [one["name"] for one in await document.request("textDocument/documentSymbol")] == ["double", "doubled"]
    (item,) = await document.request("textDocument/prepareCallHierarchy", "double(chunk")
    (incoming,) = await editor.request("callHierarchy/incomingCalls", {"item": item})
    assert incoming["fromRanges"] == [document.range("double", "pto.vsts")]
    (outgoing,) = await editor.request("callHierarchy/outgoingCalls", {"item": incoming["from"]})
    assert outgoing["to"] == item

    assert {"startLine": 13, "endLine": 15} in await document.request("textDocument/foldingRange")
    await document.replace("        chunk =", "        pass\n        chunk =")
    assert {"startLine": 13, "endLine": 16} in await document.request("textDocument/foldingRange")
    (selection,) = await document.request("textDocument/selectionRange", positions=[document.at("x[row")])
    assert selection["parent"]["range"] == document.range("x[row, 0:]")


async def test_symbols_and_selection_span_the_workspace_folders(launch, source, tmp_path):
    editor = await launch(folders=[tmp_path / "one"])
    editor.write("one/a.py", source)
    editor.write("two/b.py", source.replace("doubled", "faster").replace('", dtypes', '", priority=1, dtypes'))

    async def found():
        return [one["name"] for one in await editor.request("workspace/symbol", {"query": "pto.tdouble"})]

    assert await found() == ["pto.tdouble (doubled)"]
    added = [{"uri": (tmp_path / "two").as_uri(), "name": "two"}]
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": added, "removed": []}})
    assert await found() == ["pto.tdouble (doubled)", "pto.tdouble (faster)"]
    answer = await editor.request("vpto/select", {"op": "pto.tdouble", "operands": ["f16:8x128", "f16:8x128"]})
    assert [(one["name"], one["selected"]) for one in answer["candidates"]] == [("faster", True), ("doubled", False)]


async def test_quick_fix(document):
    await document.replace("vlds(", "Vlds(")
    (diagnostic,) = await document.diagnostics()
    actions = await document.request("textDocument/codeAction", range=diagnostic["range"], context={"diagnostics": []})
    assert actions[0]["diagnostics"] == [diagnostic]
    assert "Silence" in actions[-1]["title"]
    await document.edit(actions[0]["edit"]["documentChanges"][0]["edits"])
    assert await document.diagnostics() == []


async def test_the_debug_lens_names_the_shown_instance_and_forces_only_a_chosen_one(launch, source):
    editor = await launch(commands=["vpto.debug"])
    document = await editor.open(source)
    commands = [lens["command"] for lens in await document.request("textDocument/codeLens")]
    (params,) = next(each for each in commands if each["command"] == "vpto.debug")["arguments"]
    default = await editor.request("vpto/debugConfiguration", params)
    assert (default["kernel"], default["defaultInstance"]["dtypes"][0]) == ("doubled", "f32")
    assert "instance" not in default
    chosen = {"dtypes": ["f16"] * len(default["defaultInstance"]["dtypes"])}
    await editor.request("vpto/pinInstance", params | {"instance": chosen})
    assert (await editor.request("vpto/debugConfiguration", params))["instance"] == chosen


async def test_the_lens_switches_the_instance(launch, source):
    editor = await launch(commands=["vpto.showIr"], status=True)
    document = await editor.open(source)

    async def shown():
        return (await document.request("textDocument/hover", "chunk ="))["contents"]["value"]

    async def lenses():
        return {lens["command"]["command"]: lens["command"] for lens in await document.request("textDocument/codeLens")}

    assert "vpto.showIr" in await lenses()
    assert "vpto.debug" not in await lenses()
    switch = (await lenses())["vpto.server.chooseInstance"]
    assert "f32" in switch["title"]
    editor.choose = lambda actions: next(action for action in actions if "f16" in action.title)
    await editor.request("workspace/executeCommand", {"command": switch["command"], "arguments": switch["arguments"]})
    await editor.wait_for_message("workspace/codeLens/refresh")
    await document.replace("ROWS = 4", "ROWS = 2")
    assert "vreg(f16)" in await shown()
    assert (await lenses())[switch["command"]]["title"].startswith("Pinned")

    listed = await document.request("vpto/pinInstance", "chunk", instance=None)
    assert [(one["shown"], one["pinned"]) for one in listed["instances"]] == [(True, False), (False, False)]
    assert listed == await document.request("vpto/instances", "chunk")
    assert "vreg(f32)" in await shown()
    assert await editor.wait_for_message("vpto/status") == {"state": "idle"}

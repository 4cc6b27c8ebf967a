"""The IR, instances, Run, Profile and Build of PTODSL kernels, through the real server, ptodsl and ptoas."""

import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest

from fake_ptoas import REAL_PTOAS_060
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas

pytestmark = needs_ptodsl_and_ptoas

HELPERS = """\
from ptodsl import pto


def double(tile):
    pto.tile.add(tile, tile, tile)
"""
KERNEL = """\
from ptodsl import pto
from helpers import double

Floats = pto.ptr(pto.f32, "gm")


@pto.jit(target="a5")
def doubled(x: Floats, y: Floats, *, ROWS: pto.const_expr = 4):
    source = pto.make_tensor_view(x, shape=[ROWS, 64], strides=[64, 1])
    target = pto.make_tensor_view(y, shape=[ROWS, 64], strides=[64, 1])
    tile = pto.alloc_tile(shape=[ROWS, 64], dtype=pto.f32)
    pto.tile.load(source, tile)
    double(tile)
    pto.tile.store(
        tile, target
    )
"""


@pytest.fixture
async def editor(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    ptodsl = {"execute": True, "python": PTODSL_PYTHON}
    editor = await launch(settings={"ptodsl": ptodsl, "build": {"ptoas": REAL_PTOAS_060, "emit": "llvm"}})
    editor.write("helpers.py", HELPERS)
    return editor


def command(document, name):
    argument = {"textDocument": document.id, "position": document.at("def doubled")}
    return document.editor.request(
        "workspace/executeCommand", {"command": f"vpto.server.{name}", "arguments": [argument]}
    )


async def hover(document, at):
    return (await document.request("textDocument/hover", at=at))["contents"]["value"]


async def lenses(document):
    return [lens["command"]["title"] for lens in await document.request("textDocument/codeLens")]


async def test_hover_the_preview_and_inline_ir_have_each_lines_ops(editor):
    document = await editor.open(KERNEL)
    assert await document.diagnostics() == []
    text = await hover(document, "double(tile)")
    assert text.index("Traced") < text.index("pto.tadd") < text.index("After ptoas") < text.index("pto.vadd")
    assert "pto.tstore" in await hover(document, "tile, target")
    assert re.search(r"^pto.tadd ins\(%\w+, %\w+\) outs\(%\w+\)$", text, re.MULTILINE)
    assert len((await hover(document, "tile.load")).split("\n")) < 45

    for stage, op in (("authoring", "pto.tadd"), ("lowered", "pto.vadd")):
        ir = await document.request("vpto/ir", "tile.load", stage=stage)
        (entry,) = [each for each in ir["map"] if f"{op} " in ir["text"].split("\n")[each["line"]]]
        assert (ir["stale"], Path(entry["uri"]).name, entry["range"]["start"]["line"]) == (False, "helpers.py", 4)
        assert [call["range"] for call in entry["calls"]] == [document.range("double(tile)")]

    inline = {each["line"]: each["text"] for each in (await document.request("vpto/inlineIr"))["lines"]}
    assert inline[document.at("double(tile)")["line"]] == "pto.tadd"
    helpers = await editor.open(HELPERS, "helpers.py")
    await editor.settle()
    assert "pto.tadd" in await hover(helpers, "add")


async def test_an_error_of_ptoas_follows_those_of_tracing(editor):
    broken = KERNEL[KERNEL.index("@pto") :].replace("doubled", "broken").replace("tile.load", "tile.lode")
    document = await editor.open(KERNEL.replace("= 4)", "= 4096)") + broken)
    found = [(each["range"]["start"]["line"], each["message"]) for each in await document.diagnostics()]
    assert [(line < KERNEL.count("\n"), "lode" in message) for line, message in found] == [(True, False), (False, True)]
    counts = [len(each["diagnostics"]) for each in editor.received("textDocument/publishDiagnostics")]
    assert counts[-2:] == [1, 2]
    assert not (await document.request("vpto/ir", "tile.load"))["stale"]
    assert found[0][1] in (await document.request("vpto/ir", "tile.load", stage="lowered"))["problem"]
    assert (await command(document, "run"))["state"] == (await command(document, "build"))["state"] == "refused"


@pytest.mark.parametrize(("options", "reason"), [('"a3"', "target is A3"), ('"a5", backend="emitc"', "EmitC")])
async def test_a_kernel_that_is_not_simulated_has_one_warning_and_keeps_the_rest(editor, options, reason):
    document = await editor.open(KERNEL.replace('"a5"', options))
    (warning,) = await document.diagnostics()
    assert (warning["code"], reason in warning["message"]) == ("not-simulated", True)
    result = await command(document, "run")
    assert (result["state"], reason in result["message"], "kernel.py" in result["message"]) == ("refused", True, False)
    text, lowered = await hover(document, "tile.load"), await document.request("vpto/ir", "tile.load", stage="lowered")
    assert "pto.tload" in text
    if reason == "EmitC":
        assert warning["message"] in lowered["problem"]
    else:
        assert "pto.copy_gm_to_ubuf" in text
        assert "pto.castptr" not in text
        assert (lowered["stale"], (await command(document, "build"))["state"]) == (False, "built")


async def test_run_profile_and_build(editor):
    x = np.arange(128, dtype=np.float32)
    np.savez(editor.folder / "in.npz", x=x, y=0 * x)
    np.savez(editor.folder / "out.npz", y=2 * x)
    comment = '# vpto: run {"input": "in.npz", "expected": "out.npz", "instance": {"constants": {"ROWS": 2}}}\n'
    document = await editor.open(KERNEL.replace("@pto", comment + "@pto"))

    result = await command(document, "run")
    assert (result["state"], "`y` is as expected" in result["message"]) == ("passed", True)
    assert (await document.request("vpto/array", "def doubled", name="y"))["max"] == 254
    profile = (await command(document, "profile"))["profile"]
    assert profile["instance"] == "ROWS=2"
    assert (await document.request("vpto/debugConfiguration", "def doubled"))["defaultInstance"] == {
        "constants": {"ROWS": 2}
    }
    assert (await editor.request("vpto/timeline", {"profile": profile["id"], "width": 100}))["rows"]
    hints = await document.request("textDocument/inlayHint", range=document.whole)
    assert document.at("tile.load")["line"] in [hint["position"]["line"] for hint in hints]
    artifact = Path(unquote(urlparse((await command(document, "build"))["artefact"]).path))
    assert "@doubled" in artifact.read_text()

    # Saving the same text again keeps the results, and an edit withdraws them.
    await document.save()
    await editor.settle()
    titles = [title.partition(":")[0] for title in await lenses(document)]
    assert titles == ["Run", "Passed", "Profile", "Build", "Built", "Instance"]
    await document.replace("= 4)", "= 8)")
    assert await lenses(document) == ["Run", "Profile", "Build", "Instance: ROWS=4 (out of date)"]
    assert await document.request("textDocument/inlayHint", range=document.whole) == []
    for name in ("run", "profile", "build"):
        result = await command(document, name)
        assert (result["state"], "unsaved changes" in result["message"]) == ("refused", True)


async def test_a_picked_instance_is_run_and_debugged(editor):
    document = await editor.open(KERNEL)
    await document.request("vpto/pinInstance", "def doubled", instance={"constants": {"ROWS": 2}})
    assert "2x64xf32" in (await document.request("vpto/ir", "def doubled"))["text"]
    assert (await command(document, "profile"))["profile"]["instance"] == "ROWS=2"
    launch = await document.request("vpto/debugConfiguration", "def doubled")
    assert (launch["kernel"], launch["instance"]) == ("doubled", {"constants": {"ROWS": 2}})
    assert "execute" not in launch

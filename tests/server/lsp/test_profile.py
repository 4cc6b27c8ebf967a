"""Profile, through the real server."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcInvalidParams

STEPS = """\
import tilelang_dsl as pto
from tilelang_dsl import PIPE

@pto.inline_proc
def move(source, target, buffer, event):
    pto.wait_flag(PIPE.MTE3, PIPE.MTE2, event)
    pto.mte_gm_ub(source, buffer.as_ptr(), 0, 8192, nburst=(1, 0, 0))  # 😀
    pto.set_flag(PIPE.MTE2, PIPE.MTE3, event)
    pto.wait_flag(PIPE.MTE2, PIPE.MTE3, event)
    pto.mte_ub_gm(buffer.as_ptr(), target, 8192, nburst=(1, 0, 0))
    pto.set_flag(PIPE.MTE3, PIPE.MTE2, event)
"""
KERNEL = """\
import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE
from steps import move

GM = pto.ptr(pto.f32, pto.MemorySpace.GM)

# vpto: run {"scalars": {"pairs": 4}}
@pto.vkernel(op="a", dtypes=[(pto.f32, pto.f32, pto.i32)], advanced=True)
def copy(x: GM, y: GM, pairs: pto.i32):
    ping = pto.Tile([1, 2048], pto.f32, pto.MemorySpace.UB)
    pong = pto.Tile([1, 2048], pto.f32, pto.MemorySpace.UB)
    pto.set_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID0)
    pto.set_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
    for pair in range(pto.get_block_idx(), pairs, pto.get_block_num()):
        move(pto.addptr(x, pair * 4096), pto.addptr(y, pair * 4096), ping, EVENT.ID0)
        move(pto.addptr(x, pair * 4096 + 2048), pto.addptr(y, pair * 4096 + 2048), pong, EVENT.ID1)
    pto.wait_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID0)
    pto.wait_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
"""
SERIAL = KERNEL.replace("pong, EVENT.ID1)", "ping, EVENT.ID0)")


async def open_kernel(editor, text=KERNEL):
    editor.write("steps.py", STEPS)
    return await editor.open(text)


def profile(document):
    argument = {"textDocument": document.id, "position": document.at("def copy")}
    params = {"command": "vpto.server.profile", "arguments": [argument]}
    return document.editor.request("workspace/executeCommand", params)


def timeline(editor, summary, width=600, **params):
    return editor.request("vpto/timeline", {"profile": summary["id"], "width": width, **params})


async def lens(document):
    commands = (each["command"] for each in await document.request("textDocument/codeLens"))
    [found] = (each for each in commands if each["title"].startswith("Profil"))
    return found


async def shares(document):
    """Return the profile's hints by their line, after checking that each is at the line's end."""
    hints = [it for it in await document.request("textDocument/inlayHint", range=document.whole) if "tooltip" in it]
    ends = [document.position(match.start()) for match in re.finditer("\n", document.text)]
    assert [it for it in hints if it["position"] not in ends] == []
    return {it["position"]["line"]: it["label"] for it in hints}


def line(document, needle):
    return document.at(needle)["line"]


def share(label, prefix):
    return int(re.search(rf"{prefix} (\d+)%", label)[1])


def rows_of(view):
    return {row["pipe"]: row for row in view["rows"]}


async def test_the_estimate_is_the_command_lines_and_lasts_until_an_edit(editor):
    document = await open_kernel(editor)
    assert (await lens(document))["title"] == "Profile"
    assert (await lens(document))["command"] == "vpto.server.profile"
    result = await profile(document)
    summary = result["profile"]
    command = [sys.executable, "-m", "vpto_lsp", "profile", "--format=json", editor.folder / "kernel.py"]
    expected = json.loads((await asyncio.to_thread(subprocess.run, command, capture_output=True, check=True)).stdout)
    assert (summary["cycles"], summary["bound"]) == (expected["cycles"], expected["bound"])
    assert "pairs = 4" in summary["inputs"]
    assert (await lens(document))["title"] == f"Profile: {expected['cycles']:,} cycles"
    assert (await editor.wait_for_message("window/showMessage"))["message"] == result["message"]
    view = await timeline(editor, summary)
    assert not view["stale"]
    for pipe in ("MTE2", "MTE3"):
        assert round(rows_of(view)[pipe]["busy"]) == expected["pipes"][pipe]["busy"]
        assert rows_of(view)[pipe]["bytes"] == 8 * 8192
    if sys.platform == "linux":
        assert not re.search("numpy|vpto_native", Path(f"/proc/{editor.process.pid}/maps").read_text())

    await document.replace("GM = ", "\n\nGM = ")
    assert (await lens(document))["title"] == "Profile"
    assert await shares(document) == {}
    after = await timeline(editor, summary)
    assert (after["stale"], after["rows"]) == (True, view["rows"])
    assert after["kernel"] == {"textDocument": document.id, "position": document.at("copy(x"), "kernel": "copy"}
    await document.close()
    assert await timeline(editor, summary) is None


async def test_lines_show_their_shares_in_procedures_and_on_calls(launch):
    editor = await launch({"workspace": {"inlayHint": {"refreshSupport": True}}}, commands=["vpto.profile"])
    document = await open_kernel(editor, SERIAL)
    assert (await lens(document))["command"] == "vpto.profile"
    summary = (await profile(document))["profile"]
    assert editor.received("window/showMessage") == []
    steps = await editor.open(STEPS, "steps.py")
    inside, calls = await shares(steps), await shares(document)
    # With one buffer, every load is on the critical path, and each of the two calls has half of them.
    loads = 100 * rows_of(await timeline(editor, summary))["MTE2"]["busy"] / summary["cycles"]
    assert share(inside[line(steps, "pto.mte_gm_ub")], "MTE2") == round(loads)
    assert share(calls[line(document, "move(pto")], "MTE2") == round(loads / 2)
    assert share(inside[line(steps, "pto.wait_flag(PIPE.MTE3")], "MTE2 waits, costs") > 10
    assert line(steps, "def move") not in inside

    refreshes = len(editor.received("workspace/inlayHint/refresh"))
    await steps.replace("@pto", "# This only moves lines.\n@pto")
    assert await shares(steps) == await shares(document) == {}
    assert len(editor.received("workspace/inlayHint/refresh")) > refreshes


async def test_the_timeline_shows_overlap_and_the_set_that_ends_each_wait(editor):
    document = await open_kernel(editor)
    summary = (await profile(document))["profile"]
    view = await timeline(editor, summary)
    rows = rows_of(view)
    assert list(rows) == ["S", "MTE2", "MTE3", "overlap"]
    # All but the first load and the last store have a partner, but for the latency of their flags.
    assert 0.7 < rows["overlap"]["hidden"] <= 7 / 8
    loads = [each for each in rows["MTE2"]["events"] if not each["waiting"]]
    stacks = [summary["ops"][each["op"]]["stack"] for each in loads]
    first_call = line(document, "move(pto")
    assert [[it["line"] for it in stack] for stack in stacks] == [[6, first_call], [6, first_call + 1]] * 4
    assert [it["uri"] for it in stacks[0]] == [(editor.folder / "steps.py").as_uri(), document.uri]
    wait = next(each for each in rows["MTE3"]["events"] if each["waiting"])
    assert "ID0" in wait["flag"]
    assert view["rows"][wait["cause"]["row"]]["pipe"] == "MTE2"
    assert loads[0]["end"] <= wait["cause"]["time"] <= wait["end"]
    assert summary["ops"][wait["cause"]["op"]]["stack"][0]["text"] == "pto.set_flag(PIPE.MTE2, PIPE.MTE3, event)"
    assert loads[0]["critical"]

    await document.replace("pong, EVENT.ID1)", "ping, EVENT.ID0)")
    serial = (await profile(document))["profile"]
    overlap = rows_of(await timeline(editor, serial))["overlap"]
    assert (overlap["busy"], overlap["hidden"]) == (0, 0)
    # The critical path is on one pipe at a time, although each pipe waits while the other works.
    pixels = [row["pixels"]["critical"] for row in (await timeline(editor, serial, 4))["rows"] if "pixels" in row]
    assert [sum(column) for column in zip(*pixels, strict=True)] == pytest.approx([100] * 4, abs=3)
    assert await timeline(editor, summary) is None


async def test_a_long_run_is_aggregated_and_each_block_can_be_shown(editor):
    document = await open_kernel(editor, KERNEL.replace('{"pairs": 4}', '{"pairs": 201}, "blocks": 2'))
    summary = (await profile(document))["profile"]
    view = await timeline(editor, summary, 50)
    assert (summary["blocks"], view["block"], round(view["extent"]["end"])) == (2, 0, summary["cycles"])
    loads = rows_of(view)["MTE2"]
    percent = loads["pixels"]["busy"]["percent"]
    assert sum(percent) / 50 == pytest.approx(100 * loads["busy"] / (view["end"] - view["start"]), abs=0.5)
    assert {summary["ops"][op]["name"] for op in loads["pixels"]["busy"]["op"]} == {"mte_gm_ub"}
    assert rows_of(await timeline(editor, summary, 50, start=1000, end=1500))["MTE2"]["events"]
    assert (loads["bytes"], rows_of(await timeline(editor, summary, block=1))["MTE2"]["bytes"]) == (
        202 << 13,
        200 << 13,
    )
    for bad in ({"block": 2}, {"width": 0}, {"start": 5}, {"start": 5, "end": 5}):
        with pytest.raises(JsonRpcInvalidParams):
            await timeline(editor, summary, **bad)


async def test_the_projects_timing_applies_and_a_change_of_it_outdates_the_profile(editor):
    document = await open_kernel(editor)
    default = (await profile(document))["profile"]
    await editor.configure({"project": {"timing": {"scalar.op": 500}}})
    assert (await timeline(editor, default))["stale"]
    slow = (await profile(document))["profile"]
    assert slow["cycles"] > default["cycles"]
    assert "Overridden: scalar.op = 500." in slow["notes"]
    await editor.configure({"project": {"timing": {"scalar.opp": 500}}})
    result = await profile(document)
    assert result["state"] == "refused"
    assert "scalar.opp" in result["message"]


async def test_a_run_with_errors_shows_them_and_no_estimate(editor):
    broken = KERNEL.replace("pong, EVENT.ID1)", "pong, EVENT.ID1)\n        assert pair < pairs - 1")
    document = await open_kernel(editor, broken)
    assert await document.errors() == []
    result = await profile(document)
    assert (result["state"], "profile" in result) == ("failed", False)
    assert [range_["start"]["line"] for _, range_ in await document.errors()] == [line(document, "assert")]
    assert (await lens(document))["title"] == "Profile"
    assert await shares(document) == {}


async def test_a_profile_can_be_cancelled(editor):
    await editor.configure({"run": {"stepLimit": 10**12}})
    endless = "    for _ in range(1000000000):\n        pto.pipe_barrier(PIPE.ALL)\n"
    document = await open_kernel(editor, KERNEL + endless)
    running = asyncio.create_task(profile(document))
    progress = await editor.wait_for_message("$/progress", lambda it: it["value"].get("title") == "Profiling copy")
    assert (await lens(document))["title"] == "Profiling…"
    editor.notify("window/workDoneProgress/cancel", {"token": progress["token"]})
    assert (await running)["state"] == "cancelled"
    assert (await lens(document))["title"] == "Profile"

"""Run, through the real server."""

import asyncio

KERNEL = """\
import tilelang_dsl as pto

@pto.vkernel(op="a", dtypes=[(pto.f32,)], advanced=True)
def ramp(y: pto.Tile):
    live, _ = pto.make_mask(pto.f32, 3)
    total = pto.vbr(pto.f32(0.0))
    for step in range(4):
        total = pto.vadd(total, pto.vcvt(pto.vci(pto.i32(5)), pto.f32, live, rnd=pto.VcvtRoundMode.R), live)
    pto.vsts(total, y[0, 0:], live)
"""
ENDLESS = KERNEL.replace("range(4)", "range(1000000000)")


def run(document):
    argument = {"textDocument": document.id, "position": document.at("def ramp")}
    return document.editor.request("workspace/executeCommand", {"command": "vpto.server.run", "arguments": [argument]})


async def hover(document, at):
    return " ".join((await document.request("textDocument/hover", at=at))["contents"]["value"].split())


async def test_hover_shows_the_lanes_until_the_next_edit(editor):
    document = await editor.open(KERNEL)
    assert "Run" in [lens["command"]["title"] for lens in await document.request("textDocument/codeLens")]
    assert (await run(document))["state"] == "passed"
    assert "0: 20 24 28 0 0" in await hover(document, "total, y[")
    assert "0: 1 1 1 0 0" in await hover(document, "live, _")
    await document.replace("import tilelang_dsl as pto", "import tilelang_dsl as pto  # edited")
    assert "0: 20 24" not in await hover(document, "total, y[")


async def test_a_runs_diagnostics_last_until_the_next_edit(editor):
    document = await editor.open(KERNEL.replace("y[0, 0:]", "y[pto.get_block_idx() - 1, 0:]"))
    assert await document.errors() == []
    assert (await run(document))["state"] == "failed"
    assert await document.errors() == [
        ("out-of-bounds-access", document.range("pto.vsts(total, y[pto.get_block_idx() - 1, 0:], live)"))
    ]
    await document.replace("i32(5)", "i32(6)")
    assert await document.errors() == []


async def test_a_run_has_a_step_limit(editor):
    await editor.configure({"run": {"stepLimit": 1000}})
    document = await editor.open(ENDLESS)
    outcome = await run(document)
    assert (outcome["state"], outcome["message"][:13]) == ("failed", "Failed: raise")
    assert "vpto.run.stepLimit" in outcome["message"]
    assert [code for code, _ in await document.errors()] == ["step-limit"]


async def test_a_run_is_cancelled_by_its_progress_or_by_an_edit(editor):
    await editor.configure({"run": {"stepLimit": 10**12}})
    document = await editor.open(ENDLESS)
    running = asyncio.create_task(run(document))
    first = await editor.wait_for_message("$/progress", lambda params: params["value"].get("title") == "Running ramp")
    assert "vadd" in await hover(document, "vadd")
    editor.notify("window/workDoneProgress/cancel", {"token": first["token"]})
    assert (await running)["state"] == "cancelled"
    running = asyncio.create_task(run(document))
    await editor.wait_for_message(
        "$/progress", lambda params: params["value"].get("title") == "Running ramp" and params != first
    )
    await document.replace("i32(5)", "i32(6)")
    assert (await running)["state"] == "cancelled"


async def test_a_kernel_with_errors_is_rejected(editor):
    document = await editor.open(KERNEL.replace("vadd", "vaddd"))
    outcome = await run(document)
    assert outcome["state"] == "refused"
    assert outcome["message"] == (await editor.wait_for_message("window/showMessage"))["message"]


async def test_a_run_tries_sizes_and_marks_what_never_ran(editor):
    text = KERNEL.replace("(pto.f32,)", "(pto.f32, pto.i32)").replace("y: pto.Tile", "y: pto.Tile, n: pto.i32")
    store = "pto.vsts(total, y[1, 0:], live)"
    document = await editor.open(f"{text}    if pto.get_block_idx() > 0:\n        {store}\n".replace("(4)", "(n)"))
    outcome = await run(document)
    assert outcome["state"] == "passed"
    assert outcome["message"].startswith("Passed: 1 diagnostic. On random inputs, ramp ran for ")
    assert outcome["message"].endswith(" other sizes.")
    assert outcome["trials"][0].startswith("passed with n = ")


async def test_a_run_gives_the_kernels_output_and_its_failed_assertion(editor):
    document = await editor.open(KERNEL + "    print(y[0, 1])\n    assert pto.get_block_idx() > 0\n")
    assert await document.errors() == []
    assert (await run(document))["output"] == ["24.0"]
    assert await document.errors() == [("assertion-failed", document.range("assert pto.get_block_idx() > 0"))]

"""What the editor's views show is current, or says that it is not: the IR, the memory map, lenses and diagnostics."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from lsprotocol import types

KERNELS = """\
import tilelang_dsl as pto

ROWS = 16


@pto.inline_proc
def fill(tile, every):
    pto.vsts(
        pto.vbr(1.0),

        tile[0, 0:],  # )
        every,
    )


@pto.vkernel(op="first", dtypes=[(pto.f32,), (pto.f16,)])
def first(x: pto.Tile):
    pto.vsts(pto.vlds(x[0, 0:]), x[1, 0:], pto.make_mask(x.element_type, pto.PAT.ALL))


@pto.vkernel(op="second", dtypes=[(pto.f32,)])
def second(y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    small = pto.Tile((8, 256), pto.f32, pto.MemorySpace.UB)
    large = pto.Tile((ROWS, 256), pto.f32, pto.MemorySpace.UB)
    for _ in range(
        2
    ):
        fill(small, every)
    fill(large, every)
    fill(y, every)
"""
KIB = 1024
F16 = {"dtypes": ["f16"]}


async def tiles(document, **params):
    ir = await document.request("vpto/ir", stage="lowered", **(params or {"at": "small ="}))
    (memory,) = ir["memory"]
    return ir, {tile["name"]: tile for tile in memory["tiles"]}


async def shown(document):
    (instance,) = (
        each for each in (await document.request("vpto/instances", "def first"))["instances"] if each["shown"]
    )
    return instance["value"]["dtypes"][0], instance["pinned"], instance["picked"]


async def lenses(document):
    return [lens["command"] for lens in await document.request("textDocument/codeLens")]


async def lens_argument(document, kernel):
    return next(each for lens in await lenses(document) for each in lens["arguments"] if each["kernel"] == kernel)


def execute(editor, command, argument):
    return editor.request("workspace/executeCommand", {"command": command, "arguments": [argument]})


def changed_on_disk(editor, name, kind):
    editor.notify(
        "workspace/didChangeWatchedFiles", {"changes": [{"uri": (editor.folder / name).as_uri(), "type": kind}]}
    )


def published(editor, document):
    reports = editor.received("textDocument/publishDiagnostics")
    return [each["code"] for each in [one for one in reports if one["uri"] == document.uri][-1]["diagnostics"]]


async def test_the_memory_map_follows_a_constant_and_shows_what_does_not_fit(editor):
    document = await editor.open(KERNELS)
    named = {"position": document.at("ROWS ="), "kernel": "second"}
    await document.replace("ROWS = 16", "ROWS = 32")
    ir, found = await tiles(document, **named)
    assert (ir["memoryStale"], found["large"]["size"], found["large"]["overflows"]) == (False, 32 * KIB, False)
    await editor.settle()

    await document.replace("ROWS = 32", "ROWS = 300")
    ir, found = await tiles(document, **named)
    assert (ir["stale"], ir["memoryStale"]) == (True, False)
    assert "UB holds" in ir["problem"]
    assert (found["large"]["size"], found["large"]["overflows"], found["small"]["overflows"]) == (
        300 * KIB,
        True,
        False,
    )
    assert found["large"]["location"]["range"]["start"]["line"] == document.at("large =")["line"]

    await document.replace("ROWS = 300", "ROWS = ")
    ir, found = await tiles(document, **named)
    assert (ir["memoryStale"], found["large"]["size"], found["large"]["location"]) == (True, 32 * KIB, None)
    assert ir["problem"].startswith("line 3: ")


async def test_a_broken_kernel_has_a_reason(editor):
    document = await editor.open(KERNELS)
    for old, new, name in [
        ("def second", "de second", ""),
        ("def second(", "def (", ""),
        ("second(y: pto.Tile):", "second(y: pto.Tile", "second"),
        ('vkernel(op="second"', 'vkernl(op="second"', "second"),
        ("import tilelang_dsl as pto", "import tilelang_dsl", "second"),
    ]:
        await editor.settle()
        await document.replace(old, new)
        await editor.settle()
        for params in ({"at": "fill(large"}, {"at": "ROWS =", "kernel": name}):
            ir = await document.request("vpto/ir", **params)
            assert (ir["kernel"]["name"], ir["stale"], ir["problem"][:5]) == (name, True, "line "), new
            assert ("@second" in ir["text"]) == bool(name)
        assert await document.request("vpto/ir", "ROWS =") is None
        await document.replace(new, old)


async def test_a_lens_stays_with_its_kernel_when_lines_are_inserted_above(launch):
    editor = await launch(commands=["vpto.debug"])
    document = await editor.open(KERNELS)
    argument = await lens_argument(document, "second")
    await document.replace("ROWS = 16", "\n\n\n\nROWS = 16")
    by_position = {"textDocument": document.id, "position": argument["position"]}
    assert (await editor.request("vpto/ir", by_position))["kernel"]["name"] == "first"

    assert (await editor.request("vpto/ir", argument))["kernel"]["name"] == "second"
    assert (await editor.request("vpto/debugConfiguration", argument))["kernel"] == "second"
    assert (await execute(editor, "vpto.server.profile", argument))["profile"]["kernel"] == "second"
    assert [each["name"] for each in (await execute(editor, "vpto.server.run", argument))["arrays"]] == ["y"]
    await document.replace("fill(y, ", "fill(z, ")
    assert "second cannot be built" in (await execute(editor, "vpto.server.build", argument))["message"]
    await document.replace("def second", "def third")
    assert await editor.request("vpto/ir", argument) is None


async def test_each_line_of_a_statement_and_each_call_finds_its_ops(editor):
    document = await editor.open(KERNELS)

    async def ops(at, stage):
        lines = await document.request("vpto/logicalLine", at)
        ir = await document.request("vpto/ir", "def second", stage=stage)
        return [
            ir["text"].split("\n")[entry["line"]]
            for entry in ir["map"]
            for location in (entry, *entry.get("calls", ()))
            if lines["startLine"] <= location["range"]["start"]["line"] <= lines["endLine"]
        ]

    for stage in ("authoring", "lowered"):
        whole = await ops("pto.vsts(\n", stage)
        assert any("pto.vsts" in op for op in whole)
        for continuation in ("pto.vbr", "\n        tile[0", "every,\n", "    )\n\n\n"):
            assert await ops(continuation, stage) == whole
    assert any("scf.for" in op for op in await ops("    ):", "authoring"))
    assert not any("scf.for" in op for op in await ops("fill(small", "authoring"))
    assert any("call @" in op for op in await ops("fill(large", "authoring"))
    assert sum("pto.vsts" in op for op in await ops("fill(large", "lowered")) == 1
    assert await ops("\n@pto.inline_proc", "lowered") == []


@pytest.mark.parametrize("comment", ['instance {"dtypes": ["f32"]}', 'run {"instance": {"dtypes": ["f32"]}}'])
async def test_a_pick_overrides_an_earlier_comment_and_yields_to_a_later_one(launch, comment):
    editor = await launch(pins=[])
    document = await editor.open(KERNELS)
    await document.request("vpto/pinInstance", "def first", instance=F16)
    assert await shown(document) == ("f16", True, True)
    await document.replace('@pto.vkernel(op="first"', f'# vpto: {comment}\n@pto.vkernel(op="first"')
    assert await shown(document) == ("f32", comment.startswith("instance"), False)
    assert "instance" not in await document.request("vpto/debugConfiguration", "def first")
    await editor.wait_for_message("vpto/pins", lambda params: params["pins"] == [])
    await document.replace(f"# vpto: {comment}", "# gone")
    assert await shown(document) == ("f32", False, False)

    await document.replace("# gone", f"# vpto: {comment}")
    await document.request("vpto/pinInstance", "def first", instance=F16)
    await document.replace("ROWS = 16", "\nROWS = 16")
    assert await shown(document) == ("f16", True, True)
    await document.request("vpto/pinInstance", "def first", instance=None)
    assert (await shown(document))[::2] == ("f32", False)


async def test_a_pick_that_does_not_fit_is_not_run_and_returns_when_it_fits(editor):
    document = await editor.open(KERNELS)
    await document.request("vpto/pinInstance", "def first", instance=F16)
    await document.replace("(pto.f16,)", "(pto.i16,)")
    assert await shown(document) == ("f32", False, False)
    argument = {"textDocument": document.id, "position": document.at("def first")}
    assert (await execute(editor, "vpto.server.run", argument))["state"] == "passed"
    await document.replace("(pto.i16,)", "(pto.f16,)")
    assert await shown(document) == ("f16", True, True)


async def test_a_pick_outlasts_the_worker_the_server_and_a_rename(launch, tmp_path):
    editor = await launch(pins=[])
    document = await editor.open(KERNELS, "old/kernel.py")
    await document.request("vpto/pinInstance", "def first", instance=F16)
    os.kill(await editor.settle(), signal.SIGKILL)
    assert await shown(document) == ("f16", True, True)
    renamed = {"oldUri": (tmp_path / "old").as_uri(), "newUri": (tmp_path / "new").as_uri()}
    editor.notify("workspace/didRenameFiles", {"files": [renamed]})
    await editor.settle()

    restarted = await launch(pins=[*editor.received("vpto/pins")[-1]["pins"], {"uri": 1}])
    assert await shown(await restarted.open(KERNELS, "new/kernel.py")) == ("f16", True, True)


async def test_a_result_leaves_the_lens_when_its_data_or_settings_change_but_not_for_a_comparison(editor):
    np.savez(editor.folder / "want.npz", x=np.full((2, 64), 7, np.float32))
    np.savez(editor.folder / "in.npz", x=np.zeros((2, 64), np.float32))
    comment = '# vpto: run {"input": "in.npz", "expected": "want.npz"}\n'
    document = await editor.open(KERNELS.replace('@pto.vkernel(op="first"', f'{comment}@pto.vkernel(op="first"'))
    await document.request("vpto/pinInstance", "def first", instance={"dtypes": ["f32"]})
    argument = await lens_argument(document, "first")

    async def results():
        return [lens["title"][:6] for lens in await lenses(document) if lens["command"] == "vpto.server.showLastRun"]

    await execute(editor, "vpto.server.run", argument)
    await editor.request("vpto/ir", argument | {"instance": F16})
    assert (await results(), bool(published(editor, document))) == (["Failed"], True)

    refreshes = len(editor.received("workspace/codeLens/refresh"))
    np.savez(editor.folder / "want.npz", x=np.zeros((2, 64), np.float32))
    changed_on_disk(editor, "want.npz", types.FileChangeType.Changed)
    await editor.wait_for_message(
        "workspace/codeLens/refresh", lambda _: len(editor.received("workspace/codeLens/refresh")) > refreshes
    )
    assert (await results(), published(editor, document)) == ([], [])

    await execute(editor, "vpto.server.run", argument)
    assert await results() == ["Passed"]
    await editor.configure({"run": {"stepLimit": 1}})
    assert await results() == []
    assert (await editor.request("vpto/array", argument | {"name": "x"}))["stale"]


async def test_deleting_a_folder_clears_its_diagnostics_and_rechecks_its_importers(editor):
    broken = await editor.open(KERNELS.replace("vlds", "vldz"), "lib/sizes.py")
    importer = await editor.open(KERNELS.replace("ROWS = 16", "from lib.sizes import ROWS"))
    assert (len(await broken.errors()), await importer.diagnostics()) == (1, [])
    watchers = editor.received("client/registerCapability")[0]["registrations"][0]["registerOptions"]["watchers"]
    assert "**" in [each["globPattern"] for each in watchers]

    for bring_back in ("on disk", "by an edit"):
        shutil.rmtree(editor.folder / "lib")
        changed_on_disk(editor, "lib", types.FileChangeType.Deleted)
        await editor.settle()
        assert (published(editor, broken), await broken.request("textDocument/codeLens")) == ([], None)
        assert (await importer.request("vpto/ir", "small ="))["stale"]
        assert published(editor, importer) != []
        if bring_back == "on disk":
            editor.write("lib/sizes.py", broken.text)
            changed_on_disk(editor, "lib", types.FileChangeType.Created)
        else:
            await broken.replace("ROWS = 16", "ROWS = 8")
        await editor.settle()
        assert len(published(editor, broken)) == 1


async def test_a_moved_folder_brings_its_settings(editor):
    editor.write("lib/pyproject.toml", '[tool.vpto-lsp.severity]\nunused-value = "error"\n')
    document = await editor.open(KERNELS.replace("    fill(large, every)\n", ""), "lib/kernel.py")
    assert len(await document.errors()) == 1
    (editor.folder / "lib/pyproject.toml").unlink()
    changed_on_disk(editor, "lib", types.FileChangeType.Created)
    assert await document.errors() == []


async def test_the_status_says_when_the_worker_keeps_failing_and_an_edit_brings_it_back(launch):
    editor = await launch(status=True)
    document = await editor.open(KERNELS)
    await editor.settle()
    children = Path(f"/proc/{editor.process.pid}/task/{editor.process.pid}/children")
    if not children.exists():
        pytest.skip("needs /proc to find a worker that is still starting")
    while not editor.received("vpto/status")[-1].get("failed"):
        for worker in children.read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(worker), signal.SIGKILL)
        await asyncio.sleep(0.01)
    assert "keeps failing" in editor.received("vpto/status")[-1]["message"]
    await document.replace("ROWS = 16", "ROWS = 8")
    await editor.settle()
    assert editor.received("vpto/status")[-1] == {"state": "idle"}

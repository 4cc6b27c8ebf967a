"""Background builds through the real server, with a fake ptoas."""

import asyncio
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from fake_ptoas import FakePtoas, eventually

KERNEL = """\
import tilelang_dsl as pto

@pto.vkernel(op="a", dtypes=[(pto.f32, pto.f32)])
def magnitude(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    v = pto.vabs(pto.vlds(x[0, 0:]), every)
    pto.vsts(v, y[0, 0:], every)
"""
HELPERS = "import tilelang_dsl as pto\n@pto.inline_proc\ndef size(v, mask):\n    return pto.vabs(v, mask)\n"
IMPORTER = "from helpers import size\n" + KERNEL.replace("pto.vabs", "size")


@pytest.fixture
def start(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("PTOAS", raising=False)
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)

    async def start(behaviour="", text=KERNEL, **settings):
        ptoas, editor = FakePtoas(tmp_path / ".tools", behaviour), await launch()
        await editor.configure({"build": {"ptoas": ptoas.path, "emit": "llvm", **settings}})
        return ptoas, editor, await editor.open(text)

    return start


def command(document, name="build"):
    argument = {"textDocument": document.id, "position": document.at("def magnitude")}
    return document.editor.request(
        "workspace/executeCommand", {"command": f"vpto.server.{name}", "arguments": [argument]}
    )


async def lenses(document):
    titles = [lens["command"]["title"] for lens in await document.request("textDocument/codeLens")]
    return [title for title in titles if title.startswith("Buil")]


async def until(condition):
    await asyncio.to_thread(eventually, condition)


async def test_a_command_builds_the_unsaved_text(start):
    _, editor, document = await start()
    assert await lenses(document) == ["Build"]
    await document.replace("vabs", "vexp")
    result = await command(document)
    assert "pto.vexp" in Path(unquote(urlparse(result["artefact"]).path)).read_text()
    assert [each["value"]["kind"] for each in editor.received("$/progress")] == ["begin", "end"]
    assert await lenses(document) == ["Build", "Built: magnitude.ll (guessed instance)"]
    await command(document, "openArtefact")
    assert editor.received("window/showDocument")[0]["uri"] == result["artefact"]

    await document.replace("as pto\n", "as pto\n\n# moved\n")
    assert await lenses(document) == ["Build", "Built: magnitude.ll (guessed instance)"]
    await document.replace("vexp", "vln")
    assert await lenses(document) == ["Build"]


async def test_a_result_goes_when_the_format_changes(start):
    ptoas, editor, document = await start("report('pto.vabs'); sys.exit(1)")
    await command(document)
    await editor.configure({"build": {"ptoas": ptoas.path, "emit": "llvm", "onSave": True}})
    assert (await lenses(document), len(await document.errors())) == (["Build failed"], 1)
    await editor.configure({"build": {"ptoas": ptoas.path, "emit": "vpto"}})
    assert (await lenses(document), await document.errors()) == (["Build"], [])


async def test_errors_land_on_the_python_line(start):
    _, _, document = await start("report('pto.vabs'); sys.exit(1)")
    assert (await command(document))["state"] == "refused"
    assert await document.errors() == [("target-message", document.range("pto.vabs(pto.vlds(x[0, 0:]), every)"))]
    assert await lenses(document) == ["Build failed"]
    await document.replace("vabs", "vexp")
    assert await document.errors() == []


async def test_an_error_in_an_imported_procedure_lands_on_its_call_until_that_changes(start, tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    _, editor, document = await start("report('pto.vabs'); sys.exit(1)", IMPORTER)
    await command(document)
    assert await document.errors() == [("target-message", document.range("size(pto.vlds(x[0, 0:]), every)"))]
    uri = editor.write("helpers.py", HELPERS.replace("vabs", "vexp"))
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": uri, "type": 2}]})
    await editor.settle()
    assert await document.errors() == []


async def test_an_edit_of_another_file_cancels_only_if_the_kernel_reads_it(start, tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    ptoas, editor, document = await start("hang()", IMPORTER)
    helpers, unrelated = await editor.open(HELPERS, "helpers.py"), await editor.open(HELPERS, "unrelated.py")
    building = asyncio.create_task(command(document))
    await until(lambda: len(ptoas.running) == 2)
    await unrelated.replace("vabs", "vexp")
    await editor.settle()
    assert await lenses(document) == ["Building…"]
    await helpers.replace("vabs", "vexp")
    assert (await building)["state"] == "cancelled"
    await until(lambda: not ptoas.running)


@pytest.mark.parametrize("way", ["edit", "close", "progress"])
async def test_cancelling_ends_the_process_group(start, way):
    ptoas, editor, document = await start("hang()")
    building = asyncio.create_task(command(document))
    await until(lambda: len(ptoas.running) == 2)
    assert await lenses(document) == ["Building…"]
    assert await document.request("textDocument/hover", at="vabs")
    if way == "progress":
        editor.notify("window/workDoneProgress/cancel", {"token": editor.received("$/progress")[0]["token"]})
    else:
        await (document.close() if way == "close" else document.replace("vabs", "vexp"))
    assert (await building)["state"] == "cancelled"
    await until(lambda: not ptoas.running)
    assert not editor.received("window/showMessage")


async def test_the_lsp_process_loads_neither_the_analysis_nor_mlir(start, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("hook")
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'serve' in sys.orig_argv:\n"
        "    log = open(__file__ + '.log', 'w', buffering=1)\n"
        "    sys.addaudithook(lambda event, arguments: event == 'import' and print(arguments[0], file=log))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder))
    _, _, document = await start("report('pto.vabs', 'warning')")
    assert (await command(document))["state"] == "built"
    await document.replace("y[0, 0:]", "y[pto.get_block_idx() - 1, 0:]")
    assert (await command(document, "run"))["state"] == "failed"
    loaded = set((folder / "sitecustomize.py.log").read_text().split())
    assert "vpto_lowering.targets.job" in loaded
    assert not loaded & {"vpto_native._mlir_libs", "numpy", "vpto_frontend.ops", "vpto_frontend.analysis"}


async def test_time_limit(start):
    ptoas, _, document = await start("hang()", timeLimit=1)
    assert re.match(r"Raise `vpto.build.timeLimit`.*time limit of 1 s", (await command(document))["message"])
    await until(lambda: not ptoas.running)


async def test_saving_builds_only_if_asked_to(start):
    ptoas, editor, document = await start()
    await document.save()
    await editor.settle()
    assert await lenses(document) == ["Build"]
    await editor.configure({"build": {"ptoas": ptoas.path, "emit": "llvm", "onSave": True}})
    await document.save()
    await editor.wait_for_message("$/progress", lambda params: params["value"]["kind"] == "end")
    assert len(ptoas.calls) == 1


async def test_a_missing_toolchain_is_reported_once(start):
    _, editor, document = await start(emit="object", onSave=True)
    for saves in (1, 2):
        await document.save()
        await editor.wait_for_message(
            "$/progress", lambda _, saves=saves: len(editor.received("$/progress")) == 2 * saves
        )
        assert await document.errors() == []
    [shown] = editor.received("window/showMessage")
    assert "ASCEND_HOME_PATH" in shown["message"]
    assert shown["message"].startswith("Set `vpto.build.emit` to `llvm` or `vpto`")


@pytest.mark.parametrize("setting", ["", ".tools/fake-ptoas"])
async def test_the_workspace_cannot_name_the_program(start, tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text('[tool.vpto-lsp]\nptoas = ".tools/fake-ptoas"\n')
    ptoas, _, document = await start(ptoas=setting)
    assert (await command(document))["state"] == "failed"
    assert not ptoas.calls


async def test_a_broken_kernel_is_not_built(start):
    ptoas, _, document = await start(text=KERNEL.replace("vabs", "vabss"))
    result = await command(document)
    assert (result["state"], ptoas.calls) == ("refused", [])
    assert "vabss" in result["message"]

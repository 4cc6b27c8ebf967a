"""What the editor tells the user: the remedy first, a setting rather than a flag, and a button."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from pygls.exceptions import JsonRpcInternalError

from fake_ptoas import FakePtoas
from vpto_frontend.rules import RULES, example_file

KERNEL = """\
import tilelang_dsl as pto

@pto.vkernel(op="a", dtypes=[(pto.f32, pto.f32), (pto.f16, pto.f16)])
def magnitude(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(x.element_type, pto.PAT.ALL)
    for row in range(y.valid_shape[0]):
        v = pto.vabs(pto.vlds(x[row, 0:]), every)
        pto.vsts(v, y[row, 0:], every)
"""
RACY = """\
import tilelang_dsl as pto

@pto.vkernel(op="a", advanced=True)
def magnitude(x: pto.ptr(pto.f32, pto.MemorySpace.GM)):
    tile = pto.Tile((1, 64), pto.f32, pto.MemorySpace.UB)
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    pto.mte_gm_ub(x, tile.as_ptr(), 0, 256, nburst=(1, 256, 256))
    v = pto.vlds(tile[0, 0:])
    pto.vsts(pto.vabs(v, every), tile[0, 0:], every)
"""


@pytest.fixture
async def editor(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("PTOAS", raising=False)
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    return await launch(messageActions=True, commands=["vpto.showArrays"])


@pytest.fixture
def ptoas(tmp_path):
    return FakePtoas(tmp_path / ".tools", "").path


def execute(editor, command, *arguments):
    return editor.request("workspace/executeCommand", {"command": command, "arguments": arguments})


async def command(document, name):
    """Return the result, and the buttons of the message that was shown with it."""
    argument = {"textDocument": document.id, "position": document.at("def magnitude")}
    result = await execute(document.editor, f"vpto.server.{name}", argument)
    shown = [each for each in document.editor.received("vpto/showMessage") if each["message"] == result["message"]]
    assert not re.search(r"[ `]--\w", result["message"] or "")
    return result, shown[-1]["actions"] if shown else None


def with_comment(name, value):
    return KERNEL.replace("@pto", f"# vpto: {name} {json.dumps(value)}\n@pto")


def path_of(result):
    return Path(unquote(urlparse(result["artefact"]).path))


@pytest.mark.parametrize(
    ("settings", "setting", "cause"),
    [
        ({"ptoas": ""}, "ptoas", "cannot find ptoas"),
        ({"ptoas": "/no/ptoas"}, "ptoas", "/no/ptoas is not an executable file"),
        ({"ptoas": "bin/ptoas"}, "ptoas", "bin/ptoas is relative"),
        ({}, "emit", "ASCEND_HOME_PATH is not set"),
        ({"emit": "exe"}, "emit", "emits object, llvm, vpto, not 'exe'"),
        ({"target": "gpu"}, "target", "gpu"),
    ],
)
async def test_a_failed_build_starts_with_the_setting_that_fixes_it(editor, ptoas, settings, setting, cause):
    await editor.configure({"build": {"ptoas": ptoas, **settings}})
    result, actions = await command(await editor.open(KERNEL), "build")
    assert result["state"] == "failed"
    assert re.match(rf"(Set|Change) `vpto\.build\.{setting}`.*\. The build failed: .*{cause}", result["message"])
    assert actions == [{"title": "Open Setting", "kind": "openSetting", "setting": f"vpto.build.{setting}"}]


async def test_an_error_in_the_kernel_has_a_button_that_goes_to_it(editor):
    document = await editor.open(KERNEL.replace("vabs", "vabss"))
    for name in ("build", "run", "profile"):
        result, actions = await command(document, name)
        assert result["message"].startswith("Fix the error on line 7. magnitude cannot be ")
        assert actions == [{"title": "Go to Error", "kind": "showLine", "uri": document.uri, "line": 6}]


async def test_tiles_that_do_not_fit_an_entry_name_no_flag(editor):
    tile = {"shape": [640, 64]}
    document = await editor.open(with_comment("instance", {"tiles": {"x": tile, "y": tile}}))
    result, _ = await command(document, "build")
    assert result["message"].startswith("Give smaller shapes in a `# vpto: instance` comment. magnitude cannot be")


async def test_missing_data_leads_to_the_run_comment(editor):
    result, (action,) = await command(await editor.open(with_comment("run", {"input": "in.npz"})), "run")
    assert re.match(r"Check the `# vpto: run` comment.*in\.npz does not exist", result["message"])
    assert (action["kind"], action["line"]) == ("showLine", 2)


async def test_the_step_limit_names_its_setting(editor):
    document = await editor.open(KERNEL)
    _, (action,) = await command(document, "run")
    assert (action["command"], action["arguments"][0]["kernel"]) == ("vpto.showArrays", "magnitude")
    await editor.configure({"run": {"stepLimit": 3}})
    for name, start in (("run", "Failed: raise"), ("profile", "Raise")):
        result, actions = await command(document, name)
        assert result["message"].startswith(f"{start} `vpto.run.stepLimit`")
        assert actions[0]["setting"] == "vpto.run.stepLimit"


async def test_a_profile_says_how_to_set_sizes_in_the_editor(editor):
    text = KERNEL.replace("y: pto.Tile)", "y: pto.Tile, n: pto.i32)").replace("y.valid_shape[0]", "n")
    document = await editor.open(text.replace("(pto.f32, pto.f32), (pto.f16, pto.f16)", "(pto.f32, pto.f32, pto.i32)"))
    result, _ = await command(document, "profile")
    assert result["profile"]["notes"][0].startswith("Set real sizes in a `# vpto: run` comment. ")


async def test_a_build_says_what_it_guessed_and_a_button_states_it(editor, ptoas):
    await editor.configure({"build": {"ptoas": ptoas, "emit": "llvm"}})
    document = await editor.open(with_comment("instance", {"tiles": {"x": {"shape": [32, 128]}}}))
    guessed, (action,) = await command(document, "build")
    (guess,) = guessed["guessed"]
    assert re.fullmatch(r"`y` is \d+x\d+", guess)
    assert guessed["message"].endswith(f"magnitude was built with guesses: {guess}.")

    await execute(editor, action["command"], *action["arguments"])
    (edit,) = (each["edit"] for each in editor.received("workspace/applyEdit"))
    await document.edit(
        edit["documentChanges"][0]["edits"] if "documentChanges" in edit else edit["changes"][document.uri]
    )
    stated, actions = await command(document, "build")
    assert (stated["guessed"], actions, stated["artefact"]) == ([], None, guessed["artefact"])


async def test_each_instance_keeps_its_own_output(editor, ptoas):
    await editor.configure({"build": {"ptoas": ptoas, "emit": "llvm"}})
    document, built = await editor.open(KERNEL), {}
    for dtype, rows in (("f32", 8), ("f16", 8), ("f16", 24)):
        tile = {"shape": [rows, 128]}
        instance = {"dtypes": [dtype, dtype], "tiles": {"x": tile, "y": tile}}
        await document.request("vpto/pinInstance", "def magnitude", instance=instance)
        path = path_of((await command(document, "build"))[0])
        built[path] = path.read_text()
    assert len(set(built.values())) == 3
    assert built == {path: path.read_text() for path in built}


async def test_a_race_is_listed_once_and_keeps_its_fix(editor):
    document = await editor.open(RACY)
    (warning,) = await document.diagnostics()
    assert warning["code"] == "pipe-hazard"
    for name in ("run", "profile"):
        await command(document, name)
        (race,) = await document.diagnostics()
        assert (race["code"], race["severity"], race["range"]) == ("pipe-race", 1, warning["range"])
        assert warning["message"] in race["relatedInformation"][-1]["message"]
    actions = await document.request("textDocument/codeAction", range=race["range"], context={"diagnostics": [race]})
    assert "set_flag" in json.dumps(actions[0]["edit"])
    await document.replace("as pto\n", "as pto  # edited\n")
    assert [each["code"] for each in await document.diagnostics()] == ["pipe-hazard"]


@pytest.mark.parametrize(("static", "ran"), [("core-hazard", "core-race"), ("missing-mem-bar", "missing-mem-bar")])
async def test_a_run_replaces_each_kind_of_static_warning(editor, static, ran):
    document = await editor.open(example_file(RULES[static].wrong).replace("def example", "def magnitude"))

    async def races():
        return [each["code"] for each in await document.diagnostics() if each["code"] in (static, ran)]

    assert await races() == [static]
    await command(document, "run")
    assert await races() == [ran]
    (race,) = (each for each in await document.diagnostics() if each["code"] == ran)
    assert race["relatedInformation"][-1]["message"].startswith(f"{static}: ")


async def test_a_race_between_blocks_is_listed_once_for_both_orders(editor):
    text = RACY[: RACY.index("    tile =")].replace("@pto", '# vpto: run {"blocks": 2}\n@pto') + (
        "    own = pto.get_block_idx()\n    pto.store_scalar(x, own, pto.load_scalar(x, 1 - own) + 1.0)\n"
    )
    document = await editor.open(text)
    await command(document, "run")
    assert [code for code, _ in await document.errors()] == ["block-race"]


async def test_no_progress_is_reported_after_its_creation_fails(editor):
    def reject(_params):
        raise JsonRpcInternalError("no progress here")

    editor.client.protocol.fm.features["window/workDoneProgress/create"] = reject
    result, _ = await command(await editor.open(KERNEL), "run")
    assert (result["state"], len(editor.received("window/workDoneProgress/create"))) == ("passed", 1)
    assert editor.received("$/progress") == []

"""When the server runs PTODSL files, and what it shows between saves. `ptodsl` is the stand-in. There is no ptoas."""

import asyncio
import os
import signal
import subprocess

import pytest
from pygls.exceptions import JsonRpcException

from fake_ptoas import eventually
from fake_ptodsl import FakePtodsl

KERNEL = """\
from ptodsl import pto

print("traced", file=open(__file__ + ".log", "a"))


@pto.jit()
def fill(out: pto.ptr(pto.i32, "gm"), *, VALUE: pto.const_expr = 7):
    pto.op(f"%value = pto.first {VALUE} : i32")
    pto.op("pto.second")
"""
BROKEN = "\n\n@pto.jit()\ndef broken():\n    1 / 0\n"
HELPERS = "from ptodsl import pto\n\n\ndef emit():\n    pto.op('pto.helped')\n"
IMPORTER = "from helpers import emit\n" + KERNEL.replace('pto.op("pto.second")', "emit()")
FACTORY = """\
from ptodsl import pto

def make(op):
    @pto.jit()
    def kernel():
        pto.op(op)
    return kernel

one = make("pto.a")
two = make("pto.b")
"""
HANGING = KERNEL.replace('"a"))', '"a"), flush=True)') + "\nimport time\ntime.sleep(600)\n"


@pytest.fixture
def allowed(tmp_path, monkeypatch):
    """The settings that allow tracing."""
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("PTOAS", raising=False)
    ptodsl = {"execute": True, "python": FakePtodsl(tmp_path / ".tools").python}
    return {"ptodsl": ptodsl, "project": {"severity": {"ptodsl-no-ptoas": "off"}}}


@pytest.fixture
async def editor(launch, allowed):
    return await launch(settings=allowed, userSettings=True)


def traces(editor, name="kernel.py"):
    log = editor.folder / f"{name}.log"
    return len(log.read_text().splitlines()) if log.exists() else 0


def descendants(editor):
    """The IDs of the live processes below the server."""
    parents = processes()
    found = {editor.process.pid}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {editor.process.pid}


def processes():
    table = subprocess.run(["ps", "-Ao", "pid=,ppid=,stat="], capture_output=True, text=True, check=True).stdout
    return {int(pid): int(parent) for pid, parent, state in map(str.split, table.splitlines()) if state[0] != "Z"}


async def until(condition):
    await asyncio.to_thread(eventually, condition)


async def hover(document, at):
    found = await document.request("textDocument/hover", at=at)
    return found and found["contents"]["value"]


async def save(document):
    document.editor.write(document.uri.rpartition("/")[2], document.text)
    await document.save()


async def error_ranges(document):
    return [range_ for _, range_ in await document.errors()]


def change_on_disk(editor, name, text):
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": editor.write(name, text), "type": 2}]})


async def test_a_missing_ptoas_is_reported_with_the_setting(launch, allowed):
    editor = await launch(settings={"ptodsl": allowed["ptodsl"]}, messageActions=True)
    document = await editor.open(KERNEL)
    (warning,) = await document.diagnostics()
    assert warning["message"].startswith("set `vpto.build.ptoas` to ")
    argument = {"textDocument": document.id, "position": document.at("def fill")}

    async def refusal(name):
        await editor.request("workspace/executeCommand", {"command": f"vpto.server.{name}", "arguments": [argument]})
        shown = editor.received("vpto/showMessage")[-1]
        assert "--" not in shown["message"]
        return shown["message"].partition(" to ")[0], [each["title"] for each in shown["actions"]]

    for name in ("run", "profile", "build"):
        assert await refusal(name) == ("Set `vpto.build.ptoas`", ["Open Setting"])
    await document.replace("= 7", "= 8")
    assert await refusal("run") == ("Save kernel.py. fill cannot be run: kernel.py has unsaved changes", ["Save All"])


async def test_neither_the_configuration_nor_the_workspace_can_allow_it(launch, allowed):
    editor = await launch()
    ptoas = editor.folder / "ptoas"
    ptoas.write_text(f"#!/bin/sh\necho ran > {editor.folder}/ptoas.log\n")
    ptoas.chmod(0o755)
    editor.write("pyproject.toml", f"[tool.vpto-lsp]\nexecute = true\nptodsl.execute = true\nptoas = '{ptoas}'\n")
    await editor.configure(allowed | {"ptodsl.execute": True, "project": {"ptodsl": allowed["ptodsl"]}})
    document = await editor.open('# vpto: run {"execute": true}\n' + KERNEL)
    await save(document)
    (warning,) = await document.diagnostics()
    assert (warning["code"], "`vpto.ptodsl.execute` in the server's init" in warning["message"]) == (
        "ptodsl-file",
        True,
    )
    assert await document.request("textDocument/codeLens") == []
    assert (traces(editor), traces(editor, "ptoas"), descendants(editor)) == (0, 0, {await editor.settle()})
    assert "vpto.ptodsl.execute is ignored" in editor.log


async def test_changing_the_settings_traces_again_or_clears_everything(launch, allowed):
    editor = await launch(userSettings=True)
    document = await editor.open(KERNEL + BROKEN)
    (warning,) = await document.diagnostics()
    assert "`vpto.ptodsl.execute` in your user settings" in warning["message"]
    await editor.configure(allowed)
    assert [each["range"] for each in await document.diagnostics()] == [document.range("1 / 0")]
    assert "pto.second" in await hover(document, "second")

    await editor.configure({"ptodsl": {"execute": False}})
    assert await document.diagnostics() == [warning]
    assert await hover(document, "second") is None
    worker = await editor.settle()
    await until(lambda: descendants(editor) == {worker})

    for python, reason in (("./python", "an absolute path"), ("/no/python", "/no/python")):
        await editor.configure({"ptodsl": {"execute": True, "python": python}})
        (error,) = await document.diagnostics()
        assert (error["range"], error["severity"], reason in error["message"]) == (warning["range"], 1, True)
        assert error["message"].startswith("set `vpto.ptodsl.python` to ")
        assert "--" not in error["message"]


async def test_only_ptodsl_text_that_was_opened_or_saved_is_run(editor):
    mixed = await editor.open("import tilelang_dsl\n" + KERNEL, "mixed.py")
    untitled = await editor.open(KERNEL, uri="untitled:Untitled-1")
    document = await editor.open(KERNEL.replace("ptodsl", "ptods").replace(".jit", ".ji"))
    await document.replace("ptods", "ptodsl")
    await document.replace(".ji", ".jit")
    await save(mixed)
    assert "never run" in (await mixed.diagnostics())[0]["message"]
    assert (await untitled.diagnostics())[0]["message"].startswith("save it as a file")
    assert (await document.diagnostics())[0]["message"].startswith("save the file")
    assert (traces(editor, "mixed.py"), traces(editor)) == (0, 0)

    await document.replace("\n\n\n", '\nprint("hello")\n\n')
    await save(document)
    assert await document.diagnostics() == []
    assert editor.received("window/logMessage")[-1]["message"] == "kernel.py printed:\nhello"
    await document.replace("second", "third")
    change_on_disk(editor, "unrelated.py", "")
    await editor.settle()
    assert traces(editor) == 1


async def test_between_saves_results_follow_their_lines_and_are_marked(editor):
    document = await editor.open(KERNEL + BROKEN)
    assert await error_ranges(document) == [document.range("1 / 0")]
    assert "Out of date" not in await hover(document, "second")
    current = await document.request("vpto/ir", "second")
    (entry,) = [each for each in current["map"] if "second" in current["text"].split("\n")[each["line"]]]
    assert (current["stale"], entry["range"]) == (False, document.range('pto.op("pto.second")'))

    await document.replace("from ptodsl", "# One\n# Two\nfrom ptodsl")
    await document.replace("pto.first", "pto.other")
    assert await error_ranges(document) == [document.range("1 / 0")]
    assert await hover(document, "other") is None
    text = await hover(document, "second")
    assert (text.startswith("Out of date"), "pto.second" in text) == (True, True)
    inline = (await document.request("vpto/inlineIr"))["lines"]
    assert inline == [{"line": document.at("second")["line"], "text": "pto.second"}]
    stale = await document.request("vpto/ir", "second")
    assert (stale["text"], stale["stale"], stale["map"]) == (current["text"], True, [])
    assert stale["kernel"]["selectionRange"] == document.range("fill")
    await document.replace("1 / 0", "2 / 0")
    assert await document.errors() == []

    await save(document)
    assert await error_ranges(document) == [document.range("2 / 0")]
    assert "pto.other" in (await document.request("vpto/ir", "second"))["text"]

    # A syntax error hides the kernel. It is listed once, and the last good IR stays.
    await document.replace("2 / 0", "pass")
    await document.replace("def fill(", "def fill((")
    await save(document)
    assert [code for code, _ in await document.errors()] == ["syntax"]
    stale = await document.request("vpto/ir", "second", kernel="fill")
    assert (stale["stale"], "pto.other" in stale["text"], stale["problem"][:5]) == (True, True, "line ")


async def test_changes_in_imported_modules_and_on_disk_are_followed(editor):
    document = await editor.open(IMPORTER)
    assert await error_ranges(document) == [document.range("from helpers import emit")]
    change_on_disk(editor, "helpers.py", HELPERS.replace("pto.op('pto.helped')", "1 / 0"))
    (error,) = await document.diagnostics()
    assert error["range"] == document.range("emit()")
    helpers = await editor.open(HELPERS.replace("pto.op('pto.helped')", "1 / 0"), "helpers.py")
    assert error["relatedInformation"][0]["location"] == {"uri": helpers.uri, "range": helpers.range("1 / 0")}
    assert await error_ranges(helpers) == [helpers.range("1 / 0")]

    await helpers.replace("1 / 0", "pto.op('pto.helped')")
    assert await document.errors() == await helpers.errors() == []
    # The importer's unsaved text is not run, and the file watcher's echo of the save runs nothing.
    await document.replace("pto.first", "pto.unsaved")
    await save(helpers)
    await editor.settle()
    count = traces(editor)
    change_on_disk(editor, "helpers.py", helpers.text)
    await editor.settle()
    text = (await document.request("vpto/ir", "emit()"))["text"]
    assert ("pto.helped" in text, "pto.first" in text, traces(editor)) == (True, True, count)
    await document.replace("pto.unsaved", "pto.first")
    assert not (await document.request("vpto/ir", "emit()"))["stale"]
    await helpers.replace("helped", "changed")
    assert "helpers.py has unsaved changes" in (await document.request("vpto/ir", "emit()"))["problem"]

    # Another program writes the file, and the editor reloads it after or before the notification.
    await helpers.close()
    change_on_disk(editor, "kernel.py", document.text.replace("first", "third"))
    await document.replace("first", "third")
    await editor.settle()
    assert (await hover(document, "third")).startswith("Traced")
    await document.replace("third", "fourth")
    change_on_disk(editor, "kernel.py", document.text)
    await editor.settle()
    assert (await hover(document, "fourth")).startswith("Traced")


async def test_a_change_behind_a_symbolic_link_is_followed(editor):
    editor.write("shared/common.py", HELPERS)
    (editor.folder / "helpers.py").symlink_to("shared/common.py")
    document = await editor.open(IMPORTER)
    assert await document.errors() == []
    change_on_disk(editor, "shared/common.py", HELPERS.replace("helped", "changed"))
    await editor.settle()
    assert "pto.changed" in await hover(document, "emit()")


@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-8-sig"), ("\n", "gbk")], ids=["CRLF and BOM", "GBK"])
async def test_line_ends_and_encodings(editor, newline, encoding):
    header = "# coding: gbk\n" * (encoding == "gbk")
    text = (header + IMPORTER + BROKEN).replace("    emit()", '    名 = "字"; emit()').replace("1 / 0", '"错"; 1 / 0')
    text, path = text.replace("\n", newline), editor.folder / "内 核.py"
    path.write_bytes(text.encode(encoding))
    (editor.folder / "helpers.py").write_bytes(f"{header}# 注\n{HELPERS}".replace("\n", newline).encode(encoding))
    document = await editor.open(text, uri=path.as_uri())
    assert await error_ranges(document) == [document.range("1 / 0")]
    (entry,) = [each for each in (await document.request("vpto/ir", "emit()"))["map"] if each.get("calls")]
    assert entry["range"]["start"] == {"line": 5 + bool(header), "character": 4}
    assert entry["calls"][0]["range"] == document.range("emit()")
    # The texts on disk are recognised as those that were traced.
    changes = [{"uri": uri, "type": 2} for uri in (document.uri, entry["uri"])]
    editor.notify("workspace/didChangeWatchedFiles", {"changes": changes})
    await editor.settle()
    assert traces(editor, path.name) == 1


async def test_a_missing_or_unrelated_ptodsl_is_one_error_until_it_is_installed(editor):
    module = editor.folder / ".tools/stand-in/ptodsl/pto.py"
    text, hidden = module.read_text(), module.parent.rename(module.parent.with_name("hidden"))
    document = await editor.open(KERNEL)
    (error,) = await document.diagnostics()
    assert (error["range"], "has no `ptodsl`" in error["message"]) == (document.range("from ptodsl import pto"), True)
    assert (await document.request("vpto/ir", "second"))["problem"] == error["message"]

    hidden.rename(module.parent)
    module.write_text("")
    await save(document)
    (error,) = await document.diagnostics()
    assert "another package of the same name" in error["message"]

    module.write_text(text)
    await save(document)
    assert await document.diagnostics() == []


async def test_instances_and_pins(editor):
    async def labels(**pin):
        found = await document.request("vpto/pinInstance" if pin else "vpto/instances", "fill", **pin)
        return [each["label"] + "*" * each["shown"] for each in found["instances"]]

    comment = '# vpto: instance {"constants": {"VALUE": %d}}\n'
    document = await editor.open(KERNEL.replace("@pto", comment % 1 + comment % 2 + "@pto"))
    assert await labels() == ["VALUE=1*", "VALUE=2"]
    assert await labels(instance={"constants": {"VALUE": 2}}) == ["VALUE=1", "VALUE=2*"]
    assert traces(editor) == 1
    assert "first 4" in (await document.request("vpto/ir", "fill", instance={"constants": {"VALUE": 4}}))["text"]
    assert await labels(instance={"constants": {"VALUE": "`[a](b)`"}}) == ["VALUE=`[a](b)`*", "VALUE=1", "VALUE=2"]
    assert (await hover(document, "second")).endswith("Instance: `VALUE='[a](b)'`, in `fill`")
    for instance, reason in (({"constants": {"SIZE": 1}}, "it has VALUE"), ({"dtypes": []}, "only its `const_expr`")):
        with pytest.raises(JsonRpcException, match=reason):
            await labels(instance=instance)

    await document.replace("@pto", comment % 3 + "@pto")
    await save(document)
    assert await labels() == ["VALUE=1*", "VALUE=2", "VALUE=3"]

    # Each kernel of a factory can be reached.
    document = await editor.open(FACTORY, "factory.py")
    lenses = await document.request("textDocument/codeLens")
    places = {each["command"]["arguments"][0]["kernel"]: each["range"]["start"]["line"] for each in lenses}
    assert places == {"one": document.at("@pto")["line"], "two": document.at("two =")["line"]}
    assert "pto.b" in (await document.request("vpto/ir", "two ="))["text"]


async def test_a_hanging_file_delays_no_other_and_an_edit_cancels_it(editor, source):
    document = await editor.open(HANGING)
    await until(lambda: traces(editor) == 1)
    before, tilelang = descendants(editor), await editor.open(source, "tilelang.py")
    await tilelang.replace("vlds", "vldz")
    await editor.wait_for_message("textDocument/publishDiagnostics", lambda params: "vldz" in str(params))
    assert await hover(document, "second") is None

    await document.replace("600", "0")
    await editor.settle()
    await until(lambda: descendants(editor) < before)
    await save(document)
    assert not (await document.request("vpto/ir", "second"))["stale"]


async def test_a_saved_file_is_traced_before_one_that_hangs(editor):
    document = await editor.open(KERNEL)
    await editor.settle()
    await editor.open(HANGING, "hanging.py")
    await until(lambda: traces(editor, "hanging.py") == 1)
    await document.replace('"pto.second")', '"pto.second", nonsense=1)')
    await save(document)
    await editor.wait_for_message("textDocument/publishDiagnostics", lambda params: "nonsense" in str(params))
    await until(lambda: traces(editor, "hanging.py") == 2)
    assert traces(editor) == 2


@pytest.mark.parametrize("how", ["exit", "kill"])
async def test_no_process_outlives_the_server(launch, allowed, how):
    editor = await launch(settings=allowed)
    await editor.open(HANGING)
    await until(lambda: traces(editor) == 1)
    children = descendants(editor)
    assert len(children) >= 4
    if how == "kill":
        editor.expected_status = -signal.SIGKILL
        editor.process.kill()
    else:
        await editor.client.shutdown_session()
    await editor.process.wait()
    await until(lambda: not children & processes().keys())


async def test_a_crash_of_the_tracing_process_is_reported_and_a_save_starts_another(editor):
    worker = await editor.settle()
    document = await editor.open(HANGING)
    await until(lambda: traces(editor) == 1)
    children = descendants(editor) - {worker}
    (tracer,) = [pid for pid, parent in processes().items() if parent == editor.process.pid and pid != worker]
    os.kill(tracer, signal.SIGKILL)
    (error,) = await document.diagnostics()
    assert "crashed" in error["message"]
    await until(lambda: not children & processes().keys())
    await document.replace("600", "0")
    await save(document)
    assert await document.diagnostics() == []

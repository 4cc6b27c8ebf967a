"""`vpto-lsp build`, `targets` and `doctor`, with a fake ptoas unless a test says otherwise."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import vpto_frontend
from fake_ptoas import REAL_PTOAS, FakePtoas, eventually, fake_cann, needs_ptoas

KERNEL = """\
import tilelang_dsl as pto

@pto.vkernel(ops=["a", "b"], dtypes=[(pto.f32, pto.f32), (pto.f16, pto.f16)])
def magnitude(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(x.element_type, pto.PAT.ALL)
    v = pto.vabs(pto.vlds(x[0, 0:]), every)
    pto.vsts(v, y[0, 0:], every)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    (folder / "k.py").write_text(KERNEL)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("PTOAS", raising=False)
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)


def files(folder="."):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_one_object(use, run, tmp_path, monkeypatch):
    use()
    monkeypatch.setenv("ASCEND_HOME_PATH", fake_cann(tmp_path / "cann"))
    status, out, err = run("build", "k.py")
    assert (status, out, files()) == (0, "", ["k.py", "magnitude.o"])
    assert "launch as magnitude(x: f32*, y: f32*)" in err
    assert "guessed: tiles.x, tiles.y" in err


def test_stdout_has_only_the_output(use, run):
    ptoas = use()
    status, out, _ = run("build", "k.py", "--emit", "llvm", "-o", "-", "--instance", '{"dtypes": ["f16", "f16"]}')
    assert (status, out) == (0, "made by the fake ptoas\n" + ptoas.calls[0]["text"])
    assert "!pto.ptr<f16, gm>" in out


def test_no_entry(use, run):
    use()
    _, out, err = run("build", "k.py", "--emit", "llvm", "-o", "-", "--no-entry")
    assert "gm>" not in out
    assert "the host cannot launch it" in err


def test_every_declared_instance_and_the_cache(use, run):
    ptoas = use()
    Path("sub").mkdir()
    pin = '# vpto: instance {"op": "a", "dtypes": ["f32", "f32"], "tiles": {"x": {"shape": [%d, 64]}}}\n'
    narrowed = KERNEL.replace(", (pto.f16, pto.f16)", "").replace("@", pin % 3 + pin % 5 + "@")
    Path("sub/k.py").write_text(narrowed)
    status, _, err = run("build", ".", "--emit", "llvm")
    assert status == 0
    assert files("build") == [
        *(f"k/magnitude-{op}-{dtype}_{dtype}.ll" for op in "ab" for dtype in ("f16", "f32")),
        *(f"sub/k/magnitude-{name}.ll" for name in ("a-f32_f32+2", "a-f32_f32", "b-f32_f32")),
    ]
    assert "[7/7]" in err
    calls = len(ptoas.calls)
    assert "Built 7 instances, 7 from the cache" in run("build", ".", "--emit", "llvm")[2]
    assert len(ptoas.calls) == calls


def test_builds_run_at_once(use, run):
    # Each waits for another to start.
    log = "sys.argv[0].replace('fake-ptoas', 'calls.jsonl')"
    use(f"record()\nwhile len(open({log}).readlines()) < 2: time.sleep(0.01)")
    assert run("build", "k.py", "--all", "--emit", "llvm", "-j", "2", "--time-limit", "60")[0] == 0


@pytest.mark.parametrize("broken", [KERNEL.replace("vabs", "vabss"), KERNEL.replace("def ", "de f")])
def test_a_broken_kernel_does_not_stop_the_others(use, run, broken):
    use()
    Path("bad.py").write_text(broken)
    status, _, err = run("build", ".", "--emit", "llvm")
    assert (status, len(files("build"))) == (1, 4)
    assert err.count("bad.py:") == 1


def test_a_broken_pin_is_not_replaced_by_a_guess(use, run):
    use()
    Path("k.py").write_text(KERNEL.replace("@", '# vpto: instance {"op": "c"}\n@'))
    status, _, err = run("build", "k.py", "--emit", "llvm")
    assert (status, files()) == (1, ["k.py"])
    assert "invalid-pin" in err
    assert run("build", "k.py", "--emit", "llvm", "--all")[0] == 1


def test_warnings_are_shown_and_do_not_stop_it(use, run):
    use()
    Path("k.py").write_text(KERNEL + "    pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)\n")
    status, _, err = run("build", "k.py", "--emit", "llvm", "--all")
    assert (status, err.count("warning[unawaited-flag]")) == (0, 1)


def test_tiles_that_do_not_fit_together_get_no_entry(use, run):
    use()
    instance = json.dumps({"tiles": {name: {"shape": [128, 256]} for name in "xy"}})
    command = "build", "k.py", "--emit", "llvm", "--instance", instance
    status, _, err = run(*command)
    assert (status, files()) == (1, ["k.py"])
    assert "memory-capacity" in err
    assert "k.py:4:" in err
    assert run(*command, "--no-entry")[0] == 0


def test_a_file_of_vpto_is_not_taken_for_python(run):
    Path("k.pto").write_text("module {}")
    status, _, err = run("build", "k.pto")
    assert (status, "is VPTO" in err) == (2, True)


def test_errors_land_on_the_python_line(use, run):
    use("report('pto.vabs'); sys.exit(1)")
    status, _, err = run("build", "k.py", "--emit", "llvm")
    assert (status, files()) == (1, ["k.py"])
    assert "k.py:6:9" in err
    assert "ptoas: the fake ptoas objects to pto.vabs" in err


@pytest.mark.parametrize(
    ("fake_ptoas", "arguments", "message"),
    [
        (None, [], "cannot find ptoas"),
        ({"usage": "--pto-arch"}, [], "too old"),
        ({}, ["--emit", "object"], "ASCEND_HOME_PATH is not set; `--emit llvm`"),
        ({"behaviour": "os.abort()"}, [], "crashed"),
        ({"behaviour": "os.abort()"}, ["--all", "-o", "folder"], "crashed"),
        ({"behaviour": "hang()"}, ["--time-limit", "1"], "time limit"),
        ({}, ["-o", "/dev/full"], "cannot write /dev/full: No space left"),
        ({}, ["-o", "k.py"], "would overwrite the source"),
        ({}, ["-o", "out/x"], "cannot write out/x"),
        ({}, ["--emit", "elf"], "emits object, llvm, vpto"),
        ({}, ["--target", "gpu"], "no target 'gpu'"),
        ({}, ["--all", "-o", "-"], "only one instance"),
        ({}, ["--kernel", "magnitud"], "did you mean"),
        ({}, ["--instance", "{"], "--instance"),
    ],
)
def test_one_message_and_no_partial_file(use, run, fake_ptoas, arguments, message):
    if fake_ptoas is not None:
        use(**fake_ptoas)
    Path("out").write_text("old")
    status, _, err = run("build", "k.py", "--emit", "llvm", "-o", "out", *arguments)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert (files(), Path("out").read_text(), Path("k.py").read_text()) == (["k.py", "out"], "old", KERNEL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_tools(use, number):
    ptoas = use("hang()")
    command = [sys.executable, "-m", "vpto_lsp", "build", "k.py", "--emit", "llvm"]
    # A shell's background jobs ignore SIGINT, and so would this child.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:  # noqa: PLW1509
        eventually(lambda: len(ptoas.running) == 2)
        process.send_signal(number)
    eventually(lambda: not ptoas.running)
    assert (process.returncode, files()) == (130, ["k.py"])


def test_the_project_setting_names_ptoas(use, run, tmp_path):
    named, chosen = use(), FakePtoas(tmp_path / "chosen")
    Path("pyproject.toml").write_text('[tool.vpto-lsp]\nptoas = "../chosen/fake-ptoas"\n')
    run("build", "k.py", "--emit", "llvm")
    assert (len(named.calls), len(chosen.calls)) == (0, 1)


def test_targets_says_why_not(use, run):
    use()
    status, out, _ = run("targets", "--format", "json")
    ptoas, *others = json.loads(out)
    assert (status, ptoas["name"], others[0]["name"]) == (0, "ptoas", "sim")
    assert [state["usable"] for state in ptoas["formats"].values()] == [False, True, True]
    assert "ASCEND_HOME_PATH" in run("targets")[1]


def states(report):
    return {line[:15].strip(): line[15:].split()[0] for line in report.splitlines()}


def test_doctor(use, run):
    use()
    status, out, _ = run("doctor")
    assert status == 0
    assert (
        states(out).items() >= {"native module": "ok", "tilelang_dsl": "ok", "ptoas": "ok", "CANN": "missing"}.items()
    )


def doctor_with_path(folder):
    # The import hook of an editable install goes last, or it would find our package whatever the path says.
    (folder / "sitecustomize.py").write_text(
        "import sys\nsys.meta_path.sort(key=lambda finder: not isinstance(finder, type))\n"
    )
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    command = [sys.executable, "-m", "vpto_lsp", "doctor"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.stderr == ""
    return done.returncode, done.stdout


def make_package(folder, source=""):
    (package := folder / "tilelang_dsl").mkdir(parents=True)
    (package / "__init__.py").write_text(source)
    return package


@pytest.mark.parametrize("source", ["", "def (", '__distribution__ = "other"', '# __distribution__ = "vpto-lsp"'])
def test_doctor_finds_a_package_that_shadows_ours(tmp_path, source):
    package = make_package(tmp_path / "other", source)
    status, report = doctor_with_path(package.parent)
    assert status == 2
    assert f"{package} shadows ours" in report


def test_doctor_finds_a_package_that_has_overwritten_ours(tmp_path):
    package = make_package(tmp_path / "site")
    (package.parent / "vpto_frontend").symlink_to(vpto_frontend.__path__[0])
    status, report = doctor_with_path(package.parent)
    assert status == 2
    assert f"has overwritten ours in {package}" in report


def test_doctor_recognises_our_package_by_its_marker_alone(tmp_path):
    package = make_package(tmp_path / "site", '__distribution__ = "vpto-lsp"')
    status, report = doctor_with_path(package.parent)
    assert status == 0
    assert f"ours, in {package}" in report


def test_doctor_notes_a_package_in_the_working_folder_without_running_it(run, monkeypatch):
    package = make_package(Path.cwd(), "open('ran', 'w')")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    status, report, _ = run("doctor")
    assert (status, states(report)["tilelang_dsl"]) == (0, "note")
    assert f"{package} shadows it for scripts in this folder" in report
    assert not Path("ran").exists()


@needs_ptoas
def test_real_llvm_ir(run):
    status, out, _ = run("build", "k.py", "--emit", "llvm", "-o", "-", "--ptoas", REAL_PTOAS)
    assert status == 0
    assert "llvm.hivm.vabs" in out

"""How the commands treat the versions of ptoas, with a fake one."""

import json
import os
import sys
from pathlib import Path

import pytest

# ptoas 0.49 lacks the scatter, and 0.60 rejects the barrier.
KERNEL = """\
import tilelang_dsl as pto


# vpto: instance {"tiles": {"x": {"shape": [1, 128]}, "at": {"shape": [1, 128]}, "y": {"shape": [1, 128]}}}
@pto.vkernel(op="k", dtypes=[(pto.f16, pto.ui16, pto.f16)], advanced=True)
def kernel(x: pto.Tile, at: pto.Tile, y: pto.Tile):
    with pto.vecscope():
        v = pto.vlds(x[0, 0:])
        pto.pipe_barrier(pto.PIPE.ALL)  # vpto: ignore[not-vector-work]
        pto.vscatter(v, y.as_ptr(), pto.vlds(at[0, 0:]), pto.make_mask(pto.f16, pto.PAT.ALL))
    pto.set_intra_block(pto.PIPE.MTE3, 1)
"""
OLD, NEW = "ptoas 0.49 cannot turn this `vscatter`", "ptoas 0.60 rejects `pipe_barrier`"
BUILD = "build", "k.py", "--emit", "llvm", "-o", "-"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "k.py").write_text(KERNEL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def set_version(value):
    Path("pyproject.toml").write_text(f"[tool.vpto-lsp]\nptoas-version = {json.dumps(value)}\n")


def warnings_in(text):
    return [warning for warning in (OLD, NEW) if warning in text]


@pytest.mark.parametrize(
    ("setting", "expected"), [(None, [OLD, NEW]), ("0.49", [OLD]), ("0.57", []), ("0.60", [NEW]), ("vmi 0.1.6", [NEW])]
)
def test_the_setting_narrows_the_warnings_of_check(run, setting, expected):
    if setting:
        set_version(setting)
    status, out, _ = run("check", "k.py", "--format", "json")
    assert (status, warnings_in(out)) == (0, expected)


@pytest.mark.parametrize("setting", [0.6, "newest", "0.12"])
def test_an_invalid_setting(run, setting):
    set_version(setting)
    status, _, err = run("check", "k.py")
    assert (status, "`ptoas-version`" in err) == (2, True)


@pytest.mark.parametrize(("version", "expected"), [("0.49", [OLD]), ("0.60", [NEW])])
def test_build_warns_for_the_version_that_it_runs(use, run, version, expected):
    set_version("0.57")
    use(version=version)
    status, _, err = run(*BUILD)
    assert (status, warnings_in(err), "note: ptoas" in err) == (0, expected, False)


def test_build_notes_a_later_version_even_from_the_cache(use, run):
    ptoas = use(version="0.72")
    for _ in range(2):
        assert run(*BUILD)[2].count("note: ptoas 0.72 is newer than any tested version, and is treated as 0.60") == 1
    [call] = ptoas.calls
    assert "pto.set_intra_block" in call["text"]


@pytest.mark.parametrize("flags", [(), ("--no-entry",)])
@pytest.mark.parametrize("version", ["0.49", "0.60", "vmi 0.1.6"])
def test_ir_prints_the_text_that_build_gives_that_version(use, run, version, flags):
    ptoas = use(version=version)
    run(*BUILD, *flags)
    status, out, _ = run("ir", "k.py", "--stage", "lowered", "--ptoas-version", version, *flags)
    assert (status, out) == (0, ptoas.calls[0]["text"])
    assert ("pto.sync.set" in out) == (version == "0.49")


@pytest.mark.parametrize(
    "flags", [("--ptoas-version", "soon"), ("--ptoas-version", "0.60", "--stage", "authoring"), ("--no-entry",)]
)
def test_ir_rejects_flags_that_make_no_sense(run, flags):
    status, out, err = run("ir", "k.py", *flags)
    assert (status, out, "--ptoas-version" in err) == (2, "", True)


def test_a_message_about_an_exported_op_is_on_its_python_line(use, run):
    use("report('set_intra_block'); sys.exit(1)", version="0.60")
    status, _, err = run(*BUILD)
    assert (status, "k.py:11:5" in err) == (1, True)


@pytest.mark.parametrize(("version", "profile", "has_flag"), [("0.49", "0.49", True), ("0.61", "0.60", False)])
def test_doctor_names_the_profile_and_only_flags_that_exist(use, run, monkeypatch, version, profile, has_flag):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    use(version=version)
    status, out, _ = run("doctor")
    assert (status, "--tilelang-pkg-path" in out) == (0, has_flag)
    assert f"with the profile for {profile}" in out

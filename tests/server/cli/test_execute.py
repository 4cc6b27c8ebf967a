"""The commands on PTODSL files, with the stand-in for ptodsl and a fake ptoas that returns its input."""

import json
from pathlib import Path

import numpy as np
import pytest

from fake_ptodsl import FakePtodsl
from markers import source

GOOD = source("pto.pipe_barrier(pto.PIPE.ALL)") + "\n"
HEAD = "from ptodsl import pto\nopen('ran', 'w').close()\n"
FILL = """
@pto.jit()
def {name}(out: pto.ptr(pto.i32, "gm"), *, VALUE: pto.const_expr = 7):
    pto.op(f"%value = arith.constant {{VALUE}} : i32")
    pto.op("%at = arith.constant 1 : index")
    pto.op(f"pto.store %value, {{out}}[%at] : !pto.ptr<i32, gm>, i32")
"""
BROKEN = "\n@pto.jit()\ndef broken():\n    pto.opp('é')\n"
ECHO = "open(output, 'w').close()"


def fill(comment="", name="fill"):
    return f"\n{comment}" * bool(comment) + FILL.format(name=name)


@pytest.fixture
def ptoas(use):
    return use(ECHO, version="0.60", usage="--pto-arch --pto-backend --emit-vpto --emit-vpto-llvm-ir")


@pytest.fixture
def execute(vpto, ptoas, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    python = FakePtodsl(tmp_path_factory.mktemp("python")).python
    return lambda *arguments: vpto(*arguments, "--execute", "--python", python)


def found(result):
    return [(each["path"], each["line"], each["code"]) for each in json.loads(result.out)]


def stored():
    return np.load("out.npz")["out"].ravel()[1]


@pytest.mark.parametrize("command", ["check", "ir", "run", "build", "profile"])
def test_nothing_runs_without_the_flag(vpto, write, command):
    write("k.py", HEAD + fill())
    result = vpto(command, "k.py")
    assert "pass `--execute`" in result.out + result.err
    assert vpto(command, "k.py", "--python", "python3")[::2] == (2, "vpto-lsp: --python needs --execute\n")
    assert not Path("ran").exists()


def test_only_ptodsl_files_are_run(execute, write):
    write("both.py", GOOD + HEAD)
    write("plain.py", "open('ran', 'w').close()  # ptodsl\n")
    result = execute("check")
    assert "is never run" in result.out
    assert (result.status, Path("ran").exists()) == (0, False)


def test_check_covers_both_languages_and_keeps_prints_out_of_its_report(execute, write):
    write("a.py", GOOD + "    undefined\n")
    write("k.py", HEAD + "print('hello')\n" + BROKEN + fill())
    result = execute("check", "--format", "json")
    assert [each[0::2] for each in found(result)] == [("a.py", "undefined-name"), ("k.py", "ptodsl-exception")]
    assert (result.status, result.err, found(result)[1][1]) == (1, "hello\n", 7)
    assert "Checked 3 kernels in 2 files, 1 with verified IR: 2 errors." in execute("check").out


def test_a_missing_interpreter_leaves_the_other_results(vpto, write):
    write("a.py", GOOD + "    undefined\n")
    write("k.py", HEAD + fill())
    result = vpto("check", "--execute", "--python", "/no/python", "--format", "json")
    assert (result.status, [each[0] for each in found(result)]) == (2, ["a.py"])
    assert result.err.count("\n") == 1
    assert "/no/python" in result.err


def test_comments_and_settings_silence_check_but_not_a_run(execute, write):
    write("k.py", HEAD + BROKEN.rstrip() + "  # vpto: ignore[ptodsl-exception]\n")
    assert execute("check", "--strict").status == 0
    assert execute("run", "k.py").status == 1
    write("k.py", HEAD + BROKEN)
    write("pyproject.toml", '[tool.vpto-lsp]\nseverity = { ptodsl-exception = "warning" }\n')
    assert (execute("check").status, execute("check", "--strict").status) == (0, 1)


@pytest.mark.parametrize(
    ("comment", "code"),
    [
        ('# vpto: instance {"dtypes": ["f32"]}', "invalid-pin"),
        ('# vpto: run {"instance": {"VALUE": 1}}', "invalid-run-comment"),
    ],
)
def test_an_invalid_comment_is_not_replaced_by_the_defaults(execute, write, comment, code):
    write("k.py", HEAD + fill(comment))
    assert found(execute("check", "--format", "json")) == [("k.py", 4, code)]
    result = execute("run", "k.py")
    assert (result.status, result.out) == (1, "")
    assert code in result.err


def test_the_instance_comes_from_the_flag_the_run_comment_the_pin_or_the_defaults(execute, write):
    pin, run = '# vpto: instance {"constants": {"VALUE": 8}}', '# vpto: run {"instance": {"constants": {"VALUE": 9}}}'
    for comment, flags, value in [
        ("", [], 7),
        (pin, [], 8),
        (f"{pin}\n{run}", [], 9),
        (f"{pin}\n{run}", ["--no-run-comment"], 8),
        (f"{pin}\n{run}", ["--instance", '{"constants": {"VALUE": 10}}'], 10),
    ]:
        write("k.py", HEAD + fill(comment))
        result = execute("run", "k.py", "-o", "out.npz", *flags)
        assert (result.status, stored()) == (0, value), result.err
        assert f"`fill`, with VALUE={value}, ran" in result.err
    assert "constant 8 : i32" in execute("ir", "k.py").out


def test_a_broken_kernel_does_not_stop_its_neighbour_but_a_broken_top_level_does(execute, write):
    write("k.py", HEAD + BROKEN + fill())
    assert execute("run", "k.py")[::2] == (
        2,
        "vpto-lsp: k.py has several kernels; choose one with --kernel: broken, fill\n",
    )
    assert "did you mean `fill`?" in execute("run", "k.py", "--kernel", "fil").err
    assert execute("run", "k.py", "--kernel", "fill").status == 0
    listed = execute("ir", "k.py", "--stage", "lowered")
    assert (listed.status, listed.out.count("func.func")) == (1, 1)
    write("k.py", HEAD + fill() + "1 // 0\n")
    result = execute("run", "k.py")
    assert (result.status, result.out, "ZeroDivisionError" in result.err) == (1, "", True)


def test_a_run_is_compared_and_profiled(execute, write):
    write("k.py", HEAD + fill())
    np.savez("in.npz", out=np.zeros(2, np.int32))
    np.savez("expected.npz", out=np.array([0, 8], np.int32))
    result = execute("run", "k.py", "--input", "in.npz", "--expected", "expected.npz")
    assert (result.status, "wrong-output" in result.err) == (1, True)
    assert json.loads(execute("profile", "k.py", "--input", "in.npz", "--format", "json").out)["cycles"] > 0


def test_build_names_each_pinned_instance_beside_the_tilelang_kernels(execute, write):
    pins = '# vpto: instance {"constants": {"VALUE": 1}}\n# vpto: instance {"constants": {"VALUE": 2}}'
    write("src/k.py", HEAD + fill(pins))
    assert execute("build", "src", "--emit", "vpto").status == 0
    assert "constant 2 : i32" in Path("build/k/fill-VALUE_2.mlir").read_text()
    write("src/a.py", GOOD)
    result = execute("build", "src", "--emit", "vpto")
    assert (result.status, result.err.count("(cached)")) == (0, 2)
    assert sorted(each.parent.name for each in Path("build").rglob("*.mlir")) == ["a", "k", "k"]
    assert execute("build", "src/k.py", "--emit", "vpto", "-o", "one.mlir").status == 0
    assert "constant 1 : i32" in Path("one.mlir").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["build", "k.py", "--header", "k.h"], "--header is for TileLang DSL"),
        (["build", "k.py", "--target", "sim"], "only ptoas builds"),
        (["build", "k.py", "--emit", "vpto", "-o", "k.py"], "would overwrite the source"),
        (["ir", "k.py", "--generic"], "--generic is for TileLang DSL"),
        (["ir", "k.py", "--instance", "{"], "--instance: it is not JSON"),
        (["run", "k.py", "--ptoas", "/no/ptoas"], "/no/ptoas"),
    ],
)
def test_what_cannot_be_done_is_one_message(execute, write, arguments, words):
    write("k.py", HEAD + fill())
    result = execute(*arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert words in result.err


def test_doctor_says_whether_ptodsl_can_be_used(vpto, tmp_path):
    ptodsl = FakePtodsl(tmp_path)
    assert "ptodsl         ok " in vpto("doctor", "--python", ptodsl.python).out
    (ptodsl.package / "pto.py").write_text("")
    result = vpto("doctor", "--python", ptodsl.python)
    assert (result.status, "another package of the same name" in result.out) == (0, True)

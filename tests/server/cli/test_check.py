import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import vpto_lsp
from markers import source
from vpto_lsp.cli import check_driver

GOOD = source("""
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    pto.vsts(pto.vabs(pto.vlds(x[0, 0:]), every), y[0, 0:], every)
""")
BAD = GOOD.replace("vabs", "vabss")
# Long enough to be worth a process.
PADDING = "# padding\n" * 3000


def found(done):
    return [(item["path"], item["line"], item["code"]) for item in json.loads(done.out)]


def test_a_correct_file_passes(vpto, write):
    write("k.py", GOOD)
    assert vpto("check") == (0, "Checked 1 kernel in 1 file, 1 with verified IR: no errors.\n", "")


def test_text_has_an_excerpt_carets_and_the_fix(vpto, write):
    write("k.py", BAD)
    done = vpto("check", "k.py")
    assert done.status == 1
    assert done.out.startswith("error[unknown-op]: ")
    assert done.out.splitlines()[1:] == [
        " --> k.py:7:18",
        "  |",
        "7 |     pto.vsts(pto.vabss(pto.vlds(x[0, 0:]), every), y[0, 0:], every)",
        "  |                  ^^^^^",
        "help: Change to `vabs`",
        "7 |     pto.vsts(pto.vabs(pto.vlds(x[0, 0:]), every), y[0, 0:], every)",
        "  |                  ~~~~",
        "",
        "Checked 1 kernel in 1 file, 0 with verified IR: 1 error.",
    ]


def test_columns_count_characters_and_carets_count_cells(vpto, write):
    write("核.py", source('_ = "缩放🚀"; pto.vabss()'))
    [item] = json.loads(vpto("check", "--format", "json").out)
    assert [item[key] for key in ("path", "line", "column", "end_line", "end_column")] == ["核.py", 6, 20, 6, 25]
    assert f"  | {' ' * 22}^^^^^\n" in vpto("check").out


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("# 注", "# coding: gbk").encode("gbk"),
        lambda text: text.replace("\n\n\n", "\n\f\n\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_how_a_file_is_saved_changes_nothing(vpto, write, saved):
    text = "# 注\n" + BAD.replace("every", "全部")
    write("k.py", text)
    expected = vpto("check", "--format", "json")
    write("k.py", saved(text))
    assert vpto("check", "--format", "json") == expected
    assert found(expected) == [("k.py", 8, "unknown-op")]


def test_an_undecodable_file_does_not_stop_the_others(vpto, write):
    write("a.py", GOOD.encode() + b"# \xff\n")
    write("b.py", BAD)
    assert found(vpto("check", "--format", "json")) == [("a.py", 8, "unreadable"), ("b.py", 7, "unknown-op")]


def test_a_missing_file_gives_one_line(vpto):
    assert vpto("check", "gone.py") == (2, "", "vpto-lsp: cannot read 'gone.py': No such file or directory\n")


def test_the_file_is_not_run(vpto, write, tmp_path):
    write("k.py", f"open({str(tmp_path / 'trace')!r}, 'w').close()\nprint('ran')\n{BAD}\nwhile True:\n    pass\n")
    done = vpto("check", "--format", "json")
    assert ("k.py", 9, "unknown-op") in found(done)
    assert not (tmp_path / "trace").exists()


def test_folders_skip_ignored_files_and_those_without_kernels(vpto, write):
    for name in ("a/k.py", "a/kept_out.py", "a/x_out.py", ".hidden/k.py", "env/k.py", "generated/k.py", "a/k.txt"):
        write(name, BAD)
    write("env/pyvenv.cfg", "")
    write("other.py", "def broken(:\n")
    write(".gitignore", "*_out.py\n")
    write("a/.gitignore", "!kept_out.py\n")
    write("pyproject.toml", '[tool.vpto-lsp]\nexclude = ["generated/"]\n')
    assert [path for path, *_ in found(vpto("check", "--format", "json"))] == ["a/k.py", "a/kept_out.py"]
    named = vpto("check", "--format", "json", "a/x_out.py", "generated/k.py", "a/x_out.py")
    assert [path for path, *_ in found(named)] == ["a/x_out.py"]


def test_a_shared_procedure_is_reported_once_and_fails_its_callers(vpto, write):
    write("lib/rows.py", "import tilelang_dsl as pto\n@pto.inline_proc\ndef fence():\n    pto.barrier_of_pipes()\n")
    write("pyproject.toml", '[tool.vpto-lsp]\nimport-roots = ["lib"]\n')
    for name in ("a.py", "b.py"):
        write(name, "from rows import fence\n" + source("fence()"))
    for paths in (["."], ["a.py"]):
        done = vpto("check", "--format", "json", *paths)
        assert (done.status, found(done)) == (1, [("lib/rows.py", 4, "unknown-op")])


@pytest.mark.parametrize(("level", "status", "count"), [("warning", 0, 1), ("off", 0, 0), ("error", 1, 1)])
def test_severity_comes_from_the_nearest_project(vpto, write, level, status, count):
    write("pyproject.toml", '[tool.vpto-lsp]\nseverity = { unknown-op = "hint" }\n')
    write("inner/pyproject.toml", f'[tool.vpto-lsp]\nseverity = {{ unknown-op = "{level}" }}\n')
    write("inner/k.py", BAD)
    done = vpto("check", "--format", "json")
    assert (done.status, [item["severity"] for item in json.loads(done.out)]) == (status, [level] * count)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("exclud = []", "did you mean `exclude`?"),
        ('exclude = "a"', "expected a list of strings"),
        ('severity = { unknown-opp = "off" }', "did you mean `unknown-op`?"),
        ("severity = { syntax = 3 }", "must be one of error, warning, info, hint, off"),
        ("exclude = [", "pyproject.toml"),
    ],
)
def test_bad_settings_stop_the_command(vpto, write, table, message):
    write("pyproject.toml", f"[tool.vpto-lsp]\n{table}\n")
    write("k.py", GOOD)
    done = vpto("check")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_annotations_keep_text_as_text(vpto, write):
    write("a,b:c%.py", source('pto.pipe_barrier("50%")'))
    [line] = vpto("check", "--format", "github").out.splitlines()
    head, _, message = line.removeprefix("::").partition("::")
    assert head.endswith(",file=a%2Cb%3Ac%25.py,line=6,col=22,endLine=6,endColumn=27")
    assert "50%25" in message


def test_the_terminal_gets_no_control_characters(vpto, write):
    write("k.py", BAD.replace("y[0, 0:], every)", "y[0, 0:], every)  # \x1b[2J\u202e"))
    assert "# \ufffd[2J\ufffd" in vpto("check").out


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        *(["check", "--format", name] for name in ("github", "json", "sarif")),
        ["ir"],
        ["ir", "--kernel", "absent"],
        ["run", "--kernel", "absent"],
        ["build", "--target", "sim", "--kernel", "absent"],
    ],
    ids=" ".join,
)
def test_no_output_has_the_control_characters_of_a_name_or_a_string(vpto, write, arguments):
    name = "k\x1b[2J\x07.py"
    write(name, source('pto.pipe_barrier("\\x1b[2J")\n    pto.vabs\u202e'))
    done = vpto(*arguments, name)
    assert done.status != 0
    assert (done.out + done.err).replace("\n", "").isprintable()


def test_strict_fails_on_warnings_but_not_on_hints(vpto, write):
    write("k.py", GOOD + "    spare = pto.vlds(x[0, 0:])\n")
    for level, status in [("warning", 1), ("hint", 0)]:
        write("pyproject.toml", f'[tool.vpto-lsp]\nseverity = {{ unused-value = "{level}" }}')
        assert (vpto("check").status, vpto("check", "--strict").status) == (0, status)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('"""A kernel."""\nfrom ptodsl import pto\nimport ptodsl.scalar\n@pto.jit()\ndef k(): ...', 2),
        ("try:\n    import ptodsl as p\nexcept ImportError:\n    pass", 2),
        ("from .common import pto\n\n@pto.jit(target='a5')\ndef k(): ...", 3),
        ('"""Unlike\nimport ptodsl\n"""\nfrom .ptodsl import notes  # pto.jit', None),
    ],
)
def test_a_ptodsl_file_gets_one_warning(vpto, write, text, line):
    write("k.py", text)
    assert found(vpto("check", "--format", "json")) == [("k.py", line, "ptodsl-file")] * bool(line)


@pytest.fixture
def sarif(vpto, write):
    write("a b.py", BAD + '    pto.pipe_barrier("[x](y){0}")\n    pto.vadd(pto.vbr(n), pto.vlds(x[0, 0:]), every)\n')
    return json.loads(vpto("check", "--format", "sarif").out)


def test_sarif_has_rules_locations_and_fixes(sarif):
    [run] = sarif["runs"]
    misspelt, odd, _ = run["results"]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {each["ruleId"] for each in run["results"]}
    assert misspelt["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 7, "startColumn": 18, "endLine": 7, "endColumn": 23},
    }
    assert misspelt["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"] == {"text": "vabs"}
    assert r"\[x\](y){{0}}" in odd["message"]["text"]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="set SARIF_SCHEMA to OASIS's sarif-schema-2.1.0.json")
def test_sarif_meets_its_schema(sarif):
    jsonschema.validate(sarif, json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes()))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_several_processes_agree_with_one(vpto, write):
    for number in range(4):
        write(f"k{number}.py", (BAD if number % 2 else GOOD) + PADDING)
    alone = vpto("check", "--jobs", "1")
    assert vpto("check", "--jobs", "3") == alone
    assert alone.out.endswith("Checked 4 kernels in 4 files, 2 with verified IR: 2 errors.\n")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_that_dies_fails_one_file(vpto, write, monkeypatch):
    for number in range(6):
        write(f"k{number}.py", BAD + PADDING)
    with_source = check_driver.with_source
    monkeypatch.setattr(
        check_driver,
        "with_source",
        lambda each, at: os._exit(1) if each.location.path.endswith("k1.py") else with_source(each, at),
    )
    done = vpto("check", "--jobs", "2", "--format", "json")
    assert done.status == 2
    assert [code for *_, code in found(done)] == ["unknown-op", "internal-error", *["unknown-op"] * 4]


def test_a_terminal_sees_progress(write, tmp_path):
    write("a.py", GOOD)
    write("b.py", GOOD)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "vpto_lsp", "check", tmp_path]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}, check=True)
    os.close(terminal)
    assert b"2 of 2 files" in os.read(screen, 4096)
    os.close(screen)


def test_version(vpto):
    from importlib.metadata import version

    assert vpto("--version") == (0, f"vpto-lsp {version('vpto-lsp')}\n", "")


def test_paths_may_stand_on_both_sides_of_an_option(vpto, write):
    write("a.py", BAD)
    write("-b.py", BAD)
    assert len(found(vpto("check", "a.py", "--format", "json", "./-b.py"))) == 2
    assert len(found(vpto("check", "--format", "json", "--", "a.py", "-b.py"))) == 2


def test_a_pattern_may_start_from_the_projects_folder(vpto, write):
    write("pyproject.toml", '[tool.vpto-lsp]\nexclude = ["./k.py"]')
    write("k.py", BAD)
    write("inner/k.py", BAD)
    assert found(vpto("check", "--format", "json")) == [("inner/k.py", 7, "unknown-op")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[tool.vpto_lsp]", "write [tool.vpto-lsp], not [tool.vpto_lsp]"),
        ('[tool.vpto-lsp]\nexclude = ["*.py"]\nexclud = []', "did you mean `exclude`?"),
    ],
)
def test_wrong_settings_are_reported(vpto, write, settings, message):
    write("pyproject.toml", settings)
    write("k.py", GOOD)
    done = vpto("check")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def check_in_a_process(folder, *flags, **options):
    command = [sys.executable, *flags, "-m", "vpto_lsp", "check", "k.py"]
    done = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, check=False, **options)
    return done.returncode, done.stderr


def test_a_full_disk_gives_one_line(write, tmp_path):
    write("k.py", GOOD)
    with Path("/dev/full").open("w") as full:
        assert check_in_a_process(tmp_path, stdout=full) == (2, "vpto-lsp: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(("closed", "status", "lines"), [(1, 2, 1), (2, 0, 0)])
def test_a_closed_stream_gives_no_traceback(write, tmp_path, closed, status, lines):
    write("k.py", GOOD)
    found_status, message = check_in_a_process(tmp_path, preexec_fn=lambda: os.close(closed))
    assert (found_status, message.count("\n")) == (status, lines)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_pool_ends_with_the_command(write, tmp_path, number):
    for index in range(3):
        write(f"k{index}.py", GOOD + PADDING)
    # Each process of the pool reports that it has started, and then stays busy.
    script = """
import sys, time
from vpto_lsp.cli import check_driver, main
def busy(path):
    print(path, flush=True)
    time.sleep(600)
check_driver._check = busy
main(["check", "--jobs", "2"])
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline()
        command.send_signal(number)
        # The pool shares the pipe, so it is closed only when they have all exited.
        command.communicate(timeout=60)
    assert command.returncode == -number


def check_beside_an_empty_package(package, write, tmp_path):
    write("k.py", GOOD)
    write(f"{package}/__init__.py", "")
    # Without `site`, since the import hook of an editable install outranks the path.
    path = os.pathsep.join([str(Path(vpto_lsp.__file__).parents[1]), *sys.path])
    return check_in_a_process(tmp_path, "-S", env=os.environ | {"PYTHONPATH": path})


def test_upstreams_package_on_the_path_does_not_affect_check(write, tmp_path):
    assert check_beside_an_empty_package("tilelang_dsl", write, tmp_path) == (0, "")


def test_a_broken_installation_gives_one_line(write, tmp_path):
    status, message = check_beside_an_empty_package("vpto_frontend", write, tmp_path)
    assert (status, message.count("\n")) == (2, 1)
    assert "run `vpto-lsp doctor`" in message

"""Silence means checked: a kernel without IR says why, and the user can supply what is missing."""

import pytest

from markers import FOLDER, PATH, workspace_of
from vpto_frontend.syntax.lines import Position
from vpto_lsp.cli import main
from vpto_lsp.cli.snippets import with_source
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.state import Workspace

HEAD = "import os\nimport tilelang_dsl as pto\n"
OUT = "out: pto.ptr(pto.i32, pto.MemorySpace.GM)"
ENV = 'int(os.getenv("W"))'
CALL = 'os.getenv("W")'


def kernel(value="W", decorator='@pto.vkernel(op="k", advanced=True)', parameters=OUT, name="k", indent=""):
    lines = (decorator, f"def {name}({parameters}):", f"    pto.store_scalar(out, 0, {value})")
    return "".join(f"{indent}{line}\n" for line in lines)


def text_at(workspace, location):
    lines = workspace.project.document(location.path).lines
    return lines.text[lines.offset(location.range.start) : lines.offset(location.range.end)]


def summary(workspace, path=PATH):
    """Each diagnostic's code, the text that it underlines, and that of its notes."""
    return [
        (each.code, *(text_at(workspace, it.location) for it in (each, *each.related)))
        for each in workspace.diagnostics(path, imported=True)
    ]


def stored(workspace, path=PATH):
    (found,) = workspace.kernels(path)
    return found.active_compilation().render().text


PROCEDURE = "@pto.inline_proc\ndef p(n{}):\n    return n + {}\n"
ARM = kernel("1") + '    if pto.constexpr(pto.get_op_attr("mode", "a") == "b"):\n        pto.store_scalar(out, 1, W)\n'
# The code, then the use that is underlined, and the first note.
UNCHECKED = {
    "call": (f"W = {ENV}\n" + kernel(), "W", CALL),
    "derived": (f"V = {ENV}\ndef f(n): return [2 * n]\nW = f(V)[0]\n" + kernel(), "W", CALL),
    "member": (f"T = {{'a': 1, 'b': {ENV}}}\n" + kernel("T['a'] + T['b']"), "T['b']", CALL),
    "through a local": (
        f"T = (1, {ENV})\n" + kernel("1") + "    a, b = T\n    pto.store_scalar(out, a, b)\n",
        "T",
        CALL,
    ),
    "attribute": (f"class C: w = {ENV}\n" + kernel("C.w"), "C.w", CALL),
    "misspelt module": ("from helpres import f\n" + kernel("f(1)"), "f", "f"),
    "name of a module": ("import helpres\n" + kernel("helpres.W"), "helpres.W", "helpres"),
    "star import": ("from helpres import *\n" + kernel(), "W", "*"),
    "optional import": ("try:\n    import npu\n    W = 1\nexcept ImportError:\n    W = 2\n" + kernel(), "W", "npu"),
    "condition": (f"W = 1\nif {CALL}: W = 2\n" + kernel(), "W", CALL),
    "mutation": ("import heapq\nL = [2, 1]\nheapq.heapify(L)\n" + kernel("L[0]"), "L", "heapq.heapify(L)"),
    "other file": ("from lib import W\n" + kernel(), "W", CALL),
    "procedure": (f"W = {ENV}\n" + PROCEDURE.format("", "W") + kernel("p(1)"), "p(1)", CALL),
    "imported procedure": ("from lib import p\n" + kernel("p(1)"), "p(1)", CALL),
    "default": (PROCEDURE.format(f", m={ENV}", "m") + kernel("p(1)"), "p(1)", CALL),
    "annotation": (f"T = {CALL}\n" + kernel("1", parameters=f"{OUT}, x: T"), "T", CALL),
    "dtypes": (f"T = [{CALL}]\n" + kernel("1", '@pto.vkernel(op="k", advanced=True, dtypes=T)'), "T", CALL),
    "options": (kernel("1", f"@pto.vkernel(**{CALL})"), CALL, CALL),
    "constraint": (
        kernel("1", f'@pto.vkernel(op="k", advanced=True, constraints=[lambda: {CALL}])'),
        f"[lambda: {CALL}]",
        CALL,
    ),
    "one arm": (f"W = {ENV}\n" + ARM, "W", CALL),
    "unknown decorator": ("from mine import kernel\n" + kernel("1", "@kernel"), "k", "kernel"),
    "misspelt package": (
        "import tilelang_dls as dsl\n" + kernel("1", '@dsl.vkernel(op="k")'),
        "k",
        'dsl.vkernel(op="k")',
    ),
    "unknown function": ('import mine\npto.vkernel(op="k")(mine.f)\n', "mine.f", "mine.f"),
    "uncalled factory": ("def make(W):\n" + kernel(indent="    "), "W", "make"),
    "unknown loop": (f"for W in {CALL}:\n" + kernel(indent="    "), "W", CALL),
    "script": ('if __name__ == "__main__":\n' + kernel("1", indent="    "), "pto.vkernel"),
    "inner function": ("def f():\n    def g():\n" + kernel("1", indent=" " * 8) + "f()\n", "pto.vkernel"),
    "imported factory": (f"from lib import make\nk = make({ENV})\n", f"k = make({ENV})", CALL),
    "patched factory": ("import lib\nlib.N = 2\nlib.make(1)\n", "lib.make(1)", "lib.N"),
    "patched module": ("import lib\nlib.N = 2\n" + kernel("lib.q(1)"), "lib", "lib.N"),
    "patched procedure": ("import lib\nfrom lib import q\nlib.N = 2\n" + kernel("q(1)"), "q", "lib.N"),
}
LIB = f"import os\nW = {ENV}\nN = 1\n" + PROCEDURE.format("", "W") + PROCEDURE.format("", "N").replace(" p(", " q(")


@pytest.mark.parametrize("name", UNCHECKED)
def test_the_warning_is_on_the_use_and_its_note_on_the_origin(name):
    code, *expected = UNCHECKED[name]
    (found,) = summary(workspace_of(HEAD + code, lib=LIB + "def make(n):\n" + kernel("n + N", indent="    ")))
    assert found[:3] == ("unchecked-kernel", *expected)


@pytest.mark.parametrize(
    "code",
    [
        f"W = {ENV}\n" + kernel("1"),
        f"T = (1, {ENV})\n" + kernel("T[0]"),
        f"W = {ENV}\n" + kernel("1 if pto.constexpr(True) else W"),
        f"if {CALL}:\n" + kernel("1", indent="    "),
        "if 1 > 2:\n" + kernel("1", indent="    "),
        "def make():\n" + kernel("1", indent="    "),
        "from mine import traced\n" + kernel("1", '@traced\n@pto.vkernel(op="k", advanced=True)\n@traced'),
        kernel("1", f'@pto.vkernel(op="k", advanced=True, priority={ENV})'),
        "import pytest\nT = [1]\n@pytest.mark.parametrize('n', T)\ndef test(n: int): print(T[n])\n" + kernel("T[0]"),
        f"for n in (1, 2):\n    globals()[f'k{{n}}'] = {CALL}\n" + kernel("1"),
    ],
)
def test_a_kernel_that_does_not_need_the_unknown_value_is_unaffected(code):
    assert summary(workspace_of(HEAD + code)) == []


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (f"W = {ENV}\n" + kernel() + "    pto.nothing()\n", "unknown-op"),
        ("W = 1 // 0\n" + kernel(), "evaluation"),
        ("W = (1 +\n\n\n" + kernel(), "syntax"),
        (kernel("1", '@dsl.vkernel(op="k")'), "undefined-name"),
        (kernel("1", "@pto.vkernel(...)"), "decorator-argument"),
    ],
)
def test_an_error_that_explains_it_is_not_followed_by_the_warning(code, error):
    assert [each[0] for each in summary(workspace_of(HEAD + code))] == [error]


def test_a_limit_or_an_error_that_is_not_shown_is_the_note():
    endless = "def f():\n    while True: pass\nW = f()\n"
    assert summary(workspace_of(HEAD + endless + kernel())) == [
        ("limit", "W = f()"),
        ("unchecked-kernel", "W", "W = f()"),
    ]
    for code in ("from lib import W\n", "W = 1 // 0  # vpto: ignore[evaluation]\n"):
        assert summary(workspace_of(HEAD + code + kernel(), lib="W = 1 // 0")) == [("unchecked-kernel", "W", "1 // 0")]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (f"W = {ENV}\n" + kernel(), "unchecked-kernel"),
        (f"W = {ENV}\nX = 1 // 0\n" + kernel().rstrip() + "  # vpto: ignore[unchecked-kernel]\n", "unchecked-kernel"),
        ("W = 1 // 0  # vpto: ignore[evaluation]\n" + kernel(), "evaluation"),
        (kernel().rstrip() + "  # vpto: ignore[undefined-name]\n", "undefined-name"),
    ],
)
def test_commands_give_the_reason_even_if_it_is_silenced(code, reason):
    workspace = workspace_of(HEAD + code)
    (found,) = workspace.kernels(PATH)
    assert [each.code for each in workspace.blocking_errors(found, found.active_compilation())] == [reason]


@pytest.fixture
def silenced(tmp_path):
    """The path of a file in a project whose settings silence every reason."""
    severity = '{ unchecked-kernel = "off", ptodsl-file = "off", evaluation = "off" }'
    (tmp_path / "pyproject.toml").write_text(f"[tool.vpto-lsp]\nseverity = {severity}\n")
    (tmp_path / "lib.py").write_text(f"{HEAD}W = 1 // 0\n" + PROCEDURE.format("", "W"))
    return tmp_path / "rows.py"


@pytest.mark.parametrize("command", ["ir", "run", "build"])
@pytest.mark.parametrize(
    ("code", "words"),
    [
        (UNCHECKED["call"][0], "`W` is unknown"),
        ("W = 1 // 0\n" + kernel(), "ZeroDivisionError"),
        (UNCHECKED["unknown decorator"][0], "its decorator is unknown"),
        (UNCHECKED["uncalled factory"][0], "`k` is not defined when the file is imported"),
        ("import ptodsl\n", "this file uses PTODSL"),
    ],
)
def test_each_command_prints_a_silenced_reason(command, code, words, silenced, capsys):
    silenced.write_text(HEAD + code)
    assert main(["check", "--strict", str(silenced)]) == 0
    assert main([command, str(silenced)]) == 1
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("command", ["ir", "run"])
def test_a_command_warns_when_it_guesses_the_types(command, silenced, capsys):
    silenced.write_text(HEAD + UNCHECKED["dtypes"][0])
    assert main([command, str(silenced)]) == 0
    assert "its `dtypes` option is unknown" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("call", "line 6: `k` is not checked, because `W` is unknown"),
        ("unknown decorator", "line 5: `k` is not checked, because its decorator is unknown"),
        ("script", "line 4: `k` is not checked, because evaluating the file does not apply"),
        ("imported procedure", "line 3 of lib.py: this raises ZeroDivisionError"),
    ],
)
def test_the_preview_gives_a_silenced_reason(name, reason, silenced):
    ide, path = Ide(), str(silenced)
    ide.open(path, (HEAD + UNCHECKED[name][0]).split("\n"))
    assert ide.diagnostics(path) == []
    found = queries.preview(ide, Cursor(path, Position(5, 10)), "authoring", None, False)
    assert (found.kernel.name, found.text, found.stale_reason[: len(reason)]) == ("k", "", reason)
    assert queries.preview(ide, Cursor(path, Position(0, 0)), "authoring", None, False) is None


@pytest.mark.parametrize(
    "code",
    [
        f"W = {ENV}  # vpto: constant W = 77\n",
        f"# vpto: constant V = '7'\nV = {CALL}\nW = int(V) * 11\n",
        "try:\n    import npu\n    W = 1\nexcept ImportError:\n    W = 2  # vpto: constant W = 77\n",
        "from helpres import *  # vpto: constant W = 77\n",
        "from lib import W  # vpto: constant W = 77\n",
        f"T = [1, {ENV}]  # vpto: constant T = (1, 77)  # measured\nW = T[1]\n",
    ],
)
def test_a_comment_supplies_the_value(code):
    workspace = workspace_of(HEAD + code + kernel(), lib=LIB)
    assert summary(workspace) == []
    assert "constant 77 " in stored(workspace)


def test_following_the_advice_removes_the_warning_and_each_edit_takes_effect():
    workspace = workspace_of(HEAD + "from lib import p\n" + kernel("p(0)"), lib=LIB)
    (warning,) = workspace.diagnostics(PATH)
    assert "`# vpto: constant W = VALUE` in lib.py" in warning.message
    assert with_source(warning, workspace)
    for value in (77, 78):
        workspace.edit(f"{FOLDER}/lib.py", f"import tilelang_dsl as pto\n{LIB}# vpto: constant W = {value}\n")
        assert summary(workspace) == []
        assert f"constant {value} " in stored(workspace)
    workspace.edit(f"{FOLDER}/lib.py", f"import tilelang_dsl as pto\n{LIB}")
    assert workspace.diagnostics(PATH) == [warning]


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("constant W", "write a global's name and its value"),
        ("constant a.W = 1", "write a global's name and its value"),
        ("constant W = os.sep", "must be a literal"),
        ("constant W = {1}", "must be a literal"),
        ("constant W = (", "must be a literal"),
        ("constant pto = 1", "`pto` is known without it"),
        ("constant V = 1", "`V` is not a global"),
        ("constant W = 1\n# vpto: constant W = 2", "already supplied"),
        ("constnat W = 1", "did you mean `constant`"),
    ],
)
def test_a_comment_that_supplies_nothing_says_why(comment, words):
    (found,) = workspace_of(f"{HEAD}W = {ENV}\n# vpto: {comment}\n").diagnostics(PATH)
    assert (found.code, words in found.message) == ("ineffective-comment", True)


def test_a_directive_in_a_string_supplies_nothing():
    code = f'"""\n# vpto: constant W = 1\n"""\nW = {ENV}\n' + kernel()
    assert [each[0] for each in summary(workspace_of(HEAD + code))] == ["unchecked-kernel"]


def test_the_setting_supplies_the_value_but_never_overrides_a_known_one(tmp_path):
    path, project, workspace = tmp_path / "rows.py", tmp_path / "pyproject.toml", Workspace()
    path.write_text(f"{HEAD}W = {ENV}\nN = 70\nT = W + N\n" + kernel("T"))

    def configure(table):
        project.write_text(f"[tool.vpto-lsp]\nconstants = {table}\n")
        workspace.files_changed([str(project)])
        return workspace.settings(str(path)).errors

    for table, total in (("{ W = 7, N = 0 }", 77), ('{ W = 7, "rows.W" = 8, "other.W" = 9 }', 78)):
        assert configure(table) == ()
        assert f"constant {total} " in stored(workspace, str(path))
    for table, words in (
        ("3", "expected a table"),
        ('{ "a b" = 1 }', "expected a name"),
        ("{ W = 2020-01-01 }", "a number"),
    ):
        assert words in configure(table)[0]
        assert [each[0] for each in summary(workspace, str(path))] == ["unchecked-kernel"]


@pytest.mark.parametrize(
    "table",
    [
        "[" + ", ".join(f"{-n}" for n in range(65536)) + "]",
        "[-(row * 256 + column) for row in range(256) for column in range(256)]",
    ],
    ids=["literal", "comprehension"],
)
def test_a_table_of_65536_constants_exceeds_no_limit(table):
    workspace = workspace_of(f"{HEAD}T = {table}\n" + kernel("T[65535]"))
    assert summary(workspace) == []
    assert "constant -65535 " in stored(workspace)

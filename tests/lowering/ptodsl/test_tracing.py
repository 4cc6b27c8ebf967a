"""How a file is run, which kernels it has, and where its ops and errors come from, against the stand-in for ptodsl."""

import os
import pickle
import shutil
import subprocess
import textwrap

import pytest

from fake_ptodsl import FakePtodsl
from trace_markers import assert_marked, diagnostics_of, origins_of, text_at
from vpto_lowering.ptodsl.tracing.tracer import Tracer

IMPORT = "from ptodsl import pto\n"


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    with Tracer(FakePtodsl(tmp_path_factory.mktemp("tools")).python) as tracer:
        yield tracer


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(IMPORT + textwrap.dedent(text), encoding="utf-8")
        return str(tmp_path / name)

    return write


@pytest.fixture
def trace(tracer, write):
    return lambda text, name="main.py", **options: tracer.trace(write(name, text), **options)


def test_an_op_has_its_range_and_its_calls_through_other_files(trace, write):
    helper = write("helper.py", 'def emit():\n    é = "é"; pto.op("inner")\n')
    traced = trace("""
        from helper import emit
        @pto.jit(name="entry", target="a3", mode="explicit")
        def kernel(flag: pto.i1, *, N: pto.const_expr = 2):
            with pto.region(f"scf.if {flag}"):
                [emit() for _ in range(1)]
    """)
    [kernel] = traced.kernels
    assert origins_of(traced, "inner") == [['pto.op("inner")', "emit()"]]
    assert origins_of(traced, "scf.if")[0][0].endswith('pto.region(f"scf.if {flag}")')
    assert origins_of(traced, "func.func") == [[]]
    assert (kernel.name, kernel.symbol, kernel.parameters, kernel.constants) == ("kernel", "entry", ("flag",), {"N": 2})
    assert (kernel.target, kernel.backend, kernel.mode, kernel.insert_sync) == ("a3", "vpto", "explicit", False)
    assert (kernel.span.line, kernel.span.end_line, text_at(traced, kernel.name_span)) == (4, 7, "kernel")
    assert set(traced.texts) == {traced.path, helper}
    assert pickle.loads(pickle.dumps(traced)) == traced


def test_a_table_with_shared_rows_is_searched_once_for_kernels(trace):
    traced = trace("""
        TABLE = [[[0] * 1000] * 1000] * 1000
        KERNELS = {"all": [pto.jit()(lambda: None) for _ in range(2)]}
    """)
    assert [kernel.name for kernel in traced.kernels] == ["KERNELS[all][0]", "KERNELS[all][1]"]


def test_a_string_stays_a_string_for_a_constant_without_a_default(trace):
    text = """
        pto.Layout = type("Layout", (), {})
        @pto.jit()
        def kernel(*, NAME: pto.const_expr):
            print(repr(NAME))
    """
    assert trace(text, instances=lambda *_: [{"NAME": "Layout"}]).output == "'Layout'\n"


def test_python_3_10_gives_statements(tmp_path, write):
    python = shutil.which("python3.10")
    if not python or subprocess.run([python, "-c", ""], capture_output=True, check=False).returncode:
        pytest.skip("needs python3.10 on PATH")
    text = '@pto.jit()\ndef good():\n    x = pto.op("one")\n@pto.jit()\ndef bad(x): pass\n'
    with Tracer(FakePtodsl(tmp_path, python).python) as tracer:
        traced = tracer.trace(write("main.py", text))
    assert origins_of(traced, "one") == [['x = pto.op("one")']]
    assert [text_at(traced, each.span) for each in traced.diagnostics] == ["x"]


@pytest.mark.parametrize(
    ("prefix", "encoding", "newline"),
    [("\ufeff#", "utf-8", "\r\n"), ("# coding: gbk", "gbk", "\n"), ("#\f", "utf-8", "\r")],
)
def test_encodings_and_line_ends(tracer, tmp_path, prefix, encoding, newline):
    def save(name, *lines):
        (tmp_path / name).write_bytes(newline.join([prefix, IMPORT[:-1], *lines]).encode(encoding))

    save("helper.py", "def emit():", '    "核"; pto.op("one")')
    save("main.py", "import helper", "@pto.jit()", "def kernel():", '    "核"; helper.emit()')
    assert origins_of(tracer.trace(str(tmp_path / "main.py")), "one") == [['pto.op("one")', "helper.emit()"]]


def test_a_file_that_cannot_be_read_is_a_diagnostic(tracer, tmp_path):
    (tmp_path / "latin.py").write_bytes(b"\n\n'\xe9'")
    for name, line in (("latin.py", 3), ("absent.py", 1)):
        [diagnostic] = tracer.trace(str(tmp_path / name)).diagnostics
        assert (diagnostic.code, diagnostic.span.line) == ("unreadable", line)


def test_the_given_text_replaces_the_file_even_for_inspect(tracer, write):
    text = IMPORT + "import inspect\ndef f():\n    return 'new'\nprint(inspect.getsource(f), end='')\n"
    for path in (write("main.py", "def f():\n    return 'old'\n"), write("other.py", "") + ".unsaved.py"):
        assert tracer.trace(path, text).output == "def f():\n    return 'new'\n"


def test_a_helper_is_never_stale_and_leaves_no_bytecode(trace, write, tmp_path):
    for value in "12":
        os.utime(write("helper.py", f"N = {value}"), (1, 1))
        assert trace("import helper\nprint(helper.N)").output == f"{value}\n"
    assert list(tmp_path.rglob("__pycache__")) == []


def test_a_symbolic_link_keeps_its_path_and_finds_its_targets_neighbours(tracer, write, tmp_path):
    write("real/helper.py", "")
    (link := tmp_path / "link.py").symlink_to(write("real/main.py", "import helper\n1 / 0\n"))
    [diagnostic] = tracer.trace(str(link)).diagnostics
    assert diagnostic.span[:2] == (str(link), 3)


@pytest.mark.parametrize("name", ["main.py", "__main__.py", "json.py", "a.b-c.py"])
def test_the_file_is_an_ordinary_module_but_never_main(trace, tracer, write, name):
    text = """\
        "Its docstring."
        from __future__ import annotations
        import dataclasses, json, pickle
        "Not its docstring."
        @dataclasses.dataclass
        class Shape:
            rows: NotDefined
        print(__doc__, pickle.loads(pickle.dumps(Shape(json.loads("1")))))
        if __name__ == "__main__":
            raise SystemExit
    """
    traced = tracer.trace(write(name, ""), textwrap.dedent(text))
    assert (traced.output, traced.diagnostics) == ("Its docstring. Shape(rows=1)\n", ())


def test_relative_imports_work_in_a_package_that_imports_the_file(trace, write):
    write("lib/__init__.py", "from .ops.main import kernel")
    write("lib/sizes.py", "N = 4")
    text = """
        from ..sizes import N
        import lib.sizes
        @pto.jit()
        def kernel():
            pto.op(f"size {N} {lib.sizes.N}")
    """
    [kernel] = trace(text, "lib/ops/main.py").kernels
    assert "size 4 4" in kernel.ir.text
    broken = trace(text + "    1 / 0  # ptodsl-exception: 1 / 0\n", "lib/ops/main.py")
    assert_marked(broken)
    assert [each.ir for each in broken.kernels] == [kernel.ir]


def test_a_script_does_not_run_the_package_around_it(trace, write, tmp_path):
    write("lib/__init__.py", "import a_device_runtime")
    write("extra/sizes.py", "")
    assert trace("import sizes", "lib/main.py", import_roots=[str(tmp_path / "extra")]).diagnostics == ()


def test_kernels_are_found_wherever_the_file_keeps_them(trace, write):
    write("library.py", "def make():\n    @pto.jit()\n    def made(): pass\n    return made\nimported = make()\n")
    traced = trace("""
        import library
        from library import imported
        def make(name=None):
            @pto.jit(name)
            def inner(): pass
            return inner
        first = alias = make()
        TABLE = {"f16": make(), "f32": [make()], "named": make("unique")}
        class Holder:
            @staticmethod
            @pto.jit()
            def inner(): pass
        make(), make()
        for size in (1, 2):
            each = TABLE[size] = make()
        borrowed = library.make()
        @pto.jit(entry=False)
        def module(): pass
        def never_called():
            @pto.jit()
            def hidden(): pass  # ptodsl-not-traced: hidden
    """)
    names = ["first", "TABLE[f16]", "TABLE[f32][0]", "unique", "Holder.inner", "inner", "inner#2"]
    names += ["TABLE[1]", "TABLE[2]", "borrowed"]
    assert [kernel.name for kernel in traced.kernels if kernel.ir] == names
    assert text_at(traced, traced.kernels[-1].span) == "borrowed = library.make()"
    assert_marked(traced)


def test_instances_and_only(trace):
    text = """
        import enum
        Mode = enum.Enum("Mode", "FAST EXACT")
        @pto.jit()
        def sized(*, ROWS: pto.const_expr, SHAPE: pto.const_expr = (1,), MODE: pto.const_expr = Mode.FAST):
            pto.op(f"<{ROWS} {SHAPE} {MODE}>")
        @pto.jit()
        def other():
            1 / 0
    """
    stated = [{"ROWS": 2, "SHAPE": [3, 4], "MODE": "EXACT"}, {}, {"ROWS": 1, "ROW": 2}]
    given, missing, unknown, other = trace(text, instances=lambda name, span: stated, only="sized").kernels
    assert ("<2 (3, 4) Mode.EXACT>" in given.ir.text, given.stated) == (True, stated[0])
    assert [(each.severity, "give `ROWS` a default" in each.message) for each in missing.diagnostics] == [
        ("warning", True)
    ]
    [error] = unknown.diagnostics
    assert (error.severity, error.found, error.expected) == ("error", ("ROW",), ("ROWS", "SHAPE", "MODE"))
    assert (missing.ir, unknown.ir, other.ir, other.diagnostics) == (None, None, None, ())


def test_one_mistake_is_one_error_and_hides_nothing_else(trace):
    traced = trace("""
        import absent  # ptodsl-exception: import absent
        SIZE = absent.SIZE
        TABLE = {}
        TABLE["a"] = 1 / 0  # ptodsl-exception: 1 / 0
        ENTRY = TABLE["a"]
        def helper(:  # syntax: (
            pass
        return  # syntax: return
        @pto.jit()
        def untyped(a: pto.i32, b): pass  # ptodsl-exception: b
        @pto.jit(targte="a5")  # ptodsl-exception: targte="a5"
        def misspelt(): pass
        @pto.jit()
        def dependent():  # ptodsl-not-traced: dependent
            helper(SIZE)
        @pto.jit()
        def typo():
            pto.regoin("")  # ptodsl-exception: regoin
        @pto.jit()
        def rejected():
            for _ in range(2):
                pto.op("invalid 1")  # ptodsl-verifier: pto.op("invalid 1")
            pto.op("invalid 2")  # ptodsl-verifier: pto.op("invalid 2")
        rejected.compile()
        @pto.jit()
        def good(): pass
    """)
    assert_marked(traced)
    assert [kernel.name for kernel in traced.kernels if kernel.ir] == ["good"]
    [typo] = traced.kernels[1].diagnostics
    assert typo.message == "`pto` has no attribute `regoin`; did you mean `region`?"
    assert [edit.text for fix in typo.fixes for edit in fix.edits] == ["region"]


@pytest.mark.parametrize(("text", "code"), [("\n1 / 0", "ptodsl-exception"), ("\nx = = 1", "syntax")])
def test_an_error_in_an_imported_module_is_there_and_names_the_import(trace, write, text, code):
    helper = write("helper.py", text)
    traced = trace("from helper import *\nprint(x)")
    [error] = diagnostics_of(traced)
    assert (error.code, error.span[:2]) == (code, (helper, 3))
    assert [text_at(traced, each.span) for each in error.related] == ["from helper import *"]

import math

import pytest

from sources import IMPORT, Sources, procedure
from vpto_frontend.definitions.model import UNKNOWN
from vpto_frontend.evaluation import Project
from vpto_frontend.syntax import Files

TREE = {
    "near": "N = 1\n_hidden = 2",
    "pkg/__init__": "from .inner import N\nfrom . import other",
    "pkg/inner": "from pkg.other import M\nfrom . import other\nN = M + other.M",
    "pkg/other": "M = 1",
    "pkg/sub/__init__": "",
    "pkg/sub/deep": "from ..other import M\nfrom near import N",
    "bare/leaf": "N = 3",
    "root/far": "N = 4",
}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from near import N as R", 1),
        ("import near\nR = near._hidden", 2),
        ("from near import *\nR = N", 1),
        ("from pkg import N as R", 2),
        ("from pkg import other\nR = other.M", 1),
        ("import pkg.sub.deep\nimport pkg.inner\nR = pkg.sub.deep.M + pkg.sub.deep.N + pkg.inner.N", 4),
        ("import bare.leaf as leaf\nR = leaf.N", 3),
        ("from bare import leaf\nR = leaf.N", 3),
        ("from .near import N as R", 1),
        ("from far import N as R", 4),
        ("def f():\n    from near import N\n    return N\nR = f()", 1),
        ("from numpy import pi as R", UNKNOWN),
    ],
)
def test_siblings_packages_and_roots(code, expected):
    sources = Sources(code, roots=["/p/root"], **TREE)
    assert sources.module().lookup("R") == expected
    assert [sources.diagnostics(name) for name in ("main", *TREE)] == [[]] * (len(TREE) + 1)


def test_a_file_that_shadows_a_standard_module_has_the_names_of_both():
    sources = Sources(
        "import math\nfrom math import soft, erfc\nR = math.pi, erfc",
        math=IMPORT + "import math\nHALF = math.e / 2\n" + procedure("soft"),
    )
    module = sources.module()
    assert (module.lookup("R"), sources.diagnostics(), sources.diagnostics("math")) == ((math.pi, UNKNOWN), [], [])
    assert module.lookup("soft") is sources.module("math").declarations[0].definition


def test_a_missing_name_is_an_error_unless_the_other_file_is_broken():
    sources = Sources("from lib import lanse", lib="lanes = 1")
    assert sources.diagnostics() == [("unknown-name", "lanse")]
    sources.write("lib", "lanes = 1\ndef (")
    assert sources.diagnostics() == []


def test_creating_or_deleting_an_imported_file_is_noticed():
    sources = Sources("from lib import N")
    assert sources.module().lookup("N") is UNKNOWN
    assert sources.project.importers("/p/lib.py") == {"/p/main.py"}
    sources.write("lib", "N = 1")
    assert sources.module().lookup("N") == 1
    sources.texts.pop("/p/lib.py")
    assert sources.module().lookup("N") is UNKNOWN


def test_a_cycle_is_reported_whichever_file_is_opened_first():
    files = {"a": "from b import B\nA = 1", "b": "from a import A\nB = 2"}
    for order in (["main", "a", "b"], ["b", "a", "main"]):
        sources = Sources("from a import A", **files)
        assert {name: sources.diagnostics(name) for name in order} == {
            "main": [],
            "a": [("limit", "B")],
            "b": [("limit", "A")],
        }
        assert sources.module().lookup("A") == 1


def test_an_importer_cannot_mutate_another_module():
    sources = Sources("from lib import TABLE\nTABLE.append(2)", lib="TABLE = [1]")
    assert (sources.module().lookup("TABLE"), sources.module("lib").lookup("TABLE")) == (UNKNOWN, [1])


def test_a_binding_is_followed_to_its_file():
    sources = Sources("from middle import q as r", middle="from lib import p as q", lib=IMPORT + procedure("p"))
    span = sources.module().binding("r")
    assert (sources.project.locate(span)[0], sources.text_at(span)) == ("/p/lib.py", "p")
    assert sources.project.importers("/p/lib.py") == {"/p/main.py", "/p/middle.py"}


def test_buffers_override_the_disk_and_an_undecodable_file_affects_no_other(tmp_path):
    (tmp_path / "main.py").write_text("from lib import N")
    (tmp_path / "lib.py").write_bytes(b"N = 1 # \xff")
    project = Project(files := Files())
    main, lib = str(tmp_path / "main.py"), str(tmp_path / "lib.py")
    assert (project.module(main).lookup("N"), project.module(main).diagnostics) == (UNKNOWN, ())
    assert [diagnostic.code for diagnostic in project.module(lib).diagnostics] == ["unreadable"]
    files.buffers[lib] = "N = 2"
    assert project.module(main).lookup("N") == 2

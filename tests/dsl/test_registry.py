import sys

import pytest

import tilelang_dsl as pto
from tilelang_dsl._backends import BACKENDS

PLUG_IN = """
import tilelang_dsl as pto

class Names(pto.LoweringBackend):
    def name(self):
        return "names"

    def lower(self, kernel):
        return pto.LoweringResult(text=kernel.definition.name)
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "outside_backend.py").write_text(PLUG_IN)
    metadata = tmp_path / "outside_backend-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: outside-backend\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[vpto_lsp.backends]\nnames = outside_backend:Names\ntext = outside_backend:Names\n"
        "absent = outside_backend:Absent\nwrong = builtins:object\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(BACKENDS, "_loaded", {})
    yield
    sys.modules.pop("outside_backend", None)


@pto.vkernel(op="empty")
def empty(n: pto.i32):
    return


@pytest.mark.usefixtures("installed")
def test_another_package_adds_a_backend_and_replaces_none():
    assert BACKENDS.names() == ["text", "pybind", "absent", "names", "wrong"]
    assert "outside_backend" not in sys.modules
    assert empty.mlir_text(backend="names") == "empty"
    assert "func.func @empty" in empty.mlir_text()


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("name", "words"),
    [("other", "known: text, pybind"), ("absent", "cannot be loaded"), ("wrong", "is not a LoweringBackend")],
)
def test_what_cannot_be_used_says_why(name, words):
    with pytest.raises(ValueError, match=words):
        pto.get_backend(name)

import importlib.util
import itertools
import textwrap

import pytest


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel file. The import of `pto` is its first line, so the text's own lines count from 2."""
    numbers = itertools.count()
    monkeypatch.syspath_prepend(tmp_path)

    def load(text, *, head="import tilelang_dsl as pto", encoding="utf-8", newline="\n"):
        path = tmp_path / f"kernels_{next(numbers)}.py"
        path.write_text(head + textwrap.dedent(text), encoding=encoding, newline=newline)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load

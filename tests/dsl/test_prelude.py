"""What the front end knows about the `tilelang_dsl` package without importing it."""

import pkgutil

import pytest

import tilelang_dsl
from sources import IMPORT, Sources, kernel
from vpto_frontend.analysis import analyse
from vpto_frontend.definitions import UNKNOWN, Instance

SUBMODULES = [module.name for module in pkgutil.iter_modules(tilelang_dsl.__path__) if not module.name.startswith("_")]


@pytest.mark.parametrize("name", SUBMODULES)
@pytest.mark.parametrize(
    "code",
    [
        "from tilelang_dsl import {0}\nR = {0}.X",
        "from tilelang_dsl import {0} as module\nR = module.X",
        "import tilelang_dsl.{0}\nR = tilelang_dsl.{0}.X",
        "from tilelang_dsl.{0} import X as R",
    ],
)
def test_a_submodule_is_unknown_and_not_missing(code, name):
    sources = Sources(code.format(name))
    assert sources.diagnostics() == []
    assert sources.module().lookup("R") is UNKNOWN


def test_a_misspelt_submodule_is_still_reported():
    assert Sources("from tilelang_dsl import tragets").diagnostics() == [("unknown-name", "tragets")]


def test_a_kernel_cannot_call_a_submodule():
    definition = Sources(IMPORT + kernel("k", "pto.targets(x)")).kernels()["k"]
    assert [error.code for error in analyse(definition, Instance()).errors] == ["unknown-op"]

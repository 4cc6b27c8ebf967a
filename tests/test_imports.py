"""The import rules of docs/architecture.md. Every import counts: local ones, and those for type checking too."""

import ast
import graphlib
import importlib
import re
from functools import cache
from pathlib import Path

import pytest

import vpto_frontend

ROOT = Path(__file__).parents[1]
# Each package's folder, and the other packages of ours that it may import.
PACKAGES = {
    "vpto_frontend": ("dsl", set()),
    "tilelang_dsl": ("dsl", {"vpto_frontend"}),
    "vpto_native": ("native/python", set()),
    "vpto_lowering": ("lowering", {"vpto_frontend", "vpto_native"}),
    "vpto_lsp": ("server", {"vpto_frontend", "tilelang_dsl", "vpto_native", "vpto_lowering"}),
}
# A part of a package may import only the parts before it. The front end's docstring lists its own.
LAYERS = {
    "vpto_frontend": re.findall(r"^    (\w+)  ", vpto_frontend.__doc__, re.MULTILINE),
    "vpto_lowering": [
        "diagnostics",
        "authoring",
        "backends",
        "targets",
        "profiler",
        "simulator",
        "debugger",
        "ptodsl",
        "sim_target",
    ],
    "vpto_lsp": ["ipc", "workspace", "index", "ide", "worker", "lsp", "dap", "cli", "__main__"],
}
# Libraries that only one part may import.
CONFINED = {
    "pygls": "vpto_lsp.lsp",
    "lsprotocol": "vpto_lsp.lsp",
    "numpy": ("vpto_lowering.profiler", "vpto_lowering.simulator", "vpto_lowering.debugger"),
    "ml_dtypes": "vpto_lowering.simulator",
}


@cache
def modules_of(package):
    folder = ROOT / PACKAGES[package][0]
    return {
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): path
        for path in sorted((folder / package).rglob("*.py"))
    }


@cache
def imports_of(package):
    """Pairs of a module and the full name of something that it imports."""
    pairs = []
    for module, path in modules_of(package).items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                pairs += [(module, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                pairs += [(module, f"{base}.{alias.name}") for alias in node.names]
    return pairs


def prefix(name, depth):
    return ".".join(name.split(".")[:depth])


def interface_of(part):
    module = importlib.import_module(part)
    is_package = hasattr(module, "__path__")
    return module.__all__ if is_package else [name for name in vars(module) if not name.startswith("_")]


def imports_from_other_packages(package):
    return [(module, name) for module, name in imports_of(package) if prefix(name, 1) in PACKAGES.keys() - {package}]


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_below_it(package):
    imported = {prefix(name, 1) for _, name in imports_from_other_packages(package)}
    assert imported == PACKAGES[package][1]


@pytest.mark.parametrize("package", PACKAGES)
def test_no_package_imports_a_private_name_of_another(package):
    assert [pair for pair in imports_from_other_packages(package) if re.search(r"\._(?!_)", pair[1])] == []


@pytest.mark.parametrize("package", sorted(PACKAGES.keys() - {"vpto_native"}))
def test_the_front_end_is_imported_only_through_its_interface(package):
    parts = [f"vpto_frontend.{part}" for part in LAYERS["vpto_frontend"]]
    interface = {*parts, *(f"{part}.{name}" for part in parts for name in interface_of(part))}
    crossing = [
        (module, name)
        for module, name in imports_of(package)
        if prefix(name, 1) == "vpto_frontend" and prefix(name, 2) != prefix(module, 2)
    ]
    assert crossing
    assert [(module, name) for module, name in crossing if name not in interface] == []


@pytest.mark.parametrize("package", LAYERS)
def test_a_part_imports_only_earlier_parts(package):
    order = {f"{package}.{part}": index for index, part in enumerate(LAYERS[package])}
    assert {prefix(module, 2) for module in modules_of(package)} == {package, *order}
    inner = [(module, name) for module, name in imports_of(package) if prefix(name, 2) in order]
    assert [(module, name) for module, name in inner if order[prefix(name, 2)] > order[prefix(module, 2)]] == []


@pytest.mark.parametrize("depth", [2, 3, 4, None], ids=["parts", "their parts", "theirs", "modules"])
@pytest.mark.parametrize("package", PACKAGES)
def test_there_are_no_import_cycles(package, depth):
    modules, graph = modules_of(package), graphlib.TopologicalSorter()
    for module, name in imports_of(package):
        importer, imported = prefix(module, depth), prefix(name if name in modules else name.rpartition(".")[0], depth)
        if imported in modules and imported != importer:
            graph.add(importer, imported)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


@pytest.mark.parametrize("package", PACKAGES)
def test_heavy_libraries_stay_in_their_part(package):
    pairs = [(module, prefix(name, 1)) for module, name in imports_of(package)]
    assert [(module, name) for module, name in pairs if not module.startswith(CONFINED.get(name, ""))] == []

"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "tilelang_dsl": ("dsl", set()),
    "vpto_native": ("native/python", set()),
    "vpto_lowering": ("lowering", {"tilelang_dsl", "vpto_native"}),
    "vpto_lsp": ("server", {"tilelang_dsl", "vpto_native", "vpto_lowering"}),
}
# A part may import those of its own layer, and of the layers before it.
LAYERS = {
    "tilelang_dsl": [
        "_language _diagnostics _limits _exports targets",
        "_syntax",
        "_declarations _semantic _ops",
        "_analysis _evaluation _stubs",
        "_library _registry",
        "_expansion",
    ],
    "vpto_lowering": ["authoring", "backends parser simulator", "targets"],
    "vpto_lsp": ["workspace", "ide", "worker", "lsp", "cli"],
}
# Libraries that only one part may import.
CONFINED = {
    "pygls": "vpto_lsp.lsp",
    "lsprotocol": "vpto_lsp.lsp",
    "numpy": "vpto_lowering.simulator",
    "ml_dtypes": "vpto_lowering.simulator",
}


def imports_of(package, nodes_of=ast.walk):
    """Each module of the package with each name that it imports, by default anywhere in its text."""
    folder = ROOT / PACKAGES[package][0]
    for path in sorted((folder / package).rglob("*.py")):
        module = ".".join(path.relative_to(folder).with_suffix("").parts)
        for node in nodes_of(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def layer_of(name):
    package, part, *_ = [*name.split("."), ""]
    return next((at for at, layer in enumerate(LAYERS[package]) if part in layer.split()), None)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_below_it(package):
    forbidden = PACKAGES.keys() - PACKAGES[package][1] - {package}
    assert [pair for pair in imports_of(package) if pair[1].partition(".")[0] in forbidden] == []


@pytest.mark.parametrize("package", LAYERS)
def test_a_part_imports_no_later_layer(package):
    inner = [(module, name) for module, name in imports_of(package) if name.startswith(package + ".")]
    layered = [pair for pair in inner if None not in map(layer_of, pair)]
    assert layered
    assert [(module, name) for module, name in layered if layer_of(name) > layer_of(module)] == []


@pytest.mark.parametrize("package", LAYERS)
def test_no_modules_import_each_other_as_they_load(package):
    pairs = [(module.removesuffix(".__init__"), name) for module, name in imports_of(package, ast.iter_child_nodes)]
    needs = {module: set() for module, _ in pairs}
    for module, name in pairs:
        needs[module].add(name if name in needs else name.rpartition(".")[0])
    assert set(graphlib.TopologicalSorter(needs).static_order()) >= needs.keys()


@pytest.mark.parametrize("package", PACKAGES)
def test_heavy_libraries_stay_in_their_part(package):
    pairs = [(module, name.partition(".")[0]) for module, name in imports_of(package)]
    assert [(module, name) for module, name in pairs if not module.startswith(CONFINED.get(name, ""))] == []

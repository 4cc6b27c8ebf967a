"""Kernels from source text, lowered by both backends. With `$PTOAS`, the real ptoas must accept the IR too."""

import tempfile
import textwrap
from pathlib import Path

import tilelang_dsl as pto
from fake_ptoas import REAL_PTOAS, REAL_PTOAS_060
from real_ptoas import parse_errors
from vpto_frontend.analysis import analyse
from vpto_frontend.definitions.model import Instance
from vpto_frontend.evaluation import Project
from vpto_frontend.syntax import Files

PATH = "/nowhere/kernel.py"
HEAD = "import tilelang_dsl as pto\nGM, UB = pto.MemorySpace.GM, pto.MemorySpace.UB\n"


def kernel_text(body, parameters="", decorator="vkernel", before=""):
    head = f'@pto.{decorator}(op="test"{", advanced=True" * (decorator == "vkernel")})\ndef kernel({parameters}):\n'
    return (
        HEAD + textwrap.dedent(before) + "\n" + head + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
    )


def analysed(text, dtypes=(), **tiles):
    """The last kernel of the text. A tile is given by its shape in UB, or by a `TileSpecialization`."""
    files = Files()
    files.buffers[PATH] = text
    module = Project(files).module(PATH)
    assert not module.diagnostics
    tiles = {
        name: pto.TileSpecialization(tile, pto.MemorySpace.UB) if isinstance(tile, tuple) else tile
        for name, tile in tiles.items()
    }
    return analyse(module.declarations[-1].definition, Instance("test", tuple(dtypes), tiles, {}))


def lower(kernel, version="0.49"):
    """The text backend's IR, once both backends agree on it, it verifies, and what MLIR prints of it parses again."""
    __tracebackhide__ = True
    assert not kernel.errors
    assert kernel.complete
    compared = pto.compare_backends(kernel)
    assert compared.matches, "\n".join(compared.differences)
    pto.LoweringResult(text=compared.pybind_output).as_module()
    ptoas = REAL_PTOAS_060 if version == "0.60" else REAL_PTOAS
    for text in (compared.text_output, compared.pybind_output) if ptoas else ():
        with tempfile.TemporaryDirectory() as folder:
            assert parse_errors(text, Path(folder), version) is None
    return compared.text_output

"""Kernels from source text, lowered by both backends. With `$PTOAS`, the real ptoas must accept the IR too."""

import subprocess
import textwrap

import tilelang_dsl as pto
from ptoas_stand_in import REAL_PTOAS
from tilelang_dsl._analysis import analyse
from tilelang_dsl._declarations.model import Instance
from tilelang_dsl._evaluation import Project
from tilelang_dsl._syntax import Files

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
    return analyse(module.kernels[-1].definition, Instance("test", tuple(dtypes), tiles, {}))


def lower(kernel):
    """The text backend's IR, once both backends agree on it, it verifies, and what MLIR prints of it parses again."""
    __tracebackhide__ = True
    assert not kernel.errors
    assert kernel.complete
    compared = pto.compare_backends(kernel)
    assert compared.matches, "\n".join(compared.differences)
    pto.LoweringResult(text=compared.pybind_output).as_module()
    for text in (compared.text_output, compared.pybind_output) if REAL_PTOAS else ():
        _verify_with_ptoas(text)
    return compared.text_output


def _verify_with_ptoas(text):
    # It has no mode that only verifies, but it starts no pass on IR that fails to.
    command = [REAL_PTOAS, "--pto-arch=a5", "--pto-backend=vpto", "--emit-vpto", "--mlir-print-ir-before-all", "-"]
    command += ["--pto-level=level3"] * ("alloc_tile addr" in text)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdin.write(text)
        run.stdin.close()
        first = run.stderr.readline()
        run.kill()
    assert "IR Dump Before" in first, first

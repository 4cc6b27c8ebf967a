"""`vpto-lsp ir`: the VPTO of kernels, verified, without running the file."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING, get_args

from vpto_lsp.cli import InputError, kernel_options
from vpto_lsp.workspace.values import Stage

if TYPE_CHECKING:
    from vpto_lsp.workspace.compilation import Compilation

_SEPARATOR = "// -----\n"


def configure(parser: argparse.ArgumentParser) -> None:
    kernel_options.configure(parser)
    parser.add_argument("--stage", choices=get_args(Stage), default="authoring", help="default: %(default)s")
    parser.add_argument("--backend", choices=("text", "pybind"), default="pybind", help="default: %(default)s")
    parser.add_argument("--generic", action="store_true", help="print MLIR's generic form")


def run(options: argparse.Namespace) -> int:
    workspace, kernels = kernel_options.select_kernels(options.file, options)
    compilations = []
    for kernel in kernels:
        with suppress(InputError):  # Its errors have been printed, and the other kernels may still have IR.
            compilations.append(kernel_options.compile_kernel(workspace, kernel, options.instance).compilation)
    print(_SEPARATOR.join(_text(compilation, options) for compilation in compilations), end="")
    return 0 if len(compilations) == len(kernels) else 1


def _text(compilation: Compilation, options: argparse.Namespace) -> str:
    from vpto_lowering.authoring.header import header

    if options.backend == "pybind":
        body = compilation.render(options.stage, options.generic).text
    else:
        body = _from_text_backend(compilation, options.stage, options.generic)
    return "".join(part.rstrip("\n") + "\n" for part in (header(compilation.semantic), body))


def _from_text_backend(compilation: Compilation, stage: Stage, generic: bool) -> str:
    from vpto_lowering.authoring.text import write_text
    from vpto_native.pipeline import lower, parse, render

    written = write_text(compilation.semantic)
    if stage == "authoring" and not generic:
        return written
    module = parse(written)
    if stage == "lowered":
        lower(module)
    return render(module, generic=generic).text

"""What `tilelang_dsl` calls to lower, parse and print a kernel. Only `lower_to_text` works without MLIR."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import def_line
from vpto_frontend.diagnostics import raise_errors
from vpto_lowering.authoring.header import header
from vpto_lowering.diagnostics import translate_diagnostic

if TYPE_CHECKING:
    from vpto_native import ir


def lower_to_text(kernel: SemanticKernel) -> str:
    from vpto_lowering.authoring.text import write_text

    return header(kernel) + write_text(kernel)


def lower_to_module(kernel: SemanticKernel) -> tuple[str, ir.Module]:
    """A verified module, after its text."""
    from vpto_lowering.authoring.pybind import build_module
    from vpto_native import pipeline

    module = build_module(kernel)
    raise_errors(translate_diagnostic(error, def_line(kernel.definition.source)) for error in pipeline.verify(module))
    return header(kernel) + print_module(module), module


def parse_module(text: str, context: ir.Context | None = None) -> ir.Module:
    """A verified module, or else a ValueError."""
    from vpto_native import ir, pipeline

    module = pipeline.parse(text)
    # The first parse gives the errors, so that they are the same with a context as without.
    return module if context is None else ir.Module.parse(text, context)


def print_module(module: ir.Module, *, generic: bool = False) -> str:
    from vpto_native import pipeline

    return pipeline.render(module, generic=generic).text

"""The built-in backends, as the library's registry names them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilelang_dsl._diagnostics.model import Diagnostic, Related, Span
from tilelang_dsl._library.backends import LoweringResult, PybindBackend, TextBackend, analysed
from tilelang_dsl._library.errors import def_line, raise_errors
from vpto_lowering.authoring.header import header

if TYPE_CHECKING:
    from tilelang_dsl._semantic.kernel import SemanticKernel
    from vpto_native import pipeline


class TextAuthoringBackend(TextBackend):
    def lower(self, kernel: SemanticKernel) -> LoweringResult:
        from vpto_lowering.authoring.text import write_text

        kernel = analysed(kernel)
        return LoweringResult(header(kernel) + write_text(kernel))


class PybindingAuthoringBackend(PybindBackend):
    def lower(self, kernel: SemanticKernel) -> LoweringResult:
        from vpto_lowering.authoring.pybind import build_module
        from vpto_native import pipeline

        kernel = analysed(kernel)
        module = build_module(kernel)
        raise_errors(_from_native(fault, def_line(kernel.definition.source)) for fault in pipeline.verify(module))
        return LoweringResult(header(kernel) + pipeline.render(module).text, module)


def _from_native(fault: pipeline.Diagnostic, otherwise: Span) -> Diagnostic:
    related = tuple(Related(note.message, Span(*note.range)) for note in fault.notes if note.range)
    return Diagnostic(fault.code, fault.message, Span(*fault.range or otherwise), fault.severity, related)

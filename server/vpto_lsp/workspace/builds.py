"""Prepares an instance for a target, and maps the target's messages back to the source."""

import re

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.targets import Machine, Message
from vpto_lowering.targets.identifiers import to_symbol
from vpto_lowering.targets.program import prepare
from vpto_lsp.workspace.compilation import Compilation, NoIrError
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import name_span, translate
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic

_MAX_STEM_LENGTH = 160


class Build:
    """An instance's VPTO for one target machine, whose memory may differ from what `check` assumes."""

    def __init__(
        self, compilation: Compilation, machine: Machine, *, entry: bool = True, symbol: str | None = None
    ) -> None:
        """Raises `NoIrError`."""
        kernel = compilation.semantic
        if kernel.errors or kernel.entry is None or not kernel.complete:
            raise NoIrError(kernel.errors)
        program = prepare(kernel, machine, entry=entry, symbol=symbol or to_symbol(kernel.definition.name))
        if program.printed is None or program.signature is None:
            diagnostics = translate(program.diagnostics, kernel)
            if program.advice:
                diagnostics[-1] = diagnostics[-1]._replace(advice=program.advice)
            raise NoIrError([diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"])
        self.vpto, self._lines = program.printed
        self.signature = program.signature
        self.name = name_span(kernel.definition.source)
        self._function = kernel.entry.span

    def spans(self, line: int | None) -> list[Span]:
        """Return the source span of a 1-based IR line and then its call sites, or else the kernel's name."""
        ranges = self._lines[line - 1] if line and 0 < line <= len(self._lines) else ()
        spans = [Span(*each) for each in ranges]
        return spans if spans and spans[0] != self._function else [self.name]

    def diagnostic(self, target: str, message: Message) -> Diagnostic:
        span, *calls = self.spans(message.line)
        related = tuple(RelatedInfo("in this call", call) for call in calls)
        return Diagnostic("target-message", f"{target}: {message.text}", span, message.severity, related)


def blocking_errors(workspace: Workspace, kernel: Kernel, compilation: Compilation) -> list[FileDiagnostic]:
    """Return the errors that prevent a build for any target. `Build` checks memory against the target's machine."""
    return [error for error in workspace.blocking_errors(kernel, compilation) if error.code != "memory-capacity"]


def file_stem(*names: str) -> str:
    """Join names, which may hold any character, into a safe file name."""
    parts = (re.sub(r"[^\w.]+", "_", name, flags=re.ASCII).strip(".") or "_" for name in names)
    return "-".join(parts)[:_MAX_STEM_LENGTH]

"""An instance made ready for a target, and the target's messages in the front end's terms."""

from __future__ import annotations

import re

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.targets import Machine, Message
from vpto_lowering.targets.program import prepare
from vpto_lsp.workspace.compilation import Compilation, NoIrError
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import name_span, translate
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic

_STEM_LENGTH = 160


class Build:
    """Raises `NoIrError`. Memory is checked against this machine, which may differ from the one `check` assumes."""

    def __init__(self, compilation: Compilation, machine: Machine, *, entry: bool = True) -> None:
        kernel = compilation.semantic
        if kernel.errors or kernel.entry is None or not kernel.complete:
            raise NoIrError(kernel.errors)
        self.program = prepare(kernel, machine, entry=entry)
        if self.program.printed is None:
            found = (translate(fault, kernel) for fault in self.program.diagnostics)
            raise NoIrError([diagnostic for diagnostic in found if diagnostic.severity == "error"])
        self.vpto, self._lines = self.program.printed
        self.name = name_span(kernel.definition.source)
        self._function = kernel.entry.span

    def spans(self, line: int | None) -> list[Span]:
        """The source of an IR line, counted from 1, then the calls that led there. Failing that, the kernel's name."""
        ranges = self._lines[line - 1] if line and 0 < line <= len(self._lines) else ()
        spans = [Span(*each) for each in ranges]
        return spans if spans and spans[0] != self._function else [self.name]

    def diagnostic(self, target: str, message: Message) -> Diagnostic:
        span, *calls = self.spans(message.line)
        related = tuple(RelatedInfo("in this call", call) for call in calls)
        return Diagnostic("target-message", f"{target}: {message.text}", span, message.severity, related)


def blocking_errors(workspace: Workspace, kernel: Kernel, compilation: Compilation) -> list[FileDiagnostic]:
    """What rules out a build for any target. Whether the tiles fit is for its machine to say."""
    return [problem for problem in workspace.blocking_errors(kernel, compilation) if problem.code != "memory-capacity"]


def file_stem(*words: str) -> str:
    """Kernels and ops may be named anything, and files may not."""
    return "-".join(re.sub(r"[^\w.]+", "_", word, flags=re.ASCII).strip(".") or "_" for word in words)[:_STEM_LENGTH]

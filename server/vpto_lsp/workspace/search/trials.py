"""What one run of a kernel shows."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from tilelang_dsl._declarations.model import Instance
from tilelang_dsl._diagnostics.model import Diagnostic, Span, span_of
from tilelang_dsl._semantic.kernel import Application
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.places import holds, place_in
from vpto_lsp.workspace.search.claims import Claim
from vpto_lsp.workspace.search.guesses import Guess

# The same fault has other words under other types.
Fault = tuple[Span, str]
# A compile-time branch, and which way it goes. None is either way.
Arm = tuple[Span, bool | None]


def fault_of(diagnostic: Diagnostic) -> Fault:
    return diagnostic.span, diagnostic.code


class Trial:
    def __init__(self, claim: Claim, guess: Guess, compilation: Compilation) -> None:
        self.claim, self.guess, self.compilation = claim, guess, compilation
        self.findings = compilation.semantic.findings

    @property
    def instance(self) -> Instance:
        return self.compilation.instance

    @cached_property
    def front_errors(self) -> list[Diagnostic]:
        return sorted(self.compilation.semantic.errors, key=self.progress)

    @cached_property
    def native_errors(self) -> list[Diagnostic]:
        errors = (each for each in self.compilation.native_diagnostics if each.severity == "error")
        return sorted(errors, key=self.progress)

    @cached_property
    def arms(self) -> dict[Arm, None]:
        return {(span_of(each.node, each.source.anchor), each.taken): None for each in self.findings.choices}

    def is_native(self, diagnostic: Diagnostic) -> bool:
        return diagnostic not in self.findings.diagnostics

    def progress(self, diagnostic: Diagnostic) -> tuple[int, ...]:
        """How far the run got before this fault. A call is judged after its arguments, so ends count."""
        place = place_in(self.claim.definition.source, diagnostic) or diagnostic.span
        if self.is_native(diagnostic):
            return 1, *place[3:], *diagnostic.span[3:]
        refused = self.call_at(diagnostic)
        end = (refused.call.span if refused else diagnostic.span)[3:]
        return 0, *(end if place == diagnostic.span else place[3:]), *end, refused.call.checks if refused else 0

    def call_at(self, diagnostic: Diagnostic) -> Application | None:
        """The innermost call of an op of which the diagnostic marks a part."""
        span = diagnostic.span
        calls = (each for each in self.findings.applications if each.call.span != span and holds(each.call.span, span))
        return next(calls, None)

    def reaches(self, span: Span, *, native: bool) -> bool:
        """Whether the run looked at this line. The native passes see no code that a guessed shape makes dead."""
        if (span.anchor, span.line) not in self._lines:
            return False
        if not (native and self.compilation.has_ir):
            return True
        ranges = (each for line in self.compilation.render("lowered").lines for each in line)
        return any(each.file == span.anchor and span.line <= each.line <= span.end_line for each in ranges)

    def is_escaped(self, diagnostic: Diagnostic, others: Iterable[Trial]) -> bool:
        """Whether one of the others comes to the line of this trial's diagnostic, and has no fault there."""
        native, mark, line = self.is_native(diagnostic), self.progress(diagnostic), diagnostic.span[:2]
        shared = set(map(fault_of, self.findings.diagnostics + (self.native_errors if native else [])))

        def escapes(other: Trial) -> bool:
            # Another error on the way may have made a value unknown, and so have hidden this one.
            return other.reaches(diagnostic.span, native=native) and not any(
                each.span[:2] == line or (other.progress(each) < mark and fault_of(each) not in shared)
                for each in other.compilation.diagnostics
                if each.severity in ("error", diagnostic.severity)
            )

        return any(map(escapes, others))

    @cached_property
    def _lines(self) -> set[tuple[str, int]]:
        seen = (*self.findings.meanings, *self.findings.applications)
        return {(each.source.anchor, each.node.lineno) for each in seen}

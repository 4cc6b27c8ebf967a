"""What the checks find while a kernel runs.

Reading a byte that has no value is harmless until the value is used, and correct kernels do it at the end of every
row. So such a byte or lane only carries an *origin*: the number of a finding that is reported if it reaches an output.
"""

from __future__ import annotations

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Severity
from vpto_lowering.simulator.program import Op

# 0 is the origin of a good value. Where origins meet the greater stays, so errors are numbered above warnings.
FIRST_ERROR = 0x8000
UNWRITTEN = 0xFFFF


class Fault(Exception):
    """The run cannot go on. `op` is filled in by the innermost block that was running."""

    def __init__(self, code: str, message: str, op: Op | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.op = op


def not_simulated(what: str) -> Fault:
    return Fault("not-simulated", f"{what} is not simulated")


def diagnostic(op: Op, code: str, message: str, severity: Severity = "error", *related: RelatedInfo) -> Diagnostic:
    calls = (RelatedInfo("in this call", call) for call in op.calls)
    return Diagnostic(code, message, op.span, severity, (*related, *calls))


class Findings:
    """Keeps the first finding of each code at each place."""

    def __init__(self) -> None:
        self._reported: dict[object, Diagnostic] = {}
        self._origins: dict[tuple[Op, str], int] = {}
        self._latent: dict[int, Diagnostic] = {}
        self._next = {"warning": 1, "error": FIRST_ERROR}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self._reported.values())

    def report(self, found: Diagnostic) -> None:
        self._reported.setdefault((found.code, found.span), found)

    def origin(self, op: Op, code: str, message: str, severity: Severity) -> int:
        if (op, code) not in self._origins:
            number = self._origins[op, code] = self._next[severity]
            self._latent.setdefault(number, diagnostic(op, code, message, severity))
            if number + 1 not in (FIRST_ERROR, UNWRITTEN):
                self._next[severity] += 1
        return self._origins[op, code]

    def report_origin(self, origin: int, consequence: str, *related: RelatedInfo) -> None:
        latent = self._latent[origin]
        related = tuple(note for note in related if note.span != latent.span)
        self.report(latent._replace(message=f"{latent.message}, {consequence}", related=related + latent.related))

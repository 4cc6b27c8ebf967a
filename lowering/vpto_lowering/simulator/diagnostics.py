"""Diagnostics from the simulator's run-time checks.

Reading an undefined byte is harmless until the value is used, and correct kernels do it at the end of every row. So, as
in MemorySanitizer, each byte and lane carries an *origin*: the ID of a deferred diagnostic, which is reported only if
the value reaches an output.
"""

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Severity
from vpto_lowering.simulator.program import SimOp

# A defined value has origin 0. Merging origins keeps the largest, so errors are numbered above warnings.
FIRST_ERROR = 0x8000
UNWRITTEN = 0xFFFF


class Trap(Exception):
    """An error that stops the run. If `op` is not given, the innermost running region fills it in."""

    def __init__(self, code: str, message: str, op: SimOp | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.op = op


def not_simulated(what: str) -> Trap:
    return Trap("not-simulated", f"{what} is not simulated")


def diagnostic(op: SimOp, code: str, message: str, severity: Severity = "error", *related: RelatedInfo) -> Diagnostic:
    calls = (RelatedInfo("in this call", call) for call in op.calls)
    return Diagnostic(code, message, op.span, severity, (*related, *calls))


class DiagnosticLog:
    """Collects a run's diagnostics, keeping only the first for each code and span."""

    def __init__(self) -> None:
        self._reported: dict[object, Diagnostic] = {}
        self._origins: dict[tuple[SimOp, str], int] = {}
        self._deferred: dict[int, Diagnostic] = {}
        self._next = {"warning": 1, "error": FIRST_ERROR}

    @property
    def reported(self) -> list[Diagnostic]:
        return list(self._reported.values())

    def report(self, entry: Diagnostic) -> None:
        self._reported.setdefault((entry.code, entry.span), entry)

    def defer(self, op: SimOp, code: str, message: str, severity: Severity) -> int:
        """Record a diagnostic without reporting it, and return its origin."""
        if (op, code) not in self._origins:
            number = self._origins[op, code] = self._next[severity]
            self._deferred.setdefault(number, diagnostic(op, code, message, severity))
            if number + 1 not in (FIRST_ERROR, UNWRITTEN):
                self._next[severity] += 1
        return self._origins[op, code]

    def report_deferred(self, origin: int, consequence: str, *related: RelatedInfo) -> None:
        deferred = self._deferred[origin]
        related = tuple(note for note in related if note.span != deferred.span)
        self.report(deferred._replace(message=f"{deferred.message}, {consequence}", related=related + deferred.related))

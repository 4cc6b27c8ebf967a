"""Limits on the work that a source file can cause. Each is well above what real kernels need."""

from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Severity, Span


class Limit(NamedTuple):
    name: str
    maximum: int
    unit: str

    @property
    def message(self) -> str:
        return f"this exceeds the limit on {self.name} ({self.maximum:,} {self.unit})"

    def diagnostic(self, span: Span, severity: Severity = "error") -> Diagnostic:
        return Diagnostic("limit", self.message, span, severity)


class LimitExceeded(Exception):
    """Aborts the current work. The code that catches it reports `limit.diagnostic(...)`."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(limit.message)
        self.limit = limit


FILE_SIZE = Limit("file size", 2_000_000, "characters")
STATEMENTS = Limit("top-level statements", 20_000, "in one file")
SYNTAX_ERRORS = Limit("syntax errors", 100, "in one file")
EXPRESSION_DEPTH = Limit("expression length", 100, "nested or chained operations")
STATEMENT_DEPTH = Limit("statement nesting", 100, "levels")
ELIF_CHAIN = Limit("`elif` clauses", 500, "in one chain, with those of the chains around it")

EVALUATION_STEPS = Limit("evaluation steps", 200_000, "for one top-level statement")
TABLE_STEPS = Limit("evaluation steps", 4_000_000, "more for the tables of one top-level statement")
CONSTRAINT_STEPS = Limit("evaluation steps", 20_000, "for one call of a constraint")
WATCH_STEPS = Limit("evaluation steps", 200_000, "for one expression in the debugger")
WATCH_LENGTH = Limit("expression length", 10_000, "characters in the debugger")
FILE_STEPS = Limit("evaluation steps", 1_000_000, "for one file")
DEFINITIONS = Limit("definitions", 500, "kernels and procedures from one top-level statement")
CALL_DEPTH = Limit("call depth", 40, "nested calls")
VALUE_SIZE = Limit("value size", 500_000, "items or characters")
VALUE_DEPTH = Limit("value nesting", 32, "levels")
INTEGER_SIZE = Limit("integer size", 4096, "bits")
IMPORT_DEPTH = Limit("import depth", 24, "nested imports")

REGION_DEPTH = Limit("region nesting", 64, "levels")
INLINE_DEPTH = Limit("inlining depth", 32, "nested procedure calls")
UNROLLING = Limit("unrolling", 1_024, "iterations of one `static_range`")
ANALYSIS_STEPS = Limit("analysis steps", 5_000, "statements for one instance, with its procedures inlined")
INSTANCES = Limit("instances", 256, "for one kernel")
WORKER_TIME = Limit("analysis time", 60, "seconds of processor time for one step in the editor")

LIMITS = tuple(value for value in globals().values() if isinstance(value, Limit))

"""The state of analysis: one `Analysis` for an instance, and one `Frame` for each function that it enters."""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from vpto_frontend.analysis.results import ExprInfo, SemanticInfo
from vpto_frontend.analysis.summary import summarize
from vpto_frontend.analysis.unsupported import unsupported
from vpto_frontend.definitions import UNKNOWN, Absent, FunctionSource, Instance, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, Fix, Located, RelatedInfo, Span
from vpto_frontend.hir import Emitter, Function, Node, Operand, SemanticError, StopKind, Value
from vpto_frontend.limits import ANALYSIS_STEPS, REGION_DEPTH, Limit
from vpto_frontend.syntax import SIMPLE_STATEMENTS

_T = TypeVar("_T")


class Unbound(NamedTuple):
    """The value of a local that cannot be read here. In the message, `reason` follows the local's name."""

    code: str
    reason: str
    related: tuple[RelatedInfo, ...] = ()
    fixes: tuple[Fix, ...] = ()


class Binding(NamedTuple):
    operand: Operand
    # The assignment that gave the name its present type.
    typed_at: Span


Locals = dict[str, Binding]
SectionUnit = Literal["cube", "vector", Absent.UNKNOWN]
# Hidden locals: the function's return value, and inside a loop, whether it has already returned.
RESULT, RETURNED = "return value", "has returned"


class Specialization(NamedTuple):
    """A procedure, analysed for specific argument types and constants. `function` is None if it has no IR."""

    function: Function | None
    result: Operand
    # Its number of statements, with its own calls inlined.
    steps: int = 0
    # Whether the bounds of its arguments may have changed its IR.
    is_widened: bool = False


class Speculation(NamedTuple):
    """Nodes that always run, although Python would run them only if `test` is `truth`."""

    nodes: Sequence[Node]
    test: Value
    truth: bool


class Stop(ast.stmt):
    """A stop of the debugger that starts no statement. It is listed among statements, so that a `return` skips it."""

    kind: StopKind
    span: Span


class Stops(Protocol):
    """Marks the stops of one function. `stops.py` implements it."""

    # For `if a: if b:`, which may be analysed as `if a and b:`, the inner statement by its first operand.
    joined: dict[ast.expr, ast.If]

    def before(self, frame: "Frame", node: ast.stmt) -> None: ...

    def at_return(self, frame: "Frame", node: ast.Return, result: Operand) -> None: ...


class Reuse(Protocol):
    """Reuses the results of the kernel's previous version. `reuse.py` implements it."""

    def analyse(self, frame: "Frame", node: ast.AST, rule: Callable[[], _T]) -> _T: ...

    def intern(self, value: Value) -> Value: ...


class AnalysisAborted(Exception):
    """A limit was exceeded, so the rest of the kernel is not analysed."""

    def __init__(self, limit: Limit, span: Span) -> None:
        super().__init__(limit.message)
        self.limit, self.diagnostic = limit, limit.diagnostic(span)


def _record(diagnostics: list[Diagnostic], calls: Sequence[tuple[Procedure, Span]], diagnostic: Diagnostic) -> None:
    stack = tuple(RelatedInfo(f"in this call of `{callee.source.node.name}`", span) for callee, span in reversed(calls))
    diagnostics.append(diagnostic._replace(related=diagnostic.related + stack))


class Analysis:
    def __init__(
        self, root: KernelDefinition | Procedure, instance: Instance, pause: Callable[[], None] | None = None
    ) -> None:
        self.root = root
        self.definition = root if isinstance(root, KernelDefinition) else None
        self.instance = instance
        self.info = SemanticInfo()
        self.specializations: dict[tuple[Hashable, Hashable], Specialization] = {}
        # The call stack: each procedure being analysed, with the span of its call.
        self.calls: list[tuple[Procedure, Span]] = []
        self.procedure_calls = 0
        self.reuse: Reuse | None = None
        # Not a bound method, which would make a reference cycle.
        self.emitter = Emitter(partial(_record, self.info.diagnostics, self.calls))
        self.steps = 0
        self.depth = 0
        # The section of a mixed kernel that encloses the current statement, or the call that leads to it.
        self.section: SectionUnit | None = None
        # Whether `print` and `assert` emit nodes.
        self.for_simulator = False
        # Whether stops are marked, and if so, the code in which a stop is conditional.
        self.for_debugger = False
        self.speculated: list[Speculation] = []
        # Whether a local that is only ever tested holds the operand that `and` or `or` gives, rather than its truth.
        self.keeps_tested_locals = False
        # The test of each enclosing branch, and its value in the current arm.
        self.conditions: list[tuple[Operand, bool]] = []
        # Set for a second attempt, after nested branches have exceeded a limit.
        self.flattens_branches = False
        # Expressions to analyse in place of others, to try out a quick fix.
        self.substitutions: dict[ast.expr, ast.expr] = {}
        # The loops over `range`, and those to analyse as if they were unrolled, to try out a quick fix.
        self.loops: list[tuple[ast.For, FunctionSource]] = []
        self.assumed_unrolled: dict[ast.For, bool] = {}
        # The statements of unrolled loops that have no iterations.
        self.skipped: list[tuple[FunctionSource, ast.stmt]] = []
        # The locals whose event a run-time branch or loop changes, and those that therefore hold an event's number.
        self.changing_events: set[tuple[FunctionSource, str]] = set()
        self.numbered_events: set[tuple[FunctionSource, str]] = set()
        # The `id` of each plain function that has given an unknown result.
        self.unknown_functions: set[int] = set()
        self._pause = pause

    def spend(self, steps: int, span: Span) -> None:
        if self._pause:
            self._pause()
        self.steps += steps
        if self.steps > ANALYSIS_STEPS.maximum:
            raise AnalysisAborted(ANALYSIS_STEPS, span)

    def speculate(self, nodes: Sequence[Node], test: Operand, *, truth: bool) -> None:
        """Emit nodes without the branch on `test` that the source implies."""
        self.emitter.nodes.extend(nodes)
        if self.for_debugger and isinstance(test, Value):
            self.speculated.append(Speculation(tuple(nodes), test, truth))

    def checkpoint(self) -> Callable[[], None]:
        """Return a function that rolls the analysis back to its present state."""
        logs: list[list[Any]] = [*vars(self.info).values(), self.emitter.nodes]
        lengths, complete, known = list(map(len, logs)), self.emitter.complete, len(self.specializations)

        def roll_back() -> None:
            for log, length in zip(logs, lengths, strict=True):
                del log[length:]
            self.emitter.complete = complete
            while len(self.specializations) > known:
                self.specializations.popitem()

        return roll_back


ExpressionRule = Callable[["Frame", Any], Operand]
# A rule for a statement that may return also analyses the statements after it, and says whether every path returns.
StatementRule = Callable[["Frame", Any, Sequence[ast.stmt]], bool | None]
_EXPRESSIONS: dict[type, ExpressionRule] = {}
_STATEMENTS: dict[type, StatementRule] = {}
_E = TypeVar("_E", bound=ExpressionRule)
_S = TypeVar("_S", bound=StatementRule)


def expression(*kinds: type[ast.expr]) -> Callable[[_E], _E]:
    def register(rule: _E) -> _E:
        _EXPRESSIONS.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def statement(*kinds: type[ast.stmt]) -> Callable[[_S], _S]:
    def register(rule: _S) -> _S:
        _STATEMENTS.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def is_supported(node: ast.expr | ast.stmt) -> bool:
    return type(node) in _EXPRESSIONS or type(node) in _STATEMENTS


class Frame:
    def __init__(self, analysis: Analysis, source: FunctionSource, expanded_at: Span | None = None) -> None:
        self.analysis = analysis
        self.emitter = analysis.emitter
        self.source = source
        self.summary = summarize(source)
        # Set inside a macro expansion: all its spans are the call's, and it records only diagnostics.
        self.expanded_at = expanded_at
        self.info = SemanticInfo(analysis.info.diagnostics) if expanded_at else analysis.info
        self.locals: Locals = {}
        # The statement that was entered last.
        self.statement: ast.stmt | None = None
        # Locals that were already reported as used before assignment, to avoid a second error.
        self.read_too_early: set[str] = set()
        # How many calls, conditions or annotations enclose the current expression.
        self.enclosed = 0
        # The view that each partition is a slice of, and its offsets there.
        self.partitions: dict[Value, tuple[Value, Sequence[Value]]] = {}
        # The locals and loop-carried types from the last analysis of each loop, as a starting point for the next.
        self.carried: dict[ast.For, tuple[Locals, dict[str, Any]]] = {}
        # The loops over `static_range` that were entered.
        self.unrolled: set[ast.For] = set()
        # Set for a kernel or a procedure, in an analysis for the debugger.
        self.stops: Stops | None = None
        # Set for the kernel's own body, in an incremental analysis.
        self.reuse: Reuse | None = None

    def cached(self, leaf: ast.AST, rule: Callable[[], _T]) -> _T:
        """Analyse a simple statement or the header of a compound one with `rule`, unless its result can be reused."""
        return self.reuse.analyse(self, leaf, rule) if self.reuse else rule()

    def intern(self, value: Value) -> Value:
        """Return the previous version's equal of a new value, which must have its final name and bounds."""
        return self.reuse.intern(value) if self.reuse and value.name else value

    def span(self, node: Located) -> Span:
        return self.expanded_at or Span(
            self.source.anchor, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0
        )

    def report(self, diagnostic: Diagnostic) -> Operand:
        """Record a diagnostic. Returns UNKNOWN as the erroneous code's value, which suppresses follow-on errors."""
        self.emitter.report(diagnostic)
        if diagnostic.severity == "error":
            self.emitter.complete = False
        return UNKNOWN

    def error(self, code: str, message: str, node: Located, *related: RelatedInfo) -> Operand:
        return self.report(Diagnostic(code, message, self.span(node), related=related))

    def report_error(self, error: SemanticError, node: Located) -> Operand:
        return self.report(error.at(self.span(node)))

    def evaluate(self, node: ast.expr) -> Operand:
        node = self.analysis.substitutions.get(node, node)
        rule = _EXPRESSIONS.get(type(node))
        try:
            operand = rule(self, node) if rule else self.report(unsupported(node, self.span(node)))
        except SemanticError as error:
            operand = self.report_error(error, node)
        if operand is UNKNOWN:
            self.emitter.complete = False
        self.info.expressions.append(ExprInfo(self.source, node, operand))
        return operand

    def evaluate_enclosed(self, node: ast.expr) -> Operand:
        self.enclosed += 1
        try:
            return self.evaluate(node)
        finally:
            self.enclosed -= 1

    def run(self, statements: Sequence[ast.stmt]) -> bool:
        """Analyse statements into the current region. Returns whether every path through them returns."""
        for at, node in enumerate(statements):
            if self.stops:
                self.stops.before(self, node)
                if isinstance(node, Stop):
                    continue
            self.analysis.spend(1, self.span(node))
            self.statement = node
            rule = _STATEMENTS.get(type(node)) or _STATEMENTS[ast.stmt]
            if node in self.summary.returning:
                return bool(rule(self, node, statements[at + 1 :]))
            if self.reuse and isinstance(node, SIMPLE_STATEMENTS):
                self.reuse.analyse(self, node, partial(rule, self, node, ()))
            else:
                rule(self, node, ())
        return False

    @contextmanager
    def region(self, nodes: list[Node], locals_: Locals, at: Located) -> Iterator[None]:
        """Analyse into `nodes`, binding names in `locals_`."""
        if self.analysis.depth >= REGION_DEPTH.maximum:
            raise AnalysisAborted(REGION_DEPTH, self.span(at))
        outer = self.locals, self.emitter.nodes
        self.locals, self.emitter.nodes = locals_, nodes
        self.analysis.depth += 1
        try:
            yield
        finally:
            self.analysis.depth -= 1
            self.locals, self.emitter.nodes = outer

"""The state of one evaluation: its step budget, side effects and diagnostics."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Located, RelatedInfo, Span, span_of
from vpto_frontend.evaluation import values
from vpto_frontend.evaluation.code_facts import Access, CodeFacts
from vpto_frontend.evaluation.escapes import EscapeAnalysis, ForeignWrites, Rebinding, overwritten_part
from vpto_frontend.evaluation.sizes import Fidelity, check_size, measure
from vpto_frontend.evaluation.unknown import (
    ATOMS,
    MUTABLE,
    Unknown,
    as_unknown,
    find_unknown,
    mark_unknown,
    members_of,
    set_contents,
)
from vpto_frontend.evaluation.values import Arguments, Declaration, Keywords, ModuleScope, ModuleValue, Scope
from vpto_frontend.limits import EVALUATION_STEPS, INTEGER_SIZE, VALUE_SIZE, Limit, LimitExceeded

_T = TypeVar("_T")
_ITEMS_PER_STEP = 8
# A loop over a sequence of known length ends, so each of its items adds this many steps to the budget.
_STEPS_PER_TABLE_ITEM = 64
NOT_EVALUATED = "static evaluation cannot compute this"
_PYTHON_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


class UserException(Exception):
    """Carries an exception that the evaluated code raises."""

    def __init__(self, error: BaseException, diagnostic: Diagnostic | None = None) -> None:
        self.error, self.diagnostic = error, diagnostic

    def locate(self, span: Span) -> Diagnostic:
        """Return the diagnostic. The first call creates it, so it has the innermost span."""
        if self.diagnostic is None:
            detail = str(self.error)[:200]
            message = f"this raises {type(self.error).__name__}{': ' * bool(detail)}{detail}"
            self.diagnostic = Diagnostic("evaluation", message, span)
        return self.diagnostic


class Speculation(NamedTuple):
    """An unknown condition that guards the current code. A container made after `start` exists only under it."""

    cause: Unknown
    start: int


class TryBlock:
    """A `try` or `with` that is being evaluated. Any unknown operation in it may raise, and skip the rest of it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # The variables at each point that may have raised.
        self.states: list[dict[str, Any]] = []
        self.speculation: Speculation | None = None


class UndoLog:
    """Saved contents of mutated containers. `swap` exchanges saved and current contents, to undo or to redo."""

    def __init__(self) -> None:
        self.entries: dict[int, tuple[Any, Any]] = {}

    def swap(self) -> None:
        for key, (container, contents) in self.entries.items():
            self.entries[key] = (container, container.copy())
            set_contents(container, contents)


class Comparison(NamedTuple):
    left: object
    operator: str
    right: object
    outcome: object
    span: Span


@dataclass
class Observation:
    """What constraints did when they were called. Instance search uses their comparisons as hints."""

    comparisons: list[Comparison] = field(default_factory=list)
    # The exceptions that constraints raised, and the limits that they exceeded.
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # The unknown results that constraints returned.
    unknown_results: list[Unknown] = field(default_factory=list)
    steps: int = 0


current_observation: ContextVar[Observation | None] = ContextVar("observation", default=None)


@contextmanager
def observe() -> Iterator[Observation]:
    """Record what evaluated functions do when they are called inside this block."""
    token = current_observation.set(observation := Observation())
    try:
        yield observation
    finally:
        current_observation.reset(token)


class EvalContext(ABC):
    """The base of the interpreter. Every operation that costs steps or mutates a value goes through it."""

    def __init__(self, budget: int, may_mutate: Callable[[object], bool], limit: Limit = EVALUATION_STEPS) -> None:
        self.steps, self.budget, self._limit = 0, budget, limit
        # The containers created here, by `id`. Mutating any other needs `may_mutate`, and goes in the undo log.
        self.owned: dict[int, object] = {}
        self.undo_log, self._may_mutate = UndoLog(), may_mutate
        # The `id` of each table of variables in the undo log.
        self.closure_tables: set[int] = set()
        # How many more steps loops over known sequences may add to the budget, and how many they have added.
        self.table_steps = self.granted_steps = 0
        # The scope of the top-level statement that is being evaluated.
        self.top: Scope | None = None
        self.foreign_writes: ForeignWrites = {}
        self.callbacks: tuple[values.Code, ...] = ()
        self.branch: Speculation | None = None
        self.try_blocks: list[TryBlock] = []
        # The first operation that may have raised.
        self.first_unknown_operation: Unknown | None = None
        # A logical clock, and its time when each container was made, for those made under an unknown condition.
        self._clock, self._births = 0, dict[int, int]()
        # Identifies this evaluation without keeping it alive.
        self.token = object()
        # The values, other than atoms, of the subexpressions that are being evaluated.
        self.operands: list[object] = []
        self.facts: dict[ast.AST, CodeFacts] = {}
        # Some code was skipped, so a later exception may be spurious and is not reported.
        self.has_skipped_code = False
        # The exception types that an enclosing `except` clause would catch.
        self.caught: tuple[type, ...] = ()
        self.diagnostics: dict[object, Diagnostic] = {}
        self.declarations: list[Declaration] = []
        # The unknown functions that a kernel decorator was applied to.
        self.unknown_kernels: list[tuple[Span, Unknown]] = []
        # The globals that were unknown, and took the value that the user supplied.
        self.supplied: set[str] = set()
        # Each `if` with a known condition, and that condition.
        self.known_branches: set[tuple[ast.If, bool]] = set()
        self.observation: Observation | None = None
        # The current call and its scope.
        self.call_site: tuple[ast.Call | None, Scope] | None = None
        # The current statement, or the operation in it that is being applied.
        self.site: tuple[Located, Scope] | None = None

    @abstractmethod
    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> Any: ...

    def enter(self, module: ModuleScope) -> None:
        """Take over what the module's earlier statements have recorded."""
        writes, callbacks = module.get(values.FOREIGN_WRITES), module.get(values.CALLBACKS)
        self.foreign_writes = writes if isinstance(writes, dict) else {}
        self.callbacks = callbacks if isinstance(callbacks, tuple) else ()

    def charge(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise LimitExceeded(self._limit)

    def _count_items(self, count: int) -> None:
        """Charge for items without checking the budget, since some work goes on after a limit is exceeded."""
        self.steps += count // _ITEMS_PER_STEP

    def allow_items(self, sequence: object) -> None:
        """Extend the budget for a loop over a sequence, so that building a large table exceeds no limit."""
        if self.table_steps and isinstance(sequence, range | tuple | list | dict | str | values.DictView):
            count = len(sequence[: VALUE_SIZE.maximum + 1] if isinstance(sequence, range) else sequence)
            steps = min(count * _STEPS_PER_TABLE_ITEM, self.table_steps) if count <= VALUE_SIZE.maximum else 0
            self.table_steps, self.granted_steps = self.table_steps - steps, self.granted_steps + steps
            self.budget += steps

    def is_known(self, *parts: object, to: Fidelity = Fidelity.COMPARE) -> bool:
        """Whether the values are known well enough for Python to operate on them. Charges steps for their size."""
        size, fidelity = measure(parts[0] if len(parts) == 1 else parts)
        self.charge(size // _ITEMS_PER_STEP)
        return fidelity >= to

    def call_python(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Call a real Python function, treating its exceptions as raised by the evaluated code."""
        try:
            return function(*arguments)
        except _PYTHON_ERRORS as error:
            raise UserException(error) from None

    def track(self, value: _T) -> _T | Any:
        """Check the size of a new value, charge for it, and take ownership of it if it is mutable."""
        if isinstance(value, int):
            if value.bit_length() > INTEGER_SIZE.maximum:
                raise LimitExceeded(INTEGER_SIZE)
        elif isinstance(value, str | tuple | list | dict | set | frozenset):
            check_size(len(value))
            self.charge(len(value) // _ITEMS_PER_STEP)
            if isinstance(value, MUTABLE):
                self.owned[id(value)] = value
                if self.branch or self.try_blocks:
                    self._births.setdefault(id(value), self._clock)
        elif isinstance(value, complex | bytes):
            return UNKNOWN
        return value

    def explain(self, reason: str, *aliases: object) -> Unknown:
        """Return an unknown value that begins at the current operation."""
        if self.site is None:
            return Unknown((), aliases)
        node, scope = self.site
        span = scope.chunk.first_line_span(node) if isinstance(node, ast.stmt) else span_of(node, scope.chunk.anchor)
        return Unknown((RelatedInfo(reason, span),), aliases)

    def cause_in(self, *operands: object) -> Unknown:
        """Return the first unknown operand. If there is none, the current operation is the cause."""
        return find_unknown(*operands, charge=self._count_items) or self.explain(NOT_EVALUATED)

    def derive(self, operands: Sequence[object], aliases: Iterable[object] | None = None) -> Unknown:
        """Return the result of an operation that is not evaluated. By default it may alias any operand."""
        result = self.cause_in(*operands).aliasing(*(operands if aliases is None else aliases))
        # An unknown operand may have special methods, and an iterator may be partly consumed.
        active = [each for each in operands if isinstance(each, Unknown | values.LazyIterator)]
        self.escape(result, active, Access.RUN)
        self.may_raise(result)
        return result

    def current(self, value: object) -> Any:
        """Return the value, or an unknown one if its contents have become unknown."""
        if self.foreign_writes and (cause := overwritten_part(self.foreign_writes, value, charge=self._count_items)):
            return cause.aliasing(value)
        return as_unknown(value.table if type(value) is values.DictView else value) or value

    def escape(self, cause: Unknown, given: Iterable[object], access: Access = Access.WRITE) -> None:
        """Make unknown whatever code that is not evaluated could change through these values."""
        roots = [(value, access) for value in (*given, *self.callbacks)]
        if not roots:
            return
        analysis = EscapeAnalysis(roots)
        self._count_items(2 * analysis.visited)
        for target in analysis.targets:
            if isinstance(target, Rebinding):
                self._rebind(target, cause)
            elif isinstance(target, values.GlobalsValue):
                self.clobber(target.module, cause)
            elif isinstance(target, ModuleValue):
                if target.module:
                    self.write_foreign((target.key, "*"), cause)
            else:
                self.forget_contents(target, cause)

    def _rebind(self, target: Rebinding, cause: Unknown) -> None:
        if not any(each.facts is target.code.facts and each.scope is target.code.scope for each in self.callbacks):
            self.callbacks += (target.code,)
        scope = target.code.scope
        owner = None if target.is_global else scope.owner_of(target.name)
        if owner or target.is_global:
            self.store_outer(owner or scope.module, target.name, cause.aliasing(), cause)

    def store_outer(self, owner: Scope | ModuleScope, name: str, value: object, cause: Unknown | None) -> None:
        """Assign to a global or a closure's variable. With a `cause`, it may also keep its old value."""
        if cause:
            value = join((owner.get(name), value), cause)
        if isinstance(owner, Scope):
            if self.log_mutation(owner.variables, value):
                self.closure_tables.add(id(owner.variables))
                owner.variables[name] = value
        elif self.top and self.top.module is owner:
            self.top.variables[name] = value
            if cause:
                self.top.variables[values.MAYBE_UNBOUND + name] = cause
        else:
            self.write_foreign((owner.path, name), self.explain("this assigns to a global of another file"), value)

    def clobber(self, module: ModuleScope, cause: Unknown) -> None:
        """Record that any global may have been defined or replaced."""
        if not (self.top and self.top.module is module):
            self.write_foreign((module.path, "*"), cause)
            return
        variables, unknown = self.top.variables, cause.aliasing()
        variables.update({name: unknown for name, it in variables.items() if not values.survives_clobbering(name, it)})
        variables[values.ANY_NAME] = variables[values.CLOBBERED] = unknown

    def write_foreign(self, key: object, cause: Unknown, *stored: object, container: object = None) -> None:
        if key not in self.foreign_writes:
            self.foreign_writes = {**self.foreign_writes, key: (cause.aliasing(), container)}
        if stored:
            self.escape(cause, stored)

    def owns(self, container: object) -> bool:
        """Whether the container belongs to the module that is being evaluated."""
        return id(container) in self.owned or self._may_mutate(container)

    def log_mutation(self, container: Any, *stored: object) -> bool:
        """Return whether the caller may mutate the container. One of another module becomes unknown instead."""
        if id(container) in self.owned or id(container) in self.undo_log.entries:
            return True
        if not self._may_mutate(container):
            cause = self.explain("this may mutate a value of another file")
            self.write_foreign(id(container), cause, *stored, container=container)
            return False
        self._count_items(len(container))
        self.undo_log.entries[id(container)] = (container, container.copy())
        return True

    def forget_contents(self, container: Any, cause: Unknown, *stored: object) -> None:
        if as_unknown(container):
            if stored:
                self.escape(cause, stored)
        elif self.log_mutation(container, *stored):
            mark_unknown(container, cause.aliasing(*members_of(container), *stored))

    def try_mutate(self, container: Any, *stored: object, is_known: bool = True) -> bool:
        """Return whether the caller should mutate the container. An uncertain mutation makes its contents unknown."""
        cause = as_unknown(container) or self.condition_on(container) or (None if is_known else self.cause_in(*stored))
        if cause is None:
            return self.log_mutation(container, *stored)
        self.forget_contents(container, cause, *stored)
        self.may_raise(cause)
        return False

    @property
    def speculation(self) -> Speculation | None:
        """The innermost unknown condition that guards the current code."""
        if not self.try_blocks:
            return self.branch
        active = filter(None, (self.branch, *(block.speculation for block in self.try_blocks)))
        return max(active, key=lambda each: each.start, default=None)

    def condition_on(self, container: object = None) -> Unknown | None:
        """Return the unknown condition of the current code, unless the container was made under it."""
        speculation = self.speculation
        return speculation.cause if speculation and self._births.get(id(container), -1) < speculation.start else None

    def new_speculation(self, cause: Unknown) -> Speculation:
        self._clock += 1
        return Speculation(cause, self._clock)

    @contextmanager
    def speculating(self, cause: Unknown) -> Iterator[None]:
        """Evaluate code that may not run. It reports no errors, and whatever it mutates becomes unknown."""
        outer, self.branch = self.branch, self.new_speculation(cause)
        try:
            yield
        finally:
            self.branch = outer

    def may_raise(self, cause: Unknown) -> None:
        """Record that control may pass from here to any enclosing `except` or `with`."""
        self.first_unknown_operation = self.first_unknown_operation or cause
        for block in self.try_blocks:
            self._count_items(len(block.scope.variables))
            block.states.append(block.scope.variables.copy())
            block.speculation = self.new_speculation(block.speculation.cause if block.speculation else cause)

    def recover(self, raised: UserException, node: Located, scope: Scope) -> Unknown:
        """Report an exception and continue with an unknown value, unless the evaluated code would catch it."""
        diagnostic = raised.locate(span_of(node, scope.chunk.anchor))
        if not self.speculation:
            if isinstance(raised.error, self.caught):
                raise raised
            self.report(diagnostic)
        self.may_raise(result := unknown_after(diagnostic))
        return result

    def report(self, diagnostic: Diagnostic) -> None:
        if self.has_skipped_code and diagnostic.code == "evaluation":
            return
        # Report an undefined name once per statement, however often it is used.
        key = diagnostic.found if diagnostic.code == "undefined-name" else diagnostic.span
        self.diagnostics.setdefault(key, diagnostic)

    def trace_compare(self, left: object, operator: str, right: object, outcome: _T, span: Span | None = None) -> _T:
        if self.observation is not None:
            if span is None and self.call_site and self.call_site[0]:
                span = span_of(self.call_site[0], self.call_site[1].chunk.anchor)
            if span:
                self.observation.comparisons.append(Comparison(left, operator, right, outcome, span))
        return outcome


def unknown_after(diagnostic: Diagnostic) -> Unknown:
    """Return the value of code that has this error, or that exceeds this limit."""
    return Unknown((RelatedInfo(diagnostic.message, diagnostic.span),))


def join(candidates: Iterable[object], cause: Unknown) -> object:
    """Return the value that all the bound candidates have, or else an unknown one."""
    first, *others = [each for each in candidates if each is not MISSING] or [MISSING]
    return first if all(_is_same(first, other) for other in others) else cause.aliasing(first, *others)


def _is_same(first: object, second: object) -> bool:
    if isinstance(first, ModuleValue) and isinstance(second, ModuleValue):
        return first.key == second.key
    # `repr` tells 0.0 from -0.0.
    return first is second or (type(first) is type(second) and type(first) in ATOMS and repr(first) == repr(second))

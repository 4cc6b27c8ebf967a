"""The state of one evaluation: its step budget, side effects and diagnostics."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import EnumType
from typing import Any, NamedTuple, TypeVar

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Located, Span, span_of
from vpto_frontend.evaluation.sizes import MUTABLE, check_size, is_marked_unknown, mark_unknown, measure, set_contents
from vpto_frontend.evaluation.values import Arguments, Declaration, Keywords, Scope
from vpto_frontend.limits import EVALUATION_STEPS, INTEGER_SIZE, Limit, LimitExceeded

_T = TypeVar("_T")
_ITEMS_PER_STEP = 8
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


class NotEvaluable(Exception):
    """The code does something that is not modelled, so the enclosing call or statement is unknown."""

    def __init__(self, container: object = None) -> None:
        # The container that the code tried to mutate, if any.
        self.container = container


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
        # The number of unknown conditions that guard the current code.
        self.speculation_depth = 0
        # Some code was skipped, so a later exception may be spurious and is not reported.
        self.has_skipped_code = False
        # The exception types that an enclosing `except` clause would catch.
        self.caught: tuple[type, ...] = ()
        self.diagnostics: dict[object, Diagnostic] = {}
        self.declarations: list[Declaration] = []
        self.observation: Observation | None = None
        # The current call and its scope.
        self.call_site: tuple[ast.Call | None, Scope] | None = None

    @abstractmethod
    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> Any: ...

    @abstractmethod
    def allow_any_global(self) -> None:
        """Record that the module may have globals whose names are unknown."""

    def charge(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise LimitExceeded(self._limit)

    def is_known(self, *values: object) -> bool:
        """Whether the values are fully known, and so safe to pass to Python. Charges steps for their size."""
        size, known = measure(values[0] if len(values) == 1 else values)
        self.charge(size // _ITEMS_PER_STEP)
        return known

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
        elif isinstance(value, complex | bytes):
            return UNKNOWN
        return value

    def log_mutation(self, container: Any) -> None:
        if id(container) not in self.owned and id(container) not in self.undo_log.entries:
            if not self._may_mutate(container):
                raise NotEvaluable(container)
            self.charge(len(container) // _ITEMS_PER_STEP)
            self.undo_log.entries[id(container)] = (container, container.copy())

    def try_mutate(self, container: Any, *, is_known: bool = True) -> bool:
        """Return whether the caller should mutate the container. An uncertain mutation makes its contents unknown."""
        self.log_mutation(container)
        if self.speculation_depth or not is_known:
            mark_unknown(container)
        return not is_marked_unknown(container)

    def iterate(self, value: object) -> Iterable[Any] | None:
        """Return the items, or None if they are unknown. The caller must charge for those that it consumes."""
        if isinstance(value, MUTABLE) and is_marked_unknown(value):
            return None
        if isinstance(value, set | frozenset):
            self.is_known(value)
            return sorted(value, key=_order)
        if isinstance(value, tuple | list | str | range | EnumType):
            return value
        if isinstance(value, dict):
            self.charge(len(value) // _ITEMS_PER_STEP)
            return list(value)
        if value is None or isinstance(value, int | float):
            raise UserException(TypeError(f"{type(value).__name__!r} object is not iterable"))
        return None

    def items(self, value: object) -> list[Any] | None:
        if isinstance(value, range):
            self.is_known(value)
        members = self.iterate(value)
        if members is None:
            return None
        self.charge(len(result := list(members)) // _ITEMS_PER_STEP)
        return result

    @contextmanager
    def speculating(self) -> Iterator[None]:
        """Evaluate code that may not run. It reports no errors, and whatever it mutates becomes unknown."""
        depth, self.speculation_depth = self.speculation_depth, self.speculation_depth + 1
        try:
            yield
        finally:
            self.speculation_depth = depth

    def recover(self, raised: UserException, node: Located, scope: Scope) -> Any:
        """Report an exception and continue with UNKNOWN, unless the evaluated code would catch it."""
        diagnostic = raised.locate(span_of(node, scope.chunk.anchor))
        if self.speculation_depth:
            return UNKNOWN
        if isinstance(raised.error, self.caught):
            raise raised
        self.report(diagnostic)
        return UNKNOWN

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


def truth(value: object) -> bool | None:
    return None if value is UNKNOWN or (isinstance(value, MUTABLE) and is_marked_unknown(value)) else bool(value)


def _order(member: object) -> tuple[float, str]:
    """A sort key that makes set iteration deterministic. Python's order differs from run to run."""
    return (member, "") if isinstance(member, int | float) else (0, repr(member))

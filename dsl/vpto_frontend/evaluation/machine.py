"""The state of one evaluation: its budget, its effects and its faults."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import EnumType
from typing import Any, TypeVar

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Located, Span, span_of
from vpto_frontend.evaluation.observation import Comparison, Observation
from vpto_frontend.evaluation.sizes import MUTABLE, check_size, is_spoilt, measure, refill, spoil
from vpto_frontend.evaluation.values import Arguments, Declaration, Keywords, Scope
from vpto_frontend.limits import EVALUATION_STEPS, INTEGER_SIZE, Limit, LimitExceeded

_T = TypeVar("_T")
_ITEMS_PER_STEP = 8
_PYTHON_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


class Raised(Exception):
    """An exception in the evaluated code."""

    def __init__(self, error: BaseException, diagnostic: Diagnostic | None = None) -> None:
        self.error, self.diagnostic = error, diagnostic

    def locate(self, span: Span) -> Diagnostic:
        """Its diagnostic, at the innermost place that it has passed."""
        if self.diagnostic is None:
            detail = str(self.error)[:200]
            message = f"this raises {type(self.error).__name__}{': ' * bool(detail)}{detail}"
            self.diagnostic = Diagnostic("evaluation", message, span)
        return self.diagnostic


class Unknowable(Exception):
    """The code does what evaluation cannot follow, so the call or statement around it is unknown."""

    def __init__(self, container: object = None) -> None:
        # What it would have changed.
        self.container = container


class Journal:
    """The other state of each container that has been changed: the one before, or after an undo the one after."""

    def __init__(self) -> None:
        self.entries: dict[int, tuple[Any, Any]] = {}

    def toggle(self) -> None:
        for key, (container, contents) in self.entries.items():
            self.entries[key] = (container, container.copy())
            refill(container, contents)


class Machine(ABC):
    """Everything that has a cost or an effect goes through here."""

    def __init__(self, allowance: int, may_change: Callable[[object], bool], limit: Limit = EVALUATION_STEPS) -> None:
        self.steps, self.allowance, self._limit = 0, allowance, limit
        # The containers made here, by identity. Any other is changed only if `may_change` agrees, and is journalled.
        self.owned: dict[int, object] = {}
        self.journal, self._may_change = Journal(), may_change
        # How many unknown conditions the code being run depends on.
        self.doubts = 0
        # Some code was not followed, so an exception after it may be evaluation's own fault.
        self.has_lost_effects = False
        # The exceptions that some `except` clause would catch.
        self.caught: tuple[type, ...] = ()
        self.diagnostics: dict[object, Diagnostic] = {}
        self.declarations: list[Declaration] = []
        self.observation: Observation | None = None
        # The call being made, and where.
        self.site: tuple[ast.Call | None, Scope] | None = None

    @abstractmethod
    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> Any: ...

    @abstractmethod
    def admit_any_name(self) -> None:
        """From here on, the module may have globals that nobody can list."""

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.allowance:
            raise LimitExceeded(self._limit)

    def is_known(self, *values: object) -> bool:
        """Whether Python may be given these. It pays for what Python will do with them."""
        size, known = measure(values[0] if len(values) == 1 else values)
        self.spend(size // _ITEMS_PER_STEP)
        return known

    def attempt(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Run Python's own code, whose exceptions are the evaluated code's."""
        try:
            return function(*arguments)
        except _PYTHON_ERRORS as error:
            raise Raised(error) from None

    def made(self, value: _T) -> _T | Any:
        """Account for a value that has just been created."""
        if isinstance(value, int):
            if value.bit_length() > INTEGER_SIZE.maximum:
                raise LimitExceeded(INTEGER_SIZE)
        elif isinstance(value, str | tuple | list | dict | set | frozenset):
            check_size(len(value))
            self.spend(len(value) // _ITEMS_PER_STEP)
            if isinstance(value, MUTABLE):
                self.owned[id(value)] = value
        elif isinstance(value, complex | bytes):
            return UNKNOWN
        return value

    def prepare_change(self, container: Any) -> None:
        if id(container) not in self.owned and id(container) not in self.journal.entries:
            if not self._may_change(container):
                raise Unknowable(container)
            self.spend(len(container) // _ITEMS_PER_STEP)
            self.journal.entries[id(container)] = (container, container.copy())

    def change(self, container: Any, *, is_known: bool = True) -> bool:
        """Whether to go on and change it. If the change is uncertain, its contents become unknown instead."""
        self.prepare_change(container)
        if self.doubts or not is_known:
            spoil(container)
        return not is_spoilt(container)

    def iterate(self, value: object) -> Iterable[Any] | None:
        """Its members, or None if they are unknown. The caller pays for those that it takes."""
        if isinstance(value, MUTABLE) and is_spoilt(value):
            return None
        if isinstance(value, set | frozenset):
            self.is_known(value)
            return sorted(value, key=_order)
        if isinstance(value, tuple | list | str | range | EnumType):
            return value
        if isinstance(value, dict):
            self.spend(len(value) // _ITEMS_PER_STEP)
            return list(value)
        if value is None or isinstance(value, int | float):
            raise Raised(TypeError(f"{type(value).__name__!r} object is not iterable"))
        return None

    def items(self, value: object) -> list[Any] | None:
        if isinstance(value, range):
            self.is_known(value)
        members = self.iterate(value)
        if members is None:
            return None
        self.spend(len(result := list(members)) // _ITEMS_PER_STEP)
        return result

    @contextmanager
    def in_doubt(self) -> Iterator[None]:
        """Run code that may not run at all. It reports nothing, and what it changes becomes unknown."""
        doubts, self.doubts = self.doubts, self.doubts + 1
        try:
            yield
        finally:
            self.doubts = doubts

    def recover(self, raised: Raised, node: Located, scope: Scope) -> Any:
        """Report an exception and go on with an unknown value, unless the code itself would catch it."""
        diagnostic = raised.locate(span_of(node, scope.chunk.anchor))
        if self.doubts:
            return UNKNOWN
        if isinstance(raised.error, self.caught):
            raise raised
        self.report(diagnostic)
        return UNKNOWN

    def report(self, diagnostic: Diagnostic) -> None:
        if self.has_lost_effects and diagnostic.code == "evaluation":
            return
        # One undefined name is one mistake, however often the statement uses it.
        key = diagnostic.message if diagnostic.code == "undefined-name" else diagnostic.span
        self.diagnostics.setdefault(key, diagnostic)

    def compared(self, left: object, operator: str, right: object, outcome: _T, span: Span | None = None) -> _T:
        if self.observation is not None:
            if span is None and self.site and self.site[0]:
                span = span_of(self.site[0], self.site[1].chunk.anchor)
            if span:
                self.observation.comparisons.append(Comparison(left, operator, right, outcome, span))
        return outcome


def truth(value: object) -> bool | None:
    return None if value is UNKNOWN or (isinstance(value, MUTABLE) and is_spoilt(value)) else bool(value)


def _order(member: object) -> tuple[float, str]:
    """Python's own order of a set differs from run to run."""
    return (member, "") if isinstance(member, int | float) else (0, repr(member))

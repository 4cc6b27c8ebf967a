"""Whether an instance meets a kernel's `constraints`."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from vpto_frontend.definitions.facts import Facts
from vpto_frontend.definitions.model import MISSING, UNKNOWN, Instance, KernelDefinition


class ConstraintResult(NamedTuple):
    outcome: Literal["passed", "failed", "unknown"]
    # The constraint that failed, or the first that could not tell.
    index: int | None = None  # type: ignore[assignment]
    reason: str | None = None
    # What it raised, if it failed in that way.
    error: Exception | None = None
    # The fields of the instance that were looked at, spelt as in `Instance.origins`.
    read: frozenset[str] = frozenset()


class Predicate(ABC):
    """A constraint that the library provides. It sees all the facts, and says when they are not enough."""

    __name__: str

    @abstractmethod
    def judge(self, facts: Facts) -> bool | None: ...

    def __call__(self, *_: object, **__: object) -> bool:
        raise TypeError(f"`{self.__name__}` is a constraint as it stands: list it in `constraints=`, with no call")

    def __repr__(self) -> str:
        return self.__name__


def check_constraints(definition: KernelDefinition, instance: Instance, *, partial: bool = False) -> ConstraintResult:
    """Try the constraints in order, up to the first that fails.

    With `partial`, a constraint that looks at what the instance leaves open is unknown. Without it, the constraint
    is judged on stand-ins, as selection must do before the tiles are specialised.
    """
    if not definition.constraints:
        return ConstraintResult("passed")
    facts = Facts(definition, instance)
    undecided = None
    for index, constraint in enumerate(definition.constraints):
        assumptions, error = facts.assumptions, None
        try:
            holds = judge(constraint, facts)
        except Exception as raised:
            holds, error = False, raised
        if holds is None or (partial and facts.assumptions > assumptions):
            undecided = index if undecided is None else undecided
        elif not holds:
            how = f"raised {type(error).__name__}: {error}" if error else "returned False"
            name, place = constraint_name(constraint), constraint_location(constraint)
            reason = f"constraint {index} for kernel {definition.name!r} {how}"
            reason += f" ({name}, at {place})" if place else f" ({name})" if name else ""
            return ConstraintResult("failed", index, reason, error, frozenset(facts.read))
    return ConstraintResult("passed" if undecided is None else "unknown", undecided, read=frozenset(facts.read))


def judge(constraint: Any, facts: Facts) -> bool | None:
    """One constraint's answer, or None if it cannot tell."""
    if constraint is UNKNOWN:
        return None
    if isinstance(constraint, Predicate):
        return constraint.judge(facts)
    positional, keywords = arguments_for(constraint, facts)
    answer = constraint(*positional, **keywords)
    return None if answer is UNKNOWN else bool(answer)


def arguments_for(constraint: Any, facts: Facts) -> tuple[list[object], dict[str, object]]:
    """A constraint asks for facts by the names of its parameters."""
    positional: list[object] = []
    keywords: dict[str, object] = {}
    for name, parameter in inspect.signature(constraint).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            raise TypeError("a constraint takes its arguments by name, so it cannot have `*args`")
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords = facts.everything() | keywords
            continue
        value = facts.lookup(name)
        if value is MISSING and parameter.default is parameter.empty:
            facts.note(f"context_attrs.{name}", given=False)
            raise TypeError(f"{name!r} is neither a parameter of the kernel nor a given context attribute")
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(parameter.default if value is MISSING else value)
        elif value is not MISSING:
            keywords[name] = value
    return positional, keywords


def constraint_name(constraint: object) -> str | None:
    return getattr(constraint, "__qualname__", None) or getattr(constraint, "__name__", None)


def constraint_location(constraint: object) -> str | None:
    code = getattr(constraint, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else None

"""Whether an instance meets a kernel's `constraints`."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from vpto_frontend.definitions.constraint_context import ConstraintContext
from vpto_frontend.definitions.model import MISSING, UNKNOWN, Instance, KernelDefinition


class ConstraintResult(NamedTuple):
    outcome: Literal["passed", "failed", "unknown"]
    # The index of the constraint that failed, or of the first whose result was unknown.
    index: int | None = None  # type: ignore[assignment]
    reason: str | None = None
    # The exception, if the constraint failed by raising one.
    error: Exception | None = None
    # The fields of the instance that the constraints read, named as in `Instance.origins`.
    read: frozenset[str] = frozenset()


class Predicate(ABC):
    """A predefined constraint. It sees the whole context, and returns None if that is not enough to decide."""

    __name__: str

    @abstractmethod
    def judge(self, facts: ConstraintContext) -> bool | None: ...

    def __call__(self, *_: object, **__: object) -> bool:
        raise TypeError(f"`{self.__name__}` is already a constraint: list it in `constraints=`, with no call")

    def __repr__(self) -> str:
        return self.__name__


def check_constraints(definition: KernelDefinition, instance: Instance, *, partial: bool = False) -> ConstraintResult:
    """Evaluate the constraints in order, up to the first that fails.

    With `partial`, a constraint that reads an unspecified part of the instance is unknown. Without it, the constraint
    sees placeholder values, as it must when a kernel is selected before its tiles are specialized.
    """
    if not definition.constraints:
        return ConstraintResult("passed")
    context = ConstraintContext(definition, instance)
    undecided = None
    for index, constraint in enumerate(definition.constraints):
        assumptions, error = context.assumptions, None
        try:
            holds = evaluate(constraint, context)
        except Exception as raised:
            holds, error = False, raised
        if holds is None or (partial and context.assumptions > assumptions):
            undecided = index if undecided is None else undecided
        elif not holds:
            how = f"raised {type(error).__name__}: {error}" if error else "returned False"
            name, location = constraint_name(constraint), constraint_location(constraint)
            reason = f"constraint {index} for kernel {definition.name!r} {how}"
            reason += f" ({name}, at {location})" if location else f" ({name})" if name else ""
            return ConstraintResult("failed", index, reason, error, frozenset(context.read))
    return ConstraintResult("passed" if undecided is None else "unknown", undecided, read=frozenset(context.read))


def evaluate(constraint: Any, context: ConstraintContext) -> bool | None:
    """Evaluate one constraint. Returns None if its result is unknown."""
    if constraint is UNKNOWN:
        return None
    if isinstance(constraint, Predicate):
        return constraint.judge(context)
    positional, keywords = _arguments_for(constraint, context)
    result = constraint(*positional, **keywords)
    return None if result is UNKNOWN else bool(result)


def _arguments_for(constraint: Any, context: ConstraintContext) -> tuple[list[object], dict[str, object]]:
    """The arguments for a constraint, which are looked up by the names of its parameters."""
    positional: list[object] = []
    keywords: dict[str, object] = {}
    for name, parameter in inspect.signature(constraint).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            raise TypeError("a constraint takes its arguments by name, so it cannot have `*args`")
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords = context.all_arguments() | keywords
            continue
        value = context.lookup(name)
        if value is MISSING and parameter.default is parameter.empty:
            context.record_read(f"context_attrs.{name}", given=False)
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

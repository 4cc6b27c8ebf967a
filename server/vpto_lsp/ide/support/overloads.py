"""Matches the arguments typed so far against each overload of an op, using the op table's own checks."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Emitter, Operand, SemanticError
from vpto_frontend.ops import Call, Op, Overload, Param

NO_SPAN = Span("", 1, 0, 1, 0)


class Relevance(IntEnum):
    """How well a value suits the position of the cursor. Lower is better."""

    EXACT = auto()
    # The right kind of value but the wrong type, such as a mask of another width.
    SIMILAR = auto()
    NONE = auto()


class TypedArgument(NamedTuple):
    keyword: str | None
    operand: Operand


class OverloadCandidate(NamedTuple):
    call: Call
    # The parameters that the user writes, which excludes a method's `self`.
    params: tuple[Param, ...]
    # The parameter at the cursor, and the names of those that other arguments fill.
    current: Param | None
    filled: frozenset[str]
    mismatches: int
    # The argument at the cursor.
    operand: Operand

    def relevance(self, operand: Operand) -> Relevance:
        """Rate `operand` as the argument at the cursor."""
        if self.current is None or operand is UNKNOWN or not self.current.constraint.matches_category(operand):
            return Relevance.NONE
        trial = _new_call(self.call.op, self.call.overload)
        trial.arguments, trial.elements = dict(self.call.arguments), dict(self.call.elements)
        is_valid = _check_argument(trial, self.current, operand) and trial.overload.is_viable(trial)
        return Relevance.EXACT if is_valid else Relevance.SIMILAR

    @property
    def penalty(self) -> tuple[int, Relevance]:
        """The sort key. The argument at the cursor may be about to change, so it only breaks ties."""
        return self.mismatches, self.relevance(self.operand)


def match_overloads(op: Op, args: Sequence[TypedArgument], current: int, hidden: int = 0) -> list[OverloadCandidate]:
    """Return a candidate for each overload, in table order. The first `hidden` arguments are implicit."""
    return [_match(op, overload, args, current, hidden) for overload in op.overloads]


def parameter_for(params: Sequence[Param], index: int, keyword: str | None) -> Param | None:
    if keyword:
        return next((param for param in params if keyword in (param.name, *param.aliases)), None)
    positional = [param for param in params if not param.keyword_only]
    if index < len(positional):
        return positional[index]
    return positional[-1] if positional and positional[-1].variadic else None


def _match(op: Op, overload: Overload, args: Sequence[TypedArgument], current: int, hidden: int) -> OverloadCandidate:
    call = _new_call(op, overload)
    params = [parameter_for(overload.params, index, argument.keyword) for index, argument in enumerate(args)]
    if not args[current].keyword and any(argument.keyword for argument in args[:current]):
        params[current] = None
    others = [(param, args[index].operand) for index, param in enumerate(params) if index != current]
    mismatches = sum(param is None for param, _ in others) * 2 + (params[current] is None)
    known = [(param, operand) for param, operand in others if param and not param.variadic]
    for param, operand in sorted(known, key=lambda pair: pair[0].constraint.checked_last):
        mismatches += 2 * (not _check_argument(call, param, operand))
    filled = frozenset(param.name for param, _ in known)
    return OverloadCandidate(call, overload.params[hidden:], params[current], filled, mismatches, args[current].operand)


def _check_argument(call: Call, param: Param, operand: Operand) -> bool:
    call.parameter = param.name
    call.arguments[param.name] = UNKNOWN
    try:
        if operand is not UNKNOWN and operand is not param.default:
            call.arguments[param.name] = param.constraint.check(operand, call)
    except SemanticError:
        return False
    return True


def _new_call(op: Op, overload: Overload) -> Call:
    return Call(op, overload, NO_SPAN, _NullHost())


class _NullHost:
    """A call host that discards the instructions emitted when checking an argument converts it."""

    def __init__(self) -> None:
        self.emitter = Emitter()

    def expand(self, name: str, args: Sequence[Operand], span: Span) -> Operand:
        return UNKNOWN

    def context_attribute(self, name: str, default: Operand, span: Span) -> Operand:
        return UNKNOWN

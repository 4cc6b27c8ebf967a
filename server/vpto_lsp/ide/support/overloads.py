"""Fits the arguments written so far to each form of an op, with the table's own checks."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Emitter, Operand, SemanticError
from vpto_frontend.ops import Call, Op, Overload, Param, conversion_options

NOWHERE = Span("", 1, 0, 1, 0)


class Fit(IntEnum):
    """How well an operand suits a place. Lower is better."""

    RIGHT = auto()
    # Of the right sort, such as a mask of another width.
    SIMILAR = auto()
    NONE = auto()


class Given(NamedTuple):
    keyword: str | None
    operand: Operand


class Binding(NamedTuple):
    call: Call
    # The parameters that the author writes: not a method's `self`.
    params: tuple[Param, ...]
    # The one at the cursor, and those that other arguments fill.
    current: Param | None
    filled: frozenset[str]
    misfits: int
    # The argument at the cursor.
    operand: Operand

    def fit(self, operand: Operand) -> Fit:
        """As the argument at the cursor."""
        if self.current is None or operand is UNKNOWN or not self.current.constraint.resembles(operand):
            return Fit.NONE
        trial = _new_call(self.call.op, self.call.overload)
        trial.arguments, trial.elements = dict(self.call.arguments), dict(self.call.elements)
        return Fit.RIGHT if _accept(trial, self.current, operand) and _has_route(trial) else Fit.SIMILAR

    @property
    def unlikeliness(self) -> tuple[int, Fit]:
        """The argument at the cursor may be about to change, so it only breaks ties."""
        return self.misfits, self.fit(self.operand)


def bind(op: Op, given: Sequence[Given], current: int, hidden: int = 0) -> list[Binding]:
    """One for each form, in the table's order. The first `hidden` arguments are implied."""
    return [_bind(op, overload, given, current, hidden) for overload in op.overloads]


def parameter_for(params: Sequence[Param], index: int, keyword: str | None) -> Param | None:
    if keyword:
        return next((param for param in params if keyword in (param.name, *param.aliases)), None)
    positional = [param for param in params if not param.keyword_only]
    if index < len(positional):
        return positional[index]
    return positional[-1] if positional and positional[-1].variadic else None


def _bind(op: Op, overload: Overload, given: Sequence[Given], current: int, hidden: int) -> Binding:
    call = _new_call(op, overload)
    params = [parameter_for(overload.params, index, argument.keyword) for index, argument in enumerate(given)]
    if not given[current].keyword and any(argument.keyword for argument in given[:current]):
        params[current] = None
    others = [(param, given[index].operand) for index, param in enumerate(params) if index != current]
    misfits = sum(param is None for param, _ in others) * 2 + (params[current] is None)
    known = [(param, operand) for param, operand in others if param and not param.variadic]
    for param, operand in sorted(known, key=lambda pair: pair[0].constraint.follows):
        misfits += 2 * (not _accept(call, param, operand))
    filled = frozenset(param.name for param, _ in known)
    return Binding(call, overload.params[hidden:], params[current], filled, misfits, given[current].operand)


def _accept(call: Call, param: Param, operand: Operand) -> bool:
    call.parameter = param.name
    call.arguments[param.name] = UNKNOWN
    try:
        if operand is not UNKNOWN and operand is not param.default:
            call.arguments[param.name] = param.constraint.check(operand, call)
    except SemanticError:
        return False
    return True


def _has_route(call: Call) -> bool:
    """False for a `vcvt` between two types that have no conversion. No one argument's check sees that."""
    dtypes = {parameter: dtype for dtype, parameter, _ in call.elements.values()}
    if call.op.name != "vcvt" or not {"vec", "to_type"} <= dtypes.keys():
        return True
    return conversion_options(dtypes["vec"], dtypes["to_type"]) is not None


def _new_call(op: Op, overload: Overload) -> Call:
    return Call(op, overload, NOWHERE, _Host())


class _Host:
    """Checking an argument may convert it. What that emits is thrown away."""

    def __init__(self) -> None:
        self.emitter = Emitter()

    def expand(self, name: str, arguments: Sequence[Operand], span: Span) -> Operand:
        return UNKNOWN

    def context_attribute(self, name: str, default: Operand, span: Span) -> Operand:
        return UNKNOWN

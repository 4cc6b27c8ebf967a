"""Constructors for the entries of the op table."""

from collections.abc import Callable, Sequence
from typing import Any

from vpto_frontend.definitions import MISSING, Unit
from vpto_frontend.dialect import INSTRUCTIONS
from vpto_frontend.hir import Operand
from vpto_frontend.language import bit_width
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, Params


def argument(constraint: OperandConstraint, default: object = MISSING, doc: str = "", **details: Any) -> Param:
    """Return a parameter. `details` are its other fields, and `overload` gives it its name."""
    return Param("", constraint, default, doc, **details)


def option(constraint: OperandConstraint, default: object = None, doc: str = "") -> Param:
    return Param("", constraint, default, doc, keyword_only=True)


def to(targets: str, parameter: OperandConstraint | Param) -> Param:
    """Return a parameter that lowers to the ODS operands or attributes in `targets`, which are separated by spaces.

    With no targets, the overload's `lower` function must handle the argument.
    """
    if isinstance(parameter, OperandConstraint):
        return Param("", parameter, targets=tuple(targets.split()))
    return parameter._replace(targets=tuple(targets.split()))


def _named(name: str, parameter: OperandConstraint | Param) -> Param:
    if isinstance(parameter, OperandConstraint):
        return Param(name, parameter, targets=(name,))
    # Not `_replace`, which is twice as slow: this runs for every parameter at start-up.
    return Param(name, *parameter[1:-1], targets=(name,) if parameter.targets is None else parameter.targets)


def overload(
    params: Params, *returns: OperandConstraint, rules: Sequence[Callable[[Call], None]] = (), **details: Any
) -> Overload:
    """Return an overload. `details` are its other fields."""
    return Overload(tuple(map(_named, params, params.values())), returns, tuple(rules), **details)


def define_op(name: str, summary: str, *overloads: Overload, unit: Unit | None = None, advanced: bool = False) -> Op:
    """Return an op with the pipe and purity that ODS gives its instruction."""
    first = overloads[0]
    instruction = first.instruction or name
    if first.lower and instruction not in INSTRUCTIONS:
        # It has no instruction of its own, and is composed of vector ops that touch only registers.
        return Op(name, summary, overloads, unit, advanced, pipe="V", pure=True)
    definition = INSTRUCTIONS[instruction]
    return Op(name, summary, overloads, unit, advanced, definition.pipe, definition.pure)


def vector_op(name: str, summary: str, *overloads: Overload, advanced: bool = False) -> Op:
    return define_op(name, summary, *overloads, unit="vector", advanced=advanced)


def cube_op(name: str, summary: str, *overloads: Overload) -> Op:
    return define_op(name, summary, *overloads, unit="cube")


def composed(name: str | None = None) -> Callable[[Call], Operand]:
    """Return a lowering that inlines a function of `composed.py`: `name`, or the one with the op's name."""

    def expand(call: Call) -> Operand:
        return call.host.expand(name or call.op.name, [call[param.name] for param in call.overload.params], call.span)

    return expand


def same_width(first: str, second: str) -> Callable[[Call], None]:
    """Return a rule that two arguments have elements of the same width."""

    def check(call: Call) -> None:
        wanted, found = call.element_of(first), call.element_of(second)
        message = f"`{second}` needs {bit_width(wanted)}-bit elements, as `{first}` has ({wanted}), and has {found}"
        is_valid = bit_width(wanted) == bit_width(found)
        call.require(is_valid, second, message, "type-mismatch", expected=[wanted], found=[found])

    return check

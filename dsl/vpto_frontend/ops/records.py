"""Shorthands for writing the records of the op table."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from vpto_frontend.definitions import MISSING
from vpto_frontend.hir import Operand
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, Params


def argument(
    kind: OperandConstraint,
    default: object = MISSING,
    doc: str = "",
    *,
    keyword: bool = False,
    aliases: tuple[str, ...] = (),
) -> Param:
    """A parameter with more to it than its kind. `form` gives it its name."""
    return Param("", kind, default, doc, keyword, aliases)


def option(kind: OperandConstraint, default: object = None, doc: str = "") -> Param:
    return argument(kind, default, doc, keyword=True)


def overload(
    params: Params,
    *returns: OperandConstraint,
    rules: Sequence[Callable[[Call], None]] = (),
    instruction: str | None = None,
    lower: Callable[[Call], Operand] | None = None,
    evaluate: Callable[[Call], Operand] | None = None,
) -> Overload:
    named = [
        Param(name, it) if isinstance(it, OperandConstraint) else Param(name, *it[1:]) for name, it in params.items()
    ]
    return Overload(tuple(named), returns, tuple(rules), instruction, lower, evaluate)


def lane_op(name: str, summary: str, *overloads: Overload, advanced: bool = False) -> Op:
    """An op of the vector unit that touches no memory."""
    return Op(name, summary, overloads, "vector", advanced, "V", pure=True)


def in_order(*names: str) -> Callable[[Call], Operand]:
    """Lowering for an instruction that takes the named arguments, in this order."""
    return lambda call: call.emit(call.operands(*names))


def composed(name: str | None = None) -> Callable[[Call], Operand]:
    """Lowering for a call that no one instruction can express: the op's namesake in `composed.py`, or `name`."""

    def expand(call: Call) -> Operand:
        return call.host.expand(name or call.op.name, [call[param.name] for param in call.overload.params], call.span)

    return expand

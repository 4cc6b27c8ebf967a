"""Conditions: comparisons, `in`, and `and` and `or`, which skip their second operand as Python does."""

from __future__ import annotations

import ast
from collections.abc import Container, Mapping, Sequence
from typing import Any

from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.host import as_run_time, to_python
from vpto_frontend.analysis.tuples import spread
from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import (
    Binary,
    Branch,
    Constant,
    ConstexprValue,
    Instruction,
    Node,
    Operand,
    ProcedureCall,
    Region,
    SemanticError,
    Value,
    binary,
    constant_value,
    describe,
    scalar_type,
    to_bool,
    walk,
)
from vpto_frontend.language import MaskType, Option, PadValue, ScalarType, i1, is_storage
from vpto_frontend.ops import OPS

_SYMBOLS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "==",
    ast.IsNot: "!=",
}
_EQUALITIES = (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)

# Decided at compile time, left open by the instance, or an `i1` of run time.
Condition = bool | Absent | Value


def opposite(frame: Frame, test: Operand, span: Span) -> Operand:
    if isinstance(test, Value):
        return binary(frame.emitter, "^", test, Constant(i1, span, True), span)
    return test if test is UNKNOWN else not test


def condition(frame: Frame, node: ast.expr) -> Condition:
    try:
        return as_condition(frame, frame.evaluate_enclosed(node), frame.span(node))
    except SemanticError as error:
        frame.refuse(error, node)
        return UNKNOWN


def as_condition(frame: Frame, operand: Operand, span: Span) -> Condition:
    if isinstance(operand, ConstexprValue):
        return bool(operand.known)
    dtype = scalar_type(operand)
    if isinstance(operand, Value) and dtype is not None and not is_storage(dtype):
        return to_bool(frame.emitter, operand, span)
    if operand is UNKNOWN:
        return UNKNOWN
    if operand is None or type(operand) in (bool, str, tuple):
        return bool(operand)
    is_mask = isinstance(operand, Value) and isinstance(operand.type, MaskType)
    advice = "; choose lanes with `pto.vsel`" if is_mask else ""
    raise SemanticError("operand-type", f"a condition is a scalar, found {describe(operand)}{advice}")


@expression(ast.Compare)
def _compare(frame: Frame, node: ast.Compare) -> Operand:
    span, left = frame.span(node), frame.evaluate(node.left)
    result: Operand = True
    for operator, comparator in zip(node.ops, node.comparators, strict=True):
        nodes: list[Node] = []
        with frame.emitter.into(nodes):
            right = frame.evaluate(comparator)
            test = _comparison(frame, operator, left, right, span)
        guarded = isinstance(result, Value) and not is_harmless(nodes)
        if guarded and comparator is not node.comparators[-1]:
            raise SemanticError("unsupported-syntax", "write this chain of comparisons with `and`")
        result, left = _join(frame, "&", result, test, nodes, span), right
    return result


def _comparison(frame: Frame, operator: ast.cmpop, left: Operand, right: Operand, span: Span) -> Operand:
    left, right = spread(frame, left, span), spread(frame, right, span)
    if isinstance(operator, ast.In | ast.NotIn):
        found = _membership(frame, left, right, span)
        return found if isinstance(operator, ast.In) else opposite(frame, found, span)
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if not isinstance(operator, _EQUALITIES) or (isinstance(left, Value) and isinstance(right, Value)):
        return binary(frame.emitter, _SYMBOLS[type(operator)], as_run_time(left, span), as_run_time(right, span), span)
    equal = _equality(frame, left, right, span)
    return equal if isinstance(operator, ast.Eq | ast.Is) else opposite(frame, equal, span)


def _equality(frame: Frame, left: Operand, right: Operand, span: Span) -> Operand:
    if left is None or right is None:
        return left is right
    for value, other in ((left, right), (right, left)):
        if isinstance(value, Value) and (isinstance(other, Value | bool) or value.known is None):
            return binary(frame.emitter, "==", as_run_time(left, span), as_run_time(right, span), span)
    first, second = (to_python(side, "each side of this comparison") for side in (left, right))
    if first is UNKNOWN or second is UNKNOWN:
        return UNKNOWN
    if _are_unlike(first, second) or _are_unlike(second, first):
        raise SemanticError(
            "type-mismatch", f"this compares {describe(left)} with {describe(right)}, a different kind of thing"
        )
    return bool(first == second)


def _are_unlike(first: object, second: object) -> bool:
    """Python would answer, and a branch would then be dropped in silence. An option may equal its spelling."""
    if isinstance(first, Option):
        return type(second) not in (type(first), str)
    if isinstance(first, tuple):
        return isinstance(second, int | float)
    return isinstance(first, ScalarType | PadValue) and not isinstance(second, type(first))


def _membership(frame: Frame, item: Operand, holder: Any, span: Span) -> Operand:
    if item is UNKNOWN or holder is UNKNOWN:
        return UNKNOWN
    if isinstance(holder, tuple):
        found: Operand = False
        for member in holder:
            equal = UNKNOWN if member is UNKNOWN else _equality(frame, item, member, span)
            found = _join(frame, "|", found, equal, [], span)
        return found
    key = to_python(item, "the left side of `in`")
    if (
        isinstance(holder, type)
        or not isinstance(holder, Container)
        or (isinstance(holder, str) and not isinstance(key, str | Absent))
    ):
        raise SemanticError("operand-type", f"`in` searches a tuple or a table, found {describe(holder)}")
    return key if key is UNKNOWN else key in (list(holder) if isinstance(holder, Mapping | set | frozenset) else holder)


@expression(ast.BoolOp)
def _logical(frame: Frame, node: ast.BoolOp) -> Operand:
    symbol, decisive = ("&", False) if isinstance(node.op, ast.And) else ("|", True)
    result: Operand = not decisive
    is_faulty = False
    for side in node.values:
        if result is decisive:
            break
        nodes: list[Node] = []
        roll_back, faults = frame.analysis.checkpoint(), len(frame.info.diagnostics)
        with frame.emitter.into(nodes):
            test = condition(frame, side)
        if len(frame.info.diagnostics) > faults:
            if constant_value(result) == decisive:
                roll_back()  # Python would never have reached it.
                break
            is_faulty |= test is UNKNOWN
        result = _join(frame, symbol, result, test, nodes, frame.span(node))
    return UNKNOWN if is_faulty else result


def _join(frame: Frame, symbol: str, left: Operand, right: Operand, nodes: list[Node], span: Span) -> Operand:
    """`left and right` or `left or right`, where `nodes` compute the second and may run only if it is needed."""
    decisive = symbol == "|"
    if left is decisive:
        return left
    if isinstance(left, Value) and not is_harmless(nodes) and isinstance(right := as_run_time(right, span), Value):
        result = Value(i1, span, left.known if left.known == decisive else None)
        arms = Region((), nodes, (right,)), Region((), (), (Constant(i1, span, decisive),))
        frame.emitter.nodes.append(Branch(span, left, arms[decisive], arms[not decisive], (result,)))
        return result
    frame.emitter.nodes.extend(nodes)
    if isinstance(left, bool) or right is decisive:
        return right
    if isinstance(right, bool):
        return left
    joined = binary(frame.emitter, symbol, left, right, span)
    if decisive in (constant_value(left), constant_value(right)):
        if not isinstance(joined, Value):
            return decisive
        joined.known = decisive
    return joined


def is_harmless(nodes: Sequence[Node]) -> bool:
    """Whether they can run when Python would have skipped them: none can trap or has an effect."""
    for node in walk(nodes):
        if isinstance(node, Binary) and node.operator in ("//", "%") and not constant_value(node.right):
            return False
        if isinstance(node, Instruction) and not (node.results and (node.name not in OPS or OPS[node.name].pure)):
            return False
        if isinstance(node, ProcedureCall) and not is_harmless(node.callee.body.nodes):
            return False
    return True

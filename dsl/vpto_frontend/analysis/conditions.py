"""Conditions: truth values, comparisons and `in`."""

import ast
from collections.abc import Container, Mapping, Sequence
from typing import Any

from vpto_frontend import hir
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.python_values import as_run_time, to_python
from vpto_frontend.analysis.tuples import expand_extents
from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Node, Operand, Region, SemanticError, Value
from vpto_frontend.language import INDEX, Event, MaskType, Option, PadValue, ScalarType, i1, is_storage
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

# A bool if it is known at compile time, UNKNOWN if the instance cannot tell, or else a run-time `i1`.
Condition = bool | Absent | Value


def logical_not(frame: Frame, test: Operand, span: Span) -> Operand:
    if isinstance(test, Value):
        return hir.binary(frame.emitter, "^", test, Constant(i1, span, True), span)
    return test if test is UNKNOWN else not test


def condition(frame: Frame, node: ast.expr) -> Condition:
    try:
        return as_condition(frame, frame.evaluate_enclosed(node), frame.span(node))
    except SemanticError as error:
        frame.report_error(error, node)
        return UNKNOWN


def as_condition(frame: Frame, operand: Operand, span: Span) -> Condition:
    if isinstance(operand, hir.ConstexprValue):
        return bool(operand.known)
    dtype = hir.scalar_type(operand)
    if isinstance(operand, Value) and dtype is not None and not is_storage(dtype):
        return hir.to_bool(frame.emitter, operand, span)
    if operand is UNKNOWN:
        return UNKNOWN
    if operand is None or type(operand) in (bool, str, tuple):
        return bool(operand)
    is_mask = isinstance(operand, Value) and isinstance(operand.type, MaskType)
    advice = "; choose lanes with `pto.vsel`" if is_mask else ""
    raise SemanticError("operand-type", f"a condition is a scalar, found {hir.describe(operand)}{advice}")


@expression(ast.Compare)
def _compare(frame: Frame, node: ast.Compare) -> Operand:
    span, left = frame.span(node), frame.evaluate(node.left)
    result: Operand = True
    for operator, comparator in zip(node.ops, node.comparators, strict=True):
        nodes: list[Node] = []
        with frame.emitter.into(nodes):
            right = frame.evaluate(comparator)
            test = _comparison(frame, operator, left, right, span)
        guarded = isinstance(result, Value) and not is_speculatable(nodes)
        if guarded and comparator is not node.comparators[-1]:
            raise SemanticError("unsupported-syntax", "write this chain of comparisons with `and`")
        result, left = short_circuit(frame, "&", result, test, nodes, span), right
    return result


def _comparison(frame: Frame, operator: ast.cmpop, left: Operand, right: Operand, span: Span) -> Operand:
    left, right = expand_extents(frame, left, span), expand_extents(frame, right, span)
    if isinstance(operator, ast.In | ast.NotIn):
        found = _membership(frame, left, right, span)
        return found if isinstance(operator, ast.In) else logical_not(frame, found, span)
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if not isinstance(operator, _EQUALITIES) or (isinstance(left, Value) and isinstance(right, Value)):
        symbol = _SYMBOLS[type(operator)]
        return hir.binary(frame.emitter, symbol, as_run_time(left, span), as_run_time(right, span), span)
    equal = _equality(frame, left, right, span)
    return equal if isinstance(operator, ast.Eq | ast.Is) else logical_not(frame, equal, span)


def _equality(frame: Frame, left: Operand, right: Operand, span: Span) -> Operand:
    if left is None or right is None:
        return left is right
    # An event that a branch or a loop changes is an index. A plain integer is never an event.
    if any(isinstance(side, Value) and side.type is INDEX and not side.weak for side in (left, right)):
        left, right = (
            hir.literal(list(Event).index(it), span) if isinstance(it, Event) else it for it in (left, right)
        )
    for value, other in ((left, right), (right, left)):
        if isinstance(value, Value) and (isinstance(other, Value | bool) or value.known is None):
            return hir.binary(frame.emitter, "==", as_run_time(left, span), as_run_time(right, span), span)
    first, second = (to_python(side, "each side of this comparison") for side in (left, right))
    if first is UNKNOWN or second is UNKNOWN:
        return UNKNOWN
    if _are_incomparable(first, second) or _are_incomparable(second, first):
        message = f"this compares {hir.describe(left)} with {hir.describe(right)}, which can never be equal"
        raise SemanticError("type-mismatch", message)
    return bool(first == second)


def _are_incomparable(first: object, second: object) -> bool:
    """Whether the two can never be equal, so that comparing them is a mistake that would silently drop a branch.

    An option may equal its string value.
    """
    if isinstance(first, Option):
        return type(second) not in (type(first), str)
    if isinstance(first, tuple):
        return isinstance(second, int | float)
    return isinstance(first, ScalarType | PadValue) and not isinstance(second, type(first))


def _membership(frame: Frame, item: Operand, container: Any, span: Span) -> Operand:
    if item is UNKNOWN or container is UNKNOWN:
        return UNKNOWN
    if isinstance(container, tuple):
        found: Operand = False
        for member in container:
            equal = UNKNOWN if member is UNKNOWN else _equality(frame, item, member, span)
            found = short_circuit(frame, "|", found, equal, [], span)
        return found
    key = to_python(item, "the left side of `in`")
    is_container = isinstance(container, Container) and not isinstance(container, type)
    if not is_container or (isinstance(container, str) and not isinstance(key, str | Absent)):
        raise SemanticError("operand-type", f"`in` searches a tuple or a table, found {hir.describe(container)}")
    if key is UNKNOWN:
        return UNKNOWN
    return key in (list(container) if isinstance(container, Mapping | set | frozenset) else container)


def short_circuit(frame: Frame, symbol: str, left: Operand, right: Operand, nodes: list[Node], span: Span) -> Operand:
    """Emit `left and right` or `left or right`. `nodes` compute `right`, and are guarded if they are not pure."""
    short_circuit_on = symbol == "|"
    if left is short_circuit_on:
        return left
    if isinstance(left, Value) and not is_speculatable(nodes) and isinstance(right := as_run_time(right, span), Value):
        result = Value(i1, span, left.known if left.known == short_circuit_on else None)
        arms = Region((), nodes, (right,)), Region((), (), (Constant(i1, span, short_circuit_on),))
        then, otherwise = reversed(arms) if short_circuit_on else arms
        frame.emitter.nodes.append(hir.Branch(span, left, then, otherwise, (result,)))
        return result
    frame.analysis.speculate(nodes, left, truth=not short_circuit_on)
    if isinstance(left, bool) or right is short_circuit_on:
        return right
    if isinstance(right, bool):
        return left
    joined = hir.binary(frame.emitter, symbol, left, right, span)
    if short_circuit_on in (hir.constant_value(left), hir.constant_value(right)):
        if not isinstance(joined, Value):
            return short_circuit_on
        joined.known = short_circuit_on
    return joined


def is_speculatable(nodes: Sequence[Node]) -> bool:
    """Whether the nodes can be executed speculatively: none can trap or has a side effect."""
    for node in hir.walk(nodes):
        if isinstance(node, hir.Binary) and node.operator in ("//", "%") and not hir.constant_value(node.right):
            return False
        if isinstance(node, hir.Instruction) and not (node.results and (node.name not in OPS or OPS[node.name].pure)):
            return False
        if isinstance(node, hir.ProcedureCall) and not is_speculatable(node.callee.body.nodes):
            return False
    return True

"""`and` and `or`, which short-circuit and give one of their operands."""

import ast

from vpto_frontend import hir
from vpto_frontend.analysis.branches import Merge, common_type
from vpto_frontend.analysis.conditions import as_condition, short_circuit
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.hir import Node, Operand, SemanticError, Value
from vpto_frontend.language import i1, is_integer


@expression(ast.BoolOp)
def _logical(frame: Frame, node: ast.BoolOp) -> Operand:
    symbol, short_circuit_on = ("&", False) if isinstance(node.op, ast.And) else ("|", True)
    result: Operand = not short_circuit_on
    has_error = False
    for side in node.values:
        if result is short_circuit_on or (not _is_boolean(result) and _known_truth(result) is short_circuit_on):
            break
        nodes: list[Node] = []
        roll_back, reported = frame.analysis.checkpoint(), len(frame.info.diagnostics)
        with frame.emitter.into(nodes):
            operand = _operand(frame, side)
        if len(frame.info.diagnostics) > reported:
            if _known_truth(result) is short_circuit_on:
                roll_back()  # Python would have short-circuited before this operand.
                break
            has_error |= operand is UNKNOWN
        if _is_boolean(result) and _is_boolean(operand):
            result = short_circuit(frame, symbol, result, operand, nodes, frame.span(node))
        elif (truth := _known_truth(result)) is None:
            result = _select(frame, node, result, operand, nodes)
        elif truth is not short_circuit_on:
            frame.emitter.nodes.extend(nodes)
            result = operand
    return UNKNOWN if has_error else result


def _operand(frame: Frame, side: ast.expr) -> Operand:
    """Evaluate one operand. Where only the truth of the result is used, only the operand's truth is kept."""
    if frame.stops and side in frame.stops.joined:
        frame.stops.before(frame, frame.stops.joined[side])
    operand = frame.evaluate_enclosed(side)
    if _is_boolean(operand) and not isinstance(operand, hir.ConstexprValue):
        return operand
    is_tested = side in _tested(frame)
    try:
        if is_tested or (isinstance(operand, Value) and hir.scalar_type(operand) is None):
            return as_condition(frame, operand, frame.span(side))
    except SemanticError as error:
        return frame.report_error(error, side)
    return operand


def _tested(frame: Frame) -> set[ast.expr]:
    if frame.stops and frame.analysis.keeps_tested_locals:
        return frame.summary.tested_directly
    return frame.summary.tested_on_simulator if frame.analysis.for_simulator else frame.summary.tested


def _is_boolean(operand: Operand) -> bool:
    return operand is UNKNOWN or isinstance(operand, bool) or hir.scalar_type(operand) is i1


def _known_truth(operand: Operand) -> bool | None:
    if isinstance(operand, Value):
        number = hir.constant_value(operand)
        return None if number is None else bool(number)
    return None if operand is UNKNOWN else bool(operand)


def _select(frame: Frame, node: ast.BoolOp, left: Operand, right: Operand, nodes: list[Node]) -> Operand:
    """Choose between two operands at run time. `nodes` compute `right`."""
    if not (isinstance(left, Value) and hir.is_fully_known((left, right))):
        return UNKNOWN
    span, is_and = frame.span(node), isinstance(node.op, ast.And)
    test, right = hir.to_bool(frame.emitter, left, span), as_run_time(right, span)
    with frame.emitter.into(nodes):
        second = _promoted(frame, right, left)
    first = _promoted(frame, left, right)
    if isinstance(first, Value) and isinstance(second, Value) and common_type(first, second) is not None:
        merge = Merge(frame, span, (nodes, []) if is_and else ([], nodes))
        result = merge.operands(second, first) if is_and else merge.operands(first, second)
        merge.finish(test)
        return result
    word, (one, other) = "and" if is_and else "or", hir.describe_pair(left, right)
    message = f"`{word}` cannot choose between {one} and {other}, so it gives a truth value; give both one type"
    frame.report(Diagnostic("lossy-conversion", message, span, "warning", found=hir.type_facts(left, right)))
    with frame.emitter.into(nodes):
        truth = as_condition(frame, right, span)
    return short_circuit(frame, "&" if is_and else "|", test, truth, nodes, span)


def _promoted(frame: Frame, operand: Operand, other: Operand) -> Operand:
    """Convert a truth value or a plain integer to the other operand's type, where it is the same number."""
    own, wanted = hir.scalar_type(operand), hir.scalar_type(other)
    if not isinstance(operand, Value) or wanted is None:
        return operand
    if own is i1:
        return hir.convert(frame.emitter, operand, wanted, operand.span)
    if operand.weak and wanted is not i1 and not is_integer(wanted) and isinstance(operand.known, int):
        return hir.coerce(frame.emitter, operand, wanted, operand.span) or operand
    return operand

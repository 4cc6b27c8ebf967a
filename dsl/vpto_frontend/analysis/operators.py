"""Literals and arithmetic operators."""

import ast

from vpto_frontend.analysis.conditions import as_condition, logical_not
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.python_values import as_run_time, from_python
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Operand, SemanticError, binary, invert, negate, scalar_type
from vpto_frontend.syntax import hex_digits

_SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
}


@expression(ast.Constant)
def _constant(frame: Frame, node: ast.Constant) -> Operand:
    if isinstance(node.value, bytes | complex):
        raise SemanticError("unsupported-syntax", f"a kernel cannot contain {type(node.value).__name__} values")
    # Error recovery replaces broken code with an ellipsis.
    operand = UNKNOWN if node.value is ... else from_python(node.value, frame.span(node))
    if node.kind and isinstance(operand, Constant):
        operand.hex_digits = hex_digits(node)
    return operand


@expression(ast.Tuple, ast.List)
def _tuple(frame: Frame, node: ast.Tuple | ast.List) -> Operand:
    members = tuple([frame.evaluate(member) for member in node.elts])
    return UNKNOWN if any(isinstance(member, ast.Starred) for member in node.elts) else members


@expression(ast.BinOp)
def _binary(frame: Frame, node: ast.BinOp) -> Operand:
    return binary_operator(frame, node.op, frame.evaluate(node.left), frame.evaluate(node.right), frame.span(node))


def binary_operator(frame: Frame, operator: ast.operator, left: Operand, right: Operand, span: Span) -> Operand:
    if isinstance(operator, ast.MatMult):
        raise SemanticError("operand-type", "a kernel has no `@`; in a cube kernel, use `pto.mad`")
    return binary(frame.emitter, _SYMBOLS[type(operator)], as_run_time(left, span), as_run_time(right, span), span)


@expression(ast.UnaryOp)
def _unary(frame: Frame, node: ast.UnaryOp) -> Operand:
    operand, span = frame.evaluate(node.operand), frame.span(node)
    if isinstance(node.op, ast.Not):
        return logical_not(frame, as_condition(frame, operand, span), span)
    if isinstance(node.op, ast.UAdd):
        return operand if scalar_type(operand) else negate(frame.emitter, operand, span)
    return (negate if isinstance(node.op, ast.USub) else invert)(frame.emitter, operand, span)

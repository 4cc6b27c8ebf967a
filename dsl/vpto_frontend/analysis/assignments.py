"""Assignments and expression statements."""

import ast
from collections.abc import Sequence

from vpto_frontend import hir, language
from vpto_frontend.analysis.events import number_of
from vpto_frontend.analysis.frame import Binding, Frame, statement
from vpto_frontend.analysis.operators import binary_operator
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.results import ExprInfo
from vpto_frontend.analysis.summary import names_in
from vpto_frontend.analysis.tuples import expand_extents, length
from vpto_frontend.analysis.unpack_fixes import name_results
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.hir import Constant, Extents, Operand, SemanticError, TileSlice, TileType, Value, ViewType
from vpto_frontend.language import INDEX, AlignType, MaskType, PointerType, ScalarType, VectorType, VRegType
from vpto_frontend.ops import EXPECTED_SLICE, Call

_TYPES = (ScalarType, PointerType, VRegType, VectorType, MaskType, AlignType)
_CLASSES = ((language.Tile, TileType), (language.TensorView, ViewType), (language.PartitionTensorView, ViewType))


def bind(frame: Frame, name: str, operand: Operand, span: Span) -> Operand:
    if frame.analysis.numbered_events and (frame.source, name) in frame.analysis.numbered_events:
        operand = number_of(operand, span) if isinstance(operand, language.Event) else operand
    if isinstance(operand, Constant):
        variable = Constant(operand.type, operand.span, operand.known, weak=operand.weak)
        variable.hex_digits, operand = operand.hex_digits, variable
    return bind_as_is(frame, name, operand, span)


def bind_as_is(frame: Frame, name: str, operand: Operand, span: Span) -> Operand:
    earlier = frame.locals.get(name)
    if isinstance(operand, Value):
        operand.name = operand.name or name
        if earlier and isinstance(earlier.operand, Value) and earlier.operand.type == operand.type:
            span = earlier.typed_at
    frame.locals[name] = Binding(operand, span)
    return operand


def assign(frame: Frame, target: ast.expr, operand: Operand) -> None:
    if isinstance(target, ast.Name):
        if isinstance(operand, TileSlice) and operand.is_element:
            operand = frame.report(Diagnostic("tile-index", EXPECTED_SLICE, operand.span))
        operand = bind(frame, target.id, operand, frame.span(target))
        frame.info.expressions.append(ExprInfo(frame.source, target, operand))
        return
    if isinstance(target, ast.Tuple | ast.List) and not any(isinstance(it, ast.Starred) for it in target.elts):
        for member, part in zip(target.elts, _unpack(frame, target, operand), strict=True):
            assign(frame, member, part)
        return
    advice = "store with `pto.vsts` or `pto.store_scalar`" if isinstance(target, ast.Subscript) else "name each value"
    frame.error("unsupported-syntax", f"a kernel assigns only to names; {advice}", target)
    for name in names_in(target):
        assign(frame, name, UNKNOWN)


def _unpack(frame: Frame, target: ast.Tuple | ast.List, operand: Operand) -> Sequence[Operand]:
    count, span = len(target.elts), frame.span(target)
    if isinstance(operand, Extents) and length(operand) is None:
        return [frame.emitter.hole(INDEX, span, UNKNOWN) for _ in range(count)]
    try:
        operand = expand_extents(frame, operand, span)
    except SemanticError as error:
        operand = frame.report_error(error, target)
    if isinstance(operand, tuple) and len(operand) == count:
        return operand
    if operand is not UNKNOWN:
        message = f"expected {count} value{'s' * (count != 1)} to unpack, found {hir.describe(operand)}"
        frame.error("unpacking", message, target)
    return [UNKNOWN] * count


def _evaluate_assigned_value(frame: Frame, node: ast.expr) -> Operand:
    operand = frame.evaluate(node)
    if operand is None and (call := _op_call(frame, node)) and not call.overload.evaluate:
        return frame.error("no-value", f"`{call.op.name}` gives no value to assign", node)
    return operand


def _op_call(frame: Frame, node: ast.expr) -> Call | None:
    """The op call that was just evaluated, if `node` is one."""
    resolved_calls = frame.info.resolved_calls
    return resolved_calls[-1].call if resolved_calls and resolved_calls[-1].node is node else None


def _report_missing_unpack(frame: Frame, target: ast.Name, node: ast.expr, call: Call) -> Operand:
    """Report several results assigned to one name."""
    results, span = [result.text(call) for result in call.overload.returns], frame.span(target)
    message = f"`{call.op.name}` gives {len(results)} values ({', '.join(results)}), and each needs a name"
    assert isinstance(node, ast.Call)
    return frame.report(Diagnostic("unpacking", message, span, fixes=name_results(frame, target, node, call)))


@statement(ast.Assign)
def _assign(frame: Frame, node: ast.Assign, rest: Sequence[ast.stmt]) -> None:
    operand = _evaluate_assigned_value(frame, node.value)
    if isinstance(operand, tuple) and isinstance(node.targets[0], ast.Name) and (call := _op_call(frame, node.value)):
        operand = _report_missing_unpack(frame, node.targets[0], node.value, call) if call.overload.returns else operand
    for target in node.targets:
        assign(frame, target, operand)


@statement(ast.AugAssign)
def _augmented_assign(frame: Frame, node: ast.AugAssign, rest: Sequence[ast.stmt]) -> None:
    current = frame.evaluate(node.target) if isinstance(node.target, ast.Name) else UNKNOWN
    try:
        operand = binary_operator(frame, node.op, current, frame.evaluate(node.value), frame.span(node))
    except SemanticError as error:
        operand = frame.report_error(error, node)
    assign(frame, node.target, operand)


@statement(ast.AnnAssign)
def _annotated_assign(frame: Frame, node: ast.AnnAssign, rest: Sequence[ast.stmt]) -> None:
    diagnostics = frame.info.diagnostics
    earlier = len(diagnostics)
    annotation = frame.evaluate_enclosed(node.annotation)
    # A pointer type in an annotation does not need `advanced=True`.
    diagnostics[earlier:] = [it for it in diagnostics[earlier:] if it.code != "needs-advanced"]
    if node.value is not None:
        try:
            value = _evaluate_assigned_value(frame, node.value)
            operand = _coerce_to_annotation(frame, value, annotation, frame.span(node.value))
        except SemanticError as error:
            operand = frame.report_error(error, node.value)
        assign(frame, node.target, operand)


def _coerce_to_annotation(frame: Frame, operand: Operand, annotation: Operand, span: Span) -> Operand:
    if isinstance(annotation, _TYPES):
        operand = frame.emitter.hole(annotation, span, UNKNOWN) if operand is UNKNOWN else as_run_time(operand, span)
        if isinstance(operand, Value):
            coerced = hir.coerce(frame.emitter, operand, annotation, span)
            if isinstance(coerced, Constant):
                return Constant(coerced.type, span, coerced.known)
            if coerced or hir.may_equal(operand.type, annotation):
                return coerced or operand
        wanted = hir.describe_type(annotation)
    else:
        kind = next((kind for public, kind in _CLASSES if annotation is public), None)
        if kind is None or operand is UNKNOWN or isinstance(getattr(operand, "type", None), kind):
            return operand
        wanted = "a tile" if kind is TileType else "a view"
    message = f"the annotation says {wanted}, found {hir.describe(operand)}"
    raise SemanticError("type-mismatch", message, expected=hir.type_facts(annotation), found=hir.type_facts(operand))


@statement(ast.Expr)
def _expression_statement(frame: Frame, node: ast.Expr, rest: Sequence[ast.stmt]) -> None:
    operand, call = frame.evaluate(node.value), _op_call(frame, node.value)
    if call and call.op.pure and hir.values_in(operand):
        message = f"the result of `{call.op.name}` is not used; the call changes none of its arguments"
        frame.report(Diagnostic("unused-value", message, frame.span(node.value), "warning"))


@statement(ast.Pass)
def _pass(frame: Frame, node: ast.Pass, rest: Sequence[ast.stmt]) -> None:
    pass

"""Analyses function bodies and procedure calls. A procedure is specialized for each set of argument types."""

import ast
import re
from collections.abc import Hashable, Mapping, Sequence

from vpto_frontend import hir
from vpto_frontend.analysis.arguments import CallArgument, has_recovered_argument, match, mismatch
from vpto_frontend.analysis.frame import RESULT, Analysis, AnalysisAborted, Binding, Frame, Specialization
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.analysis.results import ExprInfo
from vpto_frontend.analysis.summary import parameters_of
from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, Procedure
from vpto_frontend.diagnostics import span_of
from vpto_frontend.hir import Extents, Node, Operand, Region, TileSlice, Value
from vpto_frontend.limits import INLINE_DEPTH
from vpto_frontend.ops import ANYTHING, Param


def analyse_body(
    analysis: Analysis, source: FunctionSource, arguments: Mapping[str, Operand]
) -> tuple[Region, Operand]:
    """Return the function's body as a region, whose parameters are the values in `arguments`, and its result."""
    frame, parameters = Frame(analysis, source), []
    nodes: list[Node] = []
    for node in parameters_of(source.node):
        operand = arguments.get(node.arg, UNKNOWN)
        frame.locals[node.arg] = Binding(operand, frame.span(node))
        frame.info.expressions.append(ExprInfo(source, node, operand))
        for value in hir.values_in(operand):
            value.name, value.span = node.arg, frame.span(node)
            parameters.append(value)
    with analysis.emitter.into(nodes):
        result = frame.locals[RESULT].operand if frame.run(source.node.body) else None
    yielded = tuple(value for value in hir.values_in(result) if hir.is_concrete(value.type))
    return Region(tuple(parameters), nodes, yielded), result


def bind_arguments(
    frame: Frame, procedure: Procedure, node: ast.Call, arguments: Sequence[CallArgument]
) -> dict[str, CallArgument] | None:
    """The argument for each parameter, in parameter order, or None if the call does not match."""
    function, span = procedure.source.node, frame.span(node)
    params = [Param(it.arg, ANYTHING, procedure.defaults.get(it.arg, MISSING)) for it in function.args.args]
    if len(params) != len(parameters_of(function)):
        return None  # Already reported at its declaration.
    found = match(params, arguments)
    if found.unexpected or found.missing:
        if not has_recovered_argument(arguments):
            frame.report(mismatch(frame, function.name, node, params, found))
        return None
    return {it.name: found.given.get(it.name) or CallArgument(node, from_python(it.default, span)) for it in params}


def call_procedure(frame: Frame, procedure: Procedure, node: ast.Call, arguments: Sequence[CallArgument]) -> Operand:
    function, span, analysis = procedure.source.node, frame.span(node), frame.analysis
    bound = bind_arguments(frame, procedure, node, arguments)
    if bound is None:
        return UNKNOWN
    operands = {name: argument.operand for name, argument in bound.items()}
    if node.keywords:
        # As in upstream, arguments are computed in the order of the parameters.
        nodes = frame.emitter.nodes
        nodes[arguments[0].nodes.start :] = [step for argument in bound.values() for step in nodes[argument.nodes]]
    if any(entered is procedure for entered, _ in analysis.calls) or procedure is analysis.root:
        message = f"`{function.name}` calls itself, so it cannot be inlined; write a loop"
        return frame.error("recursion", message, node.func)
    if len(analysis.calls) >= INLINE_DEPTH.maximum:
        raise AnalysisAborted(INLINE_DEPTH, span)
    key = (procedure, _specialization_key(tuple(operands.values())))
    if key in analysis.specializations:
        # Lowering inlines every call, so each one counts.
        analysis.spend(analysis.specializations[key].steps, span)
    else:
        before = analysis.steps
        analysis.calls.append((procedure, span))
        try:
            specialization = _specialize(analysis, procedure, operands)
        finally:
            analysis.calls.pop()
        analysis.specializations[key] = specialization._replace(steps=analysis.steps - before)
    callee, returned, _ = analysis.specializations[key]
    if callee is None:
        hole = frame.emitter.hole
        return hir.map_values(returned, lambda value: hole(value.type, span, None if value.known is None else UNKNOWN))
    result = hir.map_values(returned, lambda value: Value(value.type, span, value.known, weak=value.weak))
    results = tuple(value for value in hir.values_in(result) if hir.is_concrete(value.type))
    frame.emitter.nodes.append(hir.ProcedureCall(span, callee, tuple(hir.values_in(tuple(operands.values()))), results))
    return result


def _specialize(analysis: Analysis, procedure: Procedure, operands: Mapping[str, Operand]) -> Specialization:
    def parameter(value: Value) -> Value:
        return Value(value.type, value.span, value.known, weak=value.weak)

    source, parameters = procedure.source, {name: hir.map_values(it, parameter) for name, it in operands.items()}
    body, result = analyse_body(analysis, source, parameters)
    if not all(hir.is_concrete(value.type) for value in body.parameters):
        analysis.emitter.complete = False
        return Specialization(None, result)
    symbol = f"__tl_inline_{re.sub(r'[^A-Za-z0-9]', '_', source.node.name)}_{len(analysis.specializations)}"
    return Specialization(hir.Function(span_of(source.node, source.anchor), symbol, body), result)


def _specialization_key(operand: Operand) -> Hashable:
    """A key that is equal for two arguments exactly when analysis cannot tell them apart."""
    if isinstance(operand, Value):
        return operand.type, repr(operand.known), operand.weak
    if isinstance(operand, tuple):
        return tuple(map(_specialization_key, operand))
    if isinstance(operand, TileSlice):
        return _specialization_key(tuple(hir.values_in(operand))), operand.is_column, operand.is_element
    if isinstance(operand, Extents):
        return operand.owner.type, operand.attribute
    try:
        return type(operand), hash(operand), operand
    except TypeError:
        return id(operand)

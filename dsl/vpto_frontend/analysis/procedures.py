"""Analyses function bodies and procedure calls. A procedure is specialized for each set of argument types."""

import ast
import re
from collections.abc import Hashable, Mapping, Sequence

from vpto_frontend import hir
from vpto_frontend.analysis.arguments import CallArgument, has_recovered_argument, match, mismatch
from vpto_frontend.analysis.frame import RESULT, Analysis, AnalysisAborted, Binding, Frame, Specialization
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.analysis.results import ExprInfo
from vpto_frontend.analysis.stops import StopMarker, stop_at_end
from vpto_frontend.analysis.summary import parameters_of
from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, Procedure
from vpto_frontend.diagnostics import Span, span_of
from vpto_frontend.hir import Extents, Node, Operand, Region, TileSlice, Value
from vpto_frontend.limits import INLINE_DEPTH
from vpto_frontend.ops import ANYTHING, Param


def analyse_body(
    analysis: Analysis, source: FunctionSource, arguments: Mapping[str, Operand]
) -> tuple[Region, Operand]:
    """Return the function's body as a region, whose parameters are the values in `arguments`, and its result."""
    frame, parameters = Frame(analysis, source), []
    frame.stops = StopMarker(source.node) if analysis.for_debugger else None
    if not (analysis.calls or analysis.flattens_branches or analysis.numbered_events):
        frame.reuse = analysis.reuse
    nodes: list[Node] = []
    for node in parameters_of(source.node):
        operand = arguments.get(node.arg, UNKNOWN)
        frame.locals[node.arg] = Binding(operand, frame.span(node))
        frame.info.expressions.append(ExprInfo(source, node, operand))
        for value in hir.values_in(operand):
            value.name, value.span = node.arg, frame.span(node)
            parameters.append(value)
    with analysis.emitter.into(nodes):
        result = frame.locals[RESULT].operand if frame.run([*source.node.body, *stop_at_end(frame)]) else None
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
    analysis.procedure_calls += 1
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
    callee, returned, _, _ = _specialization(analysis, procedure, operands, span)
    if callee is None:
        hole = frame.emitter.hole
        return hir.map_values(returned, lambda value: hole(value.type, span, None if value.known is None else UNKNOWN))
    result = hir.map_values(returned, lambda value: value.copy(span))
    results = tuple(value for value in hir.values_in(result) if hir.is_concrete(value.type))
    frame.emitter.nodes.append(hir.ProcedureCall(span, callee, tuple(hir.values_in(tuple(operands.values()))), results))
    return result


def functions_of(analysis: Analysis) -> dict[str, hir.Function]:
    """The functions of the procedures that have been called, by symbol."""
    return {it.function.symbol: it.function for it in analysis.specializations.values() if it.function}


def _specialization(
    analysis: Analysis, procedure: Procedure, operands: Mapping[str, Operand], span: Span
) -> Specialization:
    arguments, emitter = tuple(operands.values()), analysis.emitter
    signature = procedure, analysis.section, specialization_key(arguments)
    key = signature, tuple(map(hir.bounds.bounds_of, hir.values_in(arguments)))
    if cached := analysis.specializations.get(key):
        # Lowering inlines every call, so each one counts.
        analysis.spend(cached.steps, span)
        emitter.widenings += cached.is_widened
        return cached
    steps, widenings = analysis.steps, emitter.widenings
    source = procedure.source
    parameters = {name: hir.map_values(it, lambda value: value.copy(value.span)) for name, it in operands.items()}
    analysis.calls.append((procedure, span))
    try:
        body, result = analyse_body(analysis, source, parameters)
    finally:
        analysis.calls.pop()
    function, is_widened = None, emitter.widenings > widenings
    if all(hir.is_concrete(value.type) for value in body.parameters):
        # Calls whose arguments differ only in their bounds share one function, unless that changes its IR.
        alike = [it for (other, _), it in analysis.specializations.items() if other == signature and not it.is_widened]
        if alike and emitter.complete and not is_widened:
            function = alike[0].function
        else:
            symbol = f"__tl_inline_{re.sub(r'[^A-Za-z0-9]', '_', source.node.name)}_{len(functions_of(analysis))}"
            function = hir.Function(span_of(source.node, source.anchor), symbol, body)
    else:
        emitter.complete = False
    analysis.specializations[key] = Specialization(function, result, analysis.steps - steps, is_widened)
    return analysis.specializations[key]


def specialization_key(operand: Operand) -> Hashable:
    """A key that is equal for two arguments exactly when analysis cannot tell them apart."""
    if isinstance(operand, Value):
        return operand.type, repr(operand.known), operand.weak
    if isinstance(operand, tuple):
        return tuple(map(specialization_key, operand))
    if isinstance(operand, TileSlice):
        return specialization_key(tuple(hir.values_in(operand))), operand.is_column, operand.is_element
    if isinstance(operand, Extents):
        return operand.owner.type, operand.attribute
    try:
        return type(operand), hash(operand), operand
    except TypeError:
        return id(operand)

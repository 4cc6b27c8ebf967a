"""Resolves the overload of an op call, checks its arguments, and emits its instructions."""

import ast
from collections.abc import Sequence
from contextlib import suppress

from vpto_frontend.analysis import fixes
from vpto_frontend.analysis.arguments import CallArgument, Match, has_recovered_argument, match, mismatch
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.macros import CallHost
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.analysis.results import MaskMismatch, ResolvedCall
from vpto_frontend.analysis.tuples import expand_extents
from vpto_frontend.analysis.units import wrong_unit
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Severity, join_words
from vpto_frontend.hir import Extents, Operand, SemanticError, Value, bounds, is_fully_known
from vpto_frontend.language import MaskType
from vpto_frontend.ops import Call, Op, Overload, Param

# These give an i64, which is never large.
_CORE_NUMBERS = frozenset({"get_block_idx", "get_block_num", "get_subblock_idx", "get_subblock_num"})


def check_placement(frame: Frame, op: Op, node: ast.Call) -> bool:
    """Report an op that this kernel or section may not call. Returns whether to go on checking the call."""
    definition = frame.analysis.definition
    if not frame.expanded_at and (message := wrong_unit(frame.analysis, op)):
        frame.error("wrong-unit", message, node.func)
        return False
    if definition is None or frame.expanded_at:
        return True
    if op.advanced and definition.advanced is False and definition.unit == "vector" and not frame.analysis.calls:
        # Upstream accepts this inside another call or a condition, and such kernels must keep working.
        severity: Severity = "warning" if frame.enclosed else "error"
        message, span = f"`{op.name}` needs `advanced=True` in the kernel's decorator", frame.span(node.func)
        frame.report(Diagnostic("needs-advanced", message, span, severity, fixes=fixes.enable_advanced(frame.source)))
    return True


def call_op(frame: Frame, op: Op, node: ast.Call, arguments: Sequence[CallArgument]) -> Operand:
    if not check_placement(frame, op, node):
        return UNKNOWN
    span = frame.span(node)
    arguments = [
        it._replace(operand=expand_extents(frame, it.operand, span)) if type(it.operand) is Extents else it
        for it in arguments
    ]
    overload, found, ambiguous = _resolve_overload(op, arguments)
    call = Call(op, overload, span, CallHost(frame), frame.analysis.section)
    frame.info.resolved_calls.append(ResolvedCall(frame.source, node, call))
    if found.unexpected or found.missing:
        return _report_mismatch(frame, node, call, arguments, found)
    if ambiguous:
        return UNKNOWN if any(len(other.returns) != len(overload.returns) for other in op.overloads) else _holes(call)
    try:
        _check_arguments(call, found)
        if overload.evaluate:
            return overload.evaluate(call)
        if not all(map(is_fully_known, call.arguments.values())):
            return _holes(call)
        for rule in overload.rules:
            rule(call)
        result = overload.lower(call) if overload.lower else call.emit()
        if op.name in _CORE_NUMBERS and isinstance(result, Value):
            result.bounds = bounds.SIZE
        return result
    except SemanticError as error:
        return frame.report(_diagnose(frame, node, call, found, error))


def _diagnose(frame: Frame, node: ast.Call, call: Call, found: Match, error: SemanticError) -> Diagnostic:
    """Turn an error into a diagnostic on the argument that it is about, with quick fixes."""
    argument, message = found.given.get(error.parameter or ""), error.message
    quick_fixes = fixes.use_options(frame, node, call, found.given, error.suggested_options)
    wanted = error.expected_type
    if error.code == "mask-width" and argument and isinstance(argument.operand, Value) and isinstance(wanted, MaskType):
        # Its fix must suit every instance, so it is found later.
        use, masks = ResolvedCall(frame.source, node, call), fixes.masks_in_scope(frame, wanted)
        record = MaskMismatch(frame.span(argument.node), use, argument.node, argument.operand, wanted, masks)
        frame.info.mask_mismatches.append(record)
    if error.code == "argument-type" and (others := _alternatives(call, error.parameter)):
        message += f"; it also takes {join_words(others, 'or', quote='')}"
    at = frame.span(argument.node if argument else node.func)
    return error.at(at)._replace(message=message, fixes=quick_fixes)


def _alternatives(call: Call, parameter: str | None) -> list[str]:
    """What the other overloads with the same parameter names accept for `parameter`."""
    names = [param.name for param in call.overload.params]
    siblings = [overload for overload in call.op.overloads if [param.name for param in overload.params] == names]
    params = (param for overload in (call.overload, *siblings) for param in overload.params if param.name == parameter)
    return list(dict.fromkeys(param.constraint.expected(call) for param in params))[1:]


def _resolve_overload(op: Op, arguments: Sequence[CallArgument]) -> tuple[Overload, Match, bool]:
    """The overload that matches, or else the closest; and whether unknown arguments make the choice ambiguous."""
    if len(op.overloads) == 1:
        return op.overloads[0], match(op.overloads[0].params, arguments), False
    decided = all(argument.operand is not UNKNOWN for argument in arguments)
    ranked = []
    for overload in op.overloads:
        found = match(overload.params, arguments)
        fits = [_may_take(it, found.given[it.name].operand) for it in overload.params if it.name in found.given]
        miscounted = len(found.unexpected) + len(found.missing)
        if decided and not miscounted and all(fits):
            return overload, found, False
        # The leading arguments are the best sign of which overload was meant.
        leading = (*fits, False).index(False)
        ranked.append(((fits.count(False) + miscounted, -leading, miscounted), overload, found))
    _, overload, found = min(ranked, key=lambda candidate: candidate[0])
    return overload, found, sum(rank[0] == 0 for rank, _, _ in ranked) > 1


def _may_take(param: Param, operand: Operand) -> bool:
    is_omitted = operand is None and param.default is None
    return operand is UNKNOWN or is_omitted or param.constraint.matches_category(operand)


def _check_arguments(call: Call, found: Match) -> None:
    params, given, accepted = call.overload.params, found.given, call.arguments
    for param in params:
        argument = given.get(param.name)
        accepted[param.name] = argument.operand if argument else from_python(param.default, call.span)
    call.source_arguments = {name: (argument.operand, argument.nodes) for name, argument in given.items()}
    for param in sorted(params, key=lambda param: param.constraint.checked_last):
        operand = accepted[param.name]
        if operand is not UNKNOWN and not (operand is None and param.default is None):
            call.parameter = param.name
            accepted[param.name] = param.constraint.check(operand, call)


def _holes(call: Call) -> Operand:
    call.emitter.complete = False
    results = tuple([call.emitter.hole(type_, call.span) for type_ in call.result_types()])
    return results[0] if len(results) == 1 else results or (UNKNOWN if call.overload.evaluate else None)


def _report_mismatch(
    frame: Frame, node: ast.Call, call: Call, arguments: Sequence[CallArgument], found: Match
) -> Operand:
    # The arguments that are present still bind types, for the quick fix and for signature help.
    absent = {param.name: CallArgument(node, UNKNOWN) for param in found.missing}
    valid = False
    with suppress(SemanticError):
        _check_arguments(call, found._replace(given=found.given | absent))
        valid = True
    if has_recovered_argument(arguments):
        return UNKNOWN
    diagnostic = mismatch(frame, call.op.name, node, call.overload.params, found)
    if valid and len(found.missing) == 1 and not found.unexpected:
        (param,) = found.missing
        quick_fixes = fixes.add_mask(frame, node, call, param.name, param.constraint.type(call))
        message = f"{diagnostic.message}, {param.constraint.expected(call)}"
        diagnostic = diagnostic._replace(message=message, fixes=quick_fixes)
    return frame.report(diagnostic)

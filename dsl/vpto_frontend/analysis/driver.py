"""From a kernel's definition and an instance to its `SemanticKernel`. Faults are reported, and never raised."""

from __future__ import annotations

from collections.abc import Callable, Mapping

# Importing these registers their rules for statements and expressions.
from vpto_frontend.analysis import assignments, branches, calls, loops, operators, returns, scopes, subscripts  # noqa: F401
from vpto_frontend.analysis.frame import Abandoned, Analysis, Frame
from vpto_frontend.analysis.outline import outline_of, parameters_of
from vpto_frontend.analysis.parameters import parameter_operands
from vpto_frontend.analysis.procedures import analyse_body
from vpto_frontend.analysis.results import SemanticInfo, SemanticKernel
from vpto_frontend.analysis.surface import scan
from vpto_frontend.definitions import Instance, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.hir import Function, Operand, Region, is_concrete
from vpto_frontend.limits import REGION_DEPTH


def analyse(
    definition: KernelDefinition, instance: Instance, pause: Callable[[], None] | None = None
) -> SemanticKernel:
    """`pause` is called before each statement, and may raise to give up."""
    analysis, source = Analysis(definition, instance, pause), definition.source
    body = _analyse(analysis, parameter_operands(Frame(analysis, source), definition, instance))
    entry = None
    if body and sum(is_concrete(value.type) for value in body.parameters) == len(parameters_of(source.node)):
        entry = Function(span_of(source.node, source.anchor), definition.name, body)
    procedures = tuple(it.function for it in analysis.specializations.values() if it.function) if entry else ()
    complete = entry is not None and analysis.emitter.complete
    return SemanticKernel(definition, instance, analysis.info, entry, procedures, complete)


def analyse_procedure(procedure: Procedure) -> SemanticInfo:
    """What holds for any arguments."""
    analysis = Analysis(procedure, Instance())
    _analyse(analysis, {})
    return analysis.info


def check_without_instance(root: KernelDefinition | Procedure) -> list[Diagnostic]:
    analysis = Analysis(root, Instance())
    frame = Frame(analysis, root.source)
    try:
        for statement in root.source.node.body:
            scan(frame, statement)
    except RecursionError:
        frame.report(_too_deep(analysis))
    return [diagnostic for diagnostic in analysis.info.diagnostics if diagnostic.severity == "error"]


def _analyse(analysis: Analysis, arguments: Mapping[str, Operand]) -> Region | None:
    body, source, diagnostics = None, analysis.root.source, analysis.info.diagnostics
    try:
        body, _ = analyse_body(analysis, source, arguments)
        for statement in outline_of(source).unreachable:
            scan(Frame(analysis, source), statement)
    except Abandoned as abandoned:
        diagnostics.append(abandoned.diagnostic)
    except RecursionError:
        diagnostics.append(_too_deep(analysis))
    # Code is analysed again for each call of its procedure, and in each arm before it that may return.
    first_of_each: dict[tuple[str, str, Span], Diagnostic] = {}
    for diagnostic in diagnostics:
        first_of_each.setdefault((diagnostic.code, diagnostic.message, diagnostic.span), diagnostic)
    diagnostics[:] = first_of_each.values()
    return body


def _too_deep(analysis: Analysis) -> Diagnostic:
    source = analysis.root.source
    return REGION_DEPTH.diagnostic(span_of(source.node.body[0], source.anchor))

"""The entry points of semantic analysis."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

# Importing these registers their rules for statements and expressions.
from vpto_frontend.analysis import (  # noqa: F401
    assignments,
    calls,
    flatten,
    logical,
    loops,
    operators,
    returns,
    scopes,
    subscripts,
)
from vpto_frontend.analysis.debug_info import add_debug_info
from vpto_frontend.analysis.frame import Analysis, AnalysisAborted, Frame
from vpto_frontend.analysis.mask_fixes import with_mask_fixes
from vpto_frontend.analysis.parameters import parameter_operands
from vpto_frontend.analysis.precheck import scan
from vpto_frontend.analysis.procedures import analyse_body, functions_of
from vpto_frontend.analysis.results import SemanticInfo, SemanticKernel
from vpto_frontend.analysis.reuse import StatementCache
from vpto_frontend.analysis.sections import inside
from vpto_frontend.analysis.summary import parameters_of, summarize
from vpto_frontend.analysis.unroll_fixes import advise_unrolling
from vpto_frontend.definitions import UNKNOWN, Instance, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.hir import Function, Operand, Region, is_concrete
from vpto_frontend.limits import INLINE_DEPTH, REGION_DEPTH


def analyse(
    definition: KernelDefinition,
    instance: Instance,
    pause: Callable[[], None] | None = None,
    cache: StatementCache | None = None,
) -> SemanticKernel:
    """Analyse one instance of a kernel. `pause` is called before each statement, and may raise to cancel.

    With the `cache` of the kernel's earlier versions, the result is the same, and shares their unaffected parts.
    """
    analysis = Analysis(definition, instance, pause)
    if cache is None:
        return _analyse_kernel(analysis, definition)
    analysis.reuse = reuse = cache.start(definition, instance)
    kernel = _analyse_kernel(analysis, definition)
    cache.store(reuse)
    return kernel


def for_simulator(kernel: SemanticKernel) -> SemanticKernel:
    """The same kernel with the nodes of its `print` and `assert` statements, which `analyse` leaves out."""
    if kernel.without_debug_info or not kernel.info.debug_statements:
        return kernel
    analysis = Analysis(kernel.definition, kernel.instance)
    analysis.for_simulator = True
    return _analyse_kernel(analysis, kernel.definition)


def for_debugger(kernel: SemanticKernel) -> SemanticKernel:
    """Like `for_simulator`, and with debug information: the ops that `info.statements` describes."""
    if kernel.without_debug_info:
        return kernel

    def attempt(*, keeps_tested_locals: bool) -> SemanticKernel:
        analysis = Analysis(kernel.definition, kernel.instance)
        analysis.for_simulator, analysis.for_debugger = bool(kernel.info.debug_statements), True
        analysis.keeps_tested_locals = keeps_tested_locals
        return replace(_analyse_kernel(analysis, kernel.definition), without_debug_info=kernel)

    # Those operands may have types that a branch or a loop cannot merge, whereas their truth values always merge.
    exact = attempt(keeps_tested_locals=True)
    return attempt(keeps_tested_locals=False) if exact.errors else exact


def _analyse_kernel(analysis: Analysis, definition: KernelDefinition) -> SemanticKernel:
    source, instance = definition.source, analysis.instance
    frame = Frame(analysis, source)
    frame.reuse = analysis.reuse
    body = _analyse(analysis, parameter_operands(frame, definition, instance))
    _advise_unrolling(analysis)
    entry = None
    if body and sum(is_concrete(value.type) for value in body.parameters) == len(parameters_of(source.node)):
        entry = Function(span_of(source.node, source.anchor), definition.name, body)
    procedures = tuple(functions_of(analysis).values()) if entry else ()
    if entry and analysis.for_debugger:
        entry, procedures, analysis.info.statements = add_debug_info(entry, analysis)
    complete = entry is not None and analysis.emitter.complete
    return SemanticKernel(definition, instance, analysis.info, entry, procedures, complete)


def analyse_procedure(procedure: Procedure) -> SemanticInfo:
    """Analyse a procedure with unknown arguments, to find what holds for every call."""
    analysis = Analysis(procedure, Instance())
    _analyse(analysis, {})
    _advise_unrolling(analysis)
    info = analysis.info
    trial = info, partial(_analyse_edited, procedure, Instance())
    info.diagnostics[:] = with_mask_fixes(info.diagnostics, [trial], generic=False)
    return info


def add_checked_fixes(
    diagnostics: Sequence[Diagnostic], kernels: Sequence[SemanticKernel], *, generic: bool
) -> list[Diagnostic]:
    """Add the quick fixes that must first be tried on these instances. A `generic` kernel has several element types."""
    trials = [(each.info, partial(_analyse_edited, each.definition, each.instance)) for each in kernels]
    return with_mask_fixes(diagnostics, trials, generic=generic)


def _analyse_edited(
    root: KernelDefinition | Procedure, instance: Instance, substitutions: Mapping[ast.expr, ast.expr]
) -> SemanticInfo:
    analysis = Analysis(root, instance)
    analysis.substitutions.update(substitutions)
    return _analyse_again(analysis)


def _advise_unrolling(analysis: Analysis) -> None:
    def trial(assumed: dict[ast.For, bool]) -> SemanticInfo:
        unrolled = Analysis(analysis.root, analysis.instance)
        unrolled.assumed_unrolled = assumed
        return _analyse_again(unrolled)

    advise_unrolling(analysis.info.diagnostics, dict(analysis.loops), trial)


def _analyse_again(analysis: Analysis) -> SemanticInfo:
    root, instance = analysis.root, analysis.instance
    frame = Frame(analysis, root.source)
    _analyse(analysis, parameter_operands(frame, root, instance) if isinstance(root, KernelDefinition) else {})
    return analysis.info


def check_without_instance(root: KernelDefinition | Procedure) -> list[Diagnostic]:
    """The errors that need no types or values, which the library raises at decoration."""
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
        body = _analyse_with_changing_events(analysis, arguments)
        with inside(Frame(analysis, source), UNKNOWN):
            for statement in summarize(source).unreachable:
                scan(Frame(analysis, source), statement)
            for owner, statement in dict.fromkeys(analysis.skipped):
                scan(Frame(analysis, owner), statement)
    except AnalysisAborted as aborted:
        diagnostics.append(aborted.diagnostic)
    except RecursionError:
        diagnostics.append(_too_deep(analysis))
    # Remove duplicates: code is analysed once per specialization, and once per arm of an `if` that may return.
    first_of_each: dict[tuple[str, str, Span], Diagnostic] = {}
    for diagnostic in diagnostics:
        first_of_each.setdefault((diagnostic.code, diagnostic.message, diagnostic.span), diagnostic)
    diagnostics[:] = first_of_each.values()
    return body


def _analyse_with_changing_events(analysis: Analysis, arguments: Mapping[str, Operand]) -> Region:
    """A local holds its event as a run-time number only if the kernel has an error otherwise."""
    roll_back = analysis.checkpoint()
    while True:
        body = _analyse_within_limits(analysis, arguments)
        has_error = any(each.code in ("unbound-name", "type-change") for each in analysis.info.diagnostics)
        if not has_error or analysis.changing_events <= analysis.numbered_events:
            return body
        roll_back()
        analysis.numbered_events |= analysis.changing_events
        analysis.steps = 0


def _analyse_within_limits(analysis: Analysis, arguments: Mapping[str, Operand]) -> Region:
    """Nested branches follow the source most closely, so they are flattened only if they exceed a limit."""
    source, roll_back = analysis.root.source, analysis.checkpoint()
    try:
        return analyse_body(analysis, source, arguments)[0]
    except (AnalysisAborted, RecursionError) as error:
        if isinstance(error, AnalysisAborted) and error.limit is INLINE_DEPTH:
            raise
    roll_back()
    analysis.flattens_branches, analysis.steps = True, 0
    return analyse_body(analysis, source, arguments)[0]


def _too_deep(analysis: Analysis) -> Diagnostic:
    source = analysis.root.source
    return REGION_DEPTH.diagnostic(span_of(source.node.body[0], source.anchor))

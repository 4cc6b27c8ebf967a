"""Prepares a kernel for the simulator, which runs in another process, and records the results for hover."""

from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import declared_arguments
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.hir import Instruction, Loop, Operand, ProcedureCall, Value, walk
from vpto_lsp.ide.features.build import fingerprint_of
from vpto_lsp.ide.model import Cursor, FileDiagnostic, MarkupBlock, RequestError, RunInput
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.compilation import Compilation, NoIrError
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.native import narrow_to_headers

# Formatted lane values, keyed by an op's span, its name and the index of the result.
Lanes = Mapping[tuple[Span, str, int], str]
# For each compilation, the document's text at the time of its last run, and the lane values.
_LAST_RUNS: WeakKeyDictionary[Compilation, tuple[str, dict[Value, str]]] = WeakKeyDictionary()


def run_input(ide: Ide, cursor: Cursor) -> RunInput | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    shown = kernel.active_compilation()
    try:
        with ide.workspace.guard(kernel):
            vpto = shown.module_for_simulator().operation.get_asm(enable_debug_info=True)
    except NoIrError as error:
        reason = next((each.message for each in ide.workspace.blocking_errors(kernel, shown)), error)
        raise RequestError(f"{kernel.name} cannot be run: {reason}") from None
    names = [parameter.name for parameter in kernel.definition.parameters]
    stated = declared_arguments(kernel.definition, shown.instance)
    program = {"vpto": vpto, "names": names, "stated": stated, "first_lines": _first_lines(ide, shown.semantic)}
    return RunInput(kernel.name, fingerprint_of(kernel), program)


def record_run(ide: Ide, cursor: Cursor, diagnostics: list[Diagnostic], lanes: Lanes) -> list[FileDiagnostic]:
    """Store the lane values for hover, and resolve the run's diagnostics to file locations."""
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return []
    shown = kernel.active_compilation()
    _LAST_RUNS[shown] = ide.module(kernel.path).document.text, _by_value(shown.semantic, lanes)
    return list(filter(None, map(ide.workspace.resolve, narrow_to_headers(diagnostics, shown.semantic))))


def lanes_in_last_run(ide: Ide, kernel: Kernel, operand: Operand) -> Iterator[MarkupBlock]:
    text, lanes = _LAST_RUNS.get(kernel.active_compilation(), ("", {}))
    if lanes and text == ide.module(kernel.path).document.text:
        for value in operand if isinstance(operand, tuple) else (operand,):
            if isinstance(value, Value) and value in lanes:
                yield MarkupBlock("Lane values at the end of the last run:")
                yield MarkupBlock(lanes[value], "text")


def _first_lines(ide: Ide, kernel: SemanticKernel) -> dict[str, int]:
    """Return the line on which each of the kernel's definitions starts, since its spans are relative to those."""
    functions = list(filter(None, (kernel.entry, *kernel.procedures)))
    nodes = (node for function in functions for node in walk(function.body.nodes))
    anchors = {each.span.anchor for each in (*functions, *nodes)}
    starts = {anchor: ide.workspace.locate(Span(anchor, 1, 0, 1, 0)) for anchor in anchors}
    return {anchor: start.range.start.line for anchor, start in starts.items() if start}


def _by_value(kernel: SemanticKernel, lanes: Lanes) -> dict[Value, str]:
    found: dict[Value, str] = {}
    # Maps each result of a loop or call to the value that its body yields.
    sources: dict[Value, Value] = {}
    for function in filter(None, (kernel.entry, *kernel.procedures)):
        for node in walk(function.body.nodes):
            if isinstance(node, Instruction):
                keys = ((node.span, node.name.removeprefix("pto."), index) for index in range(len(node.results)))
                found |= {value: lanes[key] for value, key in zip(node.results, keys, strict=True) if key in lanes}
            elif isinstance(node, Loop | ProcedureCall):
                body = node.body if isinstance(node, Loop) else node.callee.body
                sources |= zip(node.results, body.yielded, strict=True)
    for value, source in sources.items():
        while source in sources:
            source = sources[source]
        if source in found:
            found[value] = found[source]
    return found

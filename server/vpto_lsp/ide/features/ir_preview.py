"""The IR preview and the memory map. When they cannot show the current text, they say why."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from vpto_frontend.definitions import InstanceError
from vpto_frontend.diagnostics import Span, span_of
from vpto_frontend.hir import Value
from vpto_frontend.syntax import utf8_width
from vpto_lsp.ide import model
from vpto_lsp.ide.features.instances import choice_of, name_of
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.ir_text import compact_ir, stale_reason
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel, function_span
from vpto_lsp.workspace.values import Stage

if TYPE_CHECKING:
    from vpto_native.pipeline import SourceRange

# A kernel's decorator, and its name if that is still there. This is for text that does not parse.
_KERNEL_HEADER = re.compile(r"^[ \t]*@[\w.]*kernel\b(?:.*?\bdef[ \t]+(\w+))?", re.MULTILINE | re.DOTALL)


def preview(ide: Ide, cursor: model.Cursor, stage: Stage, instance: object, compact: bool) -> model.Preview | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return _unanalysed_preview(ide, cursor, stage, compact)
    if instance is None:
        return shown_preview(ide, kernel, stage, compact)
    try:
        compilation = kernel.compile(instance)
    except InstanceError as error:
        raise model.RequestError(str(error)) from None
    return _preview(ide, kernel, compilation, stage, compact, None)


def shown_preview(ide: Ide, kernel: Kernel, stage: Stage = "authoring", compact: bool = False) -> model.Preview:
    last_good = ide.last_good.get(kernel.path, {}).get(kernel.name)
    return _preview(ide, kernel, kernel.active_compilation(), stage, compact, last_good)


def _preview(
    ide: Ide, kernel: Kernel, compilation: Compilation, stage: Stage, compact: bool, fallback: Compilation | None
) -> model.Preview:
    name, choice = name_of(ide, kernel), choice_of(ide, kernel, compilation.instance)
    errors = ide.workspace.blocking_errors(kernel, compilation)
    memory = memory_of(compilation, ide.locate) if stage == "lowered" else ()
    if errors or not compilation.has_ir:
        # Only an overflow is certain: after an error, a statement that allocates a tile may be missing.
        overflows = any(tile.overflows for each in memory for tile in each.tiles)
        errors.sort(key=lambda error: overflows and error.code != "memory-capacity")
        reason = stale_reason(errors[0], kernel.path) if errors else "some of the kernel's types or values are unknown"
        stale = _stale_preview(name, choice, reason, fallback, stage, compact)
        return stale._replace(memory=memory, memory_is_current=True) if overflows else stale
    printed = compilation.render(stage)
    sources, calls = _source_map(ide, printed.lines)
    text = compact_ir(printed.text) if compact else printed.text
    return model.Preview(text, name, choice, None, sources, memory, calls)


def _stale_preview(
    name: model.KernelName,
    choice: model.InstanceChoice,
    reason: str,
    last_good: Compilation | None,
    stage: Stage,
    compact: bool,
) -> model.Preview:
    """Return the last good results, without locations: the text that they describe is gone."""
    text = last_good.render(stage).text if last_good else ""
    memory = memory_of(last_good, lambda _: None) if last_good and stage == "lowered" else ()
    return model.Preview(compact_ir(text) if compact else text, name, choice, reason, {}, memory)


def _unanalysed_preview(ide: Ide, cursor: model.Cursor, stage: Stage, compact: bool) -> model.Preview | None:
    """Return a stale preview that says why what seems to be a kernel was not analysed."""
    for name, diagnostic in () if ide.is_ir(cursor.path) else _unanalysed_kernels(ide, cursor.path):
        is_at_cursor = name.range.start.line <= cursor.position.line <= name.range.end.line
        if is_at_cursor if cursor.kernel is None else name.name == cursor.kernel:
            last_good = ide.last_good.get(cursor.path, {}).get(name.name)
            return _stale_preview(
                name, model.NO_INSTANCE, stale_reason(diagnostic, cursor.path), last_good, stage, compact
            )
    return None


def _unanalysed_kernels(ide: Ide, path: str) -> Iterator[tuple[model.KernelName, model.FileDiagnostic]]:
    """Yield the kernels whose analysis failed, that evaluation did not declare, or whose `def` does not parse."""
    workspace, module = ide.workspace, ide.module(path)
    for kernel in ide.kernels(path):
        if kernel.has_failed and (failure := workspace.resolve_unfiltered(kernel.diagnostics()[0])):
            yield name_of(ide, kernel), failure
    for node, span, *_ in module.undeclared_kernels:
        if node is None or (chunk := ide.chunk(span.anchor)) is None:
            continue
        extent, name = ide.locate(function_span(node, span.anchor)), ide.locate(chunk.name_span(node))
        for warning in workspace.undeclared_kernels(path, node.name):
            if extent and name and extent.path == path and extent.range.contains(warning.location.range.start):
                yield model.KernelName(node.name, extent.range, name.range), warning
    for chunk in module.document.chunks if module.document.diagnostics else ():
        header = _KERNEL_HEADER.search(chunk.text) if chunk.diagnostics else None
        if header and (error := workspace.resolve_unfiltered(chunk.diagnostics[0])):
            first, lines = module.document.first_line(chunk), chunk.text.rstrip().split("\n")
            whole = model.Range.of(first, 0, first + len(lines) - 1, utf8_width(lines[-1]))
            yield model.KernelName(header[1] or "", whole, model.Range(whole.start, whole.start)), error


def _source_map(
    ide: Ide, lines: Sequence[Sequence[SourceRange]]
) -> tuple[dict[int, model.PlainLocation], dict[int, list[model.PlainLocation]]]:
    """Return `Preview.sources` and `Preview.calls`. Equal locations share one object, which is serialised once."""
    locations: dict[SourceRange, model.PlainLocation] = {}
    for source in {source for ranges in lines for source in ranges}:
        if found := ide.locate(Span(*source)):
            locations[source] = found.path, (found.range.start[:], found.range.end[:])
    sources = {line: location for line, ranges in enumerate(lines) if ranges and (location := locations.get(ranges[0]))}
    inlined = (line for line in sources if len(lines[line]) > 1)
    return sources, {line: [locations[call] for call in lines[line][1:] if call in locations] for line in inlined}


def memory_of(compilation: Compilation, locate: Callable[[Span], model.Location | None]) -> list[model.MemoryUsage]:
    lowered = compilation.lowered
    if lowered is None:
        return []
    function = compilation.semantic.definition.source
    parameters, anchor = function.node.args.args, function.anchor
    assigned = {
        operand.span: node.id
        for _, node, operand in reversed(compilation.semantic.info.expressions)
        if isinstance(node, ast.Name) and isinstance(operand, Value)
    }
    too_large = {each.span for each in compilation.errors if each.code == "memory-capacity"}
    memories = []
    for space, capacity, used, tiles in lowered.facts.memories:
        allocations = []
        # A table in the slope bank lies above its memory's capacity, so only an error shows that one does not fit.
        is_full = any(tile.location and Span(*tile.location) in too_large for tile in tiles)
        for tile in tiles:
            source, parameter = tile.location, tile.parameter
            if parameter is not None:
                name, span = parameters[parameter].arg, span_of(parameters[parameter], anchor)
            else:
                span = Span(*source) if source else span_of(function.node, anchor)
                name = assigned.get(span, "tile")
            overflows = (is_full or parameter is not None) and tile.address + tile.size > capacity
            allocations.append(model.TileAllocation(name, tile.address, tile.size, locate(span), overflows))
        memories.append(model.MemoryUsage(space, capacity, used, allocations))
    return memories

"""The IR preview, and the code lens and picker that choose which instance of a kernel it shows."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from vpto_frontend.definitions import Instance, InstanceError, write_instance
from vpto_frontend.diagnostics import Span, span_of
from vpto_frontend.hir import Value
from vpto_frontend.search import format_instance
from vpto_lsp.ide import model
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.ir_text import compact_ir
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel, function_span
from vpto_lsp.workspace.values import Stage

if TYPE_CHECKING:
    from vpto_native.pipeline import SourceRange


def preview(ide: Ide, cursor: model.Cursor, stage: Stage, instance: object, compact: bool) -> model.Preview | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return _undeclared_preview(ide, cursor)
    if instance is None:
        ide.preview_options = stage, compact
        return shown_preview(ide, kernel)
    try:
        compilation = kernel.compile(instance)
    except InstanceError as error:
        raise model.RequestError(str(error)) from None
    return _preview(ide, kernel, compilation, stage, compact, None)


def shown_preview(ide: Ide, kernel: Kernel) -> model.Preview:
    """Return the preview with the last requested options. The worker precomputes it before the editor asks."""
    compilation = kernel.active_compilation()
    key = ide.workspace.revision, compilation, kernel.search_finished, ide.preview_options
    if ide.last_preview is None or ide.last_preview[0] != key:
        last_good = ide.last_good.get(kernel.path, {}).get(kernel.name)
        ide.last_preview = key, _preview(ide, kernel, compilation, *ide.preview_options, last_good)
    return ide.last_preview[1]


def _preview(
    ide: Ide, kernel: Kernel, compilation: Compilation, stage: Stage, compact: bool, fallback: Compilation | None
) -> model.Preview:
    name, choice = _kernel_name(ide, kernel), _instance_choice(kernel, compilation.instance)
    errors = ide.workspace.blocking_errors(kernel, compilation)
    if errors or not compilation.has_ir:
        text = fallback.render(stage).text if fallback else ""
        reason = "some of the kernel's types or values are unknown"
        if errors:
            reason = _reason(errors[0], kernel.path)
        return model.Preview(compact_ir(text) if compact else text, name, choice, reason, {}, ())
    printed = compilation.render(stage)
    located = _sources(ide, printed.lines)
    memory = memory_of(ide, compilation) if stage == "lowered" else ()
    return model.Preview(compact_ir(printed.text) if compact else printed.text, name, choice, None, located, memory)


def _undeclared_preview(ide: Ide, cursor: model.Cursor) -> model.Preview | None:
    """Return an empty preview that says why the function at the cursor, which seems to be a kernel, has no IR."""
    for node, span, *_ in () if ide.is_ir(cursor.path) else ide.module(cursor.path).undeclared_kernels:
        if node is None or (chunk := ide.chunk(span.anchor)) is None:
            continue
        extent, name = ide.locate(function_span(node, span.anchor)), ide.locate(chunk.name_span(node))
        if extent and name and extent.range.start.line <= cursor.position.line <= extent.range.end.line:
            for warning in ide.workspace.undeclared_kernels(cursor.path, node.name):
                if extent.path == cursor.path and extent.range.contains(warning.location.range.start):
                    kernel = model.KernelName(node.name, extent.range, name.range)
                    choice = model.InstanceChoice("none", {}, False, False)
                    return model.Preview("", kernel, choice, _reason(warning, cursor.path), {}, ())
    return None


def _reason(diagnostic: model.FileDiagnostic, path: str) -> str:
    location = diagnostic.location
    file = "" if location.path == path else f" of {PurePath(location.path).name}"
    return f"line {location.range.start.line + 1}{file}: {diagnostic.message}"


def _sources(ide: Ide, lines: Sequence[Sequence[SourceRange]]) -> dict[int, model.PlainLocation]:
    """Map IR lines to source locations. Lines with the same source share one object, which is serialised once."""
    locations: dict[SourceRange, model.PlainLocation] = {}
    for source in {ranges[0] for ranges in lines if ranges}:
        if found := ide.locate(Span(*source)):
            locations[source] = found.path, (found.range.start[:], found.range.end[:])
    return {line: location for line, ranges in enumerate(lines) if ranges and (location := locations.get(ranges[0]))}


def memory_of(ide: Ide, compilation: Compilation) -> list[model.MemoryUsage]:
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
    memories = []
    for space, capacity, used, tiles in lowered.facts.memories:
        allocations = []
        for tile in tiles:
            source, parameter = tile.location, tile.parameter
            if parameter is not None:
                name, span = parameters[parameter].arg, span_of(parameters[parameter], anchor)
            else:
                span = Span(*source) if source else span_of(function.node, anchor)
                name = assigned.get(span, "tile")
            allocations.append(model.TileAllocation(name, tile.address, tile.size, ide.locate(span)))
        memories.append(model.MemoryUsage(space, capacity, used, allocations))
    return memories


def code_lenses(ide: Ide, path: str) -> list[model.CodeLens]:
    kernels = filter(None, map(ide.kernel_for, ide.functions(path)))
    shown = {kernel: kernel.active_compilation().instance for kernel in kernels}
    return [model.CodeLens(_kernel_name(ide, one), _instance_choice(one, shown[one])) for one in shown]


def instances(ide: Ide, cursor: model.Cursor) -> model.Instances | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    checked, shown = kernel.instances(), kernel.active_compilation().instance
    listed = checked if shown in checked else [shown, *checked]
    return model.Instances(_kernel_name(ide, kernel), [_instance_choice(kernel, instance) for instance in listed])


def pin(ide: Ide, cursor: model.Cursor, instance: model.Json | None) -> model.Instances | None:
    if kernel := ide.kernel_at(cursor):
        try:
            ide.pin(kernel, instance)
        except InstanceError as error:
            raise model.RequestError(str(error)) from None
    return instances(ide, cursor)


def _kernel_name(ide: Ide, kernel: Kernel) -> model.KernelName:
    extent, name = ide.locate(kernel.full_span), ide.locate(kernel.span)
    assert extent
    assert name
    return model.KernelName(kernel.name, extent.range, name.range)


def _instance_choice(kernel: Kernel, instance: Instance) -> model.InstanceChoice:
    shown = instance == kernel.active_compilation().instance
    pinned = shown and "pinned" in instance.origins.values()
    return model.InstanceChoice(format_instance(instance), write_instance(instance), shown, pinned)

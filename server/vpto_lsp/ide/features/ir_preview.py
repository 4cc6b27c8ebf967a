"""The IR preview, and the code lens and picker that choose which instance of a kernel it shows."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vpto_frontend.definitions import Instance, InstanceError, write_instance
from vpto_frontend.diagnostics import Span, span_of
from vpto_frontend.hir import Value
from vpto_frontend.search import format_instance
from vpto_lsp.ide.model import (
    CodeLens,
    Cursor,
    FileDiagnostic,
    InstanceChoice,
    Instances,
    Json,
    KernelName,
    MemoryUsage,
    PlainLocation,
    Preview,
    RequestError,
    Stage,
    TileAllocation,
)
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import compact_ir
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel

if TYPE_CHECKING:
    from vpto_native.pipeline import SourceRange


def preview(ide: Ide, cursor: Cursor, stage: Stage, instance: object, compact: bool) -> Preview | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    if instance is None:
        ide.preview_options = stage, compact
        return shown_preview(ide, kernel)
    with _as_request_error():
        compilation = kernel.compile(instance)
    return _preview(ide, kernel, compilation, stage, compact, None)


def shown_preview(ide: Ide, kernel: Kernel) -> Preview:
    """Return the preview with the last requested options. The worker precomputes it before the editor asks."""
    compilation = kernel.active_compilation()
    key = ide.workspace.revision, compilation, kernel.search_finished, ide.preview_options
    if ide.last_preview is None or ide.last_preview[0] != key:
        last_good = ide.last_good.get(kernel.path, {}).get(kernel.name)
        ide.last_preview = key, _preview(ide, kernel, compilation, *ide.preview_options, last_good)
    return ide.last_preview[1]


def _preview(
    ide: Ide, kernel: Kernel, compilation: Compilation, stage: Stage, compact: bool, fallback: Compilation | None
) -> Preview:
    name, choice = _kernel_name(ide, kernel), _instance_choice(ide, kernel, compilation.instance)
    errors = ide.workspace.blocking_errors(kernel, compilation)
    if errors or not compilation.has_ir:
        text = fallback.render(stage).text if fallback else ""
        return Preview(compact_ir(text) if compact else text, name, choice, _why_no_ir(errors), {}, ())
    printed = compilation.render(stage)
    located = _sources(ide, printed.lines)
    memory = memory_of(ide, compilation) if stage == "lowered" else ()
    return Preview(compact_ir(printed.text) if compact else printed.text, name, choice, None, located, memory)


def _sources(ide: Ide, lines: Sequence[Sequence[SourceRange]]) -> dict[int, PlainLocation]:
    """Map IR lines to source locations. Lines with the same source share one object, which is serialised once."""
    locations: dict[SourceRange, PlainLocation] = {}
    for source in {ranges[0] for ranges in lines if ranges}:
        if found := ide.locate(Span(*source)):
            locations[source] = found.path, (found.range.start[:], found.range.end[:])
    return {line: location for line, ranges in enumerate(lines) if ranges and (location := locations.get(ranges[0]))}


def memory_of(ide: Ide, compilation: Compilation) -> list[MemoryUsage]:
    lowered = compilation.lowered
    if lowered is None:
        return []
    parameters = compilation.semantic.definition.source.node.args.args
    anchor = compilation.semantic.definition.source.anchor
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
                span = Span(*source) if source else span_of(compilation.semantic.definition.source.node, anchor)
                name = assigned.get(span, "tile")
            allocations.append(TileAllocation(name, tile.address, tile.size, ide.locate(span)))
        memories.append(MemoryUsage(space, capacity, used, allocations))
    return memories


def code_lenses(ide: Ide, path: str) -> list[CodeLens]:
    kernels = dict.fromkeys(filter(None, map(ide.kernel_for, ide.functions(path))))
    return [
        CodeLens(_kernel_name(ide, one), _instance_choice(ide, one, one.active_compilation().instance))
        for one in kernels
    ]


def instances(ide: Ide, cursor: Cursor) -> Instances | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    checked, shown = kernel.instances(), kernel.active_compilation().instance
    listed = checked if shown in checked else [shown, *checked]
    return Instances(_kernel_name(ide, kernel), [_instance_choice(ide, kernel, instance) for instance in listed])


def pin(ide: Ide, cursor: Cursor, instance: Json | None) -> Instances | None:
    if kernel := ide.kernel_at(cursor):
        with _as_request_error():
            ide.pin(kernel, instance)
    return instances(ide, cursor)


@contextmanager
def _as_request_error() -> Iterator[None]:
    try:
        yield
    except InstanceError as error:
        raise RequestError(str(error)) from None


def _kernel_name(ide: Ide, kernel: Kernel) -> KernelName:
    extent, name = ide.locate(kernel.full_span), ide.locate(kernel.span)
    assert extent
    assert name
    return KernelName(kernel.name, extent.range, name.range)


def _instance_choice(ide: Ide, kernel: Kernel, instance: Instance) -> InstanceChoice:
    shown = instance == kernel.active_compilation().instance
    pinned = shown and "pinned" in instance.origins.values()
    return InstanceChoice(format_instance(instance), write_instance(instance), shown, pinned)


def _why_no_ir(errors: list[FileDiagnostic]) -> str:
    if not errors:
        return "some of the kernel's types or values are unknown"
    return f"line {errors[0].location.range.start.line + 1}: {errors[0].message}"

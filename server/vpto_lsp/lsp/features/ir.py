"""The VPTO of a kernel: as a whole, and line by line."""

from __future__ import annotations

from typing import Any, Literal

import attrs
from lsprotocol import types

from vpto_lsp.ide.model import Json, MemoryUsage
from vpto_lsp.lsp.feature import Context, feature, queries
from vpto_lsp.lsp.features.instances import KernelParams, kernel_json


@attrs.define
class IrParams(KernelParams):
    stage: Literal["authoring", "lowered"] | None = None
    instance: Any = None
    compact: bool = False


@attrs.define
class InlineIrParams:
    text_document: types.TextDocumentIdentifier
    range: types.Range | None = None


@feature("vpto/ir", IrParams)
async def ir(context: Context, params: IrParams) -> Json | None:
    cursor, stage = context.cursor(params), params.stage or "authoring"
    preview = await context.ask(queries.preview, cursor, stage, params.instance, params.compact)
    if preview is None:
        return None
    places = {source: context.location(source) for source in set(preview.sources.values())}
    return {
        "text": preview.text,
        "stage": stage,
        "version": context.version(cursor.path),
        "kernel": kernel_json(context, cursor.path, preview.kernel),
        "instance": preview.instance._asdict(),
        "stale": preview.problem is not None,
        "problem": preview.problem,
        "map": [{"line": line, **places[source]} for line, source in preview.sources.items()],
        "memory": [_memory(context, memory) for memory in preview.memory],
    }


def _memory(context: Context, memory: MemoryUsage) -> Json:
    tiles = [
        {**tile._asdict(), "location": context.location(tile.location) if tile.location else None}
        for tile in memory.tiles
    ]
    return {**memory._asdict(), "tiles": tiles}


@feature("vpto/inlineIr", InlineIrParams)
async def inline_ir(context: Context, params: InlineIrParams) -> Json:
    area = context.area(params.text_document, params.range)
    hints = await context.ask(queries.hints, area, {"ir"})
    lines = [{"line": hint.position.line, "text": hint.label} for hint in hints]
    return {"version": context.version(area.path), "lines": lines}

"""`vpto/ir` and `vpto/inlineIr`: the VPTO of a whole kernel, and of each of its lines."""

from typing import Any, Literal

import attrs
from lsprotocol import types

from vpto_lsp.ide.model import Json, MemoryUsage
from vpto_lsp.lsp.features.instances import KernelParams, kernel_json
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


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
async def ir(context: RequestContext, params: IrParams) -> Json | None:
    cursor, stage = context.cursor(params), params.stage or "authoring"
    preview = await context.query(queries.preview, cursor, stage, params.instance, params.compact)
    if preview is None:
        return None
    locations = {source: context.location(source) for source in set(preview.sources.values())}
    return {
        "text": preview.text,
        "stage": stage,
        "version": context.version(cursor.path),
        "kernel": kernel_json(context, cursor.path, preview.kernel),
        "instance": preview.instance._asdict(),
        "stale": preview.stale_reason is not None,
        "problem": preview.stale_reason,
        "map": [{"line": line, **locations[source]} for line, source in preview.sources.items()],
        "memory": [_memory(context, memory) for memory in preview.memory],
    }


def _memory(context: RequestContext, memory: MemoryUsage) -> Json:
    tiles = [{**tile._asdict(), "location": tile.location and context.location(tile.location)} for tile in memory.tiles]
    return {**memory._asdict(), "tiles": tiles}


@feature("vpto/inlineIr", InlineIrParams)
async def inline_ir(context: RequestContext, params: InlineIrParams) -> Json:
    location = context.decode_range(params.text_document, params.range)
    hints = await context.query(queries.inlay_hints, location, {"ir"})
    lines = [{"line": hint.position.line, "text": hint.label} for hint in hints]
    return {"version": context.version(location.path), "lines": lines}

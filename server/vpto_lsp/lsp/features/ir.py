"""The VPTO of a whole kernel and of each of its lines, and the source lines whose IR belongs together."""

import re
from typing import Any, Literal

import attrs
from lsprotocol import types

from vpto_frontend.syntax import logical_lines
from vpto_lsp.ide.model import Json, MemoryUsage
from vpto_lsp.lsp.features.instances import KernelParams, kernel_json
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

_DEF = re.compile(r"\s*def\b")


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
    entries = {line: {"line": line, **locations[source]} for line, source in preview.sources.items()}
    for line, calls in preview.calls.items():
        entries[line]["calls"] = list(map(context.location, calls))
    is_stale = preview.stale_reason is not None
    return {
        "text": preview.text,
        "stage": stage,
        "version": context.version(cursor.path),
        "kernel": kernel_json(context, cursor.path, preview.kernel),
        "instance": preview.instance._asdict(),
        "stale": is_stale,
        "problem": preview.stale_reason,
        "map": list(entries.values()),
        "memory": [_memory(context, memory) for memory in preview.memory],
        "memoryStale": is_stale and not preview.memory_is_current,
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


@feature("vpto/logicalLine", KernelParams)
def logical_line(context: RequestContext, params: KernelParams) -> Json:
    cursor = context.cursor(params)
    line, lines = cursor.position.line, context.text(cursor.path).lines_without_ends()
    # A `def` starts a logical line, so the text above it need not be scanned.
    last = next((number for number in range(line, 0, -1) if _DEF.match(lines[number])), 0)
    text, offset = "\n".join(lines[last:]), 0
    for logical in logical_lines(text):
        first = last + text.count("\n", offset, logical.start)
        last, offset = first + logical.code.count("\n"), logical.end
        if first > line:
            break
        if line <= last:
            return {"startLine": first, "endLine": last}
    return {"startLine": line, "endLine": line}

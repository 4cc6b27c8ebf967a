"""Folding ranges and selection ranges."""

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


@feature("textDocument/foldingRange", types.FoldingRangeParams, {"foldingRangeProvider": True})
async def folding_ranges(context: RequestContext, params: types.FoldingRangeParams) -> list[Json] | None:
    folds = await context.query(queries.folding_ranges, context.path(params.text_document))
    limit = context.client.get_int("textDocument.foldingRange.rangeLimit")
    return [{"startLine": first, "endLine": last} for first, last in folds[:limit]] or None


@feature("textDocument/selectionRange", types.SelectionRangeParams, {"selectionRangeProvider": True})
async def selection_ranges(context: RequestContext, params: types.SelectionRangeParams) -> list[Json]:
    path = context.path(params.text_document)
    positions = [context.decode(path, position) for position in params.positions]
    results = []
    for ranges in await context.query(queries.selection_ranges, path, positions):
        nested: Json = {}
        for range_ in reversed(ranges):
            nested = {"range": context.range(path, range_), **({"parent": nested} if nested else {})}
        results.append(nested)
    return results

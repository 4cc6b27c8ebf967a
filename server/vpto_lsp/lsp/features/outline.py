"""The structure of documents and of the workspace: symbols, calls, folds and selections."""

from __future__ import annotations

from collections.abc import Iterable

from lsprotocol import types

from vpto_lsp.ide.model import Cursor, Json, Symbol
from vpto_lsp.lsp.feature import Context, feature, queries
from vpto_lsp.lsp.snapshot import path_of

_KINDS = {
    "kernel": types.SymbolKind.Function,
    "procedure": types.SymbolKind.Method,
    "tile": types.SymbolKind.Array,
    "slot": types.SymbolKind.Property,
}


def _item(context: Context, symbol: Symbol) -> Json:
    return {
        "name": symbol.name,
        "kind": _KINDS[symbol.kind],
        "detail": symbol.detail,
        "range": context.range(*symbol.location),
        "selectionRange": context.range(symbol.location.path, symbol.name_range),
    }


def _tree(context: Context, symbols: Iterable[Symbol]) -> list[Json]:
    return [{**_item(context, symbol), "children": _tree(context, symbol.children)} for symbol in symbols]


def _information(context: Context, symbol: Symbol, container: str) -> Json:
    location = context.location(symbol.location)
    return {"name": symbol.name, "kind": _KINDS[symbol.kind], "location": location, "containerName": container}


@feature("textDocument/documentSymbol", types.DocumentSymbolParams, {"documentSymbolProvider": True})
async def document_symbols(context: Context, params: types.DocumentSymbolParams) -> list[Json]:
    symbols = await context.ask(queries.document_symbols, context.path(params.text_document))
    if context.client.has("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport"):
        return _tree(context, symbols)
    return [
        _information(context, symbol, "" if symbol is parent else parent.name)
        for parent in symbols
        for symbol in (parent, *parent.children)
    ]


@feature("workspace/symbol", types.WorkspaceSymbolParams, {"workspaceSymbolProvider": True})
async def workspace_symbols(context: Context, params: types.WorkspaceSymbolParams) -> list[Json]:
    symbols = await context.ask(queries.workspace_symbols, params.query)
    return [_information(context, symbol, symbol.detail) for symbol in symbols]


def _call_item(context: Context, symbol: Symbol) -> Json:
    return {**_item(context, symbol), "uri": context.uri(symbol.location.path)}


def _item_cursor(context: Context, item: types.CallHierarchyItem) -> Cursor:
    path = path_of(item.uri)
    return Cursor(path, context.decode(path, item.selection_range.start))


@feature("textDocument/prepareCallHierarchy", types.CallHierarchyPrepareParams, {"callHierarchyProvider": True})
async def prepare_calls(context: Context, params: types.CallHierarchyPrepareParams) -> list[Json] | None:
    symbol = await context.ask(queries.function_symbol, context.cursor(params))
    return [_call_item(context, symbol)] if symbol else None


@feature("callHierarchy/incomingCalls", types.CallHierarchyIncomingCallsParams)
async def incoming_calls(context: Context, params: types.CallHierarchyIncomingCallsParams) -> list[Json]:
    return [
        {"from": _call_item(context, symbol), "fromRanges": [context.range(symbol.location.path, at) for at in sites]}
        for symbol, sites in await context.ask(queries.callers, _item_cursor(context, params.item))
    ]


@feature("callHierarchy/outgoingCalls", types.CallHierarchyOutgoingCallsParams)
async def outgoing_calls(context: Context, params: types.CallHierarchyOutgoingCallsParams) -> list[Json]:
    cursor = _item_cursor(context, params.item)
    return [
        {"to": _call_item(context, symbol), "fromRanges": [context.range(cursor.path, at) for at in sites]}
        for symbol, sites in await context.ask(queries.callees, cursor)
    ]


@feature("textDocument/foldingRange", types.FoldingRangeParams, {"foldingRangeProvider": True})
async def folding_ranges(context: Context, params: types.FoldingRangeParams) -> list[Json] | None:
    folds = await context.ask(queries.folds, context.path(params.text_document))
    limit = context.client.limit("textDocument.foldingRange.rangeLimit")
    return [{"startLine": first, "endLine": last} for first, last in folds[:limit]] or None


@feature("textDocument/selectionRange", types.SelectionRangeParams, {"selectionRangeProvider": True})
async def selection_ranges(context: Context, params: types.SelectionRangeParams) -> list[Json]:
    path = context.path(params.text_document)
    positions = [context.decode(path, position) for position in params.positions]
    results = []
    for ranges in await context.ask(queries.selections, path, positions):
        nested: Json = {}
        for range_ in reversed(ranges):
            nested = {"range": context.range(path, range_), **({"parent": nested} if nested else {})}
        results.append(nested)
    return results

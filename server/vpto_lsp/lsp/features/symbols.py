"""Document symbols, workspace symbols and the call hierarchy."""

from collections.abc import Iterable

from lsprotocol import types

from vpto_lsp.ide.model import Cursor, Json, Symbol
from vpto_lsp.lsp.handlers import RequestContext, feature, queries
from vpto_lsp.lsp.snapshot import path_of

_KINDS = {
    "kernel": types.SymbolKind.Function,
    "procedure": types.SymbolKind.Method,
    "tile": types.SymbolKind.Array,
    "slot": types.SymbolKind.Property,
}


def _item(context: RequestContext, symbol: Symbol) -> Json:
    return {
        "name": symbol.name,
        "kind": _KINDS[symbol.kind],
        "detail": symbol.detail,
        "range": context.range(*symbol.location),
        "selectionRange": context.range(symbol.location.path, symbol.name_range),
    }


def _tree(context: RequestContext, symbols: Iterable[Symbol]) -> list[Json]:
    return [{**_item(context, symbol), "children": _tree(context, symbol.children)} for symbol in symbols]


def _symbol_information(context: RequestContext, symbol: Symbol, container: str) -> Json:
    location = context.location(symbol.location)
    return {"name": symbol.name, "kind": _KINDS[symbol.kind], "location": location, "containerName": container}


@feature("textDocument/documentSymbol", types.DocumentSymbolParams, {"documentSymbolProvider": True})
async def document_symbols(context: RequestContext, params: types.DocumentSymbolParams) -> list[Json]:
    symbols = await context.query(queries.document_symbols, context.path(params.text_document))
    if context.client.has("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport"):
        return _tree(context, symbols)
    return [
        _symbol_information(context, symbol, "" if symbol is parent else parent.name)
        for parent in symbols
        for symbol in (parent, *parent.children)
    ]


@feature("workspace/symbol", types.WorkspaceSymbolParams, {"workspaceSymbolProvider": True})
async def workspace_symbols(context: RequestContext, params: types.WorkspaceSymbolParams) -> list[Json]:
    symbols = await context.search(queries.workspace_symbols, params.query)
    return [_symbol_information(context, symbol, symbol.detail) for symbol in symbols]


def _call_item(context: RequestContext, symbol: Symbol) -> Json:
    return {**_item(context, symbol), "uri": context.uri(symbol.location.path)}


def _item_cursor(context: RequestContext, item: types.CallHierarchyItem) -> Cursor:
    path = path_of(item.uri)
    return Cursor(path, context.decode(path, item.selection_range.start))


@feature("textDocument/prepareCallHierarchy", types.CallHierarchyPrepareParams, {"callHierarchyProvider": True})
async def prepare_call_hierarchy(
    context: RequestContext, params: types.CallHierarchyPrepareParams
) -> list[Json] | None:
    symbol = await context.query(queries.function_symbol, context.cursor(params))
    return [_call_item(context, symbol)] if symbol else None


@feature("callHierarchy/incomingCalls", types.CallHierarchyIncomingCallsParams)
async def incoming_calls(context: RequestContext, params: types.CallHierarchyIncomingCallsParams) -> list[Json]:
    return [
        {"from": _call_item(context, caller), "fromRanges": [context.range(caller.location.path, one) for one in sites]}
        for caller, sites in await context.search(queries.callers, _item_cursor(context, params.item))
    ]


@feature("callHierarchy/outgoingCalls", types.CallHierarchyOutgoingCallsParams)
async def outgoing_calls(context: RequestContext, params: types.CallHierarchyOutgoingCallsParams) -> list[Json]:
    cursor = _item_cursor(context, params.item)
    return [
        {"to": _call_item(context, callee), "fromRanges": [context.range(cursor.path, one) for one in sites]}
        for callee, sites in await context.query(queries.callees, cursor)
    ]

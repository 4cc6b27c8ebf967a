"""Semantic tokens."""

from lsprotocol import types

from vpto_lsp.ide.model import TOKEN_MODIFIERS, TOKEN_TYPES, Json, Location
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

_TOKENS = {"legend": {"tokenTypes": TOKEN_TYPES, "tokenModifiers": TOKEN_MODIFIERS}, "full": True, "range": True}


@feature("textDocument/semanticTokens/full", types.SemanticTokensParams, {"semanticTokensProvider": _TOKENS})
async def semantic_tokens_full(context: RequestContext, params: types.SemanticTokensParams) -> Json | None:
    return await _tokens(context, context.decode_range(params.text_document, None))


@feature("textDocument/semanticTokens/range", types.SemanticTokensRangeParams)
async def semantic_tokens_range(context: RequestContext, params: types.SemanticTokensRangeParams) -> Json | None:
    return await _tokens(context, context.decode_range(params.text_document, params.range))


async def _tokens(context: RequestContext, location: Location) -> Json | None:
    """An editor draws only one server's tokens, so an empty list would take the colours from plain Python."""
    text = context.text(location.path)
    data: list[int] = []
    last_line = last_start = 0
    for line, column, end_column, kind, modifiers in await context.query(queries.semantic_tokens, location):
        start = text.encode((line, column))
        length = text.encode((line, end_column)) - start
        bits = sum(1 << TOKEN_MODIFIERS.index(modifier) for modifier in modifiers)
        data += line - last_line, start - last_start * (line == last_line), length, TOKEN_TYPES.index(kind), bits
        last_line, last_start = line, start
    return {"data": data} if data else None

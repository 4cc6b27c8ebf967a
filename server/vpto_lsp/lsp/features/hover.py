"""Hover."""

from lsprotocol import types

from vpto_lsp.ide.model import (
    Json,
)
from vpto_lsp.lsp.handlers import RequestContext, feature, queries
from vpto_lsp.lsp.markup import markup


@feature("textDocument/hover", types.HoverParams, {"hoverProvider": True})
async def hover(context: RequestContext, params: types.HoverParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.query(queries.hover, cursor)
    if found is None:
        return None
    contents = markup(found.blocks, context.client, "textDocument.hover.contentFormat")
    return {"contents": contents, "range": context.range(cursor.path, found.range)}

"""Rename."""

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


def _rename_provider(client: ClientInfo) -> Json:
    return {"renameProvider": {"prepareProvider": True} if client.has("textDocument.rename.prepareSupport") else True}


@feature("textDocument/prepareRename", types.PrepareRenameParams)
async def prepare_rename(context: RequestContext, params: types.PrepareRenameParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.search(queries.prepare_rename, cursor)
    return context.range(cursor.path, found) if found else None


@feature("textDocument/rename", types.RenameParams, _rename_provider)
async def rename(context: RequestContext, params: types.RenameParams) -> Json | None:
    edits = await context.search(queries.rename, context.cursor(params), params.new_name)
    return context.workspace_edit(edits) if edits else None

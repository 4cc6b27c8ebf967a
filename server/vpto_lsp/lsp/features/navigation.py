"""Definitions, references, highlights and renaming."""

from __future__ import annotations

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import Client
from vpto_lsp.lsp.feature import Context, feature, queries


def _rename_provider(client: Client) -> Json:
    return {"renameProvider": {"prepareProvider": True} if client.has("textDocument.rename.prepareSupport") else True}


@feature("textDocument/definition", types.DefinitionParams, {"definitionProvider": True})
async def definition(context: Context, params: types.DefinitionParams) -> list[Json] | None:
    return [context.location(found) for found in await context.ask(queries.definition, context.cursor(params))] or None


@feature("textDocument/references", types.ReferenceParams, {"referencesProvider": True})
async def references(context: Context, params: types.ReferenceParams) -> list[Json] | None:
    found = await context.ask(queries.references, context.cursor(params), params.context.include_declaration)
    return [context.location(location) for location in found] or None


@feature("textDocument/documentHighlight", types.DocumentHighlightParams, {"documentHighlightProvider": True})
async def highlights(context: Context, params: types.DocumentHighlightParams) -> list[Json] | None:
    kinds = types.DocumentHighlightKind
    return [
        {"range": context.range(*location), "kind": kinds.Write if writes else kinds.Read}
        for location, writes in await context.ask(queries.highlights, context.cursor(params))
    ] or None


@feature("textDocument/prepareRename", types.PrepareRenameParams)
async def prepare_rename(context: Context, params: types.PrepareRenameParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.ask(queries.renamable, cursor)
    return context.range(cursor.path, found) if found else None


@feature("textDocument/rename", types.RenameParams, _rename_provider)
async def rename(context: Context, params: types.RenameParams) -> Json | None:
    edits = await context.ask(queries.rename, context.cursor(params), params.new_name)
    return context.workspace_edit(edits) if edits else None

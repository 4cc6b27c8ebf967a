"""Go to definition, references and document highlights."""

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


@feature("textDocument/definition", types.DefinitionParams, {"definitionProvider": True})
async def definition(context: RequestContext, params: types.DefinitionParams) -> list[Json] | None:
    found = await context.query(queries.definition, context.cursor(params))
    return [context.location(location) for location in found] or None


@feature("textDocument/references", types.ReferenceParams, {"referencesProvider": True})
async def references(context: RequestContext, params: types.ReferenceParams) -> list[Json] | None:
    found = await context.search(queries.references, context.cursor(params), params.context.include_declaration)
    return [context.location(location) for location in found] or None


@feature("textDocument/documentHighlight", types.DocumentHighlightParams, {"documentHighlightProvider": True})
async def document_highlights(context: RequestContext, params: types.DocumentHighlightParams) -> list[Json] | None:
    kinds = types.DocumentHighlightKind
    return [
        {"range": context.range(*location), "kind": kinds.Write if writes else kinds.Read}
        for location, writes in await context.query(queries.highlights, context.cursor(params))
    ] or None

"""Code actions: the quick fixes of diagnostics."""

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.diagnostics import diagnostic_json
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


def _action_provider(client: ClientInfo) -> Json:
    literals = client.has("textDocument.codeAction.codeActionLiteralSupport")
    return {"codeActionProvider": {"codeActionKinds": ["quickfix"]}} if literals else {}


@feature("textDocument/codeAction", types.CodeActionParams, _action_provider)
async def code_actions(context: RequestContext, params: types.CodeActionParams) -> list[Json]:
    if params.context.only and not {"", "quickfix"}.intersection(params.context.only):
        return []
    location = context.decode_range(params.text_document, params.range)
    supports_preferred = context.client.has("textDocument.codeAction.isPreferredSupport")
    return [
        {
            "title": action.title,
            "kind": "quickfix",
            "diagnostics": [diagnostic_json(context, action.diagnostic)],
            "edit": context.workspace_edit(action.edits),
            **({"isPreferred": True} if action.preferred and supports_preferred else {}),
        }
        for action in await context.query(queries.code_actions, location)
    ]

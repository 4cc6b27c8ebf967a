"""Pulled diagnostics, and their quick fixes."""

from __future__ import annotations

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import Client
from vpto_lsp.lsp.feature import Context, feature, queries
from vpto_lsp.lsp.reports import diagnostic
from vpto_lsp.lsp.snapshot import path_of


def _pull_provider(client: Client) -> Json:
    options = {"identifier": "vpto", "interFileDependencies": True, "workspaceDiagnostics": False}
    return {"diagnosticProvider": options} if client.pulls else {}


def _action_provider(client: Client) -> Json:
    literals = client.has("textDocument.codeAction.codeActionLiteralSupport")
    return {"codeActionProvider": {"codeActionKinds": ["quickfix"]}} if literals else {}


@feature("textDocument/diagnostic", types.DocumentDiagnosticParams, _pull_provider)
async def pull(context: Context, params: types.DocumentDiagnosticParams) -> Json:
    if not context.client.has("workspace.diagnostics.refreshSupport"):
        await context.settle()  # There would be no way to tell it of what later instances find.
    report = await context.session.reports.pull(path_of(params.text_document.uri))
    if report is None:
        return {"kind": "full", "items": []}
    if report.id == params.previous_result_id:
        return {"kind": "unchanged", "resultId": report.id}
    return {"kind": "full", "resultId": report.id, "items": report.items}


@feature("vpto/settle", object)
async def settle(context: Context, _params: object) -> Json:
    await context.settle()
    return {"worker": context.session.link.pid}


@feature("textDocument/codeAction", types.CodeActionParams, _action_provider)
async def code_actions(context: Context, params: types.CodeActionParams) -> list[Json]:
    if params.context.only and not {"", "quickfix"}.intersection(params.context.only):
        return []
    area = context.area(params.text_document, params.range)
    ranks = context.client.has("textDocument.codeAction.isPreferredSupport")
    return [
        {
            "title": action.title,
            "kind": "quickfix",
            "diagnostics": [diagnostic(context, action.problem)],
            "edit": context.workspace_edit(action.edits),
            **({"isPreferred": True} if action.preferred and ranks else {}),
        }
        for action in await context.ask(queries.quick_fixes, area)
    ]

"""Pull diagnostics, and `vpto/settle`."""

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.handlers import RequestContext, feature
from vpto_lsp.lsp.snapshot import path_of


def _pull_provider(client: ClientInfo) -> Json:
    options = {"identifier": "vpto", "interFileDependencies": True, "workspaceDiagnostics": False}
    return {"diagnosticProvider": options} if client.pulls_diagnostics else {}


@feature("textDocument/diagnostic", types.DocumentDiagnosticParams, _pull_provider)
async def pull(context: RequestContext, params: types.DocumentDiagnosticParams) -> Json:
    if not context.client.has("workspace.diagnostics.refreshSupport"):
        # The client could not be told later of the diagnostics of tracing, or of the remaining instances.
        await context.session.ptodsl.settle(path_of(params.text_document.uri))
        await context.settle()
    report = await context.session.diagnostics.pull(path_of(params.text_document.uri))
    if report is None:
        return {"kind": "full", "items": []}
    if report.id == params.previous_result_id:
        return {"kind": "unchanged", "resultId": report.id}
    return {"kind": "full", "resultId": report.id, "items": report.items}


@feature("vpto/settle", object)
async def settle(context: RequestContext, _params: object) -> Json:
    await context.session.ptodsl.settle()
    await context.settle()
    return {"worker": context.session.worker.pid}

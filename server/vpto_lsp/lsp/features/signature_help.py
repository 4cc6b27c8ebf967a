"""Signature help."""

from lsprotocol import types

from vpto_lsp.ide.model import Json, Signature
from vpto_lsp.lsp.documents import width
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

_SIGNATURES = {"signatureHelpProvider": {"triggerCharacters": ["(", ","], "retriggerCharacters": ["=", ")"]}}


@feature("textDocument/signatureHelp", types.SignatureHelpParams, _SIGNATURES)
async def signature_help(context: RequestContext, params: types.SignatureHelpParams) -> Json | None:
    found = await context.query(queries.signature_help, context.cursor(params))
    if found is None:
        return None
    return {
        "signatures": [_signature(context, overload) for overload in found.overloads],
        "activeSignature": found.active,
        "activeParameter": _active_parameter(found.overloads[found.active]),
    }


def _active_parameter(overload: Signature) -> int:
    """Return the active parameter's index. One past the end makes editors highlight none."""
    return len(overload.parameters) if overload.active is None else overload.active


def _signature(context: RequestContext, overload: Signature) -> Json:
    information = "textDocument.signatureHelp.signatureInformation"
    offsets = context.client.has(f"{information}.parameterInformation.labelOffsetSupport")
    parameters: list[Json] = []
    end = overload.label.index("(")
    for text, explanation in overload.parameters:
        start = overload.label.index(text, end)
        end = start + len(text)
        label = [width(overload.label[:at], context.client.encoding) for at in (start, end)] if offsets else text
        parameters.append({"label": label} | ({"documentation": explanation} if explanation else {}))
    result: Json = {"label": overload.label, "documentation": overload.summary, "parameters": parameters}
    if context.client.has(f"{information}.activeParameterSupport"):
        result["activeParameter"] = _active_parameter(overload)
    return result

"""Help at the cursor: hover, completion and signatures."""

from __future__ import annotations

from lsprotocol import types

from vpto_lsp.ide.model import Completion, CompletionKind, Json, Signature
from vpto_lsp.lsp.documents import width
from vpto_lsp.lsp.feature import Context, feature, queries
from vpto_lsp.lsp.markup import markup

_Kind = types.CompletionItemKind
# The second is for clients that know only the kinds of LSP 1.
_KINDS: dict[CompletionKind, tuple[_Kind, _Kind]] = {
    "op": (_Kind.Function, _Kind.Function),
    "procedure": (_Kind.Function, _Kind.Function),
    "variable": (_Kind.Variable, _Kind.Variable),
    "constant": (_Kind.Constant, _Kind.Value),
    "member": (_Kind.EnumMember, _Kind.Value),
    "enum": (_Kind.Enum, _Kind.Enum),
    "type": (_Kind.Class, _Kind.Class),
    "keyword": (_Kind.Property, _Kind.Property),
    "module": (_Kind.Module, _Kind.Module),
    "attribute": (_Kind.Field, _Kind.Field),
}
_COMPLETION = {"completionProvider": {"triggerCharacters": [".", '"', "'"]}}
_SIGNATURES = {"signatureHelpProvider": {"triggerCharacters": ["(", ","], "retriggerCharacters": ["=", ")"]}}


@feature("textDocument/hover", types.HoverParams, {"hoverProvider": True})
async def hover(context: Context, params: types.HoverParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.ask(queries.hover, cursor)
    if found is None:
        return None
    contents = markup(found.blocks, context.client, "textDocument.hover.contentFormat")
    return {"contents": contents, "range": context.range(cursor.path, found.range)}


@feature("textDocument/completion", types.CompletionParams, _COMPLETION)
async def completion(context: Context, params: types.CompletionParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.ask(queries.complete, cursor)
    if found is None:
        return None
    known = context.client.offers("textDocument.completion.completionItemKind.valueSet")
    kinds = {name: int(kind if kind in known else plain) for name, (kind, plain) in _KINDS.items()}
    replaces = context.range(cursor.path, found.replaces)
    shares_range = "editRange" in context.client.offers("textDocument.completion.completionList.itemDefaults")
    digits = len(str(len(found.items)))

    def convert(place: int, item: Completion) -> Json:
        result = {"label": item.label, "kind": kinds[item.kind], "sortText": str(place).zfill(digits)}
        if item.detail:
            result["detail"] = item.detail
        if item.summary:
            result["documentation"] = item.summary
        if item.also:
            result["additionalTextEdits"] = [context.text_edit(edit) for edit in item.also]
        if not shares_range:
            result["textEdit"] = {"range": replaces, "newText": item.label}
        return result

    defaults = {"itemDefaults": {"editRange": replaces}} if shares_range else {}
    return {"isIncomplete": False, "items": [convert(*each) for each in enumerate(found.items)], **defaults}


@feature("textDocument/signatureHelp", types.SignatureHelpParams, _SIGNATURES)
async def signature_help(context: Context, params: types.SignatureHelpParams) -> Json | None:
    found = await context.ask(queries.signatures, context.cursor(params))
    if found is None:
        return None
    return {
        "signatures": [_signature(context, overload) for overload in found.overloads],
        "activeSignature": found.active,
        "activeParameter": _active(found.overloads[found.active]),
    }


def _active(overload: Signature) -> int:
    """Past the end, editors mark no parameter."""
    return len(overload.parameters) if overload.active is None else overload.active


def _signature(context: Context, overload: Signature) -> Json:
    information = "textDocument.signatureHelp.signatureInformation"
    offsets = context.client.has(f"{information}.parameterInformation.labelOffsetSupport")
    parameters: list[Json] = []
    end = overload.label.index("(")
    for text, explanation in overload.parameters:
        start = overload.label.index(text, end)
        end = start + len(text)
        label = [width(overload.label[:at], context.client.encoding) for at in (start, end)] if offsets else text
        parameters.append({"label": label} | ({"documentation": explanation} if explanation else {}))
    active = (
        {"activeParameter": _active(overload)} if context.client.has(f"{information}.activeParameterSupport") else {}
    )
    return {"label": overload.label, "documentation": overload.summary, "parameters": parameters, **active}

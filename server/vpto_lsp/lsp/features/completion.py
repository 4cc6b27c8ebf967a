"""Completion."""

from lsprotocol import types

from vpto_lsp.ide.model import Completion, CompletionKind, Json, MarkupBlock
from vpto_lsp.lsp.features.hover import markdown
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

_Kind = types.CompletionItemKind
# Each kind, and its fallback for clients that know only the kinds of LSP 1.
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


@feature("textDocument/completion", types.CompletionParams, _COMPLETION)
async def completion(context: RequestContext, params: types.CompletionParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.query(queries.complete, cursor)
    if found is None:
        return None
    known = context.client.get_list("textDocument.completion.completionItemKind.valueSet")
    kinds = {name: int(kind if kind in known else fallback) for name, (kind, fallback) in _KINDS.items()}
    replaces = context.range(cursor.path, found.replaces)
    shares_range = "editRange" in context.client.get_list("textDocument.completion.completionList.itemDefaults")
    formats = context.client.get_list("textDocument.completion.completionItem.documentationFormat")
    digits = len(str(len(found.items)))

    def convert(rank: int, item: Completion) -> Json:
        result: Json = {"label": item.label, "kind": kinds[item.kind], "sortText": str(rank).zfill(digits)}
        if item.detail:
            result["detail"] = item.detail
        if item.diagram and "markdown" in formats:
            blocks = MarkupBlock(item.summary), MarkupBlock(item.diagram, "text")
            result["documentation"] = {"kind": "markdown", "value": "\n\n".join(map(markdown, blocks))}
        elif item.summary:
            result["documentation"] = f"{item.summary}\n\n{item.diagram}" if item.diagram else item.summary
        if item.additional_edits:
            result["additionalTextEdits"] = [context.text_edit(edit) for edit in item.additional_edits]
        if not shares_range:
            result["textEdit"] = {"range": replaces, "newText": item.label}
        return result

    defaults = {"itemDefaults": {"editRange": replaces}} if shares_range else {}
    return {"isIncomplete": False, "items": [convert(*each) for each in enumerate(found.items)], **defaults}

"""What the editor draws into the text: inlay hints and semantic tokens."""

from __future__ import annotations

from lsprotocol import types

from vpto_lsp.ide.model import TOKEN_MODIFIERS, TOKEN_TYPES, InlayHintKind, Json, Location, Position
from vpto_lsp.lsp.feature import Context, feature, queries

# The setting that shows each kind, and how it is drawn.
_HINTS: dict[InlayHintKind, tuple[str, Json]] = {
    "type": ("inlayHints.types", {"kind": types.InlayHintKind.Type}),
    "constant": ("inlayHints.constants", {"paddingLeft": True}),
    "argument": ("inlayHints.argumentNames", {"kind": types.InlayHintKind.Parameter, "paddingRight": True}),
    "ir": ("inlayHints.ir", {"paddingLeft": True}),
}
_TOKENS = {"legend": {"tokenTypes": TOKEN_TYPES, "tokenModifiers": TOKEN_MODIFIERS}, "full": True, "range": True}


@feature("textDocument/inlayHint", types.InlayHintParams, {"inlayHintProvider": True})
async def inlay_hints(context: Context, params: types.InlayHintParams) -> list[Json]:
    area = context.area(params.text_document, params.range)
    kinds = {kind for kind, (setting, _) in _HINTS.items() if context.session.settings[setting]}
    return [
        {"position": context.position(area.path, hint.position), "label": hint.label, **_HINTS[hint.kind][1]}
        for hint in await context.ask(queries.hints, area, kinds)
    ]


@feature("textDocument/semanticTokens/full", types.SemanticTokensParams, {"semanticTokensProvider": _TOKENS})
async def all_tokens(context: Context, params: types.SemanticTokensParams) -> Json:
    return await _tokens(context, context.area(params.text_document, None))


@feature("textDocument/semanticTokens/range", types.SemanticTokensRangeParams)
async def some_tokens(context: Context, params: types.SemanticTokensRangeParams) -> Json:
    return await _tokens(context, context.area(params.text_document, params.range))


async def _tokens(context: Context, area: Location) -> Json:
    text = context.text(area.path)
    data: list[int] = []
    last_line = last_start = 0
    for line, column, end_column, kind, modifiers in await context.ask(queries.tokens, area):
        start = text.encode(Position(line, column))
        length = text.encode(Position(line, end_column)) - start
        bits = sum(1 << TOKEN_MODIFIERS.index(modifier) for modifier in modifiers)
        data += line - last_line, start - last_start * (line == last_line), length, TOKEN_TYPES.index(kind), bits
        last_line, last_start = line, start
    return {"data": data}

"""Inlay hints."""

from lsprotocol import types

from vpto_lsp.ide.model import InlayHintKind, Json
from vpto_lsp.lsp.features.profile import profile_hints
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

# For each kind, the setting that enables it and its extra LSP fields.
_HINTS: dict[InlayHintKind, tuple[str, Json]] = {
    "type": ("inlayHints.types", {"kind": types.InlayHintKind.Type}),
    "constant": ("inlayHints.constants", {"paddingLeft": True}),
    "argument": ("inlayHints.argumentNames", {"kind": types.InlayHintKind.Parameter, "paddingRight": True}),
    "ir": ("inlayHints.ir", {"paddingLeft": True}),
}


@feature("textDocument/inlayHint", types.InlayHintParams, {"inlayHintProvider": True})
async def inlay_hints(context: RequestContext, params: types.InlayHintParams) -> list[Json]:
    location = context.decode_range(params.text_document, params.range)
    kinds = {kind for kind, (setting, _) in _HINTS.items() if context.session.settings[setting]}
    hints = [
        {"position": context.position(location.path, hint.position), "label": hint.label, **_HINTS[hint.kind][1]}
        for hint in await context.query(queries.inlay_hints, location, kinds)
    ]
    return hints + await profile_hints(context, location)

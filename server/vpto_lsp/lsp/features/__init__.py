"""Everything that the server handles. To add a request or a command, write its module and list it here."""

from importlib import import_module

from vpto_lsp.lsp.handlers import Feature

# The handlers of one notification run in this order. `text_sync` is first, so that the rest see the new text.
_MODULES = (
    "text_sync", "diagnostic", "code_action", "hover", "completion", "signature_help", "inlay_hint", "semantic_tokens",
    "references", "rename", "symbols", "ranges", "instances", "code_lens", "ir", "jobs", "build", "run",
    "profile",
    "debug",
)  # fmt: skip

FEATURES = tuple(
    value
    for name in _MODULES
    for value in vars(import_module(f"{__name__}.{name}")).values()
    if isinstance(value, Feature)
)

"""The requests that the server can send to the worker. Each function takes the `Ide`, followed by plain values."""

from vpto_lsp.ide.features.build import build_fingerprints, build_input, instance_comment
from vpto_lsp.ide.features.call_hierarchy import callees, callers, function_symbol
from vpto_lsp.ide.features.code_actions import code_actions
from vpto_lsp.ide.features.completion import complete
from vpto_lsp.ide.features.document_symbols import document_symbols, workspace_symbols
from vpto_lsp.ide.features.folding_range import folding_ranges
from vpto_lsp.ide.features.goto_definition import definition
from vpto_lsp.ide.features.hover import hover
from vpto_lsp.ide.features.inlay_hints import inlay_hints
from vpto_lsp.ide.features.instances import code_lenses, instances, overridden_pins, pin
from vpto_lsp.ide.features.ir_preview import preview
from vpto_lsp.ide.features.kernel_selection import select
from vpto_lsp.ide.features.profile import profiled_kernel, timing_overrides
from vpto_lsp.ide.features.references import highlights, references
from vpto_lsp.ide.features.rename import prepare_rename, rename
from vpto_lsp.ide.features.run import kernel_name, record_run, run_input, run_versions
from vpto_lsp.ide.features.selection_range import selection_ranges
from vpto_lsp.ide.features.semantic_tokens import semantic_tokens
from vpto_lsp.ide.features.signature_help import signature_help

__all__ = [
    "build_fingerprints", "build_input", "callees", "callers", "code_actions", "code_lenses", "complete", "definition",
    "document_symbols", "folding_ranges", "function_symbol", "highlights", "hover", "inlay_hints",
    "instance_comment", "instances",
    "kernel_name", "overridden_pins", "pin", "prepare_rename", "preview", "profiled_kernel", "record_run", "references",
    "rename", "run_input", "run_versions", "select", "selection_ranges", "semantic_tokens", "signature_help",
    "timing_overrides", "workspace_symbols",
]  # fmt: skip

"""The requests that the server can send to the worker. Each function takes the `Ide`, followed by plain values."""

from vpto_lsp.ide.features.build import blueprint, build_stamps
from vpto_lsp.ide.features.call_hierarchy import callees, callers, function_symbol
from vpto_lsp.ide.features.code_actions import quick_fixes
from vpto_lsp.ide.features.completion import complete
from vpto_lsp.ide.features.document_symbols import document_symbols, workspace_symbols
from vpto_lsp.ide.features.folding_range import folds
from vpto_lsp.ide.features.goto_definition import definition
from vpto_lsp.ide.features.hover import hover
from vpto_lsp.ide.features.inlay_hints import hints
from vpto_lsp.ide.features.ir_preview import instances, lenses, pin, preview
from vpto_lsp.ide.features.kernel_selection import select
from vpto_lsp.ide.features.references import highlights, references
from vpto_lsp.ide.features.rename import renamable, rename
from vpto_lsp.ide.features.run import record_run, run_order
from vpto_lsp.ide.features.selection_range import selections
from vpto_lsp.ide.features.semantic_tokens import tokens
from vpto_lsp.ide.features.signature_help import signatures

__all__ = [
    "blueprint",
    "build_stamps",
    "callees",
    "callers",
    "complete",
    "definition",
    "document_symbols",
    "folds",
    "function_symbol",
    "highlights",
    "hints",
    "hover",
    "instances",
    "lenses",
    "pin",
    "preview",
    "quick_fixes",
    "record_run",
    "references",
    "renamable",
    "rename",
    "run_order",
    "select",
    "selections",
    "signatures",
    "tokens",
    "workspace_symbols",
]

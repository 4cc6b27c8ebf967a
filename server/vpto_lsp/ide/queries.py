"""Every question that the server can put to the worker. Each takes the `Ide`, and then plain values."""

from vpto_lsp.ide.features.build import blueprint, build_stamps
from vpto_lsp.ide.features.code_actions import quick_fixes
from vpto_lsp.ide.features.completion import complete
from vpto_lsp.ide.features.decorations import hints, tokens
from vpto_lsp.ide.features.folding_range import folds, selections
from vpto_lsp.ide.features.hover import hover
from vpto_lsp.ide.features.ir_preview import instances, lenses, pin, preview
from vpto_lsp.ide.features.kernel_selection import select
from vpto_lsp.ide.features.references import definition, highlights, references
from vpto_lsp.ide.features.rename import renamable, rename
from vpto_lsp.ide.features.run import record_run, run_order
from vpto_lsp.ide.features.signature_help import signatures
from vpto_lsp.ide.features.symbols import callees, callers, document_symbols, function_symbol, workspace_symbols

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

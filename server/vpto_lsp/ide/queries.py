"""Every question that the server can put to the worker. Each takes the `Ide`, and then plain values."""

from vpto_lsp.ide.build import blueprint, build_stamps
from vpto_lsp.ide.completion import complete
from vpto_lsp.ide.decorations import hints, tokens
from vpto_lsp.ide.fixes import quick_fixes
from vpto_lsp.ide.hover import hover
from vpto_lsp.ide.navigation import definition, highlights, references
from vpto_lsp.ide.outline import callees, callers, document_symbols, function_symbol, workspace_symbols
from vpto_lsp.ide.preview import instances, lenses, pin, preview
from vpto_lsp.ide.rename import renamable, rename
from vpto_lsp.ide.run import record_run, run_order
from vpto_lsp.ide.selection import select
from vpto_lsp.ide.signatures import signatures
from vpto_lsp.ide.structure import folds, selections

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

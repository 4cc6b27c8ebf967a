"""The queries that a traced document answers. Each has the name, arguments and result of one in `ide.queries`."""

from vpto_lsp.ide import model
from vpto_lsp.ide.ptodsl.document import TracedDocuments
from vpto_lsp.ide.ptodsl.instances import code_lenses, instances, pin
from vpto_lsp.ide.ptodsl.jobs import (
    build_fingerprints,
    build_input,
    profiled_kernel,
    record_run,
    run_input,
    run_versions,
)
from vpto_lsp.ide.ptodsl.kernels import document_symbols, kernel_name
from vpto_lsp.ide.ptodsl.lines import hover, inlay_hints
from vpto_lsp.ide.ptodsl.preview import preview

__all__ = [
    "build_fingerprints", "build_input", "code_actions", "code_lenses", "document_symbols", "hover", "inlay_hints",
    "instances", "kernel_name", "pin", "preview", "profiled_kernel", "record_run", "run_input", "run_versions",
]  # fmt: skip


def code_actions(_documents: TracedDocuments, _area: model.Location) -> list[model.CodeAction]:
    """The worker would offer to silence its `ptodsl-file` warning, which is not shown."""
    return []

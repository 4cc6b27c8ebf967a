"""Merges the diagnostics of tracing with those of the worker."""

from dataclasses import replace

from vpto_lsp.ide.model import FileDiagnostic
from vpto_lsp.ide.ptodsl.document import TracedDocuments
from vpto_lsp.workspace.values import start_of

_NOT_RUN_CODE = "ptodsl-file"


def merge_diagnostics(
    documents: TracedDocuments, path: str, from_worker: list[FileDiagnostic], how_to_allow: str
) -> list[FileDiagnostic]:
    """If the file is traced, drop the worker's warning that it is not run. Otherwise that says `how_to_allow`."""
    warning = next((each for each in from_worker if each.code == _NOT_RUN_CODE), None)
    if warning is None and not documents:
        return from_worker
    found = [each for each in from_worker if each is not warning]
    if document := documents.get(path):
        if document.failure:
            location = warning.location if warning else start_of(path)
            found.append(FileDiagnostic(location, "error", _NOT_RUN_CODE, document.failure))
    elif warning:
        found.append(warning._replace(advice=warning.advice and replace(warning.advice, remedy=how_to_allow)))
    # The worker reports syntax errors too, on each keystroke.
    has_syntax_error = any(each.code == "syntax" for each in found)
    traced = {
        (each.location, each.code): each
        for importer in documents.values()
        if path in importer.maps
        for each in reversed(list(importer.diagnostics()))
        if each.location.path == path and not (has_syntax_error and each.code == "syntax")
    }
    return found + [traced[key] for key in sorted(traced)]

"""Decides whether a change on disk can change what tracing a document gives."""

import os
from pathlib import PurePath

from vpto_lsp.ide.ptodsl.document import TracedDocument
from vpto_lsp.lsp.snapshot import read_file
from vpto_lsp.workspace.settings import PROJECT_FILE


def relevant_contents(path: str) -> str:
    """Return the text of a module or of the project's settings. Of any other file, only its existence matters."""
    is_text = path.endswith((".py", PROJECT_FILE))
    return read_file(path) if is_text else str(os.path.exists(path))  # noqa: PTH110 (never raises)


def may_depend_on(document: TracedDocument, path: str) -> bool:
    file = PurePath(path)
    if file.name == PROJECT_FILE:
        return PurePath(document.path).is_relative_to(file.parent)
    result = document.result
    if result and any(path in kernel.run_files for kernel in result.kernels):
        return any(each.code == "missing-run-file" for each in result.diagnostics) == os.path.exists(path)  # noqa: PTH110
    # It may be a folder, or the target of a symbolic link.
    if any(PurePath(name).is_relative_to(file) for each in document.maps for name in (each, os.path.realpath(each))):
        return True
    # An import that has failed, or has yet to run, is not among the texts.
    if result and not document.is_superseded and not any(each.severity == "error" for each in result.diagnostics):
        return False
    module = file.parent.name if file.stem == "__init__" else file.stem
    texts = [*(result.texts.values() if result else ()), *document.saved.original]
    return file.suffix in (".py", "") and any(module in text for text in texts)

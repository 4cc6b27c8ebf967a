"""Finds the kernels of a document in its current text, and the ops that came from a line."""

from collections.abc import Iterator

from vpto_lsp.ide import model
from vpto_lsp.ide.model import Cursor, Location, Range
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.model import KernelResult, MappedIr
from vpto_lsp.ide.support.ir_text import STRUCTURAL_OPS, op_on_line

FoundKernel = tuple[TracedDocument, KernelResult, model.KernelName]


def kernel_name(documents: TracedDocuments, cursor: Cursor) -> str | None:
    found = kernel_at(documents, cursor)
    return found[1].name if found else None


def document_symbols(documents: TracedDocuments, path: str) -> list[model.Symbol]:
    return [
        model.Symbol(name.name, "kernel", "", model.Location(path, name.range), name.name_range)
        for _, _, name in kernels_of(documents[path])
    ]


def kernels_of(document: TracedDocument) -> Iterator[FoundKernel]:
    """Yield the kernels of which some lines remain."""
    for kernel in document.kernels:
        lines = document.maps[document.path]
        if extent := lines.enclose(kernel.extent.range):
            name_range = lines.move(kernel.name_location.range) or Range(extent.start, extent.start)
            yield document, kernel, model.KernelName(kernel.name, extent, name_range)


def kernel_at(documents: TracedDocuments, cursor: Cursor) -> FoundKernel | None:
    """In a helper function, this is the first kernel of the file that has IR from the cursor's line."""
    document, line = documents[cursor.path], cursor.position.line
    kernels = list(kernels_of(document))
    if cursor.kernel is not None:
        return next((each for each in kernels if each[1].name == cursor.kernel), None)
    for each in kernels:
        if each[2].range.start.line <= line <= each[2].range.end.line:
            return each
    return next((each for each in kernels if sources_on_line(document, each[1].name, cursor.path, line)), None)


def sources_on_line(document: TracedDocument, kernel: str, path: str, line: int) -> set[Location]:
    """Return the traced locations of a kernel's ops and calls that start on a line, or else that it continues."""
    origin = document.maps[path].origin(line)
    if origin is None:
        return set()
    starting: set[Location] = set()
    around: set[Location] = set()
    for text, stack in ops_of(document.shown(kernel).ir.get("authoring")):
        for depth, each in enumerate(stack):
            (first, _), (last, _) = each.range
            if each.path == path and first == origin:
                starting.add(each)
            # An op with a region may span its body, but the body's lines do not continue it.
            elif each.path == path and first < origin <= last and (depth or not text.endswith("{")):
                around.add(each)
    innermost = sorted(around, key=lambda each: each.range.end.line - each.range.start.line)[:1]
    return starting or set(innermost)


def ops_of(ir: MappedIr | None) -> Iterator[tuple[str, tuple[Location, ...]]]:
    for text, stack in zip(ir.text.split("\n"), ir.stacks, strict=False) if ir else ():
        if stack and op_on_line(text) not in ("", *STRUCTURAL_OPS):
            yield text, stack

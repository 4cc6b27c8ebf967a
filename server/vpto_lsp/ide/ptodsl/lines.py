"""Hover and inline IR in PTODSL documents: the ops that came from one source line."""

from collections.abc import Collection, Iterator

from vpto_lsp.ide.model import Cursor, Hover, InlayHint, InlayHintKind, Location, MarkupBlock, Position, Range, Stage
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.kernels import ops_of, sources_on_line
from vpto_lsp.ide.ptodsl.model import InstanceResult
from vpto_lsp.ide.support.ir_text import first_lines, inline_label, op_on_line, short_op, shorten

_HEADINGS: dict[Stage, str] = {"authoring": "Traced", "lowered": "After ptoas"}
# In a long list, these would crowd out the instructions.
_ARITHMETIC = ("arith.", "builtin.", "pto.addptr", "pto.castptr")
_MAX_HOVER_LINES = 12
_MAX_HOVER_WIDTH = 160


def hover(documents: TracedDocuments, cursor: Cursor) -> Hover | None:
    path, (line, column) = cursor.path, cursor.position
    text = documents[path].saved.lines[line].encode(errors="surrogatepass")
    code = Range.of(line, len(text) - len(text.lstrip()), line, len(text.rstrip()))
    if not code.start.column <= column <= code.end.column:
        return None
    for document, kernel in _kernels_using(documents, path):
        if sources := sources_on_line(document, kernel, path, line):
            return Hover(code, list(_describe(document, document.shown(kernel), sources)))
    return None


def inlay_hints(documents: TracedDocuments, area: Location, kinds: Collection[InlayHintKind]) -> list[InlayHint]:
    hints: dict[Position, InlayHint] = {}
    for document, kernel in _kernels_using(documents, area.path) if "ir" in kinds else ():
        names: dict[Position, list[str]] = {}
        for text, stack in ops_of(document.shown(kernel).ir.get("authoring")):
            starts = {each.range.start for each in stack if each.path == area.path}
            moved = (document.maps[area.path].move(Range(start, start)) for start in starts)
            for end in {document.maps[area.path].end_of(each.start.line) for each in moved if each}:
                names.setdefault(end, []).append(op_on_line(text))
        for end, found in names.items():
            hints.setdefault(end, InlayHint(end, shorten(inline_label(found)), "ir"))
    return [hint for hint in sorted(hints.values()) if area.range.contains(hint.position)]


def _kernels_using(documents: TracedDocuments, path: str) -> Iterator[tuple[TracedDocument, str]]:
    """Yield the file's own kernels, and then those of the open files that import it."""
    for document in sorted(documents.values(), key=lambda each: each.path != path):
        if document.result and path in document.maps:
            yield from ((document, kernel.name) for kernel in document.result.kernels)


def _describe(document: TracedDocument, instance: InstanceResult, sources: set[Location]) -> Iterator[MarkupBlock]:
    if reason := document.outdated_reason():
        yield MarkupBlock(f"Out of date: {reason}.")
    traced_ops: set[str] = set()
    for stage, heading in _HEADINGS.items():
        lines = [text for text, stack in ops_of(instance.ir.get(stage)) if not sources.isdisjoint(stack)]
        traced_ops = traced_ops or set(map(op_on_line, lines))
        if len(lines) > _MAX_HOVER_LINES:
            instructions = [line for line in lines if not op_on_line(line).startswith(_ARITHMETIC)]
            if 0 < len(instructions) < len(lines):
                lines, heading = instructions, f"{heading}, without scalar and pointer arithmetic"
        if lines:
            # Only the lines that are shown are worth abbreviating.
            shown = [shorten(short_op(line), _MAX_HOVER_WIDTH) for line in lines[: _MAX_HOVER_LINES + 1]]
            yield MarkupBlock(f"{heading}:")
            yield MarkupBlock(first_lines([*shown, *lines[len(shown) :]], _MAX_HOVER_LINES), "mlir")
    shown_in_run, lanes = document.lanes.get(instance.kernel, (None, {}))
    # The registers inside a tile op's expansion are not values of the user's.
    values = [(op, text) for (source, op, _), text in lanes.items() if source in sources and f"pto.{op}" in traced_ops]
    if values and shown_in_run is instance and not reason:
        op, text = values[-1]
        yield MarkupBlock(f"Lane values of `pto.{op}` at the end of the last run:")
        yield MarkupBlock(text, "text")
    # A backtick in the user's text would end the code span.
    kernel, label = (shorten(each, _MAX_HOVER_WIDTH).replace("`", "'") for each in (instance.kernel, instance.label))
    yield MarkupBlock(f"Instance: `{label}`, in `{kernel}`")

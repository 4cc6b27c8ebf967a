"""Diagnostics for documents that contain VPTO text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from vpto_lsp.workspace.values import FileDiagnostic, Location, Range, RelatedLocation

if TYPE_CHECKING:
    from vpto_native.pipeline import Diagnostic, SourceRange

_MODULE_SEPARATOR = "// -----"
_WORD = re.compile(rb'"[^"]*"|[%@!#^]?[\w.$]+|.')


def ir_diagnostics(path: str, lines: list[str]) -> list[FileDiagnostic]:
    """Verify each module. As in MLIR's tools and the output of `vpto-lsp ir`, a `// -----` line separates modules."""
    if not any("pto." in line for line in lines):
        return []  # The file is written in some other dialect.
    starts = [0, *(number for number, line in enumerate(lines) if line.startswith(_MODULE_SEPARATOR))]
    pieces = zip(starts, [*starts[1:], len(lines)], strict=True)
    return [diagnostic for start, stop in pieces for diagnostic in _module_diagnostics(path, start, lines[start:stop])]


def _module_diagnostics(path: str, first: int, lines: list[str]) -> list[FileDiagnostic]:
    from vpto_native.pipeline import ParseError, UnknownOpError, parse

    def locate(source: SourceRange | None) -> Location:
        known = source and source.file == path and 0 < source.line <= len(lines)
        line, column = (source.line - 1, max(source.column - 1, 0)) if source and known else (0, 0)
        word = _WORD.match(lines[line].encode(errors="replace"), column)
        return Location(path, Range.of(first + line, column, first + line, word.end() if word else column))

    def convert(found: Diagnostic) -> FileDiagnostic:
        notes = tuple(RelatedLocation(note.message, locate(note.range)) for note in found.notes)
        return FileDiagnostic(locate(found.range), found.severity, found.code, found.message, notes)

    try:
        parse("\n".join(lines).encode(errors="replace").decode(), path)
    except UnknownOpError as error:
        message = f"`{error.op}` is not an op that vpto-lsp knows, so this module is not checked"
        return [FileDiagnostic(locate(error.diagnostics[0].range), "hint", "unknown-ir-op", message)]
    except ParseError as error:
        return list(map(convert, error.diagnostics))
    return []

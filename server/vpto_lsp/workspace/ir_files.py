"""Diagnostics for documents that contain VPTO text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vpto_lsp.workspace.values import FileDiagnostic, Location, Range, RelatedLocation, start_of

if TYPE_CHECKING:
    from vpto_native.pipeline import Diagnostic, SourceRange

IR_SUFFIXES = (".pto", ".mlir")
_MODULE_SEPARATOR = re.compile("// -----(?!-)")
_STRING_OR_COMMENT = re.compile(r'"[^"]*"|//.*')
_WORD = re.compile(rb'"[^"]*"|[%@!#^]?[\w.$]+|.')


def is_ir_file(path: str) -> bool:
    return path.lower().endswith(IR_SUFFIXES)


def is_other_dialect(path: str, lines: list[str]) -> bool:
    """Whether this is MLIR that has nothing to do with VPTO, and so is not ours to check."""
    return not path.lower().endswith(".pto") and not any("pto." in line for line in lines)


def read_lines(path: str) -> list[str]:
    """Read an IR file. MLIR allows any bytes in comments and strings, so they need not be UTF-8."""
    return Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")


def ir_diagnostics(path: str, lines: list[str]) -> list[FileDiagnostic]:
    """Verify each module. As in MLIR's tools and the output of `vpto-lsp ir`, a `// -----` line separates modules."""
    if any("\0" in line for line in lines):
        message = "cannot decode the file: it contains a null byte; save it as text, in UTF-8"
        return [FileDiagnostic(start_of(path), "error", "unreadable", message)]
    starts = [0, *_separators(lines)]
    pieces = zip(starts, [*starts[1:], len(lines)], strict=True)
    return [diagnostic for start, stop in pieces for diagnostic in _module_diagnostics(path, start, lines[start:stop])]


def _separators(lines: list[str]) -> Iterator[int]:
    """Yield the lines that separate modules. A longer rule is only a comment, and so is one inside a region."""
    depth = 0
    for number, line in enumerate(lines):
        if depth == 0 and _MODULE_SEPARATOR.match(line):
            yield number
        code = _STRING_OR_COMMENT.sub("", line)
        depth = max(depth + code.count("{") - code.count("}"), 0)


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
        kind = {"!": "a type", "#": "an attribute"}.get(error.op[0], "an op")
        message = f"`{error.op}` is not {kind} that vpto-lsp knows, so this module is not checked"
        return [FileDiagnostic(locate(error.diagnostics[0].range), "warning", "unknown-ir-op", message)]
    except ParseError as error:
        return list(map(convert, error.diagnostics))
    return []

"""A diagnostic with the source lines that it refers to, so that another process can print it in any format."""

from collections.abc import Callable
from typing import NamedTuple

from vpto_lsp.workspace.values import FileDiagnostic, Location, Position, Range, Sources


class DiagnosticWithSource(NamedTuple):
    # Its columns count characters, not bytes.
    diagnostic: FileDiagnostic
    # By path and line number.
    lines: dict[tuple[str, int], str]


def with_source(diagnostic: FileDiagnostic, sources: Sources) -> DiagnosticWithSource:
    return with_lines(diagnostic, sources.line)


def with_lines(diagnostic: FileDiagnostic, read_line: Callable[[str, int], str]) -> DiagnosticWithSource:
    lines: dict[tuple[str, int], str] = {}

    def in_characters(location: Location) -> Location:
        positions = []
        for number, column in location.range:
            line = lines[location.path, number] = read_line(location.path, number)
            before = line.encode(errors="surrogatepass")[:column]
            positions.append(Position(number, len(before.decode(errors="ignore"))))
        return Location(location.path, Range(*positions))

    related = tuple(note._replace(location=in_characters(note.location)) for note in diagnostic.related)
    fixes = tuple(
        fix._replace(edits=tuple(each._replace(location=in_characters(each.location)) for each in edits))
        for fix in diagnostic.fixes
        if (edits := fix.edits)
    )
    converted = diagnostic._replace(location=in_characters(diagnostic.location), related=related, fixes=fixes)
    return DiagnosticWithSource(converted, lines)

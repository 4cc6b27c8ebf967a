"""Formats diagnostics for a terminal: a source snippet with carets, then related locations and fixes."""

import os
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from vpto_lsp.cli.snippets import DiagnosticWithSource
from vpto_lsp.workspace.values import Location, QuickFix

_TAB_WIDTH = 4
_MAX_SNIPPET_WIDTH = 160
_STYLES = {"error": "1;31", "warning": "1;33", "info": "1;36", "hint": "1;36", "note": "1;32", "margin": "1;34"}


def render(report: DiagnosticWithSource, *, colour: bool = False) -> str:
    diagnostic = report.diagnostic
    printer = _SnippetPrinter(report.lines, len(str(max(line for _, line in report.lines) + 1)), colour)
    lines = [printer.heading(diagnostic.severity, diagnostic.message, f"[{diagnostic.code}]")]
    lines += printer.snippet(diagnostic.location, "^", diagnostic.severity)
    for note in diagnostic.related:
        lines += [printer.heading("note", note.message), *printer.snippet(note.location, "-", "note")]
    for fix in diagnostic.fixes:
        lines += [printer.heading("help", fix.title), *printer.fixed_lines(fix)]
    return "\n".join(lines) + "\n"


def print_report(report: DiagnosticWithSource) -> None:
    print(render(report, colour=wants_colour(sys.stderr)), file=sys.stderr)


def log(line: str) -> None:
    print(printable(line), file=sys.stderr)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def short_path(path: str) -> str:
    """Return the path relative to the working folder, if it is inside that."""
    here = Path.cwd()
    return str(Path(path).relative_to(here)) if Path(path).is_relative_to(here) else path


def pluralize(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Replace control characters, which could move the cursor or command the terminal, with a visible placeholder."""
    text = text.replace("\t", " " * _TAB_WIDTH)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or unicodedata.category(char) == "Zs" else "\ufffd" for char in text)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.category(char) in ("Mn", "Me") else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )


class _SnippetPrinter:
    def __init__(self, lines: Mapping[tuple[str, int], str], margin: int, colour: bool) -> None:
        self._lines = lines
        self._margin = margin
        self._colour = colour

    def heading(self, kind: str, message: str, suffix: str = "") -> str:
        return f"{self._paint(kind + suffix, kind)}: {printable(message)}"

    def snippet(self, location: Location, mark: str, style: str) -> Iterator[str]:
        """Yield the first line of the location, underlined."""
        start, end = location.range
        position = f"{printable(short_path(location.path))}:{start.line + 1}:{start.column + 1}"
        yield f"{' ' * self._margin}{self._paint('-->', 'margin')} {position}"
        line = self._lines[location.path, start.line]
        if line.strip():
            stop = end.column if end.line == start.line else len(line.rstrip())
            yield self._row("")
            yield from self._underlined(start.line, line, start.column, stop, mark, style)

    def fixed_lines(self, fix: QuickFix) -> Iterator[str]:
        """Yield each line that the fix changes, as it would read afterwards."""
        for (path, (start, end)), text in fix.edits:
            before = self._lines[path, start.line][: start.column]
            after = self._lines[path, end.line][end.column :]
            if "\n" in text:
                added = (before + text + after).split("\n")
                kept = self._lines[path, start.line] if start == end else None
                yield from (self._row(printable(line), rule="+") for line in added if line.strip() and line != kept)
            else:
                stop = start.column + len(text)
                mark = "+" if start == end else "~"
                yield from self._underlined(start.line, before + text + after, start.column, stop, mark, "note")

    def _underlined(self, number: int, line: str, start: int, stop: int, mark: str, style: str) -> Iterator[str]:
        if len(line) > _MAX_SNIPPET_WIDTH:
            first = max(0, start - _MAX_SNIPPET_WIDTH // 3)
            last = first + _MAX_SNIPPET_WIDTH
            lead = "..." * (first > 0)
            line = lead + line[first:last] + "..." * (last < len(line))
            start, stop = start - first + len(lead), min(stop, last) - first + len(lead)
        yield self._row(printable(line), str(number + 1))
        yield self._row(" " * _width(line[:start]) + self._paint(mark * max(1, _width(line[start:stop])), style))

    def _row(self, text: str, number: str = "", rule: str = "|") -> str:
        return f"{self._paint(f'{number:>{self._margin}} {rule}', 'margin')} {text}".rstrip()

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES.get(style, _STYLES['hint'])}m{text}\x1b[0m" if self._colour else text

"""Problems as people read them in a terminal: an excerpt with carets, then related places and fixes."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from vpto_lsp.cli.excerpts import Report
from vpto_lsp.workspace.values import Location, QuickFix

_TAB_WIDTH = 4
_WIDEST_EXCERPT = 160
_STYLES = {"error": "1;31", "warning": "1;33", "info": "1;36", "hint": "1;36", "note": "1;32", "margin": "1;34"}


def render(report: Report, *, colour: bool = False) -> str:
    problem = report.problem
    page = _Page(report.lines, len(str(max(line for _, line in report.lines) + 1)), colour)
    lines = [page.heading(problem.severity, problem.message, f"[{problem.code}]")]
    lines += page.excerpt(problem.location, "^", problem.severity)
    for note in problem.related:
        lines += [page.heading("note", note.message), *page.excerpt(note.location, "-", "note")]
    for fix in problem.fixes:
        lines += [page.heading("help", fix.title), *page.repaired(fix)]
    return "\n".join(lines) + "\n"


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def short_path(path: str) -> str:
    """Relative to the working folder, if it lies there."""
    here = Path.cwd()
    return str(Path(path).relative_to(here)) if Path(path).is_relative_to(here) else path


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """With a visible stand-in for each character that would move the cursor or command the terminal."""
    text = text.replace("\t", " " * _TAB_WIDTH)
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or unicodedata.category(letter) == "Zs" else "\ufffd" for letter in text
    )


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.category(letter) in ("Mn", "Me") else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in printable(text)
    )


class _Page:
    def __init__(self, lines: Mapping[tuple[str, int], str], margin: int, colour: bool) -> None:
        self._lines = lines
        self._margin = margin
        self._colour = colour

    def heading(self, kind: str, message: str, suffix: str = "") -> str:
        return f"{self._paint(kind + suffix, kind)}: {printable(message)}"

    def excerpt(self, location: Location, mark: str, style: str) -> Iterator[str]:
        """The first line of the place, underlined."""
        start, end = location.range
        place = f"{printable(short_path(location.path))}:{start.line + 1}:{start.column + 1}"
        yield f"{' ' * self._margin}{self._paint('-->', 'margin')} {place}"
        line = self._lines[location.path, start.line]
        if line.strip():
            stop = end.column if end.line == start.line else len(line.rstrip())
            yield self._row("")
            yield from self._underlined(start.line, line, start.column, stop, mark, style)

    def repaired(self, fix: QuickFix) -> Iterator[str]:
        """Each changed line as it would read."""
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
        if len(line) > _WIDEST_EXCERPT:
            first = max(0, start - _WIDEST_EXCERPT // 3)
            last = first + _WIDEST_EXCERPT
            lead = "..." * (first > 0)
            line = lead + line[first:last] + "..." * (last < len(line))
            start, stop = start - first + len(lead), min(stop, last) - first + len(lead)
        yield self._row(printable(line), str(number + 1))
        yield self._row(" " * _width(line[:start]) + self._paint(mark * max(1, _width(line[start:stop])), style))

    def _row(self, text: str, number: str = "", rule: str = "|") -> str:
        return f"{self._paint(f'{number:>{self._margin}} {rule}', 'margin')} {text}".rstrip()

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES.get(style, _STYLES['hint'])}m{text}\x1b[0m" if self._colour else text

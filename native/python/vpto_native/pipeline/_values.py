"""Names for the tuples that the extension returns."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from vpto_native._mlir_libs._vpto import _Diagnostic, _Ranges


class SourceRange(NamedTuple):
    """The five values of a file location. In parsed text, lines and columns count from 1, and columns count bytes."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Note(NamedTuple):
    message: str
    range: SourceRange | None


class Insertion(NamedTuple):
    """Statements, written with `pto.`, to put before or after the innermost one that holds the start of `location`."""

    location: SourceRange
    after: bool
    calls: tuple[str, ...]


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning", "info"]
    code: str
    message: str
    range: SourceRange | None
    calls: tuple[SourceRange, ...]
    """The calls through which the op was inlined, innermost first."""
    notes: tuple[Note, ...]
    insertion: Insertion | None = None


class Printed(NamedTuple):
    text: str
    lines: tuple[tuple[SourceRange, ...], ...]
    """For each line, the range of the op that starts on it and then its calls; empty where no op with a range does."""


# `SourceRange._make` without its Python frame: this runs for each line of a module.
_range = partial(tuple.__new__, SourceRange)


def ranges(raw: _Ranges) -> tuple[SourceRange, ...]:
    return tuple(map(_range, raw))


def first_range(raw: _Ranges) -> SourceRange | None:
    return _range(raw[0]) if raw else None


def _insertion(places: _Ranges, after: bool, calls: list[str]) -> Insertion | None:
    location = first_range(places)
    return location and Insertion(location, after, tuple(calls))


def diagnostics(raw: list[_Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(
            severity,
            code,
            message,
            first_range(places),
            ranges(places[1:]),
            tuple(Note(note, first_range(note_places)) for note, note_places in notes),
            insertion and _insertion(*insertion),
        )
        for severity, code, message, places, notes, insertion in raw
    ]

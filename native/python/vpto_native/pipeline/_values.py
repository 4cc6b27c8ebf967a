"""Names for the tuples that the extension returns."""

from __future__ import annotations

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


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning", "info"]
    code: str
    message: str
    range: SourceRange | None
    calls: tuple[SourceRange, ...]
    """The calls through which the op was inlined, innermost first."""
    notes: tuple[Note, ...]


class Printed(NamedTuple):
    text: str
    lines: tuple[tuple[SourceRange, ...], ...]
    """For each line, the range of the op that starts on it and then its calls; empty where no op with a range does."""


def ranges(raw: _Ranges) -> tuple[SourceRange, ...]:
    return tuple(map(SourceRange._make, raw))


def _first(raw: _Ranges) -> SourceRange | None:
    return SourceRange._make(raw[0]) if raw else None


def diagnostics(raw: list[_Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(
            severity,
            code,
            message,
            _first(places),
            ranges(places[1:]),
            tuple(Note(note, _first(note_places)) for note, note_places in notes),
        )
        for severity, code, message, places, notes in raw
    ]

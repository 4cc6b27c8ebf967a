"""Named types for the plain tuples that the extension returns."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from vpto_native._mlir_libs._vpto import _Diagnostic, _Ranges


class SourceRange(NamedTuple):
    """A file location. In parsed text, lines and columns count from 1, and columns count bytes."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Note(NamedTuple):
    message: str
    range: SourceRange | None


class Insertion(NamedTuple):
    """A fix-it: `pto.` calls to insert before or after the innermost statement that contains `location`'s start."""

    location: SourceRange
    after: bool
    calls: tuple[str, ...]


class Subject(NamedTuple):
    """The buffer that a diagnostic is about: a local tile's allocation and its call sites, or a parameter's index."""

    ranges: tuple[SourceRange, ...]
    parameter: int | None


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning", "info"]
    code: str
    message: str
    range: SourceRange | None
    calls: tuple[SourceRange, ...]
    """The call sites that the op was inlined through, innermost first."""
    notes: tuple[Note, ...]
    insertion: Insertion | None = None
    arguments: tuple[str, ...] = ()
    """The numbers, types and attributes that the message mentions, for code that must not depend on its wording."""
    subject: Subject | None = None
    witness: tuple[tuple[int, int], ...] = ()
    """Parameter indices with values for which the diagnostic holds, if it does not hold for all."""


class Printed(NamedTuple):
    text: str
    lines: tuple[tuple[SourceRange, ...], ...]
    """For each line, the range and call sites of the op that starts on it. Empty if no op with a location does."""


# `SourceRange._make` without its Python frame: this runs for each line of a module.
_range = partial(tuple.__new__, SourceRange)


def to_ranges(raw: _Ranges) -> tuple[SourceRange, ...]:
    return tuple(map(_range, raw))


def first_range(raw: _Ranges) -> SourceRange | None:
    return _range(raw[0]) if raw else None


def _to_insertion(ranges: _Ranges, after: bool, calls: list[str]) -> Insertion | None:
    location = first_range(ranges)
    return location and Insertion(location, after, tuple(calls))


def to_diagnostics(raw: list[_Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(
            severity,
            code,
            message,
            first_range(ranges),
            to_ranges(ranges[1:]),
            tuple(Note(note, first_range(note_ranges)) for note, note_ranges in notes),
            insertion and _to_insertion(*insertion),
            tuple(arguments),
            subject and Subject(to_ranges(subject[0]), subject[1]),
            tuple(witness),
        )
        for severity, code, message, ranges, notes, insertion, arguments, subject, witness in raw
    ]

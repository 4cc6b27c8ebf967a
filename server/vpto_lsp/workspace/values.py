"""What the workspace answers in: places in files as they are now, and the problems found there."""

from __future__ import annotations

from typing import Literal, NamedTuple

from vpto_frontend.diagnostics import Severity
from vpto_frontend.syntax import Position as Position
from vpto_frontend.syntax import Range as Range

Stage = Literal["authoring", "lowered"]


class Location(NamedTuple):
    path: str
    range: Range


class Note(NamedTuple):
    message: str
    location: Location


class TextEdit(NamedTuple):
    location: Location
    text: str


class QuickFix(NamedTuple):
    title: str
    edits: tuple[TextEdit, ...]


class FileDiagnostic(NamedTuple):
    location: Location
    severity: Severity
    code: str
    message: str
    related: tuple[Note, ...] = ()
    fixes: tuple[QuickFix, ...] = ()


def start_of(path: str) -> Location:
    """The place for a problem of a whole file."""
    return Location(path, Range(Position(0, 0), Position(0, 0)))

"""The values that the workspace returns: absolute locations in the current text, and diagnostics that use them."""

from typing import Literal, NamedTuple

from vpto_frontend.diagnostics import Severity
from vpto_frontend.syntax import Position as Position
from vpto_frontend.syntax import Range as Range

Stage = Literal["authoring", "lowered"]


class Location(NamedTuple):
    path: str
    range: Range


class RelatedLocation(NamedTuple):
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
    related: tuple[RelatedLocation, ...] = ()
    fixes: tuple[QuickFix, ...] = ()


def start_of(path: str) -> Location:
    """Return the location for a diagnostic about a whole file."""
    return Location(path, Range.of(0, 0, 0, 0))

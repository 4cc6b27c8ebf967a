"""The values that the workspace returns: absolute locations in the current text, and diagnostics that use them."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, Protocol

from vpto_frontend.diagnostics import Advice, Diagnostic, Severity, Span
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
    advice: Advice | None = None

    @property
    def editor_message(self) -> str:
        return self.advice.for_editor() if self.advice else self.message


class Sources(Protocol):
    """The files that a kernel was compiled from: a `Workspace`, or a traced PTODSL file."""

    def text(self, path: str) -> str: ...

    def line(self, path: str, number: int) -> str: ...

    def locate(self, span: Span) -> Location | None: ...

    def resolve(self, diagnostic: Diagnostic) -> FileDiagnostic | None: ...

    def resolve_unfiltered(self, diagnostic: Diagnostic) -> FileDiagnostic | None: ...


# Formatted lane values, keyed by an op's location, its name and the index of the result.
Lanes = Mapping[tuple[Location, str, int], str]


class RunReport(NamedTuple):
    """What the job of the editor's Run sends back."""

    passed: bool
    # Why it passed or failed, in a few words; and then what ran, in sentences.
    headline: str
    details: str
    diagnostics: list[FileDiagnostic]
    # The protocol's `RunResult.arrays`.
    arrays: list[dict[str, Any]]
    lanes: Lanes
    trials: list[str]
    output: Sequence[str]
    reached_step_limit: bool


class Estimate(NamedTuple):
    """A profile as the editor shows it. A line is a path, and a number from 0."""

    # The fields of the protocol's `ProfileSummary` that name no document.
    summary: dict[str, Any]
    # The timeline's ops: each has a name, and its line followed by those of its calls.
    ops: Sequence[tuple[str, Sequence[tuple[str, int]]]]
    # The label and the tooltip of each line.
    shares: Mapping[tuple[str, int], tuple[str, str]]
    # The text of each of those files.
    texts: Mapping[str, str]


class ProfileReport(NamedTuple):
    """What the job of the editor's Profile sends back."""

    diagnostics: list[FileDiagnostic]
    # None if the run failed, and `error` then says why.
    estimate: Estimate | None
    error: str = ""
    reached_step_limit: bool = False


def start_of(path: str) -> Location:
    """Return the location for a diagnostic about a whole file."""
    return Location(path, Range.of(0, 0, 0, 0))


def whole_line(path: str, number: int, text: str) -> Location:
    """Return the location of a line without its indentation."""
    encoded = text.encode(errors="replace")
    return Location(path, Range.of(number, len(encoded) - len(encoded.lstrip()), number, len(encoded.rstrip())))


def describe_line(location: Location, path: str) -> str:
    """Return "line 3", with the file's name unless that is `path`."""
    file = "" if location.path == path else f" of {PurePath(location.path).name}"
    return f"line {location.range.start.line + 1}{file}"

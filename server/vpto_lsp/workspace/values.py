"""What the workspace answers in: places in files as they are now, and the problems found there."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tilelang_dsl._diagnostics.model import Severity

Stage = Literal["authoring", "lowered"]


class Position(NamedTuple):
    """Both count from 0, and columns count UTF-8 bytes."""

    line: int
    column: int


class Range(NamedTuple):
    start: Position
    end: Position

    @classmethod
    def of(cls, line: int, column: int, end_line: int, end_column: int) -> Range:
        return cls(Position(line, column), Position(end_line, end_column))

    def holds(self, position: Position) -> bool:
        """A cursor at either end counts."""
        return self.start <= position <= self.end

    def covers(self, other: Range) -> bool:
        return self.start <= other.start and other.end <= self.end


class Location(NamedTuple):
    path: str
    range: Range


class Note(NamedTuple):
    message: str
    location: Location


class Replacement(NamedTuple):
    location: Location
    text: str


class Repair(NamedTuple):
    title: str
    replacements: tuple[Replacement, ...]


class Problem(NamedTuple):
    location: Location
    severity: Severity
    code: str
    message: str
    related: tuple[Note, ...] = ()
    repairs: tuple[Repair, ...] = ()


def start_of(path: str) -> Location:
    """The place for a problem of a whole file."""
    return Location(path, Range(Position(0, 0), Position(0, 0)))

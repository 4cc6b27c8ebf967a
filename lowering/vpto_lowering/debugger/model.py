"""What the debugger shows of a stopped kernel: scopes of variables, whose children are read on demand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vpto_frontend.evaluation import ExpressionError
from vpto_lowering.simulator.grids import Grid

# How many children a client gets if it does not ask for a range.
UNPAGED_CHILDREN = 1024


class ByteRange(NamedTuple):
    """A range of bytes in one of the engine's memories."""

    memory: int
    start: int
    stop: int


def _no_children(_: range) -> Iterable["Variable"]:
    return ()


def _no_truth() -> bool:
    raise ExpressionError("this value is neither true nor false")


@dataclass(frozen=True, eq=False)
class Variable:
    """A value as the user sees it, valid until the kernel resumes. Its children are indexed or named, not both."""

    name: str
    value: str
    type: str = ""
    # An expression that evaluates to this variable in its frame.
    evaluate_name: str | None = None
    indexed_count: int = 0
    named_count: int = 0
    # What a data breakpoint on it watches, which is nothing unless it is in memory. Raises `ExpressionError`.
    ranges: Callable[[], list[ByteRange]] = field(default=list, repr=False)
    # Whether `grid` returns one, which is costly to find out by calling it.
    has_grid: bool = False
    load_children: Callable[[range], Iterable["Variable"]] = field(default=_no_children, repr=False)
    # Its value as a condition. Raises `ExpressionError`.
    truth: Callable[[], bool] = field(default=_no_truth, repr=False)
    # Its elements for the array viewer, or None. Raises `ExpressionError`.
    grid: Callable[[], Grid | None] = field(default=lambda: None, repr=False)
    # The numbers in the names of the children, for an array, which may have millions.
    indices: range | None = None

    @property
    def has_children(self) -> bool:
        return bool(self.indexed_count or self.named_count)

    def children(self, start: int = 0, count: int | None = None) -> list["Variable"]:
        """Return a range of the children. Without a count, a long list ends in a note that says how many are left."""
        rest = range(self.indexed_count or self.named_count)[max(start, 0) :]
        page = rest[: count or UNPAGED_CHILDREN]
        children = list(self.load_children(page))
        if not count and len(page) < len(rest):
            children.append(Variable("...", f"{len(rest) - len(page):,} more; watch a slice to see them"))
        return children

    def child(self, name: str) -> "Variable | None":
        if self.indices is None:
            candidates = self.children(0, self.indexed_count or self.named_count)
        elif (number := re.fullmatch(r"\[(-?\d{1,18})\]", name)) and int(number[1]) in self.indices:
            candidates = self.children(self.indices.index(int(number[1])), 1)
        else:
            return None
        return next((each for each in candidates if each.name == name), None)


class Scope(NamedTuple):
    name: str
    # DAP's `presentationHint`.
    hint: Literal["locals", "arguments", "registers"] | None
    variables: Callable[[], list[Variable]]

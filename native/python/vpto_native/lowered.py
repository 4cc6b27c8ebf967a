"""What lowering takes and gives besides IR. These are plain values, and importing them loads no MLIR.

Sizes and addresses are in bytes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from vpto_native.pipeline import Diagnostic, SourceRange

_KIB = 1024


class Capacity(NamedTuple):
    size: int
    alignment: int


class Machine(NamedTuple):
    memories: Mapping[str, Capacity]
    """By name. One that is left out has no room."""


# The figures by which ptoas plans.
A5 = Machine(
    {
        "UB": Capacity(248 * _KIB, 32),
        "MAT": Capacity(512 * _KIB, 32),
        "LEFT": Capacity(64 * _KIB, 512),
        "RIGHT": Capacity(64 * _KIB, 512),
        "ACC": Capacity(256 * _KIB, 512),
        "BIAS": Capacity(64 * _KIB, 32),
        "SCALING": Capacity(248 * _KIB, 32),
    }
)


class PlacedTile(NamedTuple):
    """A local tile; or a parameter, at an address clear of the others, where its caller may choose to put it."""

    address: int
    size: int
    location: SourceRange | None
    parameter: int | None
    written: bool = True
    """False for a parameter that the kernel is sure to leave as it is."""


class Memory(NamedTuple):
    space: str
    capacity: int
    used: int
    tiles: tuple[PlacedTile, ...]


class Argument(NamedTuple):
    """An argument of the lowered kernel: which part of which parameter it is."""

    parameter: int
    role: Literal["value", "pointer", "extent", "stride"]
    axis: int | None


class Facts(NamedTuple):
    memories: tuple[Memory, ...]
    """Those that hold a tile."""
    pipes: dict[str, int]
    """How many ops of the lowered kernel each pipe runs, however often it runs them."""
    arguments: tuple[Argument, ...]


class Lowered(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    facts: Facts
    ok: bool
    """False after an error, or if the module has holes. It is then of no further use."""

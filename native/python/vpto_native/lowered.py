"""The options and results of lowering, as plain data. Importing this module does not load MLIR.

Sizes and addresses are in bytes.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from vpto_native._values import Diagnostic, SourceRange

_KIB = 1024


class Capacity(NamedTuple):
    size: int
    alignment: int


class Machine(NamedTuple):
    memories: Mapping[str, Capacity]
    """Keyed by memory space name. A missing memory has a capacity of zero."""


# The hardware's capacities, except that ptoas's memory planner leaves the last 8 KiB of UB unused.
A5 = Machine(
    {
        "UB": Capacity(248 * _KIB, 32),
        "MAT": Capacity(512 * _KIB, 32),
        "LEFT": Capacity(64 * _KIB, 512),
        "RIGHT": Capacity(64 * _KIB, 512),
        "ACC": Capacity(256 * _KIB, 512),
        "BIAS": Capacity(4 * _KIB, 32),
        "SCALING": Capacity(4 * _KIB, 128),
    }
)


class PlacedTile(NamedTuple):
    """The address of a local tile, or a suggested address for a tile parameter that overlaps no other tile."""

    address: int
    size: int
    location: SourceRange | None
    parameter: int | None
    written: bool = True
    """False for a parameter that the kernel provably never writes."""


class Memory(NamedTuple):
    space: str
    capacity: int
    used: int
    tiles: tuple[PlacedTile, ...]


class Argument(NamedTuple):
    """An argument of the lowered kernel, and the part of a source parameter that it represents."""

    parameter: int
    role: Literal["value", "pointer", "extent", "stride"]
    axis: int | None


class Facts(NamedTuple):
    memories: tuple[Memory, ...]
    """The memories that contain at least one tile."""
    pipes: dict[str, int]
    """The static number of ops on each pipe: a loop body counts once."""
    arguments: tuple[Argument, ...]


class Lowered(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    facts: Facts
    ok: bool
    """False after an error, or if the module has holes. The module cannot be used further in that case."""

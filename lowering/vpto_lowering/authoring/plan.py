"""What the walk hands to a builder: MLIR's structure, with nothing left to decide."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Attribute
from vpto_frontend.language import ScalarType


class Ssa:
    """A value. Its type is spelt as in VPTO, and `hint` is the author's name for it, if any."""

    __slots__ = ("hint", "type")

    def __init__(self, type_: str, hint: str = "") -> None:
        self.type = type_
        self.hint = hint


class Number(NamedTuple):
    """The value of an `arith.constant`. An integer is signless, and within its type's signed range."""

    value: int | float
    dtype: ScalarType


Group = Ssa | tuple[Ssa, ...] | None


class Block(NamedTuple):
    arguments: Sequence[Ssa]
    operations: Sequence[Operation]


class Operation(NamedTuple):
    span: Span
    name: str
    operands: Sequence[Group]
    attributes: Mapping[str, Attribute | Number]
    results: Sequence[Ssa] = ()
    # A region with no block is None.
    regions: Sequence[Block | None] = ()


class Function(NamedTuple):
    span: Span
    symbol: str
    private: bool
    attributes: Mapping[str, Attribute]
    body: Block
    result_types: Sequence[str]


class Module(NamedTuple):
    target: str
    functions: Sequence[Function]


def flatten(groups: Sequence[Group]) -> list[Ssa]:
    values: list[Ssa] = []
    for group in groups:
        if isinstance(group, Ssa):
            values.append(group)
        elif group:
            values += group
    return values

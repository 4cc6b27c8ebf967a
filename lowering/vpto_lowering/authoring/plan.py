"""The plan that the walk hands to a builder. It has MLIR's structure, so a builder only translates it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Attribute, Type
from vpto_frontend.language import MemorySpace, ScalarType


class SsaValue:
    """A block argument or an op result. `hint` is the user's name for it, if any."""

    __slots__ = ("hint", "type")

    def __init__(self, type_: Type, hint: str = "") -> None:
        self.type = type_
        self.hint = hint


class NumberAttr(NamedTuple):
    """The value of an `arith.constant`. An integer is signless, and within its type's signed range."""

    value: int | float
    dtype: ScalarType


# By name, as the op's generated constructor takes them. A variadic operand is a tuple, and an omitted one is absent.
Operands = Mapping[str, SsaValue | tuple[SsaValue, ...]]
Attributes = Mapping[str, Attribute | NumberAttr]


class PlannedBlock(NamedTuple):
    arguments: Sequence[SsaValue]
    operations: Sequence["PlannedOp"]


class PlannedOp(NamedTuple):
    span: Span
    name: str
    operands: Operands
    results: Sequence[SsaValue] = ()
    attributes: Attributes = MappingProxyType({})
    # The block of each region. Trailing regions that have none are left out.
    blocks: Sequence[PlannedBlock] = ()


class PlannedFunction(NamedTuple):
    span: Span
    symbol: str
    private: bool
    attributes: Attributes
    body: PlannedBlock
    result_types: Sequence[Type]


class PlannedModule(NamedTuple):
    target: str
    functions: Sequence[PlannedFunction]


def address_space(space: MemorySpace | None) -> str:
    """Return the case of the dialect's `address_space` enum for a memory."""
    assert space is not None
    return "vec" if space is MemorySpace.UB else space.value


def as_matrix(shape: tuple[int | None, ...] | None) -> tuple[int | None, ...]:
    """Return a tile's shape in VPTO, where a one-dimensional tile is a single column."""
    return (*(shape or ()), 1)[:2]

"""The values that expressions in a kernel evaluate to during analysis.

An operand is a `Value`, an instance of another class below, a tuple of operands, `UNKNOWN`, or a Python object that
exists only at compile time: a dtype, an option, a string, None, a procedure, or a bool from comparing those.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir.types import Type, is_concrete
from vpto_frontend.language import INDEX, MaskType, PadValue, PointerType, ScalarType, TileConfig, VRegType, f32, i1

Operand = object
Number = int | float
# The least and the greatest value. Either may be infinite.
Interval = tuple[float, float]


class Bounds(NamedTuple):
    """What is known about the value of an integer."""

    possible: Interval
    # An estimate, which assumes that the numbers that only the run knows are small.
    likely: Interval


class Value:
    """A run-time value. One node defines it, or it is a parameter of a function or a region."""

    __slots__ = ("bounds", "known", "name", "span", "type", "weak")

    def __init__(self, type_: Type, span: Span, known: Number | Absent | None = None, *, weak: bool = False) -> None:
        self.type = type_
        self.span = span
        # The value if it is a compile-time constant, or UNKNOWN for a constant that the instance leaves unspecified.
        self.known = known
        # Weakly typed: computed from untyped Python numbers, so it converts to the type that its use requires.
        self.weak = weak
        self.name = ""
        # None if only the type bounds it. Read it with `bounds_of`.
        self.bounds: Bounds | Absent | None = None

    @staticmethod
    def named(type_: Type, name: str, span: Span) -> "Value":
        value = Value(type_, span)
        value.name = name
        return value

    def copy(self, span: Span, type_: Type | None = None) -> "Value":
        """Return a new value that is known to equal this one, such as a parameter that receives it."""
        value = Value(type_ or self.type, span, self.known, weak=self.weak)
        value.bounds = self.bounds
        return value


class Constant(Value):
    """A constant. It has no node, because lowering hoists constants to the start of the function."""

    __slots__ = ("hex_digits", "literal")
    known: Number
    type: ScalarType

    def __init__(self, dtype: ScalarType, span: Span, number: Number, *, weak: bool = False, literal: bool = False):
        super().__init__(dtype, span, number, weak=weak)
        # True for a literal in the source, as opposed to a variable or a computed constant.
        self.literal = literal
        # How many digits it has, if it was written in hexadecimal.
        self.hex_digits = 0


class ConstexprValue(Constant):
    """A number under `pto.constexpr`. As a condition, it chooses a branch at compile time."""

    __slots__ = ()


class EventNumber(Value):
    """An event that is chosen at run time, as an index. `choices` are the numbers that it may have."""

    __slots__ = ("choices",)

    def __init__(self, span: Span, choices: frozenset[int]) -> None:
        super().__init__(INDEX, span)
        self.choices, interval = choices, (min(choices), max(choices))
        self.bounds = Bounds(interval, interval)

    def copy(self, span: Span, type_: Type | None = None) -> Value:
        return EventNumber(span, self.choices) if type_ in (None, INDEX) else super().copy(span, type_)


# Not `frozen`, because each method that `dataclass` generates is compiled at start-up.
@dataclass(eq=False)
class TileSlice:
    """`tile[row, column:]`, `tile[start:]` (no row) or, down a column, `tile[row:, column]`."""

    span: Span
    tile: Value
    row: Value | None
    column: Value
    is_column: bool = False
    # Written `tile[row, column]`, which few ops take.
    is_element: bool = False


@dataclass(eq=False)
class Extents:
    """A tuple of sizes. The op that computes a member is emitted only when the member is read."""

    owner: Value
    # "shape", "valid_shape" or "strides".
    attribute: str


@dataclass(frozen=True)
class TileAttribute:
    """A tile's configuration or pad value, with the tile's element type for `eval()`."""

    setting: TileConfig | PadValue
    dtype: ScalarType


@dataclass(eq=False)
class BoundMethod:
    """`receiver.name`, before it is called."""

    name: str
    receiver: Operand


def literal(number: Number, span: Span) -> Constant:
    """Return the constant for a Python number. An integer defaults to `index`, and a float to `f32`."""
    if isinstance(number, bool):
        return Constant(i1, span, number, literal=True)
    return Constant(INDEX if isinstance(number, int) else f32, span, number, weak=True, literal=True)


def scalar_type(operand: Operand) -> ScalarType | None:
    return operand.type if isinstance(operand, Value) and isinstance(operand.type, ScalarType) else None


def constant_value(operand: Operand) -> Number | None:
    """Return the operand's value if it is a compile-time constant."""
    return operand.known if isinstance(operand, Value) and isinstance(operand.known, int | float) else None


def is_fully_known(operand: Operand) -> bool:
    """Return whether no part of the operand is unknown."""
    if isinstance(operand, Value):
        return is_concrete(operand.type) and operand.known is not UNKNOWN
    if isinstance(operand, tuple):
        return all(map(is_fully_known, operand))
    if isinstance(operand, TileSlice):
        return is_concrete(operand.tile.type)
    if isinstance(operand, ScalarType | MaskType | PointerType | VRegType):
        return is_concrete(operand)
    return operand is not UNKNOWN


def map_values(operand: Operand, change: Callable[[Value], Value]) -> Operand:
    """Return the operand with each run-time value in it replaced, in order."""
    if isinstance(operand, Value):
        return change(operand)
    if isinstance(operand, tuple):
        return tuple([map_values(member, change) for member in operand])
    if isinstance(operand, TileSlice):
        tile, row = change(operand.tile), operand.row and change(operand.row)
        return replace(operand, tile=tile, row=row, column=change(operand.column))
    return replace(operand, owner=change(operand.owner)) if isinstance(operand, Extents) else operand


def values_in(operand: Operand) -> list[Value]:
    """Return the run-time values of an operand, in the order of `map_values`."""
    if isinstance(operand, tuple):
        return [value for member in operand for value in values_in(member)]
    if isinstance(operand, TileSlice):
        return [value for value in (operand.tile, operand.row, operand.column) if value]
    return [operand] if isinstance(operand, Value) else [operand.owner] if isinstance(operand, Extents) else []

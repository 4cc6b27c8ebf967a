"""Pointers: indexed as in C, and described as a place in a tile or an argument."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from vpto_frontend.evaluation import Charge, ExpressionError
from vpto_frontend.language import MemorySpace, PointerType, ScalarType
from vpto_lowering.debugger import elementwise
from vpto_lowering.debugger.storage import Axis, Buffer
from vpto_lowering.debugger.values import Expected, Number, Tensor, read_keys
from vpto_lowering.simulator.arrays import contiguous_strides
from vpto_lowering.simulator.elements import format_index
from vpto_lowering.simulator.formats import DTYPES

# No memory is nearly this large, and sums of such offsets stay within 64 bits.
_MAX_OFFSET = 1 << 48
_ARRAY_FUNCTIONS = (*elementwise.REDUCTIONS, *(name for name in elementwise.OPERATIONS if isinstance(name, str)))


class Allocation(NamedTuple):
    """The tile, the argument or the memory that a pointer points into."""

    name: str
    # Of its first element, in its memory.
    address: int
    # None for a whole memory of the chip, whose addresses count bytes.
    element: str | None
    # Gives the index of the element that holds the byte at an address, if there is one.
    index_at: Callable[[int], tuple[int, ...] | None] = lambda _: None
    is_tile: bool = False
    # For an argument, its elements in the shape of its array.
    array: Tensor | None = None


@dataclass(eq=False)
class Pointer(Tensor):
    """As an array, it has the elements from its address to the end of its buffer."""

    storage: Buffer
    # Finds the allocation at an address. Only showing a pointer needs it.
    find_allocation: Callable[[int], Allocation] = field(kw_only=True)

    @classmethod
    def at(
        cls, name: str, buffer: Buffer, element: str, space: MemorySpace | None, find: Callable[[int], Allocation]
    ) -> Pointer:
        itemsize, type_name = DTYPES[element].itemsize, repr(PointerType(ScalarType(element), space))
        count = (buffer.stop - buffer.address) // itemsize if buffer.address >= buffer.start else 0
        expected = _expected_from(find(buffer.address), buffer, element) if space is MemorySpace.GM else None
        axes, members = (Axis(range(count), itemsize),), {"memory_space": space}
        return cls(name, "array", element, buffer, axes, type_name, members, expected, find_allocation=find)

    @property
    def label(self) -> str:
        return self.name

    def as_array(self) -> Tensor:
        """Return the argument's array if this points to its first element, or else the elements from here."""
        allocation = self.find_allocation(self.storage.address)
        is_at_start = (allocation.address, allocation.element) == (self.storage.address, self.element)
        if is_at_start and allocation.array is not None:
            return replace(allocation.array, name=self.name)
        return self.select()

    def moved(self, count: int) -> Pointer:
        buffer = self.storage.moved(_checked(count) * DTYPES[self.element].itemsize)
        name = f"({self.name} {'-' if count < 0 else '+'} {abs(count)})"
        space: Any = self.members["memory_space"]
        return Pointer.at(name, buffer, self.element, space, self.find_allocation)

    def subscript(self, key: object, charge: Charge) -> object:
        keys = read_keys(key)
        if len(keys) > 1:
            if len((array := self.as_array()).shape) < 2:
                message = f"`{self.name}` takes one index, since it does not point to the start of an array with rows"
                raise ExpressionError(message)
            return array.subscript(keys, charge)
        if isinstance(index := keys[0], slice):
            stop = len(self.axes[0].indices) if index.stop is None else index.stop
            if (index.step or 1) < 0:
                raise ExpressionError("a slice of a pointer must step forward")
            indices = range(_checked(index.start or 0), _checked(stop), index.step or 1)
        else:
            indices = range(_checked(index), index + 1)
        axis = self.axes[0]._replace(indices=indices, is_dropped=isinstance(index, int))
        selection = Tensor(self.name, "array", self.element, self.storage, (axis,), expected=self.expected)
        return selection if selection.shape else selection.item(charge)

    def apply(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        if operation in _ARRAY_FUNCTIONS:
            array = self.as_array()
            return array.apply(operation, [array], charge)
        if operation not in elementwise.OPERATIONS:
            return super().apply(operation, operands, charge)
        match operation, [each.to_python() if isinstance(each, Number) else each for each in operands]:
            case (ast.Add, [Pointer(), int(count)] | [int(count), Pointer()]):
                return self.moved(count)
            case (ast.Sub, [Pointer(), int(count)]):
                return self.moved(-count)
            case (_, [Pointer(storage=first), Pointer(storage=second)]) if operation in elementwise.COMPARISONS:
                if first.memory == second.memory or operation in (ast.Eq, ast.NotEq):
                    compare = elementwise.COMPARISONS[operation][1]
                    return compare((first.memory, first.address), (second.memory, second.address))
            case (ast.Sub, [Pointer(storage=first), Pointer(storage=second)]) if first.memory == second.memory:
                return (first.address - second.address) // DTYPES[self.element].itemsize
        raise ExpressionError(f"this operator does not apply to a pointer; for its elements, write `{self.name}[0:n]`")

    def describe(self) -> str:
        """Return, for example, `&inputs[1, 128]`, `x + 8192 = &x[2, 0]` or `UB address 0x400`."""
        buffer = self.storage
        allocation = self.find_allocation(buffer.address)
        distance, unit = buffer.address - allocation.address, DTYPES[allocation.element or "i8"].itemsize
        if allocation.element is None:
            text = f"{allocation.name} address {distance:#x}"
        else:
            count = f"{abs(distance)} bytes" if distance % unit else abs(distance) // unit
            text = f"{allocation.name} {'-' if distance < 0 else '+'} {count}"
        if not buffer.start <= buffer.address <= buffer.stop - DTYPES[self.element].itemsize:
            noun = "elements" if allocation.element else "bytes"
            return f"{text} (out of bounds: {allocation.name} has {(buffer.stop - buffer.start) // unit} {noun})"
        if distance % unit or (index := allocation.index_at(buffer.address)) is None:
            return text
        element = f"&{format_index(allocation.name, index)}"
        return element if allocation.is_tile or not distance else f"{text} = {element}" if len(index) > 1 else text


def tile_allocation(tile: Tensor) -> Allocation:
    buffer, itemsize = tile.storage, DTYPES[tile.element].itemsize
    assert isinstance(buffer, Buffer)

    def index_at(address: int) -> tuple[int, ...] | None:
        # In every layout, an element's offset is its row's plus its column's.
        offset, columns = (address - buffer.address) // itemsize * itemsize, tile.axes[-1].distances
        rows = tile.axes[0].distances if len(tile.axes) > 1 else np.zeros(1, np.int64)
        for row in np.flatnonzero(np.isin(offset - rows, columns)):
            return (int(row), int(np.argmax(columns == offset - rows[row])))[-len(tile.axes) :]
        return None

    return Allocation(tile.name, buffer.address, tile.element, index_at, is_tile=True)


def _expected_from(allocation: Allocation, buffer: Buffer, element: str) -> Expected | None:
    """Return the expected values of the elements from an address on."""
    array = allocation.array
    if array is None or array.expected is None or array.element != element:
        return None
    count, rest = divmod(buffer.address - allocation.address, DTYPES[element].itemsize)
    strides = [axis.stride // DTYPES[element].itemsize for axis in array.axes]
    if count < 0 or rest or tuple(strides) != contiguous_strides(array.shape):
        return None
    return array.expected._replace(array=array.expected.array.reshape(-1)[count:])


def _checked(offset: int) -> int:
    if abs(offset) > _MAX_OFFSET:
        raise ExpressionError("this offset is larger than any memory")
    return offset

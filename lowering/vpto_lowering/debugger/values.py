"""The numbers and arrays of a stopped kernel, as expressions see them. An array is read only when it is needed."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from vpto_frontend.evaluation import Charge, ExpressionError, RuntimeValue
from vpto_frontend.language import Event, ScalarType
from vpto_lowering.debugger import elementwise
from vpto_lowering.debugger.model import ByteRange
from vpto_lowering.debugger.storage import (
    OUT_OF_BOUNDS,
    UNREADABLE,
    Axis,
    Contents,
    Storage,
    Values,
    strided_axes,
)  # fmt: skip
from vpto_lowering.simulator.elements import Tolerance
from vpto_lowering.simulator.formats import DTYPES, Array

EVENTS = list(Event)
# The most elements that are read at once. It is twice 4096 x 4096.
MAX_ELEMENTS = 1 << 25
_ELEMENTS_PER_STEP = 512
# What one call of NumPy costs, in steps of the evaluator.
_STEPS_PER_CALL = 10


class Expected(NamedTuple):
    """An output's expected values, and the tolerance of the comparison."""

    array: Array
    tolerance: Tolerance


@dataclass(eq=False)
class Opaque(RuntimeValue):
    """A value that cannot be read, or that has no contents. `text` is shown in its place."""

    name: str
    text: str
    type_name: str = ""

    def to_python(self, charge: Charge | None = None) -> object:
        raise ExpressionError(f"`{self.name}` is {self.text}")

    def __bool__(self) -> bool:
        return bool(self.to_python())


@dataclass(eq=False)
class Record(Opaque):
    """An object that has only attributes."""

    fields: Mapping[str, object] = field(kw_only=True)

    def attributes(self) -> Mapping[str, object]:
        return self.fields


@dataclass(eq=False)
class Members(RuntimeValue):
    """A tuple that holds run-time values."""

    members: tuple[object, ...]

    def to_python(self, charge: Charge) -> object:
        return tuple(each.to_python(charge) if isinstance(each, RuntimeValue) else each for each in self.members)

    def __bool__(self) -> bool:
        return bool(self.members)

    def subscript(self, key: object, charge: Charge) -> object:
        position, *others = read_keys(key)
        if others or (isinstance(position, int) and not -len(self.members) <= position < len(self.members)):
            raise ExpressionError(f"this tuple has {len(self.members)} members, and takes one index in that range")
        return Members(self.members[position]) if isinstance(position, slice) else self.members[position]

    def apply(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        return len(self.members) if operation == "len" else NotImplemented


@dataclass(eq=False)
class Number(RuntimeValue):
    """A scalar, a lane or an element."""

    value: float
    element: str
    # For a lane or an element: the array's selection of it, and its marks.
    origin: Tensor | None = None
    marks: int = 0

    def to_python(self, charge: Charge | None = None) -> float:
        if self.origin is not None and self.marks & UNREADABLE:
            raise ExpressionError(f"`{self.origin.label}` is {_describe_unreadable(self.marks)}")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.to_python())

    def apply(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        if not isinstance(self.value, float):
            return self._compare_with_events(operation, operands, charge)
        if operation in elementwise.COMPARISONS and any(type(each) is float for each in operands):
            charge(_STEPS_PER_CALL)
            numbers = (self.to_python() if it is self else elementwise.round_to(it, self.element) for it in operands)
            return elementwise.COMPARISONS[operation][1](*numbers)
        if operation in (ast.In, ast.NotIn) and isinstance(members := operands[1], tuple | list):
            charge(_STEPS_PER_CALL * len(members))
            found = self.to_python() in (elementwise.round_to(each, self.element) for each in members)
            return found == (operation is ast.In)
        return NotImplemented

    def _compare_with_events(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        """An event that is chosen at run time is its number, so an integer equals the event that has that number."""
        if operation in (ast.Eq, ast.NotEq):
            others = [each for each in operands if each is not self]
        elif operation in (ast.In, ast.NotIn) and isinstance(operands[1], tuple | list | set | frozenset):
            others = list(operands[1])
        else:
            return NotImplemented
        charge(len(others))
        if not any(isinstance(each, Event) for each in others):
            return NotImplemented
        numbers = (EVENTS.index(each) if isinstance(each, Event) else each for each in others)
        return (self.to_python() in numbers) == (operation in (ast.Eq, ast.In))


class RuntimeEvent(Number):
    """An event that is chosen at run time. It is shown by its name."""


@dataclass(eq=False)
class Tensor(RuntimeValue):
    """A vector, a mask, a tile, a view, the result of an operation on them, or a selection from any of these."""

    # An expression for the whole array.
    name: str
    kind: Literal["vector", "mask", "tile", "view", "array"]
    element: str
    storage: Storage
    axes: tuple[Axis, ...]
    # The type and the attributes of the whole array. A selection has neither.
    type_name: str = ""
    members: Mapping[str, object] = field(default_factory=dict)
    # For the whole array.
    expected: Expected | None = None
    # For a tile, returns the names of the others that overlap it.
    overlapping: Callable[[], Sequence[str]] = tuple

    @classmethod
    def of(cls, name: str, contents: Contents, element: str, kind: Any = "array") -> Tensor:
        shape = contents.data.shape
        return cls(name, kind, element, Values(contents), strided_axes(shape, [0] * len(shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.indices) for axis in self.axes if not axis.is_dropped)

    @property
    def indices(self) -> range:
        """Those of the first axis, in the whole array."""
        return next(axis.indices for axis in self.axes if not axis.is_dropped)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def label(self) -> str:
        """An expression for this selection."""
        if self.type_name or all(not axis.is_dropped and _format_axis(axis) == ":" for axis in self.axes):
            return self.name
        return f"{self.name}[{', '.join(map(_format_axis, self.axes))}]"

    def ranges(self) -> list[ByteRange]:
        return self.storage.ranges(self.axes, self.element) if self.size else []

    @property
    def cost(self) -> int:
        return self.storage.cost(self.axes, self.element) if self.size else 0

    def load(self, charge: Charge | None = None) -> Contents:
        if (size := self.size) > MAX_ELEMENTS:
            raise ExpressionError(f"`{self.label}` has more than {MAX_ELEMENTS:,} elements; take a slice of it")
        if not size:
            return Contents(np.zeros(self.shape, DTYPES[self.element]), np.zeros(self.shape, np.uint8))
        if charge:
            charge(_STEPS_PER_CALL + self.cost // _ELEMENTS_PER_STEP)
        data, marks = self.storage.load(self.axes, self.element)
        return Contents(data.reshape(self.shape), marks.reshape(self.shape))

    def load_numbers(self, charge: Charge | None = None) -> Contents:
        return elementwise.numbers_of(self.load(charge), self.element)

    def select(self, *keys: int | slice) -> Tensor:
        """Index the leading axes as NumPy does."""
        kept = [at for at, axis in enumerate(self.axes) if not axis.is_dropped]
        if len(keys) > len(kept):
            raise ExpressionError(f"`{self.label}` takes {_count(len(kept), 'index', 'indices')}, found {len(keys)}")
        axes = list(self.axes)
        for at, key in zip(kept, keys, strict=False):
            indices = axes[at].indices
            if isinstance(key, slice):
                axes[at] = axes[at]._replace(indices=indices[key])
            elif -len(indices) <= key < len(indices):
                axes[at] = axes[at]._replace(indices=range(indices[key], indices[key] + 1), is_dropped=True)
            else:
                size = " x ".join(map(str, self.shape))
                noun = "lanes" if self.kind in ("vector", "mask") else "elements"
                raise ExpressionError(f"the index {_abbreviate(key)} is out of range: `{self.label}` has {size} {noun}")
        return Tensor(self.name, self.kind, self.element, self.storage, tuple(axes), expected=self.expected)

    def item(self, charge: Charge | None = None) -> Number:
        """Read a selection of one element."""
        data, marks = self.load_numbers(charge)
        return Number(data.item(), self.element, self, marks.item())

    def subscript(self, key: object, charge: Charge) -> object:
        if isinstance(key, Tensor) and key.shape:
            return self._select_by_mask(key, charge)
        selection = self.select(*self.keys_for(read_keys(key)))
        return selection if selection.shape else selection.item(charge)

    def keys_for(self, keys: tuple[int | slice, ...]) -> tuple[int | slice, ...]:
        """Return the keys of the leading axes, for those that the user wrote."""
        return keys

    def _select_by_mask(self, mask: Tensor, charge: Charge) -> Tensor:
        if mask.element != "i1" or mask.shape != self.shape:
            shape = " x ".join(map(str, self.shape))
            raise ExpressionError(f"an array that indexes `{self.label}` must be a mask of {shape} elements")
        chosen, (data, marks) = mask.load_defined(charge), self.load(charge)
        return Tensor.of(f"{self.label}[{mask.label}]", Contents(data[chosen], marks[chosen]), self.element)

    def load_defined(self, charge: Charge | None) -> Array:
        data, marks = self.load_numbers(charge)
        self._require_defined(marks)
        return data

    def _require_defined(self, marks: Array) -> None:
        if (unreadable := marks & UNREADABLE).any():
            index = np.unravel_index((unreadable != 0).argmax(), marks.shape)
            first, others = self.select(*map(int, index)), int(np.count_nonzero(unreadable)) - 1
            more = f", and {others:,} more cannot be read; select the others with a slice or a mask" * bool(others)
            raise ExpressionError(f"`{first.label}` is {_describe_unreadable(int(marks[index]))}{more}")

    def to_python(self, charge: Charge) -> object:
        charge(self.size)
        return _as_tuples(self.load_defined(charge).tolist())

    def __bool__(self) -> bool:
        raise ExpressionError(
            f"`{self.label}` has several elements, so it is neither true nor false; use `any` or `all`"
        )

    def attributes(self) -> dict[str, object]:
        return {"shape": self.shape, "element_type": ScalarType(self.element), **self.members}

    def apply(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        if operation == "len":
            return self.shape[0]
        if operation in (ast.Not, "bool"):
            return bool(self)
        if operation in elementwise.REDUCTIONS:
            return self._reduce(str(operation), charge)
        if operation in (ast.In, ast.NotIn) and operands[1] is self:
            return _apply_elementwise(ast.Eq, operands, charge)._reduce("any", charge) == (operation is ast.In)
        return (
            _apply_elementwise(operation, operands, charge) if operation in elementwise.OPERATIONS else NotImplemented
        )

    def _reduce(self, name: str, charge: Charge) -> object:
        data, marks = self.load_numbers(charge)
        # One defined element may decide these.
        if name in ("any", "all") and (((data != 0) == (name == "any")) & (marks & UNREADABLE == 0)).any():
            return name == "any"
        self._require_defined(marks)
        if name not in ("min", "max"):
            return elementwise.reduce_all(name, data)
        if not data.size:
            raise ExpressionError(f"`{self.label}` is empty, so it has no `{name}`")
        return Number(elementwise.reduce_all(name, data), self.element)


class View(Tensor):
    """A view, which hides its leading axes of one element. They may still be indexed."""

    def keys_for(self, keys: tuple[int | slice, ...]) -> tuple[int | slice, ...]:
        rank = len(self.shape)
        if len(keys) < rank and all(isinstance(key, slice) for key in keys):
            # As in a kernel, slices apply to the trailing axes.
            return (*[0] * (rank - len(keys)), *keys)
        hidden, shown = keys[:-rank], keys[-rank:]
        is_whole = all(len(range(1)[key]) == 1 if isinstance(key, slice) else key == 0 for key in hidden)
        return shown if is_whole and len(keys) <= self.members["rank"] else keys  # type: ignore[operator]


def unavailable(name: str, reason: str, type_name: str = "") -> Opaque:
    return Opaque(name, f"unavailable: {reason}", type_name)


def read_keys(key: object) -> tuple[int | slice, ...]:
    """Check the indices and slices of a subscript."""

    def integer(part: object) -> int:
        number = part.to_python() if isinstance(part, Number) else part
        if not isinstance(number, int):
            raise ExpressionError(f"an index must be an integer, found {describe_type(number)}")
        return int(number)

    def read(part: object) -> int | slice:
        if not isinstance(part, slice):
            return integer(part)
        if part.step == 0:
            raise ExpressionError("a slice's step cannot be zero")
        return slice(*(None if each is None else integer(each) for each in (part.start, part.stop, part.step)))

    return tuple(map(read, key if isinstance(key, tuple) and key else (key,)))


def describe_type(value: object) -> str:
    return "an array" if isinstance(value, Tensor) else "None" if value is None else f"a `{type(value).__name__}`"


def _apply_elementwise(operation: type | str, operands: Sequence[Any], charge: Charge) -> Tensor:
    tensors = [each for each in operands if isinstance(each, Tensor)]
    try:
        size = math.prod(np.broadcast_shapes(*(each.shape for each in tensors)))
    except ValueError:
        raise ExpressionError(f"the shapes {' and '.join(str(it.shape) for it in tensors)} do not match") from None
    if size > MAX_ELEMENTS:
        raise ExpressionError(f"the result would have more than {MAX_ELEMENTS:,} elements; take a slice first")
    charge(4 * _STEPS_PER_CALL + size // _ELEMENTS_PER_STEP)
    labels, contents = [], []
    for operand in operands:
        if isinstance(operand, Tensor):
            labels.append(operand.label)
            # The result's size has been charged, but not the gaps between the elements.
            charge((operand.cost - operand.size) // _ELEMENTS_PER_STEP)
            contents.append(operand.load_numbers())
            continue
        number = operand.to_python() if isinstance(operand, Number) else operand
        if not isinstance(number, int | float):
            found = describe_type(number)
            raise ExpressionError(f"an array can be combined with a number or another array, found {found}; use `list`")
        if operation in elementwise.COMPARISONS and not isinstance(operand, Number):
            number = elementwise.round_to(number, tensors[0].element)
        contents.append(elementwise.constant(number))
        labels.append(_format_constant(operand if isinstance(operand, int | float) else number))
    text = elementwise.OPERATIONS[operation][0].format(*labels)
    return Tensor.of(text if isinstance(operation, str) else f"({text})", *elementwise.compute(operation, contents))


def _format_constant(number: float) -> str:
    text = repr(number).replace("inf", "math.inf").replace("nan", "math.nan")
    return f"({text})" if text.startswith("-") else text


def _format_axis(axis: Axis) -> str:
    indices = axis.indices
    if axis.is_dropped:
        return str(indices.start)
    if axis.extent is not None and indices == range(axis.extent):
        return ":"
    if len(indices) <= 1 or indices.step == 1:
        return f"{indices.start}:{indices.start + len(indices)}"
    return f"{indices.start}:{'' if indices.stop < 0 and indices.step < 0 else indices.stop}:{indices.step}"


def _describe_unreadable(marks: int) -> str:
    return "out of bounds" if marks & OUT_OF_BOUNDS else "undefined"


def _as_tuples(items: Any) -> object:
    return tuple(map(_as_tuples, items) if items and isinstance(items[0], list) else items)


def _count(number: int, singular: str, plural: str) -> str:
    return f"{number} {singular if number == 1 else plural}"


def _abbreviate(number: int) -> str:
    return str(number) if number.bit_length() <= 64 else f"{str(number)[:20]}..."

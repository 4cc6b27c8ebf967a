"""Turns the analyser's operands, and what the engine recorded for them, into values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from vpto_frontend import hir, language
from vpto_frontend.analysis import StatementInfo
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation import RuntimeValue
from vpto_frontend.hir import TileType, Value, ViewType
from vpto_frontend.language import AlignType, MaskType, MemorySpace, PointerType, ScalarType, VRegType
from vpto_frontend.ops import layout_of
from vpto_lowering.debugger import elementwise
from vpto_lowering.debugger.arguments import Arguments
from vpto_lowering.debugger.pointers import Allocation, Pointer
from vpto_lowering.debugger.storage import INACTIVE, UNDEFINED, Axis, Buffer, Contents, strided_axes
from vpto_lowering.debugger.values import EVENTS, Members, Number, Opaque, RuntimeEvent, Tensor, View, unavailable
from vpto_lowering.simulator.elements import as_numbers
from vpto_lowering.simulator.formats import DTYPES, UNSIGNED, is_integer
from vpto_native.debugger import RecordedValue

_NOT_RECORDED = "it has not been computed, because its pipe is stalled or because the kernel never uses it"


class _Unreadable(Exception):
    """The message says why."""


class Aggregate(NamedTuple):
    """A Python container that may hold run-time values. `build` makes it from its members, once they are read."""

    # By their names in expressions.
    members: Mapping[str, object]
    build: Callable[[list[object]], object]


class FrameState(Protocol):
    """The part of a stack frame that reading its operands needs."""

    def record(self, value_id: int) -> RecordedValue | None: ...
    def buffer(self, pointer: RecordedValue) -> Buffer: ...
    def find_allocation(self, pointer: RecordedValue, address: int) -> Allocation: ...
    def overlapping_tiles(self, tile: RecordedValue) -> list[str]: ...


class OperandReader(NamedTuple):
    """Reads the operands of one statement."""

    frame: FrameState
    arguments: Arguments
    statement: StatementInfo

    def read(self, name: str, operand: hir.Operand) -> object:
        try:
            return self._read(name, operand)
        except _Unreadable as error:
            return unavailable(name, str(error), repr(operand.type) if isinstance(operand, Value) else "")

    def _read(self, name: str, operand: hir.Operand) -> object:
        match operand:
            case Value():
                return self._value(name, operand)
            case hir.TileSlice():
                return self._tile_slice(name, operand)
            case hir.Extents(owner, attribute):
                return self._tensor(name, owner).attributes()[attribute]
            case hir.TileAttribute(setting):
                return setting
            case hir.BoundMethod(method):
                return Opaque(name, f"the method `{method}`")
            case Aggregate(named, build):
                return build([self.read(label, member) for label, member in named.items()])
            case tuple() if not hasattr(operand, "_fields"):
                members = tuple([self.read(f"{name}[{at}]", member) for at, member in enumerate(operand)])
                return Members(members) if any(isinstance(each, RuntimeValue) for each in members) else members
        if operand is UNKNOWN:
            raise _Unreadable("it is known only when Python runs the file")
        return operand

    def _records(self, value: Value) -> list[RecordedValue]:
        records = [self.frame.record(each) for each in self.statement.values.get(value, ())]
        if not records or None in records:
            raise _Unreadable(_NOT_RECORDED)
        if any(each and each.kind == "unknown" for each in records):
            raise _Unreadable("the simulator does not support its type")
        return records  # type: ignore[return-value]

    def _value(self, name: str, value: Value) -> object:
        type_ = value.type
        if isinstance(type_, ScalarType):
            number = self._number(value)
            is_event = isinstance(value, hir.EventNumber) or name in self.statement.events
            if is_event and type_ is language.INDEX and 0 <= number < len(EVENTS):
                return RuntimeEvent(number, type_.name)
            # A Python constant has no type of the language until it is used.
            return number if value.weak and value.known is not None else Number(number, type_.name)
        if isinstance(type_, AlignType):
            return Opaque(name, "the state of an unaligned load or store", repr(type_))
        return self._tensor(name, value)

    def _number(self, value: Value) -> float:
        assert isinstance(value.type, ScalarType)
        element, known = value.type.name, hir.constant_value(value)
        if known is None:
            return decode_scalar(self._records(value)[0].bits, element)
        if value.weak or language.is_integer(value.type):
            return known
        return bool(known) if element == "i1" else elementwise.round_to(float(known), element)

    def _tensor(self, name: str, value: Value) -> Tensor:
        type_, (first, *others) = value.type, self._records(value)
        if isinstance(type_, VRegType | MaskType):
            return _register(name, type_, first)
        if not isinstance(type_, PointerType | TileType | ViewType):
            raise _Unreadable("the simulator does not support its type")
        element, buffer, sizes = type_.element_dtype.name, self.frame.buffer(first), tuple(it.bits for it in others)
        space = MemorySpace.GM if isinstance(type_, ViewType) else type_.memory_space
        members: dict[str, object] = {"memory_space": space}
        find = partial(self.frame.find_allocation, first)
        pointer = partial(Pointer.at, buffer=buffer, element=element, space=space, find=find)
        if isinstance(type_, PointerType):
            return pointer(name)
        members["as_ptr"] = lambda: pointer(f"{name}.as_ptr()")
        build: Any = _tile if isinstance(type_, TileType) else _view
        tensor: Tensor = build(name, type_, buffer, sizes, members)
        tensor.expected = self.arguments.expected_for(tensor)
        if isinstance(type_, TileType):
            tensor.overlapping = partial(self.frame.overlapping_tiles, first)
        return tensor

    def _tile_slice(self, name: str, operand: hir.TileSlice) -> object:
        tile = self._tensor(name, operand.tile)
        starts = [int(self._number(each)) for each in (operand.row, operand.column) if each]
        assert isinstance(tile.storage, Buffer)
        if len(starts) < len(tile.axes):  # One index is an offset into the tile's memory.
            as_pointer: Any = tile.members["as_ptr"]
            return replace(as_pointer().moved(starts[0]), name=name)
        if not all(0 <= start < extent for start, extent in zip(starts, tile.shape, strict=True)):
            return Opaque(name, f"out of bounds: it starts at {starts} of {hir.format_shape(tile.shape)} elements")
        along = 0 if operand.is_column else len(starts) - 1
        axis, buffer = tile.axes[along], tile.storage
        count, valid = len(axis.indices) - starts[along], axis.valid_extent
        for other, start in zip(tile.axes, starts, strict=True):
            if other is not axis:
                buffer, valid = buffer.moved(other.offset(start)), valid if start < (other.valid_extent or 0) else 0
        axis = axis._replace(indices=range(count), shift=starts[along], extent=count, valid_extent=valid)
        rest = Tensor(name, "tile", tile.element, buffer, (axis,))
        return rest.select(0).item() if operand.is_element else rest


def decode_scalar(bits: int, element: str) -> float:
    """The engine sign-extends every integer, and zero-extends the bits of a float."""
    if element == "i1":
        return bits != 0
    dtype = DTYPES[element]
    if is_integer(element):
        return bits % (1 << 8 * dtype.itemsize) if dtype.kind == "u" else bits
    stored = np.array([bits % (1 << 8 * dtype.itemsize)], UNSIGNED[dtype.itemsize]).view(dtype)
    number: float = as_numbers(stored, element).item()
    return number


def _register(name: str, type_: VRegType | MaskType, record: RecordedValue) -> Tensor:
    is_mask = isinstance(type_, MaskType)
    element = type_.element_dtype.name if isinstance(type_, VRegType) else "i1"
    width = int(type_.granularity[1:]) // 8 if isinstance(type_, MaskType) else DTYPES[element].itemsize
    # A mask has a byte for each byte of a vector, and only a lane's first one counts.
    data = (
        np.frombuffer(record.data, np.uint8)[::width] != 0 if is_mask else np.frombuffer(record.data, DTYPES[element])
    )
    marks = np.zeros(len(data), np.uint8)
    if record.undefined:
        states = np.frombuffer(record.undefined, np.uint8).reshape(-1, width)
        marks[states[:, : 1 if is_mask else width].any(1)] |= UNDEFINED
    if record.inactive and not is_mask:
        marks[np.frombuffer(record.inactive, np.uint8).reshape(-1, width).all(1)] |= INACTIVE
    return replace(
        Tensor.of(name, Contents(data, marks), element, "mask" if is_mask else "vector"), type_name=repr(type_)
    )


def _tile(name: str, type_: TileType, buffer: Buffer, valid: tuple[int, ...], members: dict[str, object]) -> Tensor:
    """`valid` is empty if it is not known."""
    assert type_.shape is not None
    element, layout = type_.element_dtype.name, layout_of(type_)
    size, known = DTYPES[element].itemsize, valid or type_.shape
    axes = tuple(
        Axis(range(extent), layout[2 + at] * size, layout[at], layout[4 + at] * size, 0, extent, known[at])
        for at, extent in enumerate(type_.shape)
    )
    config = type_.config
    members |= {"valid_shape": valid[: len(axes)] or unavailable(f"{name}.valid_shape", "it depends on the path taken")}
    members |= {"rank": len(axes), "config": config, "pad_value": config.pad_value}
    return Tensor(name, "tile", element, buffer, axes, repr(type_), members)


def _view(name: str, type_: ViewType, buffer: Buffer, sizes: tuple[int, ...], members: dict[str, object]) -> Tensor:
    extents, strides = sizes[: language.VIEW_RANK][-type_.rank :], sizes[language.VIEW_RANK :][-type_.rank :]
    members |= {"shape": extents, "valid_shape": extents, "strides": strides, "rank": type_.rank}
    # A parameter has five axes, however few its array has.
    hidden = 0 if type_.partition else next((at for at, extent in enumerate(extents) if extent != 1), len(extents) - 1)
    element = type_.element_dtype.name
    steps = [stride * DTYPES[element].itemsize for stride in strides[hidden:]]
    axes = strided_axes([max(extent, 0) for extent in extents[hidden:]], steps)
    return View(name, "view", element, buffer, axes, repr(type_), members)

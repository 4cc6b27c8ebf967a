"""Places in memory: pointers, tiles and slices of tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import (
    BufferType,
    Constant,
    Emitter,
    Operand,
    OperandGroup,
    SemanticError,
    Subview,
    TileSlice,
    TileType,
    Type,
    Value,
    ViewType,
    describe,
    index_arithmetic,
)
from vpto_frontend.language import INDEX, MemorySpace, PointerType
from vpto_frontend.ops.elements import Element
from vpto_frontend.ops.operands.registers import element_text
from vpto_frontend.ops.operands.scalars import Integer
from vpto_frontend.ops.schema import Call, OperandConstraint

UB = MemorySpace.UB
EXPECTED_SLICE = "a vector starts at an open slice, as in `tile[row, column:]`; `pto.load_scalar` reads one element"


class Pointer(OperandConstraint):
    """A pointer into `space`, or into any memory."""

    noun = "pointer"
    takes_element = False
    holders: tuple[type, ...] = (PointerType,)

    def __init__(self, element: Element, space: MemorySpace | None = None) -> None:
        self.element = element
        self.space = space

    def text(self, call: Call | None = None) -> str:
        return f"ptr({element_text(self.element, call)}{f', {self.space.name}' if self.space else ''})"

    def expected(self, call: Call) -> str:
        return f"a {self.noun}" + (f" in {self.space.name}" if self.space else "")

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, Value) and isinstance(operand.type, self.holders)

    def mismatch(self, operand: Operand, call: Call, code: str = "argument-type") -> SemanticError:
        error = super().mismatch(operand, call, code)
        if code == "argument-type" and isinstance(operand, Value) and isinstance(operand.type, TileType | ViewType):
            if isinstance(operand.type, ViewType) and self.space is UB:
                error.message += "; a view is in GM, so copy it to a tile first"
            else:
                is_slice = self.noun == "tile slice"
                error.message += "; index it, as in `tile[row, column:]`" if is_slice else "; use `.as_ptr()`"
        return error

    def accept(self, operand: Any, call: Call) -> Operand:
        holder: Any = operand.tile if isinstance(operand, TileSlice) else operand
        if isinstance(operand, TileSlice) and operand.single and not self.takes_element:
            raise SemanticError("tile-index", EXPECTED_SLICE, parameter=call.parameter)
        if self.space and holder.type.memory_space not in (self.space, None):
            raise call.expected("memory-space", self.expected(call), describe(holder), expected=[self.space])
        call.bind(self.element, holder.type.element_dtype, holder, "buffer" if len(self.holders) > 1 else self.noun)
        return operand

    def type(self, call: Call) -> Type:
        return PointerType(call.dtype(self.element), self.space)


class PointerLike(Pointer):
    """A result that points where the argument `parameter` does."""

    def __init__(self, element: Element, parameter: str) -> None:
        super().__init__(element)
        self.parameter = parameter

    def type(self, call: Call) -> Type:
        space = getattr(getattr(call.arguments.get(self.parameter), "type", None), "memory_space", None)
        return PointerType(call.dtype(self.element), space)


class Buffer(Pointer):
    """A pointer or a whole tile in UB. An offset in elements follows it."""

    noun = "pointer or tile"
    holders: tuple[type, ...] = (PointerType, TileType)

    def __init__(self, element: Element) -> None:
        super().__init__(element, UB)

    def text(self, call: Call | None = None) -> str:
        return f"{super().text(call)} | Tile"

    def lower(self, accepted: Value, call: Call) -> Sequence[OperandGroup]:
        return (_whole(call.emitter, accepted, call.span),)


class Slice(Pointer):
    """Where a vector starts in a tile in UB. The instruction takes it as a buffer and an offset."""

    noun = "tile slice"

    def __init__(self, element: Element) -> None:
        super().__init__(element, UB)

    def text(self, call: Call | None = None) -> str:
        return f"Tile({element_text(self.element, call)})[row, column:]"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, TileSlice)

    def lower(self, accepted: TileSlice, call: Call) -> Sequence[OperandGroup]:
        base, offset = _locate(call.emitter, accepted)
        return base, offset or Constant(INDEX, accepted.span, 0)


class Start(Buffer):
    """A pointer, a tile or a tile slice, for an instruction that has no offset."""

    noun = "pointer or tile slice"

    def __init__(self, element: Element, *, needs_pointer: bool = True, takes_element: bool = False) -> None:
        super().__init__(element)
        self.takes_element = takes_element
        self.needs_pointer = needs_pointer

    def text(self, call: Call | None = None) -> str:
        return f"{super().text(call)}[row, column:]"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, TileSlice) or super().resembles(operand)

    def lower(self, accepted: Value | TileSlice, call: Call) -> Sequence[OperandGroup]:
        emitter, span = call.emitter, call.span
        base, offset = _locate(emitter, accepted) if isinstance(accepted, TileSlice) else (accepted, None)
        base = _whole(emitter, base, span)
        if isinstance(base.type, BufferType) and (self.needs_pointer or offset):
            base = emitter.query(span, "castptr", [base], self.type(call))
        return (emitter.query(span, "addptr", [base, offset], self.type(call)) if offset else base,)


class Grid(Buffer):
    """A tile whose `row` and `column` are further arguments. It lowers as `sliced` does for that slice."""

    noun = "tile"
    holders = (TileType,)

    def __init__(self, sliced: Pointer) -> None:
        super().__init__(sliced.element)
        self.sliced = sliced

    def text(self, call: Call | None = None) -> str:
        return f"Tile({element_text(self.element, call)})"

    def accept(self, operand: Any, call: Call) -> Operand:
        is_flat = len(operand.type.shape or ()) == 1
        call.require(not (is_flat and "row" in call.arguments), "row", "this tile has no rows", "tile-index")
        return super().accept(operand, call)

    def lower(self, accepted: Value, call: Call) -> Sequence[OperandGroup]:
        return self.sliced.lower(TileSlice(call.span, accepted, call.arguments.get("row"), call["column"]), call)


class Coordinate(Integer):
    """A row or a column of the `Grid` before it."""

    def __init__(self) -> None:
        super().__init__(INDEX)

    def lower(self, accepted: Value, call: Call) -> Sequence[OperandGroup]:
        return ()


class Holder(OperandConstraint):
    def text(self, call: Call | None = None) -> str:
        return "Tile | TensorView"

    def expected(self, call: Call) -> str:
        return "a tile or a view"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, Value) and isinstance(operand.type, TileType | ViewType)


def address_of(emitter: Emitter, holder: Value, span: Span) -> Value:
    """A pointer to the first element of a tile or a view."""
    if isinstance(holder.type, ViewType):
        return emitter.query(span, "tensor_view_addr", [holder], PointerType(holder.type.element_dtype, MemorySpace.GM))
    assert isinstance(holder.type, TileType)
    pointer = PointerType(holder.type.element_dtype, holder.type.memory_space)
    return emitter.query(span, "castptr" if holder.type.by_address else "tile_buf_addr", [holder], pointer)


def pointer_through_buffer(emitter: Emitter, tile: Value, span: Span) -> Value:
    """The address that a strict scope receives for a tile."""
    assert isinstance(tile.type, TileType)
    pointer = PointerType(tile.type.element_dtype, tile.type.memory_space)
    return emitter.query(span, "castptr", [_whole(emitter, tile, span)], pointer)


def _whole(emitter: Emitter, holder: Value, span: Span) -> Value:
    tile = holder.type
    if not isinstance(tile, TileType) or tile.by_address:
        return holder
    if len(tile.shape or ()) == 1:  # VPTO's tiles have two dimensions, and a tile's memref must too.
        return address_of(emitter, holder, span)
    return emitter.query(span, "tile_buf_addr", [holder], BufferType(tile.element_dtype, tile.memory_space, tile.shape))


def _locate(emitter: Emitter, place: TileSlice) -> tuple[Value, Value | None]:
    """A buffer or pointer, and the offset into it if there is one."""
    tile, span = place.tile.type, place.span
    assert isinstance(tile, TileType)
    assert tile.shape is not None
    if place.row is None:
        return _whole(emitter, place.tile, span), place.column
    if not (place.down or tile.by_address):
        window = Value(BufferType(tile.element_dtype, tile.memory_space, None), span)
        emitter.nodes.append(Subview(span, place.tile, place.row, place.column, window))
        return window, None
    major, minor = (place.column, place.row) if place.down else (place.row, place.column)
    line = index_arithmetic(emitter, "*", major, tile.shape[0 if place.down else 1], span)
    return address_of(emitter, place.tile, span), index_arithmetic(emitter, "+", line, minor, span)

"""Constraints for memory operands: pointers, tiles and tile slices."""

from collections.abc import Sequence
from typing import Any

from vpto_frontend import hir
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import BufferType, Emitter, Operand, SemanticError, TileSlice, TileType, Type, Value, ViewType
from vpto_frontend.language import INDEX, MemorySpace, PointerType
from vpto_frontend.ops.elements import ElementVar
from vpto_frontend.ops.operands.registers import element_text
from vpto_frontend.ops.operands.scalars import Integer
from vpto_frontend.ops.schema import Call, OperandConstraint

UB = MemorySpace.UB
EXPECTED_SLICE = "a vector starts at an open slice, as in `tile[row, column:]`; `pto.load_scalar` reads one element"


class Ptr(OperandConstraint):
    """A pointer into `space`, or into any memory."""

    noun = "pointer"
    # What to do with a tile or a view that is passed instead.
    advice = "use `.as_ptr()`"
    takes_element = False
    accepted_types: tuple[type, ...] = (PointerType,)

    def __init__(self, element: ElementVar, space: MemorySpace | None = None) -> None:
        self.element = element
        self.space = space

    def text(self, call: Call | None = None) -> str:
        return f"ptr({element_text(self.element, call)}{f', {self.space.name}' if self.space else ''})"

    def expected(self, call: Call) -> str:
        return f"a {self.noun}" + (f" in {self.space.name}" if self.space else "")

    def mismatch(self, operand: Operand, call: Call, code: str = "argument-type") -> SemanticError:
        error = super().mismatch(operand, call, code)
        if code == "argument-type" and isinstance(operand, Value) and isinstance(operand.type, TileType | ViewType):
            if isinstance(operand.type, ViewType) and self.space is UB:
                error.message += "; a view is in GM, so copy it to a tile first"
            else:
                error.message += f"; {self.advice}"
        return error

    def accept(self, operand: Any, call: Call) -> Operand:
        buffer: Any = operand.tile if isinstance(operand, TileSlice) else operand
        if isinstance(operand, TileSlice) and operand.is_element and not self.takes_element:
            raise SemanticError("tile-index", EXPECTED_SLICE, parameter=call.parameter)
        if self.space and buffer.type.memory_space not in (self.space, None):
            raise call.expected("memory-space", self.expected(call), hir.describe(buffer), expected=[self.space])
        noun = "buffer" if len(self.accepted_types) > 1 else self.noun
        call.bind(self.element, buffer.type.element_dtype, buffer, noun)
        return operand

    def type(self, call: Call) -> Type:
        return PointerType(call.dtype(self.element), self.space)


class PtrLike(Ptr):
    """A pointer result in the same memory as the argument `parameter`."""

    def __init__(self, element: ElementVar, parameter: str) -> None:
        super().__init__(element)
        self.parameter = parameter

    def type(self, call: Call) -> Type:
        space = getattr(getattr(call.arguments.get(self.parameter), "type", None), "memory_space", None)
        return PointerType(call.dtype(self.element), space)


class Buffer(Ptr):
    """A pointer or a whole tile in UB. An offset in elements follows it."""

    noun = "pointer or tile"
    accepted_types: tuple[type, ...] = (PointerType, TileType)

    def __init__(self, element: ElementVar) -> None:
        super().__init__(element, UB)

    def text(self, call: Call | None = None) -> str:
        return f"{super().text(call)} | Tile"

    def lower(self, accepted: Value, call: Call) -> Sequence[object]:
        return (_as_buffer(call.emitter, accepted, call.span),)


class Slice(Ptr):
    """A slice of a tile in UB, at which a vector starts. The instruction takes it as a buffer and an offset."""

    noun = "tile slice"
    advice = "index it, as in `tile[row, column:]`"

    def __init__(self, element: ElementVar) -> None:
        super().__init__(element, UB)

    def text(self, call: Call | None = None) -> str:
        return f"Tile({element_text(self.element, call)})[row, column:]"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, TileSlice)

    def lower(self, accepted: TileSlice, call: Call) -> Sequence[object]:
        base, offset = _locate(call.emitter, accepted)
        return base, offset or hir.Constant(INDEX, accepted.span, 0)


class BaseAddress(Buffer):
    """A pointer, a tile or a tile slice, for an instruction that has no offset."""

    noun = "pointer or tile slice"

    def __init__(self, element: ElementVar, *, needs_pointer: bool = True, takes_element: bool = False) -> None:
        super().__init__(element)
        self.takes_element = takes_element
        self.needs_pointer = needs_pointer

    def text(self, call: Call | None = None) -> str:
        return f"{super().text(call)}[row, column:]"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, TileSlice) or super().matches_category(operand)

    def lower(self, accepted: Value | TileSlice, call: Call) -> Sequence[object]:
        emitter, span = call.emitter, call.span
        base, offset = _locate(emitter, accepted) if isinstance(accepted, TileSlice) else (accepted, None)
        base = _as_buffer(emitter, base, span)
        if isinstance(base.type, BufferType) and (self.needs_pointer or offset):
            base = emitter.single_result(span, "castptr", self.type(call), input=base)
        return (emitter.single_result(span, "addptr", self.type(call), ptr=base, offset=offset) if offset else base,)


class IndexedTile(Buffer):
    """A tile whose `row` and `column` are further arguments. It lowers as that slice does under `sliced`."""

    noun = "tile"
    accepted_types = (TileType,)

    def __init__(self, sliced: Ptr) -> None:
        super().__init__(sliced.element)
        self.sliced = sliced

    def text(self, call: Call | None = None) -> str:
        return f"Tile({element_text(self.element, call)})"

    def accept(self, operand: Any, call: Call) -> Operand:
        is_flat = len(operand.type.shape or ()) == 1
        call.require(not (is_flat and "row" in call.arguments), "row", "this tile has no rows", "tile-index")
        return super().accept(operand, call)

    def lower(self, accepted: Value, call: Call) -> Sequence[object]:
        return self.sliced.lower(TileSlice(call.span, accepted, call.arguments.get("row"), call["column"]), call)


class Coordinate(Integer):
    """A row or a column of the `IndexedTile` before it."""

    def lower(self, accepted: Value, call: Call) -> Sequence[object]:
        return ()


class TileOrView(OperandConstraint):
    label = "Tile | TensorView"
    description = "a tile or a view"
    accepted_types = (TileType, ViewType)


def address_of(emitter: Emitter, buffer: Value, span: Span) -> Value:
    """Return a pointer to the first element of a tile or a view."""
    type_ = buffer.type
    if isinstance(type_, ViewType):
        pointer = PointerType(type_.element_dtype, MemorySpace.GM)
        return emitter.single_result(span, "tensor_view_addr", pointer, src=buffer)
    assert isinstance(type_, TileType)
    pointer = PointerType(type_.element_dtype, type_.memory_space)
    if type_.by_address:
        return emitter.single_result(span, "castptr", pointer, input=buffer)
    return emitter.single_result(span, "tile_buf_addr", pointer, src=buffer)


def pointer_through_buffer(emitter: Emitter, tile: Value, span: Span) -> Value:
    """Return the pointer that a strict scope receives for a tile."""
    assert isinstance(tile.type, TileType)
    pointer = PointerType(tile.type.element_dtype, tile.type.memory_space)
    return emitter.single_result(span, "castptr", pointer, input=_as_buffer(emitter, tile, span))


def _as_buffer(emitter: Emitter, buffer: Value, span: Span) -> Value:
    tile = buffer.type
    if not isinstance(tile, TileType) or tile.by_address:
        return buffer
    if len(tile.shape or ()) == 1:  # VPTO's tiles have two dimensions, and a tile's memref must too.
        return address_of(emitter, buffer, span)
    memref = BufferType(tile.element_dtype, tile.memory_space, tile.shape)
    return emitter.single_result(span, "tile_buf_addr", memref, src=buffer)


def _locate(emitter: Emitter, tile_slice: TileSlice) -> tuple[Value, Value | None]:
    """Return the buffer or pointer for a slice, and the offset into it if there is one."""
    tile, span = tile_slice.tile.type, tile_slice.span
    assert isinstance(tile, TileType)
    assert tile.shape is not None
    if tile_slice.row is None:
        return _as_buffer(emitter, tile_slice.tile, span), tile_slice.column
    if not (tile_slice.is_column or tile.by_address):
        subview = Value(BufferType(tile.element_dtype, tile.memory_space, None), span)
        emitter.nodes.append(hir.Subview(span, tile_slice.tile, tile_slice.row, tile_slice.column, subview))
        return subview, None
    major, minor = (tile_slice.column, tile_slice.row) if tile_slice.is_column else (tile_slice.row, tile_slice.column)
    line = hir.index_arithmetic(emitter, "*", major, tile.shape[0 if tile_slice.is_column else 1], span)
    return address_of(emitter, tile_slice.tile, span), hir.index_arithmetic(emitter, "+", line, minor, span)

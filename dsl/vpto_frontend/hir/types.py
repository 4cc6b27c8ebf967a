"""The types of run-time values. Any part of one may be unknown."""

from typing import NamedTuple

from vpto_frontend import language
from vpto_frontend.language import AlignType, MaskType, MemorySpace, PointerType, ScalarType, VectorType, VRegType


class TileType(NamedTuple):
    """A tile's type. If `shape` is None, the valid shape, memory space and configuration are unknown too."""

    element_dtype: ScalarType
    shape: tuple[int, ...] | None = None
    valid_shape: tuple[int | None, ...] = ()
    memory_space: MemorySpace | None = None
    config: language.TileConfig = language.TileConfig()
    # A strict vector scope receives a tile as a plain pointer.
    by_address: bool = False

    def __repr__(self) -> str:
        if self.shape is None or self.memory_space is None:
            return f"Tile({self.element_dtype})"
        valid = f", valid {format_shape(self.valid_shape)}" if self.valid_shape != self.shape else ""
        return f"Tile({format_shape(self.shape)}, {self.element_dtype}, {self.memory_space.name}{valid})"


class ViewType(NamedTuple):
    element_dtype: ScalarType
    partition: bool
    extents: tuple[int | None, ...] = (None,) * language.VIEW_RANK
    # A slice of lower rank exposes only the last `rank` dimensions.
    rank: int = language.VIEW_RANK

    def __repr__(self) -> str:
        return f"{'PartitionTensorView' if self.partition else 'TensorView'}({self.element_dtype})"


class BufferType(NamedTuple):
    """A memref of a tile's memory: the whole tile, or a `Subview` of it if `shape` is None."""

    element_dtype: ScalarType
    memory_space: MemorySpace | None
    shape: tuple[int, ...] | None


Type = ScalarType | VRegType | MaskType | PointerType | TileType | ViewType | BufferType | VectorType | AlignType


def format_shape(shape: tuple[int | None, ...]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape)


def is_concrete(type_: Type) -> bool:
    """Return whether every part of the type is known, so that it can appear in IR."""
    if isinstance(type_, ScalarType):
        return type_ is not language.UNKNOWN_DTYPE
    if isinstance(type_, MaskType | AlignType):
        return type_ != language.UNKNOWN_MASK
    return type_.element_dtype is not language.UNKNOWN_DTYPE and getattr(type_, "memory_space", True) is not None


def may_equal(left: Type, right: Type) -> bool:
    """Return whether some instance could make the two types the same."""
    if left == right:
        return True
    if type(left) is not type(right) or (is_concrete(left) and is_concrete(right)):
        return False
    elements = [getattr(side, "element_dtype", language.UNKNOWN_DTYPE) for side in (left, right)]
    return language.UNKNOWN_DTYPE in elements or elements[0] is elements[1]

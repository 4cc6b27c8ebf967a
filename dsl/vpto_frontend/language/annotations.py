"""The types that annotate parameters and locals. Analysis gives the same objects to its values."""

from dataclasses import dataclass
from functools import cache

from vpto_frontend.language.dtypes import UNKNOWN_DTYPE, ScalarType, bit_width, get_lanes
from vpto_frontend.language.enums import MemorySpace

VIEW_RANK = 5


class Tile:
    """A buffer in on-chip memory. As a parameter, it takes its shape from the instance."""


class TensorView:
    """A five-dimensional tensor in global memory."""


class PartitionTensorView:
    """A slice of a tensor in global memory."""


@dataclass(frozen=True, repr=False)
class PointerType:
    """The type of an address. Only analysis leaves `memory_space` unknown."""

    element_dtype: ScalarType
    memory_space: MemorySpace | None

    def __repr__(self) -> str:
        return f"ptr({self.element_dtype}, {self.memory_space.name if self.memory_space else '?'})"


@dataclass(frozen=True, repr=False)
class VRegType:
    """The type of a vector register."""

    element_dtype: ScalarType
    lanes: int

    def __repr__(self) -> str:
        return f"vreg({self.element_dtype})"


@dataclass(frozen=True, repr=False)
class VectorType:
    """The type of a short fixed-size array, which some tile ops pass to their templates."""

    element_dtype: ScalarType
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"vector({self.element_dtype}, {self.shape})"


@dataclass(frozen=True, repr=False)
class MaskType:
    """The type of a mask over lanes of one width: `b8`, `b16` or `b32`."""

    granularity: str

    def __repr__(self) -> str:
        return f"mask_{self.granularity}"


@dataclass(frozen=True, repr=False)
class AlignType:
    """The type of the state that links the steps of an unaligned load or store."""

    def __repr__(self) -> str:
        return "align"


mask_b8, mask_b16, mask_b32 = MaskType("b8"), MaskType("b16"), MaskType("b32")
UNKNOWN_MASK = MaskType("?")
align = AlignType()

_MASK_BY_WIDTH = {8: mask_b8, 16: mask_b16, 32: mask_b32, 64: mask_b32}


def mask_for(dtype: ScalarType) -> MaskType:
    return _MASK_BY_WIDTH.get(bit_width(dtype), UNKNOWN_MASK)


def ptr(dtype: ScalarType, memory_space: MemorySpace) -> PointerType:
    """The type of a pointer to `dtype` elements in `memory_space`."""
    if not isinstance(memory_space, MemorySpace):
        raise TypeError(f"expected a memory space, such as pto.MemorySpace.UB, found {memory_space!r}")
    return PointerType(_element(dtype), memory_space)


@cache
def vreg(dtype: ScalarType) -> VRegType:
    """The type of a vector register of `dtype` lanes."""
    return VRegType(dtype, 0 if dtype is UNKNOWN_DTYPE else get_lanes(dtype))


def vector(dtype: ScalarType, shape: int | tuple[int, ...] | list[int]) -> VectorType:
    """The type of a fixed-size array of `dtype` elements."""
    extents = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not extents or not all(type(extent) is int and 0 < extent < 1 << 31 for extent in extents):
        raise TypeError(f"expected a shape of positive integers, found {shape!r}")
    if _element(dtype).name in ("hif8", "f4e1m2x2", "f4e2m1x2"):
        raise TypeError(f"{dtype} is only for storage: use a tile or a pointer")
    return VectorType(dtype, extents)


def is_malformed(value: object) -> bool:
    """Whether it is a type that no value can have, which only a direct call of its class can make."""
    try:
        match value:
            case ScalarType():
                return not bit_width(value)
            case MaskType():
                return value not in _MASK_BY_WIDTH.values()
            case PointerType(dtype, space):
                return space is None or ptr(dtype, space) != value or is_malformed(dtype)
            case VRegType(dtype):
                return vreg(dtype) != value or is_malformed(dtype)
            case VectorType(dtype, shape):
                return vector(dtype, shape) != value or is_malformed(dtype)
    except TypeError:
        return True
    return False


def _element(dtype: object) -> ScalarType:
    if not isinstance(dtype, ScalarType):
        raise TypeError(f"expected an element type, such as pto.f32, found {dtype!r}")
    return dtype

"""What a Python type checker should take a kernel's values to be. None of this exists at run time.

A type such as `pto.f32` is an annotation, a conversion and an argument at once. So it is a class here, whose
metaclass is the real class of the object. Widths and element types are left to `vpto-lsp check`.
"""

from typing import Any, ClassVar, Self, SupportsIndex, TypeAlias

from vpto_frontend import language
from vpto_frontend.language import BLayout, CompactMode, MemorySpace, SLayout

class _ScalarType(language.ScalarType, type): ...  # type: ignore[misc]
class _WildcardType(language.WildcardType, type): ...
class _MaskType(language.MaskType, type): ...
class _AlignType(language.AlignType, type): ...

class _Number:
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __neg__(self) -> Self: ...
    def __pos__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __add__(self, other: Number, /) -> Self: ...
    def __lt__(self, other: Number, /) -> bool: ...
    __radd__ = __add__
    __sub__ = __add__
    __rsub__ = __add__
    __mul__ = __add__
    __rmul__ = __add__
    __truediv__ = __add__
    __rtruediv__ = __add__
    __floordiv__ = __add__
    __rfloordiv__ = __add__
    __mod__ = __add__
    __rmod__ = __add__
    __and__ = __add__
    __rand__ = __add__
    __or__ = __add__
    __ror__ = __add__
    __xor__ = __add__
    __rxor__ = __add__
    __lshift__ = __add__
    __rlshift__ = __add__
    __rshift__ = __add__
    __rrshift__ = __add__
    __le__ = __lt__
    __gt__ = __lt__
    __ge__ = __lt__

class Scalar(_Number, metaclass=_ScalarType):
    """A number of run time. Calling its type converts a number, or reads a string such as `"0xF0"` or `"-inf"`."""

    def __init__(self, value: Number | str, /) -> None: ...

class AnyScalar(_Number, metaclass=_WildcardType):
    """A number whose type the instance chooses."""

Number: TypeAlias = _Number | float
Index: TypeAlias = SupportsIndex

class Vector:
    """The lanes of one vector register."""

    element_type: type[Scalar]

    def astype(self, to_type: language.ScalarType) -> Vector: ...

class Mask(metaclass=_MaskType):
    """Which lanes are active."""

    def astype(self, to_type: language.MaskType) -> Mask: ...

class Align(metaclass=_AlignType):
    """The state that links the steps of an unaligned load or store."""

class Pointer:
    """An address in one memory."""

    element_type: type[Scalar]
    memory_space: MemorySpace

class TileSlice:
    """A place in a tile, as in `tile[row, column:]`."""

class PadValue(language.PadValue):
    """What fills a tile outside its valid shape. A tile's own knows its element type."""

    NULL: ClassVar[PadValue]
    ZERO: ClassVar[PadValue]
    MAX: ClassVar[PadValue]
    MIN: ClassVar[PadValue]

    def eval(self, dtype: language.ScalarType = ...) -> Any: ...

class TileSettings:
    b_layout: BLayout
    s_layout: SLayout
    s_fractal_size: int
    pad_value: PadValue
    compact_mode: CompactMode

class _Tensor:
    element_type: type[Scalar]
    # In a constraint only.
    dtype: type[Scalar]
    memory_space: MemorySpace
    rank: int
    shape: tuple[int, ...]
    valid_shape: tuple[int, ...]

    def as_ptr(self) -> Pointer: ...

class TileBase(_Tensor):
    compact_mode: CompactMode
    config: TileSettings
    pad_value: PadValue

    def __getitem__(self, index: Index | slice | tuple[Index | slice, Index | slice], /) -> TileSlice: ...

class TensorView(_Tensor):
    """A five-dimensional tensor in global memory."""

    strides: tuple[int, ...]
    # In a constraint only.
    config: language.ViewConfig

    def __getitem__(self, index: slice | tuple[slice, ...], /) -> PartitionTensorView: ...

class PartitionTensorView(TensorView):
    """A slice of a tensor in global memory."""

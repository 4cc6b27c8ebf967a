"""The values that kernels name: element types, annotations, enums and tile descriptions."""

from vpto_frontend.language.annotations import (
    UNKNOWN_MASK, VIEW_RANK, AlignType, MaskType, PartitionTensorView, PointerType, TensorView, Tile, VectorType,
    VRegType, align, is_malformed, mask_b8, mask_b16, mask_b32, mask_for, ptr, vector, vreg,
)  # fmt: skip
from vpto_frontend.language.compile_time import constexpr, get_op_attr
from vpto_frontend.language.dtypes import (
    DTYPES, INDEX, UNKNOWN_DTYPE, VREG_BYTES, AnyFloat, AnyInt, AnyMask, AnyType, ScalarType, TypeVar, TypeVariable,
    WildcardType, bf16, bit_width, bytewidth, elements_per_vreg, f4e1m2x2, f4e2m1x2, f8e4m3, f8e5m2, f16, f32,
    get_lanes, hif8, i1, i8, i16, i32, i64, integer_range, is_float, is_integer, is_storage, is_unsigned, si8, si16,
    si32, si64, signless, ui8, ui16, ui32, ui64,
)  # fmt: skip
from vpto_frontend.language.enums import (
    EVENT, PAT, PIPE, BarrierType, BLayout, CmpMode, CompactMode, DeinterleaveDist, Event, FractalMode, InterleaveDist,
    MaskPattern, MemorySpace, Option, OrderMode, PadMode, Pipe, PositionMode, PostUpdateMode, PredicateDist,
    PredicatePart, SLayout, VcvtPartMode, VcvtRoundMode, VcvtSatMode, ViewLayout, VLoadDist, VStoreDist,
)  # fmt: skip
from vpto_frontend.language.numbers import float_bits, float_from_bits, largest_float, round_float, wrap
from vpto_frontend.language.tiles import PadValue, TileConfig, TileSpecialization, ViewConfig

__all__ = [
    "DTYPES", "EVENT", "INDEX", "PAT", "PIPE", "UNKNOWN_DTYPE", "UNKNOWN_MASK", "VIEW_RANK", "VREG_BYTES", "AlignType",
    "AnyFloat", "AnyInt", "AnyMask", "AnyType", "BLayout", "BarrierType", "CmpMode", "CompactMode", "DeinterleaveDist",
    "Event", "FractalMode", "InterleaveDist", "MaskPattern", "MaskType", "MemorySpace", "Option", "OrderMode",
    "PadMode", "PadValue", "PartitionTensorView", "Pipe", "PointerType", "PositionMode", "PostUpdateMode",
    "PredicateDist", "PredicatePart", "SLayout", "ScalarType", "TensorView", "Tile", "TileConfig", "TileSpecialization",
    "TypeVar", "TypeVariable", "VLoadDist", "VRegType", "VStoreDist", "VcvtPartMode", "VcvtRoundMode", "VcvtSatMode",
    "VectorType", "ViewConfig", "ViewLayout", "WildcardType", "align", "bf16", "bit_width", "bytewidth", "constexpr",
    "elements_per_vreg", "f4e1m2x2", "f4e2m1x2", "f8e4m3", "f8e5m2", "f16", "f32", "float_bits", "float_from_bits",
    "get_lanes", "get_op_attr", "hif8", "i1", "i8", "i16", "i32", "i64", "integer_range", "is_float", "is_integer",
    "is_malformed", "is_storage", "is_unsigned", "largest_float", "mask_b8", "mask_b16", "mask_b32", "mask_for", "ptr",
    "round_float", "si8", "si16", "si32", "si64", "signless", "ui8", "ui16", "ui32", "ui64", "vector", "vreg", "wrap",
]  # fmt: skip

"""Descriptions of types and operands, for diagnostic messages."""

from enum import Enum

from vpto_frontend.definitions import KernelDefinition, Procedure
from vpto_frontend.hir.types import TileType, Type, ViewType
from vpto_frontend.hir.values import BoundMethod, Extents, Operand, TileAttribute, TileSlice, Value, constant_value
from vpto_frontend.language import (
    INDEX,
    UNKNOWN_DTYPE,
    AlignType,
    MaskType,
    MemorySpace,
    Option,
    PadValue,
    PointerType,
    ScalarType,
    TileConfig,
    VectorType,
    VRegType,
)

_NOUNS: dict[type, str] = {
    VRegType: "vector",
    MaskType: "mask",
    PointerType: "pointer",
    TileType: "tile",
    ViewType: "view",
    VectorType: "array",
    AlignType: "alignment state",
    ScalarType: "scalar",
}
_OBJECTS: dict[type, str] = {
    TileSlice: "a tile slice",
    Extents: "a tuple of sizes",
    TileConfig: "a tile configuration",
    Procedure: "a procedure",
    KernelDefinition: "a kernel",
}


def describe_type(type_: Type) -> str:
    """Return a phrase for a type, such as "an f32 vector"."""
    if type_ is INDEX:
        return "an index"
    dtype = type_ if isinstance(type_, ScalarType) else getattr(type_, "element_dtype", UNKNOWN_DTYPE)
    adjective = type_.granularity if isinstance(type_, MaskType) else dtype.name
    words = f"{adjective} {_NOUNS.get(type(type_), 'buffer')}".removeprefix("? ")
    if isinstance(type_, PointerType | TileType) and type_.memory_space:
        words += f" in {type_.memory_space.name}"
    return f"{'an' if words.startswith(('a', 'f', 'i', 'si')) else 'a'} {words}"


def describe(operand: Operand) -> str:
    """Return a phrase for an operand, for the "found" part of a message."""
    if isinstance(operand, Value):
        plain = operand.weak and constant_value(operand) is not None
        return f"the number {operand.known}" if plain else describe_type(operand.type)
    if isinstance(operand, TileAttribute):
        operand = operand.setting
    if isinstance(operand, Option):
        return f"`{type(operand).__name__}.{operand.name}`"
    if isinstance(operand, tuple):
        return f"a tuple of {len(operand)}"
    if isinstance(operand, str):
        return f"the string {operand[:40]!r}"
    if isinstance(operand, ScalarType | MaskType | PointerType | VRegType | VectorType | AlignType):
        return f"the type `{operand}`"
    if operand is None or isinstance(operand, bool | PadValue | Enum):
        return f"`{operand!r}`"
    if isinstance(operand, BoundMethod):
        return f"the method `{operand.name}`"
    return _OBJECTS.get(type(operand), "a Python object")


def describe_pair(first: Operand, second: Operand) -> tuple[str, str]:
    """Describe two operands in enough detail to show how they differ."""
    words = describe(first), describe(second)
    if words[0] == words[1] and isinstance(first, Value) and isinstance(second, Value):
        return f"a `{first.type!r}`", f"a `{second.type!r}`"
    return words


def type_facts(*operands: Operand) -> tuple[object, ...]:
    """Return the element types and memory spaces of some operands or types, as data for a diagnostic."""
    types = [operand.type if isinstance(operand, Value) else operand for operand in operands]
    parts = [getattr(type_, part, type_) for type_ in types for part in ("element_dtype", "memory_space")]
    return tuple(dict.fromkeys(part for part in parts if isinstance(part, ScalarType | MemorySpace)))


def mismatch_facts(first: Operand, second: Operand) -> tuple[object, ...]:
    """`type_facts` for two operands that should have one type, with the shapes of tiles that differ in nothing else."""
    types = [operand.type for operand in (first, second) if isinstance(operand, Value)]
    tiles = [type_ for type_ in types if isinstance(type_, TileType)] if type_facts(first) == type_facts(second) else []
    return (*type_facts(first, second), *((tile.shape, tile.valid_shape) for tile in tiles))

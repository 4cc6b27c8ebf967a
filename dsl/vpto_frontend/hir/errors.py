"""The exception for an error in a kernel, and the descriptions of types and operands that go into it."""

from collections.abc import Iterable, Mapping
from enum import Enum

from vpto_frontend import language
from vpto_frontend.definitions import KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir.types import TileType, Type, ViewType
from vpto_frontend.hir.values import (
    BoundMethod,
    EventNumber,
    Extents,
    Operand,
    TileAttribute,
    TileSlice,
    Value,
    constant_value,
)  # fmt: skip
from vpto_frontend.language import AlignType, MaskType, PointerType, ScalarType, VectorType, VRegType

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
    language.TileConfig: "a tile configuration",
    Procedure: "a procedure",
    KernelDefinition: "a kernel",
}
# Among the `expected` facts of an error that a compile-time constant would avoid.
A_CONSTANT = "a constant"


class SemanticError(Exception):
    """An error in a kernel. Analysis catches it, and reports it at a span."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        parameter: str | None = None,
        related: tuple[RelatedInfo, ...] = (),
        expected: Iterable[object] = (),
        found: Iterable[object] = (),
        expected_type: Type | None = None,
        suggested_options: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.related = code, message, related
        self.expected, self.found = tuple(expected), tuple(found)
        # The parameter whose argument is wrong or missing.
        self.parameter = parameter
        # For quick fixes: the type that the argument needs, and the options that would be accepted, by parameter.
        self.expected_type = expected_type
        self.suggested_options = suggested_options or {}

    def at(self, span: Span) -> Diagnostic:
        return Diagnostic(self.code, self.message, span, "error", self.related, (), self.expected, self.found)


def describe_type(type_: Type) -> str:
    """Return a phrase for a type, such as "an f32 vector"."""
    if type_ is language.INDEX:
        return "an index"
    dtype = type_ if isinstance(type_, ScalarType) else getattr(type_, "element_dtype", language.UNKNOWN_DTYPE)
    adjective = type_.granularity if isinstance(type_, MaskType) else dtype.name
    words = f"{adjective} {_NOUNS.get(type(type_), 'buffer')}".removeprefix("? ")
    if isinstance(type_, PointerType | TileType) and type_.memory_space:
        words += f" in {type_.memory_space.name}"
    return f"{'an' if words.startswith(('a', 'f', 'i', 'si')) else 'a'} {words}"


def describe(operand: Operand) -> str:
    """Return a phrase for an operand, for the "found" part of a message."""
    if isinstance(operand, EventNumber):
        return "an event that is chosen at run time"
    if isinstance(operand, Value):
        plain = operand.weak and constant_value(operand) is not None
        return f"the number {operand.known}" if plain else describe_type(operand.type)
    if isinstance(operand, TileAttribute):
        operand = operand.setting
    if isinstance(operand, language.Option):
        return f"`{type(operand).__name__}.{operand.name}`"
    if isinstance(operand, tuple):
        return f"a tuple of {len(operand)}"
    if isinstance(operand, str):
        return f"the string {operand[:40]!r}"
    if isinstance(operand, ScalarType | MaskType | PointerType | VRegType | VectorType | AlignType):
        return f"the type `{operand}`"
    if operand is None or isinstance(operand, bool | language.PadValue | Enum):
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
    return tuple(dict.fromkeys(part for part in parts if isinstance(part, ScalarType | language.MemorySpace)))


def mismatch_facts(first: Operand, second: Operand) -> tuple[object, ...]:
    """`type_facts` for two operands that should have one type, with the shapes of tiles that differ in nothing else."""
    types = [operand.type for operand in (first, second) if isinstance(operand, Value)]
    tiles = [type_ for type_ in types if isinstance(type_, TileType)] if type_facts(first) == type_facts(second) else []
    return (*type_facts(first, second), *((tile.shape, tile.valid_shape) for tile in tiles))

"""Element types, and the patterns that match them in a kernel's signature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

VREG_BYTES = 256

# "storage" elements move through memory and conversions, and have no scalar arithmetic.
Family = Literal["bool", "integer", "float", "storage", "unknown"]

_TRAITS: dict[str, tuple[Family, int]] = {
    "i1": ("bool", 1),
    "index": ("integer", 64),
    **{f"{sign}{bits}": ("integer", bits) for bits in (8, 16, 32, 64) for sign in ("i", "si", "ui")},
    "f16": ("float", 16),
    "bf16": ("float", 16),
    "f32": ("float", 32),
    **dict.fromkeys(("hif8", "f8e4m3", "f8e5m2", "f4e1m2x2", "f4e2m1x2"), ("storage", 8)),
}


def _check_name(name: object) -> None:
    if not (isinstance(name, str) and name):
        raise TypeError(f"expected a name, found {name!r}")


class ScalarType:
    """An element type, such as `pto.f32`. There is one object for each name."""

    __slots__ = ("_bits", "_family", "name")
    name: str
    _family: Family
    _bits: int

    def __new__(cls, name: str) -> ScalarType:
        if name not in _INTERNED:
            _check_name(name)
            dtype = _INTERNED[name] = super().__new__(cls)
            dtype.name = name
            dtype._family, dtype._bits = _TRAITS.get(name, ("unknown", 0))
        return _INTERNED[name]

    def __reduce__(self) -> tuple[type[ScalarType], tuple[str]]:
        return ScalarType, (self.name,)

    def __repr__(self) -> str:
        return self.name


_INTERNED: dict[str, ScalarType] = {}

i1 = ScalarType("i1")
i8, si8, ui8 = ScalarType("i8"), ScalarType("si8"), ScalarType("ui8")
i16, si16, ui16 = ScalarType("i16"), ScalarType("si16"), ScalarType("ui16")
i32, si32, ui32 = ScalarType("i32"), ScalarType("si32"), ScalarType("ui32")
i64, si64, ui64 = ScalarType("i64"), ScalarType("si64"), ScalarType("ui64")
f16, bf16, f32 = ScalarType("f16"), ScalarType("bf16"), ScalarType("f32")
hif8, f8e4m3, f8e5m2 = ScalarType("hif8"), ScalarType("f8e4m3"), ScalarType("f8e5m2")
f4e1m2x2, f4e2m1x2 = ScalarType("f4e1m2x2"), ScalarType("f4e2m1x2")

INDEX = ScalarType("index")
UNKNOWN_DTYPE = ScalarType("?")
DTYPES = {name: ScalarType(name) for name in _TRAITS if name != "index"}


def bit_width(dtype: ScalarType) -> int:
    return dtype._bits


def is_integer(dtype: ScalarType) -> bool:
    """True for `index` too, and not for `i1`."""
    return dtype._family == "integer"


def is_float(dtype: ScalarType) -> bool:
    return dtype._family == "float"


def is_storage(dtype: ScalarType) -> bool:
    return dtype._family == "storage"


def is_unsigned(dtype: ScalarType) -> bool:
    return dtype.name[0] == "u"


def signless(dtype: ScalarType) -> ScalarType:
    """The type that MLIR's arithmetic takes in place of `siN` or `uiN`."""
    return ScalarType(dtype.name[1:]) if dtype.name[0] in "su" else dtype


def integer_range(dtype: ScalarType) -> range:
    if dtype is i1 or is_unsigned(dtype):
        return range(1 << dtype._bits)
    return range(-(1 << dtype._bits - 1), 1 << dtype._bits - 1)


def bytewidth(dtype: ScalarType) -> int:
    """The size of one element, in bytes."""
    if not isinstance(dtype, ScalarType) or dtype._bits < 8:
        raise TypeError(f"expected an element type of one byte or more, such as pto.f32, found {dtype!r}")
    return dtype._bits // 8


def get_lanes(dtype: ScalarType) -> int:
    """How many elements fill one vector register."""
    return VREG_BYTES // bytewidth(dtype)


def elements_per_vreg(dtype: ScalarType) -> int:
    """Another name for `get_lanes`."""
    return get_lanes(dtype)


@dataclass(frozen=True, repr=False)
class WildcardType:
    """Matches a family of types in `dtypes`, such as `pto.AnyFloat`."""

    name: str

    def __post_init__(self) -> None:
        _check_name(self.name)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class TypeVariable:
    """Matches any type in `dtypes`, and the same one wherever it recurs in a signature."""

    name: str

    def __post_init__(self) -> None:
        _check_name(self.name)

    def __repr__(self) -> str:
        return f"TypeVar({self.name!r})"


def TypeVar(name: str) -> TypeVariable:  # noqa: N802
    """Make a type variable for `dtypes`."""
    return TypeVariable(name)


AnyFloat, AnyInt = WildcardType("AnyFloat"), WildcardType("AnyInt")
AnyType, AnyMask = WildcardType("AnyType"), WildcardType("AnyMask")

"""Sets of element types, and the type variables that range over them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from vpto_frontend.diagnostics import join_words
from vpto_frontend.language import DTYPES, ScalarType, bit_width, is_integer


class DTypes(NamedTuple):
    """A set of element types."""

    members: frozenset[ScalarType]

    def __or__(self, other: DTypes) -> DTypes:
        return DTypes(self.members | other.members)

    def __sub__(self, other: DTypes) -> DTypes:
        return DTypes(self.members - other.members)

    @property
    def ordered(self) -> list[ScalarType]:
        return [dtype for dtype in DTYPES.values() if dtype in self.members]

    def __str__(self) -> str:
        widths = [bits for bits in (8, 16, 32, 64) if integers(bits).members <= self.members]
        rest = self.members - integers(*widths).members
        words = [f"{'/'.join(map(str, widths))}-bit integers"] * bool(widths)
        words += [name for name, dtype in DTYPES.items() if dtype in rest]
        return join_words(words, "or", quote="")


def named(names: str) -> DTypes:
    return DTypes(frozenset(DTYPES[name] for name in names.split()))


@cache
def integers(*widths: int) -> DTypes:
    return DTypes(frozenset(dtype for dtype in DTYPES.values() if is_integer(dtype) and bit_width(dtype) in widths))


INTEGERS = integers(8, 16, 32)
UNSIGNED = named("ui8 ui16 ui32 ui64")
FLOATS = named("f16 bf16 f32")
F16_F32 = named("f16 f32")
FP8 = named("f8e4m3 f8e5m2")
FP4 = named("f4e1m2x2 f4e2m1x2")
NUMBERS = INTEGERS | FLOATS
SCALARS = NUMBERS | integers(64)
ELEMENTS = SCALARS | FP8 | FP4 | named("hif8")
ANY = ELEMENTS | named("i1")


class ElementVar:
    """An element type variable. The first argument that uses it binds it, unless it is derived from `source`."""

    source: ElementVar | None = None
    derive: Callable[[ScalarType], ScalarType] | None = None

    def __init__(self, name: str, allowed: DTypes) -> None:
        self.name = name
        self.allowed = allowed

    def mapped(self, name: str, derive: Callable[[ScalarType], ScalarType]) -> ElementVar:
        derived = ElementVar(f"{name}({self.name})", self.allowed)
        derived.source, derived.derive = self, derive
        return derived


def resized(dtype: ScalarType, factor: float, sign: str | None = None) -> ScalarType:
    """Return the integer type `factor` times as wide, with the prefix `sign` or the same signedness."""
    return DTYPES[f"{sign or dtype.name.rstrip('0123456789')}{int(bit_width(dtype) * factor)}"]


def accumulator(dtype: ScalarType) -> ScalarType:
    """Return the type of a sum of `dtype` lanes."""
    narrow = is_integer(dtype) and bit_width(dtype) < 32
    return resized(dtype, 2) if narrow else dtype

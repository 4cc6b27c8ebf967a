"""Pad values, the configurations of tiles and views, and tile specializations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

from vpto_frontend.language.dtypes import ScalarType, f32, integer_range, is_float, is_integer
from vpto_frontend.language.enums import BLayout, CompactMode, MemorySpace, Option, SLayout, ViewLayout
from vpto_frontend.language.numbers import float_bits, float_from_bits, largest_float

_PAD_NAMES = ("NULL", "ZERO", "MAX", "MIN")


@dataclass(frozen=True, repr=False)
class PadValue:
    """What fills a tile outside its valid shape. A custom value keeps its f32 bits in the upper half of `encoded`."""

    encoded: int

    NULL: ClassVar[PadValue]
    ZERO: ClassVar[PadValue]
    MAX: ClassVar[PadValue]
    MIN: ClassVar[PadValue]
    CustomBase: ClassVar[int] = 1 << 32

    def __post_init__(self) -> None:
        if type(self.encoded) is not int:
            raise TypeError(f"a pad value is encoded as an integer, found {self.encoded!r}")
        if self.encoded >> 64:
            raise ValueError(f"the pad value {self.encoded} does not fit in 64 unsigned bits")

    @classmethod
    def from_uint64(cls, value: int) -> PadValue:
        """A named value is the constant itself, so that `is` works on it."""
        pad = cls(value)
        return pad if pad.name == "CUSTOM" else getattr(cls, pad.name)

    @classmethod
    def custom_f32(cls, value: float | str) -> PadValue:
        """Pad with a float, given by its value or, as an integer or a hex string, by its bits."""
        if isinstance(value, bool):
            raise TypeError("a custom pad value is a number, not a bool")
        if isinstance(value, str):
            value = int(value, 16) if value.strip().lower().startswith("0x") else float(value)
        bits = value if isinstance(value, int) else float_bits(value, f32)
        if bits >> 32:
            raise ValueError(f"the bits of a custom pad value must fit in 32, found {bits:#x}")
        return _CustomPadValue(cls.CustomBase | bits << 32, bits)

    @property
    def name(self) -> str:
        return _PAD_NAMES[self.encoded] if self.encoded < len(_PAD_NAMES) else "CUSTOM"

    @property
    def text(self) -> str:
        return f"0x{self.encoded:016X}" if self.name == "CUSTOM" else self.name.lower()

    @property
    def is_custom(self) -> bool:
        return self.encoded >= self.CustomBase

    @property
    def float32_bits(self) -> int:
        if not self.is_custom:
            raise ValueError(f"{self!r} is not a custom pad value")
        return self.encoded >> 32

    def as_float32(self) -> float:
        return float_from_bits(self.float32_bits, f32)

    def eval(self, dtype: ScalarType) -> int | float | None:
        """The number that pads a tile of `dtype`; None for `NULL`."""
        if not isinstance(dtype, ScalarType):
            raise TypeError(f"expected an element type, such as pto.f32, found {dtype!r}")
        if self.name in ("NULL", "ZERO"):
            return None if self.name == "NULL" else 0.0 if is_float(dtype) else 0
        if is_float(dtype) and self.is_custom:
            return self.as_float32()
        if is_float(dtype) and self.name != "CUSTOM":
            return largest_float(dtype) * (1 if self.name == "MAX" else -1)
        if is_integer(dtype) and self.name != "CUSTOM":
            return integer_range(dtype)[-1 if self.name == "MAX" else 0]
        raise TypeError(f"{self!r} has no {dtype} value")

    def __repr__(self) -> str:
        return f"PadValue.custom_f32(0x{self.float32_bits:08X})" if self.is_custom else f"PadValue.{self.name}"


@dataclass(frozen=True, repr=False)
class _CustomPadValue(PadValue):
    """Remembers its bits, since the encoding's marker overwrites the lowest one."""

    bits: int

    @property
    def float32_bits(self) -> int:
        return self.bits


PadValue.NULL, PadValue.ZERO, PadValue.MAX, PadValue.MIN = map(PadValue, range(len(_PAD_NAMES)))

_O = TypeVar("_O", bound=Option)


def _member(options: type[_O], value: object) -> _O:
    """A member, from itself or from its name in any case."""
    name = value.strip().upper().replace("-", "_") if isinstance(value, str) else ""
    if name not in options.__members__:
        raise ValueError(f"expected a pto.{options.__name__} ({', '.join(options.__members__)}), found {value!r}")
    return options[name]


def _compact_mode(value: object) -> CompactMode:
    return list(CompactMode)[value] if type(value) is int and 0 <= value < 3 else _member(CompactMode, value)


def _fractal_size(value: object) -> int:
    if type(value) is not int:
        raise TypeError(f"a fractal size is a number of bytes, found {value!r}")
    return value


def _pad_value(value: object) -> PadValue:
    if isinstance(value, str):
        text = value.strip().upper()
        value = _PAD_NAMES.index(text) if text in _PAD_NAMES else int(text, 16) if text.startswith("0X") else value
    if not isinstance(value, PadValue) and type(value) is not int:
        raise ValueError(f"expected a pto.PadValue ({', '.join(_PAD_NAMES)}), found {value!r}")
    return value if isinstance(value, PadValue) else PadValue.from_uint64(value)


@dataclass(frozen=True)
class _Config:
    fields: tuple[tuple[str, Any], ...] = ()

    _SYNONYMS: ClassVar[Mapping[str, str]]
    _READERS: ClassVar[Mapping[str, Callable[[object], object]]]

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> Self:
        """Build from field names and values. Options may be given by name, as in `{"b_layout": "col_major"}`."""
        if not isinstance(mapping, Mapping) or not all(isinstance(key, str) for key in mapping):
            raise TypeError(f"a {cls.__name__} is built from a mapping of field names, found {mapping!r}")
        fields: dict[str, object] = {}
        for key, value in mapping.items():
            name = cls._SYNONYMS.get(key, key)
            if name in fields:
                raise ValueError(f"the field {name!r} is given twice")
            fields[name] = cls._READERS[name](value) if name in cls._READERS else value
        return cls(tuple(sorted(fields.items())))

    def _field(self, name: str, default: object) -> Any:
        for key, value in self.fields:
            if key == name:
                return self._READERS[name](value)
        return default


class TileConfig(_Config):
    """A tile's layout and padding."""

    _SYNONYMS: ClassVar = {
        "layout": "b_layout",
        "blayout": "b_layout",
        "slayout": "s_layout",
        "fractal": "s_fractal_size",
        "pad": "pad_value",
        "compact": "compact_mode",
    }
    _READERS: ClassVar = {
        "b_layout": lambda value: _member(BLayout, value),
        "s_layout": lambda value: _member(SLayout, value),
        "s_fractal_size": _fractal_size,
        "pad_value": _pad_value,
        "compact_mode": _compact_mode,
    }

    @classmethod
    def for_memory_space(cls, memory_space: MemorySpace) -> TileConfig:
        """The layout that the hardware expects in `memory_space`."""
        if not isinstance(memory_space, MemorySpace):
            raise TypeError(f"expected a memory space, such as pto.MemorySpace.UB, found {memory_space!r}")
        return _NATIVE_CONFIGS[memory_space]

    @property
    def b_layout(self) -> BLayout:
        return BLayout(self._field("b_layout", BLayout.ROW_MAJOR))

    @property
    def s_layout(self) -> SLayout:
        return SLayout(self._field("s_layout", SLayout.NONE_BOX))

    @property
    def s_fractal_size(self) -> int:
        return int(self._field("s_fractal_size", 512))

    @property
    def pad_value(self) -> PadValue:
        return _pad_value(self._field("pad_value", PadValue.NULL))

    @property
    def compact_mode(self) -> CompactMode:
        return CompactMode(self._field("compact_mode", CompactMode.NULL))


_NATIVE_LAYOUTS = {
    MemorySpace.MAT: (BLayout.COL_MAJOR, SLayout.ROW_MAJOR, 512),
    MemorySpace.LEFT: (BLayout.COL_MAJOR, SLayout.ROW_MAJOR, 512),
    MemorySpace.RIGHT: (BLayout.ROW_MAJOR, SLayout.COL_MAJOR, 512),
    MemorySpace.ACC: (BLayout.COL_MAJOR, SLayout.ROW_MAJOR, 1024),
}


def _native_config(space: MemorySpace) -> TileConfig:
    layout = _NATIVE_LAYOUTS.get(space, (BLayout.ROW_MAJOR, SLayout.NONE_BOX, 512))
    return TileConfig(tuple(sorted(zip(TileConfig._READERS, (*layout, PadValue.NULL, CompactMode.NULL), strict=True))))


_NATIVE_CONFIGS = {space: _native_config(space) for space in MemorySpace}


class ViewConfig(_Config):
    """A view's layout, as `constraints` functions see it."""

    _SYNONYMS: ClassVar = {"view_layout": "layout"}
    _READERS: ClassVar = {"layout": lambda value: None if value is None else _member(ViewLayout, value)}

    @property
    def layout(self) -> ViewLayout | None:
        layout: ViewLayout | None = self._field("layout", None)
        return layout


@dataclass(frozen=True)
class TileSpecialization:
    """The shape, memory space and layout of a tile parameter. A `None` in `valid_shape` is dynamic."""

    shape: tuple[int, ...]
    memory_space: MemorySpace
    config: TileConfig | None = None
    valid_shape: tuple[int | None, ...] | None = None

"""Types and enum attributes, as VPTO spells them."""

from __future__ import annotations

from functools import lru_cache

from vpto_frontend.hir import BufferType, EnumAttr, TileType, Type, ViewType, format_shape
from vpto_frontend.language import CompactMode, MaskType, MemorySpace, PointerType, ScalarType, VectorType, VRegType

_ELEMENTS = {
    "hif8": "!pto.hif8",
    "f8e4m3": "f8E4M3FN",
    "f8e5m2": "f8E5M2",
    "f4e1m2x2": "!pto.f4E1M2x2",
    "f4e2m1x2": "!pto.f4E2M1x2",
}
# Pointers and tiles name the same memories differently.
_POINTER_SPACES = {"mat": "l1", "left": "l0a", "right": "l0b", "acc": "l0c", "bias": "bt", "scaling": "fb"}
_TILE_SPACES = {"ub": "vec"}
_ANGLED = ("pipe", "event", "membar", "kernel_kind")


# Typed, since types of different kinds can be equal as tuples.
@lru_cache(maxsize=1024, typed=True)
def spell(type_: Type) -> str:
    match type_:
        case ScalarType():
            return _ELEMENTS.get(type_.name, type_.name)
        case VRegType():
            return f"!pto.vreg<{type_.lanes}x{spell(type_.element_dtype)}>"
        case MaskType():
            return f"!pto.mask<{type_.granularity}>"
        case PointerType() | TileType(by_address=True):
            return f"!pto.ptr<{spell(type_.element_dtype)}, {_space(type_.memory_space, _POINTER_SPACES)}>"
        case TileType():
            return _tile(type_)
        case ViewType():
            kind = "partition_tensor_view" if type_.partition else "tensor_view"
            return f"!pto.{kind}<{format_shape(type_.extents)}x{spell(type_.element_dtype)}>"
        case BufferType():
            element, space = spell(type_.element_dtype), _space(type_.memory_space, _TILE_SPACES)
            layout = (
                f"{format_shape(type_.shape)}x{element}"
                if type_.shape
                else f"?x?x{element}, strided<[?, ?], offset: ?>"
            )
            return f"memref<{layout}, #pto.address_space<{space}>>"
        case VectorType():
            return f"vector<{format_shape(type_.shape)}x{spell(type_.element_dtype)}>"
    return "!pto.align"


def _space(space: MemorySpace | None, names: dict[str, str]) -> str:
    assert space is not None
    return names.get(space.value, space.value)


def _tile(tile: TileType) -> str:
    rows, columns = (*(tile.shape or ()), 1)[:2]
    valid_rows, valid_columns = ("?" if extent is None else extent for extent in (*tile.valid_shape, 1)[:2])
    config = tile.config
    compact = list(CompactMode).index(config.compact_mode)
    return (
        f"!pto.tile_buf<loc={_space(tile.memory_space, _TILE_SPACES)}, dtype={spell(tile.element_dtype)}, "
        f"rows={rows}, cols={columns}, v_row={valid_rows}, v_col={valid_columns}, "
        f"blayout={config.b_layout.value}, slayout={config.s_layout.value}, fractal={config.s_fractal_size}, "
        f"pad={config.pad_value.encoded}{f', compact={compact}' if compact else ''}>"
    )


def spell_keyword(keyword: EnumAttr) -> str:
    enum, case = keyword
    return f"#pto.{enum}<{case}>" if enum in _ANGLED else f"#pto<{enum} {case}>"


def quoted(text: str) -> str:
    """A string literal, whatever the text holds."""
    data = text.encode("utf-8", "replace")
    return (
        '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data) + '"'
    )

"""Formatting of types, attributes and strings as VPTO text."""

import re
from functools import lru_cache

from vpto_frontend.dialect import ENUMS
from vpto_frontend.hir import Attribute, BufferType, EnumAttr, TileType, Type, ViewType, format_shape
from vpto_frontend.language import CompactMode, MaskType, PointerType, ScalarType, VectorType, VRegType
from vpto_lowering.authoring.plan import Attributes, NumberAttr, address_space, as_matrix

_ELEMENTS = {
    "hif8": "!pto.hif8",
    "f8e4m3": "f8E4M3FN",
    "f8e5m2": "f8E5M2",
    "f4e1m2x2": "!pto.f4E1M2x2",
    "f4e2m1x2": "!pto.f4E2M1x2",
}
# A pointer type has its own names for the memories.
_POINTER_SPACES = {
    "gm": "gm",
    "vec": "ub",
    "mat": "l1",
    "left": "l0a",
    "right": "l0b",
    "acc": "l0c",
    "bias": "bt",
    "scaling": "fb",
}


# `typed`, because types of different classes can be equal as tuples.
@lru_cache(maxsize=1024, typed=True)
def format_type(type_: Type) -> str:
    match type_:
        case ScalarType():
            return _ELEMENTS.get(type_.name, type_.name)
        case VRegType():
            return f"!pto.vreg<{type_.lanes}x{format_type(type_.element_dtype)}>"
        case MaskType():
            return f"!pto.mask<{type_.granularity}>"
        case PointerType() | TileType(by_address=True):
            return f"!pto.ptr<{format_type(type_.element_dtype)}, {_POINTER_SPACES[address_space(type_.memory_space)]}>"
        case TileType():
            return _tile(type_)
        case ViewType():
            kind = "partition_tensor_view" if type_.partition else "tensor_view"
            return f"!pto.{kind}<{format_shape(type_.extents)}x{format_type(type_.element_dtype)}>"
        case BufferType():
            element, space = format_type(type_.element_dtype), address_space(type_.memory_space)
            shape, layout = (format_shape(type_.shape), "") if type_.shape else ("?x?", ", strided<[?, ?], offset: ?>")
            return f"memref<{shape}x{element}{layout}, #pto.address_space<{space}>>"
        case VectorType():
            return f"vector<{format_shape(type_.shape)}x{format_type(type_.element_dtype)}>"
    return "!pto.align"


def _tile(tile: TileType) -> str:
    (rows, columns), config = as_matrix(tile.shape), tile.config
    valid_rows, valid_columns = ("?" if extent is None else extent for extent in as_matrix(tile.valid_shape))
    compact = list(CompactMode).index(config.compact_mode)
    return (
        f"!pto.tile_buf<loc={address_space(tile.memory_space)}, dtype={format_type(tile.element_dtype)}, "
        f"rows={rows}, cols={columns}, v_row={valid_rows}, v_col={valid_columns}, "
        f"blayout={config.b_layout.value}, slayout={config.s_layout.value}, fractal={config.s_fractal_size}, "
        f"pad={config.pad_value.encoded}{f', compact={compact}' if compact else ''}>"
    )


def format_attribute(value: Attribute | NumberAttr) -> str:
    if isinstance(value, EnumAttr):
        return f"#pto.{value.enum}<{value.case}>" if ENUMS[value.enum].angled else f"#pto<{value.enum} {value.case}>"
    return quoted(value) if isinstance(value, str) else str(value).lower()


def format_dictionary(attributes: Attributes) -> str:
    """Return an attribute dictionary with a leading space, or nothing if it is empty."""
    entries = [name if value is None else f"{name} = {format_attribute(value)}" for name, value in attributes.items()]
    return f" {{{', '.join(entries)}}}" if entries else ""


def format_symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$.]*", name) else quoted(name))


def quoted(text: str) -> str:
    """Return an MLIR string literal, with every byte outside printable ASCII escaped."""
    data = text.encode("utf-8", "replace")
    characters = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data]
    return '"' + "".join(characters) + '"'

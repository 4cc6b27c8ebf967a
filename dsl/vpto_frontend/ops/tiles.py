"""`pto.Tile(...)`, and the layouts that a tile can have."""

from typing import Any

from vpto_frontend.hir import Operand, SemanticError, TileType, Value, constant_value, is_fully_known
from vpto_frontend.language import BLayout, CompactMode, MemorySpace, PadValue, SLayout, TileConfig, bytewidth
from vpto_frontend.ops.constructors import option, overload
from vpto_frontend.ops.elements import ELEMENTS, ElementVar
from vpto_frontend.ops.operands.options import DType, EnumOption, Static
from vpto_frontend.ops.operands.scalars import I64, INDEX_, Immediate, Shape
from vpto_frontend.ops.schema import Call, Op, Params

SIZE = Immediate(range(1, 1 << 31))
_T = ElementVar("T", ELEMENTS)
_BLOCK_BYTES, _BOX_SIDE = 32, 16


def check_config(config: TileConfig, *, in_call: bool = False) -> None:
    """Raise an error for a configuration that VPTO's tile type cannot represent."""
    if config.pad_value.name == "CUSTOM":
        message = "VPTO's tile type cannot hold a custom pad value; store the value with `pto.vsts`"
        raise SemanticError("instruction-rule", message, parameter="pad_value" if in_call else None)
    if config.s_fractal_size not in (32, 512, 1024):
        message = f"a tile's fractal size is 32, 512 or 1024 bytes, found {config.s_fractal_size}"
        parameter = "fractal_size" if in_call else None
        raise SemanticError("instruction-rule", message, parameter=parameter, found=[config.s_fractal_size])


def _box_shape(tile: TileType) -> tuple[int, int]:
    per_block = _BLOCK_BYTES // bytewidth(tile.element_dtype)
    blocks = (_BOX_SIDE, per_block) if tile.config.s_layout is SLayout.ROW_MAJOR else (per_block, _BOX_SIDE)
    return {32: (_BOX_SIDE, 2), 512: blocks, 1024: (_BOX_SIDE, _BOX_SIDE)}[tile.config.s_fractal_size]


def layout_of(tile: TileType) -> tuple[int, ...]:
    """Return a box's shape and, in elements, the row and column strides between boxes and then within one."""
    (rows, columns), config = (*(tile.shape or ()), 1)[:2], tile.config
    height, width = (1, 1) if config.s_layout is SLayout.NONE_BOX else _box_shape(tile)
    by_rows = config.b_layout is BLayout.ROW_MAJOR
    between = (height * columns, height * width) if by_rows else (height * width, rows * width)
    within = (1, height) if config.s_layout is SLayout.COL_MAJOR else (width, 1)
    return height, width, *between, *within


def _check_layout(call: Call, tile: TileType) -> None:
    (rows, columns), config, size = (*(tile.shape or ()), 1)[:2], tile.config, bytewidth(tile.element_dtype)
    per_block = _BLOCK_BYTES // size
    if config.s_layout is SLayout.NONE_BOX:
        line, count = ("row", columns) if config.b_layout is BLayout.ROW_MAJOR else ("column", rows)
        message = (
            f"a {line} of {count} {tile.element_dtype} takes {count * size} bytes, not a multiple of {_BLOCK_BYTES}; "
            f"make it {count + -count % per_block} long, and give the part in use as `valid_shape`"
        )
        call.require(count % per_block == 0, "shape", message, "tile-alignment", found=[count])
        return
    height, width = _box_shape(tile)
    any_height = tile.memory_space is MemorySpace.UB or config.s_fractal_size == 32 or rows == 1
    message = f"{rows}x{columns} does not divide into this layout's boxes of {height}x{width}"
    holds = columns % width == 0 and (any_height or rows % height == 0)
    call.require(holds, "shape", message, "tile-alignment", expected=[height, width], found=[rows, columns])


def _tile(call: Call) -> Operand:
    if not is_fully_known(tuple(call.arguments.values())):
        return call.emitter.hole(TileType(call.dtype(_T)), call.span)
    shape = tuple(int(extent.known) for extent in call["shape"])
    given: tuple[Value, ...] = call["valid_shape"] or call["shape"]
    call.require(len(given) == len(shape), "valid_shape", f"the valid shape needs the shape's rank, {len(shape)}")
    valid = tuple(None if (number := constant_value(extent)) is None else int(number) for extent in given)
    for part, whole in zip(valid, shape, strict=True):
        if part is not None:
            message = "each valid extent is from 1 to the shape's"
            call.require(0 < part <= whole, "valid_shape", message, found=[part, whole] if part > 0 else [part])
    space = MemorySpace(call["memory_space"])
    call.require(space is not MemorySpace.GM, "memory_space", "a tile lives on the chip, not in GM", "memory-space")
    settings: dict[str, Any] = {
        "b_layout": call["blayout"],
        "s_layout": call["slayout"],
        "s_fractal_size": constant_value(call["fractal_size"]),
        "pad_value": getattr(call["pad_value"], "setting", call["pad_value"]),
        "compact_mode": call["compact_mode"],
    }
    if len(shape) == 1 and space is MemorySpace.UB:  # In VPTO it is one column, whose elements must be adjacent.
        settings["b_layout"] = settings["b_layout"] or BLayout.COL_MAJOR
    chosen = {name: setting for name, setting in settings.items() if setting is not None}
    config = TileConfig.from_mapping(dict(TileConfig.for_memory_space(space).fields) | chosen)
    check_config(config, in_call=True)
    extents = zip(("valid_row", "valid_col"), given, valid, strict=False)
    dynamic = {name: extent for name, extent, static in extents if static is None}
    tile = TileType(call["dtype"], shape, valid, space, config)
    _check_layout(call, tile)
    return call.emitter.instruction(call.span, "alloc_tile", [tile], {"addr": call["addr"], **dynamic})[0]


_PARAMS: Params = {
    "shape": Shape(SIZE),
    "dtype": DType(_T),
    "memory_space": EnumOption(MemorySpace, strings=False),
    "valid_shape": option(Shape(INDEX_)),
    "blayout": option(EnumOption(BLayout, strings=False)),
    "slayout": option(EnumOption(SLayout, strings=False)),
    "fractal_size": option(SIZE, doc="in bytes"),
    "pad_value": option(Static("PadValue", PadValue)),
    "compact_mode": option(EnumOption(CompactMode, strings=False)),
    "addr": option(I64, doc="in bytes"),
}
TILE = Op("Tile", "A local tile, at `addr` or wherever there is room.", (overload(_PARAMS, evaluate=_tile),), pure=True)

"""The launch signature of a lowered kernel: what the host passes, in order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.hir import TileType, ViewType
from vpto_frontend.language import TileConfig
from vpto_lowering.authoring.plan import as_matrix
from vpto_native import ir, lowered
from vpto_native.dialects import pto

# The host cannot pass an argument whose kind is "on_chip" or "register".
Kind = Literal["tile", "view", "pointer", "scalar", "extent", "stride", "on_chip", "register"]
BUFFER_KINDS = ("tile", "view", "pointer")


class TileBuffer(NamedTuple):
    """The buffer in GM that the entry copies a tile from, and back to if it is `written`."""

    shape: tuple[int | None, ...]
    valid_shape: tuple[int | None, ...]
    config: TileConfig
    size: int
    written: bool


class Argument(NamedTuple):
    # As the kernel's source would write it, such as "x" or "x.strides[3]".
    name: str
    parameter: str
    kind: Kind
    # A scalar's type, or a buffer's element type. For what the host cannot pass, the MLIR type.
    dtype: str
    axis: int | None = None
    # The tile that this argument points to, or is a valid extent of.
    tile: TileBuffer | None = None


class Signature(NamedTuple):
    symbol: str
    arguments: tuple[Argument, ...]
    reads_block_index: bool

    def __str__(self) -> str:
        """For example, "scale(x: f32*, x.valid_shape[1]: i64, gain: f32)"."""
        arguments = (f"{each.name}: {each.dtype}{'*' * (each.kind in BUFFER_KINDS)}" for each in self.arguments)
        return f"{self.symbol}({', '.join(arguments)})"

    @property
    def needs_one_block(self) -> bool:
        """Whether the entry copies a tile back, so that several blocks would overwrite each other's results."""
        return any(each.kind == "tile" and each.tile and each.tile.written for each in self.arguments)

    @property
    def launch_error(self) -> str | None:
        """Why the host cannot launch the kernel, or None if it can."""
        reasons = {"on_chip": "is in on-chip memory", "register": "is a mask or a vector"}
        found = [f"`{each.name}` {reasons[each.kind]}" for each in self.arguments if each.kind in reasons]
        return f"{', '.join(found)}; a host can pass only scalars and GM buffers" if found else None


def read_signature(kernel: SemanticKernel, function: ir.OpView, facts: lowered.Facts) -> Signature:
    """Describe `function`, which is `kernel` after lowering, with or without an entry."""
    types = function.regions[0].blocks[0].arguments.types
    arguments = tuple(_argument(kernel, facts, *pair) for pair in zip(facts.arguments, types, strict=True))
    reads_block_index = any(isinstance(op, pto.GetBlockIdxOp) for op in nested_ops(function))
    return Signature(ir.StringAttr(function.attributes["sym_name"]).value, arguments, reads_block_index)


def nested_ops(parent: ir.OpView) -> Iterator[ir.OpView]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.operations):
        yield op
        yield from nested_ops(op)


def _argument(kernel: SemanticKernel, facts: lowered.Facts, fact: lowered.Argument, type_: ir.Type) -> Argument:
    assert kernel.entry is not None
    name = kernel.definition.parameters[fact.parameter].name
    declared = kernel.entry.body.parameters[fact.parameter].type
    tile = _tile_buffer(declared, fact.parameter, facts) if isinstance(declared, TileType) else None
    if fact.role in ("extent", "stride"):
        member = "strides" if fact.role == "stride" else "valid_shape" if isinstance(declared, TileType) else "shape"
        return Argument(f"{name}.{member}[{fact.axis}]", name, fact.role, "i64", fact.axis, tile)
    if isinstance(type_, pto.PtrType):
        if type_.space != pto.AddressSpace.GM:
            return Argument(name, name, "on_chip", str(type_))
        kind: Kind = "tile" if tile else "view" if isinstance(declared, ViewType) else "pointer"
        return Argument(name, name, kind, str(getattr(declared, "element_dtype", type_.element_type)), tile=tile)
    if isinstance(type_, ir.IndexType):
        return Argument(name, name, "scalar", "i64")
    return Argument(
        name, name, "scalar" if isinstance(type_, ir.IntegerType | ir.FloatType) else "register", str(type_)
    )


def _tile_buffer(tile: TileType, parameter: int, facts: lowered.Facts) -> TileBuffer | None:
    for placed in (each for memory in facts.memories for each in memory.tiles if each.parameter == parameter):
        return TileBuffer(as_matrix(tile.shape), as_matrix(tile.valid_shape), tile.config, placed.size, placed.written)
    return None

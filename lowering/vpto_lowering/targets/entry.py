"""Makes a lowered vector kernel launchable: the host cannot reach UB, so its tiles must travel through GM."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from vpto_native import ir
from vpto_native.dialects import pto
from vpto_native.lowered import Facts, Memory, PlacedTile
from vpto_native.pipeline import Diagnostic

# The generated classes have no types.
_OPS: Any = pto
_Value = Any
_Flags = set[tuple[str, ...]]

# A burst's length has 16 bits.
_BURST_BYTES = 1 << 15
# The pipes that reach UB.
_UB_PIPES = ("S", "V", "MTE2", "MTE3")
_EVENTS = [f"EVENT_ID{number}" for number in range(8)]


class _Image(NamedTuple):
    in_gm: _Value
    in_ub: _Value
    tile: PlacedTile


def lack_of_room(facts: Facts) -> Diagnostic | None:
    """Lowering lets parameters be one and the same tile, but an entry needs room for each."""
    for memory in _ub(facts):
        if crowded := [tile for tile in memory.tiles if tile.address + tile.size > memory.capacity]:
            message = (
                f"an entry needs {max(tile.address + tile.size for tile in crowded)} bytes of UB for all the tiles, "
                f"and UB holds {memory.capacity}; give smaller shapes, or pass --no-entry"
            )
            return Diagnostic("error", "memory-capacity", message, crowded[0].location, (), ())
    return None


def add_entry(function: ir.OpView, facts: Facts) -> None:
    """Turn each UB tile parameter into a pointer to its image in GM, which is copied in first and back last.

    A tile that is only written is copied in too, so that what the kernel leaves alone comes back as it was.
    """
    tiles = {tile.parameter: tile for memory in _ub(facts) for tile in memory.tiles if tile.parameter is not None}
    if not tiles:
        return
    body = function.regions[0].blocks[0]
    first, last = body.operations[0], body.operations[len(body.operations) - 1]
    pipes = [pipe for pipe in _UB_PIPES if facts.pipes.get(pipe)]
    with function.context, function.location:
        taken = set(_flags_of(function))
        with ir.InsertionPoint(first):
            images = [
                _Image(argument, _move_to_gm(argument, tile), tile)
                for argument, fact in zip(body.arguments, facts.arguments, strict=True)
                if fact.role == "pointer" and (tile := tiles.get(fact.parameter))
            ]
            _copy_in(images, pipes, taken)
        with ir.InsertionPoint(last):
            if written := [image for image in images if image.tile.written]:
                _copy_out(written, pipes, taken)
            _OPS.BarrierOp(_pipe("ALL"))
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(list(body.arguments.types), []))


def _copy_in(images: list[_Image], pipes: list[str], taken: _Flags) -> None:
    # A plain copy still runs in the loops that were last set.
    _OPS.SetLoopSizeOutToUbOp(_i64(1), _i64(1))
    for image in images:
        for source, target, bursts in _pieces(image.in_gm, image.in_ub, image.tile.size):
            _OPS.MteGmUbOp(source, target, _i64(0), *bursts, [], [], [])
    for pipe in pipes:
        _order("MTE2", pipe, taken)


def _copy_out(images: list[_Image], pipes: list[str], taken: _Flags) -> None:
    for pipe in pipes:
        _order(pipe, "MTE3", taken)
    _OPS.SetLoopSizeUbToOutOp(_i64(1), _i64(1))
    for image in images:
        for source, target, bursts in _pieces(image.in_ub, image.in_gm, image.tile.size):
            _OPS.MteUbGmOp(source, target, *bursts, [], [], [])


def _ub(facts: Facts) -> list[Memory]:
    return [memory for memory in facts.memories if memory.space == "UB"]


def _move_to_gm(argument: ir.BlockArgument[Any], tile: PlacedTile) -> _Value:
    """Give the argument's uses a pointer to the tile's planned place, and return that."""
    cast = _OPS.CastPtrOp(argument.type, _i64(tile.address))
    cast.attributes["vpto.bytes"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), tile.size)
    argument.replace_all_uses_with(cast.result)
    argument.set_type(ir.Type.parse(f"!pto.ptr<{pto.PtrType(argument.type).element_type}, gm>"))
    return cast.result


def _pieces(source: _Value, target: _Value, size: int) -> Iterator[tuple[_Value, _Value, list[_Value]]]:
    """Copies that cover `size` bytes, each with its burst length, burst count and two strides."""
    count, rest = divmod(size, _BURST_BYTES)
    if count:
        yield source, target, [_i64(number) for number in (_BURST_BYTES, count, _BURST_BYTES, _BURST_BYTES)]
    if rest:
        source, target = (_advanced(pointer, size - rest) for pointer in (source, target))
        yield source, target, [_i64(number) for number in (rest, 1, _BURST_BYTES, _BURST_BYTES)]


def _advanced(pointer: _Value, size: int) -> _Value:
    if not size:
        return pointer
    # Elements that have no MLIR width are packed into single bytes.
    element_bytes = max(getattr(pto.PtrType(pointer.type).element_type, "width", 8) // 8, 1)
    return _OPS.AddPtrOp(pointer, _constant(ir.IndexType.get(), size // element_bytes)).result


def _order(first: str, then: str, taken: _Flags) -> None:
    """Hold one pipe until another has done its work, by a flag that the kernel cannot have left raised."""
    if first == then:
        _OPS.BarrierOp(_pipe(first))
        return
    flags = ((_pipe(first), _pipe(then), ir.Attribute.parse(f"#pto.event<{event}>")) for event in _EVENTS)
    if flag := next((flag for flag in flags if tuple(map(str, flag)) not in taken), None):
        _OPS.SetFlagOp(*flag)
        _OPS.WaitFlagOp(*flag)
    else:
        _OPS.BarrierOp(_pipe("ALL"))


def _flags_of(parent: ir.OpView) -> Iterator[tuple[str, ...]]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.operations):
        if isinstance(op, pto.SetFlagOp | pto.WaitFlagOp):
            yield tuple(str(op.attributes[name]) for name in ("src_pipe", "dst_pipe", "event_id"))
        yield from _flags_of(op)


def _pipe(name: str) -> ir.Attribute:
    return ir.Attribute.parse(f"#pto.pipe<PIPE_{name}>")


def _i64(number: int) -> _Value:
    return _constant(ir.IntegerType.get_signless(64), number)


def _constant(type_: ir.Type, number: int) -> _Value:
    return ir.Operation.create(
        "arith.constant", [type_], attributes={"value": ir.IntegerAttr.get(type_, number)}
    ).result

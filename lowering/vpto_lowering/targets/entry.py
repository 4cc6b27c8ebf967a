"""Makes a lowered vector kernel launchable: the host cannot reach UB, so its tiles must travel through GM."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from vpto_native import ir
from vpto_native.dialects import pto
from vpto_native.lowered import Facts, PlacedTile

# The generated classes have no types.
_OPS: Any = pto
_Value = Any

# A burst's length has 16 bits.
_BURST_BYTES = 1 << 15
# The pipes that reach UB.
_UB_PIPES = ("S", "V", "MTE2", "MTE3")
_EVENTS = [f"EVENT_ID{number}" for number in range(8)]


def add_entry(function: ir.OpView, facts: Facts) -> None:
    """Turn each UB tile parameter into a pointer to its image in GM, which is copied in first and back last.

    A tile that is only written is copied in too, so that what the kernel leaves alone comes back as it was.
    """
    tiles = {
        tile.parameter: tile
        for memory in facts.memories
        for tile in memory.tiles
        if memory.space == "UB" and tile.parameter is not None
    }
    if not tiles:
        return
    body = function.regions[0].blocks[0]
    first, last = body.operations[0], body.operations[len(body.operations) - 1]
    pipes = [pipe for pipe in _UB_PIPES if facts.pipes.get(pipe)]
    with function.context, function.location:
        taken = set(_flags_of(function))
        written = []
        with ir.InsertionPoint(first):
            # A plain copy still runs in the loops that were last set.
            _OPS.SetLoopSizeOutToUbOp(_i64(1), _i64(1))
            for argument, fact in zip(body.arguments, facts.arguments, strict=True):
                if fact.role == "pointer" and (tile := tiles.get(fact.parameter)):
                    local = _move_to_gm(argument, tile)
                    for source, target, bursts in _pieces(argument, local, tile.size):
                        _OPS.MteGmUbOp(source, target, _i64(0), *bursts, [], [], [])
                    if tile.written:
                        written.append((local, argument, tile.size))
            for pipe in pipes:
                _order("MTE2", pipe, taken)
        with ir.InsertionPoint(last):
            if written:
                for pipe in pipes:
                    _order(pipe, "MTE3", taken)
                _OPS.SetLoopSizeUbToOutOp(_i64(1), _i64(1))
            for copy in written:
                for source, target, bursts in _pieces(*copy):
                    _OPS.MteUbGmOp(source, target, *bursts, [], [], [])
            _OPS.BarrierOp(_pipe("ALL"))
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(list(body.arguments.types), []))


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


def _order(first: str, then: str, taken: set[tuple[str, ...]]) -> None:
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

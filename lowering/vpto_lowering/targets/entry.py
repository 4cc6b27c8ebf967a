"""Makes a lowered vector kernel launchable. The host cannot access UB, so tile arguments are passed through GM."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from vpto_frontend.diagnostics import Advice
from vpto_lowering.targets.signature import nested_ops
from vpto_native import ir
from vpto_native.dialects import pto
from vpto_native.lowered import Facts, Memory, PlacedTile
from vpto_native.pipeline import Diagnostic

# The generated op classes have no type annotations.
_OPS: Any = pto
_Value = Any
_Flags = set[tuple[ir.Attribute, ...]]

# A burst's length is a 16-bit field.
_BURST_BYTES = 1 << 15
# The pipes that can access UB.
_UB_PIPES = ("S", "V", "MTE2", "MTE3")


class _StagedTile(NamedTuple):
    in_gm: _Value
    in_ub: _Value
    tile: PlacedTile


def check_capacity(facts: Facts) -> tuple[Diagnostic, Advice] | None:
    """Return an error unless all the tiles fit in UB. Lowering lets parameters alias, but an entry cannot."""
    for memory in _ub(facts):
        if excess := [tile for tile in memory.tiles if tile.address + tile.size > memory.capacity]:
            cause = (
                f"an entry needs {max(tile.address + tile.size for tile in excess)} bytes of UB for all the tiles, "
                f"and UB holds {memory.capacity}"
            )
            remedy = "give smaller shapes in a `# vpto: instance` comment"
            advice = Advice(cause, "give smaller shapes, or pass --no-entry", remedy)
            return Diagnostic("error", "memory-capacity", str(advice), excess[0].location, (), ()), advice
    return None


def add_entry(function: ir.OpView, facts: Facts) -> None:
    """Turn each UB tile parameter into a GM pointer, and copy the tile in at the start and out at the end.

    Output tiles are copied in too, so that the elements which the kernel does not write keep their values.
    """
    tiles = {tile.parameter: tile for memory in _ub(facts) for tile in memory.tiles if tile.parameter is not None}
    if not tiles:
        return
    body = function.regions[0].blocks[0]
    first, last = body.operations[0], body.operations[len(body.operations) - 1]
    pipes = [pipe for pipe in _UB_PIPES if facts.pipes.get(pipe)]
    with function.context, function.location:
        used_flags = _flags_of(function)
        with ir.InsertionPoint(first):
            staged = [
                _StagedTile(argument, _move_to_gm(argument, tile), tile)
                for argument, fact in zip(body.arguments, facts.arguments, strict=True)
                if fact.role == "pointer" and (tile := tiles.get(fact.parameter))
            ]
            _copy_in(staged, pipes, used_flags)
        with ir.InsertionPoint(last):
            if written := [each for each in staged if each.tile.written]:
                _copy_out(written, pipes, used_flags)
            _OPS.BarrierOp(_pipe("ALL"))
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(list(body.arguments.types), []))


def _copy_in(staged: list[_StagedTile], pipes: list[str], used_flags: _Flags) -> None:
    # Every copy uses the loop registers, which may hold stale values.
    _OPS.SetLoopSizeOutToUbOp(_i64(1), _i64(1))
    for each in staged:
        for source, target, bursts in _split_copy(each.in_gm, each.in_ub, each.tile.size):
            _OPS.MteGmUbOp(source, target, _i64(0), *bursts, [], [], [])
    for pipe in pipes:
        _synchronise("MTE2", pipe, used_flags)


def _copy_out(staged: list[_StagedTile], pipes: list[str], used_flags: _Flags) -> None:
    for pipe in pipes:
        _synchronise(pipe, "MTE3", used_flags)
    _OPS.SetLoopSizeUbToOutOp(_i64(1), _i64(1))
    for each in staged:
        for source, target, bursts in _split_copy(each.in_ub, each.in_gm, each.tile.size):
            _OPS.MteUbGmOp(source, target, *bursts, [], [], [])


def _ub(facts: Facts) -> list[Memory]:
    return [memory for memory in facts.memories if memory.space == "UB"]


def _move_to_gm(argument: ir.BlockArgument[Any], tile: PlacedTile) -> _Value:
    """Retype the argument as a GM pointer. Replace its uses with the tile's planned UB address, and return that."""
    in_ub = _OPS.CastPtrOp(argument.type, _i64(tile.address))
    in_ub.attributes["vpto.bytes"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), tile.size)
    argument.replace_all_uses_with(in_ub.result)
    argument.set_type(pto.PtrType.get(pto.PtrType(argument.type).element_type, pto.AddressSpace.GM))
    return in_ub.result


def _split_copy(source: _Value, target: _Value, size: int) -> Iterator[tuple[_Value, _Value, list[_Value]]]:
    """Yield the copies that cover `size` bytes: source, target, and burst length, burst count and both strides."""
    count, rest = divmod(size, _BURST_BYTES)
    if count:
        yield source, target, [_i64(number) for number in (_BURST_BYTES, count, _BURST_BYTES, _BURST_BYTES)]
    if rest:
        source, target = (_offset_pointer(pointer, size - rest) for pointer in (source, target))
        yield source, target, [_i64(number) for number in (rest, 1, _BURST_BYTES, _BURST_BYTES)]


def _offset_pointer(pointer: _Value, size: int) -> _Value:
    if not size:
        return pointer
    # The dialect's own element types have no `width`, and all take one byte.
    element_bytes = max(getattr(pto.PtrType(pointer.type).element_type, "width", 8) // 8, 1)
    return _OPS.AddPtrOp(pointer, _constant(ir.IndexType.get(), size // element_bytes)).result


def _synchronise(first: str, then: str, used_flags: _Flags) -> None:
    """Make pipe `then` wait for pipe `first`, with a flag that the kernel does not use, or else a barrier."""
    if first == then:
        _OPS.BarrierOp(_pipe(first))
        return
    flags = ((_pipe(first), _pipe(then), _enum("PTO_EventAttr", event)) for event in pto.Event)
    if flag := next((flag for flag in flags if flag not in used_flags), None):
        _OPS.SetFlagOp(*flag)
        _OPS.WaitFlagOp(*flag)
    else:
        _OPS.BarrierOp(_pipe("ALL"))


def _flags_of(function: ir.OpView) -> _Flags:
    flag_ops = (op for op in nested_ops(function) if isinstance(op, pto.SetFlagOp | pto.WaitFlagOp))
    return {(op.src_pipe, op.dst_pipe, op.event_id) for op in flag_ops}


def _pipe(name: str) -> ir.Attribute:
    return _enum("PTO_PipeAttr", pto.Pipe[name])


def _enum(attribute: str, case: int) -> ir.Attribute:
    return cast("ir.Attribute", ir.AttrBuilder.get(attribute)(case, context=ir.Context.current))


def _i64(number: int) -> _Value:
    return _constant(ir.IntegerType.get_signless(64), number)


def _constant(type_: ir.Type, number: int) -> _Value:
    value = ir.IntegerAttr.get(type_, number)
    return ir.Operation.create("arith.constant", [type_], attributes={"value": value}).result

"""Pointer arithmetic, and scalar loads and stores."""

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import BYTES
from vpto_lowering.simulator.memory import Pointer, SimBuffer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, simulates
from vpto_lowering.simulator.registers import Vector
from vpto_lowering.simulator.scalars import bytes_of, scalar_of, wrapping


@simulates("addptr")
def _advance(op: SimOp, _: OpContext) -> Action:
    size = op.result_types[0].size
    return lambda pointer, count: Pointer(pointer.buffer, pointer.offset + count * size)


@simulates("castptr", "ptrtoint", "inttoptr")
def _cast(op: SimOp, ctx: OpContext) -> Action:
    (source,), (result,) = op.operand_types, op.result_types
    tile_bytes = op.attributes.get("vpto.bytes")

    def from_address(address: int) -> Pointer:
        pointer = ctx.core.pointer_to(result.space, address)
        _, memory, start, stop = pointer.buffer
        if tile_bytes is None or not start <= pointer.offset < stop:
            return pointer
        tile = SimBuffer("a local tile", memory, pointer.offset, min(pointer.offset + tile_bytes, stop))
        return Pointer(tile, pointer.offset)

    if source.kind != "pointer":
        return from_address
    if result.kind == "pointer":
        return lambda pointer: pointer
    wrap = wrapping(result)
    return lambda pointer: wrap(pointer.address)


@simulates("load_scalar", "load", "ld_dev")
def _load(op: SimOp, ctx: OpContext) -> Action:
    (type_,) = op.result_types
    size = type_.size

    def action(pointer: Pointer, index: int) -> Any:
        ctx.require_aligned(pointer, 0, size)
        loaded = ctx.read(pointer, index * size, size, strict=True)
        # A scalar may control branches and addresses, and is never loaded incidentally, so loading it is a use.
        if loaded.origins is not None:
            ctx.core.diagnostics.report_deferred(int(loaded.origins.max()), "and the value is used as a scalar")
        return scalar_of(loaded.data.view(type_.dtype)[0], type_)

    return action


@simulates("store_scalar", "store", "st_dev")
def _store(op: SimOp, ctx: OpContext) -> Action:
    value_first = op.mnemonic == "st_dev"
    type_ = op.operand_types[0 if value_first else 2]
    size = type_.size

    def action(pointer: Pointer, index: int, value: Any) -> None:
        ctx.require_aligned(pointer, 0, size)
        ctx.write(pointer, index * size, Vector(np.frombuffer(bytes_of(value, type_), BYTES)))

    return (lambda value, pointer, index: action(pointer, index, value)) if value_first else action

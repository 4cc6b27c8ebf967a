"""Pointers, the scalar pipe's accesses, and the core's identity and control register."""

from __future__ import annotations

from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import BYTES
from vpto_lowering.simulator.memory import Buffer, Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector
from vpto_lowering.simulator.scalars import bytes_of, scalar_of, wrapping

_IDENTITIES = {
    "get_block_idx": "block",
    "get_block_num": "blocks",
    "get_subblock_idx": "subblock",
    "get_subblock_num": "subblocks",
}


@simulates("addptr")
def _advance(op: Op, _: Port) -> Action:
    size = op.result_types[0].size
    return lambda pointer, count: Pointer(pointer.buffer, pointer.offset + count * size)


@simulates("castptr")
def _cast(op: Op, port: Port) -> Action:
    (source,), (result,) = op.operand_types, op.result_types
    tile_bytes = op.attributes.get("vpto.bytes")

    def from_address(address: int) -> Pointer:
        pointer = port.core.pointer_to(result.space, address)
        _, memory, start, stop = pointer.buffer
        if tile_bytes is None or not start <= pointer.offset < stop:
            return pointer
        tile = Buffer("a local tile", memory, pointer.offset, min(pointer.offset + tile_bytes, stop))
        return Pointer(tile, pointer.offset)

    if source.kind != "pointer":
        return from_address
    if result.kind == "pointer":
        return lambda pointer: pointer
    wrap = wrapping(result)
    return lambda pointer: wrap(pointer.address)


@simulates("load_scalar", pipe="S")
def _load(op: Op, port: Port) -> Action:
    (type_,) = op.result_types
    size = type_.size

    def action(pointer: Pointer, index: int) -> Any:
        port.require_aligned(pointer, 0, size)
        found = port.read(pointer, index * size, size, strict=True)
        # A scalar may steer anything, and is never loaded by the way as a lane is. So it counts as used.
        if found.origins is not None:
            port.core.findings.report_origin(int(found.origins.max()), "and the value is used as a scalar")
        return scalar_of(found.data.view(type_.dtype)[0], type_)

    return action


@simulates("store_scalar", pipe="S")
def _store(op: Op, port: Port) -> Action:
    type_ = op.operand_types[2]
    size = type_.size

    def action(pointer: Pointer, index: int, value: Any) -> None:
        port.require_aligned(pointer, 0, size)
        port.write(pointer, index * size, Vector(np.frombuffer(bytes_of(value, type_), BYTES)))

    return action


@simulates(*_IDENTITIES)
def _identity(op: Op, port: Port) -> Action:
    return lambda: getattr(port.core.place, _IDENTITIES[op.mnemonic])


@simulates("get_ctrl")
def _get_control(_: Op, port: Port) -> Action:
    return lambda: port.core.settings.control


@simulates("set_ctrl")
def _set_control(_: Op, port: Port) -> Action:
    def action(control: int) -> None:
        port.core.settings = port.core.settings._replace(control=control)

    return action


@simulates("sbitset0", "sbitset1")
def _change_bit(op: Op, _: Port) -> Action:
    wrap = wrapping(op.result_types[0])
    if op.mnemonic == "sbitset1":
        return lambda word, bit: wrap(word | 1 << bit % 64)
    return lambda word, bit: wrap(word & ~(1 << bit % 64))

"""Unaligned loads and stores. A stream of stores holds back its last part of a block until it is flushed."""

from __future__ import annotations

from typing import NamedTuple

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.findings import Fault
from vpto_lowering.simulator.formats import BYTES
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, concatenate, packed_bits


class _Held(NamedTuple):
    """The bytes that are not written yet, and where they belong."""

    start: Pointer
    tail: Vector

    def ends_at(self, pointer: Pointer) -> bool:
        return self.start.address + len(self.tail.data) == pointer.address


def _block_of(pointer: Pointer) -> int:
    return pointer.address // BLOCK


@simulates("vldas")
def _prime(_op: Op, _: Port) -> Action:
    # The state of a stream of loads is the block that it has read ahead.
    return _block_of


@simulates("vldus")
def _load(op: Op, port: Port) -> Action:
    dtype = op.result_types[0].dtype

    def action(pointer: Pointer, primed: int) -> tuple[Vector, int]:
        port.require_aligned(pointer, 0, dtype.itemsize)
        if pointer.offset % BLOCK and primed != _block_of(pointer):
            port.report("open-result", "`vldus` does not go on from where its stream was primed or left off", "warning")
        return port.read(pointer, 0, VREG_BYTES).viewed(dtype), _block_of(pointer.plus(VREG_BYTES))

    return action


@simulates("init_align")
def _start(_op: Op, _: Port) -> Action:
    return lambda: None


def _flush(port: Port, held: _Held | None, end: Pointer) -> None:
    if held is not None:
        if not held.ends_at(end):
            port.report("open-result", f"`{port.op.mnemonic}` is not at the place where its stream left off", "warning")
        port.write(held.start, 0, held.tail)


def _append(port: Port, held: _Held | None, pointer: Pointer, value: Vector, size: int) -> _Held | None:
    data = value.viewed(BYTES).moved(lambda lanes: lanes[:size])
    if held is not None and held.ends_at(pointer):
        pointer, data = held.start, concatenate(held.tail, data)
    else:
        _flush(port, held, pointer)
    whole = max(len(data.data) - (pointer.offset + len(data.data)) % BLOCK, 0)
    port.write(pointer, 0, data.moved(lambda lanes: lanes[:whole]))
    return _Held(pointer.plus(whole), data.moved(lambda lanes: lanes[whole:])) if whole < len(data.data) else None


@simulates("vstus")
def _store_count(op: Op, port: Port) -> Action:
    size = op.operand_types[3].size

    def action(held: _Held | None, count: int, value: Vector, pointer: Pointer) -> _Held | None:
        if not 0 <= count * size <= VREG_BYTES:
            raise Fault("invalid-operand", f"`vstus` stores 0 to {VREG_BYTES // size} elements, and is given {count}")
        return _append(port, held, pointer, value, count * size)

    return action


@simulates("vstur")
def _store_squeezed(op: Op, port: Port) -> Action:
    core = port.core

    def action(held: _Held | None, value: Vector, base: Pointer) -> _Held | None:
        pointer = base.plus(core.stream_offset)
        if op.attributes["mode"] == "POST_UPDATE":
            core.stream_offset += core.squeezed_bytes
        return _append(port, held, pointer, value, core.squeezed_bytes)

    return action


@simulates("pstu")
def _store_mask(op: Op, port: Port) -> Action:
    lanes = op.operand_types[1].lanes

    def action(held: _Held | None, mask: Mask, pointer: Pointer) -> tuple[_Held | None, Pointer]:
        return _append(port, held, pointer, packed_bits(mask.lanes(lanes)), lanes // 8), pointer.plus(lanes // 8)

    return action


@simulates("vstas")
def _flush_at_offset(op: Op, port: Port) -> Action:
    size = op.operand_types[1].size
    return lambda held, pointer, index: _flush(port, held, pointer.plus(index * size))


@simulates("vstar")
def _flush_at_register(_: Op, port: Port) -> Action:
    return lambda held, pointer: _flush(port, held, pointer.plus(port.core.stream_offset))


@simulates("sprclr")
def _clear(_: Op, port: Port) -> Action:
    def action() -> None:
        port.core.stream_offset = 0

    return action

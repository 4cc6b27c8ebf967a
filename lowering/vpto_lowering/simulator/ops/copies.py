"""Copies of bursts between memories, and the registers that they read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.core import Loop
from vpto_lowering.simulator.findings import Fault
from vpto_lowering.simulator.memory import BLOCK, Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector, joined
from vpto_lowering.simulator.scalars import bytes_of


class _Padding(NamedTuple):
    value: bytes
    # In bytes.
    left: int
    right: int


def copy(
    port: Port,
    source: Pointer,
    destination: Pointer,
    length: int,
    loops: Sequence[Loop],
    padding: _Padding | None = None,
) -> None:
    """Copy `length` bytes at each trip of `loops`, of which the first is innermost and counts the bursts."""
    outermost_first = loops[::-1]
    from_axes = [(loop.trips, loop.source_stride) for loop in outermost_first]
    to_axes = [(loop.trips, loop.destination_stride) for loop in outermost_first]
    data = port.gather(source, port.grid(*from_axes, (length, 1)), strict=True)
    if not data.data.size:
        return
    if padding is not None:
        data = _padded(port, data, padding, loops[0])
        _pad_gaps(port, destination, to_axes, data.data.shape[-1], padding)
    written = data.data.shape[-1]
    _require_aligned_bursts(port, source, from_axes, length)
    _require_aligned_bursts(port, destination, to_axes, written)
    port.scatter(destination, port.grid(*to_axes, (written, 1)), data)


def _require_aligned_bursts(port: Port, start: Pointer, axes: list[tuple[int, int]], length: int) -> None:
    if start.buffer.memory.space == "GM":
        return
    port.require_aligned(start)
    *outer, (_, burst_stride) = axes
    # Bursts that follow one another with no gap need not each be aligned.
    for trips, stride in outer if burst_stride == length else axes:
        if trips > 1:
            port.require_aligned(start, stride)


def _padded(port: Port, rows: Vector, padding: _Padding, bursts: Loop) -> Vector:
    if min(padding.left, padding.right) < 0:
        raise Fault("invalid-operand", f"`{port.op.mnemonic}` is given a negative count of padding")
    *outer, length = rows.data.shape
    width = padding.left + length + padding.right
    if bursts.destination_stride != width:
        width += -width % BLOCK
    shape = port.grid(*((count, 0) for count in (*outer, width))).shape
    pattern = np.frombuffer(padding.value, np.uint8)

    def surround(row: Any, filler: Any) -> Any:
        result = np.broadcast_to(filler, shape).copy()
        result[..., padding.left : padding.left + length] = row
        return result

    return joined(surround, rows, Vector(np.resize(pattern, width)))


def _pad_gaps(port: Port, destination: Pointer, axes: list[tuple[int, int]], width: int, padding: _Padding) -> None:
    """The manual says both that padding ends with a burst's last block, and that it goes on to the next burst."""
    gap = axes[-1][1] - width
    if gap > 0:
        offsets = port.grid(*axes, (gap, 1)) + width
        filler = np.broadcast_to(np.resize(np.frombuffer(padding.value, np.uint8), gap), offsets.shape)
        inside = offsets < destination.buffer.stop - destination.offset
        reason = "may or may not pad past the block in which a burst ends"
        port.scatter(destination, offsets[inside], port.leave_open(Vector(filler[inside]), inside[inside], reason))


def _loops(groups: Sequence[Sequence[int]]) -> list[Loop]:
    """From the operands of `nburst(...)`, and those of any number of `loop(...)`."""
    (count,), (source_stride,), (destination_stride,), *outer = groups
    return [Loop(count, source_stride, destination_stride), *map(Loop, *outer)]


def gapped(count: int, length: int, source_gap: int, destination_gap: int, unit: int = BLOCK) -> tuple[int, list[Loop]]:
    """The length and loop of a copy that counts in units, and states the gaps between its bursts."""
    return length * unit, [Loop(count, (length + source_gap) * unit, (length + destination_gap) * unit)]


@simulates("mte_gm_ub", pipe="MTE2", queued=True)
def _grouped_load(op: Op, port: Port) -> Action:
    size = op.operand_types[1].size

    def action(*groups: Any) -> None:
        (source,), (destination,), _, (length,), *loops, value, left, right = groups
        padding = None
        if value:
            pattern = bytes_of(value[0], op.operand_types[-1 - len(left + right)])
            padding = _Padding(pattern, size * sum(left), size * sum(right))
            port.core.settings = port.core.settings._replace(padding=pattern)
        copy(port, source, destination, length, _loops(loops), padding)

    return action


@simulates("mte_ub_gm", pipe="MTE3", queued=True)
@simulates("mte_gm_l1", pipe="MTE2", queued=True)
def _grouped(_: Op, port: Port) -> Action:
    return lambda source, destination, length, *loops: copy(port, source[0], destination[0], length[0], _loops(loops))


@simulates("mte_l1_ub", pipe="MTE1", queued=True)
def _grouped_blocks(_: Op, port: Port) -> Action:
    # The manual says bytes and strides, but the bursts are those of `copy_cbuf_to_ubuf`.
    def action(*groups: Any) -> None:
        (source,), (destination,), (blocks,), *loops = groups
        (count, *gaps), *outer = _loops(loops)
        length, bursts = gapped(count, blocks, *gaps)
        copy(port, source, destination, length, bursts + outer)

    return action


@simulates("mte_ub_ub", "copy_ubuf_to_ubuf", pipe="V", queued=True)
@simulates("mte_ub_l1", "copy_ubuf_to_cbuf", pipe="MTE3", queued=True)
@simulates("copy_cbuf_to_ubuf", pipe="MTE1", queued=True)
def _blocks(_: Op, port: Port) -> Action:
    return lambda source, destination, *counts: copy(port, source, destination, *gapped(*counts[-4:]))


@simulates("copy_gm_to_cbuf", pipe="MTE2", queued=True)
def _bursts(_: Op, port: Port) -> Action:
    return lambda source, destination, count, length, *strides: copy(
        port, source, destination, length, [Loop(count, *strides)]
    )


@simulates("copy_gm_to_ubuf", pipe="MTE2", queued=True)
def _load(op: Op, port: Port) -> Action:
    size = op.operand_types[1].size

    def action(source: Pointer, destination: Pointer, *counts: int) -> None:
        _, count, length, left, right, pads, _, gm_stride, ub_stride = counts
        settings = port.core.settings
        padding = _Padding(settings.padding, left * size, right * size) if pads or left or right else None
        copy(port, source, destination, length, [Loop(count, gm_stride, ub_stride), *settings.loops_in], padding)

    return action


@simulates("copy_ubuf_to_gm", pipe="MTE3", queued=True)
def _store(_: Op, port: Port) -> Action:
    def action(source: Pointer, destination: Pointer, *counts: int) -> None:
        _, count, length, _, gm_stride, ub_stride = counts
        copy(port, source, destination, length, [Loop(count, ub_stride, gm_stride), *port.core.settings.loops_out])

    return action


@simulates(*(f"set_loop{what}_{way}" for what in ("_size", "1_stride", "2_stride") for way in ("outtoub", "ubtoout")))
def _set_loops(op: Op, port: Port) -> Action:
    core, inward = port.core, op.name.endswith("outtoub")

    def action(first: int, second: int) -> None:
        inner, outer = core.settings.loops_in if inward else core.settings.loops_out
        if "size" in op.name:
            inner, outer = inner._replace(trips=first), outer._replace(trips=second)
        elif "loop1" in op.name:
            inner = Loop(inner.trips, first, second)
        else:
            outer = Loop(outer.trips, first, second)
        loops = inner, outer
        core.settings = core.settings._replace(loops_in=loops) if inward else core.settings._replace(loops_out=loops)

    return action


@simulates("set_mov_pad_val")
def _set_padding(op: Op, port: Port) -> Action:
    def action(value: Any) -> None:
        port.core.settings = port.core.settings._replace(padding=bytes_of(value, op.operand_types[0]))

    return action

"""The vector unit's aligned loads and stores, of vectors and masks."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.findings import not_simulated
from vpto_lowering.simulator.formats import BYTES, UNSIGNED, Array
from vpto_lowering.simulator.memory import BLOCK, VECTOR_BLOCKS, Pointer
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Mask, Vector, active_lanes, even_and_odd, interleave, merge, packed_bits


class _Load(NamedTuple):
    """A distribution: how many bytes it reads, and how it spreads their elements, which are rows, over the vector."""

    footprint: int
    element_size: int = 1
    spread: Callable[[Array], Array] | None = None


def _repeated(times: int) -> Callable[[Array], Array]:
    return lambda elements: elements.repeat(times, axis=0)


def _widened(times: int) -> Callable[[Array], Array]:
    return lambda elements: np.concatenate([elements, *[np.zeros_like(elements)] * (times - 1)], axis=1)


_SIZES = {"B8": 1, "B16": 2, "B32": 4, "B64": 8}
_LOADS = {
    "NORM": _Load(VREG_BYTES),
    "BRC_BLK": _Load(BLOCK, BLOCK, _repeated(VECTOR_BLOCKS)),
    "UNPK4": _Load(VREG_BYTES // 4, 1, _widened(4)),
    **{
        f"{family}_{width}": load
        for width, size in _SIZES.items()
        for family, load in {
            "BRC": _Load(size, size, _repeated(VREG_BYTES // size)),
            "US": _Load(VREG_BYTES // 2, size, _repeated(2)),
            "DS": _Load(VREG_BYTES * 2, size, lambda elements: elements[::2]),
            "UNPK": _Load(VREG_BYTES // 2, size, _widened(2)),
            "E2B": _Load(VECTOR_BLOCKS * size, size, _repeated(BLOCK // size)),
        }.items()
    },
}
# By how much a store narrows each lane.
_PACKINGS = {"NORM": 1, "1PT": 1, "PK": 2, "PK4": 4}


def _distribution(op: Op, default_size: int) -> tuple[str, int]:
    """Its family, and the size of its elements."""
    family, _, width = op.attributes.get("dist", "NORM").partition("_")
    return family, _SIZES.get(width, default_size)


@simulates("vlds")
def _load(op: Op, port: Port) -> Action:
    distribution = op.attributes.get("dist", "NORM")
    if distribution not in _LOADS:
        raise not_simulated(f"`{op.name}` with `{distribution}`, whose layout the manual leaves open,")
    footprint, element_size, spread = _LOADS[distribution]
    size, dtype, alignment = op.operand_types[0].size, op.result_types[0].dtype, min(footprint, BLOCK)

    def load(pointer: Pointer, index: int, mask_of_uses: Mask | None = None) -> Vector:
        port.require_aligned(pointer, index * size, alignment)
        used = footprint * mask_of_uses.reach() // VREG_BYTES if mask_of_uses and footprint > BLOCK else footprint
        found = port.read(pointer, index * size, footprint, used=used)
        if spread is not None:
            found = found.moved(lambda data: spread(data.reshape(-1, element_size)).flatten())
        return found.viewed(dtype)

    if len(op.results) == 1:
        return load
    return lambda pointer, index, *mask: (load(pointer, 0, *mask), pointer.plus(index * size))


@simulates("vsts")
def _store(op: Op, port: Port) -> Action:
    family, lane_size = _distribution(op, op.operand_types[0].size)
    if family not in _PACKINGS:
        raise not_simulated(f"`{op.name}` with `{op.attributes['dist']}`, which the hardware lacks,")
    size, lanes, kept = op.operand_types[1].size, VREG_BYTES // lane_size, lane_size // _PACKINGS[family]

    def store_first(value: Vector, pointer: Pointer, index: int, _ignored: Mask) -> None:
        port.require_aligned(pointer, index * size, lane_size)
        port.write(pointer, index * size, value.viewed(BYTES).moved(lambda data: data[:lane_size]))

    def store(value: Vector, pointer: Pointer, index: int, mask: Mask) -> None:
        stored, leading = value.viewed(BYTES), mask.leading(lanes)
        if leading == 0:
            return
        if kept < lane_size:
            stored = stored.moved(lambda data: data.reshape(lanes, -1)[:, :kept].ravel())
        if leading is None:
            # A lane that may or may not be stored spoils its place either way.
            bits = mask.lanes(lanes).moved(lambda data: data.repeat(kept))
            chosen = np.flatnonzero(bits.data if bits.origins is None else bits.data | (bits.origins > 0))
            stored = Vector(stored.data, merge([stored.origins, bits.origins])).moved(lambda data: data[chosen])
            port.scatter(pointer.plus(index * size), chosen, stored)
        elif leading == lanes:
            port.write(pointer, index * size, stored)
        else:
            port.write(pointer, index * size, stored.moved(lambda data: data[: leading * kept]))
        port.require_aligned(pointer, index * size)

    action = store_first if family == "1PT" else store

    def store_and_advance(value: Vector, pointer: Pointer, index: int, mask: Mask) -> Pointer:
        action(value, pointer, 0, mask)
        return pointer.plus(index * size)

    return store_and_advance if op.results else action


@simulates("vldsx2")
def _load_pair(op: Op, port: Port) -> Action:
    _, element_size = _distribution(op, BLOCK)
    size, dtype = op.operand_types[0].size, op.result_types[0].dtype

    def action(pointer: Pointer, index: int) -> list[Vector]:
        port.require_aligned(pointer, index * size)
        both = port.read(pointer, index * size, 2 * VREG_BYTES).moved(lambda data: data.reshape(-1, element_size))
        return [half.moved(np.ravel).viewed(dtype) for half in even_and_odd(both)]

    return action


@simulates("vstsx2")
def _store_pair(op: Op, port: Port) -> Action:
    elements, size = UNSIGNED[_distribution(op, 1)[1]], op.operand_types[2].size

    def action(low: Vector, high: Vector, pointer: Pointer, index: int, _ignored: Mask) -> None:
        port.require_aligned(pointer, index * size)
        port.write(pointer, index * size, interleave(low.viewed(elements), high.viewed(elements)).viewed(BYTES))

    return action


def _mask_footprint(op: Op) -> int:
    return {"NORM": BLOCK, "US": BLOCK // 2, "PK": BLOCK // 2, "DS": BLOCK * 2}[op.attributes["dist"]]


def _mask_offset(op: Op, port: Port, pointer: Pointer, offset: int) -> int:
    """In bytes. An immediate offset counts in units of the alignment."""
    alignment = min(_mask_footprint(op), BLOCK)
    offset *= alignment if op.name.endswith("i") else 1
    port.require_aligned(pointer, offset, alignment)
    return offset


@simulates("plds", "pldi")
def _load_mask(op: Op, port: Port) -> Action:
    footprint = _mask_footprint(op)
    chosen = np.arange(VREG_BYTES) * footprint // BLOCK

    def action(pointer: Pointer, offset: int) -> Mask:
        found = port.read(pointer, _mask_offset(op, port, pointer, offset), footprint)
        origins = None if found.origins is None else found.origins[chosen // 8]
        return Mask(np.unpackbits(found.data, bitorder="little").view(np.bool_)[chosen], origins)

    return action


@simulates("psts", "psti")
def _store_mask(op: Op, port: Port) -> Action:
    count = 8 * _mask_footprint(op)
    return lambda mask, pointer, offset: port.write(
        pointer, _mask_offset(op, port, pointer, offset), packed_bits(mask.lanes(count))
    )


def _load_pieces(port: Port, pointer: Pointer, starts: Vector, active: Vector) -> Vector:
    """The bytes of a vector whose equal pieces each come from their own offset. Inactive ones are zero."""
    size = VREG_BYTES // len(starts.data)
    found = port.gather(pointer, starts.data[active.data, None] + np.arange(size))
    data, origins = np.zeros((len(starts.data), size), np.uint8), np.zeros((len(starts.data), size), np.uint16)
    data[active.data] = found.data
    origins[active.data] = np.maximum(found.every_origin(), starts.every_origin()[active.data, None])
    origins = np.maximum(origins, active.every_origin()[:, None])
    return Vector(data.ravel(), origins.ravel() if origins.any() else None)


def _strided_blocks(port: Port, pointer: Pointer, stride: int, first: int, mask: Mask) -> tuple[Vector, Vector]:
    """Where each block is, and whether it takes part, which it does if any of its lanes is active."""
    port.require_aligned(pointer)
    starts = ((first & 0xFFFF) + np.arange(VECTOR_BLOCKS) * (stride & 0xFFFF)) * BLOCK
    return Vector(starts), mask.moved(lambda bits: bits.reshape(VECTOR_BLOCKS, BLOCK).max(1))


@simulates("vsldb")
def _load_blocks(op: Op, port: Port) -> Action:
    dtype = op.result_types[0].dtype
    return lambda pointer, *rest: _load_pieces(port, pointer, *_strided_blocks(port, pointer, *rest)).viewed(dtype)


@simulates("vsstb")
def _store_blocks(op: Op, port: Port) -> Action:
    def action(value: Vector, pointer: Pointer, stride: int, repeat: int, mask: Mask) -> Pointer | None:
        starts, active = _strided_blocks(port, pointer, stride, 0 if op.results else repeat, mask)
        blocks = value.viewed(BYTES).moved(lambda data: data.reshape(VECTOR_BLOCKS, BLOCK)[active.data])
        port.scatter(pointer, starts.data[active.data, None] + np.arange(BLOCK), blocks)
        return pointer.plus((repeat & 0xFFFF) * BLOCK) if op.results else None

    return action


def _byte_offsets(indices: Vector, size: int) -> Vector:
    return Vector(indices.data.view(UNSIGNED[indices.data.itemsize]).astype(np.int64) * size, indices.origins)


@simulates("vgather2", "vgather2_bc")
def _gather(op: Op, port: Port) -> Action:
    (result,) = op.result_types
    dtype, lanes = result.dtype, result.lanes

    def action(pointer: Pointer, indices: Vector, mask: Mask) -> Vector:
        port.require_aligned(pointer, 0, dtype.itemsize)
        return _load_pieces(port, pointer, _byte_offsets(indices, dtype.itemsize), mask.lanes(lanes)).viewed(dtype)

    return action


@simulates("vgatherb")
def _gather_blocks(op: Op, port: Port) -> Action:
    dtype = op.result_types[0].dtype

    def action(pointer: Pointer, offsets: Vector, mask: Mask) -> Vector:
        starts = _byte_offsets(offsets, 1).moved(lambda lanes: lanes[:VECTOR_BLOCKS])
        active = mask.lanes(len(offsets.data)).moved(lambda lanes: lanes[:VECTOR_BLOCKS])
        for start in (0, *starts.data[active.data].tolist()):
            port.require_aligned(pointer, start)
        return _load_pieces(port, pointer, starts, active).viewed(dtype)

    return action


@simulates("vscatter")
def _scatter(op: Op, port: Port) -> Action:
    size, lanes = op.operand_types[0].size, op.operand_types[0].lanes

    def action(value: Vector, pointer: Pointer, indices: Vector, mask: Mask) -> None:
        port.require_aligned(pointer, 0, size)
        active = mask.lanes(lanes).data
        starts = _byte_offsets(indices, size).data[active]
        placed = Vector(value.data, merge([value.origins, indices.origins]))
        kept = active_lanes(placed, mask).moved(lambda data: data[active])
        same_place, bits = starts[:, None] == starts, kept.data.view(UNSIGNED[size])
        contested = (same_place & (bits[:, None] != bits)).any(1)
        stored = port.leave_open(kept, contested, "stores lanes that differ in one place, where any may win")
        port.scatter(pointer, (starts[:, None] + np.arange(size)).ravel(), stored.viewed(BYTES))

    return action

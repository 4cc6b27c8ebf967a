"""Aligned loads and gathers of vectors and masks, and the addressing that stores share with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.memory import BLOCK, VECTOR_BLOCKS, Pointer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Mask, Vector, deinterleave


class _Load(NamedTuple):
    """A load distribution: the bytes that it reads, and how it expands their elements (one per row) to a vector."""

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


def distribution_of(op: SimOp, default_size: int) -> tuple[str, int]:
    """Return the family of the op's distribution, such as `PK`, and its element size in bytes."""
    family, _, width = op.attributes.get("dist", "NORM").partition("_")
    return family, _SIZES.get(width, default_size)


def updates_base(op: SimOp) -> bool:
    """Whether the op accesses its pointer as it is, and then returns it advanced by the offset."""
    return bool(op.results) and op.result_types[-1].kind == "pointer"


@simulates("vlds")
def _load(op: SimOp, ctx: OpContext) -> Action:
    distribution = op.attributes.get("dist", "NORM")
    if distribution not in _LOADS:
        raise not_simulated(f"`{op.name}` with `{distribution}`, whose layout the manual does not specify,")
    footprint, element_size, spread = _LOADS[distribution]
    # The offset counts lanes, whatever the pointer's type.
    size, dtype, alignment = op.result_types[0].size, op.result_types[0].dtype, min(footprint, BLOCK)

    def load(pointer: Pointer, index: int, use_mask: Mask | None = None) -> Vector:
        ctx.require_aligned(pointer, index * size, alignment)
        used = footprint * use_mask.active_bytes() // VREG_BYTES if use_mask and footprint > BLOCK else footprint
        loaded = ctx.read(pointer, index * size, footprint, used=used)
        if spread is not None:
            loaded = loaded.rearrange(lambda data: spread(data.reshape(-1, element_size)).flatten())
        return loaded.bitcast(dtype)

    if not updates_base(op):
        return load
    return lambda pointer, index, *mask: (load(pointer, 0, *mask), pointer.plus(index * size))


@simulates("vldsx2")
def _load_pair(op: SimOp, ctx: OpContext) -> Action:
    _, element_size = distribution_of(op, BLOCK)
    size, dtype = op.result_types[0].size, op.result_types[0].dtype

    def load(pointer: Pointer, index: int) -> list[Vector]:
        ctx.require_aligned(pointer, index * size)
        both = ctx.read(pointer, index * size, 2 * VREG_BYTES).rearrange(lambda data: data.reshape(-1, element_size))
        return [half.rearrange(np.ravel).bitcast(dtype) for half in deinterleave(both)]

    if not updates_base(op):
        return load
    return lambda pointer, index: (*load(pointer, 0), pointer.plus(index * size))


def mask_footprint(op: SimOp) -> int:
    return {"NORM": BLOCK, "US": BLOCK // 2, "PK": BLOCK // 2, "DS": BLOCK * 2}[op.attributes["dist"]]


def mask_address(op: SimOp, ctx: OpContext, pointer: Pointer, offset: int) -> tuple[Pointer, Pointer]:
    """Return the address of the access, and `pointer` plus the offset. An immediate counts units of the alignment."""
    alignment = min(mask_footprint(op), BLOCK)
    advanced = pointer.plus(offset * alignment if op.name.endswith("i") else offset)
    address = pointer if updates_base(op) else advanced
    ctx.require_aligned(address, 0, alignment)
    return address, advanced


@simulates("plds", "pldi")
def _load_mask(op: SimOp, ctx: OpContext) -> Action:
    footprint = mask_footprint(op)
    chosen = np.arange(VREG_BYTES) * footprint // BLOCK

    def action(pointer: Pointer, offset: int) -> Mask | tuple[Mask, Pointer]:
        address, advanced = mask_address(op, ctx, pointer, offset)
        loaded = ctx.read(address, 0, footprint)
        origins = None if loaded.origins is None else loaded.origins[chosen // 8]
        mask = Mask(np.unpackbits(loaded.data, bitorder="little").view(np.bool_)[chosen], origins)
        return (mask, advanced) if updates_base(op) else mask

    return action


def _load_pieces(ctx: OpContext, pointer: Pointer, starts: Vector, active: Vector, size: int = BLOCK) -> Vector:
    """Fill a vector in equal pieces, with `size` bytes from each offset. The rest, and inactive pieces, are zero."""
    shape = len(starts.data), VREG_BYTES // len(starts.data)
    loaded = ctx.gather(pointer, starts.data[active.data, None] + np.arange(size))
    data, origins = np.zeros(shape, np.uint8), np.zeros(shape, np.uint16)
    data[active.data, :size] = loaded.data
    origins[active.data, :size] = np.maximum(loaded.origins_or_zeros(), starts.origins_or_zeros()[active.data, None])
    origins = np.maximum(origins, active.origins_or_zeros()[:, None])
    return Vector(data.ravel(), origins.ravel() if origins.any() else None)


def block_offset(blocks: int) -> int:
    """Return a stride of `vsldb` or `vsstb` in bytes. The instruction reads it as unsigned."""
    return (blocks & 0xFFFF) * BLOCK


def strided_blocks(ctx: OpContext, pointer: Pointer, stride: int, first: int, mask: Mask) -> tuple[Vector, Vector]:
    """Return the offset of each block, and whether it is accessed. It is if any of its lanes is active."""
    ctx.require_aligned(pointer)
    starts = (0 if updates_base(ctx.op) else block_offset(first)) + np.arange(VECTOR_BLOCKS) * block_offset(stride)
    return Vector(starts), mask.rearrange(lambda bits: bits.reshape(VECTOR_BLOCKS, BLOCK).max(1))


@action_for("vsldb")
def _load_blocks(
    ctx: OpContext, base: Pointer, stride: int, repeat: int, mask: Mask
) -> Vector | tuple[Vector, Pointer]:
    loaded = _load_pieces(ctx, base, *strided_blocks(ctx, base, stride, repeat, mask))
    result = loaded.bitcast(ctx.op.result_types[0].dtype)
    return (result, base.plus(block_offset(repeat))) if updates_base(ctx.op) else result


def byte_offsets(indices: Vector, size: int) -> Vector:
    return Vector(indices.data.view(UNSIGNED[indices.data.itemsize]).astype(np.int64) * size, indices.origins)


@simulates("vgather2", "vgather2_bc")
def _gather(op: SimOp, ctx: OpContext) -> Action:
    source, result = op.operand_types[0], op.result_types[0]
    # A gather of bytes has 128 lanes of 16 bits, even where the IR gives its offsets and its result 8-bit types.
    widens = result.size == 1 or (source.size, result.size) == (1, 2)
    size, lane = (1, UNSIGNED[2]) if widens else (result.size, UNSIGNED[result.size])

    def action(pointer: Pointer, indices: Vector, mask: Mask) -> Vector:
        ctx.require_aligned(pointer, 0, size)
        starts = byte_offsets(indices.bitcast(lane), size)
        return _load_pieces(ctx, pointer, starts, mask.lanes(len(starts.data)), size).bitcast(result.dtype)

    return action


@action_for("vgatherb")
def _gather_blocks(ctx: OpContext, pointer: Pointer, offsets: Vector, mask: Mask) -> Vector:
    dtype = ctx.op.result_types[0].dtype
    starts = byte_offsets(offsets, 1).rearrange(lambda lanes: lanes[:VECTOR_BLOCKS])
    active = mask.lanes(len(offsets.data)).rearrange(lambda lanes: lanes[:VECTOR_BLOCKS])
    for start in (0, *starts.data[active.data].tolist()):
        ctx.require_aligned(pointer, start)
    return _load_pieces(ctx, pointer, starts, active).bitcast(dtype)

"""Writing the accumulator back: scale, activate, clip, convert, and lay out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator import formats
from vpto_lowering.simulator.findings import Fault, not_simulated
from vpto_lowering.simulator.formats import BYTES, Array, encode_float, encode_integer, is_integer
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, accumulator, ceil_div
from vpto_lowering.simulator.memory import BLOCK, Pointer, whole
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op
from vpto_lowering.simulator.registers import Vector, merge

# What each op has between `clip` and `split`.
_OWN_OPERANDS = {"mte_l0c_l1": (), "mte_l0c_gm": ("sid", "l2_cache_ctrl"), "mte_l0c_ub": ("subblock",)}
_SPLIT_AXES = {"split_m": 0, "split_n": 1}
_UNSCALED = ("no_convert", "f32_f16", "f32_bf16")
# The manual does not say how these compute.
_OPEN_MODES = ("hybrid", "s4", "req4", "qf162", "deqs", "pwl")
_ATOMICS: dict[str, Action] = {"add": np.add, "max": np.maximum, "min": np.minimum}
# A scale or slope is an f32 of which the hardware reads the first 19 bits.
_SCALE_BITS = 0xFFFFE000
_NO_SATURATION_BIT = 48


class _Operands(NamedTuple):
    """Those of all three ops. One that may be left out is then None, or else has a default here."""

    source: Pointer
    destination: Pointer
    m: int
    n: int
    source_stride: int
    destination_stride: int
    scale: Any = None
    slope: Any = None
    clip: Any = None
    subblock: int = 0
    split: int = 0
    row_step: int = 1
    repeats: int = 1
    source_step: int = 0
    destination_step: int = 0


def _operands(op: Op, groups: Sequence[Sequence[Any]]) -> _Operands:
    shared = _Operands._fields
    own = shared.index("subblock")
    names = (*shared[:own], *_OWN_OPERANDS[op.mnemonic], *shared[own + 1 :])
    return _Operands(**{name: group[0] for name, group in zip(names, groups, strict=True) if group and name in shared})


def _parameters(port: Port, payload: Any, count: int, size: int) -> Vector:
    """A word for each column, from the scaling buffer or from one scalar."""
    if isinstance(payload, Pointer):
        words = port.gather(payload, port.grid((count * size, 1))).viewed(np.dtype(f"u{size}"))
        return Vector(words.data.astype(np.int64), words.origins)
    return Vector(np.array([payload], np.float32).view(np.uint32).astype(np.int64))


def _factors(words: Vector) -> Array:
    return (words.data & _SCALE_BITS).astype(np.uint32).view(np.float32)


def _finish(port: Port, tile: Vector, operands: _Operands) -> Vector:
    """The accumulator's elements as those of the destination."""
    attributes, element = port.op.attributes, port.op.operand_types[1].element
    width, values, origins = tile.data.shape[1], tile.data, [tile.origins]
    offsets: Any = 0
    if attributes.get("pre_quant_mode", "no_convert") not in _UNSCALED:
        words = _parameters(port, operands.scale, width, 8)
        values = values.astype(np.float32) * _factors(words)
        # Nine signed bits from bit 37.
        offsets = (words.data >> 37 & 0x1FF ^ 0x100) - 0x100
        origins.append(words.origins)
    if attributes.get("pre_relu_mode") == "normal_relu":
        values = np.maximum(values, 0)
    elif operands.slope is not None:
        slopes = _parameters(port, operands.slope, width, 4)
        values = np.where(values >= 0, values, values.astype(np.float32) * _factors(slopes))
        origins.append(slopes.origins)
    numbers = values.astype(np.float64) + offsets if is_integer(element) else values.astype(np.float64)
    if operands.clip is not None:
        numbers = np.minimum(numbers, float(operands.clip))
    merged = merge(origins)
    return Vector(_encode(port, numbers, element), None if merged is None else np.broadcast_to(merged, numbers.shape))


def _encode(port: Port, numbers: Array, element: str) -> Array:
    if is_integer(element):
        return encode_integer(numbers, element, "R", saturating=True)[0]
    by_default = "nosat" if port.core.settings.control >> _NO_SATURATION_BIT & 1 else "sat"
    mode = port.op.attributes.get("sat_mode", by_default)
    if mode != "nosat" and element != "f32":
        kept = np.isnan(numbers) & (mode == "sat_preserve_nan")
        numbers = np.where(kept, numbers, formats.saturate(numbers, element))
    return encode_float(numbers, element)


def _layout(port: Port, rows: int, width: int, stride: int, size: int, split: bool) -> Array:
    """The offset of each byte of each row in the destination."""
    mode = port.op.attributes.get("mode")
    if mode in ("nz2nd", "nz2dn"):
        steps = (stride * size, size) if mode == "nz2nd" else (size, stride * size)
        return port.grid((rows, steps[0]), (width, steps[1]), (size, 1)).reshape(rows, width * size)
    column = BLOCK if split or size == 1 else FRACTAL_ROWS * size
    offsets = port.grid((rows, column), (ceil_div(width * size, column), stride * size), (column, 1))
    return offsets.reshape(rows, -1)[:, : width * size]


def _store(port: Port, destination: Pointer, tile: Vector, stride: int, split: bool) -> None:
    dtype, attributes = tile.data.dtype, port.op.attributes
    places = _layout(port, len(tile.data), tile.data.shape[1], stride, dtype.itemsize, split)
    if "atomic_op" in attributes:
        old = port.gather(destination, places, strict=True).moved(np.ascontiguousarray).viewed(dtype)
        tile = Vector(_ATOMICS[attributes["atomic_op"]](old.data, tile.data), merge([old.origins, tile.origins]))
    if destination.buffer.memory.space != "GM":
        port.require_aligned(destination)
    if port.check_finite:
        port.report_non_finite(tile)
    port.scatter(destination, places, tile.moved(np.ascontiguousarray).viewed(BYTES))


def _shares(port: Port, destination: Pointer, tile: Vector, subblock: int) -> list[tuple[Pointer, Vector]]:
    """What goes where. Only a write to UB may be shared between two vector cores, or go to the second."""
    axis = _SPLIT_AXES.get(port.op.attributes.get("dst_mode", ""))
    if axis is None and subblock == 0:
        return [(destination, tile)]
    second = Pointer(whole("UB", port.core.memory("UB", 1)), destination.offset)
    if axis is None:
        if subblock != 1:
            raise Fault("invalid-operand", f"a block has the vector cores 0 and 1, and no core {subblock}")
        return [(second, tile)]
    if (extent := tile.data.shape[axis]) % 2:
        raise Fault("invalid-operand", f"{extent} {('rows', 'columns')[axis]} cannot be split between two vector cores")
    return [
        (destination, tile.moved(lambda data: np.split(data, 2, axis)[0])),
        (second, tile.moved(lambda data: np.split(data, 2, axis)[1])),
    ]


@simulates(*_OWN_OPERANDS, pipe="FIX", queued=True)
def _write_back(op: Op, port: Port) -> Action:
    dtype = op.operand_types[0].dtype
    for mode in (op.attributes.get("pre_quant_mode", ""), op.attributes.get("pre_relu_mode", "")):
        if any(word in mode for word in _OPEN_MODES):
            raise not_simulated(f"`{op.name}` with `{mode}`, whose arithmetic the manual leaves open,")

    def action(*groups: Sequence[Any]) -> None:
        given = _operands(op, groups)
        if op.attributes.get("unit_flag", "off") != "off":
            port.core.pipes.order("M", "FIX")
        step = max(given.row_step, 1)
        places = accumulator(port, given.m * step, given.n, given.source_stride, dtype.itemsize)[::step]
        for repeat in range(given.repeats if places.size else 0):
            port.core.spend(1)
            found = port.gather(given.source.plus(repeat * given.source_step * BLOCK), places)
            tile = _finish(port, found.moved(np.ascontiguousarray).viewed(dtype), given)
            start = given.destination.plus(repeat * given.destination_step * tile.data.itemsize)
            for pointer, share in _shares(port, start, tile, given.subblock):
                _store(port, pointer, share, given.destination_stride, bool(given.split))

    return action

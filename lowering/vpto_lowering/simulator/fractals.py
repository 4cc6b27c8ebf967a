"""The fractal (NZ) layout of matrices in on-chip memory.

A matrix is cut into column strips one block wide, stored one after another; within a strip, rows are contiguous.
Sixteen rows of a strip are a *fractal*. The right operand is stored transposed, so K runs along the rows of both.
"""

from vpto_lowering.simulator.context import OpContext
from vpto_lowering.simulator.diagnostics import UNWRITTEN
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK, Pointer, SimMemory, whole_buffer

FRACTAL_ROWS = 16
FRACTAL = FRACTAL_ROWS * BLOCK
SCALE_GROUP = 32
# LEFT and RIGHT each have a buffer of MX scales, with one byte for every sixteen of theirs.
_SCALE_BUFFER_BYTES, _BYTES_PER_SCALE = 4096, 16


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


def fractal_offsets(ctx: OpContext, rows: int, row_bytes: int, strip_rows: int, width: int = BLOCK) -> Array:
    """Return the offset of each byte of each row, for strips `width` bytes wide and `strip_rows` rows high."""
    count = ceil_div(row_bytes, width) if row_bytes >= 0 else row_bytes
    offsets = ctx.grid((rows, width), (count, strip_rows * width), (width, 1))
    return offsets.reshape(rows, count * width)[:, :row_bytes]


def accumulator_offsets(ctx: OpContext, rows: int, width: int, strip_rows: int, size: int) -> Array:
    """Like `fractal_offsets`, for the accumulator, whose strips are sixteen elements of `size` bytes wide."""
    return fractal_offsets(ctx, rows, width * size, strip_rows, FRACTAL_ROWS * size)


def scales_of(ctx: OpContext, operand: Pointer) -> Pointer:
    """Return where the MX scales of a matrix in LEFT or RIGHT start."""
    ctx.require_aligned(operand, 0, _BYTES_PER_SCALE)
    memory = operand.buffer.memory
    if memory not in ctx.core.scales:
        ctx.core.scales[memory] = SimMemory(memory.space, _SCALE_BUFFER_BYTES)
        ctx.core.scales[memory].origins[:] = UNWRITTEN
    buffer = whole_buffer(f"the scales of {memory.space}", ctx.core.scales[memory])
    return Pointer(buffer, operand.offset // _BYTES_PER_SCALE)

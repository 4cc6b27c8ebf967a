"""How matrices lie on the chip.

A matrix is cut into columns one block wide, which follow one another; within a column, rows are adjacent.
Sixteen rows of a column are a *fractal*. The right factor is held transposed, so both factors have K along their rows.
"""

from __future__ import annotations

from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.memory import BLOCK
from vpto_lowering.simulator.port import Port

FRACTAL_ROWS = 16
FRACTAL = FRACTAL_ROWS * BLOCK
SCALE_GROUP = 32


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


def columns(port: Port, rows: int, row_bytes: int, column_rows: int, width: int = BLOCK) -> Array:
    """The offset of each byte of each row, where a column is `width` bytes wide and has room for `column_rows`."""
    count = ceil_div(row_bytes, width) if row_bytes >= 0 else row_bytes
    offsets = port.grid((rows, width), (count, column_rows * width), (width, 1))
    return offsets.reshape(rows, count * width)[:, :row_bytes]


def accumulator(port: Port, rows: int, width: int, column_rows: int, size: int) -> Array:
    """As `columns`, where a column is sixteen elements of `size` bytes wide."""
    return columns(port, rows, width * size, column_rows, FRACTAL_ROWS * size)

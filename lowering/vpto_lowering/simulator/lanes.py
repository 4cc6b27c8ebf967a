"""Formats a register's lanes for hover."""

from vpto_lowering.simulator.formats import DTYPES, ENCODED, PAIRED, decode
from vpto_lowering.simulator.results import Register

# The value of `Register.undefined` for a lane that holds nothing meaningful, as opposed to an unspecified result.
_UNDEFINED = 2


def format_lanes(register: Register) -> str:
    """Format the lanes in rows, each labelled with its first lane's index. An undefined lane prints as `?`."""
    element = register.element
    lanes = slice(None, None, DTYPES[element].itemsize if register.is_mask else 1)
    data = decode(register.data, element) if element in set(ENCODED) - set(PAIRED) else register.data[lanes]
    cells = [
        "?" if state == _UNDEFINED else f"{number:.5g}" if isinstance(number, float) else str(int(number))
        for number, state in zip(data.tolist(), register.undefined[lanes], strict=True)
    ]
    width = max(map(len, cells))
    count = 32 if width == 1 else 16 if width < 5 else 8
    rows = (" ".join(cell.rjust(width) for cell in cells[at : at + count]) for at in range(0, len(cells), count))
    return "\n".join(f"{number * count:>3}: {row}" for number, row in enumerate(rows))

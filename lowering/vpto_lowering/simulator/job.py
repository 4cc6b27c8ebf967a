"""A simulator run for the server, which calls `run` in a subprocess."""

from vpto_lowering.simulator.diagnostics import FIRST_ERROR
from vpto_lowering.simulator.formats import ENCODED, PAIRED, decode
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.registers import Mask, Vector
from vpto_lowering.simulator.running import Options, run_module
from vpto_native.pipeline import parse


def format_lanes(value: Vector, type_: Type) -> str:
    """Format the lanes in rows, each labelled with its first lane's index. An undefined lane prints as `?`."""
    lanes = value.lanes(type_.lanes) if isinstance(value, Mask) else value
    data = decode(lanes.data, type_.element) if type_.element in set(ENCODED) - set(PAIRED) else lanes.data
    cells = [
        "?" if origin >= FIRST_ERROR else f"{number:.5g}" if isinstance(number, float) else str(int(number))
        for number, origin in zip(data.tolist(), lanes.origins_or_zeros(), strict=True)
    ]
    width = max(map(len, cells))
    count = 32 if width == 1 else 16 if width < 5 else 8
    rows = (" ".join(cell.rjust(width) for cell in cells[at : at + count]) for at in range(0, len(cells), count))
    return "\n".join(f"{number * count:>3}: {row}" for number, row in enumerate(rows))


def run(vpto: str, names: list[str], stated: dict[str, object], step_limit: int, check_finite: bool) -> object:
    """Return the diagnostics, the summary, and the formatted lanes by (span, op, result index); or an error message."""
    options = Options(step_limit=step_limit, check_finite=check_finite)
    try:
        result = run_module(parse(vpto), {}, options, names=names, stated=stated)
    except ArgumentError as error:
        return str(error)
    lanes = {
        (op.span, op.mnemonic, index): format_lanes(value, op.result_types[index])
        for (op, index), value in result.registers.items()
    }
    return result.diagnostics, result.summary, lanes

"""A simulator run for the server, which calls `run` in a subprocess."""

from vpto_lowering.simulator.formats import DTYPES, ENCODED, PAIRED, decode
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.results import Register
from vpto_lowering.simulator.running import run_module
from vpto_native.pipeline import parse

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


def run(
    vpto: str,
    names: list[str],
    stated: dict[str, object],
    first_lines: dict[str, int],
    step_limit: int,
    check_finite: bool,
) -> object:
    """Return the diagnostics, summary, sizes tried, formatted lanes and printed lines; or else an error message.

    The lanes are keyed by span, op and result index.
    `first_lines` has the line on which each anchor starts, counted from 0.
    """
    options = Options(
        step_limit=step_limit,
        check_finite=check_finite,
        line_of=lambda span: first_lines.get(span.anchor, 0) + span.line,
    )
    try:
        result = run_module(parse(vpto), {}, options, names=names, stated=stated)
    except ArgumentError as error:
        return str(error)
    lanes = {(op.span, op.mnemonic, index): format_lanes(value) for (op, index), value in result.registers.items()}
    diagnostics = [*result.diagnostics, *result.coverage.diagnostics]
    return diagnostics, result.summary, result.coverage.describe_trials(), lanes, result.output

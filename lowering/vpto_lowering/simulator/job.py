"""One run in a process of its own, for the server: a line of JSON on standard input, a pickle on standard output.

Closing the input ends the run, so it also ends when the server is killed.
"""

from __future__ import annotations

import json
import os
import pickle
import sys
import threading

from vpto_lowering.simulator.diagnostics import FIRST_ERROR
from vpto_lowering.simulator.formats import ENCODED, PAIRED, decode
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.program import Type
from vpto_lowering.simulator.registers import Mask, Vector
from vpto_lowering.simulator.running import Options, run_module
from vpto_native.pipeline import parse

_NICENESS = 10


def show_lanes(value: Vector, type_: Type) -> str:
    """In rows, each after the number of its first lane. A lane that has no value is a question mark."""
    lanes = value.lanes(type_.lanes) if isinstance(value, Mask) else value
    data = decode(lanes.data, type_.element) if type_.element in set(ENCODED) - set(PAIRED) else lanes.data
    words = [
        "?" if origin >= FIRST_ERROR else f"{number:.5g}" if isinstance(number, float) else str(int(number))
        for number, origin in zip(data.tolist(), lanes.every_origin(), strict=True)
    ]
    width = max(map(len, words))
    count = 32 if width == 1 else 16 if width < 5 else 8
    rows = (" ".join(word.rjust(width) for word in words[at : at + count]) for at in range(0, len(words), count))
    return "\n".join(f"{number * count:>3}: {row}" for number, row in enumerate(rows))


def _outcome(vpto: str, names: list[str], stated: dict[str, object], options: dict[str, int]) -> object:
    """Why there was no run; or its diagnostics, its summary, and the lanes by span, op and number of the result."""
    chosen = Options(step_limit=options["step_limit"], check_finite=bool(options["check_finite"]))
    try:
        run = run_module(parse(vpto), {}, chosen, names=names, stated=stated)
    except ArgumentError as error:
        return str(error)
    lanes = {
        (op.span, op.mnemonic, index): show_lanes(value, op.result_types[index])
        for (op, index), value in run.registers.items()
    }
    return run.diagnostics, run.summary, lanes


def _end_when_abandoned() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    os.nice(_NICENESS)
    line = sys.stdin.readline()
    if line.endswith("\n"):
        threading.Thread(target=_end_when_abandoned, daemon=True).start()
        pickle.dump(_outcome(**json.loads(line)), sys.stdout.buffer)


if __name__ == "__main__":
    _main()

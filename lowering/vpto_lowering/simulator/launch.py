"""Launches a kernel on the engine, and drives it to its end."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from vpto_lowering.simulator.arguments import Bindings
from vpto_lowering.simulator.modules import Executable
from vpto_lowering.simulator.options import Options
from vpto_native import simulation
from vpto_native.simulation import Argument, ArrayOutcome, Outcome, Progress
from vpto_native.timing import TimingOptions

# Python handles signals only between slices, so this is how long Ctrl-C may take.
SLICE_SECONDS = 0.1
# A shorter run shows no progress.
_QUIET_SECONDS = 0.5
_MAX_STEPS = 2**62
_MAX_THREADS = 1024


class Launch(NamedTuple):
    """A launch that has ended."""

    bindings: Bindings
    outcome: Outcome
    # By parameter. Parameters that alias share an outcome.
    arrays: dict[str, ArrayOutcome]
    # If the run is replayable, `Simulation.undefined_bytes` by parameter.
    undefined: dict[str, bytes]

    def count_written(self, name: str) -> int:
        """Return how many elements of an array parameter's memory the kernel wrote."""
        return sum(stop - start for start, stop in self.arrays[name].written) // self.bindings.arrays[name].itemsize


def memory_ids(bindings: Bindings) -> dict[str, int]:
    """Number the memories of the array parameters. Parameters that alias share one."""
    numbers: dict[int, int] = {}
    return {name: numbers.setdefault(id(each.memory), len(numbers)) for name, each in bindings.arrays.items()}


def start(
    executable: Executable,
    names: Sequence[str],
    bindings: Bindings,
    options: Options,
    *,
    debug: bool = False,
    timing: TimingOptions | None = None,
) -> simulation.Simulation:
    numbers = memory_ids(bindings)
    memories = {numbers[name]: each.memory for name, each in bindings.arrays.items()}
    arguments = []
    for parameter, role, axis in executable.arguments:
        name = names[parameter]
        if (array := bindings.arrays.get(name)) is None:
            arguments.append(bindings.values[name])
        elif axis is None:
            arguments.append(Argument(array.offset, numbers[name]))
        else:
            arguments.append(Argument((array.extents if role == "extent" else array.strides)[axis]))
    return simulation.Simulation(
        executable.kernel,
        list(memories.values()),
        arguments,
        blocks=options.blocks,
        only_block=options.block,
        step_limit=min(options.step_limit, _MAX_STEPS),
        check_finite=bool(options.check_finite),
        threads=min(options.threads or _usable_cpus(), _MAX_THREADS),
        debug=debug,
        timing=timing,
    )


def launch(
    executable: Executable,
    names: Sequence[str],
    bindings: Bindings,
    options: Options,
    timing: TimingOptions | None = None,
) -> Launch:
    running, numbers = start(executable, names, bindings, options, timing=timing), memory_ids(bindings)
    status = _StatusLine(options.blocks if options.block is None else 1)
    try:
        while not (progress := running.resume(SLICE_SECONDS)).done:
            status.show(progress)
        outcome = running.outcome()
        undefined = {name: running.undefined_bytes(number) for name, number in numbers.items() if options.replayable}
    finally:
        # The traceback of a KeyboardInterrupt would keep the engine's memory alive.
        del running
        status.clear()
    return Launch(bindings, outcome, {name: outcome.arrays[number] for name, number in numbers.items()}, undefined)


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _StatusLine:
    """Shows the progress of a long run on standard error, if that is a terminal."""

    def __init__(self, blocks: int) -> None:
        self._blocks = blocks
        self._start = time.monotonic()
        self._shown = False

    def show(self, progress: Progress) -> None:
        if time.monotonic() - self._start >= _QUIET_SECONDS:
            blocks = f"{progress.finished_blocks:,} of {self._blocks:,} blocks, " * (self._blocks > 1)
            self._write(f"Simulating: {blocks}{progress.steps:,} steps")

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        # A stream that is closed or broken must not end the run.
        with suppress(OSError, ValueError):
            if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
                self._shown = True
                print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

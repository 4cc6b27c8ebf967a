"""Launches a finished run again, with the engine's debugger. A run is deterministic, so it does the same."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vpto_lowering.simulator.arguments import Bindings
from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.launch import SLICE_SECONDS, Launch, launch, memory_ids, start
from vpto_lowering.simulator.modules import Executable
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.reports import Reporter
from vpto_native.debugger import Conditions, Debugger, Stop, Watchpoint
from vpto_native.simulation import Position, Report

# The end of every launch is before this time.
END = 2**62
# How many copies to follow back from an element.
_MAX_COPIES = 3


class Interrupted(Exception):
    """The caller's callback asked to stop running."""


class Write(NamedTuple):
    """The time just after an op, and the byte that it wrote."""

    time: int
    position: Position
    watchpoint: Watchpoint


class Playback:
    """One launch with a debugger. It only runs forwards."""

    def __init__(self, replay: "Replay", interrupted: Callable[[], bool] = bool) -> None:
        self._simulation = start(replay.executable, replay.names, replay.bind(), replay.options, debug=True)
        self.debugger = Debugger(self._simulation)
        self.interrupted = interrupted

    def run(self, conditions: Conditions | None = None) -> Stop | None:
        """Run to the next stop, or else to the end. Without `conditions`, the last ones stay. Raises `Interrupted`."""
        if conditions is not None:
            self.debugger.set_conditions(conditions)
        while not self._simulation.resume(SLICE_SECONDS).done:
            if stop := self.debugger.stop():
                return stop
            if self.interrupted():
                raise Interrupted
        return None

    def last_match(self, conditions: Conditions, before: int) -> int | None:
        """Run to the time `before`, and return the last time until then at which the conditions match."""
        self.run(conditions._replace(since=before, until=before))
        return self.debugger.last_match()


@dataclass(frozen=True)
class Replay:
    executable: Executable
    names: Sequence[str]
    options: Options
    # Returns the arguments as they were before the run.
    bind: Callable[[], Bindings]
    ended: Launch

    @property
    def arrays(self) -> Mapping[str, BoundArray]:
        """The layout of each array parameter. Its memory has the contents after the run."""
        return self.ended.bindings.arrays

    @property
    def reporter(self) -> Reporter:
        return Reporter(self.executable.kernel.instructions, self.options)

    @property
    def reports(self) -> list[Report]:
        """The run's diagnostics, with their positions. `reporter.diagnostic` words one."""
        return self.reporter.reports(self.ended)

    def find_non_finite(self) -> Report | None:
        """Launch the run again, and return the report of its first NaN or infinity."""
        ended = launch(self.executable, self.names, self.bind(), replace(self.options, check_finite=True))
        return next((report for report in ended.outcome.reports if report.code == "non-finite-value"), None)

    def memory_of(self, name: str) -> int:
        return memory_ids(self.ended.bindings)[name]

    def undefined(self, name: str, shape: tuple[int, ...] | None = None) -> Array:
        """Return which elements were undefined after the run. `shape` is that of the result, if it is generated."""
        array, states = self.arrays[name], self.ended.undefined[name]
        if not states:
            return np.zeros(array.shape if shape is None else shape, bool)
        marked: Array = array.elements(np.frombuffer(states, np.uint8), shape) != 0
        return marked

    def watch_element(self, name: str, index: Sequence[int], shape: tuple[int, ...] | None = None) -> Watchpoint:
        array = self.arrays[name]
        offset = array.offset_of(index, shape)
        return Watchpoint(self.memory_of(name), offset, offset + array.itemsize)

    def find_writes(self, name: str, index: Sequence[int], shape: tuple[int, ...] | None = None) -> list[Position]:
        """Return the last op that wrote an element and, if that only copied it, those that wrote its source."""
        return [write.position for write in self.trace_writes([self.watch_element(name, index, shape)])]

    def trace_writes(
        self, watchpoints: Sequence[Watchpoint], before: int = END, interrupted: Callable[[], bool] = bool
    ) -> list[Write]:
        writes: list[Write] = []
        while len(writes) <= _MAX_COPIES:
            conditions = Conditions(watchpoints=watchpoints)
            time = Playback(self, interrupted).last_match(conditions, before)
            stop = Playback(self, interrupted).run(conditions._replace(since=time, until=time)) if time else None
            if stop is None:
                break
            writes.append(Write(stop.time, stop.position, watchpoints[stop.watchpoints[0]]))
            if stop.source is None:
                break
            memory, offset = stop.source
            # The chip's own memories last only as long as a block.
            block = stop.position.block if memory < 0 else None
            watchpoints, before = [Watchpoint(memory, offset, offset + 1, block=block)], stop.time
        return writes

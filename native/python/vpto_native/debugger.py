"""Stops a simulation and reads its state. include/vpto/Simulator/Debugger.h describes each field."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from vpto_native.simulation import Position, Simulation


class Watchpoint(NamedTuple):
    memory: int
    start: int
    stop: int
    reads: bool = False
    writes: bool = True
    block: int | None = None


class Step(NamedTuple):
    block: int
    core: int
    depth: int


class When(IntEnum):
    BEFORE = 0
    AFTER = 1
    STALLED = 2


class Conditions(NamedTuple):
    statements: Sequence[int] = ()
    any_statement: bool = False
    step: Step | None = None
    watchpoints: Sequence[Watchpoint] = ()
    points: Sequence[tuple[Position, When]] = ()
    since: int = 0
    until: int | None = None


class Stop(NamedTuple):
    time: int
    position: Position
    core: int
    statement: int | None
    is_step: bool
    watchpoints: list[int]
    points: list[int]
    source: tuple[int, int] | None


class CallStack(NamedTuple):
    instruction: int
    pipe: str
    statements: list[tuple[int, int]]


class RecordedValue(NamedTuple):
    kind: Literal["scalar", "pointer", "vector", "mask", "align", "unknown"]
    element: str
    bits: int
    memory: int
    start: int
    stop: int
    space: str
    buffer: str
    data: bytes
    undefined: bytes
    inactive: bytes


class PipeState(NamedTuple):
    name: str
    last_op: int | None
    queued: int
    waits_for: str
    wait: int | None


class FlagState(NamedTuple):
    name: str
    set: int
    queued: int


class Debugger:
    """The debugger of a simulation that was created with `debug=True`. Do not use it while that is in `resume`."""

    def __init__(self, simulation: Simulation) -> None:
        self._debugger = simulation._launch.debugger()

    def set_conditions(self, conditions: Conditions) -> None:
        self._debugger.set_conditions(*conditions)

    def stop(self) -> Stop | None:
        raw = self._debugger.stop()
        return raw and Stop(raw[0], Position(*raw[1]), *raw[2:])

    def last_match(self) -> int | None:
        return self._debugger.last_match()

    def hits(self, statements: Sequence[int]) -> int:
        return self._debugger.hits(statements)

    def printed(self, first: int) -> list[tuple[Position, str]]:
        return [(Position(*position), text) for position, text in self._debugger.printed(first)]

    def cores(self) -> list[str]:
        return self._debugger.cores()

    def call_stack(self, core: int) -> CallStack | None:
        raw = self._debugger.call_stack(core)
        return raw and CallStack(*raw)

    def value(self, core: int, value_id: int) -> RecordedValue | None:
        raw = self._debugger.value(core, value_id)
        return raw and RecordedValue(*raw)

    def pipes(self, core: int) -> list[PipeState]:
        return list(map(PipeState._make, self._debugger.pipes(core)))

    def flags(self, core: int) -> list[FlagState]:
        return list(map(FlagState._make, self._debugger.flags(core)))

    def read(self, memory: int, start: int, length: int) -> tuple[bytes, bytes]:
        return self._debugger.read(memory, start, length)

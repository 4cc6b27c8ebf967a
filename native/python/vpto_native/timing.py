"""The timing model's input and output. include/vpto/Simulator/Profile.h describes each field."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

# The layout of `Timings.events`, as NumPy's `dtype` takes it with `align=True`.
EVENT_FIELDS = [
    ("start", "f8"),
    ("end", "f8"),
    ("previous", "i8"),
    ("instruction", "u4"),
    ("bytes", "u4"),
    ("block", "i4"),
    ("flag", "i4"),
    ("core", "u1"),
    ("pipe", "u1"),
    ("kind", "u1"),
    ("critical", "?"),
]


class TimingOptions(NamedTuple):
    parameters: dict[str, float]
    max_events: int


class CostKind(IntEnum):
    WORK = 0
    ISSUE = 1
    LATENCY = 2


class Cost(NamedTuple):
    kind: int
    core: int
    pipe: int
    instruction: int
    runs: int
    bytes: int
    active_lanes: int
    lanes: int
    busy: float
    critical: float
    parameters: list[str]


class Stalls(NamedTuple):
    core: int
    pipe: int
    set_core: int
    set_pipe: int
    instruction: int
    set_instruction: int
    stalls: int
    cycles: float
    critical: float
    flags: list[int]


class PipeTime(NamedTuple):
    core: int
    pipe: int
    busy: float
    waiting: float


class Timings(NamedTuple):
    cycles: float
    concurrent_blocks: int
    machine_blocks: int
    is_mixed: bool
    pipe_names: list[str]
    flag_names: list[str]
    costs: list[Cost]
    stalls: list[Stalls]
    pipes: list[PipeTime]
    events: bytes
    dropped_events: int


def read_timings(raw: Any) -> Timings:
    timings = Timings(*raw)
    return timings._replace(
        costs=list(map(Cost._make, timings.costs)),
        stalls=list(map(Stalls._make, timings.stalls)),
        pipes=list(map(PipeTime._make, timings.pipes)),
    )

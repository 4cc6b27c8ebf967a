"""The sentence on what bounds a kernel."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vpto_lowering.profiler.results import SYNC, PathShare, WaitCost, percent

_WORK = {
    "S": "scalar ops",
    "V": "vector ops",
    "M": "matmuls",
    "MTE1": "loads from L1",
    "MTE2": "loads from GM",
    "MTE3": "stores from UB",
    "FIX": "writebacks",
}
# With a pipe this busy, more overlap could save at most a fifth of the time.
_SATURATED = 0.8


class BusiestPipe(NamedTuple):
    # "cube" or "vector" in a mixed kernel, and otherwise empty.
    core: str
    pipe: str
    # Its cycles of work on the core where it has most, and on the average core that is in use.
    busy: float
    mean: float
    # Whether other pipes overlap it, and it hardly pauses between its first op and its last.
    is_steady: bool


def describe_bound(
    cycles: int, busiest: BusiestPipe | None, path: Sequence[PathShare], waits: Sequence[WaitCost]
) -> str:
    if not cycles or busiest is None:
        return "The kernel does no work that takes time."
    kind, pipe, busy, mean, is_steady = busiest
    name, share = _name(kind, pipe), percent(busy / cycles)
    if busy - mean > max(cycles - busy, (1 - _SATURATED) * cycles):
        return (
            f"The kernel is bound by load imbalance: {name} is busy {share} of the time on the busiest core, "
            f"but {percent(mean / cycles)} on average."
        )
    if busy >= _SATURATED * cycles:
        work = f" ({_WORK[pipe]})" if pipe in _WORK else ""
        return f"The kernel is bound by {name}{work}, which is busy {share} of the time."
    if path[0].pipe == SYNC:
        latency = percent(path[0].cycles / cycles)
        return f"The kernel is bound by the latency of its flags and barriers, which take {latency} of the time."
    if is_steady:
        return (
            f"The kernel is bound by filling and draining its pipeline: its busiest pipe, {name}, works only {share} "
            "of the time, but hardly pauses between its first op and its last."
        )
    sentence = f"The kernel is bound by a lack of overlap: its busiest pipe, {name}, works only {share} of the time"
    losses: dict[str, float] = defaultdict(float)
    for wait in (each for each in waits if each.critical):
        losses[_describe_place(wait)] += wait.critical
    return f"{sentence}, and most is lost {max(losses, key=lambda place: losses[place])}." if losses else f"{sentence}."


def _describe_place(wait: WaitCost) -> str:
    if wait.op == "pto.barrier":
        return "at barriers of all pipes"
    if wait.op.endswith("_cross_block"):
        return "at barriers between blocks"
    return f"where {_name(wait.core, wait.pipe)} waits for {_name(wait.set_core, wait.set_pipe)}"


def _name(kind: str, pipe: str) -> str:
    return f"the {kind} core's {pipe}" if kind else pipe

"""Models the ordering between a core's pipes.

Work runs as soon as it is issued, unless its pipe is stalled at a wait; then it is queued until the signal arrives.
Vector clocks track happens-before separately, so a race is found even if this schedule gave the right result.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from vpto_frontend.dialect import ENUMS
from vpto_lowering.simulator.diagnostics import Trap
from vpto_lowering.simulator.program import SimOp

PIPES = tuple(case[5:] for case in ENUMS["pipe"].cases if case.startswith("PIPE_") and case != "PIPE_ALL")
# A vector clock: for each pipe, the latest timestamp that is known to have completed.
Clock = dict[str, int]


class Signal:
    """One `set_flag`, or one release of a buffer. `clock` is None until it happens."""

    clock: Clock | None = None


class Wait(NamedTuple):
    signal: Signal
    op: SimOp
    reason: str

    def deadlock(self) -> Trap:
        return Trap("endless-wait", f"this wait never ends: {self.reason}", self.op)


class Pipes:
    def __init__(self) -> None:
        # The op of each timestamp, counting from 1. Every signal starts an epoch, in which ops get new timestamps.
        self.timestamp_ops: list[SimOp] = []
        self.epoch = 0
        self.clocks: dict[str, Clock] = {pipe: dict.fromkeys(PIPES, 0) for pipe in PIPES}
        # A stalled pipe's queue starts with its wait.
        self.stalled: dict[str, deque[Wait | Callable[[], object]]] = {}

    def issue(self, pipe: str, work: Callable[[], object]) -> None:
        if pipe in self.stalled:
            self.stalled[pipe].append(work)
        else:
            work()

    def signal(self, pipe: str, signal: Signal) -> None:
        """Set `signal` once `pipe` has finished the work issued so far."""

        def work() -> None:
            signal.clock = self._clock(pipe)

        self.issue(pipe, work)
        self._resume()

    def wait(self, pipe: str, wait: Wait) -> None:
        self.stalled.setdefault(pipe, deque()).append(wait)
        self._resume()
        if "S" in self.stalled:
            raise wait.deadlock()

    def order(self, first: str, then: str) -> None:
        """Make the future work of `then` happen after the past work of `first`."""
        self._join(then, self._clock(first))

    def drain(self) -> None:
        """Wait for all pipes to finish."""
        for queue in self.stalled.values():
            if isinstance(queue[0], Wait):
                raise queue[0].deadlock()
        self.epoch += 1
        self._join("S", dict.fromkeys(PIPES, len(self.timestamp_ops)))

    def _clock(self, pipe: str) -> Clock:
        self.epoch += 1
        return {**self.clocks[pipe], pipe: len(self.timestamp_ops)}

    def _join(self, pipe: str, clock: Clock) -> None:
        # The scalar pipe issues the work of all the others.
        for affected in PIPES if pipe == "S" else (pipe,):
            own = self.clocks[affected]
            for other, timestamp in clock.items():
                if timestamp > own[other]:
                    own[other] = timestamp

    def _resume(self) -> None:
        while ready := [pipe for pipe, queue in self.stalled.items() if not _is_blocked(queue[0])]:
            pipe = ready[0]
            queue = self.stalled.pop(pipe)
            while queue and not _is_blocked(queue[0]):
                item = queue.popleft()
                if isinstance(item, Wait):
                    self._join(pipe, item.signal.clock or {})
                else:
                    item()
            if queue:
                self.stalled[pipe] = queue


def _is_blocked(item: object) -> bool:
    return isinstance(item, Wait) and item.signal.clock is None

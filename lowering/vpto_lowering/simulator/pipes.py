"""The order among a core's pipes.

Work is done as it is issued, unless its pipe stands at a wait; then it queues until the signal comes. What a pipe
*knows* is tracked apart from that, with vector clocks: so a race is found even though this order gave the right result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from vpto_lowering.simulator.findings import Fault
from vpto_lowering.simulator.program import Op

PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "MTE4", "MTE5", "V2", "FIX")
# For each pipe, the last stamp of it that is known to be done.
Clock = dict[str, int]


class Signal:
    """One raising of a flag, or one release of a buffer."""

    clock: Clock | None = None


class Wait(NamedTuple):
    signal: Signal
    op: Op
    lacking: str


class Pipes:
    def __init__(self) -> None:
        # The op of each stamp, from 1. An op takes a new one after each signal, which `era` counts.
        self.stamped: list[Op] = []
        self.era = 0
        self.known: dict[str, Clock] = {pipe: dict.fromkeys(PIPES, 0) for pipe in PIPES}
        # A stalled pipe's queue starts with its wait.
        self.stalled: dict[str, deque[Wait | Callable[[], object]]] = {}

    def issue(self, pipe: str, work: Callable[[], object]) -> None:
        if pipe in self.stalled:
            self.stalled[pipe].append(work)
        else:
            work()

    def signal(self, pipe: str, signal: Signal) -> None:
        """Raise `signal` once `pipe` has done its work so far."""

        def work() -> None:
            signal.clock = self._clock(pipe)

        self.issue(pipe, work)
        self._resume()

    def wait(self, pipe: str, wait: Wait) -> None:
        self.stalled.setdefault(pipe, deque()).append(wait)
        self._resume()
        if "S" in self.stalled:
            raise self._endless(wait)

    def order(self, first: str, then: str) -> None:
        """Put the work of `then` from now on after that of `first` so far."""
        self._learn(then, self._clock(first))

    def drain(self) -> None:
        """Let every pipe finish."""
        for queue in self.stalled.values():
            if isinstance(queue[0], Wait):
                raise self._endless(queue[0])
        self.era += 1
        self._learn("S", dict.fromkeys(PIPES, len(self.stamped)))

    def _clock(self, pipe: str) -> Clock:
        self.era += 1
        return {**self.known[pipe], pipe: len(self.stamped)}

    def _learn(self, pipe: str, clock: Clock) -> None:
        # The scalar pipe issues the work of all the others.
        for learner in PIPES if pipe == "S" else (pipe,):
            known = self.known[learner]
            for other, stamp in clock.items():
                if stamp > known[other]:
                    known[other] = stamp

    def _resume(self) -> None:
        while ready := [pipe for pipe, queue in self.stalled.items() if not _is_blocked(queue[0])]:
            pipe = ready[0]
            queue = self.stalled.pop(pipe)
            while queue and not _is_blocked(queue[0]):
                item = queue.popleft()
                if isinstance(item, Wait):
                    self._learn(pipe, item.signal.clock or {})
                else:
                    item()
            if queue:
                self.stalled[pipe] = queue

    @staticmethod
    def _endless(wait: Wait) -> Fault:
        return Fault("endless-wait", f"this wait never ends: {wait.lacking}", wait.op)


def _is_blocked(item: object) -> bool:
    return isinstance(item, Wait) and item.signal.clock is None

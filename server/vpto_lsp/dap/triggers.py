"""Decides which breakpoints trigger at a stop, from their conditions and hit counts."""

from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from vpto_lowering.debugger.execution import Breakpoints, Debuggee, Motion, Stop
from vpto_lowering.debugger.variables import ExpressionError, Inspector
from vpto_lsp.dap.breakpoints import Breakpoint
from vpto_lsp.dap.program import Program


class Trigger(NamedTuple):
    breakpoint: Breakpoint
    # Why its condition could not be evaluated. That stops the kernel, even at a log point.
    error: str | None = None

    @property
    def stops(self) -> bool:
        return self.error is not None or not self.breakpoint.log_message


def engine_breakpoints(breakpoints: Iterable[Breakpoint]) -> Breakpoints:
    statements = {statement for each in breakpoints for statement in each.statements}
    return Breakpoints(statements, [it for each in breakpoints if each.target for it in each.target.watchpoints])


class Triggers:
    """A hit count counts from the start of the run, so it depends only on the stop, and not on how it was reached."""

    def __init__(self, program: Program, debuggee: Debuggee, inspector: Inspector) -> None:
        self._program, self._debuggee, self._inspector = program, debuggee, inspector
        self._counters: WeakKeyDictionary[Breakpoint, _HitCounter] = WeakKeyDictionary()

    def at(self, stop: Stop, breakpoints: Iterable[Breakpoint]) -> list[Trigger]:
        found = []
        for each in breakpoints:
            try:
                if not each.matches(stop) or (each.condition and not self._inspector.test(each.condition, stop.core)):
                    continue
            except ExpressionError as error:
                found.append(Trigger(each, f"cannot evaluate the condition `{each.condition}`: {error}"))
                continue
            if each.accepts_count is None or each.accepts_count(self._hits(each, stop)):
                found.append(Trigger(each))
        return found

    def _hits(self, each: Breakpoint, stop: Stop) -> int:
        if not (each.condition or each.target):
            return self._debuggee.hits(each.statements)
        if each not in self._counters:
            self._counters[each] = _HitCounter(self._program, each)
        return self._counters[each].hits(stop.time)


class _HitCounter:
    """Counts the hits that the engine does not, in a launch of its own that never goes back or skips one."""

    def __init__(self, program: Program, counted: Breakpoint) -> None:
        self._debuggee, self._inspector = program.debug()
        self._condition, self._breakpoints = counted.condition, engine_breakpoints([counted])
        # The time of each hit at which the condition held.
        self._times: list[int] = []

    def hits(self, time: int) -> int:
        def record(stop: Stop) -> bool:
            with suppress(ExpressionError):
                if not self._condition or self._inspector.test(self._condition, stop.core):
                    self._times.append(stop.time)
            return stop.time >= time

        if self._debuggee.stop is None or self._debuggee.stop.time < time:
            self._debuggee.resume(Motion.CONTINUE, breakpoints=self._breakpoints._replace(accept=record))
        return bisect_right(self._times, time)

"""Moves through a run, forwards and backwards, and reads its state.

To go back, the launch starts again and runs to an earlier time. It knows values only by their IDs.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Literal, NamedTuple

from vpto_frontend.analysis import StatementInfo
from vpto_frontend.diagnostics import Span
from vpto_lowering.simulator.comparison import WRONG_OUTPUT
from vpto_lowering.simulator.output import output_line
from vpto_lowering.simulator.replay import END, Interrupted, Playback, Replay, Write
from vpto_lowering.simulator.reports import spans_of
from vpto_native import debugger
from vpto_native.debugger import Conditions, FlagState, PipeState, RecordedValue, Step, Watchpoint, When
from vpto_native.simulation import Position, Report

Reason = Literal["entry", "step", "breakpoint", "watchpoint", "report", "pause", "end"]


class Motion(Enum):
    CONTINUE = "continue"
    STEP_OVER = "step over"
    STEP_INTO = "step into"
    STEP_OUT = "step out"
    STEP_BACK = "step back"
    REVERSE_CONTINUE = "reverse continue"


class Stop(NamedTuple):
    """Where a motion ended. At the `end` of the run there is no state to read, but motions can still go back."""

    reason: Reason
    time: int
    core: int = 0
    position: Position | None = None
    # The statement that is about to start. It is None in the middle of one: after a watched access, or at an op
    # that has a report.
    statement: int | None = None
    watchpoints: tuple[Watchpoint, ...] = ()
    reports: tuple[Report, ...] = ()


class Breakpoints(NamedTuple):
    statements: Collection[int] = ()
    watchpoints: Sequence[Watchpoint] = ()
    reports: Sequence[Report] = ()
    # Decides whether a `breakpoint` or `watchpoint` stop counts, and may read the state there. Going backwards, it is
    # called for each earlier hit, in the order of the run.
    accept: Callable[[Stop], bool] | None = None


class Frame(NamedTuple):
    span: Span
    # The statement that the span is part of, if that is known.
    statement: int | None


_NO_BREAKPOINTS = Breakpoints()
_AT_END = Stop("end", END)
_ANY_STATEMENT = Conditions(any_statement=True)
_ANY_DEPTH = 2**31
# Any other report stops before its op, so that the operands can be read.
_WHEN = {"endless-wait": When.STALLED, WRONG_OUTPUT: When.AFTER}


class Debuggee:
    """A run under the debugger. It starts before the first statement, which a step then stops at."""

    def __init__(self, replay: Replay, statements: Sequence[StatementInfo]) -> None:
        self.replay, self.statements = replay, statements
        self.stop: Stop | None = None
        # Whether the last motion, or the current one, goes backwards.
        self.is_reversing = False
        self._instructions = replay.executable.kernel.instructions
        self._playback = Playback(replay)

    # Motions. `interrupted` is asked a few times a second. If it returns true, the motion ends in a `pause`.

    def resume(
        self,
        motion: Motion,
        core: int | None = None,
        breakpoints: Breakpoints | Callable[[], Breakpoints] = _NO_BREAKPOINTS,
        interrupted: Callable[[], bool] = bool,
    ) -> Stop:
        """A step is one of `core`, which by default is the one that stopped. Breakpoints on any core end it early.

        If `breakpoints` is a function, a forward motion asks it again whenever it asks `interrupted`.
        """
        current = breakpoints if callable(breakpoints) else lambda: breakpoints
        step = self._step_conditions(motion, core)
        self.is_reversing = motion in (Motion.STEP_BACK, Motion.REVERSE_CONTINUE)
        if self.is_reversing:
            with self._undone_if_interrupted():
                self._go_back(step, current(), interrupted)
        else:
            self.stop = self._go_forward(step, current, interrupted)
        return self.stop or _AT_END

    def go_to_write(self, write: Write, interrupted: Callable[[], bool] = bool) -> None:
        """Go to just after one of the writes that `Replay.trace_writes` has found."""
        with self._undone_if_interrupted():
            self.stop = self._go_to(write.time, "watchpoint", interrupted)._replace(watchpoints=(write.watchpoint,))

    def _step_conditions(self, motion: Motion, core: int | None) -> Conditions | None:
        if motion in (Motion.CONTINUE, Motion.REVERSE_CONTINUE):
            return None
        if self.stop is None or self.stop.position is None:
            return _ANY_STATEMENT
        core = self.stop.core if core is None else core
        # Back from a return, the previous statement is the procedure's last.
        frames = self._call_stack(core) if motion is Motion.STEP_BACK else self.frames(core)
        step = Step(self.stop.position.block, core, len(frames) - 1)
        if motion is Motion.STEP_INTO or not frames:
            return Conditions(step=step._replace(depth=_ANY_DEPTH))
        if motion is not Motion.STEP_OUT:
            return Conditions(step=step)
        # Out of the kernel itself, the step ends when the core is done.
        returns = self._returns_of(frames[0].statement) if step.depth else []
        return Conditions(returns, step=step._replace(depth=step.depth - 1))

    def _returns_of(self, statement: int | None) -> list[int]:
        """Return the stops at which the function of a statement returns."""
        source = None if statement is None else self.statements[statement].source
        return [id_ for id_, each in enumerate(self.statements) if each.kind == "return" and each.source is source]

    def _stops(
        self, step: Conditions | None, breakpoints: Breakpoints, since: int = 0, until: int | None = None
    ) -> Iterator[Stop]:
        """Run on, and yield each stop that counts."""
        conditions = _conditions(breakpoints, step or Conditions())
        found = self._playback.run(conditions._replace(since=since, until=until))
        while found and found.time != until:
            reports = tuple(breakpoints.reports[at] for at in found.points)
            watchpoints = tuple(breakpoints.watchpoints[at] for at in found.watchpoints)
            reason: Reason = "report" if reports else "watchpoint" if watchpoints else "breakpoint"
            self.stop = _as_stop(found, reason)._replace(watchpoints=watchpoints, reports=reports)
            is_hit = found.statement in breakpoints.statements or bool(watchpoints)
            if reports or (is_hit and (breakpoints.accept is None or breakpoints.accept(self.stop))):
                yield self.stop
            elif found.is_step or (step and _ends_step_out(step, found)):
                yield self.stop._replace(reason="step")
            # The engine asks only while it runs for long, which it does not between frequent hits.
            if self._playback.interrupted():
                raise Interrupted
            found = self._playback.run()

    def _go_forward(
        self, step: Conditions | None, current: Callable[[], Breakpoints], interrupted: Callable[[], bool]
    ) -> Stop:
        self._playback.interrupted = lambda: interrupted() or current() is not breakpoints
        while True:
            breakpoints = current()
            try:
                return next(self._stops(step, breakpoints), _AT_END)
            except Interrupted:
                if interrupted():
                    break
        self._playback.interrupted = bool
        stop = next(self._stops(_ANY_STATEMENT, current()), _AT_END)
        return stop._replace(reason="pause") if stop.reason == "step" else stop

    def _go_back(self, step: Conditions | None, breakpoints: Breakpoints, interrupted: Callable[[], bool]) -> None:
        now = self.stop.time if self.stop else 0

        def last_match(conditions: Conditions) -> int:
            """Return 0 if there is none. Times start at 1."""
            time = Playback(self.replay, interrupted).last_match(conditions, now) if now else None
            return time or 0

        # From a core's first statement, go back to that of another core or block.
        stepped = (last_match(step) or last_match(_ANY_STATEMENT)) if step else 0
        hit = None
        if breakpoints.statements or breakpoints.watchpoints or breakpoints.reports:
            # Without conditions the engine finds the last hit alone, which is much faster.
            since = stepped if breakpoints.accept else last_match(_conditions(breakpoints, Conditions()))
            if now and since >= stepped and (since or breakpoints.accept):
                self._playback = Playback(self.replay, interrupted)
                for hit in self._stops(None, breakpoints, since, now):  # noqa: B007
                    if not breakpoints.accept:
                        return
        if hit:
            self._go_to(hit.time, hit.reason, interrupted)
            self.stop = hit
        elif stepped:
            self.stop = self._go_to(stepped, "step", interrupted)
        else:
            self._playback = Playback(self.replay, interrupted)
            self.stop = _as_stop(self._playback.run(_ANY_STATEMENT), "entry")

    def _go_to(self, time: int, reason: Reason, interrupted: Callable[[], bool]) -> Stop:
        self._playback = Playback(self.replay, interrupted)
        return _as_stop(self._playback.run(Conditions(since=time, until=time)), reason)

    @contextmanager
    def _undone_if_interrupted(self) -> Iterator[None]:
        playback, stop = self._playback, self.stop
        try:
            yield
        except Interrupted:
            self._playback, self.stop = playback, stop._replace(reason="pause") if stop and stop.position else stop

    # The state at a stop. Cores are numbered within the block that has stopped.

    def cores(self) -> list[str]:
        """Return the name of each core, which is empty if the block has only one."""
        return self._playback.debugger.cores()

    def frames(self, core: int) -> list[Frame]:
        """Return the call stack, innermost first. It is empty if the core has not started, or is done."""
        return self._call_stack(core)[1 if self.returned(core) else 0 :]

    def returned(self, core: int) -> StatementInfo | None:
        """If a procedure has just returned, return its last stop. The core is then shown on the line of the call."""
        stop = self.stop
        if stop is None or stop.statement is None or stop.core != core:
            return None
        statement = self.statements[stop.statement]
        return statement if statement.kind == "return" and len(self._call_stack(core)) > 1 else None

    def _call_stack(self, core: int) -> list[Frame]:
        stack = self._playback.debugger.call_stack(core)
        if stack is None:
            return []
        spans = spans_of(self._instructions[stack.instruction])
        # A statement is a frame's only if the same calls led to both.
        statements = {tuple(spans_of(self._instructions[marker])[1:]): id_ for marker, id_ in stack.statements}
        return [Frame(span, statements.get(tuple(spans[depth + 1 :]))) for depth, span in enumerate(spans)]

    def value(self, core: int, value_id: int) -> RecordedValue | None:
        return self._playback.debugger.value(core, value_id)

    def read(self, memory: int, start: int, length: int) -> tuple[bytes, bytes]:
        """Return the bytes, and for each whether it is undefined, as in `RegisterValue`. Raises `IndexError`."""
        return self._playback.debugger.read(memory, start, length)

    def running_pipe(self, core: int) -> str | None:
        """Return the pipe of the op that the core is at."""
        stack = self._playback.debugger.call_stack(core)
        return stack.pipe if stack else None

    def pipes(self, core: int) -> list[PipeState]:
        return self._playback.debugger.pipes(core)

    def flags(self, core: int) -> list[FlagState]:
        return self._playback.debugger.flags(core)

    def span(self, instruction: int) -> Span:
        return spans_of(self._instructions[instruction])[0]

    def hits(self, statements: Collection[int]) -> int:
        """Return how often the run has reached these statements up to the stop, on any core."""
        return self._playback.debugger.hits(list(statements))

    def output(self, first: int = 0) -> list[str]:
        """Return the lines that the run has printed up to the stop, without those before the line `first`."""
        return [output_line(*line, self.replay.options.blocks) for line in self._playback.debugger.printed(first)]


def _conditions(breakpoints: Breakpoints, step: Conditions) -> Conditions:
    points = [(report.position, _WHEN.get(report.code, When.BEFORE)) for report in breakpoints.reports]
    statements = [*breakpoints.statements, *step.statements]
    return step._replace(statements=statements, watchpoints=breakpoints.watchpoints, points=points)


def _ends_step_out(conditions: Conditions, found: debugger.Stop) -> bool:
    """Other cores and blocks return from the same procedure too."""
    step = conditions.step
    is_own = step is not None and (found.position.block, found.core) == (step.block, step.core)
    return is_own and found.statement in conditions.statements


def _as_stop(found: debugger.Stop | None, reason: Reason) -> Stop:
    return Stop(reason, found.time, found.core, found.position, found.statement) if found else _AT_END

"""One run under the debugger. Its motions are long, so they run on the worker thread and return what to announce."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from vpto_lowering.debugger.execution import Breakpoints, Motion, Stop
from vpto_lowering.simulator.replay import END, Interrupted
from vpto_lsp.dap.breakpoints import BreakpointManager, DataTarget, Enabled
from vpto_lsp.dap.connection import Json
from vpto_lsp.dap.console import Console
from vpto_lsp.dap.program import Program, RuntimeDiagnostic
from vpto_lsp.dap.triggers import Triggers, engine_breakpoints
from vpto_lsp.workspace.values import FileDiagnostic


class Stopped(NamedTuple):
    # The body of the `stopped` event, without the thread.
    event: Json
    # What stopped the kernel, if that is an exception.
    diagnostics: tuple[FileDiagnostic, ...] = ()


class _Armed(NamedTuple):
    enabled: Enabled
    diagnostics: list[RuntimeDiagnostic]
    breakpoints: Breakpoints


class Session:
    def __init__(self, program: Program, manager: BreakpointManager, console: Console) -> None:
        self.program, self.console, self._manager = program, console, manager
        self.debuggee, self.inspector = program.debug()
        self._triggers = Triggers(program, self.debuggee, self.inspector)
        self._armed: _Armed | None = None

    @property
    def stop(self) -> Stop:
        assert self.debuggee.stop
        return self.debuggee.stop

    @property
    def block(self) -> int:
        return self.stop.position.block if self.stop.position else 0

    def start(self, interrupted: Callable[[], bool], *, pause: bool) -> Stopped | None:
        """Run to the first stop that the launch configuration asks for. With `pause`, that is the first statement."""
        config = self.program.config
        if (element := config.stop_at_write) and not pause:
            target = DataTarget(str(element), (self.program.watch(element),))
            if stopped := self.go_to_write(
                target, interrupted, of_whole_run=True, through_copies=config.through_copies
            ):
                return stopped
            self.console.write(
                f"Nothing writes `{element}`, so the debugger stops at the first statement.", "important"
            )
        on_entry = config.stop_on_entry
        if on_entry is None:
            on_entry = not any(each.statements or each.target for each in self._manager.enabled.breakpoints)
        if not (on_entry or element or pause):
            return self.resume(Motion.CONTINUE, None, interrupted)
        return self._enter("pause" if pause else "entry")

    def resume(self, motion: Motion, core: int | None, interrupted: Callable[[], bool]) -> Stopped | None:
        """Return None at the end of the run."""

        def poll() -> bool:
            self._show_prints()
            return interrupted()

        stop = self.debuggee.resume(motion, core, lambda: self._arm().breakpoints, poll)
        self._show_prints()
        return None if stop.reason == "end" else self._describe(stop)

    def go_to_write(
        self, target: DataTarget, interrupted: Callable[[], bool], *, of_whole_run: bool, through_copies: bool = False
    ) -> Stopped | None:
        """Stop just after the last write of an element. If there is none, stay and return None."""
        now = self.debuggee.stop
        with suppress(Interrupted):
            before = END if of_whole_run or now is None else now.time + 1
            writes = self.program.replay.trace_writes(target.watchpoints, before, interrupted)
            if not writes:
                return None
            # From a stop at a copy, go on to the write that it copied.
            copies = [write.time for write in writes[:-1]]
            again = copies.index(now.time) + 1 if now and now.time in copies else 0
            write, *earlier = writes[-1:] if through_copies else writes[again:]
            self.debuggee.go_to_write(write)
            self._show_prints()
            if earlier and (origin := self.program.files.locate(self.debuggee.span(earlier[0].position.instruction))):
                advice = f"`{target.name}` is a copy of what this line stored; go to its write again to stop there"
                self.console.write(self.console.quote(origin, advice), location=origin)
            wrote = f"wrote `{target.name}`" if write is writes[0] else f"stored the value of `{target.name}`"
            return Stopped({"reason": "data breakpoint", "description": f"Paused after the op that {wrote}"})
        return Stopped({"reason": "pause"}) if now else self._enter("pause")

    def _enter(self, reason: str) -> Stopped | None:
        stopped = self.resume(Motion.STEP_INTO, None, bool)
        if stopped and stopped.event["reason"] in ("step", "breakpoint"):
            stopped.event["reason"] = reason
        return stopped

    def _arm(self) -> _Armed:
        """Return what stops the kernel now. The client can change that while the kernel runs."""
        enabled = self._manager.enabled
        if self._armed is None or self._armed.enabled is not enabled:
            diagnostics = self.program.diagnostics(enabled.filters)
            is_plain = not any(it.condition or it.hit_condition or it.log_message for it in enabled.breakpoints)
            breakpoints = engine_breakpoints(enabled.breakpoints)._replace(
                reports=[each.report for each in diagnostics], accept=None if is_plain else self._accept
            )
            self._armed = _Armed(enabled, diagnostics, breakpoints)
        return self._armed

    def _accept(self, stop: Stop) -> bool:
        triggers = self._triggers.at(stop, self._manager.enabled.breakpoints)
        for trigger in triggers:
            if not (trigger.stops or self.debuggee.is_reversing):
                self._show_prints()
                text = self.inspector.format_log_message(trigger.breakpoint.log_message, stop.core)
                self.console.write(text, location=trigger.breakpoint.location)
        return any(trigger.stops for trigger in triggers)

    def _show_prints(self) -> None:
        self.console.show_prints(self.debuggee.output(self.console.printed))

    def _describe(self, stop: Stop) -> Stopped:
        assert self._armed
        if stop.reason == "report":
            found = tuple(each.diagnostic for each in self._armed.diagnostics if each.report in stop.reports)
            for diagnostic in found:
                self.console.show_diagnostic(diagnostic)
            event = {"reason": "exception", "description": f"Paused on {found[0].code}", "text": found[0].message}
            return Stopped(event, found)
        if stop.reason not in ("breakpoint", "watchpoint"):
            return Stopped({"reason": stop.reason})
        triggers = [each for each in self._triggers.at(stop, self._armed.enabled.breakpoints) if each.stops]
        body: Json = {"reason": "breakpoint", "hitBreakpointIds": [each.breakpoint.id for each in triggers]}
        for each, error in triggers:
            if error:
                self.console.write(error, "stderr", each.location)
                body["text"] = error
            if each.target:
                _, _, _, reads, writes, _ = each.target.watchpoints[0]
                access = "an access to" if reads and writes else "a read of" if reads else "a write to"
                body["description"] = f"Paused after {access} `{each.target.name}`"
        return Stopped(body | {"reason": "data breakpoint"} if stop.reason == "watchpoint" else body)

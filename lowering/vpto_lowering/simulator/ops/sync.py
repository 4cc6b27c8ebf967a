"""Synchronisation: flags, barriers, buffer locks and semaphores."""

from collections import deque

from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.pipes import Signal, Wait

# The cube core addresses the second vector core's semaphores at this offset.
_SECOND_CORE = 16


def _pipe(op: SimOp, attribute: str) -> str:
    return str(op.attributes[attribute]).removeprefix("PIPE_")


def _pair(waiting: deque[Signal], unpaired: deque[Signal]) -> Signal:
    """Match the nth set of a flag with its nth wait, whichever of them is issued first."""
    if waiting:
        return waiting.popleft()
    unpaired.append(Signal())
    return unpaired[-1]


@simulates("set_flag", "wait_flag")
def _flag(op: SimOp, ctx: OpContext) -> Action:
    core = ctx.core
    flag = source, destination, event = _pipe(op, "src_pipe"), _pipe(op, "dst_pipe"), op.attributes["event_id"]
    if "ALL" in flag:
        raise not_simulated("a flag from or to all pipes")
    if op.mnemonic == "set_flag":
        return lambda: core.pipes.signal(source, _pair(core.flag_waits[flag], core.flag_sets[flag]))
    reason = f"nothing sets flag {event.removeprefix('EVENT_')} from {source} to {destination} in time"
    return lambda: core.pipes.wait(destination, Wait(_pair(core.flag_sets[flag], core.flag_waits[flag]), op, reason))


@simulates("barrier")
def _barrier(op: SimOp, ctx: OpContext) -> Action:
    # The simulator always runs a single pipe's work in order, so only `ALL` has an effect.
    return ctx.core.pipes.drain if _pipe(op, "pipe") == "ALL" else lambda: None


@simulates("mem_bar")
def _memory_barrier(op: SimOp, ctx: OpContext) -> Action:
    # `VS_ALL` names the two pipes, and `VST_LD` an access of each.
    before, after = op.attributes["kind"].split("_")
    first, then = before if after == "ALL" else ("V" if access.startswith("V") else "S" for access in (before, after))
    return (lambda: None) if first == then else lambda: ctx.core.pipes.order(first, then)


@simulates("get_buf", "rls_buf")
def _buffer_lock(op: SimOp, ctx: OpContext) -> Action:
    core, pipe, number = ctx.core, _pipe(op, "op_type"), op.attributes["buf_id"]
    # In mode 0, `get_buf` waits for the previous holder. In other modes, `rls_buf` does.
    waits = (op.mnemonic == "get_buf") == (not op.attributes.get("mode"))

    def action() -> None:
        if waits:
            if number in core.releases:
                core.pipes.wait(pipe, Wait(core.releases[number], op, f"buffer {number} is never released"))
            core.held[pipe, number] = core.releases[number] = Signal()
        if op.mnemonic == "rls_buf":
            if (pipe, number) not in core.held:
                core.held[pipe, number] = core.releases[number] = Signal()
            core.pipes.signal(pipe, core.held.pop((pipe, number)))

    return action


@action_for("sync.set", "sync.wait")
def _semaphore(ctx: OpContext, dynamic_event: int = 0) -> None:
    core = ctx.core
    event = ctx.op.attributes.get("event_id", dynamic_event) + _SECOND_CORE * core.core_id.subblock
    if ctx.op.mnemonic == "sync.set":
        core.semaphores[core.core_id.unit, event] += 1
        return
    semaphore = "cube" if core.core_id.unit == "vector" else "vector", event
    if not core.semaphores[semaphore]:
        raise not_simulated(f"`{ctx.op.name}` on a signal from a concurrently running core")
    core.semaphores[semaphore] -= 1

"""Synchronisation: flags, barriers, buffer locks and semaphores."""

from collections import deque
from functools import partial

from vpto_frontend.dialect import ENUMS
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.pipes import Signal, Wait

# The cube core addresses the second vector core's semaphores at this offset.
_SECOND_CORE = 16


def _pipe(op: SimOp, attribute: str) -> str:
    pipe = str(op.attributes[attribute])
    if not pipe.startswith("PIPE_"):
        raise not_simulated(f"the pipe `{pipe}`")
    return pipe.removeprefix("PIPE_")


def _pair(waiting: deque[Signal], unpaired: deque[Signal]) -> Signal:
    """Match the nth set of a flag with its nth wait, whichever of them is issued first."""
    if waiting:
        return waiting.popleft()
    unpaired.append(Signal())
    return unpaired[-1]


@simulates("set_flag", "wait_flag", "set_flag_dyn", "wait_flag_dyn")
def _flag(op: SimOp, ctx: OpContext) -> Action:
    core, source, destination = ctx.core, _pipe(op, "src_pipe"), _pipe(op, "dst_pipe")
    if "ALL" in (source, destination):
        raise not_simulated("a flag from or to all pipes")

    def set_flag(event: int) -> None:
        flag = source, destination, event
        core.pipes.signal(source, _pair(core.flag_waits[flag], core.flag_sets[flag]))

    def wait_flag(event: int) -> None:
        flag = source, destination, event
        reason = f"nothing sets flag ID{event} from {source} to {destination} in time"
        core.pipes.wait(destination, Wait(_pair(core.flag_sets[flag], core.flag_waits[flag]), op, reason))

    action = set_flag if op.mnemonic.startswith("set") else wait_flag
    return action if op.operands else partial(action, ENUMS["event"].cases[op.attributes["event_id"]])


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


@action_for("dsb", "dcci", "set_ffts")
def _no_effect(_: OpContext, *_operands: object) -> None:
    """The simulated core has no data cache, completes each scalar access at once, and signals without memory."""


@simulates("get_buf", "rls_buf", "get_buf_dyn", "rls_buf_dyn")
def _buffer_lock(op: SimOp, ctx: OpContext) -> Action:
    core, pipe, releases = ctx.core, _pipe(op, "op_type"), op.mnemonic.startswith("rls")
    # In mode 0, `get_buf` waits for the previous holder. In other modes, `rls_buf` does.
    waits = releases == bool(op.attributes.get("mode"))

    def action(number: int) -> None:
        if waits:
            if number in core.releases:
                core.pipes.wait(pipe, Wait(core.releases[number], op, f"buffer {number} is never released"))
            core.held[pipe, number] = core.releases[number] = Signal()
        if releases:
            if (pipe, number) not in core.held:
                core.held[pipe, number] = core.releases[number] = Signal()
            core.pipes.signal(pipe, core.held.pop((pipe, number)))

    return action if op.operands else partial(action, op.attributes["buf_id"])


def _consume(ctx: OpContext, semaphore: tuple[str, int]) -> None:
    if not ctx.core.semaphores[semaphore]:
        raise not_simulated(f"`{ctx.op.name}` on a signal from a concurrently running core")
    ctx.core.semaphores[semaphore] -= 1


@action_for("sync.set", "sync.wait", "set_intra_block", "wait_intra_block")
def _semaphore(ctx: OpContext, dynamic_event: int = 0) -> None:
    core = ctx.core
    event = ctx.op.attributes.get("event_id", dynamic_event) + _SECOND_CORE * core.core_id.subblock
    if "set" in ctx.op.mnemonic:
        core.semaphores[core.core_id.unit, event] += 1
    else:
        _consume(ctx, ("cube" if core.core_id.unit == "vector" else "vector", event))


@action_for("set_cross_block", "wait_cross_block")
def _cross_block_semaphore(ctx: OpContext, dynamic_event: int = 0) -> None:
    core_id = ctx.core.core_id
    # Every core of this kind takes part, and they run one after another.
    if core_id.blocks * core_id.subblocks > 1:
        raise not_simulated(f"`{ctx.op.name}` between concurrently running cores")
    semaphore = f"every {core_id.unit}", ctx.op.attributes.get("event_id", dynamic_event)
    if ctx.op.mnemonic.startswith("set"):
        ctx.core.semaphores[semaphore] += 1
    else:
        _consume(ctx, semaphore)

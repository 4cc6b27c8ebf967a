"""Flags, barriers and numbered buffers."""

from __future__ import annotations

from collections import deque

from vpto_lowering.simulator.findings import not_simulated
from vpto_lowering.simulator.ops.table import Action, simulates
from vpto_lowering.simulator.pipes import Signal, Wait
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op

# The semaphores of a block's second vector core, as its cube core numbers them.
_SECOND_CORE = 16


def _pipe(op: Op, attribute: str) -> str:
    return str(op.attributes[attribute]).removeprefix("PIPE_")


def _pair(waiting: deque[Signal], unpaired: deque[Signal]) -> Signal:
    """The nth raising of a flag answers its nth wait, whichever is issued first."""
    if waiting:
        return waiting.popleft()
    unpaired.append(Signal())
    return unpaired[-1]


@simulates("set_flag", "wait_flag")
def _flag(op: Op, port: Port) -> Action:
    core = port.core
    flag = source, destination, event = _pipe(op, "src_pipe"), _pipe(op, "dst_pipe"), op.attributes["event_id"]
    if "ALL" in flag:
        raise not_simulated("a flag from or to all pipes")
    if op.mnemonic == "set_flag":
        return lambda: core.pipes.signal(source, _pair(core.awaited[flag], core.raised[flag]))
    lacking = f"nothing sets flag {event.removeprefix('EVENT_')} from {source} to {destination} in time"
    return lambda: core.pipes.wait(destination, Wait(_pair(core.raised[flag], core.awaited[flag]), op, lacking))


@simulates("barrier")
def _barrier(op: Op, port: Port) -> Action:
    # One pipe's own work is always done in order here.
    return port.core.pipes.drain if _pipe(op, "pipe") == "ALL" else lambda: None


@simulates("mem_bar")
def _memory_barrier(op: Op, port: Port) -> Action:
    # `VS_ALL` names the two pipes, and `VST_LD` an access of each.
    before, after = op.attributes["kind"].split("_")
    first, then = before if after == "ALL" else ("V" if access.startswith("V") else "S" for access in (before, after))
    return (lambda: None) if first == then else lambda: port.core.pipes.order(first, then)


@simulates("get_buf", "rls_buf")
def _buffer_lock(op: Op, port: Port) -> Action:
    core, pipe, number = port.core, _pipe(op, "op_type"), op.attributes["buf_id"]
    # In mode 0 it is the taking that waits for the last holder; in the others, the release.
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


@simulates("sync.set", "sync.wait")
def _semaphore(op: Op, port: Port) -> Action:
    core = port.core

    def action(event: int = op.attributes.get("event_id", 0)) -> None:
        event += _SECOND_CORE * core.place.subblock
        if op.mnemonic == "sync.set":
            core.semaphores[core.place.unit, event] += 1
            return
        semaphore = "cube" if core.place.unit == "vector" else "vector", event
        if not core.semaphores[semaphore]:
            raise not_simulated(f"`{op.name}` for a core that runs beside this one")
        core.semaphores[semaphore] -= 1

    return action

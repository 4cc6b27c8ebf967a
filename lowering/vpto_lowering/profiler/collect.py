"""Makes a `Profile` of the engine's figures."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler.bound import BusiestPipe, describe_bound
from vpto_lowering.profiler.parameters import Parameter
from vpto_lowering.profiler.results import (
    SYNC,
    EventKind,
    InstructionCost,
    LineCost,
    PathShare,
    PipeUsage,
    Profile,
    Timeline,
    WaitCost,
)
from vpto_native.timing import EVENT_FIELDS, Cost, CostKind, Stalls, Timings

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

# In the order in which data flows through them.
_PIPES = ("S", "MTE2", "MTE1", "M", "FIX", "V", "MTE3", "MTE4", "MTE5", "V2")
_ALWAYS_LISTED = ("S", "MTE2", "V", "MTE3")

_ARBITRARY_SIZES = "These sizes were not given, so they are arbitrary: {}."
_SIZES_ON_COMMAND_LINE = f"{_ARBITRARY_SIZES} Set real ones with `--scalar`, `--input` or a `# vpto: run` comment."
_SIZES_IN_EDITOR = f"Set real sizes in a `# vpto: run` comment. {_ARBITRARY_SIZES}"


class SourceOp(NamedTuple):
    name: str
    span: Span
    calls: tuple[Span, ...]


def collect_profile(
    timings: Timings,
    ops: Sequence[SourceOp],
    parameters: Mapping[str, Parameter],
    *,
    blocks: int,
    only_block: int | None,
    sizes: dict[str, int | tuple[int, ...]],
    drawn: dict[str, int | tuple[int, ...]],
    output_elements: int,
) -> Profile:
    """`ops` describes each instruction of the kernel."""
    figures = _Figures(timings, ops, parameters)
    cycles, instructions, waits = round(timings.cycles), figures.instructions(), figures.waits()
    cores = {kind: figures.pipes(kind) for kind in (("cube", "vector") if timings.is_mixed else ("",))}
    path = figures.critical_path()
    used = {name for cost in timings.costs for name in cost.parameters}
    if blocks > 1:
        # Of the two counts of cores, the engine took the one for this kind of kernel.
        counts = (name for name in parameters if name.startswith("machine."))
        used |= {name for name in counts if parameters[name].value == timings.machine_blocks}
    timeline = _read_timeline(timings)
    busiest = figures.busiest_pipe(timings.concurrent_blocks if only_block is None else 1, timeline)
    return Profile(
        cycles=cycles,
        pipes=dict.fromkeys(_ALWAYS_LISTED, PipeUsage(0, 0, 0, 0, 0.0)) | figures.pipes(None),
        cores=cores,
        critical_path=path,
        assumed=figures.assumed_share(timings.costs, lambda cost: cost.critical),
        bound=describe_bound(cycles, busiest, path, waits),
        lines=_sum_lines(instructions),
        waits=waits,
        instructions=instructions,
        timeline=timeline,
        parameters={name: each for name, each in parameters.items() if name in used or each.basis == "override"},
        blocks=blocks if only_block is None else 1,
        waves=-(-blocks // timings.concurrent_blocks) if only_block is None else 1,
        sizes=sizes,
        drawn=drawn,
        output_elements=output_elements,
        notes=tuple(_notes(timings, blocks, only_block, drawn, _SIZES_ON_COMMAND_LINE)),
        editor_notes=tuple(_notes(timings, blocks, only_block, drawn, _SIZES_IN_EDITOR)),
    )


class _Figures:
    def __init__(self, timings: Timings, ops: Sequence[SourceOp], parameters: Mapping[str, Parameter]) -> None:
        self._timings, self._ops, self._parameters = timings, ops, parameters
        self._pipes = timings.pipe_names

    def assumed_share(self, costs: Sequence[Cost], cycles: Callable[[Cost], float]) -> float:
        total = sum(map(cycles, costs))
        return sum(cycles(each) for each in costs if self._is_assumed(each)) / total if total else 0.0

    def pipes(self, kind: str | None) -> dict[str, PipeUsage]:
        """Return the pipes that were used on one kind of core, or on any."""
        timings, usages = self._timings, {}
        costs = _group((it for it in timings.costs if kind in (None, self._kind(it.core))), lambda it: it.pipe)
        times = _group((it for it in timings.pipes if kind in (None, self._kind(it.core))), lambda it: it.pipe)
        for name in _PIPES:
            own = costs[pipe := self._pipes.index(name)]
            busy, waiting = max(((each.busy, each.waiting) for each in times[pipe]), default=(0, 0))
            if own or waiting:
                ops = sum(each.runs for each in own)
                assumed = self.assumed_share(own, lambda cost: cost.busy)
                usages[name] = PipeUsage(round(busy), round(waiting), sum(each.bytes for each in own), ops, assumed)
        return usages

    def busiest_pipe(self, concurrent_blocks: int, timeline: Timeline) -> BusiestPipe | None:
        if (top := max(self._timings.pipes, key=lambda each: each.busy, default=None)) is None:
            return None
        kind = self._kind(top.core)
        total = sum(each.busy for each in self._timings.costs if (self._kind(each.core), each.pipe) == (kind, top.pipe))
        mean = total / concurrent_blocks / (2 if kind == "vector" else 1)
        times = (each for each in self._timings.pipes if each.core == top.core and self._pipes[each.pipe] != "S")
        overlaps = sum(each.busy for each in times) > self._timings.cycles
        is_steady = overlaps and _has_few_gaps(timeline, top.pipe, top.busy, self._timings.cycles)
        return BusiestPipe(kind, self._pipes[top.pipe], top.busy, mean, is_steady)

    def critical_path(self) -> tuple[PathShare, ...]:
        def place(cost: Cost) -> tuple[str, str]:
            return ("", SYNC) if cost.kind == CostKind.LATENCY else (self._kind(cost.core), self._pipes[cost.pipe])

        groups = _group((each for each in self._timings.costs if each.critical), place)
        shares = (PathShare(*key, sum(each.critical for each in costs)) for key, costs in groups.items())
        return tuple(sorted(shares, key=lambda share: -share.cycles))

    def instructions(self) -> tuple[InstructionCost, ...]:
        costs = _group(self._timings.costs, lambda each: each.instruction)
        stalls = _group(self._timings.stalls, lambda each: each.instruction)

        def total(number: int, op: SourceOp) -> InstructionCost:
            own, waits = costs[number], stalls[number]
            pipes = [self._pipes[each.pipe] for each in own if each.kind == CostKind.WORK]
            # A wait runs on the scalar pipe, but it is the stalled pipe that matters.
            pipes += (self._pipes[each.pipe] for each in waits)
            return InstructionCost(
                *op,
                pipe=next((pipe for pipe in pipes if pipe != "S"), "S"),
                runs=sum(each.runs for each in own),
                busy=sum(each.busy for each in own),
                waiting=sum(each.cycles for each in waits),
                critical=sum(each.critical for each in own),
                bytes=sum(each.bytes for each in own),
                active_lanes=sum(each.active_lanes for each in own),
                lanes=sum(each.lanes for each in own),
                assumed=any(self._is_assumed(each) for each in own if each.busy or each.critical),
            )

        return tuple(total(number, op) for number, op in enumerate(self._ops))

    def waits(self) -> tuple[WaitCost, ...]:
        ops, waits = self._ops, []

        def ends(it: Stalls) -> tuple[tuple[str, str], SourceOp, tuple[str, str], SourceOp]:
            waiter = self._kind(it.core), self._pipes[it.pipe]
            setter = self._kind(it.set_core), self._pipes[it.set_pipe]
            return waiter, ops[it.instruction], setter, ops[it.set_instruction]

        for (waiter, wait, setter, set_op), stalls in _group(self._timings.stalls, ends).items():
            flags = tuple(sorted({self._timings.flag_names[flag] for each in stalls for flag in each.flags}))
            count, cycles = sum(each.stalls for each in stalls), sum(each.cycles for each in stalls)
            critical = sum(each.critical for each in stalls)
            waits.append(WaitCost._make((*waiter, flags, *wait, *setter, *set_op, count, cycles, critical)))
        return tuple(sorted(waits, key=lambda each: (-each.critical, -each.waiting)))

    def _kind(self, core: int) -> str:
        return ("vector" if core else "cube") if self._timings.is_mixed else ""

    def _is_assumed(self, cost: Cost) -> bool:
        return any(self._parameters[name].basis == "assumption" for name in cost.parameters)


def _has_few_gaps(timeline: Timeline, pipe: int, busy: float, cycles: float) -> bool:
    """Whether, on its busiest core, nearly all of a pipe's idle time is before its first op or after its last."""
    [ops] = ((timeline.pipe == pipe) & (timeline.kind == EventKind.OP)).nonzero()
    if timeline.dropped or not len(ops):
        return False
    cores = timeline.core[ops]
    ops = ops[cores == np.bincount(cores, timeline.end[ops] - timeline.start[ops]).argmax()]
    return bool(timeline.end[ops[-1]] - timeline.start[ops[0]] - busy < (cycles - busy) / 5)


def _group(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> defaultdict[_Key, list[_Item]]:
    groups: defaultdict[_Key, list[_Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _sum_lines(instructions: Iterable[InstructionCost]) -> tuple[LineCost, ...]:
    def weight(cost: InstructionCost | LineCost) -> tuple[float, float]:
        return cost.critical, cost.busy

    def add_up(costs: list[InstructionCost]) -> LineCost:
        top, summed = max(costs, key=weight), ("busy", "waiting", "critical", "bytes", "active_lanes", "lanes")
        sums: dict[str, Any] = {name: sum(getattr(each, name) for each in costs) for name in summed}
        return LineCost(top.span, top.name, top.pipe, **sums, assumed=any(each.assumed for each in costs))

    lines = []
    costly = (each for each in instructions if each.busy or each.waiting or each.critical or each.bytes or each.lanes)
    for costs in _group(costly, lambda each: each.span[:2]).values():
        sites = [(calls, add_up(own)) for calls, own in _group(costs, lambda each: each.calls).items() if calls]
        lines.append(
            add_up(costs)._replace(call_sites=tuple(sorted(sites, key=lambda it: weight(it[1]), reverse=True)))
        )
    return tuple(sorted(lines, key=weight, reverse=True))


def _notes(
    timings: Timings, blocks: int, only_block: int | None, drawn: Mapping[str, int | tuple[int, ...]], sizes_note: str
) -> Iterator[str]:
    if drawn:
        yield sizes_note.format(", ".join(f"{name} = {value}" for name, value in drawn.items()))
    if only_block is not None and blocks > 1:
        yield f"This is the time of block {only_block} alone, with its share of GM's bandwidth."
    if timings.dropped_events:
        yield f"The timeline was cut, and lacks {timings.dropped_events:,} events. The other figures include them."
    if timings.concurrent_blocks > timings.machine_blocks:
        yield (
            f"The {blocks} blocks wait for each other, so they are timed as if all ran at once, "
            f"but the machine runs only {timings.machine_blocks} at a time."
        )


def _read_timeline(timings: Timings) -> Timeline:
    events = np.frombuffer(timings.events, np.dtype(EVENT_FIELDS, align=True))
    slot = events["block"] % timings.concurrent_blocks
    slots = range(slot.min(), slot.max() + 1) if len(events) else range(0)
    parts = (", cube", ", vector 0", ", vector 1") if timings.is_mixed else ("",)
    unchanged = ("block", "pipe", "kind", "instruction", "start", "end", "bytes", "flag", "critical")
    return Timeline(
        cores=tuple(f"core {number}{part}" for number in slots for part in parts),
        pipes=tuple(timings.pipe_names),
        flags=tuple(timings.flag_names),
        core=(slot - slots.start) * len(parts) + events["core"],
        cause=np.where(events["kind"] == EventKind.WAIT, events["previous"], -1),
        dropped=timings.dropped_events,
        **{name: events[name] for name in unchanged},
    )

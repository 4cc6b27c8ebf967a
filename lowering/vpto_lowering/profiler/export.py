"""A profile as JSON, and its timeline in the Trace Event Format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler.results import EventKind, LineCost, PipeUsage, Profile, Timeline, WaitCost
from vpto_lowering.profiler.sources import Locator, locate_in_file

_Json = dict[str, Any]
_EVENTS_PER_BATCH = 1 << 14
_FLOW = '"name":"signal","cat":"signal","id"'


def to_json(profile: Profile, locate: Locator = locate_in_file) -> _Json:
    """docs/profiler.md describes the keys."""

    def place(span: Span, calls: Sequence[Span] | None = None) -> _Json:
        file, line, _ = locate(span)
        return {"file": file, "line": line} | ({} if calls is None else {"calls": list(map(place, calls))})

    def pipes(usages: Mapping[str, PipeUsage]) -> _Json:
        return {name: usage._asdict() for name, usage in usages.items()}

    def sizes(values: Mapping[str, object]) -> _Json:
        return {name: list(it) if isinstance(it, tuple) else it for name, it in values.items()}

    def figures(cost: LineCost) -> _Json:
        cycles = {name: _number(getattr(cost, name)) for name in ("busy", "waiting", "critical")}
        return cycles | {"bytes": cost.bytes, "active_lanes": cost.active_lanes, "lanes": cost.lanes}

    def line(cost: LineCost) -> _Json:
        sites = [{"calls": list(map(place, calls)), **figures(own)} for calls, own in cost.call_sites]
        what = {"op": cost.op, "pipe": cost.pipe, "assumed": cost.assumed}
        return place(cost.span) | what | figures(cost) | {"call_sites": sites}

    def wait(cost: WaitCost) -> _Json:
        return place(cost.span, cost.calls) | {
            "op": cost.op,
            "core": cost.core,
            "pipe": cost.pipe,
            "flags": list(cost.flags),
            "set": place(cost.set_span, cost.set_calls)
            | {"op": cost.set_op, "core": cost.set_core, "pipe": cost.set_pipe},
            "stalls": cost.stalls,
            "waiting": _number(cost.waiting),
            "critical": _number(cost.critical),
        }

    return {
        "cycles": profile.cycles,
        "bound": profile.bound,
        "notes": list(profile.notes),
        "sizes": sizes(profile.sizes),
        "drawn": sizes(profile.drawn),
        "output_elements": profile.output_elements,
        "blocks": profile.blocks,
        "waves": profile.waves,
        "pipes": pipes(profile.pipes),
        "cores": {kind: pipes(usages) for kind, usages in profile.cores.items() if kind},
        "critical_path": [each._asdict() | {"cycles": _number(each.cycles)} for each in profile.critical_path],
        "assumptions": {
            "summary": profile.assumptions,
            "critical_path": profile.assumed,
            "parameters": [name for name, each in profile.parameters.items() if each.basis == "assumption"],
        },
        "overrides": {name: _number(value) for name, value in profile.overrides.items()},
        "lane_utilisation": profile.lane_utilisation,
        "ops": profile.ops,
        "lines": list(map(line, profile.lines)),
        "waits": list(map(wait, profile.waits)),
        "timeline": {"events": len(profile.timeline), "dropped": profile.timeline.dropped},
    }


def format_trace(profiles: Mapping[str, tuple[Profile, Locator]]) -> Iterator[str]:
    """Yield the text of one trace, in pieces. The keys prefix the names of cores. A microsecond stands for a cycle."""
    about = {
        label.strip() or "profile": {
            "cycles": profile.cycles,
            "assumptions": profile.assumptions,
            "notes": profile.notes,
            "dropped_events": profile.timeline.dropped,
        }
        for label, (profile, _) in profiles.items()
    }
    yield f'{{"otherData":{json.dumps({"unit": "1 us is 1 cycle", **about})},"traceEvents":['
    processes, flows, separator = 1, 1, "\n"
    for label, (profile, locate) in profiles.items():
        for event in _trace_events(profile, locate, label, processes, flows):
            yield separator + event
            separator = ",\n"
        processes += len(profile.timeline.cores)
        flows += len(profile.timeline)
    yield "\n]}\n"


def _trace_events(profile: Profile, locate: Locator, label: str, first_process: int, first_flow: int) -> Iterator[str]:
    """A core is a process, and a pipe a thread. Events are formatted by hand, since there may be millions."""
    timeline, cut = profile.timeline, " (timeline cut)" * bool(profile.timeline.dropped)
    # Perfetto identifies a thread by its ID alone.
    threads = (timeline.core + first_process) * 16 + timeline.pipe + 1
    for core, name in enumerate(timeline.cores):
        yield _metadata("process_name", core + first_process, 0, name=label + name + cut)
        yield _metadata("process_sort_index", core + first_process, 0, sort_index=core + first_process)
    for thread in sorted(set(threads.tolist())):
        yield _metadata("thread_name", thread // 16, thread, name=timeline.pipes[thread % 16 - 1])

    @cache
    def describe(kind: int, instruction: int, flag: int, is_scalar: bool) -> str:
        op = profile.instructions[instruction]
        name = op.name.removeprefix("pto.")
        if kind != EventKind.OP:
            name = f"{'wait for' if kind == EventKind.WAIT else 'set'} {timeline.flags[flag] or name}"
        elif is_scalar:
            name = "scalar ops"
        source = " called from ".join("{}:{}".format(*locate(span)) for span in (op.span, *op.calls))
        category = EventKind(kind).name.lower()
        return f'"ph":"X","name":{json.dumps(name)},"cat":"{category}","args":{{"source":{json.dumps(source)}'

    waits: dict[int, list[int]] = {}
    for wait in (timeline.cause >= 0).nonzero()[0].tolist():
        waits.setdefault(int(timeline.cause[wait]), []).append(wait)
    scalar = timeline.pipes.index("S")
    columns = [threads, timeline.kind, timeline.instruction, timeline.flag, timeline.start, timeline.end]
    columns += [timeline.block, timeline.bytes, timeline.critical, timeline.cause]
    for first in range(0, len(timeline), _EVENTS_PER_BATCH):
        rows = zip(*(each[first : first + _EVENTS_PER_BATCH].tolist() for each in columns), strict=True)
        for number, (thread, kind, op, flag, start, end, block, size, critical, cause) in enumerate(rows, first):
            row = f'"pid":{thread // 16},"tid":{thread}'
            details = f'"block":{block}' + f',"bytes":{size}' * bool(size) + ',"critical":true' * critical
            head = describe(kind, op, flag, thread % 16 - 1 == scalar)
            yield f'{{{head},{details}}},{row},"ts":{start:.15g},"dur":{end - start:.15g}}}'
            # Each end of a flow binds to the latest slice of its row, so it must follow that slice directly.
            for wait in waits.get(number, ()):
                yield f'{{"ph":"s",{_FLOW}:{first_flow + wait},{row},"ts":{_just_before_end(timeline, number):.15g}}}'
            if cause >= 0:
                time = max(_just_before_end(timeline, cause), _just_before_end(timeline, number))
                yield f'{{"ph":"f","bp":"e",{_FLOW}:{first_flow + number},{row},"ts":{time:.15g}}}'


def _just_before_end(timeline: Timeline, event: int) -> float:
    return float(max(timeline.start[event], timeline.end[event] - 0.001))


def _metadata(kind: str, process: int, thread: int, **arguments: object) -> str:
    return json.dumps({"ph": "M", "name": kind, "pid": process, "tid": thread, "args": arguments})


def _number(value: float) -> float:
    return int(value) if value == int(value) else round(value, 3)

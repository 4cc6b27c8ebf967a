"""One block's timeline at the resolution of a view. docs/protocol.md describes the JSON, under `vpto/timeline`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler.results import EventKind, Profile, Timeline

_Line = TypeVar("_Line", bound=Hashable)
Array = NDArray[Any]
Json = dict[str, Any]
# The name of the row that is busy while two or more pipes of a core are.
OVERLAP = "overlap"
# In the order in which data flows through them.
_PIPE_ORDER = ("S", "MTE2", "MTE1", "M", "FIX", "V", "MTE3")
# A row with more events than this in each pixel is aggregated.
_MAX_DENSITY = 0.5
# Bounds the table of cycles by pixel and op, for a kernel that is unrolled to thousands of ops.
_MAX_TABLE_SIZE = 1 << 20


class _Intervals(NamedTuple):
    """Sorted and disjoint."""

    start: Array
    end: Array
    # An index into the timeline, or -1.
    event: Array

    def where(self, chosen: Array | slice) -> "_Intervals":
        return _Intervals(self.start[chosen], self.end[chosen], self.event[chosen])

    def within(self, start: float, end: float) -> "_Intervals":
        return self.where(slice(self.end.searchsorted(start, "right"), self.start.searchsorted(end)))

    @property
    def cycles(self) -> float:
        return float((self.end - self.start).sum())


@dataclass(frozen=True)
class _Row:
    usage: Json
    busy: _Intervals
    waiting: _Intervals
    critical: _Intervals


def name_events(
    profile: Profile, line_of: Callable[[Span], _Line | None]
) -> tuple[list[tuple[str, tuple[_Line, ...]]], Array]:
    """Return the ops, each a name and a stack of lines, and each event's index among them. Unrolled copies are one."""
    timeline = profile.timeline
    # A run of scalar ops has the instruction that it leads up to, but must not have its name.
    is_scalar = (timeline.pipe == timeline.pipes.index("S")) & (timeline.kind == EventKind.OP)
    keys = 2 * timeline.instruction.astype(np.int64) + is_scalar
    numbers = np.zeros(2 * len(profile.instructions), np.int32)
    ops: dict[tuple[str, tuple[_Line, ...]], int] = {}
    for key in np.flatnonzero(np.bincount(keys)).tolist():
        op = profile.instructions[key // 2]
        name = "scalar ops" if key % 2 else "vector scope" if op.name.endswith("vecscope") else op.name
        stack = tuple(filter(None, map(line_of, (op.span, *op.calls))))
        numbers[key] = ops.setdefault((name.removeprefix("pto."), stack), len(ops))
    return list(ops), numbers[keys]


def last_block(timeline: Timeline) -> int:
    """Return the block in which the critical path ends, or else the recorded block that ends last."""
    candidates = np.flatnonzero(timeline.critical) if timeline.critical.any() else np.arange(len(timeline))
    return int(timeline.block[candidates[timeline.end[candidates].argmax()]]) if len(timeline) else 0


class BlockView:
    """`ops` has, for each event of the timeline, the number by which the JSON names its op."""

    def __init__(self, timeline: Timeline, ops: Array, block: int) -> None:
        self._timeline, self._ops, self._block = timeline, ops, block
        events = np.flatnonzero(timeline.block == block)
        self._start = float(timeline.start[events].min()) if len(events) else 0.0
        self._end = float(timeline.end[events].max()) if len(events) else 0.0
        self._rows: list[_Row] = []
        self._row_numbers: dict[tuple[int, int], int] = {}
        for core in np.unique(timeline.core[events]).tolist():
            self._add_core(core, events[timeline.core[events] == core])

    def describe(self, start: float | None, end: float | None, width: int) -> Json:
        """Each row has its events in this range if they fit in `width` pixels, or else its occupancy."""
        if start is None or end is None:
            start, end = self._start, max(self._end, self._start + 1)
        return {
            "block": self._block,
            "extent": {"start": self._start, "end": self._end},
            "cut": self._timeline.dropped > 0,
            "start": start,
            "end": end,
            "width": width,
            "rows": [row.usage | self._describe_row(row, start, end, width) for row in self._rows],
        }

    def _add_core(self, core: int, events: Array) -> None:
        timeline, units = self._timeline, []
        for pipe in sorted(np.unique(timeline.pipe[events]).tolist(), key=lambda it: _rank(timeline.pipes[it])):
            on_pipe = events[timeline.pipe[events] == pipe]
            timed = on_pipe[timeline.end[on_pipe] > timeline.start[on_pipe]]
            intervals = _Intervals(timeline.start[timed].astype(float), timeline.end[timed].astype(float), timed)
            is_wait = timeline.kind[timed] == EventKind.WAIT
            busy, waiting = intervals.where(~is_wait), intervals.where(is_wait)
            usage = _usage(timeline.cores[core], timeline.pipes[pipe], busy, waiting, timeline.bytes[on_pipe].sum())
            self._row_numbers[core, pipe] = len(self._rows)
            self._rows.append(_Row(usage, busy, waiting, self._critical_parts(intervals)))
            # The scalar pipe issues the others' ops, so it overlaps them even in a serial kernel.
            if timeline.pipes[pipe] != "S" and len(busy.start):
                units.append(busy)
        if len(units) > 1:
            overlap, each = _at_least(2, units), [unit.cycles for unit in units]
            none = overlap.where(slice(0))
            # The core works for `sum(each)` cycles if nothing overlaps, and at best for `max(each)`.
            hidden = (sum(each) - _at_least(1, units).cycles) / (sum(each) - max(each))
            usage = _usage(timeline.cores[core], OVERLAP, overlap, none, 0) | {"hidden": round(hidden, 6)}
            self._rows.append(_Row(usage, overlap, none, none))

    def _critical_parts(self, intervals: _Intervals) -> _Intervals:
        """The path joins a wait only at the set that ends it. Until then, it is on the pipe of that set."""
        timeline = self._timeline
        start, end, event = intervals.where(timeline.critical[intervals.event].astype(bool))
        cause = timeline.cause[event]
        start = np.where(cause >= 0, timeline.end[cause].clip(start, end), start)
        return _Intervals(start, end, event).where(end > start)

    def _describe_row(self, row: _Row, start: float, end: float, width: int) -> Json:
        busy, waiting = row.busy.within(start, end), row.waiting.within(start, end)
        if len(busy.start) + len(waiting.start) <= max(width * _MAX_DENSITY, 1):
            listed = (zip(*(column.tolist() for column in each), strict=True) for each in (busy, waiting))
            return {"events": [self._describe_event(*each) for each in sorted(it for kind in listed for it in kind)]}
        edges = np.linspace(start, end, width + 1)
        layers = {
            name: {"percent": _percent(each, edges), "op": self._dominant_ops(each, edges)}
            for name, each in (("busy", busy), ("waiting", waiting))
        }
        return {"pixels": layers | {"critical": _percent(row.critical.within(start, end), edges)}}

    def _describe_event(self, start: float, end: float, event: int) -> Json:
        timeline = self._timeline
        found = {"start": start, "end": end, "op": -1, "waiting": False, "critical": False}
        if event < 0:
            return found
        found["op"] = int(self._ops[event])
        found["waiting"] = bool(timeline.kind[event] == EventKind.WAIT)
        found["critical"] = bool(timeline.critical[event])
        details: Json = {"bytes": int(timeline.bytes[event])} if timeline.bytes[event] else {}
        if timeline.flag[event] >= 0:
            details["flag"] = timeline.flags[timeline.flag[event]]
        cause = int(timeline.cause[event])
        if cause >= 0 and timeline.block[cause] == timeline.block[event]:
            row = self._row_numbers[int(timeline.core[cause]), int(timeline.pipe[cause])]
            details["cause"] = {"row": row, "time": float(timeline.end[cause]), "op": int(self._ops[cause])}
        return found | details

    def _dominant_ops(self, intervals: _Intervals, edges: Array) -> list[int]:
        """Return, for each pixel, the op that has most of its cycles, or -1."""
        width = len(edges) - 1
        if not len(intervals.event) or intervals.event[0] < 0:
            return [-1] * width
        ops = self._ops[intervals.event]
        count = int(ops.max()) + 1
        if width > 1 and width * count > _MAX_TABLE_SIZE:
            halves = edges[: width // 2 + 1], edges[width // 2 :]
            return [op for half in halves for op in self._dominant_ops(intervals.within(half[0], half[-1]), half)]
        # Split the intervals at the pixels' edges.
        first = (edges.searchsorted(intervals.start, "right") - 1).clip(0, width - 1)
        pieces = (edges.searchsorted(intervals.end) - 1).clip(first, width - 1) - first + 1
        owner = np.repeat(np.arange(len(ops)), pieces)
        pixel = np.arange(len(owner)) + (first - pieces.cumsum() + pieces)[owner]
        cycles = np.minimum(intervals.end[owner], edges[pixel + 1]) - np.maximum(intervals.start[owner], edges[pixel])
        table = np.bincount(pixel * count + ops[owner], cycles, width * count).reshape(width, count)
        return list(np.where(table.any(1), table.argmax(1), -1).tolist())


def _usage(core: str, pipe: str, busy: _Intervals, waiting: _Intervals, moved: int) -> Json:
    return {"core": core, "pipe": pipe, "busy": busy.cycles, "waiting": waiting.cycles, "bytes": int(moved)}


def _rank(pipe: str) -> int:
    return _PIPE_ORDER.index(pipe) if pipe in _PIPE_ORDER else len(_PIPE_ORDER)


def _at_least(count: int, pipes: list[_Intervals]) -> _Intervals:
    """Return the times at which `count` or more of the pipes are busy."""
    times = np.concatenate([each.start for each in pipes] + [each.end for each in pipes])
    order = times.argsort(kind="stable")
    times, depth = times[order], np.where(order < len(times) // 2, 1, -1).cumsum()
    # Only the depth after the last change at each time matters.
    settled = np.append(times[1:] > times[:-1], True)
    changes = np.diff((depth[settled] >= count).astype(np.int8), prepend=0)
    start, end = times[settled][changes > 0], times[settled][changes < 0]
    return _Intervals(start, end, np.full(len(start), -1))


def _percent(intervals: _Intervals, edges: Array) -> list[int]:
    """Return how much of each pixel the intervals cover. Any part at all is at least 1%, so that it stays visible."""
    if not len(intervals.start):
        return [0] * (len(edges) - 1)
    lengths = intervals.end - intervals.start
    last = (intervals.start.searchsorted(edges, "right") - 1).clip(0)
    covered = np.diff(lengths.cumsum()[last] - (intervals.end[last] - edges).clip(0, lengths[last])) / np.diff(edges)
    return list(np.where(covered > 1e-9, np.rint(100 * covered).clip(1, 100), 0).astype(int).tolist())

"""The view of a timeline, against the same figures counted cycle by cycle."""

import numpy as np
import pytest

from vpto_lowering.profiler import Timeline, timeline_view
from vpto_lowering.profiler.timeline_view import BlockView

PIPES = ("S", "MTE2", "V", "MTE3")
IDLE, OPS = -1, 5


def random_timeline(seed):
    """Return a timeline, and by pipe, kind and cycle the op that runs there."""
    random, events = np.random.default_rng(seed), []
    cycles = np.full((len(PIPES), 2, 8000), IDLE)
    for pipe in range(len(PIPES)):
        time = 0
        while time < 6000:
            time += random.choice([0, 0, 3])
            length, kind, op = random.choice([0, 1, 2, 5, 9, 90]), random.integers(2), random.integers(OPS)
            events.append((pipe, kind, op, time, time + length))
            cycles[pipe, kind, time : time + length] = op
            time += length
    pipe, kind, op, start, end = np.array(events).T
    zero = np.zeros_like(pipe)
    columns = {"core": zero, "block": zero, "bytes": zero, "cause": zero - 1, "flag": zero - 1, "critical": op == 0}
    return Timeline(
        ("core 0",), PIPES, (), pipe=pipe, kind=kind, instruction=op, start=start, end=end, **columns
    ), cycles


@pytest.mark.parametrize("table_size", [1 << 20, 16])
@pytest.mark.parametrize("seed", range(3))
def test_pixels_have_the_occupancy_and_the_dominant_op(seed, table_size, monkeypatch):
    monkeypatch.setattr(timeline_view, "_MAX_TABLE_SIZE", table_size)
    timeline, cycles = random_timeline(seed)
    width, start, end = 120, 1003, 1003 + 120 * 50
    *rows, overlap = BlockView(timeline, timeline.instruction, 0).describe(start, end, width)["rows"]
    by_pixel = cycles[..., start:end].reshape(len(PIPES), 2, width, 50)
    for row, own in zip(rows, by_pixel, strict=True):
        for name, ops in zip(("busy", "waiting"), own, strict=True):
            counts = np.stack([(ops == op).sum(1) for op in range(OPS)], 1)
            assert row["pixels"][name]["percent"] == (2 * counts.sum(1)).tolist()
            assert row["pixels"][name]["op"] == np.where(counts.any(1), counts.argmax(1), IDLE).tolist()
        assert row["pixels"]["critical"] == (2 * (own == 0).sum((0, 2))).tolist()
    both = (cycles[1:, 0] != IDLE).sum(0) >= 2
    assert (overlap["pipe"], overlap["busy"]) == ("overlap", both.sum())
    busy = cycles[1:, 0] != IDLE
    assert overlap["hidden"] == round((busy.sum() - busy.any(0).sum()) / (busy.sum() - busy.sum(1).max()), 6)
    assert overlap["pixels"]["busy"]["percent"] == (2 * both[start:end].reshape(width, 50).sum(1)).tolist()


def test_a_narrow_range_has_exactly_the_events_that_touch_it():
    timeline, _ = random_timeline(0)
    rows = BlockView(timeline, timeline.instruction, 0).describe(2000, 2300, 500)["rows"]
    touches = (timeline.end > np.maximum(timeline.start, 2000)) & (timeline.start < 2300)
    for pipe in range(len(PIPES)):
        columns = timeline.start, timeline.end, timeline.instruction, timeline.kind == 1
        expected = list(zip(*(each[touches & (timeline.pipe == pipe)] for each in columns), strict=True))
        assert expected
        assert [(it["start"], it["end"], it["op"], it["waiting"]) for it in rows[pipe]["events"]] == expected


def test_a_block_that_was_not_recorded_has_no_rows():
    timeline, _ = random_timeline(0)
    assert BlockView(timeline, timeline.instruction, 1).describe(None, None, 500)["rows"] == []

"""Runs Python's cyclic garbage collector between keystrokes, never in the middle of one."""

import gc
from collections.abc import Callable

# After this many allocations, a collection runs even if the worker is busy.
_MAX_ALLOCATIONS = 100_000
# A full collection is slow with many files open, so it waits for a long pause or for many young collections.
_PAUSE_SECONDS = 2.0
_YOUNG_COLLECTIONS_BEFORE_FULL = 200


def collect_if_overdue() -> None:
    if gc.get_count()[0] > _MAX_ALLOCATIONS:
        _collect()


def collect_while_idle(poll: Callable[[float], bool]) -> None:
    """Collect while the worker is idle. `poll(seconds)` waits for a message, and returns whether one came."""
    if not poll(0.005):
        _collect()
        if not poll(_PAUSE_SECONDS):
            gc.collect()


def _collect() -> None:
    gc.collect(2 if gc.get_count()[2] > _YOUNG_COLLECTIONS_BEFORE_FULL else 1)

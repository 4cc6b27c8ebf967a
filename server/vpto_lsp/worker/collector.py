"""Runs Python's cycle collector between keystrokes, and not in the middle of one."""

from __future__ import annotations

import gc
from collections.abc import Callable

# New containers after which a collection cannot wait for a pause.
_BACKLOG = 100_000
# A pass over everything takes long with many files open, so it waits for a longer pause, or for many short ones.
_PAUSE_SECONDS = 2.0
_YOUNG_PASSES_BEFORE_FULL = 200


class Collector:
    def start(self) -> None:
        gc.freeze()
        gc.disable()

    def keep_up(self) -> None:
        if gc.get_count()[0] > _BACKLOG:
            self._collect()

    def rest(self, woken: Callable[[float], bool]) -> None:
        """There is no work. `woken` waits for some, for at most so many seconds."""
        if woken(0.005):
            return
        self._collect()
        if not woken(_PAUSE_SECONDS):
            gc.collect()

    def _collect(self) -> None:
        gc.collect(2 if gc.get_count()[2] > _YOUNG_PASSES_BEFORE_FULL else 1)

"""Shared memory in which the worker records its current work, so that the server can tell what caused a crash."""

import mmap
import pickle

from vpto_lsp.worker.messages import WorkUnit

SIZE = 1 << 14


class CrashContext:
    def __init__(self, descriptor: int) -> None:
        self._page = mmap.mmap(descriptor, SIZE)

    def write(self, unit: WorkUnit | None) -> None:
        record = pickle.dumps(unit) if unit else b""
        # The first byte marks the record as valid. It is set last, in case the worker is killed while writing.
        self._page[0] = 0
        if 0 < len(record) < SIZE:
            self._page[1 : len(record) + 1] = record
            self._page[0] = 1

    def read(self) -> WorkUnit | None:
        unit: WorkUnit | None = pickle.loads(self._page[1:]) if self._page[0] else None
        return unit

"""A page of memory on which the worker notes what it is doing, so that the server can tell what ended it."""

from __future__ import annotations

import mmap
import pickle

from vpto_lsp.worker.messages import Suspect

SIZE = 1 << 14


class Breadcrumb:
    def __init__(self, descriptor: int) -> None:
        self._page = mmap.mmap(descriptor, SIZE)

    def write(self, suspect: Suspect | None) -> None:
        note = pickle.dumps(suspect) if suspect else b""
        # The first byte goes last, so that a kill in between leaves no half of a note.
        self._page[0] = 0
        if 0 < len(note) < SIZE:
            self._page[1 : len(note) + 1] = note
            self._page[0] = 1

    def read(self) -> Suspect | None:
        suspect: Suspect | None = pickle.loads(self._page[1:]) if self._page[0] else None
        return suspect

"""Notes what the worker is about to do, bounds its time, and refuses what has ended a worker before."""

from __future__ import annotations

import signal
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from vpto_frontend.limits import WORKER_TIME
from vpto_lsp.ide.state import Ide
from vpto_lsp.worker.breadcrumb import Breadcrumb
from vpto_lsp.worker.messages import Suspect
from vpto_lsp.workspace.kernels import AnalysisSkipped, Kernel


class Guard:
    def __init__(self, breadcrumb: Breadcrumb, ide: Ide) -> None:
        self.culprits: Mapping[Suspect, str] = {}
        self._breadcrumb = breadcrumb
        self._ide = ide
        self._current: Suspect | None = None

    def kernel(self, kernel: Kernel) -> AbstractContextManager[None]:
        chunk = self._ide.chunk(kernel.definition.source.anchor)
        fingerprint = zlib.crc32(chunk.text.encode(errors="replace")) if chunk else 0
        return self._watch(Suspect(kernel.path, kernel.name, fingerprint))

    def document(self, path: str, revision: int | None) -> AbstractContextManager[None]:
        return nullcontext() if revision is None else self._watch(Suspect(path, "", revision))

    def trusts(self, path: str, revision: int) -> bool:
        return Suspect(path, "", revision) not in self.culprits

    @contextmanager
    def _watch(self, suspect: Suspect) -> Iterator[None]:
        if suspect in self.culprits:
            subject = f"`{suspect.name}`" if suspect.name else "this file"
            cause = self.culprits[suspect]
            raise AnalysisSkipped(
                f"the analysis process was ended by {cause} while it checked {subject}; edit it to try again"
            )
        outer = self._current
        self._note(suspect)
        try:
            yield
        finally:
            self._note(outer)

    def _note(self, suspect: Suspect | None) -> None:
        self._current = suspect
        self._breadcrumb.write(suspect)
        # Nothing handles the signal, so it ends even a loop in native code. Only processor time counts.
        signal.setitimer(signal.ITIMER_PROF, WORKER_TIME.maximum if suspect else 0)

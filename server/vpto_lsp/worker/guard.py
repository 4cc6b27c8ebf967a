"""Records each unit of work, limits its CPU time, and skips any that has crashed an earlier worker."""

import signal
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from vpto_frontend.limits import WORKER_TIME
from vpto_lsp.ide.state import Ide
from vpto_lsp.worker.crash_context import CrashContext
from vpto_lsp.worker.messages import WorkUnit
from vpto_lsp.workspace.kernels import AnalysisSkipped, Kernel


class CrashGuard:
    def __init__(self, crash_context: CrashContext, ide: Ide) -> None:
        self.quarantined: Mapping[WorkUnit, str] = {}
        self._crash_context = crash_context
        self._ide = ide
        self._current: WorkUnit | None = None

    def kernel(self, kernel: Kernel) -> AbstractContextManager[None]:
        chunk = self._ide.chunk(kernel.definition.source.anchor)
        fingerprint = zlib.crc32(chunk.text.encode(errors="replace")) if chunk else 0
        return self._guard(WorkUnit(kernel.path, kernel.name, fingerprint))

    def document(self, path: str, revision: int | None) -> AbstractContextManager[None]:
        return nullcontext() if revision is None else self._guard(WorkUnit(path, "", revision))

    def is_quarantined(self, path: str, revision: int) -> bool:
        return WorkUnit(path, "", revision) in self.quarantined

    @contextmanager
    def _guard(self, unit: WorkUnit) -> Iterator[None]:
        if unit in self.quarantined:
            subject = f"`{unit.name}`" if unit.name else "this file"
            reason = f"the analysis process was ended by {self.quarantined[unit]} while it checked {subject}"
            raise AnalysisSkipped(f"{reason}; edit it to try again")
        outer = self._current
        self._enter(unit)
        try:
            yield
        finally:
            self._enter(outer)

    def _enter(self, unit: WorkUnit | None) -> None:
        self._current = unit
        self._crash_context.write(unit)
        # SIGPROF has no handler, so it kills the process even inside native code. Only CPU time counts.
        signal.setitimer(signal.ITIMER_PROF, WORKER_TIME.maximum if unit else 0)

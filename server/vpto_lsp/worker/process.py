"""Starts a worker. This imports little, so that the worker can load the analysis while the server loads pygls."""

import tempfile

from vpto_lsp.ipc.process import ChildProcess
from vpto_lsp.worker.crash_context import SIZE, CrashContext


class WorkerProcess(ChildProcess):
    def __init__(self) -> None:
        with tempfile.TemporaryFile() as page:
            page.truncate(SIZE)
            self.crash_context = CrashContext(page.fileno())
            super().__init__("vpto_lsp.worker", page.fileno())

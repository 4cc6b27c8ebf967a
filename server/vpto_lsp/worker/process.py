"""Starts a worker. This imports little, so that the worker loads the analysis while the server loads pygls."""

from __future__ import annotations

import socket
import subprocess
import sys
import tempfile

from vpto_lsp.worker.breadcrumb import SIZE, Breadcrumb
from vpto_lsp.worker.messages import Suspect


class WorkerProcess:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as page:
            page.truncate(SIZE)
            self._breadcrumb = Breadcrumb(page.fileno())
            descriptors = (theirs.fileno(), page.fileno())
            # -P keeps the workspace off the import path. Nothing is written to stdin: its end tells of ours.
            command = [sys.executable, "-P", "-m", "vpto_lsp.worker", *map(str, descriptors)]
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, pass_fds=descriptors)
        self.pid = self._child.pid

    def stop(self) -> tuple[int, Suspect | None]:
        """Its exit status, and what it was doing. It holds nothing that needs saving."""
        self._child.kill()
        self._child.communicate()
        self.socket.close()
        return self._child.returncode, self._breadcrumb.read()

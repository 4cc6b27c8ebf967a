"""Starts and stops a child. This does not import asyncio, so that `serve` can start the worker before anything else."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress


class ChildProcess:
    """`python -m MODULE SOCKET [DESCRIPTOR...]`, in its own process group."""

    def __init__(self, module: str, *descriptors: int) -> None:
        self.socket, child_socket = socket.socketpair()
        with child_socket:
            inherited = (child_socket.fileno(), *descriptors)
            # -P keeps the workspace off the import path. Stdin is never written to: it closes when the server exits.
            command = [sys.executable, "-P", "-m", module, *map(str, inherited)]
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=2, pass_fds=inherited, start_new_session=True
            )
        self.pid = self._child.pid

    def stop(self, grace_seconds: float = 0) -> int:
        """Kill the process group unless the child exits within `grace_seconds`, and return the exit status."""
        try:
            self._child.wait(grace_seconds)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError, PermissionError):  # It has just exited.
                os.killpg(self.pid, signal.SIGKILL)
        self._child.communicate()
        return self._child.returncode

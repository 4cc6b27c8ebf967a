"""Runs ptoas without the cost of starting it, where it is a Python package.

A small kernel takes a fraction of the time that ptoas needs to import itself. So `scripts/fork_server.py` does that
once. Any other ptoas, such as a wrapper that may choose another installation, runs as an ordinary program.
"""

import atexit
import json
import os
import re
import socket
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vpto_frontend.targets import Options
from vpto_lowering.targets import process
from vpto_lowering.targets.ptoas import fingerprint

SCRIPTS = Path(__file__).with_name("scripts")
# What an installer writes for an entry point. For a long path, a shell starts the interpreter.
_INTERPRETER = re.compile(r"""#!(?:/bin/sh\n'''exec' ["']?(/[^"'\n]+?)["']? "\$0"|(/\S*python[\d.]*)\n)""")
_ENTRY_POINT = re.compile(r"^from ptoas\.\S+ import ", re.MULTILINE)
_MAX_SCRIPT_BYTES = 1024


class ForkServer:
    """Thread-safe. The process starts on demand, and ends when ours does or when it has been idle for a while."""

    def __init__(self, python: str) -> None:
        self.python = python
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def run(self, arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]:
        """Like `process.run`, for a Python script."""
        request = {"arguments": arguments, "folder": str(folder or "/"), "environment": process.environment(folder)}
        name, response = Path(arguments[0]).name, b""
        with suppress(OSError), self._connect() as connection:
            connection.sendall(json.dumps(request).encode() + b"\n")
            for seconds in process.poll(name, options):
                connection.settimeout(seconds)
                with suppress(TimeoutError):
                    if not (chunk := connection.recv(1 << 20)) or (response := response + chunk).endswith(b"\n"):
                        break
        if not response.endswith(b"\n"):
            # The server has died. An ordinary run either works or shows why.
            return process.run([self.python, *arguments], options, folder, name)
        return process.check_for_crash(name, *json.loads(response))

    def start(self) -> socket.socket:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self._stop()
            if not self._running:
                ours, theirs = socket.socketpair()
                with theirs:
                    command, null = [self.python, str(SCRIPTS / "fork_server.py")], subprocess.DEVNULL
                    child = subprocess.Popen(
                        command, stdin=theirs.fileno(), stdout=null, stderr=null, cwd="/", start_new_session=True
                    )
                self._running = child, ours
            return self._running[1]

    def close(self) -> None:
        """Jobs that have started are not affected."""
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        if self._running:
            (child, control), self._running = self._running, None
            control.close()
            child.kill()
            child.wait()

    def _connect(self) -> socket.socket:
        control = self.start()
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(control, [b"."], [theirs.fileno()])
            except OSError:
                ours.close()
                raise
        return ours


_lock = threading.Lock()
# By the path of ptoas, with the fingerprint of the build that it has loaded.
_servers: dict[str, tuple[str, ForkServer]] = {}


def server_for(program: str) -> ForkServer | None:
    """Return the server that can run this ptoas, if it is an installed entry point."""
    try:
        build = fingerprint(Path(program))
        with Path(program).open("rb") as stream:
            script = os.fsdecode(stream.read(_MAX_SCRIPT_BYTES))
    except OSError:
        return None
    found = _INTERPRETER.match(script)
    if not found or not _ENTRY_POINT.search(script) or "sys.path" in script:
        return None
    with _lock:
        if program in _servers and _servers[program][0] != build:
            _servers.pop(program)[1].close()
        return _servers.setdefault(program, (build, ForkServer(found[1] or found[2])))[1]


def run_ptoas(arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]:
    server = server_for(arguments[0])
    return (server.run if server else process.run)(arguments, options, folder)


@atexit.register
def stop_servers() -> None:
    with _lock:
        for _, server in _servers.values():
            server.close()

"""Imports ptoas once, and then runs each requested script in a forked child, which starts as a new process would.

Standard input is a socket that delivers one connection for each request. The request is a line of JSON, and so is the
response. Closing a connection kills its job, so nothing outlives the client.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

# Most of the time of a short run goes into these. ptoas imports ptodsl for its templates.
_PRELOADED = ("ptoas.mlir.ir", "ptoas.mlir.dialects.pto", "ptodsl.pto", "ptodsl.tilelib")
_IDLE_SECONDS = 600


def serve() -> None:
    for name in _PRELOADED:
        with suppress(Exception):
            importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    control.settimeout(_IDLE_SECONDS)
    with suppress(OSError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as connection:
                if os.fork() == 0:
                    control.close()
                    _supervise(connection)


def _supervise(connection: socket.socket) -> NoReturn:
    def kill_job() -> NoReturn:
        os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def watch_client() -> None:
        with suppress(OSError):
            connection.recv(1)
        kill_job()

    os.setsid()
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        request = json.loads(connection.makefile("rb").readline())
        with tempfile.TemporaryFile(dir=request["environment"].get("TMPDIR")) as log:
            if (child := os.fork()) == 0:
                connection.close()
                _run_script(request, log.fileno())
            threading.Thread(target=watch_client).start()
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            log.seek(0)
            connection.sendall(json.dumps([status, log.read().decode(errors="replace")]).encode() + b"\n")
    finally:
        kill_job()


def _run_script(request: dict[str, Any], log: int) -> NoReturn:
    status = 1
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["environment"])
        sys.argv = request["arguments"]
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            status = stop.code or 0
        else:
            sys.stderr.write(f"{stop.code}\n")
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    serve()

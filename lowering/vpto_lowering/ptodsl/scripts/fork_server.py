"""A warm process that imports ptodsl and ptoas once, and forks a process for each job: a trace, or a run of ptoas.

A request is one byte, `TRACE` or `SCRIPT`, with descriptors: a socket to the job's supervisor, the job's output, and
then the job's own. The server exits instead of answering if a file that it has imported has changed.

Each job has a supervisor as its parent, so jobs run side by side and do not depend on the server. It sends lines of
JSON: {"pid": N}, and then {"status": N} once the job and all its descendants are gone. The byte `INTERRUPT` sends the
job SIGTERM. The end of the socket kills it, so it does not outlive the client, however that dies.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from .tracer import session

TRACE, SCRIPT, INTERRUPT = b"T", b"S", b"I"
# Most of the time of a short job goes into these. ptoas imports ptodsl for its templates.
_PRELOADED = ("ptodsl.pto", "ptodsl.tilelib", "ptoas.mlir.ir", "ptoas.mlir.dialects.pto", "ctypes")
_MAX_DESCRIPTORS = 4
_PR_SET_CHILD_SUBREAPER = 36
# How long an interrupted job may take to write its stack.
_GRACE_SECONDS = 2


def serve(requests: int, client_pipe: int) -> NoReturn:
    """`client_pipe` carries no data, and closes when the client is gone."""
    os.set_inheritable(requests, False)
    control = socket.socket(fileno=requests)
    _preload(client_pipe)
    stamps = {path: _stamp(path) for path in _imported_files()}
    gc.freeze()  # A collection in a job would otherwise copy every page.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    jobs: dict[bytes, Callable[..., int]] = {TRACE: session.run, SCRIPT: _run_script}
    while True:
        kind, descriptors, _, _ = socket.recv_fds(control, 1, _MAX_DESCRIPTORS)
        if not kind or any(_stamp(path) != stamp for path, stamp in stamps.items()):
            os._exit(0)
        if os.fork() == 0:
            try:
                control.close()
                _supervise(jobs[kind], *descriptors)
            finally:
                os._exit(0)
        for each in descriptors:
            os.close(each)


def _preload(client_pipe: int) -> None:
    # SIGIO ends an import that hangs after the client has gone.
    fcntl.fcntl(client_pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(client_pipe, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([client_pipe], [], [], 0)[0]:
        os._exit(0)
    for name in _PRELOADED:
        # A job reports the failure, since it may still find the module in the user's folders.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    fcntl.fcntl(client_pipe, fcntl.F_SETFL, 0)
    os.close(client_pipe)


def _imported_files() -> list[str]:
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] not in sys.stdlib_module_names]
    return [path for each in modules if isinstance(path := getattr(each, "__dict__", {}).get("__file__"), str)]


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino


def _supervise(job: Callable[..., int], connection: int, output: int, *descriptors: int) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _adopt_orphans()
    if (pid := os.fork()) == 0:
        os.close(connection)
        _run_job(job, output, descriptors)
    try:
        with contextlib.suppress(OSError):  # The job does this too, since either may come first.
            os.setpgid(pid, pid)
        for each in (output, *descriptors):
            os.close(each)
        os.write(connection, json.dumps({"pid": pid}).encode() + b"\n")
        status = _wait(pid, connection)
    finally:
        _kill_descendants(pid)
    os.write(connection, json.dumps({"status": status}).encode() + b"\n")


def _adopt_orphans() -> None:
    """On Linux, become the parent of orphaned descendants, so that those that left the job's group are found."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _run_job(job: Callable[..., int], output: int, descriptors: tuple[int, ...]) -> NoReturn:
    status, exit_now = 1, os._exit  # The job may replace it.
    try:
        os.setpgid(0, 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        status = job(*descriptors)
    except BaseException:
        traceback.print_exc()
    finally:
        exit_now(status)


def _run_script(channel: int) -> int:
    """Run a Python script as a new process would, and return its exit status."""
    with open(channel, "rb") as reader:
        request = json.loads(reader.readline())
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv = request["arguments"]
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    return 0


def _wait(pid: int, connection: int) -> int | None:
    """Return the job's exit status, or None if it has to be killed."""
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    timeout = None
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        readable = select.select([connection, wakeup], [], [], timeout)[0]
        if wakeup in readable:
            os.read(wakeup, 4096)
        elif readable and os.read(connection, 1) == INTERRUPT:
            os.kill(pid, signal.SIGTERM)
            timeout = _GRACE_SECONDS
        else:
            return None
    return os.waitstatus_to_exitcode(ended[1])


def _kill_descendants(group: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        if not os.waitpid(group, os.WNOHANG)[0]:
            os.kill(group, signal.SIGKILL)  # It may have left its group.
            os.waitpid(group, 0)
    with contextlib.suppress(OSError):
        while orphans := _children():
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)


def _children() -> list[int]:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return []
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(name))
    return children

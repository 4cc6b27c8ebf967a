"""A warm process that imports ptodsl once, and forks a child for each trace. It never runs the user's code.

Each command on the control socket is one byte, and each answer one line of JSON:

    (start)                                  {"ready": true}
    FORK, with the child's descriptors       {"pid": N}, or {"stale": true} if an imported file has changed
    INTERRUPT, KILL, or the child's exit     {"status": N}, once the child and all its descendants are gone

The end of the control socket means that the client is gone, however it died, and kills the child too.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import traceback
from typing import NoReturn

from . import session

FORK, INTERRUPT, KILL = b"F", b"I", b"K"
_PR_SET_CHILD_SUBREAPER = 36
# How long an interrupted child may take to write its stack.
_GRACE_SECONDS = 2


def serve(descriptor: int) -> NoReturn:
    os.set_inheritable(descriptor, False)
    control = socket.socket(fileno=descriptor)
    _preload(descriptor)
    _adopt_orphans()
    stamps = {path: _stamp(path) for path in _imported_files()}
    gc.freeze()  # A collection in a child would otherwise copy every page.
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with contextlib.suppress(ConnectionError):
        _answer(control, ready=True)
        while (received := socket.recv_fds(control, 1, 3))[0]:
            command, descriptors = received[:2]
            if command != FORK:  # It was meant for a child that had already exited.
                continue
            if any(_stamp(path) != stamp for path, stamp in stamps.items()):
                _answer(control, stale=True)
                break
            if (pid := os.fork()) == 0:
                _run_child(descriptors, [control.detach(), wakeup, wakeup_writer])
            try:
                with contextlib.suppress(OSError):
                    os.setpgid(pid, pid)
                for each in descriptors:
                    os.close(each)
                _answer(control, pid=pid)
                status = _wait(pid, control, wakeup)
            finally:
                _kill_descendants(pid)
            _answer(control, status=status)
    os._exit(0)


def _answer(control: socket.socket, **message: object) -> None:
    control.sendall(json.dumps(message).encode() + b"\n")


def _preload(control: int) -> None:
    # The client sends nothing yet, so SIGIO means that it is gone, and ends an import that hangs.
    flags = fcntl.fcntl(control, fcntl.F_GETFL)
    fcntl.fcntl(control, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(control, fcntl.F_SETFL, flags | os.O_ASYNC)
    if select.select([control], [], [], 0)[0]:
        os._exit(0)
    # The child reports a failure, since it may still find ptodsl in the user's folders.
    with contextlib.suppress(Exception):
        importlib.import_module("ptodsl.pto")
    fcntl.fcntl(control, fcntl.F_SETFL, flags)


def _adopt_orphans() -> None:
    """On Linux, become the parent of orphaned descendants, so that those that left the child's group are found."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _imported_files() -> list[str]:
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] not in sys.stdlib_module_names]
    return [path for each in modules if isinstance(path := getattr(each, "__dict__", {}).get("__file__"), str)]


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino


def _run_child(descriptors: list[int], inherited: list[int]) -> NoReturn:
    exit_now = os._exit
    try:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        channel, output, stacks = descriptors
        os.dup2(output, 1)
        os.dup2(output, 2)
        for each in (*inherited, output):
            os.close(each)
        session.run(channel, stacks)
    except BaseException:
        traceback.print_exc()
    finally:
        exit_now(1)


def _wait(pid: int, control: socket.socket, wakeup: int) -> int | None:
    """Return the child's exit status, or None if it has to be killed."""
    timeout = None
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        readable = select.select([control.fileno(), wakeup], [], [], timeout)[0]
        if wakeup in readable:
            os.read(wakeup, 4096)
        elif readable and control.recv(1) == INTERRUPT:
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

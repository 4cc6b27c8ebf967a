"""Our end of the tracer's processes: the fork server in the user's interpreter, and its child for one trace."""

import codecs
import contextlib
import json
import os
import re
import selectors
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vpto_lowering.ptodsl.model import CancelledError, ToolchainError

_START = Path(__file__).parents[1] / "scripts" / "tracer" / "start.py"
# The commands of tracer/fork_server.py.
_FORK, _INTERRUPT, _KILL = b"F", b"I", b"K"
_POLL_SECONDS, _START_SECONDS, _STOP_SECONDS = 0.02, 120, 10
_MAX_OUTPUT = 64 * 1024
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d+) in ', re.MULTILINE)

Message = dict[str, Any]


class ChildExitError(Exception):
    """The child has crashed, or has been stopped at the time limit."""

    def __init__(self, status: int | None, timed_out: bool, stack: list[Message]) -> None:
        self.status, self.timed_out, self.stack = status, timed_out, stack


class _Connection:
    """A socket that carries lines of JSON."""

    def __init__(self, end: socket.socket) -> None:
        self.socket, self.is_closed = end, False
        self._buffer = bytearray()

    def fill(self) -> None:
        try:
            data = self.socket.recv(1 << 20)
        except ConnectionError:
            data = b""
        self._buffer += data
        self.is_closed = not data

    def pop(self) -> Message | None:
        if (end := self._buffer.find(b"\n")) < 0:
            return None
        message: Message = json.loads(self._buffer[:end])
        del self._buffer[: end + 1]
        return message

    def receive(self, seconds: float, is_cancelled: Callable[[], bool] = lambda: False) -> Message | None:
        """Return the next message, or None if the socket closes or the time passes."""
        deadline = time.monotonic() + seconds
        while (message := self.pop()) is None and not self.is_closed and time.monotonic() < deadline:
            _check(is_cancelled)
            if _readable(self.socket):
                self.fill()
        return message


def _readable(*ends: socket.socket | int, seconds: float = _POLL_SECONDS) -> list[object]:
    with selectors.PollSelector() as selector:
        for end in ends:
            selector.register(end, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(seconds)]


def _check(is_cancelled: Callable[[], bool]) -> None:
    if is_cancelled():
        raise CancelledError


class ForkServer:
    """The warm process. It exits by itself when our end of its socket closes, so also if we are killed."""

    def __init__(self, python: str) -> None:
        self._python, self._is_ready = python, False
        ours, theirs = socket.socketpair()
        self.control = _Connection(ours)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [python, "-u", str(_START), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        except OSError as error:
            ours.close()
            self._log.close()
            raise ToolchainError(f"cannot run the Python interpreter {python}: {error.strerror}") from None
        finally:
            theirs.close()

    def wait_until_ready(self, is_cancelled: Callable[[], bool]) -> None:
        if self._is_ready or self.control.receive(_START_SECONDS, is_cancelled):
            self._is_ready = True
            return
        if not self.control.is_closed:
            raise ToolchainError(f"{self._python} did not import ptodsl within {_START_SECONDS} s")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._log.seek(0)
        lines = self._log.read(_MAX_OUTPUT).decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"it {describe_status(self._process.returncode)}"
        raise ToolchainError(f"cannot import ptodsl with {self._python}: {reason}")

    def fork(self, descriptors: list[int]) -> int | None:
        """Return the child's id, or None if this server has died or is out of date."""
        try:
            socket.send_fds(self.control.socket, [_FORK], descriptors)
        except OSError:
            return None
        return (self.control.receive(_START_SECONDS) or {}).get("pid")

    def close(self) -> None:
        self.control.socket.close()
        self._log.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS if self._is_ready else 0)
        if self._process.returncode is None:
            _kill_group(self._process.pid)
            self._process.wait()


class Child:
    """The process of one trace. It must be closed."""

    def __init__(self, server: ForkServer, is_cancelled: Callable[[], bool]) -> None:
        self._server, self._is_cancelled = server, is_cancelled
        self._output, self._output_size = bytearray(), 0
        self._status: int | None = None
        self._stacks = tempfile.TemporaryFile()  # noqa: SIM115
        (ours, theirs), (self._pipe, writer) = socket.socketpair(), os.pipe()
        self._channel = _Connection(ours)
        with theirs, os.fdopen(writer, "wb"):
            self._pid = server.fork([theirs.fileno(), writer, self._stacks.fileno()])

    @property
    def is_running(self) -> bool:
        return self._pid is not None

    @property
    def output(self) -> str:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(bytes(self._output))
        return text + "\n[further output is omitted]\n" if self._output_size > _MAX_OUTPUT else text

    def send(self, **message: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` reports the exit.
            self._channel.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, deadline: float) -> Message:
        """Return the next message. Raises `ChildExitError` or `CancelledError`."""
        channel, control, is_pipe_open = self._channel, self._server.control, True
        while (message := channel.pop()) is None:
            _check(self._is_cancelled)
            if self.is_running and (answer := control.pop()):
                self._pid, self._status = None, answer["status"]
            ends: list[socket.socket | int] = [control.socket, self._pipe] if is_pipe_open else [control.socket]
            if not channel.is_closed:
                ends.append(channel.socket)
            readable = _readable(*ends, seconds=_POLL_SECONDS if self.is_running else 0)
            if self._pipe in readable:
                is_pipe_open = self._read_output()
            if channel.socket in readable:
                channel.fill()
            elif not self.is_running or control.is_closed or time.monotonic() > deadline:
                timed_out = self.is_running and not control.is_closed
                self._stop(_INTERRUPT)
                raise ChildExitError(self._status, timed_out, self._dumped_stack())
            elif control.socket in readable:
                control.fill()
        return message

    def close(self) -> None:
        self._stop(_KILL)
        while self._output_size <= _MAX_OUTPUT and _readable(self._pipe, seconds=0) and self._read_output():
            pass
        os.close(self._pipe)
        self._channel.socket.close()
        self._stacks.close()

    def _read_output(self) -> bool:
        data = os.read(self._pipe, 1 << 16)
        self._output += data[: _MAX_OUTPUT - len(self._output)]
        self._output_size += len(data)
        return bool(data)

    def _stop(self, command: bytes) -> None:
        if self._pid is None:
            return
        control = self._server.control
        with contextlib.suppress(OSError):
            control.socket.sendall(command)
        if answer := control.receive(_STOP_SECONDS):
            self._status = answer["status"]
        else:  # The server has died or hangs. The next trace replaces it.
            _kill_group(self._pid)
            with contextlib.suppress(OSError):
                control.socket.shutdown(socket.SHUT_RDWR)
        self._pid = None

    def _dumped_stack(self) -> list[Message]:
        self._stacks.seek(0)
        frames = _DUMPED_FRAME.findall(self._stacks.read(_MAX_OUTPUT).decode("ascii", "replace"))
        return [{"path": _unescape(path), "line": int(line)} for path, line in frames]


def _unescape(path: str) -> str:
    """Undo the escapes with which `faulthandler` writes characters outside ASCII."""
    return re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", lambda found: chr(int(found[1][1:], 16)), path)


def _kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def describe_status(status: int | None) -> str:
    if status is None:
        return "was killed"
    if status >= 0:
        return f"exited with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"

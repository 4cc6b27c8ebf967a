"""Runs jobs in the user's interpreter. This is the client of `scripts/fork_server.py`, which describes the protocol.

A small kernel takes a fraction of the time that ptodsl and ptoas need to import. So each interpreter has one fork
server, which tracing and compiling share. It starts on demand, is replaced if it has exited, and ends when we do.
The functions are thread-safe, and a job belongs to one thread.
"""

import atexit
import json
import os
import selectors
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from vpto_lowering.ptodsl.model import unusable_python

SCRIPTS = Path(__file__).with_name("scripts")
TRACE, SCRIPT, _INTERRUPT = b"T", b"S", b"I"
_POLL_SECONDS, _START_SECONDS, _STOP_SECONDS, _EXIT_SECONDS = 0.02, 120, 10, 1

Message = dict[str, Any]
# Called repeatedly during a wait. It raises to end the wait, on a cancellation or at a time limit.
Check = Callable[[], object]


class _Server:
    def __init__(self, python: str) -> None:
        self._requests, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        reader, self._pipe = os.pipe()
        self._is_stopped, self.exit_reason = False, ""
        try:
            self._process = subprocess.Popen(
                [python, "-u", str(SCRIPTS / "start.py"), str(theirs.fileno()), str(reader)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno(), reader],
                start_new_session=True,
            )
        except OSError as error:
            self._close()
            raise unusable_python(f"cannot run the Python interpreter {python}: {error.strerror}") from None
        finally:
            theirs.close()
            os.close(reader)

    @property
    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def submit(self, kind: bytes, descriptors: Sequence[int]) -> None:
        with _lock, suppress(OSError):  # The caller sees that it has exited.
            socket.send_fds(self._requests, [kind], descriptors)

    def stop(self) -> None:
        with _lock:
            if self._is_stopped:
                return
            if not self.has_exited:
                _kill_group(self._process.pid)
            status = self._process.wait()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            self.exit_reason = lines[-1] if lines else f"it {describe_status(status)}"
            self._close()

    def _close(self) -> None:
        self._is_stopped = True
        self._requests.close()
        self._log.close()
        os.close(self._pipe)


_lock = threading.RLock()
_servers: dict[tuple[Path, Path], _Server] = {}


def _key(python: str) -> tuple[Path, Path]:
    """`python` and `python3` of one virtual environment are the same, but those of two environments are not."""
    return Path(python).parent, Path(os.path.realpath(python))


def start_server(python: str) -> _Server:
    """Start this interpreter's server unless it is running, and do not wait for it. Raises `ToolchainError`."""
    with _lock:
        server = _servers.get(_key(python))
        if server is None or server.has_exited:
            stop_server(python)
            server = _servers[_key(python)] = _Server(python)
        return server


def stop_server(python: str) -> None:
    """Jobs that have started are not affected."""
    with _lock:
        if server := _servers.pop(_key(python), None):
            server.stop()


@atexit.register
def stop_servers() -> None:
    with _lock:
        while _servers:
            _servers.popitem()[1].stop()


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

    def receive(self, seconds: float) -> Message | None:
        """Return the next message, or None if the socket closes or the time passes."""
        deadline = time.monotonic() + seconds
        while (message := self.pop()) is None and not self.is_closed:
            if not _readable([self.socket], deadline - time.monotonic()):
                break
            self.fill()
        return message


class Job:
    """A process that a fork server has forked. It must be closed.

    `descriptors` follow the channel as the job's arguments. Raises `ToolchainError` if the server does not start.
    """

    def __init__(
        self, python: str, kind: bytes, check: Check, *, max_output: int, descriptors: Sequence[int] = ()
    ) -> None:
        # Once it has ended: its exit status, or None if it was killed.
        self.status: int | None = None
        self._pid: int | None = None
        self._output, self._max_output = bytearray(), max_output
        # The first server may turn out to have died, or to be out of date.
        for _ in range(2):
            if self._start(python, server := start_server(python), kind, check, descriptors):
                return
        server.stop()
        raise unusable_python(f"cannot import ptodsl with {python}: {server.exit_reason}")

    def _start(self, python: str, server: _Server, kind: bytes, check: Check, descriptors: Sequence[int]) -> bool:
        with ExitStack() as ours, ExitStack() as theirs:
            supervisor, channel, pipe = socket.socketpair(), socket.socketpair(), os.pipe()
            self._supervisor = _Connection(ours.enter_context(supervisor[0]))
            self._channel = _Connection(ours.enter_context(channel[0]))
            self._pipe = ours.enter_context(os.fdopen(pipe[0], "rb", buffering=0))
            sent = supervisor[1].detach(), pipe[1], channel[1].detach()
            for each in sent:
                theirs.callback(os.close, each)
            server.submit(kind, [*sent, *descriptors])
            deadline = time.monotonic() + _START_SECONDS
            while (started := self._supervisor.receive(_POLL_SECONDS)) is None:
                check()
                if server.has_exited:
                    return False
                if time.monotonic() > deadline:
                    server.stop()
                    raise unusable_python(f"{python} did not import ptodsl within {_START_SECONDS} s")
            self._pid, self._resources = started["pid"], ours.pop_all()
            return True

    @property
    def output(self) -> str:
        """Its stdout and stderr, which are complete once it is closed."""
        text = self._output[: self._max_output].decode(errors="replace")
        return text + "\n[further output is omitted]\n" if len(self._output) > self._max_output else text

    def send(self, **message: object) -> None:
        with suppress(ConnectionError):  # `receive` reports the exit.
            self._channel.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, check: Check) -> Message | None:
        """Return the job's next message, or None once it has ended."""
        channel, supervisor = self._channel, self._supervisor
        while (message := channel.pop()) is None:
            check()
            if self._pid and ((ended := supervisor.pop()) or supervisor.is_closed):
                self._on_end(ended)
            sockets = [each.socket for each in (channel, supervisor) if not each.is_closed]
            readable = _readable([*sockets, self._pipe], _POLL_SECONDS if self._pid else 0)
            if self._pipe in readable:
                self._read_output()
            if channel.socket in readable:
                channel.fill()
            elif not self._pid:
                break
            elif supervisor.socket in readable:
                supervisor.fill()
        return message

    def interrupt(self) -> None:
        """Send it SIGTERM, and wait until it is gone."""
        with suppress(OSError):
            self._supervisor.socket.sendall(_INTERRUPT)
        self._wait()

    def close(self) -> None:
        """Kill it, and wait until it is gone."""
        with suppress(OSError):
            self._supervisor.socket.shutdown(socket.SHUT_WR)
        self._wait()
        self._supervisor.receive(_EXIT_SECONDS)  # Wait for the supervisor too, whose exit closes the socket.
        while len(self._output) <= self._max_output and _readable([self._pipe], 0):
            self._read_output()
        self._resources.close()

    def _wait(self) -> None:
        if self._pid:
            self._on_end(self._supervisor.receive(_STOP_SECONDS))

    def _on_end(self, answer: Message | None) -> None:
        assert self._pid
        if answer is None:  # The supervisor has died or hangs.
            _kill_group(self._pid)
        self._pid, self.status = None, answer["status"] if answer else None

    def _read_output(self) -> None:
        if not (data := self._pipe.read(1 << 16)):
            self._pipe.close()
        elif len(self._output) <= self._max_output:
            self._output += data


def _readable(ends: Sequence[Any], seconds: float) -> list[object]:
    """Wait for sockets and files, ignoring a file that is closed."""
    with selectors.PollSelector() as selector:
        for end in ends:
            if not getattr(end, "closed", False):
                selector.register(end, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(seconds)]


def _kill_group(pid: int) -> None:
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def describe_status(status: int | None) -> str:
    if status is None:
        return "was killed"
    if status >= 0:
        return f"exited with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"

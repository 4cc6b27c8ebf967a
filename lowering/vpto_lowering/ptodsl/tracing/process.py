"""Our end of the process of one trace. `scripts/tracer/session.py` is the other, and describes the messages."""

import re
import tempfile
import time
from collections.abc import Callable

from vpto_lowering.ptodsl.jobs import TRACE, Job, Message
from vpto_lowering.ptodsl.model import CancelledError

_MAX_OUTPUT = 64 * 1024
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d+) in ', re.MULTILINE)


class ChildExitError(Exception):
    """The child has crashed, or has been stopped at the time limit."""

    def __init__(self, status: int | None, timed_out: bool, stack: list[Message]) -> None:
        self.status, self.timed_out, self.stack = status, timed_out, stack


class Child:
    """It must be closed. Raises `ToolchainError` or `CancelledError`."""

    def __init__(self, python: str, is_cancelled: Callable[[], bool]) -> None:
        self._is_cancelled = is_cancelled
        self._stacks = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._job = Job(python, TRACE, self._check, max_output=_MAX_OUTPUT, descriptors=[self._stacks.fileno()])
        except BaseException:
            self._stacks.close()
            raise

    def send(self, **message: object) -> None:
        self._job.send(**message)

    def receive(self, deadline: float) -> Message:
        """Return the next message. Raises `ChildExitError` or `CancelledError`."""
        try:
            message = self._job.receive(lambda: self._check(deadline))
        except TimeoutError:
            self._job.interrupt()
            raise ChildExitError(self._job.status, True, self._dumped_stack()) from None
        if message is None:
            raise ChildExitError(self._job.status, False, self._dumped_stack())
        return message

    def close(self) -> str:
        """Return what it has printed."""
        self._job.close()
        self._stacks.close()
        return self._job.output

    def _check(self, deadline: float = float("inf")) -> None:
        if self._is_cancelled():
            raise CancelledError
        if time.monotonic() > deadline:
            raise TimeoutError

    def _dumped_stack(self) -> list[Message]:
        self._stacks.seek(0)
        frames = _DUMPED_FRAME.findall(self._stacks.read(_MAX_OUTPUT).decode("ascii", "replace"))
        return [{"path": _unescape(path), "line": int(line)} for path, line in frames]


def _unescape(path: str) -> str:
    """Undo the escapes with which `faulthandler` writes characters outside ASCII."""
    return re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", lambda found: chr(int(found[1][1:], 16)), path)

"""Runs an external program, and makes sure that neither it nor its children are left running."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Options, TargetError

_POLL_SECONDS = 0.05
# If signal N kills a program, a wrapper shell script exits with this plus N.
_SIGNAL_STATUS = 128


class Runner(Protocol):
    def __call__(self, arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]: ...


def run(arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]:
    """Return the exit status, and stdout and stderr combined. `folder` is the working and temporary directory.

    Raises `TargetError` if the program cannot start, crashes, exceeds the time limit or is cancelled.
    """
    name = Path(arguments[0]).name
    try:
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise TargetError(f"cannot run {arguments[0]}: {error.strerror}") from None
    with process:
        try:
            output = _wait(process, name, options).decode(errors="replace")
        finally:
            _kill_group(process)
    return check_for_crash(name, process.returncode, output)


def which(name: str) -> str | None:
    """Return the absolute path of a program."""
    # Skip relative entries of PATH: they would run a program from whichever folder the user has open.
    search = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    program = shutil.which(os.path.expanduser(name), path=search)  # noqa: PTH111
    return program and str(Path(program).absolute())


def environment(folder: Path | None) -> dict[str, str]:
    return {**os.environ, "TMPDIR": str(folder)} if folder else dict(os.environ)


def check_for_crash(name: str, status: int, output: str) -> tuple[int, str]:
    number = -status if status < 0 else status - _SIGNAL_STATUS
    if 0 < number < signal.NSIG:
        raise TargetError(f"{name} crashed ({signal.strsignal(number)}): {summarise(output)}")
    return status, output


def summarise(output: str) -> str:
    """Summarise a failed program's output in one line."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return "; ".join([line for line in lines if "error" in line.lower()][:3] or lines[-1:])[:600] or "no output"


def poll(name: str, options: Options) -> Iterator[float]:
    """Yield how long to wait for the program next, until the time limit or a cancellation raises `TargetError`."""
    deadline = time.monotonic() + options.time_limit
    while not options.cancelled.is_set():
        yield _POLL_SECONDS
        if time.monotonic() > deadline:
            raise TargetError(time_limit_advice(name, options.time_limit))
    raise TargetError("the build was cancelled")


def time_limit_advice(name: str, seconds: float) -> Advice:
    cause = f"{name} was stopped at the time limit of {seconds:g} s"
    return Advice(cause, remedy="raise {setting}", setting="vpto.build.timeLimit")


def _wait(process: subprocess.Popen[bytes], name: str, options: Options) -> bytes:
    waits = poll(name, options)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=next(waits))[0]
        if process.poll() is not None:
            _kill_group(process)  # An orphaned child is holding the pipe open.


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)

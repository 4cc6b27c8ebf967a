"""Runs ptoas, and scripts that use its bindings, in a fork of their interpreter, which saves the time to start it."""

import signal
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.interpreter import entry_point_python
from vpto_lowering.ptodsl.jobs import SCRIPT, Job, start_server
from vpto_lowering.ptodsl.model import ToolchainError
from vpto_lowering.targets import process
from vpto_lowering.targets.ptoas import find_program, unusable_ptoas

_MAX_LOG_BYTES = 64 << 20


def start_ptoas(ptoas: str | None) -> None:
    """Let ptoas load in the background, if there is one. Call this before tracing, so that the two overlap."""
    with suppress(TargetError, ToolchainError):  # Compiling reports it.
        if python := entry_point_python(find_program(ptoas)):
            start_server(python)


def run_ptoas(arguments: Sequence[str], options: Options, folder: Path | None = None) -> tuple[int, str]:
    """Like `process.run`. A ptoas that is not an installed entry point runs as an ordinary program."""
    python = entry_point_python(arguments[0])
    return run_script(python, arguments, options, folder) if python else process.run(arguments, options, folder)


def run_script(python: str, arguments: Sequence[str], options: Options, folder: Path | None) -> tuple[int, str]:
    """Like `process.run`, for a Python script."""
    name = Path(arguments[0]).name
    check = partial(next, process.poll(name, options))
    try:
        with closing(Job(python, SCRIPT, check, max_output=_MAX_LOG_BYTES)) as job:
            job.send(arguments=arguments, folder=str(folder or "/"), environment=process.environment(folder))
            job.receive(check)
    except ToolchainError as error:
        raise unusable_ptoas(f"cannot run {name}: {Advice.of(error).cause}") from None
    return process.check_for_crash(name, -signal.SIGKILL if job.status is None else job.status, job.output)

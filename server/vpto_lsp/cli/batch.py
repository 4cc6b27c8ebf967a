"""Checks many files, on all cores."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vpto_lsp.cli.excerpts import Report, report_of
from vpto_lsp.workspace.values import FileDiagnostic, start_of

if TYPE_CHECKING:
    from vpto_lsp.workspace.state import Workspace

# Less source than this is checked sooner than a process starts.
_BYTES_FOR_A_PROCESS = 20_000
# A zero is the sign of UTF-16, in which the words cannot be seen.
_SIGNS_OF_KERNELS = re.compile("tilelang_dsl|[vc]kernel|inline_proc|\0")


class Checked(NamedTuple):
    reports: list[Report]
    uses_dsl: bool = False
    kernels: int = 0
    verified: int = 0


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_files(paths: Sequence[str], jobs: int) -> Iterator[Checked]:
    """In the order in which they finish."""
    sizes = {path: Path(path).stat().st_size for path in paths}
    jobs = min(jobs, len(paths), sum(sizes.values()) // _BYTES_FOR_A_PROCESS)
    _workspace.cache_clear()
    _workspace()  # Before any fork, so that the analysis is imported once.
    # The largest go first, so that no process is left alone with one at the end.
    return _in_processes(sorted(paths, key=sizes.__getitem__, reverse=True), jobs) if jobs > 1 else map(_check, paths)


@cache
def _workspace() -> Workspace:
    """One for each process, so that a file that many import is evaluated once."""
    from vpto_lsp.workspace.state import Workspace

    return Workspace()


def _is_other_python(path: str) -> bool:
    """Most files of a repository are, and need not be parsed to tell."""
    try:
        return not _SIGNS_OF_KERNELS.search(Path(path).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False


def _check(path: str) -> Checked:
    if _is_other_python(path):
        return Checked([])
    workspace = _workspace()
    reports = [report_of(problem, workspace) for problem in workspace.diagnostics(path, imported=True)]
    kernels = workspace.kernels(path, dormant=False)
    verified = sum(workspace.has_ir(kernel) for kernel in kernels)
    uses_dsl = workspace.module(path).uses_dsl
    workspace.close(path)
    return Checked(reports, uses_dsl, len(kernels), verified)


def _in_processes(paths: list[str], jobs: int) -> Iterator[Checked]:
    """If a process dies, the files that it may have held are tried alone, which finds the one at fault."""
    while paths:
        paths = yield from _until_one_dies(paths, jobs)
        for suspect in paths[: jobs + 1]:
            if (yield from _until_one_dies([suspect], 1)):
                problem = FileDiagnostic(
                    start_of(suspect), "error", "internal-error", "the process that checked this file died"
                )
                yield Checked([Report(problem, {(suspect, 0): ""})])
        del paths[: jobs + 1]


def _until_one_dies(paths: list[str], jobs: int) -> Generator[Checked, None, list[str]]:
    """Returns the files that are left."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    # An interrupt ends them at once and quietly.
    pool = ProcessPoolExecutor(jobs, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_DFL))
    left = dict.fromkeys(paths)
    try:
        with suppress(BrokenExecutor):
            futures = {pool.submit(_check, path): path for path in paths}
            for future in as_completed(futures):
                yield future.result()
                del left[futures[future]]
    finally:
        pool.shutdown(cancel_futures=True)
    return list(left)

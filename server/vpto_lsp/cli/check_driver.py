"""Checks many files in parallel."""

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

from vpto_lsp.cli.snippets import DiagnosticWithSource, with_lines, with_source
from vpto_lsp.workspace.ir_files import ir_diagnostics, is_ir_file, read_lines
from vpto_lsp.workspace.values import FileDiagnostic, start_of

if TYPE_CHECKING:
    from vpto_lsp.workspace.state import Workspace

# Checking less source than this is quicker than starting a process.
_MIN_BYTES_PER_PROCESS = 20_000


class CheckResult(NamedTuple):
    reports: list[DiagnosticWithSource]
    uses_dsl: bool = False
    kernels: int = 0
    verified: int = 0
    is_ir: bool = False


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_files(paths: Sequence[str], jobs: int) -> Iterator[CheckResult]:
    """Yield the result of each file, in order of completion."""
    if not paths:
        return iter(())
    sizes = {path: Path(path).stat().st_size for path in paths}
    jobs = min(jobs, len(paths), sum(sizes.values()) // _MIN_BYTES_PER_PROCESS)
    _workspace.cache_clear()
    _workspace()  # Before any fork, so that the analysis is imported once.
    # Largest first, so that no process is still busy with a large file when the others finish.
    largest_first = sorted(paths, key=sizes.__getitem__, reverse=True)
    return _check_in_parallel(largest_first, jobs) if jobs > 1 else map(_check, paths)


@cache
def _workspace() -> Workspace:
    """Return this process's workspace. It is shared so that a file that many import is evaluated once."""
    from vpto_lsp.workspace.state import Workspace

    return Workspace()


def _has_no_kernels(path: str) -> bool:
    """Return True if a text search shows that the file has no kernels, which saves parsing most files."""
    from vpto_frontend.prelude import PACKAGE_NAME  # Not at the top, since it loads the op table.

    # A NUL suggests UTF-16, in which the names would not match.
    words = rf"{PACKAGE_NAME}|[vc]kernel|inline_proc|ptodsl|pto\.jit|\0"
    try:
        return not re.search(words, Path(path).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False


def _check_ir(path: str) -> CheckResult:
    try:
        lines = read_lines(path)
        diagnostics = ir_diagnostics(path, lines)
    except OSError as error:
        lines = [""]
        diagnostics = [FileDiagnostic(start_of(path), "error", "unreadable", f"cannot read the file: {error.strerror}")]
    shown = _workspace().settings(path).apply_severity(diagnostics)
    return CheckResult([with_lines(each, lambda _, number: lines[number]) for each in shown], is_ir=True)


def _check(path: str) -> CheckResult:
    if is_ir_file(path):
        return _check_ir(path)
    if _has_no_kernels(path):
        return CheckResult([])
    workspace = _workspace()
    reports = [with_source(diagnostic, workspace) for diagnostic in workspace.diagnostics(path, imported=True)]
    kernels = workspace.kernels(path, in_uncalled_function=False)
    verified = sum(workspace.has_ir(kernel) for kernel in kernels)
    uses_dsl = workspace.module(path).uses_dsl
    workspace.close(path)
    return CheckResult(reports, uses_dsl, len(kernels), verified)


def _check_in_parallel(paths: list[str], jobs: int) -> Iterator[CheckResult]:
    """Check in a pool. If a process dies, retry the files in flight one at a time, to find the one that crashed it."""
    while paths:
        paths = yield from _run_pool(paths, jobs)
        for path in paths[: jobs + 1]:
            if (yield from _run_pool([path], 1)):
                message = "the process that checked this file died"
                diagnostic = FileDiagnostic(start_of(path), "error", "internal-error", message)
                yield CheckResult([DiagnosticWithSource(diagnostic, {(path, 0): ""})])
        del paths[: jobs + 1]


def _start_pool_process() -> None:
    from multiprocessing import parent_process
    from threading import Thread

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    # With the default action, Ctrl-C kills the process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Any other signal ends only the parent, and an idle pool would then wait for work forever.
    Thread(target=exit_with_parent, daemon=True).start()


def _run_pool(paths: list[str], jobs: int) -> Generator[CheckResult, None, list[str]]:
    """Yield results until all are done or a process dies, and return the unchecked paths."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(jobs, get_context("fork"), _start_pool_process)
    unchecked = dict.fromkeys(paths)
    try:
        with suppress(BrokenExecutor):
            futures = {pool.submit(_check, path): path for path in paths}
            for future in as_completed(futures):
                yield future.result()
                del unchecked[futures[future]]
    finally:
        pool.shutdown(cancel_futures=True)
    return list(unchecked)

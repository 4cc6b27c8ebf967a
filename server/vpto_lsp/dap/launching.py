"""What the launches of both languages have in common."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Advice, Diagnostic
from vpto_lsp.dap.configuration import LaunchConfig
from vpto_lsp.dap.connection import RequestError
from vpto_lsp.dap.line_table import DebugInfo
from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.run_config import RunConfig
from vpto_lsp.workspace.runs import KernelRun
from vpto_lsp.workspace.values import FileDiagnostic, Sources


class Launched(NamedTuple):
    """A kernel that has run once. Unless the launch has `noDebug`, its replay has debug information."""

    name: str
    # The kind of core that it runs on, if it has only one.
    unit: str
    result: KernelRun
    run_config: RunConfig
    # It is None with `noDebug`.
    debug_info: DebugInfo | None
    files: Sources
    # The text of each file that the kernel was compiled from.
    texts: Mapping[str, str]
    # What the user's Python printed.
    output: str = ""
    # Moves the run's diagnostics to the ranges at which they are shown.
    narrow: Callable[[Iterable[Diagnostic]], Iterable[Diagnostic]] = iter


class Subprocesses:
    """Lets the main thread end the subprocesses of a launch, and wait until they are gone."""

    def __init__(self) -> None:
        self.cancelled, self._lock = threading.Event(), threading.Lock()

    @contextmanager
    def running(self) -> Iterator[threading.Event]:
        with self._lock:
            yield self.cancelled

    def end(self, seconds: float = 0) -> None:
        self.cancelled.set()
        if self._lock.acquire(timeout=seconds):
            self._lock.release()


def run_settings(config: LaunchConfig) -> dict[str, Any]:
    return {"step_limit": config.step_limit, "replayable": True}


def launch_error(config: LaunchConfig, message: str | Advice, diagnostics: list[FileDiagnostic]) -> RequestError:
    if not diagnostics:
        return RequestError(message)
    first, others = diagnostics[0], len(diagnostics) - 1
    if first.advice and first.advice.remedy:
        return RequestError(first.advice)
    where = f"{config.short_path(first.location.path)}:{first.location.range.start.line + 1}"
    text = f"{message}. {where}: {first.message} [{first.code}]" + f" (and {others} more)" * bool(others)
    return RequestError(Notice.of_diagnostic(first, config.program)._replace(text=text))

"""The messages between the server and the process that traces and compiles PTODSL files."""

from collections.abc import Sequence
from typing import NamedTuple

from vpto_lsp.ide.model import Json
from vpto_lsp.ide.ptodsl.model import FileResult, InstanceResult


class Toolchain(NamedTuple):
    # None selects the default.
    python: str | None
    ptoas: str | None
    # The limit in seconds for each run of ptoas.
    time_limit: int


class Trace(NamedTuple):
    id: int
    path: str
    text: str
    toolchain: Toolchain
    # The editor's overrides of the project's settings.
    options: Json
    # The kernel names and constants to trace besides those that the file states.
    instances: Sequence[tuple[str, Json]]


class Cancel(NamedTuple):
    id: int


class Traced(NamedTuple):
    id: int
    result: FileResult


class Compiled(NamedTuple):
    id: int
    # The place in `FileResult.instances` of the instance that this one replaces.
    position: int
    instance: InstanceResult


class Finished(NamedTuple):
    id: int
    failure: str | None = None


ToTracer = Trace | Cancel
FromTracer = Traced | Compiled | Finished

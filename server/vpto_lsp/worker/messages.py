"""The messages between the server and the worker."""

from typing import Any, Literal, NamedTuple

from vpto_lsp.ide.model import FileDiagnostic, Json, LineChange, Pin


class WorkUnit(NamedTuple):
    """One version of a kernel, or of a whole document if `name` is empty. A crash is attributed to one of these."""

    path: str
    name: str
    fingerprint: int


class Configure(NamedTuple):
    roots: tuple[str, ...]
    # By path and kernel name.
    pins: dict[tuple[str, str], Pin]
    # The editor's overrides of the project's settings.
    options: Json
    # The work that has crashed a worker, with the cause of each crash.
    quarantined: dict[WorkUnit, str]
    # Whether the editor reports the changes to files in `roots`.
    editor_watches_files: bool = False


class OpenDocument(NamedTuple):
    path: str
    # Unique among all texts that the server has seen, unlike the client's version, which restarts on reopening.
    revision: int
    lines: list[str]
    is_ir: bool


class ChangeDocument(NamedTuple):
    path: str
    revision: int
    changes: list[LineChange]


class CloseDocument(NamedTuple):
    path: str


class FilesChanged(NamedTuple):
    paths: list[str]


class WorkerRequest(NamedTuple):
    id: int
    # The name of a function in `ide.queries`, or None to wait until the worker is idle.
    query: str | None
    arguments: tuple[Any, ...] = ()


class CancelRequest(NamedTuple):
    id: int


class WorkerResponse(NamedTuple):
    id: int
    # A search is "outdated" if a document, a file or a setting changed while it ran.
    outcome: Literal["ok", "rejected", "failed", "outdated"]
    value: Any


class PublishDiagnostics(NamedTuple):
    path: str
    revision: int
    diagnostics: list[FileDiagnostic]
    # Whether an edited kernel's IR is still to be built. If so, another report follows, unless a new edit does.
    before_lowering: bool = False


class Idle(NamedTuple):
    # Whether the results for some document changed although its text did not.
    needs_refresh: bool


ToWorker = Configure | OpenDocument | ChangeDocument | CloseDocument | FilesChanged | WorkerRequest | CancelRequest
FromWorker = WorkerResponse | PublishDiagnostics | Idle

"""What the two processes say to each other."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from vpto_lsp.ide.model import FileDiagnostic, Json, LineChange


class Suspect(NamedTuple):
    """Work that could end the worker: a kernel, or with no name a whole document, in one state of its text."""

    path: str
    name: str
    fingerprint: int


class Configure(NamedTuple):
    roots: tuple[str, ...]
    # By path and kernel name.
    pins: dict[tuple[str, str], Json]
    # The editor's overlay on the project's settings.
    options: Json
    # What has ended a worker before, and how.
    culprits: dict[Suspect, str]


class Open(NamedTuple):
    path: str
    # Numbers every text that the server has seen. A client's versions start again when it reopens a document.
    revision: int
    lines: list[str]
    is_ir: bool


class Change(NamedTuple):
    path: str
    revision: int
    splices: list[LineChange]


class Close(NamedTuple):
    path: str


class Touch(NamedTuple):
    """These files changed on disk."""

    paths: list[str]


class Request(NamedTuple):
    id: int
    # A name in `ide.queries`, or None to wait until no work is left.
    query: str | None
    arguments: tuple[Any, ...] = ()


class Cancel(NamedTuple):
    id: int


class Response(NamedTuple):
    id: int
    outcome: Literal["done", "refused", "failed"]
    value: Any


class Diagnosed(NamedTuple):
    path: str
    revision: int
    problems: list[FileDiagnostic]


class Idle(NamedTuple):
    # Whether the results for some document changed although its text did not.
    stirred: bool


ToWorker = Configure | Open | Change | Close | Touch | Request | Cancel
FromWorker = Response | Diagnosed | Idle

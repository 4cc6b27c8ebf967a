"""The arguments and results of IDE features. Both processes import this module, so it must not import the analysis.

Lines count from 0, and columns count UTF-8 bytes from 0, as `ast` and tree-sitter do. A `path` is a file's absolute
path, or the URI of a buffer that has none.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, cast

from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.values import FileDiagnostic as FileDiagnostic
from vpto_lsp.workspace.values import Location as Location
from vpto_lsp.workspace.values import Position as Position
from vpto_lsp.workspace.values import Range as Range
from vpto_lsp.workspace.values import Stage as Stage
from vpto_lsp.workspace.values import TextEdit as TextEdit

Json = dict[str, Any]
# `Range` and `Location` as plain tuples, which are much faster to serialise in long lists.
PlainRange = tuple[tuple[int, int], tuple[int, int]]
PlainLocation = tuple[str, PlainRange]

_Result = TypeVar("_Result")
# A query that reads many files. It yields after each short step, so that the worker can handle messages meanwhile.
Search = Generator[None, None, _Result]


def run_to_end(search: Search[_Result]) -> _Result:
    while True:
        try:
            next(search)
        except StopIteration as end:
            return cast(_Result, end.value)


class RequestError(Exception):
    """A request cannot be carried out. The message is shown to the user."""


class Cursor(NamedTuple):
    path: str
    position: Position
    # For a request about a kernel, its name if the client knows it. Unlike the position, that outlasts edits above it.
    kernel: str | None = None

    def is_in(self, location: Location) -> bool:
        return location.path == self.path and location.range.contains(self.position)


class LineChange(NamedTuple):
    """An edit that replaces lines `start` to `stop` (exclusive) with `lines`, which have no line terminators."""

    start: int
    stop: int
    lines: list[str]


class CodeAction(NamedTuple):
    title: str
    diagnostic: FileDiagnostic
    edits: Sequence[TextEdit]
    preferred: bool


class MarkupBlock(NamedTuple):
    """A code block in `language`, or if that is None, a paragraph whose only markup is `backticks`."""

    text: str
    language: str | None = None


class Hover(NamedTuple):
    range: Range
    blocks: Sequence[MarkupBlock]


CompletionKind = Literal[
    "op", "procedure", "variable", "constant", "member", "enum", "type", "keyword", "attribute", "module"
]


class Completion(NamedTuple):
    label: str
    kind: CompletionKind
    detail: str = ""
    summary: str = ""
    # Additional edits to apply when the item is accepted.
    additional_edits: Sequence[TextEdit] = ()
    # Preformatted text that follows the summary.
    diagram: str = ""


class Completions(NamedTuple):
    replaces: Range
    # Most relevant first.
    items: Sequence[Completion]

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the items as plain tuples, since there are hundreds and named ones take several times as long."""
        return _unpickle_completions, (self.replaces, list(map(tuple, self.items)))


def _unpickle_completions(replaces: Range, rows: Sequence[tuple[Any, ...]]) -> Completions:
    return Completions(replaces, [tuple.__new__(Completion, row) for row in rows])


class Signature(NamedTuple):
    label: str
    # For each parameter, its substring of the label and its documentation.
    parameters: Sequence[tuple[str, str]]
    summary: str
    active: int | None


class SignatureHelp(NamedTuple):
    overloads: Sequence[Signature]
    active: int


InlayHintKind = Literal["type", "constant", "argument", "ir"]


class InlayHint(NamedTuple):
    position: Position
    label: str
    kind: InlayHintKind


TOKEN_TYPES = (
    "namespace", "type", "enum", "enumMember", "function", "macro", "parameter", "variable", "property", "comment",
)  # fmt: skip
TOKEN_MODIFIERS = ("readonly", "defaultLibrary", "skipped")


class SemanticToken(NamedTuple):
    line: int
    column: int
    end_column: int
    type: str
    modifiers: tuple[str, ...] = ()


class Occurrence(NamedTuple):
    location: Location
    writes: bool


class Symbol(NamedTuple):
    name: str
    kind: Literal["kernel", "procedure", "tile", "slot"]
    detail: str
    location: Location
    name_range: Range
    children: Sequence[Symbol] = ()


class Calls(NamedTuple):
    """A caller or callee in the call hierarchy, with the call sites in the caller."""

    symbol: Symbol
    sites: Sequence[Range]


class KernelName(NamedTuple):
    name: str
    range: Range
    name_range: Range


class InstanceChoice(NamedTuple):
    label: str
    value: Json
    shown: bool
    # Whether a comment or a `Pin` chose it, and whether a `Pin` did.
    pinned: bool
    picked: bool = False


# For a kernel that was not analysed.
NO_INSTANCE = InstanceChoice("none", {}, False, False)


class Instances(NamedTuple):
    kernel: KernelName
    choices: Sequence[InstanceChoice]
    # The instances that the kernel's comments ask for, as text.
    comments: tuple[str, ...] = ()


class Pin(NamedTuple):
    """An instance that the user picked in the editor."""

    instance: Json
    # `Instances.comments` at that time.
    comments: tuple[str, ...] = ()

    def yields_to(self, comments: Sequence[str]) -> bool:
        """Return whether a comment has been added or changed since. The user's latest choice wins."""
        return not set(comments) <= set(self.comments)


class CodeLens(NamedTuple):
    kernel: KernelName
    shown: InstanceChoice


class TileAllocation(NamedTuple):
    name: str
    address: int
    size: int
    location: Location | None
    overflows: bool = False


class MemoryUsage(NamedTuple):
    space: str
    capacity: int
    used: int
    tiles: Sequence[TileAllocation]


class Preview(NamedTuple):
    text: str
    kernel: KernelName
    instance: InstanceChoice
    # Why `text` is out of date, or None if it is current.
    stale_reason: str | None
    sources: Mapping[int, PlainLocation]
    memory: Sequence[MemoryUsage]
    # For each IR line of an inlined procedure, the calls that it was inlined through, innermost first.
    calls: Mapping[int, Sequence[PlainLocation]] = {}
    # Whether `memory` is current although `text` is not: tiles that do not fit have a layout, but no IR.
    memory_is_current: bool = False


class SelectionCandidate(NamedTuple):
    name: str
    location: Location
    priority: int
    selected: bool
    reason: str


class Fingerprint(NamedTuple):
    """Identifies a version of a kernel, so that stale results can be detected."""

    # Changes with the kernel's source, or with anything that it depends on.
    definition: str
    # Also changes with the shown instance.
    compilation: str


class RunInput(NamedTuple):
    """A kernel, ready to send to the simulator process."""

    name: str
    fingerprint: Fingerprint
    # The argument of `workspace.run_job.run_program`.
    program: Json
    # Changes with the fingerprint, the project's settings, the `# vpto: run` comment and the files that it names.
    version: object
    # Why it cannot be run, if that is known already.
    error: Notice | None = None


class BuildInput(NamedTuple):
    """The shown instance of a kernel, ready to pass to a build target."""

    name: str
    stem: str
    fingerprint: Fingerprint
    location: Location
    # The instance as it is shown, and in full.
    label: str
    instance: Json
    # The parts of the instance that nothing states, each with the value that was chosen.
    guessed: Sequence[str] = ()
    # Empty if the kernel cannot be built; `error` then says why.
    vpto: str = ""
    error: Notice | None = None
    # Whether the error is that the target cannot be loaded, and so is not the kernel's.
    lacks_target: bool = False
    # For each line of `vpto` (from 1): its source location, then the call sites that it was inlined through.
    line_locations: Mapping[int, tuple[Location, ...]] = {}
    # For a PTODSL kernel, the argument of its build job. `vpto` is then the traced IR.
    ptodsl: object = None

"""What features take and give. Both processes import this, so it imports nothing of the analysis.

Lines count from 0, and columns count UTF-8 bytes from 0, as `ast` and tree-sitter do. A `path` is a file's absolute
path, or the URI of a buffer that has none.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from vpto_lsp.workspace.values import FileDiagnostic as FileDiagnostic
from vpto_lsp.workspace.values import Location as Location
from vpto_lsp.workspace.values import Position as Position
from vpto_lsp.workspace.values import Range as Range
from vpto_lsp.workspace.values import Stage as Stage
from vpto_lsp.workspace.values import TextEdit as TextEdit

Json = dict[str, Any]
# What a `Range` and a `Location` are, without the names, which make a long list slow to send.
PlainRange = tuple[tuple[int, int], tuple[int, int]]
PlainLocation = tuple[str, PlainRange]


class RequestError(Exception):
    """A request that cannot be met, with a message for the author."""


class Cursor(NamedTuple):
    path: str
    position: Position

    def is_in(self, location: Location) -> bool:
        return location.path == self.path and location.range.holds(self.position)


class LineChange(NamedTuple):
    """Lines `start` to `stop` (exclusive) become `lines`, which have no line ends."""

    start: int
    stop: int
    lines: list[str]


class CodeAction(NamedTuple):
    title: str
    problem: FileDiagnostic
    edits: Sequence[TextEdit]
    preferred: bool


class MarkupBlock(NamedTuple):
    """Code in `language`; or with none, a paragraph whose only markup is `backticks`."""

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
    # Further edits that accepting it makes.
    also: Sequence[TextEdit] = ()


class Completions(NamedTuple):
    replaces: Range
    # The best first.
    items: Sequence[Completion]


class Signature(NamedTuple):
    label: str
    # The piece of the label, and the explanation, of each.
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
    """A caller or a callee, and where in the caller the calls are."""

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
    pinned: bool


class Instances(NamedTuple):
    kernel: KernelName
    choices: Sequence[InstanceChoice]


class CodeLens(NamedTuple):
    kernel: KernelName
    shown: InstanceChoice | None


class TileAllocation(NamedTuple):
    name: str
    address: int
    size: int
    location: Location | None


class MemoryUsage(NamedTuple):
    space: str
    capacity: int
    used: int
    tiles: Sequence[TileAllocation]


class Preview(NamedTuple):
    text: str
    kernel: KernelName
    instance: InstanceChoice
    # Why the text is not that of the newest source, if it is not.
    problem: str | None
    sources: Mapping[int, PlainLocation]
    memory: Sequence[MemoryUsage]


class SelectionCandidate(NamedTuple):
    name: str
    location: Location
    priority: int
    selected: bool
    reason: str


class Fingerprint(NamedTuple):
    """Tells whether a kernel is still what it was."""

    # Changes with its text, or with anything that it reads.
    definition: str
    # Changes with the instance shown, too.
    compilation: str


class RunInput(NamedTuple):
    """A kernel's shown instance, ready for the simulator's process."""

    name: str
    fingerprint: Fingerprint
    program: Json


class BuildInput(NamedTuple):
    """A kernel's shown instance, ready for a target."""

    name: str
    stem: str
    fingerprint: Fingerprint
    place: Location
    # Empty if there is an obstacle.
    vpto: str = ""
    obstacle: str = ""
    # For each line of `vpto`, from 1: its source, then the calls that led there.
    places: Mapping[int, tuple[Location, ...]] = {}

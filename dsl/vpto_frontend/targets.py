"""The interface of a target, which turns lowered VPTO into a file. Targets use the entry point `vpto_lsp.targets`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Literal, NamedTuple

__all__ = ["Machine", "Memory", "Message", "Options", "Refused", "Target", "TargetError"]


class Memory(NamedTuple):
    """The size and alignment of an on-chip memory, in bytes."""

    size: int
    alignment: int


class Machine(NamedTuple):
    """A target's hardware. Tiles are allocated in `memories`, whose keys are the names in `MemorySpace`."""

    name: str
    memories: Mapping[str, Memory]
    vector_bytes: int


class Message(NamedTuple):
    """A diagnostic about a target's input IR. `line` counts from 1, and is mapped back to the user's source."""

    text: str
    line: int | None = None
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True)
class Options:
    # One of the target's `formats`.
    emit: str
    # The path of ptoas, if the user gave one.
    ptoas: str | None = None
    # The limit in seconds for each program that the target runs.
    time_limit: float = 120.0
    # Set from another thread when the result is no longer wanted.
    cancelled: Event = field(default_factory=Event, compare=False)


class TargetError(Exception):
    """The target cannot run in this environment, whatever the kernel. The message is one line and says what to do."""


class Refused(Exception):
    """The target rejected this kernel."""

    def __init__(self, *messages: Message) -> None:
        super().__init__("; ".join(message.text for message in messages))
        self.messages = messages


class Target(ABC):
    """The base class of targets. A process has one object for each target, which several threads may call at once."""

    # One line, for `vpto-lsp targets`.
    summary: str
    machine: Machine
    # Maps each output format to its file suffix. The first format is the default.
    formats: Mapping[str, str]

    @abstractmethod
    def probe(self, options: Options) -> str:
        """Describe, in one line, the tools that would build `options.emit`. Raise `TargetError` if they are missing.

        That line is part of the cache key, so it must change whenever the same IR could give a different file.
        """

    @abstractmethod
    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        """Write `output` and return any warnings, or raise `Refused` or `TargetError`.

        `output` is in a temporary folder, which may also be used for scratch files and is removed afterwards.
        """

"""What a target is: the last step, from lowered VPTO to a file. Name one under the entry point `vpto_lsp.targets`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Literal, NamedTuple

__all__ = ["Machine", "Memory", "Message", "Options", "Refused", "Target", "TargetError"]


class Memory(NamedTuple):
    """An on-chip memory. Both are in bytes."""

    size: int
    alignment: int


class Machine(NamedTuple):
    """Tiles are planned into `memories`, which are named as in `MemorySpace`."""

    name: str
    memories: Mapping[str, Memory]
    vector_bytes: int


class Message(NamedTuple):
    """Something said of the IR that a target was given. Its `line` counts from 1, and leads to the author's line."""

    text: str
    line: int | None = None
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True)
class Options:
    # One of the target's `formats`.
    emit: str
    # The user's choice of ptoas, if they made one.
    ptoas: str | None = None
    # In seconds, for each program that is run.
    time_limit: float = 120.0
    # Set from another thread when the result is no longer wanted.
    cancelled: Event = field(default_factory=Event, compare=False)


class TargetError(Exception):
    """The target cannot do its work here, whatever the kernel. The message is one line, and says what to do."""


class Refused(Exception):
    """The target cannot build this kernel."""

    def __init__(self, *messages: Message) -> None:
        super().__init__("; ".join(message.text for message in messages))
        self.messages = messages


class Target(ABC):
    """One object serves every build of a process, from several threads at once."""

    # One line, for `vpto-lsp targets`.
    summary: str
    machine: Machine
    # The file suffix of each thing that it can emit, by name. The first is the default.
    formats: Mapping[str, str]

    @abstractmethod
    def probe(self, options: Options) -> str:
        """Raise `TargetError` if `options.emit` cannot be built here. Otherwise say in one line what would build it.

        That line is part of the cache key, so it must change whenever the same IR could give another file.
        """

    @abstractmethod
    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        """Write `output` and return any warnings, or raise `Refused` or `TargetError`.

        `output` lies in a folder of its own, which is free for scratch files and is removed afterwards.
        """

"""What evaluating one file may ask about the others."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Protocol

from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation.values import Home
from vpto_frontend.limits import IMPORT_DEPTH


class Aspect(Enum):
    """What an import depends on in a file, where that is not one name."""

    PRESENCE = auto()
    EVERYTHING = auto()


class Refusal(Enum):
    CYCLE = "this import is part of a cycle, which is past the limit of static evaluation"
    DEPTH = IMPORT_DEPTH.message


Question = tuple[str, str | Aspect]


class Loaded(Home):
    """A module, as the files that import it see it."""

    # Another object after each change to what the file means.
    version: object

    @property
    @abstractmethod
    def is_complete(self) -> bool:
        """Whether a name that it seems to lack is certainly missing."""

    @abstractmethod
    def binding(self, name: str) -> Span | None:
        """Where a global is bound last, in this file or in the one that it is imported from."""


class Loader(Protocol):
    # Gives the further folders in which a file's imports are sought.
    roots: Callable[[str], Iterable[str]]

    @property
    def loaded(self) -> Mapping[str, Loaded]: ...

    def exists(self, path: str) -> bool: ...

    def load(self, path: str) -> Loaded | Refusal: ...

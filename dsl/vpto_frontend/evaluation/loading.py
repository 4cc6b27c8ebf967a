"""The interface through which evaluating one file depends on other files."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Protocol

from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation.values import ModuleScope
from vpto_frontend.limits import IMPORT_DEPTH


class DependencyKind(Enum):
    """What an import depends on in a file, when that is not a single name."""

    EXISTENCE = auto()
    WHOLE_MODULE = auto()


class ImportFailure(Enum):
    CYCLE = "this import is part of a cycle, which static evaluation does not follow"
    DEPTH = IMPORT_DEPTH.message


Dependency = tuple[str, str | DependencyKind]


class LoadedModule(ModuleScope):
    """A module, as seen by the files that import it."""

    # Replaced by a new object whenever any of the module's values may have changed.
    version: object

    @property
    @abstractmethod
    def is_complete(self) -> bool:
        """Whether all of the module's global names are known, so that any other name is an error."""

    @abstractmethod
    def binding(self, name: str) -> Span | None:
        """Return the span of a global's last binding, following `from` imports to other files."""


class ModuleLoader(Protocol):
    # Returns the extra folders in which to resolve a file's imports.
    roots: Callable[[str], Iterable[str]]

    @property
    def loaded(self) -> Mapping[str, LoadedModule]: ...

    def exists(self, path: str) -> bool: ...

    def load(self, path: str) -> LoadedModule | ImportFailure: ...

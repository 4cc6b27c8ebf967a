"""The live values of the names around an imported function, as analysis reads them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from enum import EnumType
from types import FunctionType, ModuleType

from tilelang_dsl._declarations.model import MISSING, Namespace
from tilelang_dsl._library.procedures import InlineProcDescriptor, published

_PACKAGE = "tilelang_dsl"


class FunctionNamespace(Namespace):
    """A function's closure and then its globals, read when they are asked for, as Python does."""

    def __init__(self, function: FunctionType, text: str) -> None:
        self._text = text
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self._globals = function.__globals__

    def value(self, name: str) -> object:
        if name not in self._cells:
            return self._globals.get(name, published(self._globals).get(name, MISSING))
        with suppress(ValueError):  # The cell is still empty.
            return self._cells[name].cell_contents
        return MISSING

    def lookup(self, name: str) -> object:
        return for_analysis(self.value(name))

    def names(self) -> Iterable[str]:
        return [*self._cells, *self._globals, *published(self._globals)]

    def may_bind(self, name: str) -> bool:
        """Unless the file only ever calls it."""
        return re.search(rf"\bdef\s+{name}\b|\b{name}\b(?!\s*\()|import\s*\*", self._text) is not None


class _Attributes(Namespace):
    def __init__(self, owner: object) -> None:
        self._owner = owner

    def lookup(self, name: str) -> object:
        return for_analysis(getattr(self._owner, name, MISSING))

    def names(self) -> Iterable[str]:
        return dir(self._owner)


def for_analysis(value: object) -> object:
    if isinstance(value, InlineProcDescriptor):
        return value.procedure
    if isinstance(value, ModuleType):
        return value if value.__name__ == _PACKAGE else _Attributes(value)
    if isinstance(value, type) and not isinstance(value, EnumType):
        return value if value.__module__.partition(".")[0] in (_PACKAGE, "builtins") else _Attributes(value)
    return value

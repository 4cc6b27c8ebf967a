"""A `Namespace` over the live closure and globals of an imported function."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from numbers import Integral, Real
from types import FunctionType, ModuleType, SimpleNamespace

import tilelang_dsl
from tilelang_dsl._procedures import InlineProcDescriptor, published
from vpto_frontend.definitions import MISSING, Absent, KernelDefinition, Namespace
from vpto_frontend.prelude import PTO, is_language_value


class FunctionNamespace(Namespace):
    """Looks up the closure and then the globals, at the time of use, as Python does."""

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
        """True unless the file mentions the name only to call it."""
        return re.search(rf"\bdef\s+{name}\b|\b{name}\b(?!\s*\()|import\s*\*", self._text) is not None


class _Attributes(Namespace):
    def __init__(self, owner: object) -> None:
        self._owner = owner

    def lookup(self, name: str) -> object:
        return for_analysis(getattr(self._owner, name, MISSING))

    def names(self) -> Iterable[str]:
        return dir(self._owner)


def for_analysis(value: object) -> object:
    """Convert a live Python value to what `Namespace.lookup` returns."""
    if isinstance(value, InlineProcDescriptor):
        return value.procedure
    if isinstance(value, ModuleType):
        return PTO if value is tilelang_dsl else _Attributes(value)
    if isinstance(value, bool | Absent) or is_language_value(value):
        return value
    if is_dataclass(value) and isinstance(kernel := getattr(value, "definition", None), KernelDefinition):
        return kernel
    if isinstance(value, Real):  # Also NumPy's numbers, and the members of an IntEnum.
        return int(value) if isinstance(value, Integral) else float(value)
    is_record = isinstance(value, type | SimpleNamespace | Enum) or is_dataclass(value)
    return _Attributes(value) if is_record and not isinstance(value, str) else value

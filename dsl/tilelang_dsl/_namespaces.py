"""A `Namespace` over the live closure and globals of an imported function."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import partial
from inspect import unwrap
from numbers import Integral, Real
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import tilelang_dsl
from tilelang_dsl._procedures import InlineProcDescriptor, published
from vpto_frontend.definitions import MISSING, Absent, KernelDefinition, Namespace
from vpto_frontend.prelude import PTO, is_host_library, is_language_value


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

    def is_plain_function(self, value: object) -> bool:
        if isinstance(value, partial):
            return self.is_plain_function(value.func)
        if isinstance(value, BuiltinFunctionType):
            return value.__module__ in ("builtins", "math", "_functools", "_operator")
        # `unwrap` sees through `functools.cache`.
        is_function = isinstance(value, FunctionType | MethodType) or isinstance(unwrap(value), FunctionType)  # type: ignore[arg-type]
        module = getattr(value, "__module__", None) or ""
        is_own = module == self._globals.get("__name__")
        return is_function and not is_language_value(value) and (is_own or not is_host_library(module))

    def call_twice(
        self, function: Any, arguments: Sequence[object], keywords: Mapping[str, object]
    ) -> tuple[object, object]:
        given, named = list(map(_live, arguments)), {name: _live(value) for name, value in keywords.items()}
        return _for_kernel(function(*given, **named)), _for_kernel(function(*given, **named))


def _live(value: object) -> object:
    """The inverse of `for_analysis`."""
    if type(value) is tuple:
        return tuple(map(_live, value))
    return value.owner if isinstance(value, _Attributes) else value


def _for_kernel(result: object) -> object:
    return tuple(map(_for_kernel, result)) if type(result) in (tuple, list) else for_analysis(result)  # type: ignore[call-overload]


class _Attributes(Namespace):
    def __init__(self, owner: object) -> None:
        self.owner = owner

    def lookup(self, name: str) -> object:
        return for_analysis(getattr(self.owner, name, MISSING))

    def names(self) -> Iterable[str]:
        return dir(self.owner)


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

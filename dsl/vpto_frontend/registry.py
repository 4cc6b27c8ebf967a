"""Finds backends and targets by name. Each is imported on first use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class RegistryError(ValueError):
    """There is nothing of that name, or it cannot be loaded."""


class Registry(Generic[_T]):
    """Loads built-ins by `module:attribute`, and plug-ins by their entry points. No plug-in replaces a built-in."""

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str], base: type) -> None:
        self._noun, self._group, self._built_in, self._base = noun, group, built_in, base
        self._loaded: dict[str, _T] = {}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._built_in, *sorted(self._plug_ins())]))

    def get(self, name: str) -> _T:
        """The object of that name. A class is instantiated once."""
        if name not in self._loaded:
            reference = self._built_in.get(name) or self._plug_ins().get(name)
            if reference is None:
                raise RegistryError(f"there is no {self._noun} {name!r} (known: {', '.join(self.names())})")
            self._loaded[name] = self._load(name, reference)
        return self._loaded[name]

    def _plug_ins(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # Slow, and no built-in needs it.

        return {point.name: f"{point.module}:{point.attr or ''}" for point in entry_points(group=self._group)}

    def _load(self, name: str, reference: str) -> Any:
        what = f"the {self._noun} {name!r} ({reference})"
        try:
            found = resolve_name(reference)
            found = found() if isinstance(found, type) else found
        except Exception as error:
            raise RegistryError(f"{what} cannot be loaded: {type(error).__name__}: {error}") from error
        if not isinstance(found, self._base):
            raise RegistryError(f"{what} is not a {self._base.__name__}")
        return found

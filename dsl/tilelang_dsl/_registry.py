"""What other packages provide: backends, the IR parser and targets. Each is imported when it is first asked for."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

if TYPE_CHECKING:
    from tilelang_dsl.targets import Target

_T = TypeVar("_T")
# A `vpto_native.ir.Module`. This package imports no other.
Module = Any


class RegistryError(ValueError):
    """Nothing has that name, or what has it cannot be loaded."""


class Registry(Generic[_T]):
    """Built-ins by `module:attribute`, and plug-ins by the entry points of `group`, which cannot replace a built-in."""

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str], protocol: str | None = None) -> None:
        self._noun, self._group, self._built_in, self._protocol = noun, group, built_in, protocol
        self._loaded: dict[str, _T] = {}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._built_in, *sorted(self._plug_ins())]))

    def get(self, name: str) -> _T:
        """The object of that name. A class stands for its one instance."""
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
            found = _resolve(reference)
            found = found() if isinstance(found, type) else found
        except Exception as error:
            raise RegistryError(f"{what} cannot be loaded: {type(error).__name__}: {error}") from error
        if self._protocol and not isinstance(found, protocol := _resolve(self._protocol)):
            raise RegistryError(f"{what} is not a {protocol.__name__}")
        return found


def _resolve(reference: str) -> Any:
    module, _, attributes = reference.partition(":")
    found = import_module(module)
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    return found


class IrParser(Protocol):
    def parse(self, text: str, context: Any = None) -> Module:
        """A verified module, or else a ValueError."""

    def print(self, module: Module, *, generic: bool = False) -> str:
        """Text that ptoas reads."""


IR: Registry[IrParser] = Registry("IR parser", "vpto_lsp.parsers", {"native": "vpto_lowering.parser:NativeParser"})
TARGETS: Registry[Target] = Registry(
    "target",
    "vpto_lsp.targets",
    {
        "ptoas": "vpto_lowering.targets.ptoas:Ptoas",
        "sim": "vpto_lowering.targets.sim:Sim",
    },
    protocol="tilelang_dsl.targets:Target",
)

"""Typed access to the arguments of a request."""

from __future__ import annotations

import json
from typing import TypeVar, overload

from vpto_lsp.dap.connection import Json, RequestError

T = TypeVar("T")

_NOUNS = {int: "an integer", str: "a string", bool: "true or false", list: "an array", dict: "an object"}
_MAX_SHOWN = 60


class Arguments:
    """A JSON object. A null counts as absent, since some clients send it for what they leave out."""

    def __init__(self, value: object, path: str = "") -> None:
        fields = {} if value is None else _checked(value, dict, path.rstrip(".") or "arguments")
        self.fields: Json = {name: each for name, each in fields.items() if each is not None}
        self._path = path

    def require(self, name: str, kind: type[T]) -> T:
        if name not in self.fields:
            raise RequestError(f"`{self._path}{name}` is missing: expected {_NOUNS[kind]}")
        return _checked(self.fields[name], kind, self._path + name)

    @overload
    def get(self, name: str, kind: type[T]) -> T | None: ...
    @overload
    def get(self, name: str, kind: type[T], default: T) -> T: ...
    def get(self, name: str, kind: type[T], default: T | None = None) -> T | None:
        return self.require(name, kind) if name in self.fields else default

    def count(self, name: str) -> int:
        """Return a count or an offset, which is 0 if it is absent."""
        if (value := self.get(name, int, 0)) < 0:
            raise RequestError(f"`{self._path}{name}`: expected an integer of at least 0, found {value}")
        return value

    def child(self, name: str) -> Arguments:
        return Arguments(self.require(name, dict), f"{self._path}{name}.")

    def items(self, name: str, kind: type[T]) -> list[T]:
        """Return the items of an array, which is empty if it is absent."""
        items: list[object] = self.get(name, list, [])
        return [_checked(each, kind, f"{self._path}{name}[{index}]") for index, each in enumerate(items)]

    def children(self, name: str) -> list[Arguments]:
        return [Arguments(each, f"{self._path}{name}[{index}].") for index, each in enumerate(self.items(name, dict))]


def _checked(value: object, kind: type[T], name: str) -> T:
    # Not `isinstance`, by which `true` is an integer.
    if type(value) is kind:
        return value
    shown = json.dumps(value)
    raise RequestError(
        f"`{name}`: expected {_NOUNS[kind]}, found {shown[:_MAX_SHOWN]}{'...' * (len(shown) > _MAX_SHOWN)}"
    )

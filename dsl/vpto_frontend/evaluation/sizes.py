"""How large a value is. Python may hash, compare or print a value only after it has been measured."""

from __future__ import annotations

from enum import Enum
from functools import cache
from typing import Any, Final

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN
from vpto_frontend.limits import VALUE_DEPTH, VALUE_SIZE, LimitExceeded
from vpto_frontend.prelude import is_language_class, is_language_value

_ATOMS = frozenset((bool, float, type(None)))
MUTABLE = (list, dict, set)


class Atom:
    """A value that is equal only to itself, and prints in a few words."""


# With the language's own values and containers of them, these are all that Python's operators are applied to.
_SIMPLE = (Atom, Enum, type, *CONSTRAINT_ARGUMENT_TYPES)

# The only member of a list, set or dict whose contents are unknown.
_SPOILT: Final = object()


def spoil(container: Any) -> None:
    refill(container, {_SPOILT: _SPOILT})


def is_spoilt(container: Any) -> bool:
    return len(container) == 1 and next(iter(container)) is _SPOILT


def find(variables: dict[Any, object], name: str) -> object:
    """A variable or an attribute, or MISSING."""
    return variables.get(name, UNKNOWN if _SPOILT in variables else MISSING)


def refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


@cache
def _holds_values(type_: type) -> bool:
    return is_language_class(type_) and not issubclass(type_, Enum)


def _is_container(value: object) -> bool:
    """The record of an op is a tuple too."""
    return isinstance(value, tuple | list | set | frozenset | dict) and not callable(value)


def check_size(size: int) -> None:
    if size > VALUE_SIZE.maximum:
        raise LimitExceeded(VALUE_SIZE)


def measure(value: object) -> tuple[int, bool]:
    """Its size, counting shared parts each time, and whether all of it is known."""
    size, known = 0, True
    level: list[Any] = [value]
    for _ in range(VALUE_DEPTH.maximum):
        inner: list[Any] = []
        for part in level:
            type_: type = type(part)
            if type_ in _ATOMS:
                continue
            if type_ is str:
                size += len(part)
            elif type_ is int:
                size += part.bit_length() >> 4
            elif _is_container(part):
                size += len(part)
                inner += part
                if isinstance(part, dict):
                    inner += part.values()
            elif type_ is range:
                size += len(part[: VALUE_SIZE.maximum + 1])
            elif _holds_values(type_):
                fields = [field for name, field in getattr(part, "__dict__", {}).items() if not name.startswith("_")]
                inner += fields
                size += len(fields)
            elif part is UNKNOWN or not (isinstance(part, _SIMPLE) or is_language_value(part)):
                known = False
            check_size(size)
        if not inner:
            return size, known
        level = inner
    raise LimitExceeded(VALUE_DEPTH)


def exported(value: object) -> object:
    """A value as analysis may have it: of a bounded size, with UNKNOWN for what is spoilt."""
    try:
        return value if measure(value)[1] else _cleaned(value)
    except LimitExceeded:
        return UNKNOWN


def _cleaned(value: Any) -> object:
    if isinstance(value, MUTABLE) and is_spoilt(value):
        return UNKNOWN
    if isinstance(value, dict):
        return {key: _cleaned(member) for key, member in value.items()}
    if isinstance(value, tuple | list) and _is_container(value):
        return (tuple if isinstance(value, tuple) else list)(map(_cleaned, value))
    return value

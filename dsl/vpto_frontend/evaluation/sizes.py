"""Measures values, and marks containers whose contents are unknown.

A value must be measured before Python hashes, compares or prints it, since that work cannot be interrupted.
"""

from enum import Enum
from functools import cache
from typing import Any, Final

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN
from vpto_frontend.limits import VALUE_DEPTH, VALUE_SIZE, LimitExceeded
from vpto_frontend.prelude import is_language_class, is_language_value

_FIXED_SIZE_TYPES = frozenset((bool, float, type(None)))
MUTABLE = (list, dict, set)


class OpaqueValue:
    """A value that compares by identity and has a short `repr`."""


# Python's operators are applied only to these, primitives, the language's values, and containers of them.
_OPAQUE_TYPES = (OpaqueValue, Enum, type, *CONSTRAINT_ARGUMENT_TYPES)

# A list, set or dict whose contents are unknown has this as its only item.
_UNKNOWN_CONTENTS: Final = object()


def mark_unknown(container: Any) -> None:
    set_contents(container, {_UNKNOWN_CONTENTS: _UNKNOWN_CONTENTS})


def is_marked_unknown(container: Any) -> bool:
    return len(container) == 1 and next(iter(container)) is _UNKNOWN_CONTENTS


def get_variable(variables: dict[Any, object], name: str) -> object:
    """Return a variable or an attribute from its table, or MISSING."""
    return variables.get(name, UNKNOWN if _UNKNOWN_CONTENTS in variables else MISSING)


def set_contents(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


@cache
def _has_fields(type_: type) -> bool:
    return is_language_class(type_) and not issubclass(type_, Enum)


def _is_container(value: object) -> bool:
    """An op definition is a named tuple, but is callable and does not count."""
    return isinstance(value, tuple | list | set | frozenset | dict) and not callable(value)


def check_size(size: int) -> None:
    if size > VALUE_SIZE.maximum:
        raise LimitExceeded(VALUE_SIZE)


def measure(value: object) -> tuple[int, bool]:
    """Return the value's size, counting shared parts each time, and whether it is fully known."""
    size, known = 0, True
    level: list[Any] = [value]
    for _ in range(VALUE_DEPTH.maximum):
        inner: list[Any] = []
        for part in level:
            type_: type = type(part)
            if type_ in _FIXED_SIZE_TYPES:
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
            elif _has_fields(type_):
                fields = [field for name, field in getattr(part, "__dict__", {}).items() if not name.startswith("_")]
                inner += fields
                size += len(fields)
            elif part is UNKNOWN or not (isinstance(part, _OPAQUE_TYPES) or is_language_value(part)):
                known = False
            check_size(size)
        if not inner:
            return size, known
        level = inner
    raise LimitExceeded(VALUE_DEPTH)


def export_value(value: object) -> object:
    """Prepare a value for semantic analysis: replace it with UNKNOWN if too large, and likewise unknown containers."""
    try:
        return value if measure(value)[1] else _replace_unknown_contents(value)
    except LimitExceeded:
        return UNKNOWN


def _replace_unknown_contents(value: Any) -> object:
    if isinstance(value, MUTABLE) and is_marked_unknown(value):
        return UNKNOWN
    if isinstance(value, dict):
        return {key: _replace_unknown_contents(member) for key, member in value.items()}
    if isinstance(value, tuple | list) and _is_container(value):
        return (tuple if isinstance(value, tuple) else list)(map(_replace_unknown_contents, value))
    return value

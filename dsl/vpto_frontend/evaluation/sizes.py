"""Measures values, and exports them to semantic analysis.

A value must be measured before Python hashes, compares or prints it, since that work cannot be interrupted.
"""

from enum import Enum, IntEnum
from functools import cache
from typing import Any

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN
from vpto_frontend.evaluation.unknown import as_unknown, is_container
from vpto_frontend.limits import VALUE_DEPTH, VALUE_SIZE, LimitExceeded
from vpto_frontend.prelude import is_language_class, is_language_value

_FIXED_SIZE_TYPES = frozenset((bool, float, type(None)))
_LARGE_TABLE = 256
_PRINTABLE_TYPES = (Enum, *CONSTRAINT_ARGUMENT_TYPES)


class Fidelity(IntEnum):
    """What Python may do with the evaluator's representation of a value, and still get the real value's result."""

    NONE = 0
    STORE = 1
    COMPARE = 2
    PRINT = 3


class ModelValue:
    """The base of the evaluator's own representations of Python's objects."""

    fidelity = Fidelity.STORE


def get_variable(variables: dict[Any, object], name: str) -> object:
    """Return a variable or an attribute from its table, or MISSING."""
    value = variables.get(name, MISSING)
    return (as_unknown(variables) or MISSING) if value is MISSING else value


@cache
def _has_fields(type_: type) -> bool:
    return is_language_class(type_) and not issubclass(type_, Enum)


def check_size(size: int) -> None:
    if size > VALUE_SIZE.maximum:
        raise LimitExceeded(VALUE_SIZE)


def measure(value: object) -> tuple[int, Fidelity]:
    """Return the value's size, counting shared parts each time, and the least fidelity of its parts."""
    size, fidelity = 0, Fidelity.PRINT
    level: list[Any] = [value]
    for _ in range(VALUE_DEPTH.maximum):
        inner: list[Any] = []
        for part in level:
            type_: type = type(part)
            if type_ in _FIXED_SIZE_TYPES:
                continue
            if type_ is int:
                size += part.bit_length() >> 5
                continue
            if type_ is str:
                size += len(part)
            elif (
                type_ in (list, tuple)
                and len(part) > _LARGE_TABLE
                and (types := set(map(type, part))) in ({int}, {float})
            ):
                # A kernel's lookups measure its tables on each keystroke, so this avoids a loop in Python.
                size += len(part) * (1 + (max(map(int.bit_length, part)) >> 6 if types == {int} else 0))
            elif is_container(part):
                size += len(part)
                inner += part
                if isinstance(part, dict):
                    inner += part.values()
                # The order of a set differs from run to run.
                elif isinstance(part, ModelValue) or (isinstance(part, set | frozenset) and len(part) > 1):
                    fidelity = min(fidelity, Fidelity.COMPARE)
            elif type_ is range:
                size += len(part[: VALUE_SIZE.maximum + 1])
            elif _has_fields(type_):
                fields = [field for name, field in getattr(part, "__dict__", {}).items() if not name.startswith("_")]
                inner += fields
                size += len(fields)
            else:
                fidelity = min(fidelity, _fidelity_of(part))
            check_size(size)
        check_size(size)
        if not inner:
            return size, fidelity
        level = inner
    raise LimitExceeded(VALUE_DEPTH)


def _fidelity_of(value: object) -> Fidelity:
    if isinstance(value, ModelValue):
        return value.fidelity
    if isinstance(value, _PRINTABLE_TYPES):
        return Fidelity.NONE if value is UNKNOWN else Fidelity.PRINT
    return Fidelity.COMPARE if isinstance(value, type) or is_language_value(value) else Fidelity.NONE


def export_value(value: object) -> object:
    """Prepare a value for semantic analysis: whatever is unknown in it, or too large, becomes UNKNOWN."""
    try:
        return value if measure(value)[1] else _replace_unknown(value)
    except LimitExceeded:
        return UNKNOWN


def _replace_unknown(value: Any) -> object:
    if as_unknown(value) or (isinstance(value, ModelValue) and not value.fidelity):
        return UNKNOWN
    if isinstance(value, dict):
        return {key: _replace_unknown(member) for key, member in value.items()}
    if isinstance(value, tuple | list) and is_container(value):
        return (tuple if isinstance(value, tuple) else list)(map(_replace_unknown, value))
    return value

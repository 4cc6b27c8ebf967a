"""Reading attributes. Only the public data of the language's own objects is ever asked of Python."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, EnumType

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN
from vpto_frontend.evaluation.machine import Machine, Raised
from vpto_frontend.evaluation.methods import METHODS, from_keys
from vpto_frontend.evaluation.sizes import find
from vpto_frontend.evaluation.values import (
    Class,
    Decorator,
    FunctionValue,
    ModuleValue,
    Native,
    Object,
    Partial,
    Record,
)
from vpto_frontend.prelude import (
    DECORATOR_NAMES,
    LIBRARY_NAMES,
    PTO,
    is_language_class,
    is_language_value,
    pto_member,
    pto_names,
)

_PLAIN = (type(None), *METHODS, *CONSTRAINT_ARGUMENT_TYPES)
_METHODS = {type_: {name: Native(name, run) for name, run in table.items()} for type_, table in METHODS.items()}


def attribute(owner: object, name: str) -> object:
    """Its value, UNKNOWN, or MISSING if there is certainly none."""
    if owner is UNKNOWN or (name.startswith("__") and name.endswith("__")):
        return UNKNOWN
    if owner is PTO:
        return _of_library(name)
    if isinstance(owner, ModuleValue | Class):
        value = owner.get(name)
        return UNKNOWN if value is MISSING and isinstance(owner, Class) and owner.is_tuple else value
    if isinstance(owner, Object | Record):
        return _of_instance(owner, name)
    if name.startswith("_"):
        return UNKNOWN
    for type_, methods in _METHODS.items():
        if isinstance(owner, type_) and name in methods:
            return Partial(methods[name], (owner,))
    if owner is dict and name == "fromkeys":
        return Native(name, from_keys)
    if isinstance(owner, CONSTRAINT_ARGUMENT_TYPES) or is_language_class(
        owner if isinstance(owner, type) else type(owner)
    ):
        value = getattr(owner, name, MISSING)
        return value if value is MISSING or isinstance(value, _PLAIN) or is_language_value(value) else UNKNOWN
    return MISSING if type(owner) in (*_PLAIN, bool) and not hasattr(type(owner), name) else UNKNOWN


def _of_library(name: str) -> object:
    if name in DECORATOR_NAMES:
        return Decorator(name)
    return UNKNOWN if name.startswith("_") or name in LIBRARY_NAMES else pto_member(name)


def _of_instance(owner: Object | Record, name: str) -> object:
    fields = owner.type.fields or []
    if isinstance(owner, Record) and name in fields:
        return owner[fields.index(name)]
    if isinstance(owner, Object) and (value := find(owner.attributes, name)) is not MISSING:
        return value
    value = owner.type.get(name)
    return Partial(value, (owner,)) if isinstance(value, FunctionValue) else UNKNOWN if value is MISSING else value


def describe_owner(owner: object) -> str:
    if owner is PTO:
        return "`pto`"
    if isinstance(owner, ModuleValue):
        return f"the module `{owner.name}`"
    if isinstance(owner, type | Class):
        return f"`{owner.__name__}`"
    return "`None`" if owner is None else f"this `{type(owner).__name__.replace('ParameterInfo', 'parameter')}`"


def attribute_names(owner: object) -> Iterable[str]:
    """For suggestions."""
    if isinstance(owner, ModuleValue | Class):
        return owner.names()
    if owner is PTO:
        return pto_names()
    if isinstance(owner, EnumType):
        members: Iterable[Enum] = owner
        return [member.name for member in members]
    return [name for name in dir(owner) if not name.startswith("_")]


def get_attribute(_: Machine, owner: object, name: object, default: object = MISSING, /) -> object:
    value = attribute(owner, name) if isinstance(name, str) else UNKNOWN
    if value is MISSING and default is MISSING:
        raise Raised(AttributeError(f"{describe_owner(owner)} has no attribute `{name}`"))
    return default if value is MISSING else value


def has_attribute(_: Machine, owner: object, name: object, /) -> object:
    value = attribute(owner, name) if isinstance(name, str) else UNKNOWN
    return UNKNOWN if value is UNKNOWN else value is not MISSING


def set_attribute(machine: Machine, owner: object, name: object, value: object, /) -> None:
    if not isinstance(owner, Class | Object):
        return
    if isinstance(name, str):
        machine.prepare_change(owner.attributes)
        owner.attributes[name] = UNKNOWN if machine.doubts else value
    else:
        machine.change(owner.attributes, is_known=False)

"""Attribute access. The real `getattr` is used only for public attributes of the language's own objects."""

from collections.abc import Iterable
from enum import Enum, EnumType
from types import FunctionType

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN, ParameterInfo
from vpto_frontend.evaluation.builtins import pure
from vpto_frontend.evaluation.context import EvalContext, UserException
from vpto_frontend.evaluation.methods import METHODS, from_keys
from vpto_frontend.evaluation.sizes import get_variable
from vpto_frontend.evaluation.values import (
    BuiltinFunction,
    ClassValue,
    Decorator,
    FunctionValue,
    InstanceValue,
    ModuleValue,
    NamedTupleValue,
    Partial,
)
from vpto_frontend.prelude import DECORATOR_NAMES, LIBRARY_NAMES, PTO, is_language_value, pto_member, pto_names

_PLAIN = (type(None), *METHODS, *CONSTRAINT_ARGUMENT_TYPES)
_METHODS = {
    type_: {name: BuiltinFunction(name, implementation) for name, implementation in table.items()}
    for type_, table in METHODS.items()
}


def attribute(owner: object, name: str) -> object:
    """Return the attribute's value, UNKNOWN, or MISSING if it certainly does not exist."""
    if owner is UNKNOWN or (name.startswith("__") and name.endswith("__")):
        return UNKNOWN
    if owner is PTO:
        return _pto_attribute(name)
    if isinstance(owner, ModuleValue | ClassValue):
        value = owner.get(name)
        return UNKNOWN if value is MISSING and isinstance(owner, ClassValue) and owner.is_tuple else value
    if isinstance(owner, InstanceValue | NamedTupleValue):
        return _instance_attribute(owner, name)
    if name.startswith("_"):
        return UNKNOWN
    for type_, methods in _METHODS.items():
        if isinstance(owner, type_) and name in methods:
            return Partial(methods[name], (owner,))
    if owner is dict and name == "fromkeys":
        return BuiltinFunction(name, from_keys)
    class_ = owner if isinstance(owner, type) else type(owner)
    if isinstance(owner, CONSTRAINT_ARGUMENT_TYPES) or is_language_value(class_):
        value = getattr(owner, name, MISSING)
        if owner is class_ and isinstance(value, FunctionType):  # An unbound method, such as `PadValue.eval`.
            return BuiltinFunction(name, pure(value))
        return value if value is MISSING or isinstance(value, _PLAIN) or is_language_value(value) else UNKNOWN
    return MISSING if type(owner) in (*_PLAIN, bool) and not hasattr(type(owner), name) else UNKNOWN


def _pto_attribute(name: str) -> object:
    if name in DECORATOR_NAMES:
        return Decorator(name)
    return UNKNOWN if name.startswith("_") or name in LIBRARY_NAMES else pto_member(name)


def _instance_attribute(owner: InstanceValue | NamedTupleValue, name: str) -> object:
    fields = owner.type.fields or []
    if isinstance(owner, NamedTupleValue) and name in fields:
        return owner[fields.index(name)]
    if isinstance(owner, InstanceValue) and (value := get_variable(owner.attributes, name)) is not MISSING:
        return value
    value = owner.type.get(name)
    return Partial(value, (owner,)) if isinstance(value, FunctionValue) else UNKNOWN if value is MISSING else value


def describe_owner(owner: object) -> str:
    if owner is PTO:
        return "`pto`"
    if isinstance(owner, ModuleValue):
        return f"the module `{owner.name}`"
    if isinstance(owner, type | ClassValue):
        return f"`{owner.__name__}`"
    if isinstance(owner, ParameterInfo):
        return "this parameter"
    return "`None`" if owner is None else f"this `{type(owner).__name__}`"


def attribute_names(owner: object) -> Iterable[str]:
    """Return the candidates for a "did you mean" suggestion."""
    if isinstance(owner, ModuleValue | ClassValue):
        return owner.names()
    if owner is PTO:
        return pto_names()
    if isinstance(owner, EnumType):
        members: Iterable[Enum] = owner
        return [member.name for member in members]
    return [name for name in dir(owner) if not name.startswith("_")]


def get_attribute(_: EvalContext, owner: object, name: object, default: object = MISSING, /) -> object:
    value = attribute(owner, name) if isinstance(name, str) else UNKNOWN
    if value is MISSING and default is MISSING:
        raise UserException(AttributeError(f"{describe_owner(owner)} has no attribute `{name}`"))
    return default if value is MISSING else value


def has_attribute(_: EvalContext, owner: object, name: object, /) -> object:
    value = attribute(owner, name) if isinstance(name, str) else UNKNOWN
    return UNKNOWN if value is UNKNOWN else value is not MISSING


def set_attribute(ctx: EvalContext, owner: object, name: object, value: object, /) -> None:
    if not isinstance(owner, ClassValue | InstanceValue):
        return
    if isinstance(name, str):
        ctx.log_mutation(owner.attributes)
        owner.attributes[name] = UNKNOWN if ctx.speculation_depth else value
    else:
        ctx.try_mutate(owner.attributes, is_known=False)

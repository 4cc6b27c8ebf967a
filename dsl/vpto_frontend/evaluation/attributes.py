"""Attribute access. The real `getattr` is used only for public attributes of the language's own objects."""

from collections.abc import Iterable
from enum import Enum, EnumType
from types import FunctionType

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES, MISSING, UNKNOWN, ParameterInfo
from vpto_frontend.diagnostics import RelatedInfo
from vpto_frontend.evaluation.builtins import pure
from vpto_frontend.evaluation.context import EvalContext, UserException, join
from vpto_frontend.evaluation.escapes import overwritten_attribute
from vpto_frontend.evaluation.methods import METHODS, from_keys
from vpto_frontend.evaluation.operators import store_opaque
from vpto_frontend.evaluation.sizes import get_variable
from vpto_frontend.evaluation.unknown import Unknown, as_unknown
from vpto_frontend.evaluation.values import (
    MAYBE_UNBOUND,
    BuiltinFunction,
    CachedFunction,
    ClassValue,
    Decorator,
    Descriptor,
    FunctionValue,
    GlobalsValue,
    InstanceValue,
    ModuleValue,
    NamedTupleValue,
    Partial,
)
from vpto_frontend.prelude import DECORATOR_NAMES, LIBRARY_NAMES, PTO, is_language_value, pto_member, pto_names

_PLAIN = (type(None), *METHODS, *CONSTRAINT_ARGUMENT_TYPES)
_METHODS = {
    type_: {name: BuiltinFunction(name, implementation, is_method=True) for name, implementation in table.items()}
    for type_, table in METHODS.items()
}


def attribute(owner: object, name: str) -> object:
    """Return the attribute's value, UNKNOWN, or MISSING if it certainly does not exist."""
    # Inside a class, Python renames an attribute with two leading underscores.
    if owner is UNKNOWN or isinstance(owner, Unknown) or name.startswith("__"):
        return UNKNOWN
    if owner is PTO:
        return _pto_attribute(name)
    if isinstance(owner, ModuleValue | ClassValue):
        value = owner.get(name)
        is_builtin = isinstance(owner, ClassValue) and (name == "mro" or name in (owner.fields or ()))
        return UNKNOWN if is_builtin or (value is MISSING and getattr(owner, "is_tuple", False)) else value
    if isinstance(owner, InstanceValue | NamedTupleValue):
        return _instance_attribute(owner, name)
    if name.startswith("_"):
        return UNKNOWN
    if isinstance(owner, GlobalsValue) and name in _GLOBALS_METHODS:
        return Partial(_GLOBALS_METHODS[name], (owner,))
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
    is_method = isinstance(value, FunctionValue | CachedFunction)
    return Partial(value, (owner,)) if is_method else UNKNOWN if value is MISSING else value


def load_attribute(ctx: EvalContext, owner: object, name: str) -> object:
    """Like `attribute`, but run descriptors, and say why the result is unknown."""
    value = ctx.call_python(attribute, owner, name)
    if isinstance(owner, InstanceValue | NamedTupleValue | ClassValue):
        class_ = owner if isinstance(owner, ClassValue) else owner.type
        if name == "__class__" and owner is not class_:
            return class_
        if isinstance(value, Unknown) and value.aliases and value is class_.get(name):
            return _call_descriptor(ctx, value, owner, class_)
    elif isinstance(owner, ModuleValue):
        if cause := overwritten_attribute(ctx.foreign_writes, owner, name):
            return ctx.derive([cause], (value,))
        if value is UNKNOWN and not name.startswith("__"):
            return library_name(ctx, owner, name)
        _note_if_maybe_unbound(ctx, owner, name)
    if value is not UNKNOWN:
        return value
    result = ctx.derive([owner])
    if isinstance(owner, Unknown) and owner.qualified_name:
        return Unknown(result.notes, result.aliases, result.constants, f"{owner.qualified_name}.{name}")
    return result


def library_name(ctx: EvalContext, module: ModuleValue, name: str) -> Unknown:
    """Return the value of a name that a module may have, but that is not modelled."""
    qualified_name = f"{module.name}.{name}"
    notes: tuple[RelatedInfo, ...] = ctx.explain(f"`{qualified_name}` is not evaluated").notes
    result = Unknown((*notes, module.note), qualified_name=qualified_name)
    ctx.may_raise(result)
    return result


def _note_if_maybe_unbound(ctx: EvalContext, owner: object, name: str) -> Unknown | None:
    module = owner.module if isinstance(owner, ModuleValue) else None
    if cause := as_unknown(module.get(MAYBE_UNBOUND + name)) if module else None:
        ctx.may_raise(cause)
    return cause


def _call_descriptor(ctx: EvalContext, descriptor: Unknown, owner: object, class_: ClassValue) -> object:
    if not isinstance(descriptor, Descriptor):
        ctx.escape(descriptor, (owner,))
        return ctx.derive([descriptor, owner])
    if not descriptor.is_property:
        return Partial(descriptor.function, (class_,))
    return descriptor if owner is class_ else ctx.call(descriptor.function, (owner,), {})


def _update_globals(ctx: EvalContext, owner: GlobalsValue, entries: object = (), /, **keywords: object) -> None:
    if not (isinstance(entries, dict) or entries == ()):
        store_opaque(ctx, owner, entries, keywords)
        return
    for name, value in dict(entries, **keywords).items():
        store_opaque(ctx, owner, name, value)


_GLOBALS_METHODS = {
    "update": BuiltinFunction("update", _update_globals),
    "keys": BuiltinFunction("keys", lambda ctx, _, /: ctx.derive([])),
    "get": BuiltinFunction("get", lambda *_: UNKNOWN),
}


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


def get_attribute(ctx: EvalContext, owner: object, name: object, default: object = MISSING, /) -> object:
    value = load_attribute(ctx, owner, name) if isinstance(name, str) else UNKNOWN
    if value is MISSING and default is MISSING:
        raise UserException(AttributeError(f"{describe_owner(owner)} has no attribute `{name}`"))
    if default is MISSING or value is MISSING or value is UNKNOWN:
        return default if value is MISSING else value
    cause = as_unknown(value) or _note_if_maybe_unbound(ctx, owner, str(name))
    return cause.aliasing(value, default) if cause else value


def has_attribute(ctx: EvalContext, owner: object, name: object, /) -> object:
    value = get_attribute(ctx, owner, name, absent := object())
    return value if value is UNKNOWN else value.aliasing() if isinstance(value, Unknown) else value is not absent


def set_attribute(ctx: EvalContext, owner: object, name: object, value: object, /) -> None:
    if isinstance(owner, ModuleValue) and isinstance(name, str):
        if owner.module or name in owner.members:
            ctx.write_foreign((owner.key, name), ctx.explain("this assigns to a global of another module"))
        ctx.escape(ctx.derive([]), (value,))
    elif isinstance(owner, FunctionValue) and str(name).startswith("__") and name not in _DESCRIPTIVE_ATTRIBUTES:
        ctx.forget_contents(owner.defaults, ctx.explain("this changes what the function does"), value)
    elif not (isinstance(owner, ClassValue | InstanceValue) and _is_plain_attribute(owner, name)):
        store_opaque(ctx, owner, name, value)
    elif cause := as_unknown(owner.attributes):
        ctx.escape(cause, (value,))
    elif ctx.log_mutation(owner.attributes, value):
        if cause := ctx.condition_on(owner.attributes):
            old = owner.get(str(name))
            value = cause.aliasing(value) if old is MISSING else join((old, value), cause)
        owner.attributes[str(name)] = value


_DESCRIPTIVE_ATTRIBUTES = ("__name__", "__qualname__", "__doc__", "__module__")


def _is_plain_attribute(owner: ClassValue | InstanceValue, name: object) -> bool:
    """Whether assigning to the attribute just stores the value."""
    if not isinstance(name, str) or name.startswith("__"):
        return False
    if isinstance(owner, ClassValue):
        return not owner.is_tuple
    class_, inherited = owner.type, owner.type.get(name)
    if isinstance(inherited, Unknown) and inherited.aliases:  # It may be a descriptor.
        return False
    slots = class_.get("__slots__")
    is_allowed = slots is MISSING or (isinstance(slots, tuple | list) and name in slots)
    return is_allowed and class_.get("__setattr__") is MISSING

"""Classes, dataclasses and named tuples. One with any feature that is not modelled is unknown as a whole."""

import ast
from collections.abc import Sequence
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.attributes import set_attribute
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.iteration import items
from vpto_frontend.evaluation.unknown import ATOMS, Unknown, as_unknown
from vpto_frontend.evaluation.values import (
    Arguments,
    BuiltinFunction,
    ClassValue,
    InstanceValue,
    Keywords,
    NamedTupleValue,
    Partial,
)

_SUPPORTED_DUNDERS = ("__init__", "__slots__", "__repr__", "__str__", "__doc__")
# These only add methods for operations on instances that are unknown anyway.
_SUPPORTED_OPTIONS = ("eq", "frozen", "order", "repr", "unsafe_hash")
_FIELDS = "__dataclass_fields__"

NAMED_TUPLE = ClassValue("NamedTuple", {})
NAMED_TUPLE.is_tuple = True


def make_class(ctx: EvalContext, node: ast.ClassDef, bases: list[Any], attributes: dict[str, Any]) -> object:
    names = [name for name in attributes if isinstance(name, str)]
    is_plain = not (node.keywords or as_unknown(attributes))
    is_plain &= all(name in _SUPPORTED_DUNDERS for name in names if name.startswith("__"))
    has_behaviour = any(type(attributes[name]) not in ATOMS for name in names if name not in ("__repr__", "__str__"))
    if is_plain and bases and all(map(is_exception_class, bases)) and not has_behaviour:
        return ctx.call_python(type, node.name, tuple(bases), {})
    ancestors = _linearize(bases) if is_plain and all(isinstance(base, ClassValue) for base in bases) else None
    if ancestors is None or any(name in (base.fields or ()) for base in ancestors for name in names):
        cause = ctx.cause_in(*bases) if any(map(as_unknown, bases)) else ctx.explain("this class is not evaluated")
        # An unknown base class may act on its subclasses.
        ctx.escape(cause, filter(as_unknown, bases))
        ctx.may_raise(cause)
        return cause.aliasing(*bases, *attributes.values(), *(as_unknown(attributes),))
    class_ = ClassValue(node.name, attributes, ancestors)
    ctx.charge(len(class_.ancestors))
    class_.annotated = _annotated_names(ctx, node)
    if NAMED_TUPLE in bases:
        class_.fields = class_.annotated
    return class_


def is_exception_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _linearize(bases: Sequence[ClassValue]) -> list[ClassValue] | None:
    """Return the C3 linearisation of the bases, or None if there is none."""
    if len(bases) == 1:
        return bases[0].ancestors
    order: list[ClassValue] = []
    chains = [*(base.ancestors for base in bases), list(bases)]
    while chains := [chain for chain in chains if chain]:
        head = next((chain[0] for chain in chains if not any(chain[0] in other[1:] for other in chains)), None)
        if head is None or head.is_tuple:
            return None
        order.append(head)
        chains = [chain[chain[0] is head :] for chain in chains]
    return order


def _annotation_text(ctx: EvalContext, annotation: ast.expr) -> str:
    """Return the annotation's text, and the library name that it is an alias of, as after `import ClassVar as C`."""
    root = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    value = ctx.site[1].get(root.id) if ctx.site and isinstance(root, ast.Name) else None
    return ast.dump(annotation) + (value.qualified_name if isinstance(value, Unknown) else "")


def _annotated_names(ctx: EvalContext, node: ast.ClassDef) -> list[str] | None:
    direct = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    texts = {each: _annotation_text(ctx, each.annotation) for each in direct}
    has_nested = any(isinstance(each, ast.If | ast.For | ast.While | ast.Try | ast.With) for each in node.body)
    if has_nested or any(word in text for text in texts.values() for word in ("KW_ONLY", "InitVar")):
        return None
    targets = (each.target for each in direct if "ClassVar" not in texts[each])
    return list(dict.fromkeys(target.id for target in targets if isinstance(target, ast.Name)))


def dataclass(ctx: EvalContext, class_: object = None, /, **options: object) -> object:
    if class_ is None:
        return Partial(BuiltinFunction("dataclass", dataclass), (), options)
    if not isinstance(class_, ClassValue):
        return UNKNOWN
    is_supported = all(
        name in _SUPPORTED_OPTIONS or (name, value) == ("slots", True) for name, value in options.items()
    )
    is_supported &= class_.annotated is not None and not class_.is_tuple and ctx.is_known(options)
    inherited = [base.get(_FIELDS) for base in reversed(class_.ancestors[1:])]
    if not ctx.try_mutate(class_.attributes, is_known=is_supported and not any(map(as_unknown, inherited))):
        return UNKNOWN
    fields = {name: default for each in inherited if isinstance(each, tuple) for name, default in each}
    fields |= {name: class_.get(name) for name in class_.annotated or ()}
    class_.attributes[_FIELDS] = pairs = tuple(fields.items())
    class_.attributes.setdefault("__init__", Partial(BuiltinFunction("__init__", _initialise), (pairs,)))
    if options.get("frozen"):
        class_.attributes["__setattr__"] = ctx.explain("this dataclass is frozen")
    if options.get("slots"):
        class_.attributes["__slots__"] = tuple(fields)
        # Python makes a new class, which does not keep the defaults.
        class_.attributes.update(dict.fromkeys(fields, ctx.explain("this class has `slots`")))
    return class_


def _initialise(ctx: EvalContext, pairs: Any, instance: InstanceValue, /, *given: Any, **named: Any) -> Any:
    """The `__init__` of a dataclass."""
    fields = dict(pairs)
    # An unknown default may be a `field(...)` that takes no positional argument.
    is_regular = not any(isinstance(default, Unknown) for default in list(fields.values())[: len(given)])
    is_regular &= not any(isinstance(each := instance.type.get(name), Unknown) and each.aliases for name in named)
    attributes = _match_fields(ctx, fields, given, named) if is_regular else None
    if attributes is None:
        ctx.escape(ctx.cause_in(fields), (instance, *given, *named.values()))
        return UNKNOWN
    if instance.type.get("__setattr__") is MISSING and instance.attributes:
        for name, value in attributes.items():
            set_attribute(ctx, instance, name, value)
    elif ctx.try_mutate(instance.attributes, attributes):
        instance.attributes.update(attributes)
    return None


def _match_fields(
    ctx: EvalContext, defaults: dict[str, Any], arguments: Arguments, keywords: Keywords
) -> dict[str, object] | None:
    ctx.charge(len(defaults))
    positional = dict(zip(defaults, arguments, strict=False))
    given = defaults | positional | dict(keywords)
    is_valid = len(given) == len(defaults) >= len(arguments) and positional.keys().isdisjoint(keywords)
    return given if is_valid and all(each is not MISSING for each in given.values()) else None


def namedtuple(ctx: EvalContext, name: object, fields: object, /, **options: object) -> object:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else items(ctx, fields)
    if options or not isinstance(name, str) or not names or not all(isinstance(field, str) for field in names):
        return UNKNOWN
    class_ = ClassValue(name, ctx.track({}), [NAMED_TUPLE])
    class_.fields = names
    return class_


def instantiate(ctx: EvalContext, class_: ClassValue, arguments: Arguments, keywords: Keywords) -> object:
    initialiser = class_.get("__init__")
    if class_.is_tuple:
        defaults = {name: class_.get(name) for name in class_.fields or ()}
        given = _match_fields(ctx, defaults, arguments, keywords) if defaults and initialiser is MISSING else None
        if given is None:
            return UNKNOWN
        record = NamedTupleValue(given.values())
        record.type = class_
        return record
    instance = InstanceValue(class_, ctx.track({}))
    if initialiser is MISSING:
        return UNKNOWN if arguments or keywords else instance
    result = ctx.call(initialiser, (instance, *arguments), keywords)
    return instance if result is None else ctx.derive([result], (instance, *arguments, *keywords.values()))

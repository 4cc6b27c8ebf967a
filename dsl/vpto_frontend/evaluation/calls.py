"""Binds arguments to parameters, and instantiates classes."""

from collections.abc import Sequence

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.context import EvalContext, UserException
from vpto_frontend.evaluation.values import (
    Arguments,
    ClassValue,
    FunctionValue,
    InstanceValue,
    Keywords,
    NamedTupleValue,
)


def has_unknown_arguments(keywords: Keywords) -> bool:
    """Whether the call unpacks an unknown `*args` or `**kwargs`, which the keys `*` and `**` mark."""
    return "*" in keywords or "**" in keywords


def bind_arguments(
    ctx: EvalContext, function: FunctionValue, arguments: Arguments, keywords: Keywords
) -> dict[str, object]:
    parameters, name = function.node.args, function.__name__
    positional = [node.arg for node in (*parameters.posonlyargs, *parameters.args)]
    named = positional[len(parameters.posonlyargs) :] + [node.arg for node in parameters.kwonlyargs]
    ctx.charge(len(named) + len(keywords))
    if len(arguments) > len(positional) and not parameters.vararg:
        raise UserException(TypeError(f"`{name}` takes {len(positional)} arguments, but got {len(arguments)}"))
    variables: dict[str, object] = dict(zip(positional, arguments, strict=False))
    extra: dict[str, object] = {}
    for keyword, value in keywords.items():
        if keyword in named and keyword in variables:
            raise UserException(TypeError(f"`{name}` got multiple values for `{keyword}`"))
        (variables if keyword in named else extra)[keyword] = value
    is_unpacked = has_unknown_arguments(keywords)
    if extra and not parameters.kwarg and not is_unpacked:
        raise UserException(TypeError(f"`{name}` has no parameter `{next(iter(extra))}`"))
    for parameter in (*positional, *named):
        if parameter not in variables:
            if not is_unpacked and parameter not in function.defaults:
                raise UserException(TypeError(f"`{name}` needs an argument for `{parameter}`"))
            variables[parameter] = UNKNOWN if is_unpacked else function.defaults[parameter]
    if parameters.vararg:
        variables[parameters.vararg.arg] = UNKNOWN if is_unpacked else ctx.track(tuple(arguments[len(positional) :]))
    if parameters.kwarg:
        variables[parameters.kwarg.arg] = UNKNOWN if is_unpacked else ctx.track(extra)
    return variables


def instantiate(ctx: EvalContext, type_: ClassValue, arguments: Arguments, keywords: Keywords) -> object:
    initialiser = type_.get("__init__")
    if type_.fields is not None and initialiser is MISSING:
        return _instantiate_fields(ctx, type_, type_.fields, arguments, keywords)
    if type_.is_tuple:
        return UNKNOWN
    instance = InstanceValue(type_, ctx.track({}))
    if initialiser is not MISSING and ctx.call(initialiser, (instance, *arguments), keywords) is UNKNOWN:
        return UNKNOWN
    return instance


def _instantiate_fields(
    ctx: EvalContext, type_: ClassValue, fields: Sequence[str], arguments: Arguments, keywords: Keywords
) -> object:
    ctx.charge(len(fields))
    values = {name: type_.get(name) for name in fields} | dict(zip(fields, arguments, strict=False)) | dict(keywords)
    if len(values) > len(fields) or len(arguments) > len(fields) or any(each is MISSING for each in values.values()):
        return UNKNOWN
    if not type_.is_tuple:
        return InstanceValue(type_, ctx.track(values))
    record = NamedTupleValue(values.values())
    record.type = type_
    return record

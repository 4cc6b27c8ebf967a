"""Matching arguments to parameters."""

from __future__ import annotations

from collections.abc import Sequence

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.machine import Machine, Raised
from vpto_frontend.evaluation.values import Arguments, Class, FunctionValue, Keywords, Object, Record


def is_open(keywords: Keywords) -> bool:
    """Whether an unknown `*values` or `**values` was passed."""
    return "*" in keywords or "**" in keywords


def bind_arguments(
    machine: Machine, function: FunctionValue, arguments: Arguments, keywords: Keywords
) -> dict[str, object]:
    given, name = function.node.args, function.__name__
    positional = [node.arg for node in (*given.posonlyargs, *given.args)]
    named = positional[len(given.posonlyargs) :] + [node.arg for node in given.kwonlyargs]
    machine.spend(len(named) + len(keywords))
    if len(arguments) > len(positional) and not given.vararg:
        raise Raised(TypeError(f"`{name}` takes {len(positional)} arguments, and is given {len(arguments)}"))
    variables: dict[str, object] = dict(zip(positional, arguments, strict=False))
    surplus: dict[str, object] = {}
    for keyword, value in keywords.items():
        if keyword in named and keyword in variables:
            raise Raised(TypeError(f"`{name}` is given `{keyword}` twice"))
        (variables if keyword in named else surplus)[keyword] = value
    unsure = is_open(keywords)
    if surplus and not given.kwarg and not unsure:
        raise Raised(TypeError(f"`{name}` has no parameter `{next(iter(surplus))}`"))
    for parameter in (*positional, *named):
        if parameter not in variables:
            if not unsure and parameter not in function.defaults:
                raise Raised(TypeError(f"`{name}` needs an argument for `{parameter}`"))
            variables[parameter] = UNKNOWN if unsure else function.defaults[parameter]
    if given.vararg:
        variables[given.vararg.arg] = UNKNOWN if unsure else machine.made(tuple(arguments[len(positional) :]))
    if given.kwarg:
        variables[given.kwarg.arg] = UNKNOWN if unsure else machine.made(surplus)
    return variables


def instantiate(machine: Machine, type_: Class, arguments: Arguments, keywords: Keywords) -> object:
    initialiser = type_.get("__init__")
    if type_.fields is not None and initialiser is MISSING:
        return _fill(machine, type_, type_.fields, arguments, keywords)
    if type_.is_tuple:
        return UNKNOWN
    instance = Object(type_, machine.made({}))
    if initialiser is not MISSING and machine.call(initialiser, (instance, *arguments), keywords) is UNKNOWN:
        return UNKNOWN
    return instance


def _fill(machine: Machine, type_: Class, fields: Sequence[str], arguments: Arguments, keywords: Keywords) -> object:
    machine.spend(len(fields))
    values = {name: type_.get(name) for name in fields} | dict(zip(fields, arguments, strict=False)) | dict(keywords)
    if len(values) > len(fields) or len(arguments) > len(fields) or any(each is MISSING for each in values.values()):
        return UNKNOWN
    if not type_.is_tuple:
        return Object(type_, machine.made(values))
    record = Record(values.values())
    record.type = type_
    return record

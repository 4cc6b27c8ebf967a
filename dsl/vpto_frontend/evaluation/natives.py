"""The built-in functions that evaluation knows. Every other one, `open` and `eval` among them, is unknown."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterable
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.formatting import format_value
from vpto_frontend.evaluation.machine import Machine, Raised, truth
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.values import Callee, Class, Native, Object, Partial, Record, Stream
from vpto_frontend.limits import INTEGER_SIZE
from vpto_frontend.prelude import is_language_value

Run = Callable[..., object]

_EXCEPTIONS = """
    BaseException Exception ArithmeticError AssertionError AttributeError ImportError IndexError KeyError LookupError
    ModuleNotFoundError NameError NotImplementedError OverflowError RuntimeError StopIteration SystemExit TypeError
    ValueError ZeroDivisionError
"""


def pure(function: Callable[..., Any]) -> Run:
    """For a function that looks at the whole of its arguments, and whose result is not much larger than they are."""

    def run(machine: Machine, /, *arguments: Any, **keywords: Any) -> object:
        known = machine.is_known(*arguments, *keywords.values())
        return machine.made(function(*arguments, **keywords)) if known else UNKNOWN

    return run


def over_iterables(function: Callable[..., Iterable[Any]], count: int | None = None) -> Run:
    """For a function that rearranges the members of its first `count` arguments, without looking at them."""

    def run(machine: Machine, /, *arguments: Any, **keywords: Any) -> object:
        iterables = [machine.items(argument) for argument in arguments[:count]]
        options = arguments[len(iterables) :]
        if any(members is None for members in iterables) or not machine.is_known(*options, *keywords.values()):
            return UNKNOWN
        result = Stream()
        for member in function(*iterables, *options, **keywords):
            machine.spend(1 + (len(member) if type(member) is tuple else 0) // 4)
            result.append(member)
        return machine.made(result)

    return run


def _collect(type_: type) -> Run:
    def run(machine: Machine, iterable: object = (), /) -> object:
        members = machine.items(iterable)
        if members is None or (type_ in (set, frozenset) and not machine.is_known(members)):
            return UNKNOWN
        return machine.made(type_(members))

    return run


def make_dict(machine: Machine, entries: object = (), /, **keywords: object) -> Any:
    pairs: Any = list(entries.items()) if isinstance(entries, dict) else machine.items(entries)
    pairs = None if pairs is None else [machine.items(pair) for pair in pairs]
    if pairs is None or any(pair is None for pair in pairs) or not machine.is_known([pair[:1] for pair in pairs]):
        return UNKNOWN
    return machine.made(dict(pairs, **keywords))


def _ordering(function: Callable[..., Any]) -> Run:
    """`sorted`, `min` and `max`, by keys that are computed first."""

    def run(machine: Machine, /, *arguments: Any, key: object = None, **keywords: Any) -> object:
        members = machine.items(arguments[0]) if len(arguments) == 1 else list(arguments)
        if members is None or keywords.get("reverse") is UNKNOWN:
            return UNKNOWN
        keys = members if key is None else [machine.call(key, (member,), {}) for member in members]
        machine.spend(len(members))
        if not machine.is_known(keys):
            return UNKNOWN
        chosen = function(range(len(members)), key=keys.__getitem__, **keywords)
        if function is sorted:
            return machine.made([members[index] for index in chosen])
        return members[chosen] if members else chosen

    return run


def decide(machine: Machine, members: Iterable[object] | None, decisive: bool) -> object:
    """`any` or `all`: the first member whose truth is `decisive` settles it."""
    if members is None:
        return UNKNOWN
    rest = iter(members)
    for member in rest:
        machine.spend(1)
        if truth(member) is decisive:
            return decisive
        if truth(member) is None:
            with machine.in_doubt():  # The rest may never be computed.
                return decisive if decisive in map(truth, rest) else UNKNOWN
    return not decisive


def fold(machine: Machine, iterable: object, start: object, kind: type) -> object:
    members = machine.items(iterable)
    for member in members or ():
        machine.spend(1)
        start = binary(machine, kind, start, member if truth(member) is not None else UNKNOWN)
    return UNKNOWN if members is None else start


def _map(machine: Machine, function: object, /, *iterables: object) -> object:
    rows = machine.items(over_iterables(zip)(machine, *iterables))
    return UNKNOWN if rows is None else machine.made(Stream(machine.call(function, row, {}) for row in rows))


def _filter(machine: Machine, function: object, iterable: object, /) -> object:
    members = machine.items(iterable)
    tests = [truth(member if function is None else machine.call(function, (member,), {})) for member in members or ()]
    if members is None or None in tests:
        return UNKNOWN
    return machine.made(Stream(member for member, passed in zip(members, tests, strict=True) if passed))


def _next(machine: Machine, stream: object, default: object = MISSING, /) -> object:
    if not isinstance(stream, Stream) or not machine.change(stream):
        return UNKNOWN
    if not stream and default is MISSING:
        raise Raised(StopIteration())
    return stream.pop(0) if stream else default


def _isinstance(machine: Machine, value: object, types: Any, /) -> object:
    machine.is_known(types)
    if isinstance(types, tuple):
        return decide(machine, [_isinstance(machine, value, type_) for type_ in types], decisive=True)
    if value is UNKNOWN or isinstance(value, Stream | Class):
        return UNKNOWN
    if isinstance(types, Class):
        return isinstance(value, Object | Record) and types in value.type.lineage
    return isinstance(value, types) if isinstance(types, type) else UNKNOWN


def _type(_: Machine, /, *arguments: object) -> object:
    if len(arguments) != 1:
        return UNKNOWN
    if isinstance(arguments[0], Object | Record):
        return arguments[0].type
    type_ = type(arguments[0])
    return type_ if type_ in CONSTRUCTORS or type_ is type(None) or is_language_value(type_) else UNKNOWN


def _pow(machine: Machine, base: object, exp: object, mod: object = None) -> object:
    return binary(machine, ast.Pow, base, exp) if mod is None else UNKNOWN


def _round(number: Any, ndigits: Any = None) -> Any:
    return UNKNOWN if isinstance(ndigits, int) and abs(ndigits) > INTEGER_SIZE.maximum else round(number, ndigits)


def _len(_: Machine, value: Any, /) -> object:
    return UNKNOWN if truth(value) is None else len(value)


def _reach_globals(machine: Machine, /, *_: object, **__: object) -> object:
    machine.admit_any_name()
    return UNKNOWN


def _exception(type_: type[BaseException]) -> Run:
    return lambda machine, /, *arguments, **_: type_(*(arguments if machine.is_known(arguments) else ()))


def _int(*arguments: Any, **keywords: Any) -> int:
    check_size(10 * sum(len(text) for text in arguments if isinstance(text, str)))  # Parsing is quadratic.
    return int(*arguments, **keywords)


# These names stand for the real classes, so that `isinstance` and `except` can use them.
CONSTRUCTORS: dict[type, Run] = {
    bool: lambda _, value=False, /: UNKNOWN if truth(value) is None else truth(value),
    int: pure(_int),
    float: pure(float),
    str: pure(str),
    range: pure(range),
    dict: make_dict,
    type: _type,
    object: lambda _: Object(Class("object", {}), {}),
    **{type_: _collect(type_) for type_ in (tuple, list, set, frozenset)},
    **{getattr(builtins, name): _exception(getattr(builtins, name)) for name in _EXCEPTIONS.split()},
}

sort = _ordering(sorted)

FUNCTIONS: dict[str, Run] = {
    **{function.__name__: pure(function) for function in (abs, ascii, bin, chr, divmod, hex, oct, ord, repr)},
    "all": lambda machine, iterable, /: decide(machine, machine.items(iterable), decisive=False),
    "any": lambda machine, iterable, /: decide(machine, machine.items(iterable), decisive=True),
    "callable": lambda _, value, /: True if isinstance(value, Callee | type) else UNKNOWN if value else False,
    "enumerate": over_iterables(enumerate, 1),
    "exec": _reach_globals,
    "filter": _filter,
    "format": lambda machine, value, specification="", /: format_value(machine, value, specification),
    "globals": _reach_globals,
    "isinstance": _isinstance,
    "iter": lambda machine, iterable, *more: UNKNOWN if more else over_iterables(iter)(machine, iterable),
    "len": _len,
    "locals": _reach_globals,
    "map": _map,
    "max": _ordering(max),
    "min": _ordering(min),
    "next": _next,
    "pow": _pow,
    "reversed": over_iterables(reversed),
    "round": pure(_round),
    "sorted": sort,
    "staticmethod": lambda _, function, /: Partial(function),
    "sum": lambda machine, iterable, /, start=0: fold(machine, iterable, start, ast.Add),
    "zip": over_iterables(zip),
}


def natives(table: dict[str, Run]) -> dict[str, object]:
    return {name: Native(name, run) for name, run in table.items()}

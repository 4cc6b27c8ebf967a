"""The supported built-in functions. All others, such as `open` and `eval`, are unknown."""

import ast
import builtins
from collections.abc import Callable, Iterable
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.context import EvalContext, UserException, truth
from vpto_frontend.evaluation.formatting import format_value
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.values import Callee, ClassValue, EagerIterator, InstanceValue, NamedTupleValue, Partial
from vpto_frontend.limits import INTEGER_SIZE
from vpto_frontend.prelude import is_language_value

Implementation = Callable[..., object]

_EXCEPTIONS = """
    BaseException Exception ArithmeticError AssertionError AttributeError ImportError IndexError KeyError LookupError
    ModuleNotFoundError NameError NotImplementedError OverflowError RuntimeError StopIteration SystemExit TypeError
    ValueError ZeroDivisionError
"""


def pure(function: Callable[..., Any]) -> Implementation:
    """Wrap a pure function that needs fully known arguments, and whose result is not much larger than they are."""

    def run(ctx: EvalContext, /, *arguments: Any, **keywords: Any) -> object:
        known = ctx.is_known(*arguments, *keywords.values())
        return ctx.track(function(*arguments, **keywords)) if known else UNKNOWN

    return run


def over_iterables(function: Callable[..., Iterable[Any]], count: int | None = None) -> Implementation:
    """Wrap a function that only rearranges the items of its first `count` arguments, so they may be unknown."""

    def run(ctx: EvalContext, /, *arguments: Any, **keywords: Any) -> object:
        iterables = [ctx.items(argument) for argument in arguments[:count]]
        options = arguments[len(iterables) :]
        if any(members is None for members in iterables) or not ctx.is_known(*options, *keywords.values()):
            return UNKNOWN
        result = EagerIterator()
        for member in function(*iterables, *options, **keywords):
            ctx.charge(1 + (len(member) if type(member) is tuple else 0) // 4)
            result.append(member)
        return ctx.track(result)

    return run


def _collect(type_: type) -> Implementation:
    def run(ctx: EvalContext, iterable: object = (), /) -> object:
        members = ctx.items(iterable)
        if members is None or (type_ in (set, frozenset) and not ctx.is_known(members)):
            return UNKNOWN
        return ctx.track(type_(members))

    return run


def make_dict(ctx: EvalContext, entries: object = (), /, **keywords: object) -> Any:
    pairs: Any = list(entries.items()) if isinstance(entries, dict) else ctx.items(entries)
    pairs = None if pairs is None else [ctx.items(pair) for pair in pairs]
    if pairs is None or any(pair is None for pair in pairs) or not ctx.is_known([pair[:1] for pair in pairs]):
        return UNKNOWN
    return ctx.track(dict(pairs, **keywords))


def _ordering(function: Callable[..., Any]) -> Implementation:
    """Wrap `sorted`, `min` or `max`. The keys are evaluated first, and must be known."""

    def run(ctx: EvalContext, /, *arguments: Any, key: object = None, **keywords: Any) -> object:
        members = ctx.items(arguments[0]) if len(arguments) == 1 else list(arguments)
        if members is None or keywords.get("reverse") is UNKNOWN:
            return UNKNOWN
        keys = members if key is None else [ctx.call(key, (member,), {}) for member in members]
        ctx.charge(len(members))
        if not ctx.is_known(keys):
            return UNKNOWN
        chosen = function(range(len(members)), key=keys.__getitem__, **keywords)
        if function is sorted:
            return ctx.track([members[index] for index in chosen])
        return members[chosen] if members else chosen

    return run


def any_or_all(ctx: EvalContext, members: Iterable[object] | None, stop_on: bool) -> object:
    """Evaluate `any` (`stop_on=True`) or `all` (`stop_on=False`) in three-valued logic."""
    if members is None:
        return UNKNOWN
    rest = iter(members)
    for member in rest:
        ctx.charge(1)
        if truth(member) is stop_on:
            return stop_on
        if truth(member) is None:
            with ctx.speculating():  # Python may short-circuit before the rest.
                return stop_on if stop_on in map(truth, rest) else UNKNOWN
    return not stop_on


def fold(ctx: EvalContext, iterable: object, start: object, kind: type) -> object:
    members = ctx.items(iterable)
    for member in members or ():
        ctx.charge(1)
        start = binary(ctx, kind, start, member if truth(member) is not None else UNKNOWN)
    return UNKNOWN if members is None else start


def _map(ctx: EvalContext, function: object, /, *iterables: object) -> object:
    rows = ctx.items(over_iterables(zip)(ctx, *iterables))
    return UNKNOWN if rows is None else ctx.track(EagerIterator(ctx.call(function, row, {}) for row in rows))


def _filter(ctx: EvalContext, function: object, iterable: object, /) -> object:
    members = ctx.items(iterable)
    tests = [truth(member if function is None else ctx.call(function, (member,), {})) for member in members or ()]
    if members is None or None in tests:
        return UNKNOWN
    return ctx.track(EagerIterator(member for member, passed in zip(members, tests, strict=True) if passed))


def _next(ctx: EvalContext, iterator: object, default: object = MISSING, /) -> object:
    if not isinstance(iterator, EagerIterator) or not ctx.try_mutate(iterator):
        return UNKNOWN
    if not iterator and default is MISSING:
        raise UserException(StopIteration())
    return iterator.pop(0) if iterator else default


def _isinstance(ctx: EvalContext, value: object, types: Any, /) -> object:
    ctx.is_known(types)
    if isinstance(types, tuple):
        return any_or_all(ctx, [_isinstance(ctx, value, type_) for type_ in types], stop_on=True)
    if value is UNKNOWN or isinstance(value, EagerIterator | ClassValue):
        return UNKNOWN
    if isinstance(types, ClassValue):
        return isinstance(value, InstanceValue | NamedTupleValue) and types in value.type.ancestors
    return isinstance(value, types) if isinstance(types, type) else UNKNOWN


def _type(_: EvalContext, /, *arguments: object) -> object:
    if len(arguments) != 1:
        return UNKNOWN
    if isinstance(arguments[0], InstanceValue | NamedTupleValue):
        return arguments[0].type
    type_ = type(arguments[0])
    return type_ if type_ in CONSTRUCTORS or type_ is type(None) or is_language_value(type_) else UNKNOWN


def _pow(ctx: EvalContext, base: object, exp: object, mod: object = None) -> object:
    return binary(ctx, ast.Pow, base, exp) if mod is None else UNKNOWN


def _round(number: Any, ndigits: Any = None) -> Any:
    return UNKNOWN if isinstance(ndigits, int) and abs(ndigits) > INTEGER_SIZE.maximum else round(number, ndigits)


def _len(_: EvalContext, value: Any, /) -> object:
    return UNKNOWN if truth(value) is None else len(value)


def _access_globals(ctx: EvalContext, /, *_: object, **__: object) -> object:
    ctx.allow_any_global()
    return UNKNOWN


def _exception(type_: type[BaseException]) -> Implementation:
    return lambda ctx, /, *arguments, **_: type_(*(arguments if ctx.is_known(arguments) else ()))


def _int(*arguments: Any, **keywords: Any) -> int:
    check_size(10 * sum(len(text) for text in arguments if isinstance(text, str)))  # Parsing is quadratic.
    return int(*arguments, **keywords)


# These names evaluate to the real classes, so that `isinstance` and `except` work.
CONSTRUCTORS: dict[type, Implementation] = {
    bool: lambda _, value=False, /: UNKNOWN if truth(value) is None else truth(value),
    int: pure(_int),
    float: pure(float),
    str: pure(str),
    range: pure(range),
    dict: make_dict,
    type: _type,
    object: lambda _: InstanceValue(ClassValue("object", {}), {}),
    **{type_: _collect(type_) for type_ in (tuple, list, set, frozenset)},
    **{getattr(builtins, name): _exception(getattr(builtins, name)) for name in _EXCEPTIONS.split()},
}

sort = _ordering(sorted)

FUNCTIONS: dict[str, Implementation] = {
    **{function.__name__: pure(function) for function in (abs, ascii, bin, chr, divmod, hex, oct, ord, repr)},
    "all": lambda ctx, iterable, /: any_or_all(ctx, ctx.items(iterable), stop_on=False),
    "any": lambda ctx, iterable, /: any_or_all(ctx, ctx.items(iterable), stop_on=True),
    "callable": lambda _, value, /: True if isinstance(value, Callee | type) else UNKNOWN if value else False,
    "enumerate": over_iterables(enumerate, 1),
    "exec": _access_globals,
    "filter": _filter,
    "format": lambda ctx, value, specification="", /: format_value(ctx, value, specification),
    "globals": _access_globals,
    "isinstance": _isinstance,
    "iter": lambda ctx, iterable, *more: UNKNOWN if more else over_iterables(iter)(ctx, iterable),
    "len": _len,
    "locals": _access_globals,
    "map": _map,
    "max": _ordering(max),
    "min": _ordering(min),
    "next": _next,
    "pow": _pow,
    "reversed": over_iterables(reversed),
    "round": pure(_round),
    "sorted": sort,
    "staticmethod": lambda _, function, /: Partial(function),
    "sum": lambda ctx, iterable, /, start=0: fold(ctx, iterable, start, ast.Add),
    "zip": over_iterables(zip),
}

"""The supported built-in functions. All others, such as `open` and `eval`, are unknown."""

import ast
import builtins
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation import values
from vpto_frontend.evaluation.context import EvalContext, UserException
from vpto_frontend.evaluation.formatting import format_value
from vpto_frontend.evaluation.iteration import UnknownItems, check_iterable, follow, items, iterate, lazy
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import Fidelity, ModelValue, check_size
from vpto_frontend.evaluation.unknown import Unknown, members_of, truth
from vpto_frontend.evaluation.values import Callee, ClassValue, InstanceValue, LazyIterator, NamedTupleValue, Partial
from vpto_frontend.limits import INTEGER_SIZE
from vpto_frontend.prelude import is_language_value

Implementation = Callable[..., object]

_EXCEPTIONS = [
    each
    for each in vars(builtins).values()
    if isinstance(each, type) and issubclass(each, BaseException) and not issubclass(each, BaseExceptionGroup)
]


def pure(function: Callable[..., Any], needs: Fidelity = Fidelity.COMPARE) -> Implementation:
    """Wrap a pure function that needs fully known arguments, and whose result is not much larger than they are."""

    def run(ctx: EvalContext, /, *arguments: Any, **keywords: Any) -> object:
        if ctx.is_known(*arguments, *keywords.values(), to=needs):
            return ctx.track(function(*arguments, **keywords))
        return ctx.derive([*arguments, *keywords.values()], ())

    return run


def over_iterables(function: Callable[..., Iterable[Any]], count: int | None = None) -> Implementation:
    """Wrap a lazy function that only rearranges the items of its first `count` arguments, so they may be unknown."""

    def run(ctx: EvalContext, /, *arguments: Any, **keywords: Any) -> object:
        iterables, options = arguments[:count], arguments[len(arguments[:count]) :]
        for iterable in iterables:
            check_iterable(iterable)
        if not (iterables and ctx.is_known(*options, *keywords.values())):
            return UNKNOWN
        function(*[()] * len(iterables), *options, **keywords)  # Python checks the options at once.

        def start(consumer: EvalContext) -> Iterator[object]:
            for each in iterables[:1]:
                consumer.allow_items(each)
            for member in function(*(iterate(consumer, each) for each in iterables), *options, **keywords):
                consumer.charge((len(member) if type(member) is tuple else 0) // 4)
                yield member

        return lazy(ctx, start, *iterables, tuple(keywords.values()))

    return run


def _collect(type_: type) -> Implementation:
    is_set = type_ in (set, frozenset)

    def run(ctx: EvalContext, iterable: object = (), /) -> object:
        members = items(ctx, iterable, in_any_order=is_set)
        if members is None:
            return UNKNOWN
        return ctx.derive(members) if is_set and not ctx.is_known(members) else ctx.track(type_(members))

    return run


def make_dict(ctx: EvalContext, entries: object = (), /, **keywords: object) -> Any:
    pairs: Any = list(entries.items()) if isinstance(entries, dict) else items(ctx, entries)
    pairs = None if pairs is None else [items(ctx, pair) for pair in pairs]
    if pairs is None or any(pair is None for pair in pairs) or not ctx.is_known([pair[0] for pair in pairs if pair]):
        return ctx.derive([*ctx.operands[-1:], entries, pairs], (*members_of(entries), entries, pairs, keywords))
    return ctx.track(dict(pairs, **keywords))


def _ordered_dict(ctx: EvalContext, /, *entries: object, **keywords: object) -> object:
    table = make_dict(ctx, *entries, **keywords)
    return ctx.track(OrderedDict(table)) if isinstance(table, dict) else table


def _ordering(function: Callable[..., Any]) -> Implementation:
    """Wrap `sorted`, `min` or `max`. The keys are evaluated first, and must be known."""

    def run(ctx: EvalContext, /, *arguments: Any, key: object = None, **keywords: Any) -> object:
        members = items(ctx, arguments[0], in_any_order=key is None) if len(arguments) == 1 else list(arguments)
        if members is None or isinstance(keywords.get("reverse"), Unknown):
            return UNKNOWN
        keys = members if key is None else [ctx.call(key, (member,), {}) for member in members]
        ctx.charge(len(members))
        # Sets are only partially ordered, so the result would depend on the order of the input.
        if not ctx.is_known(keys) or any(isinstance(each, frozenset) for each in keys):
            return ctx.derive([keys], (*members, keywords.get("default")))
        chosen = function(range(len(members)), key=keys.__getitem__, **keywords)
        if function is sorted:
            return ctx.track([members[index] for index in chosen])
        return members[chosen] if members else chosen

    return run


def any_or_all(ctx: EvalContext, members: Iterable[object], stop_on: bool) -> object:
    """Evaluate `any` (`stop_on=True`) or `all` (`stop_on=False`) in three-valued logic."""
    rest = iter(members)
    try:
        for member in rest:
            ctx.charge(1)
            if truth(member) is stop_on:
                return stop_on
            if truth(member) is None:
                with ctx.speculating(cause := ctx.derive([member], ())):  # Python may short-circuit before the rest.
                    return stop_on if stop_on in map(truth, rest) else cause
    except UnknownItems as stop:
        return stop.cause.aliasing()
    return not stop_on


def fold(ctx: EvalContext, iterable: object, start: Any, kind: type) -> object:
    is_exact = isinstance(iterable, set | frozenset) and all(type(each) is int for each in (start, *iterable))
    members = items(ctx, iterable, in_any_order=is_exact)
    if members is None or isinstance(start, str):
        return UNKNOWN
    if kind is ast.Add and all(type(each) is float for each in members) and type(start) in (int, float):
        return sum(members, start)  # Some versions of Python compensate for rounding.
    for member in members:
        ctx.charge(1)
        start = binary(ctx, kind, start, member)
    return start


def _map(ctx: EvalContext, function: object, first: object, /, *others: object) -> object:
    rows = over_iterables(zip)(ctx, first, *others)
    return lazy(ctx, lambda it: (it.call(function, row, {}) for row in iterate(it, rows)), function, rows)


def _filter(ctx: EvalContext, function: object, iterable: object, /) -> object:
    def start(consumer: EvalContext) -> Iterator[object]:
        for member in iterate(consumer, iterable):
            consumer.charge(1)
            test = member if function is None else consumer.call(function, (member,), {})
            if truth(test) is None:
                raise UnknownItems(consumer.derive([test], (member,)))
            if test:
                yield member

    check_iterable(iterable)
    return lazy(ctx, start, function, iterable)


def _iter(ctx: EvalContext, iterable: object, /, *sentinel: object) -> object:
    if sentinel or isinstance(iterable, LazyIterator):
        return UNKNOWN if sentinel else iterable
    return over_iterables(iter)(ctx, iterable)


def _reversed(ctx: EvalContext, sequence: Any, /) -> object:
    if isinstance(sequence, list):
        size = len(sequence)

        def start(consumer: EvalContext) -> Iterator[object]:
            if len(sequence) != size:
                raise UnknownItems(consumer.derive([sequence]))
            return follow(consumer, sequence, reversed(sequence))

        return lazy(ctx, start, sequence)
    is_immutable = isinstance(sequence, tuple | str | range)
    return lazy(ctx, lambda _: reversed(sequence), sequence) if is_immutable else UNKNOWN


def _next(ctx: EvalContext, iterator: object, default: object = MISSING, /) -> object:
    try:
        item = next(iterate(ctx, iterator), default) if isinstance(iterator, LazyIterator) else UNKNOWN
    except UnknownItems as stop:
        return stop.cause.aliasing(stop.cause, default)
    if item is MISSING:
        raise UserException(StopIteration())
    return item


def _isinstance(ctx: EvalContext, value: object, types: Any, /) -> object:
    ctx.is_known(types)
    if isinstance(types, tuple):
        return any_or_all(ctx, [_isinstance(ctx, value, type_) for type_ in types], stop_on=True)
    if isinstance(value, Unknown | ModelValue) and not isinstance(value, tuple):
        # Whatever a function or an iterator is in Python, it is none of these.
        is_plain = types in (int, float, bool, str, tuple, list, dict) and not isinstance(value, Unknown)
        return False if is_plain else ctx.derive([value], ())
    if isinstance(types, ClassValue):
        return isinstance(value, InstanceValue | NamedTupleValue) and types in value.type.ancestors
    return isinstance(value, types) if isinstance(types, type) else ctx.derive([types], ())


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


def _len(ctx: EvalContext, value: Any, /) -> object:
    return ctx.derive([value], ()) if isinstance(value, Unknown | values.GlobalsValue) else len(value)


def _calling_scope(ctx: EvalContext) -> values.Scope | None:
    return ctx.call_site[1] if ctx.call_site else None


def _globals(ctx: EvalContext, /) -> object:
    scope = _calling_scope(ctx)
    return values.GlobalsValue(scope.module) if scope else UNKNOWN


def _vars(ctx: EvalContext, owner: object = MISSING, /) -> object:
    scope = _calling_scope(ctx)
    if owner is not MISSING or scope is None:
        return UNKNOWN
    # Assigning through `locals()` works in a class body, and not in a function.
    aliases = scope.variables.values() if scope.is_capturable else [scope.variables]
    return ctx.derive([], aliases) if scope.parent else _globals(ctx)


def _execute(ctx: EvalContext, source: object, /, *namespaces: object, **_: object) -> object:
    """Model `exec` and `eval`, whose code may change anything that it can name."""
    cause, scope = ctx.explain("this runs code that is not evaluated"), _calling_scope(ctx)
    reachable = [] if scope is None or (namespaces and namespaces[0] is not None) else [_globals(ctx), _vars(ctx)]
    ctx.escape(cause, (source, *namespaces, *reachable))
    ctx.may_raise(cause)
    return cause.aliasing(*namespaces)


def _super(ctx: EvalContext, /, *arguments: object) -> object:
    scope = _calling_scope(ctx)
    return ctx.derive(arguments or list(scope.variables.values())[:1] if scope else arguments)


def _descriptor(*, is_property: bool) -> Implementation:
    def run(ctx: EvalContext, /, *arguments: object, **keywords: object) -> object:
        if len(arguments) != 1 or keywords or not isinstance(arguments[0], Callee):
            return UNKNOWN
        cause = ctx.explain("a kernel cannot read this; assign its value to a global")
        return values.Descriptor(cause, arguments[0], is_property=is_property)

    return run


def make_exception(ctx: EvalContext, type_: type[BaseException], arguments: values.Arguments) -> object:
    if ctx.is_known(*arguments, to=Fidelity.PRINT) and all(isinstance(each, str) for each in arguments):
        return type_(*arguments)
    # A handler sees the exception as unknown, and could reach its arguments through it.
    ctx.escape(ctx.explain("this is passed to an exception"), arguments)
    return UNKNOWN if issubclass(type_, OSError | UnicodeError) else type_()


def _int(*arguments: Any, **keywords: Any) -> int:
    check_size(10 * sum(len(text) for text in arguments if isinstance(text, str)))  # Parsing is quadratic.
    return int(*arguments, **keywords)


# These names evaluate to the real classes, so that `isinstance` and `except` work.
CONSTRUCTORS: dict[type, Implementation] = {
    bool: lambda ctx, value=False, /: ctx.derive([value], ()) if truth(value) is None else truth(value),
    int: pure(_int),
    float: pure(float),
    str: pure(str, Fidelity.PRINT),
    range: pure(range),
    dict: make_dict,
    OrderedDict: _ordered_dict,
    type: _type,
    object: lambda _: InstanceValue(ClassValue("object", {}), {}),
    **{type_: _collect(type_) for type_ in (tuple, list, set, frozenset)},
}
CLASSES = {type_.__name__: type_ for type_ in (*CONSTRUCTORS, *_EXCEPTIONS) if type_ is not OrderedDict}

sort = _ordering(sorted)

FUNCTIONS: dict[str, Implementation] = {
    **{function.__name__: pure(function) for function in (abs, bin, chr, divmod, hex, oct, ord)},
    **{function.__name__: pure(function, Fidelity.PRINT) for function in (ascii, repr)},
    "all": lambda ctx, iterable, /: any_or_all(ctx, iterate(ctx, iterable, in_any_order=True), stop_on=False),
    "any": lambda ctx, iterable, /: any_or_all(ctx, iterate(ctx, iterable, in_any_order=True), stop_on=True),
    "callable": lambda _, value, /: True if isinstance(value, Callee | type) else UNKNOWN if value else False,
    "classmethod": _descriptor(is_property=False),
    "enumerate": over_iterables(enumerate, 1),
    "eval": _execute,
    "exec": _execute,
    "filter": _filter,
    "format": lambda ctx, value, specification="", /: format_value(ctx, value, specification),
    "globals": _globals,
    "isinstance": _isinstance,
    "iter": _iter,
    "len": _len,
    "locals": _vars,
    "map": _map,
    "max": _ordering(max),
    "min": _ordering(min),
    "next": _next,
    "pow": _pow,
    "property": _descriptor(is_property=True),
    "reversed": _reversed,
    "round": pure(_round),
    "sorted": sort,
    "staticmethod": lambda _, function, /: Partial(function),
    "sum": lambda ctx, iterable, /, start=0: fold(ctx, iterable, start, ast.Add),
    "super": _super,
    "vars": _vars,
    "zip": over_iterables(zip),
}

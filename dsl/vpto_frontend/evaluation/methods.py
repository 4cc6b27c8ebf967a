"""The supported methods of strings, numbers and containers."""

from functools import partial
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.builtins import Implementation, make_dict, pure, sort
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.formatting import format_template
from vpto_frontend.evaluation.iteration import items
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.unknown import members_of
from vpto_frontend.evaluation.values import DictView


def _pure(type_: type, names: str) -> dict[str, Implementation]:
    return {name: pure(partial(_call_method, name)) for name in names.split() if hasattr(type_, name)}


def _call_method(name: str, receiver: object, /, *arguments: object, **keywords: object) -> Any:
    return getattr(receiver, name)(*arguments, **keywords)


def _padding(name: str) -> Implementation:
    def pad(text: str, width: int, /, *fill: str) -> Any:
        check_size(width)
        return _call_method(name, text, width, *fill)

    return pure(pad)


def _replace(text: str, old: str, new: str, /, count: int = -1) -> str:
    check_size(text.count(old) * len(new))
    return text.replace(old, new, count)


def _join(ctx: EvalContext, separator: str, iterable: object, /) -> object:
    parts = items(ctx, iterable)
    if parts is None or not ctx.is_known(parts):
        return ctx.derive([*ctx.operands[-1:], parts], ())
    check_size(len(separator) * len(parts))
    return ctx.track(separator.join(parts))


def _affix_test(name: str) -> Implementation:
    test = pure(partial(_call_method, name))
    return lambda ctx, text, affix, /, *bounds: ctx.trace_compare(text, name, affix, test(ctx, text, affix, *bounds))


def _mutating(name: str, inspected: slice = slice(0), *, searches: bool = False) -> Implementation:
    """Wrap a method that mutates its receiver. The arguments selected by `inspected` must be known."""

    def run(ctx: EvalContext, receiver: Any, /, *arguments: object) -> object:
        is_known = ctx.is_known(*arguments[inspected]) and (not searches or ctx.is_known(receiver))
        ctx.charge(0 if name == "append" or not isinstance(receiver, list) else len(receiver) // 1000)
        is_certain = ctx.try_mutate(receiver, *arguments, is_known=is_known)
        return _call_method(name, receiver, *arguments) if is_certain else UNKNOWN

    return run


def _extending(name: str) -> Implementation:
    """Wrap a method that mutates its receiver with the items of iterables."""

    def run(ctx: EvalContext, receiver: Any, /, *iterables: object) -> None:
        groups = [items(ctx, iterable, in_any_order=name != "extend") for iterable in iterables]
        is_known = all(group is not None for group in groups) and (name == "extend" or ctx.is_known(groups))
        if ctx.try_mutate(receiver, *iterables, groups, is_known=is_known):
            _call_method(name, receiver, *groups)
            check_size(len(receiver))

    return run


def _sort(ctx: EvalContext, receiver: list[Any], /, **options: object) -> object:
    if not ctx.try_mutate(receiver):
        return UNKNOWN
    # As in Python, the list is empty while the key function runs.
    members = receiver.copy()
    ordered: object = UNKNOWN
    receiver.clear()
    try:
        result = sort(ctx, members, **options)
        if isinstance(result, list) and not receiver:
            receiver += result
            ordered = None
    finally:
        if ordered is UNKNOWN:
            ctx.forget_contents(receiver, ctx.cause_in(*options.values(), members), *members)
    return ordered


def _update(ctx: EvalContext, receiver: dict[Any, Any], /, *entries: object, **keywords: object) -> None:
    more = make_dict(ctx, *entries, **keywords)
    if ctx.try_mutate(receiver, more, is_known=isinstance(more, dict)):
        receiver.update(more)


def _get(ctx: EvalContext, table: dict[Any, Any], key: object, default: object = None, /) -> object:
    if not ctx.is_known(key):
        return ctx.derive([key], (*members_of(table), default))
    ctx.trace_compare(key, "in", table, key in table)
    return table.get(key, default)


def _view(name: str) -> Implementation:
    return lambda _, table, /: DictView(table, name)


def _copy(ctx: EvalContext, receiver: Any, /) -> object:
    return ctx.track(receiver.copy())


def _pop_any(ctx: EvalContext, receiver: set[Any], /) -> object:
    """`set.pop` is not deterministic, so both the result and the set become unknown."""
    ctx.try_mutate(receiver, is_known=False)
    return UNKNOWN


def from_keys(ctx: EvalContext, keys: object, value: object = None, /) -> object:
    members = items(ctx, keys)
    return UNKNOWN if members is None else make_dict(ctx, [(key, value) for key in members])


_FIRST = slice(1)
_SET = "union intersection difference symmetric_difference issubset issuperset isdisjoint copy"

METHODS: dict[type, dict[str, Implementation]] = {
    str: {
        **_pure(str, "lower upper title capitalize casefold swapcase strip lstrip rstrip removeprefix removesuffix"),
        **_pure(str, "split rsplit splitlines partition rpartition find rfind index rindex count"),
        **_pure(str, "isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isspace isupper"),
        **{name: _padding(name) for name in ("ljust", "rjust", "center", "zfill")},
        **{name: _affix_test(name) for name in ("startswith", "endswith")},
        "replace": pure(_replace),
        "join": _join,
        "format": lambda ctx, text, /, *values, **named: format_template(ctx, text, values, named),
    },
    int: _pure(int, "bit_length bit_count"),
    float: _pure(float, "is_integer hex"),
    tuple: _pure(tuple, "index count"),
    range: _pure(range, "index count"),
    list: {
        **_pure(list, "index count"),
        **{name: _mutating(name) for name in ("append", "clear", "reverse")},
        **{name: _mutating(name, _FIRST) for name in ("insert", "pop")},
        "remove": _mutating("remove", _FIRST, searches=True),
        "extend": _extending("extend"),
        "sort": _sort,
        "copy": _copy,
    },
    dict: {
        **{name: _view(name) for name in ("keys", "values", "items")},
        **{name: _mutating(name, _FIRST) for name in ("pop", "popitem", "setdefault", "clear")},
        "get": _get,
        "update": _update,
        "copy": _copy,
    },
    set: {
        **_pure(set, _SET),
        **{name: _mutating(name, _FIRST) for name in ("add", "discard", "remove", "clear")},
        **{f"{kind}update": _extending(f"{kind}update") for kind in ("", "difference_", "intersection_")},
        "pop": _pop_any,
    },
    frozenset: _pure(frozenset, _SET),
}

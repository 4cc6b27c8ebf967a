"""The methods of strings, numbers and containers that evaluation knows."""

from __future__ import annotations

from functools import partial
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.evaluation.formatting import format_template
from vpto_frontend.evaluation.machine import Machine
from vpto_frontend.evaluation.natives import Run, make_dict, over_iterables, pure, sort
from vpto_frontend.evaluation.sizes import check_size, refill
from vpto_frontend.evaluation.values import Stream


def _pure(type_: type, names: str) -> dict[str, Run]:
    return {name: pure(partial(_send, name)) for name in names.split() if hasattr(type_, name)}


def _send(name: str, receiver: object, /, *arguments: object, **keywords: object) -> Any:
    return getattr(receiver, name)(*arguments, **keywords)


def _padding(name: str) -> Run:
    def pad(text: str, width: int, /, *fill: str) -> Any:
        check_size(width)
        return _send(name, text, width, *fill)

    return pure(pad)


def _replace(text: str, old: str, new: str, /, count: int = -1) -> str:
    check_size(text.count(old) * len(new))
    return text.replace(old, new, count)


def _join(machine: Machine, separator: str, iterable: object, /) -> object:
    parts = machine.items(iterable)
    if parts is None or not machine.is_known(parts):
        return UNKNOWN
    check_size(len(separator) * len(parts))
    return machine.made(separator.join(parts))


def _affix(name: str) -> Run:
    test = pure(partial(_send, name))
    return lambda machine, text, affix, /, *bounds: machine.compared(
        text, name, affix, test(machine, text, affix, *bounds)
    )


def _changing(name: str, looks_at: slice = slice(0), *, searches: bool = False) -> Run:
    """A method that changes its receiver. It must know the arguments that it `looks_at`."""

    def run(machine: Machine, receiver: Any, /, *arguments: object) -> object:
        is_known = machine.is_known(*arguments[looks_at]) and (not searches or machine.is_known(receiver))
        machine.spend(0 if name == "append" or not isinstance(receiver, list) else len(receiver) // 1000)
        return _send(name, receiver, *arguments) if machine.change(receiver, is_known=is_known) else UNKNOWN

    return run


def _absorbing(name: str) -> Run:
    """A method that takes in the members of iterables."""

    def run(machine: Machine, receiver: Any, /, *iterables: object) -> None:
        groups = [machine.items(iterable) for iterable in iterables]
        is_known = all(group is not None for group in groups) and (name == "extend" or machine.is_known(groups))
        if machine.change(receiver, is_known=is_known):
            _send(name, receiver, *groups)
            check_size(len(receiver))

    return run


def _sort(machine: Machine, receiver: list[Any], /, **options: object) -> None:
    ordered = sort(machine, receiver, **options)
    if machine.change(receiver, is_known=ordered is not UNKNOWN):
        refill(receiver, ordered)


def _update(machine: Machine, receiver: dict[Any, Any], /, *entries: object, **keywords: object) -> None:
    more = make_dict(machine, *entries, **keywords)
    if machine.change(receiver, is_known=more is not UNKNOWN):
        receiver.update(more)


def _get(machine: Machine, table: dict[Any, Any], key: object, default: object = None, /) -> object:
    if not machine.is_known(key):
        return UNKNOWN
    machine.compared(key, "in", table, key in table)
    return table.get(key, default)


def _view(name: str) -> Run:
    return lambda machine, table, /: machine.made(Stream(_send(name, table)))


def _copy(machine: Machine, receiver: Any, /) -> object:
    return machine.made(receiver.copy())


def _pop_any(machine: Machine, receiver: set[Any], /) -> object:
    """Which member it takes differs from run to run."""
    machine.change(receiver, is_known=False)
    return UNKNOWN


def from_keys(machine: Machine, keys: object, value: object = None, /) -> object:
    return make_dict(machine, over_iterables(lambda members: ((key, value) for key in members))(machine, keys))


_FIRST = slice(1)
_SET = "union intersection difference symmetric_difference issubset issuperset isdisjoint copy"

METHODS: dict[type, dict[str, Run]] = {
    str: {
        **_pure(str, "lower upper title capitalize casefold swapcase strip lstrip rstrip removeprefix removesuffix"),
        **_pure(str, "split rsplit splitlines partition rpartition find rfind index rindex count"),
        **_pure(str, "isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isspace isupper"),
        **{name: _padding(name) for name in ("ljust", "rjust", "center", "zfill")},
        **{name: _affix(name) for name in ("startswith", "endswith")},
        "replace": pure(_replace),
        "join": _join,
        "format": lambda machine, text, /, *values, **named: format_template(machine, text, values, named),
    },
    int: _pure(int, "bit_length bit_count"),
    float: _pure(float, "is_integer hex"),
    tuple: _pure(tuple, "index count"),
    range: _pure(range, "index count"),
    list: {
        **_pure(list, "index count"),
        **{name: _changing(name) for name in ("append", "clear", "reverse")},
        **{name: _changing(name, _FIRST) for name in ("insert", "pop")},
        "remove": _changing("remove", _FIRST, searches=True),
        "extend": _absorbing("extend"),
        "sort": _sort,
        "copy": _copy,
    },
    dict: {
        **{name: _view(name) for name in ("keys", "values", "items")},
        **{name: _changing(name, _FIRST) for name in ("pop", "popitem", "setdefault", "clear")},
        "get": _get,
        "update": _update,
        "copy": _copy,
    },
    set: {
        **_pure(set, _SET),
        **{name: _changing(name, _FIRST) for name in ("add", "discard", "remove", "clear")},
        **{f"{kind}update": _absorbing(f"{kind}update") for kind in ("", "difference_", "intersection_")},
        "pop": _pop_any,
    },
    frozenset: _pure(frozenset, _SET),
}

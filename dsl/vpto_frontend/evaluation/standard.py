"""What evaluation knows of Python's built-ins and standard library. None of it has an effect."""

from __future__ import annotations

import ast
import itertools
import math
from collections import abc
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.attributes import get_attribute, has_attribute, set_attribute
from vpto_frontend.evaluation.machine import Machine
from vpto_frontend.evaluation.natives import CONSTRUCTORS, FUNCTIONS, Run, fold, natives, over_iterables, pure
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.values import Callee, Class, Native, Object, Partial

BUILTINS: dict[str, object] = {type_.__name__: type_ for type_ in CONSTRUCTORS} | natives(
    FUNCTIONS | {"getattr": get_attribute, "hasattr": has_attribute, "setattr": set_attribute}
)

_MATH = """
    acos asin atan atan2 ceil copysign cos cosh degrees erf exp exp2 expm1 fabs floor fmod frexp gcd hypot isclose
    isfinite isinf isnan isqrt ldexp log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
"""
_ARITHMETIC = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "floordiv": ast.FloorDiv, "or_": ast.BitOr}


def _arithmetic(kind: type) -> Run:
    return lambda machine, left, right, /: binary(machine, kind, left, right)


def _product(*iterables: list[Any], repeat: int = 1) -> Any:
    check_size(max(len(iterables), 1) * repeat)
    return itertools.product(*iterables, repeat=repeat)


def _choosing(function: Any) -> Run:
    def choose(members: list[Any], r: int | None = None) -> Any:
        check_size(r or 0)
        return function(members, r)

    return over_iterables(choose, 1)


def _reduce(machine: Machine, function: object, iterable: object, result: object = MISSING, /) -> object:
    members = machine.items(iterable)
    for member in members or ():
        result = member if result is MISSING else machine.call(function, (result, member), {})
    return UNKNOWN if members is None or result is MISSING else result


def _cached(_: Machine, /, *arguments: object, **__: object) -> object:
    """A cache changes no result."""
    return arguments[0] if arguments and isinstance(arguments[0], Callee) else Native("cache", _cached)


def _dataclass(_: Machine, type_: object = None, /, **__: object) -> object:
    if not isinstance(type_, Class):
        return Native("dataclass", _dataclass) if type_ is None else UNKNOWN
    type_.fields = list(dict.fromkeys((*(type_.fields or ()), *type_.annotated)))
    return type_


def _namedtuple(machine: Machine, name: object, fields: object, /, **options: object) -> object:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else machine.items(fields)
    if options or not isinstance(name, str) or not names or not all(isinstance(field, str) for field in names):
        return UNKNOWN
    type_ = Class(name, machine.made({}), [NAMED_TUPLE])
    type_.fields = names
    return type_


NAMED_TUPLE = Class("NamedTuple", {})
NAMED_TUPLE.is_tuple = True
_SIMPLE_NAMESPACE = Class("SimpleNamespace", {})
_PROTOCOLS = {"Mapping": abc.Mapping, "Sequence": abc.Sequence}

MODULES: dict[str, dict[str, object]] = {
    "math": {name: getattr(math, name) for name in ("e", "inf", "nan", "pi", "tau")}
    | natives({name: pure(getattr(math, name)) for name in _MATH.split()})
    | natives({"prod": lambda machine, iterable, /, start=1: fold(machine, iterable, start, ast.Mult)}),
    "itertools": natives(
        {
            "chain": over_iterables(itertools.chain),
            "combinations": _choosing(itertools.combinations),
            "combinations_with_replacement": _choosing(itertools.combinations_with_replacement),
            "permutations": _choosing(itertools.permutations),
            "product": over_iterables(_product),
            "zip_longest": over_iterables(itertools.zip_longest),
        }
    ),
    "functools": natives(
        {
            "cache": _cached,
            "lru_cache": _cached,
            "partial": lambda _, function, /, *arguments, **keywords: Partial(function, arguments, keywords),
            "reduce": _reduce,
        }
    ),
    "operator": natives({name: _arithmetic(kind) for name, kind in _ARITHMETIC.items()}),
    "collections": natives({"namedtuple": _namedtuple}) | {"OrderedDict": dict},
    "collections.abc": {**_PROTOCOLS},
    "dataclasses": natives({"dataclass": _dataclass}),
    "types": natives({"SimpleNamespace": lambda machine, /, **fields: Object(_SIMPLE_NAMESPACE, machine.made(fields))}),
    "typing": {"TYPE_CHECKING": False, "NamedTuple": NAMED_TUPLE, **_PROTOCOLS}
    | natives({"cast": lambda _, __, value, /: value}),
}

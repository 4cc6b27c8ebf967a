"""The supported built-ins and standard library modules. None of them has side effects."""

import ast
import itertools
import math
from collections import abc
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation.attributes import get_attribute, has_attribute, set_attribute
from vpto_frontend.evaluation.builtins import CONSTRUCTORS, FUNCTIONS, Implementation, fold, over_iterables, pure
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.values import BuiltinFunction, Callee, ClassValue, InstanceValue, Partial


def _wrap(**table: Implementation) -> dict[str, object]:
    return {name: BuiltinFunction(name, run) for name, run in table.items()}


BUILTINS: dict[str, object] = {type_.__name__: type_ for type_ in CONSTRUCTORS}
BUILTINS |= _wrap(**FUNCTIONS, getattr=get_attribute, hasattr=has_attribute, setattr=set_attribute)

_MATH = """
    acos asin atan atan2 ceil copysign cos cosh degrees erf exp exp2 expm1 fabs floor fmod frexp gcd hypot isclose
    isfinite isinf isnan isqrt ldexp log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
"""
_ARITHMETIC = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "floordiv": ast.FloorDiv, "or_": ast.BitOr}


def _arithmetic(kind: type) -> Implementation:
    return lambda ctx, left, right, /: binary(ctx, kind, left, right)


def _product(*iterables: list[Any], repeat: int = 1) -> Any:
    check_size(max(len(iterables), 1) * repeat)
    return itertools.product(*iterables, repeat=repeat)


def _combinatoric(function: Any) -> Implementation:
    def choose(members: list[Any], r: int | None = None) -> Any:
        check_size(r or 0)
        return function(members, r)

    return over_iterables(choose, 1)


def _reduce(ctx: EvalContext, function: object, iterable: object, result: object = MISSING, /) -> object:
    members = ctx.items(iterable)
    for member in members or ():
        result = member if result is MISSING else ctx.call(function, (result, member), {})
    return UNKNOWN if members is None or result is MISSING else result


def _cached(_: EvalContext, /, *arguments: object, **__: object) -> object:
    """Model `functools.cache` as the identity, since caching changes no result."""
    return arguments[0] if arguments and isinstance(arguments[0], Callee) else BuiltinFunction("cache", _cached)


def _dataclass(_: EvalContext, type_: object = None, /, **__: object) -> object:
    if not isinstance(type_, ClassValue):
        return BuiltinFunction("dataclass", _dataclass) if type_ is None else UNKNOWN
    type_.fields = list(dict.fromkeys((*(type_.fields or ()), *type_.annotated)))
    return type_


def _namedtuple(ctx: EvalContext, name: object, fields: object, /, **options: object) -> object:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else ctx.items(fields)
    if options or not isinstance(name, str) or not names or not all(isinstance(field, str) for field in names):
        return UNKNOWN
    type_ = ClassValue(name, ctx.track({}), [NAMED_TUPLE])
    type_.fields = names
    return type_


NAMED_TUPLE = ClassValue("NamedTuple", {})
NAMED_TUPLE.is_tuple = True
_SIMPLE_NAMESPACE = ClassValue("SimpleNamespace", {})
_PROTOCOLS = {"Mapping": abc.Mapping, "Sequence": abc.Sequence}

MODULES: dict[str, dict[str, object]] = {
    "math": {name: getattr(math, name) for name in ("e", "inf", "nan", "pi", "tau")}
    | _wrap(**{name: pure(getattr(math, name)) for name in _MATH.split()})
    | _wrap(prod=lambda ctx, iterable, /, start=1: fold(ctx, iterable, start, ast.Mult)),
    "itertools": _wrap(
        chain=over_iterables(itertools.chain),
        combinations=_combinatoric(itertools.combinations),
        combinations_with_replacement=_combinatoric(itertools.combinations_with_replacement),
        permutations=_combinatoric(itertools.permutations),
        product=over_iterables(_product),
        zip_longest=over_iterables(itertools.zip_longest),
    ),
    "functools": _wrap(
        cache=_cached,
        lru_cache=_cached,
        partial=lambda _, function, /, *arguments, **keywords: Partial(function, arguments, keywords),
        reduce=_reduce,
    ),
    "operator": _wrap(**{name: _arithmetic(kind) for name, kind in _ARITHMETIC.items()}),
    "collections": _wrap(namedtuple=_namedtuple) | {"OrderedDict": dict},
    "collections.abc": {**_PROTOCOLS},
    "dataclasses": _wrap(dataclass=_dataclass),
    "types": _wrap(SimpleNamespace=lambda ctx, /, **fields: InstanceValue(_SIMPLE_NAMESPACE, ctx.track(fields))),
    "typing": {"TYPE_CHECKING": False, "NamedTuple": NAMED_TUPLE, **_PROTOCOLS} | _wrap(cast=lambda _, __, it, /: it),
}

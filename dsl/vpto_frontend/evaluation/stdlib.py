"""The supported built-ins and standard library modules. None of them has side effects."""

import ast
import itertools
import math
import re
from collections import OrderedDict, abc
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation import classes
from vpto_frontend.evaluation.attributes import get_attribute, has_attribute, set_attribute
from vpto_frontend.evaluation.builtins import CLASSES, FUNCTIONS, Implementation, fold, over_iterables, pure
from vpto_frontend.evaluation.context import EvalContext
from vpto_frontend.evaluation.iteration import items, lazy
from vpto_frontend.evaluation.operators import binary
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.values import BuiltinFunction, CachedFunction, Callee, ClassValue, InstanceValue, Partial

# The library functions that are not evaluated, but are known to mutate no argument.
READING_FUNCTIONS = re.compile(
    r"print|hash|id|dir|copy\.\w+|dataclasses\.(replace|asdict|astuple|fields)|json\.dumps?"
    r"|(logging|math|ml_dtypes|os\.path|pprint|pytest\.mark|statistics|struct|typing|warnings)\..*"
    r"|(numpy|random|torch)\.(?!.*shuffle).*|yaml\.(safe_)?dump"
)
# The decorators, and the functions that make one or its arguments, that neither call nor mutate what they are given.
WRAPPING_FUNCTIONS = re.compile(
    r"abc\.abstract\w+|contextlib\.(async)?contextmanager|functools\.(cached_property|wraps)|typing\.(final|overload)"
    r"|pytest\.(fixture|param|mark\.\w+)|unittest\.(skip\w*|expectedFailure|mock\.patch(\.\w+)?)"
    r"|hypothesis\.(given|example|settings|strategies\.\w+)|click\.(argument|command|group|option|Choice)"
    r"|torch\.(compile|enable_grad|inference_mode|no_grad)"
)
# These are in every Python, so importing one cannot fail.
PORTABLE_MODULES = frozenset(("__future__", "copy", "enum", "json", "logging", "os", "pathlib", "re", "struct", "sys"))


def _wrap(**table: Implementation) -> dict[str, object]:
    return {name: BuiltinFunction(name, run) for name, run in table.items()}


BUILTINS: dict[str, object] = {**CLASSES}
BUILTINS |= _wrap(**FUNCTIONS, getattr=get_attribute, hasattr=has_attribute, setattr=set_attribute)

_MATH = """
    acos asin atan atan2 ceil copysign cos cosh degrees erf exp exp2 expm1 fabs floor fmod frexp gcd hypot isclose
    isfinite isinf isnan isqrt ldexp log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
"""
_ARITHMETIC = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "floordiv": ast.FloorDiv, "or_": ast.BitOr}


def _arithmetic(kind: type) -> Implementation:
    return lambda ctx, left, right, /: binary(ctx, kind, left, right)


def _combinatoric(function: Any, count: int | None = 1) -> Implementation:
    """Wrap a function that reads its first `count` arguments to their end, and then yields lazily."""

    def run(ctx: EvalContext, /, *arguments: Any, **keywords: Any) -> object:
        pools = [items(ctx, argument) for argument in arguments[:count]]
        options = arguments[len(pools) :]
        if any(pool is None for pool in pools) or not ctx.is_known(*options, *keywords.values()):
            return ctx.derive([*ctx.operands[-1:], *arguments, *keywords.values()], (*arguments, pools))
        width = max(len(pools), 1) * max([each or 0 for each in (*options, *keywords.values())], default=1)
        check_size(width)
        function(*[()] * len(pools), *options, **keywords)  # Python checks the options at once.

        def start(consumer: EvalContext) -> abc.Iterator[object]:
            consumer.allow_items(
                range(math.prod(len(pool or ()) for pool in pools) ** min(keywords.get("repeat", 1), 32))
            )
            for member in function(*pools, *options, **keywords):
                consumer.charge(len(member) // 4)
                yield member

        return lazy(ctx, start, tuple(member for pool in pools for member in pool or ()))

    return run


def _reduce(ctx: EvalContext, function: object, iterable: object, result: object = MISSING, /) -> object:
    members = items(ctx, iterable)
    if members is None:
        ctx.escape(ctx.cause_in(iterable), (result,))
    for member in members or ():
        result = member if result is MISSING else ctx.call(function, (result, member), {})
    return UNKNOWN if members is None or result is MISSING else result


def _cache(ctx: EvalContext, function: object, /, capacity: int | None = None) -> object:
    return CachedFunction(function, ctx.track({}), capacity) if isinstance(function, Callee) else UNKNOWN


def _lru_cache(ctx: EvalContext, /, maxsize: object = 128, typed: object = False) -> object:
    if isinstance(maxsize, Callee):
        return _cache(ctx, maxsize, 128)
    if typed is not False or not isinstance(maxsize, int | None):
        return UNKNOWN
    return Partial(BuiltinFunction("lru_cache", _cache), (), {"capacity": maxsize})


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
        product=_combinatoric(itertools.product, None),
        zip_longest=over_iterables(itertools.zip_longest),
    ),
    "functools": _wrap(
        cache=_cache,
        lru_cache=_lru_cache,
        partial=lambda _, function, /, *arguments, **keywords: Partial(function, arguments, keywords),
        reduce=_reduce,
    ),
    "operator": _wrap(**{name: _arithmetic(kind) for name, kind in _ARITHMETIC.items()}),
    "collections": _wrap(namedtuple=classes.namedtuple) | {"OrderedDict": OrderedDict},
    "collections.abc": {**_PROTOCOLS},
    "dataclasses": _wrap(dataclass=classes.dataclass),
    "types": _wrap(SimpleNamespace=lambda ctx, /, **fields: InstanceValue(_SIMPLE_NAMESPACE, ctx.track(fields))),
    "typing": {"TYPE_CHECKING": False, "NamedTuple": classes.NAMED_TUPLE, **_PROTOCOLS}
    | _wrap(cast=lambda _, __, it, /: it),
}

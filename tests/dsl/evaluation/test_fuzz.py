"""Differential testing: evaluates random programs, and compares the results with CPython's."""

import re
import warnings

from hypothesis import given, note
from hypothesis import strategies as st

from fuzzing import fuzz
from sources import IMPORT, Sources
from vpto_frontend.evaluation.methods import METHODS
from vpto_frontend.evaluation.sizes import measure
from vpto_frontend.evaluation.stdlib import MODULES

START = f"""{IMPORT}
import functools, itertools, math, operator
from os import SEEK_CUR as U
a, b, c = 2, [1, 0], dict(k=3)
def f(a, b=1): return [a, b]
"""
_ATOMS = r"""
    a b c a b c U 0 1 -1 3 2.5 True None 'k' 'a%s' '{}' '' () [] {} pto.f32 pto.i8 pto.Pipe.V int str
"""
_CALLEES = r"""
    f f abs all any bin bool dict divmod float format hasattr getattr int isinstance len list max min pow range repr
    round sorted str sum tuple pto.bytewidth pto.constexpr pto.Pipe functools.reduce math.prod math.floor math.gcd
    math.sqrt
"""
ATOMS, CALLEES = _ATOMS.split(), _CALLEES.split() + [f"operator.{name}" for name in MODULES["operator"]]
# Their results are lazy in Python, and lists here.
LAZY = ["enumerate", "filter", "map", "reversed", "zip"] + [f"itertools.{name}" for name in MODULES["itertools"]]
METHOD_NAMES = sorted({name for table in METHODS.values() for name in table} - {"keys", "values", "items"})
EXPRESSIONS = [
    *(
        f"($ {symbol} $)"
        for symbol in [
            "+",
            "-",
            "*",
            "/",
            "//",
            "%",
            "**",
            "<<",
            "&",
            "|",
            "==",
            "!=",
            "<",
            ">=",
            "in",
            "and",
            "or",
        ]
    ),
    *[
        "(-$)",
        "[$,$]",
        "($,)",
        "[*$]",
        "{$:$}",
        "{**$}",
        "$[$]",
        "$[$:$]",
        "($).name",
        "f'{a!r}{c}'",
        "len({$,$})",
        "list(($).items())",
        "f($,b=$)",
    ],
    "(not $)",
    "($ is None)",
    "($ < $ < $)",
    "($ if $ else $)",
    "[$ for a in $ if $]",
    "{a: $ for a in $}",
    "any($ for a in $)",
    "(lambda a: $)($)",
    "sorted($, key=lambda a: $)",
]
STATEMENTS = [
    *["? = $"] * 4,
    *[
        "? += $",
        "? *= $",
        "?, ? = $",
        "?, *? = $",
        "?[$] = $",
        "del ?[$]",
        "b.append($)",
        "c.update(k=$)",
        "?.pop()",
        "$",
        "assert $",
    ],
    "if $:\n@\nelse:\n@",
    "for ? in $:\n@\n@",
    "for ? in (1, 2):\n@\n if $: break\n@\nelse:\n@",
    "for ? in (1, 2):\n if $: continue\n@",
    "try:\n@\n@\nexcept Exception:\n@",
    "def f(a, b=$):\n if $: return $\n return $",
    "def f(a, b=1):\n global c\n c = $\n yield_ = $\n return yield_",
]


def expression(rng, depth):
    if depth <= 0 or rng.random() < 0.3:
        return rng.choice(ATOMS)
    arguments = ", ".join("$" * rng.choice((0, 1, 1, 1, 2, 2)))
    calls = [f"{rng.choice(CALLEES)}({arguments})", f"list({rng.choice(LAZY)}({arguments}))"]
    template = rng.choice([*rng.choices(EXPRESSIONS, k=4), *calls, f"($).{rng.choice(METHOD_NAMES)}({arguments})"])
    return re.sub(r"\$", lambda _: expression(rng, depth - 1), template)


def statement(rng, depth=2):
    parts = {
        "$": lambda: expression(rng, 2),
        "?": lambda: rng.choice("abc"),
        "@": lambda: re.sub("(?m)^", " ", statement(rng, depth - 1)),
    }
    template = rng.choice([template for template in STATEMENTS if depth or "\n" not in template])
    return re.sub(r"[$?@]", lambda hole: parts[hole[0]](), template)


def python_values(text):
    """Return the globals after running `text`, or None if it raises or would exceed the evaluator's limits."""
    module = Sources(text.replace("from os import SEEK_CUR as U", "U = 1")).module()
    if any(diagnostic.code == "limit" for diagnostic in module.diagnostics):
        return None
    variables = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(text, variables)
    except Exception:
        return None
    return variables


def comparable_repr(value):
    """Print enum members as strings, since CPython returns the member itself from a no-op such as `format`."""
    return re.sub(r"<Pipe\.\w+: ('\w+')>", r"\1", repr(value))


def grow(rng):
    """Build a program that Python accepts. Evaluation must report no error, and known values must equal Python's."""
    text, sources = START, Sources()
    for _ in range(12):
        sources.write("main", longer := f"{text}{statement(rng)}\n")
        module = sources.module()
        assert all(diagnostic.code != "internal-error" for diagnostic in module.diagnostics), longer
        if any(diagnostic.code == "limit" for diagnostic in module.diagnostics) or not (
            expected := python_values(longer)
        ):
            continue
        text = longer
        assert not module.diagnostics, text
        for name in "abc":
            value = module.lookup(name)
            if measure(value)[1] and "<" not in repr(expected[name]).replace("<Pi", ""):
                assert comparable_repr(value) == comparable_repr(expected[name]), text
    return text


@fuzz(60)
@given(st.randoms(use_true_random=True))
def test_evaluation_agrees_with_python(rng):
    note(grow(rng))

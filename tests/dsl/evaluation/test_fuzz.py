"""Random programs, against Python itself."""

import re
import warnings

from hypothesis import given, note
from hypothesis import strategies as st

from fuzzing import fuzz
from sources import IMPORT, Sources
from vpto_frontend.evaluation.methods import METHODS
from vpto_frontend.evaluation.sizes import measure
from vpto_frontend.evaluation.standard import MODULES
from vpto_frontend.evaluation.values import Stream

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


def expression(chance, depth):
    if depth <= 0 or chance.random() < 0.3:
        return chance.choice(ATOMS)
    arguments = ", ".join("$" * chance.choice((0, 1, 1, 1, 2, 2)))
    calls = [f"{chance.choice(CALLEES)}({arguments})", f"list({chance.choice(LAZY)}({arguments}))"]
    form = chance.choice([*chance.choices(EXPRESSIONS, k=4), *calls, f"($).{chance.choice(METHOD_NAMES)}({arguments})"])
    return re.sub(r"\$", lambda _: expression(chance, depth - 1), form)


def statement(chance, depth=2):
    parts = {
        "$": lambda: expression(chance, 2),
        "?": lambda: chance.choice("abc"),
        "@": lambda: re.sub("(?m)^", " ", statement(chance, depth - 1)),
    }
    form = chance.choice([form for form in STATEMENTS if depth or "\n" not in form])
    return re.sub(r"[$?@]", lambda hole: parts[hole[0]](), form)


def python_values(text):
    """None if it raises. Python has no budget, so it gets only what stays within ours when nothing is unknown."""
    module = Sources(text.replace("from os import SEEK_CUR as U", "U = 1")).module()
    if any(fault.code == "limit" for fault in module.diagnostics):
        return None
    variables = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(text, variables)
    except Exception:
        return None
    return variables


def spelling(value):
    """A member stands for its string: CPython gives it back from a method that changes nothing, such as `format`."""
    return re.sub(r"<Pipe\.\w+: ('\w+')>", r"\1", repr(value))


def grow(chance):
    """Add statements that Python accepts. Evaluation must then find no fault, and no other value than Python's."""
    text, sources = START, Sources()
    for _ in range(12):
        sources.write("main", longer := f"{text}{statement(chance)}\n")
        module = sources.module()
        assert all(fault.code != "internal-error" for fault in module.diagnostics), longer
        if any(fault.code == "limit" for fault in module.diagnostics) or not (expected := python_values(longer)):
            continue
        if "try" in longer:  # What is unknown is taken not to raise, which may be wrong.
            continue
        text = longer
        assert not module.diagnostics, text
        for name in "abc":
            value = module.lookup(name)
            if (
                measure(value)[1]
                and not isinstance(value, Stream)
                and "<" not in repr(expected[name]).replace("<Pi", "")
            ):
                assert spelling(value) == spelling(expected[name]), text
    return text


@fuzz(60)
@given(st.randoms(use_true_random=True))
def test_evaluation_agrees_with_python(chance):
    note(grow(chance))

"""Evaluation agrees with Python wherever it gives a value, and says "unknown" everywhere else."""

from textwrap import dedent

import pytest

from sources import IMPORT, Sources
from vpto_frontend.definitions.model import UNKNOWN

LIKE_PYTHON = [
    "R = (256 // 4 - 1) << 2 | 1, -7 % 3, 2 ** -1, ~5, 1 < 2 <= 2 != 3, 0 or '' or None, 1 and 2",
    "R = [(a, b) for a in (pto.f16, pto.f32) for b in (pto.i8, pto.f32) if a is not b]",
    "R = {t.name: pto.get_lanes(t) for t in (pto.f16, pto.i8)}, {1, 2} | {3}, {**{'a': 1}, 'b': 2}, [*'ab', 1]",
    "R = f'{pto.f32}_{3:03d}_{\"x\"!r:>{2 + 3}}', '%s-%02x' % ('a', 10), '{}{n}'.format(1, n=2), '_'.join('ab')",
    "R = pto.MemorySpace('ub').value, str(pto.BLayout.ROW_MAJOR).lower(), [p.name for p in pto.Pipe], pto.PAT['ALL']",
    "R = pto.ptr(pto.f32, pto.MemorySpace.UB), pto.PadValue.MAX.eval(pto.i8), pto.TileConfig().b_layout",
    "R = pto.PadValue.eval(pto.PadValue.MAX, pto.i8), pto.AllOf(pto.static_shape).constraints[0] is pto.static_shape",
    "a, *b, (c, d) = 1, 2, 3, (4, 5)\nR = a, b, c, d, b[::-1], (n := 3) + n",
    "R = []\nfor i in range(9):\n if i % 2: continue\n if i > 5: break\n R.append(i)\nelse:\n R = None",
    "R = 1\nwhile R < 100: R *= 3\nelse: R += 1",
    "R = {}\nR['a'] = [1]\nR.setdefault('b', []).append(2)\nR.update(c=3)\nalias = R['a']\nalias += (2,)\ndel R['c']",
    "def f(a, /, b=2, *c, d, **e): return a, b, c, d, e\nR = f(1, d=4), f(*[1, 2, 3], **{'d': 4, 'a': 5})",
    "def f(n): return 1 if n < 2 else n * f(n - 1)\nR = f(20)",
    "fs = [lambda: i for i in range(3)] + [lambda i=i: i for i in range(3)]\nR = [f() for f in fs]",
    "def make():\n n = 0\n def step():\n  nonlocal n\n  n += 1\n  return n\n return step\nf = make()\nf()\nR = f()",
    "R = 0\ndef bump():\n global R\n R += 1\nbump()\nbump()",
    "def f(): return LATE\nLATE = 1\nR = [f()]\nLATE = 2\nR += [f()]",
    "def g(n):\n yield n\n yield from range(n)\nR = list(g(2)), next(x for x in g(5) if x < 3), next(iter(()), 0)",
    "R = sorted('bca', reverse=True), max([1, -3], key=abs), min((), default=7), sum([[1], [2]], []), round(2.55, 1)",
    "R = list(zip('ab', range(9))), list(enumerate('a', 1)), list(map(str, [1])), list(filter(None, [0, 2]))",
    "R = any(1 / x for x in (1, 0)), all(()), isinstance(1, (str, int)), type('') is str, hasattr(pto.f32, 'value')",
    "try:\n R = {}['k']\nexcept (TypeError, LookupError):\n R = [getattr(pto.f32, 'size', 4)]\nfinally:\n R += [1]",
    "def f():\n try:\n  raise ValueError('no')\n except KeyError:\n  return 1\ntry:\n f()\nexcept ValueError:\n R = 2",
    "import math, itertools as it\nR = math.ceil(math.log2(9)), math.pi, list(it.product('ab', repeat=2))",
    "from functools import *\n@lru_cache(2)\ndef f(a, b): return a - b\nR = partial(f, b=1)(3), reduce(f, [9, 1])",
    "class A:\n N = 2\n def __init__(s, v): s.v = v\n def f(s): return s.v * s.N\nclass B(A): N = 3\nR = B(2).f(), A.N",
    "from typing import NamedTuple\nclass S(NamedTuple):\n a: int\n b: int = 2\nx, y = S(1)\nR = x, y, S(b=1, a=5).a",
    "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass S:\n a: int\n b: int = 2\nR = S(1).a + S(1).b",
    "R = 1\nif __name__ == '__main__': R = 2",
]


@pytest.mark.parametrize("code", LIKE_PYTHON)
def test_values_match_python(code):
    expected = {"__name__": __name__}
    exec(compile(IMPORT + code, "example", "exec", dont_inherit=True), expected)
    sources = Sources(IMPORT + code)
    assert sources.diagnostics() == []
    assert repr(sources.module().lookup("R")) == repr(expected["R"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "R = U + 1, U(2), U.a, U[0], not U, f'{U}', len([U]), 1 in [U], [U] == [1]",
            (UNKNOWN,) * 6 + (1, UNKNOWN, UNKNOWN),
        ),
        ("R = (*U, 1), [x for x in U], [x for x in (1, 2) if U], {U: 1}", (UNKNOWN,) * 4),
        ("R = 0 and U, any([U, 1]), all([U, 1])", (0, True, UNKNOWN)),
        ("R = 1 < U < 1 / 0, any(U if n else 1 / n for n in (1, 0)), [1 for n in (0,) if U if 1 / n]", (UNKNOWN,) * 3),
        ("a = b = 1\nif U:\n a = 2\n c = 3\nR = a, b, c", (UNKNOWN, 1, 3)),
        ("R = 0\nfor _ in U: R += 1", UNKNOWN),
        ("R = 0\nwhile U(R): R += 1", UNKNOWN),
        ("R = 0\nwhile True:\n R += 1\n if U: break", UNKNOWN),
        ("for x in (1, 2):\n R = x\n if U: break", UNKNOWN),
        ("L = [1]\nT = (L, 2)\nif U: L.append(2)\nR = T, len(L)", ((UNKNOWN, 2), UNKNOWN)),
        ("D = {}\nU(D)\nR = D['filled']", UNKNOWN),
        ("R = [1]\nprint(R)", [1]),
        ("def f():\n if U: return 1\n return 2\nR = f()", UNKNOWN),
        ("def f(n): return f(n) if U else 0\nR = f(1)", UNKNOWN),
        ("if U: raise SystemExit\nR = 1", 1),
        ("if U: undefined()\nwith U(): 1 / 0\nR = 1", 1),
        ("match U:\n case [R]: pass", UNKNOWN),
        ("from elsewhere import *\nR = anything, len('a')", (UNKNOWN, 1)),
        ("globals()['made'] = 1\nR = made", UNKNOWN),
        ("class E(U): A = 1\nR = E.A", UNKNOWN),
    ],
)
def test_unknown_values_propagate_without_diagnostics(code, expected):
    sources = Sources("from nowhere import U\n" + code)
    assert sources.module().lookup("R") == expected
    assert sources.diagnostics() == []


def test_each_mistake_gives_one_error_at_its_location():
    sources = Sources("""
        import tilelang_dsl as pto
        from tilelang_dsl import f33, f16
        LANES = 64
        A = LANSE * 2 + LANSE
        B = [A + 1, pto.MemorySpace.UBB, pto.vadd, f33.name]
        C = {"a": 1}["b"]
        def need(n):
            if n < 0:
                raise ValueError("negative")
        D = need(-1) + 1
        x, y = 1, 2, 3
        E = x + y + later
        later = pto.ptr(f16)
    """)
    assert sources.diagnostics() == [
        ("unknown-name", "f33"),
        ("undefined-name", "LANSE"),
        ("unknown-name", "UBB"),
        ("evaluation", '{"a": 1}["b"]'),
        ("evaluation", "need(-1)"),
        ("evaluation", "x, y = 1, 2, 3"),
        ("undefined-name", "later"),
        ("evaluation", "pto.ptr(f16)"),
    ]
    diagnostics = sources.module().diagnostics
    assert [diagnostic.fixes[0].edits[0].text for diagnostic in diagnostics[1:3]] == ["LANES", "UB"]
    assert diagnostics[4].message == "this raises ValueError: negative"
    assert sources.text_at(diagnostics[4].related[0].span) == 'raise ValueError("negative")'


def test_each_undefined_name_is_reported_once_in_a_statement():
    sources = Sources("R = first + second + first + (lambda firsts: first)(1)")
    assert sources.diagnostics() == [("undefined-name", "first"), ("undefined-name", "second")]
    assert [diagnostic.found for diagnostic in sources.module().diagnostics] == [("first",), ("second",)]


def test_a_broken_helper_gives_unknown_results():
    sources = Sources(dedent("def f():\n    x = (\n    return 1\nR = f()\n"))
    assert (sources.module().lookup("R"), sources.diagnostics()) == (UNKNOWN, [("syntax", "(")])

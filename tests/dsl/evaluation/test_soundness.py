"""Evaluation gives Python's value or unknown, and no error for code that Python runs: on tricky and on random code."""

import os
import random
import re
import warnings
from pathlib import Path

import pytest

from sources import IMPORT, Sources
from vpto_frontend.definitions import UNKNOWN

HEAD = f"{IMPORT}from os import SEEK_CUR as U, SEEK_SET as Z\n"
_, *PARTS = re.split(r"(?m)^---(.*)\n", Path(__file__).with_name("snippets.txt").read_text())
SNIPPETS = list(zip(PARTS[::2], PARTS[1::2], strict=True))


def run(text, **variables):
    variables["__name__"] = "main"
    with warnings.catch_warnings(action="ignore"):
        exec(compile(text, "main", "exec", dont_inherit=True), variables)
    return variables


def agrees(found, expected):
    if found is UNKNOWN:
        return True
    if type(found) is not type(expected):
        return False
    if isinstance(found, dict):
        return list(found) == list(expected) and all(map(agrees, found.values(), expected.values()))
    if isinstance(found, list | tuple):
        return len(found) == len(expected) and all(map(agrees, found, expected))
    return found == expected


@pytest.mark.parametrize(("mark", "code"), SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_tricky_snippet_has_pythons_value_or_none(mark, code):
    sources = Sources(HEAD + code)
    found, expected = sources.module().lookup("R"), run(HEAD + code)["R"]
    assert sources.diagnostics() == [], code
    assert repr(found) == repr(expected) if mark else agrees(found, expected), code


START = f"""{HEAD}
import contextlib, functools, heapq, itertools, operator, types
a, b, L, M, D = 1, 2, [3, 1], [2], dict(k=[0])
S, I = types.SimpleNamespace(n=1, items=[4]), iter((1, 2, 3, 4, 5, 6))
class E(KeyError): pass
def f(p=0): return p
def g(): yield 1
"""
RESULTS = ("a", "b", "L", "M", "D", "last")
# In a template, each key is replaced by one of its productions. The first five of each need no further ones.
# The iterators of `itertools` are consumed at once, since CPython can crash if one is re-entered.
GRAMMAR = {
    "<n>": """a; b; 1; U; Z; 0; 2; S.n; len(<l>); <l>[0]; <l>[-1]; sum(<i>); next(I, 0); next(<j>, 0); f()
        ; f(<n>); (<n> + <n>); (<n> // <n>); (<n> < <n>); (<n> and <n>); (<n> or <n>); (<n> if <n> else <n>)
        ; <l>.pop(); (<n> in <i>); any(<n> for p in <i>); max(<i>, default=0); (<l> is <l>); (<l> == <l>)
        ; len(D); (not <l>)""",
    "<l>": """L; M; D['k']; S.items; [1]; [<n>, <n>]; list(<i>); (L, M)[<n> % 2]; (<l> if <n> else <l>)
        ; [<n> for p in <i> if <n>]; D.get(<n>, <l>); D.setdefault(<n>, <l>); operator.getitem([<l>], 0); sorted(<i>)
        ; (<l> or <l>); <l>[:]; (<l> + <l>); (lambda q: q)(<l>); max(<l>, <l>); [*<i>]; next(iter(D.values()))""",
    "<i>": "(1, 2); L[:]; I; range(U + 1); g(); <j>; tuple(<l>); {8, 1}; range(<n> % 3)",
    "<j>": """I; g(); iter(L[:]); iter((1, 0)); reversed(M); (<n> for p in <i>); (p for p in <i> if <n>); map(f, <i>)
        ; filter(f, <i>); iter([*itertools.chain(<i>, <i>)]); iter([*itertools.islice(<i>, 1)])
        ; (p for p, _ in zip(<i>, <i>))""",
    "<v>": "a; b; a; b; S.n",
    "<w>": "L; M; D['k']; S.items; D[1]",
}
SIMPLE = """<v> = <n>; <v> = <n>; <v> += <n>; <w> = <l>; <w> = <l>; <w> += [<n>]; <l>.append(<n>)
    ; <l>.append(<n>); <l>[0] = <n>
    ; <l>.extend(tuple(<i>)); heapq.heapify(<l>); heapq.heappush(<l>, <n>); I = <j>; <n>; f(<n>); print(end='' * <n>)
    ; vars(S).update(n=<n>); globals()['ab'[<n> % 2]] = <n>; setattr(S, 'n', <n>); f = functools.cache(f); a, b = <i>
    ; list(itertools.starmap(f, [(<n>,)])); assert <n>; <l>.sort(key=f)"""
COMPOUND = [
    "if <n>:\n<s>",
    "if <n>:\n<s>\nelse:\n<s>",
    "for <v> in <i>:\n<s>\n<s>",
    "for p in <i>:\n<s>\n if <n>: <jump>\n<s>\nelse:\n<s>",
    "for p in (1, 2):\n try:\n  if <n>: <jump>\n  <v> = <n>\n finally:\n  <v> = <n>\n<s>",
    "while len(L) < 4:\n L = L + [<n>]\n if <n>: break\n <v> = <n>",
    "try:\n<s>\n<s>\nexcept Exception:\n<s>",
    "try:\n<s>\n if <n>: raise E\n<s>\nexcept LookupError:\n<s>\nexcept Exception:\n<s>\nelse:\n<s>\nfinally:\n<s>",
    "with contextlib.suppress(Exception):\n<s>\n<s>",
]
DEFINITIONS = [
    "def f(p=0):\n global a, b, L, M, I, f\n<s>\n if <n>: return <n>\n<s>\n return <n>",
    "def f(p=0):\n a, b = p, 1\n global L, M, I, f\n<s>\n<s>\n return a + b",
    "def g():\n global a, b, L, M, I, f\n yield <n>\n<s>\n for p in <i>:\n  if <n>: yield <n>",
]


def productions(text):
    return [each.strip() for each in text.split(";")]


def expand(rng, template, depth):
    def replace(match):
        if match[0] == "<jump>":
            return rng.choice(("break", "continue"))
        if match[0] == "<s>":
            nested = rng.choice(COMPOUND if depth > 1 and rng.random() < 0.3 else productions(SIMPLE))
            return re.sub("(?m)^", " ", expand(rng, nested, depth - 1))
        choices = productions(GRAMMAR[match[0]])
        return expand(rng, rng.choice(choices if depth > 0 and rng.random() < 0.6 else choices[:5]), depth - 1)

    return re.sub(r"<\w+>", replace, template)


class TooLong(BaseException):
    """The programs catch any `Exception`."""


def run_briefly(text):
    """Like `run`, but raise if the program seems not to end."""
    fuel = iter(range(60))

    def spend():
        if next(fuel, None) is None:
            raise TooLong

    run(re.sub(r"(?m)^( *)(?:def|for|while) .*:$", r"\g<0>\n\1 spend()", text), spend=spend)


def random_program(rng):
    """Return a program that Python runs, and its globals."""
    text = START
    for _ in range(rng.randrange(2, 7)):
        template = rng.choice(rng.choice((productions(SIMPLE), COMPOUND, COMPOUND, DEFINITIONS)))
        longer = f"{text}{expand(rng, template, 2)}\n"
        try:
            run_briefly(f"{longer}list(I), f(), list(g())")
            text = longer
        except (Exception, TooLong):
            continue
    text += "last = S.n, list(S.items), list(I)\n"
    return text, run(text)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "8"))))
def test_random_programs_have_pythons_values_or_none(seed):
    rng, known = random.Random(seed), 0
    for _ in range(25):
        text, expected = random_program(rng)
        module = Sources(text).module()
        assert [each for each in module.diagnostics if each.code != "limit"] == [], text
        for name in RESULTS:
            found = module.lookup(name)
            assert agrees(found, expected[name]), f"{name} is {found}\n{text}"
            known += found is not UNKNOWN
    assert known > 25 * len(RESULTS) / 3

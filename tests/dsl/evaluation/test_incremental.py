import os
import random
import sys

import pytest

from sources import IMPORT, Sources, kernel, procedure

MAIN = (
    f"{IMPORT}from lib import far, other\nN = 1\nSIGNATURES = [(pto.f32,)]\nSIGNATURES.append((pto.f16,))\n"
    + kernel("by_constant", "use(N)")
    + kernel("by_procedure", "outer(x)")
    + kernel("by_import", "far(x)")
    + kernel("by_other_import", "other(x)")
    + kernel("by_table", options="dtypes=SIGNATURES")
    + "def wide(x): return x.shape[1] > WIDTH\n"
    + kernel("by_constraint", options="constraints=[wide]")
    + kernel("alone", '"""N, outer, far."""')
    + procedure("outer", "inner(v)")
    + procedure("inner", "return 1")
    + "WIDTH = 8\n"
)
LIB = IMPORT + "DEEP = 1\n" + procedure("far", "return DEEP") + procedure("other", "return 2")


def rebuilt(edit):
    sources = Sources(MAIN, lib=LIB)
    before = sources.module().declarations
    edit(sources)
    return {each.definition.source.node.name for each in sources.module().declarations if each not in before}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("main", "use(N)", "use(N, 2)", {"by_constant"}),
        ("main", "use(N)", "use(N", {"by_constant"}),
        ("main", "N = 1", "N = 2", {"by_constant"}),
        ("main", "return 1", "return 3", {"inner", "outer", "by_procedure"}),
        ("main", "pto.f16", "pto.i8", {"by_table"}),
        ("main", "WIDTH = 8", "WIDTH = 9", {"by_constraint"}),
        ("main", "WIDTH = 8", "WIDTH = 8\ndef use(): pass", {"by_constant"}),
        ("main", "N = 1\n", "# moved\n\n\nN = 1\nUNUSED = 1\n", set()),
        ("lib", "DEEP = 1", "DEEP = 2", {"by_import"}),
        ("lib", "return 2", "return 3", {"by_other_import"}),
        ("lib", "DEEP = 1", "\n\nDEEP = 1", set()),
    ],
)
def test_an_edit_rebuilds_only_the_edited_definition_and_its_dependants(file, old, new, expected):
    assert rebuilt(lambda sources: sources.replace(old, new, file)) == expected


def test_swapping_kernels_rebuilds_nothing():
    one, two = kernel("by_import", "far(x)"), kernel("by_other_import", "other(x)")
    assert rebuilt(lambda sources: sources.replace(one + two, two + one)) == set()


def test_a_kernel_that_was_offered_suggestions_is_rebuilt_when_a_name_appears():
    def edit(sources, old, new):
        sources.kernels()["alone"].source.namespace.names()
        sources.replace(old, new)

    assert rebuilt(lambda sources: edit(sources, "WIDTH = 8", "WIDTH = 8\nNEW = 1")) == {"alone"}
    assert rebuilt(lambda sources: edit(sources, "N = 1", "N = 2")) == {"by_constant"}


def calls_for_an_edit(copies):
    sources = Sources(IMPORT + "N = 1\n" + "".join(kernel(f"k{n}", f"use(N, {n})") for n in range(copies)))
    calls = []
    for profiler in (None, None, lambda _, event, __: calls.append(event)):
        sources.replace("use(N, 7", "use(N, 7+1")
        sys.setprofile(profiler)
        try:
            assert not sources.module().diagnostics
        finally:
            sys.setprofile(None)
    return len(calls)


def test_the_work_of_an_edit_does_not_grow_with_the_file():
    assert calls_for_an_edit(400) < 1.1 * calls_for_an_edit(40)


def random_statement(rng):
    """Return a random statement. It uses few names, so that statements often depend on each other."""
    a, b = rng.choices("ABC", k=2)
    f, g = rng.choices("fgh", k=2)
    t, u = rng.choices("TU", k=2)
    file, n = rng.choice(["main", "one", "two"]), rng.randrange(4)
    return rng.choice(
        [
            IMPORT,
            f"{a} = {n}\n",
            f"{a} = {b} + 1\n",
            f"{a} = {f}({n})\n",
            f"{a} = len({t})\n",
            f"{a} = {file}.{b}\n",
            f"{a}{a}{a}{n} = {b}{b}{b}\n",
            f"del {a}\n",
            f"{t} = []\n",
            f"{t} = [{n}, {u}]\n",
            f"{t} = {u}\n",
            f"{t}.append({rng.choice([a, f, n, u])})\n",
            f"{t}[-1] += [{n}]\n",
            f"for {a} in range({n}):\n    {t}.append({a})\n",
            f"if {a}:\n    {b} = {n}\nelse:\n    def {f}(v): return {n}\n",
            f"if open:\n    {b} = {n}\n",
            f"def {f}(v):\n    return {rng.choice([a, f'{g}(v)', f'{t}.append(v)', f'len({t})'])}\n",
            f"def {f}(v):\n    global {a}\n    {a} = v\n",
            f"def {f}(v):\n    @pto.vkernel(op=f'op{{v}}')\n    def made(x: pto.Tile): {g}({a})\n    return made\n",
            f"from {file} import {a}, {f}, {t}\n",
            f"from {file} import {f} as {g}\n",
            f"from {file} import *\n",
            f"import {file}\n",
            procedure(f, f"{g}({a})"),
            kernel(f"k{n}", f"{f}({a}, {t}, {file})", f"name=f'k{{{b}}}{{len({u})}}'"),
            rng.choice(["# note\n", "\n", f"{a} = (\n", '"""\n', "    pass\n", "@pto.\n"]),
        ]
    )


def random_edit(rng, statements):
    position, action = rng.randrange(len(statements) + 1), rng.random()
    if action < 0.2 and statements:
        statements.insert(position, statements.pop(rng.randrange(len(statements))))
    else:
        removes, adds = len(statements) > 14 or action < 0.6, action > 0.35
        statements[position : position + removes] = [random_statement(rng)] * adds


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "12"))))
def test_incremental_evaluation_matches_a_fresh_one_after_random_edits(seed):
    rng, sources = random.Random(seed), Sources()
    start = [IMPORT, "A = B = C = 1\n", "T = [[]]\n", "U = []\n"]
    files = {name: start + [random_statement(rng) for _ in range(7)] for name in ("main", "one", "two")}
    descriptions = {}
    for _ in range(30):
        for name in rng.choices(list(files), k=rng.choice((1, 1, 3))):
            random_edit(rng, files[name])
        for name, statements in files.items():
            sources.write(name, "".join(statements))
        fresh = Sources()
        fresh.texts = sources.texts
        name = rng.choice(list(files))
        assert sources.snapshot(name) == fresh.snapshot(name), sources.texts
        # Caches are keyed by identity, so the same declaration object must always have the same contents.
        for declaration in sources.module(name).declarations:
            description = sources.describe(declaration.definition)
            assert descriptions.setdefault(declaration, description) == description, sources.texts

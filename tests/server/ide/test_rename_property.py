"""A rename is rejected, or leaves a program that prints the same. The programs are random, and Python runs them."""

import contextlib
import importlib
import io
import random
import re
import runpy
import sys
from collections import Counter

import pytest

from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Position, RequestError, run_to_end
from vpto_lsp.ide.state import Ide

# Few names, so that they collide.
NAMES = ["A", "B", "C", "_D"]
NEW_NAMES = ["fresh", "fresh", "fresh", "_hidden", "len", "value", *NAMES]
# How to import `{n}` of the module `{m}`, and the expression that then reads it. `{o}` is another name.
IMPORTS = [
    ("from {m} import {n}", "{n}"),
    ("from {m} import (\n    {n} as {o},  # (why)\n)", "{o}"),
    ("from {m} \\\n    import {n} as {n}", "{n}"),
    ("from {m} import *", "{n}"),
    ("import {m}", "{m}.{n}"),
    ("import {m} as module", "module.{n}"),
    ("import {m}; other = {m}", "other.{n}"),
    ("try:\n    from {m} import {n}\nexcept ImportError:\n    {n} = 0", "{n}"),
    ("def late():\n    from {m} import {n}\n    return {n}", "late()"),
    ("if len(__name__):\n    from {m} import {n}", "{n}"),
    ("from {m} import {n}\n{n} += 1", "{n}"),
]
DYNAMIC_IMPORTS = [
    ("import {m}", 'getattr({m}, "{n}")'),
    ("import {m}", "[each.{n} for each in [{m}]][0]"),
    ("import importlib", 'importlib.import_module("{m}").{n}'),
    ("from {m} import {n}", 'globals()["{n}"]'),
]
# Statements that bind `{o}` to a value that depends on the expression `{e}`.
USES = [
    "{o} = {e} * 3",
    "{o}: int = int(f'{{{e}}}') + 1",
    "{o} = sum({n} + {e} for {n} in range(3))",
    "{o} = [(last := {e} + step) for step in range(2)][0] + last",
    "def helper(value, {n}=2):\n    return value * {n}\n{o} = helper({n}=5, value={e})",
    "def helper(*, {n}):\n    return {n} + 1\nalias = helper\n{o} = alias({n}={e})",
    "def helper({n}):\n    return {n} + 1\n{o} = [helper][0]({n}={e})",
    "def helper({n}):\n    return {n} + 1\n{o} = helper(**dict({n}={e}))",
    "def assign():\n    global {o}\n    {o} = {e} + len('ab')\nassign()",
    "def f():\n  {n} = 7\n  def g():\n    nonlocal {n}\n    {n} += 1\n  g()\n  return {n}\n{o} = f() + {e}",
    "class Config:\n    {n} = {e}\n{o} = Config.{n}",
    "match {e}:\n    case {o}:\n        pass",
    "{o} = (lambda {n}: {n} + 1)({n}={e})",
]
MODULES = ["base", "pkg.sizes", "pkg", "middle"]
KERNEL = """
@pto.vkernel(op="k")
def kernel(x: pto.Tile):
    a = {}
"""
HOST = """\
import os, sys
sys.path.insert(0, os.path.join(os.path.dirname(__file__), ".."))
if __name__ == "__main__":
"""


def fragment(rng, module, name):
    """Return code that reads a name of a module, and the name that it binds to the result."""
    statement, expression = rng.choice(DYNAMIC_IMPORTS if rng.random() < 0.05 else IMPORTS)
    names = {"m": module, "n": name, "o": rng.choice(NAMES)}
    bound = rng.choice(NAMES)
    use = rng.choice(USES).format(e=expression.format(**names), n=rng.choice(NAMES), o=bound)
    return f"{statement.format(**names)}\n{use}\nprint({bound})\n", bound


def project(rng):
    files, defined = {}, {}
    for module in MODULES:
        names = rng.sample(NAMES, 2)
        text = "".join(f"{name} = {rng.randrange(1000)}\n" for name in names)
        for source in rng.sample(list(defined), min(len(defined), 2)):
            code, bound = fragment(rng, source, rng.choice(defined[source]))
            text += code.replace("from pkg.", "from .") if module == "pkg" else code
            names.append(bound)
        if rng.random() < 0.3:
            text += f"__all__ = {sorted(set(names))}\n"
        files["pkg/__init__.py" if module == "pkg" else module.replace(".", "/") + ".py"] = text
        defined[module] = names
    # The server answers only for names that a kernel depends on.
    reads = ", ".join(f"{module}.{name}" for module in MODULES for name in defined[module])
    files["kernels.py"] = (
        f"import tilelang_dsl as pto\nimport {', '.join(MODULES)}\n{KERNEL.format(reads)}print({reads})\n"
    )
    body = "".join(fragment(rng, module, rng.choice(defined[module]))[0] for module in MODULES)
    files["tools/host.py"] = HOST + "".join(f"    {line}\n" for line in ["import kernels", *body.splitlines()])
    return files


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def output_of(folder):
    path, printed = sys.path.copy(), io.StringIO()
    # Other tests import modules of these names.
    others = {name: sys.modules.pop(name) for name in (*MODULES, "kernels") if name in sys.modules}
    importlib.invalidate_caches()
    try:
        with contextlib.redirect_stdout(printed):
            runpy.run_path(str(folder / "tools/host.py"), run_name="__main__")
    finally:
        sys.path[:] = path
        for module in (*MODULES, "kernels"):
            sys.modules.pop(module, None)
        sys.modules.update(others)
    return printed.getvalue()


def renamed(files, folder, edits):
    lines = {str(folder / name): text.split("\n") for name, text in files.items()}
    for (path, ((line, start), (_, end))), new in sorted(edits, reverse=True):
        lines[path][line] = lines[path][line][:start] + new + lines[path][line][end:]
    return {name: "\n".join(lines[str(folder / name)]) for name in files}


def check_renames(seed, folder, count):
    """Return how many renames had each outcome."""
    rng, outcomes, expected = random.Random(seed), Counter(), None
    while expected is None:
        write(folder, files := project(rng))
        with contextlib.suppress(NameError, AttributeError):
            expected = output_of(folder)
    ide = Ide()
    ide.configure((str(folder),), {}, {})
    places = [
        Cursor(str(folder / name), Position(number, match.start()))
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"))
        for match in re.finditer(rf"\b({'|'.join(NAMES)}|helper|value|module|late)\b", line)
    ]
    for cursor in rng.sample(places, count):
        new = rng.choice(NEW_NAMES)
        ide.open(cursor.path, files[cursor.path.removeprefix(f"{folder}/")].split("\n"))
        try:
            edits = run_to_end(queries.rename(ide, cursor, new))
        except RequestError:
            edits = None
        ide.close(cursor.path)
        outcomes["rejected" if edits is None else min(len({edit.location.path for edit in edits}), 2)] += 1
        if edits:
            write(copy := folder.with_name(f"{folder.name}-renamed"), renamed(files, folder, edits))
            try:
                assert output_of(copy) == expected
            except Exception as error:
                error.add_note(f"seed {seed}: renaming {cursor} to `{new}` gave {copy}")
                raise
    return outcomes


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """A file may be rewritten within the resolution of its timestamp."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def test_a_rename_preserves_behaviour(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # A file is rewritten within the same second.
    outcomes = sum((check_renames(seed, tmp_path / str(seed), 20) for seed in range(10)), Counter())
    # Renames of one file and of several must be common, or rejecting everything would pass.
    assert min(outcomes[1], outcomes[2], outcomes["rejected"]) > 10, outcomes

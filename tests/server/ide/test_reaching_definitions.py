"""Go to Definition includes every assignment that Python really reads, in random functions."""

import ast
import contextlib
import itertools
import random
from collections import defaultdict

from vpto_lsp.ide.support.reaching_definitions import StaticFlow, reaching_definitions

# `a = 0` stands for assigning its own line number, and `read(a)` records that number.
SIMPLE = ["a = 0", "a = 0", "read(a)", "read(a)", "may_raise()", "if flip(): return", "flip() and (a := 0)"]
COMPOUND = [
    ["if flip():"],
    ["if flip():", "elif flip():", "else:"],
    ["try:", "except ValueError:"],
    ["try:", "except ValueError:", "else:", "finally:"],
    ["while flip():"],
    ["for _ in range(flip() + flip()):", "else:"],
]


def block(rng, depth, in_loop):
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.5:
            for header in rng.choice(COMPOUND):
                yield header
                yield from (f"  {line}" for line in block(rng, depth - 1, in_loop or header.startswith(("for", "wh"))))
        else:
            yield rng.choice([*SIMPLE, *["if flip(): break", "if flip(): continue"] * in_loop])


def observed_reads(rng, lines):
    """Return the lines of the assignments that each read saw, over many runs."""
    seen = defaultdict(set)

    def may_raise():
        if rng.random() < 0.5:
            raise ValueError

    code = (line.replace("= 0", f"= {at}").replace("read(", f"read({at}, ") for at, line in enumerate(lines, 1))
    scope = {"read": lambda at, value: seen[at].add(value), "flip": lambda: rng.random() < 0.5, "may_raise": may_raise}
    exec("\n".join(code), scope)
    for _ in range(150):
        with contextlib.suppress(ValueError):
            scope["f"]()
    return seen


def test_every_assignment_that_is_read_is_found():
    found = possible = 0
    for rng in map(random.Random, range(60)):
        lines = ["def f():", *(f"  {line}" for line in itertools.chain(["a = 0"], block(rng, 3, False), ["read(a)"]))]
        (function,) = ast.parse("\n".join(lines)).body
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == "a"]
        definitions = [node for node in names if isinstance(node.ctx, ast.Store)]
        for line, values in observed_reads(rng, lines).items():
            use = next(node for node in names if node.lineno == line)
            reaching = {node.lineno for node in reaching_definitions(function.body, definitions, use, StaticFlow())}
            assert values <= reaching, "\n".join([f"line {line}", *lines])
            found, possible = found + len(reaching), possible + len(definitions)
    # Listing every assignment would pass the check above.
    assert found < possible / 3

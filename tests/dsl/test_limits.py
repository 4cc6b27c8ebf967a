"""Exceeding a limit gives a message that names it. The whole checker runs, with capped memory and processor time."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest

from sources import IMPORT, kernel, procedure
from vpto_frontend import limits as limits

MEMORY, SECONDS = 2**30, 60


def in_kernel(body):
    return kernel("k", indent(body, "    ").lstrip(), "dtypes=[(pto.f32,)], advanced=True")


def nested(header, depth):
    return "".join(f"{' ' * level}{header.format(level)}\n" for level in range(depth)) + " " * depth + "pass"


def doubling(start, step):
    return f"x = {start}\nfor _ in range(60):\n    x = {step}\n"


BARRIER = "pto.pipe_barrier(pto.Pipe.ALL)"
CASES = {
    "huge_file": (limits.FILE_SIZE, "#" * limits.FILE_SIZE.maximum),
    "huger_file": (limits.FILE_SIZE, "#" * 5 * limits.FILE_SIZE.maximum),
    "many_statements": (limits.STATEMENTS, "0\n" * (limits.STATEMENTS.maximum + 1)),
    "broken_statements": (limits.SYNTAX_ERRORS, "x = (\n" * 5000),
    "broken_lines": (limits.SYNTAX_ERRORS, in_kernel("x = (\n" * 5000)),
    "long_sum": (limits.EXPRESSION_DEPTH, in_kernel("n = " + "1 + " * 200 + "1")),
    "longer_sum": (limits.EXPRESSION_DEPTH, "n = " + "1 + " * 50_000 + "1"),
    "brackets": (limits.EXPRESSION_DEPTH, in_kernel("n = " + "(" * 5000 + "1" + ")" * 5000)),
    "signs": (limits.EXPRESSION_DEPTH, in_kernel("n = " + "-" * 50_000 + "1")),
    "dots": (limits.EXPRESSION_DEPTH, in_kernel("n = x" + ".shape" * 1000)),
    "indents": (limits.STATEMENT_DEPTH, in_kernel(nested("if True:", 600))),
    "branches": (limits.ELIF_CHAIN, in_kernel("if 0: pass\n" + "elif 0: pass\n" * 600)),
    "many_branches": (limits.ELIF_CHAIN, in_kernel("if 0: pass\n" + "elif 0: pass\n" * 5000)),
    "loops": (limits.REGION_DEPTH, in_kernel(nested("for i{} in range(0, 2, 1):", 90))),
    "endless": (limits.EVALUATION_STEPS, "while True: pass"),
    "long_loop": (limits.EVALUATION_STEPS, "x = [0 for _ in range(10**12)]"),
    "product": (limits.EVALUATION_STEPS, "import itertools\nx = list(itertools.product(range(99), repeat=99))"),
    "endless_constraint": (
        limits.CONSTRAINT_STEPS,
        "def never(x):\n    while x.shape[0]: pass\n" + kernel("k", options="constraints=[never]"),
    ),
    "many_endless": (limits.FILE_STEPS, "while True: pass\n" * 500),
    "many_kernels": (limits.DEFINITIONS, "while True:\n" + indent(procedure("p"), "    ")),
    "recursion": (limits.CALL_DEPTH, "def f(): return f()\nf()"),
    "tower": (limits.INTEGER_SIZE, "x = 9 ** 9 ** 9 ** 9"),
    "tower_in_kernel": ("does not fit in 64 bits", in_kernel("n = 9 ** 9 ** 9 ** 9")),
    "shift": (limits.INTEGER_SIZE, "x = 1 << 10**12"),
    "squares": (limits.INTEGER_SIZE, doubling("3", "x * x")),
    "list": (limits.VALUE_SIZE, "x = [0] * 10 ** 11"),
    "range": (limits.VALUE_SIZE, "x = list(range(10**11))"),
    "search": (limits.VALUE_SIZE, "x = 0.5 in range(10**11)"),
    "text": (limits.VALUE_SIZE, doubling("'ab'", "x + x")),
    "replace": (limits.VALUE_SIZE, doubling("'aa'", "x.replace('a', x)")),
    "width": (limits.VALUE_SIZE, "x = f'{1:{10**11}}'"),
    "percent": (limits.VALUE_SIZE, "x = '%99999999999d' % 1"),
    "shared_parts": (limits.VALUE_SIZE, doubling("()", "x, x") + "y = {x}"),
    "shared_constraints": (limits.VALUE_DEPTH, doubling("pto.static_shape", "pto.AllOf(x, x)")),
    "circle": (limits.VALUE_DEPTH, "x = []\nx.append(x)\ny = x == [x]"),
    "imports": (limits.IMPORT_DEPTH, "from chain0 import N"),
    "inlining": (
        limits.INLINE_DEPTH,
        "".join(procedure(f"p{n}", f"p{n + 1}(v)") for n in range(99)) + procedure("p99") + in_kernel("p0(x)"),
    ),
    "unrolling": (limits.UNROLLING, in_kernel("for i in pto.static_range(-2 ** 62, 2 ** 62): pass")),
    "nested_unrolling": (limits.ANALYSIS_STEPS, in_kernel(nested("for i{} in pto.static_range(1000):", 4))),
    "fan_out": (
        limits.ANALYSIS_STEPS,
        "".join(procedure(f"p{n}", f"p{n + 1}(v + 1); p{n + 1}(v * 2)") for n in range(25))
        + procedure("p25", BARRIER)
        + in_kernel("p0(1)"),
    ),
    "fan_out_alike": (
        limits.ANALYSIS_STEPS,
        "".join(procedure(f"p{n}", f"p{n + 1}(v); p{n + 1}(v)") for n in range(25))
        + procedure("p25", BARRIER)
        + in_kernel("p0(1)"),
    ),
    "signatures": (
        limits.INSTANCES,
        IMPORT + "@pto.vkernel(ops=[f'op{n}' for n in range(5000)])\ndef k(x: pto.Tile): pass",
    ),
}
CHECK = """
import json, sys
from vpto_lsp.workspace.state import Workspace
for path in sys.argv[1:]:
    workspace = Workspace()
    messages = [each.message for each in workspace.diagnostics(path, imported=True)]
    if "imports" in path:
        messages += [each.message for module in workspace.project.loaded.values() for each in module.diagnostics]
    print(json.dumps([path, messages]), flush=True)
"""


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for number in range(60):
        (folder / f"chain{number}.py").write_text(f"from chain{number + 1} import N")
    for name, (_, text) in CASES.items():
        (folder / f"{name}.py").write_text(f"{IMPORT}{text}\n")
    command = [sys.executable, "-c", CHECK, *(str(folder / f"{name}.py") for name in CASES)]
    run = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)
    found = {Path(path).stem: messages for path, messages in map(json.loads, run.stdout.splitlines())}
    assert run.returncode == 0, f"{list(CASES)[len(found)]}: {run.stderr}"
    return found


@pytest.mark.parametrize("name", CASES)
def test_the_message_names_the_limit(messages, name):
    limit = CASES[name][0]
    assert any(getattr(limit, "message", limit) in message for message in messages[name]), messages[name][:3]


def test_the_page_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text().lower()
    assert [each for each in limits.LIMITS if f"| {each.name} | {each.maximum:,} " not in page] == []

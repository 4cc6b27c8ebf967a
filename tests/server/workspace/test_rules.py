"""The rule registry against what is really emitted."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from tilelang_dsl import TileLangFrontendError
from vpto_frontend.rules import RULES, example_file
from vpto_lowering.simulator import Options, compare, run_kernel
from vpto_lsp.workspace.ir_files import ir_diagnostics
from vpto_lsp.workspace.state import Workspace

ROOT = Path(__file__).parents[3]
# tests/server/cli/test_ptodsl_rules.py checks the examples that need the real ptodsl.
EXAMPLES = [rule for rule in RULES.values() if rule.wrong and rule.source != "ptodsl"]
# The calls that take a code, before any other string.
REPORTERS = re.compile("diagnostic|error|report|fault|refuse|on_line", re.IGNORECASE)
CODE = re.compile(r"[a-z]+(?:-[a-z]+)+")


def codes_in_python():
    for package in ("dsl", "lowering", "server"):
        for path in (ROOT / package).rglob("*.py"):
            text = path.read_text(encoding="utf-8")
            for node in ast.walk(ast.parse(text)) if re.search(f'"{CODE.pattern}"', text) else ():
                if isinstance(node, ast.Call) and REPORTERS.search(ast.unparse(node.func).rpartition(".")[2]):
                    yield from (each.value for each in node.args if CODE.fullmatch(str(getattr(each, "value", ""))))


def codes_in_native():
    for path in (ROOT / "native" / "lib").rglob("*.cpp"):
        yield from re.findall(rf'(?:report|warn\w*)\([^;"]*"({CODE.pattern})"', path.read_text(encoding="utf-8"))


def by_check(example, path):
    path.write_text(example_file(example), encoding="utf-8")
    return Workspace().diagnostics(str(path))


def by_library(example, path):
    path.write_text(example_file(example), encoding="utf-8")
    try:
        runpy.run_path(str(path))
    except TileLangFrontendError as error:
        return error.diagnostics
    return []


def by_parser(example, path):
    return ir_diagnostics(str(path), example.splitlines())


def by_simulator(example, path, **options):
    path.write_text(example_file(example), encoding="utf-8")
    [kernel] = Workspace().kernels(str(path))
    options = Options(blocks=2, check_finite=True, step_limit=1000, trials=0, **options)
    return run_kernel(kernel.active_compilation().semantic, {"n": 0}, options)


def by_run(example, path):
    return by_simulator(example, path).diagnostics


def by_coverage(example, path):
    run = by_simulator(example, path)
    return [*run.diagnostics, *run.coverage.diagnostics]


def by_comparison(example, path):
    run = by_simulator(example, path, replayable=True)
    return [*run.diagnostics, *compare(run, {"y": np.ones_like(run["y"])}).diagnostics]


FINDERS_BY_CODE = {"never-ran": by_coverage, "unwritten-output": by_coverage, "wrong-output": by_comparison}
FINDERS = {"run": by_run, "check": by_check, "library": by_library, "ir": by_parser}


@pytest.mark.parametrize("rule", EXAMPLES, ids=lambda rule: rule.code)
def test_the_wrong_example_breaks_its_rule_alone_and_the_right_one_none(rule, tmp_path):
    find = FINDERS_BY_CODE.get(rule.code) or FINDERS[rule.source]
    wrong = find(rule.wrong, tmp_path / "wrong.py")
    assert {(each.code, each.severity) for each in wrong} == {(rule.code, rule.severity)}
    assert find(rule.right, tmp_path / "right.py") == []


def test_every_rule_has_examples_unless_no_short_kernel_can_cause_it():
    bare = {code for code, rule in RULES.items() if not rule.wrong and rule.source != "ptodsl"}
    assert bare == {"cannot-lower", "internal-error", "target-message"}


def test_every_code_has_a_rule():
    emitted = {*codes_in_python(), *codes_in_native()}
    assert {"unknown-target", "outside-tile"} <= emitted <= set(RULES)

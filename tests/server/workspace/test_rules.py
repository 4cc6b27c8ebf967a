"""The rule registry against what is really emitted."""

import ast
import re
import runpy
from pathlib import Path

import pytest

from tilelang_dsl import TileLangFrontendError
from tilelang_dsl._diagnostics.rules import RULES, example_file
from vpto_lsp.ide.ir_files import ir_problems
from vpto_lsp.workspace.state import Workspace

ROOT = Path(__file__).parents[3]
EXAMPLES = [rule for rule in RULES.values() if rule.wrong]
# The calls that take a code, before any other string.
REPORTERS = {"Diagnostic", "Refusal", "Problem", "report", "error", "refuse", "misspelt", "on_line"}
CODE = re.compile(r"[a-z]+(-[a-z]+)+")


def codes_in_python():
    for package in ("dsl", "lowering", "server"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2].lstrip("_") in REPORTERS:
                    yield from (each.value for each in node.args if CODE.fullmatch(str(getattr(each, "value", ""))))


def by_check(example, path):
    path.write_text(example_file(example), encoding="utf-8")
    return Workspace().problems(str(path))


def by_library(example, path):
    path.write_text(example_file(example), encoding="utf-8")
    try:
        runpy.run_path(str(path))
    except TileLangFrontendError as error:
        return error.diagnostics
    return []


def by_parser(example, path):
    return ir_problems(str(path), example.splitlines())


FINDERS = {"check": by_check, "library": by_library, "ir": by_parser}


@pytest.mark.parametrize("rule", EXAMPLES, ids=lambda rule: rule.code)
def test_the_wrong_example_breaks_its_rule_alone_and_the_right_one_none(rule, tmp_path):
    wrong = FINDERS[rule.source](rule.wrong, tmp_path / "wrong.py")
    assert {(each.code, each.severity) for each in wrong} == {(rule.code, rule.severity)}
    assert FINDERS[rule.source](rule.right, tmp_path / "right.py") == []


def test_every_code_has_a_rule():
    assert set(codes_in_python()) - set(RULES) == set()

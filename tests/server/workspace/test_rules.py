"""The rule registry against what is really emitted."""

import ast
import re
from pathlib import Path

import pytest

from markers import problems_in
from tilelang_dsl._diagnostics.rules import RULES, example_file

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


@pytest.mark.parametrize("rule", EXAMPLES, ids=lambda rule: rule.code)
def test_the_wrong_example_breaks_its_rule_alone_and_the_right_one_none(rule):
    assert {(each.code, each.severity) for each in problems_in(example_file(rule.wrong))} == {
        (rule.code, rule.severity)
    }
    assert problems_in(example_file(rule.right)) == []


def test_every_code_has_a_rule():
    assert set(codes_in_python()) - set(RULES) == set()

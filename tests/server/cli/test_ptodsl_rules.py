"""The examples of the rules for PTODSL, with the real ptodsl and ptoas."""

import json

from fake_ptoas import REAL_PTOAS_060
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas
from vpto_frontend.rules import RULES

EXAMPLES = [rule for rule in RULES.values() if rule.source == "ptodsl" and rule.wrong]


@needs_ptodsl_and_ptoas
def test_the_wrong_example_breaks_its_rule_alone_and_the_right_one_none(vpto, write):
    for rule in EXAMPLES:
        write(f"wrong/{rule.code}.py", f"from ptodsl import pto\n\n{rule.wrong}")
        write(f"right/{rule.code}.py", f"from ptodsl import pto\n\n{rule.right}")
    result = vpto("check", ".", "--execute", "--python", PTODSL_PYTHON, "--ptoas", REAL_PTOAS_060, "--format", "json")
    found = {(*each["path"].split("/")[-2:], each["code"], each["severity"]) for each in json.loads(result.out)}
    assert found == {("wrong", f"{rule.code}.py", rule.code, rule.severity) for rule in EXAMPLES}

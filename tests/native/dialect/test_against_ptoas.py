"""Text moves both ways between our dialect and ptoas's, and the two reject the same ops."""

import re

import pytest

from fake_ptoas import needs_ptoas
from op_cases import ACCEPTED, REJECTED
from real_ptoas import parse_errors, reprinted
from vpto_native import pipeline

pytestmark = needs_ptoas


def function_text(case, number, generic):
    """The case's function, without the module around it."""
    text = pipeline.render(case.build(), generic).text
    return "\n".join(text.replace("@case", f"@case{number}").replace('"case"', f'"case{number}"').splitlines()[1:-1])


def normalized(functions):
    """The generic form, without the kind of kernel, which ptoas adds."""
    generic = pipeline.render(pipeline.parse("\n".join(functions)), generic=True).text
    return re.sub(r" \{pto.kernel_kind = [^}]*\}", "", generic).splitlines()


def level_for(case):
    """At level 3 every tile must have an address, and below it none may."""
    return "level3" if case.op == "alloc_tile" and case.operands[0] != "_" else "level2"


@pytest.mark.parametrize("level", ["level2", "level3"])
@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_every_op_comes_back_unchanged(generic, level, tmp_path):
    ours = [function_text(case, at, generic) for at, case in enumerate(c for c in ACCEPTED if level_for(c) == level)]
    theirs = reprinted("\n".join(ours), tmp_path, level)
    assert normalized(theirs[f"case{at}"] for at in range(len(ours))) == normalized(ours)


@pytest.mark.parametrize("case", [case for case in REJECTED if not case.rejected_late], ids=str)
def test_ptoas_rejects_what_we_reject(case, tmp_path):
    assert f"'pto.{case.op}' op" in parse_errors(pipeline.render(case.build(), generic=True).text, tmp_path)


def test_a_truncation_in_generic_form(tmp_path):
    module = pipeline.parse("func.func @k(%x: i64) { %y = arith.trunci %x : i64 to i32 return }")
    assert parse_errors(pipeline.render(module, generic=True).text, tmp_path) is None

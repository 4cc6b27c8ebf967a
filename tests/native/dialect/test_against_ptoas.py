"""Text moves both ways between our dialect and ptoas's, and the two reject the same ops."""

import re

import pytest

from fake_ptoas import needs_ptoas, needs_ptoas_060
from op_cases import ACCEPTED, REJECTED
from real_ptoas import parse_errors, reprinted
from vpto_native import pipeline

NEEDS = {"0.49": needs_ptoas, "0.60": needs_ptoas_060}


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


@pytest.mark.parametrize(
    ("version", "level"),
    [pytest.param(v, level, marks=NEEDS[v]) for v, level in sorted({(c.version, level_for(c)) for c in ACCEPTED})],
)
@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_every_op_comes_back_unchanged(generic, version, level, tmp_path):
    cases = [case for case in ACCEPTED if (case.version, level_for(case)) == (version, level)]
    ours = [function_text(case, at, generic) for at, case in enumerate(cases)]
    theirs = reprinted("\n".join(ours), tmp_path, level, version)
    assert normalized(theirs[f"case{at}"] for at in range(len(ours))) == normalized(ours)


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=NEEDS[case.version]) for case in REJECTED if not case.rejected_late], ids=str
)
def test_ptoas_rejects_what_we_reject(case, tmp_path):
    text = pipeline.render(case.build(), generic=True).text
    assert f"'pto.{case.op}' op" in parse_errors(text, tmp_path, case.version)


@needs_ptoas
def test_a_truncation_in_generic_form(tmp_path):
    module = pipeline.parse("func.func @k(%x: i64) { %y = arith.trunci %x : i64 to i32 return }")
    assert parse_errors(pipeline.render(module, generic=True).text, tmp_path) is None

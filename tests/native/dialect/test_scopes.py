"""The rules that span ops: scopes and align chains. A line that ends in `// code: words` must get that error."""

import re

import pytest

from fake_ptoas import needs_ptoas
from real_ptoas import parse_errors
from vpto_native import pipeline

SHORTHANDS = {
    r"= loads": "= pto.vldas %p : !p -> !a",
    r"= stores": "= pto.init_align : !a",
    r"(%\w+) = load (%\w+)": r"\1_vector, \1 = pto.vldus %p, \2 : !p, !a -> !v, !a",
    r"= store (%\w+)": r"= pto.vstus \1, %n, %v, %p : !a, i32, !v, !p -> !a",
    r"= hole": "= builtin.unrealized_conversion_cast to !a",
    r"flush (%\w+)": r"pto.vstar \1, %p : !a, !p",
    r"carry (%\w+ = %\w+)": r"scf.for %j = %i to %i step %i iter_args(\1) -> !a",
    r"repeat \{": "scf.for %k = %i to %i step %i {",
    r"give (%\w+)": r"scf.yield \1 : !a",
}
HEAD = """!p = !pto.ptr<f32, ub> !v = !pto.vreg<64xf32> !a = !pto.align
func.func @k(%p: !p, %v: !v, %given: !a, %i: index, %n: i32, %c: i1) {"""

VALID = {
    "scopes": """
        pto.section.cube {}
        pto.section.vector {
          %words = pto.castptr %p : !p -> !pto.ptr<ui32, ub>
          %one = arith.constant 1 : i32
          pto.vecscope {
            pto.sprclr "AR"
            pto.sprsti "AR", %words[%one] : !pto.ptr<ui32, ub>, i32
            pto.sprsts "AR", %words[%one] : !pto.ptr<ui32, ub>, i32
          }
          pto.strict_vecscope(%p, %i) { ^bb0(%q: !p, %o: index): } : (!p, index) -> ()
        }""",
    "a loop carries the state": """
        %a = stores
        %b = carry %x = %a {
          %y = store %x
          give %y
        }
        flush %b""",
    "each branch advances the state": """
        %a = stores
        %b = scf.if %c -> !a {
          %x = store %a
          give %x
        } else {
          %y = store %a
          give %y
        }
        flush %b""",
    "a stream for each iteration": """
        repeat {
          %a = loads
          %b = load %a
          %d = load %b
        }""",
}
INVALID = {
    "a sort in a scope": """
        pto.vecscope {  // note
          pto.vbitsort %p, %p, %p, %i : !p, !p, !p, index  // nested-scope: cannot lie inside a vector scope
        }""",
    "a capture of another type": """
        pto.strict_vecscope(%p) { ^bb0(%q: index): } : (!p) -> ()  // invalid-ir: one argument for each operand""",
    "a state used twice": """
        %a = loads
        %b = load %a  // note
        %d = load %a  // align-chain: already consumed
        %e = load %d""",
    "a state that is not carried": """
        %a = loads  // note
        repeat {
          %b = load %a  // align-chain: every iteration
        }""",
    "a carried state that is not advanced": """
        %a = stores
        %b = carry %x = %a {  // align-chain: already consumed
          %y = store %x  // note
          give %x
        }""",
    "a state of the other kind": """
        %a = loads  // note
        %b = store %a  // align-chain: that `pto.init_align` started
        flush %b""",
    "a state from outside": """
        %b = load %given  // align-chain: that `pto.vldas` started""",
    "a branch that passes the state on": """
        %a = stores
        %b = scf.if %c -> !a {  // align-chain: each branch makes an access
          %x = store %a
          give %x
        } else {
          give %a
        }
        flush %b""",
    "a stream in a branch of a loop": """
        repeat {
          scf.if %c {
            %a = loads
            %b = load %a  // align-chain: from the loop's own body
          }
        }""",
    "a state that is selected": """
        %a = loads
        %b = load %a
        %d = arith.select %c, %b, %given : !a  // align-chain: cannot be passed to `arith.select`""",
}
# The front end leaves a hole for broken code, and has reported it.
BROKEN = {
    "a hole starts the stream": """
        %a = hole
        repeat { %b = store %a }
        flush %a""",
    "a hole in one branch": """
        %a = stores
        %b = scf.if %c -> !a {
          %x = store %a
          give %x
        } else {
          %y = hole
          give %y
        }
        flush %b""",
}
# ptoas finds this one in a pass after its verifier.
NESTED = """
    pto.vecscope {  // note
      repeat {
        pto.vecscope {}  // nested-scope: cannot lie inside another
      }
    }"""


def expand(body):
    for pattern, replacement in SHORTHANDS.items():
        body = re.sub(pattern, replacement, body)
    return f"{HEAD}{body}\nreturn\n}}"


@pytest.mark.parametrize("body", (VALID | BROKEN).values(), ids=VALID | BROKEN)
def test_valid_code_and_holes_are_accepted(body):
    text = pipeline.render(pipeline.parse(expand(body))).text
    assert pipeline.render(pipeline.parse(text)).text == text


@pytest.mark.parametrize("body", [*INVALID.values(), NESTED], ids=[*INVALID, "nested scopes"])
def test_one_mistake_gives_one_error(body):
    text = expand(body)
    with pytest.raises(pipeline.ParseError) as caught:
        pipeline.parse(text)
    [error] = caught.value.diagnostics
    lines = ["", *text.splitlines()]
    code, words = lines[error.range.line].split("// ")[1].split(": ")
    assert error.code == code
    assert words in error.message
    assert [note.range.line for note in error.notes] == [at for at, line in enumerate(lines) if "// note" in line]


@needs_ptoas
@pytest.mark.parametrize("name", [*VALID, *INVALID])
def test_ptoas_agrees(name, tmp_path):
    assert bool(parse_errors(expand((VALID | INVALID)[name]), tmp_path)) == (name in INVALID)

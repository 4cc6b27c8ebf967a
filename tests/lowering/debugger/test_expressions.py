"""Watches, conditions, log points and completions, on a stopped kernel."""

import operator
import random

import numpy as np
import pytest

from inspected import Inspected
from vpto_lowering.debugger.execution import Motion
from vpto_lowering.debugger.variables import ExpressionError

BEFORE = """
    import os
    LANES, TABLE, HOME = 64, [1, 2], os.environ["HOME"]

    def twice(number):
        TABLE.append(number)
        return 2 * number

    def forever():
        while True:
            pass
"""
BODY = """
    tile = pto.Tile([4, LANES], pto.f32, UB)
    pto.mte_gm_ub(x, tile.as_ptr(), 0, 2 * 256 + 160, nburst=(1, 0, 0))
    pto.pipe_barrier(pto.PIPE.ALL)
    for row in range(3):
        slot = row % 2
        live, _ = pto.make_mask(pto.f32, 36)
        v = pto.vlds(tile[row, 0:])
        later = pto.vadd(v, v, live)  # here
        pto.vsts(later, tile[3, 0:], live)
"""
X = np.arange(3 * 64, dtype=np.float32).reshape(3, 64)
X[0, :2] = 0.1, np.nan
INTEGERS = np.array([-128, -7, -1, 1, 2, 5, 100, 127], np.int8)
WIDE = np.array([2**64 - 1, 2**63], np.uint64)


def start():
    parameters = "x: pto.ptr(pto.f32, GM), k: pto.ptr(pto.i8, GM), wide: pto.ptr(pto.ui64, GM)"
    return Inspected(BODY, parameters, {"x": X, "k": INTEGERS, "wide": WIDE}, before=BEFORE)


@pytest.fixture(scope="module")
def stopped():
    return start().go(condition="row == 2 and not slot")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("v[5]", "133"),
        ("v[-30]", "162"),
        ("tile[2, 0:8]", "[128, 129, 130, 131, 132, 133, 134, 135]"),
        ("tile[:, 3]", "[3, 67, 131, 134]"),
        ("tile[row][slot + 1]", "129"),
        ("tile[1:3, :2]", "2x2 [[64, 65], [128, 129]]"),
        ("v[5:5]", "[]"),
        (" row * LANES ", "128"),
        ("x[3]", "3"),
        ("live[35], live[36]", "(True, False)"),
        ("tile.shape, tile.element_type, len(v), len(tile)", "((4, 64), f32, 64, 4)"),
        ("max(v[live]), min(v[:40]), sum(v[:2]), sum(live)", "(163, 128, 257.0, 36)"),
        ("max(v[0], v[1], 3)", "129.0"),
        ("max(tile[0])", "nan"),
        ("any(v > 130), all(v > 130)", "(True, False)"),
        ("any((v != v) & live), all((v > 0) | ~live)", "(False, True)"),
        ("(v > 130) & (v < 134)", "3 of 64 true: 3..5 (undefined: 40..63)"),
        ("v[:40] % 2 == 1", "20 of 40 true: 1, 3, ..., 39"),
        ("tile[:2] != tile[:2]", "1 of 128 true, first at [0, 1]"),
        ("abs(x[0] - x[2]) > 1e-3", "True"),
        ("abs(1 - v[38:41])", "[165, 166, ?] (undefined: 2)"),
        ("math.isnan(x[1]), x[1] != x[1], any(math.isnan(x))", "(True, True, True)"),
        ("x[0] == 0.1, x[0] > 0.1, x[0] in (0.1, 2), 0.1 in x[:], x[0] == 1e-60", "(True, False, True, True, False)"),
        ("[i for i in range(40) if v[i] > 165]", "[38, 39]"),
        ("(int(each) for each in v[:2])", "[128, 129]"),
        ("sum(v[i] for i in range(2)), sorted(k[:3])", "(257.0, [-128, -7, -1])"),
        ("v[40], [v[i] for i in (39, 40)]", "(undefined, [167, undefined])"),
        ("f'{v[0]:.1f} {row:#x}'", "'128.0 0x2'"),
        ("pto.get_block_idx(), pto.get_subblock_idx(), pto.get_lanes(pto.f16)", "(0, 0, 128)"),
        ("pto.i8(200), pto.f16(0.1), (TABLE * 2)[row]", "(-56, 0.1, 1)"),
        ("twice(row)", "4"),
        ("sum(k), k[0] * k[0], sum(wide), wide[:] > 2**63", f"(99, 16384, {2**64 + 2**63 - 1}, 1 of 2 true: 0)"),
    ],
)
def test_values(stopped, text, shown):
    assert stopped.show(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "v[40] + 1", "v[40] == 0", "v[40] == 0.5", "not v[40]", "v[40] and 1", "1 if v[40] else 2", "abs(v[40])",
        "math.isnan(v[40])", "max(v[40], 1)", "f'{v[40]}'", "(v[40], 1) == (0, 1)", "k[int(v[40])]", "v[:] + v[40]",
        "max(v)", "sum(v)", "any(v < 0)", "all(v > 0)", "sum(v * 0)", "list(v)", "[0 for each in v]", "5 in v",
        "v[v > 0]", "max(tile)", "(v + 1)[40] + 1", "sum([v[40]])", "{v[40]: 1}", "(y := v[40])",
    ],
)  # fmt: skip
def test_an_undefined_element_never_gives_a_plain_value(stopped, text):
    with pytest.raises(ExpressionError, match=r"40\]` is undefined"):
        stopped.watch(text)


def test_an_undefined_element_is_no_condition(stopped):
    with pytest.raises(ExpressionError, match=r"`v\[40\]` is undefined"):
        stopped.inspector.test("v[40]", 0)
    with pytest.raises(ExpressionError, match="is undefined"):
        stopped.watch("v").children(40, 1)[0].truth()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the expression is empty"),
        ("v[", "syntax error: '[' was never closed"),
        ("a\0", "syntax error: source text cannot contain the character U+0000"),
        ("row = 2", "the debugger cannot assign to a variable; to compare, write `==`"),
        ("import os", "expected one expression, found a statement"),
        ("solt", "`solt` is not defined; did you mean `slot`?"),
        ("later", "`later` has no value at this point of the function"),
        ("v[64]", "the index 64 is out of range: `v` has 64 lanes"),
        ("tile[0, 0, 0]", "`tile` takes 2 indices, found 3"),
        ("v[1.5]", "an index must be an integer, found a `float`"),
        ("v[::0]", "a slice's step cannot be zero"),
        ("v[tile]", "an array that indexes `v` must be a mask of 64 elements"),
        ("row[0]", "`2` cannot be indexed"),
        ("v.size", "`v` has no `size`; it has shape, element_type"),
        ("v > 0 and row", "`(v > 0)` has several elements, so it is neither true nor false; use `any` or `all`"),
        ("v + v[:3]", "the shapes (64,) and (3,) do not match"),
        ("v[:2] == [128, 129]", "an array can be combined with a number or another array, found a `list`; use `list`"),
        ("v & 1", "a bitwise operator needs integers, found floats"),
        ("max(v[:0])", "`v[0:0]` is empty, so it has no `max`"),
        ("row // slot", "ZeroDivisionError: integer division or modulo by zero"),
        ("k[:] ** 20", "an integer in an operation on an array must fit in 64 bits; index one element instead"),
        ("pto.vadd(v, v, live)", "the debugger cannot evaluate this call of `pto.vadd`"),
        ("HOME", "`HOME` cannot be evaluated without running Python"),
        ("os.system('true')", "`os.system` cannot be evaluated without running Python"),
        ("__import__('os')", "`__import__` cannot be evaluated without running Python"),
        ("eval('1')", "`eval('1')` cannot be evaluated without running Python"),
        ("twice.__globals__", "`twice.__globals__` cannot be evaluated without running Python"),
        ("9**9**9", "this exceeds the limit on integer size (4,096 bits)"),
        ("[0] * 10**11", "this exceeds the limit on value size (500,000 items or characters)"),
        ("forever()", "this exceeds the limit on evaluation steps (200,000 for one expression in the debugger)"),
        ("max(x[0:10**12])", "`x[0:1000000000000]` has more than 33,554,432 elements; take a slice of it"),
        ("x[10**30]", "this offset is larger than any memory"),
        (
            "-" * 200 + "1",
            "syntax error: this exceeds the limit on expression length (100 nested or chained operations)",
        ),
        ("1" * 20_000, "this exceeds the limit on expression length (10,000 characters in the debugger)"),
    ],
    ids=lambda each: repr(each[:24]),
)
def test_errors(stopped, text, message):
    assert stopped.show(text) == f"error: {message}"


def test_an_expression_changes_nothing(stopped):
    assert stopped.show("twice(3), TABLE.clear(), (row := 9)") == "(6, None, 9)"
    assert stopped.show("TABLE, row") == "([1, 2], 2)"


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<", ">=", "==", "<<", ">>", "**"])
def test_an_operator_on_an_array_is_pythons_on_each_element(stopped, symbol):
    right = "(k[:][::-1] & 7)" if symbol in ("<<", ">>", "**") else "k[:][::-1]"
    assert stopped.show(f"list(k[:] {symbol} {right}) == [a {symbol} b for a, b in zip(k[:], {right})]") == "True"


def test_random_expressions_give_a_value_or_an_error(stopped):
    """Any other exception fails the test."""
    rng = random.Random(0)
    atoms = "v live tile x k wide row kernel v[40] 0 -1 2 1.5 10**30 None 'a' (1,2) () math.nan pto.f32 twice".split()  # noqa: SIM905
    forms = [
        *(f"({{}} {each} {{}})" for each in "+ - * / // % ** << & | < == in is and".split()),  # noqa: SIM905
        *(f"{each}({{}})" for each in "- ~ abs len max sum any bool int list repr math.sqrt pto.f16 pto.i8".split()),  # noqa: SIM905
        *["{}[{}]", "{}[{}:{}]", "{}[::{}]", "{}[{}, {}]", "({}).shape", "({}, {})", "[i for i in {}]", "{}({})"] * 3,
    ]

    def expression(depth):
        form = rng.choice(forms) if depth else rng.choice(atoms)
        return form.format(*(f"({expression(rng.randrange(depth))})" for _ in range(form.count("{}"))))

    values = 0
    for _ in range(3000):
        try:
            found = stopped.watch(expression(2))
            for use in (operator.methodcaller("children", 0, 2), operator.methodcaller("grid")):
                use(found)
            values += 1
            found.truth()
        except ExpressionError:
            pass
    assert values > 300


def test_a_condition_reads_only_its_names(monkeypatch):
    session = start().go()
    reads, value = [], session.debuggee.value
    monkeypatch.setattr(session.debuggee, "value", lambda *which: reads.append(which) or value(*which))
    monkeypatch.setattr(session.debuggee, "frames", None)
    assert not session.inspector.test("row == 2 and v[0] > 0", 0)
    assert len(reads) == 1


def test_there_is_nothing_to_read_after_the_end():
    session = start()
    session.debuggee.resume(Motion.CONTINUE)
    assert session.show("row") == "error: the kernel is not stopped"


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("row {row}: {v[0:2]} {{literal}} }", "row 2: [128, 129] {literal} }"),
        ("{v[1]:8.2f}|{row:#06x}|{'a:}'}|{ {1: 2}[1] }", "  129.00|0x0002|a:}|2"),
        ("{live} {v[40]} {nope}", "36 of 64 active: 0..35 undefined <`nope` is not defined>"),
        ("{'\\x1b'}", "\\x1b"),
    ],
)
def test_log_messages(stopped, message, text):
    stopped.inspector.check_log_message(message)
    assert stopped.inspector.format_log_message(message, 0) == text


@pytest.mark.parametrize(("message", "error"), [("{row", "is not closed"), ("{}", "is empty"), ("{1 +}", "syntax")])
def test_malformed_log_messages(stopped, message, error):
    with pytest.raises(ExpressionError, match=error):
        stopped.inspector.check_log_message(message)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1 + l", ["live", "list", "len"]),
        ("LA", ["LANES"]),
        ("max(tile.v", ["valid_shape"]),
        ("kernel.", ["x", "k", "wide"]),
        ("pto.get_block_", ["get_block_idx", "get_block_num"]),
        ("math.isn", ["isnan"]),
        ("nope.", []),
        ("v[0].", []),
        ("1.", []),
    ],
)
def test_completions(stopped, text, names):
    assert sorted(stopped.inspector.completions(text, 0)) == sorted(names)

import ast
from textwrap import dedent

import pytest

from vpto_frontend.diagnostics.model import span_of
from vpto_frontend.syntax import Document

NEIGHBOUR = '\n@pto.vkernel(op="next")\ndef neighbour(x):\n    """Valid."""\n    return\n'


def recovered(text):
    """Return the recovered code. Check that exactly the lines marked `# !` get errors, and that names keep their
    positions.
    """
    text = dedent(text).lstrip("\n")
    document = Document("/p/a.py", text.replace("  # !", "") + NEIGHBOUR)
    marked = [number for number, line in enumerate(text.split("\n")) if line.endswith("# !")]
    assert [document.range(diagnostic.span).start.line for diagnostic in document.diagnostics] == marked
    *chunks, neighbour = document.chunks
    assert neighbour.text == NEIGHBOUR.lstrip()
    for chunk in chunks:
        for node in ast.walk(ast.Module(chunk.body, [])):
            if isinstance(node, ast.Name | ast.arg):
                start = document.lines.offset(document.range(span_of(node, chunk.anchor)).start)
                assert document.text.startswith(getattr(node, "id", None) or node.arg, start)
    return ast.unparse(ast.Module([node for chunk in chunks for node in chunk.body], []))


def same(code):
    return ast.unparse(ast.parse(dedent(code)))


@pytest.mark.parametrize(
    ("typed", "placeholder"),
    [
        ("v = pto.", "v = ..."),
        ("v =", "v = ..."),
        ("v = f(a, b", "v = ..."),
        ("v = f(a,", "v = ..."),
        ("v = f(a))", "v = ..."),
        ("v = x[0, 0:)", "v = ..."),
        ('v = f("abc)', "v = ..."),
        ("v = a +", "v = ..."),
        ("v = f(a，b)", "v = ..."),  # noqa: RUF001
        ("v = 1\0", "v = ..."),
        ('v = "\ud800"', "v = ..."),
        ("长, n = f(k=1, 2)", "长, n = ..."),
        ("v: pto.i32 = pto.", "v: pto.i32 = ..."),
        ("v += *", "v += ..."),
        ("v = pto.vl  # !\n        x, k=1,\n    )", "v = ..."),
        ("v pto.vlds(x)", "v = ..."),
        ("pto.vsts(v, k=", "..."),
        ("before pto", "..."),
        ("return a,,", "return ..."),
        ('"""Half a docstring', "..."),
        ("for i in range(n):", "for i in range(n): ..."),
        ("for i in range(n): v = (", "for i in range(n): v = ..."),
        ("for", "if ...: ..."),
        ("else:", "if ...: ..."),
        ("@thing", "..."),
        ("    v = 1", "v = 1"),
    ],
)
def test_a_half_typed_statement(typed, placeholder):
    frame = "def k(x):\n    before = 1\n    {}\n    after(before)\n"
    assert recovered(frame.format(typed + "  # !" * ("# !" not in typed))) == same(frame.format(placeholder))


@pytest.mark.parametrize(
    ("typed", "placeholder"),
    [
        ("for i in range(0, n, 1)", "for i in range(0, n, 1):"),
        ("for i in range(0, n,", "for i in ...:"),
        ("for i in range(0, n:", "for i in ...:"),
        ("for i in", "for i in ...:"),
        ("for i", "for i in ...:"),
        ("fro i in range(n):", "if ...:"),
        ("if pto.constexpr(a ==):", "if pto.constexpr(...):"),
        ("fo", "if ...:"),
        ("if a = 1:", "if ...:"),
        ("while", "while ...:"),
        ("with pto.vecscope()", "with pto.vecscope():"),
        ("with pto.strict_vecscope(甲, as (a, b):", "with ... as (a, b):"),
        ("try:", "if ...:"),
    ],
)
def test_a_half_typed_header_keeps_its_body(typed, placeholder):
    frame = "def k(x):\n    {}\n        inside = f(x)\n        if inside:\n            g(x)\n    after(x)\n"
    assert recovered(frame.format(f"{typed}  # !")) == same(frame.format(placeholder))


@pytest.mark.parametrize(
    ("typed", "placeholder"),
    [
        ("def k(x: T, y: T)  # !", "def k(x: T, y: T):"),
        ("def k(x: T, y: T  # !", "def k(x: T, y: T):"),
        ("def k(x: T, y: pto.):  # !", "def k(x: T, y):"),
        ("def k(x: T y: T, z: T):  # !", "def k(x, y, z: T):"),
        ("def k(\n    x: T,\n    y: ,  # !\n    z: T,\n):", "def k(x: T, y, z: T):"),
        ("@d(a=1, b=[(c.,)], e=f)  # !\ndef k(x):", "@d(a=1, e=f, **...)\ndef k(x):"),
        ("@d(a=1,  # !\ndef k(x):", "@d(a=1, **...)\ndef k(x):"),
        ("@d(\n    a=1,\n    b=[(c, d],  # !\n)\ndef k(x):", "@d(a=1, **...)\ndef k(x):"),
        ("@d(\n    a=1,\n    b=f(c,  # !\n)\ndef k(x):", "@d(a=1, b=f(c), **...)\ndef k(x):"),
        ("@d(\n    a=  # !\n    b=2,\n)\ndef k(x):", "@d(**...)\ndef k(x):"),
        ("@d(\n    a=1,\n    adv  # !\n)\ndef k(x):", "@d(**...)\ndef k(x):"),
        ("@pto.vk  # !\n    a=1,\n    b=2,\n)\ndef k(x):", "@...\ndef k(x):"),
        ("@d\nde  # !", "@...\ndef _():"),
        ("@d(\n    b=  # !\n        (c,),\n    ],\n)\ndef k(x):", "@d(b=(c,), **...)\ndef k(x):"),
        ("@pto.  # !\ndef k(x):", "@...\ndef k(x):"),
        ("@d\ndef k  # !", "@...\ndef k():"),
        ("@d\ndf k(x):  # !", "@...\ndef _():"),
    ],
)
def test_a_half_typed_definition_keeps_its_valid_parts(typed, placeholder):
    assert recovered(f"{typed}\n    body(x)\n") == same(f"{placeholder}\n    body(x)\n")


def test_every_mistake_is_reported_at_once():
    assert recovered("""
        def k(x):
            a = f(  # !
            if a:
                b = pto.  # !
            else if b:  # !
                c = g(
                    1,
                    2 3,  # !
                )
            return c
    """) == same("""
        def k(x):
            a = ...
            if a:
                b = ...
            elif ...:
                c = ...
            return c
    """)


@pytest.mark.parametrize("indent", ["", "  ", "      ", "         ", "\t\t"])
def test_one_line_with_the_wrong_indentation(indent):
    frame = "def k(x):\n    for i in x:\n        a = 1\n{}\n        c = b\n    d = c\n"
    assert recovered(frame.format(f"{indent}b = a  # !")) == same(frame.format("        b = a"))


def test_a_block_that_lost_its_header_is_one_mistake():
    assert recovered("def k(x):\n    a = 1\n        b = a  # !\n        c = b\n    d = c\n") == same(
        "def k(x):\n a = 1\n b = a\n c = b\n d = c"
    )


def test_an_unclosed_docstring_swallows_neither_code_nor_the_next_kernel():
    assert recovered('''
        """Kernels that add.  # !

        They aren't finished.
        Notes
        import tilelang_dsl as pto
        N = 4
    ''') == same("...\nimport tilelang_dsl as pto\nN = 4")


def test_top_level_mistakes_leave_the_statements_around_them():
    assert recovered("A = [1, 2  # !\nB = 2\nC = (  # !\nD = 4\n") == same("A = ...\nB = 2\nC = ...\nD = 4")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("v = pto.", "expected a name after `.`"),
        ("v = a *", "expected an expression after `*`"),
        ("v = f(a", "`(` is never closed"),
        ("v = f(a]", "`]` does not match `(`"),
        ("if v:", "expected an indented block after this `if`"),
    ],
)
def test_messages(typed, message):
    assert [diagnostic.message for diagnostic in Document("/p/a.py", typed).diagnostics] == [message]

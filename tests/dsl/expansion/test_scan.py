import pytest

from tilelang_dsl._expansion.scan import may_declare, summarize


def loaded(**files):
    return may_declare({name: summarize(text.encode()) for name, text in files.items()}, "pto.tadd")


@pytest.mark.parametrize(
    "text",
    [
        '@pto.vkernel(op="pto.tadd")',
        "@ckernel(ops=['pto.tsub', 'pto.tadd'])",
        '@pto.vkernel(op="pto.tadd ins(a) -> outs(b)")',
        '@pto.vkernel(op=f"pto.t{name}")',
        '@pto.vkernel(op="pto.t" "add")',
        '@pto.vkernel(ops=["pto.t" "add"])',
        '@pto.vkernel(op="pto.t" + name)',
        r'@pto.vkernel(op="pto.t\x61dd")',
        '@pto.vkernel(op="""pto.tadd""")',
        "@pto.vkernel(**OPTIONS)",
        '@pto.vkernel(\n    # was: x, op="pto.tsub",\n    op=OP,\n)',
        '@pto.vkernel(constraints=[only(1, op="pto.tsub")], op=OP)',
        'text = "#"; make = pto.vkernel',
        "from tilelang_dsl import vkernel as declare",
        "from factories import make",
        "import sys, factories.unary as unary",
        "if True: import factories",
        "from . import sibling",
        "made = importlib.import_module(name).made",
    ],
)
def test_a_file_that_may_declare_the_op_is_loaded(text):
    assert loaded(file=text) == ["file"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        '\ufeffimport sys\r\nimport tilelang_dsl as pto\r\n@pto.vkernel(\r\n  target="a5",\r\n  op="pto.tadds"\r\n)',
        '@pto.vkernel(dtypes=[(pto.f32, pto.TypeVar("T"))], advanced=True, ops=("a", "b",))',
        '"""A @pto.vkernel, like pto.tadd."""\n@pto.vkernel(  # it\'s "pto.tadd", negated\n    op="pto.tsub",\n)',
    ],
)
def test_a_file_that_cannot_is_not(text):
    assert loaded(file=text) == []


def test_an_importer_of_such_a_file_is_loaded_too():
    assert loaded(
        factory="def make(op): return pto.vkernel(op=op)",
        middle="from factory import make",
        user="import middle",
        helper="STEP = 64",
        plain="from helper import STEP",
    ) == ["factory", "middle", "user"]

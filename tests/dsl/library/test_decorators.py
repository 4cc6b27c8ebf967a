"""What the decorators read, and what they reject at once."""

import sys
from pathlib import Path

import pytest

import tilelang_dsl as pto

TILE = {"shape": (8, 64), "memory_space": "ub"}
COPY = """
    @pto.vkernel(op="copy", dtypes=[(pto.f32, pto.f32)])
    def copy(x: pto.Tile, y: pto.Tile):
        every = pto.make_mask(pto.f32, pto.PAT.ALL)  # 全部
        for row in range(0, 8, 1):
            pto.vsts(pto.vlds(x[row, 0:]), y[row, 0:], every)
"""


def test_a_descriptor_tells_what_was_declared():
    def fits(x):
        return True

    @pto.vkernel(
        ops=["add", "sub"],
        dtypes=[(pto.AnyFloat, pto.i32)],
        templates={"core": {"add": "vadd", "sub": "vsub"}},
        name="both",
        advanced=True,
        constraints=[fits],
        priority=3,
    )
    def kernel(x: pto.Tile, n: pto.i32):
        return

    assert kernel.metadata == {
        "target": "a5",
        "op": None,
        "match_ops": ("add", "sub"),
        "selected_op": None,
        "dtypes": ((pto.AnyFloat, pto.i32),),
        "name": "both",
        "verify": True,
        "advanced": True,
        "constraints": (fits,),
        "priority": 3,
        "templates": {"core": {"add": "vadd", "sub": "vsub"}},
        "inline_procs": (),
    }
    assert (kernel.kernel_family, kernel.py_fn.__name__) == ("vector", "kernel")
    for attribute in ("op", "dtype_signature", "parameters"):
        with pytest.raises(ValueError, match="select_kernel"):
            getattr(kernel, attribute)


def test_a_declaration_that_leaves_no_choice_is_bound():
    @pto.ckernel(op="fixed")
    def kernel(source: pto.ptr(pto.f16, pto.MemorySpace.GM), count: pto.i64):
        return

    assert (kernel.op, kernel.kernel_family) == ("fixed", "cube")
    assert [(each.name, each.kind, each.dtype, each.element_dtype) for each in kernel.parameters] == [
        ("source", "ptr", pto.f16, pto.f16),
        ("count", "scalar", pto.i64, None),
    ]


@pytest.mark.parametrize(
    ("arguments", "parameters", "code", "line"),
    [
        ("", "x: pto.Tile", "decorator-argument", 2),
        ("op='a', ops=['b']", "x: pto.Tile", "decorator-argument", 2),
        ("op='a', target='a3'", "x: pto.Tile", "unknown-target", 2),
        ("op='a', priority='high'", "x: pto.Tile", "decorator-argument", 2),
        ("op='a', constraints=[3]", "x: pto.Tile", "decorator-argument", 2),
        ("op='a', dtypes=[(pto.f32, pto.f32)]", "x: pto.Tile", "dtype-count", 2),
        ("op='a', dtypes=[(pto.f32,)]", "x: pto.i32", "dtype-mismatch", 2),
        ("op='a ins(y) -> outs()'", "x: pto.Tile", "operand-schema", 2),
        ("op='a', templates={'core': {'b': 'vadd'}}", "x: pto.Tile", "template-entry", 2),
        ("op='a'", "x", "parameter-annotation", 3),
        ("op='a'", "x: int", "parameter-annotation", 3),
        ("op='a'", "x: 'nowhere.Tile'", "parameter-annotation", 3),
        ("op='a'", "*x: pto.Tile", "parameter-kind", 3),
    ],
)
def test_an_invalid_declaration_raises_at_decoration(load, arguments, parameters, code, line):
    with pytest.raises(pto.TileLangFrontendError) as caught:
        load(f"\n@pto.vkernel({arguments})\ndef kernel({parameters}):\n    return\n")
    assert (caught.value.code, caught.value.line) == (code, line)


@pytest.mark.parametrize("decorator", ["vkernel(op='a')", "inline_proc", "inline_proc()"])
@pytest.mark.parametrize("statement", ["while True: pass", "round(x)", "pto.vaddd(x, x, x)"])
def test_what_is_not_of_the_language_raises_at_decoration(load, decorator, statement):
    with pytest.raises(pto.TileLangFrontendError) as caught:
        load(f"\n@pto.{decorator}\ndef kernel(x: pto.Tile):\n    {statement}\n")
    assert (caught.value.line, caught.value.source_line.strip()) == (4, statement)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("never_defined(x)", "undefined-name"),
        ("step()", "missing-argument"),
        ("step(x, x)", "surplus-argument"),
        ("step(x, tile=x)", "surplus-argument"),
        ("step(x, lane=0)", "unknown-keyword"),
    ],
)
def test_a_call_that_can_never_be_valid_raises_at_decoration(load, call, code):
    with pytest.raises(pto.TileLangFrontendError) as caught:
        load(f"""
            @pto.inline_proc
            def step(tile):
                return
            @pto.vkernel(op="a")
            def kernel(x: pto.Tile):
                {call}
        """)
    assert (caught.value.code, caught.value.line) == (code, 7)


def test_a_procedure_may_come_later_or_from_another_scope_of_the_module(load):
    module = load("""
        class Steps:
            @pto.inline_proc
            def in_a_class(n):
                return n

        @pto.vkernel(op="a")
        def kernel(n: pto.i32):
            later(in_a_class(n))

        @pto.inline_proc
        def later(n):
            return n
    """)
    assert module.kernel.mlir_text().count("func.call") == 2


def test_an_error_in_a_keywords_value_waits_for_lowering(load):
    module = load("""
        @pto.vkernel(op="a")
        def kernel(n: pto.i32):
            pto.vbr(value=round(n))
    """)
    with pytest.raises(pto.TileLangFrontendError, match="cannot call `round`"):
        module.kernel.mlir_text()


def test_a_malformed_type_is_named(load):
    with pytest.raises(pto.TileLangFrontendError, match=r"no type `f8E5M2`.*`f8e5m2`"):
        load("\n@pto.vkernel(op='a', dtypes=[(pto.ScalarType('f8E5M2'),)])\ndef kernel(x: pto.Tile):\n    return\n")


def test_what_has_no_source_is_rejected():
    with pytest.raises(pto.TileLangFrontendError, match="source of `kernel` cannot be read"):
        exec("@pto.vkernel(op='a')\ndef kernel(x: pto.Tile):\n    return", {"pto": pto})
    with pytest.raises(pto.TileLangFrontendError, match="plain `def`"):
        pto.vkernel(lambda: None, op="a")
    with pytest.raises(TypeError, match="by keyword"):
        pto.vkernel("pto.tadd")


@pytest.mark.parametrize(
    "saved",
    [
        {"newline": "\r\n"},
        {"newline": "\r"},
        {"encoding": "utf-8-sig"},
        {"encoding": "gbk", "head": "# coding: gbk\nimport tilelang_dsl as pto"},
        {"head": "import tilelang_dsl as pto\n\f"},
        {"head": "from __future__ import annotations\nimport tilelang_dsl as pto"},
    ],
    ids=str,
)
def test_how_a_file_is_saved_changes_nothing(load, saved):
    plain, other = (load(COPY, **options).copy.specialize(x=TILE, y=TILE).mlir_text() for options in ({}, saved))
    assert other == plain


def test_a_factory_gives_each_kernel_its_own_constants(load):
    module = load(
        """
        def make(dtype, amount):
            @pto.vkernel(op="shift", advanced=True, name=f"shift_{amount}")
            def shift(cell: pto.ptr(dtype, pto.MemorySpace.UB), n: dtype):
                pto.store_scalar(cell, 0, n + amount)
            return shift
        """,
        head="from __future__ import annotations\nimport tilelang_dsl as pto",
    )
    narrow, wide = module.make(pto.i16, 17), module.make(pto.i32, 23)
    assert "17 : i16" in narrow.mlir_text()
    assert "23 : i32" in wide.mlir_text()


def test_procedures_and_constants_come_from_other_files(load, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "shared_steps", raising=False)
    (tmp_path / "shared_steps.py").write_text(
        "import tilelang_dsl as tl\nclass Sizes:\n    STEP = 41\n"
        "@tl.inline_proc\ndef advance(n, by=37):\n    return n + by + Sizes.STEP\n"
    )
    module = load("""
        import shared_steps
        from shared_steps import advance as renamed

        @pto.vkernel(op="a", advanced=True)
        def kernel(cell: pto.ptr(pto.i32, pto.MemorySpace.UB), n: pto.i32):
            pto.store_scalar(cell, 0, renamed(n) + shared_steps.advance(n, by=43))
    """)
    text = module.kernel.mlir_text()
    assert all(f"constant {number} " in text for number in (37, 41, 43))
    assert list(module.kernel.inline_procs) == ["renamed"]


def test_a_file_that_is_edited_and_run_again_is_read_again(load):
    module = load(COPY)
    Path(module.__file__).write_text(
        "import tilelang_dsl as pto\n\n@pto.vkernel(op='a')\ndef copy(n: pto.i32):\n    return\n"
    )
    module.__spec__.loader.exec_module(module)
    assert "pto.vlds" not in module.copy.mlir_text()


def test_the_language_is_not_callable_from_python():
    @pto.inline_proc
    def procedure(n):
        return n

    for call in (procedure, pto.vabs):
        with pytest.raises(TypeError, match="inside a kernel"):
            call(1)


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("import types; SIZES = types.SimpleNamespace(gain=37)", "SIZES.gain"),
        ("import dataclasses; SIZES = dataclasses.make_dataclass('Sizes', ['gain'])(37)", "SIZES.gain"),
        ("import enum; Gain = enum.IntEnum('Gain', {'HIGH': 37})", "Gain.HIGH"),
        ("import enum; Gain = enum.Enum('Gain', {'HIGH': 37})", "Gain.HIGH.value"),
        ("import numpy; GAIN = numpy.int64(37)", "GAIN"),
        ("import numpy; GAIN = numpy.float32(37)", "GAIN"),
    ],
)
def test_a_constant_may_come_from_a_record_an_enum_or_numpy(load, definition, use):
    module = load(f"""
        {definition}

        @pto.vkernel(op="a", dtypes=[(pto.f32,)])
        def kernel(x: pto.Tile):
            pto.vsts(pto.vbr(pto.f32({use})), x[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
    """)
    assert "constant 37.0" in module.kernel.specialize(x={"shape": (8, 64), "memory_space": "ub"}).mlir_text()

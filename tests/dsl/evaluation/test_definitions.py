import pytest

import tilelang_dsl as pto
from sources import IMPORT, Sources, kernel
from vpto_frontend.definitions.constraints import check_constraints
from vpto_frontend.definitions.instances import read_instance
from vpto_frontend.definitions.model import MISSING, UNKNOWN
from vpto_frontend.evaluation import observe


@pytest.mark.parametrize(
    ("statement", "prefix"),
    [
        ("import tilelang_dsl as dsl", "dsl."),
        ("import os, tilelang_dsl", "tilelang_dsl."),
        ("from tilelang_dsl import Tile, f32, vkernel", ""),
        ("from tilelang_dsl import *", ""),
        ("import tilelang_dsl\nalias = tilelang_dsl", "alias."),
        ("try:\n    import tilelang_dsl as pto\nexcept ImportError:\n    pto = None", "pto."),
        ("from prelude import pto", "pto."),
    ],
)
def test_every_style_of_import(statement, prefix):
    text = f'{statement}\n@{prefix}vkernel(op="a", dtypes=[({prefix}f32,)])\ndef k(x: {prefix}Tile): pass'
    sources = Sources(text, prelude=IMPORT)
    found = sources.kernels()["k"]
    assert (found.dtypes, found.parameters[0].kind, sources.diagnostics()) == (((pto.f32,),), "tile", [])
    assert sources.module().uses_dsl


def test_factories_and_loops():
    sources = Sources("""
        import functools
        import tilelang_dsl as pto

        def make(dtype, factor):
            @pto.vkernel(op="scale", dtypes=[(dtype,)], name=f"scale_{dtype}")
            def scale(x: pto.ptr(dtype, pto.MemorySpace.UB)):
                use(factor, LATE)
            return scale

        made = [make(dtype, n) for n, dtype in enumerate((pto.f16, pto.f32))]
        for op in ("add", "mul"):
            @pto.ckernel(op=op, name=op)
            def _(x: "pto.Tile"): pass

        def plain(x: pto.Tile): pass
        pto.vkernel(op="a", name="called")(plain)
        pto.vkernel(plain, **{"op": "a", "name": "direct"})
        ours = functools.partial(pto.vkernel, op="a")
        @ours(name="partial")
        def k(x: pto.Tile): pass
        LATE = 7
    """)
    found = sources.kernels()
    assert list(found) == ["scale_f16", "scale_f32", "add", "mul", "called", "direct", "partial"]
    assert sources.diagnostics() == []
    scale = found["scale_f32"]
    assert scale.parameters[0].annotation == pto.ptr(pto.f32, pto.MemorySpace.UB)
    assert [scale.source.namespace.lookup(name) for name in ("factor", "LATE", "use", "range")] == [
        1,
        7,
        MISSING,
        MISSING,
    ]
    assert (found["mul"].unit, found["mul"].parameters[0].kind) == ("cube", "tile")


def test_kernels_are_found_under_unknown_conditions_and_decorators():
    sources = Sources("""
        import tilelang_dsl as pto
        from nowhere import U
        if U:
            @pto.vkernel(op="a", dtypes=U)
            def maybe(x: U): pass
        for dtype in U:
            @U
            @pto.vkernel(**U)
            @U
            def looped(x: pto.Tile): pass
    """)
    assert [(name, found.ops) for name, found in sources.kernels().items()] == [("maybe", ("a",)), ("looped", None)]
    assert sources.diagnostics() == []


def test_kernels_in_an_uncalled_factory_are_found():
    sources = Sources("""
        import tilelang_dsl as pto
        def make(dtype):
            @pto.vkernel(op="a", dtypes=[(dtype,)], advance=True)
            def inner(x: pto.Tile): pass
    """)
    (found,) = sources.module().declarations
    assert found.in_uncalled_function
    assert found.definition.source.namespace.lookup("dtype") is UNKNOWN
    sources.replace("pass\n", "pass\nmake(pto.f16)\nmake(pto.f32)\n")
    assert [each.in_uncalled_function for each in sources.module().declarations] == [False, False]
    assert sources.diagnostics() == [("unknown-keyword", "advance")]


@pytest.mark.parametrize(
    ("old", "new", "diagnostic"),
    [
        ("pto.vkernel", "pto.vkernal", ("unknown-name", "vkernal")),
        ("pto.f32", "pto.f33", ("unknown-name", "f33")),
        ("pto.f32", "pto.", ("syntax", ",")),
        ("pto.Tile", "Tile", ("undefined-name", "Tile")),
        ("x: pto.Tile", "x: pto.Tile, y:", ("syntax", ")")),
        ('op="k"', 'op="k", op="k"', ("evaluation", 'op="k"')),
    ],
)
def test_one_mistake_in_a_declaration_is_one_error_and_the_kernel_survives(old, new, diagnostic):
    sources = Sources(IMPORT + kernel("k", options="dtypes=[(pto.f32,)]").replace(old, new))
    assert (list(sources.kernels()), sources.diagnostics()) == (["k"], [diagnostic])


def test_procedures_have_their_defaults():
    sources = Sources(IMPORT + "N = 2\n@pto.inline_proc()\ndef p(v, n=N * 2): pass\nN = 9")
    (found,) = sources.module().declarations
    assert (found.definition.defaults, sources.text_at(found.span)) == ({"n": 4}, "p")
    assert sources.module().lookup("p") is found.definition


def check_constraint(constraint, shape=(8, 64), helpers=""):
    sources = Sources(IMPORT + helpers + "\n" + kernel("k", options=f"constraints=[{constraint}]"))
    found = sources.kernels()["k"]
    instance = read_instance(found, {"dtypes": ["f32"], "tiles": {"x": {"shape": shape, "memory_space": "ub"}}})
    with observe() as observed:
        result = check_constraints(found, instance)
    return result, observed, sources


@pytest.mark.parametrize(
    ("constraint", "outcome"),
    [
        ("lambda x: x.shape[1] % 32 == 0 and x.dtype == pto.f32", "passed"),
        ("lambda x_shape, mode='a': len(x_shape) == 2 and mode == 'b'", "failed"),
        ("lambda **facts: facts['x'].config.b_layout.value == 'row_major'", "passed"),
        ("pto.AllOf(lambda x: x.rank == 2, pto.Not(lambda x: x.memory_space == 'ub'))", "failed"),
        ("pto.AnyOf(pto.tensor_rank(1), pto.static_shape)", "passed"),
        ("functools.partial(lambda n, x: x.shape[0] == n, 8)", "passed"),
        ("lambda x: os.environ['A']", "unknown"),
        ("os.path.exists", "unknown"),
        ("lambda x: [0] * 10**11", "unknown"),
    ],
)
def test_constraints_are_called_on_instances(constraint, outcome):
    assert check_constraint(constraint, helpers="import functools, os")[0].outcome == outcome


def test_the_comparisons_of_a_constraint_are_recorded():
    helper = "def wide(tile): return tile.shape[1] >= 128"
    result, observed, sources = check_constraint("lambda x: x.dtype in {pto.f32} and wide(x)", helpers=helper)
    assert result.outcome == "failed"
    assert [each[:4] for each in observed.comparisons] == [(pto.f32, "in", {pto.f32}, True), (64, ">=", 128, False)]
    assert sources.text_at(observed.comparisons[1].span) == "tile.shape[1] >= 128"
    assert observed.steps > check_constraint("lambda x: x.dtype in {pto.f16} and wide(x)", helpers=helper)[1].steps


def test_an_exception_in_a_constraint_has_a_location():
    result, observed, sources = check_constraint("lambda x: x.shap[0] == 1")
    assert isinstance(result.error, AttributeError)
    (diagnostic,) = observed.diagnostics
    assert (sources.text_at(diagnostic.span), diagnostic.fixes[0].edits[0].text) == ("shap", "shape")
    assert check_constraint("leave", helpers="def leave(): raise SystemExit")[0].outcome == "failed"


def test_the_side_effects_of_a_constraint_are_undone():
    result, _, sources = check_constraint("lambda x: SEEN.append(1) or len(SEEN) == 2", helpers="SEEN = [0]")
    assert (result.outcome, sources.module().lookup("SEEN")) == ("passed", [0])


@pytest.mark.parametrize(("header", "expected"), [("def k(x: pto.Tile,", UNKNOWN), ("def k(x: pto.Tile)", MISSING)])
def test_a_half_typed_parameter_list_may_bind_any_name(header, expected):
    sources = Sources(IMPORT + kernel("k").replace("def k(x: pto.Tile):", header))
    assert sources.kernels()["k"].source.namespace.lookup("y") is expected


def test_a_kernel_file_is_recognised_without_its_import():
    sources = Sources(kernel("k"), other="undefined()")
    assert sources.diagnostics() == [("undefined-name", "pto")]
    assert (sources.module().uses_dsl, sources.module("other").uses_dsl) == (True, False)


def test_a_half_typed_parameter_list_causes_no_error_in_callers():
    sources = Sources(IMPORT + "@pto.inline_proc\ndef p(a,\n    pass\ndef f(a,\n    return b\nR = f(1, 2)")
    assert sources.diagnostics() == [("syntax", "("), ("syntax", "(")]
    assert (sources.module().lookup("p"), len(sources.module().declarations)) == (UNKNOWN, 1)


def test_an_internal_error_affects_only_one_statement(monkeypatch, caplog):
    monkeypatch.setattr("vpto_frontend.evaluation.definitions.declare_procedure", None)
    sources = Sources(IMPORT + "@pto.inline_proc\ndef p(): pass\n" + kernel("k"))
    assert (sources.diagnostics(), list(sources.kernels())) == ([("internal-error", "def p(): pass")], ["k"])
    assert "Traceback" in caplog.text

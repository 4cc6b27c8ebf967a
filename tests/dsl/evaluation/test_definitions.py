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
def test_any_spelling_of_the_import(statement, prefix):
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


def test_kernels_survive_what_is_unknown_around_them():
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


def test_a_factory_that_nobody_calls_is_dormant():
    sources = Sources("""
        import tilelang_dsl as pto
        def make(dtype):
            @pto.vkernel(op="a", dtypes=[(dtype,)], advance=True)
            def inner(x: pto.Tile): pass
    """)
    (found,) = sources.module().declarations
    assert found.dormant
    assert found.definition.source.namespace.lookup("dtype") is UNKNOWN
    sources.replace("pass\n", "pass\nmake(pto.f16)\nmake(pto.f32)\n")
    assert [each.dormant for each in sources.module().declarations] == [False, False]
    assert sources.diagnostics() == [("unknown-keyword", "advance")]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("pto.vkernel", "pto.vkernal", ("unknown-name", "vkernal")),
        ("pto.f32", "pto.f33", ("unknown-name", "f33")),
        ("pto.f32", "pto.", ("syntax", ",")),
        ("pto.Tile", "Tile", ("undefined-name", "Tile")),
        ("x: pto.Tile", "x: pto.Tile, y:", ("syntax", ")")),
        ('op="k"', 'op="k", op="k"', ("evaluation", 'op="k"')),
    ],
)
def test_one_mistake_in_a_declaration_is_one_error_and_the_kernel_survives(old, new, fault):
    sources = Sources(IMPORT + kernel("k", options="dtypes=[(pto.f32,)]").replace(old, new))
    assert (list(sources.kernels()), sources.diagnostics()) == (["k"], [fault])


def test_procedures_have_their_defaults():
    sources = Sources(IMPORT + "N = 2\n@pto.inline_proc()\ndef p(v, n=N * 2): pass\nN = 9")
    (found,) = sources.module().declarations
    assert (found.definition.defaults, sources.text_at(found.span)) == ({"n": 4}, "p")
    assert sources.module().lookup("p") is found.definition


def judged(constraint, shape=(8, 64), helpers=""):
    sources = Sources(IMPORT + helpers + "\n" + kernel("k", options=f"constraints=[{constraint}]"))
    found = sources.kernels()["k"]
    instance = read_instance(found, {"dtypes": ["f32"], "tiles": {"x": {"shape": shape, "memory_space": "ub"}}})
    with observe() as seen:
        verdict = check_constraints(found, instance)
    return verdict, seen, sources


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
    assert judged(constraint, helpers="import functools, os")[0].outcome == outcome


def test_a_search_sees_what_a_constraint_compares():
    helper = "def wide(tile): return tile.shape[1] >= 128"
    verdict, seen, sources = judged("lambda x: x.dtype in {pto.f32} and wide(x)", helpers=helper)
    assert verdict.outcome == "failed"
    assert [each[:4] for each in seen.comparisons] == [(pto.f32, "in", {pto.f32}, True), (64, ">=", 128, False)]
    assert sources.text_at(seen.comparisons[1].span) == "tile.shape[1] >= 128"
    assert seen.steps > judged("lambda x: x.dtype in {pto.f16} and wide(x)", helpers=helper)[1].steps


def test_what_a_constraint_raises_is_placed():
    verdict, seen, sources = judged("lambda x: x.shap[0] == 1")
    assert isinstance(verdict.error, AttributeError)
    (fault,) = seen.diagnostics
    assert (sources.text_at(fault.span), fault.fixes[0].edits[0].text) == ("shap", "shape")
    assert judged("leave", helpers="def leave(): raise SystemExit")[0].outcome == "failed"


def test_a_constraint_leaves_no_trace():
    verdict, _, sources = judged("lambda x: SEEN.append(1) or len(SEEN) == 2", helpers="SEEN = [0]")
    assert (verdict.outcome, sources.module().lookup("SEEN")) == ("passed", [0])


@pytest.mark.parametrize(("header", "expected"), [("def k(x: pto.Tile,", UNKNOWN), ("def k(x: pto.Tile)", MISSING)])
def test_a_half_typed_parameter_list_may_bind_any_name(header, expected):
    sources = Sources(IMPORT + kernel("k").replace("def k(x: pto.Tile):", header))
    assert sources.kernels()["k"].source.namespace.lookup("y") is expected


def test_a_kernel_file_that_lacks_its_import_is_still_one():
    sources = Sources(kernel("k"), other="undefined()")
    assert sources.diagnostics() == [("undefined-name", "pto")]
    assert (sources.module().uses_dsl, sources.module("other").uses_dsl) == (True, False)


def test_a_half_typed_parameter_list_faults_no_caller():
    sources = Sources(IMPORT + "@pto.inline_proc\ndef p(a,\n    pass\ndef f(a,\n    return b\nR = f(1, 2)")
    assert sources.diagnostics() == [("syntax", "("), ("syntax", "(")]
    assert (sources.module().lookup("p"), len(sources.module().declarations)) == (UNKNOWN, 1)


def test_a_bug_of_ours_costs_one_statement(monkeypatch, caplog):
    monkeypatch.setattr("vpto_frontend.evaluation.definitions.declare_procedure", None)
    sources = Sources(IMPORT + "@pto.inline_proc\ndef p(): pass\n" + kernel("k"))
    assert (sources.diagnostics(), list(sources.kernels())) == ([("internal-error", "def p(): pass")], ["k"])
    assert "Traceback" in caplog.text

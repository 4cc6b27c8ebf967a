"""Incremental analysis: how much work an edit causes, and that its results equal those of a fresh workspace."""

import gc
import random
import weakref
from contextlib import nullcontext

import pytest

from markers import FOLDER, PATH, check, workspace_of
from vpto_lsp.workspace import compilation
from vpto_lsp.workspace.kernels import AnalysisSkipped
from vpto_lsp.workspace.state import Workspace

HELPERS_PATH = f"{FOLDER}/helpers.py"
HELPERS = """\
import tilelang_dsl as pto

STEP = 64
TYPES = [(pto.f32, pto.f32), (pto.f16, pto.f16)]

def wide(x):
    return x.shape[1] >= 128

@pto.inline_proc
def double(v, live):
    return pto.vadd(v, v, live)
"""
KERNELS = """\
import tilelang_dsl as pto
from helpers import STEP, TYPES, double, wide

@pto.vkernel(op="twice", dtypes=TYPES, constraints=[wide])
def twice(x: pto.Tile, y: pto.Tile):
    live = pto.make_mask(y.element_type, pto.PAT.ALL)
    for c in range(0, 128, STEP):
        pto.vsts(double(pto.vlds(x[0, c:]), live), y[0, c:], live)

# A remark.
@pto.vkernel(op="shift")
def shift(x: pto.Tile, y: pto.Tile):
    live = pto.make_mask(y.element_type, pto.PAT.ALL)
    v = pto.vshls(pto.vlds(x[0, 0:]), pto.i16(1), live)
    if pto.constexpr(pto.get_op_attr("mode", "plain") == "negated"):
        v = pto.vneg(v, live)
    pto.vsts(v, y[0, 0:], live)
"""


@pytest.fixture
def runs(monkeypatch):
    """The name of the kernel of each analysis."""
    names, analyse = [], compilation.analyse
    monkeypatch.setattr(
        compilation, "analyse", lambda kernel, *rest: names.append(kernel.name) or analyse(kernel, *rest)
    )
    return names


@pytest.fixture
def workspace(runs):
    workspace = workspace_of(KERNELS, helpers=HELPERS)
    assert workspace.diagnostics(PATH) == []
    runs.clear()
    return workspace


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def test_moved_lines_are_no_change(workspace, runs):
    workspace.edit(PATH, KERNELS.replace("vneg", "vnegg"))
    [before] = workspace.diagnostics(PATH)
    runs.clear()
    workspace.edit(PATH, "\n# moved\n" + KERNELS.replace("vneg", "vnegg"))
    [after] = workspace.diagnostics(PATH)
    assert (after.location.range.start.line, runs) == (before.location.range.start.line + 2, [])


def test_a_keystroke_costs_one_run_although_the_instance_took_a_search(workspace, runs):
    workspace.edit(PATH, KERNELS.replace("i16(1)", "i16(2)"))
    assert workspace.diagnostics(PATH, finish_search=False) == []
    assert "arith.constant 2 : i16" in workspace.kernels(PATH)[1].active_compilation().render().text
    assert runs == ["shift"]


def test_a_definite_error_shows_before_any_step(workspace):
    workspace.edit(PATH, KERNELS.replace("vshls", "vshlss"))
    assert codes(workspace.diagnostics(PATH, finish_search=False)) == ["unknown-op"]


def test_other_instances_follow_in_steps_of_one_run(workspace, runs):
    workspace.edit(PATH, KERNELS.replace("make_mask(y.element_type", "make_mask(pto.f32", 1))
    assert workspace.diagnostics(PATH, finish_search=False) == []
    all_changed = set()
    while (changed := workspace.step([PATH])) is not None:
        assert len(runs) <= 2
        all_changed |= changed
        runs.clear()
    assert all_changed == {PATH}
    assert set(codes(workspace.diagnostics(PATH, finish_search=False))) == {"mask-width"}


def test_newer_text_supersedes_pending_work(workspace, runs):
    for number in range(2, 7):
        workspace.edit(PATH, KERNELS.replace("128", str(number * 128)))
        workspace.diagnostics(PATH, finish_search=False)
    assert workspace.diagnostics(PATH) == []
    assert runs == ["twice"] * 6


def test_a_superseded_search_is_freed_without_the_cycle_collector(workspace):
    shown = []
    gc.disable()
    try:
        for number in range(2, 5):
            workspace.edit(PATH, KERNELS.replace("128", str(number * 128)))
            shown.append(weakref.ref(workspace.kernels(PATH)[0].active_compilation()))
            assert [workspace.step([PATH]) for _ in range(3)] == [set()] * 3
        assert [each() is None for each in shown] == [True, True, False]
    finally:
        gc.enable()


def test_dependants_wait_their_turn(workspace, runs):
    workspace.edit(HELPERS_PATH, HELPERS.replace("STEP = 64", "STEP = 0"))
    assert (workspace.diagnostics(PATH, finish_search=False), runs) == ([], [])
    assert len(workspace.diagnostics(PATH)) == 1
    assert set(runs) == {"twice"}


def test_a_dependant_keeps_its_diagnostics_while_it_waits(workspace):
    workspace.edit(PATH, KERNELS.replace("vsts(double", "vstss(double"))
    before = workspace.diagnostics(PATH)
    workspace.edit(HELPERS_PATH, HELPERS.replace("STEP = 64", "STEP = 128"))
    assert workspace.diagnostics(PATH, finish_search=False) == before != []


def test_the_editors_choice_outlives_edits_while_it_fits(workspace):
    workspace.pin(workspace.kernels(PATH)[0], {"dtypes": ["f16", "f16"]})
    workspace.edit(PATH, KERNELS.replace("128", "256"))
    assert "xf16" in workspace.kernels(PATH)[0].active_compilation().render().text
    workspace.edit(HELPERS_PATH, HELPERS.replace("f16", "i32"))
    assert "xf32" in workspace.kernels(PATH)[0].active_compilation().render().text


@pytest.mark.parametrize("failure", [AnalysisSkipped("it ended a worker"), KeyError("ours")])
def test_an_internal_error_affects_one_kernel(failure):
    def guard(kernel):
        if kernel.name == "twice":
            raise failure
        return nullcontext()

    workspace = workspace_of(KERNELS.replace("vneg", "vnegg"), helpers=HELPERS)
    workspace.guard = guard
    assert codes(workspace.diagnostics(PATH)) == ["internal-error", "unknown-op"]
    assert not workspace.has_ir(workspace.kernels(PATH)[0])


def test_a_procedure_that_fails_for_one_caller_is_reported_at_the_call_in_another_file():
    helpers = "@pto.inline_proc\ndef grow(v, live):\n    return pto.vexp(v, live)\n"
    [diagnostic] = check(
        """
        from helpers import grow

        @pto.vkernel(op="demo", dtypes=[(pto.i32,)])
        def demo(x: pto.Tile):
            live = pto.make_mask(pto.i32, pto.PAT.ALL)
            pto.vsts(grow(pto.vlds(x[0, 0:]), live), x[0, 0:], live)  # error[element-type]
        """,
        helpers=helpers,
    )
    assert diagnostic.related[0].location.path == HELPERS_PATH


def test_a_comment_silences_its_codes_on_its_line():
    check("""
        pto.vabss()  # vpto: ignore[syntax, unknown-op]
        pto.vabss()  # vpto: ignore[syntax]  # error[unknown-op]
        pto.vabss("# vpto: ignore[unknown-op]")  # error[unknown-op]
    """)


SWAPS = [
    ("f16", "i8"), ("f32", "i32"), ("vadd", "vand"), ("vneg", "vexp"), ("vshls", "vadds"), ("64", "0"), ("128", "512"),
    ("live", "lvie"), ("STEP", "STRIDE"), ("double", "triple"), ("y.element_type", "pto.f16"), (">=", "<"),
    ("# A remark.", '# vpto: instance {"dtypes": ["i16", "i16"]}'), ('"shift"', '"twice"'), ("(", ""), (":\n", "\n"),
    ("\n", "\n\n"), ("\n", "  # vpto: ignore[element-type]\n"),
]  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_edits_give_the_same_results_as_a_fresh_workspace(seed):
    rng = random.Random(seed)
    originals = {PATH: KERNELS, HELPERS_PATH: HELPERS}
    texts, workspace = dict(originals), workspace_of(KERNELS, helpers=HELPERS)

    def results(workspace):
        diagnostics = [workspace.diagnostics(path) for path in texts]
        shown = [kernel.active_compilation() for kernel in workspace.kernels(PATH)]
        return diagnostics, [(each.instance, each.has_ir and each.render().text) for each in shown]

    for _ in range(20):
        path, (old, new) = rng.choice(list(texts)), rng.choice(SWAPS)
        pieces = (originals if rng.random() < 0.4 else texts)[path].split(old)
        cut = rng.randrange(1, max(2, len(pieces)))
        texts[path] = old.join(pieces[:cut]) + (new + old.join(pieces[cut:])) * (len(pieces) > 1)
        workspace.edit(path, texts[path])
        workspace.diagnostics(path, finish_search=False)
        for _ in range(rng.randrange(12)):
            workspace.step(list(texts), lambda: rng.random() < 0.1)
        if rng.random() < 0.4:
            fresh = Workspace()
            for each in texts.items():
                fresh.edit(*each)
            assert results(workspace) == results(fresh), texts

"""Comments that are meant for us and do nothing."""

import pytest

from markers import PATH, problems_in, workspace_of
from vpto_lsp.workspace import comments

KERNEL = """
{above}
@pto.vkernel(op="demo")
{between}
def demo(x: pto.Tile):
    {inside}
    pto.pipe_barrier(pto.PIPE.V)  {beside}
"""
PIN = '# vpto: instance {"dtypes": ["f16"]}'


def problems(**places):
    return problems_in(KERNEL.format_map(dict.fromkeys(("above", "between", "inside", "beside"), "") | places))


@pytest.mark.parametrize(
    ("place", "comment", "reason"),
    [
        ("above", PIN + "\n", "belongs to no kernel"),
        ("between", PIN, "belongs to no kernel"),
        ("inside", PIN, "belongs to no kernel"),
        ("above", PIN.replace("instance", "instanse"), "did you mean `instance`?"),
        ("beside", "# vpto: ignore", "name the codes"),
        ("beside", "# noqa  # vpto: ignore[unused-value, pipe-hazzard]", "did you mean `pipe-hazard`?"),
    ],
)
def test_one_that_does_nothing_is_a_warning(place, comment, reason):
    [problem] = problems(**{place: comment})
    assert (problem.code, problem.severity) == ("ineffective-comment", "warning")
    assert reason in problem.message


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("above", PIN),
        ("above", "# vpto: the dialect that this lowers to"),
        ("beside", "# vpto: ignore[unused-value, pipe-hazard,]"),
        ("inside", f'"""Pin it so:\n{PIN}\n"""'),
        ("inside", '"# vpto: ignore"'),
    ],
)
def test_sound_ones_prose_and_strings_are_left_alone(place, text):
    assert problems(**{place: text}) == []


@pytest.mark.parametrize(("sound", "broken"), [("vkernel", "vkern"), ("def ", "de ")])
def test_a_broken_kernel_keeps_its_pin(sound, broken):
    text = KERNEL.format(above=PIN, between="", inside="", beside="").replace(sound, broken)
    assert [problem.severity for problem in problems_in(text)] == ["error"]


def test_sound_comments_cost_no_reading_of_the_whole_file(monkeypatch):
    monkeypatch.delattr(comments, "_PROSE")
    assert problems(above=PIN, beside="# vpto: ignore[pipe-hazard]") == []


def test_each_kernel_finds_its_own_pin_among_many():
    pins = [PIN, "", "", f"{PIN}\n# A remark.\n# Another.", ""]
    kernel = '{}\n@pto.vkernel(op="k{}")\ndef k(x: pto.Tile):\n    pass\n'
    workspace = workspace_of("import tilelang_dsl as pto\n" + "".join(map(kernel.format, pins, range(5))))
    assert [len(each.pins) for each in workspace.kernels(PATH)] == [1, 0, 0, 1, 0]

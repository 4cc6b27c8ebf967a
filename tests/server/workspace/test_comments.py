"""Directive comments that have no effect."""

import pytest

from markers import PATH, diagnostics_in, workspace_of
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


def diagnostics(**slots):
    return diagnostics_in(KERNEL.format_map(dict.fromkeys(("above", "between", "inside", "beside"), "") | slots))


@pytest.mark.parametrize(
    ("slot", "comment", "reason"),
    [
        ("above", PIN + "\n", "belongs to no kernel"),
        ("between", PIN, "belongs to no kernel"),
        ("inside", PIN, "belongs to no kernel"),
        ("above", PIN.replace("instance", "instanse"), "did you mean `instance`?"),
        ("beside", "# vpto: ignore", "name the codes"),
        ("beside", "# noqa  # vpto: ignore[unused-value, pipe-hazzard]", "did you mean `pipe-hazard`?"),
    ],
)
def test_an_ineffective_directive_is_a_warning(slot, comment, reason):
    [diagnostic] = diagnostics(**{slot: comment})
    assert (diagnostic.code, diagnostic.severity) == ("ineffective-comment", "warning")
    assert reason in diagnostic.message


@pytest.mark.parametrize(
    ("slot", "text"),
    [
        ("above", PIN),
        ("above", "# vpto: the dialect that this lowers to"),
        ("beside", "# vpto: ignore[unused-value, pipe-hazard,]"),
        ("inside", f'"""Pin it so:\n{PIN}\n"""'),
        ("inside", '"# vpto: ignore"'),
    ],
)
def test_valid_directives_ordinary_comments_and_strings_are_not_reported(slot, text):
    assert diagnostics(**{slot: text}) == []


@pytest.mark.parametrize(("valid", "broken"), [("vkernel", "vkern"), ("def ", "de ")])
def test_a_broken_kernel_keeps_its_pin(valid, broken):
    text = KERNEL.format(above=PIN, between="", inside="", beside="").replace(valid, broken)
    assert [diagnostic.severity for diagnostic in diagnostics_in(text)] == ["error"]


def test_valid_directives_need_no_scan_of_the_whole_file(monkeypatch):
    monkeypatch.delattr(comments, "mask_literals")
    assert diagnostics(above=PIN, beside="# vpto: ignore[pipe-hazard]") == []


def test_each_kernel_finds_its_own_pin_among_many():
    pins = [PIN, "", "", f"{PIN}\n# A remark.\n# Another.", ""]
    kernel = '{}\n@pto.vkernel(op="k{}")\ndef k(x: pto.Tile):\n    pass\n'
    workspace = workspace_of("import tilelang_dsl as pto\n" + "".join(map(kernel.format, pins, range(5))))
    assert [len(each.pins) for each in workspace.kernels(PATH)] == [1, 0, 0, 1, 0]

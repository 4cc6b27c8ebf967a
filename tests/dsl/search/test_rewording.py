"""The search reads the data of a diagnostic, so rewording a message cannot change its result."""

import pytest

from markers import PATH, workspace_of
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search import format_instance

VECTOR_KERNEL = """
@pto.vkernel(op="demo", advanced=True)
def demo(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(x.element_type, pto.PAT.ALL)
    v = pto.vlds(x[0, 0:])
    {}
    pto.vsts(v, y[0, 0:], every)
"""
MATMUL = """
@pto.ckernel(op="demo", dtypes=[(pto.f16, pto.f16, pto.f32)])
def demo(a: pto.Tile, b: pto.Tile, c: pto.Tile):
    pto.mad(a.as_ptr(), b.as_ptr(), c.as_ptr(), 16, 16, 16)
"""
NEEDS_HUGE_TILE = "_ = pto.Tile([4, x.shape[0] * x.shape[1] - 10**9], pto.f32, pto.MemorySpace.UB)"
NEEDS_WIDE_TILE = "_ = pto.Tile(x.shape, pto.f32, pto.MemorySpace.UB, valid_shape=[40, 512])"
VIEW_SLICE = """
@pto.vkernel(op="demo", dtypes=[(pto.f32, pto.f32)])
def demo(x: pto.Tile, source: pto.TensorView):
    _ = source[0 : x.shape[0] * x.shape[1] - 10**9]
"""

# Each kernel, with its diagnostics' codes and a part of the instance that is shown.
CASES = {
    "memory space": (MATMUL, [], "a: 16x128 LEFT, b: 16x128 RIGHT, c: 16x128 ACC"),
    "element type": (VECTOR_KERNEL.format("v = pto.vadd(v, pto.vbr(pto.ui16(1)), every)"), [], "(ui16, ui16)"),
    "no element type": (VECTOR_KERNEL.format("v = pto.vnot(pto.vexp(v, every), every)"), ["element-type"], ""),
    "size": ("ROW = {48: 1, 96: 2}" + VECTOR_KERNEL.format("v = pto.vlds(x[ROW[x.shape[1]], 0:])"), [], "x: 16x48"),
    "size not tried": (VECTOR_KERNEL.format(NEEDS_HUGE_TILE), ["no-instance"], ""),
    "valid shape": (VECTOR_KERNEL.format(NEEDS_WIDE_TILE), [], ""),
    "no valid shape": (VECTOR_KERNEL.format(NEEDS_WIDE_TILE.replace("40", "0")), ["instruction-rule"], ""),
    "view slice": (VIEW_SLICE, ["no-instance"], ""),
    "no size": (VECTOR_KERNEL.format("v = pto.vlds(x[x.shape[2], 0:])"), ["tuple-index"], ""),
    "option": (VECTOR_KERNEL.format('every = pto.vcmp(v, v, every, pto.get_op_attr("test"))'), [], "test='eq'"),
}


def search(text):
    workspace = workspace_of(text)
    diagnostics, [kernel] = workspace.diagnostics(PATH), workspace.kernels(PATH)
    return diagnostics, kernel.instances(), format_instance(kernel.active_compilation().instance)


def override_fields(monkeypatch, **fields):
    """Give these fields to every diagnostic that is constructed or copied."""
    construct = Diagnostic.__new__

    def overriding(cls, *arguments, **keywords):
        return construct(cls, **construct(cls, *arguments, **keywords)._asdict() | fields)

    monkeypatch.setattr(Diagnostic, "__new__", overriding)
    monkeypatch.setattr(Diagnostic, "_make", classmethod(lambda cls, values: cls(*values)))


@pytest.mark.parametrize("case", CASES)
def test_a_constant_message_gives_the_same_diagnostics_and_instances(case, monkeypatch):
    text, codes, instance = CASES[case]
    diagnostics, instances, shown = search(text)
    assert [each.code for each in diagnostics] == codes
    assert instance in shown

    override_fields(monkeypatch, message="reworded")
    assert search(text) == ([each._replace(message="reworded") for each in diagnostics], instances, shown)


@pytest.mark.parametrize("case", ["memory space", "size not tried"])
def test_the_result_does_depend_on_the_data(case, monkeypatch):
    """Without the data these kernels get a false error, so the test above is not vacuous."""
    override_fields(monkeypatch, expected=(), found=())
    diagnostics, _, _ = search(CASES[case][0])
    assert "error" in [each.severity for each in diagnostics]

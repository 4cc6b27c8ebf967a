import subprocess
import sys

import pytest

import tilelang_dsl as pto
from vpto_lowering import backends
from vpto_native import ir

TILE = {"shape": (8, 64), "memory_space": "ub"}


@pto.vkernel(op="double", dtypes=[(pto.f32,)])
def double(x: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(0, 8, 1):
        lanes = pto.vlds(x[row, 0:])
        pto.vsts(pto.vadd(lanes, lanes, every), x[row, 0:], every)


KERNEL = double.specialize(x=TILE)


def generic(module):
    return module.operation.get_asm(print_generic_op_form=True)


@pytest.mark.parametrize("name", ["text", "pybind"])
def test_each_backend_gives_text_under_the_header(name):
    text = KERNEL.mlir_text(backend=name)
    assert text.startswith("// tilelang.target = a5\n// tilelang.op = double\n")
    assert generic(pto.LoweringResult(text=text).as_module()) == generic(KERNEL.mlir_module().module)
    public = {"text": pto.TextBackend, "pybind": pto.PybindBackend}[name]
    assert isinstance(pto.get_backend(name), public)
    assert str(public().lower(KERNEL.semantic_kernel())) == str(pto.lower_with_backend(KERNEL, name)) == text


def test_a_module_is_real_and_knows_its_source():
    wrapper = KERNEL.mlir_module()
    assert isinstance(wrapper.module, ir.Module)
    assert str(wrapper) == wrapper.text == KERNEL.mlir_text()
    assert __file__ in wrapper.module.operation.get_asm(enable_debug_info=True)
    assert generic(pto.MaterializedMLIRModule(wrapper.text).module) == generic(wrapper.module)


def test_results_convert_both_ways():
    context = ir.Context()
    module = pto.LoweringResult(text=KERNEL.mlir_text()).as_module(context)
    assert module.context is context
    assert "pto.vadd" in pto.LoweringResult(module=module).as_text()
    assert not pto.LoweringResult()
    with pytest.raises(ValueError, match="neither"):
        pto.LoweringResult().as_text()
    with pytest.raises(ValueError, match=":1:"):
        pto.LoweringResult(text="not IR").as_module()


def test_the_text_backend_loads_no_mlir(load):
    path = load("""
        import sys

        @pto.vkernel(op="a")
        def kernel(n: pto.i32):
            return

        if __name__ == "__main__":
            assert "func.func" in kernel.mlir_text()
            print(sorted({"vpto_native", "numpy", "importlib.metadata"} & sys.modules.keys()))
    """).__file__
    assert subprocess.check_output([sys.executable, path], text=True) == "[]\n"


def test_only_the_native_verifier_sees_across_ops(load):
    kernel = load("""
        @pto.vkernel(op="a", dtypes=[(pto.f32,)], advanced=True)
        def kernel(x: pto.Tile):
            state = pto.vldas(x[0, 1:])
            first, _ = pto.vldus(x[0, 1:], state)
            second, _ = pto.vldus(x[1, 1:], state)
    """).kernel.specialize(x=TILE)
    assert "pto.vldus" in kernel.mlir_text()
    with pytest.raises(pto.TileLangFrontendError) as caught:
        kernel.mlir_module()
    assert caught.value.code == "align-chain"
    assert "state" in caught.value.source_line


@pytest.mark.parametrize(
    ("old", "new", "agree", "parses"),
    [
        ("  pto.vsts", "\n// another spelling\n  pto.vsts", True, True),
        ("%arg0", "%renamed", True, True),
        ("pto.vadd", "pto.vsub", False, True),
        ("PAT_ALL", "PAT_VL8", False, True),
        ("pto.vadd", "pto.vnothing", False, False),
    ],
)
def test_backends_are_compared_by_structure(monkeypatch, capsys, old, new, agree, parses):
    text = KERNEL.mlir_text()
    assert old in text
    monkeypatch.setattr(backends, "lower_to_text", lambda _: text.replace(old, new))
    (result,) = pto.run_backend_validation_suite([KERNEL], verbose=True)
    assert (result.ok, result.has_differences, result.text_verify_passed) == (agree, not agree, parses)
    printed = capsys.readouterr().out
    assert f"agree on {int(agree)} of 1" in printed
    if not agree:
        assert new in printed
        with pytest.raises(AssertionError, match="double"):
            pto.run_backend_validation_suite([KERNEL], require_all_match=True)


def test_the_environment_works(capsys):
    assert pto.check_mlir_bindings_available()
    assert pto.PybindBackend().is_available()
    assert pto.verify_environment()
    assert capsys.readouterr().out == ""

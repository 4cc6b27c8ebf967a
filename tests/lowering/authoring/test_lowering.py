"""The IR that particular constructs lower to."""

import re
import subprocess
import sys
from itertools import product

import pytest

import tilelang_dsl as pto
from kernels import PATH, analysed, kernel_text, lower
from vpto_frontend.language.dtypes import DTYPES, is_storage
from vpto_lowering.authoring.pybind import build_module
from vpto_native import pipeline

SCALARS = [name for name, dtype in DTYPES.items() if not is_storage(dtype)]


def ir_of(body, parameters="", dtypes=(), **tiles):
    return lower(analysed(kernel_text(body, parameters), dtypes, **tiles))


def ops_of(text):
    return re.findall(
        r"\b(?:arith|scf|pto)\.(?!constant|entry|tile|kernel_kind|target|ptr|vreg|mask)([a-z_0-9]+)", text
    )


def test_every_scalar_converts_to_every_other():
    lines = [f"pto.{target}(a_{source})" for source, target in product([*SCALARS, "index"], SCALARS)]
    lines += [f"int(a_{source})" for source in SCALARS]
    text = ir_of("\n".join(["a_index = int(a_i64)", *lines]), ", ".join(f"a_{name}: pto.{name}" for name in SCALARS))
    assert "f16 to bf16" not in text
    assert "extui %arg0 : i1 to i32" in text


@pytest.mark.parametrize("name", [name for name in SCALARS if name != "i1"])
def test_every_operator_takes_every_type_that_python_would(name):
    operators = "+ - * / < == >=" + (" // % & | ^ << >>" if "i" in name else "")
    lines = [f"a {operator} b" for operator in operators.split()] + ["min(a, b)", "abs(a)", "-a", "not a", "a + 1"]
    text = ir_of("\n".join(lines), f"a: pto.{name}, b: pto.{name}")
    assert ("cmpi ult" in text) == name.startswith("u")


@pytest.mark.parametrize("number", ["1e-7", "1e22", "-0.0", "'inf'", "'-inf'", "'nan'", "1e300", "65520.0", "0.1"])
def test_both_backends_give_a_float_the_same_bits(number):
    assert ops_of(ir_of("\n".join(f"pto.vbr(pto.{name}({number}))" for name in ("f16", "bf16", "f32")))) == ["vbr"] * 3


def test_only_an_index_that_cannot_be_negative_is_divided_without_sign():
    text = ir_of(
        """
        at = 0
        for r in range(8):
            at = at + r
            at // 3
            (at - 9) // 3
        """
    )
    assert [op for op in ops_of(text) if "div" in op] == ["divui", "floordivsi"]


@pytest.mark.parametrize(
    ("second", "guarded"), [("a > b", False), ("a // 2 > b", False), ("a // b", True), ("pto.load_scalar(p, a)", True)]
)
def test_and_guards_only_what_can_trap_or_has_an_effect(second, guarded):
    text = ir_of(f"b != 0 and {second}", "a: pto.i32, b: pto.i32, p: pto.ptr(pto.i32, GM)")
    assert ("scf.if" in text) == guarded


def test_a_scalar_store_computes_its_value_before_its_address():
    text = ir_of("pto.store_scalar(p, pto.get_block_idx(), pto.get_block_num())", "p: pto.ptr(pto.i64, GM)")
    assert ops_of(text) == ["get_block_num", "get_block_idx", "index_cast", "store_scalar"]


def test_an_unsigned_offset_into_global_memory_keeps_its_top_bit():
    assert "index_castui" in ops_of(ir_of("pto.addptr(p, n)", "p: pto.ptr(pto.i8, GM), n: pto.ui32"))


def test_a_short_view_slice_is_of_the_last_dimensions():
    text = ir_of("part = view[2:6, 0:]\npart.shape[0]", "view: pto.TensorView", [pto.f32])
    assert "offsets = [%c0, %c0, %c0, %c2, %c0]" in text
    assert "-> !pto.partition_tensor_view<1x1x1x4x?xf32>" in text
    assert "get_tensor_view_dim %part, %c3" in text


def test_a_slice_of_a_slice_is_of_the_whole_view():
    text = ir_of("view[2:6, 8:40][1:3, 4:8]", "view: pto.TensorView", [pto.f32])
    assert "%arg0, offsets = [%c0, %c0, %c0, %c3, %c12], sizes = [%c1, %c1, %c1, %c2, %c4]" in text


def test_a_column_major_tile_is_sliced_down_its_columns():
    tile = pto.TileSpecialization((64, 4), pto.MemorySpace.UB, pto.TileConfig.from_mapping({"b_layout": "col_major"}))
    assert re.search(r"pto.vlds %\w+\[%c136\]", ir_of("pto.vlds(x[8:, 2])", "x: pto.Tile", [pto.f32], x=tile))


def test_a_tile_of_one_dimension_is_read_through_a_pointer():
    body = """
        line = pto.Tile((128,), pto.f32, UB)
        pto.vsts(pto.vlds(x[64:]), line[:], pto.make_mask(pto.f32, pto.PAT.ALL))
    """
    assert "memref" not in ir_of(body, "x: pto.Tile", [pto.f32], x=(128,))


def test_a_strict_scope_has_constants_of_its_own():
    text = ir_of(
        """
        pto.vbr(2.0)
        with pto.strict_vecscope(x, 3) as (tile, row):
            pto.vsts(pto.vbr(2.0), tile[row, 0:], pto.make_mask(pto.f32, pto.PAT.EVEN))
        """,
        "x: pto.Tile",
        [pto.f32],
        x=(4, 64),
    )
    assert text.count("arith.constant 2.0") == 2


def test_a_local_tile_may_have_an_address_and_a_run_time_extent():
    text = ir_of("pto.Tile((8, 64), pto.f32, UB, valid_shape=(n, 60), addr=512)", "n: pto.i32")
    assert re.search(r"alloc_tile addr = %c512_i64 valid_row = %\w+ : .*v_row=\?, v_col=60", text)


def test_a_procedure_takes_and_returns_tuples_slices_and_types():
    before = """
        @pto.inline_proc
        def split(start, kinds):
            return pto.vlds(start).astype(kinds[0]), (kinds[1], start)
    """
    body = """
        bits, (kind, again) = split(x[1, 0:], (pto.i32, pto.f32))
        pto.vadds(pto.vlds(again), kind(1), pto.make_mask(kind, pto.PAT.ALL))
    """
    text = lower(analysed(kernel_text(body, "x: pto.Tile", before=before), [pto.f32], x=(4, 64)))
    assert text.count("func.func private") == 1


def test_a_kernel_name_is_escaped_in_ir():
    text = kernel_text("值 = 数 + 1", "数: pto.i32").replace("advanced=True", r'name="a\"b\\ 核"')
    assert '@"a\\22b\\5C \\E6\\A0\\B8"' in lower(analysed(text))


def test_each_op_carries_the_range_of_its_expression():
    module = build_module(analysed(kernel_text("total = a * (a + 1)", "a: pto.i32")))
    printed = pipeline.render(module)
    ranges = {
        line.split()[2]: at[0]
        for line, at in zip(printed.text.splitlines(), printed.lines, strict=False)
        if "arith" in line
    }
    assert ranges["arith.addi"].file.startswith(PATH)
    assert [ranges[name][1:] for name in ("arith.muli", "arith.addi")] == [(3, 12, 3, 23), (3, 17, 3, 22)]


def test_broken_code_leaves_the_rest_with_ir_that_verifies():
    body = """
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        v = pto.vlds(x[0, 0:])
        for r in range(lost):
            v = pto.vadd(v, missing, every)
            if gone:
                v = pto.vabs(v, every)
        pto.vsts(v, x[0, 0:], every)
    """
    kernel = analysed(kernel_text(body, "x: pto.Tile"), [pto.f32], x=(4, 64))
    module = build_module(kernel)
    assert len(kernel.errors) == 3
    assert not pipeline.verify(module)
    assert "pto.vsts" in pipeline.render(module).text


def test_the_text_backend_loads_neither_mlir_nor_numpy(tmp_path):
    script = tmp_path / "script.py"
    checks = "print(kernel.mlir_text())\nimport sys\nassert not {'vpto_native', 'numpy'} & set(sys.modules)\n"
    script.write_text(kernel_text("pto.vbr(1)") + checks)
    assert "pto.vbr" in subprocess.run([sys.executable, script], check=True, capture_output=True, text=True).stdout

"""Types, and the alternative syntax that ptoas parses but does not print."""

import pytest

from vpto_native import ir, pipeline
from vpto_native.dialects import pto

LONG_TILE = "loc=mat, dtype=f16, rows=16, cols=32, v_row=?, v_col=8, blayout=col_major, slayout=row_major, fractal=512"


def read_type(text):
    module = pipeline.parse(f"func.func @k(%x: {text}) {{ return }}")
    return module.body.operations[0].arguments[0].type


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("ptr<f32>", "ptr<f32, gm>"),
        ("ptr<f32, vec>", "ptr<f32, ub>"),
        ("ptr<!pto.f8E8M0, scaling>", "ptr<!pto.f8E8M0, fb>"),
        (
            f"tile_buf<{LONG_TILE}, pad=1>",
            "tile_buf<mat, 16x32xf16, valid=?x8, blayout=col_major, slayout=row_major, pad=1>",
        ),
        ("tile_buf<vec, 8x64xf32, valid=8x64, fractal=512>", "tile_buf<vec, 8x64xf32>"),
        ("tile_buf<left, 16x16xf16>", "tile_buf<left, 16x16xf16, blayout=col_major>"),
    ],
)
def test_a_type_has_one_printed_form(written, printed):
    assert str(read_type(f"!pto.{written}")) == f"!pto.{printed}"


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("vreg<32xf32>", "has 64 lanes, not 32"),
        ("vreg<32xindex>", "cannot hold 'index'"),
        ("vreg<1xi0>", "cannot hold 'i0'"),
        ("vreg<8x8xf32>", "a shape of rank 1"),
        ("mask<b64>", "b8, b16 or b32"),
        ("ptr<f32, l2>", "expected a memory"),
        ("tile_buf<gm, 8x8xf32>", "cannot lie in GM"),
        ("tile_buf<vec, 0x8xf32>", "extent must be from 1"),
        ("tile_buf<vec, 8x8xindex>", "cannot hold 'index'"),
        ("tile_buf<vec, 8x8xf32, valid=9x8>", "valid extent must be from 0 to 8, not 9"),
        ("tile_buf<vec, 8x8xf32, fractal=64>", "32, 512 or 1024"),
        ("tile_buf<vec, 8x8xf32, pad=4>", "from 0 to 3"),
        ("tile_buf<vec, 8x8xf32, pad=1, pad=1>", "given twice"),
        ("tile_buf<vec, 8x8xf32, colour=1>", "no field 'colour'"),
    ],
)
def test_a_wrong_type_is_rejected(written, words):
    with pytest.raises(pipeline.ParseError, match=words):
        read_type(f"!pto.{written}")


def test_types_show_their_parameters_to_python():
    vector, pointer = read_type("!pto.vreg<128xf16>"), read_type("!pto.ptr<i8, l0a>")
    assert (type(vector), vector.lanes, type(vector.element_type)) == (pto.VRegType, 128, ir.F16Type)
    assert (pointer.space, pointer.element_type.width) == (pto.AddressSpace.L0A, 8)
    assert read_type("!pto.mask<b16>").lane_bits == 16
    assert read_type("!pto.tensor_view<?x4xf32>").shape == [None, 4]
    assert isinstance(read_type("!pto.partition_tensor_view<4xf32>"), pto.PartitionViewType)
    assert isinstance(read_type("!pto.align"), pto.AlignType)
    tile = read_type(f"!pto.tile_buf<{LONG_TILE}, pad=2>")
    assert (tile.shape, tile.valid_shape, tile.fractal_bytes) == ([16, 32], [None, 8], 512)
    assert (tile.space, tile.pad) == (pto.AddressSpace.L1, pto.PadValue.Max)
    assert (tile.block_layout, tile.box_layout) == (pto.BlockLayout.ColMajor, pto.BoxLayout.RowMajor)


def reprint(op):
    text = f"""
        !v = !pto.vreg<64xf32>
        !h = !pto.vreg<128xf16>
        !m = !pto.mask<b32>
        func.func @k(%v: !v, %m: !m, %p: !pto.ptr<f32>, %t: !pto.tensor_view<?x8xf32>,
                     %c: !pto.ptr<f32, l0c>, %n: i64) {{
          %i = arith.constant 2 : index
          {op}
          return
        }}"""
    return pipeline.render(pipeline.parse(text)).text


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ('pto.set_flag["PIPE_V", #pto.pipe<PIPE_S>, "EVENT_ID1"]', "pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]"),
        ("pto.barrier #pto.pipe<PIPE_V>", "pto.barrier <PIPE_V>"),
        ("pto.get_buf[#pto.pipe<PIPE_V>, 3]", 'pto.get_buf "PIPE_V", 3, 0'),
        ("%r = pto.addptr %p, %i : <f32, gm> -> <f32, gm>", ": !pto.ptr<f32, gm> -> !pto.ptr<f32, gm>"),
        ('%r = pto.vtrc %v, %m, "ROUND_F" : !v, !m -> !v', ', "F" :'),
        (
            '%r = pto.vcvt %v, %m {round_mode = "ROUND_Z", sat = "RS_DISABLE", part = "PART_ODD"} : !v, !m -> !h',
            '{part = "ODD", rnd = "Z", sat = "NOSAT"}',
        ),
        (
            "%r = pto.partition_view %t, offsets = [%i, %i], sizes = [%i, %i] : !pto.tensor_view<?x8xf32>",
            "-> !pto.partition_tensor_view<2x2xf32>",
        ),
    ],
)
def test_an_op_has_one_printed_form(written, printed):
    assert printed in reprint(written)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ('pto.set_flag["PIPE_V", "PIPE_S", "EVENT_ID8"]', "is no event"),
        ('%r = pto.vcvt %v, %m {round_mode = "R", rnd = "Z"} : !v, !m -> !v', "give one of them"),
        ("%r = pto.vcvt %v, %m {rnd = 1} : !v, !m -> !v", "rnd must be a string"),
        ("pto.mte_l0c_gm %c, %p, %n, %n, %n, %n, %n, %n, sat, nz2nd : i64", "their order is"),
    ],
)
def test_wrong_syntax_is_rejected(written, words):
    with pytest.raises(pipeline.ParseError, match=words):
        reprint(written)


def test_constructors_create_the_same_types_and_attributes_as_the_parser():
    with ir.Context() as context:
        f16, layout = ir.F16Type.get(), {"box_layout": 1, "fractal_bytes": 512, "pad": 2, "compact": 1}
        constructed = {
            "!pto.vreg<256x!pto.hif8>": pto.VRegType.get(256, pto.HiF8Type.get(context)),
            "!pto.mask<b16>": pto.MaskType.get(16, context),
            "!pto.ptr<f16, l1>": pto.PtrType.get(f16, pto.AddressSpace.L1),
            "!pto.partition_tensor_view<2x?xf16>": pto.PartitionViewType.get([2, None], f16),
            "!pto.tile_buf<left, 16x32xf16, valid=?x8, slayout=row_major, pad=2, compact=1>": pto.TileBufType.get(
                [16, 32], f16, [None, 8], pto.AddressSpace.L0A, pto.BlockLayout.RowMajor, **layout
            ),
        }
        assert list(constructed.values()) == [ir.Type.parse(text) for text in constructed]
        assert pto.enum_attr("pipe", "PIPE_V", context) == ir.Attribute.parse("#pto.pipe<PIPE_V>")


def test_constructors_raise_for_invalid_parameters():
    with ir.Context() as context:
        with pytest.raises(ir.MLIRError, match="has 128 lanes, not 64"):
            pto.VRegType.get(64, ir.F16Type.get())
        with pytest.raises(ir.MLIRError, match="out of range"):
            pto.PtrType.get(ir.F16Type.get(), 99)
        with pytest.raises(ValueError, match="PIPE_X"):
            pto.enum_attr("pipe", "PIPE_X", context)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("pto.store_scalar %x, %p[%i] : <i64, gm>, i64", "pto.store_scalar %arg2, %arg0[%arg1] : !pto.ptr<i64, gm>"),
        ("%a = pto.ptrtoint %p : <i64> -> i64", "pto.ptrtoint %arg0 : !pto.ptr<i64, gm>"),
        ("pto.get_buf[#pto.pipe_event_type<TLOAD>, 1]", 'pto.get_buf "PIPE_MTE2", 1, 0'),
        ("pto.rls_buf_dyn[#pto.sync_op_type<TMATMUL>, %i, 1]", 'pto.rls_buf_dyn "PIPE_M", %arg1, 1'),
        ('pto.dcci %p "SINGLE_CACHE_LINE" : !pto.ptr<i64>', 'pto.dcci %arg0 "SINGLE_CACHE_LINE" : !pto.ptr<i64, gm>'),
        ("cf.br ^next\n^next:", "cf.br ^bb1"),
    ],
)
def test_the_other_spellings_of_ptoas_060(written, printed):
    module = pipeline.parse(f"func.func @k(%p: !pto.ptr<i64>, %i: index, %x: i64) {{ {written}\nreturn }}")
    assert printed in pipeline.render(module).text

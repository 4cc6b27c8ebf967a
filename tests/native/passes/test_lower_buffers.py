import pytest

from small_kernels import assert_lines, check, lowered, run_passes

PASSES = "func.func(pto-lower-buffers, pto-fold, pto-simplify)"
ROW = """
    %whole = pto.tile_buf_addr %t : !tile -> !whole
    %row = memref.subview %whole[%r, %c8] [%c1, %c56] [%c1, %c1] : !whole to !row
"""
START = """
    $rows = arith.muli %arg1, %c64
    $start = arith.addi $rows, %c8
"""


def test_the_buffer_offset_is_folded_into_a_vector_access():
    body = ROW + "%v = pto.vlds %row[%c0] : !row -> !v\npto.vsts %v, %whole[%c64], %all : !v, !whole, !m"
    text = run_passes(PASSES, body, "%t: !tile, %r: index")
    assert_lines(text, START + "$v = pto.vlds %arg0[$start] : !pto.ptr<f32, ub>\npto.vsts $v, %arg0[%c64]")
    assert "memref" not in text


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        ('pto.psts %all, %row[%c32], "NORM" : !m, !row, index', "pto.psts $mask, $at[%c32]"),
        ("%s = pto.init_align : !pto.align\npto.vstar %s, %row : !pto.align, !row", "pto.vstar $s, $at"),
        ("%q = pto.castptr %row : !row -> !ub\ncopy_out %q", "pto.copy_ubuf_to_gm $at"),
    ],
)
def test_other_accesses_take_an_advanced_pointer(access, expected):
    text = run_passes(PASSES, ROW + access, "%t: !tile, %r: index, %out: !gm")
    assert_lines(text, START + "$at = pto.addptr %arg0, $start\n" + expected)


def test_a_partition_starts_at_its_offsets_times_the_strides():
    result, text = lowered(
        """
        %part = pto.partition_view %g, offsets = [%c0, %c0, %c0, %c4, %n], sizes = [%c1, %c1, %c1, %n, %c64]
          : !view -> !pto.partition_tensor_view<1x1x1x?x64xf32>
        %gm = pto.tensor_view_addr %part : !pto.partition_tensor_view<1x1x1x?x64xf32> -> !gm
        %rows = pto.get_tensor_view_dim %part, %c3 : !pto.partition_tensor_view<1x1x1x?x64xf32> -> index
        %value = pto.load_scalar %gm[%rows] : !gm -> f32
        pto.store_scalar %value, %gm[%c0] : !gm, f32
        """,
        "%g: !view, %n: index",
    )
    assert result.facts.arguments == ((0, "pointer", None), (0, "stride", 3), (0, "stride", 4), (1, "value", None))
    assert_lines(
        text,
        """
        $down = arith.muli %arg1, %c4
        $across = arith.muli %arg3, %arg2
        $start = arith.addi $down, $across
        $at = pto.addptr %arg0, $start
        $value = pto.load_scalar $at[%arg3]
        """,
    )


def test_only_dynamic_extents_that_are_used_become_arguments():
    result, text = lowered(
        """
        %fixed = pto.tile_valid_rows %a : !tile -> index
        %open = pto.tile_valid_cols %b : !dynamic_tile -> index
        %unused = pto.tile_valid_rows %b : !dynamic_tile -> index
        %v = load %x[%fixed]
        store %v, %x[%open]
        """,
        "%a: !tile, %b: !dynamic_tile, %x: !ub",
    )
    assert result.facts.arguments == ((0, "pointer", None), (1, "pointer", None), (1, "extent", 1), (2, "value", None))
    assert_lines(text, "$v = pto.vlds %arg3[%c4]\npto.vsts $v, %arg3[%arg2]")


def test_a_loop_carries_a_tile_as_its_parts():
    text = run_passes(
        PASSES,
        """
        %last:2 = for %k < %n iter_args(%from = %a, %to = %b) -> (!dynamic_tile, !dynamic_tile) {
          %at = pto.tile_buf_addr %from : !dynamic_tile -> !ub
          %cols = pto.tile_valid_cols %from : !dynamic_tile -> index
          %v = load %at[%c0]
          store %v, %at[%cols]
          scf.yield %to, %from : !dynamic_tile, !dynamic_tile
        }
        """,
        "%a: !dynamic_tile, %b: !dynamic_tile, %n: index",
    )
    assert_lines(
        text,
        """
        $r:4 = scf.for $k = %c0 to %arg4 step %c1 iter_args($p = %arg0, $w = %arg1, $q = %arg2, $u = %arg3)
        pto.vsts $v, $p[$w]
        scf.yield $q, $u, $p, $w
        """,
    )


def test_an_axis_may_be_chosen_at_run_time():
    body = "%d = pto.get_tensor_view_dim %g, %n : !view -> index\n%v = load %x[%d]\nstore %v, %x[%c0]"
    result, text = lowered(body, "%g: !view, %n: index, %x: !ub")
    assert [axis for _, role, axis in result.facts.arguments if role == "extent"] == [0, 1, 2, 3, 4]
    assert_lines(text, "$is = arith.cmpi eq, %arg6, %c4\n$d = arith.select $is, %arg5\n$v = pto.vlds %arg7[$d]")


def test_an_unsupported_memref_op_is_rejected():
    assert not check("%m = memref.alloc() : memref<4xf32>  // cannot-lower").ok


def test_a_hole_fails_lowering_without_a_diagnostic():
    result = check(
        """
        %t = builtin.unrealized_conversion_cast to !dynamic_tile
        %at = pto.tile_buf_addr %t : !dynamic_tile -> !ub
        %v = builtin.unrealized_conversion_cast to !v
        wait MTE2 V 0
        store %v, %at[%c0]
        """
    )
    assert not result.ok

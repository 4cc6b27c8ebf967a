"""Warnings about vector ops, and how the passes treat the accesses that only IR can express."""

import pytest

from small_kernels import assert_lines, check, lowered


@pytest.mark.parametrize(
    ("op", "element", "marker"),
    [
        ("vabs", "si8", ""),
        ("vabs", "ui8", "// undocumented-type"),
        ("vneg", "ui8", ""),
        ("vexp", "i8", "// undocumented-type"),
        ("vnot", "i8", ""),
    ],
)
def test_element_types(op, element, marker):
    vector = f"!pto.vreg<256x{element}>"
    check(f"""
        %v = pto.vlds %x[%c0] : !ub -> {vector}
        %m = pto.pset_b8 "PAT_ALL" : !pto.mask<b8>
        %r = pto.{op} %v, %m : {vector}, !pto.mask<b8> -> {vector}  {marker}
    """)


def test_a_cast_between_vsqz_and_vstur():
    check("""
        %v = load %x[%c0]
        %kept = pto.vsqz %v, %all : !v, !m -> !v
        %bits = pto.vbitcast %kept : !v -> !pto.vreg<64xi32>
        %back = pto.vbitcast %bits : !pto.vreg<64xi32> -> !v
        %0 = pto.init_align : !pto.align
        %1 = pto.vstur %0, %kept, %y, "POST_UPDATE" : !pto.align, !v, !ub -> !pto.align
        %2 = pto.vstur %1, %back, %y, "POST_UPDATE" : !pto.align, !v, !ub -> !pto.align  // missing-vsqz
        pto.vstar %2, %y : !pto.align, !ub
    """)


@pytest.mark.parametrize(("update", "marker"), [(" -> !ub", ""), ("", "// outside-tile")])
def test_a_post_update_offset_is_not_part_of_the_address(update, marker):
    check(f"""
        %t = tile 1x64
        {"%next = " * bool(update)}pto.psts %all, %t[%c4096], "NORM" : !m, !ub, index{update}  {marker}
    """)


def test_an_offset_in_lanes_is_not_added_to_one_in_elements():
    body = """
        %whole = pto.tile_buf_addr %t : !tile -> !whole
        %row = memref.subview %whole[%c1, %c0] [%c1, %c64] [%c1, %c1] : !whole to !row
        %v = pto.vlds %row[%c32] : !row -> !pto.vreg<256xi8>
        %words = pto.vbitcast %v : !pto.vreg<256xi8> -> !v
        store %words, %y[%c0]
    """
    assert_lines(lowered(body, "%t: !tile, %y: !ub")[1], "$row = pto.addptr %arg0, %c64\n$v = pto.vlds $row[%c32]")

import pytest

from small_kernels import check

TILE = "%t = tile 4x64  // note\n"
TILE_WITHOUT_NOTE = "%t = tile 4x64\n"
STORE = "%v = load %x[%c0]\nstore %v, %t[%at]"


@pytest.mark.parametrize(
    "offset",
    [
        "%at = arith.addi %c192, %c64 : index",
        "%at = arith.subi %c0, %c1 : index",
        "%some = arith.remui %n, %c8 : index\n%at = arith.addi %some, %c256 : index",
        "%at = arith.select %p, %c256, %c512 : index",
    ],
)
def test_a_start_that_is_always_outside(offset):
    assert not check(f"{TILE}{offset}\n{STORE}  // outside-tile").ok


@pytest.mark.parametrize(
    "offset",
    [
        "%at = arith.addi %c192, %c56 : index",
        "%at = arith.addi %n, %c256 : index",
        "%at = arith.select %p, %c0, %c512 : index",
    ],
)
def test_a_start_that_may_be_inside(offset):
    assert check(f"{TILE_WITHOUT_NOTE}{offset}\n{STORE}").ok


def test_an_unused_load_is_checked_too():
    check(TILE + "%v = load %t[%c256]  // outside-tile")


def test_a_loop_that_runs_one_row_too_far():
    rows = "for %r < %c{} {{\n%at = arith.muli %r, %c64 : index\n" + STORE
    result = check(TILE + rows.format(5) + "  // outside-tile\n}")
    assert "byte 1024 of a tile that has 1024" in result.diagnostics[0].message
    assert check(TILE_WITHOUT_NOTE + rows.format(4) + "\n}").ok


def test_a_loop_carried_offset():
    loop = "%end = for %r < %c5 iter_args(%at = %c0) -> index {\n%next = arith.addi %at, %c64 : index\n"
    check(TILE + loop + STORE + "  // outside-tile\nscf.yield %next : index\n}")


@pytest.mark.parametrize(
    "guard", ["%in = arith.cmpi slt, %r, %c4 : index\nscf.if %in {", "scf.for %k = %r to %c4 step %c1 {"]
)
def test_the_last_iteration_may_be_guarded(guard):
    assert check(f"{TILE_WITHOUT_NOTE}for %r < %c5 {{\n%at = arith.muli %r, %c64 : index\n{guard}\n{STORE}\n}}\n}}").ok


def test_code_that_never_runs_is_not_checked():
    assert check(TILE_WITHOUT_NOTE + "scf.if %false {\n%v = load %t[%c256]\n}").ok


def test_a_parameter_gets_a_warning_at_most():
    body = "%at = pto.tile_buf_addr %t : !tile -> !ub\n%v = load %at[%c256]  // outside-parameter\n%w = load %at[%c248]"
    assert check(body, "%t: !tile").ok


@pytest.mark.parametrize(
    "copy",
    [
        "%at = %t + %c11\ncopy_in %at",
        "%at = %t + %c4\ncopy_out %at",
        "%at = pto.castptr %l40 : i64 -> !ub\ncopy_in %at",
        "%rows = arith.muli %n, %c64 : index\n%row = %t + %rows\n%at = %row + %c1\ncopy_in %at",
        "copy_in %t, %l6, %l40, %l40",
        "copy_in %x, %l6, %l40, %l40",
    ],
)
def test_a_misaligned_copy(copy):
    assert not check(f"{TILE_WITHOUT_NOTE}{copy}  // copy-alignment", hazards=False).ok


@pytest.mark.parametrize(
    "copy",
    [
        "%at = %t + %c8\ncopy_in %at",
        "%at = %t + %n\ncopy_in %at",
        "%at = %x + %c3\ncopy_in %at",
        "copy_in %t, %l1, %l40, %l40",
        "copy_in %t, %l6, %l40, %l64",
        "copy_in %t, %l6, %l40, %l0",
        "pto.copy_ubuf_to_ubuf %x, %t, %l0, %l2, %l1, %l3, %l5 : !ub, !ub, i64, i64, i64, i64, i64",
    ],
)
def test_a_copy_that_may_be_aligned(copy):
    assert check(TILE_WITHOUT_NOTE + copy).ok


def test_a_copy_that_a_loop_makes_misaligned():
    loop = TILE_WITHOUT_NOTE + "for %r < %c4 {{\n%by = arith.muli %r, %c{} : index\n%at = %t + %by\ncopy_in %at {}\n}}"
    assert not check(loop.format(10, "// copy-alignment")).ok
    assert check(loop.format(16, "")).ok


@pytest.mark.parametrize(
    "body",
    [
        "%v = load %t[%c3]  // misaligned-access",
        "%v = load %t[%c8]\nstore %v, %t[%c68]  // misaligned-access",
        "for %k < %c4 {\n%v = load %t[%k]  // misaligned-access\n}",
        "%v = load %t[%n]",
        "%v = load %x[%c3]",
        '%v = pto.vlds %t[%c3] {dist = "BRC_B32"} : !ub -> !v',
    ],
)
def test_a_provably_misaligned_vector_access_gets_a_warning(body):
    assert check(TILE_WITHOUT_NOTE + body, hazards=False).ok


def test_misaligned_rows_with_an_unknown_count_get_a_warning():
    assert check(
        TILE_WITHOUT_NOTE
        + "%rows = arith.index_cast %n : index to i64\ncopy_in %t, %rows, %l40, %l40  // copy-alignment"
    ).ok


def test_a_parameter_may_have_rows_of_any_length():
    ragged = "!pto.tile_buf<vec, 6x10xf32>"
    body = f"%at = pto.tile_buf_addr %t : {ragged} -> !ub\ncopy_in %at, %l6, %l40, %l40"
    assert check(body, f"%t: {ragged}, %gm: !gm").ok


def test_a_copy_that_writes_past_the_end():
    assert check(TILE + "copy_in %t, %l5, %l256, %l256  // copy-overrun").ok
    assert check(TILE_WITHOUT_NOTE + "copy_in %t, %l4, %l256, %l256").ok


@pytest.mark.parametrize(
    ("tile", "column", "marker"), [("local", 64, "// outside-tile"), ("local", 56, ""), ("given", 64, "")]
)
def test_a_column_past_the_end_of_its_row(tile, column, marker):
    body = f"""
        %local = pto.alloc_tile : !tile
        %whole = pto.tile_buf_addr %{tile} : !tile -> !whole
        %row = memref.subview %whole[%c0, %c{column}] [%c1, %c8] [%c1, %c1] : !whole to !row
        %v = load %x[%c0]
        pto.vsts %v, %row[%c0], %all : !v, !row, !m  {marker}
    """
    assert check(body, "%given: !tile, %x: !ub").ok == (not marker)


def test_extreme_64_bit_values_do_not_overflow():
    int64_min, int64_max = -(2**63), 2**63 - 1
    check(f"{TILE}%v = load %t[%c{int64_min}]  // outside-tile\n%w = load %t[%c{int64_max}]  // outside-tile")
    check(f"{TILE}copy_in %t, %l{2**21 - 1}, %l{2**21 - 1}, %l{2**21 - 32}  // copy-overrun")
    check(f"{TILE_WITHOUT_NOTE}copy_in %t, %l{int64_max}, %l-1, %l{int64_min}  // operand-range")

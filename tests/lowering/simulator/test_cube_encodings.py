"""The cube core's ops do what ptoas encodes, even where their types or their defaults suggest something else."""

import numpy as np
import pytest

from vpto_text import F8E4M3, In, assert_same, codes, i64s, noise, run_text

f32, f16, i32, i8, u8 = np.float32, np.float16, np.int32, np.int8, np.uint8
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"
# One strip of the accumulator, so its layout is row-major.
SUMS = np.arange(-384, 384, 3, dtype=i32).reshape(16, 16)
TABLE = "!pto.ptr<f32, fb>"


def write_back(sums, out, clauses="nz2nd", types="", before="", **more):
    body = f"{before} pto.mte_l0c_gm %sums, %out, #16, #16, #16, #16, #0, #0, {clauses} : $sums, $out, {i64s(6)}{types}"
    return run_text(body, sums=In(sums, "l0c"), out=In(out, "gm"), **more)


def with_table(address, words, sums, out, clause):
    before = f"""%table = pto.castptr #{address} : i64 -> {TABLE}
        pto.mte_l1_fb %words, %table, #{words.nbytes // 64} nburst(#1, #0, #0) : $words, {TABLE}, {i64s(4)}"""
    return write_back(sums, out, clause, f", {TABLE}", before, words=In(words, "l1"))


def reported(run):
    return [each.code for each in run.diagnostics]


def test_the_default_layout_is_row_major():
    strips = noise(f32, 2, 16, 16)
    body = f"pto.mte_l0c_gm %sums, %out, #16, #32, #16, #32, #0, #0 : $sums, $out, {i64s(6)}"
    assert_same(run_text(body, sums=In(strips, "l0c"), out=In(np.zeros((16, 32), f32), "gm"))["out"], np.hstack(strips))


@pytest.mark.parametrize("dtype", [f16, i8, i32])
def test_without_a_mode_nothing_is_converted(dtype):
    sums = SUMS.astype(f32)
    assert_same(write_back(sums, np.zeros_like(sums).view(dtype))["out"].view(f32), sums)


def test_unconverted_values_overrun_a_narrower_array():
    assert "out-of-bounds-access" in reported(write_back(SUMS.astype(f32), np.zeros((16, 16), f16)))


def test_the_mode_selects_the_type_that_is_written():
    run = write_back(SUMS.astype(f32), np.zeros((16, 16), np.int16), "pre_quant(#1.0:f32, mode = f32_f16)", ", f32")
    assert_same(run["out"].view(f16), SUMS.astype(f16))


@pytest.mark.parametrize("dtype", [i8, u8])
@pytest.mark.parametrize(("mode", "accumulator"), [("req8_scalar", i32), ("qf322b8_pre_scalar", f32)])
def test_a_scalar_scale_gives_unsigned_bytes(mode, accumulator, dtype):
    run = write_back(
        SUMS.astype(accumulator), np.zeros((16, 16), dtype), f"pre_quant(#0.75:f32, mode = {mode})", ", f32"
    )
    assert_same(run["out"].view(u8), (SUMS * 0.75).round().clip(0, 255).astype(u8))


def test_each_word_of_a_table_has_its_own_sign_and_offset():
    signed = np.arange(16) % 2
    words = (int(f32(0.5).view(np.uint32)) | signed << 46 | 5 << 37).astype(np.uint64)
    run = with_table(128, words, SUMS, np.zeros((16, 16), i8), "pre_quant(%table, mode = req8_vec)")
    scaled = (SUMS * 0.5 + 5).round()
    assert reported(run) == []
    assert_same(run["out"], np.where(signed, scaled.clip(-128, 127), scaled.clip(0, 255)).astype(i32).astype(i8))


@pytest.mark.parametrize(
    ("address", "expected"),
    [(65536 + 64, []), (64, ["open-result"]), (65536 + 32, ["misaligned-access"]), (4096, ["out-of-bounds-access"])],
)
def test_slopes_are_read_from_the_second_bank(address, expected):
    slopes, sums = np.arange(16, dtype=f32) / 16, SUMS.astype(f32)
    run = with_table(address, slopes, sums, np.zeros_like(sums), "pre_relu(%table, mode = vector_relu)")
    assert sorted(set(reported(run)) - {"table-bank"}) == expected
    if not expected:
        assert_same(run["out"], np.where(sums < 0, sums * slopes, sums))


@pytest.mark.parametrize(
    ("clause", "corner", "expected"), [(", sat", 65504, []), (", nosat", np.inf, []), ("", 65504, ["open-result"])]
)
def test_an_overflow_is_specified_only_with_a_clause(clause, corner, expected):
    sums = SUMS.astype(f32)
    sums[0, 0] = 1e6
    run = write_back(sums, np.zeros((16, 16), f16), f"pre_quant(#1.0:f32, mode = f32_f16){clause}", ", f32")
    assert (run["out"][0, 0], reported(run)) == (corner, expected)


@pytest.mark.parametrize(
    ("before", "clause", "values", "expected"),
    [
        ("", ", sat", [-65504, 0], []),
        ("", ", sat(preserve_nan)", [-65504, np.nan], []),
        (f"pto.set_ctrl #{1 << 48} : i64", "", [-np.inf, np.nan], []),
        (f"pto.set_ctrl #{1 << 50} : i64", "", [-65504, np.nan], ["open-result"]),
    ],
)
def test_saturating_an_infinity_and_a_nan(before, clause, values, expected):
    sums = SUMS.astype(f32)
    sums[3, :2] = -np.inf, np.nan
    run = write_back(sums, np.zeros((16, 16), f16), f"pre_quant(#1.0:f32, mode = f32_f16){clause}", ", f32", before)
    assert_same(run["out"][3, :2], f16(values))
    assert reported(run) == expected


def test_eight_bit_floats_are_scaled_and_saturated():
    clauses = "pre_quant(#1.5:f32, mode = qf322fp8_pre_scalar), sat"
    run = write_back(SUMS.astype(f32), np.zeros((16, 16), F8E4M3), clauses, ", f32")
    assert_same(run["out"], (SUMS * 1.5).clip(-448, 448).astype(F8E4M3))


def test_an_atomic_update_uses_the_type_that_it_names():
    sums, old = SUMS.astype(f32), noise(f32, 16, 16)
    run = write_back(sums, old.copy(), "atomic(type = s32, op = max)")
    assert_same(run["out"].view(i32), np.maximum(sums.view(i32), old.view(i32)))
    assert "open-result" in reported(write_back(sums, old, "atomic(type = f16, op = add)"))


def test_the_control_register_makes_a_writeback_atomic():
    s32_min = 4 << 6 | 2 << 9
    run = write_back(SUMS, np.zeros_like(SUMS), before=f"pto.set_ctrl #{s32_min} : i64")
    assert_same(run["out"], SUMS.clip(None, 0))


def test_relu_of_unconverted_integers_is_unspecified():
    assert reported(write_back(SUMS, np.zeros_like(SUMS), "pre_relu(mode = normal_relu)")) == ["open-result"]


@pytest.mark.parametrize(("pitch", "expected"), [(16, []), (12, ["misaligned-access"])])
def test_the_rows_of_an_on_chip_destination_are_aligned(pitch, expected):
    body = f"pto.mte_l0c_l1 %sums, %out, #16, #8, #16, %pitch : $sums, $out, {i64s(4)}"
    arrays = {"sums": In(SUMS, "l0c"), "out": In(np.zeros_like(SUMS), "l1")}
    assert reported(run_text(body, pitch=np.int64(pitch), **arrays)) == expected


@pytest.mark.parametrize(("n", "split"), [(4096, 0), (16, 2)])
def test_a_writeback_checks_its_fields_at_run_time(n, split):
    body = f"pto.mte_l0c_gm %sums, %out, #16, %n, #16, #16, #0, #0, nz2nz(%split) : $sums, $out, {i64s(7)}"
    arrays = {"sums": In(noise(f32, 16, 16), "l0c"), "out": In(np.zeros(256, f32), "gm")}
    assert codes(run_text(body, n=np.int64(n), split=np.int64(split), **arrays)) == [("operand-range", 1)]


def test_a_load_with_six_operands_copies_a_rectangle_of_fractals():
    # Indexed by strip, by fractal in the strip, and by value.
    source = noise(f16, 3, 4, 256)
    body = f"pto.mte_l1_l0a %x, %y, #1, #2, #2, #1, #4, #2 : $x, $y, {i64s(6)}"
    assert_same(run_text(body, x=In(source, "l1"), y=In(np.zeros((2, 256), f16), "l0a"))["y"], source[2, 1:3])


def test_a_load_of_too_many_fractals_is_rejected():
    body = f"pto.mte_l1_l0a %x, %y, #16, %k, #0, #0 : $x, $y, {i64s(4)}"
    arrays = {"x": In(noise(f32, 16, 16), "l1"), "y": In(np.zeros((16, 16), f32), "l0a")}
    assert codes(run_text(body, k=np.int64(2048), **arrays)) == [("operand-range", 1)]


def test_the_scales_of_a_slice_follow_its_address():
    # Two blocks, each with two scales for sixteen rows. The product uses only the second half of K.
    powers = np.repeat([127, 130], 32).astype(u8)
    arguments = {
        "a": In(np.ones(16 * 128, F8E4M3), "l0a"),
        "b": In(np.ones(64 * 16, F8E4M3), "l0b"),
        "p": In(powers, "l1", "f8E4M3FN"),
        "c": In(np.zeros(256, f32), "l0c"),
    }
    body = f"""%half = pto.addptr %a, #1024:index : $a -> $a
        pto.mte_l1_l0a_mx %p, %a, #16, #64, #0, #0 : $p, $a, {i64s(4)}
        pto.mte_l1_l0a_mx %p, %half, #0, #1, #1, #1, #2, #1 : $p, $a, {i64s(6)}
        pto.mte_l1_l0b_mx %p, %b, #64, #16, #0, #0 : $p, $b, {i64s(4)}
        {BARRIER} pto.mad_mx %half, %b, %c, #16, #16, #64 : $a, $b, $c, {i64s(3)}"""
    run = run_text(body, **arguments)
    assert reported(run) == []
    assert_same(run["c"], np.full(256, 64 * 8, f32))
    assert "pipe-race" in reported(run_text(body.replace(BARRIER, ""), **arguments))


def test_a_narrow_accumulator_is_unspecified():
    ones = np.ones((16, 16), f16)
    body = f"pto.mad %a, %b, %c, #16, #16, #16 : $a, $b, $c, {i64s(3)}"
    assert "open-result" in reported(run_text(body, a=In(ones, "l0a"), b=In(ones.copy(), "l0b"), c=In(0 * ones, "l0c")))


@pytest.mark.parametrize(("strip_stride", "expected"), [(16, []), (8, ["open-result"])])
def test_overlapping_fractals_are_unspecified(strip_stride, expected):
    body = f"""pto.mte_gm_l1_frac %x, %y, nd2nz, shape(#16, #32), src_layout(#64),
        dst_group(#1, #1, #{strip_stride}, #0), ctrl(#0, #0:i1)
        : $x, $y, nd2nz, shape i64, i64, src_layout(i64), dst_group {i64s(4)}, ctrl i64, i1"""
    assert reported(run_text(body, x=In(noise(f16, 16, 32), "gm"), y=In(np.zeros(512, f16), "l1"))) == expected

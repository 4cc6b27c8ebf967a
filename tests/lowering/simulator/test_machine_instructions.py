"""The instructions that ptoas emits, with words that are packed here by hand, against NumPy."""

import numpy as np
import pytest

from vpto_text import BF16, F8E4M3, In, assert_same, i64s, noise, run_text

f32, f16, u8 = np.float32, np.float16, np.uint8
BARRIER = "pto.barrier <PIPE_ALL>"
TABLE = "!pto.ptr<f32, fb>"
ROW_MAJOR, COLUMN_MAJOR, STARTS_AT_ZERO = 1 << 43, 1 << 62, 1 << 63
SUMS = np.arange(-768, 768, 3, dtype=f32).reshape(16, 32)


def word(bits):
    return f"#{bits - (bits >> 63 << 64)}"


def strips(matrix, width):
    """The fractal layout: strips of `width` columns, one after another."""
    return np.stack(np.hsplit(matrix, matrix.shape[1] // width))


def result(run, name="out"):
    assert not run.diagnostics
    return run[name]


def whole(dtype, *shape, seed=0):
    return noise(f32, *shape, seed=seed).round().astype(dtype)


def test_a_copy_to_l1_repeats_in_the_loops_of_its_registers():
    body = f"""pto.set_loop1_stride_outtol1 #{32 << 40 | 128} : i64
        pto.set_loop2_stride_outtol1 #{96 << 40 | 32} : i64
        pto.set_loop_size_outtol1 #{2 << 21 | 3} : i64
        pto.copy_gm_to_cbuf %x, %out, #1, #32, #0, #0 : $x, $out, {i64s(4)}"""
    x = noise(f32, 3, 4, 8)
    run = run_text(body, x=In(x, "gm"), out=In(np.zeros((2, 3, 8), f32), "l1"))
    assert_same(result(run), x[:, :2].transpose(1, 0, 2))


@pytest.mark.parametrize("mode", ["nd2nz", "dn2nz"])
def test_matrices_are_loaded_as_fractals(mode):
    x = noise(f16, 2, 16, 32)
    source = x if mode == "nd2nz" else x.transpose(0, 2, 1).copy()
    body = f"""pto.set_mte2_nz_para #{32 << 48 | 16 << 32 | 1 << 16 | 2} : i64
        pto.copy_gm_to_cbuf_multi_{mode} %x, %out, #0, #{source.strides[1]}, #0, #16, #32, #1024, %no
            : $x, $out, {i64s(6)}, i1"""
    run = run_text(
        f"%no = arith.constant false {body}", x=In(source, "gm"), out=In(np.zeros((2, 2, 16, 16), f16), "l1")
    )
    assert_same(result(run), np.stack([strips(matrix, 16) for matrix in x]))


@pytest.mark.parametrize(("bits", "pattern"), [(16, 0x56785678), (32, 0x12345678)])
def test_a_fill_skips_its_gaps(bits, pattern):
    body = f"""pto.raw_fill_l1 %out, #32, #{0x12345678}:i32, #2, #2, #1 {{fill_word_bits = {bits}}}
        : $out, i64, i32, {i64s(3)}"""
    expected = np.uint32([0, 1, 1, 0, 1, 1, 0])[:, None].repeat(8, axis=1) * np.uint32(pattern)
    assert_same(result(run_text(body, out=In(np.zeros_like(expected), "l1"))), expected)


@pytest.mark.parametrize(("dtype", "converts"), [(f16, "true"), (BF16, "false"), (f32, "false")])
def test_a_bias_is_widened(dtype, converts):
    x = noise(dtype, 32)
    body = f"""%converts = arith.constant {converts}
        pto.copy_cbuf_to_bt %x, %out, %converts, #1, #{x.nbytes // 32}, #0, #0 : $x, $out, i1, {i64s(4)}"""
    assert_same(result(run_text(body, x=In(x, "l1"), out=In(np.zeros(32, f32), "bt"))), x.astype(f32))


def multiply(a, b, flags, before="", op="mad_raw", **more):
    (m, k), (n, _), width = a.shape, b.shape, 32 // a.itemsize
    names = ["a", "b", "out", *(["bias"] if "bias" in op else [])]
    operands, types = (", ".join(sign + name for name in names) for sign in "%$")
    body = f"{before} pto.{op} {operands}, {word(flags | n << 24 | k << 12 | m)} : {types}, i64"
    out = In(np.ones((n // 16, m, 16), f32), "l0c")
    return np.hstack(
        result(run_text(body, a=In(strips(a, width), "l0a"), b=In(strips(b, width), "l0b"), out=out, **more))
    )


def with_control(*changes):
    """Each change is a bit and its new value."""
    steps = [
        f"%ctrl{number + 1} = pto.sbitset{value} %ctrl{number}, #{bit} : i64, i64 -> i64"
        for number, (bit, value) in enumerate(changes)
    ]
    return "\n".join(["%ctrl0 = pto.get_ctrl : i64", *steps, f"pto.set_ctrl %ctrl{len(steps)} : i64\n"])


def test_bits_of_the_word_choose_what_a_product_is_added_to():
    a, b, bias = whole(f16, 16, 48), whole(f16, 32, 48, seed=1), whole(f32, 32)
    product = a.astype(f32) @ b.T.astype(f32)
    np.testing.assert_array_equal(multiply(a, b, STARTS_AT_ZERO), product)
    np.testing.assert_array_equal(multiply(a, b, 0), product + 1)
    np.testing.assert_array_equal(multiply(a, b, 1 << 62, op="mad_bias_raw", bias=In(bias, "bt")), product + bias)


@pytest.mark.parametrize(("changes", "expected"), [((), 1 + 2**-11), (((46, 1),), 1), (((46, 1), (47, 1)), 1 + 2**-10)])
def test_the_control_register_rounds_to_tf32(changes, expected):
    a, b = np.full((16, 16), 1 + 2**-11, f32), np.eye(16, dtype=f32)
    assert (multiply(a, b, STARTS_AT_ZERO, with_control(*changes)) == expected).all()


def test_scales_are_at_a_sixteenth_of_their_matrix_address():
    a, b = whole(F8E4M3, 16, 64), whole(F8E4M3, 16, 64, seed=1)
    exponents = np.random.default_rng(0).integers(125, 130, (16, 2), u8)
    before = "\n".join(
        f"""%at{side} = pto.castptr %{side} : ${side} -> i64
        %scaled{side} = arith.shrui %at{side}, #4 : i64
        %to{side} = pto.castptr %scaled{side} : i64 -> ${side}
        pto.load_cbuf_to_c{side}_mx %scales, %to{side}, #0, #0, #1, #1, #1, #1 : $scales, ${side}, {i64s(6)}
        {BARRIER}\n"""
        for side in "ab"
    )
    found = multiply(a, b, STARTS_AT_ZERO, before, "mad_mx_raw", scales=In(exponents.view(F8E4M3), "l1"))
    scales = 2.0 ** (exponents - 127.0).repeat(32, axis=1)
    np.testing.assert_array_equal(found, (a.astype(f32) * scales) @ (b.astype(f32) * scales).T)


def write_back(out, modes, before="", n=32, stride=32, loop3=1, sums=SUMS, **more):
    body = f"""{before}
        pto.set_loop3_para #{loop3 & (1 << 40) - 1}, #{loop3 >> 40} : i64, i64
        pto.copy_matrix_cc_to_gm %sums, %out, #{stride << 32 | 16 << 16 | n << 4}, {word(modes | 16)}
            : $sums, $out, i64, i64"""
    return run_text(body, sums=In(strips(sums, 16), "l0c"), out=In(out, "gm"), **more)


def quantisation(mode):
    return mode >> 5 << 29 | mode % 32 << 34


def test_the_layouts_of_a_writeback():
    assert_same(result(write_back(np.zeros((16, 32), f32), ROW_MAJOR)), SUMS)
    channel = f"pto.set_channel_para #0, #{1 << 8} : i64, i64"
    assert_same(result(write_back(np.zeros((32, 16), f32), COLUMN_MAJOR, channel, stride=16)), SUMS.T)
    assert_same(result(write_back(np.zeros((2, 16, 16), f32), 0, stride=256)), strips(SUMS, 16))
    assert_same(result(write_back(np.zeros((4, 16, 8), f32), 1 << 42, stride=128)), strips(SUMS, 8))
    twice = write_back(np.zeros((2, 16, 16), f32), ROW_MAJOR, n=16, stride=16, loop3=256 << 32 | 32 << 16 | 2)
    assert_same(result(twice), strips(SUMS, 16))


def test_a_scale_a_slope_and_a_clip_come_from_registers():
    before = f"""pto.set_quant_pre #{f32(0.5).view(np.uint32)} : i64
        pto.set_relu_alpha #{f32(0.25).view(np.uint32)} : i64
        pto.set_fix_clip_relu #{f16(100).view(np.uint16)} : i64"""
    run = write_back(np.zeros((16, 32), f16), ROW_MAJOR | quantisation(32) | 2 << 39 | 1 << 30, before)
    assert_same(result(run), np.minimum(np.where(SUMS < 0, SUMS / 8, SUMS / 2), 100).astype(f16))


def test_tables_are_found_by_their_offsets_in_two_banks():
    scales, slopes = np.arange(1, 33, dtype=f32), np.linspace(0, 31 / 32, 32, dtype=f32)
    before = f"""%scale_table = pto.castptr #384 : i64 -> {TABLE}
        %slope_table = pto.castptr #{65536 + 320} : i64 -> {TABLE}
        pto.copy_cbuf_to_fbuf %scales, %scale_table, #1, #4, #0, #0 : $scales, {TABLE}, {i64s(4)}
        pto.copy_cbuf_to_fbuf %slopes, %slope_table, #1, #2, #0, #0 : $slopes, {TABLE}, {i64s(4)}
        pto.set_fpc #{3 << 8 | 5} : i64"""
    tables = {"scales": In(np.stack([scales, 0 * scales], 1), "l1"), "slopes": In(slopes, "l1")}
    run = write_back(np.zeros((16, 32), f32), ROW_MAJOR | quantisation(14) | 3 << 39, before, **tables)
    np.testing.assert_array_equal(result(run), np.where(SUMS < 0, SUMS * slopes, SUMS) * scales)


def test_tables_that_are_arguments_are_found_too():
    scales, slopes = np.arange(1, 33, dtype=f32), np.linspace(0, 31 / 32, 32, dtype=f32)
    fields = [
        f"""%at_{name} = pto.castptr %{name} : ${name} -> i64
        %units_{name} = arith.shrui %at_{name}, #{shift} : i64
        %field_{name} = arith.andi %units_{name}, #255 : i64\n"""
        for name, shift in (("scales", 7), ("slopes", 6))
    ]
    before = f"""{"".join(fields)} %high = arith.shli %field_scales, #8 : i64
        %fpc = arith.ori %high, %field_slopes : i64
        pto.set_fpc %fpc : i64"""
    tables = {"scales": In(np.stack([scales, 0 * scales], 1), "fb"), "slopes": In(slopes, "fb")}
    run = write_back(np.zeros((16, 32), f32), ROW_MAJOR | quantisation(14) | 3 << 39, before, **tables)
    np.testing.assert_array_equal(result(run), np.where(SUMS < 0, SUMS * slopes, SUMS) * scales)


@pytest.mark.parametrize(
    ("changes", "expected", "codes"),
    [([(48, 0)], 65504, []), ([(48, 1)], np.inf, []), ([(45, 0)], 65504, ["open-result"])],
)
def test_the_saturation_bit_counts_once_the_kernel_has_chosen_it(changes, expected, codes):
    modes, sums = ROW_MAJOR | quantisation(1), np.full((16, 32), 1e6, f32)
    run = write_back(np.zeros((16, 32), f16), modes, with_control(*changes), sums=sums, options={"from_ptoas": "0.60"})
    assert (run["out"] == expected).all()
    assert [each.code for each in run.diagnostics] == codes


def test_a_register_that_was_never_set_is_an_error():
    (error,) = write_back(np.zeros((16, 32), f16), ROW_MAJOR | quantisation(32)).diagnostics
    assert error.code == "invalid-operand"
    assert "set_quant_pre" in error.message


@pytest.mark.parametrize("modes", [quantisation(63), quantisation(21), 4 << 39])
def test_modes_without_a_specification_are_not_simulated(modes):
    run = write_back(np.zeros((16, 32), f32), ROW_MAJOR | modes)
    assert [each.code for each in run.diagnostics] == ["not-simulated"]

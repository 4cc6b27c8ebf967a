"""Rounding, saturation, and which lanes a conversion reads and writes."""

import numpy as np
import pytest

from vpto_lowering.simulator.formats import decode, encode_float
from vpto_text import BF16, F8E4M3, F8E5M2, apply, assert_same, bits, codes, noise, run_op

f32, f16, i64, i32, i16, i8, u8 = np.float32, np.float16, np.int64, np.int32, np.int16, np.int8, np.uint8
EVERY = np.ones(64, bool)
HALVES = [-2.5, -1.5, -0.75, -0.5, 0.25, 0.5, 1.5, 2.0, 2.5]
WHOLE = {
    "R": [-2, -2, -1, 0, 0, 0, 2, 2, 2],
    "A": [-3, -2, -1, -1, 0, 1, 2, 2, 3],
    "F": [-3, -2, -1, -1, 0, 0, 1, 2, 2],
    "C": [-2, -1, 0, 0, 1, 1, 2, 2, 3],
    "Z": [-2, -1, 0, 0, 0, 0, 1, 2, 2],
}


def repeated(values, dtype):
    return np.resize(np.array(values, dtype), 256 // np.dtype(dtype).itemsize)


@pytest.mark.parametrize("mode", WHOLE)
def test_rounding_to_whole_numbers(mode):
    x = repeated(HALVES, f32)
    assert_same(apply("vcvt", x, EVERY, gives=[i32], rnd=mode, sat="SAT"), repeated(WHOLE[mode], i32))
    assert_same(apply("vtrc", x, EVERY, gives=[f32], round_mode=mode), repeated(WHOLE[mode], f32))


@pytest.mark.parametrize("mode", "RAFCZO")
@pytest.mark.parametrize(("element", "dtype"), [("f16", f16), ("bf16", BF16), ("f8e4m3", F8E4M3), ("f8e5m2", F8E5M2)])
def test_every_gap_between_floats_rounds_by_its_mode(mode, element, dtype):
    size = np.dtype(dtype).itemsize
    with np.errstate(invalid="ignore"):
        values = np.arange(1 << 8 * size - 1, dtype=f"u{size}").view(dtype).astype(float)
    values = values[np.isfinite(values)]
    low, high, odd = values[:-1], values[1:], np.arange(len(values) - 1) % 2 == 1
    for sign in (1, -1):
        for fraction in (0, 0.25, 0.5, 0.75):
            rounds_up = {
                "R": odd if fraction == 0.5 else fraction > 0.5,
                "A": fraction >= 0.5,
                "F": sign < 0 < fraction,
                "C": sign > 0 < fraction,
                "Z": False,
                "O": ~odd & (fraction > 0),
            }[mode]
            rounded = encode_float(sign * (low + fraction * (high - low)), element, mode)
            np.testing.assert_array_equal(decode(rounded, element), sign * np.where(rounds_up, high, low))


@pytest.mark.parametrize(
    ("mode", "sat", "expected"),
    [
        ("R", "SAT", [65504, -65504, 65504, 0]),
        ("R", "NOSAT", [np.inf, -np.inf, np.inf, np.nan]),
        ("Z", "NOSAT", [65504, -65504, np.inf, np.nan]),
        ("F", "NOSAT", [65504, -np.inf, np.inf, np.nan]),
    ],
)
def test_floats_that_overflow(mode, sat, expected):
    x = repeated([1e6, -1e6, np.inf, np.nan], f32)
    assert_same(apply("vcvt", x, EVERY, gives=[f16], rnd=mode, sat=sat, part="EVEN")[:8:2], np.array(expected, f16))


def test_integers_that_overflow():
    x = repeated([70000, -70000, -5], i32)
    assert apply("vcvt", x, EVERY, gives=[i16], sat="SAT", part="EVEN")[:6:2].tolist() == [32767, -32768, -5]
    assert apply("vcvt", x, EVERY, gives=[i16], sat="NOSAT", part="EVEN")[:6:2].tolist() == [4464, -4464, -5]
    assert apply("vcvt", x, EVERY, gives=[u8], sat="SAT", part="P2")[2:12:4].tolist() == [255, 0, 0]
    widened = apply("vcvt", repeated([-9, 0, 9, 0], i16), np.ones(128, bool), gives=[np.uint32], part="EVEN")
    assert widened[:2].tolist() == [0, 9]
    huge = repeated([3e9, -np.inf, np.nan], f32)
    assert apply("vcvt", huge, EVERY, gives=[i32], rnd="R", sat="SAT")[:3].tolist() == [2**31 - 1, -(2**31), 0]
    assert codes(run_op("vcvt", huge, EVERY, gives=[i32], rnd="R", sat="NOSAT")) == [("open-result", 3)]


def test_a_wide_integer_is_rounded_once():
    just_past_a_tie = np.array([2**60 + 2**36 + 1, -(2**60) - 1], i64)
    assert encode_float(decode(just_past_a_tie, "i64"), "f32")[0] == 2.0**60 + 2.0**37
    assert encode_float(decode(just_past_a_tie, "i64"), "f32", "F")[1] == -(2.0**60) - 2.0**37


@pytest.mark.parametrize(("part", "first"), [("EVEN", 0), ("ODD", 1)])
def test_even_and_odd_parts(part, first):
    wide, narrow, mask, fine = noise(f32), noise(f16), bits(64), bits(128)
    expected = np.zeros(128, BF16)
    expected[first::2] = (wide * mask).astype(BF16)
    assert_same(apply("vcvt", wide, mask, gives=[BF16], rnd="R", sat="SAT", part=part), expected)
    assert_same(apply("vcvt", narrow, fine, gives=[f32], part=part), (narrow * fine)[first::2].astype(f32))
    powers = np.exp(narrow.astype(float) - 1).astype(f32) * fine
    assert_same(apply("vexpdif", narrow, np.ones(128, f16), fine, gives=[f32], part=part), powers[first::2])


@pytest.mark.parametrize("first", range(4))
def test_quarter_parts(first):
    x, tiny, every = noise(i8), noise(F8E4M3), np.ones(256, bool)
    assert_same(apply("vcvt", x, every, gives=[i32], part=f"P{first}"), x[first::4].astype(i32))
    assert_same(apply("vcvt", tiny, every, gives=[f32], part=f"P{first}"), tiny[first::4].astype(f32))


@pytest.mark.parametrize("element", ["hif8", "f4e1m2x2", "f4e2m1x2"])
def test_table_decoded_types_round_trip(element):
    every_code = np.arange(256, dtype=u8)
    assert_same(encode_float(decode(every_code, element), element), every_code)


def test_values_of_table_decoded_types():
    finite = np.unique(abs(decode(np.arange(1, 0x6F, dtype=u8), "hif8")))
    assert (finite[0], finite[-1]) == (2.0**-22, 2.0**15)
    assert finite[(finite >= 1) & (finite < 2)].tolist() == [1 + eighths / 8 for eighths in range(8)]
    assert decode(np.array([0xF1], u8), "f4e2m1x2").tolist() == [0.5, -6]
    assert decode(np.array([0xF1], u8), "f4e1m2x2").tolist() == [0.25, -1.75]
    assert decode(encode_float(np.array([2.5, -100.0]), "f4e2m1x2"), "f4e2m1x2").tolist() == [2, -6]

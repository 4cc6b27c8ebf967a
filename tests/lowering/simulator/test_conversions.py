"""Rounding, saturation, and which lanes a conversion reads and writes."""

import numpy as np
import pytest

from vpto_frontend.dialect import vcvt_options
from vpto_text import BF16, F8E4M3, F8E5M2, In, apply, assert_same, bits, codes, element_of, noise, run_op, run_text

f32, f16, i64, i32, i16, i8, u8 = np.float32, np.float16, np.int64, np.int32, np.int16, np.int8, np.uint8
u32, u16 = np.uint32, np.uint16
HIF8, F4E1M2, F4E2M1 = "!pto.hif8", "!pto.f4E1M2x2", "!pto.f4E2M1x2"
EVERY = np.ones(64, bool)
HALVES = [-2.5, -1.5, -0.75, -0.5, 0.25, 0.5, 1.5, 2.0, 2.5]
WHOLE = {
    "R": [-2, -2, -1, 0, 0, 0, 2, 2, 2],
    "A": [-3, -2, -1, -1, 0, 1, 2, 2, 3],
    "F": [-3, -2, -1, -1, 0, 0, 1, 2, 2],
    "C": [-2, -1, 0, 0, 1, 1, 2, 2, 3],
    "Z": [-2, -1, 0, 0, 0, 0, 1, 2, 2],
}
ROUNDINGS = {
    "R": np.rint,
    "A": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "F": np.floor,
    "C": np.ceil,
    "Z": np.trunc,
    "O": lambda x: np.where(np.floor(x) % 2, np.floor(x), np.ceil(x)),
}


def repeated(values, dtype):
    return np.resize(np.array(values, dtype), 256 // np.dtype(dtype).itemsize)


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(1 << 8 * size).astype(f"u{size}").view(dtype)


def as_double(x):
    with np.errstate(invalid="ignore"):
        return x.astype(float)


def convert(x, target, name="vcvt", source=None, **modes):
    """Convert an array of any length, through the last part. A type that NumPy lacks is given by its name in the IR."""
    dtype, element = (u8, target) if isinstance(target, str) else (target, None)
    # The lanes on each side that belong together.
    group_in, group_out = 1 + (target in (F4E1M2, F4E2M1)), 1 + (source in (F4E1M2, F4E2M1))
    size_in, size_out = x.itemsize * group_in, np.dtype(dtype).itemsize * group_out
    word, count = max(size_in, size_out), len(x) // group_in
    if size_in != size_out:
        modes["part"] = "ODD" if word == 2 * min(size_in, size_out) else "P3"
    inputs, outputs = np.zeros((2, -(-count * word // 256) * 256 // word, word), u8)
    inputs[:count, -size_in:] = x.view(u8).reshape(count, size_in)
    arrays = {
        "x": In(inputs.ravel().view(x.dtype), element=source),
        "y": In(outputs.ravel().view(dtype), "ub", element),
    }
    lanes_in, lanes_out = (256 // each.array.itemsize for each in arrays.values())
    v, w = (
        f"!pto.vreg<{lanes_in}x{source or element_of(x.dtype)}>",
        f"!pto.vreg<{lanes_out}x{element or element_of(dtype)}>",
    )
    attributes = ", ".join(f'{key} = "{value}"' for key, value in modes.items())
    body = f"""pto.vecscope {{ scf.for %i = #0:index to #{inputs.size // 256}:index step #1:index {{
        %from = arith.muli %i, #{lanes_in}:index : index
        %to = arith.muli %i, #{lanes_out}:index : index
        %v = pto.vlds %x[%from] : $x -> {v}
        %w = "pto.{name}"(%v, %m) {{{attributes}}} : ({v}, $m) -> {w}
        pto.vsts %w, %y[%to], %n : {w}, $y, $n
    }} }}"""
    run = run_text(body, **arrays, m=np.ones(max(lanes_in, 64), bool), n=np.ones(max(lanes_out, 64), bool))
    assert run.diagnostics == []
    assert not outputs[:, :-size_out].any()
    return outputs[:count, -size_out:].ravel().view(dtype)


def gaps(ascending, mode):
    """Return numbers at each quarter between neighbouring magnitudes, of both signs, and what they round to."""
    signs, ranks = np.meshgrid([1, -1], np.arange(4 * len(ascending) - 3) / 4)
    rounded = abs(ROUNDINGS[mode](signs * ranks)).astype(int)
    between = np.interp(ranks, np.arange(len(ascending)), ascending)
    return (signs * between).ravel(), (signs * ascending[rounded]).ravel()


@pytest.mark.parametrize("mode", WHOLE)
def test_rounding_to_whole_numbers(mode):
    x = repeated(HALVES, f32)
    assert_same(apply("vcvt", x, EVERY, gives=[i32], rnd=mode, sat="SAT"), repeated(WHOLE[mode], i32))
    assert_same(apply("vtrc", x, EVERY, gives=[f32], round_mode=mode), repeated(WHOLE[mode], f32))


@pytest.mark.parametrize(
    ("source", "target", "mode"),
    [(f32, target, mode) for target in (f16, BF16) for mode in "RAFCZO"]
    + [(source, target, mode) for source in (f16, BF16) for target in (F8E4M3, F8E5M2) for mode in "RAFCZ"],
)
def test_every_gap_between_floats_rounds_by_its_mode(source, target, mode):
    values = as_double(every_value(target))
    between, expected = gaps(np.unique(abs(values[np.isfinite(values)])), mode)
    assert_same(convert(between.astype(source), target, rnd=mode, sat="NOSAT"), expected.astype(target))


@pytest.mark.parametrize("mode", "RAFCZO")
@pytest.mark.parametrize(("source", "target"), [(f16, i8), (f16, u8), (f16, i16), (f16, i32), (BF16, i32), (f32, i16)])
def test_every_16_bit_float_rounds_and_saturates_to_an_integer(source, target, mode):
    x, limits = every_value(BF16 if source is BF16 else f16), np.iinfo(target)
    clamped = np.clip(np.nan_to_num(as_double(x)), limits.min, limits.max)
    modes = {"rnd": mode} | ({} if (source, target) == (f16, i32) else {"sat": "SAT"})
    assert_same(convert(x.astype(source), target, **modes), ROUNDINGS[mode](clamped).astype(target))


@pytest.mark.parametrize("mode", "RAFCZ")
@pytest.mark.parametrize("dtype", [f16, BF16])
def test_every_16_bit_float_rounds_to_a_whole_number(dtype, mode):
    x = every_value(dtype)
    x = x[np.isfinite(as_double(x))]
    rounded = convert(x, dtype, "vtrc", round_mode=mode)
    assert_same(rounded.view(u16), ROUNDINGS[mode](as_double(x)).astype(dtype).view(u16))


@pytest.mark.parametrize(
    ("source", "target"), [(f16, f32), (BF16, f32), (F8E4M3, f32), (F8E5M2, f32), (i16, f32), (i8, f16), (u8, f16)]
)
def test_widening_is_exact(source, target):
    x = every_value(source)
    with np.errstate(invalid="ignore"):
        assert_same(convert(x, target), x.astype(target))


@pytest.mark.parametrize("source", [i8, u8, i16, u16, i32, u32, i64])
def test_integers_saturate_or_wrap(source):
    x = noise(source, 1024) >> (np.arange(1024) % np.iinfo(source).bits).astype(source)
    for target in (u8, i16, u16, i32, u32, i64):
        if (options := vcvt_options(element_of(source), element_of(target))) is None:
            continue
        clamped = np.clip(x.astype(i64), np.iinfo(target).min, np.iinfo(target).max).astype(target)
        assert_same(convert(x, target, **{"sat": "SAT"} if "sat" in options else {}), clamped)
        if "sat" in options:
            assert_same(convert(x, target, sat="NOSAT"), x.astype(target))


@pytest.mark.parametrize("mode", "RAFCZO")
@pytest.mark.parametrize(("source", "target", "first"), [(i16, f16, 2**12), (i32, f32, 2**25), (i64, f32, 2**25)])
def test_integers_round_to_floats(source, target, first, mode):
    between, expected = gaps(first + 4.0 * np.arange(100), mode)
    assert_same(convert(between.astype(source), target, rnd=mode), expected.astype(target))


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


@pytest.mark.parametrize(("dtype", "largest"), [(F8E4M3, 448), (F8E5M2, 57344)])
@pytest.mark.parametrize("mode", "RAZ")
def test_only_rounding_to_even_is_known_to_saturate_to_8_bit_floats(mode, dtype, largest):
    options = {"gives": [dtype], "rnd": mode, "sat": "SAT", "part": "P0"}
    fitting = apply("vcvt", repeated([largest, -largest, 3, np.nan], f32), EVERY, **options)
    assert_same(fitting[:16:4], np.array([largest, -largest, 3, 0], dtype))
    run = run_op("vcvt", repeated([3, -5.0 * largest], f32), EVERY, **options)
    assert_same(run["r0"][:8:4], np.array([3, -largest], dtype))
    assert codes(run) == ([] if mode == "R" else [("open-result", 3)])


def test_packed_pairs_of_bf16_move_as_one_lane():
    x, y = noise(BF16), np.zeros(128, BF16)
    pairs, pointer = "!pto.vreg<64x!pto.bf16x2>", "!pto.ptr<!pto.bf16x2, ub>"
    body = f"""%p = pto.castptr %x : $x -> {pointer}
        pto.vecscope {{
          %v = pto.vlds %p[#0:index] : {pointer} -> {pairs}
          %r:2 = pto.vintlv %v, %v : {pairs}, {pairs} -> {pairs}, {pairs}
          %lanes = pto.vbitcast %r#0 : {pairs} -> !pto.vreg<128xbf16>
          pto.vsts %lanes, %y[#0:index], %all : !pto.vreg<128xbf16>, $y, $all
        }}"""
    run = run_text(body, x=In(x), y=In(y), all=np.ones(128, bool))
    assert run.diagnostics == []
    assert_same(run["y"], np.repeat(x[:64].reshape(32, 2), 2, axis=0).ravel())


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
    assert convert(just_past_a_tie, f32, rnd="R")[0] == 2.0**60 + 2.0**37
    assert convert(just_past_a_tie, f32, rnd="F")[1] == -(2.0**60) - 2.0**37


@pytest.mark.parametrize("target", [i16, i32, i64])
def test_the_most_negative_integer_does_not_overflow(target):
    lowest = np.iinfo(target).min
    for sat in ("SAT", "NOSAT"):
        assert convert(np.array([lowest], f32), target, rnd="R", sat=sat).tolist() == [lowest]
    assert convert(np.array([-lowest], f32), target, rnd="R", sat="SAT").tolist() == [-lowest - 1]


def test_scaling_and_converting():
    x, mask, expected = repeated([2049, -2049, 0.25], f32), bits(64), np.zeros(128, f16)
    expected[1::2] = repeated([1025, -1025, 0.125], f32) * mask
    assert_same(apply("vmulscvt", x, f32(0.5), mask, gives=[f16], rnd="A", part="ODD"), expected)
    assert codes(run_op("vmulscvt", x, f32(100), EVERY, gives=[f16], rnd="A", part="ODD")) == [("open-result", 3)]


@pytest.mark.parametrize(
    ("part", "last", "reaches"), [("EVEN", True, False), ("ODD", False, False), ("ODD", True, True)]
)
def test_an_undefined_lane_matters_only_if_it_is_converted(part, last, reaches):
    # The vector's last lane lies past the end of the array.
    run = run_op("vcvt", np.ones(127, f16), np.append(np.ones(127, bool), last), gives=[f32], part=part)
    assert codes(run) == [("out-of-bounds-access", 2)] * reaches
    assert all("`r0[63]`" in each.message for each in run.diagnostics)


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


def test_hif8():
    values = convert(every_value(u8), f32, source=HIF8)
    assert_same(values[[0, 0x80, 0x6F, 0xEF]], np.array([0, np.nan, np.inf, -np.inf], f32))
    assert_same(convert(values, HIF8, rnd="A", sat="NOSAT"), every_value(u8))
    finite = np.unique(abs(values[np.isfinite(values)]))
    assert (finite[1], finite[-1]) == (2.0**-22, 2.0**15)
    assert finite[(finite >= 1) & (finite < 2)].tolist() == [1 + eighths / 8 for eighths in range(8)]
    between, expected = gaps(finite, "A")
    assert_same(values[convert(between.astype(f32), HIF8, rnd="A", sat="SAT")], expected.astype(f32))


@pytest.mark.parametrize("mode", "RAFCZ")
@pytest.mark.parametrize(
    ("element", "magnitudes"), [(F4E1M2, np.arange(8) / 4), (F4E2M1, [0, 0.5, 1, 1.5, 2, 3, 4, 6])]
)
def test_pairs_of_4_bit_floats(element, magnitudes, mode):
    values, pairs = np.concatenate([magnitudes, np.negative(magnitudes)]).astype(BF16), every_value(u8)
    assert_same(convert(pairs, BF16, source=element), values[np.stack([pairs & 15, pairs >> 4], 1).ravel()])
    between, expected = gaps(np.array(magnitudes), mode)
    rounded = convert(np.append(between, [100, -np.inf]).astype(BF16), element, rnd=mode)
    assert_same(convert(rounded, BF16, source=element), np.append(expected, values[[7, 15]]).astype(BF16))

"""Ops on vectors and masks, compared with NumPy."""

import operator

import ml_dtypes
import numpy as np
import pytest

from vpto_text import BF16, In, apply, assert_same, bits, codes, noise, run_op, run_text, vreg

f32, f16, i32, i16, i8, u32, u16, u8 = (
    *(np.float32, np.float16, np.int32, np.int16, np.int8),
    *(np.uint32, np.uint16, np.uint8),
)
B8, B16, B32 = (f"!pto.mask<b{width}>" for width in (8, 16, 32))
MASKS = {256: B8, 128: B16, 64: B32}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def masked(mask, values, dtype):
    return np.where(mask, values, np.zeros_like(values)).astype(dtype)


def leaky(values, slope):
    return np.where(values < 0, values * slope, values)


def cases(*rows):
    return [(name, reference, dtype) for name, reference, dtypes in rows for dtype in dtypes]


@pytest.mark.parametrize(
    ("name", "reference", "dtype"),
    cases(
        ("vabs", abs, [f32, f16, i8]),
        ("vneg", operator.neg, [f32, i16]),
        ("vnot", operator.invert, [i32, u8]),
        ("vrelu", lambda x: x.clip(0), [f32, i32]),
        ("vexp", lambda x: np.exp(x.astype(float)), [f32, f16]),
        ("vln", lambda x: np.log(x.astype(float)), [f32, f16]),
        ("vsqrt", np.sqrt, [f32, f16]),
    ),
)
def test_one_vector(name, reference, dtype):
    x = noise(dtype)
    mask = bits(len(x))
    assert_same(apply(name, x, mask, gives=[dtype]), masked(mask, reference(x), dtype))


@pytest.mark.parametrize(
    ("name", "reference", "dtype"),
    cases(
        ("vadd", operator.add, [f32, f16, BF16, i32, i8, u16]),
        ("vsub", operator.sub, [f32, BF16, u8]),
        ("vmul", operator.mul, [f32, f16, BF16, i32, i16]),
        ("vdiv", operator.truediv, [f32, f16]),
        ("vmax", np.maximum, [f32, BF16, i8, u8]),
        ("vmin", np.minimum, [f16, i32, u32]),
        ("vand", operator.and_, [i16]),
        ("vor", operator.or_, [u32]),
        ("vxor", operator.xor, [i8]),
        ("vprelu", leaky, [f32, f16]),
    ),
)
def test_two_vectors(name, reference, dtype):
    x, y = noise(dtype), noise(dtype, seed=1)
    mask = bits(len(x))
    assert_same(apply(name, x, y, mask, gives=[dtype]), masked(mask, reference(x, y), dtype))


@pytest.mark.parametrize(
    ("name", "reference", "dtype"),
    cases(
        ("vadds", operator.add, [f32, BF16, i8, u32]),
        ("vmuls", operator.mul, [f16, i32]),
        ("vmaxs", np.maximum, [f32, u16]),
        ("vmins", np.minimum, [i16, u8]),
        ("vlrelu", leaky, [f32, f16]),
    ),
)
def test_a_vector_and_a_scalar(name, reference, dtype):
    x, scalar = noise(dtype), noise(dtype, seed=1).max()
    mask = bits(len(x))
    assert_same(apply(name, x, scalar, mask, gives=[dtype]), masked(mask, reference(x, scalar), dtype))


def edge_values(dtype):
    if np.dtype(dtype).kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([0, 1, 3, low, high, high // 2 + 1], dtype)
    info = ml_dtypes.finfo(dtype)
    return np.array([0, 1, -3, info.max, -info.max, info.smallest_subnormal, np.inf, -np.inf, np.nan], dtype)


@pytest.mark.parametrize("dtype", [f32, f16, BF16, i8, u8, i16, u16, i32, u32, np.int64, np.uint64])
def test_every_type_at_its_limits(dtype):
    lanes = len(noise(dtype))
    x, y = (np.random.default_rng(seed).choice(edge_values(dtype), lanes) for seed in (0, 1))
    # A b32 mask has two bits for each 64-bit lane.
    every = np.ones(max(lanes, 64), bool)
    references = {"vadd": np.add, "vsub": np.subtract, "vmul": np.multiply, "vmax": np.maximum, "vmin": np.minimum}
    for name, reference in references.items():
        assert_same(apply(name, x, y, every, gives=[dtype]), reference(x, y))
    less = apply("vcmp", x, y, every, gives=[MASKS[len(every)]], cmp_mode="lt")
    assert_same(less[:: len(every) // lanes], x < y)
    if np.dtype(dtype).kind in "iu":
        assert_same(apply("vmula", x, x, y, every, gives=[dtype]), x + x * y)
    for name, find in (("vcmax", np.argmax), ("vcmin", np.argmin)):
        result = apply(name, x, every, gives=[dtype])
        assert_same(result[:1], x[[find(x)]])
        assert result.view(f"u{x.itemsize}")[1] == find(x)


@pytest.mark.parametrize(("dtype", "quiet"), [(f32, 0x7FC00000), (f16, 0x7E00), (BF16, 0x7FC0)])
def test_arithmetic_gives_one_nan_on_every_cpu(dtype, quiet):
    x = np.resize(np.array([np.inf, -np.nan], dtype), len(noise(dtype)))
    result = apply("vsub", x, x, np.ones(len(x), bool), gives=[dtype])
    assert set(result.view(f"u{x.itemsize}").tolist()) == {quiet}


@pytest.mark.parametrize("name", ["vmax", "vmin"])
@pytest.mark.parametrize("dtype", [f32, f16, BF16])
def test_of_two_zeros_max_and_min_give_the_second(name, dtype):
    x = np.resize(np.array([0.0, -0.0], dtype), len(noise(dtype)))
    assert apply(name, x, -x, np.ones(len(x), bool), gives=[dtype]).tobytes() == (-x).tobytes()


@pytest.mark.parametrize(
    "x",
    [
        np.arange(2**16, dtype=u16).view(f16),
        np.arange(2**16, dtype=u16).view(BF16),
        noise(u32, 2**15).view(f32),
        np.linspace(-105, 90, 2**15, dtype=f32),
    ],
    ids=["every f16", "every bf16", "any f32", "f32 from underflow to overflow"],
)
def test_the_exponential_is_correctly_rounded(x):
    lanes = 256 // x.itemsize
    body = f"""pto.vecscope {{ scf.for %i = #0:index to #{len(x)}:index step #{lanes}:index {{
        %v = pto.vlds %x[%i] : $x -> {vreg(x.dtype)}
        %r = pto.vexp %v, %m : {vreg(x.dtype)}, $m -> {vreg(x.dtype)}
        pto.vsts %r, %x[%i], %m : {vreg(x.dtype)}, $x, $m
    }} }}"""
    expected = np.exp(x.astype(float)).astype(x.dtype)
    assert_same(run_text(body, x=In(x.copy()), m=np.ones(lanes, bool))["x"], expected)


def test_the_absolute_value_reads_unsigned_lanes_as_signed():
    x = np.resize(u16([5, 0xFFFB, 0x8000]), 128)
    assert apply("vabs", x, np.ones(128, bool), gives=[u16])[:3].tolist() == [5, 5, 0x8000]


def test_integer_division_rounds_toward_zero():
    x, y = np.resize(i32([7, -7, 7, -(2**31), 2**31 - 1]), 64), np.resize(i32([2, 2, -2, -1, 3]), 64)
    every = np.ones(64, bool)
    assert apply("vdiv", x, y, every, gives=[i32])[:5].tolist() == [3, -3, -3, -(2**31), 715827882]
    assert codes(run_op("vdiv", x, 0 * y, every, gives=[i32])) == [("zero-divisor", 4)]
    assert codes(run_op("vdiv", x.view(u32), y.view(u32), every, gives=[u32])) == [("not-simulated", 4)]


def test_bitwise_ops_on_floats():
    x = noise(f16)
    even, odd = masked(np.arange(128) % 2 == 0, x, f16), masked(np.arange(128) % 2 == 1, x, f16)
    assert_same(apply("vor", even, odd, np.ones(128, bool), gives=[f16]), x)


@pytest.mark.parametrize("dtype", [i32, u32, i16, u8])
def test_shifts(dtype):
    x = noise(dtype)
    counts, every = (np.arange(len(x)) % (8 * x.itemsize)).astype(dtype), np.ones(len(x), bool)
    assert_same(apply("vshl", x, counts, every, gives=[dtype]), x << counts)
    assert_same(apply("vshr", x, counts, every, gives=[dtype]), x >> counts)
    assert_same(apply("vshls", x, i16(3), every, gives=[dtype]), x << 3)
    assert_same(apply("vshrs", x, i16(3), every, gives=[dtype]), x >> 3)


def test_signed_counts_do_not_make_a_shift_arithmetic():
    body = """pto.vecscope {
        %v = pto.vlds %x[#0:index] : $x -> !pto.vreg<64xui32>
        %by = pto.vbr #4:i32 : i32 -> !pto.vreg<64xsi32>
        %r = pto.vshr %v, %by, %m : !pto.vreg<64xui32>, !pto.vreg<64xsi32>, $m -> !pto.vreg<64xui32>
        pto.vsts %r, %x[#0:index], %m : !pto.vreg<64xui32>, $x, $m
    }"""
    assert_same(run_text(body, x=In(noise(u32)), m=np.ones(64, bool))["x"], noise(u32) >> 4)


@pytest.mark.parametrize("count", [32, -1, 256])
def test_a_shift_past_the_width_is_unspecified(count):
    run = run_op("vshls", noise(i32), i16(count), bits(64), gives=[i32])
    assert [(found.code, found.severity) for found in run.diagnostics] == [("open-result", "warning")]


def test_fused_ops_round_once():
    near_one, every = np.full(64, 1 + 2.0**-12, f32), np.ones(64, bool)
    rounded, lost = -(near_one * near_one), np.full(64, 2.0**-24, f32)
    assert_same(apply("vmula", rounded, near_one, near_one, every, gives=[f32]), lost)
    assert_same(apply("vmadd", near_one, near_one, rounded, every, gives=[f32]), lost)
    assert_same(apply("vaxpy", near_one, rounded, near_one[0], every, gives=[f32]), lost)


@pytest.mark.parametrize(("dtype", "bits_kept"), [(f16, 11), (BF16, 8)])
def test_fused_ops_on_16_bits_do_not_round_to_f32_first(dtype, bits_kept):
    # The product is a tie, which would round up to even. The addend is too small to change it in f32.
    x, y, tiny = (np.full(128, value, dtype) for value in (1 + 2.0 ** (1 - bits_kept), 1536, -(2.0**-24)))
    result = apply("vmula", tiny, x, y, np.ones(128, bool), gives=[dtype])
    assert_same(result, np.full(128, 1536 + 2.0 ** (11 - bits_kept), dtype))


@pytest.mark.parametrize("name", ["vmula", "vmadd", "vaxpy"])
def test_inactive_lanes_of_fused_ops_are_unspecified(name):
    x, mask = noise(f32), bits(64)
    run = run_op(name, x, x, x[0] if name == "vaxpy" else x, mask, gives=[f32])
    assert [(found.code, found.severity) for found in run.diagnostics] == [("open-result", "warning")]


def test_a_mask_discards_the_unspecified_lanes_of_a_fused_op():
    body = """pto.vecscope {
        %v = pto.vlds %x[#0:index] : $x -> !pto.vreg<64xf32>
        %r = pto.vaxpy %v, %v, %a, %m : !pto.vreg<64xf32>, !pto.vreg<64xf32>, f32, $m -> !pto.vreg<64xf32>
        pto.vsts %r, %x[#0:index], %m : !pto.vreg<64xf32>, $x, $m
    }"""
    run = run_text(body, x=In(np.ones(64, f32)), a=f32(2), m=bits(64))
    assert not run.diagnostics
    assert_same(run["x"], np.where(bits(64), f32(3), f32(1)))


def test_scaling_and_converting_rounds_ties_away_from_zero():
    x, mask = np.resize(f32([1024.5, -1024.5, 0.25]), 64), np.arange(64) != 1
    result = apply("vmulscvt", x, f32(2), mask, gives=[f16], rnd="A", part="ODD")
    assert result[:10].tolist() == [0, 2050, 0, 0, 0, 0.5, 0, 2050, 0, -2050]
    assert codes(run_op("vmulscvt", x, f32(100), mask, gives=[f16], rnd="A", part="EVEN")) == [("open-result", 3)]


@pytest.mark.parametrize("dtype", [i32, u32])
def test_widening_multiply(dtype):
    x, y = noise(dtype), noise(dtype, seed=1)
    low, high = apply("vmull", x, y, np.ones(64, bool), gives=[dtype, dtype])
    joined = [(top << 32) + bottom for top, bottom in zip(high.tolist(), low.view(u32).tolist(), strict=True)]
    assert joined == [a * b for a, b in zip(x.tolist(), y.tolist(), strict=True)]


@pytest.mark.parametrize(
    ("first", "second", "reference"), [("vaddc", "vaddcs", np.add), ("vsubc", "vsubcs", np.subtract)]
)
def test_carries_make_wide_arithmetic(first, second, reference):
    x, y, every = noise(np.uint64, 64), noise(np.uint64, 64, seed=1), np.ones(64, bool)
    (x_low, x_high), (y_low, y_high) = (each.view(u32).reshape(64, 2).T.copy() for each in (x, y))
    low, carry = apply(first, x_low, y_low, every, gives=[u32, B32])
    high, last = apply(second, x_high, y_high, carry, every, gives=[u32, B32])
    assert_same(np.stack([low, high], 1).view(np.uint64).ravel(), reference(x, y))
    assert_same(last, x + y < x if first == "vaddc" else x >= y)


@pytest.mark.parametrize("mode", ["eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("dtype", [f32, u16, i8])
def test_comparison(mode, dtype):
    x, y = noise(dtype), noise(dtype, seed=1)
    y[::3] = x[::3]
    if dtype is f32:
        x[1:9] = np.nan
    mask, test, gives = bits(len(x)), getattr(operator, mode), [MASKS[len(x)]]
    assert_same(apply("vcmp", x, y, mask, gives=gives, cmp_mode=mode), test(x, y) & mask)
    assert_same(apply("vcmps", x, y[0], mask, gives=gives, cmp_mode=mode), test(x, y[0]) & mask)


def test_selection():
    x, y, mask = noise(f16), noise(f16, seed=1), bits(128)
    assert_same(apply("vsel", x, y, mask, gives=[f16]), np.where(mask, x, y))


def zero_padded(values, dtype):
    return np.pad(np.asarray(values).astype(dtype), (0, 256 // np.dtype(dtype).itemsize - len(values)))


@pytest.mark.parametrize(("dtype", "wide"), [(f32, f32), (f16, f16), (i32, i32), (i16, i32), (u8, u16)])
def test_the_sum_widens_small_integers(dtype, wide):
    x = noise(dtype)
    mask = bits(len(x))
    assert_same(apply("vcadd", x, mask, gives=[wide]), zero_padded([sum(x[mask].tolist())], wide))


@pytest.mark.parametrize(("name", "pick"), [("vcmax", max), ("vcmin", min)])
@pytest.mark.parametrize(("dtype", "index_type"), [(f32, u32), (f16, u16), (i16, u16)])
def test_max_and_min_return_the_first_index(name, pick, dtype, index_type):
    x = np.tile(noise(dtype, 16), 16 // np.dtype(dtype).itemsize)
    mask = bits(len(x))
    result = apply(name, x, mask, gives=[dtype])
    assert result[0] == pick(x[mask])
    assert result.view(index_type)[1] == np.flatnonzero(mask & (x == result[0]))[0]
    assert not result[2:].any()


def test_max_and_min_with_no_active_lanes():
    none = np.zeros(64, bool)
    assert apply("vcmax", noise(f32), none, gives=[f32])[0] == -np.inf
    assert apply("vcmin", noise(i32), none, gives=[i32])[0] == 2**31 - 1


@pytest.mark.parametrize(
    ("name", "reduce", "identity", "group"),
    [("vcgadd", np.sum, 0, 8), ("vcgmax", np.max, -np.inf, 8), ("vcgmin", np.min, np.inf, 8), ("vcpadd", np.sum, 0, 2)],
)
def test_groups_reduce_into_the_first_lanes(name, reduce, identity, group):
    x, mask = noise(f32), bits(64)
    expected = reduce(np.where(mask, x.astype(float), identity).reshape(-1, group), axis=1)
    assert_same(apply(name, x, mask, gives=[f32]), zero_padded(expected, f32))


@pytest.mark.parametrize("dtype", [f32, f16])
def test_groups_order_signed_zeros(dtype):
    groups = np.zeros((8, 32 // np.dtype(dtype).itemsize), dtype)
    groups[0, 0], groups[1, 1:], groups[2] = -0.0, -0.0, -0.0
    x, every = groups.ravel(), np.ones(groups.size, bool)
    assert np.signbit(apply("vcgmax", x, every, gives=[dtype])[:4]).tolist() == [False, False, True, False]
    assert np.signbit(apply("vcgmin", x, every, gives=[dtype])[:4]).tolist() == [True, True, True, False]


def test_groups_of_bytes_wrap():
    x = noise(i8)
    expected = zero_padded(x.reshape(8, 32).astype(int).sum(1), i8)
    assert_same(apply("vcgadd", x, np.ones(256, bool), gives=[i8]), expected)


@pytest.mark.parametrize(("name", "pick"), [("vcbmax", max), ("vcbmin", min)])
@pytest.mark.parametrize("dtype", [f32, i32])
def test_an_extreme_comes_with_a_mask_of_its_lanes(name, pick, dtype):
    x, mask = np.tile(noise(dtype, 8), 8), bits(64)
    value, where = apply(name, x, mask, gives=[dtype, B32])
    assert_same(value, zero_padded([pick(x[mask])], dtype))
    assert_same(where, mask & (x == value[0]))


@pytest.mark.parametrize(("name", "counts"), [("dhistv2", operator.eq), ("chistv2", operator.le)])
@pytest.mark.parametrize("half", [0, 1])
def test_histograms(name, counts, half):
    totals, samples, mask = noise(u16), noise(u8, seed=1), bits(256)
    added = [sum(counts(sample, 128 * half + at) for sample in samples[mask].tolist()) for at in range(128)]
    assert_same(apply(name, totals, samples, mask, i32(half), gives=[u16]), totals + u16(added))


def test_filling():
    x, mask = noise(i16), bits(128)
    assert_same(apply("vbr", u8(200), gives=[u8]), np.full(256, 200, u8))
    assert_same(apply("vdup", f16(1.5), mask, gives=[f16]), masked(mask, np.full(128, 1.5), f16))
    assert_same(apply("vdup", x, mask, gives=[i16]), mask * x[0])
    assert_same(apply("vdup", x, mask, gives=[i16], position="HIGHEST"), mask * x[-1])
    assert_same(apply("vci", i8(100), gives=[i8], order="ASC"), (100 + np.arange(256)).astype(i8))
    assert_same(apply("vci", f32(0.5), gives=[f32], order="DESC"), 0.5 - np.arange(64, dtype=f32))


def test_interleaving():
    x, y = noise(i16), noise(i16, seed=1)
    interleaved = np.stack([x, y], 1).reshape(2, 128)
    assert_same(np.stack(apply("vintlv", x, y, gives=[i16, i16])), interleaved)
    assert_same(np.stack(apply("vdintlv", *interleaved, gives=[i16, i16])), np.stack([x, y]))
    assert_same(apply("vintlvv2", x, y, gives=[i16], part="HIGHER"), interleaved[1])
    assert_same(apply("vdintlvv2", *interleaved, gives=[i16], part="LOWER"), x)


@pytest.mark.parametrize(("dtype", "index_type"), [(f32, i32), (u8, i8)])
def test_selecting_lanes_by_index(dtype, index_type):
    x = noise(dtype)
    order = np.random.default_rng(0).permutation(len(x))
    assert_same(apply("vselr", x, order.astype(index_type), gives=[dtype]), x[order])


def test_an_index_past_the_vector_is_unspecified():
    assert codes(run_op("vselr", noise(f32), np.arange(1, 65, dtype=i32), gives=[f32])) == [("open-result", 4)]


def test_compression():
    x, mask = noise(i32), bits(64)
    assert_same(apply("vsqz", x, mask, gives=[i32]), zero_padded(x[mask], i32))
    assert_same(apply("vusqz", x, mask, gives=[i32]), np.array([mask[:lane].sum() for lane in range(64)], i32))


def test_packing():
    wide, narrow = noise(i32), noise(i16)
    assert_same(apply("vpack", wide, gives=[u16], part="LOWER"), zero_padded(wide, u16))
    assert_same(apply("vpack", wide, gives=[u16], part="HIGHER"), np.roll(zero_padded(wide, u16), 64))
    assert_same(apply("vsunpack", narrow, 1, gives=[i32]), narrow[64:].astype(i32))
    assert_same(apply("vzunpack", narrow, 0, gives=[i32]), narrow[:64].astype(i32) & 0xFFFF)
    assert_same(apply("vbitcast", wide, gives=[i16]), wide.view(i16))


@pytest.mark.parametrize(
    ("pattern", "lanes"),
    [
        ("ALL", range(128)),
        ("ALLF", []),
        ("H", range(64)),
        ("Q", range(32)),
        ("M3", range(0, 128, 3)),
        ("VL8", range(8)),
    ],
)
@pytest.mark.parametrize("name", ["pset_b16", "pge_b16"])
def test_patterns(name, pattern, lanes):
    assert np.flatnonzero(apply(name, gives=[B16], pattern=f"PAT_{pattern}")).tolist() == list(lanes)


@pytest.mark.parametrize(("iteration", "active"), [(0, 64), (2, 22), (3, 0)])
def test_the_tail_mask_of_an_iteration(iteration, active):
    assert_same(apply("pltm_b32", i16(iteration), i32(150), gives=[B32]), np.arange(64) < active)


def test_a_negative_lane_count_is_unspecified():
    assert codes(run_op("plt_b32", i32(-1), gives=[B32, "i32"])) == [("open-result", 2)]


def test_an_unpack_has_two_parts():
    assert codes(run_op("vsunpack", noise(i16), 2, gives=[i32])) == [("operand-range", 3)]


def test_mask_logic():
    a, b, gate = (bits(64, seed) for seed in range(3))
    assert_same(apply("pand", a, b, gate, gives=[B32]), a & b & gate)
    assert_same(apply("por", a, b, gate, gives=[B32]), (a | b) & gate)
    assert_same(apply("pxor", a, b, gate, gives=[B32]), (a ^ b) & gate)
    assert_same(apply("pnot", a, gate, gives=[B32]), ~a & gate)
    assert_same(apply("psel", a, b, gate, gives=[B32]), np.where(gate, a, b))


def test_masks_change_width():
    a, b, narrow = bits(64), bits(64, 1), bits(128)
    assert_same(apply("pbitcast", narrow, gives=[B32]), narrow[::2])
    assert_same(apply("ppack", a, gives=[B16], part="HIGHER"), np.pad(a, (64, 0)))
    assert_same(apply("punpack", narrow, gives=[B32], part="HIGHER"), narrow[64:])
    interleaved = np.stack([a, b], 1).reshape(2, 64)
    assert_same(np.stack(apply("pintlv_b32", a, b, gives=[B32, B32])), interleaved)
    assert_same(np.stack(apply("pdintlv_b32", *interleaved, gives=[B32, B32])), np.stack([a, b]))


@pytest.mark.parametrize(
    ("op", "undefined"),
    [
        ("vadd %good, %bad, %all", [5]),
        ("vadd %good, %bad, %first", []),
        ("vadd %good, %good, %unsure", [5]),
        ("vxor %bad, %good, %all", [5]),
        ("vsel %bad, %good, %first", []),
        ("vsel %good, %bad, %first", [5]),
        ("vsel %good, %good, %unsure", [5]),
        ("vcadd %bad, %all", [0]),
        ("vcadd %bad, %first", []),
        ("vcmax %bad, %all", [0, 1]),
        ("vcgmin %bad, %all", [0]),
        ("vcpadd %bad, %all", [2]),
        ("vsqz %bad, %all", [5]),
        ("vsqz %good, %unsure", range(5, 64)),
        ("vintlvv2 %good, %bad", [11]),
        ("vdintlvv2 %bad, %good", []),
    ],
)
def test_which_lanes_an_undefined_lane_reaches(op, undefined):
    name, *operands = op.replace(",", "").split()
    v, indices = vreg(f32), np.where(np.arange(64) == 5, 64, np.arange(64)).astype(i32)
    types = ", ".join(v if each in ("%good", "%bad") else B32 for each in operands)
    body = f"""pto.vecscope {{
        %good = pto.vbr #1.0:f32 : f32 -> {v}
        %indices = pto.vlds %i[#0:index] : $i -> {vreg(i32)}
        %bad = "pto.vselr"(%good, %indices) : ({v}, {vreg(i32)}) -> {v}
        %unsure = "pto.vcmp"(%good, %bad, %all) {{cmp_mode = "eq"}} : ({v}, {v}, {B32}) -> {B32}
        %r = "pto.{name}"({", ".join(operands)}) {{part = "LOWER"}} : ({types}) -> {v}
        pto.vsts %r, %out[#0:index], %stored : {v}, $out, {B32}
    }}"""
    arguments = {"i": In(indices), "out": In(np.zeros(64, f32)), "all": np.ones(64, bool), "first": np.arange(64) < 4}
    expected = np.isin(np.arange(64), undefined)
    assert codes(run_text(body, **arguments, stored=~expected)) == []
    for lane in [*undefined[:1], *undefined[1:][-1:]]:
        assert codes(run_text(body, **arguments, stored=np.arange(64) == lane)) == [("open-result", 4)]

"""Matrix multiplication from GM to GM, compared with NumPy."""

import numpy as np
import pytest

from vpto_text import BF16, F8E4M3, In, assert_same, codes, element_of, i64s, noise, run_text

f32, f16, i32, i8 = np.float32, np.float16, np.int32, np.int8
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"


def integers(shape, dtype, seed=0):
    """Return small integers, so that every sum is exact."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def pointer_at(name, address, dtype, space):
    type_ = f"!pto.ptr<{element_of(dtype)}, {space}>"
    return f"%{name} = pto.castptr #{address} : i64 -> {type_}", type_


def stage(name, array, address, height, mode="nd2nz"):
    rows, columns = array.shape if mode == "nd2nz" else array.shape[::-1]
    cast, type_ = pointer_at(f"{name}1", address, array.dtype, "l1")
    return f"""{cast}
        pto.mte_gm_l1_frac %{name}, %{name}1, {mode}, shape(#{rows}, #{columns}), src_layout(#{array.strides[0]}),
            dst_group(#1, #1, #{height}, #0), ctrl(#0, #0:i1)
            : ${name}, {type_}, {mode}, shape i64, i64, src_layout(i64), dst_group {i64s(4)}, ctrl i64, i1"""


def ceil(count, unit=16):
    return -(-count // unit) * unit


def multiply(
    a, b, c, *, steps=("mad",), mad="disable_gemv", store="nz2nd", types="", before="", transpose=True, **more
):
    (m, k), n, element = a.shape, b.shape[1], element_of(a.dtype)
    side = max(16, 32 // a.itemsize)
    (left, l0a), (right, l0b) = pointer_at("left", 0, a.dtype, "l0a"), pointer_at("right", 0, a.dtype, "l0b")
    sums, l0c = pointer_at("sums", 0, i32 if a.dtype == i8 else f32, "l0c")
    mads = [
        f"pto.{step} %left, %right, %sums, {'%bias, ' * ('bias' in step)}#{m}, #{n}, #{k} {mad}"
        f" : {l0a}, {l0b}, {l0c}, {'!pto.ptr<f32, bt>, ' * ('bias' in step)}{i64s(3)}"
        for step in steps
    ]
    body = f"""{left} {right} {sums}
        {stage("a", a, 0, ceil(m))}
        {stage("b", b, 65536, ceil(k, side)) if transpose else stage("b", b, 65536, ceil(n), "dn2nz")}
        {BARRIER} {before}
        pto.mte_l1_l0a %a1, %left, #{m}, #{k}, #0, #0 : !pto.ptr<{element}, l1>, {l0a}, {i64s(4)}
        pto.mte_l1_l0b %b1, %right, #{k}, #{n}, #0, #0 {"{transpose = true}" * transpose}
            : !pto.ptr<{element}, l1>, {l0b}, {i64s(4)}
        {BARRIER} {" ".join(mads)} {BARRIER}
        pto.mte_l0c_gm %sums, %c, #{m}, #{n}, #{ceil(m)}, #{c[0].size}, #0, #0, {store}
            : {l0c}, $c, {i64s(6)}{types}"""
    return run_text(body, a=In(a, "gm"), b=In(b, "gm"), c=In(c, "gm"), **more)


def matmul(*arguments, **options):
    run = multiply(*arguments, **options)
    assert run.diagnostics == []
    return run["c"]


A, B = integers((20, 48), f16), integers((48, 32), f16, 1)
AB = A.astype(f32) @ B.astype(f32)


@pytest.mark.parametrize("transpose", [True, False])
@pytest.mark.parametrize(("dtype", "wide"), [(f16, f32), (BF16, f32), (f32, f32), (i8, i32), (F8E4M3, f32)])
@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 32), (37, 70, 61), (1, 64, 32)])
def test_matmul(m, k, n, dtype, wide, transpose):
    a, b = integers((m, k), dtype), integers((k, n), dtype, 1)
    assert_same(matmul(a, b, np.zeros((m, n), wide), transpose=transpose), a.astype(wide) @ b.astype(wide))


def test_accumulating():
    assert_same(matmul(A, B, np.zeros_like(AB), steps=["mad", "mad_acc"]), 2 * AB)
    (found,) = multiply(A, B, np.zeros_like(AB), steps=["mad_acc"]).errors
    assert found.code == "uninitialised-output"
    assert "`mad_acc` reads bytes of ACC" in found.message


def test_a_bias():
    bias = integers(32, f16, 2)
    cast, table = pointer_at("bias", 0, f32, "bt")
    before = f"{cast} pto.mte_l1_bt %staged, %bias, #2 nburst(#1, #0, #0) : $staged, {table}, {i64s(4)}"
    assert_same(matmul(A, B, np.zeros_like(AB), steps=["mad_bias"], before=before, staged=In(bias, "l1")), AB + bias)


def test_block_scales():
    a, b = integers((32, 128), F8E4M3), integers((128, 32), F8E4M3, 1)
    powers = [np.random.default_rng(seed).integers(-2, 3, (32, 4)) for seed in (2, 3)]
    # Sixteen rows of two scales make a block.
    packed = [(each + 127).astype(np.uint8).reshape(2, 16, 2, 2).swapaxes(1, 2).copy() for each in powers]
    before = f"""
        pto.mte_l1_l0a_mx %p, %left, #32, #128, #0, #0 : $p, !pto.ptr<f8E4M3FN, l0a>, {i64s(4)}
        pto.mte_l1_l0b_mx %q, %right, #128, #32, #0, #0 : $q, !pto.ptr<f8E4M3FN, l0b>, {i64s(4)}"""
    scales = {name: In(each, "l1", "f8E4M3FN") for name, each in zip("pq", packed, strict=True)}
    c = matmul(a, b, np.zeros((32, 32), f32), steps=["mad_mx"], before=before, **scales)
    left, right = (x.astype(f32) * 2.0 ** each.repeat(32, 1) for x, each in zip((a, b.T), powers, strict=True))
    assert_same(c, (left @ right.T).astype(f32))
    assert multiply(a, b, c, steps=["mad_mx"]).errors[0].code == "uninitialised-output"


def test_a_gemv_operand_and_its_scales_are_contiguous():
    row, powers = integers(128, F8E4M3), np.array([0, 1, -1, 2])
    arguments = {
        "a": In(row, "l0a"),
        "b": In(np.ones(128 * 16, F8E4M3), "l0b"),
        "p": In(np.pad(powers + 127, (0, 60)).astype(np.uint8), "l1", "f8E4M3FN"),
        "q": In(np.full(64, 127, np.uint8), "l1", "f8E4M3FN"),
        "c": In(np.zeros(256, f32), "l0c"),
    }
    body = f"""pto.mte_l1_l0a_mx %p, %a, #1, #128, #0, #0 : $p, $a, {i64s(4)}
        pto.mte_l1_l0b_mx %q, %b, #128, #16, #0, #0 : $q, $b, {i64s(4)}
        pto.mad_mx %a, %b, %c, #1, #16, #128 : $a, $b, $c, {i64s(3)}"""
    assert run_text(body, **arguments)["c"][0] == row.astype(f32) @ 2.0 ** powers.repeat(32)


@pytest.mark.parametrize(("mode", "expected"), [("round_even", 1), ("round_away", 1 + 2**-10)])
def test_tf32(mode, expected):
    tie = np.full((16, 16), 1 + 2**-11, f32)
    assert matmul(tie, np.eye(16, dtype=f32), np.zeros_like(tie), mad=f"tf32_mode({mode})")[0, 0] == expected


def test_a_saturating_matmul():
    a = np.diag(np.array([np.inf, np.nan, *[1] * 14], f16))
    c = matmul(a, np.eye(16, dtype=f16), np.zeros((16, 16), f32), mad="sat")
    assert c.diagonal()[:3].tolist() == [65504, 0, 1]


@pytest.mark.parametrize(
    ("store", "types", "expected"),
    [
        ("nz2dn(#1)", ", i64", AB.T),
        ("nz2nz", "", AB.reshape(20, 2, 16).swapaxes(0, 1)),
        ("nz2nz(#1)", ", i64", AB.reshape(20, 4, 8).swapaxes(0, 1)),
        ("pre_relu(mode = normal_relu), nz2nd", "", AB.clip(0)),
        ("pre_relu(#0.25:f32, mode = scalar_relu), nz2nd", ", f32", np.maximum(AB, AB / 4)),
        ("pre_quant(#1.0:f32, mode = f32_bf16), nz2nd", ", f32", AB.astype(BF16)),
        ("sat", "", AB),
        (
            "pre_quant(#1024.0:f32, mode = qf322f16_pre_scalar), nz2nd, sat",
            ", f32",
            (AB * 1024).clip(-65504, 65504).astype(f16),
        ),
        (
            "pre_quant(#1.0:f32, mode = f32_f16), pre_relu(mode = normal_relu, clip = #6.0:f16), nz2nd",
            ", f32, f16",
            AB.clip(0, 6).astype(f16),
        ),
        ("nz2nd, loop3(#2, #0, #640), atomic(type = f32, op = add)", ", i64, i64, i64", np.vstack([AB, AB])),
    ],
)
def test_writeback(store, types, expected):
    assert_same(matmul(A, B, np.zeros(expected.shape, expected.dtype), store=store, types=types), expected)


@pytest.mark.parametrize(("kind", "combine"), [("add", np.add), ("max", np.maximum)])
def test_an_atomic_writeback(kind, combine):
    old = noise(f32, 20, 32)
    assert_same(matmul(A, B, old.copy(), store=f"nz2nd, atomic(type = f32, op = {kind})"), combine(old, AB))


def test_a_scale_for_each_column():
    scales = np.arange(1, 33, dtype=f32) / 8
    cast, table = pointer_at("scales", 0, f32, "fb")
    before = f"{cast} pto.mte_l1_fb %words, %scales, #4 nburst(#1, #0, #0) : $words, {table}, {i64s(4)}"
    store, words = "pre_quant(%scales, mode = qf322f16_pre_vec), nz2nd", scales.view(np.uint32).astype(np.uint64)
    c = matmul(A, B, np.zeros((20, 32), f16), before=before, store=store, types=f", {table}", words=In(words, "l1"))
    assert_same(c, (AB * scales).astype(f16))


def test_a_writeback_is_split_between_two_vector_cores():
    accumulator = noise(f32, 1, 32, 16)
    body = f"""%t = pto.castptr #0 : i64 -> !pto.ptr<f32, ub>
        pto.section.cube {{
            pto.mte_l0c_ub %sums, %t, #32, #16, #32, #16, dst_mode(split_m), nz2nd : $sums, !pto.ptr<f32, ub>, {i64s(4)}
            pto.sync.set <PIPE_FIX>, 1
            pto.set_intra_block <PIPE_FIX>, 17
        }}
        pto.section.vector {{
            pto.sync.wait <PIPE_MTE3>, 1
            %core = pto.get_subblock_idx
            %index = arith.index_cast %core : i64 to index
            %offset = arith.muli %index, #256:index : index
            %to = pto.addptr %y, %offset : $y -> $y
            pto.mte_ub_gm %t, %to, #1024 nburst(#1, #0, #0) : !pto.ptr<f32, ub>, $y, {i64s(4)}
        }}"""
    run = run_text(body, sums=In(accumulator, "l0c"), y=In(np.zeros_like(accumulator), "gm"))
    assert run.diagnostics == []
    assert_same(run["y"], accumulator)


@pytest.mark.parametrize(("mode", "types"), [("split_m", 4), ("%core", 5)])
def test_a_writeback_to_ub_checks_its_split_and_its_core(mode, types):
    body = f"pto.mte_l0c_ub %sums, %t, %m, #16, #16, #16, dst_mode({mode}), nz2nd : $sums, $t, {i64s(types)}"
    arrays = {"sums": In(noise(f32, 16, 16), "l0c"), "t": In(np.zeros((16, 16), f32))}
    assert codes(run_text(body, m=np.int64(4), core=np.int64(1), **arrays)) == []
    assert codes(run_text(body, m=np.int64(3), core=np.int64(2), **arrays)) == [("invalid-operand", 1)]


def test_waiting_for_a_core_that_does_not_run_is_not_simulated():
    assert codes(run_text("pto.sync.wait <PIPE_V>, 1")) == [("not-simulated", 1)]


def test_short_rows_are_packed():
    x = noise(f16, 5, 3)
    body = stage("x", x, 0, 16).replace("#0:i1", "#1:i1")
    body += f"\n{BARRIER} pto.mte_l1_ub %x1, %y, #2 nburst(#1, #0, #0) : !pto.ptr<f16, l1>, $y, {i64s(4)}"
    assert_same(run_text(body, x=In(x, "gm"), y=In(np.ones((8, 4), f16)))["y"], np.pad(x, ((0, 3), (0, 1))))


def test_a_transposing_writeback_may_skip_rows():
    sums = noise(f32, 16, 16)
    body = f"pto.mte_l0c_gm %sums, %y, #8, #16, #16, #8, #0, #0, nz2dn(#2) : $sums, $y, {i64s(7)}"
    assert_same(run_text(body, sums=In(sums, "l0c"), y=In(np.zeros((16, 8), f32), "gm"))["y"], sums[::2].T)


@pytest.mark.parametrize("mode", ["nd2nz", "dn2nz"])
def test_several_matrices_are_loaded_as_padded_strips(mode):
    x = noise(f16, 2, 5, 20)
    source = x if mode == "nd2nz" else x.swapaxes(1, 2).copy()
    body = f"""pto.mte_gm_l1_frac %x, %y, {mode}, shape(#5, #20), src_layout(#{source.strides[1]}, #200),
        dst_group(#2, #1, #5, #10), ctrl(#0, #0:i1)
        : $x, $y, {mode}, shape i64, i64, src_layout(i64, i64), dst_group {i64s(4)}, ctrl i64, i1"""
    run = run_text(body, x=In(source, "gm"), y=In(np.ones((2, 2, 5, 16), f16), "l1"))
    assert_same(run["y"], np.pad(x, ((0, 0), (0, 0), (0, 12))).reshape(2, 5, 2, 16).swapaxes(1, 2))


def test_a_transposing_load_moves_the_halves_of_bytes():
    def packed(nibbles):
        return nibbles[:, 0::2] | nibbles[:, 1::2] << 4

    square, pairs = noise(np.uint8, 64, 64) & 15, "!pto.f4E2M1x2"
    body = f"pto.mte_l1_l0b %x, %y, #64, #64, #0, #0 {{transpose = true}} : $x, $y, {i64s(4)}"
    run = run_text(body, x=In(packed(square), "l1", pairs), y=In(np.zeros((64, 32), np.uint8), "l0b", pairs))
    assert_same(run["y"], packed(square.T))


@pytest.mark.parametrize("dtype", [f16, BF16, f32])
def test_the_gaps_of_a_bias_load_count_blocks_on_each_side(dtype):
    width = 32 // np.dtype(dtype).itemsize
    x = noise(dtype, 2, 2 * width)
    body = f"pto.mte_l1_bt %x, %y, #1 nburst(#2, #1, #1) : $x, $y, {i64s(4)}"
    run = run_text(body, x=In(x, "l1"), y=In(np.zeros((2, width + 8), f32), "bt"))
    assert_same(run["y"], np.pad(x[:, :width].astype(f32), ((0, 0), (0, 8))))


def test_a_split_by_columns_gives_the_first_core_the_left_half():
    sums = noise(f32, 2, 16, 16)
    body = f"pto.mte_l0c_ub %sums, %t, #16, #32, #16, #16, dst_mode(split_n), nz2nd : $sums, $t, {i64s(4)}"
    assert_same(run_text(body, sums=In(sums, "l0c"), t=In(np.zeros((16, 16), f32)))["t"], sums[0])


@pytest.mark.parametrize("stalled", [False, True])
@pytest.mark.parametrize(("flagged", "expected"), [(True, set()), (False, {"pipe-race"})])
def test_unit_flags_order_matmuls_and_writebacks(flagged, expected, stalled):
    flag = '["PIPE_MTE1", "PIPE_M", "EVENT_ID0"]'
    once = f"""pto.mad %a, %b, %sums, #16, #16, #16 {"unit_flag(check_and_set)" * flagged} : $a, $b, $sums, {i64s(3)}
        pto.mte_l0c_gm %sums, %c, #16, #16, #16, #16, #0, #0, {"unit_flag(check_and_clear), " * flagged}nz2nd
            : $sums, $c, {i64s(6)}"""
    # A stalled matmul runs only after both writebacks have been issued.
    body = f"pto.wait_flag{flag} {once} {once} pto.set_flag{flag}" if stalled else f"{once} {once}"
    a, b = integers((16, 16), f16), integers((16, 16), f16, 1)
    zeros = {name: In(np.zeros((16, 16), f32), space) for name, space in (("sums", "l0c"), ("c", "gm"))}
    run = run_text(body, a=In(a, "l0a"), b=In(b, "l0b"), **zeros)
    assert {each.code for each in run.diagnostics} == expected
    if flagged:
        assert_same(run["c"], a.astype(f32) @ b.T.astype(f32))

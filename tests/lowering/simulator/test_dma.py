"""DMA copies with strides, loops and padding."""

import numpy as np
import pytest

from vpto_text import BF16, In, assert_same, codes, i64s, noise, run_text

f32 = np.float32


def copied(body, source, destination, **arguments):
    run = run_text(body, x=source, y=destination, **arguments)
    assert run.diagnostics == []
    return run["y"]


def test_a_slice_of_a_larger_array():
    x = noise(f32, 3, 4, 5, 20)
    body = f"""pto.mte_gm_ub %x, %y, #0, #32 nburst(#4, #80, #32) loop(#2, #400, #128) loop(#3, #1600, #256)
        : $x, $y, {i64s(5)}, loop {i64s(3)}, loop {i64s(3)}"""
    assert_same(copied(body, In(x, "gm"), In(np.zeros((3, 2, 4, 8), f32))), x[:, :2, :4, :8])


def test_loop_registers():
    x = noise(f32, 3, 4, 5, 20)
    body = f"""
        pto.set_loop_size_outtoub #2, #3 : i64, i64
        pto.set_loop1_stride_outtoub #400, #128 : i64, i64
        pto.set_loop2_stride_outtoub #1600, #256 : i64, i64
        pto.copy_gm_to_ubuf %x, %t, #0, #4, #32, #0, #0, #0:i1, #0, #80, #32 : $x, $t, {i64s(5)}, i1, {i64s(3)}
        pto.barrier #pto.pipe<PIPE_ALL>
        pto.set_loop_size_ubtoout #6, #1 : i64, i64
        pto.set_loop1_stride_ubtoout #128, #80 : i64, i64
        pto.copy_ubuf_to_gm %t, %y, #0, #4, #20, #0, #20, #32 : $t, $y, {i64s(6)}
    """
    y = copied(body, In(x, "gm"), In(np.zeros((3, 2, 4, 5), f32), "gm"), t=In(np.zeros(192, f32)))
    assert_same(y, x[:, :2, :4, :5])


def test_a_store_strips_the_padding():
    x = noise(f32, 4, 8)
    body = f"pto.mte_ub_gm %x, %y, #12 nburst(#4, #32, #20) : $x, $y, {i64s(4)}"
    assert_same(copied(body, In(x), In(np.zeros((4, 5), f32), "gm")), np.pad(x[:, :3], ((0, 0), (0, 2))))


@pytest.mark.parametrize(("counts", "types", "sides"), [("", "", (0, 5)), (", #2, #1", ", i64, i64", (2, 3))])
def test_padding_fills_the_last_block(counts, types, sides):
    x = noise(f32, 4, 11)
    body = (
        f"pto.mte_gm_ub %x, %y, #0, #44 nburst(#4, #44, #64) pad(#7.0:f32{counts}) : $x, $y, {i64s(5)}, pad f32{types}"
    )
    assert_same(copied(body, In(x, "gm"), In(np.zeros((4, 16), f32))), np.pad(x, ((0, 0), sides), constant_values=7))


def test_padding_past_the_last_block_is_unspecified():
    x = noise(f32, 2, 3)
    body = f"""pto.set_mov_pad_val #7.0:f32 : f32
        pto.copy_gm_to_ubuf %x, %y, #0, #2, #12, #0, #0, #1:i1, #0, #12, #64 : $x, $y, {i64s(5)}, i1, {i64s(3)}"""
    run = run_text(body, x=In(x, "gm"), y=In(np.zeros((2, 16), f32)))
    assert_same(run["y"], np.pad(x, ((0, 0), (0, 13)), constant_values=7))
    assert codes(run) == [("open-result", 2)]


@pytest.mark.parametrize(
    ("body", "spaces"),
    [
        (f"pto.mte_ub_ub %x, %y, #2 nburst(#3, #1, #2) : $x, $y, {i64s(4)}", ("ub", "ub")),
        (f"pto.mte_ub_l1 %x, %y, #2 nburst(#3, #1, #2) : $x, $y, {i64s(4)}", ("ub", "l1")),
        (f"pto.mte_l1_ub %x, %y, #2 nburst(#3, #1, #2) : $x, $y, {i64s(4)}", ("l1", "ub")),
        (f"pto.copy_ubuf_to_ubuf %x, %y, #0, #3, #2, #1, #2 : $x, $y, {i64s(5)}", ("ub", "ub")),
        (f"pto.mte_gm_l1 %x, %y, #64 nburst(#3, #96, #128) : $x, $y, {i64s(4)}", ("gm", "l1")),
        (f"pto.copy_gm_to_cbuf %x, %y, #3, #64, #96, #128 : $x, $y, {i64s(4)}", ("gm", "l1")),
        (f"pto.copy_ubuf_to_cbuf %x, %y, #0, #3, #2, #1, #2 : $x, $y, {i64s(5)}", ("ub", "l1")),
        (f"pto.copy_cbuf_to_ubuf %x, %y, #0, #3, #2, #1, #2 : $x, $y, {i64s(5)}", ("l1", "ub")),
    ],
)
def test_blocks_with_gaps(body, spaces):
    x = noise(f32, 3, 24)
    y = copied(body, In(x, spaces[0]), In(np.zeros((3, 32), f32), spaces[1]))
    assert_same(y, np.pad(x[:, :16], ((0, 0), (0, 16))))


@pytest.mark.parametrize(
    ("length", "bursts", "expected"),
    [
        (24, "#4, #24, #24", []),
        (32, "#4, #32, #40", ["misaligned-access"]),
        (20, "#0, #20, #24", []),
        (32, "#9, #32, #32", ["out-of-bounds-access"]),
        (32, "#2, #-32, #32", ["operand-range"]),
        (32, "#-1, #32, #32", ["operand-range"]),
        (2**21, "#1, #0, #0", ["operand-range"]),
        (2**21 - 1, f"#{2**21 - 1}, #0, #0", ["out-of-bounds-access"]),
        (32, f"#3, #{2**40}, #32", ["operand-range"]),
        (32, f"#3, #32, #{2**21}", ["operand-range"]),
    ],
)
def test_the_counts_of_a_copy_are_checked(length, bursts, expected):
    body = f"pto.mte_gm_ub %x, %y, #0, #{length} nburst({bursts}) : $x, $y, {i64s(5)}"
    run = run_text(body, x=In(noise(f32, 64), "gm"), y=In(np.zeros(128, f32)))
    assert [each.code for each in run.diagnostics] == expected


# For each direction: a copy of one row of 32 bytes, the same with room for `loop` clauses, and the memories.
DIRECTIONS = {
    "outtoub": (
        f"pto.copy_gm_to_ubuf %x, %y, #0, #1, #32, #0, #0, #0:i1, #0, #0, #0 : $x, $y, {i64s(5)}, i1, {i64s(3)}",
        f"pto.mte_gm_ub %x, %y, #0, #32 nburst(#1, #0, #0) {{}} : $x, $y, {i64s(5)} {{}}",
        ("gm", "ub"),
    ),
    "ubtoout": (
        f"pto.copy_ubuf_to_gm %x, %y, #0, #1, #32, #0, #0, #0 : $x, $y, {i64s(6)}",
        f"pto.mte_ub_gm %x, %y, #32 nburst(#1, #0, #0) {{}} : $x, $y, {i64s(4)} {{}}",
        ("ub", "gm"),
    ),
}


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        # A list is a copy with loops of these strides in rows, each of one iteration. A pair sets the counts.
        ([(2, 2), []], [0, 1, 4, 5]),
        ([(2, 2), [2], "raw"], [0]),
        ([(2, 2), [2], []], [0]),
        ([[2], (2, 2), "raw"], [0, 2, 4, 6]),
        ([[2, 3], (2, 1), "raw"], [0, 3]),
        ([[2, 3, 5], (1, 2), "raw"], [0, 2]),
        (["stall", [2], (2, 2), "raw", "resume"], [0, 2, 4, 6]),
    ],
)
def test_both_kinds_of_copy_share_the_loop_registers(direction, steps, rows):
    raw, looped, spaces = DIRECTIONS[direction]
    flag = f'["PIPE_S", "PIPE_{"MTE2" if direction == "outtoub" else "MTE3"}", "EVENT_ID0"]'
    named = {"raw": raw, "stall": f"pto.wait_flag{flag}", "resume": f"pto.set_flag{flag}"}

    def text(step):
        if isinstance(step, tuple):
            return f"pto.set_loop_size_{direction} #{step[0]}, #{step[1]} : i64, i64"
        if isinstance(step, list):
            clauses = " ".join(f"loop(#1, #{32 * stride}, #{32 * stride})" for stride in step)
            return looped.format(clauses, f", loop {i64s(3)}" * len(step))
        return named[step]

    strides = [f"pto.set_loop{level}_stride_{direction} #{n}, #{n} : i64, i64" for level, n in ((1, 32), (2, 128))]
    x = In(np.ones((8, 8), f32), spaces[0])
    y = copied("\n".join([*strides, *map(text, steps)]), x, In(np.zeros((8, 8), f32), spaces[1]))
    assert list(np.flatnonzero(y.any(1))) == rows


def padded_row(dtype, before, left=0):
    raw = f"pto.copy_gm_to_ubuf %x, %y, #0, #1, #8, #{left}, #0, #1:i1, #0, #0, #0 : $x, $y, {i64s(5)}, i1, {i64s(3)}"
    count = 32 // np.dtype(dtype).itemsize
    return run_text(f"{before}\n{raw}", x=In(np.ones(count, dtype), "gm"), y=In(np.zeros(count, dtype)))


def test_a_padded_copy_leaves_its_value_in_the_register():
    looped = f"pto.mte_gm_ub %x, %y, #0, #8 nburst(#1, #0, #0) pad(#9:i32) : $x, $y, {i64s(5)}, pad i32"
    assert list(padded_row(np.int32, f"pto.set_mov_pad_val #7:i32 : i32 {looped}")["y"]) == [1, 1] + [9] * 6


def test_padding_takes_one_element_from_the_register():
    assert list(padded_row(np.int16, "pto.set_mov_pad_val #7:i32 : i32")["y"]) == [1] * 4 + [7] * 12
    assert list(padded_row(np.int32, "pto.set_mov_pad_val #7:i8 : i8")["y"]) == [1] * 2 + [7] * 6
    # There is no instruction for 64-bit elements, so the value and the counts are in 32-bit units.
    assert list(padded_row(np.int64, "pto.set_mov_pad_val #7:i32 : i32", 2)["y"][:2]) == [7 << 32 | 7, 1]


def test_padding_that_was_never_set_is_unspecified():
    assert codes(padded_row(np.int32, "")) == [("open-result", 2)]


@pytest.mark.parametrize(
    ("bursts", "unspecified"), [("#2, #12, #32", [*range(3, 8), *range(11, 16)]), ("#3, #12, #12", range(9, 16))]
)
def test_the_rest_of_the_last_block_is_unspecified(bursts, unspecified):
    body = f"""pto.mte_gm_ub %x, %t, #0, #12 nburst({bursts}) : $x, $t, {i64s(5)}
        pto.barrier <PIPE_ALL>
        %v = pto.load %t[%at] : $t -> f32"""
    for at in range(20):
        run = run_text(body, x=In(noise(f32), "gm"), t=In(np.zeros(24, f32)), at=at)
        used_as_scalar = "scalar" in run.diagnostics[0].message
        assert (codes(run), used_as_scalar) == ([("open-result", 1)], at in unspecified)


@pytest.mark.parametrize(
    ("setting", "dtype"),
    [("f32", f32), ("f16", np.float16), ("bf16", BF16), ("s8", np.int8), ("s16", np.int16), ("s32", np.int32)],
)
@pytest.mark.parametrize(("kind", "combine"), [("add", np.add), ("max", np.maximum), ("min", np.minimum)])
def test_an_atomic_copy_combines_with_gm(setting, dtype, kind, combine):
    x, y = noise(dtype), noise(dtype, seed=1)
    store = f"pto.mte_ub_gm %x, %y, #128 nburst(#2, #128, #128) l2_cache_ctl(#0) : $x, $y, {i64s(5)}"
    atomic = f"pto.set_atomic_{setting} pto.set_atomic_{kind}"
    assert_same(copied(f"{atomic} {store}", In(x), In(y.copy(), "gm")), combine(x, y))
    assert_same(copied(f"{atomic} pto.set_atomic_none {store}", In(x), In(y, "gm")), x)


@pytest.mark.parametrize(
    ("length", "stride", "simulated"),
    [(64, 64, True), (32, 96, True), (64, 32, False), (64, 0, False), (30, 64, False)],
)
def test_an_atomic_copy_needs_whole_elements_in_disjoint_bursts(length, stride, simulated):
    body = f"pto.set_atomic_f32 pto.mte_ub_gm %x, %y, #{length} nburst(#2, #64, #{stride}) : $x, $y, {i64s(4)}"
    run = run_text(body, x=In(noise(f32)), y=In(noise(f32), "gm"))
    assert codes(run) == ([] if simulated else [("not-simulated", 1)])


def test_scalar_accesses_that_bypass_the_cache():
    body = """%address = pto.ptrtoint %y : $y -> i64
        %same = pto.inttoptr %address : i64 -> $y
        %v = pto.ld_dev %x[#2:index] : $x -> i32
        pto.st_dev %v, %same[#1:index] : $y, i32
        pto.store %v, %y[#3:index] : $y, i32"""
    y = copied(body, In(np.arange(4, dtype=np.int32), "gm"), In(np.zeros(4, np.int32), "gm"))
    assert list(y) == [0, 2, 0, 2]

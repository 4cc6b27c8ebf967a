"""DMA copies with strides, loops and padding."""

import numpy as np
import pytest

from vpto_text import In, assert_same, codes, i64s, noise, run_text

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
    ],
)
def test_blocks_with_gaps(body, spaces):
    x = noise(f32, 3, 24)
    y = copied(body, In(x, spaces[0]), In(np.zeros((3, 32), f32), spaces[1]))
    assert_same(y, np.pad(x[:, :16], ((0, 0), (0, 16))))


@pytest.mark.parametrize(
    ("length", "bursts", "expected"),
    [
        (20, "#4, #20, #20", []),
        (20, "#4, #20, #24", ["misaligned-access"]),
        (20, "#0, #20, #24", []),
        (32, "#9, #32, #32", ["out-of-bounds-access"]),
        (32, "#2, #-32, #32", ["out-of-bounds-access"]),
        (32, "#-1, #32, #32", ["invalid-operand"]),
        (2**40, f"#{2**40}, #0, #0", ["out-of-bounds-access"]),
        (32, f"#3, #{2**62}, #32", ["out-of-bounds-access"]),
    ],
)
def test_the_counts_of_a_copy_are_checked(length, bursts, expected):
    body = f"pto.mte_gm_ub %x, %y, #0, #{length} nburst({bursts}) : $x, $y, {i64s(5)}"
    run = run_text(body, x=In(noise(f32, 64), "gm"), y=In(np.zeros(128, f32)))
    assert [each.code for each in run.diagnostics] == expected

"""What the export pass gives each release of ptoas. With the real programs, also what they encode from that."""

import pytest

from ptoas_llvm import EMITTERS, assemble, intrinsic_calls, to_llvm, with_each_ptoas
from small_kernels import PARAMETERS, assert_lines, check, lowered, outline
from vpto_native import pipeline
from vpto_native.profiles import NEWEST, OLDEST, SUPPORTED, Profile

ANY_RELEASE = pytest.mark.parametrize("profile", SUPPORTED, ids=str)


def exported(body, profile, parameters=PARAMETERS):
    module = pipeline.parse(lowered(body, parameters)[1])
    pipeline.export(module, profile)
    assert pipeline.verify(module) == []
    return pipeline.render(module).text


def encoded(body, profile, prefix, parameters=PARAMETERS):
    """The calls of the intrinsics whose names start with `prefix`. Both emitters must agree on their operands."""
    text = lowered(body, parameters)[1]
    older, newer = (
        [call for call in intrinsic_calls(to_llvm(text, profile, emitter)) if call.startswith(prefix)]
        for emitter in EMITTERS
    )
    assert [call.partition("(")[2] for call in older] == [call.partition("(")[2] for call in newer]
    return newer


SIGNALS = "pto.sync.set <PIPE_MTE3>, 3\npto.sync.wait <PIPE_V>, %n"


def test_signals_within_a_block_have_their_own_ops_from_0_60():
    assert_lines(exported(SIGNALS, Profile(0, 59)), "pto.sync.set <PIPE_MTE3>, 3\npto.sync.wait <PIPE_V>, %arg4")
    assert_lines(exported(SIGNALS, NEWEST), "pto.set_intra_block <PIPE_MTE3>, 3\npto.wait_intra_block <PIPE_V>, %arg4")


@with_each_ptoas
def test_signals_stay_within_the_block(profile):
    assert encoded(SIGNALS, profile, ("SET", "WAIT")) == ["SET.INTRA.BLOCK.mode(5, 3)", "WAIT.INTRA.BLOCK.mode(1, _)"]


LOOPS = """
    pto.set_loop_size_outtoub %l2, %l3 : i64, i64
    pto.set_loop1_stride_outtoub %l1000, %l64 : i64, i64
    pto.set_loop_size_ubtoout %l2, %l3 : i64, i64
    pto.set_loop1_stride_ubtoout %l64, %l1000 : i64, i64
    pto.set_loop2_stride_ubtoout %l128, %l2000 : i64, i64
"""
LOOPED_COPY = """
    pto.mte_ub_gm %x, %out, %l32 nburst(%l1, %l32, %l40) loop(%l2, %l64, %l1000) loop(%l3, %l128, %l2000)
        loop(%l4, %l512, %l8000)
        : !ub, !gm, i64, i64, i64, i64, loop i64, i64, i64, loop i64, i64, i64, loop i64, i64, i64
"""


@ANY_RELEASE
def test_loop_counts_and_the_strides_of_copies_to_gm_are_swapped(profile):
    assert_lines(
        exported(LOOPS, profile),
        """
        pto.set_loop_size_outtoub %c3_i64, %c2_i64
        pto.set_loop1_stride_outtoub %c1000_i64, %c64_i64
        pto.set_loop_size_ubtoout %c3_i64, %c2_i64
        pto.set_loop1_stride_ubtoout %c1000_i64, %c64_i64
        pto.set_loop2_stride_ubtoout %c2000_i64, %c128_i64
        """,
    )
    assert (
        "nburst(%c1_i64, %c32_i64, %c40_i64) loop(%c2_i64, %c1000_i64, %c64_i64) loop(%c3_i64, %c2000_i64, %c128_i64) "
        "loop(%c4_i64, %c512_i64, %c8000_i64)"
    ) in exported(LOOPED_COPY, profile)


@with_each_ptoas
def test_loop_registers_have_the_layout_that_pto_isa_uses(profile):
    """The outer count starts at bit 21. In either direction, the stride in UB starts at bit 40."""
    assert encoded(LOOPS, profile, "SET.LOOP") == [
        f"SET.LOOP.SIZE.OUTTOUB({3 << 21 | 2})",
        f"SET.LOOP1.STRIDE.OUTTOUB({64 << 40 | 1000})",
        f"SET.LOOP.SIZE.UBTOOUT({3 << 21 | 2})",
        f"SET.LOOP1.STRIDE.UBTOOUT({64 << 40 | 1000})",
        f"SET.LOOP2.STRIDE.UBTOOUT({128 << 40 | 2000})",
    ]
    assert encoded(LOOPED_COPY, profile, "SET.LOOP")[:3] == [
        f"SET.LOOP2.STRIDE.UBTOOUT({64 << 40 | 1000})",
        f"SET.LOOP1.STRIDE.UBTOOUT({128 << 40 | 2000})",
        f"SET.LOOP.SIZE.UBTOOUT({2 << 21 | 3})",
    ]


MERGES = """
    %counts = pto.castptr %l0 : i64 -> !pto.ptr<i16, ub>
    %before:4 = pto.get_vms4_sr : i16, i16, i16, i16
    pto.store_scalar %before#0, %counts[%c0] : !pto.ptr<i16, ub>, i16
    for %k < %n {
      pto.vmrgsort4 %x, %y, %y, %y, %y, %l1, %l1 : !ub, !ub, !ub, !ub, !ub, i64, i64
      for %once < %c1 {
        %after:4 = pto.get_vms4_sr : i16, i16, i16, i16
        pto.store_scalar %after#0, %counts[%k] : !pto.ptr<i16, ub>, i16
      }
    }
"""


@ANY_RELEASE
def test_reads_of_the_merge_counts_are_distinct_and_depend_on_their_loop(profile):
    assert_lines(
        exported(MERGES, profile),
        """
        $a, $b, $c, $d = pto.get_vms4_sr {vpto.read = 0
        scf.for $k = $start to
        $inner = arith.cmpi sge
        $outer = arith.cmpi sge, $k, $start
        $always = arith.andi $inner, $outer
        $counts:4 = scf.if $always
        $e, $f, $g, $h = pto.get_vms4_sr {vpto.read = 1
        scf.yield $e, $f, $g, $h
        """,
    )


@with_each_ptoas
def test_the_merge_counts_are_read_after_each_merge(profile):
    calls = encoded(MERGES, profile, ("GET", "VMRG"))
    assert [call.partition(".")[0] for call in calls] == ["GET", "VMRGSORT", "GET"]


def cube_load(op, element, depth=64):
    source, target = f"!pto.ptr<{element}, l1>", f"!pto.ptr<{element}, {op.split('_')[2]}>"
    shape = f"%l16, %l{depth}" if "l0a" in op else f"%l{depth}, %l16"
    return f"""
        %from = pto.castptr %l0 : i64 -> {source}
        %to = pto.castptr %l4096 : i64 -> {target}
        pto.{op} %from, %to, {shape}, %l0, %l0 : {source}, {target}, i64, i64, i64, i64
    """


@pytest.mark.parametrize("op", ["mte_l1_l0a_mx", "mte_l1_l0b_mx"])
def test_the_address_of_mx_scales_is_divided_for_the_releases_that_do_not(op):
    body = cube_load(op, "f8E4M3FN")
    pattern = f"""
        $bytes = pto.castptr $to : !pto.ptr
        $units = arith.shrui $bytes, %c4_i64
        $at = pto.castptr $units
        pto.{op} $from, $at
    """
    for profile in (OLDEST, Profile(0, 54)):
        assert_lines(exported(body, profile), pattern)
    for profile in (Profile(0, 55), NEWEST):
        assert "shrui" not in exported(body, profile)


@with_each_ptoas
@pytest.mark.parametrize("op", ["mte_l1_l0a_mx", "mte_l1_l0b_mx"])
def test_mx_scales_are_addressed_in_units_of_16_bytes(op, profile):
    [call] = encoded(cube_load(op, "f8E4M3FN"), profile, "LOAD")
    assert call.partition("(")[2].startswith("256, @0, ")


@pytest.mark.parametrize(("op", "shape"), [("mte_l1_l0a", "%c16_i64, %c{}_i64"), ("mte_l1_l0b", "%c{}_i64, %c16_i64")])
def test_a_partial_fractal_of_4_bit_floats_is_rounded_up_for_0_49(op, shape):
    assert shape.format(128) in exported(cube_load(op, "!pto.f4E2M1x2", 96), OLDEST)
    assert shape.format(96) in exported(cube_load(op, "!pto.f4E2M1x2", 96), NEWEST)
    assert shape.format(96) in exported(cube_load(op, "f16", 96), OLDEST)


@with_each_ptoas
def test_a_partial_fractal_of_4_bit_floats_is_loaded(profile):
    partial, whole = (encoded(cube_load("mte_l1_l0a", "!pto.f4E2M1x2", depth), profile, "LOAD") for depth in (96, 128))
    assert partial == whole != []


def packed_store(element, lanes, dist, mask):
    vector, pointer = f"!pto.vreg<{lanes}x{element}>", f"!pto.ptr<{element}, ub>"
    return f"""
        %p8 = pto.castptr %x : !ub -> {pointer}
        %some, %rest = pto.plt_{mask} %i8 : i32 -> !pto.mask<{mask}>, i32
        %v = pto.vlds %p8[%c0] : {pointer} -> {vector}
        pto.vsts %v, %p8[%c256], %some {{dist = "{dist}"}} : {vector}, {pointer}, !pto.mask<{mask}>
    """


@pytest.mark.parametrize("mask", ["b8", "b32"])
def test_a_packed_store_gets_the_mask_type_of_the_release(mask):
    for profile, wanted in ((OLDEST, "b8"), (NEWEST, "b32")):
        text = exported(packed_store("i8", 256, "PK4_B32", mask), profile)
        assert f"!pto.ptr<i8, ub>, !pto.mask<{wanted}>" in text
        assert f"pto.plt_{mask}" in text
        assert text.count("pto.pbitcast") == (mask != wanted)


@with_each_ptoas
@pytest.mark.parametrize(
    ("element", "lanes", "dist", "mask"), [("i8", 256, "PK4_B32", "b32"), ("i16", 128, "PK_B64", "b16")]
)
def test_a_packed_store_keeps_its_address(element, lanes, dist, mask, profile):
    llvm = to_llvm(lowered(packed_store(element, lanes, dist, mask))[1], profile)
    [call] = [call for call in intrinsic_calls(llvm) if call.startswith("vstsx1")]
    assert call.split(", ")[2] == str(256 * 256 // lanes)


NARROWING_STORE = """
    %halves = pto.castptr %l0 : i64 -> !pto.ptr<f16, ub>
    %v = load %x[%c0]
    pto.vsts %v, %halves[%c64], %all {dist = "PK_B32"} : !v, !pto.ptr<f16, ub>, !m
"""


def test_an_offset_in_elements_of_another_width_is_added_to_the_pointer_for_0_49():
    assert_lines(exported(NARROWING_STORE, OLDEST), "$at = pto.addptr $halves, %c64\npto.vsts $v, $at[%c0")
    assert "addptr" not in exported(NARROWING_STORE, NEWEST)


@with_each_ptoas
def test_an_offset_counts_the_elements_of_the_destination(profile):
    [call] = encoded(NARROWING_STORE, profile, "vstsx1")
    _, base, offset, *_ = call.split(", ")
    assert int(base.lstrip("@")) + int(offset) == 128


def test_8_bit_floats_are_scattered_as_bytes_for_0_60():
    body = """
        %v = pto.vlds %x[%c0] : !pto.ptr<f8E5M2, ub> -> !pto.vreg<256xf8E5M2>
        %at = pto.vlds %y[%c0] : !ub -> !pto.vreg<128xui16>
        %some = pto.pset_b16 "PAT_H" : !pto.mask<b16>
        pto.vscatter %v, %x, %at, %some // ptoas-lacks
            : !pto.vreg<256xf8E5M2>, !pto.ptr<f8E5M2, ub>, !pto.vreg<128xui16>, !pto.mask<b16>
    """
    text = exported(body, NEWEST, "%x: !pto.ptr<f8E5M2, ub>, %y: !ub")
    assert ": !pto.vreg<256xui8>, !pto.ptr<ui8, ub>, !pto.vreg<128xui16>" in text


def test_a_4_bit_quantisation_writes_through_an_i4_pointer_for_0_60():
    body = """
        %scale = arith.constant 1.0 : f32
        pto.mte_l0c_gm %from, %to, %l16, %l64, %l16, %l64, %l0, %l0, // writeback-type
            pre_quant(%scale, mode = qf322s4_pre_scalar), nz2nd
            : !pto.ptr<f32, l0c>, !pto.ptr<i8, gm>, i64, i64, i64, i64, i64, i64, f32
    """
    for profile, element in ((OLDEST, "i8"), (NEWEST, "i4")):
        text = exported(body, profile, "%from: !pto.ptr<f32, l0c>, %to: !pto.ptr<i8, gm>")
        assert f": !pto.ptr<f32, l0c>, !pto.ptr<{element}, gm>, i64" in text


def shift(op, lanes, counts):
    vector, other = f"!pto.vreg<64x{lanes}>", f"!pto.vreg<64x{counts}>"
    return f"""
        %v = pto.vlds %x[%c0] : !ub -> {vector}
        %by = pto.vlds %y[%c0] : !ub -> {other}
        %w = pto.{op} %v, %by, %all : {vector}, {other}, !m -> {vector}
        pto.vsts %w, %x[%c0], %all : {vector}, !ub, !m
    """


@pytest.mark.parametrize("op", ["vshl", "vshr"])
@pytest.mark.parametrize(("lanes", "counts"), [("ui32", "ui32"), ("i32", "i32"), ("ui32", "si32"), ("si32", "si32")])
def test_shift_counts_match_the_lanes_for_0_49_and_are_signed_for_0_60(op, lanes, counts):
    for profile, wanted in ((OLDEST, lanes), (NEWEST, "si32")):
        text = exported(shift(op, lanes, counts), profile)
        assert f": !pto.vreg<64x{lanes}>, !pto.vreg<64x{wanted}>, !pto.mask<b32> -> !pto.vreg<64x{lanes}>" in text
        assert text.count("pto.vbitcast") == (counts != wanted)


SUM_OF_SUMS = """
    %a = load %x[%c0]
    %b = load %x[%c64]
    %sa = pto.vcadd %a, %all : !v, !m -> !v
    %sb = pto.vcadd %b, %all : !v, !m -> !v
    %sum = pto.vadd %sa, %sb, %all : !v, !v, !m -> !v
    store %sum, %y[%c0]
"""


def test_reductions_are_hidden_from_the_releases_that_would_merge_them():
    assert "vbitcast" not in exported(SUM_OF_SUMS, OLDEST)
    assert "vcadd vcadd vbitcast vbitcast vadd" in outline(exported(SUM_OF_SUMS, NEWEST))


@with_each_ptoas
def test_reductions_are_not_merged(profile):
    calls = encoded(SUM_OF_SUMS, profile, ("vcadd", "vadd"))
    assert [call.partition(".")[0] for call in calls] == ["vcadd", "vcadd", "vadd"]


FLAGS_IN_A_LOOP = """
    set MTE2 V 0
    pto.vecscope {
      wait MTE2 V 0 // not-vector-work
      for %k < %c4 {
        %v = load %x[%c0]
        store %v, %y[%c0]
        barrier ALL // not-vector-work
        %w = load %y[%c0]
        store %w, %x[%c64]
      }
    }
"""
LIVE_ACROSS = """
    pto.vecscope {{
      %v = load %x[%c0]
      {}
      store %v, %y[%c0]
    }}
"""


def test_a_scope_is_split_at_flags_and_barriers_for_0_60():
    assert outline(exported(FLAGS_IN_A_LOOP, OLDEST)) == outline(lowered(FLAGS_IN_A_LOOP)[1])
    assert outline(exported(FLAGS_IN_A_LOOP, NEWEST)).replace("pset_b32 ", "").replace("vecscope { } ", "") == (
        "set_flag wait_flag for { vecscope { vlds vsts } barrier vecscope { vlds vsts } }"
    )


def test_a_barrier_of_the_vector_pipe_stays_in_its_scope_as_a_memory_barrier():
    text = exported(LIVE_ACROSS.format("barrier V // not-vector-work"), NEWEST)
    assert "vlds mem_bar vsts" in outline(text)
    assert "VV_ALL" in text


UNSPLITTABLE = LIVE_ACROSS.format("barrier ALL // not-vector-work ptoas-lacks")


def test_a_scope_that_cannot_be_split_gets_a_warning_that_names_0_60():
    [warning] = [each for each in check(UNSPLITTABLE).diagnostics if each.code == "ptoas-lacks"]
    assert warning.message.startswith("ptoas 0.60 rejects `pipe_barrier`")
    assert [Profile(0, minor).is_affected(warning.arguments) for minor in (49, 58, 59, 60)] == [0, 0, 1, 1]


@with_each_ptoas
def test_ptoas_takes_sync_ops_from_a_scope_unless_it_is_warned_about(profile):
    assert encoded(FLAGS_IN_A_LOOP, profile, "BARRIER") == ["BARRIER(6)"]
    assert (assemble(exported(UNSPLITTABLE, profile), profile).returncode == 0) == (profile == OLDEST)


@ANY_RELEASE
def test_every_op_keeps_a_source_line(profile):
    module = pipeline.parse(lowered(FLAGS_IN_A_LOOP + SIGNALS + shift("vshl", "ui32", "ui32"))[1])
    pipeline.export(module, profile)
    text, lines = pipeline.render(module)
    assert all(ranges for line, ranges in zip(text.splitlines(), lines, strict=True) if "pto." in line)

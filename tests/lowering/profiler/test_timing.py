"""The timing model, on kernels that are small enough to work out by hand."""

import numpy as np
import pytest

from vpto_lowering.profiler import EventKind
from vpto_lowering.simulator import profiling
from vpto_text import In, noise, run_text

V, UB, GM, L1 = "!pto.vreg<64xf32>", "!pto.ptr<f32, ub>", "!pto.ptr<f32, gm>", "!pto.ptr<f32, l1>"
DRAIN = "pto.barrier #pto.pipe<PIPE_ALL>"
# A row of 256 bytes takes 36 + 256 / 4 = 100 cycles to load, 28 + 256 / 8 = 60 to store, and 14 + 256 / 1 = 270 to
# move within UB. Nothing else takes time.
LOAD, STORE, MOVE = 100, 60, 270
SIMPLE = {
    "scalar": {"op": 0, "issue": 0, "ub_access": 0, "gm_access": 0},
    "sync": {"flag": 0, "core_signal": 0, "block_barrier": 0},
    "copy.gm_ub": {"startup": 36, "burst": 0, "bandwidth": 4},
    "copy.ub_gm": {"startup": 28, "burst": 0, "bandwidth": 8},
    "copy.ub_ub": {"startup": 14, "burst": 0, "bandwidth": 1},
}
# %t0 to %t7 are rows in UB, and %x0 and %y0 to %x7 and %y7 rows in GM. %yb is the block's row and %yc the core's.
PROLOGUE = " ".join(
    [
        *(f"%t{row} = pto.castptr #{256 * row} : i64 -> {UB}" for row in range(8)),
        *(f"%{it}{row} = pto.addptr %{it}, #{64 * row}:index : {GM} -> {GM}" for it in "xy" for row in range(8)),
        "%b = pto.get_block_idx %c = pto.get_subblock_idx",
        *(
            f"%{it}0 = arith.muli %{it}, #64 : i64 %{it}1 = arith.index_cast %{it}0 : i64 to index"
            f" %y{it} = pto.addptr %y, %{it}1 : {GM} -> {GM}"
            for it in "bc"
        ),
    ]
)


def load(row=0, tile=0, size=256, bursts="#1, #0, #0"):
    return f"pto.mte_gm_ub %x{row}, %t{tile}, #0, #{size} nburst({bursts}) : {GM}, {UB}, i64, i64, i64, i64, i64"


def store(row=0, tile=0):
    return f"pto.mte_ub_gm %t{tile}, %y{row}, #256 nburst(#1, #0, #0) : {UB}, {GM}, i64, i64, i64, i64"


def move(source=0, destination=1):
    return f"pto.mte_ub_ub %t{source}, %t{destination}, #8 nburst(#1, #0, #0) : {UB}, {UB}, i64, i64, i64, i64"


def flag(verb, source, destination, event=0):
    return f'pto.{verb}_flag["PIPE_{source}", "PIPE_{destination}", "EVENT_ID{event}"]'


def hand_over(source, destination):
    return f"{flag('set', source, destination)} {flag('wait', source, destination)}"


def signal(verb, pipe, event, reach="intra"):
    return f"pto.{verb}_{reach}_block <PIPE_{pipe}>, {event}"


def loop(count):
    return f"scf.for %i = #0:index to #{count}:index step #1:index {{"


def negate(mask="PAT_ALL"):
    return (
        f'pto.vecscope {{ %m = pto.pset_b32 "{mask}" : !pto.mask<b32> %v = pto.vlds %t0[#0:index] : {UB} -> {V}'
        f" %w = pto.vneg %v, %m : {V}, !pto.mask<b32> -> {V}"
        f" pto.vsts %w, %t0[#0:index], %m : {V}, {UB}, !pto.mask<b32> }}"
    )


def run_lines(*lines, timing=None, **options):
    """Profile `lines`, numbered from line 1."""
    arrays = {"x": In(noise(np.float32, 8, 64), "gm"), "y": In(np.zeros((8, 64), np.float32), "gm")}
    options |= {"profile": True, "timing": SIMPLE | (timing or {})}
    return run_text(f"{PROLOGUE} " + "\n".join(lines), options, **arrays)


def profile_of(*lines, **options):
    run = run_lines(*lines, **options)
    assert run.errors == []
    profile, timeline = run.profile, run.profile.timeline
    assert sum(each.cycles for each in profile.critical_path) == pytest.approx(profile.cycles, abs=0.5)
    assert sum(each.critical for each in profile.lines) == pytest.approx(profile.cycles, abs=0.5)
    for row in set(zip(timeline.core.tolist(), timeline.pipe.tolist(), strict=True)):
        own = (timeline.core == row[0]) & (timeline.pipe == row[1])
        assert (timeline.start[own][1:] >= timeline.end[own][:-1]).all()
    return profile


def blamed(profile):
    return [(it.span.line, it.pipe, it.set_span.line, it.critical) for it in profile.waits if it.critical]


def path_of(profile):
    return {f"{each.core} {each.pipe}".strip(): each.cycles for each in profile.critical_path}


SERIAL = [
    flag("set", "MTE3", "MTE2"),
    loop(4),
    flag("wait", "MTE3", "MTE2"),
    load(),
    hand_over("MTE2", "MTE3"),
    store(),
    flag("set", "MTE3", "MTE2"),
    "} " + flag("wait", "MTE3", "MTE2"),
]
OVERLAPPED = [f"{load(row, row)} {hand_over('MTE2', 'MTE3')} {store(row, row)}" for row in range(4)]


def test_a_flag_orders_two_pipes():
    profile = profile_of(load(), hand_over("MTE2", "MTE3"), store())
    assert profile.cycles == LOAD + STORE
    assert profile.pipes["MTE2"][:4] == (LOAD, 0, 256, 1)
    assert profile.pipes["MTE3"][:4] == (STORE, LOAD, 256, 1)
    assert path_of(profile) == {"MTE2": LOAD, "MTE3": STORE}


def test_issuing_scalar_ops_and_flags_take_time():
    timing = {"scalar.issue": 3, "scalar.op": 2, "sync.flag": 7}
    profile = profile_of(load(), hand_over("MTE2", "MTE3"), store(), timing=timing)
    # The load starts after one `addptr` and its own issue. The other three are issued while it runs.
    assert profile.cycles == 2 * 2 + 3 + LOAD + 7 + STORE
    assert profile.pipes["S"].busy == 2 * 2 + 4 * 3
    assert path_of(profile)["sync"] == 7


def test_overlap_shortens_the_estimate():
    serial, overlapped = profile_of(*SERIAL), profile_of(*OVERLAPPED)
    assert (serial.cycles, overlapped.cycles) == (4 * (LOAD + STORE), 4 * LOAD + STORE)
    assert "lack of overlap" in serial.bound
    assert "MTE2 waits for MTE3" in serial.bound
    assert overlapped.bound == "The kernel is bound by MTE2 (loads from GM), which is busy 87% of the time."


def test_the_wait_for_a_free_buffer_is_blamed_for_what_overlap_would_save():
    profile = profile_of(*SERIAL)
    # MTE3 stalls for longer, but it needs the data. Only its last store could not be hidden anyway.
    assert blamed(profile) == [(3, "MTE2", 7, 3 * STORE), (5, "MTE3", 5, STORE)]
    assert profile.waits[0].flags == ("flag ID0 from MTE3 to MTE2",)
    assert profile.waits[0].waiting < profile.waits[1].waiting


def test_the_blame_goes_to_the_buffer_even_if_another_pipe_is_busiest():
    stages = [load(), hand_over("MTE2", "V"), move(), hand_over("V", "MTE3"), store(tile=1)]
    profile = profile_of(loop(5), *stages, hand_over("MTE3", "MTE2"), "}")
    assert profile.cycles == 5 * (LOAD + MOVE + STORE)
    # The four returns to MTE2 lose 160 cycles each, and the last iteration's other waits 160 and 60. Together they
    # are scaled down to the 800 cycles in which V is idle.
    assert [each[:3] for each in blamed(profile)] == [(7, "MTE2", 7), (3, "V", 3), (5, "MTE3", 5)]
    assert profile.waits[0].critical == pytest.approx(640 * 800 / 860)


def test_a_long_wait_off_the_critical_path_costs_nothing():
    profile = profile_of(load(), hand_over("MTE2", "MTE3"), store(), *(load(row, row) for row in range(1, 4)))
    assert profile.cycles == 4 * LOAD
    assert [(each.waiting, each.critical) for each in profile.waits] == [(LOAD, 0)]


def test_waits_cost_no_more_than_the_busiest_pipe_leaves():
    # The path goes round through MTE2 and MTE3, but V has almost as much to do beside it.
    profile = profile_of(move(6, 7), move(6, 7), *SERIAL)
    assert profile.cycles == 4 * (LOAD + STORE)
    assert sum(each.critical for each in profile.waits) == pytest.approx(profile.cycles - 2 * MOVE)


def test_a_barrier_of_all_pipes_waits_for_the_last_op():
    profile = profile_of(loop(3), load(), DRAIN, store(), DRAIN, "}")
    assert profile.cycles == 3 * (LOAD + STORE)
    assert blamed(profile)[0] == (5, "S", 4, 2 * STORE)


def test_a_wait_on_the_scalar_pipe_delays_what_it_issues():
    assert profile_of(load(), hand_over("MTE2", "S"), move(), store(tile=0)).cycles == LOAD + MOVE


def test_buffer_locks_carry_times():
    def locked(pipe, work):
        return f'pto.get_buf "PIPE_{pipe}", 0, 0 {work} pto.rls_buf "PIPE_{pipe}", 0, 0'

    profile = profile_of(loop(2), locked("MTE2", load()), locked("MTE3", store()), "}", timing={"sync.flag": 5})
    assert profile.cycles == 2 * (LOAD + STORE) + 3 * 5
    assert profile.waits[0].flags == ("the release of buffer 0",)


@pytest.mark.parametrize("timing", [{}, {"scalar.issue": 2, "sync.flag": 9}])
def test_an_op_that_the_simulator_queues_has_the_same_time(timing):
    sets, waits = flag("set", "MTE2", "MTE3"), flag("wait", "MTE2", "MTE3")
    direct = profile_of(load(), sets, waits, store(), timing=timing)
    queued = profile_of(load(), waits, store(), sets, timing=timing)
    assert queued.cycles == direct.cycles
    assert queued.pipes == direct.pipes or timing


def test_a_scalar_load_waits_for_a_fence_of_the_vector_unit():
    def cycles(fence):
        read = f"%s = pto.load_scalar %t0[#0:index] : {UB} -> f32 pto.store_scalar %s, %y[#0:index] : {GM}, f32"
        profile = profile_of(load(), DRAIN, negate()[:-1] + fence + "}", read, timing={"scalar.gm_access": 1000})
        return profile.cycles, profile.pipes["V"].busy

    assert cycles("")[0] == LOAD + 1000
    fenced, scope = cycles('pto.mem_bar "VST_LD"')
    assert fenced == LOAD + scope + 1000


def test_only_bursts_with_gaps_in_gm_cost_extra():
    timing = {"copy.gm_ub.burst": 10}
    assert profile_of(load(size=64, bursts="#4, #64, #64"), timing=timing).cycles == LOAD + 10
    assert profile_of(load(size=64, bursts="#4, #128, #64"), timing=timing).cycles == LOAD + 40


@pytest.mark.parametrize(
    ("element", "result", "products"),
    [("f16", "f32", 2 * 3 * 4 * 5), ("i8", "i32", 2 * 3 * 2 * 3), ("f32", "f32", 2 * 3 * 8 * 7)],
)
def test_a_matmul_takes_time_for_each_product_of_fractals(element, result, products):
    types = [f"!pto.ptr<{element}, l0a>", f"!pto.ptr<{element}, l0b>", f"!pto.ptr<{result}, l0c>"]
    pointers = " ".join(f"%p{number} = pto.castptr #0 : i64 -> {each}" for number, each in enumerate(types))
    multiply = f"pto.mad %p0, %p1, %p2, #17, #48, #64 : {', '.join(types)}, i64, i64, i64"
    timing = {"matmul": {"startup": 11, "b8": 3, "b16": 5, "b32": 7}}
    assert profile_of(pointers, multiply, timing=timing).pipes["M"].busy == 11 + products


def test_a_sort_takes_time_for_each_record():
    indices = "%indices = pto.castptr #256 : i64 -> !pto.ptr<i32, ub>"
    sort = f"pto.vbitsort %t2, %t0, %indices, #2:index : {UB}, {UB}, !pto.ptr<i32, ub>, index"
    assert profile_of(indices, sort, timing={"sort": {"startup": 9, "vbitsort": 3}}).cycles == 9 + 64 * 3


def test_lanes_bytes_and_ops_are_counted():
    profile = profile_of(load(), DRAIN, loop(3), negate("PAT_VL16"), "}")
    assert profile.lane_utilisation == 16 / 64
    assert profile.pipes["V"].bytes == 3 * (256 + 64)
    assert {name: profile.ops[f"pto.{name}"] for name in ("vneg", "mte_gm_ub")} == {"vneg": 3, "mte_gm_ub": 1}


def test_cores_of_a_mixed_kernel_wait_for_each_other():
    timing = {"copy.gm_l1": {"startup": 372, "burst": 0, "bandwidth": 2}, "sync.core_signal": 50}
    profile = profile_of(
        f"pto.section.cube {{ %l1 = pto.castptr #0 : i64 -> {L1}",
        signal("wait", "MTE2", 0),
        signal("wait", "MTE2", 16),
        f"pto.mte_gm_l1 %y, %l1, #256 nburst(#1, #0, #0) : {GM}, {L1}, i64, i64, i64, i64",
        f"}} pto.section.vector {{ {load()} {hand_over('MTE2', 'MTE3')} {store('c')}",
        signal("set", "MTE3", 0) + " }",
        timing=timing,
    )
    assert path_of(profile) == {"cube MTE2": 500, "vector MTE2": LOAD, "vector MTE3": STORE, "sync": 50}
    assert profile.cores["vector"]["MTE2"][:4] == (LOAD, 0, 512, 2)
    assert profile.pipes["MTE2"][:4] == (500, LOAD + STORE + 50, 768, 3)
    assert blamed(profile)[0][:3] == (2, "MTE2", 6)
    assert profile.timeline.cores == ("core 0, cube", "core 0, vector 0", "core 0, vector 1")


@pytest.mark.parametrize(("blocks", "waves"), [(1, 1), (3, 1), (4, 2), (7, 3)])
def test_blocks_run_in_waves(blocks, waves):
    profile = profile_of(load(), blocks=blocks, timing={"machine.vector_cores": 3})
    assert (profile.cycles, profile.waves) == (waves * LOAD, waves)
    assert profile.pipes["MTE2"][:4] == (waves * LOAD, 0, 256 * blocks, blocks)
    assert profile.timeline.end.max() == profile.cycles
    assert profile.timeline.critical.sum() == waves


def test_the_cores_in_use_share_gm():
    timing = {"machine.vector_cores": 4, "gm.read_bandwidth": 4}
    # Each of the first four gets one byte a cycle, and the fifth has all four.
    assert profile_of(load(), blocks=5, timing=timing).cycles == (36 + 256) + LOAD
    assert profile_of(load(), blocks=5, block=1, timing=timing).cycles == 36 + 256


# Block n loads n + 1 times. After the barrier, each stores once.
BARRIER = [
    "%n = arith.addi %b, #1 : i64 %count = arith.index_cast %n : i64 to index",
    f"scf.for %i = #0:index to %count step #1:index {{ {load()} }}",
    signal("set", "MTE2", 3, "cross"),
    signal("wait", "MTE3", 3, "cross"),
    store("b"),
]


def test_a_barrier_between_blocks_waits_for_the_slowest():
    profile = profile_of(*BARRIER, blocks=4, timing={"sync.block_barrier": 30})
    assert path_of(profile) == {"MTE2": 4 * LOAD, "MTE3": STORE, "sync": 30}
    timeline = profile.timeline
    assert timeline.block[timeline.cause[timeline.kind == EventKind.WAIT]].tolist() == [3] * 4
    assert profile.notes == ()
    assert "runs only 2 at a time" in profile_of(*BARRIER, blocks=4, timing={"machine.vector_cores": 2}).notes[0]


@pytest.mark.parametrize("lines", [BARRIER, [*BARRIER[:2], hand_over("MTE2", "V"), negate(), DRAIN, store("b")]])
def test_host_threads_make_no_difference(lines):
    timing = {"scalar.op": 0.3, "scalar.issue": 0.7, "machine.vector_cores": 3}
    one, many = (profile_of(*lines, blocks=8, threads=threads, timing=timing) for threads in (1, 5))
    assert (one.cycles, one.instructions, one.waits) == (many.cycles, many.instructions, many.waits)
    for name in ("core", "start", "end", "cause", "critical"):
        np.testing.assert_array_equal(getattr(one.timeline, name), getattr(many.timeline, name))


def test_a_long_run_cuts_its_timeline_but_keeps_its_figures(monkeypatch):
    monkeypatch.setattr(profiling, "_MAX_EVENTS", 100)
    profile = profile_of(SERIAL[0], loop(5000), *SERIAL[2:])
    assert profile.cycles == 5000 * (LOAD + STORE)
    assert blamed(profile)[0] == (3, "MTE2", 7, 4999 * STORE)
    # Each iteration has two copies, two sets and two stalls.
    assert (len(profile.timeline), profile.timeline.dropped) == (100, 6 * 5000 + 1 - 100)
    assert "timeline" in profile.notes[0]


def test_the_share_that_rests_on_assumptions_leaves_out_overrides():
    lines = load(), hand_over("MTE2", "MTE3"), store()
    # `SIMPLE` does not override GM's bandwidth, which the copies depend on.
    assert profile_of(*lines).assumed == 1
    half = profile_of(*lines, timing={"gm.read_bandwidth": 1000})
    assert half.assumed == STORE / (LOAD + STORE)
    assert half.assumptions == "Resting on assumptions: 38% of the critical path; all the time of MTE3."
    assert (half.pipes["MTE2"].assumed, half.pipes["MTE3"].assumed) == (0, 1)
    assert profile_of(*lines, timing={"gm": {"read_bandwidth": 1000, "write_bandwidth": 1000}}).assumed == 0


def test_a_run_with_errors_has_no_profile():
    racy, stuck = run_lines(load(), store()), run_lines(flag("wait", "MTE2", "V"))
    assert racy.finished
    assert (bool(racy.errors), racy.profile, bool(stuck.errors), stuck.profile) == (True, None, True, None)


def test_unbalanced_blocks_bound_a_kernel():
    # The four blocks load 1 to 4 times.
    assert profile_of(*BARRIER[:2], blocks=4).bound == (
        "The kernel is bound by load imbalance: MTE2 is busy 100% of the time on the busiest core, but 62% on average."
    )
    assert "but 67% on average" in profile_of(load(), blocks=4, timing={"machine.vector_cores": 3}).bound
    for options in ({"blocks": 6}, {"blocks": 4, "block": 3}):
        assert "bound by MTE2" in profile_of(load(), **options, timing={"machine.vector_cores": 3}).bound


def test_blocks_that_take_turns_lose_their_time_at_barriers():
    turn = "%j = arith.index_cast %i : index to i64 %mine = arith.cmpi eq, %j, %b : i64"
    barrier = signal("set", "MTE2", 3, "cross"), signal("wait", "MTE2", 3, "cross")
    profile = profile_of(loop(4), f"{turn} scf.if %mine {{ {load()} }}", *barrier, "}", blocks=4)
    assert (profile.cycles, profile.pipes["MTE2"].busy) == (4 * LOAD, LOAD)
    assert profile.bound.endswith("most is lost at barriers between blocks.")
    assert [each.critical for each in profile.waits] == [3 * LOAD]


def test_the_two_vector_cores_of_a_block_can_be_unbalanced():
    count = "%n = arith.muli %c, #4 : i64 %count = arith.index_cast %n : i64 to index"
    loads = f"scf.for %i = #0:index to %count step #1:index {{ {load()} }}"
    profile = profile_of(f"pto.section.cube {{ {DRAIN} }} pto.section.vector {{ {count} {loads} }}")
    assert profile.bound.endswith("MTE2 is busy 100% of the time on the busiest core, but 50% on average.")


def test_a_short_pipeline_is_not_said_to_lack_overlap():
    profile = profile_of(*OVERLAPPED[:2])
    assert profile.cycles == 2 * LOAD + STORE
    assert profile.bound.startswith("The kernel is bound by filling and draining its pipeline")
    assert "lack of overlap" in profile_of(OVERLAPPED[0]).bound


def test_the_number_of_cores_is_an_assumption_of_a_launch_of_several_blocks():
    assert profile_of(move(), blocks=2).assumptions.endswith("; the number of cores.")
    for options in ({}, {"blocks": 2, "timing": {"machine.vector_cores": 48}}):
        assert profile_of(move(), **options).assumptions == "No figure rests on an assumed parameter."

"""Cores and blocks that run at the same time: their signals, their races, and results that no schedule changes."""

import numpy as np
import pytest

from vpto_text import In, assert_same, codes, noise, run_text

f32, i32 = np.float32, np.int32
V, UB, GM = "!pto.vreg<64xf32>", "!pto.ptr<f32, ub>", "!pto.ptr<f32, gm>"
DRAIN = "pto.barrier #pto.pipe<PIPE_ALL>"
# %t is in UB. %mine and %next are this block's row of %y and the next block's, and %xs is its row of %x.
PROLOGUE = " ".join(
    [
        f"%t = pto.castptr #0 : i64 -> {UB} %b = pto.get_block_idx %n = pto.get_block_num %c = pto.get_subblock_idx",
        "%b1 = arith.addi %b, #1 : i64 %after = arith.remsi %b1, %n : i64",
        *(
            f"%{name}0 = arith.muli {row}, #64 : i64 %{name}1 = arith.index_cast %{name}0 : i64 to index"
            f" %{name} = pto.addptr {array}, %{name}1 : {GM} -> {GM}"
            for name, array, row in [
                ("mine", "%y", "%b"),
                ("next", "%y", "%after"),
                ("xs", "%x", "%b"),
                ("zs", "%z", "%b"),
                ("xc", "%x", "%c"),
                ("yc", "%y", "%c"),
            ]
        ),
    ]
)


def load(source):
    return f"pto.mte_gm_ub {source}, %t, #0, #256 nburst(#1, #0, #0) : {GM}, {UB}, i64, i64, i64, i64, i64"


def store(destination, size=256):
    return f"pto.mte_ub_gm %t, {destination}, #{size} nburst(#1, #0, #0) : {UB}, {GM}, i64, i64, i64, i64"


def signal(verb, pipe, event, reach="intra"):
    return f"pto.{verb}_{reach}_block <PIPE_{pipe}>, {event}"


def flag(source, destination):
    return " ".join(f'pto.{verb}_flag["PIPE_{source}", "PIPE_{destination}", "EVENT_ID0"]' for verb in ("set", "wait"))


def run_lines(*lines, **options):
    """Run `lines`, numbered from line 1. %x, %y and %z are in GM, with eight rows of 64."""
    arrays = {"x": noise(f32, 8, 64), "y": np.zeros((8, 64), f32), "z": np.zeros((8, 64), f32)}
    return run_text(
        f"{PROLOGUE} " + "\n".join(lines), options, **{name: In(each, "gm") for name, each in arrays.items()}
    )


def without(lines, *numbers):
    return ["" if number in numbers else line for number, line in enumerate(lines, 1)]


# The cube core's code comes first, but waits for the vector cores, which then wait for it.
ROUND_TRIP = [
    "pto.section.cube { %l1 = pto.castptr #0 : i64 -> !pto.ptr<f32, l1>",
    signal("wait", "MTE2", 0),
    signal("wait", "MTE2", 16),
    f"pto.mte_gm_l1 %y, %l1, #512 nburst(#1, #0, #0) : {GM}, !pto.ptr<f32, l1>, i64, i64, i64, i64",
    f"{flag('MTE2', 'MTE1')} %upper = pto.addptr %l1, #64:index : !pto.ptr<f32, l1> -> !pto.ptr<f32, l1>",
    f"pto.mte_l1_ub %upper, %t, #8 nburst(#1, #0, #0) : !pto.ptr<f32, l1>, {UB}, i64, i64, i64, i64",
    f"{signal('set', 'MTE1', 1)} }} pto.section.vector {{",
    f"{load('%xc')} {flag('MTE2', 'MTE3')} {store('%yc')}",
    signal("set", "MTE3", 0),
    "%first = arith.cmpi eq, %c, #0 : i64 scf.if %first {",
    signal("wait", "MTE3", 1),
    f"{store('%z')} }} }}",
]


def test_cores_signal_each_other_both_ways():
    run = run_lines(*ROUND_TRIP)
    assert run.diagnostics == []
    assert_same(run["z"][0], noise(f32, 8, 64)[1])


def test_the_cube_core_chooses_the_vector_core_that_it_copies_to():
    copy = f"pto.copy_cbuf_to_ubuf %upper, %t, #1, #1, #8, #0, #0 : !pto.ptr<f32, l1>, {UB}, i64, i64, i64, i64, i64"
    lines = [*ROUND_TRIP[:5], copy, ROUND_TRIP[6].replace(", 1 ", ", 17 "), *ROUND_TRIP[7:]]
    lines[7], lines[9] = lines[7].replace("%xc", "%x"), lines[9].replace("#0", "#1")
    lines[8] = f"{DRAIN} {load('%xc')} {DRAIN} {lines[8]}"
    run = run_lines(*lines)
    assert run.diagnostics == []
    # Until the copy, the second core's UB holds the second row.
    assert_same(run["z"][0], noise(f32, 8, 64)[0])


@pytest.mark.parametrize("wait", [2, 3, 11])
def test_a_missing_wait_is_a_race_between_cores(wait):
    races = [each for each in run_lines(*without(ROUND_TRIP, wait)).diagnostics if each.code == "core-race"]
    lines = [{each.span.line, each.related[0].span.line} for each in races]
    assert ({6, 12} if wait == 11 else {4, 8}) in lines


def test_a_deadlock_is_reported_at_the_wait_whose_signal_is_missing_with_what_each_pipe_waits_for():
    (found,) = run_lines(*without(ROUND_TRIP, 9)).diagnostics
    assert (found.code, found.span.line) == ("endless-wait", 2)
    assert "signal 0 of vector core 0" in found.message
    assert [(note.message, note.span.line) for note in found.related] == [
        ("pipe MTE1 of the cube core waits for flag ID0 from MTE2 to MTE1", 5),
        ("pipe MTE3 of vector core 0 waits for signal 1 of the cube core", 11),
    ]


def test_a_pipe_may_queue_any_amount_of_work_behind_a_wait():
    repeat = f"scf.for %i = #0:index to #500:index step #1:index {{ {store('%y')} }}"
    wait, set_ = flag("MTE2", "MTE3").split("] ")[::-1]
    run = run_lines(wait, repeat, load("%x"), f"{set_}]")
    assert run.diagnostics == []
    assert_same(run["y"][0], noise(f32, 8, 64)[0])


@pytest.mark.parametrize(("source", "expected"), [("%x", []), ("%xc", [("core-race", 2)])])
def test_both_vector_cores_may_store_the_same_bytes_but_not_different_ones(source, expected):
    assert codes(run_lines(f"pto.section.vector {{ {load(source)} {DRAIN}", f"{store('%y')} }}")) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([load("%xs"), DRAIN, store("%mine")], []),
        ([load("%x"), DRAIN, store("%y")], []),
        ([load("%xs"), DRAIN, store("%y")], [("block-race", 3)]),
        ([load("%xs"), DRAIN, store("%mine"), DRAIN, load("%mine")], []),
        ([load("%xs"), DRAIN, store("%mine"), DRAIN, load("%y")], [("block-race", 5)]),
        ([load("%xs"), DRAIN, store("%mine"), DRAIN, load("%next")], [("block-race", 3), ("block-race", 5)]),
    ],
)
def test_races_between_blocks(lines, expected):
    assert sorted(codes(run_lines(*lines, blocks=4))) == expected


@pytest.mark.parametrize(("number", "blocks", "code"), [("%b", 2, "block-race"), ("%c", 1, "core-race")])
def test_an_undefined_value_races_with_a_zero(number, blocks, code):
    fill = f"%second = arith.cmpi eq, {number}, #1 : i64 scf.if %second {{ {load('%z')} }} {DRAIN} {store('%y')}"
    assert (code, 1) in codes(run_lines(f"pto.section.vector {{ {fill} }}", blocks=blocks))


@pytest.mark.parametrize("seed", range(40))
def test_blocks_race_exactly_when_their_bytes_overlap(seed):
    """Each of three blocks fills three ranges with its own number."""
    generator = np.random.default_rng(seed)
    starts, lengths = generator.integers(0, 3000, (3, 3)), generator.integers(1, 200, (3, 3))
    body = """%b = pto.get_block_idx %tag = arith.trunci %b : i64 to i8 %row = arith.index_cast %b : i64 to index
        scf.for %i = %row to #9:index step #3:index {
          %s = pto.load_scalar %starts[%i] : $starts -> i64 %e = pto.load_scalar %stops[%i] : $stops -> i64
          %start = arith.index_cast %s : i64 to index %stop = arith.index_cast %e : i64 to index
          scf.for %at = %start to %stop step #1:index { pto.store_scalar %tag, %y[%at] : $y, i8 } }"""
    y = np.full(3200, -1, np.int8)
    run = run_text(body, {"blocks": 3}, starts=In(starts, "gm"), stops=In(starts + lengths, "gm"), y=In(y.copy(), "gm"))
    covered = ((starts[..., None] <= np.arange(3200)) & (np.arange(3200) < (starts + lengths)[..., None])).any(0)
    for block in range(3):
        y[covered[block]] = block
    assert_same(run["y"], y)
    assert [each.code for each in run.diagnostics] == ["block-race"] * bool(covered.sum(0).max() > 1)


# Each block stores its row, and after a barrier copies the next block's.
ROTATE = [
    f"{load('%xs')} {DRAIN}",
    store("%mine"),
    signal("set", "MTE3", 3, "cross"),
    signal("wait", "MTE2", 3, "cross"),
    load("%next"),
    f"{DRAIN} {store('%zs')}",
]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_barrier_orders_blocks(threads):
    run = run_lines(*ROTATE, blocks=8, threads=threads)
    assert run.diagnostics == []
    assert_same(run["z"], np.roll(noise(f32, 8, 64), -1, 0))


@pytest.mark.parametrize(("line", "replacement"), [(3, signal("set", "V", 3, "cross")), (4, "")])
def test_a_barrier_orders_only_the_pipes_that_it_names(line, replacement):
    lines = [*ROTATE[: line - 1], replacement, *ROTATE[line:]]
    assert ("block-race", 5) in codes(run_lines(*lines, blocks=4))


def test_a_barrier_that_one_block_skips_is_a_deadlock():
    arrive = f"%late = arith.cmpi ne, %b, #2 : i64 scf.if %late {{ {ROTATE[2]} }}"
    assert codes(run_lines(*ROTATE[:2], arrive, *ROTATE[3:], blocks=4)) == [("endless-wait", 4)]


def test_an_undefined_value_is_followed_across_a_barrier():
    run = run_lines("", *ROTATE[1:], DRAIN, ROTATE[2], ROTATE[3], load("%xs"), DRAIN, store("%mine"), blocks=2)
    (found,) = run.diagnostics
    assert (found.code, found.span.line, found.related[0].span.line) == ("uninitialised-output", 2, 6)
    assert "`z[0, 0]`" in found.message


ADD_ROW = [f"{load('%xs')} {DRAIN} pto.set_atomic_f32 pto.set_atomic_add", store("%y")]


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_atomic_updates_do_not_race_and_add_up_in_order_of_blocks(threads):
    run = run_lines(*ADD_ROW, blocks=8, threads=threads)
    assert run.diagnostics == []
    assert_same(run["y"][0], np.add.accumulate(noise(f32, 8, 64))[-1])


def test_a_block_sees_its_own_atomic_updates_after_its_own_stores():
    lines = [load("%xs"), DRAIN, store("%mine"), "pto.set_atomic_f32", store("%mine", 128), store("%z")]
    run, x = run_lines(*lines, blocks=8), noise(f32, 8, 64)
    assert run.diagnostics == []
    assert_same(run["y"], x * np.repeat(f32([2, 1]), 32))
    assert_same(run["z"][0], np.add.accumulate(x)[-1])


def test_an_atomic_update_races_with_a_plain_access():
    assert ("block-race", 4) in codes(run_lines(*ADD_ROW, DRAIN, load("%y"), blocks=2))


def test_a_run_with_races_and_an_error_gives_one_result_on_any_number_of_threads():
    # Early blocks are the slowest, and blocks 5 to 7 divide by zero.
    body = """%b = pto.get_block_idx %left = arith.subi #8, %b : i64 %work = arith.muli %left, #20000 : i64
        %sum = scf.for %i = #0 to %work step #1 iter_args(%total = %b) -> i64 : i64 {
          %more = arith.addi %total, %i : i64 scf.yield %more : i64 }
        %old = pto.load_scalar %y[#0:index] : $y -> i64 %new = arith.addi %old, %sum : i64
        pto.store_scalar %new, %y[#0:index] : $y, i64
        %early = arith.cmpi slt, %b, #5 : i64 %divisor = arith.extui %early : i1 to i64
        %quotient = arith.divsi %b, %divisor : i64"""
    runs = [run_text(body, {"blocks": 8, "threads": each}, y=In(np.zeros(1, np.int64), "gm")) for each in (1, 2, 8)]
    assert all(
        (run.diagnostics, run.steps, run["y"]) == (runs[0].diagnostics, runs[0].steps, runs[0]["y"]) for run in runs
    )
    assert "block 5" in next(each.message for each in runs[0].diagnostics if each.code == "zero-divisor")


def test_the_step_limit_covers_all_blocks():
    assert [each.code for each in run_lines(blocks=10**9, step_limit=10_000).diagnostics] == ["step-limit"]


VST, VLD = f"pto.vsts %one, %t[#0:index], %all : {V}, {UB}, !pto.mask<b32>", f"%v = pto.vlds %t[#0:index] : {UB} -> {V}"
ST, LD = f"pto.store_scalar #1.0:f32, %t[#3:index] : {UB}, f32", f"%s = pto.load_scalar %t[#3:index] : {UB} -> f32"


@pytest.mark.parametrize(
    ("first", "between", "second", "missing"),
    [
        (VST, "", VLD, "VST_VLD"),
        (VST, "VST_VLD", VLD, None),
        (VST, "VV_ALL", VLD, None),
        (VST, "VLD_VST", VLD, "VST_VLD"),
        (VST, "VST_ST ST_VLD", VLD, None),
        (VST, "ST_VLD VST_ST", VLD, "VST_VLD"),
        (VST, "", VLD.replace("#0", "#64"), None),
        (VLD, "", VST, None),
        (VST, "", LD, "VST_LD"),
        (VST, "VS_ALL", LD, None),
        (VLD, "", ST, "VLD_ST"),
        (ST, "", VLD, "ST_VLD"),
        (ST, "SV_ALL", VST, None),
        (ST, "", LD, None),
        (VST, "} pto.vecscope {", VLD, None),
    ],
)
def test_accesses_in_one_vector_scope_need_a_memory_barrier(first, between, second, missing):
    fences = between if "{" in between else " ".join(f'pto.mem_bar "{kind}"' for kind in between.split())
    start = f'pto.vecscope {{ %one = pto.vbr #1.0:f32 : f32 -> {V} %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>'
    run = run_lines(f"{load('%x')} {DRAIN} {start} {first}", fences, f"{second} }}")
    found = [(each.code, each.severity, each.span.line, missing in each.message) for each in run.diagnostics if missing]
    assert (found or run.diagnostics) == [("missing-mem-bar", "warning", 3, True)] * bool(missing)

"""The run-time checks, on VPTO that has not been through the static checks."""

import numpy as np
import pytest

from vpto_text import In, assert_same, codes, noise, run_text

f32 = np.float32
V, UB = "!pto.vreg<64xf32>", "!pto.ptr<f32, ub>"
LOAD = f"pto.mte_gm_ub %x, %t, #0, #256 nburst(#1, #0, #0) : $x, {UB}, i64, i64, i64, i64, i64"
STORE = f"pto.mte_ub_gm %t, %y, #256 nburst(#1, #0, #0) : {UB}, $y, i64, i64, i64, i64"
NEGATE = (
    f"pto.vecscope {{ %v = pto.vlds %t[#0:index] : {UB} -> {V} %w = pto.vneg %v, %all : {V}, $all -> {V}"
    f" pto.vsts %w, %t[#0:index], %all : {V}, {UB}, $all }}"
)
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"


def flag(verb, source, destination, event=0):
    return f'pto.{verb}_flag["PIPE_{source}", "PIPE_{destination}", "EVENT_ID{event}"]'


def sync(source, destination):
    return f"{flag('set', source, destination)} {flag('wait', source, destination)}"


def locked(pipe, work):
    return f'pto.get_buf "PIPE_{pipe}", 0, 0 {work} pto.rls_buf "PIPE_{pipe}", 0, 0'


def run_lines(*lines, **options):
    """Run `lines` as a function body, numbered from line 1. %t is in UB, and %x and %y are in GM."""
    body = f"%t = pto.castptr #0 : i64 -> {UB} " + "\n".join(lines)
    return run_text(body, options, x=In(noise(f32), "gm"), y=In(np.zeros(64, f32), "gm"), all=np.ones(64, bool))


@pytest.mark.parametrize(
    "lines",
    [
        [LOAD, sync("MTE2", "V"), NEGATE, sync("V", "MTE3"), STORE],
        [LOAD, BARRIER, NEGATE, BARRIER, STORE],
        [LOAD, sync("MTE2", "S"), NEGATE, sync("V", "S"), STORE],
        [locked("MTE2", LOAD), locked("V", NEGATE), locked("MTE3", STORE)],
        [
            f'pto.get_buf_dyn "PIPE_MTE2", #0:index {LOAD} pto.rls_buf_dyn "TLOAD", #0:index',
            locked("V", NEGATE),
            flag("set", "V", "MTE3", 5),
            "pto.wait_flag_dyn[<PIPE_V>, <PIPE_MTE3>, #5:index]",
            STORE,
        ],
        # Issued in reverse order: each pipe stalls at its wait until the previous pipe signals.
        [
            flag("wait", "V", "MTE3"),
            STORE,
            flag("wait", "MTE2", "V"),
            NEGATE,
            flag("set", "V", "MTE3"),
            LOAD,
            flag("set", "MTE2", "V"),
        ],
    ],
)
def test_ordered_pipes_do_not_race(lines):
    run = run_lines(*lines)
    assert run.diagnostics == []
    assert_same(run["y"], -noise(f32))


@pytest.mark.parametrize(
    ("lines", "later", "earlier"),
    [
        ([LOAD, NEGATE], 2, 1),
        ([LOAD, sync("V", "MTE2"), NEGATE], 3, 1),
        ([flag("set", "MTE2", "V"), LOAD, flag("wait", "MTE2", "V"), NEGATE], 4, 2),
        ([LOAD, "pto.barrier #pto.pipe<PIPE_MTE2>", STORE], 3, 1),
        ([LOAD, sync("MTE2", "MTE3"), STORE, LOAD], 4, 3),
        ([LOAD, sync("MTE2", "V"), f"%s = pto.load_scalar %t[#0:index] : {UB} -> f32"], 3, 1),
    ],
)
def test_a_race_names_both_accesses(lines, later, earlier):
    reported = run_lines(*lines).errors[0]
    assert (reported.code, reported.span.line, reported.related[0].span.line) == ("pipe-race", later, earlier)


def test_a_scalar_load_in_a_vector_scope_is_on_the_vector_pipe():
    load = f"pto.vecscope {{ %s = pto.load_scalar %t[#0:index] : {UB} -> f32 }}"
    assert run_lines(LOAD, sync("MTE2", "V"), load).diagnostics == []


def test_pipes_may_share_a_buffer_but_no_byte():
    elsewhere = f"%u = pto.addptr %t, #64:index : {UB} -> {UB} " + LOAD.replace("%t", "%u")
    assert run_lines(LOAD, sync("MTE2", "V"), elsewhere, NEGATE).diagnostics == []


@pytest.mark.parametrize("load_first", [True, False])
@pytest.mark.parametrize(
    ("use", "lanes", "races"),
    [
        (f"%w = pto.vneg %v, %live : {V}, $live -> {V}", 8, False),
        (f"%w = pto.vneg %v, %live : {V}, $live -> {V}", 9, True),
        (f"%w = pto.vneg %v, %all : {V}, $all -> {V}", 8, True),
        (f"%w = pto.vsel %v, %zero, %live : {V}, {V}, $live -> {V}", 8, False),
        (f"%w = pto.vsel %zero, %v, %live : {V}, {V}, $live -> {V}", 8, True),
        (f"%w, %h = pto.vdintlv %v, %v : {V}, {V} -> {V}, {V} %n = pto.vneg %v, %live : {V}, $live -> {V}", 8, True),
        (f"%w = scf.if #1:i1 -> ({V}) {{ scf.yield %v : {V} }} else {{ scf.yield %zero : {V} }}", 8, True),
    ],
)
def test_masked_off_lanes_of_a_load_do_not_race(use, lanes, races, load_first):
    compute = f"""pto.vecscope {{ %zero = pto.vbr #0.0:f32 : f32 -> {V} %v = pto.vlds %t[#0:index] : {UB} -> {V}
        {use} pto.vsts %w, %t[#0:index], %first : {V}, {UB}, $first }}"""
    fill_next = f"%u = pto.addptr %t, #8:index : {UB} -> {UB} " + LOAD.replace("%t", "%u")
    masks = {name: np.arange(64) < count for name, count in {"live": lanes, "first": 8, "all": 64}.items()}
    body = " ".join([compute, fill_next] if load_first else [fill_next, compute])
    run = run_text(body, x=In(noise(f32), "gm"), t=In(noise(f32, 128)), **masks)
    assert [reported.code for reported in run.diagnostics] == ["pipe-race"] * races


@pytest.mark.parametrize(("barrier", "reported"), [("", ["warning"]), ('pto.vecscope { pto.mem_bar "VST_LD" }', [])])
def test_a_memory_barrier_orders_the_scalar_pipe(barrier, reported):
    run = run_lines(LOAD, BARRIER, NEGATE, barrier, f"%s = pto.load_scalar %t[#0:index] : {UB} -> f32")
    assert [each.severity for each in run.diagnostics] == reported


@pytest.mark.parametrize(
    ("lines", "line"),
    [
        ([LOAD, flag("wait", "MTE2", "V"), NEGATE], 2),
        ([flag("set", "MTE2", "V", 1), flag("wait", "MTE2", "V")], 2),
        ([sync("MTE2", "V"), flag("wait", "MTE2", "V")], 2),
        ([flag("wait", "V", "S"), flag("set", "V", "S")], 1),
        ([flag("wait", "MTE2", "V"), BARRIER, flag("set", "MTE2", "V")], 1),
        ([flag("wait", "MTE2", "V"), flag("wait", "V", "MTE2"), flag("set", "MTE2", "V"), flag("set", "V", "MTE2")], 1),
        ([flag("wait", "V", "MTE2"), sync("MTE2", "V"), flag("set", "V", "MTE2")], 1),
        (['pto.get_buf "PIPE_V", 3, 0', 'pto.get_buf "PIPE_MTE3", 3, 0'], 2),
    ],
)
def test_a_wait_that_never_ends(lines, line):
    assert codes(run_lines(*lines)) == [("endless-wait", line)]


def test_a_queued_copy_uses_the_registers_from_when_it_was_issued():
    store = f"pto.copy_ubuf_to_gm %t, %y, #0, #1, #128, #0, #0, #0 : {UB}, $y, i64, i64, i64, i64, i64, i64"
    twice, once = (f"pto.set_loop_size_ubtoout #{iterations}, #1 : i64, i64" for iterations in (2, 1))
    strides = "pto.set_loop1_stride_ubtoout #128, #128 : i64, i64"
    run = run_lines(twice, strides, flag("wait", "MTE2", "MTE3"), store, once, LOAD, flag("set", "MTE2", "MTE3"))
    assert_same(run["y"], noise(f32))


def test_an_uninitialised_value_is_reported_where_it_was_read():
    run = run_lines(NEGATE, sync("V", "MTE3"), STORE)
    (reported,) = run.diagnostics
    assert (reported.code, reported.span.line, reported.related[0].span.line) == ("uninitialised-output", 1, 3)
    assert "`y[0]`" in reported.message


def test_an_uninitialised_value_that_reaches_no_output_is_allowed():
    assert run_lines(NEGATE).diagnostics == []
    assert run_lines(NEGATE, BARRIER, STORE, BARRIER, LOAD, BARRIER, STORE).diagnostics == []


def test_an_uninitialised_scalar_counts_as_used():
    assert codes(run_lines(f"%s = pto.load_scalar %t[#0:index] : {UB} -> f32")) == [("uninitialised-output", 1)]


def load_compute_store(middle, *, stored=64, computed=40, size=64, at=0, **options):
    """Load 64 lanes from an array of 40, compute %r under the mask %m, and store it."""
    body = f"""pto.vecscope {{ %v = pto.vlds %x[#0:index] : $x -> {V}
        {middle}
        pto.vsts %r, %y[#{at}:index], %s : {V}, $y, $s }}"""
    masks = {"m": np.arange(64) < computed, "s": np.arange(64) < stored}
    return run_text(body, options, x=In(np.arange(40, dtype=f32)), y=In(np.zeros(size, f32)), **masks)


def op(name, *operands):
    return f"%r = pto.{name} {', '.join(operands)}, %m : {', '.join([V] * len(operands))}, $m -> {V}"


COMPARED = f'%c = pto.vcmps %v, #0.0:f32, %s, "gt" : {V}, f32, $s -> $s %z = pto.vbr #1.0:f32 : f32 -> {V} '


@pytest.mark.parametrize(
    ("middle", "counts", "is_error"),
    [
        (op("vadd", "%v", "%v"), {}, False),
        (op("vadd", "%v", "%v"), {"computed": 64, "stored": 40}, False),
        (op("vadd", "%v", "%v"), {"computed": 41}, True),
        (op("vcadd", "%v"), {}, False),
        (op("vcadd", "%v"), {"computed": 41, "stored": 1}, True),
        (op("vcgmax", "%v"), {"computed": 64, "stored": 5}, False),
        (op("vcgmax", "%v"), {"computed": 64, "stored": 6}, True),
        (COMPARED + op("vsel", "%v", "%z"), {}, False),
        (COMPARED + op("vsel", "%z", "%v"), {}, True),
        (COMPARED + op("vsel", "%z", "%z").replace("%m", "%c"), {}, True),
        (f"%r, %h = pto.vintlv %v, %v : {V}, {V} -> {V}, {V}", {}, False),
        (f"%l, %r = pto.vintlv %v, %v : {V}, {V} -> {V}, {V}", {"stored": 16}, False),
        (f"%l, %r = pto.vintlv %v, %v : {V}, {V} -> {V}, {V}", {"stored": 17}, True),
    ],
)
def test_lanes_from_past_the_end_matter_only_if_they_are_used(middle, counts, is_error):
    assert codes(load_compute_store(middle, **counts)) == [("out-of-bounds-access", 1)] * is_error


@pytest.mark.parametrize(
    ("store", "reported"),
    [
        ({"size": 40, "stored": 40}, []),
        ({"size": 40, "stored": 41}, ["out-of-bounds-access"]),
        ({"at": -8}, ["out-of-bounds-access"]),
        ({"at": 2**62}, ["out-of-bounds-access"]),
        ({"at": 1001, "stored": 0}, []),
        ({"at": 4, "stored": 8}, ["misaligned-access"]),
    ],
)
def test_a_store_is_checked_by_its_active_lanes(store, reported):
    assert codes(load_compute_store(op("vabs", "%v"), **store)) == [(code, 3) for code in reported]


def test_a_float_divided_by_zero_warns_if_it_is_used():
    (reported,) = load_compute_store(op("vdiv", "%v", "%v")).diagnostics
    assert (reported.code, reported.severity) == ("zero-divisor", "warning")
    assert load_compute_store(op("vdiv", "%v", "%v"), computed=0).diagnostics == []


def test_the_first_infinity_is_reported_on_request():
    middle = op("vln", "%v").replace("%r", "%l") + "\n" + op("vsub", "%l", "%l")
    assert load_compute_store(middle).diagnostics == []
    (reported,) = load_compute_store(middle, check_finite=True).diagnostics
    assert (reported.code, reported.span.line) == ("non-finite-value", 2)
    assert "first infinity of the run, in lane 0" in reported.message


def test_an_infinite_constant_is_not_reported():
    middle = f"%inf = arith.constant 0xFF800000 : f32 %low = pto.vbr %inf : f32 -> {V} " + op("vmax", "%low", "%v")
    assert load_compute_store(middle, check_finite=True).diagnostics == []


def test_a_mode_that_is_not_simulated_stops_the_run_when_it_is_reached():
    load = f'pto.vecscope {{ %v = pto.vlds %t[#0:index] {{dist = "SPLT4CHN"}} : {UB} -> {V} }}'
    assert run_lines(f"scf.if #0:i1 {{ {load} }}").diagnostics == []
    run = run_lines(LOAD, BARRIER, STORE, load)
    assert codes(run) == [("not-simulated", 4)]
    assert "`pto.vlds` with `SPLT4CHN`" in run.errors[0].message
    assert_same(run["y"], noise(f32))


def test_each_block_starts_with_fresh_memory():
    first = "%n = pto.get_block_idx %first = arith.cmpi eq, %n, #0 : i64"
    lines = [f"{first} scf.if %first {{ {LOAD} }}", BARRIER, STORE]
    assert run_lines(*lines).diagnostics == []
    assert codes(run_lines(*lines, blocks=2)) == [("block-race", 3), ("uninitialised-output", 3)]


def test_a_signal_across_blocks_needs_every_block():
    lines = "pto.set_cross_block <PIPE_MTE3>, 2", "pto.wait_cross_block <PIPE_MTE2>, #2:index"
    assert run_lines(*lines).diagnostics == run_lines(*lines, blocks=2).diagnostics == []
    assert codes(run_lines(lines[1])) == [("endless-wait", 1)]
    assert codes(run_lines(*lines, blocks=2, block=1)) == codes(run_lines(*lines, blocks=257)) == [("not-simulated", 1)]


@pytest.mark.parametrize(
    "access",
    [
        "%s = pto.load_scalar %x[#4611686018427387904:index] : $x -> f32",
        "%p = pto.addptr %y, #4611686018427387904:index : $y -> $y pto.store_scalar #1.0:f32, %p[#0:index] : $y, f32",
    ],
)
def test_an_offset_that_overflows_is_out_of_bounds(access):
    assert codes(run_lines(access)) == [("out-of-bounds-access", 1)]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("pto.barrier <VIRTUAL_PIPE_MTE2_L1A>", "VIRTUAL_PIPE_MTE2_L1A"),
        ("cf.br ^next ^next:", "cf.br"),
    ],
)
def test_what_is_not_simulated_is_named(line, name):
    [error] = run_lines(line).errors
    assert name in error.message

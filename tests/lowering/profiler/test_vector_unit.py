"""The time of vector scopes, on scopes that are small enough to work out by hand."""

import random
import re

import numpy as np
import pytest

import fuzz_simulator as fuzz
from random_ir import CASES_BY_OP, random_kernel
from vpto_lowering.profiler import ParameterError, load_parameters
from vpto_native import ir, simulation
from vpto_native.dialects import arith, pto
from vpto_native.timing import CostKind, TimingOptions
from vpto_text import In, run_text

V, M, UB = "!pto.vreg<64xf32>", "!pto.mask<b32>", "!pto.ptr<f32, ub>"
LOAD, ADD, EXP, STORE = 20, 10, 40, 30
# Only the latencies take time, until a test limits a resource.
UNLIMITED = {
    **dict.fromkeys(["dispatch_width", "window", "ports.execution", "ports.memory"], 255),
    **dict.fromkeys([f"class.{name}.units" for name in ("alu", "sfu", "load", "store")], 255),
    **dict.fromkeys([f"class.{name}.forwarding" for name in ("alu", "sfu", "load")], 0),
    **dict.fromkeys([f"{name}_overhead" for name in ("scope", "loop", "iteration", "software_iteration", "branch")], 0),
    **dict.fromkeys(["loop_interval", "barrier_latency", "pair_loads", "class.store.operand_delay"], 0),
    "class.alu.latency": 1,
    "op.vlds.latency": LOAD,
    "op.vadd.f32.latency": ADD,
    "op.vexp.f32.latency": EXP,
    "op.vexp.f32.interval": 1,
    "op.vsts.latency": STORE,
}


def load(name, row=0):
    return f"%{name} = pto.vlds %x[#{64 * row}:index] : {UB} -> {V}"


def store(name, row=0, offset=None):
    return f"pto.vsts %{name}, %y[{offset or f'#{64 * row}:index'}], %m : {V}, {UB}, {M}"


def add(name, first, second):
    return f"%{name} = pto.vadd %{first}, %{second}, %m : {V}, {V}, {M} -> {V}"


def exp(name, operand):
    return f"%{name} = pto.vexp %{operand}, %m : {V}, {M} -> {V}"


def loop(name, count):
    """%{name}x is the offset of the iteration's row."""
    header = f"scf.for %{name} = #0:index to #{count}:index step #1:index"
    return f"{header} {{ %{name}x = arith.muli %{name}, #64:index : index"


def copies(count):
    return [line for k in range(count) for line in (load(f"v{k}", k), store(f"v{k}", k))]


def scope(*lines):
    return f'pto.vecscope {{ %m = pto.pset_b32 "PAT_ALL" : {M} ' + "\n".join(lines) + " }"


def profile_of(body, parameters=(), base=UNLIMITED):
    arrays = {name: In(np.ones((256, 64), np.float32)) for name in "xy"}
    timing = {"vector": base | dict(parameters), "scalar.issue": 0}
    run = run_text(body, {"profile": True, "timing": timing}, **arrays)
    assert run.errors == []
    return run.profile


def cycles(*lines, parameters=()):
    profile = profile_of(scope(*lines), parameters)
    assert sum(each.busy for each in profile.instructions if each.pipe == "V") == profile.pipes["V"].busy
    return profile.pipes["V"].busy


CHAIN = (load("v0"), *(add(f"v{k + 1}", f"v{k}", f"v{k}") for k in range(4)), store("v4"))


def independent(compute):
    return [line for k in range(4) for line in (load(f"v{k}", k), compute(f"w{k}", f"v{k}"), store(f"w{k}", k))]


FOUR_ADDS = independent(lambda result, operand: add(result, operand, operand))


def test_dependent_ops_add_their_latencies_and_independent_ones_overlap():
    assert cycles(*CHAIN) == LOAD + 4 * ADD + STORE
    assert cycles(*FOUR_ADDS) == LOAD + ADD + STORE


@pytest.mark.parametrize(
    ("parameter", "value", "change"),
    [
        ("scope_overhead", 1000, 1000),
        ("class.alu.forwarding", 3, -4 * 3),
        ("class.alu.forwarding", 200, -4 * (ADD - 1)),
        ("class.load.forwarding", 5, -5),
        ("class.store.operand_delay", 2, 2),
    ],
)
def test_what_lengthens_or_shortens_a_chain(parameter, value, change):
    assert cycles(*CHAIN, parameters={parameter: value}) == LOAD + 4 * ADD + STORE + change


@pytest.mark.parametrize(
    ("parameters", "delay"),
    [
        ({"ports.execution": 1}, 3),
        ({"ports.execution": 2}, 1),
        ({"class.alu.units": 3}, 1),
        ({"class.alu.units": 1, "class.alu.interval": 5}, 3 * 5),
        ({"class.alu.units": 2, "class.alu.interval": 5}, 5),
        ({"ports.memory": 1}, 3),
        ({"class.store.units": 1}, 3),
        # The last load is the 11th op, after the mask.
        ({"dispatch_width": 1}, 10),
        ({"dispatch_width": 5}, 2),
    ],
)
def test_a_limited_resource_delays_the_last_of_four_ops(parameters, delay):
    assert cycles(*FOUR_ADDS, parameters=parameters) == LOAD + ADD + STORE + delay


def test_a_busy_unit_leaves_the_port_free_for_other_ops():
    parameters = {"ports.execution": 1, "class.sfu.units": 1, "op.vexp.f32.interval": 8, "op.vadd.f32.latency": 100}
    exps = independent(exp)
    assert cycles(*exps, parameters=parameters) == LOAD + 3 * 8 + EXP + STORE
    # The add issues one cycle after the first exp, before three older ones.
    assert cycles(*exps, add("s", "v0", "v0"), store("s", 9), parameters=parameters) == LOAD + 1 + 100 + STORE


def test_the_window_bounds_the_ops_in_flight():
    assert cycles(*copies(3), parameters={"window": 1}) == 1 + 3 * (LOAD + STORE)
    # The second load enters when the first completes, and its store when it completes itself. The third load then
    # waits for the first store.
    assert cycles(*copies(3), parameters={"window": 2}) == (LOAD + STORE) + LOAD + STORE


def test_two_loads_in_a_row_leave_no_port_for_a_store():
    # The interleaving store is the last to end. Its operands are ready in cycle 1, and the pairs take cycles 0 to 2.
    pairs = [
        line for k in range(3) for line in (load(f"a{k}", k), load(f"b{k}", k + 3), add(f"c{k}", f"a{k}", f"b{k}"))
    ]
    interleave = f'%z = pto.vbr #0.0:f32 : f32 -> {V} pto.vstsx2 %z, %z, %y[#640:index], "INTLV_B32", %m'
    lines = (*pairs, f"{interleave} : {V}, {V}, {UB}, index, {M}", *(store(f"c{k}", k) for k in range(3)))
    parameters = {"class.store.units": 1, "op.vstsx2.latency": 200}
    assert cycles(*lines, parameters=parameters) == 1 + 200
    assert cycles(*lines, parameters=parameters | {"pair_loads": 1}) == 3 + 200


def test_loads_in_different_branches_are_not_a_pair():
    is_odd = "%bit = arith.andi %i, #1:index : index %odd = arith.cmpi ne, %bit, #0:index : index"
    first, second = (f"{{ {load(name, row)} scf.yield %{name} : {V} }}" for name, row in (("a", 1), ("b", 2)))
    branch = f"%w = scf.if %odd -> ({V}) {first} else {second}"
    # The branch delays its load to cycle 1, in which the first store issues.
    inside = scope(f"%z = pto.vbr #0.0:f32 : f32 -> {V}", store("z", 9), branch, store("w", offset="%ix"))
    profile = profile_of(
        f"{loop('i', 2)} {is_odd} {inside} }}", {"class.store.units": 1, "pair_loads": 1, "branch_overhead": 1}
    )
    assert profile.pipes["V"].busy == 2 * (1 + LOAD + STORE)


@pytest.mark.parametrize(
    ("op", "delay"),
    [
        (f"%w{{k}} = pto.vabs %v{{k}}, %m : {V}, {M} -> {V}", 0),
        (f"%w{{k}}, %u{{k}} = pto.vintlv %v{{k}}, %v{{k}} : {V}, {V} -> {V}, {V}", 3),
        (f"%w{{k}} = pto.vcgmax %v{{k}}, %m : {V}, {M} -> {V}", 3),
    ],
)
def test_single_issue_ops_take_a_cycle_each(op, delay):
    lines = independent(lambda result, _: op.format(k=result[1]))
    latencies = dict.fromkeys(["op.vabs.f32.latency", "class.permute.latency", "op.vcgmax.latency"], ADD)
    forwarding = dict.fromkeys(["class.permute.forwarding", "class.reduction.forwarding"], 0)
    assert cycles(*lines, parameters=latencies | forwarding) == LOAD + ADD + STORE + delay


def test_loads_of_two_vectors_issue_one_at_a_time():
    lines = [
        f'%a{k}, %b{k} = pto.vldsx2 %x[#{128 * k}:index], "DINTLV_B32" : {UB}, index -> {V}, {V}' for k in range(4)
    ]
    stores = [store(f"a{k}", k) for k in range(4)]
    assert cycles(*lines, *stores, parameters={"class.store.units": 1, "op.vldsx2.latency": LOAD}) == 3 + LOAD + STORE


def test_a_dependence_follows_carried_values_and_bit_casts():
    carried = f"%sum = scf.for %i = #0:index to #6:index step #1:index iter_args(%a = %v) -> ({V}) {{"
    integers = V.replace("f32", "i32")
    cast = f"%bits = pto.vbitcast %sum : {V} -> {integers} pto.vsts %bits, %words[#0:index], %m : {integers}, "
    words = f"%words = pto.castptr %y : {UB} -> {UB.replace('f32', 'i32')}"
    body = (load("v"), carried, add("b", "a", "v"), f"scf.yield %b : {V} }}")
    assert cycles(*body, words, f"{cast}{UB.replace('f32', 'i32')}, {M}") == LOAD + 6 * ADD + STORE


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("VST_VLD", LOAD + STORE + 7 + LOAD + STORE),
        ("VV_ALL", LOAD + STORE + 7 + LOAD + STORE),
        ("VST_VST", LOAD + STORE + 7 + STORE),
        ("VLD_VST", LOAD + 7 + STORE),
        ("ST_VLD", LOAD + STORE),
    ],
)
def test_a_memory_barrier_orders_only_the_accesses_that_it_names(kind, expected):
    lines = copies(2)
    assert cycles(*lines[:2], f'pto.mem_bar "{kind}"', *lines[2:], parameters={"barrier_latency": 7}) == expected


def test_a_scalar_load_stops_dispatch():
    lines = (f"%s = pto.load_scalar %x[#0:index] : {UB} -> f32", f"%v = pto.vbr %s : f32 -> {V}", store("v"))
    assert cycles(*lines, parameters={"class.load.latency": 50}) == 50 + 1 + STORE


@pytest.mark.parametrize(
    ("count", "parameters", "last_dispatch"),
    [
        (4, {"iteration_overhead": 2}, (3 * 4 - 1) * 2 + 2 * 2),
        (4, {"loop_overhead": 5}, 3 * 5),
        (4, {"loop_interval": 9}, 2 * 9),
        (4, {"loop_interval": 9, "iteration_overhead": 1}, 2 * (9 + 4 + 1) + 3),
        # The inner loop is folded away, so the outer one is innermost.
        (1, {"loop_overhead": 5, "iteration_overhead": 2}, 5 + 2 * 2),
    ],
)
def test_the_overheads_of_three_runs_of_an_inner_loop(count, parameters, last_dispatch):
    row = "%row = arith.muli %ix, #4:index : index %at = arith.addi %row, %jx : index"
    body = (loop("i", 3), loop("j", count), row, load("v"), store("v", offset="%at"), "} }")
    assert cycles(*body, parameters=parameters) == last_dispatch + LOAD + STORE


IF_ODD = "%bit = arith.andi %j, #1:index : index %odd = arith.cmpi ne, %bit, #0:index : index scf.if %odd {"


@pytest.mark.parametrize("overhead", [2, 100, 255])
def test_a_branch_makes_software_loops_of_the_loops_around_it(overhead):
    nest = (loop("i", 3), loop("j", 4), IF_ODD, store("v", offset="%jx"), "} } }")
    after = (loop("k", 5), load("w", 1), store("w", offset="%kx"), "}")
    parameters = {"iteration_overhead": 1, "software_iteration_overhead": overhead}
    assert cycles(load("v"), *nest, *after, parameters=parameters) == (3 * 4 + 3) * overhead + 4 + LOAD + STORE


def test_dead_code_does_not_change_the_cost_of_a_loop():
    dead = (IF_ODD, loop("k", 2), load("unused"), "} }")
    body = (loop("j", 4), *dead, load("v", 1), store("v", offset="%jx"), "}")
    parameters = {"loop_overhead": 5, "iteration_overhead": 1, "software_iteration_overhead": 100}
    assert cycles(*body, parameters=parameters) == 5 + 3 + LOAD + STORE


@pytest.mark.parametrize("overhead", [0, 100])
def test_an_irregular_path(overhead):
    carried = f"%sum = scf.for %i = #0:index to #3000:index step #1:index iter_args(%a = %v) -> ({V}) {{"
    hashed = "%square = arith.muli %i, %i : index %bit = arith.andi %square, #4096:index : index"
    branch = f"%set = arith.cmpi ne, %bit, #0:index : index %b = scf.if %set -> ({V}) {{ {exp('e', 'a')}"
    ending = f"scf.yield %e : {V} }} else {{ {add('s', 'a', 'v')} scf.yield %s : {V} }} scf.yield %b : {V} }}"
    latencies = [EXP if i * i & 4096 else ADD for i in range(3000)]
    expected = 3000 * overhead if overhead else LOAD + sum(latencies)
    lines = (load("v"), carried, hashed, branch, ending, store("sum"))
    assert cycles(*lines, parameters={"software_iteration_overhead": overhead}) == expected + STORE


def test_a_scope_is_timed_by_the_path_that_each_run_of_it_takes():
    is_odd = "%bit = arith.andi %i, #1:index : index %odd = arith.cmpi ne, %bit, #0:index : index"
    branch = (f"%w = scf.if %odd -> ({V}) {{", exp("e", "v"), f"scf.yield %e : {V} }} else {{ scf.yield %v : {V} }}")
    inside = scope(load("v"), *branch, store("w", offset="%ix"))
    profile = profile_of(f"{loop('i', 5)} {is_odd} {inside} }}", {"branch_overhead": LOAD + 3})
    assert profile.pipes["V"].busy == 5 * (LOAD + 3 + STORE) + 2 * EXP


def test_a_path_that_is_too_long_to_cache():
    is_odd = "%bit = arith.andi %i, #1:index : index %odd = arith.cmpi ne, %bit, #0:index : index"
    carried = f"%sum = scf.for %i = #0:index to #40000:index step #1:index iter_args(%a = %v) -> ({V}) {{ {is_odd}"
    branch = f"%b = scf.if %odd -> ({V}) {{ {exp('e', 'a')} scf.yield %e : {V} }} else {{"
    ending = f"{add('s', 'a', 'v')} scf.yield %s : {V} }} scf.yield %b : {V} }}"
    assert cycles(load("v"), carried, branch, ending, store("sum")) == LOAD + 20000 * (ADD + EXP) + STORE


@pytest.mark.parametrize(("rows", "count"), [(1, 100_003), (1009, 7), (101, 1013)])
def test_skipping_the_periods_of_long_loops_is_exact(rows, count):
    def carrying(result, name, first, count):
        return f"%{result} = scf.for %{name}i = #0:index to #{count}:index step #1:index iter_args(%{name} = %{first})"

    outer, inner = (f"{each} -> ({V}) {{" for each in (carrying("r", "a", "v", rows), carrying("s", "b", "a", count)))
    body = (outer, inner, add("c", "b", "v"), f"scf.yield %c : {V} }}", exp("e", "s"), f"scf.yield %e : {V} }}")
    assert cycles(load("v"), *body, store("r"), parameters={"window": 9}) == LOAD + rows * (count * ADD + EXP) + STORE


def test_a_constant_is_hoisted_out_of_a_loop():
    body = (f"%v = pto.vbr #1.0:f32 : f32 -> {V}", store("v", offset="%ix"), "}")
    assert cycles(loop("i", 10), *body, parameters={"dispatch_width": 1}) == 10 + STORE


def test_cycles_are_charged_to_the_op_that_bounds_the_loop():
    body = (loop("i", 200), load("v"), exp("w", "v"), store("w", offset="%ix"), "}")
    profile = profile_of(scope(*body), base={})
    assert profile.lines[0].op.endswith("vexp")
    assert profile.lines[0].busy == pytest.approx(200 * 4 / 2, abs=20)


def test_a_chain_is_charged_by_latency():
    profile = profile_of(scope(load("v"), exp("w", "v"), add("s", "w", "w"), store("s")))
    busy = {each.name: each.busy for each in profile.instructions}
    assert (busy["pto.vexp"], busy["pto.vadd"], busy["pto.vsts"]) == (EXP, ADD, STORE)


def test_an_op_without_a_measured_latency_is_marked_as_assumed():
    select = f"%s = pto.vsel %v, %w, %m : {V}, {V}, {M} -> {V}"
    profile = profile_of(scope(load("v"), exp("w", "v"), select, store("s")), base={})
    assumed = {each.name: each.assumed for each in profile.instructions}
    assert [assumed[f"pto.{name}"] for name in ("vlds", "vexp", "vsel", "vsts")] == [False, False, True, False]
    assert 0 < profile.pipes["V"].assumed < 0.2


@pytest.mark.parametrize("value", [0, 256, 1.5, float("nan")])
def test_a_value_that_the_model_cannot_use_is_rejected(value):
    with pytest.raises(ParameterError, match="an integer from 1 to 255"):
        load_parameters({"vector.window": value})


def test_the_largest_latencies_are_still_exact():
    slow = dict.fromkeys(["op.vadd.f32.latency", "class.alu.interval"], 255)
    chain = (load("v0"), *(add(f"v{k + 1}", f"v{k}", f"v{k}") for k in range(100)), store("v100"))
    assert cycles(*chain, parameters=slow) == LOAD + 100 * 255 + STORE


def store_results(module):
    """Make the vector ops of the module's kernel live, and return it."""
    [function] = fuzz.kernels_in(module)
    *ops, last = function.entry_block.operations
    with module.context, ir.Location.unknown(), ir.InsertionPoint(last):
        zero, address = (arith.constant(ir.Type.parse(name), 0) for name in ("index", "i64"))
        for value in (value for each in ops for value in each.results):
            if isinstance(value.type, pto.VRegType):
                pointer = pto.castptr(ir.Type.parse(f"!pto.ptr<{value.type.element_type}, ub>"), address)
                bits = min(2048 // int(re.search(r"\d+", str(value.type))[0]), 32)
                mask = getattr(pto, f"pset_b{bits}")(ir.Type.parse(f"!pto.mask<b{bits}>"), "PAT_ALL")
                pto.vsts(None, value, pointer, zero, mask)
            elif isinstance(value.type, pto.MaskType):
                pointer = pto.castptr(ir.Type.parse("!pto.ptr<ui32, ub>"), address)
                pto.psts(None, value, pointer, zero, "NORM")
    return function


def time_op(op, rng, parameters):
    """Return the name and the engine's timings of each op that ran in a kernel with `op`."""
    for _ in range(40):
        module = random_kernel(rng, op)
        function = store_results(module)
        kernel = fuzz.decode(function)
        arrays, arguments, _ = fuzz.random_launch(function, rng, hostility=0)
        launch = simulation.Simulation(kernel, arrays, arguments, timing=TimingOptions(parameters, 0))
        assert launch.resume(1e9).done
        if timings := launch.outcome().timings:
            work = (cost for cost in timings.costs if cost.kind == CostKind.WORK and cost.runs)
            return [(kernel.instructions[cost.instruction].name, cost) for cost in work]
    raise AssertionError(f"no launch of {op} finished")


DEFAULTS = {name: each.value for name, each in load_parameters().items()}
# The first two are not in scopes. The others give no instruction.
NOT_TIMED_HERE = {"pto.vbitsort", "pto.vmrgsort4", "pto.vbitcast", "pto.pbitcast", "pto.init_align"}
VECTOR_OPS = {op for op in CASES_BY_OP if op.startswith(("pto.v", "pto.p", "pto.spr")) or "histv2" in op}
VECTOR_OPS -= {"pto.ptrtoint", *NOT_TIMED_HERE}


def test_every_vector_op_has_a_cost():
    rng, timed = random.Random(0), set()
    for op in sorted(VECTOR_OPS):
        for name, cost in time_op(op, rng, DEFAULTS | {"vector.scope_overhead": 0}):
            if name in VECTOR_OPS:
                assert {each.rpartition(".")[2] for each in cost.parameters} == {"latency", "interval"}, name
                assert cost.busy == max(DEFAULTS[each] for each in cost.parameters), name
                timed.add(name)
    assert timed == VECTOR_OPS
    named = {f"pto.{name.split('.')[2]}" for name in DEFAULTS if name.startswith("vector.op.")}
    assert named <= VECTOR_OPS


def test_the_engine_clamps_hostile_parameters():
    rng = random.Random(0)
    hostile = [float("nan"), float("inf"), -1e300, 1e300, 0, 0.4, 255, 256]
    for op in ("pto.vdiv", "pto.vgather2", "pto.vstsx2", "pto.vcadd") * 10:
        parameters = DEFAULTS | {name: rng.choice(hostile) for name in DEFAULTS if name.startswith("vector.")}
        busy = dict(time_op(op, rng, parameters))[op].busy
        assert 1 <= busy <= 1_001_000

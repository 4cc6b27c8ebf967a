"""Differential test on random pipelined loops: every hazard warning must be a race that the simulator finds."""

import random

import pytest

from small_kernels import module_text
from vpto_lowering.simulator import run_module
from vpto_native import pipeline

PARAMETERS = "%gm: !gm, %out: !gm, %n: index, %p: i1"
HEAD = """
%ring = tile 4x64
%ping = tile 1x64
%pong = tile 1x64
copy_in %ring, %l4, %l256, %l256
copy_in %ping
copy_in %pong
barrier ALL
%any = arith.cmpi sgt, %n, %c0 : index
"""
# Values that depend on the iteration. `%this` and `%that` swap on each iteration.
LOOP_PROLOGUE = """
%next = arith.addi %k, %c1 : index
%half = arith.remsi %k, %c2 : index
%even = arith.cmpi eq, %half, %c0 : index
%later = arith.cmpi sgt, %k, %c0 : index
%more = arith.cmpi slt, %next, %limit : index
%middle = arith.cmpi eq, %k, %c9 : index
%chosen = arith.select %even, %ping, %pong : !ub
""" + "".join(
    f"%{name}_turn = arith.remsi {counter}, %c{size} : index\n"
    f"%{name}_start = arith.muli %{name}_turn, %c64 : index\n"
    f"%{name} = %ring + %{name}_start\n"
    for name, counter, size in (("second", "%k", 2), ("following", "%next", 2), ("third", "%k", 3))
)
OUTER_BUFFERS = ["%ring", "%ping", "%pong"]
BUFFERS = [*OUTER_BUFFERS, "%this", "%that", "%chosen", "%second", "%following", "%third"]
PIPES = ["MTE2", "V", "MTE3"]


def statements(rng, buffers, conditions, count):
    lines = []
    for _ in range(count):
        buffer, (first, then) = rng.choice(buffers), rng.sample(PIPES, 2)
        update = f"pto.vecscope {{\n%v = load {buffer}[%c0]\nstore %v, {buffer}[%c0]\n}}"
        set_and_wait = f"set {first} {then} 0\nwait {first} {then} 0"
        text = rng.choice([f"copy_in {buffer}", f"copy_out {buffer}", update, *[set_and_wait] * 4])
        if conditions and rng.random() < 0.3:
            text = f"scf.if {rng.choice(conditions)} {{\n{text}\n}}"
        lines.append(text)
    return "\n".join(lines)


def random_pipeline(seed):
    rng = random.Random(seed)
    limit = rng.choice(["%n", "%n", "%c2", "%c3", "%c8", "%c17"])
    body = statements(rng, rng.sample(BUFFERS, 2), ["%even", "%later", "%more", "%middle", "%p"], rng.randint(3, 9))
    before, after = (statements(rng, OUTER_BUFFERS, ["%p", "%any"], rng.randint(0, 2)) for _ in range(2))
    loop = (
        f"%last:2 = for %k < {limit} iter_args(%this = %ping, %that = %pong) -> (!ub, !ub) {{"
        f"{LOOP_PROLOGUE.replace('%limit', limit)}{body}\nscf.yield %that, %this : !ub, !ub\n}}"
    )
    return module_text(f"{HEAD}{before}\n{loop}\n{after}", PARAMETERS)


def compare_with_simulator(seed):
    """Return whether the passes warn about a race, and whether the simulator finds one."""
    text = random_pipeline(seed)
    codes = {each.code for each in pipeline.lower(pipeline.parse(text)).diagnostics}
    assert codes <= {"pipe-hazard"}, text
    counts = (13, 0, 1, 2) if "to %n" in text else (1, 0)
    runs = (run_module(text, {"n": n, "p": p}) for n in counts for p in (True, False)[: 1 + ("if %p" in text)])
    return bool(codes), any(each.code == "pipe-race" for run in runs for each in run.diagnostics)


@pytest.mark.parametrize("first", [0, 40])
def test_no_false_positives_and_few_false_negatives(first):
    outcomes = {seed: compare_with_simulator(seed) for seed in range(first, first + 40)}
    assert [seed for seed, (warned, races) in outcomes.items() if warned and not races] == []
    warned, racing = map(sum, zip(*outcomes.values(), strict=True))
    assert 10 < racing < 35
    assert warned >= 0.95 * racing

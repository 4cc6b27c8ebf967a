"""Mixed kernels from source: signals, hazards between cores, and tile allocation."""

import re
from pathlib import Path

import pytest

from markers import PATH, check, diagnostics_in, workspace_of

ATTENTION = (Path(__file__).with_name("pipelines") / "attention.py").read_text()
# The same kernel with long loops whose bounds are constant, and with an inner loop that grows, as a causal mask's does.
LONG = ATTENTION.replace("int(keys) // KEYS", "1001").replace("range(first, queries, stride)", "range(0, 9600, ROWS)")
CAUSAL = ATTENTION.replace("steps", "(top // KEYS + 1)").replace("    (top // KEYS + 1) = int(keys) // KEYS\n", "")
SIZES = {"run-time": ATTENTION, "long": LONG, "causal": CAUSAL}
SIGNAL = re.compile(r"pto\.(set|wait)_intra_\w+\(PIPE\.\w+, (\w+)")

HEAD = """
import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

@pto.inline_proc
def signal(event):
    pto.set_intra_block(PIPE.FIX, event)
    pto.set_intra_block(PIPE.FIX, event + 16)

@pto.mkernel(op="test")
def kernel(out: pto.ptr(pto.f32, MemorySpace.GM), n: pto.i32, size: pto.i32):
    sums = pto.Tile([16, 16], pto.f32, MemorySpace.ACC, addr=0)
    tile = pto.Tile([16, 16], pto.f32, MemorySpace.UB)
"""
WRITE = "pto.mte_l0c_ub(sums.as_ptr(), tile.as_ptr(), 16, 16, 16, 16, {})"
READ = "pto.mte_ub_gm(tile.as_ptr(), pto.addptr(out, int(pto.get_subblock_idx()) * 256), 512, nburst=(1, 0, 0))"
SPLIT = WRITE.format('"split_m"')


def mixed(cube, vector):
    sections = (("cube", cube), ("vector", vector))
    return HEAD + "".join(
        f'    with pto.section("{unit}"):\n' + "".join(f"        {line}\n" for line in lines)
        for unit, lines in sections
    )


def warnings(lines):
    found = diagnostics_in("\n".join(lines))
    return [(each.code, each.location.range.start.line) for each in found if not each.code.startswith("unused-")]


def without(lines, *numbers):
    return [re.sub(r"\S.*", "pass", line) if at in numbers else line for at, line in enumerate(lines)]


def signals_of(lines):
    """For each line with a signal: whether it sets or waits, and the signal's name."""
    return {at: match.groups() for at, line in enumerate(lines) if (match := SIGNAL.search(line))}


@pytest.mark.parametrize(("size", "stride"), [("run-time", 1), ("long", 4), ("causal", 4)])
def test_removing_any_signal_from_attention_is_reported_at_its_other_end(size, stride):
    lines = SIZES[size].splitlines()
    assert warnings(lines) == []
    signals = signals_of(lines)
    assert len(signals) == 27
    for removed, (kind, name) in list(signals.items())[::stride]:
        found = warnings(without(lines, removed))
        code, other = ("unset-signal", "wait") if kind == "set" else ("unawaited-signal", "set")
        unpaired = [(each, signals.get(at)) for each, at in found if each != "core-hazard"]
        assert set(unpaired) == {(code, (other, name))}, lines[removed]
        assert len(found) - len(unpaired) <= (kind == "wait"), lines[removed]


def without_signals(lines, *names):
    return without(lines, *(at for at, (_, name) in signals_of(lines).items() if name in names))


@pytest.mark.parametrize("text", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize(
    ("name", "access"),
    [
        ("SCORES_READY", "pto.vlds(scores["),
        ("WEIGHTS_READY", "pto.mte_l1_l0a("),
        ("PRODUCT_READY", "pto.vlds(product["),
    ],
)
def test_removing_both_ends_of_a_ready_signal_is_a_hazard_at_the_read(text, name, access):
    lines = text.splitlines()
    found = warnings(without_signals(lines, name))
    assert [(code, access in lines[at]) for code, at in found] == [("core-hazard", True)]


def test_free_signals_are_needed_only_where_other_signals_do_not_imply_them():
    lines = without_signals(ATTENTION.splitlines(), "SCORES_FREE", "WEIGHTS_FREE", "PRODUCT_FREE")
    assert warnings(lines) == []
    # With one slot, the next scores arrive before the weights of these are awaited.
    lines = "\n".join(lines).replace("slot * HALF * KEYS", "0").replace("scores[slot * HALF + row", "scores[row")
    check(lines.replace('KEYS, "split_m")', 'KEYS, "split_m")  # warning[core-hazard] overwrites what `vlds` reads'))


def test_the_cube_core_must_signal_each_vector_core():
    wait = "pto.wait_intra_core(PIPE.MTE3, 3)"
    check(mixed([SPLIT, "signal(3)"], [wait, READ]))
    marker = "  # warning[unset-signal] to the second vector core (event 19 on the cube core) is never set"
    check(mixed([SPLIT, "pto.set_intra_block(PIPE.FIX, 3)"], [wait + marker, READ]))


def test_a_write_to_one_vector_core_does_not_race_with_the_other():
    vector = ["if pto.get_subblock_idx() == 1:", "    pto.wait_intra_core(PIPE.MTE3, 0)"]
    cube = ["pto.set_intra_block(PIPE.FIX, 16)"]
    check(mixed([WRITE.format(1), *cube], [*vector, READ]))
    check(mixed([WRITE.format(0), *cube], [*vector, READ + "  # warning[core-hazard] on the first vector core reads"]))


def test_a_wait_blocks_only_its_pipe():
    marker = "  # warning[core-hazard] in `tile`, `mte_ub_gm` on the first vector core"
    wait = "pto.wait_intra_core(PIPE.V, 0)"
    flag = [f"pto.{call}(PIPE.V, PIPE.MTE3, EVENT.ID0)" for call in ("set_flag", "wait_flag")]
    check(mixed([SPLIT, "signal(0)"], [wait, READ + marker]))
    check(mixed([SPLIT, "signal(0)"], [wait, *flag, READ]))

    cube = ["pto.wait_intra_core(PIPE.FIX, 1)", "pto.wait_intra_core(PIPE.FIX, 17)", "signal(0)"]
    answer = "pto.set_intra_block(PIPE.MTE3, 1)"
    check(mixed(cube, [wait, answer]))
    check(mixed([cube[0] + "  # warning[signal-deadlock]", *cube[1:]], [wait, *flag, answer]))


def test_the_vector_cores_race_on_the_same_global_memory():
    write = "pto.mte_ub_gm(tile.as_ptr(), out, 512, nburst=(1, 0, 0))  # warning[core-hazard] get_subblock_idx"
    check(mixed([SPLIT, "signal(0)"], ["pto.wait_intra_core(PIPE.MTE3, 0)", write]))


def test_a_path_through_the_other_core_orders_two_pipes():
    load = "pto.mte_gm_ub(pto.addptr(out, 4096), tile.as_ptr(), 0, 1024, nburst=(1, 0, 0))"
    vector = ["pto.wait_intra_core(PIPE.MTE3, 0)", READ, "pto.set_intra_block(PIPE.MTE3, 1)"]
    vector += ["pto.wait_intra_core(PIPE.MTE2, 2)"]
    waits = ["pto.wait_intra_core(PIPE.FIX, 1)", "pto.wait_intra_core(PIPE.FIX, 17)"]
    check(mixed([SPLIT, "signal(0)", *waits, "signal(2)"], [*vector, load]))
    check(mixed([SPLIT, "signal(0)", "signal(2)", *waits], [*vector, load + "  # warning[pipe-hazard]"]))


@pytest.mark.parametrize(("waits", "code"), [(30_000, None), (29_999, "unawaited-signal"), (30_001, "unset-signal")])
def test_signals_are_counted_exactly_through_loops_of_different_shapes(waits, code):
    cube = ["for i in range(100):", "    for j in range(300):", "        signal(0)"]
    vector = [f"for i in range({waits}):", "    pto.wait_intra_core(PIPE.V, 0)"]
    assert {each for each, _ in warnings([mixed(cube, vector)])} == ({code} - {None})


def test_signals_that_cannot_be_followed_are_not_reported():
    cube = [SPLIT, "if pto.load_scalar(out, 4096) * 2.0 > 1.0:", "    signal(0)", "else:", "    signal(0)"]
    check(mixed(cube, ["pto.wait_intra_core(PIPE.MTE3, 0)", READ]))


def test_trip_counts_are_compared_only_if_they_come_from_the_same_arguments():
    cube, wait = ["for i in range(n):", "    signal(0)"], "    pto.wait_intra_core(PIPE.V, 0)"
    check(mixed(cube, ["for i in range(size // 128):", wait]))
    check(mixed(cube, ["for i in range(n + 1):", wait + "  # warning[unset-signal] awaited more often"]))


@pytest.mark.parametrize("event", ["(EVENT.ID2, EVENT.ID5)[i % 2]", "(i + n - 7) % 3"])
def test_events_are_followed_at_run_time(event):
    cube = ["for i in range(n):", f"    pto.set_intra_block(PIPE.FIX, {event})"]
    wait = ["for i in range(n):", f"    pto.wait_intra_core(PIPE.V, {event})"]
    check(mixed(cube, ["if pto.get_subblock_idx() == 0:", *(f"    {line}" for line in wait)]))
    check(mixed(cube, [wait[0], wait[1] + "  # warning[unset-signal] to the second vector core"]))


def test_each_core_has_its_own_flags():
    flag = "(PIPE.MTE2, PIPE.S, EVENT.ID0)  # warning"
    check(mixed([f"pto.set_flag{flag}[unawaited-flag]"], [f"pto.wait_flag{flag}[unset-flag]"]))


def test_a_tile_that_neither_section_writes_is_uninitialized():
    check(mixed(["signal(0)"], ["pto.wait_intra_core(PIPE.MTE3, 0)", READ + "  # warning[unwritten-tile]"]))


def test_a_tile_that_the_cube_core_uses_is_never_reused():
    def large(name):
        return f"{name} = pto.Tile([400, 64], pto.f32, MemorySpace.UB)"

    def fill(name):
        return [large(name), f"pto.vsts(pto.vbr(1.0), {name}[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))"]

    cube = [large("target"), WRITE.format(0).replace("tile.", "target.")]
    text = mixed(cube, [*fill("first"), *fill("second")])
    [kernel] = workspace_of(text).kernels(PATH)
    [ub] = [each for each in kernel.active_compilation().lowered.facts.memories if each.space == "UB"]
    target, first, second = sorted((each for each in ub.tiles if each.size > 1024), key=lambda each: each.location)
    assert first.address == second.address
    assert abs(target.address - first.address) >= target.size

"""The scopes and values that the debugger shows, on real kernels."""

from itertools import pairwise

import ml_dtypes
import numpy as np
import pytest

import tilelang_dsl as pto
from inspected import Inspected
from vpto_lowering.debugger.execution import Breakpoints, Motion
from vpto_native.debugger import Watchpoint

POINTERS = "x: pto.ptr(pto.f32, GM), y: pto.ptr(pto.f32, GM)"
X = np.arange(4 * 64, dtype=np.float32).reshape(4, 64)
SCALE = """
    P, LANES, EVENTS, UNUSED = pto.PIPE, 64, (pto.EVENT.ID0, pto.EVENT.ID1), 5

    @pto.inline_proc
    def scale(rows, slot, factor):
        live, left = pto.make_mask(pto.f32, 36)
        x = pto.vlds(rows[slot, 0:])
        scaled = pto.vmuls(x, factor, live)
        pto.vsts(scaled, rows[slot, 0:], live)  # here
"""
ROWS = """
    tile = pto.Tile([2, LANES], pto.f32, UB)
    for row in range(pto.get_block_idx(), 4, pto.get_block_num()):
        slot = row % 2
        event = EVENTS[slot]
        source = pto.addptr(x, row * LANES)
        loaded = pto.addptr(tile.as_ptr(), slot * LANES)
        pto.mte_gm_ub(source, loaded, 0, 160, nburst=(1, 0, 0))
        pto.set_flag(P.MTE2, P.V, event)
        pto.wait_flag(P.MTE2, P.V, event)  # wait
        scale(tile, slot, pto.f32(0.5))
        pto.pipe_barrier(P.ALL)
        pto.mte_ub_gm(loaded, pto.addptr(y, row * LANES), 128, nburst=(1, 0, 0))
        pto.pipe_barrier(P.ALL)  # stored
"""


def rows(**options):
    return Inspected(ROWS, POINTERS, {"x": X, "y": np.zeros_like(X)}, before=SCALE, **options)


@pytest.fixture(scope="module")
def stopped():
    return rows().go(condition="slot == 1")


def children(variable, *page):
    return {each.name: each.value for each in variable.children(*page)}


def test_locals_are_in_order_of_definition(stopped):
    assert list(stopped.texts().items()) == [
        ("rows", "2x64 [[0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, ...], ...] (48 undefined)"),
        ("slot", "1"),
        ("factor", "0.5"),
        ("live", "36 of 64 active: 0..35"),
        ("left", "0"),
        ("x", "[64, 65, 66, 67, 68, 69, 70, 71, ...] (undefined: 40..63)"),
        ("scaled", "[32, 32.5, 33, 33.5, 34, 34.5, 35, 35.5, ...] (inactive: 36..63)"),
    ]


def test_a_caller_has_its_own_locals(stopped):
    found = stopped.texts(frame=1)
    assert list(found) == ["x", "y", "tile", "row", "slot", "event", "source", "loaded"]
    assert [found[name] for name in ("x", "event", "source", "loaded")] == [
        "&x[0, 0]",
        "Event.ID1",
        "x + 64 = &x[1, 0]",
        "&tile[1, 0]",
    ]


def test_constants_are_those_that_the_function_reads(stopped):
    assert stopped.texts("Constants") == {}
    found = stopped.texts("Constants", frame=1)
    assert found == {"LANES": "64", "UB": "MemorySpace.UB", "EVENTS": "(Event.ID0, Event.ID1)"}


def test_each_lane_is_marked(stopped):
    found = stopped.scope("Locals")
    assert children(found["x"], 39, 2) == {"[39]": "103", "[40]": "undefined"}
    assert children(found["scaled"], 35, 2) == {"[35]": "49.5", "[36]": "0 (inactive)"}
    assert children(found["live"], 35, 2) == {"[35]": "True", "[36]": "False"}
    assert stopped.show("x[38:42]") == "[102, 103, ?, ?] (undefined: 40..41)"
    assert stopped.show("scaled[35:37]") == "[49.5, (0)] (inactive: 36)"
    assert found["x"].children(0, 1)[0].ranges() == []


def test_each_evaluate_name_gives_its_variable_again(stopped):
    def check(variable, frame):
        again = stopped.watch(variable.evaluate_name, frame)
        assert variable.has_children == again.has_children
        if not variable.has_children:
            assert (again.value, again.ranges()) == (variable.value, variable.ranges()), variable.evaluate_name
        return 1 + sum(check(each, frame) for at in (1, 39) for each in variable.children(at, 2))

    scopes = [(name, frame) for name in ("Locals", "Arrays", "Constants") for frame in (0, 1)]
    assert sum(check(each, frame) for name, frame in scopes for each in stopped.scope(name, frame).values()) > 100


def test_an_argument_is_reachable_where_a_local_hides_it(stopped):
    assert stopped.scope("Arrays")["x"].evaluate_name == "kernel.x"
    assert [stopped.show(each) for each in ("x[1]", "kernel.x[1]", "kernel.x[3, 1]", "y[0, 2]")] == [
        "65",
        "1",
        "193",
        "1",
    ]


def test_a_child_is_found_by_its_name(stopped):
    part = stopped.watch("rows[1, 8:40:2]")
    assert part.child("[10]").evaluate_name == "rows[1, 10]"
    assert [part.child(name) for name in ("[9]", "[0]", "x")] == [None] * 3
    assert stopped.watch("EVENTS").child("[1]").value == "Event.ID1"


def test_a_data_breakpoint_watches_the_bytes_of_a_variable():
    session = rows().go()
    (place,) = session.scope("Arrays")["y"].children(2, 1)[0].children(5, 1)[0].ranges()
    assert (place.start, place.stop) == (4 * (2 * 64 + 5), 4 * (2 * 64 + 6))
    session.debuggee.resume(Motion.CONTINUE, None, Breakpoints(watchpoints=[Watchpoint(*place)]))
    assert session.show("row, y[2, 5]") == "(2, 66.5)"


def test_a_comparison_shows_the_expected_values():
    expected = np.where(np.arange(64) < 32, X / 2, 0)
    expected[1, 3] = 7
    session = rows(expected={"y": expected}).go("stored", "row == 3")
    assert children(session.scope("Arrays")["y"].children(1, 1)[0], 2, 2) == {"[2]": "33", "[3]": "33.5 (expected 7)"}
    assert [session.show(each) for each in ("y[1, 3]", "y[67]", "(y + 60)[7]")] == ["33.5 (expected 7)"] * 3
    for text, first in (("y", [1, 3]), ("kernel.y", [1, 3]), ("y[1:, 2:]", [0, 1])):
        described = session.watch(text).grid().describe()
        assert (described["mismatches"], described["firstMismatch"]) == (1, first)
    assert not session.watch("x").grid().describe()["compared"]


def test_an_element_has_the_tolerance_of_its_whole_array():
    expected = np.where(np.arange(64) < 32, X / 2, 0)
    expected[0, 0] = 1e-6
    session = rows(expected={"y": expected}).go("stored", "row == 3")
    assert (session.show("y[0, 0]"), session.watch("y[0, :1]").grid().mismatch_count) == ("0", 0)


def test_a_grid_has_the_marks(stopped):
    assert stopped.watch("rows").grid().undefined.sum(axis=1).tolist() == [24, 24]
    assert np.flatnonzero(stopped.watch("scaled").grid().inactive).tolist() == list(range(36, 64))
    assert (stopped.watch("slot").has_grid, stopped.watch("slot").grid()) == (False, None)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("i8", -3, "-3"),
        ("ui8", 200, "200"),
        ("si16", -32768, "-32768"),
        ("ui32", 2**32 - 1, "4294967295"),
        ("i64", -(2**63), "-9223372036854775808"),
        ("ui64", 2**64 - 1, "18446744073709551615"),
        ("i1", True, "True"),
        ("f32", 0.1, "0.1"),
        ("f32", float("-inf"), "-inf"),
        ("f32", float("nan"), "nan"),
        ("f16", -0.1, "-0.1"),
        ("f16", 65504, "65504"),
        ("bf16", -0.1, "-0.1"),
    ],
)
def test_scalars_of_each_type(dtype, value, text):
    session = Inspected("print(a)  # here", f"a: pto.{dtype}", {"a": value}).go()
    assert (session.watch("a").value, session.watch("a").type) == (text, dtype)
    assert session.show(f"a == {value!r}" if np.isfinite(float(value)) else "not math.isfinite(a)") == "True"


@pytest.mark.parametrize(
    ("dtype", "array", "text"),
    [
        ("bf16", np.array([1.5, -256], ml_dtypes.bfloat16), "[1.5, -256]"),
        ("f8e4m3", np.array([0.4375, 448], ml_dtypes.float8_e4m3fn), "[0.4375, 448]"),
        ("f8e5m2", np.array([-0.5, np.inf], ml_dtypes.float8_e5m2), "[-0.5, inf]"),
        ("hif8", np.array([0x08, 0x80], np.uint8), "[1, nan]"),
        ("f4e2m1x2", np.array([0x21, 0xF0], np.uint8), "[0.5|1, 0|-6]"),
        ("ui16", np.array([65535, 0], np.uint16), "[65535, 0]"),
    ],
)
def test_elements_of_each_type(dtype, array, text):
    session = Inspected("print(1)  # here", f"p: pto.ptr(pto.{dtype}, GM)", {"p": array}).go()
    assert session.show("p[:]") == text
    assert session.show("[p[0], p[1]]") == text


def test_compile_time_values():
    body = """
        dtype, name, half, nothing = pto.f32, "a", 0.1, None
        mixed = (n, (2, pto.PAT.ALL))
        tile = pto.Tile([8, 64], dtype, UB, valid_shape=[n, 10])
        valid, config, rest = tile.valid_shape, tile.config, tile[1, 8:]
        print(n)  # here
    """
    session = Inspected(body, "n: pto.i32", {"n": 3}).go()
    found = session.texts()
    assert [found[name] for name in ("dtype", "name", "half", "nothing")] == ["f32", "'a'", "0.1", "None"]
    assert (found["mixed"], found["valid"]) == ("(3, (2, MaskPattern.ALL))", "(3, 10)")
    assert found["tile"] == "8x64 [[?, ?, ?, ?, ?, ?, ?, ?, ...], ...] (valid: 3x10; all undefined)"
    assert found["rest"].endswith("(outside the valid shape: 2..55; all undefined)")
    assert session.watch("rest[1]").ranges() == session.watch("tile[1, 9]").ranges()
    assert children(session.watch("config"))["b_layout"] == "BLayout.ROW_MAJOR"
    assert session.show("mixed[0] + mixed[1][0], len(mixed), sum(mixed[:1])") == "(5, 2, 3)"


@pytest.mark.parametrize(
    ("space", "config"),
    [("UB", {}), ("UB", {"b_layout": "col_major"}), ("MAT", None), ("LEFT", None), ("RIGHT", None), ("ACC", None)],
)
def test_a_tile_is_shown_by_row_whatever_its_layout(space, config):
    array, space = np.arange(32 * 48, dtype=np.float32).reshape(32, 48), pto.MemorySpace[space]
    config = pto.TileConfig.for_memory_space(space) if config is None else pto.TileConfig.from_mapping(config)
    session = Inspected(
        "print(1)  # here",
        "t: pto.Tile",
        {"t": array},
        decorator="vkernel" if space.name == "UB" else "ckernel",
        tiles={"t": pto.TileSpecialization(array.shape, space, config)},
        dtypes=[pto.f32],
    ).go()
    for name in ("t", "kernel.t"):
        np.testing.assert_array_equal(session.watch(name).grid().array, array)
        np.testing.assert_array_equal(session.watch(f"{name}[30:3:-7, 5::9]").grid().array, array[30:3:-7, 5::9])
    bound = session.run.replay.arrays["t"]
    for key, indices in {
        "17": [(17, at) for at in range(array.shape[1])],
        "3:20, 9": [(at, 9) for at in range(3, 20)],
    }.items():
        watched = [at for each in session.watch(f"t[{key}]").ranges() for at in range(each.start, each.stop, 4)]
        assert watched == sorted(map(bound.offset_of, indices))
    start = session.watch("t[17, 21]").ranges()[0].start
    assert start == session.run.replay.arrays["t"].offset_of((17, 21))
    assert session.show(f"t.as_ptr() + {start // 4}") == "&t[17, 21]"


def test_views_follow_their_strides():
    whole = np.arange(12 * 20, dtype=np.float32).reshape(12, 20)
    array = whole[1:11:2, ::-1].T
    body = """
        part = x[2:4, n:n + 2]
        beyond = x[0:1, 4:n + 6]
        print(n)  # here
    """
    arguments = {"x": array, "n": 1}
    session = Inspected(body, "x: pto.TensorView, n: pto.i32", arguments, dtypes=[pto.f32, pto.i32]).go()
    for text, selected in (("x", array), ("kernel.x", array), ("part", array[2:4, 1:3]), ("x[1:3]", array[0, 1:3])):
        np.testing.assert_array_equal(session.watch(text).grid().array, selected)
    assert session.show("x.shape, part.shape, part.strides") == "((1, 1, 1, 20, 5), (2, 2), (-1, 40))"
    assert session.show("x[0, 0, 0, 3, 2]") == session.show("x[3, 2]") == f"{array[3, 2]:g}"
    assert session.show("beyond[0]") == "[199, ?, ?] (out of bounds: 1..2)"


def test_a_large_view_is_read_only_where_it_is_shown(monkeypatch):
    session = Inspected(
        "print(1)  # here", "x: pto.TensorView", {"x": np.zeros((4096, 4096), np.int8)}, dtypes=[pto.i8]
    )
    lengths, read = [], session.debuggee.read
    monkeypatch.setattr(session.debuggee, "read", lambda *where: lengths.append(where[2]) or read(*where))
    view = session.go().scope("Locals")["x"]
    assert (view.indexed_count, view.children(4000, 1)[0].children(4095, 100)[0].evaluate_name) == (
        4096,
        "x[4000, 4095]",
    )
    assert 0 < sum(lengths) < 5000
    assert view.children(0, 1)[0].children()[-1].value.startswith("3,072 more")
    assert session.show("max(abs(x - 1))") == "1"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("loaded + 63", "&tile[1, 63]"),
        ("loaded + 64", "tile + 128 (out of bounds: tile has 128 elements)"),
        ("x - 1", "x - 1 (out of bounds: x has 256 elements)"),
        ("pto.addptr(source, 70)", "x + 134 = &x[2, 6]"),
        ("source[-1], source[3], source - x, source > x, x == y", "(63, 67, 64, True, False)"),
        ("x[-1:2]", "[?, 0, 1] (out of bounds: -1)"),
        ("x[256]", "out of bounds"),
        ("x[256] + 1", "error: `x[256]` is out of bounds"),
        ("source[0, 1]", "error: `source` takes one index, since it does not point to the start of an array with rows"),
        ("x > 0", "error: this operator does not apply to a pointer; for its elements, write `x[0:n]`"),
    ],
)
def test_pointers(stopped, text, shown):
    assert stopped.show(text, frame=1) == shown


def test_a_pointer_opens_to_the_elements_from_there(stopped):
    source = stopped.scope("Locals", frame=1)["source"]
    assert (source.indexed_count, children(source, 1, 1)) == (192, {"[1]": "65"})
    assert not stopped.watch("x - 1", frame=1).has_children


def test_pointers_without_a_shape_or_a_tile():
    body = """
        raw = pto.castptr(pto.i64(1024), pto.ptr(pto.f32, UB))
        far = pto.addptr(y, 8192)
        tile = pto.Tile([2, 64], pto.f32, UB, addr=2048)
        halves = pto.addptr(pto.castptr(tile.as_ptr(), pto.ptr(pto.f16, UB)), 131)
        print(1)  # here
    """
    session = Inspected(body, POINTERS).go()
    shown = [session.show(each) for each in ("raw", "raw + 321", "far", "halves", "halves + 1")]
    assert shown == ["UB address 0x400", "&tile[1, 1]", "y + 8192", "tile + 262 bytes", "&tile[1, 2]"]


def test_pipes_and_flags():
    found = rows(blocks=2).go("wait", "row == 3").texts("Pipes and flags")
    assert found["block"] == "1 (of 2)"
    assert found["pipe S"] == "running line 11"
    assert found["pipe MTE2"].startswith("last ran ")
    assert found["flag ID1 from MTE2 to V"] == "set"


def test_a_stalled_pipe_and_what_it_has_not_computed():
    body = """
        tile = pto.Tile([1, 64], pto.f32, UB)
        pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID2)
        v = pto.vbr(pto.f32(1))
        pto.vsts(v, tile[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
        pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID2)  # here
    """
    session = Inspected(body).go()
    found = session.texts("Pipes and flags")
    assert found["pipe V"] == "waiting for flag ID2 from MTE2 to V, on line 4; 1 more queued"
    assert found["flag ID2 from MTE2 to V"] == "clear"
    assert session.show("v").startswith("unavailable: ")
    assert session.show("v[0] + 1").startswith("error: `v` is unavailable: ")


def test_a_queued_scope_has_its_values_once_it_has_run():
    body = """
        tile = pto.Tile([1, 64], pto.i32, UB)
        for i in range(2):
            pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)
            every = pto.make_mask(pto.i32, pto.PAT.ALL)
            pto.vsts(pto.vbr(n), tile[0, 0:], every)
            k = n + pto.i32(i)
            v = pto.vbr(k)
            pto.vsts(v, tile[0, 0:], every)
            pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)  # queued
            pto.pipe_barrier(pto.PIPE.ALL)
            print(i)  # here
    """
    session = Inspected(body, "n: pto.i32", {"n": 5})
    for k in (5, 6):
        assert session.go("queued").show("v").startswith("unavailable: ")
        assert session.go().show("k, v[3]") == f"({k}, {k})"


def test_a_queued_op_has_the_vectors_of_its_own_iteration():
    body = """
        tile = pto.Tile([2, 64], pto.f32, UB)
        pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
        for i in range(2):
            v = pto.vbr(pto.f32(i + 1))
            pto.vsts(v, tile[i, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
            pto.mte_ub_gm(pto.addptr(tile.as_ptr(), i * 64), pto.addptr(y, i * 64), 256, nburst=(1, 0, 0))
        pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
    """
    session = Inspected(body, POINTERS, {"x": X, "y": np.zeros_like(X)})
    watched = Breakpoints(watchpoints=[session.run.replay.watch_element("y", (0, 0))])
    assert session.debuggee.resume(Motion.CONTINUE, None, watched).reason == "watchpoint"
    assert session.show("i, v[0]") == "(0, 1)"


@pytest.mark.parametrize("name", ["changed", "chosen"])
def test_an_event_chosen_at_run_time_equals_both_its_name_and_its_number(name):
    body = """
        changed = pto.EVENT.ID0
        for i in range(2):
            chosen = (pto.EVENT.ID0, pto.EVENT.ID3)[i]
            pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, changed)  # here
            pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, changed)
            changed = pto.EVENT.ID3
    """
    session = Inspected(body).go(condition=f"{name} == pto.EVENT.ID3")
    assert session.show(f"i, {name}") == "(1, Event.ID3)"
    tests = f"{name} == 3, pto.EVENT.ID0 != {name}, {name} in (pto.EVENT.ID3,), {name} not in [pto.EVENT.ID1]"
    assert session.show(tests) == "(True, True, True, True)"


@pytest.mark.parametrize("key", [":, 5", "1:3, :", "::2, 3:9", "::-1, ::-2", "1:, 60:", "3, 1::7"])
def test_the_byte_ranges_of_a_selection_cover_exactly_its_elements(stopped, key):
    wanted = np.zeros((4, 64, 4), bool)
    wanted[eval(f"np.s_[{key}]")] = True
    ranges = stopped.watch(f"kernel.y[{key}]").ranges()
    assert [at for each in ranges for at in range(each.start, each.stop)] == np.flatnonzero(wanted).tolist()
    assert all(first.stop < second.start for first, second in pairwise(ranges))


def test_each_core_of_a_mixed_kernel_has_its_own_values():
    body = """
        tile = pto.Tile([1, 64], pto.i32, UB)
        with pto.section("vector"):
            mine = pto.i32(pto.get_subblock_idx()) + 10
            pto.vsts(pto.vbr(mine), tile[0, 0:], pto.make_mask(pto.i32, pto.PAT.ALL))
            pto.pipe_barrier(pto.PIPE.ALL)
            print(mine)  # here
        with pto.section("cube"):
            print(0)
    """
    session = Inspected(body, decorator="mkernel", blocks=2)
    session.go(condition="pto.get_subblock_idx() == 1 and pto.get_block_idx() == 1")
    assert session.show("mine, tile[0, 5], pto.get_subblock_num(), pto.get_block_num()") == "(11, 11, 2, 2)"
    assert list(session.texts("Pipes and flags").items())[:2] == [("block", "1 (of 2)"), ("core", "vector core 1")]


def test_a_tile_whose_memory_is_reused_says_so():
    body = """
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        first = pto.Tile([600, 64], pto.f32, UB)
        pto.vsts(pto.vbr(pto.f32(1)), first[0, 0:], every)
        pto.pipe_barrier(pto.PIPE.ALL)
        second = pto.Tile([600, 64], pto.f32, UB)
        same, start = second, second.as_ptr()
        pto.vsts(pto.vbr(pto.f32(2)), second[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
        print(1)  # here
    """
    found = Inspected(body).go().texts()
    assert found["first"].endswith("; shares memory with same)")
    assert found["second"].endswith("; shares memory with first)")
    assert found["start"] == "&second[0, 0]"


def test_a_procedure_shows_its_result_and_the_constants_of_other_objects():
    before = """
        from collections import namedtuple
        SIZES, NAMES = namedtuple("Sizes", "rows columns")(2, 3), {"a": (1, 2)}

        class Config:
            USED, UNUSED = 4, 5

        @pto.inline_proc
        def splat(n):
            count = n + Config.USED + SIZES.rows + NAMES["a"][0]
            return pto.vbr(count)  # here
    """
    body = """
        tile = pto.Tile([1, 64], pto.i32, UB)
        pto.vsts(splat(n), tile[0, 0:], pto.make_mask(pto.i32, pto.PAT.ALL))
    """
    session = Inspected(body, "n: pto.i32", {"n": 3}, before=before).go()
    found = session.texts("Constants")
    assert found == {"Config.USED": "4", "SIZES": "(rows=2, columns=3)", "NAMES": "{'a': (1, 2)}"}
    assert session.scope("Constants")["NAMES"].children()[0].children()[1].evaluate_name == "NAMES['a'][1]"
    session.debuggee.resume(Motion.STEP_OVER)
    lane = session.scope("Locals")["return value"].children(5, 1)[0]
    assert (lane.evaluate_name, lane.value, session.show(lane.evaluate_name)) == ("return_value[5]", "10", "10")


def test_a_buffer_lock_is_held_until_its_release():
    body = """
        pto.get_buf(pto.PIPE.MTE2, 3, 0)
        pto.rls_buf(pto.PIPE.MTE2, 3, 0)  # held
        print(1)  # free
    """
    session = Inspected(body)
    states = [session.go(label).texts("Pipes and flags")["lock of buffer 3"] for label in ("held", "free")]
    assert states == ["held", "free"]


@pytest.mark.parametrize(("part", "active"), [("EVEN", 3), ("ODD", 2)])
def test_a_widening_conversion_marks_the_lanes_whose_source_was_inactive(part, active):
    body = f"""
        live, _ = pto.make_mask(pto.f16, 5)
        wide = pto.vcvt(pto.vbr(pto.f16(7)), pto.f32, live, part=pto.VcvtPartMode.{part})
        print(wide)  # here
    """
    lanes = children(Inspected(body).go().watch("wide"))
    assert list(lanes.values()) == ["7"] * active + ["0 (inactive)"] * (64 - active)


def test_a_bit_cast_keeps_the_inactive_lanes():
    body = """
        live, _ = pto.make_mask(pto.i32, 3)
        v = pto.vbr(pto.i32(7))
        halves, counts = pto.vbitcast(pto.vadd(v, v, live), pto.ui16), pto.vbcnt(v, live)
        print(halves, counts)  # here
    """
    found = Inspected(body).go().texts()
    assert found["halves"].endswith("(inactive: 6..127)")
    assert found["counts"] == "[3, 3, 3, (0), (0), (0), (0), (0), ...] (inactive: 3..63)"


def test_memory_has_the_atomic_updates_of_earlier_blocks():
    body = """
        left, right = (
            pto.Tile([16, 16], pto.f16, pto.MemorySpace.LEFT).as_ptr(),
            pto.Tile([16, 16], pto.f16, pto.MemorySpace.RIGHT).as_ptr(),
        )
        staged = pto.Tile([16, 16], pto.f16, pto.MemorySpace.MAT).as_ptr()
        sums = pto.Tile([16, 16], pto.f32, pto.MemorySpace.ACC).as_ptr()
        pto.mte_gm_l1_frac(
            x, staged, pto.FractalMode.ND2NZ, shape=(16, 16), src_layout=(32,), dst_group=(1, 1, 16, 0), ctrl=(0, False)
        )
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mte_l1_l0a(staged, left, 16, 16)
        pto.mte_l1_l0b(staged, right, 16, 16)
        pto.pipe_barrier(pto.PIPE.ALL)
        pto.mad(left, right, sums, 16, 16, 16)
        for i in range(2):
            pto.pipe_barrier(pto.PIPE.ALL)
            pto.mte_l0c_gm(sums, y, 16, 16, 16, 16, 0, 0, layout="nz2nd", atomic=("f32", "add"))
            print(i)  # here
    """
    arrays = {"x": np.ones((16, 16), np.float16), "y": np.ones((16, 16), np.float32)}
    parameters = "x: pto.ptr(pto.f16, GM), y: pto.ptr(pto.f32, GM)"
    session = Inspected(body, parameters, arrays, decorator="ckernel", dtypes=(pto.f16, pto.f32), blocks=3)
    for total in range(17, 98, 16):
        assert session.go().show("y[3, 5], min(y), max(y)") == f"({total}, {total}, {total})"


def test_a_strict_scope_shows_its_tile_with_the_valid_shape():
    body = """
        tile = pto.Tile([2, 64], pto.f32, UB, valid_shape=[2, n])
        with pto.strict_vecscope(tile) as (inner,):
            pto.vsts(pto.vbr(pto.f32(3)), inner[1, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
            print(1)  # here
    """
    session = Inspected(body, "n: pto.i32", {"n": 5}).go()
    assert session.show("inner.valid_shape, inner[1, 4], inner[1, 5]") == "((2, 5), 3, 3 (outside the valid shape))"

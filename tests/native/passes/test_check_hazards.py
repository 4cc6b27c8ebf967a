import re

import pytest

from small_kernels import PARAMETERS, check

MOVE = "%v = load %x[%c0]{}\nstore %v, %y[%c0]{}\n"
USE = MOVE.format("", "")
RACY_USE = MOVE.format("  // pipe-hazard", "")
ROW = "%at = arith.muli %k, %c64 : index\n"


def sync(source, destination, event=0):
    return f"set {source} {destination} {event}\nwait {source} {destination} {event}\n"


def lock(pipe, body):
    return f'pto.get_buf "PIPE_{pipe}", 0, 0\n{body}\npto.rls_buf "PIPE_{pipe}", 0, 0\n'


@pytest.mark.parametrize(
    "body",
    [
        "copy_in %x  // note\n" + RACY_USE,
        MOVE.format("", "  // note") + "copy_out %y  // pipe-hazard",
        MOVE.format("  // note", "") + "copy_in %x  // pipe-hazard",
        "copy_in %x\n" + sync("MTE2", "MTE3") + RACY_USE,
        "copy_in %x\n" + sync("V", "MTE2") + RACY_USE,
        "set MTE2 V 0\ncopy_in %x\nwait MTE2 V 0\n" + RACY_USE,
        "copy_in %x\nbarrier V\n" + RACY_USE,
        "copy_in %x\nscf.if %p {\n" + RACY_USE + "}",
        "%g = arith.constant 1.0 : f32\ncopy_in %x\npto.store_scalar %g, %x[%c63] : !ub, f32  // pipe-hazard",
        # The last row of a copy, and a row that a later iteration reaches.
        "copy_in %x, %l4, %l256, %l512\n%v = load %x[%c384]  // pipe-hazard\nstore %v, %y[%c0]",
        f"%q = %x + %c128\ncopy_in %q\nfor %k < %c4 {{\n{ROW}%v = load %x[%at]  // pipe-hazard\nstore %v, %y[%at]\n}}",
        # The next iteration's copy overwrites what this iteration still reads.
        "for %k < %n {\ncopy_in %x  // pipe-hazard\n" + sync("MTE2", "V") + MOVE.format("  // note", "") + "}",
        # Two pointers that alias.
        "%t = tile 1x64 addr = %l512\n%q = pto.castptr %l512 : i64 -> !ub\ncopy_in %t\ncopy_out %q  // pipe-hazard",
        # One missing flag gives one warning.
        "copy_in %x\n" + RACY_USE + "%w = load %x[%c8]\nstore %w, %y[%c64]",
    ],
)
def test_pipes_that_race(body):
    assert [each.severity for each in check(body).diagnostics] == ["warning"]


@pytest.mark.parametrize(
    "body",
    [
        "copy_in %x\n" + sync("MTE2", "V") + USE + sync("V", "MTE3") + "copy_out %y",
        "copy_in %x\nbarrier ALL\n" + USE,
        "copy_in %x\n" + sync("MTE2", "MTE3") + sync("MTE3", "V") + USE,
        "copy_in %x\n" + sync("MTE2", "S") + USE,
        lock("MTE2", "copy_in %x") + lock("V", USE),
        "scf.if %p {\ncopy_in %x\n} else {\n" + USE + "}",
        "copy_out %x\n" + USE,
        "%q = %x + %c64\ncopy_in %q\n" + USE,
        "%q = %x + %n\ncopy_in %q\n" + USE,
        "copy_in %x, %l4, %l256, %l512\n%v = load %x[%c320]\nstore %v, %y[%c0]",
        "for %k < %n {\ncopy_in %x\n" + sync("MTE2", "V") + USE + sync("V", "MTE2") + "}",
        f"for %k < %n {{\n{ROW}%q = %x + %at\ncopy_in %q\n{sync('MTE2', 'V')}%v = load %q[%c0]\nstore %v, %y[%at]\n}}",
        "for %k < %c1 {\ncopy_in %x\n" + sync("MTE2", "V") + USE + "}",
        # Only the first iteration copies.
        "for %k < %n {\n%first = arith.cmpi eq, %k, %c0 : index\nscf.if %first {\ncopy_in %x\n"
        + (sync("MTE2", "V") + "}\n" + USE + "}"),
    ],
)
def test_pipes_that_may_not_race(body):
    assert check(body).diagnostics == ()


@pytest.mark.parametrize(("buffers", "trip_count", "races"), [(2, "%n", True), (4, "%n", True), (2, "%c2", False)])
def test_a_ring_buffer_that_wraps_around_too_soon(buffers, trip_count, races):
    body = f"""
        for %k < {trip_count} {{
        %turn = arith.remsi %k, %c{buffers} : index
        %at = arith.muli %turn, %c64 : index
        %slot = %x + %at
        copy_in %slot  {"// pipe-hazard" * races}
        {sync("MTE2", "MTE3")}copy_out %slot  {"// note" * races}
        }}
    """
    assert all(f"reads {buffers} iterations earlier" in each.message for each in check(body).diagnostics)


def when(condition, body):
    name = "%if_" + re.sub(r"\W", "", condition) + str(len(body))
    return f"{name} = arith.cmpi {condition} : index\nscf.if {name} {{\n{body}\n}}\n"


FLAG = sync("MTE2", "V")
LOOP_TO = "for %k < {} {{\n{}}}\n".format
CEILING = "%tiles = arith.ceildivsi %n, %c64 : index\n"


@pytest.mark.parametrize(
    ("body", "witness"),
    [
        ("scf.if %p {\n" + FLAG + "}\n" + RACY_USE, {5: 0}),
        (LOOP_TO("%n", FLAG) + RACY_USE, {4: 0}),
        (when("sgt, %n, %c1", FLAG) + LOOP_TO("%n", RACY_USE), {4: 1}),
        (when("ne, %n, %c777", FLAG) + RACY_USE, {4: 777}),
        ("%rest = arith.remsi %n, %c64 : index\n" + when("eq, %rest, %c0", FLAG) + RACY_USE, {4: 65}),
        ("scf.if %p {\n" + FLAG + "}\n" + when("eq, %n, %c3", RACY_USE), {4: 3, 5: 0}),
        (LOOP_TO("%c1000", when("eq, %k, %c501", FLAG) + when("eq, %k, %c500", RACY_USE)), {}),
    ],
)
def test_a_flag_that_some_path_avoids(body, witness):
    (warning,) = check("copy_in %x\n" + body).diagnostics
    assert dict(warning.witness) == witness


@pytest.mark.parametrize(
    "body",
    [
        "scf.if %p {\n" + FLAG + "}\nscf.if %p {\n" + USE + "}",
        "scf.if %p {\n" + FLAG + "} else {\nbarrier ALL\n}\n" + USE,
        when("sgt, %n, %c0", FLAG) + LOOP_TO("%n", USE),
        LOOP_TO("%n", FLAG) + when("sgt, %n, %c0", USE),
        when("sgt, %n, %c1", FLAG) + when("sgt, %n, %c4", USE),
        CEILING + LOOP_TO("%tiles", FLAG) + when("sgt, %n, %c0", USE),
        LOOP_TO("%c1000", when("eq, %k, %c500", FLAG) + when("sge, %k, %c500", USE)) + USE,
        # The second load reads the same element as the first.
        "".join(
            f"%g{i} = pto.load_scalar %gm[%c0] : !gm -> f32\n%f{i} = arith.constant {i}.0 : f32\n"
            f"%q{i} = arith.cmpf ogt, %g{i}, %f{i} : f32\nscf.if %q{i} {{\n{body}}}\n"
            for i, body in enumerate([FLAG, USE])
        ),
    ],
)
def test_a_flag_whose_condition_is_implied(body):
    assert check("copy_in %x\n" + body).diagnostics == ()


def unknown(name, body, otherwise=""):
    """A branch on a product of floats, which the checks do not compute."""
    return (
        f"%g{name} = pto.load_scalar %gm[%c0] : !gm -> f32\n%s{name} = arith.mulf %g{name}, %g{name} : f32\n"
        f"%q{name} = arith.cmpf ogt, %s{name}, %g{name} : f32\n"
        f"scf.if %q{name} {{\n{body}\n}} else {{\n{otherwise}\n}}\n"
    )


OFFSETS = "%table = pto.castptr %gm : !gm -> !pto.ptr<i32, gm>\n" + "".join(
    f"%{name}32 = pto.load_scalar %table[%c{index}] : !pto.ptr<i32, gm> -> i32\n"
    f"%{name} = arith.index_cast %{name}32 : i32 to index\n"
    for index, name in enumerate(["begin", "end"])
)
MODES = "%a = arith.cmpi eq, %n, %c1 : index\n%b = arith.cmpi eq, %m, %c2 : index\n%both = arith.andi %a, %b : i1\n"


@pytest.mark.parametrize(
    "around",
    [
        lambda body: OFFSETS + f"scf.for %k = %begin to %end step %c1 {{\n{body}barrier ALL\n}}",
        lambda body: OFFSETS + "%size = arith.subi %end, %begin : index\n" + when("sgt, %size, %c100", body),
        lambda body: unknown("a", body),
        lambda body: unknown("a", "copy_out %y", body),
        lambda body: LOOP_TO("%n", unknown("a", body + "barrier ALL")),
        lambda body: MODES + f"scf.if %both {{\n{when('eq, %o, %c3', body)}}}",
        lambda body: when("eq, %n, %c1", when("eq, %m, %c2", when("sgt, %n, %c0", when("eq, %o, %c3", body)))),
    ],
)
def test_code_that_few_inputs_reach_is_checked(around):
    parameters = PARAMETERS + ", %m: index, %o: index"
    check(around("copy_in %x\n" + RACY_USE), parameters)
    assert check(around("copy_in %x\n" + FLAG + USE), parameters).diagnostics == ()


@pytest.mark.parametrize(
    "body",
    [
        "copy_in %x\n" + unknown("a", FLAG) + unknown("b", USE),
        unknown("a", "copy_in %x") + unknown("b", "", USE),
    ],
)
def test_unknown_conditions_may_imply_each_other(body):
    assert check(body).diagnostics == ()


@pytest.mark.parametrize(("between", "mark"), [("", "// pipe-hazard"), (sync("V", "MTE2"), "")])
def test_a_store_through_a_post_updated_pointer(between, mark):
    check(f"""
        %t = tile 2x64
        %v = load %x[%c0]
        %last = pto.vsts %v, %t[%c64], %all : !v, !ub, !m -> !ub
        store %v, %last[%c0]  {mark and "// note"}
        {between}copy_in %t, %l1, %l512, %l512  {mark}
    """)


@pytest.mark.parametrize(("row", "mark"), [(37, "// pipe-hazard"), (100, "")])
def test_a_row_that_a_long_loop_writes_in_the_middle(row, mark):
    loop = LOOP_TO("%c100", ROW + "%v = load %x[%at]\nstore %v, %y[%at]\n")
    check(f"{loop}%q = %y + %c{row * 64}\ncopy_out %q  {mark}")


def test_a_deep_nest_is_checked_to_its_end():
    nest = "".join(f"for %k{depth} < %n {{\n" for depth in range(24)) + "copy_in %y\n" + FLAG + "}\n" * 24
    check(nest + "barrier ALL\ncopy_in %x\n" + RACY_USE)


RUN_TIME_COPY = "%t = tile 4x64\n%bytes = arith.index_cast %n : index to i64\ncopy_in %t, %l1, %bytes, %l0\n"
SCATTER = (
    "%v = load %x[%c0]\n%lanes = pto.vci %i0 : i32 -> !pto.vreg<64xi32>\n"
    "pto.vscatter %v, %t, %lanes, %all : !v, !ub, !pto.vreg<64xi32>, !m\n"
)


@pytest.mark.parametrize(
    "body",
    [
        RUN_TIME_COPY + "%v = load %t[%c128]  // pipe-hazard\nstore %v, %y[%c0]",
        # The row that the vector unit writes is not part of the copy.
        RUN_TIME_COPY + "%v = load %x[%c0]\nstore %v, %t[%c128]",
        # The copy is empty on the path that has no flag.
        RUN_TIME_COPY + when("sgt, %n, %c0", FLAG) + "%v = load %t[%c0]\nstore %v, %y[%c0]",
        "%t = tile 4x64\n" + SCATTER + "%w = load %t[%c128]  // missing-mem-bar\nstore %w, %y[%c0]",
        "%t = tile 4x64\n" + SCATTER + "%q = %t + %c64\ncopy_out %q  // pipe-hazard",
        # The other half of the tile is filled separately.
        "%t = tile 4x64\n%q = %t + %c128\ncopy_in %q\n" + SCATTER,
        # The loop may never be long enough to reach the other row.
        LOOP_TO("%n", ROW + "%q = %x + %c256\n%v = load %x[%at]\nstore %v, %q[%at]\n"),
    ],
)
def test_accesses_of_unknown_extent(body):
    assert check(body).ok


def test_buffer_locks_that_are_chosen_at_run_time():
    def locked(pipe, buffer, body):
        return f'pto.get_buf_dyn "PIPE_{pipe}", {buffer}, 0\n{body}\npto.rls_buf_dyn "PIPE_{pipe}", {buffer}, 0\n'

    turn = "%turn = arith.remsi %k, %c2 : index\n%at = arith.muli %turn, %c64 : index\n%slot = %x + %at\n"
    fill = turn + locked("MTE2", "%turn", "copy_in %slot")
    check(LOOP_TO("%n", fill + locked("MTE3", "%turn", "copy_out %slot")))
    check(LOOP_TO("%n", fill + locked("MTE3", "%c0", "copy_out %slot  // pipe-hazard")))


def test_the_fix_inserts_an_unused_flag_after_all_the_copies():
    body = FLAG + "copy_in %x\ncopy_in %y\n%v = load %x[%c0]  // pipe-hazard\nstore %v, %y[%c0]"
    (warning,) = check(body).diagnostics
    flag = "(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID1)"
    assert warning.insertion == (warning.range, False, (f"pto.set_flag{flag}", f"pto.wait_flag{flag}"))


def test_the_fix_does_not_split_a_group_of_copies():
    (warning,) = check(USE + "copy_out %x\ncopy_out %y  // pipe-hazard").diagnostics
    assert (warning.insertion.location.line, warning.insertion.after) == (warning.range.line - 1, False)


@pytest.mark.parametrize(("held", "call"), [(7, "pto.EVENT.ID7)"), (8, "pto.pipe_barrier(pto.PIPE.ALL)")])
def test_the_fix_avoids_events_that_may_be_set(held, call):
    sets, waits = ("".join(f"{kind} MTE2 V {event}\n" for event in range(held)) for kind in ("set", "wait"))
    pair = sync("MTE2", "V", 7) * (held == 7)
    (warning,) = check(pair + sets + "copy_in %x\n" + RACY_USE + waits).diagnostics
    assert warning.insertion.calls[0].endswith(call)


def test_the_fix_inserts_a_flag_before_a_copy_out():
    (warning,) = check("for %k < %n {\n" + USE + "}\ncopy_out %y  // pipe-hazard").diagnostics
    assert warning.insertion[:2] == (warning.range, False)


def test_the_missing_flag_is_from_the_last_pipe_to_write():
    body = "copy_in %x\n%v = load %x[%c0]  // pipe-hazard\nstore %v, %x[%c0]\ncopy_out %x  // pipe-hazard"
    assert "from V to MTE3" in check(body).diagnostics[1].message


def test_a_scalar_access_is_on_the_vector_pipe_only_inside_a_scope():
    update = "%g = pto.load_scalar %x[%c0] : !ub -> f32  {}\npto.store_scalar %g, %y[%c0] : !ub, f32"
    loaded = "copy_in %x\n" + sync("MTE2", "V")
    assert check(loaded + "pto.vecscope {\n" + update.format("") + "\n}").facts.pipes == {"V": 2, "MTE2": 1}
    assert check(loaded + update.format("// pipe-hazard")).facts.pipes == {"S": 2, "MTE2": 1}


RELOAD = "%v = load %x[%c0]\nstore %v, %y[%c0]  {}\n{}\n%w = load %y[%c{}]  {}\nstore %w, %x[%c0]"


@pytest.mark.parametrize(("between", "offset"), [("", 0), ("", 56), ('pto.mem_bar "VLD_VST"', 0)])
def test_a_load_of_what_was_just_stored(between, offset):
    (warning,) = check(RELOAD.format("// note", between, offset, "// missing-mem-bar")).diagnostics
    assert warning.insertion == (warning.range, False, ("pto.mem_bar(pto.BarrierType.VST_VLD)",))


@pytest.mark.parametrize(
    ("between", "offset"),
    [
        ("", 64),
        ('pto.mem_bar "VST_VLD"', 0),
        ('pto.mem_bar "VV_ALL"', 0),
        ('pto.mem_bar "VS_ALL"\npto.mem_bar "SV_ALL"', 0),
        ("barrier V", 0),
    ],
)
def test_a_load_that_needs_no_fence(between, offset):
    assert check(RELOAD.format("", between, offset, "")).diagnostics == ()


def test_a_sum_kept_in_memory_needs_a_fence_but_an_update_in_place_does_not():
    loop = "for %k < %n {{\n" + ROW + "%v = load %x[{0}]  {1}\nstore %v, %x[{0}]\n}}"
    (warning,) = check(loop.format("%c0", "// missing-mem-bar")).diagnostics
    assert "in the previous iteration" in warning.message
    assert check(loop.format("%at", "")).diagnostics == ()


def test_a_scalar_load_within_a_scope_needs_its_own_kind_of_fence():
    read = "%g = pto.load_scalar %y[%c0] : !ub -> f32  {}\npto.store_scalar %g, %gm[%c0] : !gm, f32\n"
    (warning,) = check("pto.vecscope {\n" + USE + read.format("// missing-mem-bar") + "}").diagnostics
    assert "VST_LD" in warning.message
    assert check("pto.vecscope {\n" + USE + 'pto.mem_bar "VST_LD"\n' + read.format("") + "}").diagnostics == ()


@pytest.mark.parametrize(
    "body",
    [
        "copy_out %t  // unwritten-tile\ncopy_out %t",
        "%u = tile 1x64\ncopy_in %u\ncopy_out %t  // unwritten-tile",
        "for %k < %n {\ncopy_out %t  // unwritten-tile\nbarrier ALL\ncopy_in %t\nbarrier ALL\n}",
    ],
)
def test_a_read_of_an_uninitialized_tile(body):
    assert check("%t = tile 1x64  // note\n" + body).ok


@pytest.mark.parametrize(
    "body",
    [
        "scf.if %p {\ncopy_in %t\n}\nbarrier ALL\ncopy_out %t",
        "%u = tile 1x64 addr = %l4096\ncopy_out %u",
        "%q = pto.castptr %l0 : i64 -> !ub\ncopy_in %q\nbarrier ALL\ncopy_out %t",
        """
        for %k < %n {
          %later = arith.cmpi sgt, %k, %c0 : index
          scf.if %later {
            copy_out %t
          }
          barrier ALL
          copy_in %t
          barrier ALL
        }
        """,
    ],
)
def test_a_read_of_a_tile_that_may_be_initialized(body):
    assert check("%t = tile 1x64\n" + body).diagnostics == ()


def test_a_race_across_a_loop_whose_path_repeats_every_twelve_iterations():
    turns = "".join(
        f"%by{size} = arith.remsi %k, %c{size} : index\n" + when(f"eq, %by{size}, %c0", sync("V", "MTE3"))
        for size in (3, 4)
    )
    check("copy_in %x\n" + LOOP_TO("%c1000", turns) + RACY_USE)

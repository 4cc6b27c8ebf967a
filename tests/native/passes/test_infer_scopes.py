import pytest

from small_kernels import assert_lines, check, lowered, outline, run_passes

MOVE = "%{0} = load %x[%c0]\nstore %{0}, %y[%c0]\n"


def scopes(body):
    return outline(lowered(body, hazards=False)[1])


def test_a_scope_encloses_whole_loops():
    text = run_passes("func.func(pto-infer-scopes)", "for %k < %n {\n" + MOVE.format("v") + "}")
    assert outline(text) == "vecscope { pset_b32 for { vlds vsts } }"


@pytest.mark.parametrize(
    ("boundary", "op"), [("barrier ALL", "barrier"), ("copy_in %x", "copy_gm_to_ubuf"), ("set V S 0", "set_flag")]
)
def test_a_mask_is_rematerialized_after_a_boundary(boundary, op):
    scope = "vecscope { pset_b32 vlds vsts }"
    assert scopes(f"{MOVE.format('v')}{boundary}\n{MOVE.format('w')}") == f"{scope} {op} {scope}"


def test_a_chain_of_pure_ops_is_rematerialized_inside_a_loop():
    body = """
        %one = arith.constant 1.0 : f32
        %ones = pto.vbr %one : f32 -> !v
        %twos = pto.vadd %ones, %ones, %all : !v, !v, !m -> !v
        for %k < %n {
          store %twos, %y[%c0]
          copy_out %y
        }
    """
    assert scopes(body) == "for { vecscope { pset_b32 vbr vadd vsts } copy_ubuf_to_gm }"


@pytest.mark.parametrize("boundary", ["barrier ALL", "copy_in %y", "set V S 0", "pto.vecscope {}"])
def test_a_loaded_vector_cannot_cross_a_boundary(boundary):
    check(
        f"""
        %v = load %x[%c0]
        %w = pto.vabs %v, %all : !v, !m -> !v  // note
        {boundary}  // note
        store %w, %y[%c0]  // register-lifetime
        store %w, %y[%c64]
        """
    )


def test_a_loaded_vector_cannot_enter_an_explicit_scope():
    check("%v = load %x[%c0]  // note\npto.vecscope {\nstore %v, %y[%c0]  // register-lifetime\n}")


def test_a_vector_that_a_loop_carries_past_a_copy_is_one_error():
    check(
        """
        %first = load %x[%c0]
        %total = for %k < %n iter_args(%sum = %first) -> !v {
          copy_in %x  // note
          %v = load %x[%c0]
          %next = pto.vadd %sum, %v, %all : !v, !v, !m -> !v  // register-lifetime
          scf.yield %next : !v
        }
        store %total, %y[%c0]
        """
    )


def test_a_scalar_access_stays_outside_where_it_can():
    body = (
        MOVE.format("v") + "%g = pto.load_scalar %x[%c0] : !ub -> f32\n%w = pto.vbr %g : f32 -> !v\nstore %w, %y[%c0]"
    )
    assert scopes(body) == "vecscope { pset_b32 vlds vsts } load_scalar vecscope { pset_b32 vbr vsts }"


def test_a_scalar_access_joins_the_scope_of_a_vector_that_is_live_across_it():
    body = """
        %v = load %x[%c0]
        for %k < %n {
          %g = pto.load_scalar %x[%k] : !ub -> f32
          %w = pto.vmuls %v, %g, %all : !v, f32, !m -> !v
          store %w, %y[%c0]
        }
    """
    assert scopes(body) == "vecscope { pset_b32 vlds for { load_scalar vmuls vsts } }"


def test_a_scalar_access_joins_the_scope_of_its_fence():
    body = '%g = arith.constant 1.0 : f32\npto.store_scalar %g, %x[%c0] : !ub, f32\npto.mem_bar "ST_VLD"\n'
    assert scopes(body + MOVE.format("v")) == "vecscope { pset_b32 store_scalar mem_bar vlds vsts }"


def test_a_count_used_after_its_scope_is_recomputed_with_scalar_ops():
    _, text = lowered(
        """
        %count = arith.index_cast %n : index to i32
        %left = for %k < %n iter_args(%todo = %count) -> i32 {
          %live, %rest = pto.plt_b32 %todo : i32 -> !m, i32
          %v = load %x[%k]
          store %v, %y[%k], %live
          scf.yield %rest : i32
        }
        barrier ALL
        %tail, %none = pto.plt_b32 %left : i32 -> !m, i32
        %w = load %x[%c0]
        store %w, %y[%c0], %tail
        """
    )
    assert outline(text) == "for { } vecscope { for { plt_b32 vlds vsts } } barrier vecscope { plt_b32 vlds vsts }"
    assert_lines(
        text,
        """
        $left = scf.for $k = %c0 to %arg4 step %c1 iter_args($todo = $count)
        $most = arith.maxui $todo, %c64_i32
        $rest = arith.subi $most, %c64_i32
        scf.yield $rest
        pto.barrier
        $tail, $none = pto.plt_b32 $left
        """,
    )


SCALAR_AFTER = """
    %v = load %x[%c0]
    {before}
    %g = pto.load_scalar %y[%c0] : !ub -> f32
    store %v, %y[%c64]
    barrier ALL
    pto.store_scalar %g, %gm[%c0] : !gm, f32  {marker}
"""


def test_a_count_whose_only_use_starts_a_later_loop_is_recomputed():
    body = """
        %left = for %k < %n iter_args(%count = %i100) -> (i32) {
            %tail, %rest = pto.plt_b32 %count : i32 -> !m, i32
            %v = load %x[%c0]
            store %v, %y[%c0], %tail
            scf.yield %rest : i32
        }
        %last = for %j < %n iter_args(%more = %left) -> (i32) {
            barrier ALL
            %part, %fewer = pto.plt_b32 %more : i32 -> !m, i32
            %w = load %x[%c0]
            store %w, %y[%c0], %part
            scf.yield %fewer : i32
        }
    """
    assert scopes(body).startswith("for { } vecscope { for { plt_b32 vlds vsts } } for { barrier")


def test_a_scalar_load_used_after_its_scope_is_hoisted():
    expected = "load_scalar vecscope { pset_b32 vlds vsts } barrier store_scalar"
    assert scopes(SCALAR_AFTER.format(before="", marker="")) == expected


def test_a_scalar_load_is_not_hoisted_above_a_store():
    assert not check(SCALAR_AFTER.format(before="store %v, %y[%c0]", marker="// register-lifetime")).ok


def test_a_mask_argument_is_available_in_every_scope():
    move = "%{0} = load %x[%c0]\nstore %{0}, %x[%c64], %live\n"
    _, text = lowered(move.format("v") + "barrier ALL\n" + move.format("w"), "%x: !ub, %live: !m, %k: vector<4xi16>")
    assert outline(text) == "vecscope { vlds vsts } barrier vecscope { vlds vsts }"


def test_a_stream_may_start_before_a_boundary_only_if_it_is_empty():
    stream = """
        %empty = pto.init_align : !pto.align
        {}
        %v = load %x[%c0]
        %filled = pto.vstus %empty, %i3, %v, %y : !pto.align, i32, !v, !ub -> !pto.align
        {}
        pto.vstas %filled, %y, %i3 : !pto.align, !ub, i32  {}
    """
    assert scopes(stream.format("barrier ALL", "", "")) == "barrier vecscope { init_align vlds vstus vstas }"
    assert not check(stream.format("", "barrier ALL", "// register-lifetime")).ok


@pytest.mark.parametrize("op", ["barrier ALL", "copy_in %x"])
def test_a_non_vector_op_in_an_explicit_scope(op):
    assert check(f"pto.vecscope {{  // note\n{op}  // not-vector-work\n}}").ok

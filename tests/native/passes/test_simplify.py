from small_kernels import assert_lines, outline, run_passes

FOLD = "func.func(pto-fold)"
SIMPLIFY = "func.func(pto-simplify)"


def test_a_constant_branch_is_replaced_by_the_taken_region():
    text = run_passes(
        FOLD,
        """
        %less = arith.cmpi slt, %c4, %c2 : index
        %at = scf.if %less -> index {
          barrier V
          scf.yield %c1 : index
        } else {
          %sum = arith.addi %c4, %c2 : index
          scf.yield %sum : index
        }
        %v = load %x[%at]
        """,
    )
    assert outline(text) == "vlds"
    assert_lines(text, "$v = pto.vlds %arg0[%c6]")


def test_a_zero_trip_loop_folds_to_its_initial_values():
    body = """
        %at = scf.for %k = %c4 to %c4 step %c1 iter_args(%a = %n) -> index {
          barrier V
          scf.yield %k : index
        }
        %v = load %x[%at]
    """
    text = run_passes(FOLD, body)
    assert outline(text) == "vlds"
    assert_lines(text, "$v = pto.vlds %arg0[%arg4]")


def test_dead_iter_args_are_removed():
    body = """
        %v = load %x[%c0]
        %outer = for %j < %n iter_args(%a = %v) -> !v {
          %inner = for %k < %n iter_args(%b = %a) -> !v {
            %w = load %x[%k]
            scf.yield %w : !v
          }
          scf.yield %inner : !v
        }
    """
    assert "iter_args" not in run_passes(FOLD, body)
    assert run_passes(FOLD, body + "store %outer, %y[%c0]").count("iter_args") == 2


def test_a_division_stays_behind_its_guard():
    body = "scf.if %p {\n%q = arith.divsi %c64, %n : index\n%v = load %x[%q]\nstore %v, %y[%c0]\n}"
    assert_lines(run_passes("func.func(pto-fold, pto-simplify)", body), "scf.if\n$q = arith.divsi")


def test_additions_are_combined_and_common_subexpressions_eliminated():
    text = run_passes(
        SIMPLIFY,
        """
        %a = arith.addi %n, %c2 : index
        %b = arith.addi %a, %c4 : index
        %v = load %x[%b]
        %w = load %x[%b]
        %unused = load %y[%c0]
        %sum = pto.vadd %v, %w, %all : !v, !v, !m -> !v
        store %sum, %y[%c0]
        """,
    )
    assert_lines(text, "$b = arith.addi %arg4, %c6\n$v = pto.vlds %arg0[$b]\n$sum = pto.vadd $v, $v")
    assert text.count("pto.vlds") == 1


def test_loads_are_not_merged_across_a_wait():
    body = "%v = load %x[%c0]\nwait MTE2 V 0\n%w = load %x[%c0]\nstore %v, %y[%c0]\nstore %w, %y[%c64]"
    assert run_passes(SIMPLIFY, body).count("pto.vlds") == 2

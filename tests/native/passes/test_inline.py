from small_kernels import assert_lines, check, lowered, module_text, outline, run_passes
from vpto_native import pipeline

DOUBLE = """
    func.func private @double(%a: !v, %live: !m) -> !v {
      %sum = pto.vadd %a, %a, %live : !v, !v, !m -> !v
      return %sum : !v
    }
    func.func private @quadruple(%a: !v, %live: !m) -> !v {
      %two = func.call @double(%a, %live) : (!v, !m) -> !v
      %four = func.call @double(%two, %live) : (!v, !m) -> !v
      return %four : !v
    }
"""
CALLER = """
    %v = load %x[%c0]
    %w = func.call @quadruple(%v, %all) : (!v, !m) -> !v
    store %w, %y[%c0]
"""


def test_calls_are_inlined():
    text = run_passes("pto-inline", CALLER, procedures=DOUBLE)
    assert_lines(text, "$v = pto.vlds\n$two = pto.vadd $v, $v\n$four = pto.vadd $two, $two\npto.vsts $four")
    assert text.count("func.func") == 1


def test_an_inlined_line_maps_to_its_op_and_each_call():
    source = module_text(CALLER, procedures=DOUBLE)
    module = pipeline.parse(source)
    assert pipeline.lower(module).ok
    printed = pipeline.render(module)
    first = next(i for i, line in enumerate(printed.text.splitlines()) if "pto.vadd" in line)
    assert [source.splitlines()[at.line - 1].split()[0] for at in printed.lines[first]] == ["%sum", "%two", "%w"]


def test_a_strict_scope_becomes_a_plain_scope():
    text = run_passes(
        "pto-inline",
        """
        pto.strict_vecscope(%y, %c8) {
        ^bb0(%from: !ub, %at: index):
          %v = load %from[%at]
        } : (!ub, index) -> ()
        """,
    )
    assert_lines(text, "pto.vecscope {\n$v = pto.vlds %arg1[%c8]")


def test_a_scope_that_nests_through_a_call_names_the_call():
    scoped = """
        func.func private @scoped() {
          pto.vecscope {  // nested-scope
          }
          return
        }
    """
    result = check("pto.vecscope {\nfunc.call @scoped() : () -> ()\n}", procedures=scoped)
    assert len(result.diagnostics[0].calls) == 1


def test_a_procedure_with_a_scope_may_be_called_outside_one():
    scoped = """
        func.func private @scoped(%at: !ub, %live: !m, %zero: index) {
          pto.vecscope {
            %v = load %at[%zero]
            store %v, %at[%zero], %live
          }
          return
        }
    """
    _, text = lowered("func.call @scoped(%x, %all, %c0) : (!ub, !m, index) -> ()", procedures=scoped)
    assert outline(text) == "vecscope { pset_b32 vlds vsts }"


def test_recursion_is_rejected():
    again = "func.func private @again() {\nfunc.call @again() : () -> ()  // cannot-lower\nreturn\n}"
    assert not check("func.call @again() : () -> ()", procedures=again).ok


def test_a_call_to_a_declaration_is_rejected():
    assert not check("func.call @far() : () -> ()  // cannot-lower", procedures="func.func private @far()").ok


def test_exponential_inlining_is_rejected():
    procedures = "func.func private @p0() {\nbarrier ALL\nreturn\n}\n" + "".join(
        f"func.func private @p{i + 1}() {{\n" + f"func.call @p{i}() : () -> ()\n" * 16 + "return\n}\n" for i in range(9)
    )
    result = pipeline.lower(pipeline.parse(module_text("func.call @p9() : () -> ()", procedures=procedures)))
    assert [each.code for each in result.diagnostics] == ["cannot-lower"]


def test_unsupported_region_ops_are_rejected():
    assert not check("scf.execute_region {  // cannot-lower\nscf.yield\n}").ok


def test_integers_wider_than_64_bits_are_rejected():
    body = (
        f"%n128 = arith.constant {2**100} : i128  // cannot-lower\nscf.for %k = %n128 to %n128 step %n128 : i128 {{}}"
    )
    assert not check(body).ok

import re
from string import Template

import numpy as np
import pytest

from lowering.targets.sweep import Case, compile_cases
from ptoas_llvm import EMITTERS, to_llvm, with_each_ptoas
from small_kernels import assert_lines, check, lowered, module_text, run_passes
from vpto_lowering.simulator import run_module
from vpto_native import ir, pipeline
from vpto_native.profiles import NEWEST
from vpto_text import noise


def test_the_kernel_gets_the_attributes_that_ptoas_expects():
    module = pipeline.parse("func.func @k() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }")
    assert pipeline.lower(module).ok
    head, function, *_ = pipeline.render(module).text.splitlines()
    assert "pto.kernel_kind = #pto.kernel_kind<cube>" in head
    assert "attributes {pto.kernel}" in function


def test_a_vector_op_outside_a_scope_is_not_legal():
    with pytest.raises(ir.MLIRError, match="not inside a vector scope"):
        run_passes("pto-prepare-emission", "%v = load %x[%c0]")


SELECTS = """
    %at = scf.if %p -> !ub {
      scf.yield %x : !ub
    } else {
      scf.yield %y : !ub
    }
    %v = load %at[%c0]
    %w = load %at[%c64]
    %half = pto.pset_b32 "PAT_H" : !m
    %either = arith.select %p, %v, %w : !v
    %live = arith.select %p, %half, %all : !m
    store %either, %at[%c128], %live
"""


def test_selects_of_pointers_and_registers_become_branches():
    _, text = lowered(SELECTS)
    assert_lines(
        text,
        """
        scf.yield %arg0
        $same = pto.addptr %arg1, $zero
        scf.yield $same
        $v = pto.vlds
        $w = pto.vlds
        scf.yield $v
        $again = pto.vbitcast $w
        scf.yield $again
        $all = pto.pbitcast
        scf.yield $all
        """,
    )


@with_each_ptoas
def test_ptoas_compiles_the_branches(profile):
    assert "@llvm.hivm.vstsx1" in to_llvm(lowered(SELECTS)[1], profile)


BYTES = "%x: !pto.ptr<ui8, ub>, %y: !pto.ptr<ui8, ub>"


def composed(statements, element, other=None, mask="b32", result=None):
    """A kernel in which `statements` read %a, %b and %some, and either store to %to or define %r.

    `$a`, `$b`, `$r` and `$m` are the types of those values, and `$from` and `$to` those of the pointers.
    """

    def vector(name):
        return f"!pto.vreg<{2048 // int(re.search('[0-9]+', name)[0])}x{name}>"

    other, result = other or element, result or element
    text = f"""
        %from = pto.castptr %x : !pto.ptr<ui8, ub> -> $from
        %to = pto.castptr %y : !pto.ptr<ui8, ub> -> $to
        %second = pto.addptr %x, %c256 : !pto.ptr<ui8, ub> -> !pto.ptr<ui8, ub>
        %a = pto.vlds %from[%c0] : $from -> $a
        %b = pto.vlds %second[%c0] : !pto.ptr<ui8, ub> -> $b
        %some = pto.plds %x[%c512], "NORM" : !pto.ptr<ui8, ub>, index -> $m
        {statements}
    """
    if "%r" in statements:
        text += """
            %bits = pto.vbitcast %r : $r -> !pto.vreg<64xi32>
            pto.vsts %bits, %to[%c0], %all : !pto.vreg<64xi32>, $to, !m
        """
    types = {"a": vector(element), "b": vector(other), "r": vector(result), "m": f"!pto.mask<{mask}>"}
    return Template(text).substitute(types | {"from": f"!pto.ptr<{element}, ub>", "to": f"!pto.ptr<{result}, ub>"})


@pytest.mark.parametrize(
    ("element", "lanes", "statements"),
    [
        ("i4", 512, "%r = pto.vshl %a, %a, %k : !a, !a, !k -> !a"),
        ("!pto.hif8", 256, "%t = pto.vcmax %a, %k : !a, !k -> !a\n%r = pto.vmax %t, %t, %k : !a, !a, !k -> !a"),
    ],
)
def test_unusual_lanes_are_exported(element, lanes, statements):
    pointer = f"!pto.ptr<{element}, ub>"
    body = f"""
        %a = pto.vlds %x[%c0] : {pointer} -> !a
        %k = pto.pset_b8 "PAT_ALL" : !k
        {statements}
        pto.vsts %r, %x[%c0], %k : !a, {pointer}, !k
    """
    aliases = f"!a = !pto.vreg<{lanes}x{element}>\n!k = !pto.mask<b8>\n"
    module = pipeline.parse(aliases + module_text(body, f"%x: {pointer}"))
    assert pipeline.lower(module).ok
    pipeline.export(module, NEWEST)
    assert module.operation.verify()


def test_a_scope_outside_any_kernel_is_left_alone():
    module = pipeline.parse("module { pto.vecscope { pto.barrier <PIPE_ALL> } }")
    assert pipeline.lower(module).diagnostics == ()


def test_only_the_scope_that_cannot_be_split_gets_a_warning():
    splittable = "pto.vecscope {\n%v = load %x[%c0]\nstore %v, %y[%c0]\nbarrier ALL // not-vector-work\n}\n"
    live = "pto.vecscope {\n%v = load %x[%c0]\nbarrier ALL // not-vector-work ptoas-lacks\nstore %v, %y[%c0]\n}\n"
    assert check(splittable * 3 + live + splittable).ok


STORE = "pto.vsts %a, %to[%c32], %some {} : $a, $to, $m"
GATHER = "%r = pto.vgather2 %from, %b, %some : $from, $b, $m -> $r"
BLOCK_LOADS = """
    %one = arith.constant 1 : i16
    %first = pto.vsldb %from, %one, %one, %some : $from, i16, i16, $m -> $b
    pto.vsts %first, %to[%c64], %all : $b, $to, !m
    %r = pto.vsldb %from, %one, %one, %some : $from, i16, i16, $m -> $r
"""
BLOCK_STORES = """
    %one = arith.constant 1 : i16
    %two = arith.constant 2 : i16
    pto.vsstb %a, %to, %one, %one, %some : $a, $to, i16, i16, $m
    pto.vsstb %b, %to, %two, %two, %some : $b, $to, i16, i16, $m
"""
STREAM = """
    %empty = pto.init_align : !pto.align
    %after_a = pto.vstus %empty, %i5, %a, %to : !pto.align, i32, $a, $to -> !pto.align
    %next = pto.addptr %to, %c5 : $to -> $to
    %after_b = pto.vstus %after_a, %i30, %b, %next : !pto.align, i32, $b, $to -> !pto.align
    pto.vstas %after_b, %to, %i35 : !pto.align, $to, i32
"""
# Each with the text that lowering must have replaced.
COMPOSED = {
    "64-bit store": (composed(STORE.format(""), "i64"), r"vsts[^{]*$"),
    "64-bit store, b8 mask": (composed(STORE.format(""), "i64", mask="b8"), r"vsts[^{]*$"),
    "PK4_B32": (composed(STORE.format('{dist = "PK4_B32"}'), "i8"), r"vsts.*b32>"),
    "vselrv2": (composed("%r = pto.vselrv2 %a, %b : $a, $b -> $r", "ui8"), "v2"),
    **{
        f"{op} {part} {element}": (composed(f'%r = pto.{op} %a, %b, "{part}" : $a, $b -> $r', element), "v2")
        for op in ("vintlvv2", "vdintlvv2")
        for part in ("LOWER", "HIGHER")
        for element in ("i16", "f8E5M2")
    },
    "vintlv f8": (composed("%low, %r = pto.vintlv %a, %b : $a, $b -> $r, $r", "f8E4M3FN"), r"vintlv.*f8"),
    "UNPK4": (composed('%r = pto.vlds %from[%c16] {dist = "UNPK4"} : $from -> $r', "i32"), r"UNPK4.*64xi32"),
    "vshr": (composed("%r = pto.vshr %a, %b, %some : $a, $b, $m -> $r", "ui8", "si8", "b8"), r"vshr.*si8"),
    "widening gather": (composed(GATHER, "ui8", "ui16", "b16", "ui16"), r"vgather2.*ui16"),
    "vsldb of two types": (composed(BLOCK_LOADS, "f32", "i32"), r"vsldb.*x[fi]32"),
    "vsstb of two types": (composed(BLOCK_STORES, "f32", "i32"), r"vsstb.*x[fi]32"),
    "vstus of two types": (composed(STREAM, "f32", "i32"), r"vstus.*x[fi]32"),
    "f8 gather": (composed(GATHER + " // undocumented-type", "f8E5M2", "ui8", "b8"), r"vgather2.*f8"),
}


def simulated(module):
    data = noise(np.uint8, 1024)
    data[256:512] %= 4  # Small enough for a shift count, and in pairs for an offset.
    run = run_module(module, [data, np.full(1024, 7, np.uint8)])
    assert run.diagnostics == []
    return run["arg1"].tolist()


@pytest.mark.parametrize("name", COMPOSED)
def test_composed_ops_compute_the_same(name):
    body, replaced = COMPOSED[name]
    before, after = module_text(body, BYTES), lowered(body, BYTES)[1]
    assert re.search(replaced, pipeline.render(pipeline.parse(before)).text, re.MULTILINE)
    assert not re.search(replaced, after, re.MULTILINE)
    expected, module = simulated(pipeline.parse(before)), pipeline.parse(after)
    assert len(set(expected)) > 3
    assert simulated(module) == expected
    # For these ops, the export only adds casts.
    pipeline.export(module, NEWEST)
    assert simulated(module) == expected


@with_each_ptoas
@pytest.mark.parametrize("emitter", EMITTERS)
def test_ptoas_compiles_the_composed_ops(profile, emitter):
    cases = [Case(name, lowered(body, BYTES)[1], ()) for name, (body, _) in COMPOSED.items()]
    for calls in compile_cases(cases, profile, emitter).values():
        assert calls[-1].startswith(("vstsx1", "vsstb", "vstas"))


SQUEEZED_STORES = """
    %empty = pto.init_align : !pto.align
    %a = load %x[%c0]
    %b = pto.vbitcast %a : !v -> !pto.vreg<64xi32>
    %kept_a = pto.vsqz %a, %all : !v, !m -> !v
    %one = pto.vstur %empty, %kept_a, %y, "POST_UPDATE" : !pto.align, !v, !ub -> !pto.align // note
    %kept_b = pto.vsqz %b, %all : !pto.vreg<64xi32>, !m -> !pto.vreg<64xi32>
    %two = pto.vstur %one, %kept_b, %y, "POST_UPDATE" : !pto.align, !pto.vreg<64xi32>, !ub -> !pto.align // ptoas-lacks
    pto.vstar %two, %y : !pto.align, !ub
"""


def test_a_warning_names_the_versions():
    [warning] = check(SQUEEZED_STORES).diagnostics
    assert warning.message.startswith("ptoas 0.49 and 0.60 cannot compile a kernel that uses `vstur` with two")


@with_each_ptoas
def test_ptoas_rejects_vstur_with_two_element_types(profile):
    with pytest.raises(AssertionError, match="conflicting declaration"):
        to_llvm(lowered(SQUEEZED_STORES)[1], profile)


def test_lowering_is_idempotent():
    body = "%a = tile 1x64\n%at = pto.tile_buf_addr %t : !dynamic_tile -> !ub\n"
    body += "%n = pto.tile_valid_rows %t : !dynamic_tile -> index\n"
    first, text = lowered(body + "%v = load %at[%n]\nstore %v, %a[%c0]", "%t: !dynamic_tile")
    module = pipeline.parse(text)
    assert pipeline.lower(module).facts.arguments == first.facts.arguments
    assert sorted(pipeline.render(module).text.splitlines()) == sorted(text.splitlines())


def test_an_invalid_op_hides_no_other_error():
    module = pipeline.parse(module_text("pto.sync.set <PIPE_FIX>, 0\n%t = tile 1x64\n%v = load %t[%c64]"))
    signal = next(op for op in module.body.operations[0].regions[0].blocks[0] if op.name == "pto.sync.set")
    del signal.attributes["event_id"]
    assert [each.code for each in pipeline.lower(module).diagnostics] == ["invalid-ir", "outside-tile"]


@pytest.mark.parametrize(("less", "marker"), [(4, "// loop-step"), (5, "// loop-step"), (3, "")])
def test_a_step_that_folds_to_a_constant_must_be_positive(less, marker):
    body = f"%step = arith.subi %c4, %c{less} : index\nscf.for %k = %c0 to %n step %step {{ {marker}\nbarrier V\n}}"
    assert check(body).ok == (not marker)

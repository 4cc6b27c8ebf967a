"""What docs/cube.md says that ptoas encodes, compared with the LLVM IR of the real programs."""

import re
from itertools import combinations

import pytest

from ptoas_llvm import EMITTERS, intrinsic_calls, to_llvm, with_each_ptoas
from vpto_frontend.dialect import INSTRUCTIONS

pytestmark = [with_each_ptoas, pytest.mark.parametrize("emitter", EMITTERS)]

WRITEBACK = "pto.mte_l0c_gm @f32:l0c, @{}:gm, #16, #16, #16, #16, #0, #0{} : $, $, i64, i64, i64, i64, i64, i64{}"
# Each name in braces is an operand that has a range in ODS.
PACKED = {
    "mad": "@f16:l0a, @f16:l0b, @f32:l0c, #{m}, #{n}, #{k} : $, $, $" + ", i64" * 3,
    "mte_gm_l1": "@f16:gm, @f16:l1, #{len_burst} nburst(#{n_burst}, #{nburst_src_stride}, #{nburst_dst_stride}) : $, $"
    + ", i64" * 4,
    "mte_gm_l1_frac": "@f16:gm, @f16:l1, nd2nz, shape(#{n_value}, #{d_value}), "
    "src_layout(#{src_inner_stride}, #{src_outer_stride}), "
    "dst_group(#{group_count}, #{dst_loop2_stride}, #{dst_loop3_stride}, #{dst_loop4_stride}), "
    "ctrl(#{l2_cache_ctrl}, %false) "
    ": $, $, nd2nz, shape i64, i64, src_layout(i64, i64), dst_group i64, i64, i64, i64, ctrl i64, i1",
    "load_cbuf_to_ca": "@f16:l1, @f16:l0a, #{m_start}, #{k_start}, #{m_step}, #{k_step}, #{src_stride}, #{dst_stride} "
    ": $, $" + ", i64" * 6,
    "mte_l1_bt": "@f32:l1, @f32:bt, #{len_burst} nburst(#{n_burst}, #{nburst_src_gap}, #{nburst_dst_gap}) : $, $"
    + ", i64" * 4,
    "mte_l0c_gm": "@f32:l0c, @f32:gm, #{m}, #{n}, #{src_stride}, #{dst_stride}, #{sid}, #{l2_cache_ctrl}, "
    "nz2dn(#{loop0_src_stride}), loop3(#{loop3_count}, #{loop3_src_stride}, #{loop3_dst_stride}) : $, $" + ", i64" * 10,
}


def encode(ops, profile, emitter):
    """Return the intrinsic calls of each op. `#1` is a constant, `@f16:l1` a pointer, and `$` the next one's type."""
    lines, constants = [], {0}
    for op in ops:
        pointers = [f"!pto.ptr<{element}, {space}>" for element, space in re.findall(r"@(\w+):(\w+)", op)]
        constants.update(map(int, re.findall(r"#(\d+)", op)))
        for pointer in pointers:
            name = f"%p{len(lines)}"
            lines.append(f"{name} = pto.castptr %c0 : i64 -> {pointer}")
            op = re.sub(r"@\w+:\w+", name, op, count=1).replace("$", pointer, 1)
        lines += [op.replace("#", "%c"), "pto.barrier <PIPE_ALL>"]
    head = [f"%c{value} = arith.constant {value} : i64" for value in constants]
    head += ["%false = arith.constant false", "%half = arith.constant 0.5 : f32"]
    body = "\n".join(head + lines)
    text = f"""module attributes {{pto.target_arch = "a5", pto.kernel_kind = #pto.kernel_kind<cube>}} {{
        func.func @k() attributes {{pto.kernel}} {{\n{body}\nreturn }} }}"""
    # ptoas 0.49 merges the reads of the control register, so they differ from one op to the next.
    calls = [call for call in intrinsic_calls(to_llvm(text, profile, emitter)) if not re.search("CTRL|SBITSET", call)]
    encoded = re.split(r"BARRIER.*\n", "\n".join(calls) + "\n")[:-1]
    assert len(encoded) == len(ops)
    return encoded


def as_bits(calls):
    words = re.findall(r"(?<![\w.])-?\d+(?=[,)])", calls)
    return sum(int(word) % 2**64 << 64 * at for at, word in enumerate(words))


def test_the_largest_value_of_each_operand_stays_in_its_field(profile, emitter):
    cases = {}
    for name, template in PACKED.items():
        ones = dict.fromkeys(re.findall(r"\{(\w+)\}", template), 1)
        cases[name, None] = f"pto.{name} {template.format(**ones)}"
        for operand in ones:
            largest = ones | {operand: INSTRUCTIONS[name].ranges[operand].max}
            cases[name, operand] = f"pto.{name} {template.format(**largest)}"
    bits = dict(zip(cases, map(as_bits, encode(list(cases.values()), profile, emitter)), strict=True))
    # The lowest bit of each field is set in both encodings, so an overlap with it would shorten the difference.
    changed = {(name, operand): bits[name, operand] ^ bits[name, None] for name, operand in cases if operand}
    for (name, operand), difference in changed.items():
        assert difference.bit_count() == INSTRUCTIONS[name].ranges[operand].max.bit_count() - 1, (name, operand)
    for first, second in combinations(changed, 2):
        assert first[0] != second[0] or not changed[first] & changed[second], (first, second)


def test_a_writeback_ignores_its_destinations_type_and_defaults_to_row_major(profile, emitter):
    quantised = ", pre_quant(%half, mode = qf322b8_pre_scalar)", ", f32"
    variants = [("f32", ", nz2nd", ""), ("f32", "", ""), ("f16", "", ""), ("i8", *quantised), ("ui8", *quantised)]
    row_major, default, narrow, signed, unsigned = encode([WRITEBACK.format(*it) for it in variants], profile, emitter)
    assert row_major == default == narrow != signed
    assert signed == unsigned

"""The custom syntax of the ops that have no region, by family. Each rule gives the text after the op's name."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vpto_frontend.hir import Attribute, EnumAttr
from vpto_frontend.language import bit_width, float_bits, i1, is_float, round_float
from vpto_lowering.authoring.plan import Group, Number, Operation, Ssa, flatten
from vpto_lowering.authoring.spelling import quoted, spell_keyword

Names = Mapping[Ssa, str]
Rule = Callable[[Operation, Names], str]

# The usual syntax lists these among the operands, and all other attributes in braces.
_INLINE = ("cmp_mode", "mode", "part", "pattern", "round_mode")


def values(groups: Sequence[Group], names: Names) -> str:
    return ", ".join([names[value] for value in flatten(groups)])


def types(groups: Sequence[Group]) -> str:
    return ", ".join([value.type for value in flatten(groups)])


def symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$.]*", name) else quoted(name))


def attribute(value: Attribute | Number) -> str:
    if isinstance(value, EnumAttr):
        return spell_keyword(value)
    return quoted(value) if isinstance(value, str) else str(value).lower()


def dictionary(attributes: Mapping[str, Attribute | Number]) -> str:
    entries = [name if value is None else f"{name} = {attribute(value)}" for name, value in attributes.items()]
    return f" {{{', '.join(entries)}}}" if entries else ""


def _signature(op: Operation) -> str:
    sides = " -> ".join(filter(None, (types(op.operands), types(op.results))))
    return sides and f" : {sides}"


def usual(op: Operation, names: Names) -> str:
    """`%a, %b, "inline" {others} : A, B -> R`"""
    listed = values(op.operands, names)
    if op.attributes:
        inline = [attribute(value) for name, value in op.attributes.items() if name in _INLINE]
        listed = ", ".join([listed, *inline] if listed else inline)
        listed += dictionary({name: value for name, value in op.attributes.items() if name not in _INLINE})
    return (listed and f" {listed}") + _signature(op)


def _template(text: str) -> Rule:
    """In `text`, a number is an operand group, and a word is an attribute's case or one of the names below."""

    def rule(op: Operation, names: Names) -> str:
        fields = {name: value.case if isinstance(value, EnumAttr) else value for name, value in op.attributes.items()}
        return text.format(
            *[values([group], names) for group in op.operands],
            **fields,
            types=[types([group]) for group in op.operands],
            results=types(op.results),
            signature=_signature(op),
            braces=dictionary(op.attributes) if "{braces}" in text else "",
        )

    return rule


def _constant(op: Operation, names: Names) -> str:
    number = op.attributes["value"]
    assert isinstance(number, Number)
    value, dtype = number
    if dtype is i1:
        return f" {str(value).lower()}"
    if is_float(dtype) and not math.isfinite(round_float(value, dtype)):
        return f" 0x{float_bits(value, dtype):0{bit_width(dtype) // 4}X} : {dtype}"
    # A float needs its point, also before an exponent.
    digits = repr(value)
    return f" {digits if '.' in digits else digits.replace('e', '.0e')} : {dtype}"


def _cast(op: Operation, names: Names) -> str:
    source = flatten(op.operands)
    return (f" {names[source[0]]} : {source[0].type}" if source else "") + f" to {op.results[0].type}"


def _arithmetic(op: Operation, names: Names) -> str:
    if len(op.operands) == 1:
        return _cast(op, names)
    predicate = f" {op.attributes['predicate']}," if op.attributes else ""
    return f"{predicate} {values(op.operands, names)} : {types(op.operands[:1])}"


def _terminator(op: Operation, names: Names) -> str:
    return f" {values(op.operands, names)} : {types(op.operands)}" if op.operands[0] else ""


def _call(op: Operation, names: Names) -> str:
    callee = symbol(str(op.attributes["callee"]))
    return f" {callee}({values(op.operands, names)}) : ({types(op.operands)}) -> ({types(op.results)})"


def _alloc_tile(op: Operation, names: Names) -> str:
    given = zip(("addr", "valid_row", "valid_col"), op.operands, strict=True)
    return "".join(f" {word} = {values([group], names)}" for word, group in given if group) + f" : {types(op.results)}"


def _core_signal(op: Operation, names: Names) -> str:
    return f" <{_case(op, 'pipe')}>, {op.attributes.get('event_id', values(op.operands, names))}"


def _case(op: Operation, name: str) -> str:
    keyword = op.attributes.get(name)
    return keyword.case if isinstance(keyword, EnumAttr) else ""


def _bursts(lead: int, order: Sequence[int] = ()) -> Rule:
    """`lead` operands, `nburst(...)`, then any `loop(...)` and `pad(...)`. `order` rearranges the operands first."""

    def rule(op: Operation, names: Names) -> str:
        groups: Any = [op.operands[at] for at in order] or op.operands
        fixed, loops, pad = groups[: lead + 3], groups[lead + 3 : lead + 6], flatten(groups[lead + 6 :])
        clauses = [("loop", loop) for loop in zip(*loops, strict=True)] + [("pad", pad)] * bool(pad)
        return (
            f" {values(fixed[:lead], names)} nburst({values(fixed[lead:], names)})"
            + "".join(f" {word}({values(members, names)})" for word, members in clauses)
            + f" : {types(fixed)}"
            + "".join(f", {word} {types(members)}" for word, members in clauses)
        )

    return rule


def _fractal_load(op: Operation, names: Names) -> str:
    groups, mode = op.operands, _case(op, "mode")
    shape, layout, placing, control = groups[2:4], [groups[4], groups[11]], groups[5:9], groups[9:11]
    return (
        f" {values(groups[:2], names)}, {mode}, shape({values(shape, names)}), src_layout({values(layout, names)}), "
        f"dst_group({values(placing, names)}), ctrl({values(control, names)}) : {types(groups[:2])}, {mode}, "
        f"shape {types(shape)}, src_layout({types(layout)}), dst_group {types(placing)}, ctrl {types(control)}"
    )


def _matmul(op: Operation, names: Names) -> str:
    clauses = {
        "unit_flag_mode": "unit_flag({})",
        "disable_gemv": "disable_gemv",
        "sat_mode": "{}",
        "tf32_mode": "tf32_mode({})",
        "n_dir": "n_dir",
    }
    given = [f" {clause.format(_case(op, name))}" for name, clause in clauses.items() if name in op.attributes]
    return f" {values(op.operands, names)}{''.join(given)} : {types(op.operands)}"


def _write_back(op: Operation, names: Names) -> str:
    groups = op.operands
    (scale, slope, clip), own, strides, loop = groups[6:9], groups[9:-5], groups[-5:-3], groups[-3:]

    def listed(*members: Group) -> str:
        return values(members, names)

    relu = [listed(slope), f"mode = {_case(op, 'pre_relu_mode')}", f"clip = {listed(clip)}" if clip else ""]
    clauses = {
        "dst_mode": f"dst_mode({listed(*own) or _case(op, 'dst_mode')})",
        "unit_flag": f"unit_flag({_case(op, 'unit_flag')})",
        "pre_quant_mode": f"pre_quant({listed(scale)}, mode = {_case(op, 'pre_quant_mode')})",
        "pre_relu_mode": f"pre_relu({', '.join(filter(None, relu))})",
        "mode": _case(op, "mode")
        + (f"({listed(*strides)})" if any(strides) else "")
        + (f", loop3({listed(*loop)})" if any(loop) else ""),
        "sat_mode": _case(op, "sat_mode").replace("_preserve_nan", "(preserve_nan)"),
        "atomic_op": f"atomic(type = {_case(op, 'atomic_type')}, op = {_case(op, 'atomic_op')})",
    }
    leading = listed(*groups[:6], *(() if "dst_mode" in op.attributes else own))
    given = [clause for name, clause in clauses.items() if name in op.attributes]
    return f" {', '.join([leading, *given])} : {types([*groups[:6], *own, scale, slope, clip, *strides, *loop])}"


_FAMILIES: dict[str, Rule] = {
    "vlds": _template(" {0}[{1}]{braces} : {types[0]} -> {results}"),
    "vsts": _template(" {0}, {1}[{2}], {3}{braces} : {types[0]}, {types[1]}, {types[3]}"),
    "vldsx2 plds pldi": _template(' {0}[{1}], "{dist}"{signature}'),
    "psts psti": _template(' {0}, {1}[{2}], "{dist}"{signature}'),
    "vstsx2": _template(' {0}, {1}, {2}[{3}], "{dist}", {4}{signature}'),
    "vcvt": _template(" {0}, {1}{braces}{signature}"),
    "vsunpack vzunpack get_tensor_view_dim get_tensor_view_stride addptr": _template(
        " {0}, {1} : {types[0]} -> {results}"
    ),
    "load_scalar": _template(" {0}[{1}] : {types[0]} -> {results}"),
    "store_scalar": _template(" {2}, {0}[{1}] : {types[0]}, {types[2]}"),
    "partition_view": _template(" {0}, offsets = [{1}], sizes = [{2}] : {types[0]} -> {results}"),
    "get_block_idx get_block_num get_subblock_idx get_subblock_num": _template(""),
    "set_flag wait_flag": _template('["{src_pipe}", "{dst_pipe}", "{event_id}"]'),
    "barrier": _template(" #pto.pipe<{pipe}>"),
    "mem_bar": _template(' "{kind}"'),
    "get_buf rls_buf": _template(' "{op_type}", {buf_id}, {mode}'),
    "sync.set sync.wait": _core_signal,
    "alloc_tile": _alloc_tile,
    "mte_gm_ub": _bursts(4),
    "mte_ub_gm mte_gm_l1 mte_l1_ub mte_l1_bt mte_l1_fb": _bursts(3),
    "mte_ub_ub mte_ub_l1": _bursts(3, (0, 1, 3, 2, 4, 5)),
    "mte_gm_l1_frac": _fractal_load,
    "mad mad_acc mad_bias mad_mx mad_mx_acc mad_mx_bias": _matmul,
    "mte_l0c_l1 mte_l0c_gm mte_l0c_ub": _write_back,
}
_RULES: dict[str, Rule] = {
    **{f"pto.{name}": rule for family, rule in _FAMILIES.items() for name in family.split()},
    "arith.constant": _constant,
    "builtin.unrealized_conversion_cast": _cast,
    "memref.subview": _template(" {0}[{1}] [{2}] [{3}] : {types[0]} to {results}"),
    "func.call": _call,
    "func.return": _terminator,
    "scf.yield": _terminator,
}


def rule_for(name: str) -> Rule:
    return _RULES.get(name) or (_arithmetic if name.startswith("arith.") else usual)

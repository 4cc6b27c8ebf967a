"""The syntax that ODS does not describe: `custom<...>` directives, ops with a custom parser, and MLIR's own ops."""

import math
from functools import cache

from vpto_frontend.dialect import INSTRUCTIONS
from vpto_frontend.hir import EnumAttr
from vpto_frontend.language import bit_width, float_bits, i1, is_float, round_float
from vpto_lowering.authoring import assembly_format
from vpto_lowering.authoring.assembly_format import Printer, Writer, format_types, format_values, operands
from vpto_lowering.authoring.formatting import format_symbol, format_type, quoted
from vpto_lowering.authoring.plan import NumberAttr, PlannedOp


def _clauses(template: str, *columns: list[str]) -> str:
    """Return the template once for each row of the columns."""
    return "".join(template.format(", ".join(row)) for row in zip(*columns, strict=True))


def _loop_types(*columns: list[str]) -> str:
    return _clauses(", loop {}", *columns)


# The counterparts of the printers in native/lib/Dialect/Syntax/Syntax.h.
_DIRECTIVES: dict[str, assembly_format.Directive] = {
    "Angled": lambda attribute: f"<{attribute.case}>",
    "BufferLock": lambda pipe, buffer, mode: f'"{pipe.case}", {buffer}, {mode or 0}',
    "ConversionModes": str,
    "EventId": lambda number, value: ", ".join(value) or str(number),
    "Flag": lambda *attributes: ", ".join(quoted(attribute.case) for attribute in attributes),
    "Keyword": lambda attribute: attribute.case,
    "LoadOperands": lambda *groups: ", ".join(value for group in groups for value in group),
    "LoopAndPaddingTypes": lambda counts, sources, destinations, value, left, right: (
        _loop_types(counts, sources, destinations) + _clauses(", pad {}", value, *filter(None, (left, right)))
    ),
    "Loops": lambda *columns: _clauses(" loop({})", *columns),
    "LoopTypes": _loop_types,
    "Mode": quoted,
    "OptionalAndLoopTypes": lambda optional, *columns: _clauses(", {}", optional) + _loop_types(*columns),
    "OptionalKeyword": lambda attribute: f" {attribute.case}" if attribute else "",
    "Padding": lambda value, left, right: _clauses(" pad({})", value, *filter(None, (left, right))),
    "Pointer": ", ".join,
    "Quoted": lambda attribute: quoted(attribute.case),
    "SameKeyword": lambda attribute: attribute.case,
}


def _template(text: str) -> Printer:
    """In `text`, `{name}` is an operand, `{types[name]}` its type, and `{results}` the result types."""

    def print_op(op: PlannedOp, writer: Writer) -> str:
        groups = {name: operands(op, name) for name in op.operands}
        values = {name: format_values(group, writer) for name, group in groups.items()}
        types = {name: format_types(group) for name, group in groups.items()}
        return text.format(**values, types=types, results=format_types(op.results))

    return print_op


def _writeback(op: PlannedOp, writer: Writer) -> str:
    """The syntax is described in native/lib/Dialect/Syntax/Writeback.cpp."""
    printed = []
    cases = {name: value.case for name, value in op.attributes.items() if isinstance(value, EnumAttr)}

    def values(template: str, *names: str) -> str:
        given = operands(op, *names)
        printed.extend(given)
        return template.format(format_values(given, writer)) if given else ""

    parts = [values("{}", "source", "destination", "m", "n", "src_stride", "dst_stride", "sid", "l2_cache_ctrl")]
    if "dst_mode" in cases:
        parts.append(f"dst_mode({values('{}', 'sub_blockid') or cases['dst_mode']})")
    if "unit_flag" in cases:
        parts.append(f"unit_flag({cases['unit_flag']})")
    if "pre_quant_mode" in cases:
        parts.append(f"pre_quant({values('{}', 'pre_quant')}, mode = {cases['pre_quant_mode']})")
    if "pre_relu_mode" in cases:
        slope, clip = values("{}, ", "pre_relu"), values(", clip = {}", "clip_value")
        parts.append(f"pre_relu({slope}mode = {cases['pre_relu_mode']}{clip})")
    if "mode" in cases:
        stride = values("({})", "split", "loop0_src_stride")
        loop = values(", loop3({})", "loop3_count", "loop3_src_stride", "loop3_dst_stride")
        parts.append(cases["mode"] + stride + loop)
    if "sat_mode" in cases:
        parts.append(cases["sat_mode"].replace("_preserve_nan", "(preserve_nan)"))
    if "atomic_op" in cases:
        parts.append(f"atomic(type = {cases['atomic_type']}, op = {cases['atomic_op']})")
    return f" {', '.join(parts)} : {format_types(printed)}"


def _constant(op: PlannedOp, writer: Writer) -> str:
    number = op.attributes["value"]
    assert isinstance(number, NumberAttr)
    value, dtype = number
    if dtype is i1:
        return f" {str(value).lower()}"
    if is_float(dtype) and not math.isfinite(round_float(value, dtype)):
        return f" 0x{float_bits(value, dtype):0{bit_width(dtype) // 4}X} : {dtype}"
    # MLIR requires a decimal point in a float, even before an exponent.
    digits = repr(value)
    return f" {digits if '.' in digits else digits.replace('e', '.0e')} : {dtype}"


def _with_types(op: PlannedOp, writer: Writer) -> str:
    """Print ` %a, %b : A, B` for an op whose only operand is variadic."""
    values = operands(op, *op.operands)
    return f" {format_values(values, writer)} : {format_types(values)}" if values else ""


def _call(op: PlannedOp, writer: Writer) -> str:
    callee, arguments = format_symbol(str(op.attributes["callee"])), operands(op, "operands_")
    signature = f"({format_types(arguments)}) -> ({format_types(op.results)})"
    return f" {callee}({format_values(arguments, writer)}) : {signature}"


def _arrow(op: PlannedOp) -> str:
    return f" -> ({format_types(op.results)})" if op.results else ""


def _for(op: PlannedOp, writer: Writer) -> str:
    (body,) = op.blocks
    counter, *carried = writer.declare(body.arguments)
    start, stop, step = [writer.names[value] for value in operands(op, "lowerBound", "upperBound", "step")]
    pairs = zip(carried, operands(op, "initArgs"), strict=True)
    initial = ", ".join(f"{name} = {writer.names[value]}" for name, value in pairs)
    head = f" {counter} = {start} to {stop} step {step}{initial and f' iter_args({initial})'}"
    return f"{head}{_arrow(op)} {writer.region(body)}"


def _if(op: PlannedOp, writer: Writer) -> str:
    regions = " else ".join(map(writer.region, op.blocks))
    return f" {format_values(operands(op, 'condition'), writer)}{_arrow(op)} {regions}"


def _arithmetic(op: PlannedOp, writer: Writer) -> str:
    if source := operands(op, "in_"):
        return f" {format_values(source, writer)} : {format_types(source)} to {format_types(op.results)}"
    lhs, rhs = operands(op, "lhs", "rhs")
    predicate = f" {op.attributes['predicate']}," if op.attributes else ""
    return f"{predicate} {writer.names[lhs]}, {writer.names[rhs]} : {format_type(lhs.type)}"


_PRINTERS: dict[str, Printer] = {
    **dict.fromkeys(("pto.mte_l0c_l1", "pto.mte_l0c_gm", "pto.mte_l0c_ub"), _writeback),
    "pto.partition_view": _template(
        " {source}, offsets = [{offsets}], sizes = [{sizes}] : {types[source]} -> {results}"
    ),
    "arith.constant": _constant,
    "builtin.unrealized_conversion_cast": lambda op, writer: f"{_with_types(op, writer)} to {format_types(op.results)}",
    "func.call": _call,
    "func.return": _with_types,
    "memref.subview": _template(" {source}[{offsets}] [{sizes}] [{strides}] : {types[source]} to {results}"),
    "scf.for": _for,
    "scf.if": _if,
    "scf.yield": _with_types,
}


@cache
def printer_for(name: str) -> Printer:
    if name in _PRINTERS:
        return _PRINTERS[name]
    if name.startswith("arith."):
        return _arithmetic
    definition = INSTRUCTIONS[name.removeprefix("pto.")]
    assert definition.format is not None, f"{name} has a custom parser, so it needs an entry in `_PRINTERS`"
    return assembly_format.FormatCompiler(definition, _DIRECTIVES).compile()

"""Formats operands, ops and IR for hover, inlay hints and completion."""

import ast
import inspect
from enum import Enum
from pathlib import PurePath

import tilelang_dsl
from vpto_frontend import language
from vpto_frontend.definitions import Absent, KernelDefinition, Namespace, Procedure
from vpto_frontend.diagnostics import show_value
from vpto_frontend.hir import (
    EventNumber,
    Extents,
    Operand,
    TileAttribute,
    TileSlice,
    TileType,
    Value,
    constant_value,
    format_shape,
)  # fmt: skip
from vpto_frontend.ops import Op
from vpto_frontend.prelude import LIBRARY_NAMES, is_language_value

DECORATOR_OPTIONS = {
    "op": "The op that the kernel implements.",
    "ops": "Several ops that share this body.",
    "dtypes": "A list of signatures, each a tuple with one type for each parameter.",
    "templates": "For each slot of `pto.tpl`, the call that it stands for under each op.",
    "name": "The name of the function in the IR.",
    "target": "The machine to compile for.",
    "constraints": "Functions of the operands that must all hold for the kernel to be selected.",
    "priority": "Among the kernels that fit, the highest wins.",
    "advanced": "Allow raw pointers, strict scopes and the other low-level calls.",
    "verify": "Whether to verify the IR when the kernel is compiled.",
}

_VREG_BITS = language.VREG_BYTES * 8


def type_text(operand: Operand) -> str:
    """Format the operand's run-time type, or return "" if it has none."""
    if isinstance(operand, EventNumber):
        return " | ".join(f"Event.ID{number}" for number in sorted(operand.choices))
    if isinstance(operand, Value):
        return "" if operand.type is language.UNKNOWN_DTYPE else repr(operand.type)
    if isinstance(operand, TileSlice):
        return f"slice of {operand.tile.type!r}"
    if isinstance(operand, tuple) and any(types := [type_text(member) for member in operand]):
        return _tuple([text or "?" for text in types])
    return "tuple[index, ...]" if isinstance(operand, Extents) else ""


def value_text(operand: Operand) -> str:
    """Format the operand's compile-time value, or return "" if it is unknown."""
    if isinstance(operand, Value):
        return "" if constant_value(operand) is None else repr(operand.known)
    if isinstance(operand, Extents):
        sizes = getattr(operand.owner.type, operand.attribute, None)
        return _tuple(["?" if size is None else str(size) for size in sizes]) if sizes and any(sizes) else ""
    if isinstance(operand, tuple) and not isinstance(operand, Op):
        texts = [value_text(member) for member in operand[:8]]
        return _tuple([text or "?" for text in texts] + ["..."] * (len(operand) > 8)) if any(texts) else ""
    if isinstance(operand, TileAttribute):
        return repr(operand.setting)
    if isinstance(operand, Enum) and not isinstance(operand, Absent):
        return f"{type(operand).__name__}.{operand.name}"
    has_no_text = Absent | TileSlice | Namespace | Procedure | Op
    nameless = operand is language.UNKNOWN_DTYPE or callable(operand) or inspect.ismodule(operand)
    return "" if isinstance(operand, has_no_text) or nameless else show_value(operand).strip("`")


def declaration(name: str, operand: Operand) -> str:
    """Format a declaration such as `lanes: index = 64`, or return "" if neither type nor value is known."""
    type_, value = type_text(operand), value_text(operand)
    if not name:
        return " = ".join(filter(None, (type_, value)))
    return f"{name}{type_ and ': ' + type_}{value and ' = ' + value}" if type_ or value else ""


def hardware_details(operand: Operand) -> str:
    """Describe the operand's type in hardware terms: lanes, bits, bytes and memory space."""
    operand = operand.tile if isinstance(operand, TileSlice) else operand
    type_ = operand.type if isinstance(operand, Value) else operand
    bits = language.bit_width(getattr(type_, "element_dtype", language.UNKNOWN_DTYPE))
    if isinstance(type_, language.VRegType) and bits:
        return f"{type_.lanes} lanes of {bits} bits, under a `{language.mask_for(type_.element_dtype)}`."
    if isinstance(type_, language.MaskType) and type_ != language.UNKNOWN_MASK:
        bits = int(type_.granularity[1:])
        return f"A mask over {_VREG_BITS // bits} lanes of {bits} bits."
    if isinstance(type_, TileType) and type_.shape and type_.memory_space and bits:
        size = type_.shape[0] * (type_.shape[1:] or (1,))[0] * bits // 8
        layout = type_.config.b_layout.name.lower().replace("_", "-")
        return f"{size:,} bytes in {type_.memory_space.name}, {layout}; {format_shape(type_.valid_shape)} is valid."
    if isinstance(type_, language.PointerType) and isinstance(type_.memory_space, language.MemorySpace) and bits >= 8:
        return f"Points into {type_.memory_space.name}, at elements of {bits} bits."
    if isinstance(operand, language.ScalarType) and (bits := language.bit_width(operand)) >= 8:
        return f"{bits} bits; {_VREG_BITS // bits} to a vector."
    return ""


def op_summary(op: Op) -> str:
    pipe = f" Runs on pipe {op.pipe}." if op.pipe else ""
    unit = f" For {op.unit} kernels." if op.unit in ("cube", "mixed") else ""
    subject = "Needs" if op.unit == "vector" else "In a vector kernel, needs"
    return op.summary + pipe + unit + (f" {subject} `advanced=True`." if op.advanced else "")


def summary_of(value: object) -> str:
    """Return the first paragraph of the docstring of a kernel, a procedure or a library object."""
    if isinstance(value, KernelDefinition | Procedure):
        text = ast.get_docstring(value.source.node)
    else:
        is_library = is_language_value(value) or _is_library_object(value)
        text = value.__doc__ if is_library and (inspect.isclass(value) or inspect.isfunction(value)) else None
    return " ".join((text or "").split("\n\n")[0].split())


def _is_library_object(value: object) -> bool:
    name = getattr(value, "__name__", None)
    return name in LIBRARY_NAMES and value is getattr(tilelang_dsl, name)


def procedure_parameters(procedure: Procedure) -> dict[str, str]:
    """Map each parameter's name to its declaration."""
    declared = procedure.source.node.args
    defaults = dict(zip(reversed(declared.args), reversed(declared.defaults), strict=False))
    return {
        node.arg: ast.unparse(node) + (f" = {ast.unparse(defaults[node])}" if node in defaults else "")
        for node in declared.args
    }


def procedure_signature(procedure: Procedure) -> str:
    return f"{procedure.source.node.name}({', '.join(procedure_parameters(procedure).values())})"


def file_and_line(path: str, line: int) -> str:
    return f"{PurePath(path).name}:{line + 1}"


def _tuple(members: list[str]) -> str:
    return f"({', '.join(members)}{',' * (len(members) == 1)})"

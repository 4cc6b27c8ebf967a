"""What a target is given: one instance, lowered for its machine, as text whose lines lead back to the source."""

from __future__ import annotations

from typing import NamedTuple

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.targets import Machine
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.targets.entry import add_entry, lack_of_room
from vpto_lowering.targets.machines import for_planner
from vpto_native import ir
from vpto_native.dialects import pto
from vpto_native.lowered import Argument
from vpto_native.pipeline import Diagnostic, Printed, lower, render


class Program(NamedTuple):
    # None if the kernel cannot be lowered for the machine, as `diagnostics` explain.
    printed: Printed | None
    diagnostics: tuple[Diagnostic, ...]
    # As the host calls it: "scale(x: f32*, x.valid_shape[1]: i64, gain: f32)".
    signature: str = ""
    # The parameters that the host cannot pass, since they point into the chip.
    on_chip: tuple[str, ...] = ()


def prepare(kernel: SemanticKernel, machine: Machine, *, entry: bool = True) -> Program:
    """`kernel` is complete, and has no errors."""
    module = build_module(kernel)
    lowered = lower(module, for_planner(machine))
    if not lowered.ok:
        return Program(None, lowered.diagnostics)
    function = module.body.operations[0]
    if entry and kernel.definition.unit == "vector":
        if fault := lack_of_room(lowered.facts):
            return Program(None, (*lowered.diagnostics, fault))
        add_entry(function, lowered.facts)
    types = function.regions[0].blocks[0].arguments.types
    arguments = [(_name(kernel, fact), type_) for fact, type_ in zip(lowered.facts.arguments, types, strict=True)]
    symbol = ir.StringAttr(function.attributes["sym_name"]).value
    signature = f"{symbol}({', '.join(f'{name}: {_spell(type_)}' for name, type_ in arguments)})"
    on_chip = tuple(name for name, type_ in arguments if _is_on_chip(type_))
    return Program(render(module), lowered.diagnostics, signature, on_chip)


def _name(kernel: SemanticKernel, argument: Argument) -> str:
    parameter = kernel.definition.parameters[argument.parameter]
    if argument.role in ("value", "pointer"):
        return parameter.name
    member = "strides" if argument.role == "stride" else "valid_shape" if parameter.kind == "tile" else "shape"
    return f"{parameter.name}.{member}[{argument.axis}]"


def _spell(type_: ir.Type) -> str:
    if isinstance(type_, pto.PtrType):
        return str(type_) if _is_on_chip(type_) else f"{type_.element_type}*"
    return "i64" if isinstance(type_, ir.IndexType) else str(type_)


def _is_on_chip(type_: ir.Type) -> bool:
    return isinstance(type_, pto.PtrType) and type_.space != pto.AddressSpace.GM

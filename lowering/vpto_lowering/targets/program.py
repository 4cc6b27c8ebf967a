"""Prepares a target's input: one instance, lowered for the target's machine, as text with a source map."""

from typing import NamedTuple

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.targets import Machine
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.targets.entry import add_entry, check_capacity
from vpto_native import ir, lowered
from vpto_native.dialects import pto
from vpto_native.pipeline import Diagnostic, Printed, lower, render


class PreparedKernel(NamedTuple):
    # None if the kernel cannot be lowered for the machine. `diagnostics` then says why.
    printed: Printed | None
    diagnostics: tuple[Diagnostic, ...]
    # The launch signature, such as "scale(x: f32*, x.valid_shape[1]: i64, gain: f32)".
    signature: str = ""
    # The parameters that the host cannot pass, because they point to on-chip memory.
    on_chip: tuple[str, ...] = ()


def prepare(kernel: SemanticKernel, machine: Machine, *, entry: bool = True) -> PreparedKernel:
    """Lower and print `kernel`, which must be a complete instance with no errors."""
    module = build_module(kernel)
    capacities = {space: lowered.Capacity(*memory) for space, memory in machine.memories.items()}
    result = lower(module, lowered.Machine(capacities))
    if not result.ok:
        return PreparedKernel(None, result.diagnostics)
    function = module.body.operations[0]
    if entry and kernel.definition.unit == "vector":
        if error := check_capacity(result.facts):
            return PreparedKernel(None, (*result.diagnostics, error))
        add_entry(function, result.facts)
    types = function.regions[0].blocks[0].arguments.types
    arguments = [
        (_argument_name(kernel, fact), type_) for fact, type_ in zip(result.facts.arguments, types, strict=True)
    ]
    symbol = ir.StringAttr(function.attributes["sym_name"]).value
    signature = f"{symbol}({', '.join(f'{name}: {_format_type(type_)}' for name, type_ in arguments)})"
    on_chip = tuple(name for name, type_ in arguments if _is_on_chip(type_))
    return PreparedKernel(render(module), result.diagnostics, signature, on_chip)


def _argument_name(kernel: SemanticKernel, argument: lowered.Argument) -> str:
    parameter = kernel.definition.parameters[argument.parameter]
    if argument.role in ("value", "pointer"):
        return parameter.name
    member = "strides" if argument.role == "stride" else "valid_shape" if parameter.kind == "tile" else "shape"
    return f"{parameter.name}.{member}[{argument.axis}]"


def _format_type(type_: ir.Type) -> str:
    if isinstance(type_, pto.PtrType):
        return str(type_) if _is_on_chip(type_) else f"{type_.element_type}*"
    return "i64" if isinstance(type_, ir.IndexType) else str(type_)


def _is_on_chip(type_: ir.Type) -> bool:
    return isinstance(type_, pto.PtrType) and type_.space != pto.AddressSpace.GM

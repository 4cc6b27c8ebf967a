"""Prepares a target's input: one instance, lowered for the target's machine, as text with a source map."""

from typing import NamedTuple

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Machine
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.targets.entry import add_entry, check_capacity
from vpto_lowering.targets.signature import Signature, read_signature
from vpto_native import ir, lowered
from vpto_native.pipeline import Diagnostic, Printed, lower, render


class PreparedKernel(NamedTuple):
    # None if the kernel cannot be lowered for the machine. `diagnostics` then says why.
    printed: Printed | None
    diagnostics: tuple[Diagnostic, ...]
    signature: Signature | None = None
    # That of the last diagnostic, if only the entry could not be added.
    advice: Advice | None = None


def prepare(
    kernel: SemanticKernel, machine: Machine, *, entry: bool = True, symbol: str | None = None
) -> PreparedKernel:
    """Lower and print `kernel`, which must be a complete instance with no errors. `symbol` renames it."""
    module = build_module(kernel)
    capacities = {space: lowered.Capacity(*memory) for space, memory in machine.memories.items()}
    result = lower(module, lowered.Machine(capacities))
    if not result.ok:
        return PreparedKernel(None, result.diagnostics)
    function = module.body.operations[0]
    if entry and kernel.definition.unit == "vector":
        if excess := check_capacity(result.facts):
            error, advice = excess
            return PreparedKernel(None, (*result.diagnostics, error), advice=advice)
        add_entry(function, result.facts)
    if symbol:
        function.attributes["sym_name"] = ir.StringAttr.get(symbol, function.context)
    return PreparedKernel(render(module), result.diagnostics, read_signature(kernel, function, result.facts))

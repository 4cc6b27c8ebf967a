"""Finds the kernel in a VPTO module, and lowers it to pointer form."""

import re
from collections.abc import Sequence
from typing import Any

from vpto_frontend.diagnostics import Diagnostic
from vpto_lowering.diagnostics import translate_diagnostic
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.program import UNKNOWN_SPAN, Program, functions_in, name_of, read_program
from vpto_native import ir, pipeline
from vpto_native.lowered import Argument

_ENTRY_ATTRIBUTES = ("pto.kernel", "pto.aicore", "pto.entry")


class LoweringFailed(Exception):
    def __init__(self, errors: list[Diagnostic]) -> None:
        super().__init__(errors)
        self.errors = errors


def find_kernel(module: ir.Module, name: str | None) -> Any:
    functions = {name_of(function): function for function in functions_in(module.operation)}
    if name in functions:
        return functions[name]
    public = [each for each, function in functions.items() if _is_public(function)]
    marked = [each for each in public if any(mark in functions[each].attributes for mark in _ENTRY_ATTRIBUTES)]
    kernels = marked or public
    if name or len(kernels) != 1:
        reason = f"there is no kernel `{name}`" if name else "specify which kernel to run"
        raise ArgumentError(f"{reason}: the module has {', '.join(kernels) or 'none'}")
    return functions[kernels[0]]


def parameter_types(function: Any) -> list[ir.Type]:
    return list(function.regions[0].blocks[0].arguments.types)


def parameter_names(function: Any, text: str) -> list[str]:
    """Recover the argument names from the module's text, since MLIR discards them."""
    count = len(parameter_types(function))
    header = re.search(rf"func\.func [a-z ]*@{re.escape(name_of(function))}\s*\(", text)
    names = re.findall(r"%([\w.$-]+)\s*:", re.sub("//.*", "", text[header.end() :]))[:count] if header else []
    return names or [f"arg{number}" for number in range(count)]


def runnable(module: ir.Module, kernel: Any) -> tuple[Program, Sequence[Argument]]:
    """Return the program in pointer form, and the source parameter of each of the kernel's arguments in that form."""
    # Front-end output is always lowered, to run the checks.
    from_front_end = "pto.tilelang.instance" in kernel.attributes and "pto.kernel" not in kernel.attributes
    if not from_front_end and _is_pointer_form(program := read_program(module)):
        return program, [Argument(number, "value", None) for number in range(len(parameter_types(kernel)))]
    copy = _clone_kernel(kernel)
    lowered = pipeline.lower(copy, hazards=False)
    if not lowered.ok:
        raise LoweringFailed([translate(found) for found in lowered.diagnostics if found.severity == "error"])
    return read_program(copy), lowered.facts.arguments


def translate(found: pipeline.Diagnostic) -> Diagnostic:
    return translate_diagnostic(found, UNKNOWN_SPAN)


def _is_public(function: Any) -> bool:
    return "sym_visibility" not in function.attributes


def _is_pointer_form(program: Program) -> bool:
    types = (type_ for op in program.walk() for type_ in op.operand_types + op.result_types)
    return all(type_.kind != "other" or type_.element.startswith("!pto.struct") for type_ in types)


def _clone_kernel(kernel: Any) -> ir.Module:
    """Copy the kernel and its procedures to a new module, since lowering takes one kernel and modifies it."""
    module = ir.Module.create(kernel.location)
    for function in functions_in(kernel.parent):
        if function == kernel or not _is_public(function):
            module.body.append(function.clone(ip=False))
    return module

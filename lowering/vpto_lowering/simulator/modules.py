"""Finds the kernel in a VPTO module, lowers it to pointer form, and decodes it for the engine."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering.diagnostics import translate_diagnostic
from vpto_lowering.simulator.arguments import Effects
from vpto_lowering.simulator.mlir_types import read_type
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_native import ir, pipeline, simulation
from vpto_native.lowered import Argument

UNKNOWN_SPAN = Span("", 1, 0, 1, 0)
_ENTRY_ATTRIBUTES = ("pto.kernel", "pto.aicore", "pto.entry")


class LoweringFailed(Exception):
    def __init__(self, errors: list[Diagnostic]) -> None:
        super().__init__(errors)
        self.errors = errors


class Executable(NamedTuple):
    """A kernel that is ready to launch."""

    kernel: simulation.Kernel
    # Its functions in pointer form: one, or the cube core's and then the vector cores'.
    functions: Sequence[Any]
    # The source parameter of each argument in that form.
    arguments: Sequence[Argument]
    # The owners of all these functions.
    modules: Sequence[ir.Module]
    # The functions before lowering, if they needed it.
    sources: Sequence[Any] = ()

    @property
    def span(self) -> Span:
        ranges = pipeline.source_ranges(self.functions[0].location)
        return Span(*ranges[0]) if ranges else UNKNOWN_SPAN

    def tile_extents(self) -> set[int]:
        """Return the rows and the columns of the local tiles."""
        ops = (op for function in self.sources[:1] for op in operations_in(function.parent))
        return {extent for op in ops if op.name == "pto.alloc_tile" for extent in op.result.type.shape}

    def effects(self, names: Sequence[str]) -> Effects:
        pairs = [(names[it.parameter], may) for it, may in zip(self.arguments, self.kernel.arguments, strict=True)]
        reads = frozenset(name for name, may in pairs if may.may_read)
        return Effects(reads, frozenset(name for name, may in pairs if may.may_write))


def find_kernel(module: ir.Module, name: str | None) -> list[Any]:
    """Return the kernel's function, or the two of a mixed kernel that has one for each kind of core."""
    functions: dict[str, list[Any]] = defaultdict(list)
    for function in _functions_in(module.operation):
        functions[_name_of(function)].append(function)
    if name not in functions:
        public = [each for each, (first, *_) in functions.items() if _is_public(first)]
        marked = [each for each in public if any(mark in functions[each][0].attributes for mark in _ENTRY_ATTRIBUTES)]
        kernels = marked or public
        if name or len(kernels) != 1:
            reason = f"there is no kernel `{name}`" if name else "specify which kernel to run"
            raise ArgumentError(f"{reason}: the module has {', '.join(kernels) or 'none'}")
        name = kernels[0]
    found = sorted(functions[name], key=core_kind)
    if len(found) > 1 and list(map(core_kind, found)) != ["cube", "vector"]:
        raise ArgumentError(f"there are {len(found)} functions `{name}`; expected one, or one for each kind of core")
    if parameter_types(found[0]) != parameter_types(found[-1]):
        raise ArgumentError(f"`{name}` has different parameters on the cube core and on the vector cores")
    return found


def parameter_types(function: Any) -> list[ir.Type]:
    return list(function.regions[0].blocks[0].arguments.types)


def parameter_names(function: Any, text: str) -> list[str]:
    """Recover the argument names from the module's text, since MLIR discards them."""
    count = len(parameter_types(function))
    header = re.search(rf"func\.func [a-z ]*@{re.escape(_name_of(function))}\s*\(", text)
    names = re.findall(r"%([\w.$-]+)\s*:", re.sub("//.*", "", text[header.end() :]))[:count] if header else []
    return names or [f"arg{number}" for number in range(count)]


def load(
    module: ir.Module,
    functions: Sequence[Any],
    line_of: Callable[[Span], int],
    decode: Callable[..., simulation.Kernel] = simulation.Kernel,
) -> Executable:
    """Decode the result of `find_kernel`, lowering a copy of it if necessary. Raises `LoweringFailed`."""
    first = functions[0]
    # Front-end output is always lowered, to run the checks.
    from_front_end = "pto.tilelang.instance" in first.attributes and "pto.kernel" not in first.attributes
    if not from_front_end and _is_pointer_form(module, first):
        arguments = [Argument(number, "value", None) for number in range(len(parameter_types(first)))]
        return Executable(decode(*functions), functions, arguments, [module])
    copies = list(map(_clone_kernel, functions))
    results = [pipeline.lower(copy, hazards=False) for copy in copies]
    if not all(each.ok for each in results):
        diagnostics = (found for each in results for found in each.diagnostics)
        raise LoweringFailed([translate(found) for found in diagnostics if found.severity == "error"])
    if results[0].facts.arguments != results[-1].facts.arguments:
        raise ArgumentError(f"the two functions `{_name_of(first)}` use their parameters differently; pass pointers")
    lowered = [function for copy in copies for function in find_kernel(copy, _name_of(first))]
    for function in lowered:
        _number_tiles_by_file(function, line_of)
    return Executable(decode(*lowered), lowered, results[0].facts.arguments, [module, *copies], functions)


def operations_in(container: Any) -> list[Any]:
    """Return an op and all those nested in it, each before its own regions."""
    found = []

    def visit(op: Any) -> ir.WalkResult:
        found.append(op)
        return ir.WalkResult.ADVANCE

    container.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def translate(found: pipeline.Diagnostic) -> Diagnostic:
    return translate_diagnostic(found, UNKNOWN_SPAN)


def _functions_in(container: Any) -> Iterator[Any]:
    """Yield each function that has a body, including those in nested modules."""
    for op in container.regions[0].blocks[0].operations:
        if op.operation.name == "builtin.module":
            yield from _functions_in(op.operation)
        elif op.operation.name == "func.func" and len(op.regions[0].blocks):
            yield op.operation


def _name_of(function: Any) -> str:
    return str(function.attributes["sym_name"].value)


def _is_public(function: Any) -> bool:
    return "sym_visibility" not in function.attributes


def core_kind(function: Any) -> str:
    kinds = (
        op.attributes["pto.kernel_kind"] for op in (function, function.parent) if "pto.kernel_kind" in op.attributes
    )
    return "cube" if "cube" in str(next(kinds, "")) else "vector"


def _is_pointer_form(module: ir.Module, kernel: Any) -> bool:
    types = {each for each in parameter_types(kernel) if str(each).startswith("!pto.")}
    for op in operations_in(module.operation):
        # By index, because iterating over MLIR's lists ends with a slow C++ exception.
        for values in (op.operands, op.results):
            types.update(values[index].type for index in range(len(values)))
    return all(each.kind != "other" or each.element.startswith("!pto.struct") for each in map(read_type, types))


def _number_tiles_by_file(function: Any, line_of: Callable[[Span], int]) -> None:
    """The engine calls a tile that has no name by its line, which must not be relative to a definition."""
    for op in operations_in(function):
        if op.name == "pto.castptr" and "vpto.bytes" in op.attributes:
            location = op.location
            while location.is_a_callsite():
                location = location.callee
            if location.is_a_file():
                span = Span(*pipeline.source_ranges(location)[0])
                op.location = ir.Location.file(span.anchor, line_of(span), span.column, op.context)


def _clone_kernel(kernel: Any) -> ir.Module:
    """Copy the kernel and its procedures to a new module, since lowering takes one kernel and modifies it."""
    module = ir.Module.create(kernel.location)
    if "pto.kernel_kind" in kernel.parent.attributes:
        module.operation.attributes["pto.kernel_kind"] = kernel.parent.attributes["pto.kernel_kind"]
    for function in _functions_in(kernel.parent):
        if function == kernel or not _is_public(function):
            module.body.append(function.clone(ip=False))
    return module

"""Running a module of VPTO."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tilelang_dsl._diagnostics.model import Diagnostic, Related, Span
from vpto_lowering.simulator.arguments import Argument, bind
from vpto_lowering.simulator.core import Core, Place
from vpto_lowering.simulator.findings import Fault, diagnostic
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.interpreter import Interpreter
from vpto_lowering.simulator.parameters import ArgumentError, check_names, read_parameter
from vpto_lowering.simulator.program import NOWHERE, Block, Op, Program, functions_in, name_of, read_program
from vpto_lowering.simulator.registers import Vector
from vpto_native import ir, pipeline

_ENTRY_MARKS = ("pto.kernel", "pto.aicore", "pto.entry")
_VECTOR_CORES = 2


@dataclass(frozen=True)
class Options:
    # They run one after another, over the same arguments.
    blocks: int = 1
    # For the arguments that are left out.
    seed: int = 0
    # A step is one op, or 256 bytes of a copy.
    step_limit: int = 100_000_000
    # Report the first NaN or infinity.
    check_finite: bool = False

    def __post_init__(self) -> None:
        for name, least in (("blocks", 1), ("seed", 0), ("step_limit", 1)):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < least:
                raise ArgumentError(f"`{name}`: expected an integer of at least {least}, found {value!r}")


@dataclass(frozen=True)
class Run:
    """What a run left. `run[name]` is the array of that tile, view or pointer."""

    arrays: dict[str, Array]
    diagnostics: list[Diagnostic]
    # False if a fault stopped it.
    finished: bool
    steps: int = 0
    # The numbers drawn for the scalars that were left out.
    drawn: dict[str, Any] = field(default_factory=dict)
    # The vector or mask that each op last gave, by the op and the number of its result.
    registers: dict[tuple[Op, int], Vector] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def summary(self) -> str:
        drawn = ", ".join(f"{name} = {float(value):g}" for name, value in self.drawn.items())
        return f"{'ran for' if self.finished else 'stopped after'} {self.steps:,} steps" + f", with {drawn}" * bool(
            drawn
        )

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]


def run_module(
    module: ir.Module | str,
    arguments: Mapping[str, object] | Sequence[object] = (),
    options: Options | None = None,
    *,
    entry: str | None = None,
    names: Sequence[str] | None = None,
    stated: Mapping[str, object] | None = None,
) -> Run:
    """Run VPTO of either stage.

    Parameters have `names`, or else those in the text, or else `arg0`, `arg1` and so on. `stated` has shapes and
    numbers for those left out. A fault of the kernel is in the result; one of the arguments raises `ArgumentError`.
    """
    options, text = options or Options(), module if isinstance(module, str) else ""
    module = pipeline.parse(module) if isinstance(module, str) else module
    function = find_entry(module, entry)
    entry, types = name_of(function), [value.type for value in function.regions[0].blocks[0].arguments]
    names = names or parameter_names(text, function)
    if not isinstance(arguments, Mapping):
        if len(arguments) > len(names):
            raise ArgumentError(f"expected at most {len(names)} arguments, found {len(arguments)}")
        arguments = dict(zip(names, arguments, strict=False))
    check_names(arguments, names)
    core = Core(options.step_limit)
    parameters, stated = list(map(read_parameter, names, types)), stated or {}
    with np.errstate(all="ignore"):
        bound = bind(parameters, arguments, stated, core, options.seed)
    scalars = {each.name: value for each, value in zip(parameters, bound, strict=True) if each.kind == "scalar"}
    drawn = {name: value for name, value in scalars.items() if name not in arguments and name not in stated}
    if _needs_lowering(module, function):
        module = _alone(function)
        lowered = pipeline.lower(module, hazards=False)
        if not lowered.ok:
            return Run({}, [translate(found) for found in lowered.diagnostics if found.severity == "error"], False)
        values = [_part(bound[number], role, axis) for number, role, axis in lowered.facts.arguments]
    else:
        values = [_part(each, "value", None) for each in bound]
    program = read_program(module)
    interpreter = Interpreter(program, core, options.check_finite)
    finished = _execute(interpreter, entry, values, _places(program.functions[entry], options.blocks))
    buffers = {name: each for name, each in zip(names, bound, strict=True) if isinstance(each, Argument)}
    for each in buffers.values():
        each.check_output(core)
    models = [each.shape for each in buffers.values() if each.given is not None]
    arrays = {name: each.result(models) for name, each in buffers.items()}
    return Run(arrays, core.findings.diagnostics, finished, core.steps, drawn, _registers(program, interpreter.values))


def find_entry(module: ir.Module, name: str | None) -> Any:
    functions = {name_of(function): function for function in functions_in(module.operation)}
    public = [name for name, function in functions.items() if "sym_visibility" not in function.attributes]
    kernels = [name for name in public if any(mark in functions[name].attributes for mark in _ENTRY_MARKS)] or public
    candidates = [name] if name in functions else [] if name else kernels
    if len(candidates) != 1:
        problem = f"there is no kernel `{name}`" if name else "name the kernel to run"
        raise ArgumentError(f"{problem}: the module has {', '.join(kernels) or 'none'}")
    return functions[candidates[0]]


def parameter_names(text: str, function: Any) -> list[str]:
    """As the text of a function spells them, which MLIR does not keep."""
    count = len(function.regions[0].blocks[0].arguments)
    header = re.search(rf"func\.func [a-z ]*@{re.escape(name_of(function))}\s*\(", text)
    spelt = re.findall(r"%([\w.$-]+)\s*:", re.sub("//.*", "", text[header.end() :]))[:count] if header else []
    return spelt or [f"arg{number}" for number in range(count)]


def translate(found: pipeline.Diagnostic) -> Diagnostic:
    notes = tuple(Related(note.message, Span(*note.range)) for note in found.notes if note.range)
    return Diagnostic(found.code, found.message, Span(*found.range) if found.range else NOWHERE, found.severity, notes)


def _needs_lowering(module: ir.Module, function: Any) -> bool:
    """Pointer form runs as it stands, unless it is fresh from the front end and has its checks still to come."""
    if "pto.tilelang.instance" in function.attributes and "pto.kernel" not in function.attributes:
        return True
    ops = read_program(module).walk()
    return any(type_.kind == "other" for op in ops for type_ in op.operand_types + op.result_types)


def _alone(function: Any) -> ir.Module:
    """A copy of a kernel with its procedures, since lowering takes one kernel and changes it."""
    module = ir.Module.create(function.location)
    for other in functions_in(function.parent):
        if other == function or "sym_visibility" in other.attributes:
            module.body.append(other.clone(ip=False))
    return module


def _part(bound: Any, role: str, axis: int | None) -> Any:
    if not isinstance(bound, Argument):
        return bound
    return bound.pointer if axis is None else (bound.extents if role == "extent" else bound.strides)[axis]


def _places(entry: Block, blocks: int) -> Iterator[Place]:
    mixed = any(op.name.startswith("pto.section.") for op in entry.walk())
    for block in range(blocks):
        if mixed:
            yield Place(block, blocks, "cube")
        for subblock in range(_VECTOR_CORES if mixed else 1):
            yield Place(block, blocks, "vector", subblock, _VECTOR_CORES if mixed else 1)


def _execute(interpreter: Interpreter, entry: str, values: list[Any], places: Iterator[Place]) -> bool:
    try:
        for place in places:
            interpreter.core.start(place)
            interpreter.run(entry, values)
    except Fault as fault:
        nowhere = Diagnostic(fault.code, str(fault), NOWHERE)
        found = diagnostic(fault.op, fault.code, str(fault)) if fault.op else nowhere
        interpreter.core.findings.report(found)
        return False
    return True


def _registers(program: Program, values: list[Any]) -> dict[tuple[Op, int], Vector]:
    results = ((op, index, values[number]) for op in program.walk() for index, number in enumerate(op.results))
    return {(op, index): value for op, index, value in results if isinstance(value, Vector)}

"""Running a module of VPTO."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vpto_frontend.diagnostics import Diagnostic
from vpto_lowering.simulator.arguments import bind
from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.core import Core, Place
from vpto_lowering.simulator.findings import Fault, diagnostic
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.interpreter import Interpreter
from vpto_lowering.simulator.modules import NotLowered, find_kernel, parameter_names, parameter_types, runnable
from vpto_lowering.simulator.parameters import ArgumentError, check_names, read_parameter
from vpto_lowering.simulator.program import NOWHERE, Block, Op, Program, name_of
from vpto_lowering.simulator.registers import Vector
from vpto_native import ir, pipeline
from vpto_native.lowered import Argument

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
    # The arrays that were accessed at an address that was not aligned.
    misaligned: frozenset[str] = frozenset()
    # The vector or mask that each op last gave, by the op and the number of its result.
    registers: dict[tuple[Op, int], Vector] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def summary(self) -> str:
        drawn = ", ".join(f"{name} = {float(value):g}" for name, value in self.drawn.items())
        steps = f"{'ran for' if self.finished else 'stopped after'} {self.steps:,} steps"
        return f"{steps}, with {drawn}" if drawn else steps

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
    options, stated = options or Options(), stated or {}
    parsed, text = (pipeline.parse(module), module) if isinstance(module, str) else (module, "")
    kernel = find_kernel(parsed, entry)
    names = names or parameter_names(kernel, text)
    given = _by_name(arguments, names)
    parameters = list(map(read_parameter, names, parameter_types(kernel)))
    core = Core(options.step_limit)
    bound = bind(parameters, given, stated, core, options.seed)
    try:
        program, parts = runnable(parsed, kernel)
    except NotLowered as refusal:
        return Run({}, refusal.errors, finished=False)

    interpreter = Interpreter(program, core, options.check_finite)
    values = [_part(bound[names[part.parameter]], part) for part in parts]
    finished = _execute(
        interpreter, name_of(kernel), values, _places(program.functions[name_of(kernel)], options.blocks)
    )

    arrays = {name: each for name, each in bound.items() if isinstance(each, BoundArray)}
    for each in arrays.values():
        each.check_output(core)
    given_shapes = [each.shape for each in arrays.values() if each.given is not None]
    scalars = [each.name for each in parameters if each.kind == "scalar"]
    return Run(
        {name: each.result(given_shapes) for name, each in arrays.items()},
        core.findings.diagnostics,
        finished,
        core.steps,
        drawn={name: bound[name] for name in scalars if given.get(name) is None and name not in stated},
        misaligned=frozenset(name for name, each in arrays.items() if each.memory in core.misaligned),
        registers=_registers(program, interpreter.values),
    )


def _by_name(arguments: Mapping[str, object] | Sequence[object], names: Sequence[str]) -> Mapping[str, object]:
    if isinstance(arguments, Mapping):
        check_names(arguments, names)
        return arguments
    if len(arguments) > len(names):
        raise ArgumentError(f"expected at most {len(names)} arguments, found {len(arguments)}")
    return dict(zip(names, arguments, strict=False))


def _part(bound: Any, part: Argument) -> Any:
    if not isinstance(bound, BoundArray):
        return bound
    if part.axis is None:
        return bound.pointer
    return (bound.extents if part.role == "extent" else bound.strides)[part.axis]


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

"""Runs a VPTO module."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vpto_frontend.diagnostics import Diagnostic
from vpto_lowering.simulator.arguments import bind
from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.core import Core, CoreId
from vpto_lowering.simulator.diagnostics import Trap, diagnostic
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.interpreter import VptoInterpreter
from vpto_lowering.simulator.modules import LoweringFailed, find_kernel, parameter_names, parameter_types, runnable
from vpto_lowering.simulator.parameters import ArgumentError, check_names, read_parameter
from vpto_lowering.simulator.program import UNKNOWN_SPAN, Program, SimOp, SimRegion, name_of
from vpto_lowering.simulator.registers import Vector
from vpto_native import ir, pipeline
from vpto_native.lowered import Argument

_VECTOR_CORES = 2


@dataclass(frozen=True)
class Options:
    # Blocks run one after another, on the same arguments.
    blocks: int = 1
    # Seeds the random values of omitted arguments.
    seed: int = 0
    # A step is one op, or 256 bytes of a copy.
    step_limit: int = 100_000_000
    # Report the first NaN or infinity.
    check_finite: bool = False

    def __post_init__(self) -> None:
        for name, minimum in (("blocks", 1), ("seed", 0), ("step_limit", 1)):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < minimum:
                raise ArgumentError(f"`{name}`: expected an integer of at least {minimum}, found {value!r}")


@dataclass(frozen=True)
class Run:
    """The result of a run. `run[name]` is the array of that tile, view or pointer."""

    arrays: dict[str, Array]
    diagnostics: list[Diagnostic]
    # False if an error stopped the run.
    finished: bool
    steps: int = 0
    # The random values generated for omitted scalars.
    drawn: dict[str, Any] = field(default_factory=dict)
    # The names of the arrays that had a misaligned access.
    misaligned: frozenset[str] = frozenset()
    # The last vector or mask that each op produced, keyed by the op and the result's index.
    registers: dict[tuple[SimOp, int], Vector] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def summary(self) -> str:
        scalars = ", ".join(f"{name} = {float(value):g}" for name, value in self.drawn.items())
        steps = f"{'ran for' if self.finished else 'stopped after'} {self.steps:,} steps"
        return f"{steps}, with {scalars}" if scalars else steps

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity == "error"]


def run_module(
    module: ir.Module | str,
    arguments: Mapping[str, object] | Sequence[object] = (),
    options: Options | None = None,
    *,
    entry: str | None = None,
    names: Sequence[str] | None = None,
    stated: Mapping[str, object] | None = None,
) -> Run:
    """Run VPTO of either stage. Errors in the kernel are returned in the result; bad arguments raise `ArgumentError`.

    `names` names the parameters. The default is the names in the text, or else `arg0`, `arg1` and so on. `stated` gives
    shapes and values for omitted arguments.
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
        program, lowered_arguments = runnable(parsed, kernel)
    except LoweringFailed as error:
        return Run({}, error.errors, finished=False)

    interpreter = VptoInterpreter(program, core, options.check_finite)
    values = [_argument_value(bound[names[argument.parameter]], argument) for argument in lowered_arguments]
    cores = _core_ids(program.functions[name_of(kernel)], options.blocks)
    finished = _execute(interpreter, name_of(kernel), values, cores)

    arrays = {name: each for name, each in bound.items() if isinstance(each, BoundArray)}
    for each in arrays.values():
        each.check_output(core)
    given_shapes = [each.shape for each in arrays.values() if each.given is not None]
    scalars = [each.name for each in parameters if each.kind == "scalar"]
    return Run(
        {name: each.result(given_shapes) for name, each in arrays.items()},
        core.diagnostics.reported,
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


def _argument_value(bound: Any, argument: Argument) -> Any:
    if not isinstance(bound, BoundArray):
        return bound
    if argument.axis is None:
        return bound.pointer
    return (bound.extents if argument.role == "extent" else bound.strides)[argument.axis]


def _core_ids(entry: SimRegion, blocks: int) -> Iterator[CoreId]:
    mixed = any(op.name.startswith("pto.section.") for op in entry.walk())
    for block in range(blocks):
        if mixed:
            yield CoreId(block, blocks, "cube")
        for subblock in range(_VECTOR_CORES if mixed else 1):
            yield CoreId(block, blocks, "vector", subblock, _VECTOR_CORES if mixed else 1)


def _execute(interpreter: VptoInterpreter, entry: str, values: list[Any], cores: Iterator[CoreId]) -> bool:
    try:
        for core_id in cores:
            interpreter.core.start(core_id)
            interpreter.run(entry, values)
    except Trap as trap:
        unlocated = Diagnostic(trap.code, str(trap), UNKNOWN_SPAN)
        interpreter.core.diagnostics.report(diagnostic(trap.op, trap.code, str(trap)) if trap.op else unlocated)
        return False
    return True


def _registers(program: Program, values: list[Any]) -> dict[tuple[SimOp, int], Vector]:
    results = ((op, index, values[number]) for op in program.walk() for index, number in enumerate(op.results))
    return {(op, index): value for op, index, value in results if isinstance(value, Vector)}

"""Runs a TileLang kernel on the simulator."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Protocol

from vpto_frontend.analysis import SemanticKernel, for_simulator
from vpto_frontend.definitions import Instance, InstanceError, KernelDefinition, declared_arguments, read_instance
from vpto_frontend.diagnostics import KernelError
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.simulator.debug_info import with_debug_info
from vpto_lowering.simulator.instances import fails_constraints, infer_instance, padded_tiles
from vpto_lowering.simulator.options import SETTINGS, Options
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.results import Run
from vpto_lowering.simulator.running import misaligned_arrays, run_module
from vpto_lowering.simulator.tensors import as_arrays

_NOT_BUILT = "(`print` and `assert` are not built, so a run through ptoas skips them)"


class Descriptor(Protocol):
    """The part of `tilelang_dsl.VKernelDescriptor` that `simulate` uses."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    definition: KernelDefinition
    instance: Instance

    def semantic_kernel(self) -> SemanticKernel: ...


class SimulationError(KernelError):
    """A run-time check failed. `run` holds the results up to that point."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.errors)
        self.run = run

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.run,), vars(self)


def run_kernel(
    kernel: SemanticKernel,
    arguments: Mapping[str, object],
    options: Options | None = None,
    shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> Run:
    """Run an analysed kernel that has no errors. Run-time errors are returned in the result, not raised.

    `shapes` gives omitted pointers a shape, and omitted tiles a smaller one than the instance does.
    """
    if kernel.without_debug_info:
        return with_debug_info(run_kernel(kernel.without_debug_info, arguments, options, shapes), kernel)
    stated = {**declared_arguments(kernel.definition, kernel.instance), **(shapes or {})}
    # A run through ptoas is a run of what is built, which has no `print` or `assert`.
    via_ptoas = options is not None and bool(options.via_ptoas or options.ptoas)
    simulated = kernel if via_ptoas else for_simulator(kernel)
    if simulated.errors:
        return Run({}, simulated.errors, finished=False)
    run = run_module(build_module(simulated), arguments, options, names=_names(kernel.definition), stated=stated)
    return replace(run, output=(_NOT_BUILT,)) if via_ptoas and kernel.info.debug_statements else run


def fit_and_run(
    definition: KernelDefinition,
    stated: Instance,
    arguments: Mapping[str, object],
    options: Options,
    analyse: Callable[[Instance], SemanticKernel],
    guess: Instance | None = None,
    shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> Run:
    """Complete the `stated` instance from the arguments, and run it.

    See `infer_instance` for `guess`, and `run_kernel` for `shapes`.
    """
    arguments = as_arrays(arguments)
    instance = infer_instance(definition, stated, arguments, guess)
    kernel = analyse(instance)
    # An array does not give its tile's row stride. Assume contiguous rows, and pad them if that misaligns an access.
    padded = {name: tile for name, tile in padded_tiles(definition, instance).items() if name not in stated.tiles}
    if padded:
        declared = declared_arguments(definition, kernel.instance)
        misaligned = misaligned_arrays(
            build_module(kernel.without_debug_info or kernel), _names(definition), arguments, declared, options
        )
        padded = {name: tile for name, tile in padded.items() if name in misaligned}
    widened = replace(instance, tiles={**instance.tiles, **padded})
    if not padded or fails_constraints(definition, widened):
        return run_kernel(kernel, arguments, options, shapes)
    unpadded = {name: instance.tiles[name].shape for name in padded}
    return run_kernel(analyse(widened), arguments, options, {**(shapes or {}), **unpadded})


def simulate(kernel: Descriptor, keywords: Mapping[str, Any]) -> Run:
    """Implement `kernel.simulate`. A keyword that is not a parameter may be an option, or `op`."""
    definition, stated, arguments = kernel.definition, kernel.instance, dict(keywords)
    extra = arguments.keys() - _names(definition)
    options = Options(**{name: arguments.pop(name) for name in SETTINGS if name in extra})
    if "op" in extra:
        stated = replace(stated, op=_op(definition, arguments.pop("op")))

    def analyse(instance: Instance) -> SemanticKernel:
        _require_complete(definition, instance)
        return replace(kernel, instance=instance).semantic_kernel()

    run = fit_and_run(definition, stated, arguments, options, analyse)
    for line in run.output:
        print(line)
    if run.errors:
        raise SimulationError(run)
    return run


def _names(definition: KernelDefinition) -> list[str]:
    return [parameter.name for parameter in definition.parameters]


def _op(definition: KernelDefinition, name: object) -> str | None:
    try:
        return read_instance(definition, {"op": name}).op
    except InstanceError as error:
        raise ArgumentError(str(error)) from None


def _require_complete(definition: KernelDefinition, instance: Instance) -> None:
    if instance.op is None:
        ops = ", ".join(definition.ops or ())
        raise ArgumentError(f"`{definition.name}` implements several ops; pass one as `op`: {ops}")
    for each in definition.parameters:
        if each.kind == "tile" and each.name not in instance.tiles:
            raise ArgumentError(f"the shape of `{each.name}` is unknown: pass an array for it, or call `specialize`")

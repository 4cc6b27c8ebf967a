"""Running a kernel of the language."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from tilelang_dsl._declarations.instances import read_instance, stated_arguments
from tilelang_dsl._library.errors import KernelError
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.simulator.instances import instance_for
from vpto_lowering.simulator.running import Options, Run, run_module

if TYPE_CHECKING:
    from tilelang_dsl._library.descriptors import VKernelDescriptor
    from tilelang_dsl._semantic.kernel import SemanticKernel


class SimulationError(KernelError):
    """A check failed while a kernel ran. `run` holds what it had computed."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.errors)
        self.run = run


def run_kernel(kernel: SemanticKernel, arguments: Mapping[str, object], options: Options | None = None) -> Run:
    """Run an analysed kernel that has no errors. A fault of the kernel is in the result."""
    names = [parameter.name for parameter in kernel.definition.parameters]
    stated = stated_arguments(kernel.definition, kernel.instance)
    return run_module(build_module(kernel), arguments, options, names=names, stated=stated)


def simulate(kernel: VKernelDescriptor, keywords: Mapping[str, Any]) -> Run:
    """What `kernel.simulate` does. A keyword that names no parameter may be an option, or `op`."""
    definition, instance, arguments = kernel.definition, kernel.instance, dict(keywords)
    spare = arguments.keys() - {parameter.name for parameter in definition.parameters}
    options = Options(**{each.name: arguments.pop(each.name) for each in fields(Options) if each.name in spare})
    if "op" in spare:
        instance = replace(instance, op=read_instance(definition, {"op": arguments.pop("op")}).op)
    bound = replace(kernel, instance=instance_for(definition, instance, arguments))
    run = run_kernel(bound.semantic_kernel(), arguments, options)
    if run.errors:
        raise SimulationError(run)
    return run

"""Runs what ptoas has emitted for a PTODSL kernel on the simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vpto_lowering.ptodsl.compiling import load_module
from vpto_lowering.ptodsl.model import CompiledKernel
from vpto_lowering.simulator import Options, Run, run_module


def run_compiled(
    compiled: CompiledKernel,
    arguments: Mapping[str, object] | Sequence[object] = (),
    options: Options | None = None,
    pointer_shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> Run:
    """Run a compiled kernel. Its errors are returned in the result, and bad arguments raise `ArgumentError`.

    If the kernel cannot be simulated, the result is unfinished, and has the errors that say why.
    """
    traced = compiled.traced
    if compiled.unsupported:
        return Run({}, [replace(compiled.unsupported, severity="error")], finished=False)
    if compiled.output is None:
        errors = [each for each in (*traced.diagnostics, *compiled.diagnostics) if each.severity == "error"]
        return Run({}, errors, finished=False)
    options = replace(options or Options(), via_ptoas=False, ptoas=None, from_ptoas=compiled.version)
    module = load_module(compiled)
    return run_module(
        module, arguments, options, entry=traced.symbol, names=traced.parameters, pointer_shapes=pointer_shapes
    )

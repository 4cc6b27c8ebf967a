"""Runs what ptoas has emitted for a PTODSL kernel on the simulator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from vpto_frontend.diagnostics import Diagnostic
from vpto_lowering.ptodsl.compiling.compiler import load_module
from vpto_lowering.ptodsl.compiling.tiles import parameter_limits, template_spans
from vpto_lowering.ptodsl.model import CompiledKernel, TracedKernel
from vpto_lowering.simulator import Options, Run, run_module
from vpto_lowering.simulator.reports import call_notes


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
        return Run({}, [compiled.unsupported._replace(severity="error")], finished=False)
    if compiled.output is None:
        errors = [each for each in (*traced.diagnostics, *compiled.diagnostics) if each.severity == "error"]
        return Run({}, errors, finished=False)
    run = run_module(
        load_module(compiled),
        arguments,
        _options_for(compiled, options or Options()),
        entry=traced.symbol,
        names=traced.parameters,
        pointer_shapes=pointer_shapes,
    )
    given = arguments if isinstance(arguments, Mapping) else dict(zip(traced.parameters, arguments, strict=False))
    return replace(run, diagnostics=[*_oversized_extents(traced, given), *run.diagnostics])


def _options_for(compiled: CompiledKernel, options: Options) -> Options:
    """Add what the simulator cannot read from ptoas's output."""
    return replace(
        options,
        via_ptoas=False,
        ptoas=None,
        from_ptoas=compiled.version,
        maximums={name: limit.maximum for name, limit in parameter_limits(compiled.traced).items()},
        template_spans=template_spans(compiled.traced),
    )


def _oversized_extents(traced: TracedKernel, arguments: Mapping[str, Any]) -> Iterator[Diagnostic]:
    """ptoas's output has addresses in place of tiles, so the simulator cannot see an op overrun its tile."""
    for name, (maximum, axis, origin) in parameter_limits(traced).items():
        if arguments.get(name) is not None and (value := int(arguments[name])) > maximum:
            span, *calls = origin or (traced.name_span,)
            message = f"`{name}` is {value}, so the valid shape exceeds the {maximum} {axis} of this tile"
            yield Diagnostic("out-of-bounds-access", message, span, "warning", call_notes(calls))

"""Compiles a traced kernel with the user's ptoas, and brings the results back to the Python source."""

import tempfile
from dataclasses import replace
from pathlib import Path

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo
from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.ptodsl.model import CompiledKernel, Listing, Origin, TracedKernel
from vpto_lowering.ptodsl.units import Unit, compile_flags, link, split_units
from vpto_lowering.targets.ptoas import Ptoas
from vpto_native import ir, pipeline

_PTOAS = Ptoas()


def compile_kernel(traced: TracedKernel, options: Options, *, checks: bool = True) -> CompiledKernel:
    """Compile a kernel that has IR. Thread-safe."""
    if traced.ir is None:
        return CompiledKernel(traced)
    options = replace(options, emit="vpto")
    outputs = []
    try:
        version = str(_PTOAS.installation(options).profile)
        for unit in split_units(traced.ir.text, traced.backend):
            try:
                with tempfile.TemporaryDirectory(prefix="vpto-") as scratch:
                    output = Path(scratch, "output.mlir")
                    _PTOAS.assemble(unit.text, output, options, flags=compile_flags(traced))
                    text = output.read_text().rstrip() + "\n"
            except Refused as refusal:
                return CompiledKernel(traced, tuple(locate_message(each, traced, unit) for each in refusal.messages))
            outputs.append(Listing(text, ((traced.name_span,),) * text.count("\n")))
    except TargetError as error:
        reason = Diagnostic("not-simulated", str(error), traced.name_span, "warning")
        return CompiledKernel(traced, (reason,), unsupported=reason)
    compiled = CompiledKernel(traced, (), link(outputs), version)
    try:
        load_module(compiled)
    except pipeline.ParseError as error:
        reason = Diagnostic("not-simulated", error.diagnostics[0].message, traced.name_span, "warning")
        return replace(compiled, diagnostics=(reason,), unsupported=reason)
    return compiled


def locate_message(message: Message, traced: TracedKernel, unit: Unit) -> Diagnostic:
    assert traced.ir
    origin: Origin = traced.ir.origins[unit.lines[message.line - 1]] if message.line else ()
    span, *calls = origin or (traced.name_span,)
    notes = tuple(RelatedInfo("in this call", call) for call in calls)
    return Diagnostic("target-message", f"ptoas: {message.text}", span, message.severity, notes)


def load_module(compiled: CompiledKernel) -> ir.Module:
    """Parse ptoas's output, and give each op its source location."""
    assert compiled.output
    module = pipeline.parse(compiled.output.text, "<ptoas>")
    origins = compiled.output.origins

    def visit(op: ir.Operation) -> ir.WalkResult:
        origin = origins[op.location.start_line - 1] or (compiled.traced.name_span,)
        first, *calls = (ir.Location.file(*span, context=module.context) for span in origin)
        op.location = ir.Location.callsite(first, calls, module.context) if calls else first
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return module

"""Compiles a traced kernel with the user's ptoas, and brings the results back to the Python source."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TypeVar

from vpto_frontend.diagnostics import Advice, Diagnostic, Span
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.checking import MLIR_LOCK, check_output, translate_checks
from vpto_lowering.ptodsl.compiling.messages import diagnostic_at, origin_of, translate_messages
from vpto_lowering.ptodsl.compiling.miscompiles import known_miscompiles
from vpto_lowering.ptodsl.compiling.output_origins import compile_marked, locate_output
from vpto_lowering.ptodsl.compiling.target import assemble, find_ptoas
from vpto_lowering.ptodsl.compiling.units import Unit, compile_flags, link, split_units, whole_module
from vpto_lowering.ptodsl.model import CancelledError, CompiledKernel, Listing, Origin, TracedKernel
from vpto_lowering.targets.ptoas import Installation
from vpto_native import ir, pipeline

_SIMT = re.compile(r"\bpto\.(?:\w+\.)?\w*simt")
_T = TypeVar("_T")


def compile_kernel(
    traced: TracedKernel, options: Options, *, checks: bool = True, origins: bool = True
) -> CompiledKernel:
    """Thread-safe. Raises only `CancelledError`.

    The origins of the output take a second run of ptoas. With `origins=False`, that is made only for a diagnostic,
    and all lines may have the kernel's name as their origin.
    """
    if traced.ir is None:
        return CompiledKernel(traced)
    options = replace(options, emit="vpto")
    try:
        found = find_ptoas(options)
    except TargetError as error:
        advice = Advice.of(error).about("kernels are traced, but not compiled or checked")
        reason = Diagnostic("ptodsl-no-ptoas", str(advice), traced.name_span, "warning", advice=advice)
        compiled = CompiledKernel(traced, (reason,), unsupported=reason)
    else:
        try:
            compiled = _Compilation(traced, found, options).run(checks=checks, origins=origins)
        except TargetError as error:
            failure = Diagnostic("target-message", str(error), traced.name_span, advice=Advice.of(error))
            compiled = CompiledKernel(traced, (failure,))
    if options.cancelled.is_set():
        raise CancelledError
    return compiled


def load_module(compiled: CompiledKernel) -> ir.Module:
    """Parse ptoas's output, and give each op its source location."""
    assert compiled.output
    with MLIR_LOCK:
        module = pipeline.parse(compiled.output.text, "<ptoas>")
    origins = compiled.output.origins
    location = cache(partial(location_of, context=module.context))

    def visit(op: ir.Operation) -> ir.WalkResult:
        op.location = location(origins[op.location.start_line - 1] or (compiled.traced.name_span,))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return module


def location_of(spans: Sequence[Span], context: ir.Context | None = None) -> ir.Location:
    """`spans` are an op's own and then its call sites. The default context is the current one."""
    first, *calls = (ir.Location.file(*span, context=context) for span in spans)
    return ir.Location.callsite(first, calls, context) if calls else first


class _Compilation:
    def __init__(self, traced: TracedKernel, found: Installation, options: Options) -> None:
        self.traced, self.found, self.options = traced, found, options
        self.units = split_units(whole_module(traced).text, traced.backend)
        self.outputs: list[str] = []

    def run(self, *, checks: bool, origins: bool) -> CompiledKernel:
        traced, flags = self.traced, compile_flags(self.traced)
        results = self._map(lambda unit: assemble(unit.text, flags, unit.backend, self.found, self.options))
        pairs = zip(self.units, results, strict=True)
        diagnostics = [each for unit, result in pairs for each in translate_messages(result.messages, traced, unit)]
        self.outputs = [each.text for each in results if each.text is not None]
        if len(self.outputs) < len(self.units):
            return CompiledKernel(traced, tuple(diagnostics))
        diagnostics += known_miscompiles(traced, str(self.found.profile))
        unsupported, output = self._find_unsupported(), None
        if all(unit.backend == "vpto" for unit in self.units):
            unlocated = [Listing(text, ((traced.name_span,),) * text.count("\n")) for text in self.outputs]
            output = self._located if origins else link(unlocated)
        if output and not unsupported:
            checked = check_output(output.text, traced.symbol, checks=checks)
            diagnostics += translate_checks(checked, traced, self._locate)
            if checked.unreadable:
                unsupported = self._not_simulated(checked.unreadable.message, self._locate(checked.unreadable.line))
        unique = dict.fromkeys(filter(None, (*diagnostics, unsupported)))
        return CompiledKernel(traced, tuple(unique), output, str(self.found.profile), unsupported)

    def _map(self, function: Callable[[Unit], _T]) -> list[_T]:
        if len(self.units) == 1:
            return [function(self.units[0])]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(function, self.units))

    @cached_property
    def _located(self) -> Listing:
        marked = self._map(lambda unit: compile_marked(self.traced, unit, self.found, self.options))
        return link([locate_output(self.traced, *each) for each in zip(self.units, self.outputs, marked, strict=True)])

    def _locate(self, line: int) -> Origin:
        return self._located.origins[line - 1] if line else ()

    def _find_unsupported(self) -> Diagnostic | None:
        traced, whole = self.traced, whole_module(self.traced)
        if traced.target != "a5":
            return self._not_simulated(f"the simulator models the A5, and the target is {traced.target.upper()}", ())
        if other := next((unit for unit in self.units if unit.backend != "vpto"), None):
            name = "EmitC" if other.backend == "emitc" else f"`{other.backend}`"
            function = other.text.count("\n", 0, other.text.find("func.func"))
            origin = origin_of(function, traced, other) if traced.backend == "vpto" else ()
            return self._not_simulated(f"the {name} backend emits no VPTO", origin)
        if simt := _SIMT.search(whole.text):
            origin = origin_of(whole.text.count("\n", 0, simt.start()), traced, whole)
            return self._not_simulated("SIMT code is not simulated", origin)
        if any(map(_SIMT.search, self.outputs)) and (simt := _SIMT.search(text := self._located.text)):
            origin = self._locate(text.count("\n", 0, simt.start()) + 1)
            return self._not_simulated("ptoas compiles this to SIMT code, which is not simulated", origin)
        return None

    def _not_simulated(self, reason: str, origin: Origin) -> Diagnostic:
        message = f"{reason}, so this kernel cannot be run, and its flags, hazards and accesses are not checked"
        return diagnostic_at(origin, self.traced, "not-simulated", message, "warning")

"""Simulates a kernel that ptodsl has compiled in this process, as in a test."""

import contextlib
import linecache
import os
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from vpto_frontend import targets
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel
from vpto_lowering.ptodsl.compiling.target import find_ptoas
from vpto_lowering.ptodsl.model import Listing, ToolchainError, TracedKernel
from vpto_lowering.ptodsl.scripts.tracer.hooks import Recorder
from vpto_lowering.ptodsl.scripts.tracer.kernels import describe_module
from vpto_lowering.ptodsl.scripts.tracer.sources import Sources
from vpto_lowering.ptodsl.simulation import run_compiled
from vpto_lowering.ptodsl.tracing.early_exits import check_early_exits
from vpto_lowering.ptodsl.tracing.origins import build_listing
from vpto_lowering.ptodsl.tracing.source_map import Function, SourceMap
from vpto_lowering.simulator import SETTINGS, ArgumentError, Options, Run, SimulationError
from vpto_lowering.targets.process import which

_TRACED: WeakKeyDictionary[object, TracedKernel] = WeakKeyDictionary()
# The hooks are global, so only one thread may have them installed.
_LOCK = threading.Lock()


def simulate_compiled(kernel: Any, positional: Sequence[object], keywords: Mapping[str, Any]) -> Run:
    traced, arguments = _read_kernel(kernel), dict(keywords)
    options = Options(**{name: arguments.pop(name) for name in SETTINGS if name in keywords.keys() - traced.parameters})
    if len(positional) > len(traced.parameters):
        raise ArgumentError(f"expected at most {len(traced.parameters)} arguments, found {len(positional)}")
    for name, value in zip(traced.parameters, positional, strict=False):
        if name in arguments:
            raise ArgumentError(f"`{name}` is given twice: by position and by name")
        arguments[name] = value
    if constant := next((name for name in arguments if name in traced.constants), None):
        raise ArgumentError(f"`{constant}` is a `const_expr` parameter; pass it to `compile`")

    target = targets.Options("vpto", os.fspath(options.ptoas) if options.ptoas else _ptoas_beside_python())
    find_ptoas(target)  # It raises, where `compile_kernel` would give a diagnostic.
    compiled = compile_kernel(traced, target, checks=False)
    found = *traced.diagnostics, *compiled.diagnostics
    notices = [each for each in found if each.severity == "warning" and each != compiled.unsupported]
    # A test that fails on its numbers would not show `Run.diagnostics`.
    for each in notices:
        warnings.warn_explicit(f"{each.message} [{each.code}]", RuntimeWarning, each.span.anchor, each.span.line)
    run = run_compiled(compiled, arguments, options)
    run = replace(run, diagnostics=[*notices, *run.diagnostics])
    if run.errors:
        raise SimulationError(run)
    return run


def _ptoas_beside_python() -> str | None:
    """Find the wheel's ptoas in a virtual environment that is not activated."""
    if os.environ.get("PTOAS") or which("ptoas"):
        return None
    return which(str(Path(sys.executable).with_name("ptoas")))


def _read_kernel(kernel: Any) -> TracedKernel:
    if not hasattr(kernel, "mlir_text") or not type(kernel).__module__.startswith("ptodsl"):
        raise ArgumentError(f"expected the result of a PTODSL kernel's `compile()`, found a `{type(kernel).__name__}`")
    compiled = kernel.compile() if hasattr(kernel, "compile") else kernel
    with _LOCK:
        if compiled not in _TRACED:
            _TRACED[compiled] = _describe(compiled)
        return _TRACED[compiled]


def _describe(compiled: Any) -> TracedKernel:
    try:
        # ptodsl has no public names for the decorator's options, which decide ptoas's flags.
        spec, signature = compiled._module_spec, compiled._kernel_signature
        options = {"target": spec.target_arch, "backend": spec.backend, "mode": spec.mode}
        options["insert_sync"] = spec.mode != "explicit" if spec.insert_sync is None else spec.insert_sync
        parameters = tuple(each.name for each in signature.positional_parameters)
        symbol, constants = compiled.ir_function_name, compiled.constexpr_bindings
    except AttributeError as error:
        raise ToolchainError(f"cannot read a kernel of this version of ptodsl ({error}); update vpto-lsp") from None
    path, line = getattr(spec, "source_file", None) or "<ptodsl>", getattr(spec, "source_line", None) or 1
    path = os.path.abspath(path)  # noqa: PTH100
    sources = SourceMap(path, "".join(linecache.getlines(path)))
    function = next(reversed(sources.main.statements_on(line)), None)
    span = sources.main.name_span(function) if isinstance(function, Function) else sources.main.line_span(line)
    listing = _locate(compiled, symbol, sources)
    diagnostics = check_early_exits(listing, sources)
    declared = TracedKernel(symbol, span, span, parameters, constants=constants, symbol=symbol, **options)
    return replace(declared, ir=listing, diagnostics=diagnostics, python=sys.executable)


def _locate(compiled: Any, symbol: str, source_map: SourceMap) -> Listing:
    """The compiled module has no locations, so trace a copy with the hooks installed, bypassing ptodsl's caches."""
    text = compiled.mlir_text()
    sources = Sources(source_map.main.path, source_map.main.text, lambda **_: None)
    sources.exclude_package("ptodsl")
    sources.exclude_package(__name__)
    recorder, module = Recorder(None, sources), None
    try:
        # The kernel may read globals that have changed. Then it fails or differs, and runs without source lines.
        with contextlib.suppress(Exception):
            module, _ = compiled._module_factory()
    finally:
        recorder.restore_builders()
    if module is None or str(module) != text:
        return Listing(text, ((),) * len(text.splitlines()))
    return build_listing(describe_module(module, text, sources, recorder), symbol, source_map)

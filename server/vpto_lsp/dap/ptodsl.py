"""Launches a PTODSL kernel. This runs the user's file, in their own interpreter."""

from dataclasses import replace
from threading import Event

from vpto_frontend.definitions import InstanceError
from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel
from vpto_lowering.ptodsl.compiling.runner import start_ptoas
from vpto_lowering.ptodsl.debugging.debug_info import map_output, with_debug_info
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.model import CancelledError, CompiledKernel, ToolchainError, TracedKernel
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lowering.simulator.modules import core_kind
from vpto_lsp.dap.configuration import LaunchConfig
from vpto_lsp.dap.connection import RequestError
from vpto_lsp.dap.launching import Launched, Subprocesses, launch_error, run_settings
from vpto_lsp.dap.line_table import DebugInfo
from vpto_lsp.workspace.ptodsl.files import PtodslFile, trace_file
from vpto_lsp.workspace.ptodsl.runs import run_kernel, with_comment
from vpto_lsp.workspace.runs import RunError
from vpto_lsp.workspace.selection import NoKernelError
from vpto_lsp.workspace.settings import Settings


def launch_ptodsl(config: LaunchConfig, text: str, settings: Settings, subprocesses: Subprocesses) -> Launched:
    """Raises `RequestError` or `RunError`."""
    if not config.execute:
        reason = f"{config.short_path(config.program)} is PTODSL, so debugging it runs the file"
        raise RequestError(Advice(reason, remedy="set {setting} to true", setting="vpto.ptodsl.execute"))
    try:
        ptoas = config.ptoas or settings.ptoas
        # The tracer stays open, since ptoas runs in its fork server.
        with subprocesses.running() as cancelled, Tracer(config.python or find_python(ptoas)) as tracer:
            options = Options("vpto", ptoas, cancelled=cancelled)
            start_ptoas(ptoas)
            file, kernel = _trace(config, text, settings, tracer, cancelled)
            run_config = with_comment(file, kernel, config.run)
            is_valid = not file.blocking_errors(kernel)
            compiled = compile_kernel(kernel, options, checks=False) if is_valid else CompiledKernel(kernel)
            can_debug = compiled.output and not (config.no_debug or compiled.unsupported)
            mapped = map_output(kernel, options) if can_debug else None
        result = run_kernel(file, compiled, run_config, run_settings(config))
        replay, debug_info, texts = result.run.replay, None, file.traced.texts
        if replay and mapped:
            replay, statements = with_debug_info(replay, compiled, mapped, texts)
            if not statements:
                raise RequestError(f"`{kernel.name}` has no Python statement to stop at; it can only be run")
            result = replace(result, run=replace(result.run, replay=replay))
            debug_info = DebugInfo(kernel.name, statements[0].source, statements, is_partial=True)
    except (ToolchainError, TargetError) as error:
        raise RequestError(Advice.of(error)) from None
    except CancelledError:
        raise RequestError("the launch was cancelled") from None
    if not kernel.constants:
        result = replace(result, instance="")
    unit = core_kind(replay.executable.functions[0]) if replay else ""
    return Launched(kernel.name, unit, result, run_config, debug_info, file, texts, file.traced.output)


def _trace(
    config: LaunchConfig, text: str, settings: Settings, tracer: Tracer, cancelled: Event
) -> tuple[PtodslFile, TracedKernel]:
    shown = config.short_path(config.program)
    picked = {config.kernel: config.default_instance} if config.kernel else None
    try:
        file = trace_file(
            tracer, config.program, text, settings, instance=config.run.instance, picked=picked,
            only=config.kernel, for_run=True, debug=not config.no_debug, cancelled=cancelled,
        )  # fmt: skip
        kernels = file.select(config.kernel, config.line)
    except InstanceError as error:
        raise RequestError(f"`instance`: {error}") from None
    except NoKernelError as error:
        raise launch_error(config, f"{shown} {error}", error.diagnostics) from None
    if len(kernels) > 1 and config.line is not None:
        kernels = [each for each in kernels if _uses_line(each, file.path, config.line + 1)][:1] or kernels
    if len(kernels) > 1:
        names = ", ".join(each.name for each in kernels)
        raise RequestError(f"{shown} has several kernels; choose one with `kernel`: {names}")
    # The defaults must not take the place of an instance that the user has stated.
    if config.run.instance is None and (errors := list(file.pin_diagnostics(kernels[0]))):
        raise RunError(f"the instance of `{kernels[0].name}` is invalid", errors)
    return file, kernels[0]


def _uses_line(kernel: TracedKernel, path: str, line: int) -> bool:
    spans = (span for origin in (kernel.ir.origins if kernel.ir else ()) for span in origin)
    return any(span.anchor == path and span.line <= line <= span.end_line for span in spans)

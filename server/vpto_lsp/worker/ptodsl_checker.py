"""Traces and compiles one PTODSL file after another, and turns the results into what the editor shows."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from threading import Event, Thread
from typing import NamedTuple

from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.model import CancelledError, CompiledKernel, Listing, Origin, ToolchainError, TracedKernel
from vpto_lowering.ptodsl.target import start_ptoas
from vpto_lowering.ptodsl.tracing import Tracer, find_python
from vpto_lowering.ptodsl.warm_start import stop_servers
from vpto_lsp.ide.model import Json, Location, Stage
from vpto_lsp.ide.ptodsl_model import FileResult, InstanceResult, KernelResult, MappedIr, Pickled, same_constants
from vpto_lsp.worker.ptodsl_messages import Compiled, Finished, FromTracer, Toolchain, Trace, Traced
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.ptodsl.files import PtodslFile, compile_kernels, read_run_comment, trace_file
from vpto_lsp.workspace.ptodsl.instances import format_constants, read_constants
from vpto_lsp.workspace.run_config import RunConfig, RunConfigError
from vpto_lsp.workspace.settings import SettingsCache
from vpto_lsp.workspace.values import start_of


class _Instance(NamedTuple):
    file: PtodslFile
    kernel: TracedKernel
    is_checked: bool


class PtodslChecker:
    def __init__(self) -> None:
        self._tracer: tuple[Toolchain, Tracer] | None = None
        # MLIR loads while the user's interpreter starts.
        Thread(target=import_module, args=["vpto_lowering.ptodsl.compiling"]).start()

    def close(self) -> None:
        if self._tracer:
            self._tracer[1].close()
        self._tracer = None
        stop_servers()

    def check(self, request: Trace, cancelled: Event) -> Iterator[FromTracer]:
        """Yield the result of tracing, and then that of ptoas for each instance."""
        try:
            file, kernels, instances = self._trace(request, cancelled)
            results = [_instance_result(each) for each in instances]
            settings, traced = repr((file.settings, request.toolchain)), file.traced
            yield Traced(
                request.id, FileResult(traced.texts, kernels, results, file.diagnostics(), settings, traced.output)
            )
            options = Options("vpto", request.toolchain.ptoas, request.toolchain.time_limit, cancelled)
            pending = [index for index, each in enumerate(instances) if each.kernel.ir]
            # Mapping the output to the source takes a second run of ptoas, which the diagnostics do not wait for.
            for origins in (False, True):
                outputs = compile_kernels([instances[index].kernel for index in pending], options, origins=origins)
                for index, compiled in zip(pending, outputs, strict=True):
                    if cancelled.is_set():
                        raise CancelledError
                    yield Compiled(request.id, index, _instance_result(instances[index], compiled, is_mapped=origins))
            yield Finished(request.id)
        except ToolchainError as error:
            self.close()  # The next trace looks for the interpreter again.
            yield Finished(request.id, str(error))
        except CancelledError:
            pass

    def _trace(self, request: Trace, cancelled: Event) -> tuple[PtodslFile, list[KernelResult], list[_Instance]]:
        if self._tracer is None or self._tracer[0] != request.toolchain:
            self.close()
            self._tracer = request.toolchain, Tracer(request.toolchain.python or find_python(request.toolchain.ptoas))
        start_ptoas(request.toolchain.ptoas)
        settings_cache = SettingsCache()
        settings_cache.configure(request.options)
        arguments = self._tracer[1], request.path, request.text, settings_cache.settings(request.path)
        file = trace_file(*arguments, cancelled=cancelled)
        instances = [_Instance(file, each, True) for each in file.traced.kernels]
        kernels = {each.name: _kernel_result(file, each) for each in file.traced.kernels}
        for_runs = [(name, each.run_constants) for name, each in kernels.items() if each.run_constants is not None]
        for name, constants in (*request.instances, *for_runs):
            known = (each.kernel.stated for each in instances if each.kernel.name == name)
            if name in kernels and not any(same_constants(each, constants) for each in known):
                other = trace_file(*arguments, instance={"constants": constants}, only=name, cancelled=cancelled)
                instances += [_Instance(other, each, False) for each in other.traced.kernels if each.name == name]
        return file, list(kernels.values()), instances


def _kernel_result(file: PtodslFile, kernel: TracedKernel) -> KernelResult:
    from vpto_lsp.workspace.builds import file_stem  # It loads MLIR, which must not delay the first trace.

    config = RunConfig()
    with suppress(RunConfigError):
        config = read_run_comment(found, file.path) if (found := file.run_comments(kernel)) else config
    constants: Json | None = None if config.instance is None else dict(read_constants(config.instance))
    extent = file.locate(kernel.span) or start_of(file.path)
    above = comments.directives_above(extent.range.start.line, lambda line: file.line(extent.path, line), "instance")
    pins = tuple(each.text for each in above)
    name, files = file.locate(kernel.name_span) or extent, [str(path) for path in config.files.values()]
    return KernelResult(kernel.name, file_stem(kernel.name), extent, name, pins, constants, files)


def _instance_result(
    instance: _Instance, compiled: CompiledKernel | None = None, *, is_mapped: bool = False
) -> InstanceResult:
    file, kernel, is_checked = instance
    listings: dict[Stage, Listing | None] = {
        "authoring": kernel.ir,
        "lowered": compiled.output if compiled and is_mapped else None,
    }
    found = [*(() if is_checked else kernel.diagnostics), *(compiled.diagnostics if compiled else ())]
    # The kernel's own errors explain missing IR best.
    own = PtodslFile(replace(file.traced, diagnostics=(), kernels=(kernel,)), file.settings)
    errors = own.blocking_errors(kernel, compiled) or file.blocking_errors(kernel, compiled)
    if compiled and compiled.unsupported:
        errors.append(file.resolve_unfiltered(compiled.unsupported))
    for_job = PtodslFile(replace(file.traced, kernels=(kernel,)), file.settings)
    return InstanceResult(
        kernel.name,
        format_constants(kernel.constants),
        dict(kernel.stated),
        is_checked,
        list(kernel.constants) if kernel.ir else None,
        {stage: _mapped(file, listing) for stage, listing in listings.items() if listing},
        list(filter(None, map(file.resolve, found))),
        errors,
        Pickled(pickle.dumps((for_job, compiled))) if is_mapped else None,
    )


def _mapped(file: PtodslFile, listing: Listing) -> MappedIr:
    @cache  # Lines with the same origin then share one object, which is serialised once.
    def locate(origin: Origin) -> tuple[Location, ...]:
        return tuple(filter(None, map(file.locate, origin)))

    return MappedIr(listing.text, list(map(locate, listing.origins)))

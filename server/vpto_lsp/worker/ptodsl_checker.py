"""Traces and compiles one PTODSL file after another, and turns the results into what the editor shows."""

import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from threading import Event, Thread
from typing import NamedTuple

from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.compiling.target import start_ptoas
from vpto_lowering.ptodsl.compiling.warm_start import stop_servers
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.model import CancelledError, CompiledKernel, Listing, Origin, ToolchainError, TracedKernel
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lsp.ide.model import Json, Location, Range, Stage
from vpto_lsp.ide.ptodsl_model import FileResult, InstanceResult, KernelResult, MappedIr, Pickled, same_constants
from vpto_lsp.worker.ptodsl_messages import Compiled, Finished, FromTracer, Trace, Traced
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.ptodsl.files import PtodslFile, compile_kernels, read_run_comment, trace_file
from vpto_lsp.workspace.ptodsl.instances import format_constants, read_constants
from vpto_lsp.workspace.run_config import RunConfig, RunConfigError
from vpto_lsp.workspace.settings import Settings, SettingsCache
from vpto_lsp.workspace.values import start_of


class _Instance(NamedTuple):
    file: PtodslFile
    kernel: TracedKernel
    is_checked: bool


class PtodslChecker:
    def __init__(self) -> None:
        self._tracer: Tracer | None = None
        # MLIR loads while the user's interpreter starts.
        Thread(target=import_module, args=["vpto_lowering.ptodsl.compiling.compiler"]).start()

    def close(self) -> None:
        if self._tracer:
            self._tracer.close()
        self._tracer = None
        stop_servers()

    def check(self, request: Trace, cancelled: Event) -> Iterator[FromTracer]:
        """Yield the result of tracing, and then that of ptoas for each instance."""
        settings_cache = SettingsCache()
        settings_cache.configure(request.options)
        settings = settings_cache.settings(request.path)
        # Unlike for TileLang, pyproject.toml may name the program: the workspace's code is about to run anyway.
        options = Options("vpto", request.toolchain.ptoas or settings.ptoas, request.toolchain.time_limit, cancelled)
        try:
            file, kernels, instances = self._trace(request, settings, options)
            results = [_instance_result(each) for each in instances]
            texts, output, key = file.traced.texts, file.traced.output, repr((settings, request.toolchain))
            yield Traced(request.id, FileResult(texts, kernels, results, file.diagnostics(), key, output))
            for position, result in _compile(instances, options):
                yield Compiled(request.id, position, result)
            yield Finished(request.id)
        except ToolchainError as error:
            yield Finished(request.id, str(error))
        except CancelledError:
            pass

    def _trace(
        self, request: Trace, settings: Settings, options: Options
    ) -> tuple[PtodslFile, list[KernelResult], list[_Instance]]:
        python = request.toolchain.python or find_python(options.ptoas)
        if self._tracer is None or self._tracer.python != python:
            self.close()
            self._tracer = Tracer(python)
        start_ptoas(options.ptoas)
        trace = partial(trace_file, self._tracer, request.path, request.text, settings, cancelled=options.cancelled)
        file = trace()
        instances = [_Instance(file, each, True) for each in file.traced.kernels]
        kernels = {each.name: _kernel_result(file, each) for each in file.traced.kernels}
        for_runs = [(name, each.run_constants) for name, each in kernels.items() if each.run_constants is not None]
        for name, constants in (*request.instances, *for_runs):
            known = (each.kernel.stated for each in instances if each.kernel.name == name)
            if name in kernels and not any(same_constants(each, constants) for each in known):
                other = trace(instance={"constants": constants}, only=name)
                instances += [_Instance(other, each, False) for each in other.traced.kernels if each.name == name]
        return file, list(kernels.values()), instances


def _compile(instances: list[_Instance], options: Options) -> Iterator[tuple[int, InstanceResult]]:
    """Yield each instance with its diagnostics, and then again with its output, whose origins take another run."""
    traced = {position: each.kernel for position, each in enumerate(instances) if each.kernel.ir}
    accepted: dict[int, CompiledKernel] = {}
    for position, compiled in zip(traced, compile_kernels(traced.values(), options, origins=False), strict=True):
        result = _instance_result(instances[position], replace(compiled, output=None))
        if compiled.output:
            accepted[position], result = compiled, result._replace(program=None, errors=())
        yield position, result
    located = compile_kernels([each.traced for each in accepted.values()], options, checks=False)
    for (position, compiled), again in zip(accepted.items(), located, strict=True):
        # The second run may fail where the first did not, such as at the time limit.
        yield position, _instance_result(instances[position], replace(compiled, output=again.output or compiled.output))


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
    # A factory makes several kernels of one definition, which can stand only for the first.
    if next(each for each in file.traced.kernels if each.span == kernel.span).name != kernel.name:
        extent, name = _assignment(file, kernel.name) or (extent, name)
    return KernelResult(kernel.name, file_stem(kernel.name), extent, name, pins, constants, files)


def _assignment(file: PtodslFile, variable: str) -> tuple[Location, Location] | None:
    """Return the first line of the last top-level assignment to a variable, and the variable in it."""
    pattern = re.compile(rf"{re.escape(variable)}\s*(?::[^=]+)?=(?!=)")
    lines = [number for number, text in enumerate(file.text(file.path).split("\n")) if pattern.match(text)]
    if not lines:
        return None
    name = Range.of(lines[-1], 0, lines[-1], len(variable.encode()))
    return file.locate_line(file.path, lines[-1]), Location(file.path, name)


def _instance_result(instance: _Instance, compiled: CompiledKernel | None = None) -> InstanceResult:
    file, kernel, is_checked = instance
    listings: dict[Stage, Listing | None] = {"authoring": kernel.ir, "lowered": compiled.output if compiled else None}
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
        Pickled(pickle.dumps((for_job, compiled))) if compiled else None,
    )


def _mapped(file: PtodslFile, listing: Listing) -> MappedIr:
    @cache  # Lines with the same origin then share one object, which is serialised once.
    def locate(origin: Origin) -> tuple[Location, ...]:
        return tuple(filter(None, map(file.locate, origin)))

    return MappedIr(listing.text, list(map(locate, listing.origins)))

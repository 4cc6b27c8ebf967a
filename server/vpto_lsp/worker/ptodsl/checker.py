"""Traces and compiles one PTODSL file after another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from threading import Event, Thread

from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.compiling.runner import start_ptoas
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.jobs import stop_servers
from vpto_lowering.ptodsl.model import CancelledError, CompiledKernel, ToolchainError
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lsp.ide.ptodsl.model import FileResult, InstanceResult, KernelResult, same_constants
from vpto_lsp.worker.ptodsl.messages import Compiled, Finished, FromTracer, Trace, Traced
from vpto_lsp.worker.ptodsl.results import TracedInstance, instance_result, kernel_result
from vpto_lsp.workspace.ptodsl.files import PtodslFile, compile_kernels, trace_file
from vpto_lsp.workspace.settings import Settings, SettingsCache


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
            results = [instance_result(each) for each in instances]
            texts, output, key = file.traced.texts, file.traced.output, repr((settings, request.toolchain))
            yield Traced(request.id, FileResult(texts, kernels, results, file.diagnostics(), key, output))
            for position, result in _compile(instances, options):
                yield Compiled(request.id, position, result)
            yield Finished(request.id)
        except ToolchainError as error:
            yield Finished(request.id, Advice.of(error).for_editor())
        except CancelledError:
            pass

    def _trace(
        self, request: Trace, settings: Settings, options: Options
    ) -> tuple[PtodslFile, list[KernelResult], list[TracedInstance]]:
        python = request.toolchain.python or find_python(options.ptoas)
        if self._tracer is None or self._tracer.python != python:
            self.close()
            self._tracer = Tracer(python)
        start_ptoas(options.ptoas)
        trace = partial(trace_file, self._tracer, request.path, request.text, settings, cancelled=options.cancelled)
        file = trace()
        instances = [TracedInstance(file, each, True) for each in file.traced.kernels]
        kernels = {each.name: kernel_result(file, each) for each in file.traced.kernels}
        for_runs = [(name, each.run_constants) for name, each in kernels.items() if each.run_constants is not None]
        for name, constants in (*request.instances, *for_runs):
            known = (each.kernel.stated for each in instances if each.kernel.name == name)
            if name in kernels and not any(same_constants(each, constants) for each in known):
                other = trace(instance={"constants": constants}, only=name)
                instances += [TracedInstance(other, each, False) for each in other.traced.kernels if each.name == name]
        return file, list(kernels.values()), instances


def _compile(instances: list[TracedInstance], options: Options) -> Iterator[tuple[int, InstanceResult]]:
    """Yield each instance with its diagnostics, and then again with its output, whose origins take another run."""
    traced = {position: each.kernel for position, each in enumerate(instances) if each.kernel.ir}
    accepted: dict[int, CompiledKernel] = {}
    for position, compiled in zip(traced, compile_kernels(traced.values(), options, origins=False), strict=True):
        result = instance_result(instances[position], replace(compiled, output=None))
        if compiled.output:
            accepted[position], result = compiled, result._replace(program=None, errors=())
        yield position, result
    located = compile_kernels([each.traced for each in accepted.values()], options, checks=False)
    for (position, compiled), again in zip(accepted.items(), located, strict=True):
        # The second run may fail where the first did not, such as at the time limit.
        yield position, instance_result(instances[position], replace(compiled, output=again.output or compiled.output))

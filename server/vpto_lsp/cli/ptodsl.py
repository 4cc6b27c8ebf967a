"""Traces and compiles PTODSL files for the commands."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from vpto_frontend.definitions import InstanceError
from vpto_frontend.syntax import Files
from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.compiling.runner import start_ptoas
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.model import CompiledKernel, ToolchainError, TracedKernel
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lsp.cli import CommandError, InputError, text
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.kernel_options import print_diagnostics
from vpto_lsp.cli.signals import interrupt_on_termination
from vpto_lsp.workspace.ptodsl.files import PtodslFile, trace_file
from vpto_lsp.workspace.selection import NoKernelError
from vpto_lsp.workspace.settings import SettingsCache


class Toolchain:
    """The user's interpreter and ptoas, as the flags and each file's settings name them."""

    def __init__(self, options: argparse.Namespace, cleanup: ExitStack) -> None:
        self._options, self._cleanup = options, cleanup
        self._settings = SettingsCache()
        self._tracers: dict[str, Tracer] = {}

    def ptoas_options(self, path: str, emit: str = "vpto") -> Options:
        ptoas = self._options.ptoas or self._settings.settings(path).ptoas
        return Options(emit, ptoas, getattr(self._options, "time_limit", Options.time_limit))

    def trace(self, path: str, **arguments: Any) -> PtodslFile:
        """Trace a file as `trace_file` does, and show what it printed."""
        settings = require_valid(self._settings.settings(path))
        if getattr(self._options, "stage", "lowered") == "lowered":
            start_ptoas(self.ptoas_options(path).ptoas)
        try:
            python = self._options.python or find_python(self.ptoas_options(path).ptoas)
            if python not in self._tracers:
                self._tracers[python] = self._cleanup.enter_context(Tracer(python))
            file = trace_file(self._tracers[python], path, Files().read(path) or "", settings, **arguments)
        except InstanceError as error:
            raise CommandError(f"--instance: {error}") from None
        except ToolchainError as error:
            raise CommandError(str(error)) from None
        for line in file.traced.output.splitlines():
            text.log(line)
        return file

    def select(
        self, name: str, *, single: bool = False, for_run: bool = False
    ) -> tuple[PtodslFile, list[TracedKernel]]:
        """Trace the kernels of the file `name` that `--kernel` and `--instance` select."""
        options = self._options
        file = self.trace(existing_path(name), instance=options.instance, only=options.kernel, for_run=for_run)
        try:
            kernels = file.select(options.kernel)
        except NoKernelError as error:
            print_diagnostics(error.diagnostics, file)
            raise (InputError() if error.diagnostics else CommandError(f"{name} {error}")) from None
        if len(kernels) > 1 and (single or options.instance is not None):
            names = ", ".join(each.name for each in kernels)
            raise CommandError(f"{name} has several kernels; choose one with --kernel: {names}")
        # The defaults must not take the place of an instance that the user has stated.
        if options.instance is None and (errors := [it for each in kernels for it in file.pin_diagnostics(each)]):
            print_diagnostics(errors, file)
            raise InputError
        return file, kernels

    def compile(self, file: PtodslFile, kernel: TracedKernel, *, checks: bool) -> CompiledKernel:
        from vpto_lowering.ptodsl.compiling.compiler import compile_kernel

        if file.blocking_errors(kernel):
            return CompiledKernel(kernel)
        return compile_kernel(kernel, self.ptoas_options(file.path), checks=checks)


@contextmanager
def open_toolchain(options: argparse.Namespace) -> Iterator[Toolchain]:
    with interrupt_on_termination(), ExitStack() as cleanup:
        yield Toolchain(options, cleanup)

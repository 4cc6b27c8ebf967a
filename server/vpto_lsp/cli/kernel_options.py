"""Resolves FILE, --kernel and --instance to a kernel instance that has IR."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vpto_frontend.definitions import InstanceError
from vpto_frontend.search import format_instance
from vpto_lsp.cli import CommandError, InputError, text
from vpto_lsp.cli.execute import add_execute_options
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.snippets import with_source

if TYPE_CHECKING:
    from vpto_lsp.workspace.compilation import Compilation
    from vpto_lsp.workspace.kernels import Kernel
    from vpto_lsp.workspace.state import Workspace
    from vpto_lsp.workspace.values import FileDiagnostic, Sources


class KernelInstance(NamedTuple):
    workspace: Workspace
    kernel: Kernel
    compilation: Compilation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_selectors(parser)


def add_selectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", metavar="NAME", help="the function's name, or the decorator's `name`")
    parts = "{op, dtypes, tiles, context_attrs}; any part that is left out is guessed. For PTODSL, {constants}"
    parser.add_argument("--instance", metavar="JSON", help=parts)
    add_execute_options(parser)


def select_one_kernel(options: argparse.Namespace) -> tuple[Workspace, Kernel]:
    from vpto_lsp.workspace.selection import names_of

    workspace, kernels = select_kernels(options.file, options)
    if len(kernels) > 1:
        raise CommandError(f"{options.file} has several kernels; choose one with --kernel: {names_of(kernels)}")
    return workspace, kernels[0]


def select_kernels(file: str, options: argparse.Namespace) -> tuple[Workspace, list[Kernel]]:
    path = existing_path(file)
    if not Path(path).is_file():
        raise CommandError(f"cannot read {file!r}: it is not a regular file")
    from vpto_lsp.workspace.selection import NoKernelError, kernels_accepting, kernels_named
    from vpto_lsp.workspace.state import Workspace

    workspace = Workspace()
    require_valid(workspace.settings(path))
    try:
        kernels = kernels_named(workspace, path, options.kernel)
    except NoKernelError as error:
        print_diagnostics(error.diagnostics, workspace)
        raise (InputError() if error.diagnostics else CommandError(f"{file} {error}")) from None
    print_diagnostics(workspace.undeclared_kernels(path) if options.kernel is None else (), workspace)
    if options.instance is not None:
        try:
            return workspace, kernels_accepting(kernels, options.instance)
        except InstanceError as error:
            raise CommandError(f"--instance: {error}") from None
    for kernel in kernels:
        if kernel.declaration.unknown_inputs and workspace.has_ir(kernel):
            print_diagnostics(workspace.unknown_options(kernel), workspace)
    return workspace, kernels


def compile_kernel(workspace: Workspace, kernel: Kernel, instance: str | None) -> KernelInstance:
    compilation = kernel.active_compilation() if instance is None else kernel.compile(instance)
    errors = workspace.blocking_errors(kernel, compilation)
    if compilation.has_ir and not errors:
        return KernelInstance(workspace, kernel, compilation)
    print_diagnostics(errors, workspace)
    text.log(f"vpto-lsp: no IR for `{kernel.definition.name}`, as {format_instance(compilation.instance)}")
    raise InputError


def print_diagnostics(diagnostics: Iterable[FileDiagnostic], sources: Sources) -> None:
    for diagnostic in diagnostics:
        text.print_report(with_source(diagnostic, sources))

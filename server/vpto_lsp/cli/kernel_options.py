"""Resolves FILE, --kernel and --instance to a kernel instance that has IR."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vpto_frontend.definitions import InstanceError
from vpto_frontend.diagnostics import closest_matches
from vpto_frontend.search import format_instance
from vpto_lsp.cli import CommandError, InputError, text
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.snippets import with_source

if TYPE_CHECKING:
    from vpto_lsp.workspace.compilation import Compilation
    from vpto_lsp.workspace.kernels import Kernel
    from vpto_lsp.workspace.state import Workspace
    from vpto_lsp.workspace.values import FileDiagnostic


class KernelInstance(NamedTuple):
    workspace: Workspace
    kernel: Kernel
    compilation: Compilation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_selectors(parser)


def add_selectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", metavar="NAME", help="the function's name, or the decorator's `name`")
    parser.add_argument(
        "--instance", metavar="JSON", help="{op, dtypes, tiles, context_attrs}; any part that is left out is guessed"
    )


def select_one_kernel(options: argparse.Namespace) -> tuple[Workspace, Kernel]:
    workspace, kernels = select_kernels(options.file, options)
    if len(kernels) > 1:
        raise CommandError(f"{options.file} has several kernels; choose one with --kernel: {_names(kernels)}")
    return workspace, kernels[0]


def select_kernels(file: str, options: argparse.Namespace) -> tuple[Workspace, list[Kernel]]:
    path = existing_path(file)
    if not Path(path).is_file():
        raise CommandError(f"cannot read {file!r}: it is not a regular file")
    from vpto_lsp.workspace.state import Workspace

    workspace, name = Workspace(), options.kernel
    require_valid(workspace.settings(path))
    kernels = workspace.kernels(path, in_uncalled_function=False)
    named = [kernel for kernel in kernels if name in (None, kernel.definition.name)]
    named = named or [kernel for kernel in kernels if kernel.name == name]
    if named:
        print_diagnostics(workspace.undeclared_kernels(path) if name is None else (), workspace)
        if options.instance is not None:
            return workspace, _accepting(named, options.instance)
        for kernel in named:
            if kernel.declaration.unknown_inputs and workspace.has_ir(kernel):
                print_diagnostics(workspace.unknown_options(kernel), workspace)
        return workspace, named
    # The kernel may be missing because the file cannot be read or parsed.
    errors = [each for each in workspace.module(path).diagnostics if each.severity == "error"]
    if any(each.code in ("syntax", "unreadable", "limit") for each in errors) or (errors and not kernels):
        print_diagnostics(filter(None, map(workspace.resolve_unfiltered, errors)), workspace)
        raise InputError
    if missing := workspace.missing_kernels(path, name):
        print_diagnostics(missing, workspace)
        raise InputError
    if not kernels:
        raise CommandError(f"{file} has no kernel")
    nearest = closest_matches(name, (each for kernel in kernels for each in (kernel.name, kernel.definition.name)))
    advice = f"did you mean `{nearest[0]}`?" if nearest else f"it has {_names(kernels)}"
    raise CommandError(f"{file} has no kernel {name!r}; {advice}")


def _accepting(kernels: list[Kernel], instance: str) -> list[Kernel]:
    """Return the kernels that accept the instance."""
    accepting, reasons = [], []
    for kernel in kernels:
        try:
            kernel.compile(instance)
            accepting.append(kernel)
        except InstanceError as error:
            reasons.append(str(error))
    if not accepting:
        raise CommandError(f"--instance: {reasons[0]}")
    return accepting


def compile_kernel(workspace: Workspace, kernel: Kernel, instance: str | None) -> KernelInstance:
    compilation = kernel.active_compilation() if instance is None else kernel.compile(instance)
    errors = workspace.blocking_errors(kernel, compilation)
    if compilation.has_ir and not errors:
        return KernelInstance(workspace, kernel, compilation)
    print_diagnostics(errors, workspace)
    text.log(f"vpto-lsp: no IR for `{kernel.definition.name}`, as {format_instance(compilation.instance)}")
    raise InputError


def _names(kernels: list[Kernel]) -> str:
    return ", ".join(kernel.definition.name for kernel in kernels)


def print_diagnostics(diagnostics: Iterable[FileDiagnostic], workspace: Workspace) -> None:
    for diagnostic in diagnostics:
        text.print_report(with_source(diagnostic, workspace))

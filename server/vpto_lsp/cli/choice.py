"""How a command gets from FILE, --kernel and --instance to an instance that has IR."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vpto_lsp.cli import Failure, Rejected, text
from vpto_lsp.cli.excerpts import report_of
from vpto_lsp.cli.files import existing, valid

if TYPE_CHECKING:
    from vpto_frontend.diagnostics import Diagnostic
    from vpto_lsp.workspace.compilation import Compilation
    from vpto_lsp.workspace.kernels import Kernel
    from vpto_lsp.workspace.state import Workspace
    from vpto_lsp.workspace.values import FileDiagnostic


class Chosen(NamedTuple):
    workspace: Workspace
    kernel: Kernel
    compilation: Compilation

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Print them to stderr, each with its excerpt."""
        print_problems(filter(None, map(self.workspace.resolve, diagnostics)), self.workspace)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_selectors(parser)


def add_selectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", metavar="NAME", help="the function's name, or the decorator's `name`")
    parser.add_argument(
        "--instance", metavar="JSON", help="{op, dtypes, tiles, context_attrs}; any part that is left out is guessed"
    )


def one(options: argparse.Namespace) -> Chosen:
    return compiled(*only_kernel(options), options.instance)


def only_kernel(options: argparse.Namespace) -> tuple[Workspace, Kernel]:
    workspace, kernels = kernels_of(options)
    if len(kernels) > 1:
        raise Failure(f"{options.file} has several kernels; choose one with --kernel: {_names(kernels)}")
    return workspace, kernels[0]


def every(options: argparse.Namespace) -> list[Chosen | None]:
    """None for each kernel that has no IR. Why has been printed."""
    workspace, kernels = kernels_of(options)
    chosen: list[Chosen | None] = []
    for kernel in kernels:
        try:
            chosen.append(compiled(workspace, kernel, options.instance))
        except Rejected:
            chosen.append(None)
    return chosen


def kernels_of(options: argparse.Namespace) -> tuple[Workspace, list[Kernel]]:
    path = existing(options.file)
    if not Path(path).is_file():
        raise Failure(f"cannot read {options.file!r}: it is not a regular file")
    from vpto_frontend.diagnostics import closest_matches
    from vpto_lsp.workspace.state import Workspace

    workspace, name = Workspace(), options.kernel
    valid(workspace.settings(path))
    kernels = workspace.kernels(path, dormant=False)
    named = [kernel for kernel in kernels if name in (None, kernel.definition.name)]
    named = named or [kernel for kernel in kernels if kernel.name == name]
    if named:
        return workspace, _taking(named, options.instance)
    # The kernel may be missing because its text cannot be read.
    errors = [each for each in workspace.module(path).diagnostics if each.severity == "error"]
    if any(each.code in ("syntax", "unreadable", "limit") for each in errors) or (errors and not kernels):
        print_problems(filter(None, map(workspace.resolve, errors)), workspace)
        raise Rejected
    if not kernels:
        raise Failure(f"{options.file} has no kernel")
    nearest = closest_matches(name, (each for kernel in kernels for each in (kernel.name, kernel.definition.name)))
    advice = f"did you mean `{nearest[0]}`?" if nearest else f"it has {_names(kernels)}"
    raise Failure(f"{options.file} has no kernel {name!r}; {advice}")


def _taking(kernels: list[Kernel], instance: str | None) -> list[Kernel]:
    """Those that the instance fits."""
    from vpto_frontend.definitions import InstanceError

    fitting, reasons = [], []
    for kernel in kernels:
        try:
            if instance is not None:
                kernel.compile(instance)
            fitting.append(kernel)
        except InstanceError as error:
            reasons.append(str(error))
    if not fitting:
        raise Failure(f"--instance: {reasons[0]}")
    return fitting


def compiled(workspace: Workspace, kernel: Kernel, instance: str | None) -> Chosen:
    compilation = kernel.shown() if instance is None else kernel.compile(instance)
    obstacles = workspace.blocking_errors(kernel, compilation)
    if compilation.has_ir and not obstacles:
        return Chosen(workspace, kernel, compilation)
    print_problems(obstacles, workspace)
    reason = "" if obstacles else ": some of its types or values cannot be told without running the file"
    message = f"vpto-lsp: no IR for `{kernel.definition.name}`, as {kernel.label(compilation.instance)}{reason}"
    print(text.printable(message), file=sys.stderr)
    raise Rejected


def _names(kernels: list[Kernel]) -> str:
    return ", ".join(kernel.definition.name for kernel in kernels)


def print_problems(problems: Iterable[FileDiagnostic], workspace: Workspace) -> None:
    for problem in problems:
        print(text.render(report_of(problem, workspace), colour=text.wants_colour(sys.stderr)), file=sys.stderr)

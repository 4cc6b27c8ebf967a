"""Decides which instances `vpto-lsp build` builds, and names their output files and symbols."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.definitions import InstanceError, op_name
from vpto_frontend.limits import INSTANCES
from vpto_frontend.prelude import PACKAGE_NAME
from vpto_frontend.search import format_instance
from vpto_lowering.targets.identifiers import is_symbol, to_symbol
from vpto_lowering.targets.symbols import ExportedInstance, assign_symbols
from vpto_lsp.cli import CommandError, InputError
from vpto_lsp.cli.files import existing_path, source_files
from vpto_lsp.cli.kernel_options import KernelInstance, print_diagnostics, select_kernels
from vpto_lsp.workspace.builds import file_stem
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.ir_files import is_ir_file
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.state import Workspace


class NothingToBuildError(CommandError):
    """The paths have no kernel in TileLang DSL."""


class BuildStep(NamedTuple):
    selected: KernelInstance
    # The output's path without its suffix, relative to the output folder.
    stem: str
    symbol: str

    @property
    def label(self) -> str:
        _, kernel, compilation = self.selected
        return f"{kernel.definition.name}: {format_instance(compilation.instance)}"


class BuildPlan(NamedTuple):
    steps: list[BuildStep]
    is_batch: bool
    # Whether errors were printed that may have hidden a kernel or an instance.
    has_errors: bool = False


def make_plan(options: argparse.Namespace) -> BuildPlan:
    symbol = options.symbol
    if symbol is not None and not is_symbol(symbol):
        raise CommandError(f"--symbol: {symbol!r} is reserved, or is not a C identifier; try `{to_symbol(symbol)}`")
    plan = _plan(options)
    if symbol is None:
        return plan
    if len(plan.steps) > 1:
        raise CommandError("--symbol needs a single instance; choose it with --kernel and --instance")
    return plan._replace(steps=[step._replace(symbol=symbol) for step in plan.steps])


def _plan(options: argparse.Namespace) -> BuildPlan:
    first, *others = options.paths
    if others or Path(existing_path(first)).is_dir():
        if options.instance is not None:
            raise CommandError("--instance needs a single file")
        workspace, paths = Workspace(), source_files(options.paths)
        candidates = [kernel for path in paths for kernel in workspace.kernels(path, in_uncalled_function=False)]
        kernels = [kernel for kernel in candidates if options.kernel in (None, kernel.name, kernel.definition.name)]
        for path in paths:
            print_diagnostics(workspace.undeclared_kernels(path, options.kernel), workspace)
        return _plan_batch(workspace, paths, kernels, options)
    if is_ir_file(first):
        raise CommandError(f"`build` takes kernels in Python; {first} is VPTO, which ptoas takes as it is")
    workspace, kernels = select_kernels(first, options)
    if options.all or len(kernels) > 1:
        return _plan_batch(workspace, [kernels[0].path], kernels, options)
    return _plan_single(workspace, kernels[0], options.instance)


def _plan_single(workspace: Workspace, kernel: Kernel, instance: str | None) -> BuildPlan:
    if instance is None and _report_pin_errors(workspace, kernel):
        raise InputError
    compilation = kernel.active_compilation() if instance is None else kernel.compile(instance)
    name = kernel.definition.name
    step = BuildStep(KernelInstance(workspace, kernel, compilation), file_stem(name), to_symbol(name))
    return BuildPlan([step], is_batch=False)


def _plan_batch(
    workspace: Workspace, paths: list[str], kernels: list[Kernel], options: argparse.Namespace
) -> BuildPlan:
    has_errors = _report_unreadable(workspace, paths)
    for kernel in kernels if options.instance is None else ():
        has_errors |= _report_pin_errors(workspace, kernel)
    if not kernels and not has_errors:
        named = f" {options.kernel!r}" if options.kernel else ""
        raise NothingToBuildError(f"found no kernel{named} in {', '.join(options.paths)}")
    selected = [
        KernelInstance(workspace, one, each) for one in kernels for each in _declared_instances(one, options.instance)
    ]
    folders = [path if Path(path).is_dir() else Path(path).parent for path in map(existing_path, options.paths)]
    return BuildPlan(list(_name_outputs(selected, os.path.commonpath(folders))), is_batch=True, has_errors=has_errors)


def _report_unreadable(workspace: Workspace, paths: list[str]) -> bool:
    modules = [module for module in map(workspace.module, paths) if PACKAGE_NAME in module.document.text]
    errors = [each for module in modules for each in module.diagnostics if each.code in ("syntax", "limit")]
    print_diagnostics(filter(None, map(workspace.resolve, errors)), workspace)
    return bool(errors)


def _report_pin_errors(workspace: Workspace, kernel: Kernel) -> bool:
    """Print any errors in the kernel's pins and return whether it has some. A guess must not hide them."""
    if kernel.pins:
        kernel.finish_search()
    print_diagnostics(workspace.pin_diagnostics(kernel), workspace)
    return bool(kernel.pin_errors)


def _declared_instances(kernel: Kernel, instance: str | None) -> list[Compilation]:
    """Compile each declared instance. The result is never empty, so that no kernel is silently skipped."""
    if instance is not None:
        return [kernel.compile(instance)]
    if len(kernel.signatures) > INSTANCES.maximum:
        raise CommandError(f"`{kernel.name}`: {INSTANCES.message}; build them one by one with --instance")
    found: list[Compilation] = []
    for signature in kernel.signatures:
        # Pins come first, and take precedence over a guessed instance of the same signature.
        if signature.pin or not any(signature.covers(each.instance) for each in found):
            with suppress(InstanceError):  # The kernel's constraints reject this op with this signature.
                found.append(kernel.compile(signature.stated))
    return found or [kernel.active_compilation()]


def _name_outputs(candidates: list[KernelInstance], root: str) -> Iterator[BuildStep]:
    exported = [
        ExportedInstance(kernel.definition, compilation.instance, Path(kernel.path).relative_to(root).with_suffix(""))
        for _, kernel, compilation in candidates
    ]
    seen: Counter[str] = Counter()
    for selected, (definition, instance, module), symbol in zip(
        candidates, exported, assign_symbols(exported), strict=True
    ):
        op, dtypes = op_name(instance.op or ""), "_".join(map(str, instance.dtypes))
        stem = str(module / file_stem(*filter(None, (definition.name, op, dtypes))))
        seen[key := stem.lower()] += 1  # Some file systems ignore case.
        yield BuildStep(selected, stem if seen[key] == 1 else f"{stem}+{seen[key]}", symbol)

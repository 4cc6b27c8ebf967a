"""Which instances `vpto-lsp build` builds, and what their files are called."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.definitions import InstanceError, op_name
from vpto_frontend.limits import INSTANCES
from vpto_lsp.cli import Failure, Rejected, choice
from vpto_lsp.cli.files import existing, python_files
from vpto_lsp.cli.run import IR_SUFFIXES
from vpto_lsp.workspace.builds import file_stem
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.state import Workspace


class Step(NamedTuple):
    chosen: choice.Chosen
    # The output's path without its suffix, from the output folder.
    stem: str

    @property
    def label(self) -> str:
        _, kernel, compilation = self.chosen
        return f"{kernel.definition.name}: {kernel.label(compilation.instance)}"

    @property
    def guesses(self) -> list[str]:
        return [field for field, origin in self.chosen.compilation.instance.origins.items() if origin == "guessed"]


class Plan(NamedTuple):
    steps: list[Step]
    is_batch: bool
    # Whether errors have been printed that may hide a kernel or an instance.
    has_errors: bool = False


def make_plan(options: argparse.Namespace) -> Plan:
    first, *others = options.paths
    if others or Path(existing(first)).is_dir():
        if options.instance is not None:
            raise Failure("--instance needs a single file")
        workspace, paths = Workspace(), python_files(options.paths)
        every = [kernel for path in paths for kernel in workspace.kernels(path, dormant=False)]
        kernels = [kernel for kernel in every if options.kernel in (None, kernel.name, kernel.definition.name)]
        return _batch(workspace, paths, kernels, options)
    if Path(first).suffix in IR_SUFFIXES:
        raise Failure(f"`build` takes kernels in Python; {first} is VPTO, which ptoas takes as it is")
    workspace, kernels = choice.kernels_of(argparse.Namespace(**vars(options), file=first))
    if options.all or len(kernels) > 1:
        return _batch(workspace, [kernels[0].path], kernels, options)
    return _single(workspace, kernels[0], options.instance)


def _single(workspace: Workspace, kernel: Kernel, instance: str | None) -> Plan:
    if instance is None and _report_faulty_pins(workspace, kernel):
        raise Rejected
    compilation = kernel.shown() if instance is None else kernel.compile(instance)
    step = Step(choice.Chosen(workspace, kernel, compilation), file_stem(kernel.definition.name))
    return Plan([step], is_batch=False)


def _batch(workspace: Workspace, paths: list[str], kernels: list[Kernel], options: argparse.Namespace) -> Plan:
    has_errors = _report_unreadable(workspace, paths)
    for kernel in kernels if options.instance is None else ():
        has_errors |= _report_faulty_pins(workspace, kernel)
    if not kernels and not has_errors:
        named = f" {options.kernel!r}" if options.kernel else ""
        raise Failure(f"found no kernel{named} in {', '.join(options.paths)}")
    chosen = [choice.Chosen(workspace, one, each) for one in kernels for each in _declared(one, options.instance)]
    folders = [path if Path(path).is_dir() else Path(path).parent for path in map(existing, options.paths)]
    return Plan(list(_named(chosen, os.path.commonpath(folders))), is_batch=True, has_errors=has_errors)


def _report_unreadable(workspace: Workspace, paths: list[str]) -> bool:
    modules = [module for module in map(workspace.module, paths) if "tilelang_dsl" in module.document.text]
    errors = [each for module in modules for each in module.diagnostics if each.code in ("syntax", "limit")]
    choice.print_problems(filter(None, map(workspace.resolve, errors)), workspace)
    return bool(errors)


def _report_faulty_pins(workspace: Workspace, kernel: Kernel) -> bool:
    """A guess must not stand in for a faulty pin unnoticed."""
    if kernel.pins:
        kernel.settle()
    choice.print_problems(workspace.pin_diagnostics(kernel), workspace)
    return bool(kernel.pin_errors)


def _declared(kernel: Kernel, instance: str | None) -> list[Compilation]:
    """Never empty, so that no kernel is passed over in silence."""

    if instance is not None:
        return [kernel.compile(instance)]
    if len(kernel.signatures) > INSTANCES.maximum:
        raise Failure(f"`{kernel.name}`: {INSTANCES.message}; build them one by one with --instance")
    found: list[Compilation] = []
    for claim in kernel.signatures:
        # Pins come first, and say better than a guess what the author wants.
        if claim.pin or not any(claim.covers(each.instance) for each in found):
            with suppress(InstanceError):  # Its constraints refuse this op with this signature.
                found.append(kernel.compile(claim.stated))
    return found or [kernel.shown()]


def _named(every: list[choice.Chosen], root: str) -> Iterator[Step]:

    seen: Counter[str] = Counter()
    for chosen in every:
        _, kernel, compilation = chosen
        op, dtypes = op_name(compilation.instance.op or ""), "_".join(map(str, compilation.instance.dtypes))
        name = file_stem(*filter(None, (kernel.definition.name, op, dtypes)))
        stem = str(Path(kernel.path).relative_to(root).with_suffix("") / name)
        seen[key := stem.lower()] += 1  # Some file systems ignore case.
        yield Step(chosen, stem if seen[key] == 1 else f"{stem}+{seen[key]}")

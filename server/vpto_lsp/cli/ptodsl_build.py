"""`build` for PTODSL files."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from vpto_frontend.targets import TargetError
from vpto_lowering.ptodsl.compiling.building import build_kernel
from vpto_lowering.ptodsl.model import TracedKernel
from vpto_lowering.targets.files import Cache
from vpto_lsp.cli import CommandError, text
from vpto_lsp.cli.files import existing_path
from vpto_lsp.cli.kernel_options import print_diagnostics
from vpto_lsp.cli.outputs import STDOUT, artifact_path, write_artifact
from vpto_lsp.cli.ptodsl import Toolchain, open_toolchain
from vpto_lsp.workspace.builds import file_stem
from vpto_lsp.workspace.ptodsl.files import PtodslFile
from vpto_lsp.workspace.ptodsl.instances import format_constants

_TILELANG_FLAGS = ("symbol", "header", "launcher", "signature", "no_entry")


def build(paths: Sequence[str], options: argparse.Namespace) -> tuple[int, int]:
    """Build the kernels of these files. Return the exit status, and how many instances there were."""
    for name in (name for name in _TILELANG_FLAGS if getattr(options, name)):
        raise CommandError(f"--{name.replace('_', '-')} is for TileLang DSL; `ptodsl` launches its kernels itself")
    if options.target != "ptoas":
        raise CommandError(f"only ptoas builds PTODSL kernels, not the target {options.target!r}")
    is_one_file = list(map(existing_path, options.paths)) == list(paths[:1])
    if options.instance is not None and not is_one_file:
        raise CommandError("--instance needs a single file")
    status, steps = 0, list[tuple[PtodslFile, TracedKernel]]()
    with open_toolchain(options) as toolchain:
        for path in paths:
            if is_one_file:
                file, kernels = toolchain.select(options.paths[0])
            else:
                file = toolchain.trace(path, only=options.kernel)
                kernels = file.named(options.kernel)
                errors = [it for each in kernels for it in file.pin_diagnostics(each)] if kernels else file.errors()
                print_diagnostics(errors, file)
                status |= bool(errors)
            is_batch = options.all or len(kernels) > 1 or not is_one_file
            names = {each.name for each in kernels}
            steps += [(file, each) for each in (file.traced.kernels if is_batch else kernels) if each.name in names]
        if is_batch and options.output == STDOUT:
            raise CommandError("only one instance can go to stdout; choose it with --kernel, or name a folder with -o")
        stems = _stems(steps, options) if is_batch else [file_stem(kernel.name) for _, kernel in steps]
        for (file, kernel), stem in zip(steps, stems, strict=True):
            status |= not _build_one(toolchain, file, kernel, options, stem, is_batch=is_batch)
    return status, len(steps)


def _build_one(
    toolchain: Toolchain,
    file: PtodslFile,
    kernel: TracedKernel,
    options: argparse.Namespace,
    stem: str,
    *,
    is_batch: bool,
) -> bool:
    label = f"{kernel.name}: {format_constants(kernel.constants)}"
    compiled = toolchain.compile(file, kernel, checks=True)
    if errors := file.blocking_errors(kernel, compiled):
        print_diagnostics(errors, file)
        text.log(f"cannot build {label}: it has {'errors' if errors[0].severity == 'error' else 'no IR'}")
        return False
    try:
        ptoas = toolchain.ptoas_options(file.path, options.emit or "object")
        built = build_kernel(kernel, ptoas, None if options.no_cache else Cache())
    except TargetError as error:
        raise CommandError(str(error)) from None
    # A build does not need the simulator.
    found = [each for each in (*kernel.diagnostics, *compiled.diagnostics) if each != compiled.unsupported]
    resolve = file.resolve_unfiltered if built.content is None else file.resolve
    print_diagnostics(dict.fromkeys(filter(None, (*map(file.resolve, found), *map(resolve, built.diagnostics)))), file)
    if built.content is None:
        text.log(f"cannot build {label}: ptoas rejected it")
        return False
    output = artifact_path(options.output, stem + built.suffix, is_batch=is_batch)
    write_artifact(built.content, output, file.path)
    text.log(f"{label} -> {output or 'stdout'}{' (cached)' * built.cached}")
    return True


def _stems(steps: Sequence[tuple[PtodslFile, TracedKernel]], options: argparse.Namespace) -> Iterator[str]:
    """Name the outputs as for TileLang DSL, with the stated constants in place of the types."""
    root = os.path.commonpath(
        [it if Path(it).is_dir() else Path(it).parent for it in map(existing_path, options.paths)]
    )
    seen: Counter[str] = Counter()
    for file, kernel in steps:
        module = Path(file.path).relative_to(root).with_suffix("")
        stem = str(module / file_stem(kernel.name, *(f"{name}_{value}" for name, value in kernel.stated.items())))
        seen[key := stem.lower()] += 1  # Some file systems ignore case.
        yield stem if seen[key] == 1 else f"{stem}+{seen[key]}"

"""`check` and `ir` for PTODSL files."""

import argparse
from collections.abc import Iterator, Sequence

from vpto_lsp.cli import CommandError, text
from vpto_lsp.cli.check_driver import CheckResult
from vpto_lsp.cli.kernel_options import print_diagnostics
from vpto_lsp.cli.ptodsl import open_toolchain
from vpto_lsp.cli.snippets import with_source
from vpto_lsp.workspace.ptodsl.files import compile_kernels
from vpto_lsp.workspace.ptodsl.instances import format_constants


def check_files(paths: Sequence[str], options: argparse.Namespace, jobs: int) -> Iterator[CheckResult]:
    with open_toolchain(options) as toolchain:
        for path in paths:
            file = toolchain.trace(path)
            compiled = list(compile_kernels(file.traced.kernels, toolchain.ptoas_options(path), jobs, origins=False))
            reports = [with_source(diagnostic, file) for diagnostic in file.diagnostics(compiled)]
            verified = {each.traced.name for each in compiled if each.output}
            yield CheckResult(reports, True, len({each.name for each in file.traced.kernels}), len(verified))


def kernel_texts(options: argparse.Namespace) -> list[str | None]:
    """Return the IR of each selected kernel, or None if it has none: as traced, or as ptoas lowers it."""
    flags = {"--generic": options.generic, "--ptoas-version": options.ptoas_version, "--backend": options.backend}
    for flag in (flag for flag, value in flags.items() if value):
        raise CommandError(f"{flag} is for TileLang DSL; a PTODSL kernel's IR is printed by its own toolchain")
    texts = []
    with open_toolchain(options) as toolchain:
        file, kernels = toolchain.select(options.file)
        printed = set()
        for kernel in kernels:
            compiled = toolchain.compile(file, kernel, checks=False) if options.stage == "lowered" else None
            errors = file.blocking_errors(kernel, compiled)
            print_diagnostics((each for each in errors if each not in printed), file)
            printed.update(errors)
            listing = compiled.output if compiled else kernel.ir
            if errors:
                text.log(f"vpto-lsp: no IR for `{kernel.name}`, with {format_constants(kernel.constants)}")
            elif compiled and compiled.unsupported and not listing:
                raise CommandError(compiled.unsupported.message)
            texts.append(listing.text.rstrip("\n") + "\n" if listing and not errors else None)
    return texts

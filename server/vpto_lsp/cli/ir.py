"""`vpto-lsp ir`: the VPTO of kernels, verified."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from vpto_lsp.cli import CommandError, InputError, kernel_options, text
from vpto_lsp.cli.execute import is_executed
from vpto_lsp.workspace.values import Stage

if TYPE_CHECKING:
    from vpto_lsp.cli.kernel_options import KernelInstance
    from vpto_lsp.workspace.compilation import Compilation
    from vpto_native.profiles import Profile

_SEPARATOR = "// -----\n"


def configure(parser: argparse.ArgumentParser) -> None:
    kernel_options.configure(parser)
    parser.add_argument("--stage", choices=get_args(Stage), help="default: authoring, or lowered with --ptoas-version")
    parser.add_argument("--backend", choices=("text", "pybind"), help="default: pybind")
    parser.add_argument("--generic", action="store_true", help="print MLIR's generic form")
    parser.add_argument("--ptoas-version", metavar="V", help="print the text that `build` gives this version of ptoas")
    parser.add_argument("--no-entry", action="store_true", help="with --ptoas-version, as for `build`")
    parser.add_argument("--ptoas", metavar="PATH", help="with --execute and --stage lowered, as for `build`")


def run(options: argparse.Namespace) -> int:
    if is_executed(options.file, options):
        from vpto_lsp.cli import ptodsl_commands

        texts = ptodsl_commands.kernel_texts(options)
    else:
        texts = list(_kernel_texts(options))
    print(_SEPARATOR.join(filter(None, texts)), end="")
    return int(None in texts)


def _kernel_texts(options: argparse.Namespace) -> Iterator[str | None]:
    if options.ptoas and not options.execute:
        raise CommandError("--ptoas needs --execute; for the text that a version of ptoas gets, pass --ptoas-version")
    profile = _select_profile(options)
    workspace, kernels = kernel_options.select_kernels(options.file, options)
    for kernel in kernels:
        try:
            selected = kernel_options.compile_kernel(workspace, kernel, options.instance)
            yield _exported(selected, profile, options) if profile else _text(selected.compilation, options)
        except InputError:  # Its errors have been printed, and the other kernels may still have IR.
            yield None


def _select_profile(options: argparse.Namespace) -> Profile | None:
    if options.ptoas_version is None:
        if options.no_entry:
            raise CommandError("--no-entry needs --ptoas-version: only a build adds an entry")
        return None
    from vpto_native.profiles import select_profile

    if options.stage == "authoring":
        raise CommandError("--ptoas-version needs --stage lowered")
    try:
        profile, note = select_profile(options.ptoas_version)
    except ValueError as error:
        raise CommandError(f"--ptoas-version: {error}") from None
    if note:
        text.log(f"note: {note}")
    return profile


def _exported(selected: KernelInstance, profile: Profile, options: argparse.Namespace) -> str:
    from vpto_lowering.targets import A5
    from vpto_lowering.targets.export import export_text
    from vpto_lsp.workspace.builds import Build
    from vpto_lsp.workspace.compilation import NoIrError

    workspace, _, compilation = selected
    try:
        build = Build(compilation, A5, entry=not options.no_entry)
    except NoIrError as error:
        kernel_options.print_diagnostics(filter(None, map(workspace.resolve, error.diagnostics)), workspace)
        raise InputError from None
    lacks = (workspace.resolve(each, profile) for each in compilation.diagnostics if each.code == "ptoas-lacks")
    kernel_options.print_diagnostics(filter(None, lacks), workspace)
    return export_text(build.vpto, profile, generic=options.generic).text


def _text(compilation: Compilation, options: argparse.Namespace) -> str:
    from vpto_lowering.authoring.header import header

    stage: Stage = options.stage or "authoring"
    if options.backend != "text":
        body = compilation.render(stage, options.generic).text
    else:
        body = _from_text_backend(compilation, stage, options.generic)
    return "".join(part.rstrip("\n") + "\n" for part in (header(compilation.semantic), body))


def _from_text_backend(compilation: Compilation, stage: Stage, generic: bool) -> str:
    from vpto_lowering.authoring.text import write_text
    from vpto_native.pipeline import lower, parse, render

    written = write_text(compilation.semantic)
    if stage == "authoring" and not generic:
        return written
    module = parse(written)
    if stage == "lowered":
        lower(module)
    return render(module, generic=generic).text

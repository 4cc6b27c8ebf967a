"""Converts traced and compiled kernels to the plain values that the editor shows."""

import pickle
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from vpto_lowering.ptodsl.model import CompiledKernel, Listing, Origin, TracedKernel
from vpto_lsp.ide.model import Json, Location, Range, Stage
from vpto_lsp.ide.ptodsl.model import InstanceResult, KernelResult, MappedIr, Pickled
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.ptodsl.files import PtodslFile, read_run_comment
from vpto_lsp.workspace.ptodsl.instances import format_constants, read_constants
from vpto_lsp.workspace.run_config import RunConfig, RunConfigError
from vpto_lsp.workspace.values import start_of


class TracedInstance(NamedTuple):
    file: PtodslFile
    kernel: TracedKernel
    is_checked: bool


def kernel_result(file: PtodslFile, kernel: TracedKernel) -> KernelResult:
    from vpto_lsp.workspace.builds import file_stem  # It loads MLIR, which must not delay the first trace.

    config = RunConfig()
    with suppress(RunConfigError):
        config = read_run_comment(found, file.path) if (found := file.run_comments(kernel)) else config
    constants: Json | None = None if config.instance is None else dict(read_constants(config.instance))
    extent = file.locate(kernel.span) or start_of(file.path)
    above = comments.directives_above(extent.range.start.line, lambda line: file.line(extent.path, line), "instance")
    pins = tuple(each.text for each in above)
    name, files = file.locate(kernel.name_span) or extent, [str(path) for path in config.files.values()]
    # A factory makes several kernels of one definition, which can stand only for the first.
    if next(each for each in file.traced.kernels if each.span == kernel.span).name != kernel.name:
        extent, name = _assignment(file, kernel.name) or (extent, name)
    return KernelResult(kernel.name, file_stem(kernel.name), extent, name, pins, constants, files)


def instance_result(instance: TracedInstance, compiled: CompiledKernel | None = None) -> InstanceResult:
    file, kernel, is_checked = instance
    listings: dict[Stage, Listing | None] = {"authoring": kernel.ir, "lowered": compiled.output if compiled else None}
    found = [*(() if is_checked else kernel.diagnostics), *(compiled.diagnostics if compiled else ())]
    # The kernel's own errors explain missing IR best.
    own = PtodslFile(replace(file.traced, diagnostics=(), kernels=(kernel,)), file.settings)
    errors = own.blocking_errors(kernel, compiled) or file.blocking_errors(kernel, compiled)
    if compiled and compiled.unsupported:
        errors.append(file.resolve_unfiltered(compiled.unsupported))
    for_job = PtodslFile(replace(file.traced, kernels=(kernel,)), file.settings)
    return InstanceResult(
        kernel.name,
        format_constants(kernel.constants),
        dict(kernel.stated),
        is_checked,
        list(kernel.constants) if kernel.ir else None,
        {stage: _mapped(file, listing) for stage, listing in listings.items() if listing},
        list(filter(None, map(file.resolve, found))),
        errors,
        Pickled(pickle.dumps((for_job, compiled))) if compiled else None,
    )


def _assignment(file: PtodslFile, variable: str) -> tuple[Location, Location] | None:
    """Return the first line of the last top-level assignment to a variable, and the variable in it."""
    pattern = re.compile(rf"{re.escape(variable)}\s*(?::[^=]+)?=(?!=)")
    lines = [number for number, text in enumerate(file.text(file.path).split("\n")) if pattern.match(text)]
    if not lines:
        return None
    name = Range.of(lines[-1], 0, lines[-1], len(variable.encode()))
    return file.locate_line(file.path, lines[-1]), Location(file.path, name)


def _mapped(file: PtodslFile, listing: Listing) -> MappedIr:
    @cache  # Lines with the same origin then share one object, which is serialised once.
    def locate(origin: Origin) -> tuple[Location, ...]:
        return tuple(filter(None, map(file.locate, origin)))

    return MappedIr(listing.text, list(map(locate, listing.origins)))

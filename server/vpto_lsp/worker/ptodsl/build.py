"""The editor's Build of a PTODSL kernel, which the server calls in a subprocess."""

from threading import Event

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.targets import Message, Options, TargetError
from vpto_lowering.ptodsl.compiling.building import build_kernel
from vpto_lowering.ptodsl.model import CompiledKernel, TracedKernel
from vpto_lowering.targets.files import Cache
from vpto_lowering.targets.job import BuildOutcome, usable_formats
from vpto_lsp.workspace.ptodsl.files import PtodslFile

_TARGET = "ptoas"


def build(
    program: tuple[PtodslFile, CompiledKernel],
    target: str,
    emit: str,
    ptoas: str | None,
    time_limit: float,
    stem: str,
    cancelled: Event,
) -> BuildOutcome:
    """Build into the cache, as the file `stem` plus the format's suffix. Messages are on lines of the traced IR."""
    file, compiled = program
    kernel, cache = compiled.traced, Cache()
    options = Options(emit, ptoas or file.settings.ptoas, time_limit, cancelled)
    if target != _TARGET:
        return BuildOutcome("failed", f"only ptoas builds PTODSL kernels, but vpto.build.target is {target}")
    if errors := file.blocking_errors(kernel, compiled):
        return BuildOutcome("refused", f"{kernel.name} cannot be built: {errors[0].message}")
    try:
        built = build_kernel(kernel, options, cache)
        messages = tuple(_message(kernel, each) for each in built.diagnostics if each not in compiled.diagnostics)
        if built.content is None:
            return BuildOutcome("refused", messages=messages)
        return BuildOutcome("built", str(cache.write(stem + built.suffix, built.content)), messages)
    except TargetError as error:
        usable = tuple(usable_formats(target, options))
        return BuildOutcome("failed", str(error), (), () if emit in usable else usable)
    except OSError as error:
        return BuildOutcome("failed", f"cannot write in {cache.folder}: {error.strerror}")


def _message(kernel: TracedKernel, diagnostic: Diagnostic) -> Message:
    origins = enumerate(kernel.ir.origins if kernel.ir else (), 1)
    line = next((line for line, origin in origins if origin[:1] == (diagnostic.span,)), None)
    # The server adds the target's name.
    text = diagnostic.message.removeprefix(f"{_TARGET}: ")
    return Message(text, line, "error" if diagnostic.severity == "error" else "warning")
